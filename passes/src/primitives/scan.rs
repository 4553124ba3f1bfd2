use super::kernel::{Count, THREADS, count_method, looking_back, per_tile, shader};
use super::lengths::Length;
use super::{Scalar, segmented};
use crate::members::{Members, Recipe, dismiss, rebuild};
use bevy_ecs::component::Component;
use heddle::{Dispatch, Result, View, ViewInfo};

// As in `scan.wgsl`.
const CHUNK: u32 = THREADS * 15;
const TILE: u32 = CHUNK * 2;

/// Up to this many elements, a workgroup sums those before its own sooner than a second dispatch can start.
const SHORT: u64 = 1 << 15;
/// Up to this many, the input may still be in the cache when a second dispatch reads it.
const LONG: u64 = 1 << 22;

/// A pass that writes the running sums of one buffer to another. This is also called a prefix sum.
///
/// ```
/// # use heddle::*;
/// # use heddle_passes::*;
/// let mut engine = Engine::headless()?;
/// let sizes = engine.spawn(Buffer::from_slice(&[3u32, 1, 4]));
/// let offsets = engine.spawn(Buffer::of::<u32>(3));
/// let graph = engine.spawn((Graph, passes![Scan::exclusive(Scalar::U32, sizes, offsets)]));
/// engine.run(graph)?;
/// assert_eq!(engine.read::<u32>(offsets)?, [0, 3, 4]);
/// # Ok::<(), Error>(())
/// ```
///
/// `dst` must be at least as long as `src`, and the two must not overlap. Integers wrap around on
/// overflow. Floats are added in no fixed order, so their rounding may vary between runs.
///
/// Without segments, it takes one dispatch for up to 32,768 elements and two for more. Its scratch
/// memory is under 1% of the input's size.
///
/// See also the [rules that all primitives share](crate#parallel-primitives).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct Scan {
    scalar: Scalar,
    #[entities]
    src: View,
    #[entities]
    dst: View,
    is_inclusive: bool,
    #[entities]
    count: Option<View>,
    #[entities]
    segments: Option<View>,
    stalls: bool,
}

impl Scan {
    /// Each element of `dst` becomes the sum of the elements of `src` before its index.
    pub fn exclusive(scalar: Scalar, src: impl Into<View>, dst: impl Into<View>) -> Self {
        let (src, dst) = (src.into(), dst.into());
        Scan { scalar, src, dst, is_inclusive: false, count: None, segments: None, stalls: false }
    }

    /// Each element of `dst` becomes the sum of the elements of `src` up to and including its
    /// index.
    pub fn inclusive(scalar: Scalar, src: impl Into<View>, dst: impl Into<View>) -> Self {
        Scan { is_inclusive: true, ..Scan::exclusive(scalar, src, dst) }
    }

    count_method!();

    /// Restarts the sum from zero in each segment.
    ///
    /// `starts` is a buffer of `u32` that holds the index of each [segment](crate#segments)'s
    /// first element, in rising order. Any elements before the first segment are scanned as one
    /// more segment.
    pub fn segments(self, starts: impl Into<View>) -> Self {
        Self { segments: Some(starts.into()), ..self }
    }

    /// For tests: most tiles never report to the others, as if their workgroups had stalled.
    #[doc(hidden)]
    pub fn stalling(self) -> Self {
        Scan { stalls: true, ..self }
    }
}

impl Recipe for Scan {
    fn describe(&self, members: &mut Members) {
        let count = Count::fetch(members, self.count);
        let source = concat!(include_str!("scan.wgsl"), include_str!("look_back.wgsl"));
        self.scalar.refuse_if_wide(members);
        let shader =
            shader(self.segments.map_or(source, |_| segmented::SOURCE), self.scalar, count)
                .define("FLOAT_SUM", self.scalar == Scalar::F32)
                .define("INCLUSIVE", self.is_inclusive)
                .define("STALLS", self.stalls);
        if let Some(starts) = self.segments {
            return segmented::describe(members, shader, true, [self.src, self.dst, starts], count);
        }
        let shader = members.own("scan.wgsl", shader);
        let src = members.own("src", self.src);
        let sums = members.own("chunk sums", per_tile::<u32>(src, CHUNK));
        let bare = |is_needed| Dispatch::new(shader).only_if([src], is_needed);
        let step = |entry, is_needed| {
            let step = bare(is_needed).entry(entry).bind("src", src).bind("dst", self.dst);
            count.bind(step.bind("sums", sums))
        };
        let checked = |step: Dispatch| step.adapt([self.src, self.dst], check_lengths);

        let is_short: fn(&[ViewInfo]) -> bool = |views| views[0].bytes / 4 <= SHORT;
        let is_middling = |views: &[ViewInfo]| (SHORT + 1..=LONG).contains(&(views[0].bytes / 4));
        for (name, step) in [
            ("scan a short input", checked(step("scan_short", is_short))),
            ("sum the chunks", checked(step("sum_chunks", is_middling))),
            ("scan the chunks", step("scan_summed", is_middling)),
        ] {
            members.pass(name, step.group_per_tile("src", [CHUNK, 1]));
        }
        let is_long = |views: &[ViewInfo]| views[0].bytes / 4 > LONG;
        let scan = looking_back(
            members,
            bare(is_long),
            checked(step("scan", is_long).reads_once("src")),
            src,
            TILE,
        );
        members.pass("scan a long input", scan);
    }
}

/// The views are `src` and `dst`.
fn check_lengths(pass: Dispatch, views: &[ViewInfo]) -> Result<Dispatch> {
    let src = Length::in_words("src", &views[0])?;
    Length::in_words("dst", &views[1])?.check_against(&src, true).and(Ok(pass))
}
