//! Builds naga's IR one expression at a time. Its methods take `&self`, so that calls may nest.

use naga::proc::{Layouter, ResolveContext};
use naga::{
    AddressSpace, BinaryOperator, Block, Expression, Function, GlobalVariable, Handle, Literal,
    LocalVariable, MathFunction, Module, Scalar, ScalarKind, Span, Statement, Type, TypeInner,
    VectorSize,
};
use rustc_hash::FxHashSet;
use std::cell::{Cell, RefCell};

/// An expression of the function that is being built.
pub(super) type Id = Handle<Expression>;

/// A module, and the function that is being added to it.
#[derive(Default)]
pub(super) struct Builder {
    pub module: RefCell<Module>,
    body: RefCell<Body>,
    layouter: RefCell<Layouter>,
    span: Cell<Span>,
    /// How many expressions have been added, to all functions.
    pub expressions: Cell<usize>,
}

/// A function that is being built. Its own `body` holds what must come before all other statements.
#[derive(Default)]
struct Body {
    function: Function,
    block: Block,
    typifier: naga::front::Typifier,
    /// The literals, and the composites that are made only of them.
    constants: FxHashSet<Id>,
}

impl Builder {
    pub fn finish(self) -> Module {
        self.module.into_inner()
    }

    pub fn set_span(&self, start: u32) {
        self.span.set(Span::new(start, start + 1));
    }

    pub fn span_start(&self) -> usize {
        self.span.get().to_range().map_or(0, |range| range.start)
    }

    /// Builds a function, in the midst of any other.
    pub fn function<E>(&self, build: impl FnOnce() -> Result<(), E>) -> Result<Function, E> {
        let (outer, span) = (self.body.take(), self.span.get());
        let built = build();
        let Body { mut function, mut block, .. } = self.body.replace(outer);
        self.span.set(span);
        function.body.append(&mut block);
        built.map(|()| function)
    }

    pub fn edit_function<T>(&self, edit: impl FnOnce(&mut Function) -> T) -> T {
        edit(&mut self.body.borrow_mut().function)
    }

    /// The statements that `build` adds, and what it returns.
    pub fn block<T>(&self, build: impl FnOnce() -> T) -> (Block, T) {
        let outer = std::mem::take(&mut self.body.borrow_mut().block);
        let result = build();
        (std::mem::replace(&mut self.body.borrow_mut().block, outer), result)
    }

    /// Builds at the start of the function, so that the result may be used anywhere in it.
    pub fn at_start<T>(&self, build: impl FnOnce() -> T) -> T {
        let (mut block, result) = self.block(build);
        self.edit_function(|function| function.body.append(&mut block));
        result
    }

    pub fn push(&self, statement: Statement) {
        self.body.borrow_mut().block.push(statement, self.span.get());
    }

    pub fn ty(&self, inner: TypeInner) -> Handle<Type> {
        self.module.borrow_mut().types.insert(Type { name: None, inner }, self.span.get())
    }

    /// A scalar type if there is one lane, or else a vector type.
    pub fn numeric(&self, scalar: Scalar, lanes: u32) -> Handle<Type> {
        self.ty(match lanes {
            1 => TypeInner::Scalar(scalar),
            _ => TypeInner::Vector { size: vector_size(lanes), scalar },
        })
    }

    pub fn array(&self, base: Handle<Type>, len: Option<u32>) -> Handle<Type> {
        let size = len.and_then(std::num::NonZero::new);
        let size = size.map_or(naga::ArraySize::Dynamic, naga::ArraySize::Constant);
        self.ty(TypeInner::Array { base, size, stride: self.layout(base).to_stride() })
    }

    /// A struct whose members lie where WGSL would put them.
    pub fn structure(&self, mut members: Vec<naga::StructMember>) -> Handle<Type> {
        let (mut end, mut alignment) = (0, naga::proc::Alignment::ONE);
        for member in &mut members {
            let layout = self.layout(member.ty);
            member.offset = layout.alignment.round_up(end);
            (end, alignment) = (member.offset + layout.size, alignment.max(layout.alignment));
        }
        self.ty(TypeInner::Struct { members, span: alignment.round_up(end) })
    }

