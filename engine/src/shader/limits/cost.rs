//! Bounds what an entry point comes to once a driver has inlined all of its calls.

use super::MAX_BRANCH_DEPTH;
use crate::{Result, error::fault};
use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{AddressSpace, Block, Function, Module, Statement, TypeInner};

const MAX_OPERATIONS: u64 = 1 << 20;

/// Drivers keep a thread's memory on a stack of a fixed size.
const MAX_THREAD_BYTES: u64 = 256 << 10;

/// Smaller variables don't count, since drivers keep them in registers or reuse their memory.
const LEAST_COUNTED_BYTES: u64 = 1 << 10;

/// What a function costs, where a function that it calls counts once for each call.
#[derive(Clone, Copy, Default)]
pub(in crate::shader) struct Cost {
    pub operations: u64,
    /// The bytes of its variables.
    bytes: u64,
    /// The bytes of its largest constant or other value.
    largest_value: u64,
    /// How deep its calls nest, or its statements if they nest deeper.
    pub depth: usize,
}

impl Cost {
    pub fn add_variable(&mut self, bytes: u64) {
        if bytes >= LEAST_COUNTED_BYTES {
            self.bytes = self.bytes.saturating_add(bytes);
        }
    }

    pub fn add_value(&mut self, bytes: u64) {
        self.largest_value = self.largest_value.max(bytes);
    }

    pub fn add_call(&mut self, callee: Cost) {
        self.operations = self.operations.saturating_add(callee.operations);
        self.bytes = self.bytes.saturating_add(callee.bytes);
        self.add_value(callee.largest_value);
        self.depth = self.depth.max(callee.depth + 1);
    }

    pub fn check(self) -> Result<()> {
        let bytes = self.bytes.max(self.largest_value);
        if self.depth > MAX_BRANCH_DEPTH {
            let what = "the shader's calls or branches";
            Err(fault!(Limit, "{what} are over the limit of {MAX_BRANCH_DEPTH} deep"))
        } else if self.operations > MAX_OPERATIONS {
            let error = fault!(
                Limit,
                "with its calls inlined, the shader is over the limit of {MAX_OPERATIONS} operations"
            );
            Err(error.help("call a function from a loop, rather than from many places"))
        } else if bytes > MAX_THREAD_BYTES {
            let error = fault!(
                Limit,
                "the shader needs {bytes} bytes of variables or constants in each thread, and the limit is {MAX_THREAD_BYTES}"
            );
            Err(error.help("keep large arrays in a buffer, and read one element at a time"))
        } else {
            Ok(())
        }
    }
}

/// For a module with one entry point, whose overrides are set.
pub(in crate::shader) fn check_module(module: &Module, info: &ModuleInfo) -> Result<()> {
    let bytes = |ty: &TypeInner| ty.try_size(module.to_ctx()).map_or(u64::MAX, u64::from);
    let cost_of = |function: &Function, info: &FunctionInfo, earlier: &[Cost]| {
        let mut cost = Cost { operations: 1, ..Cost::default() };
        for (_, local) in function.local_variables.iter() {
            cost.add_variable(bytes(&module.types[local.ty].inner));
        }
        for (handle, expression) in function.expressions.iter() {
            let ty = info[handle].ty.inner_with(&module.types);
            if matches!(ty, TypeInner::Array { .. } | TypeInner::Struct { .. }) {
                cost.add_value(bytes(ty));
            }
            cost.operations += u64::from(!expression.needs_pre_emit());
        }
        add_calls(&function.body, earlier, &mut cost);
        cost
    };
    // A function comes after those that it calls.
    let mut costs = Vec::new();
    for (handle, function) in module.functions.iter() {
        costs.push(cost_of(function, &info[handle], &costs));
    }
    let uses = info.get_entry_point(0);
    let mut cost = cost_of(&module.entry_points[0].function, uses, &costs);
    for (handle, global) in module.global_variables.iter() {
        if global.space == AddressSpace::Private && !uses[handle].is_empty() {
            cost.add_variable(bytes(&module.types[global.ty].inner));
        }
    }
    module.constants.iter().for_each(|(_, it)| cost.add_value(bytes(&module.types[it.ty].inner)));
    cost.check()
}

fn add_calls(block: &Block, costs: &[Cost], cost: &mut Cost) {
    for statement in block {
        let mut within = |block| add_calls(block, costs, cost);
        match statement {
            Statement::Call { function, .. } => cost.add_call(costs[function.index()]),
            Statement::Block(block) => within(block),
            Statement::If { accept: first, reject: second, .. }
            | Statement::Loop { body: first, continuing: second, .. } => {
                [first, second].into_iter().for_each(within)
            }
            Statement::Switch { cases, .. } => cases.iter().for_each(|case| within(&case.body)),
            _ => {}
        }
    }
}
