//! How often a pass runs, and passing results from one round to the next.

use bevy_ecs::{component::Component, entity::Entity};

/// Runs a pass or group this many times in a row, as if it were written that often.
///
/// A graph remembers its last 64 combinations of `Repeat` and [`Off`], until it is otherwise
/// edited. Going back to one plans and records nothing.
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
