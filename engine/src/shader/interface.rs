//! What one specialized entry point binds, and how it uses each binding, whatever its language.

use super::{Elements, ParamLayout, Parsed, limits::MAX_BINDINGS, spirv::Specialized};
use crate::components::{argument_name, element_name};
use crate::{Result, error::fault};
use heddle_graph::{Effect, Usage};
use naga::{ResourceBinding, StorageAccess, valid::GlobalUse};
use std::sync::Arc;
use wgpu::{StorageTextureAccess, TextureFormat, TextureSampleType, TextureViewDimension};

#[derive(Clone)]
pub(crate) struct Interface {
    /// The compute, vertex or mesh stage, and then any others of a draw.
    pub stages: Vec<Stage>,
    pub entry_name: String,
    pub workgroup: [u32; 3],
    pub shared_bytes: u64,
    pub subgroup_size: Option<u32>,
    /// Whether it uses a built-in that differs between workgroups.
    pub has_global_position: bool,
    /// Whether its outputs are interpolated as the fragment stage says, as they are in GLSL.
    pub follows_interpolation: bool,
    /// The bindings that the entry point uses, in order of declaration. Each element of an array of
    /// bindings is one.
    pub slots: Vec<Slot>,
    /// Once it is [made for its tables](Self::with_tables), each one's slot and layout.
    pub tables: Vec<(usize, crate::capabilities::TableLayout)>,
    pub immediates: Option<Arc<ParamLayout>>,
    /// The fields of its immediates that take the addresses of buffers.
    pub pointers: Vec<Pointer>,
    pub uses_addresses: bool,
    pub declared: Declared,
    /// Each texture that is sampled and the sampler used on it, as indices of `slots`.
    pub samplings: Vec<(usize, usize)>,
    /// What fusion knows of it, or why it can't be fused.
    pub(super) elements: Arc<Result<Elements, &'static str>>,
    /// Stands for its source and specialization, in the disk cache.
    pub fingerprint: u64,
}

#[derive(Clone)]
pub(crate) struct Stage {
    pub kind: naga::ShaderStage,
    pub entry: String,
    pub code: Code,
}

#[derive(Clone)]
pub(crate) enum Code {
    /// It has one entry point.
    Naga {
        parsed: Arc<Parsed>,
        checked: bool,
    },
    Spirv(Arc<Specialized>),
}

/// A field that is bound by name, as a buffer is.
#[derive(Clone)]
pub(crate) struct Pointer {
    pub name: String,
    pub offset: u32,
    pub effect: Effect,
}

/// All of a module's bindings. Binding one that goes unused is no mistake.
#[derive(Clone, Default)]
pub(crate) struct Declared {
    pub names: Vec<String>,
    /// In order of set and binding, with each element of an array.
    pub arguments: Vec<ResourceBinding>,
    /// Other names that are no mistake.
    pub tolerated: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Slot {
    pub name: String,
    /// The name that binds it by its position.
    pub alias: String,
    /// Its index in an array of bindings, and that array's length.
    pub element: Option<(u32, u32)>,
    /// Whether it is an array of bindings with no fixed length, whose elements are of its `kind`.
    pub is_table: bool,
    pub stages: wgpu::ShaderStages,
    /// As the source has it.
    pub at: ResourceBinding,
    pub kind: SlotKind,
    pub usage: Usage,
    pub effect: Effect,
    /// Whether the shader asks for its length or size.
    pub is_measured: bool,
}

#[derive(Clone, PartialEq)]
pub(crate) enum SlotKind {
    Buffer(BufferSlot),
    Sampled {
        dimension: TextureViewDimension,
        sample_type: TextureSampleType,
        multisampled: bool,
    },
    /// One that `adapts` takes any format with the same kind of numbers.
    Storage {
        dimension: TextureViewDimension,
        format: TextureFormat,
        access: StorageTextureAccess,
        adapts: bool,
    },
    Sampler {
        comparison: bool,
    },
    Structure,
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

impl Declared {
    /// Each has its length, if it is an array of bindings.
    pub fn new(bindings: Vec<(String, ResourceBinding, Option<u32>)>) -> Self {
        let (mut declared, mut distinct) = (Declared::default(), std::collections::BTreeMap::new());
        for (name, at, len) in bindings {
            // A longer one is refused when it is used.
            let len = len.map(|len| len.min(MAX_BINDINGS) as usize);
            match len {
                _ if name.is_empty() => {}
                Some(len) => {
                    declared.names.extend((0..len).map(|index| element_name(&name, index)))
                }
                None => declared.names.push(name),
            }
            distinct.insert(at, len.unwrap_or(1));
        }
        declared.arguments =
            distinct.into_iter().flat_map(|(at, len)| std::iter::repeat_n(at, len)).collect();
        declared
    }

