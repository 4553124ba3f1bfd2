//! The chains in vk-graph, which builds its graph anew each frame and needs a device of its own.

use super::raw_vulkan;
use super::shape::{self, BUFFERS, OUTPUT, Shape};
use crate::measure::Contender;
use anyhow::{Result, ensure};
use ash::vk::BufferUsageFlags as Usage;
use std::sync::Arc;
use vk_graph::driver::buffer::{Buffer, BufferInfo};
use vk_graph::driver::compute::{ComputePipeline, ComputePipelineInfo};
use vk_graph::driver::device::{Device, DeviceInfo};
use vk_graph::driver::{fence::Fence, shader::Shader, sync::AccessType};
use vk_graph::{Graph, pool::hash::HashPool};

pub fn open(like: &crate::device::Device) -> Result<Device> {
    let device = Device::create(DeviceInfo::default())?;
    let name = &device.physical.properties_v1_0.device_name;
    ensure!(*name == like.adapter.get_info().name, "vk-graph picked another GPU: {name}");
    Ok(device)
}

pub struct VkGraph {
    shape: Shape,
    fence: Option<Fence>,
    pipeline: ComputePipeline,
    buffers: Vec<Arc<Buffer>>,
    pool: HashPool,
    device: Device,
}

impl VkGraph {
    pub fn new(device: &Device, like: &crate::device::Device, shape: Shape) -> Result<Self> {
        let shader = Shader::from_spirv(raw_vulkan::spirv(like)?.as_slice());
        let info = BufferInfo::device_mem(
            shape.bytes(),
            Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST,
        );
        let buffers =
            (0..shape.chains * BUFFERS).map(|_| Buffer::create(device, info).map(Arc::new));
        let mut chains = VkGraph {
            shape,
            fence: None,
            pipeline: ComputePipeline::create(device, ComputePipelineInfo::default(), shader)?,
            buffers: buffers.collect::<Result<_, _>>()?,
            pool: HashPool::new(device),
            device: device.clone(),
        };
        chains.reset()?;
        Ok(chains)
    }

    fn reset(&mut self) -> Result<()> {
        let mut graph = Graph::default();
        for (index, buffer) in self.buffers.iter().enumerate() {
            let words = self.shape.contents(index / BUFFERS, index % BUFFERS);
            let staging = Buffer::create_from_slice(
                &self.device,
                Usage::TRANSFER_SRC,
                bytemuck::cast_slice(&words),
            )?;
            let (from, to) = (graph.bind_resource(staging), graph.bind_resource(buffer));
            graph.copy_buffer(from, to);
        }
        self.submit(graph).and_then(|()| self.wait())
    }

    fn submit(&mut self, graph: Graph) -> Result<()> {
        self.fence = Some(graph.finalize().queue_submit(&mut self.pool, 0, 0)?);
        Ok(())
    }
}

impl Contender for VkGraph {
    fn frame(&mut self) -> Result<()> {
        let (mut graph, groups) = (Graph::default(), self.shape.groups());
        for buffers in self.buffers.chunks(BUFFERS) {
            let nodes: Vec<_> = buffers.iter().map(|buffer| graph.bind_resource(buffer)).collect();
            for [src, dst] in (0..self.shape.steps).map(|step| self.shape.link(step)) {
                (graph.begin_cmd().bind_pipeline(&self.pipeline))
                    .shader_resource_access(0, nodes[src], AccessType::ComputeShaderReadOther)
                    .shader_resource_access(1, nodes[dst], AccessType::ComputeShaderWrite)
                    .record_cmd(move |commands| {
                        commands.dispatch(groups, 1, 1);
                    });
            }
        }
        self.submit(graph)
    }

    fn wait(&mut self) -> Result<()> {
        if let Some(mut fence) = self.fence.take() {
            fence.wait()?;
        }
        Ok(())
    }

    fn check(&mut self) -> Result<()> {
        self.reset().and_then(|()| self.frame()).and_then(|()| self.wait())?;
        let shape = self.shape;
        shape.check(shape::C, |chain| {
            let host = Arc::new(Buffer::create(
                &self.device,
                BufferInfo::host_mem(shape.bytes(), Usage::TRANSFER_DST),
            )?);
            let mut graph = Graph::default();
            let (from, to) = (
                graph.bind_resource(&self.buffers[chain * BUFFERS + OUTPUT]),
                graph.bind_resource(&host),
            );
            graph.copy_buffer(from, to);
            self.submit(graph).and_then(|()| self.wait())?;
            Ok(bytemuck::pod_collect_to_vec(Buffer::mapped_slice(&host)))
        })
    }
}
