//! The device limits that wgpu would enforce on a pipeline. Raw pipelines rely on this check.

use crate::Result;
use crate::capabilities::Capabilities;
use crate::error::fault;
use crate::shader::{Interface, Slot, SlotKind};
use heddle_graph::Usage;
use naga::ShaderStage;
use wgpu::Features;

/// Pipeline variants keep a bit for each binding in a `u64`.
pub(crate) const MAX_BINDINGS: u32 = 64;

/// wgpu has no limit for this. Every Vulkan device with mesh shaders allows so much, with the payload counted.
const MAX_MESH_SHARED_BYTES: u32 = 28_672;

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
    let structures = count(|slot| slot.kind == SlotKind::Structure);
    let [x, y, z] = interface.workgroup.map(u64::from);
    let (sides, threads, shared_bytes) = match interface.stages[0].kind {
        ShaderStage::Task => (
            [limits.max_task_invocations_per_dimension; 3],
            limits.max_task_invocations_per_workgroup,
            MAX_MESH_SHARED_BYTES,
        ),
        ShaderStage::Mesh => (
            [limits.max_mesh_invocations_per_dimension; 3],
            limits.max_mesh_invocations_per_workgroup,
            MAX_MESH_SHARED_BYTES,
        ),
        _ => (
            [
                limits.max_compute_workgroup_size_x,
                limits.max_compute_workgroup_size_y,
                limits.max_compute_workgroup_size_z,
            ],
            limits.max_compute_invocations_per_workgroup,
            limits.max_compute_workgroup_storage_size,
        ),
    };
    let mesh = interface.stages[0].entry_point().and_then(|it| it.mesh_info.as_ref());
    let (vertices, primitives) = mesh.map_or((0, 0), |it| (it.max_vertices, it.max_primitives));
    let payload_bytes = interface.payload_bytes().unwrap_or(0).into();

    let needs = [
        ("threads along a workgroup's x", x, sides[0]),
        ("threads along a workgroup's y", y, sides[1]),
        ("threads along a workgroup's z", z, sides[2]),
        ("threads in a workgroup", (x * y).saturating_mul(z), threads),
        (
            "bytes of workgroup memory",
            interface.shared_bytes.saturating_add(payload_bytes),
            shared_bytes,
        ),
        ("vertices in a mesh", vertices.into(), limits.max_mesh_output_vertices),
        ("primitives in a mesh", primitives.into(), limits.max_mesh_output_primitives),
        ("bytes of payload", payload_bytes, limits.max_task_payload_size),
        (
            "acceleration structures",
            structures,
            limits.max_acceleration_structures_per_shader_stage,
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
            SlotKind::Sampled { .. } | SlotKind::Sampler { .. } | SlotKind::Structure => {
                Features::TEXTURE_BINDING_ARRAY
            }
        };
    }
    match (needed - features).iter_names().next() {
        Some((name, _)) => Err(fault!(Unsupported, "the shader needs the device feature {name}")),
        None => Ok(()),
    }
}
