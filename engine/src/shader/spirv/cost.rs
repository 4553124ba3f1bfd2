//! What an entry point of a SPIR-V module costs a driver to compile.

use super::{evaluate::Values, ids};
use crate::Result;
use crate::shader::limits::{Cost, MAX_BRANCH_DEPTH};
use rspirv::dr::{Function, Instruction, Module, Operand};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Op, StorageClass, Word};

/// The sizes of a module's types, and the costs of the functions that have been measured.
struct Costs<'a> {
    /// For a pointer, those of what it points to.
    bytes: FxHashMap<Word, u64>,
    pointers: FxHashSet<Word>,
    /// The variables in which glslang puts a constant array each time that it is indexed.
    copies: FxHashSet<Word>,
    functions: FxHashMap<Word, &'a Function>,
    measured: FxHashMap<Word, Cost>,
}

/// For a module whose constants are set. `used` has the ids that the entry point reaches.
pub(super) fn check(module: &Module, entry: Word, used: &FxHashSet<Word>) -> Result<()> {
    let copy = |it: &Instruction| match &it.operands[..] {
        [Operand::IdRef(id), Operand::LiteralString(name)] if name == "indexable" => Some(*id),
        _ => None,
    };
    let mut costs = Costs {
        bytes: FxHashMap::default(),
        pointers: FxHashSet::default(),
        copies: module.debug_names.iter().filter_map(copy).collect(),
        functions: module.functions.iter().filter_map(|it| Some((it.def_id()?, it))).collect(),
        measured: FxHashMap::default(),
    };
    let values = Values::of(module);
    module.types_global_values.iter().for_each(|it| costs.add_type(it, &values));
    let mut cost = costs.of_function(entry, 0);
    for it in &module.types_global_values {
        if it.class.opcode != Op::Variable || it.result_id.is_some_and(|id| used.contains(&id)) {
            costs.add_memory(it, &mut cost);
        }
    }
    cost.check()
}

impl Costs<'_> {
    fn add_type(&mut self, it: &Instruction, values: &Values) {
        let Some(id) = it.result_id else { return };
        let parts = ids(it).filter_map(|part| self.bytes.get(&part).copied());
        let parts = parts.fold(0, u64::saturating_add);
        let bytes = match (it.class.opcode, &it.operands[..]) {
            (Op::TypeBool, _) => 4,
            (Op::TypeInt | Op::TypeFloat, &[Operand::LiteralBit32(bits), ..]) => (bits / 8).into(),
            (Op::TypeVector | Op::TypeMatrix, &[_, Operand::LiteralBit32(count)]) => {
                parts.saturating_mul(count.into())
            }
            (Op::TypeArray, &[_, Operand::IdRef(len)]) => {
                parts.saturating_mul(values.count(len).unwrap_or(0).into())
            }
            (Op::TypeStruct, _) => parts,
            (Op::TypePointer, _) => {
                self.pointers.insert(id);
                parts
            }
            _ => return,
        };
        self.bytes.insert(id, bytes);
    }

    fn add_memory(&self, it: &Instruction, cost: &mut Cost) {
        let Some((ty, &bytes)) = it.result_type.and_then(|ty| self.bytes.get_key_value(&ty)) else {
            return;
        };
        let is_copy = it.result_id.is_some_and(|id| self.copies.contains(&id));
        match (it.class.opcode, it.operands.first()) {
            (
                Op::Variable,
                Some(Operand::StorageClass(StorageClass::Function | StorageClass::Private)),
            ) if !is_copy => cost.add_variable(bytes),
            _ if is_copy || !self.pointers.contains(ty) => cost.add_value(bytes),
            _ => {}
        }
    }

    fn of_function(&mut self, id: Word, depth: usize) -> Cost {
        let mut cost = Cost::default();
        // A function that is still being measured calls itself, which has no end.
        let function = self.functions.remove(&id).filter(|_| depth <= MAX_BRANCH_DEPTH);
        let Some(function) = function else {
            cost.depth = MAX_BRANCH_DEPTH;
            return self.measured.get(&id).copied().unwrap_or(cost);
        };
        let mut open = FxHashSet::default();
        for it in function.all_inst_iter() {
            match (it.class.opcode, ids(it).next()) {
                (Op::Line | Op::NoLine, _) => continue,
                (Op::FunctionCall, Some(callee)) => {
                    cost.add_call(self.of_function(callee, depth + 1))
                }
                (Op::SelectionMerge | Op::LoopMerge, Some(merge)) => drop(open.insert(merge)),
                (Op::Label, _) => drop(it.result_id.map(|label| open.remove(&label))),
                _ => self.add_memory(it, &mut cost),
            }
            cost.operations = cost.operations.saturating_add(1);
            cost.depth = cost.depth.max(open.len());
        }
        self.measured.insert(id, cost);
        cost
    }
}
