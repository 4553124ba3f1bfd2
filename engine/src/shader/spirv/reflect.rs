//! Specializes and reflects an entry point of a foreign module.

use super::describe::describe;
use super::{Binary, Specialized, constants, definition, ids, name, number, pointers, types, uses};
use crate::Result;
use crate::capabilities::Capabilities;
use crate::components::Specialization;
use crate::error::fault;
use crate::shader::interface::{Code, Declared, effect_of};
use crate::shader::{Interface, Slot};
use heddle_graph::{Effect, Usage};
use naga::{ResourceBinding, valid::GlobalUse};
use rspirv::dr::{Instruction, Module, Operand};
use rustc_hash::{FxHashMap, FxHashSet};
use spirq::{ty::Type, var::Variable};
use spirv::{Decoration, Op, Word};
use std::sync::Arc;

impl Binary {
    /// `entry` is one of its entry names.
    pub fn reflect(
        &self,
        caps: &Capabilities,
        entry: &str,
        special: &Specialization,
    ) -> Result<Interface> {
        self.check_support(caps)?;
        let mut interface = self.interface(entry, special)?;
        let Code::Spirv(code) = &interface.stages[0].code else { return Ok(interface) };
        let mut code = Specialized::clone(code);
        code.split_combined(&mut interface)?;
        code.size_unused_arrays();
        interface.set_code(self.stage, Code::Spirv(Arc::new(code)));
        Ok(interface)
    }

    /// Like [`reflect`](Self::reflect), but for a translation, which needs the code as it was written.
    pub fn interface(&self, entry: &str, special: &Specialization) -> Result<Interface> {
        let function = self
            .entry_points()
            .find(|(name, _)| *name == entry)
            .map_or(0, |(_, function)| function);
        let (mut module, knobs) = (self.module.clone(), self.knobs(entry, function));
        knobs
            .values(special)?
            .into_iter()
            .for_each(|(constant, value)| constants::set(&mut module, constant, value));
        super::mend::for_vulkan(&mut module);
        let workgroup = constants::workgroup_size(&module, function);
        if workgroup.contains(&0) && self.stage == naga::ShaderStage::Compute {
            return Err(fault!(
                Shader,
                "the size of the workgroup of `{entry}` is {workgroup:?}, or can't be worked out"
            )
            .help("set it with `workgroup_size`"));
        }
        let used = reachable(&module, function);
        let (variables, shared_bytes) = describe(&module, function, &used)
            .map_err(|why| fault!(Shader, "the SPIR-V can't be reflected: {why}"))?;
        super::cost::check(&module, function, &used)?;
        let descriptors = descriptors(&module, &variables);
        let declared = Declared::new(
            descriptors
                .iter()
                .map(|it| (it.name.clone(), it.at, it.len.filter(|&len| len > 0)))
                .collect(),
        );
        let (mut interface, mut slots) = (Interface::new(entry, declared, workgroup), Vec::new());
        interface.has_global_position = uses::has_global_position(&module, &used);
        let uses = uses::of_variables(&module, function, &used);
        for Descriptor { id, name, at, len, kind, ty } in
            descriptors.into_iter().filter(|it| used.contains(&it.id))
        {
            let label = if name.is_empty() {
                format!("binding {} of set {}", at.binding, at.group)
            } else {
                format!("`{name}`")
            };
            let unsupported = |what: &str| fault!(Unsupported, "{label} is {what}");
            let (kind, usage) = types::slot_kind(&name, kind, ty, image_scalar(&module, id))
                .map_err(unsupported)?;
            let uses = uses.get(&id).copied().unwrap_or(GlobalUse::empty());
            let effect = if usage == Usage::ShaderWrite { effect_of(uses) } else { Effect::Read };
            let is_measured = uses.contains(GlobalUse::QUERY);
            // Two variables may be views of one buffer, as different types.
            let first = interface
                .slots
                .iter()
                .position(|slot| slot.at == at)
                .unwrap_or(interface.slots.len());
            slots.push((id, first));
            if first == interface.slots.len() {
                let stages = wgpu_naga_bridge::map_naga_stage(self.stage);
                let slot =
                    Slot { is_measured, ..Slot::new((name, at), stages, kind, (usage, effect)) };
                match len {
                    Some(0) => interface.add(slot.into_table()?, None)?,
                    _ => interface.add(slot, len)?,
                }
            } else if len == Some(0) && effect.writes() {
                return Err(unsupported("a table, which a shader can't write"));
            } else {
                for slot in &mut interface.slots[first..] {
                    slot.effect = slot.effect.and(effect);
                    slot.is_measured |= is_measured;
                    if usage == Usage::ShaderWrite && !slot.is_table {
                        slot.usage = usage;
                    }
                }
            }
        }
        interface.shared_bytes = shared_bytes;
        interface.samplings = types::possible_samplings(&interface.slots);
        interface.uses_addresses = module.types_global_values.iter().any(pointers::is_address);
        interface.pointers = pointers::pointers(&module, &used);
        interface.declared.names.extend(interface.pointers.iter().map(|it| it.name.clone()));
        interface.immediates = variables.iter().find_map(|variable| {
            let Variable::PushConstant { name, ty } = variable else { return None };
            let mut layout = types::param_layout(name.as_deref().unwrap_or(""), ty);
            interface.pointers.iter().for_each(|it| layout.reserve(&it.name));
            Some(Arc::new(layout))
        });
        let code = Specialized { module, function, variables: slots, tables: Vec::new() };
        interface.set_code(self.stage, Code::Spirv(Arc::new(code)));
        Ok(interface)
    }

