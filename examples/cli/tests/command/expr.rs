//! `heddle expr`.

use crate::files::{npy, read_npy};
use crate::video::{bytes, noise, y4m};
use crate::*;
use image::{DynamicImage, GrayImage, ImageBuffer, Luma, LumaA, Rgb, Rgba};
use std::io::{Read, Write};
use std::process::{Child, Stdio};

const GREY: &str = "W2 H1 F25:1 Cmono";

fn with_clip(clip: impl AsRef<[u8]>) -> Folder {
    let folder = Folder::with_graph("");
    folder.write("a.y4m", clip);
    folder
}

fn grey<const N: usize>(frames: [[u8; 2]; N]) -> Vec<u8> {
    y4m(GREY, &frames.map(Vec::from))
}

fn map(frames: &[Vec<u16>], sample: impl Fn(usize, usize, u16) -> u16) -> Vec<Vec<u16>> {
    let frame =
        |(n, frame): (_, &Vec<_>)| (0..).zip(frame).map(|(at, &x)| sample(n, at, x)).collect();
    frames.iter().enumerate().map(frame).collect()
}

fn piped(folder: &Folder, arguments: &str) -> Child {
    let mut command = folder.command(arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn every_format_is_read_at_an_odd_size_and_keeps_its_tags() {
    let cases = [
        ("Cmono", 15, 8),
        ("Cmono16", 15, 16),
        ("", 27, 8),
        ("C420paldv", 27, 8),
        ("C420p9", 27, 9),
        ("XYSCSS=422P10", 33, 10),
        ("C422p12", 33, 12),
        ("C444p14 XYSCSS=444P14", 45, 14),
    ];
    for ((format, len, bits), executor) in cases.into_iter().zip(EXECUTORS.iter().cycle()) {
        let tags = format!("W5 H3 F24000:1001 Ib A0:0 XCOLORRANGE=FULL {format}");
        let clip = |frames: &[_]| match bits {
            8 => y4m(tags.trim(), &bytes(frames)),
            _ => y4m(tags.trim(), frames),
        };
        let frames = noise(7, len, 1 << bits);
        let folder = with_clip(clip(&frames));
        folder.succeeds(&format!("expr 'x 2 * N +' a.y4m -o b.y4m --executor {executor}"));
        let doubled = |n: usize, _, x: u16| (usize::from(x) * 2 + n).min((1 << bits) - 1) as u16;
        assert_eq!(folder.read("b.y4m"), clip(&map(&frames, doubled)), "{format}");
    }
}

#[test]
fn planes_have_their_own_expressions_and_the_depth_changes() {
    let frames = noise(2, 27, 256);
    let folder = with_clip(y4m("W5 H3 C420jpeg XYSCSS=420JPEG Ip", &bytes(&frames)));
    folder.succeeds("expr width a.y4m --plane '' --plane '-1 x * 255 +' -o b.y4m");
    let expected = map(&frames, |_, at, x| [5, x, 255 - x][usize::from(at >= 15) + at / 21]);
    assert_eq!(folder.read("b.y4m"), y4m("W5 H3 C420jpeg XYSCSS=420JPEG Ip", &bytes(&expected)));

    folder.succeeds("expr 'x 4 *' a.y4m --plane height --type u10 -o a.y4m");
    let expected = map(&frames, |_, at, x| if at < 15 { x * 4 } else { 2 });
    assert_eq!(folder.read("a.y4m"), y4m("W5 H3 C420p10 Ip", &expected));
}

#[test]
fn shorter_inputs_and_pictures_repeat() {
    let folder = with_clip(grey([[1, 2], [3, 4], [5, 6], [7, 8], [9, 10], [11, 12]]));
    folder.write("short", y4m("W2 H1 Cmono10", &[vec![10u16, 10], vec![20, 20]]));
    GrayImage::from_raw(2, 1, vec![100, 200]).unwrap().save(folder.path("still.png")).unwrap();
    folder.succeeds("expr 'x y + z +' a.y4m still.png short -o b.y4m --frames 5 --slots 2");
    let expected = [[111, 212], [123, 224], [125, 226], [127, 228], [129, 230]];
    assert_eq!(folder.read("b.y4m"), grey(expected));
    folder.succeeds("expr y short a.y4m -o b.y4m");
    assert_eq!(folder.read("b.y4m"), y4m("W2 H1 Cmono10", &[vec![1u16, 2], vec![3, 4]]));
}

#[test]
fn properties_come_from_the_header_the_options_and_each_frame() {
    let header = b"YUV4MPEG2 W1 H1 Cmono XA=1 XB=2\n";
    let clip = |[first, second, third]: [u8; 3]| {
        [&header[..], b"FRAME\n", &[first], b"FRAME XB=7\n", &[second], b"FRAME\n", &[third]]
            .concat()
    };
    let folder = with_clip(clip([0; 3]));
    let expression = "'x.A x.B 10 * + y.C + x.C? +'";
    folder.succeeds(&format!("expr {expression} a.y4m a.y4m --prop B=3 --prop y.C=100 -o b.y4m"));
    assert_eq!(folder.read("b.y4m"), clip([131, 171, 131]));
}

#[test]
fn a_property_that_is_read_and_never_tested_for_must_be_there() {
    let folder = with_clip(b"YUV4MPEG2 W1 H1 Cmono\nFRAME XGain=2\naFRAME\nb");
    GrayImage::new(1, 1).save(folder.path("a.png")).unwrap();
    for (arguments, mention) in [
        ("x.Gian a.png --prop Gain=2 -o b.png", "no property `Gian`; did you mean `Gain`?"),
        ("src1.Gain a.png a.png --prop Gain=2 -o b.png", "`src1.Gain`, and a.png has no property"),
        ("'x.Gain? y.Gain +' a.png a.png -o b.png", "test for it with `y.Gain?`"),
        ("x.Gain a.y4m -o b.y4m", "frame 1 of a.y4m has no property `Gain`"),
    ] {
        folder.fails(&format!("expr {arguments}"), mention);
    }
    folder.succeeds("expr 'src0.Gain?##buf0 x.Gain 7 ? x.v! x.v@' a.y4m -o b.y4m");
    assert_eq!(folder.read("b.y4m"), b"YUV4MPEG2 W1 H1 Cmono\nFRAME XGain=2\n\x02FRAME\n\x07");
}

#[test]
fn the_boundary_is_an_option() {
    let folder = with_clip(grey([[1, 2]]));
    folder.succeeds("expr x[-2,0] a.y4m -o b.y4m");
    assert_eq!(folder.read("b.y4m"), grey([[1, 1]]));
    folder.succeeds("expr x[-2,0] a.y4m -o b.y4m --boundary mirror --device 0");
    assert_eq!(folder.read("b.y4m"), grey([[2, 1]]));
}

#[test]
fn pictures_keep_their_type_and_their_alpha() {
    let rgba = |of: fn(u8) -> u8| {
        ImageBuffer::from_fn(3, 2, |x, y| Rgba([of(x as u8), of(y as u8), of(9), 77]))
    };
    let rgb =
        |of: fn(u16) -> u16| ImageBuffer::from_fn(3, 1, |x, _| Rgb([x as u16, 30_001, 5].map(of)));
    let light = |of: fn(f32) -> f32| ImageBuffer::from_pixel(1, 3, Rgb([-0.5, 0.25, 70.0].map(of)));
    let cases: [(&str, DynamicImage, DynamicImage); _] = [
        ("png", rgba(|x| x).into(), rgba(|x| x * 2).into()),
        ("png", rgb(|x| x).into(), rgb(|x| x * 2).into()),
        ("exr", light(|x| x).into(), light(|x| x * 2.0).into()),
        (
            "png",
            ImageBuffer::from_pixel(1, 1, LumaA([4u8, 9])).into(),
            ImageBuffer::from_pixel(1, 1, Rgba([8u8, 8, 8, 9])).into(),
        ),
    ];
    let folder = Folder::with_graph("");
    for (kind, picture, doubled) in cases {
        picture.save(folder.path(&format!("a.{kind}"))).unwrap();
        folder.succeeds(&format!("expr 'x 2 *' a.{kind} -o b.{kind}"));
        assert_eq!(image::open(folder.path(&format!("b.{kind}"))).unwrap(), doubled);
    }

    rgba(|x| x).save(folder.path("a.png")).unwrap();
    ImageBuffer::from_pixel(3, 2, Luma([10u8])).save(folder.path("mask.png")).unwrap();
    folder.succeeds("expr 'x y + 0.5 +' a.png mask.png --type f32 -o b.npy");
    let (shape, values) = read_npy::<f32>(&folder, "b.npy");
    assert_eq!((shape, &values[4..7]), (vec![2, 3, 4], &[11.5, 10.5, 19.5][..]));
    assert!((values[7] - 77.0 / 255.0).abs() < 1e-6);

    folder.write("a.npy", npy("<f8", false, "(1, 2)", bytemuck::cast_slice(&[0.5f64, 300.0])));
    let output = folder.command("expr 'x 3 *' a.npy --type u8 -o -").output().unwrap();
    assert_eq!(image::load_from_memory(&output.stdout).unwrap().as_bytes(), [2, 255]);
}

#[test]
fn a_frame_comes_out_of_a_pipe_before_the_next_goes_in() {
    let folder = Folder::with_graph("");
    let mut child = piped(&folder, "expr 'x 1 +' - -o -");
    let (mut input, mut output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let (first, second) =
        ((grey([[1, 2]]), grey([[2, 3]])), (b"FRAME\nab".into(), b"FRAME\nbc".into()));
    for (sent, expected) in [first, second] {
        input.write_all(&sent).unwrap();
        let mut received = vec![0; expected.len()];
        output.read_exact(&mut received).unwrap();
        assert_eq!(received, expected);
    }
    drop(input);
    let end = child.wait_with_output().unwrap();
    assert_eq!((end.status.code(), &end.stderr[..]), (Some(0), &[][..]));
}

#[test]
fn a_closed_pipe_ends_an_endless_stream_quietly() {
    let folder = Folder::with_graph("");
    let mut child = piped(&folder, "expr x - -o -");
    let (mut input, mut output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    input.write_all(&grey([[1, 2]])).unwrap();
    output.read_exact(&mut [0; 10]).unwrap();
    drop(output);
    while input.write_all(b"FRAME\nab").is_ok() {}
    let end = child.wait_with_output().unwrap();
    assert_eq!((end.status.code(), &end.stderr[..]), (Some(0), &[][..]));
}

#[test]
fn a_truncated_stream_is_an_error_whose_whole_frames_can_be_had() {
    let clip = grey([[1, 2], [3, 4]]);
    // Within the samples, within the word FRAME, and within the first frame.
    for (cut, kept) in [(1, grey([[1, 2]])), (5, grey([[1, 2]])), (9, Vec::new())] {
        let folder = with_clip(&clip[..clip.len() - cut]);
        let Outcome { status, stdout, stderr } = folder.heddle("expr x a.y4m -o -");
        assert!(status == Some(1) && stderr.contains("a.y4m ends within a frame"), "{stderr}");
        assert_eq!(stdout.as_bytes(), kept);
    }
    let folder = with_clip(&clip[..clip.len() - 1]);
    folder.succeeds("expr x a.y4m -o b.y4m --frames 1");
    assert_eq!(folder.read("b.y4m"), grey([[1, 2]]));
    let folder = with_clip([grey([[1, 2]]), grey([]), grey([[3, 4]])].concat());
    folder.succeeds("expr x a.y4m -o b.y4m");
    assert_eq!(folder.read("b.y4m"), clip);
}

#[test]
fn the_shader_prints_with_no_output() {
    let folder = with_clip(y4m("W4 H4 C420", &[vec![0u8; 24]]));
    let text = folder.succeeds("expr 'x sin' a.y4m --print-shader");
    assert_eq!(text.matches("@compute").count(), 2, "{text}");
    assert!(text.contains("// Plane 2 is as plane 1."), "{text}");
}

#[test]
fn a_frame_whose_loop_gives_up_is_never_written() {
    let folder = with_clip(grey([[0, 0], [0, 1], [0, 0]]));
    let output = folder.command("expr '#top x top# 5' a.y4m -o -").output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(1) && stderr.contains("`top#` at column 8"), "{stderr}");
    assert_eq!(output.stdout, grey([[5, 5]]));
}

#[test]
fn mistakes_are_named_and_leave_the_output_alone() {
    let folder = with_clip(grey([[1, 2]]));
    folder.write("b.y4m", "as it was");
    let fails = |arguments: &str, mention| {
        folder.fails(&format!("expr {arguments} -o b.y4m"), mention);
        assert_eq!(folder.read("b.y4m"), b"as it was");
    };
    fails("'x 2 plus' a.y4m", "x 2 plus\n      ^^^^");
    fails("'x y +' a.y4m", "`y` at column 3");
    folder.write("colour.y4m", y4m("W4 H4 C420", &[vec![0u8; 24]]));
    fails("x colour.y4m --plane +", "plane 1: `+` at column 1");
    fails("x a.y4m --plane x", "2 expressions are given");
    fails("'' a.y4m --type u16", "empty expression");
    fails("x a.y4m --type f32", "can't hold floats");
    fails("x a.y4m --prop z.A=1", "src2");
    fails("x a.y4m --device 'no such card'", "there is no device");
    fails("x - -", "only one input");
    fails("x -", "standard input: it is empty");
    fails("x missing.y4m", "can't read missing.y4m");
    fails("x b.y4m", "not Y4M");

    let wide = y4m("W3 H1 Cmono", &[vec![0u8; 3]]);
    let others: [(&[u8], _); _] = [
        (&wide, "2×1 in a.y4m, and 3×1 in c.y4m"),
        (&grey([]), "c.y4m has no frames"),
        (b"YUV4MPEG2 W2", "cut short"),
        (b"YUV4MPEG2 W2\n", "no height"),
        (b"YUV4MPEG2 W-2 H1\n", "a width of \"-2\""),
        (b"YUV4MPEG2 W0 H1\n", "from 1 to 65535"),
        (b"YUV4MPEG2 W60000 H60000\n", "over 1 GiB"),
        (b"YUV4MPEG2 W2 H1 C420p17\n", "\"420p17\""),
        (b"YUV4MPEG2 W2 H1 Cmono\nabcFRAME\n", "frame 0 doesn't start with a FRAME line"),
        (&[grey([]), wide.clone()].concat(), "changes from 2×1 mono to 3×1 mono at frame 0"),
    ];
    for (other, mention) in others {
        folder.write("c.y4m", other);
        fails("'x y +' a.y4m c.y4m", mention);
    }

    GrayImage::new(2, 1).save(folder.path("a.png")).unwrap();
    fails("x a.png", "a.png is a picture");
    fails("x a.png a.y4m", "a.y4m is video");
    folder.fails("expr x a.y4m -o b.png", "must be Y4M");
    for usage in ["x a.y4m", "x a.y4m -o b.y4m --type u7", "x a.y4m -o b.y4m --prop A"] {
        assert_eq!(folder.heddle(&format!("expr {usage}")).status, Some(2), "{usage}");
    }
}
