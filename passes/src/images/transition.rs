//! Ways from one picture to another.

use super::each_texel::each_texel;
use super::sizes::sources_cover;
use crate::members::{Members, Recipe, dismiss, rebuild};
use crate::settings::require_within;
use bevy_ecs::component::Component;
use heddle::{Params, View};

/// A picture on its way to becoming another. It is the first at a progress of 0, and the second at 1.
///
/// ```
/// # use heddle_passes::{Transition, TransitionKind};
/// # let [menu, level, screen] = [heddle::Entity::PLACEHOLDER; 3];
/// let pass = Transition::new(menu, level, screen).kind(TransitionKind::CircleOpen).progress(0.25);
/// ```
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

/// How a [`Transition`] goes. A direction is the way that the edge between the pictures moves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TransitionKind {
    /// A mix of the two.
    #[default]
    Fade = 0,
    /// The pictures stay still, and the second is uncovered from the right.
    WipeLeft = 1,
    /// Likewise, from the left.
    WipeRight = 2,
    /// Likewise, from the bottom.
    WipeUp = 3,
    /// Likewise, from the top.
    WipeDown = 4,
    /// What is left of the first picture is a rectangle that shrinks to the top left corner.
    WipeTopLeft = 5,
    /// Likewise, to the top right.
    WipeTopRight = 6,
    /// Likewise, to the bottom left.
    WipeBottomLeft = 7,
    /// Likewise, to the bottom right.
    WipeBottomRight = 8,
    /// The second picture pushes the first out to the left.
    SlideLeft = 9,
    /// Likewise, to the right.
    SlideRight = 10,
    /// Likewise, upwards.
    SlideUp = 11,
    /// Likewise, downwards.
    SlideDown = 12,
    /// The second picture is in a soft circle that grows from the centre.
    CircleOpen = 13,
    /// The first picture is in a soft circle that shrinks to the centre.
    CircleClose = 14,
    /// Texels change over one by one, in a fixed random order.
    Dissolve = 15,
    /// A fade in squares, which are a twentieth of the shorter side half way through.
    Pixelize = 16,
}

impl Transition {
    /// A fade from `from` to `to`, at its start.
    pub fn new(from: impl Into<View>, to: impl Into<View>, dst: impl Into<View>) -> Self {
        let (from, to, dst) = (from.into(), to.into(), dst.into());
        Transition { from, to, dst, kind: TransitionKind::Fade, progress: 0.0 }
    }

    /// Sets the kind.
    pub fn kind(self, kind: TransitionKind) -> Self {
        Transition { kind, ..self }
    }

    /// From 0 to 1.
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
