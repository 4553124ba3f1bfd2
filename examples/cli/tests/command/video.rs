//! Y4M through `heddle run`.

use crate::*;
use image::{ImageBuffer, Rgb};

/// A stream with these tags after its magic, and these frames.
pub fn y4m<T: bytemuck::Pod>(tags: &str, frames: &[Vec<T>]) -> Vec<u8> {
    let frames = frames.iter().map(|it| [b"FRAME\n", bytemuck::cast_slice::<T, u8>(it)].concat());
    format!("YUV4MPEG2 {tags}\n").into_bytes().into_iter().chain(frames.flatten()).collect()
}

/// Frames of `len` samples below `limit`, no two alike.
pub fn noise(frames: usize, len: usize, limit: u32) -> Vec<Vec<u16>> {
    let sample = |at: usize| ((at as u32 + 1).wrapping_mul(2_654_435_761) >> 8) % limit;
    (0..frames).map(|frame| (0..len).map(|at| sample(frame * len + at) as u16).collect()).collect()
}

pub fn bytes(frames: &[Vec<u16>]) -> Vec<Vec<u8>> {
    frames.iter().map(|frame| frame.iter().map(|&sample| sample as u8).collect()).collect()
}

fn copying(kind: &str, source: &str, target: &str) -> Folder {
    Folder::with_graph(&format!(
        "version = 1\n[{kind}.a]\n{source}\n[{kind}.b]\n{target}\n\
         [[pass]]\nop = \"copy\"\nbind = {{ src = \"a\", dst = \"b\" }}"
    ))
}

fn copying_textures(format: &str) -> Folder {
    let format = format!("format = \"{format}\"");
    copying("texture", &format, &format!("{format}\nsize = {{ of = \"a\" }}"))
}

const RUN: &str = "run g.toml --in a=in.y4m --out b=out.y4m";

#[test]
fn buffers_take_whole_frames_and_keep_every_tag() {
    let folder = copying("buffer", "", "bytes = 27");
    let mut clip = y4m("W5 H3 F30000:1001 It A4:3 C420mpeg2 XMINE=é", &bytes(&noise(9, 27, 256)));
    clip.extend(b"FRAME Ib XOTHER\n".iter().chain(&[7; 27]));
    folder.write("in.y4m", &clip);
    for executor in EXECUTORS {
        folder.succeeds(&format!("{RUN} --executor {executor} --stats s.json"));
        assert_eq!(folder.read("out.y4m"), clip);
        let stats: serde_json::Value = serde_json::from_slice(&folder.read("s.json")).unwrap();
        assert_eq!(
            ["frames", "plans", "passes"].map(|key| stats[key].as_u64()),
            [10, 1, 1].map(Some)
        );
    }
    folder.succeeds("run g.toml --in a=in.y4m --out b=last.bin --frames 3 --slots 1");
    assert_eq!(folder.read("last.bin"), bytes(&noise(3, 27, 256))[2]);
    assert!(folder.succeeds("plan g.toml --in a=in.y4m --out b=out.y4m").contains("1 passes"));
}

#[test]
fn float_textures_give_back_the_samples_that_they_took() {
    let folder = copying_textures("rgba32float");
    let cases = [
        ("C420jpeg", 27, 8, "vulkan"),
        ("C422p10 XCOLORRANGE=FULL", 33, 10, "portable"),
        ("C444p16", 45, 16, "vulkan"),
        ("C411", 27, 8, "vulkan"),
        ("C444alpha", 60, 8, "portable"),
    ];
    for (format, len, bits, executor) in cases {
        let (tags, frames) = (format!("W5 H3 F25:1 {format}"), noise(3, len, 1 << bits));
        let clip = if bits == 8 { y4m(&tags, &bytes(&frames)) } else { y4m(&tags, &frames) };
        folder.write("in.y4m", &clip);
        folder.succeeds(&format!("{RUN} --executor {executor} --matrix bt709"));
        assert_eq!(folder.read("out.y4m"), clip, "{format}");
    }
}

#[test]
fn one_channel_is_luma_as_it_came() {
    let frames = bytes(&noise(2, 27, 256));
    let luma: Vec<_> = frames.iter().map(|frame| frame[..15].to_vec()).collect();
    for (format, executor) in
        [("r8unorm", "portable"), ("r16float", "vulkan"), ("r32uint", "vulkan")]
    {
        let folder = copying_textures(format);
        folder.write("in.y4m", y4m("W5 H3 F25:1 C420jpeg XYSCSS=420JPEG", &frames));
        folder.succeeds(&format!("{RUN} --executor {executor}"));
        assert_eq!(folder.read("out.y4m"), y4m("W5 H3 F25:1 Cmono XCOLORRANGE=LIMITED", &luma));
    }
}

#[test]
fn colours_follow_the_matrix() {
    // Red, blue and white in each standard's 8-bit codes, as Y, Cb and Cr.
    let cases = [
        ("bt601", "bgra8unorm", [81, 41, 235, 90, 240, 128, 240, 110, 128u8]),
        ("bt709", "rgba8unorm-srgb", [63, 32, 235, 102, 240, 128, 240, 118, 128]),
    ];
    let colours = [[255, 0, 0], [0, 0, 255], [255u8; 3]];
    for (matrix, format, codes) in cases {
        let folder = copying_textures(format);
        ImageBuffer::from_fn(3, 1, |x, _| Rgb(colours[x as usize]))
            .save(folder.path("in.png"))
            .unwrap();
        folder.succeeds(&format!(
            "run g.toml --in a=in.png --out b=in.y4m --frames 2 --matrix {matrix}"
        ));
        assert_eq!(
            folder.read("in.y4m"),
            y4m("W3 H1 F25:1 Ip A1:1 C444", &vec![codes.to_vec(); 2])
        );

        folder.succeeds(&format!("run g.toml --in a=in.y4m --out b=out.png --matrix {matrix}"));
        let back = image::open(folder.path("out.png")).unwrap().into_rgb8().into_raw();
        assert!(back.iter().zip(colours.concat()).all(|(a, b)| a.abs_diff(b) <= 1), "{back:?}");
    }
}

