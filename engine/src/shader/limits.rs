//! The device limits that wgpu would enforce on a pipeline. Raw pipelines rely on this check.

use super::{Interface, Slot, SlotKind};
use crate::{Result, error::fault};
use heddle_graph::Usage;

/// Pipeline variants keep a bit for each binding in a `u64`.
const MAX_BINDINGS: u32 = 64;

pub(super) fn check(interface: &Interface, limits: &wgpu::Limits) -> Result<()> {
    let slots = &interface.slots;
    let count = |is: fn(&Slot) -> bool| slots.iter().filter(|slot| is(slot)).count() as u64;
    let span =
        |of: fn(&Slot) -> u32| slots.iter().map(|slot| u64::from(of(slot)) + 1).max().unwrap_or(0);
    let uniforms = count(|slot| slot.usage == Usage::Uniform);
    let buffers = count(|slot| matches!(slot.kind, SlotKind::Buffer(_)));
    let sampled = count(|slot| matches!(slot.kind, SlotKind::Sampled { .. }));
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
            workgroup_bytes(interface),
            limits.max_compute_workgroup_storage_size,
        ),
        ("bind groups", span(|slot| slot.at.group), limits.max_bind_groups),
        ("binding numbers", span(|slot| slot.at.binding), limits.max_bindings_per_bind_group),
        ("uniform buffers", uniforms, limits.max_uniform_buffers_per_shader_stage),
        ("storage buffers", buffers - uniforms, limits.max_storage_buffers_per_shader_stage),
        ("sampled textures", sampled, limits.max_sampled_textures_per_shader_stage),
        ("storage textures", storage, limits.max_storage_textures_per_shader_stage),
        ("samplers", samplers, limits.max_samplers_per_shader_stage),
    ];
    check_binding_count(interface)?;
    needs.into_iter().try_for_each(check_need)
}

pub(super) fn check_binding_count(interface: &Interface) -> Result<()> {
    check_need(("bindings", interface.slots.len() as u64, MAX_BINDINGS))
}

fn check_need((what, needed, limit): (&str, u64, u32)) -> Result<()> {
    if needed > limit.into() {
        return Err(fault!(Limit, "the shader needs {needed} {what}, and the limit is {limit}"));
    }
    Ok(())
}

fn workgroup_bytes(interface: &Interface) -> u64 {
    let module = &interface.parsed.module;
    let uses = interface.parsed.info.get_entry_point(0);
    (module.global_variables.iter())
        .filter(|(id, global)| {
            global.space == naga::AddressSpace::WorkGroup && !uses[*id].is_empty()
        })
        .map(|(_, global)| u64::from(module.types[global.ty].inner.size(module.to_ctx())))
        .map(|bytes| bytes.next_multiple_of(16))
        .sum()
}
