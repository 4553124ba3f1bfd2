//! Joins a vertex and a fragment entry point into one interface.

use super::{Code, Interface, Parsed, fingerprint, front, immediates, limits};
use crate::Result;
use crate::capabilities::Capabilities;
use crate::error::fault;
use heddle_graph::Usage;
use naga::{Binding, BuiltIn, Handle, ScalarKind, Type, TypeInner};
use std::sync::Arc;
use wgpu::{DownlevelFlags, Features};

/// The two stages of a draw.
pub(crate) struct Link {
    pub interface: Arc<Interface>,
    pub inputs: Vec<Varying>,
    pub outputs: Vec<Varying>,
    pub has_fragment: bool,
    pub writes_depth: bool,
    /// Whether the fragment stage has a second output for blending.
    pub has_second_source: bool,
    /// Whether one more value can pass between the stages, as the size of a point must.
    has_spare_varying: bool,
    needs_triangles: bool,
}

/// A value that enters or leaves a stage at a `@location`.
pub(crate) struct Varying {
    pub name: String,
    pub location: u32,
    pub kind: ScalarKind,
    pub components: u8,
    interpolation: (Option<naga::Interpolation>, Option<naga::Sampling>),
    is_second_source: bool,
}

/// All that enters or leaves a stage.
#[derive(Default)]
struct Boundary {
    varyings: Vec<Varying>,
    /// Each with how many numbers it has, if it is an array.
    built_ins: Vec<(BuiltIn, u32)>,
}

impl Link {
    pub fn new(
        caps: &Capabilities,
        vertex: &Interface,
        fragment: Option<&Interface>,
    ) -> Result<Link> {
        let vertex_writes = caps.features.contains(Features::VERTEX_WRITABLE_STORAGE);
        check_writes(vertex, vertex_writes, "vertex", "VERTEX_WRITABLE_STORAGE")?;
        let (mut interface, [mut read, mut written]) = (vertex.clone(), <[Boundary; 2]>::default());
        if let Some(fragment) = fragment {
            let writes = caps.downlevel.contains(DownlevelFlags::FRAGMENT_WRITABLE_STORAGE);
            check_writes(fragment, writes, "fragment", "FRAGMENT_WRITABLE_STORAGE")?;
            (read, written) = (inputs(parsed(fragment)), outputs(parsed(fragment)));
            if vertex.follows_interpolation {
                interpolate_like(caps, &mut interface, &read.varyings)?;
            }
            check_varyings(&outputs(parsed(&interface)).varyings, &read.varyings)?;
            join(caps, &mut interface, fragment)?;
        }
        limits::check_draw(&interface, caps)?;
        let limit = caps.limits.max_color_attachments;
        if let Some(Varying { location, .. }) =
            written.varyings.iter().find(|it| it.location >= limit)
        {
            return Err(fault!(
                Limit,
                "the fragment shader has an output at location {location}, and the device has {limit} colour targets"
            ));
        }
        let is_per_vertex =
            |it: &Varying| it.interpolation.0 == Some(naga::Interpolation::PerVertex);
        Ok(Link {
            inputs: inputs(parsed(vertex)).varyings,
            has_fragment: fragment.is_some(),
            writes_depth: written.built_ins.iter().any(|it| it.0 == BuiltIn::FragDepth),
            has_second_source: written.varyings.iter().any(|it| it.is_second_source),
            has_spare_varying: spare_varyings(caps, &outputs(parsed(vertex)), &read)? > 0,
            needs_triangles: read.varyings.iter().any(is_per_vertex),
            outputs: written.varyings,
            interface: Arc::new(interface),
        })
    }

    pub fn check_topology(&self, topology: wgpu::PrimitiveTopology) -> Result<()> {
        if topology == wgpu::PrimitiveTopology::PointList && !self.has_spare_varying {
            return Err(fault!(
                Limit,
                "the vertex shader gives so many values that none is left for a point's size"
            ));
        }
        if self.needs_triangles && !topology.is_triangles() {
            return Err(fault!(
                Shader,
                "the fragment shader takes a value of each vertex, so it can only draw triangles"
            ));
        }
        Ok(())
    }
}

