//! Translates the SPIR-V that glslang makes from GLSL into naga's IR, which gets bounds checks and
//! runs on every back end.
//!
//! It reads only glslang's output, after the constants are set, so it relies on valid and structured
//! code. Whatever it can't translate exactly, it refuses with the line. naga's own SPIR-V front end
//! isn't used, since it gives wrong results for a `default` before a `case`, for `%` on large integers,
//! for stores to row-major matrices and for the offset of a texel fetch, among others.

mod arithmetic;
mod atomics;
mod bits;
mod builder;
mod control;
mod images;
mod index;
mod library;
mod memory;
mod resources;
mod stage;
mod subgroups;
mod values;

use super::{Binary, Specialized};
use crate::capabilities::Capabilities;
use crate::components::Specialization;
use crate::error::fault;
use crate::shader::front::{explain, path_of, validate};
use crate::shader::{Code, Interface, limits};
use crate::{Error, Result};
use builder::{Builder, Id};
use index::Index;
use naga::{Function, GlobalVariable, Handle, Type};
use rustc_hash::FxHashMap;
use spirv::{Capability, Word};
use std::sync::Arc;

/// What a SPIR-V id stands for in the function that is being translated.
#[derive(Clone)]
enum Value {
    /// A number, a composite, or a pointer to a variable that keeps its type.
    Plain(Id),
    /// A pointer into a block.
    Address(memory::Address),
    /// An image, a sampler, both in one, or an array of any of those or of blocks.
    Resource(resources::Resource),
    /// An image and a sampler that the code has combined.
    Pair(resources::Resource, resources::Resource),
    /// An image and a coordinate, for an atomic operation.
    Texel(resources::Resource, Id),
}

/// The state of translating one entry point.
struct Translator<'a> {
    ir: &'a Builder,
    spirv: &'a Index<'a>,
    interface: &'a Interface,
    paths: &'a [String],
    stage: naga::ShaderStage,
    /// The file and line that each span stands for, by its start.
    lines: Vec<(Word, u32)>,
    types: FxHashMap<Word, Handle<Type>>,
    /// The variables that keep their types: private and shared ones, inputs and outputs.
    variables: FxHashMap<Word, Handle<GlobalVariable>>,
    memories: FxHashMap<Word, memory::Memory>,
    /// By slot, and by whether it is the sampler of a combined one.
    handles: FxHashMap<(usize, bool), Handle<GlobalVariable>>,
    /// By slot. An image's type rests on these, so they are found by translating once beforehand.
    image_uses: Vec<resources::ImageUses>,
    /// Private copies of the built-ins that the translation itself needs.
    helpers: Vec<(stage::Helper, Handle<GlobalVariable>)>,
    /// A function is translated once for each set of images and samplers that it is given.
    functions: FxHashMap<(Word, Vec<resources::Key>), Handle<Function>>,
    frame: control::Frame<'a>,
    /// How many calls and statements enclose the current one.
    depth: usize,
}

impl Binary {
    /// The interface of its `main`, with naga's IR for code. `paths` are its files, by number.
    pub fn translate(
        &self,
        caps: &Capabilities,
        special: &Specialization,
        paths: &[String],
        checked: bool,
    ) -> Result<Interface> {
        for (capability, what) in [
            (Capability::PhysicalStorageBufferAddresses, "buffer references"),
            (Capability::VulkanMemoryModel, "the Vulkan memory model"),
            (Capability::UntypedPointersKHR, "untyped pointers"),
            (Capability::TensorsARM, "tensors"),
        ] {
            if self.module.capabilities.iter().any(|it| it.operands == [capability.into()]) {
                return Err(fault!(Unsupported, "{} uses {what}, which wgpu lacks", paths[0]));
            }
        }
        let mut interface = self.interface("main", special)?;
        let Code::Spirv(code) = interface.stages[0].code.clone() else {
            unreachable!("it is from SPIR-V")
        };
        let Specialized { module, variables, .. } = &*code;
        let spirv = Index::new(module, variables);
        memory::round_up_arrays(&mut interface, &spirv);
        // A block that is over the device's limits may be too large to describe to naga.
        limits::check(&interface, caps)?;
        let mut image_uses = vec![Default::default(); interface.slots.len()];
        let (module, lines, handles) = loop {
            let ir = Builder::default();
            let mut translator = Translator {
                ir: &ir,
                spirv: &spirv,
                interface: &interface,
                paths,
                stage: self.stage,
                lines: vec![(0, 0)],
                types: FxHashMap::default(),
                variables: FxHashMap::default(),
                memories: FxHashMap::default(),
                handles: FxHashMap::default(),
                image_uses: image_uses.clone(),
                helpers: Vec::new(),
                functions: FxHashMap::default(),
                frame: control::Frame::default(),
                depth: 0,
            };
            translator.entry_point()?;
            let Translator { lines, handles, image_uses: found, .. } = translator;
            if found == image_uses {
                break (ir.finish(), lines, handles);
            }
            image_uses = found;
        };
        let parsed = validate(caps, module).map_err(|error| {
            let innermost = error.spans().filter_map(|(span, _)| span.to_range()).last();
            let line = innermost.map_or(lines[0], |span| lines[span.start]);
            let why = explain(error.as_inner());
            fault!(Unsupported, "{}: wgpu can't run this here: {why}", place(&spirv, paths, line))
        })?;
        resources::update_slots(&mut interface, &spirv, &parsed, &handles)?;
        interface.follows_interpolation = true;
        interface.set_code(self.stage, Code::Naga { parsed: Arc::new(parsed), checked });
        Ok(interface)
    }
}

impl Translator<'_> {
    /// Says which line the code that follows is from.
    fn set_line(&mut self, file: Word, line: u32) {
        if self.lines.last() != Some(&(file, line)) {
            self.lines.push((file, line));
        }
        self.ir.set_span(self.lines.len() as u32 - 1);
    }

    fn unsupported(&self, what: impl std::fmt::Display) -> Error {
        let place = place(self.spirv, self.paths, self.lines[self.ir.span_start()]);
        fault!(Unsupported, "{place}: the shader uses {what}, which wgpu lacks")
    }
}

fn place(spirv: &Index, paths: &[String], (file, line): (Word, u32)) -> String {
    match line {
        0 => paths[0].clone(),
        line => format!("{}:{line}", path_of(paths, spirv.string(file))),
    }
}
