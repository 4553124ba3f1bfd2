//! Reflection: what one entry point binds, and how it uses each binding.

use super::{ParamLayout, Parsed};
use crate::{Result, error::fault};
use heddle_graph::{Effect, Usage};
use naga::valid::GlobalUse;
use naga::{AddressSpace, ImageClass, ImageDimension, ScalarKind, StorageAccess, TypeInner};
use std::sync::Arc;
use wgpu::{StorageTextureAccess, TextureFormat, TextureSampleType, TextureViewDimension};

pub(crate) struct Interface {
    /// With this entry point alone, and overrides at their defaults.
    pub parsed: Parsed,
    /// For a draw, whose vertex stage is then the one above.
    pub fragment: Option<Parsed>,
    pub checked: bool,
    pub workgroup: [u32; 3],
    /// The bindings that the entry point uses, in order of declaration.
    pub slots: Vec<Slot>,
    /// All of the module's bindings. Binding one that goes unused is no mistake.
    pub declared: Vec<String>,
    /// Each texture that is sampled and the sampler used on it, as indices of `slots`.
    pub samplings: Vec<(usize, usize)>,
}

#[derive(Clone)]
pub(crate) struct Slot {
    pub name: String,
    pub stages: wgpu::ShaderStages,
    pub at: naga::ResourceBinding,
    pub kind: SlotKind,
    pub usage: Usage,
    pub effect: Effect,
}

#[derive(Clone, PartialEq)]
pub(crate) enum SlotKind {
    Buffer(BufferSlot),
    Sampled { dimension: TextureViewDimension, sample_type: TextureSampleType, multisampled: bool },
    Storage { dimension: TextureViewDimension, format: TextureFormat, access: StorageTextureAccess },
    Sampler { comparison: bool },
}

#[derive(Clone, PartialEq)]
pub(crate) struct BufferSlot {
    /// Includes one element of a runtime-sized array.
    pub min_bytes: u64,
    /// The array that the binding is, or ends in.
    pub array: Option<Array>,
    /// For uniforms.
    pub params: Option<Arc<ParamLayout>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Array {
    pub offset: u64,
    pub stride: u64,
    /// `None` where it is sized at run time.
    pub len: Option<u32>,
    pub of_structs: bool,
}

impl Interface {
    pub fn new(
        whole: &Parsed,
        stage: naga::ShaderStage,
        entry: &str,
        checked: bool,
    ) -> Result<Self> {
        let (module, info) = naga::back::pipeline_constants::process_overrides(
            &whole.module,
            &whole.info,
            Some((stage, entry)),
            &Default::default(),
        )
        .map_err(|error| fault!(Shader, "the shader's overrides can't be resolved: {error}"))?;

        let uses = info.get_entry_point(0);
        let (mut slots, mut handles) = (Vec::new(), Vec::new());
        for (handle, global) in module.global_variables.iter() {
            if !uses[handle].is_empty()
                && let Some(slot) = Slot::new(&module, stage, global, uses[handle])?
            {
                slots.push(slot);
                handles.push(handle);
            }
        }
        let index = |wanted| handles.iter().position(|&handle| handle == wanted);
        let pairs = uses.sampling_set.iter();
        let samplings =
            pairs.filter_map(|pair| index(pair.image).zip(index(pair.sampler))).collect();
        let globals = whole.module.global_variables.iter().map(|(_, global)| global);
        Ok(Interface {
            checked,
            fragment: None,
            workgroup: module.entry_points[0].workgroup_size,
            slots,
            declared: globals
                .filter_map(|global| global.binding.and(global.name.clone()))
                .collect(),
            samplings,
            parsed: Parsed { module: module.into_owned(), info: info.into_owned() },
        })
    }

    pub fn entry_name(&self) -> &str {
        &self.parsed.module.entry_points[0].name
    }

    pub fn is_folded(&self) -> bool {
        self.slots.last().is_some_and(|slot| slot.name == super::fold::GRID)
    }

    pub fn slot(&self, name: &str) -> Option<&Slot> {
        self.slots.iter().find(|slot| slot.name == name)
    }
}

impl Slot {
    pub fn view_dimension(&self) -> Option<TextureViewDimension> {
        match self.kind {
            SlotKind::Sampled { dimension, .. } | SlotKind::Storage { dimension, .. } => {
                Some(dimension)
            }
            SlotKind::Buffer(_) | SlotKind::Sampler { .. } => None,
        }
    }

