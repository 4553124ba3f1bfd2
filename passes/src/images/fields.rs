//! Interlaced video, in which the even rows and the odd rows are two *fields* from different
//! moments.

use super::each_texel::each_texel;
use super::sizes::sources_cover;
use crate::members::{Members, Recipe, dismiss, rebuild};
use bevy_ecs::component::Component;
use heddle::{Params, View};

/// Weaves two pictures into one interlaced frame. The even rows (the top field) come from one
/// picture, and the odd rows (the bottom field) from the other.
///
/// ```
/// # use heddle_passes::{Interlace, LowPass};
/// # let [earlier, later, woven] = [heddle::Entity::PLACEHOLDER; 3];
/// let pass = Interlace::new(earlier, later, woven).low_pass(LowPass::Complex);
/// ```
///
/// See also the [rules that all image passes share](crate#image-passes).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct Interlace {
    #[entities]
    top: View,
    #[entities]
    bottom: View,
    #[entities]
    dst: View,
    low_pass: LowPass,
}

/// How an [`Interlace`] softens each picture vertically, so that thin lines don't flicker.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum LowPass {
    /// No softening.
    Off,
    /// Filters the rows with the weights 1, 2 and 1.
    #[default]
    Linear,
    /// Filters the rows with the weights −1, 2, 6, 2 and −1, which keep more detail.
    Complex,
}

/// Makes a full picture from one field of interlaced video, with the Bob Weaver method (FFmpeg's
/// `bwdif`).
///
/// ```
/// # use heddle_passes::Deinterlace;
/// # let [previous, frame, next, whole] = [heddle::Entity::PLACEHOLDER; 4];
/// let pass = Deinterlace::new([previous, frame, next], whole).top_field_first(false);
/// ```
///
/// An interlaced frame holds two *fields*, its even rows and its odd rows, which were captured at
/// different moments. The pass keeps the rows of one field and fills in the others. Where the
/// picture is still, it fills them from the fields before and after. Where the picture moves, it
/// fills them from the rows above and below.
///
/// See also the [rules that all image passes share](crate#image-passes).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct Deinterlace {
    #[entities]
    frames: [View; 3],
    #[entities]
    dst: View,
    is_top_first: bool,
    is_second: bool,
}

impl Interlace {
    /// Writes the even rows of `top` and the odd rows of `bottom` to `dst`.
    pub fn new(top: impl Into<View>, bottom: impl Into<View>, dst: impl Into<View>) -> Self {
        Interlace {
            top: top.into(),
            bottom: bottom.into(),
            dst: dst.into(),
            low_pass: LowPass::Linear,
        }
    }

    /// Sets the vertical filter. The default is [`LowPass::Linear`].
    pub fn low_pass(self, low_pass: LowPass) -> Self {
        Interlace { low_pass, ..self }
    }
}

impl Deinterlace {
    /// `frames` are the previous, the current and the next frame. At the start or the end of a
    /// video, pass the current frame in place of the missing one.
    pub fn new(frames: [impl Into<View>; 3], dst: impl Into<View>) -> Self {
        Deinterlace {
            frames: frames.map(Into::into),
            dst: dst.into(),
            is_top_first: true,
            is_second: false,
        }
    }

    /// Says whether the even rows are the earlier field, as they are by default.
    pub fn top_field_first(self, is_top_first: bool) -> Self {
        Deinterlace { is_top_first, ..self }
    }

    /// If true, the pass keeps the later field in place of the earlier one. To get a picture from
    /// every field, run the pass once with each setting.
    pub fn second_field(self, is_second: bool) -> Self {
        Deinterlace { is_second, ..self }
    }
}

impl Recipe for Interlace {
    fn describe(&self, members: &mut Members) {
        let weights: [f32; 3] = match self.low_pass {
            LowPass::Off => [1.0, 0.0, 0.0],
            LowPass::Linear => [0.5, 0.25, 0.0],
            LowPass::Complex => [0.75, 0.25, -0.125],
        };
        let pass = each_texel(members, each_texel_shader!("interlace", "load"), self.dst)
            .adapt([self.dst, self.top, self.bottom], sources_cover)
            .bind("top", self.top)
            .bind("bottom", self.bottom);
        members.pass("weave", (pass, Params::new().with("weights", weights)));
    }
}

impl Recipe for Deinterlace {
    fn describe(&self, members: &mut Members) {
        let [previous, frame, next] = self.frames;
        let pass = each_texel(members, each_texel_shader!("deinterlace", "load"), self.dst)
            .adapt([self.dst, previous, frame, next], sources_cover)
            .bind("previous", previous)
            .bind("frame", frame)
            .bind("next", next);
        let params = Params::new()
            .with("kept", self.is_top_first == self.is_second)
            .with("is_second", self.is_second);
        members.pass("fill rows", (pass, params));
    }
}