    fn layout(&self, ty: Handle<Type>) -> naga::proc::TypeLayout {
        let mut layouter = self.layouter.borrow_mut();
        layouter.update(self.module.borrow().to_ctx()).expect("the limits keep types small");
        layouter[ty]
    }

    pub fn global(
        &self,
        name: Option<&str>,
        space: AddressSpace,
        ty: Handle<Type>,
    ) -> Handle<GlobalVariable> {
        let (name, memory_decorations) =
            (name.map(str::to_owned), naga::MemoryDecorations::empty());
        let global =
            GlobalVariable { name, space, binding: None, ty, init: None, memory_decorations };
        self.module.borrow_mut().global_variables.append(global, self.span.get())
    }

    /// A pointer to a new local variable.
    pub fn local(&self, ty: Handle<Type>) -> Id {
        let local = LocalVariable { name: None, ty, init: None };
        let local = self.edit_function(|it| it.local_variables.append(local, self.span.get()));
        self.add(Expression::LocalVariable(local))
    }

    pub fn argument(&self, argument: naga::FunctionArgument) -> Id {
        let index = self.edit_function(|function| {
            function.arguments.push(argument);
            function.arguments.len() as u32 - 1
        });
        self.add(Expression::FunctionArgument(index))
    }

    /// Adds an expression without evaluating it, as for the result of a statement.
    pub fn declare(&self, expression: Expression) -> Id {
        self.expressions.set(self.expressions.get() + 1);
        self.edit_function(|function| function.expressions.append(expression, self.span.get()))
    }

    /// Adds an expression, and evaluates it here.
    pub fn add(&self, expression: Expression) -> Id {
        use Expression::*;
        let all = |operands: &[Id]| operands.iter().all(|&it| self.is_constant(it));
        let (is_constant, needs_folding) = match expression {
            Literal(_) | ZeroValue(_) => (true, false),
            Compose { ref components, .. } => (all(components), false),
            Splat { value, .. } => (all(&[value]), false),
            AccessIndex { base: first, .. }
            | Swizzle { vector: first, .. }
            | Unary { expr: first, .. }
            | As { expr: first, .. }
            | Relational { argument: first, .. } => (false, all(&[first])),
            Access { base: left, index: right } | Binary { left, right, .. } => {
                (false, all(&[left, right]))
            }
            Select { condition, accept, reject } => (false, all(&[condition, accept, reject])),
            Math { arg, arg1, arg2, arg3, .. } => {
                (false, all(&[Some(arg), arg1, arg2, arg3].map(|it| it.unwrap_or(arg))))
            }
            _ => (false, false),
        };
        let is_evaluated = expression.needs_pre_emit();
        let id = self.declare(expression);
        if !is_evaluated {
            self.push(Statement::Emit(naga::Range::new_from_bounds(id, id)));
        }
        if is_constant {
            self.body.borrow_mut().constants.insert(id);
        }
        // naga's back ends take it that a front end has folded every operation on constants.
        if needs_folding { self.through_variable(id) } else { id }
    }

    pub fn is_constant(&self, value: Id) -> bool {
        self.body.borrow().constants.contains(&value)
    }

    /// The same value, which naga won't treat as a constant. Drivers see through it.
    pub fn opaque(&self, value: Id) -> Id {
        if self.is_constant(value) { self.through_variable(value) } else { value }
    }

    fn through_variable(&self, value: Id) -> Id {
        let pointer = self.local(self.type_of(value));
        self.store(pointer, value);
        self.load(pointer)
    }

    pub fn type_of(&self, value: Id) -> Handle<Type> {
        let (module, body) = (&mut *self.module.borrow_mut(), &mut *self.body.borrow_mut());
        let Function { local_variables, arguments, expressions, .. } = &body.function;
        let context = ResolveContext::with_locals(module, local_variables, arguments);
        body.typifier.grow(value, expressions, &context).expect("glslang's types agree");
        body.typifier.register_type(value, &mut module.types)
    }

