use super::Scalar;
use super::kernel::{Count, THREADS, count_method, first_word, looking_back, shader};
use super::lengths::{Length, declared_bytes, words};
use crate::members::{Members, Recipe, dismiss, rebuild};
use crate::settings::require;
use bevy_ecs::component::Component;
use heddle::{Buffer, Check, Clear, CopyPass, Data, Dispatch, Error, ErrorKind};
use heddle::{Params, Result, View, ViewInfo};

/// As in `compact.wgsl`.
const TILE: u32 = THREADS * 15;

/// A pass that filters a buffer. It copies the elements whose flags are not zero to the start of
/// another buffer, in their original order.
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
///
/// `flags` has one `u32` for each element of `src`. With a [`count`](Self::count), `flags` may be
/// longer than `src`. Elements may be of any size. The part of `dst` after the kept elements is
/// left unchanged.
///
/// `dst` may have any length. If more elements are flagged than it can hold, the pass stores those
/// that fit and the frame reports a fault, unless you set [`truncate`](Self::truncate). To detect
/// this, each frame reads 8 bytes back from the GPU whenever `dst` is shorter than the input.
///
/// Its scratch memory is under 1% of the input's size. See also the
/// [rules that all primitives share](crate#parallel-primitives).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct Compact {
    #[entities]
    src: Option<View>,
    #[entities]
    flags: View,
    #[entities]
    dst: View,
    #[entities]
    kept: Option<View>,
    #[entities]
    arguments: Option<View>,
    threads_per_group: u32,
    #[entities]
    count: Option<View>,
    truncates: bool,
    stalls: bool,
}

impl Compact {
    /// Copies the flagged elements of `src` to `dst`. To remove the zeros from a buffer, pass it
    /// as both `src` and `flags`.
    ///
    /// The size of an element is the one that `src` or `dst` declares, for example with
    /// [`Buffer::of`]. If both declare one, they must agree. If neither does, as with imports and
    /// buffers of plain bytes, `src` is taken to have exactly one element for each flag.
    pub fn new(src: impl Into<View>, flags: impl Into<View>, dst: impl Into<View>) -> Self {
        Compact { src: Some(src.into()), ..Compact::indices(flags, dst) }
    }

    /// Writes the index of each flag that is not zero to `dst`, as a `u32`.
    pub fn indices(flags: impl Into<View>, dst: impl Into<View>) -> Self {
        let (flags, dst) = (flags.into(), dst.into());
        Compact {
            src: None,
            flags,
            dst,
            kept: None,
            arguments: None,
            threads_per_group: 1,
            count: None,
            truncates: false,
            stalls: false,
        }
    }

    /// Writes the number of stored elements to the first `u32` of this view. The view may be
    /// another primitive's count, the count for [`Dispatch::indirect_threads`], or a field of an
    /// indirect draw's arguments.
    pub fn kept(self, kept: impl Into<View>) -> Self {
        Compact { kept: Some(kept.into()), ..self }
    }

    /// Writes the three workgroup counts for a [`Dispatch::indirect`] that has one thread for each
    /// kept element. `threads_per_group` is the workgroup size of that dispatch's shader.
    pub fn arguments(self, arguments: impl Into<View>, threads_per_group: u32) -> Self {
        Compact { arguments: Some(arguments.into()), threads_per_group, ..self }
    }