    pub fn contains(&self, name: &str) -> bool {
        self.names.iter().chain(&self.tolerated).any(|known| known == name)
            || (0..self.arguments.len()).any(|position| argument_name(position) == name)
    }
}

impl Interface {
    pub(super) fn new(entry_name: &str, declared: Declared, workgroup: [u32; 3]) -> Self {
        Interface {
            stages: Vec::new(),
            entry_name: entry_name.to_owned(),
            workgroup,
            shared_bytes: 0,
            subgroup_size: None,
            has_global_position: false,
            follows_interpolation: false,
            slots: Vec::new(),
            tables: Vec::new(),
            immediates: None,
            pointers: Vec::new(),
            uses_addresses: false,
            declared,
            samplings: Vec::new(),
            elements: Arc::new(Err("is no dispatch")),
            fingerprint: 0,
        }
    }

    /// Makes this its only stage.
    pub(super) fn set_code(&mut self, kind: naga::ShaderStage, code: Code) {
        self.stages = vec![Stage { kind, entry: self.entry_name.clone(), code }];
    }

    /// Its stages, each changed by the function for its kind of code.
    pub(super) fn rewritten(
        &self,
        naga: impl Fn(&Parsed) -> Result<Parsed>,
        spirv: impl Fn(&Specialized) -> Specialized,
    ) -> Result<Vec<Stage>> {
        let rewrite = |stage: &Stage| {
            let code = match &stage.code {
                Code::Naga { parsed, checked } => {
                    Code::Naga { parsed: Arc::new(naga(parsed)?), checked: *checked }
                }
                Code::Spirv(code) => Code::Spirv(Arc::new(spirv(code))),
            };
            Ok(Stage { code, ..stage.clone() })
        };
        self.stages.iter().map(rewrite).collect()
    }

    /// The error is a phrase that can follow the pass's name.
    pub fn elements(&self) -> Result<&Elements, &'static str> {
        Result::as_ref(&self.elements).map_err(|it| *it)
    }

    pub fn stage(&self, kind: naga::ShaderStage) -> Option<&Stage> {
        self.stages.iter().find(|it| it.kind == kind)
    }

    pub fn has_spirv(&self) -> bool {
        self.stages.iter().any(|it| matches!(it.code, Code::Spirv(_)))
    }

    /// The size of what its task stage gives, or its mesh stage takes.
    pub fn payload_bytes(&self) -> Option<u32> {
        let Code::Naga { parsed, .. } = &self.stages.first()?.code else { return None };
        let module = &parsed.module;
        Some(
            module.types[module.global_variables[module.entry_points[0].task_payload?].ty]
                .inner
                .size(module.to_ctx()),
        )
    }

    /// Adds a slot, or one for each element of an array of this length.
    pub(super) fn add(&mut self, slot: Slot, len: Option<u32>) -> Result<()> {
        if let Some(len) = len.filter(|&len| len > MAX_BINDINGS) {
            return Err(fault!(
                Limit,
                "`{}` is an array of {len} bindings, and the limit is {MAX_BINDINGS}",
                slot.name
            )
            .help("leave out the length, and bind a `Table`"));
        }
        if len.is_some() && slot.kind == SlotKind::Structure {
            return Err(fault!(
                Unsupported,
                "`{}` is an array of acceleration structures, which Heddle can't bind",
                slot.name
            ));
        }
        let first = self.declared.arguments.partition_point(|&at| at < slot.at);
        for index in 0..len.unwrap_or(1) {
            let alias = argument_name(first + index as usize);
            let name = match len {
                _ if slot.name.is_empty() => alias.clone(),
                Some(_) => element_name(&slot.name, index as usize),
                None => slot.name.clone(),
            };
            self.slots.push(Slot {
                name,
                alias,
                element: len.map(|len| (index, len)),
                ..slot.clone()
            });
        }
        Ok(())
    }

