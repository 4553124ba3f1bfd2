//! The live steps whose results each frame sends to the host: readbacks, and the verdicts of guards.

use super::Builder;
use crate::ir::{DispatchSize, Lowered, Op, VERDICTS_PER_PAGE};
use bevy_ecs::entity::Entity;
use heddle_graph::StepHandle;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The guards of one page of verdicts, by index, each with its pass and what errors call that.
pub(crate) type Guards = Arc<BTreeMap<usize, (Entity, Arc<str>)>>;

/// What a program's frames have to fetch.
#[derive(Default)]
pub(crate) struct Results {
    /// In program order, which is that of their staging buffers.
    pub downloads: Vec<StepHandle>,
    /// By page.
    pub guards: BTreeMap<usize, Guards>,
    download_indices: FxHashMap<StepHandle, usize>,
    has_new_downloads: bool,
    verdicts: FxHashMap<StepHandle, usize>,
}

impl Results {
    /// Takes in a step that is new, or that has changed.
    pub(super) fn add(&mut self, builder: &Builder, handle: StepHandle) {
        let step = builder.lowered.step(handle);
        self.remove_guard(handle);
        match step.op {
            Op::Download(_) => {
                self.download_indices.entry(handle).or_insert_with(|| {
                    self.has_new_downloads = true;
                    0
                });
                return;
            }
            Op::Dispatch(_, DispatchSize::Guard(index)) => {
                let page = self.guards.entry(index / VERDICTS_PER_PAGE).or_default();
                Arc::make_mut(page)
                    .insert(index, (step.pass, builder.scene.label(step.pass).into()));
                self.verdicts.insert(handle, index);
            }
            _ => {}
        }
        self.remove_download(handle);
    }

    pub(super) fn remove(&mut self, handle: StepHandle) {
        self.remove_download(handle);
        self.remove_guard(handle);
    }

    /// Returns whether the downloads have changed since the last call.
    pub(super) fn sort_downloads(&mut self, lowered: &Lowered) -> bool {
        if self.has_new_downloads {
            self.downloads = self.download_indices.keys().copied().collect();
            let place = |step: &heddle_graph::Step| (lowered.order.label(step.position), step.rank);
            self.downloads.sort_unstable_by_key(|&it| place(lowered.plan.step(it)));
            self.download_indices.extend(self.downloads.iter().copied().zip(0..));
        }
        std::mem::take(&mut self.has_new_downloads)
    }

    pub(super) fn download_index(&self, handle: StepHandle) -> usize {
        self.download_indices[&handle]
    }

    fn remove_download(&mut self, handle: StepHandle) {
        self.has_new_downloads |=
            !self.download_indices.is_empty() && self.download_indices.remove(&handle).is_some();
    }

    fn remove_guard(&mut self, handle: StepHandle) {
        let Some(index) =
            (!self.verdicts.is_empty()).then(|| self.verdicts.remove(&handle)).flatten()
        else {
            return;
        };
        let page = index / VERDICTS_PER_PAGE;
        self.guards.get_mut(&page).map(|guards| Arc::make_mut(guards).remove(&index));
        self.guards.extract_if(page..=page, |_, guards| guards.is_empty()).for_each(drop);
    }
}
