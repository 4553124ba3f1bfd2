//! Runs the examples headless, and looks at their pictures.

use bevy::asset::RenderAssetUsages;
use bevy::image::{CompressedImageFormats, ImageType};
use bevy::prelude::*;
use std::process::Command;

fn texels(example: &str, arguments: &str) -> Vec<[u8; 3]> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("picture.png");
    let mut command = Command::new(example);
    command.args(["--width", "240", "--height", "136", "--headless"]).arg(&path);
    let output = command.args(arguments.split_whitespace()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let (png, kind) = (std::fs::read(path).unwrap(), ImageType::Extension("png"));
    let image = Image::from_buffer(
        &png,
        kind,
        CompressedImageFormats::NONE,
        true,
        default(),
        RenderAssetUsages::all(),
    );
    image.unwrap().try_into_dynamic().unwrap().to_rgb8().pixels().map(|texel| texel.0).collect()
}

fn differing(first: &[[u8; 3]], second: &[[u8; 3]], by: u8) -> Vec<[usize; 2]> {
    let differs = |index: &usize| {
        (0..3).any(|channel| first[*index][channel].abs_diff(second[*index][channel]) > by)
    };
    (0..first.len()).filter(differs).map(|index| [index % 240, index / 240]).collect()
}

#[test]
fn both_cameras_see_the_particles_alike_on_both_executors() {
    let run =
        |arguments| texels(env!("CARGO_BIN_EXE_particles"), &format!("--frames 85 {arguments}"));
    let (few, many) = (run("--particles 1"), run("--particles 20000"));
    let (inset, main): (Vec<_>, Vec<_>) =
        differing(&few, &many, 40).into_iter().partition(|&[x, y]| x >= 197 && y < 43);
    assert!(inset.len() > 50 && main.len() > 1000, "{} and {} texels", inset.len(), main.len());
    // Threads race for the last free slots, so a few particles may differ.
    let apart = differing(&many, &run("--particles 20000 --portable"), 40);
    assert!(apart.len() < main.len() / 20, "{} texels", apart.len());
}

#[test]
fn ink_darkens_edges_and_leaves_the_sky() {
    let run = |arguments| texels(env!("CARGO_BIN_EXE_ink"), &format!("--frames 8 {arguments}"));
    let (plain, inked) = (run("--ink 0"), run("--ink 1"));
    let lines = differing(&plain, &inked, 60);
    assert!((1500..15_000).contains(&lines.len()), "{} texels", lines.len());
    assert!(!lines.iter().any(|&[x, y]| x < 40 && y < 30));
    assert_eq!(differing(&inked, &run("--ink 1 --portable"), 1), [[0; 2]; 0]);
}
