//! How often a pass runs, and passing results from one round to the next.

use super::View;
use bevy_ecs::{component::Component, entity::Entity};

/// Runs a pass or group this many times in a row, as if it were written that often.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(immutable, on_insert = crate::components::hooks::switched, on_remove = crate::components::hooks::switched)]
pub struct Repeat(pub u32);

/// Leaves a pass or group out, as if it were not written, until this is removed. Bevy's `Disabled`
/// does the same.
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(immutable, on_insert = crate::components::hooks::switched, on_remove = crate::components::hooks::switched)]
// Switching then moves none of the entity's other components.
#[component(storage = "SparseSet")]
pub struct Off;

/// Marks a pass or group that the frame can do without, such as one emitter among many.
///
/// While any of its passes waits or is at fault, all of them are left out, and the passes that read
/// their results run all the same. Without this, those would be held back too. A draw never needs it, and
/// is left out by itself.
///
/// ```
/// # use heddle::*;
/// # let [sparks, particles] = [Entity::PLACEHOLDER; 2];
/// let emitter = (Optional, Dispatch::new(sparks).bind("particles", particles).threads(100));
/// ```
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(immutable, on_insert = crate::components::hooks::annotated, on_remove = crate::components::hooks::annotated)]
pub struct Optional;

/// A pass that exchanges the contents of two buffers or textures, at no cost on the GPU.
///
/// The two must have the same size and format, and be both persistent or both the same kind of
/// transient. This makes a ping-pong whose result is in `current` after any number of rounds:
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

/// Makes a group or a graph run only if a value on the GPU says so: the first `u32` of a buffer, or of a view of one.
///
/// The value is read when the frame reaches the group, and any but 0 means yes. A group that is skipped
/// changes nothing. It may hold other conditional groups, and any pass but a callback, a [`Build`](crate::Build), a draw with an
/// occlusion query, and one that runs [`Once`](crate::Once).
///
/// ```
/// # use heddle::*;
/// # let [is_dirty, rebuild, tree] = [Entity::PLACEHOLDER; 3];
/// let update = Dispatch::new(rebuild).bind("tree", tree).thread_per("tree");
/// let group = (Group, If::new(is_dirty), passes![update, Clear::new(is_dirty)]);
/// ```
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

/// Repeats a group or a graph for as long as a value on the GPU says so, up to a bound.
///
/// The value is read before each round, as an [`If`] reads it. The frame is planned for all of the rounds that the bound
/// allows. [`Engine::run`](crate::Engine::run) stops submitting those of a long loop once it has ended. In any
/// other frame, a round that is skipped still costs a few microseconds for each of its passes.
///
/// ```
/// # use heddle::*;
/// # let [relax, measure, field, is_unsolved, tally] = [Entity::PLACEHOLDER; 5];
/// let step = Dispatch::new(relax).bind("field", field).thread_per("field");
/// let test = Dispatch::new(measure).bind("field", field).bind("again", is_unsolved);
/// let solver = (Group, While::new(is_unsolved, 500).tally(tally), passes![step, test]);
/// ```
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
