//! The same kernels by hand: bind groups made once, one compute pass, no pipeline set twice running.

use super::{Fluid, GRID, splats};
use crate::device::Device;
use anyhow::Result;
use heddle_fluid::{SOLVER_WGSL, Settings};
use wgpu::{BufferUsages as Usage, util::DeviceExt};

// As in `solver.wgsl`.
const WORKGROUP: [u32; 2] = [32, 8];
const SETTINGS: u32 = 0;
const SPLATS: u32 = 1;
const VELOCITY: u32 = 2;
const CURL: u32 = 3;
const DIVERGENCE: u32 = 4;
const PRESSURE: u32 = 5;
const DYE: u32 = 6;
const CARRIED: u32 = 7;
const NEW_SCALAR: u32 = 8;
const NEW_VELOCITY: u32 = 9;
const NEW_DYE: u32 = 10;

const _: () = assert!(GRID.detail == 1, "all fields and dispatches here have one size");

pub struct Plain {
    device: Device,
    settings: wgpu::Buffer,
    state: [wgpu::Buffer; 3],
    stages: Vec<Stage>,
}

/// A pipeline, and the bindings of each of its dispatches.
struct Stage {
    pipeline: wgpu::ComputePipeline,
    dispatches: Vec<wgpu::BindGroup>,
}

impl Plain {
    pub fn new(device: &Device, iterations: u32) -> Self {
        let field =
            |words: u32| device.buffer(&vec![0; (words * GRID.cells[0] * GRID.cells[1]) as usize]);
        let [pressure, relaxed, curl, divergence] = &[1; 4].map(field);
        let [velocity, pushed, advected] = &[2; 3].map(field);
        let [dye, poured, carried] = &[4; 3].map(field);
        let uniform = |contents: &[u8]| {
            let usage = Usage::UNIFORM | Usage::COPY_DST;
            device.wgpu.create_buffer_init(&wgpu::util::BufferInitDescriptor {
                label: None,
                contents,
                usage,
            })
        };
        let settings = &uniform(bytemuck::bytes_of(&Settings::default()));
        let splats = &uniform(bytemuck::bytes_of(&splats()));

        let source = wgpu::ShaderSource::Wgsl(SOLVER_WGSL.into());
        let module =
            &device.wgpu.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let once = |entry, bindings: &[_]| Stage::new(&device.wgpu, module, entry, &[bindings]);
        let relax = |from, to| [(PRESSURE, from), (DIVERGENCE, divergence), (NEW_SCALAR, to)];
        let mut relaxation = Stage::new(
            &device.wgpu,
            module,
            "relax",
            &[&relax(pressure, relaxed), &relax(relaxed, pressure)],
        );
        relaxation.dispatches =
            relaxation.dispatches.into_iter().cycle().take(iterations as usize).collect();

        let (timed, stirred, flowing) =
            ((SETTINGS, settings), (SPLATS, splats), (VELOCITY, velocity));
        // In the order of Heddle's waves.
        let stages = vec![
            once("pour", &[timed, stirred, (DYE, dye), (NEW_DYE, poured)]),
            once("find_curl", &[flowing, (NEW_SCALAR, curl)]),
            once("carry", &[timed, flowing, (DYE, poured), (NEW_DYE, carried)]),
            once("push", &[timed, stirred, flowing, (CURL, curl), (NEW_VELOCITY, pushed)]),
            once("sharpen", &[timed, flowing, (DYE, poured), (CARRIED, carried), (NEW_DYE, dye)]),
            once("advect", &[timed, (VELOCITY, pushed), (NEW_VELOCITY, advected)]),
            once("find_divergence", &[(VELOCITY, advected), (NEW_SCALAR, divergence)]),
            relaxation,
            once(
                "project",
                &[(VELOCITY, advected), (PRESSURE, pressure), (NEW_VELOCITY, velocity)],
            ),
        ];
        let state = [velocity, pressure, dye].map(Clone::clone);
        Plain { device: device.clone(), settings: settings.clone(), state, stages }
    }
}

impl Stage {
    fn new(
        device: &wgpu::Device,
        module: &wgpu::ShaderModule,
        entry: &str,
        dispatches: &[&[(u32, &wgpu::Buffer)]],
    ) -> Self {
        let [width, height] = GRID.cells.map(f64::from);
        let constants = &[("width", width), ("height", height), ("detail", GRID.detail.into())];
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module,
            entry_point: Some(entry),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants,
                ..Default::default()
            },
            cache: None,
        });
        let layout = &pipeline.get_bind_group_layout(0);
        let bind = |bindings: &&[(u32, &wgpu::Buffer)]| {
            let entries = bindings.iter().map(|&(binding, buffer)| wgpu::BindGroupEntry {
                binding,
                resource: buffer.as_entire_binding(),
            });
            let entries = &entries.collect::<Vec<_>>();
            device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries })
        };
        Stage { dispatches: dispatches.iter().map(bind).collect(), pipeline }
    }
}

impl Fluid for Plain {
    fn step(&mut self, settings: Option<Settings>) -> Result<()> {
        if let Some(settings) = settings {
            self.device.queue.write_buffer(&self.settings, 0, bytemuck::bytes_of(&settings));
        }
        let [x, y] = [0, 1].map(|axis| GRID.cells[axis].div_ceil(WORKGROUP[axis]));
        let mut encoder = self.device.wgpu.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for stage in &self.stages {
            pass.set_pipeline(&stage.pipeline);
            for bindings in &stage.dispatches {
                pass.set_bind_group(0, bindings, &[]);
                pass.dispatch_workgroups(x, y, 1);
            }
        }
        drop(pass);
        self.device.queue.submit([encoder.finish()]);
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        self.device.wait()
    }

    fn reset(&mut self) -> Result<()> {
        for field in &self.state {
            self.device.queue.write_buffer(field, 0, &vec![0; field.size() as usize]);
        }
        Ok(())
    }

    fn fields(&mut self) -> Result<[Vec<f32>; 3]> {
        let [velocity, pressure, dye] =
            self.state.each_ref().map(|it| self.device.read(it.slice(..)));
        Ok([velocity?, pressure?, dye?].map(bytemuck::cast_vec))
    }
}
