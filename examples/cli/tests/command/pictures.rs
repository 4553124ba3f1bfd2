//! What a picture's file says beyond its pixels, and files that lack some of them.

use crate::*;
use image::codecs::{jpeg::JpegEncoder, png::PngEncoder};
use image::{
    DynamicImage, GrayImage, ImageDecoder, ImageEncoder, ImageReader, Rgb, RgbImage, RgbaImage,
};

fn noise() -> DynamicImage {
    let sample = |at: u32| (at.wrapping_mul(2_654_435_761) >> 13) as u8;
    RgbImage::from_fn(64, 64, |x, y| Rgb([0, 1, 2].map(|it| sample((y * 64 + x) * 3 + it)))).into()
}

/// Stands for a profile of this colour space. Nothing reads the rest of one.
fn profile(space: &str, name: &str) -> Vec<u8> {
    format!("{:16}{space:4}{name:200}", "").into_bytes()
}

fn save(folder: &Folder, name: &str, picture: &DynamicImage, profile: &[u8]) {
    fn tagged(mut encoder: impl ImageEncoder, profile: &[u8]) -> impl ImageEncoder {
        encoder.set_icc_profile(profile.to_vec()).unwrap();
        encoder
    }
    let file = fs::File::create(folder.path(name)).unwrap();
    match name.ends_with("png") {
        true => picture.write_with_encoder(tagged(PngEncoder::new(file), profile)).unwrap(),
        false => picture.write_with_encoder(tagged(JpegEncoder::new(file), profile)).unwrap(),
    }
}

fn profile_of(folder: &Folder, name: &str) -> Option<Vec<u8>> {
    ImageReader::open(folder.path(name)).unwrap().into_decoder().unwrap().icc_profile().unwrap()
}

#[test]
fn a_profile_reaches_the_outputs_that_are_made_from_its_picture() {
    let folder = Folder::with_graph(
        "version = 1\npass = [
            { op = 'copy', bind = { src = 'a', dst = 'between' } },
            { op = 'blend', bind = { top = 'plain', bottom = 'between', dst = 'b' } },
            { op = 'copy', bind = { src = 'apart', dst = 'c' } },
        ]\n[texture]\n",
    );
    let texture = |name| format!("{name} = {{ format = 'rgba8unorm', size = [64, 64] }}\n");
    let textures = ["a", "between", "plain", "b", "apart", "c"].map(texture).concat();
    folder.write("g.toml", [folder.read("g.toml"), textures.into_bytes()].concat());
    noise().save(folder.path("plain.png")).unwrap();
    let wide = profile("RGB", "wide");
    for input in ["in.png", "in.jpg"] {
        save(&folder, input, &noise(), &wide);
        folder.succeeds(&format!(
            "run g.toml --in plain=plain.png --in apart=plain.png --in a={input} \
             --out b=b.png --out b=b.jpg --out c=c.png --out plain=same.png"
        ));
        folder.succeeds(&format!("expr 'x y max' plain.png {input} -o e.png"));
        let found =
            ["b.png", "b.jpg", "e.png", "c.png", "same.png"].map(|it| profile_of(&folder, it));
        let wide = || Some(wide.clone());
        assert_eq!(found, [wide(), wide(), wide(), None, None], "{input}");
    }
}

#[test]
fn a_profile_goes_only_to_a_file_of_its_colour_space() {
    let (folder, grey) = (files::texture("rgba8unorm"), profile("GRAY", "dot gain"));
    let picture = DynamicImage::from(GrayImage::from_fn(256, 1, |x, _| [x as u8].into()));
    save(&folder, "in.png", &picture, &grey);
    folder.succeeds("run g.toml --in t=in.png --out t=out.png");
    assert_eq!(profile_of(&folder, "out.png"), Some(grey));
    assert_eq!(image::open(folder.path("out.png")).unwrap(), picture.to_luma_alpha8().into());

    for (format, space) in [("r8unorm", "RGB"), ("rgba8unorm", "CMYK")] {
        let folder = files::texture(format);
        save(&folder, "in.jpg", &noise(), &profile(space, "other"));
        folder.succeeds("run g.toml --in t=in.jpg --out t=out.png");
        assert_eq!(profile_of(&folder, "out.png"), None, "{format}");
    }
}

