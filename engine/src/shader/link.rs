//! Joins the entry points of a draw's stages into one interface.

use super::boundary::{Boundary, Varying};
use super::interface::Pointer;
use super::{Code, Interface, Parsed, fingerprint, front, immediates, limits};
use crate::Result;
use crate::capabilities::Capabilities;
use crate::error::fault;
use heddle_graph::Usage;
use naga::{Binding, BuiltIn, TypeInner};
use std::sync::Arc;
use wgpu::{DownlevelFlags, Features, PrimitiveTopology};

/// The stages of a draw.
pub(crate) struct Link {
    pub interface: Arc<Interface>,
    pub inputs: Vec<Varying>,
    pub outputs: Vec<Varying>,
    pub has_fragment: bool,
    pub writes_depth: bool,
    /// Whether the fragment stage has a second output for blending.
    pub has_second_source: bool,
    /// What its mesh shader makes, if it has one.
    pub topology: Option<PrimitiveTopology>,
    /// Whether one more value can pass between the stages, as the size of a point must.
    has_spare_varying: bool,
    needs_triangles: bool,
}

impl Link {
    /// `first` is a vertex or a mesh stage.
    pub fn new(
        caps: &Capabilities,
        first: &Interface,
        [task, fragment]: [Option<&Interface>; 2],
    ) -> Result<Link> {
        let is_mesh = first.stages[0].kind == naga::ShaderStage::Mesh;
        let vertex_writes = is_mesh || caps.features.contains(Features::VERTEX_WRITABLE_STORAGE);
        check_writes(first, vertex_writes, "vertex", "VERTEX_WRITABLE_STORAGE")?;
        let (mut interface, [mut read, mut written]) = (first.clone(), <[Boundary; 2]>::default());
        if let Some(fragment) = fragment {
            let writes = caps.downlevel.contains(DownlevelFlags::FRAGMENT_WRITABLE_STORAGE);
            check_writes(fragment, writes, "fragment", "FRAGMENT_WRITABLE_STORAGE")?;
            [read, written] = fragment.stages[0].boundaries()?;
            if first.follows_interpolation {
                interpolate_like(caps, &mut interface, &read.varyings)?;
            }
        }
        let [inputs, given] = interface.stages[0].boundaries()?;
        given.check_supplies(&read)?;
        if is_mesh
            && fragment.is_some()
            && given.has(BuiltIn::PrimitiveIndex) != read.has(BuiltIn::PrimitiveIndex)
        {
            return Err(fault!(
                Shader,
                "the mesh and fragment shaders must both have `primitive_index`, or neither"
            ));
        }
        if let [Some(taken), given] = [Some(first), task].map(|it| it?.payload_bytes())
            && given != Some(taken)
        {
            return Err(fault!(
                Shader,
                "the mesh shader takes a payload of {taken} bytes, and the task shader gives {}",
                given.unwrap_or(0)
            ));
        }
        task.into_iter().chain(fragment).try_for_each(|it| join(caps, &mut interface, it))?;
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
        let is_per_vertex = |it: &Varying| {
            matches!(it.interpolation, Some((Some(naga::Interpolation::PerVertex), _)))
        };
        let topology =
            first.stages[0].entry_point().and_then(|it| it.mesh_info.as_ref()).map(|it| {
                match it.topology {
                    naga::MeshOutputTopology::Points => PrimitiveTopology::PointList,
                    naga::MeshOutputTopology::Lines => PrimitiveTopology::LineList,
                    naga::MeshOutputTopology::Triangles => PrimitiveTopology::TriangleList,
                }
            });
        Ok(Link {
            inputs: inputs.varyings,
            has_fragment: fragment.is_some(),
            writes_depth: written.has(BuiltIn::FragDepth),
            has_second_source: written.varyings.iter().any(|it| it.is_second_source),
            has_spare_varying: given.spare_varyings(caps, &read)? > 0,
            needs_triangles: read.varyings.iter().any(is_per_vertex),
            outputs: written.varyings,
            topology,
            interface: Arc::new(interface),
        })
    }

    pub fn check_topology(&self, topology: PrimitiveTopology) -> Result<()> {
        if topology == PrimitiveTopology::PointList && !self.has_spare_varying {
            return Err(fault!(
                Limit,
                "the vertex shader gives so many values that none is left for a point's size"
            ));
        }
        if let (PrimitiveTopology::PointList, Code::Spirv(code)) =
            (topology, &self.interface.stages[0].code)
            && !code.writes_point_size()
        {
            return Err(fault!(Shader, "it draws points, and its SPIR-V doesn't write their size")
                .help("set `gl_PointSize` to 1"));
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

/// Adds another stage, and its slots by name. Two shaders that were written apart may use the same
/// numbers for different things, so those of the other stage are replaced.
fn join(caps: &Capabilities, both: &mut Interface, other: &Interface) -> Result<()> {
    let mismatch = |name: &str| {
        fault!(Binding, "the draw's shaders give it different types")
            .at_binding(name)
            .help("rename it in one of them")
    };
    let mut indices = Vec::new();
    for slot in &other.slots {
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
    let mut shift = 0;
    both.immediates = match (both.immediates.take(), &other.immediates) {
        (Some(first), Some(second)) => {
            let joined;
            (joined, shift) = first.joined(second).map_err(mismatch)?;
            Some(Arc::new(joined))
        }
        (first, second) => first.or(second.clone()),
    };
    both.pointers.extend(
        other.pointers.iter().map(|it| Pointer { offset: it.offset + shift, ..it.clone() }),
    );
    both.uses_addresses |= other.uses_addresses;
    let renumber = |parsed: &Parsed| {
        let mut new = parsed.clone();
        for (_, global) in new.module.global_variables.iter_mut() {
            let slot = other.slots.iter().position(|slot| global.binding == Some(slot.at));
            global.binding = slot.map(|slot| both.slots[indices[slot]].at).or(global.binding);
        }
        if shift > 0 { revalidate(caps, immediates::shift(new.module, shift)) } else { Ok(new) }
    };
    let stages = other.rewritten(renumber, |code| code.joined(&indices, shift))?;
    both.stages.extend(stages);
    both.samplings.extend(
        other.samplings.iter().map(|&(texture, sampler)| (indices[texture], indices[sampler])),
    );
    let names: Vec<_> = other
        .declared
        .names
        .iter()
        .filter(|it| !both.declared.names.contains(it))
        .cloned()
        .collect();
    both.declared.names.extend(names);
    both.declared.tolerated.extend_from_slice(&other.declared.tolerated);
    both.fingerprint = fingerprint((both.fingerprint, other.fingerprint));
    Ok(())
}

/// Gives the vertex stage's outputs the interpolation of the inputs that `read` them.
fn interpolate_like(caps: &Capabilities, vertex: &mut Interface, read: &[Varying]) -> Result<()> {
    let Code::Naga { parsed, .. } = &mut vertex.stages[0].code else { return Ok(()) };
    let mut module = parsed.module.clone();
    let Some(result) = &mut module.entry_points[0].function.result else { return Ok(()) };
    let mut ty = module.types[result.ty].clone();
    let TypeInner::Struct { members, .. } = &mut ty.inner else { return Ok(()) };
    for member in members {
        if let Some(Binding::Location { location, interpolation, sampling, .. }) =
            &mut member.binding
            && let Some(input) = read.iter().find(|input| input.location == *location)
            && module.types[member.ty].inner.scalar_kind() == Some(input.kind)
            && let Some(wanted) = input.interpolation
        {
            (*interpolation, *sampling) = wanted;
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
    *parsed = Arc::new(revalidate(caps, module)?);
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