#[test]
fn the_yuv_ops_have_the_matrix_of_the_video() {
    let graph = |op| {
        format!(
            "version = 1\npass = [{{ op = '{op}', bind = {{ src = 'a', dst = 'b' }} }}]\n[texture]\n\
             a.format = 'rgba32float'\nb = {{ format = 'rgba32float', size.of = 'a' }}"
        )
    };
    let (folder, codes) = (Folder::with_graph(""), vec![145u8, 54, 34]);
    folder.write("in.y4m", y4m("W1 H1 C444", std::slice::from_ref(&codes)));
    for matrix in ["", "--matrix bt601", "--matrix bt709", "--matrix bt2020"] {
        folder.write("g.toml", graph("rgb_to_yuv"));
        folder.succeeds(&format!("run g.toml --in a=in.y4m --out b=yuv.png {matrix}"));
        assert_eq!(image::open(folder.path("yuv.png")).unwrap().into_rgb8().into_raw(), codes);

        folder.write("g.toml", graph("yuv_to_rgb"));
        folder.succeeds(&format!("run g.toml --in a=yuv.png --out b=out.y4m {matrix}"));
        let file = folder.read("out.y4m");
        let deep: Vec<u16> = bytemuck::pod_collect_to_vec(&file[file.len() - 6..]);
        assert_eq!(
            Vec::from_iter(deep.iter().map(|it| ((it + 128) >> 8) as u8)),
            codes,
            "{matrix}"
        );
    }
    // With no video they keep their own default, in which red has a luma of 63.
    folder.write("g.toml", graph("rgb_to_yuv"));
    ImageBuffer::from_pixel(1, 1, Rgb([255u8, 0, 0])).save(folder.path("red.png")).unwrap();
    folder.succeeds("run g.toml --in a=red.png --out b=yuv.png");
    assert_eq!(image::open(folder.path("yuv.png")).unwrap().into_rgb8()[(0, 0)][0], 63);
}

#[test]
fn history_holds_the_frame_before() {
    let folder = Folder::with_graph(
        "version = 1\n[buffer.a]\nhistory = true\n[buffer.b]\nbytes = 4\n[[pass]]\nop = \"copy\"\n\
         bind = { src = { buffer = \"a\", previous = true }, dst = \"b\" }",
    );
    let clip = |values: [u8; 4]| y4m("W2 H2 Cmono", &values.map(|value| vec![value; 4]));
    folder.write("in.y4m", clip([1, 2, 3, 4]));
    folder.succeeds(RUN);
    assert_eq!(folder.read("out.y4m"), clip([0, 1, 2, 3]));
}

#[test]
fn mistakes_with_video_are_named() {
    let folder = copying("buffer", "", "bytes = 8");
    folder.write("in.y4m", y4m("W2 H2 Cmono", &[vec![0u8; 4]]));
    folder.fails(RUN, "whose frames have its 8 bytes");
    folder.fails(&format!("{RUN} --in a=in.y4m"), "names `a` twice");
    folder.fails("run g.toml --in a=- --watch", "can't read `-` again");
    folder.fails("run g.toml --in b=in.y4m --in a=in.y4m", "a frame of 2×2 mono gives 4");
    // The copy is between buffers of two sizes.
    folder.fails("run g.toml --in a=in.y4m --out a=-", "g.toml:");

    let format = "format = \"r8unorm\"\nsize = [2, 2]";
    folder.write("g.toml", format!("version = 1\n[texture.a]\n{format}\nlayers = 2"));
    folder.fails("run g.toml --in a=in.y4m", "has layers");
    folder.write("g.toml", "version = 1\n[texture.a]\nformat = \"r8unorm\"\nsize = [3, 2]");
    folder.fails("run g.toml --in a=in.y4m", "its video is 2×2 mono");
}

#[test]
fn an_expression_in_a_graph_counts_frames_and_reports_its_loops() {
    let graph = |expression| {
        format!(
            "version = 1\n[buffer]\na = {{ type = \"u8\" }}\nb = {{ type = \"u8\", bytes = 4 }}\n\
             [[pass]]\nop = \"expr\"\nbind = {{ src = \"a\", dst = \"b\" }}\n\
             params = {{ expression = \"{expression}\", size = [2, 2] }}"
        )
    };
    let clip = |values: [u8; 3]| y4m("W2 H2 Cmono", &values.map(|value| vec![value; 4]));
    let folder = Folder::with_graph(&graph("x N +"));
    folder.write("in.y4m", clip([10, 20, 30]));
    folder.succeeds(&format!("{RUN} --stats s.json"));
    assert_eq!(folder.read("out.y4m"), clip([10, 21, 32]));
    assert!(String::from_utf8(folder.read("s.json")).unwrap().contains("\"plans\": 1,"));

    folder.write("in.bin", [1; 4]);
    folder.succeeds("run g.toml --in a=in.bin --out b=out.bin --frames 5");
    assert_eq!(folder.read("out.bin"), [5; 4]);

    folder.write("g.toml", graph("#top x top# 0"));
    folder.fails("run g.toml --in a=in.bin --out b=out.bin", "g.toml:8");
    folder.fails(RUN, "`top#` at column 8");
}