#[test]
fn a_picture_that_lacks_pixels_is_refused() {
    let folder = files::texture("rgba8unorm");
    let light = DynamicImage::from(noise().to_rgb32f());
    for (name, picture) in
        [("a.jpg", noise()), ("a.png", noise()), ("a.hdr", light.clone()), ("a.exr", light)]
    {
        picture.save(folder.path(name)).unwrap();
    }
    folder.write("progressive.jpg", include_bytes!("../samples/blocks-progressive.jpg"));
    folder.write("rocket.jpg", include_bytes!("../../demo/rocket.jpg"));
    for name in ["a.jpg", "a.png", "a.hdr", "a.exr", "progressive.jpg", "rocket.jpg"] {
        let (whole, cut) = (folder.read(name), format!("cut-{name}"));
        for percent in [98, 90, 75, 50] {
            folder.write(&cut, &whole[..whole.len() * percent / 100]);
            folder.fails(&format!("expr x {cut} --print-shader"), &format!("can't load {cut}"));
        }
    }
    let half = folder.read("cut-a.jpg");
    folder.write("ended.jpg", [&half[..], b"\xff\xd9"].concat());
    for command in ["run g.toml --in t=cut-a.jpg", "run g.toml --in t=ended.jpg", "demo cut-a.jpg"]
    {
        folder.fails(command, "it is cut short or damaged");
    }
}

#[test]
fn stray_bytes_in_a_whole_jpeg_change_nothing() {
    let folder = Folder::with_graph("");
    noise().save(folder.path("a.jpg")).unwrap();
    let (whole, expected) = (folder.read("a.jpg"), image::open(folder.path("a.jpg")).unwrap());
    let tables = whole.windows(2).position(|it| it == b"\xff\xdb").unwrap();
    for (at, stray) in
        [(tables, &[0; 9][..]), (whole.len() - 2, &[0; 40]), (whole.len(), &whole[..99])]
    {
        folder.write("b.jpg", [&whole[..at], stray, &whole[at..]].concat());
        folder.succeeds("expr x b.jpg -o b.png");
        assert!(image::open(folder.path("b.png")).unwrap() == expected, "at {at}");
    }
}

/// Runs the passes from `a` to `b`, which has this format and size, and returns its first pixel as PNG has it.
fn first_pixel(picture: RgbaImage, [a, b]: [&str; 2], size: &str, passes: &str) -> [u8; 4] {
    let folder = Folder::with_graph(&format!(
        "version = 1\npass = [{passes}]\n[texture]\na.format = '{a}'\nb = {{ format = '{b}', size = {size} }}\n\
         levels = {{ format = '{b}', size = [2, 1], mips = 2 }}"
    ));
    picture.save(folder.path("a.png")).unwrap();
    folder.succeeds("run g.toml --in a=a.png --out b=b.png");
    image::open(folder.path("b.png")).unwrap().into_rgba8()[(0, 0)].0
}

#[test]
fn filters_leave_no_dark_fringe_unless_told_that_colours_are_premultiplied() {
    let plain = "bind = { src = 'a', dst = 'b' }";
    let mips = "{ op = 'copy', bind = { src = 'a', dst = { texture = 'levels', mip = 0 } } },
        { op = 'mip_chain', bind.dst = 'levels', params = { ? } },
        { op = 'copy', bind = { src = { texture = 'levels', mip = 1 }, dst = 'b' } }";
    for (passes, size) in [
        (format!("{{ op = 'scale', {plain}, params = {{ ? }} }}"), "[1, 1]"),
        (format!("{{ op = 'gaussian_blur', {plain}, params = {{ sigma = 1, ? }} }}"), "[2, 1]"),
        (format!("{{ op = 'box_blur', {plain}, params = {{ radius = 1, ? }} }}"), "[2, 1]"),
        (mips.to_owned(), "[1, 1]"),
    ] {
        let [weighted, alike] = ["", "premultiplied = true"].map(|params| {
            let picture = RgbaImage::from_raw(2, 1, [[255; 4], [0; 4]].concat()).unwrap();
            first_pixel(picture, ["rgba8unorm"; 2], size, &passes.replace('?', params))
        });
        let alpha = weighted[3];
        assert!((127..200).contains(&alpha), "{passes}: {alpha}");
        assert_eq!([weighted, alike], [[255, 255, 255, alpha], [alpha; 4]], "{passes}");
    }
}

#[test]
fn a_photograph_keeps_its_brightness_whatever_texture_it_is_saved_from() {
    let (srgb, grey) = ("rgba8unorm-srgb", [118, 118, 118, 255]);
    let pass = |op, params| {
        format!("{{ op = '{op}', bind = {{ src = 'a', dst = 'b' }}, params.{params} }}")
    };
    let (map, blur) = (pass("tone_map", "curve = 'clamp'"), pass("gaussian_blur", "sigma = 1"));
    for (format, pass) in [(srgb, &blur), (srgb, &map), ("rgba8unorm", &map), ("rgba16float", &map)]
    {
        let picture = RgbaImage::from_pixel(2, 2, grey.into());
        assert_eq!(first_pixel(picture, [srgb, format], "[2, 2]", pass), grey, "{format}: {pass}");
    }
}
