//! The ops of the image passes. Their arithmetic has tests of its own, beside them.

use crate::*;

/// `src` is 4×2, and counts up from 0 in steps of 1/8. All of a texel's channels are equal.
fn folder(passes: &[(&str, &str, &str)], textures: &str) -> Folder {
    let pass = |(op, bind, params): &(&str, &str, &str)| {
        format!("[[pass]]\nop = \"{op}\"\nbind = {{ {bind} }}\nparams = {{ {params} }}\n")
    };
    let passes: String = passes.iter().map(pass).collect();
    let folder = Folder::with_graph(&format!(
        "version = 1\n{passes}[buffer]\nexposure = {{ bytes = 4 }}\n\
         [texture]\nsrc = {{ format = \"rgba32float\" }}\n{textures}"
    ));
    let texel = |x, y| image::Rgba([(y * 4 + x) as f32 / 8.0; 4]);
    image::Rgba32FImage::from_fn(4, 2, texel).save(folder.path("src.exr")).unwrap();
    folder
}

fn texture(name: &str, [width, height]: [u32; 2]) -> String {
    format!("{name} = {{ format = \"r32float\", size = [{width}, {height}] }}\n")
}

/// `expected` is in eighths.
#[track_caller]
fn assert_gives(folder: &Folder, executor: &str, expected: &[f32]) {
    folder
        .succeeds(&format!("run g.toml --in src=src.exr --out dst=dst.npy --executor {executor}"));
    let found: Vec<f32> =
        npyz::NpyFile::new(&folder.read("dst.npy")[..]).unwrap().into_vec().unwrap();
    let is_near = |(found, eighths): (&f32, &f32)| (found * 8.0 - eighths).abs() < 0.01;
    let graph = String::from_utf8(folder.read("g.toml")).unwrap();
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(is_near),
        "{found:?} from {graph}"
    );
}

const PLAIN: &str = r#"src = "src", dst = "dst""#;
const TWO: &str = r#"top = "src", bottom = "src", dst = "dst""#;

#[test]
fn gaussian_blur_clamps_at_the_edges() {
    let weight = |d: i32| (-(d * d) as f32 / 2.0).exp();
    let blurred = |at: i32, last: i32| {
        let sum: f32 = (-3..=3).map(|d| weight(d) * (at + d).clamp(0, last) as f32).sum();
        sum / (-3..=3).map(weight).sum::<f32>()
    };
    let expected = Vec::from_iter((0..8).map(|at| blurred(at % 4, 3) + 4.0 * blurred(at / 4, 1)));
    let folder = folder(&[("gaussian_blur", PLAIN, "sigma = 1")], &texture("dst", [4, 2]));
    for executor in EXECUTORS {
        assert_gives(&folder, executor, &expected);
    }
}

