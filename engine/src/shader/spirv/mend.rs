//! Two things that compilers write and Vulkan would refuse, changed into what they mean.

use super::{definition, evaluate::Values};
use rspirv::dr::{Instruction, Module, Operand};
use rustc_hash::FxHashMap;
use spirv::{ExecutionMode, MemorySemantics, Op};

/// For a module whose constants are set.
pub(super) fn for_vulkan(module: &mut Module) {
    let values = Values::of(module);
    fix_workgroups(module, &values);
    name_ordered_memory(module, &values);
}

/// Replaces each `LocalSizeId` by its values. It needs `maintenance4`, which wgpu doesn't enable.
fn fix_workgroups(module: &mut Module, values: &Values) {
    for it in &mut module.execution_modes {
        if let [function, Operand::ExecutionMode(ExecutionMode::LocalSizeId), sides @ ..] =
            &it.operands[..]
        {
            let side = |id: &Operand| id.id_ref_any().and_then(|id| values.count(id)).unwrap_or(0);
            let mut operands =
                vec![function.clone(), Operand::ExecutionMode(ExecutionMode::LocalSize)];
            operands.extend(sides.iter().map(side).map(Operand::LiteralBit32));
            *it = Instruction::new(Op::ExecutionMode, None, None, operands);
        }
    }
}

/// MLIR's atomics acquire and release without saying what memory. They get all that they could mean.
fn name_ordered_memory(module: &mut Module, values: &Values) {
    let orders =
        MemorySemantics::ACQUIRE | MemorySemantics::RELEASE | MemorySemantics::ACQUIRE_RELEASE;
    let memory = MemorySemantics::UNIFORM_MEMORY | MemorySemantics::WORKGROUP_MEMORY;
    let mut last_id = module.all_inst_iter().filter_map(|it| it.result_id).max().unwrap_or(0);
    let mut replaced = FxHashMap::default();
    for operand in module
        .functions
        .iter_mut()
        .flat_map(|it| it.all_inst_iter_mut())
        .flat_map(|it| &mut it.operands)
    {
        if let Operand::IdMemorySemantics(id) = operand
            && let Some(bits) =
                values.count(*id).filter(|&bits| bits != 0 && bits & !orders.bits() == 0)
        {
            let new = replaced.entry(*id).or_insert_with(|| {
                last_id += 1;
                (last_id, bits | memory.bits())
            });
            *id = new.0;
        }
    }
    for (old, (new, bits)) in replaced {
        let ty = definition(module, old).and_then(|it| it.result_type);
        let operands = vec![Operand::LiteralBit32(bits)];
        module.types_global_values.push(Instruction::new(Op::Constant, ty, Some(new), operands));
    }
    module.header.iter_mut().for_each(|header| header.bound = header.bound.max(last_id + 1));
}