    /// The scalar type of a value, and its lanes, which are 0 unless it is a scalar or a vector.
    pub fn shape(&self, value: Id) -> (Scalar, u32) {
        let ty = self.type_of(value);
        match self.module.borrow().types[ty].inner {
            TypeInner::Scalar(scalar) => (scalar, 1),
            TypeInner::Vector { size, scalar } => (scalar, size.into()),
            ref other => (other.scalar().unwrap_or(Scalar::BOOL), 0),
        }
    }

    pub fn load(&self, pointer: Id) -> Id {
        self.add(Expression::Load { pointer })
    }

    pub fn store(&self, pointer: Id, value: Id) {
        self.push(Statement::Store { pointer, value });
    }

    pub fn word(&self, value: u32) -> Id {
        self.add(Expression::Literal(Literal::U32(value)))
    }

    /// A small number, with the type of another value.
    pub fn number_like(&self, other: Id, value: u32) -> Id {
        let (scalar, lanes) = self.shape(other);
        let number = match scalar {
            Scalar::U32 => self.word(value),
            _ => self.convert(self.word(value), scalar),
        };
        self.splat(number, lanes)
    }

    pub fn splat(&self, value: Id, lanes: u32) -> Id {
        if lanes == 1 {
            value
        } else {
            self.add(Expression::Splat { size: vector_size(lanes), value })
        }
    }

    pub fn part(&self, base: Id, index: u32) -> Id {
        self.add(Expression::AccessIndex { base, index })
    }

    pub fn element(&self, base: Id, index: Id) -> Id {
        self.add(Expression::Access { base, index })
    }

    /// The components of a vector, or a scalar alone.
    pub fn lanes(&self, value: Id) -> Vec<Id> {
        match self.shape(value).1 {
            1 => vec![value],
            lanes => (0..lanes).map(|lane| self.part(value, lane)).collect(),
        }
    }

    /// The vector of these scalars, or the only one.
    pub fn vector(&self, lanes: &[Id]) -> Id {
        match *lanes {
            [only] => only,
            _ => self
                .compose(self.numeric(self.shape(lanes[0]).0, lanes.len() as u32), lanes.to_vec()),
        }
    }

    pub fn compose(&self, ty: Handle<Type>, components: Vec<Id>) -> Id {
        self.add(Expression::Compose { ty, components })
    }

    pub fn binary(&self, op: BinaryOperator, left: Id, right: Id) -> Id {
        self.add(Expression::Binary { op, left, right })
    }

    /// An operation on unsigned words and a constant.
    pub fn with(&self, left: Id, op: BinaryOperator, right: u32) -> Id {
        self.binary(op, left, self.splat(self.word(right), self.shape(left).1))
    }

    pub fn not(&self, expr: Id) -> Id {
        let op = match self.shape(expr).0 {
            Scalar::BOOL => naga::UnaryOperator::LogicalNot,
            _ => naga::UnaryOperator::BitwiseNot,
        };
        self.add(Expression::Unary { op, expr })
    }

    pub fn select(&self, condition: Id, accept: Id, reject: Id) -> Id {
        self.add(Expression::Select { condition, accept, reject })
    }

    pub fn math(&self, fun: MathFunction, arguments: &[Id]) -> Id {
        let [arg1, arg2, arg3] = [1, 2, 3].map(|index| arguments.get(index).copied());
        self.add(Expression::Math { fun, arg: arguments[0], arg1, arg2, arg3 })
    }

    /// The same number, in another type.
    pub fn convert(&self, expr: Id, to: Scalar) -> Id {
        if self.shape(expr).0 == to {
            return expr;
        }
        self.add(Expression::As { expr, kind: to.kind, convert: Some(to.width) })
    }

    /// The same bits, as another kind of number.
    pub fn cast(&self, expr: Id, kind: ScalarKind) -> Id {
        if self.shape(expr).0.kind == kind {
            return expr;
        }
        self.add(Expression::As { expr, kind, convert: None })
    }
}

pub(super) fn vector_size(lanes: u32) -> VectorSize {
    match lanes {
        2 => VectorSize::Bi,
        3 => VectorSize::Tri,
        _ => VectorSize::Quad,
    }
}

pub(super) fn member(ty: Handle<Type>) -> naga::StructMember {
    naga::StructMember { name: None, ty, binding: None, offset: 0 }
}