#[test]
fn each_filter_takes_its_settings() {
    let check = |pass, size, expected: &[f32]| {
        assert_gives(&folder(&[pass], &texture("dst", size)), "auto", expected);
    };
    check(
        ("gaussian_blur", PLAIN, "sigma = [1000, 0], radius = 1"),
        [4, 1],
        &[0.333, 1., 2., 2.667],
    );
    check(("box_blur", PLAIN, "radius = [0, 1]"), [1, 2], &[1.333, 2.667]);
    check(("scale", PLAIN, r#"filter = "nearest""#), [2, 1], &[5., 7.]);
    check(("scale", PLAIN, ""), [2, 1], &[2.625, 4.375]);
    check(("flip", PLAIN, r#"direction = "vertical""#), [4, 2], &[4., 5., 6., 7., 0., 1., 2., 3.]);
    check(
        ("transpose", PLAIN, r#"direction = "clockwise""#),
        [2, 4],
        &[4., 0., 5., 1., 6., 2., 7., 3.],
    );
    check(("blend", TWO, r#"mode = "add", opacity = 0.5"#), [4, 1], &[0., 1.5, 3., 4.5]);
    check(("overlay", TWO, "at = [2, -1], premultiplied = true"), [4, 1], &[0., 1., 5., 6.125]);
    check(("chromatic_aberration", PLAIN, "amount = [1, 0]"), [4, 1], &[1.5; 4]);
    check(("rgb_to_yuv", PLAIN, r#"matrix = "bt601""#), [2, 1], &[0.502, 1.361]);
    check(
        ("tone_map", PLAIN, r#"curve = "reinhard", exposure = 8, srgb = false"#),
        [4, 1],
        &[0., 4., 5.333, 6.],
    );
    check(("depth_pyramid", PLAIN, r#"with = "max""#), [2, 1], &[5., 7.]);
    check(("bloom", PLAIN, "intensity = 1, levels = 1"), [4, 1], &[2.5, 3., 4., 4.5]);
}

#[test]
fn a_destination_that_is_larger_than_its_source_is_refused() {
    let folder = folder(&[("box_blur", PLAIN, "radius = 1")], &texture("dst", [6, 2]));
    folder.fails("run g.toml --in src=src.exr --out dst=dst.npy", "is 4×2 and");
}

#[test]
fn ops_feed_each_other() {
    let check = |passes: &[_], textures: String, expected: &[f32]| {
        let textures = textures + &texture("dst", [expected.len() as u32, 1]);
        assert_gives(&folder(passes, &textures), "auto", expected);
    };
    check(
        &[
            ("rgb_to_yuv", r#"src = "src", y = "y", u = "u", v = "v""#, r#"range = "full""#),
            ("yuv_to_rgb", r#"y = "y", u = "u", v = "v", dst = "dst""#, r#"range = "full""#),
        ],
        texture("y", [4, 2]) + &texture("u", [2, 1]) + &texture("v", [2, 1]),
        &[0., 1., 2., 3.],
    );
    check(
        &[
            ("scale", r#"src = "src", dst = { texture = "levels", mip = 0 }"#, ""),
            ("mip_chain", r#"dst = "levels""#, ""),
            ("copy", r#"src = { texture = "levels", mip = 2 }, dst = "dst""#, ""),
        ],
        r#"levels = { format = "r32float", size = [4, 2], mips = 3 }"#.to_owned() + "\n",
        &[3.5],
    );
    check(
        &[
            ("auto_exposure", r#"src = "src", dst = "exposure""#, "key = 100, limits = [1, 2]"),
            (
                "tone_map",
                r#"src = "src", exposure = "exposure", dst = "dst""#,
                r#"curve = "clamp", srgb = false"#,
            ),
        ],
        String::new(),
        &[0., 2., 4., 6.],
    );
}

#[test]
fn mistakes_give_their_line() {
    for (pass, mention) in [
        (
            ("gausian_blur", PLAIN, ""),
            "g.toml:3: unknown op `gausian_blur`; did you mean `gaussian_blur`?",
        ),
        (
            ("gaussian_blur", PLAIN, "sgima = 1"),
            "g.toml:5: unknown key `sgima`; did you mean `sigma`?",
        ),
        (("gaussian_blur", PLAIN, ""), "g.toml:5: `params` needs `sigma`"),
        (("gaussian_blur", PLAIN, "sigma = [1, 2, 3]"), "g.toml:5: `sigma` must be two numbers"),
        (("gaussian_blur", PLAIN, "sigma = -1"), "g.toml:5: pass \"gaussian_blur #1"),
        (("gaussian_blur", r#"src = "exposure", dst = "dst""#, "sigma = 1"), "g.toml:4: pass"),
        (("scale", PLAIN, r#"filter = "lancos""#), "did you mean `lanczos`?"),
        (("blend", r#"top = "src", dst = "dst""#, ""), "g.toml:4: `bind` needs `bottom`"),
        (
            ("yuv_to_rgb", r#"y = "src", dst = "dst""#, ""),
            "g.toml:4: `bind` needs `src`, or `y` and `uv`",
        ),
    ] {
        let folder = folder(&[pass], &texture("dst", [4, 2]));
        folder.fails("run g.toml --in src=src.exr --out dst=dst.npy", mention);
    }
}

#[test]
fn an_exposure_is_saved_as_a_float() {
    let meter = ("auto_exposure", r#"src = "src", dst = "exposure""#, "limits = [1.5, 1.5]");
    let folder = folder(&[meter], "");
    folder.succeeds("run g.toml --in src=src.exr --out exposure=e.npy");
    let saved = npyz::NpyFile::new(&folder.read("e.npy")[..]).unwrap().into_vec::<f32>();
    assert_eq!(saved.unwrap(), [1.5]);
}

#[test]
fn an_expression_runs_on_textures() {
    let params = r#"expression = "x[-2,0] y.Gain * ## buf0 buf0[0,1] +", boundary = "mirror", properties = [{}, { Gain = 2 }]"#;
    let pass = ("expr", r#"src = ["src", "src"], dst = "dst""#, params);
    let folder = folder(&[pass], &texture("dst", [4, 2]));
    for executor in EXECUTORS {
        assert_gives(&folder, executor, &[12.0, 8.0, 8.0, 12.0, 20.0, 16.0, 16.0, 20.0]);
    }
}

#[test]
fn an_expression_runs_on_buffers_and_its_mistakes_have_a_line() {
    let graph = |src: &str, params: &str| {
        format!(
            "version = 1\n[buffer]\nsrc = {{ {src} }}\ndst = {{ type = \"u16\", bytes = 6 }}\n\
             [[pass]]\nop = \"expr\"\nbind = {{ src = \"src\", dst = \"dst\" }}\nparams = {{ {params} }}"
        )
    };
    let (bytes, run) = ("type = \"u8\"", "run g.toml --in src=src.bin --out dst=dst.bin");
    let folder =
        Folder::with_graph(&graph(bytes, "expression = 'x 8 *', size = [1, 3], bits = 10"));
    folder.write("src.bin", [1, 100, 200]);
    folder.succeeds(run);
    assert_eq!(folder.read("dst.bin"), [8u16, 800, 1023].map(u16::to_le_bytes).concat());

    for (src, params, mention) in [
        (bytes, "expression = 'x +', size = [1, 3]", "g.toml:8: `+` at column 3"),
        (bytes, "expression = 'x y +', size = [1, 3]", "g.toml:8: `y` at column 3"),
        (bytes, "expression = 'x', size = [9, 3]", "g.toml:7: "),
        (
            bytes,
            "expression = 'x.Gian', size = [1, 3], properties.Gain = 2",
            "g.toml:8: the expression reads `x.Gian`, and `src` has no property `Gian`; did you",
        ),
        (bytes, "expression = 'x'", "needs a `size`"),
        ("", "expression = 'x', size = [1, 3]", "needs a `type`"),
    ] {
        folder.write("g.toml", graph(src, params));
        folder.fails(run, mention);
    }
}
