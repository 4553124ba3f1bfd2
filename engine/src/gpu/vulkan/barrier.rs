//! Raw barriers, and the stages and accesses on each side of one.

use super::record::Recorder;
use crate::gpu::{GpuTexture, Texels};
use crate::util::Shared;
use ash::vk::{self, AccessFlags as Access, ImageLayout, PipelineStageFlags as Stage};
use heddle_graph::{Usage, Usages};

/// One side of a barrier.
#[derive(Clone, Copy, Default)]
pub(super) struct Scope {
    stages: Stage,
    reads: Access,
    writes: Access,
}

impl Scope {
    pub const HOST: Scope =
        Scope { stages: Stage::HOST, reads: Access::HOST_READ, writes: Access::empty() };

    pub const EVERYTHING: Scope = Scope {
        stages: Stage::ALL_COMMANDS,
        reads: Access::MEMORY_READ,
        writes: Access::MEMORY_WRITE,
    };

    /// It always has the compute stage, through which each barrier is chained to the one before. It has the
    /// stages of draws only if there is a render pass on this side, since that always has an attachment.
    pub fn of(usages: Usages) -> Scope {
        let shaders = match usages.contains(Usage::Attachment) {
            true => Stage::COMPUTE_SHADER | Stage::VERTEX_SHADER | Stage::FRAGMENT_SHADER,
            false => Stage::COMPUTE_SHADER,
        };
        let mut scope = Scope { stages: shaders, ..Scope::default() };
        for usage in usages.iter() {
            let none = Access::empty();
            let (stages, reads, writes) = match usage {
                Usage::Uniform => (shaders, Access::UNIFORM_READ, none),
                Usage::ShaderRead => (shaders, Access::SHADER_READ, none),
                Usage::ShaderWrite => (shaders, Access::SHADER_READ, Access::SHADER_WRITE),
                Usage::Indirect => (Stage::DRAW_INDIRECT, Access::INDIRECT_COMMAND_READ, none),
                Usage::CopySource => (Stage::TRANSFER, Access::TRANSFER_READ, none),
                Usage::CopyTarget => (Stage::TRANSFER, none, Access::TRANSFER_WRITE),
                Usage::Vertex => (Stage::VERTEX_INPUT, Access::VERTEX_ATTRIBUTE_READ, none),
                Usage::Index => (Stage::VERTEX_INPUT, Access::INDEX_READ, none),
                Usage::Attachment => (
                    Stage::EARLY_FRAGMENT_TESTS
                        | Stage::LATE_FRAGMENT_TESTS
                        | Stage::COLOR_ATTACHMENT_OUTPUT,
                    Access::COLOR_ATTACHMENT_READ | Access::DEPTH_STENCIL_ATTACHMENT_READ,
                    Access::COLOR_ATTACHMENT_WRITE | Access::DEPTH_STENCIL_ATTACHMENT_WRITE,
                ),
            };
            scope = Scope {
                stages: scope.stages | stages,
                reads: scope.reads | reads,
                writes: scope.writes | writes,
            };
        }
        scope
    }
}

impl Recorder<'_> {
    /// A barrier between all work, which also takes each texture from the first layout to the second.
    pub(super) fn full_barrier<'a>(
        &self,
        changes: impl IntoIterator<Item = (&'a Shared<GpuTexture>, [ImageLayout; 2])>,
    ) {
        let images = changes.into_iter().map(|(texture, [old, new])| {
            vk::ImageMemoryBarrier::default()
                .src_access_mask(Scope::EVERYTHING.writes)
                .dst_access_mask(Scope::EVERYTHING.reads | Scope::EVERYTHING.writes)
                .old_layout(old)
                .new_layout(new)
                .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .image(texture.handle())
                .subresource_range(
                    Texels::whole(texture).subresources(self.context.aspects(texture.shape.format)),
                )
        });
        self.barrier(Scope::EVERYTHING, Scope::EVERYTHING, &images.collect::<Vec<_>>());
    }

    pub(super) fn barrier(&self, before: Scope, after: Scope, images: &[vk::ImageMemoryBarrier]) {
        let memory = vk::MemoryBarrier::default()
            .src_access_mask(before.writes)
            .dst_access_mask(after.reads | after.writes);
        let (device, flags) = (&self.context.device, vk::DependencyFlags::empty());
        let [before, after] = [before, after].map(|it| {
            match self.context.meshes.is_some() && it.stages.contains(Stage::VERTEX_SHADER) {
                true => it.stages | Stage::TASK_SHADER_EXT | Stage::MESH_SHADER_EXT,
                false => it.stages,
            }
        });
        // SAFETY: each access belongs to a stage of its scope, and wgpu's queue has them all.
        unsafe {
            device.cmd_pipeline_barrier(self.buffer, before, after, flags, &[memory], &[], images)
        };
    }
}
