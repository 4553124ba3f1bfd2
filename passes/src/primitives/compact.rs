use super::Scalar;
use super::kernel::{Count, THREADS, count_method, first_word, looking_back, shader};
use crate::members::{Members, Recipe, dismiss, rebuild};
use crate::settings::require;
use bevy_ecs::component::Component;
use heddle::{Buffer, Clear, CopyPass, Dispatch, Params, View};

/// As in `compact.wgsl`.
const TILE: u32 = THREADS * 15;

/// A pass that packs the elements whose flags are not zero into the start of a buffer, in order.
///
/// Flags are `u32`, and elements are of any 32-bit type. Those that don't fit are dropped, and the
/// rest of the buffer stays as it was.
///
/// ```
/// # use heddle::*;
/// # use heddle_passes::*;
/// let mut engine = Engine::headless()?;
/// let is_visible = engine.spawn(Buffer::from_slice(&[0u32, 1, 0, 1]));
/// let visible = engine.spawn(Buffer::of::<u32>(4));
/// let draw = engine.spawn(Buffer::from_slice(&[36u32, 0, 0, 0]));
/// let instance_count = View::of(draw).bytes(4..);
/// let compact = Compact::indices(is_visible, visible).kept(instance_count);
/// let graph = engine.spawn((Graph, passes![compact]));
/// engine.run(graph)?;
/// assert_eq!(engine.read::<u32>(visible)?, [1, 3, 0, 0]);
/// assert_eq!(engine.read::<u32>(draw)?, [36, 2, 0, 0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct Compact {
    src: Option<View>,
    flags: View,
    dst: View,
    kept: Option<View>,
    arguments: Option<(View, u32)>,
    count: Option<View>,
    stalls: bool,
}

impl Compact {
    /// Keeps elements of `src`. It may be its own `flags`, to drop its zeros.
    pub fn new(src: impl Into<View>, flags: impl Into<View>, dst: impl Into<View>) -> Self {
        Compact { src: Some(src.into()), ..Compact::indices(flags, dst) }
    }

    /// Keeps the flags' indices, which suits elements of any size.
    pub fn indices(flags: impl Into<View>, dst: impl Into<View>) -> Self {
        let (flags, dst) = (flags.into(), dst.into());
        Compact { src: None, flags, dst, kept: None, arguments: None, count: None, stalls: false }
    }

    /// Writes how many were kept to the first `u32` of this view. That may be another primitive's
    /// count, the count for [`Dispatch::indirect_threads`], or a field of a draw's arguments.
    pub fn kept(self, kept: impl Into<View>) -> Self {
        Compact { kept: Some(kept.into()), ..self }
    }

    /// Writes the three counts for a [`Dispatch::indirect`] with a thread for each kept element.
    pub fn arguments(self, arguments: impl Into<View>, threads_per_group: u32) -> Self {
        Compact { arguments: Some((arguments.into(), threads_per_group)), ..self }
    }

    count_method!();

    /// For tests: most tiles never report to the others, as if their workgroups had stalled.
    #[doc(hidden)]
    pub fn stalling(self) -> Self {
        Compact { stalls: true, ..self }
    }
}

impl Recipe for Compact {
    fn describe(&self, members: &mut Members) {
        require(members, !matches!(self.arguments, Some((_, 0))), || {
            "`threads_per_group` is 0, and must be the size of a workgroup".to_owned()
        });
        let count = Count::fetch(members, self.count);
        let source = concat!(include_str!("compact.wgsl"), include_str!("look_back.wgsl"));
        let shader = shader(source, Scalar::U32, count)
            .define("INDICES", self.src.is_none())
            .define("STALLS", self.stalls);
        let shader = members.own("compact.wgsl", shader);
        let flags = members.own("flags", self.flags);
        let kept = members.own("kept", Buffer::of::<u32>(1).transient());
        let step = |entry| Dispatch::new(shader).entry(entry).bind("kept", kept);

        members.pass("keep none", Clear::new(kept));
        let mut compact = count.bind(step("compact").bind("flags", flags).bind("dst", self.dst));
        if let Some(src) = self.src {
            compact = compact.bind("src", src);
        }
        let compact = looking_back(members, compact, flags, TILE);
        members.pass("compact", compact);

        if let Some(target) = self.kept {
            let target = first_word(members, "place for the count", target);
            members.pass("write the count", CopyPass::new(kept, target));
        }
        if let Some((arguments, threads_per_group)) = self.arguments {
            let write = step("write_arguments").bind("arguments", arguments);
            let params = Params::new().with("threads_per_group", threads_per_group);
            members.pass("write the arguments", (write, params));
        }
    }
}
