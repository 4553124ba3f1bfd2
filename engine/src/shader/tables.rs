//! Makes a shader look each index into a table up in that table's directory.
//!
//! The directory is a buffer with an entry for each index, and a last one for all other indices. An entry is two
//! words: where the member's descriptor is, and how many bytes a buffer has. So no index reaches a descriptor that isn't valid, and a member can be replaced by
//! writing a descriptor that no frame uses yet.

use super::edit::{self, Builder, Id};
use super::{BufferSlot, Interface, Parsed, Slot, SlotKind, fingerprint, front};
use crate::Result;
use crate::capabilities::{Capabilities, TableLayout};
use crate::error::fault;
use heddle_graph::Usage;
use naga::{AddressSpace, ArraySize, BinaryOperator, Expression, GlobalVariable, Handle, Module};
use naga::{ResourceBinding, Span, StorageAccess, Type, TypeInner};

/// A table's array is in this group, under its number among the shader's tables, until it has its place in a layout.
pub(crate) const TABLE_GROUP: u32 = u32::MAX - 2;

impl Slot {
    /// The same, as an array of bindings with no fixed length.
    pub(super) fn into_table(self) -> Result<Slot> {
        let what = match self.kind {
            SlotKind::Buffer(_) if self.usage == Usage::Uniform => "uniform buffers",
            SlotKind::Buffer(_) if self.effect.writes() => "buffers that the shader writes",
            SlotKind::Sampled { multisampled: true, .. } => "multisampled textures",
            SlotKind::Storage { .. } => "storage textures",
            SlotKind::Sampler { .. } => "samplers",
            SlotKind::Structure => "acceleration structures",
            _ => {
                return Ok(Slot {
                    is_table: true,
                    usage: Usage::ShaderRead,
                    is_measured: false,
                    ..self
                });
            }
        };
        let error = fault!(
            Unsupported,
            "`{}` has no fixed length, so it takes a table, and no table holds {what}",
            self.name
        );
        Err(error.help("give the array a length, and bind each element"))
    }
}

impl Interface {
    /// The same for tables with these layouts, one for each slot that takes one. That slot then takes the table's directory.
    pub fn with_tables(&self, caps: &Capabilities, layouts: &[TableLayout]) -> Result<Interface> {
        let mut new =
            Interface { fingerprint: fingerprint((self.fingerprint, layouts)), ..self.clone() };
        new.tables = (0..self.slots.len())
            .filter(|&slot| self.slots[slot].is_table)
            .zip(layouts.iter().copied())
            .collect();
        let groups = new.first_table_group() + layouts.len() as u32;
        let elements = layouts.iter().map(|it| u64::from(it.descriptors)).sum::<u64>()
            + self.slots.iter().filter(|it| it.element.is_some()).count() as u64;
        super::limits::check_need((
            "groups of bindings, with one for each table",
            groups.into(),
            caps.limits.max_bind_groups,
        ))?;
        super::limits::check_need((
            "bindings in arrays and tables",
            elements,
            caps.limits.max_binding_array_elements_per_shader_stage,
        ))?;
        for &(slot, _) in &new.tables {
            new.slots[slot].kind =
                SlotKind::Buffer(BufferSlot { min_bytes: 8, array: None, params: None });
        }
        let tables = Vec::from_iter(
            new.tables.iter().map(|&(slot, layout)| (self.slots[slot].at, layout.descriptors)),
        );
        let rewrite = |stage: &Parsed| {
            let mut module = stage.module.clone();
            for (number, &(at, len)) in (0..).zip(&tables) {
                // Another entry point's variable may have the same binding.
                let mut used = stage
                    .module
                    .global_variables
                    .iter()
                    .filter(|it| !stage.info.get_entry_point(0)[it.0].is_empty());
                if let Some((array, _)) = used.find(|it| it.1.binding == Some(at)) {
                    add_directory(&mut module, array, number, len);
                }
            }
            let parsed = front::validate(caps, module);
            parsed.map_err(|error| {
                fault!(Shader, "it can't be given a table: {}", front::explain(error.as_inner()))
            })
        };
        new.stages = self.rewritten(rewrite, |code| code.with_tables(&new.tables))?;
        Ok(new)
    }

