//! Moves a stage's immediates, so that those of the stage before it fit in front of them.

use naga::{
    AddressSpace, Block, Expression, Module, Span, Statement, StructMember, Type, TypeInner,
};

/// The module with its immediates `bytes` further on, which is a multiple of 16. Its own variable
/// becomes a private one, which the entry point fills first.
pub(super) fn shift(mut module: Module, bytes: u32) -> Module {
    let immediates =
        module.global_variables.iter().filter(|it| it.1.space == AddressSpace::Immediate);
    let entry = &module.entry_points[0].function;
    let functions = || module.functions.iter().map(|(_, function)| function).chain([entry]);
    let is_named = |global| {
        let wanted = Expression::GlobalVariable(global);
        functions().any(|function| function.expressions.iter().any(|(_, it)| *it == wanted))
    };
    let Some(own) = immediates.map(|(handle, _)| handle).find(|&it| is_named(it)) else {
        return module;
    };
    let mut global = module.global_variables[own].clone();
    module.global_variables[own].space = AddressSpace::Private;

    // Some back ends ignore offsets, so the space in front has members too.
    let span = bytes + module.types[global.ty].inner.size(module.to_ctx());
    let mut add_type = |inner| module.types.insert(Type { name: None, inner }, Span::UNDEFINED);
    let word = add_type(TypeInner::Scalar(naga::Scalar::U32));
    let member = |ty, offset| StructMember { name: None, ty, binding: None, offset };
    let before = (0..bytes).step_by(4).map(|offset| member(word, offset));
    let members = before.chain([member(global.ty, bytes)]).collect();
    global.ty = add_type(TypeInner::Struct { members, span });
    let whole = module.global_variables.append(global, Span::UNDEFINED);

    let function = &mut module.entry_points[0].function;
    let mut add = |expression| function.expressions.append(expression, Span::UNDEFINED);
    let (pointer, base) =
        (add(Expression::GlobalVariable(own)), add(Expression::GlobalVariable(whole)));
    let moved = add(Expression::AccessIndex { base, index: bytes / 4 });
    let value = add(Expression::Load { pointer: moved });
    let mut body = Block::from_vec(vec![
        Statement::Emit(naga::Range::new_from_bounds(moved, value)),
        Statement::Store { pointer, value },
    ]);
    body.append(&mut function.body);
    function.body = body;
    module
}
