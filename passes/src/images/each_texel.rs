//! Runs a shader's `shade` function for every texel of `dst`.

use super::sizes::sides;
use crate::members::Members;
use heddle::{Dispatch, Result, Shader, View, ViewInfo};

/// As in each_texel.wgsl.
const TILE: [u32; 2] = [32, 16];

pub(super) fn each_texel(members: &mut Members, shader: Shader, dst: impl Into<View>) -> Dispatch {
    let pass =
        Dispatch::new(members.own("shader", shader)).entry("main").element_entry("one_texel");
    pass.overwrite("dst", dst).group_per_tile("dst", TILE)
}

/// Binds the sources that a shader reads with `load_first` and `load_second`.
pub(super) fn bind_aligned<const N: usize>(
    pass: Dispatch,
    dst: View,
    sources: [(&'static str, View); N],
) -> Dispatch {
    let pass =
        sources.iter().fold(pass, |pass, &(name, view)| pass.bind(name, view).reads_once(name));
    pass.adapt([dst].into_iter().chain(sources.map(|it| it.1)), note_fits)
}

fn note_fits(pass: Dispatch, views: &[ViewInfo]) -> Result<Dispatch> {
    let covers = |src: &ViewInfo| (0..2).all(|axis| sides(src)[axis] >= sides(&views[0])[axis]);
    let fit = |src: &ViewInfo| if covers(src) { 1 } else { 2 * u32::from(sides(src) == [1, 1]) };
    let bits = views[1..].iter().enumerate().map(|(index, src)| fit(src) << (2 * index));
    Ok(pass.constant("fits", bits.sum::<u32>()))
}