    /// In wgpu's layout, each table has a group to itself, after those of the slots.
    pub fn first_table_group(&self) -> u32 {
        (0..self.slots.len()).map(|slot| self.position(slot).group + 1).max().unwrap_or(0)
    }
}

/// Puts a directory at the binding of an array, and moves that to its table's group.
fn add_directory(module: &mut Module, array: Handle<GlobalVariable>, number: u32, len: u32) {
    let mut add_type = |inner| edit::unnamed(&mut module.types, inner);
    let entry =
        add_type(TypeInner::Vector { size: naga::VectorSize::Bi, scalar: naga::Scalar::U32 });
    let ty = add_type(TypeInner::Array { base: entry, size: ArraySize::Dynamic, stride: 8 });
    let (space, variable) = (
        AddressSpace::Storage { access: StorageAccess::LOAD },
        &mut module.global_variables[array],
    );
    let directory =
        GlobalVariable { name: Some("heddle_directory".to_owned()), space, ty, ..variable.clone() };
    if let (&TypeInner::BindingArray { base, .. }, Some(len)) =
        (&module.types[variable.ty].inner, std::num::NonZero::new(len))
    {
        let inner = TypeInner::BindingArray { base, size: ArraySize::Constant(len) };
        variable.ty = edit::unnamed(&mut module.types, inner);
    }
    variable.binding = Some(ResourceBinding { group: TABLE_GROUP, binding: number });
    variable.space = if variable.space == AddressSpace::Handle { variable.space } else { space };
    let directory = module.global_variables.append(directory, Span::UNDEFINED);
    let list = trailing_array(module, module.global_variables[array].ty);

    let entries = module.entry_points.iter_mut().map(|it| &mut it.function);
    for function in module.functions.iter_mut().map(|(_, it)| it).chain(entries) {
        let redirect = |expression: &Expression, code: &mut Builder| {
            let is_array =
                |base: Id, code: &Builder| code[base] == Expression::GlobalVariable(array);
            let (base, index) = match *expression {
                Expression::Access { base, index } if is_array(base, code) => (base, index),
                Expression::AccessIndex { base, index } if is_array(base, code) => {
                    (base, code.word(index))
                }
                // naga doesn't tell the driver that the buffer which it measures may differ between threads.
                Expression::ArrayLength(pointer) => {
                    let Expression::AccessIndex { base, .. } = code[pointer] else { return None };
                    let Expression::Access { base, index } = code[base] else { return None };
                    let Expression::AccessIndex { base: entry, .. } = code[index] else {
                        return None;
                    };
                    return list
                        .filter(|_| is_array(base, code))
                        .map(|list| length(entry, list, code));
                }
                _ => return None,
            };
            let index = look_up(directory, index, code);
            Some(code.add(Expression::Access { base, index }))
        };
        edit::rewrite(function, redirect, |_, _| {});
    }
}

fn look_up(directory: Handle<GlobalVariable>, index: Id, code: &mut Builder) -> Id {
    let (base, one) = (code.add(Expression::GlobalVariable(directory)), code.word(1));
    let len = code.add(Expression::ArrayLength(base));
    let last = code.binary(BinaryOperator::Subtract, len, one);
    // A negative index becomes one that is past the end.
    let index =
        code.add(Expression::As { expr: index, kind: naga::ScalarKind::Uint, convert: Some(4) });
    let index = code.min(index, last);
    let pointer = code.add(Expression::Access { base, index });
    let entry = code.add(Expression::Load { pointer });
    code.part(entry, 0)
}

/// The offset and the stride of the array that each of a table's buffers ends in.
fn trailing_array(module: &Module, table: Handle<Type>) -> Option<[u32; 2]> {
    let TypeInner::BindingArray { base, .. } = module.types[table].inner else { return None };
    let TypeInner::Struct { members, .. } = &module.types[base].inner else { return None };
    let TypeInner::Array { stride, .. } = module.types[members.last()?.ty].inner else {
        return None;
    };
    Some([members.last()?.offset, stride])
}

/// How many elements that array has in the buffer with this entry.
fn length(entry: Id, list: [u32; 2], code: &mut Builder) -> Id {
    let ([offset, stride], bytes) = (list.map(|it| code.word(it)), code.part(entry, 1));
    let header = code.min(bytes, offset);
    let rest = code.binary(BinaryOperator::Subtract, bytes, header);
    code.binary(BinaryOperator::Divide, rest, stride)
}
