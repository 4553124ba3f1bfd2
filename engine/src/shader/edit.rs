//! Adds code to a function of naga's IR, where each expression may name only those before it.

use naga::{
    AddressSpace, Arena, AtomicFunction, BinaryOperator, Block, Expression, Function, GatherMode,
    GlobalVariable, Handle, ImageQuery, Literal, LocalVariable, Module, Range, RayPipelineFunction,
    RayQueryFunction, SampleLevel, Span, Statement, SwizzleComponent, Type, TypeInner, UniqueArena,
    VectorSize,
};

pub(super) type Id = Handle<Expression>;

/// Writes statements for one place in a function.
pub(super) struct Builder<'a> {
    expressions: &'a mut Arena<Expression>,
    pub locals: &'a mut Arena<LocalVariable>,
    block: Block,
}

impl Builder<'_> {
    /// Evaluates an expression here.
    pub fn add(&mut self, expression: Expression) -> Id {
        let is_evaluated = !expression.needs_pre_emit();
        let id = self.expressions.append(expression, Span::UNDEFINED);
        if is_evaluated {
            self.push(Statement::Emit(Range::new_from_bounds(id, id)));
        }
        id
    }

    pub fn push(&mut self, statement: Statement) {
        self.block.push(statement, Span::UNDEFINED);
    }

    pub fn word(&mut self, word: u32) -> Id {
        self.add(Expression::Literal(Literal::U32(word)))
    }

    pub fn part(&mut self, base: Id, index: u32) -> Id {
        self.add(Expression::AccessIndex { base, index })
    }

    /// The first one, two or three of a vector's.
    pub fn first_sides(&mut self, vector: Id, sides: usize) -> Id {
        let size = match sides {
            1 => return self.part(vector, 0),
            2 => VectorSize::Bi,
            _ => VectorSize::Tri,
        };
        self.add(Expression::Swizzle { size, vector, pattern: SwizzleComponent::XYZW })
    }

    pub fn binary(&mut self, op: BinaryOperator, left: Id, right: Id) -> Id {
        self.add(Expression::Binary { op, left, right })
    }

    pub fn min(&mut self, arg: Id, other: Id) -> Id {
        let fun = naga::MathFunction::Min;
        self.add(Expression::Math { fun, arg, arg1: Some(other), arg2: None, arg3: None })
    }

    pub fn load(&mut self, variable: Handle<GlobalVariable>) -> Id {
        let pointer = self.add(Expression::GlobalVariable(variable));
        self.add(Expression::Load { pointer })
    }

    pub fn store(&mut self, variable: Handle<GlobalVariable>, value: Id) {
        let pointer = self.add(Expression::GlobalVariable(variable));
        self.push(Statement::Store { pointer, value });
    }

    /// For a function that has a result.
    pub fn call(&mut self, function: Handle<Function>, arguments: Vec<Id>) -> Id {
        let result = self.expressions.append(Expression::CallResult(function), Span::UNDEFINED);
        self.push(Statement::Call { function, arguments, result: Some(result) });
        result
    }
}

impl std::ops::Index<Id> for Builder<'_> {
    type Output = Expression;

    fn index(&self, id: Id) -> &Expression {
        &self.expressions[id]
    }
}

pub(super) fn unnamed(types: &mut UniqueArena<Type>, inner: TypeInner) -> Handle<Type> {
    types.insert(Type { name: None, inner }, Span::UNDEFINED)
}

/// Adds a variable with no binding.
pub(super) fn variable(
    module: &mut Module,
    name: &str,
    space: AddressSpace,
    ty: Handle<Type>,
) -> Handle<GlobalVariable> {
    let (name, (binding, init, memory_decorations)) = (Some(name.to_owned()), Default::default());
    let variable = GlobalVariable { name, space, binding, ty, init, memory_decorations };
    module.global_variables.append(variable, Span::UNDEFINED)
}

