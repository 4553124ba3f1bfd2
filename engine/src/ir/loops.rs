//! A frame's long loops, as far as leaving out their last rounds needs them.

use heddle_graph::{ResourceId, StepHandle, Time};

/// The long loops, and their steps.
#[derive(Default)]
pub(crate) struct Loops {
    pub all: Vec<LongLoop>,
    /// By handle: the index of the loop that a step is in, and its round there.
    pub rounds: Vec<Option<(u32, u32)>>,
}

/// One run of a `While`.
pub(crate) struct LongLoop {
    /// It has the words that [`Exit`](crate::gpu::Exit) describes.
    pub gate: ResourceId,
    /// The last wave with one of its steps that does something even in a skipped round, as its first test does.
    pub needed_until: Time,
    /// The wave of its last test. The gate's memory may pass on after that.
    pub last_test: Time,
}

impl Loops {
    /// The loop and the round of a step in this wave, if the step may be left out when that round is skipped.
    pub fn round_of(&self, step: StepHandle, time: Time) -> Option<(u32, u32)> {
        let found = self.rounds.get(step.index()).copied().flatten();
        found.filter(|&(index, _)| time > self.all[index as usize].needed_until)
    }
}
