//! Specializes and reflects an entry point of naga's IR.

use super::front::{NagaProgram, explain, validate};
use super::interface::{Array, Code, Declared, effect_of, texture_access};
use super::specialize::{Constant, Knobs};
use super::{BufferSlot, Interface, ParamLayout, Parsed, Slot, SlotKind};
use crate::Result;
use crate::capabilities::Capabilities;
use crate::components::Specialization;
use crate::error::fault;
use heddle_graph::Usage;
use naga::back::pipeline_constants::{PipelineConstantError, process_overrides};
use naga::valid::GlobalUse;
use naga::{
    AddressSpace, ArraySize, Expression, Handle, ImageClass, ImageDimension, Override, ScalarKind,
    StorageAccess, TypeInner,
};
use std::sync::Arc;
use wgpu::{TextureFormat, TextureSampleType, TextureViewDimension};

impl NagaProgram {
    /// `whole` is its own module, or one rewritten from it.
    pub(super) fn reflect(
        &self,
        whole: &Parsed,
        entry: usize,
        special: &Specialization,
        checked: bool,
    ) -> Result<Interface> {
        let knobs = self.knobs(&whole.module, entry);
        let key = |handle: Handle<Override>| {
            let it = &whole.module.overrides[handle];
            it.id.map_or_else(|| it.name.clone().unwrap_or_default(), |id| id.to_string())
        };
        let values = knobs
            .values(special)?
            .into_iter()
            .map(|(constant, value)| (key(constant.key), value))
            .collect();
        let naga::EntryPoint { ref name, stage, .. } = whole.module.entry_points[entry];
        let processed = process_overrides(&whole.module, &whole.info, Some((stage, name)), &values);
        let (module, info) = processed.map_err(|error| match error {
            PipelineConstantError::MissingValue(name) => {
                fault!(Shader, "the override `{name}` has no default")
                    .help("set it with `constant`")
            }
            error => fault!(
                Shader,
                "the shader doesn't work with its overrides' values: {}",
                explain(&error)
            ),
        })?;

        super::limits::check_module(&module, &info)?;

        let mut interface = Interface::new(
            name,
            self.declared(&whole.module),
            module.entry_points[0].workgroup_size,
        );
        let (uses, mut handles) = (info.get_entry_point(0), Vec::new());
        interface.has_global_position = has_global_position(&module, uses);
        for (handle, global) in
            module.global_variables.iter().filter(|(handle, _)| !uses[*handle].is_empty())
        {
            let name = self.own_name(&whole.module, &global.name);
            match global.space {
                AddressSpace::Immediate => {
                    interface.immediates =
                        Some(Arc::new(ParamLayout::new(&module, &name, global.ty)))
                }
                AddressSpace::WorkGroup => {
                    interface.shared_bytes +=
                        u64::from(module.types[global.ty].inner.size(module.to_ctx()))
                            .next_multiple_of(16);
                }
                _ if global.binding.is_none() => {}
                _ => {
                    let (slot, len) = slot(&module, stage, name, global, uses[handle])?;
                    interface.add(slot, len)?;
                    handles.resize(interface.slots.len(), handle);
                }
            }
        }
        let slots_of = |wanted| {
            (0..handles.len()).filter(|&index| handles[index] == wanted).collect::<Vec<_>>()
        };
        for pair in &uses.sampling_set {
            for texture in slots_of(pair.image) {
                interface
                    .samplings
                    .extend(slots_of(pair.sampler).into_iter().map(|sampler| (texture, sampler)));
            }
        }
        let parsed = Arc::new(Parsed { module: module.into_owned(), info: info.into_owned() });
        interface.set_code(stage, Code::Naga { parsed, checked });
        Ok(interface)
    }

    pub(super) fn has_constant(&self, name: &str) -> bool {
        let module = &self.parsed.module;
        !module.entry_points.is_empty() && self.knobs(module, 0).has_constant(name)
    }

