//! Runs a shader's `shade` function for every texel of `dst`.

use crate::members::Members;
use heddle::{Dispatch, Shader, View};

/// As in each_texel.wgsl.
const TILE: [u32; 2] = [32, 16];

pub(super) fn each_texel(members: &mut Members, shader: Shader, dst: impl Into<View>) -> Dispatch {
    Dispatch::new(members.own("shader", shader)).overwrite("dst", dst).group_per_tile("dst", TILE)
}