/// Puts what `write` writes in front of the function's own statements.
pub(super) fn prepend(function: &mut Function, write: impl FnOnce(&mut Builder)) {
    let Function { expressions, local_variables: locals, body, .. } = function;
    let mut code = Builder { expressions, locals, block: Block::new() };
    write(&mut code);
    code.block.append(body);
    *body = code.block;
}

/// Lets `expression` give another to use in place of each one, and `statement` change each statement. What they
/// write goes in front of that, and what they get names expressions by their new numbers.
pub(super) fn rewrite(
    function: &mut Function,
    mut expression: impl FnMut(&Expression, &mut Builder) -> Option<Id>,
    mut statement: impl FnMut(&mut Statement, &mut Builder),
) {
    let mut old = function.expressions.take();
    let Function { expressions, local_variables: locals, body, named_expressions, .. } = function;
    let mut code = Builder { expressions, locals, block: Block::new() };
    // By old number: the new one, and the statements that evaluate it.
    let mut moved = Vec::<(Id, Block)>::new();
    for (_, mut own, _) in old.drain() {
        operands(&mut own).into_iter().for_each(|it| *it = moved[it.index()].0);
        let new = expression(&own, &mut code).unwrap_or_else(|| code.add(own));
        moved.push((new, std::mem::take(&mut code.block)));
    }
    let renumber = |id: &mut Id| *id = moved[id.index()].0;
    code.locals.iter_mut().flat_map(|(_, it)| &mut it.init).for_each(renumber);
    *named_expressions =
        named_expressions.drain(..).map(|it| (moved[it.0.index()].0, it.1)).collect();
    each_block(body, &mut |block| {
        for (mut own, _) in std::mem::take(block).span_into_iter() {
            if let Statement::Emit(range) = own {
                range.for_each(|it| code.block.extend_block(moved[it.index()].1.clone()));
                continue;
            }
            named_by(&mut own).into_iter().for_each(renumber);
            statement(&mut own, &mut code);
            code.push(own);
        }
        *block = std::mem::take(&mut code.block);
    });
}

/// Visits a block after those inside it.
fn each_block(block: &mut Block, visit: &mut impl FnMut(&mut Block)) {
    for statement in block.iter_mut() {
        match statement {
            Statement::Block(inner) => each_block(inner, visit),
            Statement::If { accept: first, reject: second, .. }
            | Statement::Loop { body: first, continuing: second, .. } => {
                [first, second].into_iter().for_each(|inner| each_block(inner, visit))
            }
            Statement::Switch { cases, .. } => {
                cases.iter_mut().for_each(|case| each_block(&mut case.body, visit))
            }
            _ => {}
        }
    }
    visit(block);
}

pub(super) fn each_statement(block: &mut Block, visit: &mut impl FnMut(&mut Statement)) {
    each_block(block, &mut |block| block.iter_mut().for_each(&mut *visit));
}

/// Lists expressions, from some that are always there and then from lists or options.
macro_rules! ids {
    ($($one:expr),* $(; $($more:expr),*)?) => {
        Vec::from_iter([$(&mut *$one),*].into_iter()$($(.chain($more))*)?)
    };
}

