//! Asks the reflection library for a module's variables, and shows it only what it needs for that.

use super::{constants, evaluate::Values, renumber, types, without_panic};
use naga::ResourceBinding;
use rspirv::binary::Assemble;
use rspirv::dr::{Instruction, Module, Operand};
use rustc_hash::{FxHashMap, FxHashSet};
use spirq::var::Variable;
use spirv::{Op, StorageClass, Word};

/// The library copies each type into all that hold it, so a small module could fill any memory.
const MAX_TYPE_NODES: u64 = 1 << 18;
const MAX_TYPE_DEPTH: u32 = 255;

/// Every descriptor, with its variable's id for a binding number; the push constants in use; and the
/// bytes of workgroup memory in use.
pub(super) fn describe(
    module: &Module,
    entry: Word,
    used: &FxHashSet<Word>,
) -> Result<(Vec<Variable>, u64), String> {
    check_nesting(module)?;
    let words = declarations(module, entry, used)?.assemble();
    let mut shared: Vec<_> = constants::shared_variables(module)
        .filter(|(id, _)| used.contains(id))
        .map(|(_, ty)| (ty, None))
        .collect();
    let entry_points = without_panic(|| {
        spirq::ReflectConfig::new().spv(words).ref_all_rscs(true).reflect_inspect_by(|seen, _| {
            for (ty, bytes) in shared.iter_mut().filter(|(_, bytes)| bytes.is_none()) {
                *bytes = seen.ty_reg.get(*ty).ok().map(types::packed_bytes);
            }
        })
    })?;
    let entry = entry_points.into_iter().next().ok_or("its entry point is no function")?;
    let shared_bytes =
        shared.into_iter().try_fold(0u64, |sum, (_, bytes)| Some(sum.saturating_add(bytes?)));
    Ok((entry.vars, shared_bytes.ok_or("the size of its shared memory is unknown")?))
}

/// The module's types and variables. The library knows only some instructions and some operations on
/// constants, so there is no code, and no constant but each array's length, worked out already.
fn declarations(module: &Module, entry: Word, used: &FxHashSet<Word>) -> Result<Module, String> {
    let mut bare = module.clone();
    renumber(&mut bare, |id| Some(ResourceBinding { group: 0, binding: id }));
    bare.functions.iter_mut().for_each(|function| function.blocks.clear());
    bare.execution_modes.clear();
    bare.debug_string_source.clear();
    bare.entry_points.retain(|it| it.operands[1] == Operand::IdRef(entry));
    let push_constants = Operand::StorageClass(StorageClass::PushConstant);
    let stage_variables = [StorageClass::Input, StorageClass::Output].map(Operand::StorageClass);
    bare.types_global_values.retain(|it| match it.class.opcode {
        Op::Variable if it.operands.first() == Some(&push_constants) => {
            it.result_id.is_some_and(|id| used.contains(&id))
        }
        Op::Variable if stage_variables.iter().any(|class| it.operands.first() == Some(class)) => {
            false
        }
        Op::TypeForwardPointer => false,
        op => op == Op::Variable || it.class.opname.starts_with("Type"),
    });

    let length_type = super::MAX_IDS;
    let operands = [32, 0].map(Operand::LiteralBit32).to_vec();
    let mut globals = vec![Instruction::new(Op::TypeInt, None, Some(length_type), operands)];
    // An address is only a number to it, and may be named before it is declared.
    let addresses = bare.types_global_values.extract_if(.., |it| super::pointers::is_address(it));
    globals.extend(addresses.map(|it| {
        Instruction::new(
            Op::TypeInt,
            None,
            it.result_id,
            [64, 0].map(Operand::LiteralBit32).to_vec(),
        )
    }));
    let (values, mut seen) = (Values::of(module), FxHashSet::default());
    let arrays = bare.types_global_values.iter().filter(|it| it.class.opcode == Op::TypeArray);
    for id in arrays.filter_map(|it| it.operands.get(1)?.id_ref_any()).filter(|&id| seen.insert(id))
    {
        let len = values.count(id).filter(|&len| len > 0);
        let len = len.ok_or("the length of an array is zero, or can't be worked out")?;
        let operands = vec![Operand::LiteralBit32(len)];
        globals.push(Instruction::new(Op::Constant, Some(length_type), Some(id), operands));
    }
    bare.types_global_values.splice(..0, globals);
    Ok(bare)
}

fn check_nesting(module: &Module) -> Result<(), String> {
    let (mut known, mut total) = (FxHashMap::<Word, (u64, u32)>::default(), 0);
    for it in &module.types_global_values {
        if it.class.opcode != Op::Variable && !it.class.opname.starts_with("Type") {
            continue;
        }
        let (nodes, depth) = super::ids(it)
            .filter_map(|id| known.get(&id))
            .fold((1, 0), |(nodes, depth), part| (nodes + part.0, depth.max(part.1 + 1)));
        total += nodes;
        if total > MAX_TYPE_NODES || depth > MAX_TYPE_DEPTH {
            return Err("its types are too many, or nest too deeply".to_owned());
        }
        known.extend(it.result_id.map(|id| (id, (nodes, depth))));
    }
    Ok(())
}