    fn check_support(&self, caps: &Capabilities) -> Result<()> {
        let Some(support) = &caps.spirv else {
            return Err(fault!(
                Unsupported,
                "SPIR-V needs a Vulkan device, and this one is {}",
                caps.backend
            ));
        };
        let version @ (major, minor) =
            self.module.header.as_ref().map_or((1, 0), |header| header.version());
        if version > support.version {
            let (most_major, most_minor) = support.version;
            return Err(fault!(
                Unsupported,
                "it is SPIR-V {major}.{minor}, and the device takes up to {most_major}.{most_minor}"
            ));
        }
        for operand in self.module.capabilities.iter().flat_map(|it| &it.operands) {
            if let Operand::Capability(capability) = operand
                // Such arrays get the lengths of their tables.
                && *capability != spirv::Capability::RuntimeDescriptorArray
                && !support.capabilities.contains(capability)
            {
                let error = fault!(
                    Unsupported,
                    "it needs the SPIR-V capability {capability:?}, which this device lacks"
                );
                return Err(
                    error.help("`headless_device` enables more of them than wgpu alone can")
                );
            }
        }
        Ok(())
    }
}

/// Every id that a function names, directly or through those that it calls.
fn reachable(module: &Module, function: Word) -> FxHashSet<Word> {
    let (mut used, mut waiting) = (FxHashSet::default(), vec![function]);
    let functions: FxHashMap<_, _> = module.functions.iter().map(|it| (it.def_id(), it)).collect();
    while let Some(id) = waiting.pop() {
        let Some(function) = functions.get(&Some(id)) else { continue };
        for instruction in function.all_inst_iter() {
            for id in ids(instruction) {
                if used.insert(id) && instruction.class.opcode == Op::FunctionCall {
                    waiting.push(id);
                }
            }
        }
    }
    used
}

/// A GLSL block without an instance name goes by its only member's name, or else by its own.
fn variable_name(module: &Module, id: Word, ty: &Type) -> String {
    let of_block = || match ty {
        Type::Struct(block) if block.members.len() == 1 => block.members[0].name.clone(),
        Type::Struct(block) => block.name.clone(),
        _ => None,
    };
    name(module, id).map(str::to_owned).or_else(of_block).unwrap_or_default()
}

/// The type of a variable, or of its elements if it is an array of bindings.
fn bound_type(module: &Module, variable: Word) -> Option<&Instruction> {
    let pointer = definition(module, variable)?.result_type?;
    let ty = definition(module, constants::pointee(module, pointer)?)?;
    match ty.class.opcode {
        Op::TypeArray | Op::TypeRuntimeArray => definition(module, ids(ty).next()?),
        _ => Some(ty),
    }
}

/// Whether a variable is an image and a sampler in one.
pub(super) fn is_combined(module: &Module, variable: Word) -> bool {
    bound_type(module, variable).is_some_and(|ty| ty.class.opcode == Op::TypeSampledImage)
}

fn image_scalar(module: &Module, variable: Word) -> Option<naga::Scalar> {
    let mut ty = bound_type(module, variable)?;
    if ty.class.opcode == Op::TypeSampledImage {
        ty = definition(module, ids(ty).next()?)?;
    }
    constants::scalar(module, ty.operands.first()?.id_ref_any()?)
}

struct Descriptor<'a> {
    id: u32,
    name: String,
    at: ResourceBinding,
    /// Of an array of bindings. It is 0 if that has no fixed length.
    len: Option<u32>,
    kind: &'a spirq::ty::DescriptorType,
    ty: &'a spirq::ty::Type,
}

/// By set and binding.
fn descriptors<'a>(module: &Module, variables: &'a [Variable]) -> Vec<Descriptor<'a>> {
    let descriptors = variables.iter().filter_map(|variable| {
        let Variable::Descriptor { desc_bind, desc_ty, ty, nbind, .. } = variable else {
            return None;
        };
        let id = desc_bind.bind();
        let at = |which| number(module, id, which).unwrap_or(0);
        let at = ResourceBinding {
            group: at(Decoration::DescriptorSet),
            binding: at(Decoration::Binding),
        };
        let held =
            definition(module, constants::pointee(module, definition(module, id)?.result_type?)?)?;
        let len = match held.class.opcode {
            Op::TypeRuntimeArray => Some(0),
            opcode => (opcode == Op::TypeArray).then_some(*nbind),
        };
        Some(Descriptor { id, name: variable_name(module, id, ty), at, len, kind: desc_ty, ty })
    });
    let mut descriptors: Vec<_> = descriptors.collect();
    descriptors.sort_by_key(|it| (it.at, it.id));
    descriptors
}
