//! The floor: the chains recorded once by hand, with one barrier a wave, and replayed through wgpu.

use super::shape::{self, BUFFERS, OUTPUT, SHADER, Shape};
use crate::{device::Device, measure::Contender};
use anyhow::{Context, Result};
use ash::vk;
use naga::back::spv;
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use wgpu::hal::api::Vulkan;

/// The shader, with the checks that wgpu and Heddle give it on this device.
pub fn spirv(device: &Device) -> Result<Vec<u32>> {
    // SAFETY: the guard is only read.
    let hal = unsafe { device.wgpu.as_hal::<Vulkan>() }.context("not a Vulkan device")?;
    let is_robust = hal.enabled_device_extensions().contains(&ash::ext::robustness2::NAME);
    let buffer = if is_robust { BoundsCheckPolicy::Unchecked } else { BoundsCheckPolicy::Restrict };
    let options = spv::Options {
        lang_version: (1, 3),
        bounds_check_policies: BoundsCheckPolicies {
            index: BoundsCheckPolicy::Restrict,
            buffer,
            ..Default::default()
        },
        ..Default::default()
    };
    let module = naga::front::wgsl::parse_str(SHADER)?;
    let info =
        naga::valid::Validator::new(Default::default(), Default::default()).validate(&module)?;
    Ok(spv::write_vec(&module, &info, &options, None)?)
}

#[derive(Default)]
struct Objects {
    set_layout: vk::DescriptorSetLayout,
    layout: vk::PipelineLayout,
    module: vk::ShaderModule,
    pipeline: vk::Pipeline,
    descriptors: vk::DescriptorPool,
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
}

pub struct Replay {
    raw: ash::Device,
    objects: Objects,
    buffers: Vec<wgpu::Buffer>,
    shape: Shape,
    device: Device,
}

impl Replay {
    pub fn new(device: &Device, shape: Shape) -> Result<Self> {
        // SAFETY: the handle is used only while `Replay` holds the device.
        let hal = unsafe { device.wgpu.as_hal::<Vulkan>() }.context("not a Vulkan device")?;
        let contents = (0..shape.chains * BUFFERS)
            .map(|index| shape.contents(index / BUFFERS, index % BUFFERS));
        let buffers = contents.map(|words| device.buffer(&words)).collect();
        let (raw, objects) = (hal.raw_device().clone(), Objects::default());
        let mut replay = Replay { raw, objects, buffers, shape, device: device.clone() };
        replay.create_pipeline()?;
        let sets = replay.create_sets()?;
        replay.record(hal.queue_family_index(), &sets)?;
        Ok(replay)
    }

    fn create_pipeline(&mut self) -> Result<()> {
        let (raw, made, code) = (&self.raw, &mut self.objects, spirv(&self.device)?);
        let bindings = [0, 1].map(|binding| {
            let binding =
                vk::DescriptorSetLayoutBinding::default().binding(binding).descriptor_count(1);
            binding
                .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
                .stage_flags(vk::ShaderStageFlags::COMPUTE)
        });
        // SAFETY: the layout has the shader's two bindings, and naga wrote the code.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            made.set_layout = raw.create_descriptor_set_layout(&info, None)?;
            let info = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(std::slice::from_ref(&made.set_layout));
            made.layout = raw.create_pipeline_layout(&info, None)?;
            made.module =
                raw.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None)?;
            let stage =
                vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE);
            let info = vk::ComputePipelineCreateInfo::default()
                .stage(stage.module(made.module).name(c"main"));
            let created = raw.create_compute_pipelines(
                vk::PipelineCache::null(),
                &[info.layout(made.layout)],
                None,
            );
            made.pipeline = created.map_err(|(_, error)| error)?[0];
        }
        Ok(())
    }

    /// By chain, then by step.
    fn create_sets(&mut self) -> Result<Vec<Vec<vk::DescriptorSet>>> {
        let (raw, shape, links) = (&self.raw, self.shape, Vec::from_iter(self.shape.links()));
        let count = shape.chains * links.len();
        let sizes = [vk::DescriptorPoolSize {
            ty: vk::DescriptorType::STORAGE_BUFFER,
            descriptor_count: 2 * count as u32,
        }];
        // SAFETY: the pool has room for the sets, and `self` keeps the buffers for as long as them.
        unsafe {
            let info =
                vk::DescriptorPoolCreateInfo::default().max_sets(count as u32).pool_sizes(&sizes);
            self.objects.descriptors = raw.create_descriptor_pool(&info, None)?;
            let layouts = vec![self.objects.set_layout; count];
            let info =
                vk::DescriptorSetAllocateInfo::default().descriptor_pool(self.objects.descriptors);
            let sets = raw.allocate_descriptor_sets(&info.set_layouts(&layouts))?;
            for (index, &set) in sets.iter().enumerate() {
                for (binding, buffer) in (0..).zip(links[index % links.len()]) {
                    let buffer = &self.buffers[index / links.len() * BUFFERS + buffer];
                    let buffer =
                        buffer.as_hal::<Vulkan>().context("not a Vulkan buffer")?.raw_handle();
                    let info =
                        [vk::DescriptorBufferInfo { buffer, offset: 0, range: shape.bytes() }];
                    let write = vk::WriteDescriptorSet::default()
                        .dst_set(set)
                        .dst_binding(binding)
                        .buffer_info(&info);
                    raw.update_descriptor_sets(
                        &[write.descriptor_type(vk::DescriptorType::STORAGE_BUFFER)],
                        &[],
                    );
                }
            }
            let link_of = |step| links.partition_point(|link| *link < shape.link(step));
            Ok(sets
                .chunks(links.len())
                .map(|sets| (0..shape.steps).map(|step| sets[link_of(step)]).collect())
                .collect())
        }
    }

    fn record(&mut self, family: u32, sets: &[Vec<vk::DescriptorSet>]) -> Result<()> {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
        let (raw, made) = (&self.raw, &mut self.objects);
        // SAFETY: the command buffer is new, and everything that it names outlives it.
        unsafe {
            made.pool = raw.create_command_pool(
                &vk::CommandPoolCreateInfo::default().queue_family_index(family),
                None,
            )?;
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(made.pool)
                .command_buffer_count(1);
            made.commands =
                raw.allocate_command_buffers(&info.level(vk::CommandBufferLevel::SECONDARY))?[0];
            let (commands, inheritance) =
                (made.commands, vk::CommandBufferInheritanceInfo::default());
            let info = vk::CommandBufferBeginInfo::default()
                .flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE);
            raw.begin_command_buffer(commands, &info.inheritance_info(&inheritance))?;
            let barrier = |stage, from, to| {
                let memory = vk::MemoryBarrier::default().src_access_mask(from).dst_access_mask(to);
                raw.cmd_pipeline_barrier(
                    commands,
                    stage,
                    stage,
                    Default::default(),
                    &[memory],
                    &[],
                    &[],
                );
            };
            let full = || {
                barrier(
                    Stage::ALL_COMMANDS,
                    Access::MEMORY_WRITE,
                    Access::MEMORY_READ | Access::MEMORY_WRITE,
                )
            };
            full();
            raw.cmd_bind_pipeline(commands, COMPUTE, made.pipeline);
            for step in 0..self.shape.steps {
                if step > 0 {
                    barrier(
                        Stage::COMPUTE_SHADER,
                        Access::SHADER_WRITE,
                        Access::SHADER_READ | Access::SHADER_WRITE,
                    );
                }
                for chain in sets {
                    raw.cmd_bind_descriptor_sets(
                        commands,
                        COMPUTE,
                        made.layout,
                        0,
                        &[chain[step]],
                        &[],
                    );
                    raw.cmd_dispatch(commands, self.shape.groups(), 1, 1);
                }
            }
            full();
            Ok(raw.end_command_buffer(commands)?)
        }
    }
}

