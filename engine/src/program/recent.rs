//! The runs of the last few frames, for a graph that changes only by its objects coming round: the copies
//! of a history, the buffers of a swap, or the textures that a host takes turns with.

use crate::gpu::Chunk;
use crate::util::Shared;
use heddle_graph::ResourceId;
use std::sync::Arc;

/// Runs keep their imports alive, so they are forgotten once they have gone unused for this many frames.
const FRAMES_KEPT: u64 = 8;

/// A program's runs, by the objects of its volatile resources.
#[derive(Default)]
pub(super) struct RecentRuns {
    known: Vec<Known>,
    frame: u64,
}

/// The runs own the objects that they use, so no other has one of those addresses meanwhile.
struct Known {
    objects: Vec<(ResourceId, u64)>,
    runs: Arc<[Shared<Chunk>]>,
    last_frame: u64,
}

impl RecentRuns {
    /// Returns whether some objects have stopped coming round. All runs are then forgotten, as after an edit.
    pub fn begin_frame(&mut self, is_edited: bool) -> bool {
        self.frame += 1;
        let has_expired = self.known.iter().any(|it| self.frame > it.last_frame + FRAMES_KEPT);
        if is_edited || has_expired {
            self.known.clear();
        }
        has_expired
    }

    pub fn find(&mut self, objects: &[(ResourceId, u64)]) -> Option<Arc<[Shared<Chunk>]>> {
        let known = self.known.iter_mut().find(|it| it.objects == objects)?;
        known.last_frame = self.frame;
        Some(known.runs.clone())
    }

    pub fn add(&mut self, objects: &[(ResourceId, u64)], runs: &Arc<[Shared<Chunk>]>) {
        self.known.push(Known {
            objects: objects.to_vec(),
            runs: runs.clone(),
            last_frame: self.frame,
        });
    }
}
