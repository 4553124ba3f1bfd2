//! Copies one of naga's modules into another.
//!
//! A function that takes textures or samplers is copied once for each set that it is given, and names those
//! itself. So every use of a binding names its variable.

use crate::shader::edit::{self, Id};
use naga::{
    Constant, Expression, Function, GlobalVariable, Handle, Module, Span, Statement, Type,
    TypeInner,
};
use rustc_hash::FxHashMap;

/// The variable that each of a function's arguments stands for, if it is a texture or a sampler.
type Fixed = Vec<Option<Handle<GlobalVariable>>>;

/// A module that is being copied. Each list has the new handle of each old one.
pub(super) struct Import<'a> {
    from: &'a Module,
    types: Vec<Handle<Type>>,
    pub globals: Vec<Handle<GlobalVariable>>,
    constants: FxHashMap<Handle<Constant>, Handle<Constant>>,
    expressions: FxHashMap<Id, Id>,
    functions: FxHashMap<(Handle<Function>, Fixed), Handle<Function>>,
}

impl<'a> Import<'a> {
    /// Copies the types and the variables. Its overrides must have been set.
    pub fn new(into: &mut Module, from: &'a Module) -> Self {
        let (types, globals, constants, expressions, functions) = Default::default();
        let mut import = Import { from, types, globals, constants, expressions, functions };
        for (_, ty) in from.types.iter() {
            let (mut ty, new) =
                (ty.clone(), |it: &mut Handle<Type>| *it = import.types[it.index()]);
            match &mut ty.inner {
                TypeInner::Pointer { base, .. }
                | TypeInner::Array { base, .. }
                | TypeInner::BindingArray { base, .. } => new(base),
                TypeInner::Struct { members, .. } => {
                    members.iter_mut().for_each(|it| new(&mut it.ty))
                }
                _ => {}
            }
            import.types.push(into.types.insert(ty, Span::UNDEFINED));
        }
        for (kind, ty) in &from.special_types.predeclared_types {
            into.special_types.predeclared_types.insert(kind.clone(), import.types[ty.index()]);
        }
        for (_, global) in from.global_variables.iter() {
            let (ty, init) = (
                import.types[global.ty.index()],
                global.init.map(|it| import.expression(into, it)),
            );
            let global = GlobalVariable { ty, init, ..global.clone() };
            import.globals.push(into.global_variables.append(global, Span::UNDEFINED));
        }
        import
    }

    /// A copy of one of the module's functions or entry points. What it calls is added to `into`.
    pub fn function(&mut self, into: &mut Module, function: &Function, fixed: &Fixed) -> Function {
        let fixed = |index: usize| fixed.get(index).copied().flatten();
        let Function {
            mut arguments,
            mut result,
            mut local_variables,
            mut expressions,
            mut body,
            name,
            ..
        } = function.clone();
        for (_, expression) in expressions.iter_mut() {
            if let Expression::FunctionArgument(index) = *expression {
                let kept = (0..index as usize).filter(|&it| fixed(it).is_none()).count();
                *expression = fixed(index as usize)
                    .map_or(Expression::FunctionArgument(kept as u32), Expression::GlobalVariable);
            }
        }
        edit::each_statement(&mut body, &mut |statement| {
            let Statement::Call { function, arguments, result } = statement else { return };
            let binding = |argument: &Id| match expressions[*argument] {
                Expression::GlobalVariable(it) => Some(it).filter(|&it| {
                    self.from.global_variables[it].space == naga::AddressSpace::Handle
                }),
                _ => None,
            };
            *function = self.callee(into, *function, arguments.iter().map(binding).collect());
            arguments.retain(|it| binding(it).is_none());
            result.iter().for_each(|&it| expressions[it] = Expression::CallResult(*function));
        });
        expressions.iter_mut().for_each(|(_, it)| self.rename(into, it));

        arguments =
            (0..).zip(arguments).filter(|it| fixed(it.0).is_none()).map(|it| it.1).collect();
        let locals = local_variables.iter_mut().map(|(_, it)| &mut it.ty);
        let results = result.iter_mut().map(|it| &mut it.ty);
        for ty in arguments.iter_mut().map(|it| &mut it.ty).chain(results).chain(locals) {
            *ty = self.types[ty.index()];
        }
        Function {
            name,
            arguments,
            result,
            local_variables,
            expressions,
            body,
            ..Function::default()
        }
    }

    pub fn callee(
        &mut self,
        into: &mut Module,
        old: Handle<Function>,
        fixed: Fixed,
    ) -> Handle<Function> {
        let key = (old, fixed);
        if let Some(&known) = self.functions.get(&key) {
            return known;
        }
        let copy = self.function(into, &self.from.functions[old], &key.1);
        *self.functions.entry(key).or_insert(into.functions.append(copy, Span::UNDEFINED))
    }

    /// Makes an expression name the copies of types, variables and constants.
    fn rename(&mut self, into: &mut Module, expression: &mut Expression) {
        match expression {
            Expression::ZeroValue(ty)
            | Expression::Compose { ty, .. }
            | Expression::AtomicResult { ty, .. }
            | Expression::WorkGroupUniformLoadResult { ty }
            | Expression::SubgroupOperationResult { ty } => *ty = self.types[ty.index()],
            Expression::GlobalVariable(global) => *global = self.globals[global.index()],
            Expression::Constant(constant) => *constant = self.constant(into, *constant),
            _ => {}
        }
    }

    fn constant(&mut self, into: &mut Module, old: Handle<Constant>) -> Handle<Constant> {
        if let Some(&known) = self.constants.get(&old) {
            return known;
        }
        let Constant { name, ty, init } = self.from.constants[old].clone();
        let copy = Constant { name, ty: self.types[ty.index()], init: self.expression(into, init) };
        *self.constants.entry(old).or_insert(into.constants.append(copy, Span::UNDEFINED))
    }

    /// One of those outside functions.
    fn expression(&mut self, into: &mut Module, old: Id) -> Id {
        if let Some(&known) = self.expressions.get(&old) {
            return known;
        }
        let mut copy = self.from.global_expressions[old].clone();
        edit::operands(&mut copy).into_iter().for_each(|it| *it = self.expression(into, *it));
        self.rename(into, &mut copy);
        *self
            .expressions
            .entry(old)
            .or_insert(into.global_expressions.append(copy, Span::UNDEFINED))
    }
}
