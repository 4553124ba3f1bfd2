//! Refuses a source that is too small for its destination, whose rest would be a smear of its edge.

use heddle::{Dispatch, Error, ErrorKind, Result, ViewInfo};

/// For [`Dispatch::adapt`], with the destination and then the sources.
pub(super) fn sources_cover(pass: Dispatch, views: &[ViewInfo]) -> Result<Dispatch> {
    views[1..].iter().try_for_each(|src| check_cover(src, sides(src), &views[0])).and(Ok(pass))
}

/// Like [`sources_cover`], for one source whose rows become columns.
pub(super) fn transposed_source_covers(pass: Dispatch, views: &[ViewInfo]) -> Result<Dispatch> {
    let [width, height] = sides(&views[1]);
    check_cover(&views[1], [height, width], &views[0]).and(Ok(pass))
}

/// `reach` is the size that the source can fill. A side of 1 is repeated, so that one texel can stand
/// for a plain colour.
pub(super) fn check_cover(src: &ViewInfo, reach: [u32; 2], dst: &ViewInfo) -> Result<()> {
    let covers = |axis: usize| reach[axis] == 1 || reach[axis] >= sides(dst)[axis];
    if is_empty(src) || is_empty(dst) || covers(0) && covers(1) {
        return Ok(());
    }
    let [width, height] = reach;
    let rule = format!(
        "the first fills at most {width}×{height}; use `Scale` to enlarge it, or `Overlay` to pad it"
    );
    Err(mismatch(src, dst, &rule))
}

pub(super) fn sides(view: &ViewInfo) -> [u32; 2] {
    [view.size.width, view.size.height]
}

/// A pass with an empty texture does nothing. A buffer counts too, and is refused where it is bound.
pub(super) fn is_empty(view: &ViewInfo) -> bool {
    sides(view).contains(&0)
}

pub(super) fn mismatch(first: &ViewInfo, second: &ViewInfo, rule: &str) -> Error {
    let [first, second] =
        [first, second].map(|it| format!("{} is {}×{}", it.label, it.size.width, it.size.height));
    Error::new(ErrorKind::Size, format!("{first} and {second}, but {rule}"))
}
