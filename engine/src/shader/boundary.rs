//! The values that enter and leave one stage of a draw.

use super::{Code, Stage};
use crate::Result;
use crate::capabilities::Capabilities;
use crate::error::fault;
use naga::{Binding, BuiltIn, Handle, ScalarKind, Type, TypeInner};

/// A value that enters or leaves a stage at a `@location`.
pub(crate) struct Varying {
    pub name: String,
    pub location: u32,
    pub kind: ScalarKind,
    pub components: u8,
    /// SPIR-V has none, since Vulkan doesn't require the two stages to agree on it.
    pub(super) interpolation: Option<(Option<naga::Interpolation>, Option<naga::Sampling>)>,
    pub(super) is_per_primitive: bool,
    pub(super) is_second_source: bool,
}

/// All that enters a stage, or all that leaves it.
#[derive(Default)]
pub(crate) struct Boundary {
    pub varyings: Vec<Varying>,
    /// Each with how many numbers it has, if it is an array.
    pub built_ins: Vec<(BuiltIn, u32)>,
}

impl Stage {
    /// Its inputs, and its outputs.
    pub(super) fn boundaries(&self) -> Result<[Boundary; 2]> {
        let module = match &self.code {
            Code::Naga { parsed, .. } => &parsed.module,
            Code::Spirv(code) => return code.boundaries(),
        };
        let (entry, [mut inputs, mut outputs]) =
            (&module.entry_points[0], <[Boundary; 2]>::default());
        entry
            .function
            .arguments
            .iter()
            .for_each(|it| inputs.collect(module, &it.name, it.ty, &it.binding));
        entry
            .function
            .result
            .iter()
            .for_each(|it| outputs.collect(module, &None, it.ty, &it.binding));
        let of_mesh =
            entry.mesh_info.iter().flat_map(|it| [it.vertex_output_type, it.primitive_output_type]);
        of_mesh.for_each(|ty| outputs.collect(module, &None, ty, &None));
        Ok([inputs, outputs])
    }
}

impl Boundary {
    pub(super) fn has(&self, built_in: BuiltIn) -> bool {
        self.built_ins.iter().any(|it| it.0 == built_in)
    }

    /// Checks that these outputs have all that the fragment stage takes.
    pub(super) fn check_supplies(&self, taken: &Boundary) -> Result<()> {
        let is_given = |input: &&Varying| {
            self.varyings.iter().any(|it| {
                (it.location, it.kind, it.components, it.is_per_primitive)
                    == (input.location, input.kind, input.components, input.is_per_primitive)
                    && it
                        .interpolation
                        .zip(input.interpolation)
                        .is_none_or(|(given, taken)| given == taken)
            })
        };
        match taken.varyings.iter().find(|input| !is_given(input)) {
            Some(Varying { name, location, .. }) => Err(fault!(
                Shader,
                "the fragment shader takes `{name}` at location {location}, and the vertex shader gives nothing of its type and interpolation there"
            )),
            None => Ok(()),
        }
    }

    /// How many more values these outputs could have. It counts them by WebGPU's rules.
    pub(super) fn spare_varyings(&self, caps: &Capabilities, taken: &Boundary) -> Result<u32> {
        let limit = caps.limits.max_inter_stage_shader_variables;
        let clips = self
            .built_ins
            .iter()
            .filter(|it| it.0 == BuiltIn::ClipDistances)
            .map(|it| it.1.div_ceil(4))
            .sum::<u32>();
        let built_ins = taken.built_ins.iter().map(|it| match it.0 {
            BuiltIn::Position { .. } => 0,
            BuiltIn::Barycentric { .. } => 3,
            _ => 1,
        });
        let locations =
            self.varyings.iter().map(|it| it.location.saturating_add(1)).max().unwrap_or(0);
        let needed = locations
            .saturating_add(clips)
            .max(taken.varyings.len() as u32 + built_ins.sum::<u32>());
        if needed > limit {
            return Err(fault!(
                Limit,
                "the shaders need {needed} locations between their stages, and the limit is {limit}"
            ));
        }
        Ok(limit - self.varyings.len() as u32 - clips)
    }

    fn collect(
        &mut self,
        module: &naga::Module,
        name: &Option<String>,
        ty: Handle<Type>,
        binding: &Option<Binding>,
    ) {
        if let Some(Binding::BuiltIn(built_in)) = *binding {
            let len = match module.types[ty].inner {
                TypeInner::Array { size: naga::ArraySize::Constant(len), .. } => len.get(),
                _ => 0,
            };
            return self.built_ins.push((built_in, len));
        }
        let (scalar, components) = match module.types[ty].inner {
            TypeInner::Struct { ref members, .. } => {
                return members
                    .iter()
                    .for_each(|it| self.collect(module, &it.name, it.ty, &it.binding));
            }
            TypeInner::Scalar(scalar) => (scalar, 1),
            TypeInner::Vector { size, scalar } => (scalar, size as u8),
            _ => return,
        };
        if let Some(Binding::Location {
            location,
            interpolation,
            sampling,
            blend_src,
            per_primitive,
        }) = *binding
        {
            self.varyings.push(Varying {
                name: name.clone().unwrap_or_default(),
                location,
                kind: scalar.kind,
                components,
                interpolation: Some((interpolation, sampling)),
                is_per_primitive: per_primitive,
                is_second_source: blend_src == Some(1),
            });
        }
    }
}
