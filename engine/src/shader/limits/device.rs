//! The device limits that wgpu would enforce on a pipeline. Raw pipelines rely on this check.

use crate::Result;
use crate::capabilities::Capabilities;
use crate::error::fault;
use crate::shader::{Interface, Slot, SlotKind};
use heddle_graph::Usage;
use wgpu::Features;

/// Pipeline variants keep a bit for each binding in a `u64`.
pub(in crate::shader) const MAX_BINDINGS: u32 = 64;

pub(in crate::shader) fn check(interface: &Interface, caps: &Capabilities) -> Result<()> {
    check_features(interface, caps.features)?;
    let mut tables = interface.slots.iter().filter(|slot| slot.is_table);
    tables
        .try_for_each(|slot| caps.check_table_features(matches!(slot.kind, SlotKind::Buffer(_))))?;
    let (slots, limits) = (&interface.slots, &caps.limits);
    let count = |is: fn(&Slot) -> bool| {
        slots.iter().filter(|slot| is(slot) && slot.element.is_none()).count() as u64
    };
    let uniforms = count(|slot| slot.usage == Usage::Uniform);
    // A table counts as its directory.
    let buffers = count(|slot| matches!(slot.kind, SlotKind::Buffer(_)) || slot.is_table);
    let sampled = count(|slot| matches!(slot.kind, SlotKind::Sampled { .. }) && !slot.is_table);
    let storage = count(|slot| matches!(slot.kind, SlotKind::Storage { .. }));
    let samplers = count(|slot| matches!(slot.kind, SlotKind::Sampler { .. }));
    let [x, y, z] = interface.workgroup.map(u64::from);

    let needs = [
        ("threads along a workgroup's x", x, limits.max_compute_workgroup_size_x),
        ("threads along a workgroup's y", y, limits.max_compute_workgroup_size_y),
        ("threads along a workgroup's z", z, limits.max_compute_workgroup_size_z),
        (
            "threads in a workgroup",
            (x * y).saturating_mul(z),
            limits.max_compute_invocations_per_workgroup,
        ),
        (
            "bytes of workgroup memory",
            interface.shared_bytes,
            limits.max_compute_workgroup_storage_size,
        ),
        (
            "bindings in arrays",
            slots.iter().filter(|slot| slot.element.is_some()).count() as u64,
            limits.max_binding_array_elements_per_shader_stage,
        ),
        ("uniform buffers", uniforms, limits.max_uniform_buffers_per_shader_stage),
        ("storage buffers", buffers - uniforms, limits.max_storage_buffers_per_shader_stage),
        ("sampled textures", sampled, limits.max_sampled_textures_per_shader_stage),
        ("storage textures", storage, limits.max_storage_textures_per_shader_stage),
        ("samplers", samplers, limits.max_samplers_per_shader_stage),
    ];
    check_draw(interface, caps)?;
    needs.into_iter().try_for_each(check_need)
}

/// The limits that hold for both stages of a draw together, as they do for one stage.
pub(in crate::shader) fn check_draw(interface: &Interface, caps: &Capabilities) -> Result<()> {
    let immediates = interface.immediates.as_ref().map_or(0, |it| it.bytes.into());
    check_need(("bindings", interface.slots.len() as u64, MAX_BINDINGS))?;
    check_need(("bytes of immediates", immediates, caps.limits.max_immediate_size))
}

pub(in crate::shader) fn check_need((what, needed, limit): (&str, u64, u32)) -> Result<()> {
    if needed > limit.into() {
        return Err(fault!(Limit, "the shader needs {needed} {what}, and the limit is {limit}"));
    }
    Ok(())
}

/// naga checks these too, but it never sees foreign SPIR-V.
fn check_features(interface: &Interface, features: Features) -> Result<()> {
    let mut needed = Features::empty();
    needed.set(Features::IMMEDIATES, interface.immediates.is_some());
    for slot in interface.slots.iter().filter(|slot| slot.element.is_some()) {
        needed |= match slot.kind {
            SlotKind::Buffer(_) if slot.usage == Usage::Uniform => Features::BUFFER_BINDING_ARRAY,
            SlotKind::Buffer(_) => {
                Features::BUFFER_BINDING_ARRAY | Features::STORAGE_RESOURCE_BINDING_ARRAY
            }
            SlotKind::Storage { .. } => {
                Features::TEXTURE_BINDING_ARRAY | Features::STORAGE_RESOURCE_BINDING_ARRAY
            }
            SlotKind::Sampled { .. } | SlotKind::Sampler { .. } => Features::TEXTURE_BINDING_ARRAY,
        };
    }
    match (needed - features).iter_names().next() {
        Some((name, _)) => Err(fault!(Unsupported, "the shader needs the device feature {name}")),
        None => Ok(()),
    }
}
