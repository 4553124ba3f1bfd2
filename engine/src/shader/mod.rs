//! Shaders: reading and building their source, and finding the interfaces of their entry points.
//! Nothing here touches the device.

mod boundary;
mod buffer_types;
mod builder;
mod declarations;
mod edit;
mod empty;
mod files;
mod fold;
mod front;
mod fusion;
mod gate;
mod halide;
mod immediates;
mod interface;
mod limits;
mod link;
mod loops;
mod param_layout;
#[cfg(feature = "check-portability")]
mod portability;
mod reflect;
mod specialize;
mod spirv;
mod tables;
mod tokens;
#[cfg(feature = "watch")]
mod watch;

pub use buffer_types::BufferType;
pub use builder::{Binding, ShaderBuilder, ValueType};
pub use halide::HalideKernel;
#[cfg(feature = "watch")]
pub use watch::{FileWatcher, ShaderWatcher};

pub(crate) use boundary::Varying;
pub(crate) use declarations::read_only_bindings;
pub(crate) use fold::physical_grid;
use front::modules_named;
pub(crate) use fusion::{Elements, Output, Part, Reach, Recipe, Source, can_round, changes_values};
pub(crate) use interface::{Array, BufferSlot, Code, Interface, Slot, SlotKind, Stage};
pub(crate) use limits::MAX_BINDINGS;
pub(crate) use link::Link;
pub(crate) use loops::all_loops_end;
pub(crate) use param_layout::{ParamLayout, ParamMap, Values};
#[cfg(feature = "check-portability")]
pub(crate) use portability::check_portability;
#[cfg(vulkan)]
pub(crate) use spirv::mark_measured_buffers;
pub(crate) use tables::TABLE_GROUP;

use crate::capabilities::{Capabilities, MAX_GROUPS_PER_AXIS};
use crate::components::Specialization;
use crate::error::{fault, list, suggest};
use crate::{Result, Shader};
use front::Program;
use naga::{ShaderStage, valid::ModuleInfo};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::{borrow::Cow, sync::Arc};

/// A valid shader.
pub(crate) struct Module {
    program: Program,
    checked: bool,
    fingerprint: u64,
}

#[derive(Clone)]
pub(crate) struct Parsed {
    pub module: naga::Module,
    pub info: ModuleInfo,
}

/// What a pass wants of a module.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct EntryKey {
    pub stage: ShaderStage,
    pub name: Option<Cow<'static, str>>,
    pub special: Option<Arc<Specialization>>,
    /// Whether it must run more workgroups than the device's limit.
    pub folded: bool,
}

impl EntryKey {
    /// That of a compute entry point as it is written.
    pub fn compute(name: Option<Cow<'static, str>>) -> Self {
        EntryKey { stage: ShaderStage::Compute, name, special: None, folded: false }
    }
}

pub(crate) fn fingerprint(of: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    of.hash(&mut hasher);
    hasher.finish()
}

impl Module {
    /// `name` is what errors call a source that has no path.
    pub fn new(caps: &Capabilities, shader: &Shader, name: &str) -> Result<Module> {
        puffin::profile_function!();
        let program = front::parse(caps, &shader.0, shader.0.path.as_deref().unwrap_or(name))?;
        Ok(Module { program, checked: shader.0.checked, fingerprint: fingerprint(shader) })
    }

    pub fn has(&self, stage: ShaderStage) -> bool {
        !self.entry_names(stage).is_empty()
    }

    /// Whether a pass may set a constant of this name or id.
    pub fn has_constant(&self, name: &str) -> bool {
        match &self.program {
            Program::Naga(program) => program.has_constant(name),
            Program::Spirv(binaries) => binaries.iter().any(|it| it.has_constant(name)),
            #[cfg(glslang)]
            Program::Glsl(program) => program.binary.has_constant(name),
        }
    }

    pub fn reflect(&self, caps: &Capabilities, key: &EntryKey) -> Result<Interface> {
        puffin::profile_function!();
        let (index, name) = self.find_entry(key)?;
        let special = key.special.as_deref().map_or_else(Cow::default, Cow::Borrowed);
        let mut interface = match (&self.program, key.folded) {
            (Program::Naga(program), false) => {
                program.reflect(&program.parsed, index, &special, self.checked)?
            }
            (Program::Naga(program), true) => {
                let workgroup =
                    program.reflect(&program.parsed, index, &special, self.checked)?.workgroup;
                let folded = front::validate(
                    caps,
                    fold::rewrite(&program.wgsl, &program.parsed.module, index, workgroup)?,
                );
                let folded = folded.map_err(|error| {
                    fault!(Shader, "it can't be folded: {}", front::explain(error.as_inner()))
                })?;
                program.reflect(&folded, index, &special, self.checked)?
            }
            (Program::Spirv(binaries), false) => binaries[index].reflect(caps, name, &special)?,
            #[cfg(glslang)]
            (Program::Glsl(program), false) => program.reflect(caps, &special, self.checked)?,
            (_, true) => {
                let error = fault!(
                    Limit,
                    "only WGSL can run more than {MAX_GROUPS_PER_AXIS} workgroups a side, or take a count of threads from a buffer"
                );
                return Err(error.help("spread the workgroups over two axes, or use `indirect`"));
            }
        };
        (interface.subgroup_size, interface.fingerprint) =
            (special.subgroup_size, fingerprint((self.fingerprint, key)));
        limits::check(&interface, caps)?;
        interface.elements = Arc::new(Elements::of(&interface));
        Ok(interface)
    }