pub(super) fn operands(expression: &mut Expression) -> Vec<&mut Id> {
    use Expression::*;
    match expression {
        Compose { components, .. } => ids!(; components),
        AccessIndex { base: it, .. }
        | Splat { value: it, .. }
        | Swizzle { vector: it, .. }
        | Load { pointer: it }
        | Unary { expr: it, .. }
        | Derivative { expr: it, .. }
        | Relational { argument: it, .. }
        | As { expr: it, .. }
        | ArrayLength(it)
        | RayQueryVertexPositions { query: it, .. }
        | RayQueryGetIntersection { query: it, .. } => ids!(it),
        Access { base: a, index: b } | Binary { left: a, right: b, .. } => ids!(a, b),
        Select { condition: a, accept: b, reject: c } | CooperativeMultiplyAdd { a, b, c } => {
            ids!(a, b, c)
        }
        ImageSample {
            image, sampler, coordinate, array_index, offset, level, depth_ref, ..
        } => {
            let level = match level {
                SampleLevel::Auto | SampleLevel::Zero => Vec::new(),
                SampleLevel::Exact(it) | SampleLevel::Bias(it) => ids!(it),
                SampleLevel::Gradient { x, y } => ids!(x, y),
            };
            ids!(image, sampler, coordinate; array_index, offset, level, depth_ref)
        }
        ImageLoad { image, coordinate, array_index, sample, level } => {
            ids!(image, coordinate; array_index, sample, level)
        }
        Expression::ImageQuery { image, query: self::ImageQuery::Size { level } } => {
            ids!(image; level)
        }
        Expression::ImageQuery { image, .. } => ids!(image),
        Math { arg, arg1, arg2, arg3, .. } => ids!(arg; arg1, arg2, arg3),
        CooperativeLoad { data, .. } => vec![&mut data.pointer, &mut data.stride],
        Literal(_)
        | Constant(_)
        | Override(_)
        | ZeroValue(_)
        | FunctionArgument(_)
        | GlobalVariable(_)
        | LocalVariable(_)
        | CallResult(_)
        | AtomicResult { .. }
        | WorkGroupUniformLoadResult { .. }
        | RayQueryProceedResult
        | SubgroupBallotResult
        | SubgroupOperationResult { .. } => Vec::new(),
    }
}

/// Not those of the statements inside it.
fn named_by(statement: &mut Statement) -> Vec<&mut Id> {
    use Statement::*;
    fn compared(function: &mut AtomicFunction) -> Option<&mut Id> {
        if let AtomicFunction::Exchange { compare } = function { compare.as_mut() } else { None }
    }
    match statement {
        If { condition: it, .. } | Switch { selector: it, .. } => ids!(it),
        Loop { break_if: it, .. } | Return { value: it } => ids!(; it),
        Store { pointer: a, value: b }
        | WorkGroupUniformLoad { pointer: a, result: b }
        | SubgroupCollectiveOperation { argument: a, result: b, .. } => ids!(a, b),
        ImageStore { image, coordinate, array_index, value } => {
            ids!(image, coordinate, value; array_index)
        }
        Atomic { pointer, fun, value, result } => ids!(pointer, value; result, compared(fun)),
        ImageAtomic { image, coordinate, array_index, fun, value } => {
            ids!(image, coordinate, value; array_index, compared(fun))
        }
        Call { arguments, result, .. } => ids!(; arguments, result),
        RayQuery { query, fun } => match fun {
            RayQueryFunction::Initialize { acceleration_structure, descriptor } => {
                ids!(query, acceleration_structure, descriptor)
            }
            RayQueryFunction::Proceed { result: it }
            | RayQueryFunction::GenerateIntersection { hit_t: it } => ids!(query, it),
            RayQueryFunction::ConfirmIntersection | RayQueryFunction::Terminate => ids!(query),
        },
        Statement::RayPipelineFunction(self::RayPipelineFunction::TraceRay {
            acceleration_structure,
            descriptor,
            payload,
        }) => {
            ids!(acceleration_structure, descriptor, payload)
        }
        SubgroupBallot { result, predicate } => ids!(result; predicate),
        SubgroupGather { mode, argument, result } => match mode {
            GatherMode::BroadcastFirst | GatherMode::QuadSwap(_) => ids!(argument, result),
            GatherMode::Broadcast(it)
            | GatherMode::Shuffle(it)
            | GatherMode::ShuffleDown(it)
            | GatherMode::ShuffleUp(it)
            | GatherMode::ShuffleXor(it)
            | GatherMode::QuadBroadcast(it) => ids!(argument, result, it),
        },
        CooperativeStore { target, data } => vec![target, &mut data.pointer, &mut data.stride],
        Emit(_) | Block(_) | Break | Continue | Kill | ControlBarrier(_) | MemoryBarrier(_) => {
            Vec::new()
        }
    }
}
