use super::kernel::{Count, THREADS, count_method, per_tile, shader};
use super::lengths::{declared_bytes, words};
use super::{Scalar, segmented};
use crate::members::{Members, Recipe, dismiss, rebuild};
use bevy_ecs::component::Component;
use heddle::{Dispatch, Result, View, ViewInfo};

// As in `reduce.wgsl`.
const TILE: u32 = THREADS * 16;
const MAX_GROUPS: u32 = 512;

/// One workgroup gets through this many elements sooner than a second dispatch can start.
const SHORT: u64 = 6 * TILE as u64;

/// How a [`Reduce`] combines elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reduction {
    /// The sum. Integers wrap around on overflow, and the sum of no elements is 0.
    Sum,
    /// The smallest element, ignoring NaNs. If there are no elements, or only NaNs, the result is
    /// the type's largest value, which is ∞ for `f32`.
    Min,
    /// The largest element, ignoring NaNs. If there are no elements, or only NaNs, the result is
    /// the type's smallest value, which is −∞ for `f32`.
    Max,
}

/// A pass that computes the sum, the minimum or the maximum of a buffer, and writes it to the
/// first element of another buffer.
///
/// ```
/// # use heddle::*;
/// # use heddle_passes::*;
/// let mut engine = Engine::headless()?;
/// let heights = engine.spawn(Buffer::from_slice(&[1.5f32, -2.0, 4.0]));
/// let highest = engine.spawn(Buffer::of::<f32>(1));
/// let reduce = Reduce::new(Scalar::F32, heights, highest).reduction(Reduction::Max);
/// let graph = engine.spawn((Graph, passes![reduce]));
/// engine.run(graph)?;
/// assert_eq!(engine.read::<f32>(highest)?, [4.0]);
/// # Ok::<(), Error>(())
/// ```
///
/// Without segments, it takes one dispatch for up to 24,576 elements and two for more. Its scratch
/// memory is under 1% of the input's size.
///
/// See also the [rules that all primitives share](crate#parallel-primitives).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct Reduce {
    scalar: Scalar,
    #[entities]
    src: View,
    #[entities]
    dst: View,
    reduction: Reduction,
    #[entities]
    count: Option<View>,
    #[entities]
    segments: Option<View>,
}

impl Reduce {
    /// Writes the sum of `src` to `dst`.
    pub fn new(scalar: Scalar, src: impl Into<View>, dst: impl Into<View>) -> Self {
        Reduce {
            scalar,
            src: src.into(),
            dst: dst.into(),
            reduction: Reduction::Sum,
            count: None,
            segments: None,
        }
    }

    /// Chooses how to combine the elements. The default is [`Reduction::Sum`].
    pub fn reduction(self, reduction: Reduction) -> Self {
        Reduce { reduction, ..self }
    }

    count_method!();

    /// Reduces each segment separately, and writes one element of `dst` for each.
    ///
    /// `starts` is a buffer of `u32` that holds the index of each [segment](crate#segments)'s
    /// first element, in rising order. Any elements before the first segment are ignored. `dst`
    /// must be at least as long as `starts`.
    pub fn segments(self, starts: impl Into<View>) -> Self {
        Self { segments: Some(starts.into()), ..self }
    }
}

impl Recipe for Reduce {
    fn describe(&self, members: &mut Members) {
        let count = Count::fetch(members, self.count);
        self.scalar.refuse_if_wide(members);
        let source = self.segments.map_or(include_str!("reduce.wgsl"), |_| segmented::SOURCE);
        let shader = shader(source, self.scalar, count)
            .define("FLOAT_SUM", (self.scalar, self.reduction) == (Scalar::F32, Reduction::Sum))
            .define("MINIMUM", self.reduction == Reduction::Min)
            .define("MAXIMUM", self.reduction == Reduction::Max);
        if let Some(starts) = self.segments {
            return segmented::describe(
                members,
                shader,
                false,
                [self.src, self.dst, starts],
                count,
            );
        }
        let shader = members.own("reduce.wgsl", shader);
        let src = members.own("src", self.src);
        let partials = members.own("partials", per_tile::<u32>(src, TILE));
        let (step, views) = (|entry| Dispatch::new(shader).entry(entry), [self.src, self.dst]);
        let reading = |entry| {
            count.bind(step(entry).bind("src", src).reads_once("src").adapt(views, check_elements))
        };

        let whole = reading("whole").bind("dst", self.dst).groups([1; 3]);
        members.pass("reduce", whole.only_if(views, is_short));
        let gather = reading("gather").adapt([partials], |pass, views| {
            Ok(pass.groups([(views[0].bytes / 4).min(MAX_GROUPS.into()) as u32, 1, 1]))
        });
        for (name, pass) in [("gather", gather), ("finish", step("finish").bind("dst", self.dst))] {
            members.pass(name, pass.bind("partials", partials).only_if(views, |it| !is_short(it)));
        }
    }
}

/// Whether one dispatch does it all. That binds both views, so they must not overlap.
fn is_short(views: &[ViewInfo]) -> bool {
    views[0].bytes / 4 <= SHORT && views[0].resource != views[1].resource
}

fn check_elements(pass: Dispatch, views: &[ViewInfo]) -> Result<Dispatch> {
    words("src", &views[0])?;
    // The result may be the first field of a struct.
    if declared_bytes(&views[1]).is_some_and(|bytes| bytes % 4 != 0) {
        words("dst", &views[1])?;
    }
    Ok(pass)
}