/// How many more values the vertex stage could give. It counts them by WebGPU's rules.
fn spare_varyings(caps: &Capabilities, given: &Boundary, taken: &Boundary) -> Result<u32> {
    let limit = caps.limits.max_inter_stage_shader_variables;
    let clips = given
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
        given.varyings.iter().map(|it| it.location.saturating_add(1)).max().unwrap_or(0);
    let needed =
        locations.saturating_add(clips).max(taken.varyings.len() as u32 + built_ins.sum::<u32>());
    if needed > limit {
        return Err(fault!(
            Limit,
            "the shaders need {needed} locations between their stages, and the limit is {limit}"
        ));
    }
    Ok(limit - given.varyings.len() as u32 - clips)
}

fn parsed(stage: &Interface) -> &Parsed {
    match &stage.code {
        Code::Naga { stages, .. } => &stages[0],
        Code::Spirv(_) => unreachable!("only compute entry points are taken from SPIR-V"),
    }
}

/// Adds the fragment stage's slots by name. Two shaders that were written apart may use the same
/// numbers for different things, so those of the fragment stage are replaced.
fn join(caps: &Capabilities, both: &mut Interface, fragment: &Interface) -> Result<()> {
    let mismatch = |name: &str| {
        fault!(Binding, "the vertex and fragment shaders give it different types")
            .at_binding(name)
            .help("rename it in one of them")
    };
    let mut indices = Vec::new();
    for slot in &fragment.slots {
        let index =
            both.slots.iter().position(|known| known.name == slot.name).unwrap_or(both.slots.len());
        match both.slots.get_mut(index) {
            Some(known)
                if (&known.kind, known.usage, known.element, known.is_table)
                    != (&slot.kind, slot.usage, slot.element, slot.is_table) =>
            {
                return Err(mismatch(&slot.name));
            }
            Some(known) => {
                known.stages |= slot.stages;
                known.effect = known.effect.and(slot.effect);
                known.is_measured |= slot.is_measured;
            }
            None => {
                let first = index - slot.element.map_or(0, |(index, _)| index as usize);
                both.slots.push(super::Slot {
                    at: naga::ResourceBinding { group: u32::MAX, binding: first as u32 },
                    ..slot.clone()
                });
            }
        }
        indices.push(index);
    }
    let mut renumbered = parsed(fragment).clone();
    for (_, global) in renumbered.module.global_variables.iter_mut() {
        let slot = fragment.slots.iter().position(|slot| global.binding == Some(slot.at));
        global.binding = slot.map(|slot| both.slots[indices[slot]].at).or(global.binding);
    }
    both.immediates = match (both.immediates.take(), &fragment.immediates) {
        (Some(first), Some(second)) => {
            let (joined, shift) = first.joined(second).map_err(mismatch)?;
            if shift > 0 {
                renumbered = revalidate(caps, immediates::shift(renumbered.module, shift))?;
            }
            Some(Arc::new(joined))
        }
        (first, second) => first.or(second.clone()),
    };
    if let (Code::Naga { stages, checked }, Code::Naga { checked: also, .. }) =
        (&mut both.code, &fragment.code)
    {
        stages.push(Arc::new(renumbered));
        *checked |= also;
    }
    both.samplings.extend(
        fragment.samplings.iter().map(|&(texture, sampler)| (indices[texture], indices[sampler])),
    );
    let names: Vec<_> = fragment
        .declared
        .names
        .iter()
        .filter(|it| !both.declared.names.contains(it))
        .cloned()
        .collect();
    both.declared.names.extend(names);
    both.declared.tolerated.extend_from_slice(&fragment.declared.tolerated);
    both.fingerprint = fingerprint((both.fingerprint, fragment.fingerprint));
    Ok(())
}

