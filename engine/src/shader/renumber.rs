//! Adds expressions in the middle of a function of naga's IR, where each may name only those before it.

use naga::{
    Arena, AtomicFunction, Block, Expression, Function, GatherMode, Handle, ImageQuery, Range,
    RayPipelineFunction, RayQueryFunction, SampleLevel, Statement,
};

type Id = Handle<Expression>;

/// Lets `edit` change each expression, and add others in front of it, which are evaluated with it. Those and the
/// expression that `edit` gets have the new numbers.
pub(super) fn insert_expressions(
    function: &mut Function,
    mut edit: impl FnMut(&mut Expression, &mut Arena<Expression>),
) {
    // By old number: the first that was added for it, and itself.
    let (mut new, mut moved) = (Arena::new(), Vec::<(usize, Id)>::new());
    for (_, mut expression, span) in function.expressions.drain() {
        operands(&mut expression).into_iter().for_each(|it| *it = moved[it.index()].1);
        let first = new.len();
        edit(&mut expression, &mut new);
        moved.push((first, new.append(expression, span)));
    }
    let all: Vec<_> = new.iter().map(|(id, it)| (id, it.needs_pre_emit())).collect();
    let evaluated = |old: Id| {
        all[moved[old.index()].0..=moved[old.index()].1.index()]
            .iter()
            .filter(|it| !it.1)
            .map(|it| it.0)
            .collect()
    };
    renumber(&mut function.body, &|old| moved[old.index()].1, &evaluated);
    function
        .local_variables
        .iter_mut()
        .flat_map(|(_, it)| &mut it.init)
        .for_each(|it| *it = moved[it.index()].1);
    function.named_expressions = function
        .named_expressions
        .drain(..)
        .map(|(old, name)| (moved[old.index()].1, name))
        .collect();
    function.expressions = new;
}

fn renumber(block: &mut Block, new: &dyn Fn(Id) -> Id, evaluated: &dyn Fn(Id) -> Vec<Id>) {
    for (mut statement, span) in std::mem::take(block).span_into_iter() {
        match &mut statement {
            Statement::Emit(range) => {
                let each = range
                    .flat_map(evaluated)
                    .map(|it| Statement::Emit(Range::new_from_bounds(it, it)));
                each.for_each(|it| block.push(it, span));
                continue;
            }
            Statement::Block(inner) => renumber(inner, new, evaluated),
            Statement::If { accept: first, reject: second, .. }
            | Statement::Loop { body: first, continuing: second, .. } => {
                [first, second].into_iter().for_each(|inner| renumber(inner, new, evaluated))
            }
            Statement::Switch { cases, .. } => {
                cases.iter_mut().for_each(|case| renumber(&mut case.body, new, evaluated))
            }
            _ => {}
        }
        named_by(&mut statement).into_iter().for_each(|it| *it = new(*it));
        block.push(statement, span);
    }
}

/// Lists expressions, from some that are always there and then from lists or options.
macro_rules! ids {
    ($($one:expr),* $(; $($more:expr),*)?) => {
        Vec::from_iter([$(&mut *$one),*].into_iter()$($(.chain($more))*)?)
    };
}

fn operands(expression: &mut Expression) -> Vec<&mut Id> {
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
