//! A pipeline in one executor's form, and a full set of bindings for it.

use super::{Gpu, GpuSampler, HostUse, HostUses, Place, Role, Verdict, portable, vulkan};
use crate::Result;
use crate::capabilities::TableLayout;
use crate::error::fault;
use crate::shader::{Code, Interface, Slot, SlotKind};
use crate::util::Shared;
use heddle_graph::{Lane, Usage};
use smallvec::SmallVec;
use std::sync::Arc;

/// What, besides the shader, decides a pipeline.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    /// Renderers with either executor may share a cache.
    pub lane: Lane,
    /// A bit for each slot whose texture can't be filtered, or whose sampler is used on one.
    /// wgpu makes that part of the layout.
    pub unfiltered: u64,
    /// The storage slots that are bound to another format than the shader's.
    pub formats: Vec<(usize, wgpu::TextureFormat)>,
    /// The slots whose texels the shader rounds to their format, as it would if it were fused.
    pub rounded: Vec<(usize, wgpu::TextureFormat)>,
    /// A bit for each slot whose array is empty, and is measured by the shader.
    pub empty: u64,
    /// Whether it has one more slot, for [a gate](Interface::with_gate).
    pub is_gated: bool,
    /// One for each slot that takes a table.
    pub tables: Vec<TableLayout>,
}

impl Variant {
    /// That of a shader as it is written.
    pub fn plain(lane: Lane) -> Self {
        let (unfiltered, formats, rounded, empty, is_gated, tables) = Default::default();
        Variant { lane, unfiltered, formats, rounded, empty, is_gated, tables }
    }
}

/// An entry point, or all of a draw's, compiled for the executor in use.
pub(crate) struct Pipeline {
    pub interface: Arc<Interface>,
    pub(super) handle: PipelineHandle,
    /// A bit for each buffer slot that gets its offset from the command, not from its descriptor.
    /// Passes then share descriptors, and keep them when a new plan moves their transients.
    pub dynamic: u64,
}

pub(super) enum PipelineHandle {
    Raw(Arc<vulkan::Pipeline>),
    Tracked(portable::Pipeline, Verdict),
}

impl Pipeline {
    /// Whether the device accepted it. A browser takes a while to say.
    pub fn verdict(&self) -> Option<Result<()>> {
        match &self.handle {
            PipelineHandle::Raw(_) => Some(Ok(())),
            PipelineHandle::Tracked(_, verdict) => verdict.get(),
        }
    }

    pub fn new(gpu: &Gpu, interface: &Arc<Interface>, variant: &Variant) -> Result<Self> {
        puffin::profile_function!();
        let interface = match &variant.formats[..] {
            [] => interface.clone(),
            formats => Arc::new(interface.with_formats(&gpu.caps, formats)?),
        };
        let interface = match &variant.rounded[..] {
            [] => interface,
            rounded => Arc::new(interface.with_rounding(&gpu.caps, rounded)?),
        };
        let interface = adapted(gpu, interface, variant.empty, variant.is_gated, &variant.tables)?;
        let key = (interface.fingerprint, variant);
        let Some(raw) = &gpu.raw else {
            check_for_wgpu(gpu, &interface)?;
            let create = |cache: Option<&_>| {
                portable::Pipeline::new(&gpu.device, &interface, variant.unfiltered, cache)
            };
            let (pipeline, verdict) = portable::cached(gpu, key, create)?;
            let handle = PipelineHandle::Tracked(pipeline, verdict);
            return Ok(Pipeline { interface, handle, dynamic: 0 });
        };
        let dynamic = dynamic_slots(&interface, &gpu.caps.limits);
        let pipeline = gpu
            .create_pipeline(key, |saved| vulkan::Pipeline::new(raw, &interface, dynamic, saved))?;
        Ok(Pipeline { interface, handle: PipelineHandle::Raw(pipeline), dynamic })
    }

    pub fn for_draws(
        gpu: &Gpu,
        interface: &Arc<Interface>,
        state: &super::RenderState,
        empty: u64,
    ) -> Result<Self> {
        puffin::profile_function!();
        let interface = adapted(gpu, interface.clone(), empty, state.is_gated, &state.tables)?;
        let (key, dynamic) =
            ((interface.fingerprint, state), dynamic_slots(&interface, &gpu.caps.limits));
        let Some(raw) = &gpu.raw else {
            check_for_wgpu(gpu, &interface)?;
            // Draws differ mostly in their params. wgpu checks each dynamic offset of each draw.
            let is_uniform = |&slot: &usize| interface.slots[slot].usage == Usage::Uniform;
            let uniforms = (0..interface.slots.len()).filter(is_uniform);
            let dynamic = dynamic & uniforms.fold(0, |mask, slot| mask | 1 << slot);
            let create = |cache: Option<&_>| {
                portable::Pipeline::for_draws(&gpu.device, &interface, state, dynamic, cache)
            };
            let (pipeline, verdict) = portable::cached(gpu, key, create)?;
            let handle = PipelineHandle::Tracked(pipeline, verdict);
            return Ok(Pipeline { interface, handle, dynamic });
        };
        let create = |saved: Option<&[u8]>| {
            vulkan::Pipeline::for_draws(raw, &interface, state, dynamic, saved)
        };
        let handle = PipelineHandle::Raw(gpu.create_pipeline(key, create)?);
        Ok(Pipeline { interface, handle, dynamic })
    }
}

