//! What an entry point of a foreign module does with its variables.

use super::{Specialized, ids};
use naga::valid::GlobalUse;
use rspirv::dr::{Instruction, Module, Operand};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{BuiltIn, Op, StorageClass, Word};

/// The uses of each global variable, in the functions that are `used` and in the entry point's own.
/// One that is not understood counts as every use.
pub(super) fn of_variables(
    module: &Module,
    entry: Word,
    used: &FxHashSet<Word>,
) -> FxHashMap<Word, GlobalUse> {
    let is_reached = |id: Word| id == entry || used.contains(&id);
    let functions = module.functions.iter().filter(|it| it.def_id().is_some_and(is_reached));
    let code: Vec<_> = functions.flat_map(|function| function.all_inst_iter()).collect();

    // For each pointer into a variable, and each image loaded from one: that variable, and whether
    // it holds images or samplers.
    let variables = module.types_global_values.iter().filter(|it| it.class.opcode == Op::Variable);
    let is_handle =
        |it: &Instruction| it.operands[0] == Operand::StorageClass(StorageClass::UniformConstant);
    let mut roots: FxHashMap<_, _> =
        variables.filter_map(|it| Some((it.result_id?, (it.result_id?, is_handle(it))))).collect();
    let derives = |instruction: &Instruction, is_handle: bool| match instruction.class.opcode {
        Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => true,
        opcode => opcode == Op::Load && is_handle,
    };
    for instruction in &code {
        let root = ids(instruction).next().and_then(|base| roots.get(&base).copied());
        if let Some(root) = root.filter(|&(_, is_handle)| derives(instruction, is_handle)) {
            roots.extend(instruction.result_id.map(|id| (id, root)));
        }
    }

    let mut uses = FxHashMap::<Word, GlobalUse>::default();
    for instruction in code {
        for (position, id) in ids(instruction).enumerate() {
            let Some(&(variable, is_handle)) = roots.get(&id) else { continue };
            *uses.entry(variable).or_insert(GlobalUse::empty()) |=
                match (instruction.class.opcode, position) {
                    (_, 0) if derives(instruction, is_handle) => GlobalUse::empty(),
                    (Op::Load | Op::ImageRead | Op::AtomicLoad, 0) => GlobalUse::READ,
                    (Op::Store | Op::ImageWrite | Op::AtomicStore, 0) => GlobalUse::WRITE,
                    (Op::ArrayLength | Op::ImageQuerySize | Op::ImageQuerySizeLod, 0) => {
                        GlobalUse::QUERY
                    }
                    _ => GlobalUse::READ | GlobalUse::WRITE,
                };
        }
    }
    uses
}

/// Whether any of these ids is a built-in that differs between workgroups.
pub(super) fn has_global_position(module: &Module, used: &FxHashSet<Word>) -> bool {
    module.annotations.iter().any(|annotation| match annotation.operands[..] {
        [Operand::IdRef(id), _, Operand::BuiltIn(which)] => {
            matches!(which, BuiltIn::GlobalInvocationId | BuiltIn::WorkgroupId)
                && used.contains(&id)
        }
        _ => false,
    })
}

impl Specialized {
    /// The same, with 0 for the length of the array in each slot that `is_empty`.
    pub fn with_empty(&self, is_empty: impl Fn(usize) -> bool) -> Specialized {
        let mut module = self.module.clone();
        let Module { header, functions, types_global_values: globals, .. } = &mut module;
        let is_of_empty = |length: &Instruction| {
            let measured = ids(length).next();
            self.variables.iter().any(|&(id, slot)| Some(id) == measured && is_empty(slot))
        };
        for instruction in functions.iter_mut().flat_map(|it| it.all_inst_iter_mut()) {
            if instruction.class.opcode == Op::ArrayLength
                && is_of_empty(instruction)
                && let Some(header) = header
            {
                let (ty, zero) = (instruction.result_type, header.bound);
                header.bound += 1;
                globals.push(Instruction::new(Op::ConstantNull, ty, Some(zero), Vec::new()));
                let operands = vec![Operand::IdRef(zero)];
                *instruction =
                    Instruction::new(Op::CopyObject, ty, instruction.result_id, operands);
            }
        }
        Specialized {
            module,
            function: self.function,
            variables: self.variables.clone(),
            tables: self.tables.clone(),
        }
    }
}
