//! What the primitives share: their shaders' modules, scratch by the tile, and counts on the GPU.

use super::Scalar;
use crate::members::Members;
use heddle::{Buffer, CopyPass, Dispatch, Entity, Shader, View};

/// `THREADS` in `workgroup.wgsl`.
pub(super) const THREADS: u32 = 256;

/// A shader that may import `scalar`, `segment_of` and `workgroup`.
pub(super) fn shader(source: &str, scalar: Scalar, count: Count) -> Shader {
    Shader::wgsl(source)
        .module("scalar", include_str!("scalar.wgsl"))
        .module("segment_of", include_str!("segment_of.wgsl"))
        .module("workgroup", include_str!("workgroup.wgsl"))
        .define("SIGNED", matches!(scalar, Scalar::I32 | Scalar::I64))
        .define("FLOAT", matches!(scalar, Scalar::F32 | Scalar::F64))
        .define("COUNTED", count.0.is_some())
}

/// A transient with a `T` for each `tile` words of `base`, which is an entity.
pub(super) fn per_tile<T>(base: Entity, tile: u32) -> Buffer {
    Buffer::relative::<T>(base, size_of::<T>() as f64 / f64::from(4 * tile)).transient()
}

/// A pass's own copy of its count, if it has one.
#[derive(Clone, Copy)]
pub(super) struct Count(Option<Entity>);

impl Count {
    /// The copy frees the count from the alignment of bindings, and from conflicts with them.
    pub fn fetch(members: &mut Members, count: Option<View>) -> Self {
        Count(count.map(|count| {
            let copy = members.own("count", Buffer::of::<u32>(1).transient());
            let first = first_word(members, "given count", count);
            members.pass("fetch the count", CopyPass::new(first, copy));
            copy
        }))
    }

    pub fn bind(self, dispatch: Dispatch) -> Dispatch {
        self.0.into_iter().fold(dispatch, |dispatch, count| dispatch.bind("count", count))
    }
}

pub(super) fn first_word(members: &mut Members, name: &str, view: View) -> View {
    View::of(members.own(name, view)).bytes(..4)
}

/// Gives a dispatch what `look_back.wgsl` needs, and a workgroup for each tile of `base`.
/// `reset` is a bare dispatch of the same shader, which runs whenever the other does.
pub(super) fn looking_back(
    members: &mut Members,
    reset: Dispatch,
    dispatch: Dispatch,
    base: Entity,
    tile: u32,
) -> Dispatch {
    let states = members.own("tile states", per_tile::<[u32; 8]>(base, tile));
    let tickets = members.own("tickets", Buffer::of::<u32>(1).transient());
    // A zeroed transient would not be cleared again for each round of a `Repeat`.
    let reset = reset.entry("reset").bind("fresh_states", states).bind("fresh_tickets", tickets);
    members.pass("reset the tiles", reset.thread_per("fresh_states"));
    dispatch.bind("states", states).bind("tickets", tickets).group_per_tile("states", [1, 1])
}

/// The builder method that every primitive has.
macro_rules! count_method {
    () => {
        /// Limits the pass to the first elements of its input. Their number is read on the GPU,
        /// from the first `u32` of `count`, so an earlier pass in the same frame can write it.
        ///
        /// A count above the input's length means all of the elements. The view may start at any
        /// multiple of 4 bytes. If its buffer is imported, that buffer needs the `COPY_SRC` usage.
        ///
        /// Workgroups are still launched for the whole input. Those past the count end at once.
        pub fn count(self, count: impl Into<View>) -> Self {
            Self { count: Some(count.into()), ..self }
        }
    };
}
pub(super) use count_method;