    fn knobs(&self, module: &naga::Module, entry: usize) -> Knobs<Handle<Override>> {
        let constants =
            module.overrides.iter().filter(|(_, it)| it.name.is_some()).filter_map(|(key, it)| {
                let names = [self.own_name(module, &it.name)]
                    .into_iter()
                    .chain(it.id.map(|id| id.to_string()))
                    .collect();
                Some(Constant { key, names, scalar: module.types[it.ty].inner.scalar()? })
            });
        let named =
            |handle: Handle<Override>| module.overrides[handle].name.is_some().then_some(handle);
        let shared = module
            .global_variables
            .iter()
            .filter(|(_, it)| it.space == AddressSpace::WorkGroup)
            .map(|(_, it)| {
                let length = match module.types[it.ty].inner {
                    TypeInner::Array { size: ArraySize::Pending(length), .. } => named(length),
                    _ => None,
                };
                (self.own_name(module, &it.name), length)
            });
        let entry = &module.entry_points[entry];
        let side = |axis: usize| match entry.workgroup_size_overrides.and_then(|sides| sides[axis])
        {
            None => Err(entry.workgroup_size[axis]),
            Some(expression) => match module.global_expressions[expression] {
                Expression::Override(handle) => named(handle).ok_or(0),
                _ => Err(0),
            },
        };
        Knobs {
            constants: constants.collect(),
            shared: shared.collect(),
            workgroup: [0, 1, 2].map(side),
            ignored: self.left_out.clone(),
        }
    }

    fn declared(&self, module: &naga::Module) -> Declared {
        let globals = module.global_variables.iter().filter_map(|(_, global)| {
            let len = match module.types[global.ty].inner {
                TypeInner::BindingArray { size: ArraySize::Constant(len), .. } => Some(len.get()),
                _ => None,
            };
            Some((self.own_name(module, &global.name), global.binding?, len))
        });
        let mut declared = Declared::new(globals.collect());
        declared.tolerated = self.left_out.clone();
        declared
    }

    /// What the user called an item, unless another of the module's then has the same name.
    fn own_name(&self, module: &naga::Module, name: &Option<String>) -> String {
        let own = |name: &Option<String>| {
            let name = name.as_deref().unwrap_or("");
            self.unmangled
                .iter()
                .find(|(mangled, _)| mangled == name)
                .map_or(name, |(_, own)| own)
                .to_owned()
        };
        let others = module
            .global_variables
            .iter()
            .map(|(_, it)| &it.name)
            .chain(module.overrides.iter().map(|(_, it)| &it.name));
        let is_shared = !self.unmangled.is_empty()
            && others.filter(|other| own(other) == own(name)).count() > 1;
        if is_shared { name.clone().unwrap_or_default() } else { own(name) }
    }
}

/// The same entry point with other formats for the storage textures of these slots.
pub(super) fn with_formats(
    caps: &Capabilities,
    parsed: &Parsed,
    formats: &[(&Slot, TextureFormat)],
) -> Result<Parsed> {
    let mut module = parsed.module.clone();
    for (_, global) in module.global_variables.iter_mut() {
        let Some(&(_, wanted)) = formats.iter().find(|(slot, _)| global.binding == Some(slot.at))
        else {
            continue;
        };
        let mut ty = module.types[global.ty].clone();
        if let (TypeInner::Image { class: ImageClass::Storage { format, .. }, .. }, Some(wanted)) =
            (&mut ty.inner, wgpu_naga_bridge::map_storage_format_to_naga(wanted))
        {
            *format = wanted;
        }
        global.ty = module.types.insert(ty, naga::Span::UNDEFINED);
    }
    validate(caps, module).map_err(|error| {
        let (slot, format) = formats[0];
        fault!(
            Binding,
            "the shader can't take {format:?} in place of its own format: {}",
            explain(error.as_inner())
        )
        .at_binding(&slot.name)
    })
}

