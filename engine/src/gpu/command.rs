//! What the executors record. Commands own what they touch, and equal commands do equal work.

use super::{
    BuildCommand, Descriptors, GpuBuffer, GpuTexture, HostUses, Place, RenderCommand, Slice,
    StampPage, Transfer,
};
use crate::Callback;
use crate::util::Shared;
use bevy_ecs::entity::Entity;
use heddle_graph::{Barrier, Usage};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Command {
    /// Starts a raw wave.
    Barrier(Barrier),
    /// A raw barrier between all work, at which these placed textures take over their memory.
    Claim(Box<[Shared<GpuTexture>]>),
    /// Zeroes some words, then makes what the frame copied to this staging memory visible to the host.
    ToHost(Box<(Vec<Slice>, Vec<Shared<GpuBuffer>>)>),
    /// Starts a tracked wave that is wide enough to pay for a compute pass of its own.
    NewPass,
    Dispatch(Shared<Descriptors>, Offsets, Workgroups),
    Transfer(Box<Transfer>),
    Render(Shared<RenderCommand>),
    Callback(Box<CallbackCommand>),
    Build(Box<BuildCommand>),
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
    /// A raw barrier between all work.
    pub(super) fn full_barrier() -> Command {
        let all = Usage::ALL.into_iter().collect();
        Command::Barrier(Barrier { before: all, after: all })
    }

    fn unlabelled(&self) -> &Command {
        if let Command::Labelled(labelled) = self { &labelled.1 } else { self }
    }

    /// The address of a dispatch's pipeline.
    pub fn pipeline(&self) -> Option<u64> {
        let Command::Dispatch(descriptors, ..) = self.unlabelled() else { return None };
        Some(descriptors.pipeline.address())
    }

    /// Whether it goes straight into each frame's own command buffer, or else may be replayed. It has no
    /// say if it only orders or times other work.
    ///
    /// Only a primary command buffer can begin a render pass, a download's target changes with each frame, and
    /// whether a build can refit depends on earlier frames.
    pub fn is_inline(&self) -> Option<bool> {
        match self.unlabelled() {
            Command::Render(_) | Command::Download(..) | Command::Build(_) => Some(true),
            Command::Dispatch(..) | Command::Transfer(_) | Command::Callback(_) => Some(false),
            _ => None,
        }
    }

    pub(super) fn build(&self) -> Option<&Shared<super::GpuBuild>> {
        if let Command::Build(command) = self.unlabelled() { Some(&command.build) } else { None }
    }

    /// What it does with objects that wgpu owns, if it is a raw dispatch or render pass.
    pub(super) fn host_uses(&self) -> Option<&HostUses> {
        match self.unlabelled() {
            Command::Dispatch(descriptors, ..) => Some(&descriptors.host_uses),
            Command::Render(render) => Some(&render.host_uses),
            _ => None,
        }
    }

    /// What a transfer or a download touches, other than the frame's staging memory for downloads.
    pub(super) fn transferred(&self) -> impl Iterator<Item = &Place> {
        let (transfer, source) = match self.unlabelled() {
            Command::Transfer(transfer) => (Some(transfer), None),
            Command::Download(source, _) => (None, Some(&**source)),
            _ => (None, None),
        };
        transfer.into_iter().flat_map(|it| it.places()).chain(source)
    }

    /// The address of each of those objects, with whether it is written.
    pub(super) fn transfer_accesses(&self) -> smallvec::SmallVec<[(u64, bool); 2]> {
        let mut accesses: smallvec::SmallVec<[_; 2]> =
            self.transferred().map(|it| (it.address(), false)).collect();
        if let (Command::Transfer(_), Some((_, writes))) = (self.unlabelled(), accesses.last_mut())
        {
            *writes = true;
        }
        accesses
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
