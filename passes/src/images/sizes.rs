//! Refuses pictures whose sizes would make a pass cut off or smear its source.

use heddle::{Dispatch, Error, ErrorKind, Result, ViewInfo};

/// For [`Dispatch::adapt`], with the destination and then the sources.
pub(super) fn same_size(pass: Dispatch, views: &[ViewInfo]) -> Result<Dispatch> {
    views[1..].iter().try_for_each(|src| check(src, sides(src), &views[0])).and(Ok(pass))
}

/// Like [`same_size`], for one source whose rows become columns.
pub(super) fn transposed_size(pass: Dispatch, views: &[ViewInfo]) -> Result<Dispatch> {
    let [width, height] = sides(&views[1]);
    check(&views[1], [height, width], &views[0]).and(Ok(pass))
}

/// A side of 1 is repeated, so that one texel can stand for a plain colour.
fn check(src: &ViewInfo, result: [u32; 2], dst: &ViewInfo) -> Result<()> {
    let fits = |axis: usize| result[axis] == 1 || result[axis] == sides(dst)[axis];
    if is_empty(src) || is_empty(dst) || fits(0) && fits(1) {
        return Ok(());
    }
    let [width, height] = result;
    let rule = format!(
        "the result is {width}×{height}; use `Scale` to resize, or `Overlay` to crop or pad"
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
