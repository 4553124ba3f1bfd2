//! How often a pass runs, and passing results from one round to the next.

use super::View;
use bevy_ecs::{component::Component, entity::Entity};

/// Runs a pass or group this many times in a row, as if it were written that many times. Each run
/// is called a *round*.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(immutable, on_insert = crate::components::hooks::switched, on_remove = crate::components::hooks::switched)]
pub struct Repeat(pub u32);

/// Switches a pass or group off. The graph runs as if the pass were not in it, until you remove
/// this component. Bevy's `Disabled` has the same effect.
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(immutable, on_insert = crate::components::hooks::switched, on_remove = crate::components::hooks::switched)]
// Switching then moves none of the entity's other components.
#[component(storage = "SparseSet")]
pub struct Off;

/// Marks a pass or group that the frame can do without, such as one particle emitter among many.
///
/// Normally, when a pass can't run, the passes that read its results don't run either. The readers
/// of an optional pass still run. If any pass of an optional group can't run, none of the group
/// does. A [`Draw`](crate::Draw) always behaves as if it were optional.
///
/// ```
/// # use heddle::*;
/// # let [sparks, particles] = [Entity::PLACEHOLDER; 2];
/// let emitter = (Optional, Dispatch::new(sparks).bind("particles", particles).threads(100));
/// ```
///
/// # When a pass can't run
///
/// A pass can't run while it has a fault (an error), or while it waits for a shader to compile or
/// for something that is [`Loading`](crate::Loading). It is then either *held back* or *left out*:
///
/// - An ordinary pass is **held back**, together with the rest of the innermost
///   [`Group`](crate::Group) that it is in. Every pass that would read what a held-back pass
///   should have written is held back in turn.
/// - A draw or an optional pass is only **left out**. The passes that read its results still run.
///
/// [`Report::held_back`](crate::Report::held_back) lists the passes of both kinds.
///
/// # Which passes count as readers
///
/// - Heddle tracks byte ranges, mip levels and layers. A pass that reads a different part of the
///   resource still runs. So does a reader that comes after another pass has replaced the missing
///   part.
/// - A pass that reads no missing result still runs, even if it clears something that a held-back
///   pass would have read. Put passes in one group if they must run together or not at all.
/// - Until a shader has been compiled, Heddle assumes that it writes every binding that its source
///   doesn't declare read-only.
/// - A pass entity that is itself `Loading` has no bindings yet. It holds back only the readers of
///   transients that no other pass writes.
/// - A pass that is skipped because one of its bindings is empty counts as left out. Transients
///   that only this pass writes read as zeros.
///
/// # Passes that are stopped to protect your data
///
/// Some passes would destroy state, or use data that doesn't exist, if they ran while another pass
/// did not. Heddle stops these too. A *step* here means the passes that compute a new state from
/// the old one, as in a simulation.
///
/// - A [`Swap`] doesn't run unless the step that makes the new state runs, whether that step comes
///   before or after the swap. Likewise, the two copies of a history resource don't change places
///   unless its step runs.
/// - A [`Clear`](crate::Clear) or an [`Upload`](crate::Upload) doesn't reset state that the frame
///   has read, if the pass that should then rebuild the state is held back.
/// - If a step is left out, a pass that would replace the step's input with the step's output
///   doesn't run.
/// - A pass that reads a transient doesn't run if every pass that would have written the transient
///   is left out.
/// - A pass that reads what draws store in a buffer doesn't run if every draw of their render pass
///   is left out.
/// - A [`Once`](crate::Once) pass doesn't run while something that it reads lacks the work of a
///   pass that is still waiting.
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(immutable, on_insert = crate::components::hooks::annotated, on_remove = crate::components::hooks::annotated)]
pub struct Optional;

/// A pass that exchanges the contents of two buffers or textures. Heddle only renames them, so
/// this costs nothing on the GPU.
///
/// The two must have the same size and format. They must both be persistent, or both be the same
/// kind of transient.
///
/// A swap at the end of a repeated group makes a ping-pong. Here the result is in `current` after
/// any number of rounds:
///
/// ```
/// # use heddle::*;
/// # let [relax, current, next] = [Entity::PLACEHOLDER; 3];
/// let step = Dispatch::new(relax).bind("src", current).bind("dst", next).thread_per("dst");
/// let solver = (Group, Repeat(41), passes![step, Swap::new(current, next)]);
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::redefined)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
#[component(map_entities)]
pub struct Swap(pub(crate) [Entity; 2]);

impl Swap {
    /// Exchanges these two.
    pub fn new(first: Entity, second: Entity) -> Self {
        Swap([first, second])
    }
}