impl Replay {
    /// Whether Heddle has opened the device with a second queue of wgpu's family.
    pub fn has_second_queue(device: &Device) -> bool {
        let engine = device.engine(Default::default()).and_then(|mut engine| {
            let graph = engine.spawn(heddle::Graph);
            let job = engine.renderer().start(graph)?;
            engine.renderer().finish(job)?;
            Ok(engine.renderer().counters().second_queue_submissions > 0)
        });
        engine.unwrap_or(false)
    }

    /// Runs the chains on that queue while `meanwhile` does, which can ask whether they have finished.
    pub fn in_background<T>(
        &self,
        meanwhile: impl FnOnce(&dyn Fn() -> bool) -> Result<T>,
    ) -> Result<T> {
        let (raw, made) = (&self.raw, &self.objects);
        self.device.queue.submit([]);
        self.device.wait()?;
        // SAFETY: the device has the queue, and no other thread uses it. The command buffer is new, and it has
        // finished before anything is destroyed.
        unsafe {
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(made.pool)
                .command_buffer_count(1);
            let primary = raw.allocate_command_buffers(&info)?;
            raw.begin_command_buffer(primary[0], &Default::default())?;
            raw.cmd_execute_commands(primary[0], &[made.commands]);
            raw.end_command_buffer(primary[0])?;
            let fence = raw.create_fence(&Default::default(), None)?;
            raw.queue_submit(
                raw.get_device_queue(0, 1),
                &[vk::SubmitInfo::default().command_buffers(&primary)],
                fence,
            )?;
            let outcome = meanwhile(&|| raw.get_fence_status(fence) != Ok(false));
            raw.wait_for_fences(&[fence], true, u64::MAX)?;
            raw.destroy_fence(fence, None);
            outcome
        }
    }
}

impl Contender for Replay {
    fn frame(&mut self) -> Result<()> {
        let mut encoder = self.device.wgpu.create_command_encoder(&Default::default());
        // SAFETY: the encoder gets only this command, and `drop` waits before it destroys anything.
        unsafe {
            encoder.as_hal_mut::<Vulkan, _, _>(|hal| {
                hal.map(|hal| {
                    self.raw.cmd_execute_commands(hal.raw_handle(), &[self.objects.commands])
                })
            })
        }
        .context("not a Vulkan encoder")?;
        self.device.queue.submit([encoder.finish()]);
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        self.device.wait()
    }

    fn check(&mut self) -> Result<()> {
        for output in self.buffers.iter().skip(OUTPUT).step_by(BUFFERS) {
            self.device.queue.write_buffer(output, 0, &vec![0; output.size() as usize]);
        }
        self.frame()?;
        self.shape.check(shape::C, |chain| {
            self.device.read(self.buffers[chain * BUFFERS + OUTPUT].slice(..))
        })
    }
}

impl Drop for Replay {
    fn drop(&mut self) {
        let _ = self.device.wait();
        let (raw, made) = (&self.raw, &self.objects);
        // SAFETY: the GPU is idle, and null handles are ignored.
        unsafe {
            raw.destroy_command_pool(made.pool, None);
            raw.destroy_descriptor_pool(made.descriptors, None);
            raw.destroy_pipeline(made.pipeline, None);
            raw.destroy_shader_module(made.module, None);
            raw.destroy_pipeline_layout(made.layout, None);
            raw.destroy_descriptor_set_layout(made.set_layout, None);
        }
    }
}