    /// If true, elements that don't fit in `dst` are dropped without a fault. Use this when `dst`
    /// is a fixed budget. The default is false.
    pub fn truncate(self, truncates: bool) -> Self {
        Compact { truncates, ..self }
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
        require(members, self.threads_per_group > 0, || {
            "`threads_per_group` is 0, and must be the size of a workgroup".to_owned()
        });
        let count = Count::fetch(members, self.count);
        let source = concat!(include_str!("compact.wgsl"), include_str!("look_back.wgsl"));
        let shader = shader(source, Scalar::U32, count)
            .define("INDICES", self.src.is_none())
            .define("STALLS", self.stalls);
        let shader = members.own("compact.wgsl", shader);
        let flags = members.own("flags", self.flags);
        let kept = members.own("kept", Buffer::of::<u32>(2).transient());
        let step = |entry| Dispatch::new(shader).entry(entry).bind("kept", kept);

        members.pass("keep none", Clear::new(kept));
        let views = [self.flags, self.dst].into_iter().chain(self.src);
        let fit = if self.count.is_some() { fit::<true> } else { fit::<false> };
        let mut compact = count
            .bind(step("compact").adapt(views.clone(), fit))
            .bind("flags", flags)
            .bind("dst", self.dst)
            .bind("dst_bytes", self.dst);
        if let Some(src) = self.src {
            compact = compact.bind("src", src);
        }
        let compact = looking_back(members, Dispatch::new(shader), compact, flags, TILE);
        members.pass("compact", compact);
        if !self.truncates {
            let may_overflow = |views: &[_]| Sizes::of(views, true).is_ok_and(|it| it.may_overflow);
            members
                .pass("check the room", Check::new(kept, check_room).only_if(views, may_overflow));
        }

        if let Some(target) = self.kept {
            let target = first_word(members, "place for the count", target);
            members.pass("write the count", CopyPass::new(View::of(kept).bytes(..4), target));
        }
        if let Some(arguments) = self.arguments {
            let write = step("write_arguments").bind("arguments", arguments);
            let params = Params::new().with("threads_per_group", self.threads_per_group);
            members.pass("write the arguments", (write, params));
        }
    }
}

/// What a compaction's buffers turn out to hold.
struct Sizes {
    element_bytes: u64,
    /// Whether `dst` is too short for all of the elements.
    may_overflow: bool,
}

impl Sizes {
    /// The views are `flags`, `dst` and any `src`.
    fn of(views: &[ViewInfo], is_counted: bool) -> Result<Self> {
        let (flags, dst) = (Length::in_words("flags", &views[0])?, &views[1]);
        let Some(src) = views.get(2) else {
            return Ok(Sizes {
                element_bytes: 4,
                may_overflow: words("dst", dst)? < flags.elements,
            });
        };
        let element_bytes = element_bytes(src, dst, &flags)?;
        // An import is a whole number of words, however small its elements are.
        let padded = flags.elements.saturating_mul(element_bytes).checked_next_multiple_of(4);
        let elements = match declared_bytes(src) {
            None if padded == Some(src.bytes) => flags.elements,
            _ => src.bytes / element_bytes,
        };
        flags.check_against(&Length { role: "src", view: src, elements }, is_counted)?;
        Ok(Sizes { element_bytes, may_overflow: dst.bytes / element_bytes < elements })
    }
}

fn element_bytes(src: &ViewInfo, dst: &ViewInfo, flags: &Length) -> Result<u64> {
    let message = match (declared_bytes(src), declared_bytes(dst)) {
        (Some(from), Some(to)) if from != to => format!(
            "`src` is {}, whose elements are {from} bytes, and `dst` is {}, whose elements are {to}; \
             declare both with the same type",
            src.label, dst.label
        ),
        (Some(bytes), _) | (_, Some(bytes)) => return Ok(bytes),
        _ if src.bytes == 4 * flags.elements => return Ok(4),
        _ if src.bytes > 0 && src.bytes.is_multiple_of(flags.elements) => {
            return Ok(src.bytes / flags.elements);
        }
        _ => format!(
            "`src` is {}, whose {} bytes can't be shared among {} flags; \
             give it one element for each flag, or declare their type with `Buffer::of`",
            src.label, src.bytes, flags.elements
        ),
    };
    Err(Error::new(ErrorKind::Size, message))
}

/// Suits the shader to the size of the elements.
fn fit<const COUNTED: bool>(pass: Dispatch, views: &[ViewInfo]) -> Result<Dispatch> {
    let Sizes { element_bytes, .. } = Sizes::of(views, COUNTED)?;
    let pass = pass.constant("element_bytes", element_bytes as f64);
    if element_bytes % 4 == 0 {
        return Ok(pass);
    }
    let padding = |view: &ViewInfo| (view.bytes.next_multiple_of(4) - view.bytes) as u32;
    let pass = pass.entry("compact_bytes").constant("dst_padding", padding(&views[1]));
    Ok(pass.constant("src_padding", padding(&views[2])))
}

fn check_room(kept: &Data) -> Result<()> {
    match kept.elements::<u32>()?[..] {
        [stored, flagged] if stored < flagged => {
            let message = format!(
                "{flagged} elements are flagged, and `dst` has room for only {stored}; \
                 make it longer, or let the pass `truncate`"
            );
            Err(Error::new(ErrorKind::Size, message))
        }
        _ => Ok(()),
    }
}
