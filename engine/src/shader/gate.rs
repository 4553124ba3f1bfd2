//! Makes an entry point do nothing while a uniform is zero, which is how conditional groups skip small work.

use super::edit::{self, Builder, Id};
use super::{Code, Interface, Slot, fingerprint, front};
use crate::Result;
use crate::capabilities::Capabilities;
use crate::error::fault;
use heddle_graph::Usage;
use naga::{
    Binding, Block, BuiltIn, Expression, Handle, Literal, Module, ResourceBinding, Statement, Type,
    TypeInner, UniqueArena,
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
        let stages = wgpu_naga_bridge::map_naga_stage(parsed.module.entry_points[0].stage);
        gated.slots.push(Slot::words("(condition)", at, stages, 4));
        *first = Arc::new(parsed);
        Ok(gated)
    }
}

fn rewrite(mut module: Module, at: ResourceBinding) -> Module {
    let word = edit::unnamed(&mut module.types, TypeInner::Scalar(naga::Scalar::U32));
    let gate = edit::variable(&mut module, "heddle_gate", naga::AddressSpace::Uniform, word);
    module.global_variables[gate].binding = Some(at);
    let function = &mut module.entry_points[0].function;
    let result = function.result.clone();
    edit::prepend(function, |code| {
        let (word, zero) = (code.load(gate), code.word(0));
        let condition = code.binary(naga::BinaryOperator::Equal, word, zero);
        let value = result.map(|it| idle_output(code, &module.types, it.ty, &it.binding));
        let accept = Block::from_vec(vec![Statement::Return { value }]);
        code.push(Statement::If { condition, accept, reject: Block::new() });
    });
    module
}

/// What a vertex shader gives when it is skipped.
fn idle_output(
    code: &mut Builder,
    types: &UniqueArena<Type>,
    ty: Handle<Type>,
    binding: &Option<Binding>,
) -> Id {
    let components = match (binding, &types[ty].inner) {
        (Some(Binding::BuiltIn(BuiltIn::Position { .. })), _) => {
            NOWHERE.map(|it| code.add(Expression::Literal(Literal::F32(it)))).into()
        }
        (Some(Binding::BuiltIn(BuiltIn::PointSize)), _) => {
            return code.add(Expression::Literal(Literal::F32(1.0)));
        }
        (_, TypeInner::Struct { members, .. }) => {
            members.iter().map(|it| idle_output(code, types, it.ty, &it.binding)).collect()
        }
        _ => return code.add(Expression::ZeroValue(ty)),
    };
    code.add(Expression::Compose { ty, components })
}
