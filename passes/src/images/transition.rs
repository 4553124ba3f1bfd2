//! Ways from one picture to another.

use super::each_texel::each_texel;
use super::sizes::sources_cover;
use crate::members::{Members, Recipe, dismiss, rebuild};
use crate::settings::require_within;
use bevy_ecs::component::Component;
use heddle::{Params, View};

/// Draws one moment of a transition between two pictures, such as a fade or a wipe. The result is
/// the first picture at a progress of 0, and the second at 1.
///
/// ```
/// # use heddle_passes::{Transition, TransitionKind};
/// # let [menu, level, screen] = [heddle::Entity::PLACEHOLDER; 3];
/// let pass = Transition::new(menu, level, screen).kind(TransitionKind::CircleOpen).progress(0.25);
/// ```
///
/// See also the [rules that all image passes share](crate#image-passes).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct Transition {
    #[entities]
    from: View,
    #[entities]
    to: View,
    #[entities]
    dst: View,
    kind: TransitionKind,
    progress: f32,
}

/// The effect that a [`Transition`] uses. A direction in a name is the way that the edge between
/// the pictures moves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TransitionKind {
    /// The first picture fades into the second.
    #[default]
    Fade = 0,
    /// The pictures stay still, and the second is uncovered from the right.
    WipeLeft = 1,
    /// The second picture is uncovered from the left.
    WipeRight = 2,
    /// The second picture is uncovered from the bottom.
    WipeUp = 3,
    /// The second picture is uncovered from the top.
    WipeDown = 4,
    /// The first picture shows in a rectangle that shrinks to the top left corner.
    WipeTopLeft = 5,
    /// The first picture shows in a rectangle that shrinks to the top right corner.
    WipeTopRight = 6,
    /// The first picture shows in a rectangle that shrinks to the bottom left corner.
    WipeBottomLeft = 7,
    /// The first picture shows in a rectangle that shrinks to the bottom right corner.
    WipeBottomRight = 8,
    /// The second picture pushes the first out to the left.
    SlideLeft = 9,
    /// The second picture pushes the first out to the right.
    SlideRight = 10,
    /// The second picture pushes the first out at the top.
    SlideUp = 11,
    /// The second picture pushes the first out at the bottom.
    SlideDown = 12,
    /// The second picture is in a soft circle that grows from the centre.
    CircleOpen = 13,
    /// The first picture is in a soft circle that shrinks to the centre.
    CircleClose = 14,
    /// Texels change over one by one, in a fixed random order.
    Dissolve = 15,
    /// The pictures fade while they are pixelated into squares. Half way through, a square is a
    /// twentieth of the picture's shorter side.
    Pixelize = 16,
}

impl Transition {
    /// Makes a fade from `from` to `to`, with a progress of 0.
    pub fn new(from: impl Into<View>, to: impl Into<View>, dst: impl Into<View>) -> Self {
        let (from, to, dst) = (from.into(), to.into(), dst.into());
        Transition { from, to, dst, kind: TransitionKind::Fade, progress: 0.0 }
    }

    /// Sets the kind.
    pub fn kind(self, kind: TransitionKind) -> Self {
        Transition { kind, ..self }
    }

    /// Sets how far the transition has gone, from 0 to 1.
    pub fn progress(self, progress: f32) -> Self {
        Transition { progress, ..self }
    }
}

impl Recipe for Transition {
    fn describe(&self, members: &mut Members) {
        require_within(members, "progress", self.progress, 0.0..=1.0);
        let pass = each_texel(members, each_texel_shader!("transition", "load"), self.dst)
            .adapt([self.dst, self.from, self.to], sources_cover)
            .bind("first", self.from)
            .bind("second", self.to);
        let params = Params::new().with("kind", self.kind as u32).with("progress", self.progress);
        members.pass("mix", (pass, params));
    }
}