    /// Where a slot is in a pipeline's layout, whatever the source says. wgpu wants arrays of bindings
    /// apart from uniforms.
    pub fn position(&self, slot: usize) -> ResourceBinding {
        match self.slots[slot].element {
            Some((index, _)) => ResourceBinding { group: 1, binding: slot as u32 - index },
            None => ResourceBinding { group: 0, binding: slot as u32 },
        }
    }

    /// An array of bindings that a checked shader indexes by a value not known until it runs.
    pub fn indexed_array(&self) -> Option<&str> {
        self.stages.iter().find_map(|stage| {
            let Code::Naga { parsed, checked: true } = &stage.code else { return None };
            let module = &parsed.module;
            let functions = module
                .functions
                .iter()
                .map(|(_, it)| it)
                .chain(module.entry_points.iter().map(|it| &it.function));
            functions
                .flat_map(|it| it.expressions.iter().map(move |(_, expression)| (it, expression)))
                .find_map(|(function, expression)| {
                    let &naga::Expression::Access { base, .. } = expression else { return None };
                    let naga::Expression::GlobalVariable(global) = function.expressions[base]
                    else {
                        return None;
                    };
                    let is_used = !parsed.info.get_entry_point(0)[global].is_empty();
                    let global = &module.global_variables[global];
                    let is_table = global.binding.is_some_and(|it| it.group == super::TABLE_GROUP);
                    (matches!(module.types[global.ty].inner, naga::TypeInner::BindingArray { .. })
                        && is_used
                        && !is_table)
                        .then(|| global.name.as_deref().unwrap_or(""))
                })
        })
    }

    pub fn immediate_bytes(&self) -> u32 {
        self.immediates.as_ref().map_or(0, |layout| layout.bytes.next_multiple_of(4))
    }

    pub fn slot(&self, name: &str) -> Option<&Slot> {
        self.slots.iter().find(|slot| slot.is_called(name))
    }
}

impl Stage {
    /// That of naga's code.
    pub fn entry_point(&self) -> Option<&naga::EntryPoint> {
        if let Code::Naga { parsed, .. } = &self.code {
            parsed.module.entry_points.first()
        } else {
            None
        }
    }
}

impl Slot {
    /// One that is no array, and that its shader doesn't measure.
    pub(super) fn new(
        (name, at): (String, ResourceBinding),
        stages: wgpu::ShaderStages,
        kind: SlotKind,
        (usage, effect): (Usage, Effect),
    ) -> Self {
        let (alias, element, is_table, is_measured) = Default::default();
        Slot { name, alias, element, is_table, stages, at, kind, usage, effect, is_measured }
    }

    /// A uniform of Heddle's own.
    pub(super) fn words(
        name: &str,
        at: ResourceBinding,
        stages: wgpu::ShaderStages,
        bytes: u64,
    ) -> Self {
        let kind = SlotKind::Buffer(BufferSlot { min_bytes: bytes, array: None, params: None });
        Slot::new((name.to_owned(), at), stages, kind, (Usage::Uniform, Effect::Read))
    }

    pub fn is_called(&self, name: &str) -> bool {
        self.name == name || self.alias == name
    }

    pub fn view_dimension(&self) -> Option<TextureViewDimension> {
        match self.kind {
            SlotKind::Sampled { dimension, .. } | SlotKind::Storage { dimension, .. } => {
                Some(dimension)
            }
            SlotKind::Buffer(_) | SlotKind::Sampler { .. } | SlotKind::Structure => None,
        }
    }
}

pub(super) fn effect_of(uses: GlobalUse) -> Effect {
    let has = |which| uses.intersects(which | GlobalUse::ATOMIC);
    Effect::of(has(GlobalUse::READ), has(GlobalUse::WRITE))
}

pub(super) fn texture_access(access: StorageAccess) -> StorageTextureAccess {
    match (access.contains(StorageAccess::LOAD), access.contains(StorageAccess::STORE)) {
        _ if access.contains(StorageAccess::ATOMIC) => StorageTextureAccess::Atomic,
        (true, true) => StorageTextureAccess::ReadWrite,
        (true, false) => StorageTextureAccess::ReadOnly,
        (false, _) => StorageTextureAccess::WriteOnly,
    }
}