    /// Each with its index in naga's module, or that of its binary.
    fn entry_names(&self, stage: ShaderStage) -> Vec<(usize, &str)> {
        match &self.program {
            Program::Naga(program) => {
                let entries = program.parsed.module.entry_points.iter().enumerate();
                entries
                    .filter(|(_, it)| it.stage == stage)
                    .map(|(index, it)| (index, it.name.as_str()))
                    .collect()
            }
            Program::Spirv(binaries) => binaries
                .iter()
                .enumerate()
                .filter(|(_, it)| it.stage == stage)
                .flat_map(|(index, it)| it.entry_names().map(move |name| (index, name)))
                .collect(),
            #[cfg(glslang)]
            Program::Glsl(program) if program.binary.stage == stage => vec![(0, "main")],
            #[cfg(glslang)]
            Program::Glsl(_) => Vec::new(),
        }
    }

    fn find_entry(&self, key: &EntryKey) -> Result<(usize, &str)> {
        let (entries, name) = (self.entry_names(key.stage), key.name.as_deref());
        let stage = format!("{:?}", key.stage).to_lowercase();
        let mut named = entries.iter().filter(|(_, entry)| name.is_none_or(|name| name == *entry));
        let error = match (named.next(), named.next(), name) {
            (Some(&found), None, _) => return Ok(found),
            (Some(_), Some(_), _) => {
                fault!(Shader, "the shader has several entry points; name one")
            }
            (None, ..)
                if key.stage == ShaderStage::Mesh && !matches!(self.program, Program::Naga(_)) =>
            {
                return Err(fault!(Unsupported, "only WGSL can be a mesh shader"));
            }
            (None, _, Some(name)) => {
                fault!(Shader, "the shader has no {stage} entry point `{name}`")
            }
            (None, _, None) => fault!(Shader, "the shader has no {stage} entry point"),
        };
        let names = entries.iter().map(|(_, name)| *name);
        Err(error.help(name.map_or_else(
            || format!("it has {}", list(names.clone())),
            |name| suggest(name, names.clone()),
        )))
    }
}

#[cfg(glslang)]
impl front::GlslProgram {
    /// A trusted shader goes to the driver as it is if it wants no checks, or can't be given them.
    fn reflect(
        &self,
        caps: &Capabilities,
        special: &Specialization,
        checked: bool,
    ) -> Result<Interface> {
        let as_it_is = || self.binary.reflect(caps, "main", special);
        if self.is_trusted && !checked {
            return as_it_is();
        }
        match self.binary.translate(caps, special, &self.paths, checked) {
            Err(first) if self.is_trusted && first.kind() == crate::ErrorKind::Unsupported => {
                as_it_is().map_err(|error| error.noting(&format!("with checks: {first}")))
            }
            translated => translated,
        }
    }
}

impl Interface {
    /// The same, with other formats for the storage textures of these slots.
    pub fn with_formats(
        &self,
        caps: &Capabilities,
        formats: &[(usize, wgpu::TextureFormat)],
    ) -> Result<Interface> {
        let mut adapted =
            Interface { fingerprint: fingerprint((self.fingerprint, formats)), ..self.clone() };
        if let Code::Naga { parsed, .. } = &mut adapted.stages[0].code {
            let formats: Vec<_> =
                formats.iter().map(|&(slot, format)| (&self.slots[slot], format)).collect();
            *parsed = Arc::new(reflect::with_formats(caps, parsed, &formats)?);
        }
        for &(slot, wanted) in formats {
            if let SlotKind::Storage { format, .. } = &mut adapted.slots[slot].kind {
                *format = wanted;
            }
        }
        Ok(adapted)
    }

    /// The same, with 0 for the length of the array in each slot whose bit is set.
    pub fn with_empty(&self, caps: &Capabilities, slots: u64) -> Result<Interface> {
        let is_empty = |slot: usize| slots >> slot & 1 == 1;
        let empty = Vec::from_iter(
            (0..self.slots.len()).filter(|&slot| is_empty(slot)).map(|slot| self.slots[slot].at),
        );
        let rewrite = |parsed: &Parsed| {
            front::validate(caps, empty::rewrite(&parsed.module, &empty)).map_err(|error| {
                fault!(
                    Shader,
                    "it can't be given an empty array: {}",
                    front::explain(error.as_inner())
                )
            })
        };
        let stages = self.rewritten(rewrite, |code| code.with_empty(is_empty))?;
        Ok(Interface {
            stages,
            fingerprint: fingerprint((self.fingerprint, slots)),
            ..self.clone()
        })
    }
}
