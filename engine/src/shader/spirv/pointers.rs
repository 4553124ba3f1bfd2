//! Finds the pointers to buffers among a foreign module's push constants.

use super::{constants, definition, ids};
use crate::shader::interface::Pointer;
use heddle_graph::Effect;
use rspirv::dr::{Instruction, Module, Operand};
use rustc_hash::FxHashSet;
use spirv::{Decoration, Op, StorageClass, Word};

pub(super) fn is_address(ty: &Instruction) -> bool {
    ty.class.opcode == Op::TypePointer
        && ty.operands.first() == Some(&StorageClass::PhysicalStorageBuffer.into())
}

/// The types of the push constants that are `used`.
pub(super) fn push_constant_blocks<'a>(
    module: &'a Module,
    used: impl Fn(Word) -> bool + 'a,
) -> impl Iterator<Item = Word> + 'a {
    let variables = module.types_global_values.iter().filter(move |it| {
        it.class.opcode == Op::Variable
            && it.operands.first() == Some(&StorageClass::PushConstant.into())
            && it.result_id.is_some_and(&used)
    });
    variables.filter_map(|it| constants::pointee(module, it.result_type?))
}

/// The operands after a member's decoration of this kind, if it has one.
pub(super) fn member_decoration(
    module: &Module,
    (block, member): (Word, u32),
    wanted: Decoration,
) -> Option<&[Operand]> {
    let start = [Operand::IdRef(block), Operand::LiteralBit32(member), wanted.into()];
    module.annotations.iter().find_map(|it| it.operands.strip_prefix(&start[..]))
}

pub(super) fn member_name(module: &Module, (block, member): (Word, u32)) -> Option<&str> {
    module.debug_names.iter().find_map(|it| match &it.operands[..] {
        &[Operand::IdRef(of), Operand::LiteralBit32(at), Operand::LiteralString(ref name)]
            if (of, at) == (block, member) =>
        {
            Some(&**name)
        }
        _ => None,
    })
}

pub(super) fn pointers(module: &Module, used: &FxHashSet<Word>) -> Vec<Pointer> {
    let addresses = FxHashSet::from_iter(
        module.types_global_values.iter().filter(|it| is_address(it)).filter_map(|it| it.result_id),
    );
    let members = |block| {
        (0..)
            .zip(definition(module, block).into_iter().flat_map(ids))
            .map(move |(at, ty)| ((block, at), ty))
    };
    let members_in_use =
        push_constant_blocks(module, |id| used.contains(&id)).take(1).flat_map(members);
    let pointers =
        members_in_use.filter(|it| addresses.contains(&it.1)).filter_map(|(member, ty)| {
            let &[Operand::LiteralBit32(offset)] =
                member_decoration(module, member, Decoration::Offset)?
            else {
                return None;
            };
            let target = constants::pointee(module, ty)?;
            let is_block = definition(module, target)?.class.opcode == Op::TypeStruct;
            let all_have = |wanted| {
                is_block
                    && members(target).all(|it| member_decoration(module, it.0, wanted).is_some())
            };
            let effect = if all_have(Decoration::NonWritable) {
                Effect::Read
            } else {
                Effect::of(!all_have(Decoration::NonReadable), true)
            };
            Some(Pointer {
                name: member_name(module, member)
                    .map_or_else(|| member.1.to_string(), str::to_owned),
                offset,
                effect,
            })
        });
    pointers.collect()
}