/// A slot, and its length if it is an array.
fn slot(
    module: &naga::Module,
    stage: naga::ShaderStage,
    name: String,
    global: &naga::GlobalVariable,
    uses: GlobalUse,
) -> Result<(Slot, Option<u32>)> {
    let unsupported = |what| fault!(Unsupported, "`{name}` is {what}, which Heddle can't bind");
    let (ty, len) = match module.types[global.ty].inner {
        TypeInner::BindingArray { base, size: ArraySize::Constant(len) } => (base, Some(len.get())),
        TypeInner::BindingArray { base, .. } => (base, None),
        _ => (global.ty, None),
    };
    let storage = |access: StorageAccess| {
        if access.contains(StorageAccess::STORE) { Usage::ShaderWrite } else { Usage::ShaderRead }
    };
    let buffer = |params| SlotKind::Buffer(buffer_slot(module, ty, params));
    let (kind, usage) = match (&module.types[ty].inner, global.space) {
        (_, AddressSpace::Uniform) => {
            (buffer(Some(Arc::new(ParamLayout::new(module, &name, ty)))), Usage::Uniform)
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
                    let adapts = stage == naga::ShaderStage::Compute && len.is_none();
                    (
                        SlotKind::Storage {
                            dimension,
                            format,
                            access: texture_access(access),
                            adapts,
                        },
                        storage(access),
                    )
                }
                ImageClass::External => return Err(unsupported("an external texture")),
            }
        }
        (TypeInner::AccelerationStructure { vertex_return: false }, _) => {
            (SlotKind::Structure, Usage::ShaderRead)
        }
        _ => return Err(unsupported("an acceleration structure that returns vertices")),
    };
    let (effect, is_measured) = (effect_of(uses), uses.contains(GlobalUse::QUERY));
    let (at, stages) = (
        global.binding.unwrap_or(naga::ResourceBinding { group: 0, binding: 0 }),
        wgpu_naga_bridge::map_naga_stage(stage),
    );
    let slot = Slot { is_measured, ..Slot::new((name, at), stages, kind, (usage, effect)) };
    Ok((if ty != global.ty && len.is_none() { slot.into_table()? } else { slot }, len))
}

/// Whether the module's only entry point uses a built-in that differs between workgroups.
fn has_global_position(module: &naga::Module, uses: &naga::valid::FunctionInfo) -> bool {
    use naga::{Binding::BuiltIn, BuiltIn::GlobalInvocationId, BuiltIn::WorkGroupId};
    let is_global = |it: &Option<_>| matches!(it, Some(BuiltIn(GlobalInvocationId | WorkGroupId)));
    let function = &module.entry_points[0].function;
    function.expressions.iter().any(|(handle, expression)| {
        let &Expression::FunctionArgument(index) = expression else { return false };
        let argument = &function.arguments[index as usize];
        uses[handle].ref_count > 0
            && match &module.types[argument.ty].inner {
                TypeInner::Struct { members, .. } => {
                    members.iter().any(|it| is_global(&it.binding))
                }
                _ => is_global(&argument.binding),
            }
    })
}

fn buffer_slot(
    module: &naga::Module,
    ty: Handle<naga::Type>,
    params: Option<Arc<ParamLayout>>,
) -> BufferSlot {
    let whole = &module.types[ty].inner;
    let (offset, last) = match whole {
        TypeInner::Struct { members, .. } => {
            members.last().map_or((0, whole), |last| (last.offset, &module.types[last.ty].inner))
        }
        _ => (0, whole),
    };
    let array = match *last {
        TypeInner::Array { base, size, stride } => Some(Array {
            offset: offset.into(),
            stride: stride.into(),
            len: if let ArraySize::Constant(len) = size { Some(len.get()) } else { None },
            of_structs: matches!(module.types[base].inner, TypeInner::Struct { .. }),
        }),
        _ => None,
    };
    BufferSlot { min_bytes: whole.size(module.to_ctx()).into(), array, params }
}

pub(super) fn view_dimension(dimension: ImageDimension, arrayed: bool) -> TextureViewDimension {
    match (dimension, arrayed) {
        (ImageDimension::D1, _) => TextureViewDimension::D1,
        (ImageDimension::D2, false) => TextureViewDimension::D2,
        (ImageDimension::D2, true) => TextureViewDimension::D2Array,
        (ImageDimension::D3, _) => TextureViewDimension::D3,
        (ImageDimension::Cube, false) => TextureViewDimension::Cube,
        (ImageDimension::Cube, true) => TextureViewDimension::CubeArray,
    }
}

pub(super) fn sample_type(kind: ScalarKind) -> TextureSampleType {
    match kind {
        ScalarKind::Sint => TextureSampleType::Sint,
        ScalarKind::Uint => TextureSampleType::Uint,
        _ => TextureSampleType::Float { filterable: false },
    }
}
