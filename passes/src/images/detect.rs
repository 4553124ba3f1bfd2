//! Measures of a frame of video: whether it starts a new scene, and whether it is black.

use super::formats::channels;
use super::sizes::{mismatch, sides};
use crate::members::{Members, Recipe, dismiss, rebuild};
use crate::settings::require_not_negative;
use bevy_ecs::component::Component;
use heddle::{Buffer, Clear, Dispatch, Params, Result, View, ViewInfo};

/// As in detect.wgsl.
const TILE: [u32; 2] = [64, 64];

/// Scores how likely a frame of video is to start a new scene, from 0 to 100. A score above 10
/// usually means a cut.
///
/// ```
/// # use heddle_passes::SceneChange;
/// # let [previous, frame, scores] = [heddle::Entity::PLACEHOLDER; 3];
/// let pass = SceneChange::new(previous, frame, scores).index(12);
/// ```
///
/// The pass measures the *change*: the mean difference between the two frames' colours, as a
/// percentage of white. It also remembers the change from the last time that it ran. The score is
/// the smaller of the change and the difference between the two changes, so steady motion gets a
/// low score. The first run always scores 0.
///
/// See also the [rules that all image passes share](crate#image-passes).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct SceneChange {
    #[entities]
    frames: [View; 2],
    #[entities]
    dst: View,
    index: u32,
}

/// Measures the fraction of a picture's texels that are black, from 0 to 1.
///
/// ```
/// # use heddle_passes::BlackShare;
/// # let [luma, share] = [heddle::Entity::PLACEHOLDER; 2];
/// let pass = BlackShare::new(luma, share, 0.15);
/// ```
///
/// See also the [rules that all image passes share](crate#image-passes).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct BlackShare {
    #[entities]
    src: View,
    #[entities]
    dst: View,
    level: f32,
    index: u32,
}

impl SceneChange {
    /// Compares two pictures of the same size, and writes the score to the buffer `dst` as an
    /// `f32`.
    pub fn new(previous: impl Into<View>, frame: impl Into<View>, dst: impl Into<View>) -> Self {
        SceneChange { frames: [previous.into(), frame.into()], dst: dst.into(), index: 0 }
    }

    /// Writes the result to this element of `dst`, in place of the first. If `dst` has no such
    /// element, nothing is written.
    pub fn index(self, index: u32) -> Self {
        SceneChange { index, ..self }
    }
}

impl BlackShare {
    /// Writes the fraction to the buffer `dst` as an `f32`. A texel counts as black if none of its
    /// colour channels is above `level`.
    pub fn new(src: impl Into<View>, dst: impl Into<View>, level: f32) -> Self {
        BlackShare { src: src.into(), dst: dst.into(), level, index: 0 }
    }

    /// Writes the result to this element of `dst`, in place of the first. If `dst` has no such
    /// element, nothing is written.
    pub fn index(self, index: u32) -> Self {
        BlackShare { index, ..self }
    }
}

impl Recipe for SceneChange {
    fn describe(&self, members: &mut Members) {
        let [previous, frame] = self.frames;
        let (sum, finish) = summing(members, frame, self.dst);
        let sum = sum
            .entry("sum_changes")
            .bind("previous", previous)
            .adapt([frame, previous], suit_frames);
        members.pass("sum", sum);
        let last = members.own("last change", Buffer::of::<[f32; 2]>(1));
        members.pass(
            "score",
            (finish.entry("score").bind("last", last), Params::new().with("index", self.index)),
        );
    }
}

impl Recipe for BlackShare {
    fn describe(&self, members: &mut Members) {
        require_not_negative(members, "level", self.level);
        let (sum, finish) = summing(members, self.src, self.dst);
        members.pass("count", (sum.entry("count_black"), Params::new().with("level", self.level)));
        members.pass("share", (finish.entry("share"), Params::new().with("index", self.index)));
    }
}

/// The dispatch that adds up a picture's texels, and the one that makes a result of their total.
fn summing(members: &mut Members, src: View, dst: View) -> (Dispatch, Dispatch) {
    let (shader, total) = (
        members.own("shader", shader!("detect")),
        members.own("total", Buffer::of::<u32>(2).transient()),
    );
    members.pass("clear", Clear::new(total));
    let both = Dispatch::new(shader).bind("src", src).bind("total", total);
    (both.clone().group_per_tile("src", TILE), both.bind("dst", dst).groups([1; 3]))
}

fn suit_frames(pass: Dispatch, views: &[ViewInfo]) -> Result<Dispatch> {
    if sides(&views[0]) != sides(&views[1]) {
        return Err(mismatch(&views[0], &views[1], "they must have one size"));
    }
    Ok(pass.constant("colours", channels(&views[0]).min(3)))
}
