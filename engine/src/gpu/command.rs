//! What the executors record. Commands own what they touch, and equal commands do equal work.

use super::{
    Bound, Descriptors, GpuBuffer, GpuTexture, Place, RenderCommand, Slice, StampPage, Transfer,
};
use crate::Callback;
use crate::util::Shared;
use bevy_ecs::entity::Entity;
use heddle_graph::Barrier;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Command {
    /// Starts a raw wave.
    Barrier(Barrier),
    /// A raw barrier between all work, at which these placed textures take over their memory.
    Claim(Box<[Shared<GpuTexture>]>),
    /// Has wgpu put textures in the state that raw commands expect.
    Rest(Box<[Shared<GpuTexture>]>),
    /// Zeroes some words, then makes what the frame copied to this staging memory visible to the host.
    ToHost(Box<(Vec<Slice>, Vec<Shared<GpuBuffer>>)>),
    /// Starts a tracked wave that is wide enough to pay for a compute pass of its own.
    NewPass,
    Dispatch(Shared<Descriptors>, Offsets, Workgroups),
    Transfer(Box<Transfer>),
    Render(Box<RenderCommand>),
    Callback(Box<CallbackCommand>),
    /// Copies to the frame's staging memory of this index.
    Download(Box<Place>, usize),
    /// Notes when all earlier commands have finished, at this index.
    Stamp(Shared<StampPage>, u32),
    /// Copies this many of a page's stamps to its buffer.
    Resolve(Shared<StampPage>, u32),
    /// A dispatch, a transfer or a download, under a name for debuggers.
    Labelled(Box<(Box<str>, Command)>),
    /// Holds the place of a pass that has nothing to do for now.
    Nothing,
}

/// What is added to the offsets of a kernel's [dynamic slots](super::Pipeline::dynamic), in order;
/// and then its immediates.
pub(crate) type Offsets = smallvec::SmallVec<[u32; 4]>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Workgroups {
    Direct([u32; 3]),
    Indirect(Box<Slice>),
}

impl Command {
    fn unlabelled(&self) -> &Command {
        if let Command::Labelled(labelled) = self { &labelled.1 } else { self }
    }

    /// The address of a dispatch's pipeline.
    pub fn pipeline(&self) -> Option<u64> {
        let Command::Dispatch(descriptors, ..) = self.unlabelled() else { return None };
        Some(descriptors.pipeline.address())
    }

    /// For a command of a raw wave.
    pub fn each_texture(&self, mut visit: impl FnMut(&Shared<GpuTexture>)) {
        let mut visit_place = |place: &Place| {
            if let Place::Texture(texels) = place {
                visit(&texels.texture);
            }
        };
        match self.unlabelled() {
            Command::Dispatch(descriptors, ..) => {
                for bound in &descriptors.bound {
                    if let Bound::Place(place) = bound {
                        visit_place(place);
                    }
                }
            }
            Command::Transfer(transfer) => match &**transfer {
                Transfer::Copy { from, to, .. } => [from, to].into_iter().for_each(visit_place),
                Transfer::Fill { target, .. } => visit_place(target),
            },
            _ => {}
        }
    }
}

/// A callback, and what its errors call it.
pub(crate) struct HostPass {
    pub callback: Callback,
    pub entity: Entity,
    pub label: String,
}

/// A call of the host's own recording code.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct CallbackCommand {
    pub pass: Shared<HostPass>,
    /// In the order declared.
    pub places: Vec<Place>,
    /// For debuggers.
    pub label: Option<Box<str>>,
}
