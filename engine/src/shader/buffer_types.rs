//! The types of the numbers in a shader's buffers. The `heddle` command converts arrays to them.

use super::{Code, EntryKey, Interface, Module, Slot, SlotKind};
use crate::{Result, capabilities::Capabilities};
use heddle_graph::Usage;
use naga::{ResourceBinding, Scalar, ScalarKind, TypeInner};
use rustc_hash::FxHashMap;
use spirv::{Decoration, Op};
use std::collections::BTreeSet;

/// One buffer that an entry point binds.
pub struct BufferType {
    /// The name that binds it.
    pub name: String,
    /// The position that binds it.
    pub position: usize,
    /// Whether it is a uniform that params may fill.
    pub takes_params: bool,
    /// Each type of number in it. SPIR-V's integers that are not marked as signed may be of either
    /// kind, so they are `AbstractInt`.
    pub scalars: BTreeSet<Scalar>,
}

impl Module {
    /// The buffers of an entry point, whatever is bound.
    pub fn buffer_types(&self, caps: &Capabilities, key: &EntryKey) -> Result<Vec<BufferType>> {
        let interface = match &self.program {
            // Its translation sees each block as plain words.
            #[cfg(glslang)]
            super::Program::Glsl(program) => {
                let special = key.special.as_deref().cloned().unwrap_or_default();
                program.binary.interface("main", &special)?
            }
            _ => self.reflect(caps, key)?,
        };
        let scalars = by_binding(&interface);
        let describe = |slot: &Slot| BufferType {
            name: slot.name.clone(),
            position: interface.declared.arguments.partition_point(|&at| at < slot.at)
                + slot.element.map_or(0, |(index, _)| index as usize),
            takes_params: slot.usage == Usage::Uniform
                && slot.element.is_none()
                && interface.immediates.is_none(),
            scalars: scalars.get(&slot.at).cloned().unwrap_or_default(),
        };
        let buffers = interface
            .slots
            .iter()
            .filter(|it| matches!(it.kind, SlotKind::Buffer(_)) && !it.is_table);
        Ok(buffers.map(describe).collect())
    }
}

fn by_binding(interface: &Interface) -> FxHashMap<ResourceBinding, BTreeSet<Scalar>> {
    let mut found = FxHashMap::<_, BTreeSet<_>>::default();
    match &interface.stages[0].code {
        Code::Naga { parsed, .. } => {
            let (module, uses) = (&parsed.module, parsed.info.get_entry_point(0));
            let types = of_naga_types(module);
            for (handle, global) in module.global_variables.iter() {
                if let Some(at) = global.binding.filter(|_| !uses[handle].is_empty()) {
                    found.entry(at).or_default().extend(&types[global.ty.index()]);
                }
            }
        }
        Code::Spirv(code) => {
            // Variables that have no slot keep their numbers, so the others get some that stand out.
            let mark = |slot| ResourceBinding { group: 0, binding: !(slot as u32) };
            for (binding, scalars) in of_spirv_variables(&code.assemble(mark, 0)) {
                if let Some(slot) = interface.slots.get(!binding as usize) {
                    found.entry(slot.at).or_default().extend(scalars);
                }
            }
        }
    }
    found
}

/// The numbers in each type. A type comes after those that it is made of.
fn of_naga_types(module: &naga::Module) -> Vec<BTreeSet<Scalar>> {
    let mut types = Vec::<BTreeSet<_>>::new();
    for (_, ty) in module.types.iter() {
        types.push(match &ty.inner {
            TypeInner::Array { base, .. } | TypeInner::BindingArray { base, .. } => {
                types[base.index()].clone()
            }
            TypeInner::Struct { members, .. } => {
                members.iter().flat_map(|member| &types[member.ty.index()]).copied().collect()
            }
            TypeInner::Atomic(scalar) => [*scalar].into(),
            other => other.scalar().into_iter().collect(),
        });
    }
    types
}

/// The binding number of each variable that has one, and the numbers in it.
fn of_spirv_variables(words: &[u32]) -> Vec<(u32, BTreeSet<Scalar>)> {
    let (mut bindings, mut by_id) = (Vec::new(), FxHashMap::<u32, BTreeSet<_>>::default());
    let mut rest = &words[5..];
    while let Some(&first) = rest.first() {
        let (instruction, after) = rest.split_at(first as usize >> 16);
        rest = after;
        let one = |kind, bits: u32| BTreeSet::from([Scalar { kind, width: (bits / 8) as u8 }]);
        let all =
            |ids: &[u32]| ids.iter().flat_map(|id| by_id.get(id)).flatten().copied().collect();
        let (id, scalars) = match (Op::from_u32(first & 0xffff), &instruction[1..]) {
            (Some(Op::Decorate), &[id, which, number]) if which == Decoration::Binding as u32 => {
                bindings.push((id, number));
                continue;
            }
            (Some(Op::TypeInt), &[id, bits, 0]) => (id, one(ScalarKind::AbstractInt, bits)),
            (Some(Op::TypeInt), &[id, bits, _]) => (id, one(ScalarKind::Sint, bits)),
            (Some(Op::TypeFloat), &[id, bits]) => (id, one(ScalarKind::Float, bits)),
            (Some(Op::TypeVector | Op::TypeMatrix | Op::TypeArray), &[id, inner, _])
            | (Some(Op::TypeRuntimeArray), &[id, inner])
            | (Some(Op::TypePointer), &[id, _, inner])
            | (Some(Op::Variable), &[inner, id, ..]) => (id, all(&[inner])),
            (Some(Op::TypeStruct), &[id, ref members @ ..]) => (id, all(members)),
            _ => continue,
        };
        by_id.insert(id, scalars);
    }
    bindings.into_iter().filter_map(|(id, number)| Some((number, by_id.remove(&id)?))).collect()
}
