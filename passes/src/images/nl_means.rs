//! Denoising by non-local means.

use super::each_texel::each_texel;
use super::formats::channels;
use super::sizes::sources_cover;
use crate::members::{Members, Recipe, dismiss, rebuild};
use crate::settings::{require, require_within};
use bevy_ecs::component::Component;
use heddle::{Buffer, Dispatch, Params, View, ViewInfo};

/// As in nl_means.wgsl.
const COLUMNS: u32 = 128;
const ROWS: u32 = 16;

/// With these, a thread's loops stay within what Debian 12's lavapipe allows.
const MAX_PATCH: u32 = 31;
const MAX_WINDOW: u32 = 99;

/// Removes noise from a picture with the non-local means method.
///
/// ```
/// # use heddle_passes::NlMeans;
/// # let [noisy, clean] = [heddle::Entity::PLACEHOLDER; 2];
/// let pass = NlMeans::new(noisy, clean).strength(4.0).patch(5).window(11);
/// ```
///
/// Each texel becomes a weighted mean of the texels in a square *window* around it. To weigh
/// another texel, the pass compares the small square *patches* around the two. The more alike the
/// patches are, the more that texel counts.
///
/// The weight is `exp(-d / h²)`, where `d` is the sum of the squared differences between the
/// patches, and `h` is the strength times 10/255. Each channel is filtered separately.
///
/// See also the [rules that all image passes share](crate#image-passes).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct NlMeans {
    #[entities]
    src: View,
    #[entities]
    dst: View,
    strength: f32,
    patch: u32,
    window: u32,
}

impl NlMeans {
    /// Denoises `src` into `dst`, with a strength of 1, a patch size of 7 and a window size of 15.
    pub fn new(src: impl Into<View>, dst: impl Into<View>) -> Self {
        NlMeans { src: src.into(), dst: dst.into(), strength: 1.0, patch: 7, window: 15 }
    }

    /// Sets the strength, from 0 to 100. A strength of 0 changes nothing.
    pub fn strength(self, strength: f32) -> Self {
        NlMeans { strength, ..self }
    }

    /// Sets the side of the patches that are compared, in texels. It must be odd and at most 31.
    pub fn patch(self, patch: u32) -> Self {
        NlMeans { patch, ..self }
    }

    /// Sets the side of the window that is searched, in texels. It must be odd and at most 99. The
    /// pass's time grows with the window's area.
    pub fn window(self, window: u32) -> Self {
        NlMeans { window, ..self }
    }
}

impl Recipe for NlMeans {
    fn describe(&self, members: &mut Members) {
        require_within(members, "strength", self.strength, 0.0..=100.0);
        for (name, side, most) in
            [("patch", self.patch, MAX_PATCH), ("window", self.window, MAX_WINDOW)]
        {
            require(members, side % 2 == 1 && side <= most, || {
                format!("`{name}` is {side}, and must be odd and at most {most}")
            });
        }
        let (radius, reach) =
            (self.patch.min(MAX_PATCH) / 2, self.window.min(MAX_WINDOW) as i32 / 2);
        let (size, shader) =
            (members.own("size", self.src), members.own("search", shader!("nl_means", "load")));
        let sharpness = (25.5 / self.strength.max(1e-6)).powi(2);
        let params = Params::new().with("sharpness", sharpness).with("reach", reach);
        type IsNeeded = fn(&[ViewInfo]) -> bool;
        // A plane of video needs a quarter of the memory and of the time.
        let methods: [(u32, IsNeeded); 2] =
            [(1, |it| channels(&it[0]) == 1), (4, |it| channels(&it[0]) > 1)];
        for (count, is_needed) in methods {
            let sums = members.own(
                "sums",
                Buffer::relative::<[f32; 2]>(size, count.into()).transient_uninitialized(),
            );
            let search = Dispatch::new(shader)
                .bind("src", self.src)
                .bind("sums", sums)
                .constant("radius", radius);
            let search = search
                .constant("channels", count)
                .only_if([self.dst], is_needed)
                .group_per_tile("src", [COLUMNS - 2 * radius, ROWS]);
            // A dispatch for each channel and each row of the window keeps each one short.
            for (channel, down) in
                (0..count).flat_map(|it| (-reach..=reach).map(move |down| (it, down)))
            {
                members.pass(
                    "search",
                    (
                        search.clone().constant("channel", channel),
                        params.clone().with("down", down),
                    ),
                );
            }
            let mean = each_texel(members, each_texel_shader!("nl_means_mean", "load"), self.dst);
            let mean = mean.bind("src", self.src).bind("sums", sums).constant("channels", count);
            members.pass(
                "mean",
                mean.only_if([self.dst], is_needed).adapt([self.dst, self.src], sources_cover),
            );
        }
    }
}
