use super::kernel::{Count, THREADS, count_method, looking_back, shader};
use super::lengths::Length;
use super::{Scalar, segmented};
use crate::members::{Members, Recipe, dismiss, rebuild};
use bevy_ecs::component::Component;
use heddle::{Dispatch, View};

/// As in `scan.wgsl`.
const TILE: u32 = THREADS * 15 * 2;

/// A pass that writes the running sums of a buffer to another, which must be at least as long.
///
/// Integers wrap. Floats are added in no fixed order, so their rounding may vary between runs.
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

    /// Each element of `dst` becomes the sum of the elements of `src` up to and at its index.
    pub fn inclusive(scalar: Scalar, src: impl Into<View>, dst: impl Into<View>) -> Self {
        Scan { is_inclusive: true, ..Scan::exclusive(scalar, src, dst) }
    }

    count_method!();

    /// Starts the sum afresh in each segment.
    /// `starts` has the index of each segment's first element, as a `u32`, in rising order. A segment ends where the next starts.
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
        let scan = count.bind(Dispatch::new(shader).bind("src", src).bind("dst", self.dst));
        let scan = scan.adapt([self.src, self.dst], |pass, views| {
            let src = Length::in_words("src", &views[0])?;
            Length::in_words("dst", &views[1])?.check_against(&src, true).and(Ok(pass))
        });
        let scan = looking_back(members, scan, src, TILE);
        members.pass("scan", scan);
    }
}
