//! Files as other programs write them. `samples/make.py` made them, and says what each holds.

use crate::files::{npy, read_npy, texture};
use crate::*;
use bytemuck::cast_slice;

/// Loads a sample under an awkward name, and saves it as `out.npy`.
fn load(folder: &Folder, sample: &str) -> Outcome {
    let (name, samples) = (format!("é à=ü {sample}"), env!("CARGO_MANIFEST_DIR"));
    folder.write(&name, fs::read(format!("{samples}/tests/samples/{sample}")).unwrap());
    folder.heddle(&format!("run g.toml --in 't={name}' --out t=out.npy"))
}

#[track_caller]
fn loaded<T: npyz::Deserialize>(folder: &Folder, sample: &str) -> (Vec<u64>, Vec<T>) {
    let Outcome { status, stderr, .. } = load(folder, sample);
    assert_eq!(status, Some(0), "{sample}: {stderr}");
    read_npy(folder, "out.npy")
}

fn grey<T: Copy>(pixels: [(T, T); 4]) -> [[T; 4]; 4] {
    pixels.map(|(grey, alpha)| [grey, grey, grey, alpha])
}

#[test]
fn every_kind_of_png_gives_its_colours() {
    for (sample, texels) in [
        ("grey-1.png", grey([0u8, 255, 255, 0].map(|it| (it, 255)))),
        ("grey-2.png", grey([0, 85, 170, 255].map(|it| (it, 255)))),
        ("grey-keyed.png", grey([(0, 255), (7, 0), (200, 255), (7, 0)])),
        ("grey-alpha.png", grey([(0, 255), (7, 128), (200, 0), (255, 1)])),
        ("grey-16.png", grey([0, 0, 1, 255].map(|it| (it, 255)))),
        ("palette.png", [[1, 2, 3, 255], [9, 8, 7, 0], [255, 0, 0, 128], [1, 2, 3, 255]]),
        ("interlaced.png", [1, 4, 7, 10].map(|it| [it, it + 1, it + 2, 255])),
    ] {
        let expected = (vec![2, 2, 4], texels.concat());
        assert_eq!(loaded(&texture("rgba8unorm"), sample), expected, "{sample}");
    }
}

#[test]
fn sixteen_bits_are_kept_or_refused() {
    for (sample, texels) in [
        ("grey-16.png", grey([0u16, 1, 258, 65_535].map(|it| (it, 65_535)))),
        ("grey-alpha-16.png", grey([(0, 1), (2, 3), (258, 513), (65_535, 9)])),
        ("rgb-16.png", [1001, 1004, 1007, 1010].map(|it| [it, it + 1, it + 2, 65_535])),
    ] {
        assert_eq!(loaded::<u16>(&texture("rgba16uint"), sample).1, texels.concat(), "{sample}");
    }
    let Outcome { status, stderr, .. } = load(&texture("r8uint"), "grey-16.png");
    assert!(status == Some(1) && stderr.contains("258, which u8 can't hold"), "{stderr}");

    let folder = texture("r32float");
    let every = image::ImageBuffer::from_fn(256, 256, |x, y| image::Luma([(y * 256 + x) as u16]));
    every.save(folder.path("in.png")).unwrap();
    folder.succeeds("run g.toml --in t=in.png --out t=out.png");
    assert!(image::open(folder.path("out.png")).unwrap() == every.into());
}

#[test]
fn photographs_load_upright_in_any_encoding() {
    let turned = (2..=8).map(|tag| format!("turned-{tag}.jpg"));
    let others = ["turned-6.png", "progressive.jpg", "grey.jpg", "cmyk.jpg"];
    for kind in turned.chain(others.map(String::from)) {
        let (shape, luma) = loaded::<u8>(&texture("r8unorm"), &format!("blocks-{kind}"));
        assert_eq!(shape, [16, 24], "{kind}");
        for (at, found) in luma.into_iter().enumerate() {
            let block = at / 24 / 8 * 3 + at % 24 / 8;
            assert!(found.abs_diff(block as u8 * 51) <= 1, "{kind} has {found} at {at}");
        }
    }
}

#[test]
fn numpys_arrays_load_in_c_order_and_little_endian() {
    let buffer = Folder::with_graph("version = 1\nbuffer.t.type = 'f32'");
    let expected = (vec![2, 3, 4], Vec::from_iter((0..24).map(|it| it as f32)));
    for kind in ["fortran", "big-endian", "both", "version-3"] {
        for folder in [&buffer, &texture("rgba32float")] {
            assert_eq!(loaded(folder, &format!("counting-{kind}.npy")), expected, "{kind}");
        }
    }
}

#[test]
fn wide_integers_keep_every_bit() {
    let folder = Folder::with_graph("version = 1\nbuffer.t.type = 'u64'");
    folder.write("in.npy", npy("<i8", false, "(1,)", &((1i64 << 60) + 1).to_le_bytes()));
    folder.succeeds("run g.toml --in t=in.npy --out t=out.npy");
    assert_eq!(read_npy(&folder, "out.npy"), (vec![1], vec![(1u64 << 60) + 1]));
    folder.write("in.npy", npy("<i8", false, "(1,)", &(-1i64).to_le_bytes()));
    folder.fails("run g.toml --in t=in.npy", "-1, which u64 can't hold");
}

#[test]
fn floats_beyond_white_are_refused() {
    let Outcome { status, stderr, .. } = load(&texture("rgba8unorm"), "counting-fortran.npy");
    let mention = "the f32 value 2, which a normalized u8 can't hold";
    assert!(status == Some(1) && stderr.contains(mention), "{stderr}");
}

#[test]
fn files_of_other_kinds_are_refused_by_name() {
    let folder = Folder::with_graph("version = 1\nbuffer.t.bytes = 4");
    for name in ["a.npz", "a.csv"] {
        folder.write(name, "1,2\n");
        folder.fails(&format!("run g.toml --in t={name}"), "save one array as .npy");
        folder.fails(&format!("run g.toml --out t={name}"), "saves as .bin or .npy");
    }
    folder.fails("launch a.wgsl --groups 1", "a.wgsl is not a compiled kernel");
    let utf_16: Vec<u16> = "\u{feff}version = 1".encode_utf16().collect();
    folder.write("g.toml", cast_slice(&utf_16));
    folder.fails("run g.toml", "g.toml is not UTF-8 text");
}
