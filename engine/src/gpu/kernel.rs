//! A compute pipeline in one executor's form, and a full set of bindings for it.

use super::{Gpu, GpuSampler, Place, Shared, guarded};
use crate::shader::Interface;
use crate::{Result, portable, vulkan};
use heddle_graph::Lane;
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
}

pub(crate) enum Pipeline {
    Raw(Arc<vulkan::Pipeline>),
    Tracked(portable::Pipeline),
}

impl Kernel {
    pub fn new(gpu: &mut Gpu, interface: &Arc<Interface>, variant: Variant) -> Result<Self> {
        puffin::profile_function!();
        let pipeline = match gpu.raw.as_ref().filter(|_| variant.lane == Lane::Raw) {
            Some(raw) => Pipeline::Raw(vulkan::Pipeline::new(raw, interface)?),
            None => Pipeline::Tracked(guarded(&gpu.device, || {
                portable::Pipeline::new(&gpu.device, interface, variant.unfiltered)
            })?),
        };
        gpu.counters.pipelines += 1;
        Ok(Kernel { interface: interface.clone(), pipeline })
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Bound {
    Place(Place),
    Sampler(Shared<GpuSampler>),
}

/// A kernel and what goes in each of its slots.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Bindings {
    pub kernel: Shared<Kernel>,
    pub bound: SmallVec<[Bound; 4]>,
}

/// [`Bindings`] made ready to record. Keeps them alive.
pub(crate) struct Descriptors {
    pub raw: Option<vulkan::DescriptorSet>,
    pub tracked: Option<portable::BindGroups>,
    pub bindings: Bindings,
}

impl Descriptors {
    pub fn new(gpu: &mut Gpu, bindings: &Bindings) -> Result<Self> {
        let slots = &bindings.kernel.interface.slots;
        let (raw, tracked) = match &bindings.kernel.pipeline {
            Pipeline::Raw(pipeline) => (Some(pipeline.bind(slots, &bindings.bound)?), None),
            Pipeline::Tracked(pipeline) => {
                (None, Some(pipeline.bind(&gpu.device, slots, &bindings.bound)))
            }
        };
        gpu.counters.bind_groups += 1;
        Ok(Descriptors { raw, tracked, bindings: bindings.clone() })
    }
}