    fn new(
        module: &naga::Module,
        stage: naga::ShaderStage,
        global: &naga::GlobalVariable,
        uses: GlobalUse,
    ) -> Result<Option<Slot>> {
        let name = global.name.clone().unwrap_or_default();
        let unsupported = |what| fault!(Unsupported, "`{name}` is {what}, which Heddle can't bind");
        if global.space == AddressSpace::Immediate {
            return Err(
                unsupported("an immediate").help("make it a uniform, and set it with params")
            );
        }
        let Some(at) = global.binding else { return Ok(None) };

        let storage = |access: StorageAccess| {
            if access.contains(StorageAccess::STORE) {
                Usage::ShaderWrite
            } else {
                Usage::ShaderRead
            }
        };
        let buffer = |params| SlotKind::Buffer(BufferSlot::new(module, global.ty, params));
        let (kind, usage) = match (&module.types[global.ty].inner, global.space) {
            (TypeInner::BindingArray { .. }, _) => return Err(unsupported("a binding array")),
            (_, AddressSpace::Uniform) => {
                (buffer(Some(Arc::new(ParamLayout::new(module, &name, global.ty)))), Usage::Uniform)
            }
            (_, AddressSpace::Storage { access }) => (buffer(None), storage(access)),
            (&TypeInner::Sampler { comparison }, _) => {
                (SlotKind::Sampler { comparison }, Usage::ShaderRead)
            }
            (&TypeInner::Image { dim, arrayed, class }, _) => {
                let dimension = view_dimension(dim, arrayed);
                let sampled = |sample_type, multisampled| {
                    (SlotKind::Sampled { dimension, sample_type, multisampled }, Usage::ShaderRead)
                };
                match class {
                    ImageClass::Sampled { kind, multi } => sampled(sample_type(kind), multi),
                    ImageClass::Depth { multi } => sampled(TextureSampleType::Depth, multi),
                    ImageClass::Storage { format, access } => {
                        let format = wgpu_naga_bridge::map_storage_format_from_naga(format);
                        let kind =
                            SlotKind::Storage { dimension, format, access: texture_access(access) };
                        (kind, storage(access))
                    }
                    ImageClass::External => return Err(unsupported("an external texture")),
                }
            }
            _ => return Err(unsupported("an acceleration structure")),
        };
        let writes = uses.intersects(GlobalUse::WRITE | GlobalUse::ATOMIC);
        let effect = if writes { Effect::Write } else { Effect::Read };
        let stages = wgpu_naga_bridge::map_naga_stage(stage);
        Ok(Some(Slot { name, stages, at, kind, usage, effect }))
    }
}

impl BufferSlot {
    fn new(
        module: &naga::Module,
        ty: naga::Handle<naga::Type>,
        params: Option<Arc<ParamLayout>>,
    ) -> Self {
        let whole = &module.types[ty].inner;
        let (offset, last) = match whole {
            TypeInner::Struct { members, .. } => members
                .last()
                .map_or((0, whole), |last| (last.offset, &module.types[last.ty].inner)),
            _ => (0, whole),
        };
        let array = match *last {
            TypeInner::Array { base, size, stride } => Some(Array {
                offset: offset.into(),
                stride: stride.into(),
                len: if let naga::ArraySize::Constant(len) = size { Some(len.get()) } else { None },
                of_structs: matches!(module.types[base].inner, TypeInner::Struct { .. }),
            }),
            _ => None,
        };
        BufferSlot { min_bytes: whole.size(module.to_ctx()).into(), array, params }
    }
}

fn view_dimension(dimension: ImageDimension, arrayed: bool) -> TextureViewDimension {
    match (dimension, arrayed) {
        (ImageDimension::D1, _) => TextureViewDimension::D1,
        (ImageDimension::D2, false) => TextureViewDimension::D2,
        (ImageDimension::D2, true) => TextureViewDimension::D2Array,
        (ImageDimension::D3, _) => TextureViewDimension::D3,
        (ImageDimension::Cube, false) => TextureViewDimension::Cube,
        (ImageDimension::Cube, true) => TextureViewDimension::CubeArray,
    }
}

fn sample_type(kind: ScalarKind) -> TextureSampleType {
    match kind {
        ScalarKind::Sint => TextureSampleType::Sint,
        ScalarKind::Uint => TextureSampleType::Uint,
        _ => TextureSampleType::Float { filterable: false },
    }
}

fn texture_access(access: StorageAccess) -> StorageTextureAccess {
    match (access.contains(StorageAccess::LOAD), access.contains(StorageAccess::STORE)) {
        _ if access.contains(StorageAccess::ATOMIC) => StorageTextureAccess::Atomic,
        (true, true) => StorageTextureAccess::ReadWrite,
        (true, false) => StorageTextureAccess::ReadOnly,
        (false, _) => StorageTextureAccess::WriteOnly,
    }
}
