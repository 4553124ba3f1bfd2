//! Makes `arrayLength` give 0 for an empty buffer.
//!
//! No API binds less than one element of an array. So an empty buffer is replaced by one element of
//! zeros, and a shader that measures it gets a pipeline in which the measurement is 0.

use super::edit;
use naga::{Arena, Expression, Function, Module, ResourceBinding, Span, Statement};

/// The module with 0 for the length of the arrays at these bindings.
pub(super) fn rewrite(module: &Module, empty: &[ResourceBinding]) -> Module {
    let mut module = module.clone();
    // A literal would make `x / arrayLength(&list)` a constant division by zero, which is invalid. A
    // function must come before its callers, so all others move up by one.
    let mut functions = Arena::new();
    let zero = functions.append(zero_function(&mut module), Span::UNDEFINED);
    let moved: Vec<_> =
        module.functions.drain().map(|(_, it, span)| functions.append(it, span)).collect();
    module.functions = functions;

    let Module { functions, entry_points, global_variables, .. } = &mut module;
    let entries = entry_points.iter_mut().map(|entry| &mut entry.function);
    for function in functions.iter_mut().map(|(_, function)| function).chain(entries) {
        for (_, expression) in function.expressions.iter_mut() {
            if let Expression::CallResult(callee) = expression {
                *callee = moved[callee.index()];
            }
        }
        let measure = |expression: &Expression, code: &mut edit::Builder| {
            let Expression::ArrayLength(mut pointer) = *expression else { return None };
            while let Expression::AccessIndex { base, .. } | Expression::Access { base, .. } =
                code[pointer]
            {
                pointer = base;
            }
            let Expression::GlobalVariable(global) = code[pointer] else { return None };
            global_variables[global].binding.filter(|at| empty.contains(at))?;
            // It keeps the binding in use, as the pipeline's layout says it is.
            code.add(expression.clone());
            Some(code.call(zero, Vec::new()))
        };
        edit::rewrite(function, measure, |statement, _| {
            if let Statement::Call { function, .. } = statement {
                *function = moved[function.index()];
            }
        });
    }
    module
}

fn zero_function(module: &mut Module) -> Function {
    let ty = edit::unnamed(&mut module.types, naga::TypeInner::Scalar(naga::Scalar::U32));
    let result = Some(naga::FunctionResult { ty, binding: None });
    let mut function = Function { result, ..Function::default() };
    edit::prepend(&mut function, |code| {
        let zero = code.word(0);
        code.push(Statement::Return { value: Some(zero) });
    });
    function
}
