//! Proves that a shader's loops end, so that they need no bounds compiled in.
//!
//! A bound keeps drivers from unrolling a loop, and the arrays that it indexes then leave registers
//! for memory. Only `for (…; i < limit; i++)` is recognized, where nothing else in the loop can
//! write `i`. The limit may be anything: `i` rises every time, and stops before it could wrap.

use naga::{BinaryOperator, Block, Expression, Function, Handle, Literal, Module, Statement};

pub(crate) fn all_loops_end(module: &Module) -> bool {
    let functions = module.functions.iter().map(|(_, function)| function);
    functions.chain(module.entry_points.iter().map(|entry| &entry.function)).all(|function| {
        !any_statement(&function.body, &|statement| match statement {
            Statement::Loop { body, continuing, .. } => !is_counted(function, body, continuing),
            _ => false,
        })
    })
}

fn is_counted(function: &Function, body: &Block, continuing: &Block) -> bool {
    let Some(counter) = tested_variable(function, body) else { return false };
    let is_counter = |pointer: &Handle<Expression>| function.expressions[*pointer] == *counter;
    let may_write_it = |statement: &Statement| match statement {
        Statement::Store { pointer, .. } => is_counter(pointer),
        Statement::Call { arguments, .. } => arguments.iter().any(is_counter),
        _ => false,
    };
    incremented_variable(function, continuing) == Some(counter)
        && !any_statement(body, &may_write_it)
}

/// The `i` of a block that starts with `if i < limit {} else { break; }`.
fn tested_variable<'a>(function: &'a Function, body: &Block) -> Option<&'a Expression> {
    // The limit may come from a call.
    let is_before = |it: &&Statement| matches!(it, Statement::Emit(_) | Statement::Call { .. });
    let (emits, rest) = body.split_at(body.iter().take_while(is_before).count());
    let [Statement::If { condition, reject, .. }, ..] = rest else { return None };
    let Expression::Binary { op: BinaryOperator::Less, left, .. } =
        function.expressions[*condition]
    else {
        return None;
    };
    loaded_variable(function, emits, left).filter(|_| matches!(reject[..], [Statement::Break]))
}

/// The `i` of a block that is only `i = i + 1`, for an integer.
fn incremented_variable<'a>(function: &'a Function, block: &Block) -> Option<&'a Expression> {
    let (emits, &[Statement::Store { pointer, value }]) = split_emits(block) else { return None };
    let expressions = &function.expressions;
    let Expression::Binary { op: BinaryOperator::Add, left, right } = expressions[value] else {
        return None;
    };
    let adds_one =
        matches!(expressions[right], Expression::Literal(Literal::U32(1) | Literal::I32(1)));
    loaded_variable(function, emits, left).filter(|&it| adds_one && *it == expressions[pointer])
}

/// The local variable that `value` is, if `emits` load it. An earlier load would never change.
fn loaded_variable<'a>(
    function: &'a Function,
    emits: &[Statement],
    value: Handle<Expression>,
) -> Option<&'a Expression> {
    let Expression::Load { pointer } = function.expressions[value] else { return None };
    let loads_it =
        |it: &Statement| matches!(it, Statement::Emit(all) if all.clone().any(|it| it == value));
    Some(&function.expressions[pointer])
        .filter(|it| matches!(it, Expression::LocalVariable(_)) && emits.iter().any(loads_it))
}

fn split_emits(block: &Block) -> (&[Statement], &[Statement]) {
    block.split_at(block.iter().take_while(|it| matches!(it, Statement::Emit(_))).count())
}

fn any_statement(block: &Block, is: &impl Fn(&Statement) -> bool) -> bool {
    let within = |block| any_statement(block, is);
    block.iter().any(|statement| {
        is(statement)
            || match statement {
                Statement::Block(block) => within(block),
                Statement::If { accept, reject, .. } => within(accept) || within(reject),
                Statement::Switch { cases, .. } => cases.iter().any(|case| within(&case.body)),
                Statement::Loop { body, continuing, .. } => within(body) || within(continuing),
                _ => false,
            }
    })
}

#[cfg(test)]
mod tests {
    fn ends(body: &str) -> bool {
        let source = format!(
            "var<private> global: u32;
            fn reset(counter: ptr<function, u32>) {{ *counter = 0u; }}
            fn twice(n: u32) -> u32 {{ return 2u * n; }}
            fn take(counter: ptr<function, u32>) -> u32 {{ *counter = 0u; return 9u; }}
            fn f(n: u32) {{ var j = 0u; {body} }}"
        );
        super::all_loops_end(&naga::front::wgsl::parse_str(&source).unwrap())
    }

    #[test]
    fn counted_loops_end() {
        for body in [
            "",
            "for (var i = 0u; i < 16u; i++) { j += i; }",
            "for (var i = 0u; i < twice(n); i++) {}",
            "for (var i = -3; i < i32(n) * 2; i += 1) { if i == 2 { continue; } }",
            "for (var i = 0u; i < j; i = i + 1u) { j++; for (var k = i; k < n; k++) {} }",
        ] {
            assert!(ends(body), "{body}");
        }
    }

    #[test]
    fn loops_that_might_not_end_are_not_trusted() {
        for body in [
            "loop {}",
            "while j < n {}",
            "for (var i = 0u; i <= n; i++) {}",
            "for (var i = 0u; i < n; i += 2u) {}",
            "for (var i = 0u; i < n; i--) {}",
            "for (var i = 0u; i < n; j++) {}",
            "for (var i = 0u; i < n; i = j + 1u) {}",
            "for (var i = 0.0; i < 1e9; i += 1.0) {}",
            "for (var i = 0u; i < n; i++) { switch n { default { if n > 1u { i = 0u; } } } }",
            "for (var i = 0u; i < n; i++) { let p = &i; *p = 0u; }",
            "for (var i = 0u; i < n; i++) { reset(&i); }",
            "for (var i = 0u; i < take(&i); i++) {}",
            "for (var i = 0u; i < n; i++) { loop {} }",
            "for (; global < n; global++) {}",
            "let old = j; for (; old < n; j++) {}",
            "let old = j; for (; j < n; j = old + 1u) {}",
            "loop { if j < n {} else { continue; } continuing { j++; } }",
            "loop { if j < n {} else { break; } continuing { j++; j--; } }",
        ] {
            assert!(!ends(body), "{body}");
        }
    }
}