/// Runs a group or a graph only if a value on the GPU is not zero.
///
/// The value, called the *condition*, is the first `u32` of a buffer or of a view of one. The GPU
/// reads it once, when the frame reaches the group.
///
/// ```
/// # use heddle::*;
/// # let [is_dirty, rebuild, tree] = [Entity::PLACEHOLDER; 3];
/// let update = Dispatch::new(rebuild).bind("tree", tree).thread_per("tree");
/// let group = (Group, If::new(is_dirty), passes![update, Clear::new(is_dirty)]);
/// ```
///
/// The rules below apply to [`While`] too. Conditional groups can nest, and a group of draws
/// inside a render pass can have a condition. If one pass of a conditional group is
/// [held back](Optional), so is the whole group, with all of its rounds.
///
/// # When the group is skipped
///
/// - The group changes nothing. Its swaps don't happen, its render passes neither clear nor
///   resolve, and its readbacks and checks send nothing.
/// - A transient that only skipped passes would have written reads as zeros.
/// - If a frame's first write to a history resource is conditional, the resource starts that frame
///   as a copy of the last frame's contents. Skipping the write therefore keeps those contents.
///
/// # What the group can't contain
///
/// Each of these is an error inside a conditional group:
///
/// - A [`Callback`](crate::Callback), because it runs on the CPU before the GPU has read the
///   condition. Let the callback write a transient outside the group, and copy that transient
///   inside the group.
/// - A pass marked [`Once`](crate::Once), because a frame that skipped it would use up its one
///   run. Put `Once` on the conditional group itself.
/// - A [`Build`](crate::Build), because few devices can skip one. Move it out of the group.
/// - A draw with an [occlusion query](crate::Draw::occlusion), because no graphics API can skip
///   one. Move the draw out of the group.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = crate::components::hooks::annotated, on_remove = crate::components::hooks::annotated)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
#[component(map_entities)]
pub struct If(pub(crate) View);

impl If {
    /// Runs the group if the first `u32` of this is not 0.
    pub fn new(value: impl Into<View>) -> Self {
        If(value.into())
    }
}

/// Repeats a group or a graph for as long as a value on the GPU is not zero, up to a maximum
/// number of rounds called the *bound*.
///
/// The GPU reads the value before each round, so set it before the loop, or no round will run. The
/// rules of [`If`] apply to loops too.
///
/// ```
/// # use heddle::*;
/// # let [relax, measure, field, is_unsolved, tally] = [Entity::PLACEHOLDER; 5];
/// let step = Dispatch::new(relax).bind("field", field).thread_per("field");
/// let test = Dispatch::new(measure).bind("field", field).bind("again", is_unsolved);
/// let solver = (Group, While::new(is_unsolved, 500).tally(tally), passes![step, test]);
/// ```
///
/// # Cost
///
/// Heddle plans every round that the bound allows, so planning takes as long as it does for
/// [`Repeat`] with that count. Once the loop has ended, each pass of each remaining round is
/// skipped, which still takes a little GPU time.
///
/// [`Engine::run`](crate::Engine::run) avoids that cost if the bound is 64 or more: it submits the
/// rounds in batches, and stops when the loop has ended. It can't do so if the loop contains a
/// [`Readback`](crate::Readback) or a [`Check`](crate::Check), or while passes are being timed.
/// Every other way to record a frame submits all of the rounds.
///
/// To make a round cheaper:
///
/// - Keep the value at the start of its buffer, and start the round with a pass that doesn't write
///   that buffer. That pass can then run at the same time as the test of the value.
/// - Test less often. With a `Repeat` inside the loop, several steps run for each test.
/// - Use [`Swap`] for a ping-pong, since it is free in every round. If the loop skips an odd
///   number of rounds, Heddle exchanges the two resources' contents once at the end, so that the
///   result is in the right one.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = crate::components::hooks::annotated, on_remove = crate::components::hooks::annotated)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
#[component(map_entities)]
pub struct While {
    pub(crate) value: View,
    bound: u32,
    pub(crate) tally: Option<View>,
}

impl While {
    /// Runs a round whenever the first `u32` of `value` is not 0, and at most `bound` rounds.
    pub fn new(value: impl Into<View>, bound: u32) -> Self {
        While { value: value.into(), bound, tally: None }
    }

    /// Writes two `u32` at the start of a buffer when the loop has ended. The first is how many rounds ran. The
    /// second is 1 if the bound stopped a loop that would have gone on, and otherwise 0.
    pub fn tally(self, buffer: impl Into<View>) -> Self {
        While { tally: Some(buffer.into()), ..self }
    }
}

/// An [`If`] or a [`While`].
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Condition {
    pub value: View,
    /// Only a loop has one.
    pub bound: Option<u32>,
    pub tally: Option<View>,
    /// Whether the entity has both, which is a fault.
    pub is_ambiguous: bool,
}

impl Condition {
    pub fn of(once: Option<&If>, repeated: Option<&While>) -> Option<Self> {
        let value = repeated.map(|it| it.value).or(once.map(|it| it.0))?;
        let (bound, tally) = (repeated.map(|it| it.bound), repeated.and_then(|it| it.tally));
        Some(Condition { value, bound, tally, is_ambiguous: once.is_some() && repeated.is_some() })
    }

    /// How often the group is written out.
    pub fn rounds(&self) -> u32 {
        self.bound.unwrap_or(1)
    }
}
