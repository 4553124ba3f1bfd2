//! Makes `arrayLength` give 0 for an empty buffer.
//!
//! No API binds less than one element of an array. So an empty buffer is replaced by one element of
//! zeros, and a shader that measures it gets a pipeline in which the measurement is 0.

use naga::{
    Arena, Block, Expression, Function, Handle, Literal, Module, ResourceBinding, Span, Statement,
};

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
        let is_empty = |pointer| {
            let global = function.originating_global(pointer);
            global.and_then(|it| global_variables[it].binding).is_some_and(|at| empty.contains(&at))
        };
        let lengths: Vec<_> = (function.expressions.iter())
            .filter(|(_, it)| matches!(**it, Expression::ArrayLength(array) if is_empty(array)))
            .map(|(handle, _)| handle)
            .collect();
        for (_, expression) in function.expressions.iter_mut() {
            if let Expression::CallResult(callee) = expression {
                *callee = moved[callee.index()];
            }
        }
        for &length in &lengths {
            let measurement =
                std::mem::replace(&mut function.expressions[length], Expression::CallResult(zero));
            // It is never evaluated, but keeps the binding in use, as the pipeline's layout says it is.
            function.expressions.append(measurement, Span::UNDEFINED);
        }
        Calls { zero, moved: &moved, lengths: &lengths }.rewrite(&mut function.body);
    }
    module
}

fn zero_function(module: &mut Module) -> Function {
    let word = naga::Type { name: None, inner: naga::TypeInner::Scalar(naga::Scalar::U32) };
    let ty = module.types.insert(word, Span::UNDEFINED);
    let result = Some(naga::FunctionResult { ty, binding: None });
    let mut function = Function { result, ..Function::default() };
    let zero = function.expressions.append(Expression::Literal(Literal::U32(0)), Span::UNDEFINED);
    function.body.push(Statement::Return { value: Some(zero) }, Span::UNDEFINED);
    function
}

/// The changes to one function's calls.
struct Calls<'a> {
    zero: Handle<Function>,
    /// The new handle of each old function.
    moved: &'a [Handle<Function>],
    /// The expressions that have become results of `zero`.
    lengths: &'a [Handle<Expression>],
}

impl Calls<'_> {
    fn rewrite(&self, block: &mut Block) {
        for (mut statement, span) in std::mem::take(block).span_into_iter() {
            match &mut statement {
                Statement::Emit(range) => {
                    range.for_each(|expression| block.push(self.evaluate(expression), span));
                    continue;
                }
                Statement::Call { function, .. } => *function = self.moved[function.index()],
                Statement::Block(inner) => self.rewrite(inner),
                Statement::If { accept: first, reject: second, .. }
                | Statement::Loop { body: first, continuing: second, .. } => {
                    [first, second].into_iter().for_each(|inner| self.rewrite(inner))
                }
                Statement::Switch { cases, .. } => {
                    cases.iter_mut().for_each(|case| self.rewrite(&mut case.body))
                }
                _ => {}
            }
            block.push(statement, span);
        }
    }

    fn evaluate(&self, expression: Handle<Expression>) -> Statement {
        if self.lengths.contains(&expression) {
            let result = Some(expression);
            return Statement::Call { function: self.zero, arguments: Vec::new(), result };
        }
        Statement::Emit(naga::Range::new_from_bounds(expression, expression))
    }
}