/// Gives the vertex stage's outputs the interpolation of the inputs that `read` them.
fn interpolate_like(caps: &Capabilities, vertex: &mut Interface, read: &[Varying]) -> Result<()> {
    let mut module = parsed(vertex).module.clone();
    let Some(result) = &mut module.entry_points[0].function.result else { return Ok(()) };
    let mut ty = module.types[result.ty].clone();
    let TypeInner::Struct { members, .. } = &mut ty.inner else { return Ok(()) };
    for member in members {
        if let Some(Binding::Location { location, interpolation, sampling, .. }) =
            &mut member.binding
            && let Some(input) = read.iter().find(|input| input.location == *location)
            && module.types[member.ty].inner.scalar_kind() == Some(input.kind)
        {
            (*interpolation, *sampling) = input.interpolation;
        }
    }
    let old = std::mem::replace(&mut result.ty, module.types.insert(ty, naga::Span::UNDEFINED));
    let new = result.ty;
    if new == old {
        return Ok(());
    }
    for (_, expression) in module.entry_points[0].function.expressions.iter_mut() {
        if let naga::Expression::Compose { ty, .. } = expression
            && *ty == old
        {
            *ty = new;
        }
    }
    if let Code::Naga { stages, .. } = &mut vertex.code {
        stages[0] = Arc::new(revalidate(caps, module)?);
    }
    Ok(())
}

fn revalidate(caps: &Capabilities, module: naga::Module) -> Result<Parsed> {
    front::validate(caps, module).map_err(|error| {
        fault!(Shader, "the stages can't be joined: {}", front::explain(error.as_inner()))
    })
}

fn check_writes(stage: &Interface, allowed: bool, name: &str, feature: &str) -> Result<()> {
    match stage.slots.iter().find(|slot| slot.usage == Usage::ShaderWrite && !allowed) {
        Some(slot) => Err(fault!(
            Unsupported,
            "it is writable in a {name} shader, and the device lacks {feature}"
        )
        .at_binding(&slot.name)
        .help("declare it with `read`")),
        None => Ok(()),
    }
}

fn check_varyings(written: &[Varying], read: &[Varying]) -> Result<()> {
    let is_written = |input: &&Varying| {
        written.iter().any(|it| {
            (it.location, it.kind, it.components, it.interpolation)
                == (input.location, input.kind, input.components, input.interpolation)
        })
    };
    match read.iter().find(|input| !is_written(input)) {
        Some(Varying { name, location, .. }) => Err(fault!(
            Shader,
            "the fragment shader takes `{name}` at location {location}, and the vertex shader gives nothing of its type and interpolation there"
        )),
        None => Ok(()),
    }
}

fn inputs(stage: &Parsed) -> Boundary {
    let mut found = Boundary::default();
    for argument in &stage.module.entry_points[0].function.arguments {
        collect(&stage.module, &argument.name, argument.ty, &argument.binding, &mut found);
    }
    found
}

fn outputs(stage: &Parsed) -> Boundary {
    let mut found = Boundary::default();
    if let Some(result) = &stage.module.entry_points[0].function.result {
        collect(&stage.module, &None, result.ty, &result.binding, &mut found);
    }
    found
}

fn collect(
    module: &naga::Module,
    name: &Option<String>,
    ty: Handle<Type>,
    binding: &Option<Binding>,
    found: &mut Boundary,
) {
    if let Some(Binding::BuiltIn(built_in)) = *binding {
        let len = match module.types[ty].inner {
            TypeInner::Array { size: naga::ArraySize::Constant(len), .. } => len.get(),
            _ => 0,
        };
        return found.built_ins.push((built_in, len));
    }
    let (scalar, components) = match module.types[ty].inner {
        TypeInner::Struct { ref members, .. } => {
            return members
                .iter()
                .for_each(|it| collect(module, &it.name, it.ty, &it.binding, found));
        }
        TypeInner::Scalar(scalar) => (scalar, 1),
        TypeInner::Vector { size, scalar } => (scalar, size as u8),
        _ => return,
    };
    if let Some(Binding::Location { location, interpolation, sampling, blend_src, .. }) = *binding {
        found.varyings.push(Varying {
            name: name.clone().unwrap_or_default(),
            location,
            kind: scalar.kind,
            components,
            interpolation: (interpolation, sampling),
            is_second_source: blend_src == Some(1),
        });
    }
}
