//! What a picture's file says beyond its pixels, and files that lack some of them.

use crate::*;
use image::codecs::{jpeg::JpegEncoder, png::PngEncoder};
use image::{DynamicImage, GrayImage, ImageDecoder, ImageEncoder, ImageReader, Rgb, RgbImage};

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
