//! Render passes and their draws, which are kept in bundles so that an edit leaves most of them alone.

use super::{Call, Region};
use crate::gpu::{DrawCommand, Geometry, Stored, Targets};
use crate::util::{Shared, Unowned};
use bevy_ecs::entity::Entity;
use heddle_graph::{Effect, ResourceId};
use smallvec::SmallVec;
use std::sync::{Arc, Mutex, OnceLock};

/// One pass of the GPU over some targets.
#[derive(Clone)]
pub(crate) struct Render {
    pub targets: Targets<Region>,
    pub bundles: Vec<Shown>,
}

/// A bundle, less some of its draws.
#[derive(Clone)]
pub(crate) struct Shown {
    pub bundle: Shared<Bundle>,
    /// Whether each is left out, if any is. Those still count as using their resources.
    pub hidden: Option<Shared<Vec<bool>>>,
}

/// Up to a few hundred consecutive draws, which become one chunk of commands.
#[derive(Clone, Default)]
pub(crate) struct Bundle {
    pub draws: Vec<Arc<DrawCall>>,
    /// Those of their resources that [can move](super::Resource::can_move), each with how often they use it.
    pub movable: Vec<(ResourceId, u32)>,
}

/// One draw, whose geometry names its buffers by their indices among the inputs.
#[derive(Clone)]
pub(crate) struct DrawCall {
    pub pass: Entity,
    pub call: Call,
    pub geometry: Geometry<usize>,
    pub commands: KnownCommands,
}

/// Where some resources are: the address of each one's object, and its first byte there.
pub(crate) type Whereabouts = SmallVec<[[u64; 2]; 1]>;

/// The commands that have been made of a draw. A copy of the draw has none.
#[derive(Default)]
pub(crate) struct KnownCommands {
    /// The only one, if none of its resources can move.
    pub fixed: OnceLock<Shared<DrawCommand>>,
    /// Otherwise those that chunks still own, by where its movable resources were.
    pub moved: Mutex<SmallVec<[Located; 1]>>,
}

type Located = (Whereabouts, Unowned<DrawCommand>);

impl Clone for KnownCommands {
    fn clone(&self) -> Self {
        KnownCommands::default()
    }
}

impl Render {
    /// A pass with only these draws, which is no part of a longer list.
    pub fn of(targets: Targets<Region>, draws: Vec<Arc<DrawCall>>) -> Self {
        let regions = draws.iter().flat_map(|draw| draw.regions());
        let movable = regions.map(|region| (region.resource, 1)).collect();
        Render {
            targets,
            bundles: vec![Shown { bundle: Shared::new(Bundle { draws, movable }), hidden: None }],
        }
    }

    pub fn draws(&self) -> impl Iterator<Item = &Arc<DrawCall>> {
        self.bundles.iter().flat_map(|it| &it.bundle.draws)
    }

    /// The same with no trace of its hidden draws.
    pub fn without_hidden(&self) -> Self {
        let shown = self.bundles.iter().flat_map(|Shown { bundle, hidden }| {
            let is_shown = |&(index, _): &(usize, _)| hidden.as_ref().is_none_or(|it| !it[index]);
            bundle.draws.iter().enumerate().filter(is_shown).map(|it| it.1.clone())
        });
        Render::of(self.targets.clone(), shown.collect())
    }
}

impl DrawCall {
    pub fn new(pass: Entity, call: Call, geometry: Geometry<usize>) -> Arc<Self> {
        Arc::new(DrawCall { pass, call, geometry, commands: KnownCommands::default() })
    }

    pub fn regions(&self) -> impl Iterator<Item = &Region> {
        self.call.inputs.iter().filter_map(super::Input::region)
    }
}

impl Targets<Region> {
    pub fn each_access(&self, mut visit: impl FnMut(&Region, Effect)) {
        for attachment in self.attachments() {
            let effect = match attachment.stored {
                Stored::ReadOnly => Effect::Read,
                _ if attachment.is_cleared() => Effect::Overwrite,
                _ => Effect::Update,
            };
            visit(&attachment.target, effect);
            attachment.resolve.iter().for_each(|to| visit(to, Effect::Overwrite));
        }
    }
}
