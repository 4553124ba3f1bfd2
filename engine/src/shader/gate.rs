//! Makes an entry point do nothing while a uniform is zero, which is how conditional groups skip small work.

use super::{BufferSlot, Code, Interface, Slot, SlotKind, fingerprint, front};
use crate::Result;
use crate::capabilities::Capabilities;
use crate::error::fault;
use heddle_graph::{Effect, Usage};
use naga::{
    Binding, Block, BuiltIn, Expression, Function, Handle, Literal, Module, ResourceBinding, Span,
    Statement, Type, TypeInner, UniqueArena,
};
use std::sync::Arc;

/// Outside the view along x and y, so that whatever has only such vertices is clipped away.
const NOWHERE: [f32; 4] = [8.0, 8.0, 0.0, 1.0];

impl Interface {
    /// Whether it can be [given a gate](Self::with_gate).
    pub fn has_room_for_gate(&self, caps: &Capabilities) -> bool {
        let uniforms = self.slots.iter().filter(|slot| slot.usage == Usage::Uniform).count();
        self.stages[0].entry_point().is_some_and(|it| it.mesh_info.is_none())
            && uniforms < caps.limits.max_uniform_buffers_per_shader_stage as usize
            && self.slots.len() < super::limits::MAX_BINDINGS as usize
    }

    /// The same with one more slot, for a `u32`. While that is zero, a kernel returns at once, and a draw has no fragments.
    pub fn with_gate(&self, caps: &Capabilities) -> Result<Interface> {
        let mut gated =
            Interface { fingerprint: fingerprint((self.fingerprint, "gate")), ..self.clone() };
        let Code::Naga { parsed: first, .. } = &mut gated.stages[0].code else {
            unreachable!("it has room for one")
        };
        let at = ResourceBinding { group: u32::MAX, binding: self.slots.len() as u32 };
        let parsed = front::validate(caps, rewrite(first.module.clone(), at)).map_err(|error| {
            fault!(Shader, "it can't be made conditional: {}", front::explain(error.as_inner()))
        })?;
        gated.slots.push(Slot {
            name: "(condition)".to_owned(),
            alias: String::new(),
            element: None,
            is_table: false,
            stages: wgpu_naga_bridge::map_naga_stage(parsed.module.entry_points[0].stage),
            at,
            kind: SlotKind::Buffer(BufferSlot { min_bytes: 4, array: None, params: None }),
            usage: Usage::Uniform,
            effect: Effect::Read,
            is_measured: false,
        });
        *first = Arc::new(parsed);
        Ok(gated)
    }
}

fn rewrite(mut module: Module, at: ResourceBinding) -> Module {
    let word = Type { name: None, inner: TypeInner::Scalar(naga::Scalar::U32) };
    let gate = naga::GlobalVariable {
        name: Some("heddle_gate".to_owned()),
        space: naga::AddressSpace::Uniform,
        binding: Some(at),
        ty: module.types.insert(word, Span::UNDEFINED),
        init: None,
        memory_decorations: Default::default(),
    };
    let gate = module.global_variables.append(gate, Span::UNDEFINED);
    let function = &mut module.entry_points[0].function;
    let mut start = Prologue { function, block: Block::new() };
    let (pointer, right) = (
        start.add(Expression::GlobalVariable(gate)),
        start.add(Expression::Literal(Literal::U32(0))),
    );
    let left = start.add(Expression::Load { pointer });
    let condition = start.add(Expression::Binary { op: naga::BinaryOperator::Equal, left, right });
    let result = start.function.result.clone();
    let value = result.map(|it| start.idle_output(&module.types, it.ty, &it.binding));
    let accept = Block::from_vec(vec![Statement::Return { value }]);
    start.block.push(Statement::If { condition, accept, reject: Block::new() }, Span::UNDEFINED);
    start.block.append(&mut start.function.body);
    start.function.body = start.block;
    module
}

/// The statements that go before a function's own.
struct Prologue<'a> {
    function: &'a mut Function,
    block: Block,
}

impl Prologue<'_> {
    fn add(&mut self, expression: Expression) -> Handle<Expression> {
        let is_evaluated = !expression.needs_pre_emit();
        let handle = self.function.expressions.append(expression, Span::UNDEFINED);
        if is_evaluated {
            self.block.push(
                Statement::Emit(naga::Range::new_from_bounds(handle, handle)),
                Span::UNDEFINED,
            );
        }
        handle
    }

    /// What a vertex shader gives when it is skipped.
    fn idle_output(
        &mut self,
        types: &UniqueArena<Type>,
        ty: Handle<Type>,
        binding: &Option<Binding>,
    ) -> Handle<Expression> {
        let components = match (binding, &types[ty].inner) {
            (Some(Binding::BuiltIn(BuiltIn::Position { .. })), _) => {
                NOWHERE.map(|it| self.add(Expression::Literal(Literal::F32(it)))).into()
            }
            (Some(Binding::BuiltIn(BuiltIn::PointSize)), _) => {
                return self.add(Expression::Literal(Literal::F32(1.0)));
            }
            (_, TypeInner::Struct { members, .. }) => {
                members.iter().map(|it| self.idle_output(types, it.ty, &it.binding)).collect()
            }
            _ => return self.add(Expression::ZeroValue(ty)),
        };
        self.add(Expression::Compose { ty, components })
    }
}
