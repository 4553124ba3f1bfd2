//! The device's limits on the descriptors of one raw pipeline.
//!
//! wgpu's limit on arrays of bindings is for sets that can be updated after they are bound. Raw sets
//! are ordinary ones, so their arrays count against the same limits as single bindings.

use super::Context;
use crate::Result;
use crate::error::fault;
use crate::shader::{Slot, SlotKind};
use heddle_graph::Usage;

/// Every device allows this many descriptors in one set.
const MAX_SET_DESCRIPTORS: u32 = 1024;

/// How many descriptors of one kind a shader has, and how many the device allows.
struct Need {
    kind: &'static str,
    count: u32,
    limit: u32,
}

impl Context {
    pub(super) fn check_descriptors(&self, slots: &[Slot]) -> Result<()> {
        let excess = self.descriptor_needs(slots).into_iter().find(|it| it.count > it.limit);
        let Some(Need { kind, count, limit }) = excess else { return Ok(()) };
        let error = fault!(
            Limit,
            "the shader needs {count} {kind}, with each element of an array counted, and the limit is {limit}"
        );
        Err(error.help("bind fewer, or use the portable executor, whose arrays may be longer"))
    }

    /// How many copies of these slots one pipeline can have. None if there are no slots.
    pub(super) fn max_copies(&self, slots: &[Slot]) -> Option<u32> {
        self.descriptor_needs(slots).iter().filter_map(|it| it.limit.checked_div(it.count)).min()
    }

    fn descriptor_needs(&self, slots: &[Slot]) -> [Need; 6] {
        let need = |kind, is: fn(&Slot) -> bool, per_stage: u32, per_set| Need {
            kind,
            count: slots.iter().filter(|slot| is(slot)).count() as u32,
            limit: per_stage.min(per_set),
        };
        let limits = &self.limits;
        [
            need(
                "uniform buffers",
                |slot| slot.usage == Usage::Uniform && matches!(slot.kind, SlotKind::Buffer(_)),
                limits.max_per_stage_descriptor_uniform_buffers,
                limits.max_descriptor_set_uniform_buffers,
            ),
            need(
                "storage buffers",
                |slot| slot.usage != Usage::Uniform && matches!(slot.kind, SlotKind::Buffer(_)),
                limits.max_per_stage_descriptor_storage_buffers,
                limits.max_descriptor_set_storage_buffers,
            ),
            need(
                "sampled textures",
                |slot| matches!(slot.kind, SlotKind::Sampled { .. }),
                limits.max_per_stage_descriptor_sampled_images,
                limits.max_descriptor_set_sampled_images,
            ),
            need(
                "storage textures",
                |slot| matches!(slot.kind, SlotKind::Storage { .. }),
                limits.max_per_stage_descriptor_storage_images,
                limits.max_descriptor_set_storage_images,
            ),
            need(
                "samplers",
                |slot| matches!(slot.kind, SlotKind::Sampler { .. }),
                limits.max_per_stage_descriptor_samplers,
                limits.max_descriptor_set_samplers,
            ),
            need(
                "buffers and textures",
                |slot| !matches!(slot.kind, SlotKind::Sampler { .. }),
                limits.max_per_stage_resources,
                MAX_SET_DESCRIPTORS,
            ),
        ]
    }
}
