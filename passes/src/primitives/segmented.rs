//! What a scan and a reduction do when they have segments.

use super::kernel::{Count, THREADS, per_tile};
use super::lengths::Length;
use crate::members::Members;
use heddle::{Dispatch, Result, Shader, View, ViewInfo};

pub(super) const SOURCE: &str = include_str!("segmented.wgsl");
/// As in that.
const TILE: u32 = THREADS * 8;

/// `shader` is of [`SOURCE`], with what it computes defined.
pub(super) fn describe(
    members: &mut Members,
    shader: Shader,
    scans: bool,
    views @ [src, dst, starts]: [View; 3],
    count: Count,
) {
    let shader = members.own("segmented.wgsl", shader.define("SCANS", scans));
    let src = members.own("src", src);
    let tiles = members.own("tiles", per_tile::<[u32; 2]>(src, TILE));
    let step = |entry| {
        count.bind(
            Dispatch::new(shader)
                .entry(entry)
                .bind("src", src)
                .bind("dst", dst)
                .bind("starts", starts)
                .bind("tiles", tiles),
        )
    };
    let check = if scans { check::<true> } else { check::<false> };
    if !scans {
        members.pass("reset", step("reset").thread_per("starts").adapt(views, check));
    }
    members
        .pass("summarize", step("summarize").group_per_tile("tiles", [1, 1]).adapt(views, check));
    members.pass("carry", step("carry").groups([1; 3]));
    members.pass("finish", step("finish").group_per_tile("tiles", [1, 1]));
}

fn check<const SCANS: bool>(pass: Dispatch, views: &[ViewInfo]) -> Result<Dispatch> {
    let (src, starts) =
        (Length::in_words("src", &views[0])?, Length::in_words("segments", &views[2])?);
    Length::in_words("dst", &views[1])?
        .check_against(if SCANS { &src } else { &starts }, true)
        .and(Ok(pass))
}
