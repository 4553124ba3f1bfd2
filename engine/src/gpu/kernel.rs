//! A pipeline in one executor's form, and a full set of bindings for it.

use super::{Gpu, GpuSampler, Place, Shared, guarded};
use crate::shader::{Interface, Slot, SlotKind};
use crate::{Result, portable, vulkan};
use heddle_graph::{Lane, Usage};

use smallvec::SmallVec;
use std::sync::Arc;

/// What, besides the shader, decides a pipeline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Variant {
    pub lane: Lane,
    /// A bit for each slot whose texture can't be filtered, or whose sampler is used on one.
    /// wgpu makes that part of the layout.
    pub unfiltered: u64,
}

pub(crate) struct Kernel {
    pub interface: Arc<Interface>,
    pub pipeline: Pipeline,
    /// A bit for each buffer slot that gets its offset from the command, not from its descriptor.
    /// Passes then share descriptors, and keep them when a new plan moves their transients.
    pub dynamic: u64,
}

pub(crate) enum Pipeline {
    Raw(Arc<vulkan::Pipeline>),
    Tracked(portable::Pipeline),
}

impl Kernel {
    pub fn new(gpu: &mut Gpu, interface: &Arc<Interface>, variant: Variant) -> Result<Self> {
        puffin::profile_function!();
        let raw = gpu.raw.as_ref().filter(|_| variant.lane == Lane::Raw);
        let dynamic = raw.map_or(0, |_| dynamic_slots(interface, &gpu.limits));
        let pipeline = match raw {
            Some(raw) => Pipeline::Raw(vulkan::Pipeline::new(raw, interface, dynamic)?),
            None => Pipeline::Tracked(guarded(&gpu.device, || {
                portable::Pipeline::new(&gpu.device, interface, variant.unfiltered)
            })?),
        };
        gpu.counters.pipelines += 1;
        Ok(Kernel { interface: interface.clone(), pipeline, dynamic })
    }

    pub fn for_draws(
        gpu: &mut Gpu,
        interface: &Arc<Interface>,
        state: &portable::RenderState,
    ) -> Result<Self> {
        puffin::profile_function!();
        let pipeline =
            guarded(&gpu.device, || portable::Pipeline::for_draws(&gpu.device, interface, state))?;
        gpu.counters.pipelines += 1;
        Ok(Kernel {
            interface: interface.clone(),
            pipeline: Pipeline::Tracked(pipeline),
            dynamic: 0,
        })
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Bound {
    Place(Place),
    Sampler(Shared<GpuSampler>),
}

/// A kernel's bindings, ready to record. It keeps them alive.
pub(crate) struct Descriptors {
    pub raw: Option<vulkan::DescriptorSet>,
    pub tracked: Option<portable::BindGroups>,
    pub bound: SmallVec<[Bound; 3]>,
    pub kernel: Shared<Kernel>,
}

impl Descriptors {
    pub fn new(
        gpu: &mut Gpu,
        kernel: &Shared<Kernel>,
        bound: SmallVec<[Bound; 3]>,
    ) -> Result<Self> {
        let slots = &kernel.interface.slots;
        let (raw, tracked) = match &kernel.pipeline {
            Pipeline::Raw(pipeline) => (Some(pipeline.bind(slots, &bound)?), None),
            Pipeline::Tracked(pipeline) => {
                (None, Some(guarded(&gpu.device, || pipeline.bind(&gpu.device, slots, &bound))?))
            }
        };
        gpu.counters.bind_groups += 1;
        Ok(Descriptors { raw, tracked, bound, kernel: kernel.clone() })
    }
}

fn dynamic_slots(interface: &Interface, limits: &wgpu::Limits) -> u64 {
    let mut uniforms = 0..limits.max_dynamic_uniform_buffers_per_pipeline_layout;
    let mut storage = 0..limits.max_dynamic_storage_buffers_per_pipeline_layout;
    let buffers = interface
        .slots
        .iter()
        .enumerate()
        .filter(|(_, slot)| matches!(slot.kind, SlotKind::Buffer(_)));
    let has_room = |(_, slot): &(_, &Slot)| {
        if slot.usage == Usage::Uniform { uniforms.next() } else { storage.next() }.is_some()
    };
    buffers.filter(has_room).fold(0, |mask, (index, _)| mask | 1 << index)
}