fn adapted(
    gpu: &Gpu,
    mut interface: Arc<Interface>,
    empty: u64,
    is_gated: bool,
    tables: &[TableLayout],
) -> Result<Arc<Interface>> {
    if !tables.is_empty() {
        interface = Arc::new(interface.with_tables(&gpu.caps, tables)?);
    }
    if empty != 0 {
        interface = Arc::new(interface.with_empty(&gpu.caps, empty)?);
    }
    if is_gated {
        interface = Arc::new(interface.with_gate(&gpu.caps)?);
    }
    #[cfg(feature = "check-portability")]
    crate::shader::check_portability(&interface)?;
    Ok(interface)
}

fn check_constant_indices(interface: &Interface) -> Result<()> {
    let Some(name) = interface.indexed_array() else { return Ok(()) };
    let error = fault!(
        Unsupported,
        "`{name}` is indexed at run time, and wgpu can't keep such an index within an array of bindings"
    );
    Err(error.help("index it with constants, or declare the shader `unchecked`"))
}

fn check_for_wgpu(gpu: &Gpu, interface: &Interface) -> Result<()> {
    let sizes = (gpu.info.subgroup_min_size, gpu.info.subgroup_max_size);
    if let Some(size) = interface.subgroup_size.filter(|&size| sizes != (size, size)) {
        let error = fault!(
            Unsupported,
            "wgpu can't require a subgroup size of {size}, and this device's are {} to {}",
            sizes.0,
            sizes.1
        );
        return Err(error.help("use the Vulkan executor"));
    }
    check_constant_indices(interface)?;
    if interface.uses_addresses {
        gpu.caps.check_addresses()?;
    }
    if let [Code::Spirv(_), Code::Naga { .. }] =
        Vec::from_iter(interface.stages.iter().map(|it| &it.code))[..]
    {
        return Err(fault!(
            Unsupported,
            "through wgpu, a vertex shader in SPIR-V needs a fragment shader in SPIR-V"
        )
        .help("use the Vulkan executor"));
    }
    if interface.has_spirv() && !gpu.caps.features.contains(wgpu::Features::PASSTHROUGH_SHADERS) {
        return Err(fault!(
            Unsupported,
            "through wgpu, SPIR-V needs the device feature PASSTHROUGH_SHADERS"
        ));
    }
    Ok(())
}

/// What one of a pipeline's slots holds.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Bound {
    Place(Place),
    Sampler(Shared<GpuSampler>),
}

impl Bound {
    /// The acceleration structure that it stands for, if there is one.
    pub(super) fn structure(&self) -> Option<&super::structure::GpuStructure> {
        if let Bound::Place(Place::Buffer(slice)) = self {
            slice.buffer.structure.as_deref()
        } else {
            None
        }
    }

    /// The table that it is the directory of, if it is one.
    pub(super) fn table(&self) -> Option<&super::table::TableBinding> {
        if let Bound::Place(Place::Buffer(slice)) = self {
            slice.buffer.table.as_deref()
        } else {
            None
        }
    }
}

/// A pipeline's bindings, ready to record. It keeps them alive.
pub(crate) struct Descriptors {
    pub(super) raw: Option<vulkan::DescriptorSet>,
    pub(super) tracked: Option<portable::BindGroups>,
    pub bound: SmallVec<[Bound; 3]>,
    /// Those of its bindings that are raw, and of objects that wgpu owns.
    pub(super) host_uses: HostUses,
    pub pipeline: Shared<Pipeline>,
}

impl Descriptors {
    pub fn new(
        gpu: &Gpu,
        pipeline: &Shared<Pipeline>,
        bound: SmallVec<[Bound; 3]>,
    ) -> Result<Self> {
        let interface = &pipeline.interface;
        let uses = interface.slots.iter().zip(&bound).filter_map(|(slot, bound)| match bound {
            Bound::Place(place) if place.host().is_some() => Some(HostUse {
                place: place.clone(),
                role: Role::Binding(portable::binding_type(slot, false, false)),
            }),
            _ => None,
        });
        let host_uses = HostUses::new(gpu, uses)?;
        let (raw, tracked) = match &pipeline.handle {
            PipelineHandle::Raw(pipeline) => {
                (Some(pipeline.bind(&interface.slots, &bound, &host_uses)?), None)
            }
            PipelineHandle::Tracked(pipeline, _) => {
                (None, Some(gpu.guarded(|| pipeline.bind(&gpu.device, interface, &bound))?))
            }
        };
        gpu.totals.bind_groups.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        Ok(Descriptors { raw, tracked, bound, host_uses, pipeline: pipeline.clone() })
    }
}

fn dynamic_slots(interface: &Interface, limits: &wgpu::Limits) -> u64 {
    let mut uniforms = 0..limits.max_dynamic_uniform_buffers_per_pipeline_layout;
    let mut storage = 0..limits.max_dynamic_storage_buffers_per_pipeline_layout;
    let buffers = interface
        .slots
        .iter()
        .enumerate()
        .filter(|(_, slot)| matches!(slot.kind, SlotKind::Buffer(_)) && slot.element.is_none());
    let has_room = |(_, slot): &(_, &Slot)| {
        if slot.usage == Usage::Uniform { uniforms.next() } else { storage.next() }.is_some()
    };
    buffers.filter(has_room).fold(0, |mask, (index, _)| mask | 1 << index)
}
