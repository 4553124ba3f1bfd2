//! Planar frames in graph files.

use crate::*;

const START: &str = "version = 1\n[frame.clip]\nneighbours = true\n[frame.out]\nlike = 'clip'\n";

/// Frames of 4×2 in 4:2:0, each with 12 samples.
fn video(tags: &str, frames: &[Vec<u8>]) -> Vec<u8> {
    let frames = frames
        .iter()
        .enumerate()
        .flat_map(|(number, it)| [format!("FRAME Xn={number}\n").as_bytes(), it].concat());
    format!("YUV4MPEG2 W4 H2 F25:1 {tags}\n").into_bytes().into_iter().chain(frames).collect()
}

/// Frame `n` counts up from `20 * n`.
fn frame(number: u8) -> Vec<u8> {
    (0..12).map(|it| 20 * number + it).collect()
}

fn folder(pass: &str, frames: u8) -> Folder {
    let folder = Folder::with_graph(&format!("{START}[[pass]]\n{pass}"));
    folder.write("in.y4m", video("C420", &Vec::from_iter((0..frames).map(frame))));
    folder
}

const RUN: &str = "run g.toml --in clip=in.y4m --out out=out.y4m";

#[track_caller]
fn assert_gives(pass: &str, frames: u8, expected: &[Vec<u8>]) {
    let folder = folder(pass, frames);
    for executor in EXECUTORS {
        folder.succeeds(&format!("{RUN} --executor {executor}"));
        assert_eq!(folder.read("out.y4m"), video("C420", expected), "{pass}");
    }
}

#[test]
fn an_op_takes_the_planes_of_its_mask_and_copies_the_others() {
    let flip = "op = 'flip'\nparams = { direction = 'horizontal' }\nbind = { src = 'clip', dst = 'out' }\n";
    assert_gives(flip, 1, &[vec![3, 2, 1, 0, 7, 6, 5, 4, 9, 8, 11, 10]]);
    assert_gives(&format!("{flip}planes = 4"), 1, &[vec![0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 10]]);
    let expr = "op = 'expr'\nparams = { expression = ['N', 'x 100 +'] }\nbind = { src = 'clip', dst = 'out' }\n";
    assert_gives(
        expr,
        2,
        &[0, 1].map(|n| {
            [vec![n; 8], Vec::from_iter(frame(n)[8..].iter().map(|it| it + 100))].concat()
        }),
    );
    let red = "op = 'color'\nparams = { color = [1, 0, 0] }\nbind = { dst = 'out' }\n";
    assert_gives(red, 1, &[[vec![81; 8], vec![90; 2], vec![240; 2]].concat()]);
}

#[test]
fn neighbours_repeat_at_the_ends_and_the_tags_keep_step() {
    let copy = |source| format!("op = 'copy'\nbind = {{ src = '{source}', dst = 'out' }}\n");
    assert_gives(&copy("clip"), 3, &[0, 1, 2].map(frame));
    assert_gives(&copy("clip.previous"), 3, &[0, 0, 1].map(frame));
    assert_gives(&copy("clip.next"), 3, &[1, 2, 2].map(frame));
    assert_gives(&copy("clip.next"), 1, &[frame(0)]);
}

#[test]
fn a_transition_follows_the_frames_of_the_run() {
    let fade = "op = 'xfade'\nparams = { start = 1, frames = 2 }\nbind = { from = 'clip.previous', to = 'clip.next', dst = 'out' }\n";
    assert_gives(fade, 5, &[0, 0, 2, 4, 4].map(frame));
}

#[test]
fn deep_samples_come_back_unchanged_and_are_clamped_to_their_bits() {
    let bytes = |codes: [u16; 12]| bytemuck::cast_slice(&codes).to_vec();
    let codes = std::array::from_fn(|it| it as u16 * 93);
    let folder = folder(
        "op = 'blend'\nplanes = 1\nparams = { mode = 'add' }\nbind = { top = 'clip', bottom = 'clip', dst = 'out' }",
        0,
    );
    folder.write("in.y4m", video("C420p10", &[bytes(codes)]));
    folder.succeeds(RUN);
    let doubled =
        std::array::from_fn(|it| if it < 8 { (2 * codes[it]).min(1023) } else { codes[it] });
    assert_eq!(folder.read("out.y4m"), video("C420p10", &[bytes(doubled)]));
}

#[test]
fn a_measure_has_an_element_for_each_frame() {
    let folder = folder(
        "op = 'blackdetect'\nbind = { src = 'clip', dst = 'shares' }\nparams = { level = 0.09 }\n[buffer.shares]\nbytes = 12",
        4,
    );
    folder.succeeds("run g.toml --in clip=in.y4m --out shares=s.bin");
    assert_eq!(folder.words("s.bin"), [1.0, 0.375, 0.0].map(f32::to_bits));
}

#[test]
fn mistakes_with_frames_are_named() {
    for (pass, mention) in [
        ("op = 'copy'\nplanes = 16\nbind = { src = 'clip', dst = 'out' }", "a mask from 0 to 15"),
        (
            "op = 'copy'\nplanes = 1\nbind = { src = 'clip.0', dst = 'out.0' }",
            "`planes` is for an op",
        ),
        (
            "op = 'copy'\nbind = { src = 'grey', dst = 'out' }\n[frame.grey]\nlike = 'clip'\nchroma = 'grey'",
            "same number of planes",
        ),
        ("op = 'copy'\nbind = { src = 'clop', dst = 'out' }", "did you mean `clip`"),
        (
            "op = 'nlmeans'\nparams = { patch = 2 }\nbind = { src = 'clip', dst = 'out' }",
            "g.toml:8: ",
        ),
        (
            "op = 'clear'\nbind = { dst = 'out' }\n[frame.other]\nsize = [2, 2]\nneighbours = true",
            "only a frame from --in",
        ),
        (
            "op = 'clear'\nbind = { dst = 'out' }\n[buffer.out]\nbytes = 4",
            "two resources are called `out`",
        ),
    ] {
        folder(pass, 1).fails(RUN, mention);
    }
    let folder = folder("op = 'clear'\nbind = { dst = 'out' }", 0);
    folder.fails(RUN, "has no frames");
    folder.fails("run g.toml --in clip=in.y4m --out out=out.png", "must be Y4M");
}

#[test]
fn an_infix_script_runs_on_each_plane_and_its_faults_have_lines() {
    let folder = folder("", 2);
    folder.succeeds("expr --infix 'RESULT = __PLANE_NO__ * 10 + __SUBSAMPLE_H__ + $N * $x.Gain' in.y4m --prop Gain=3 -o out.y4m");
    let expected = [0, 3].map(|it| [vec![it + 1; 8], vec![it + 11; 2], vec![it + 21; 2]].concat());
    assert_eq!(folder.read("out.y4m"), video("C420", &expected));
    folder.fails("expr --infix 'a = 1\nRESULT = b' in.y4m -o out.y4m", "`b` at line 2, column 10");
    folder.fails("expr --infix 'RESULT = $x.Gain' in.y4m -o out.y4m", "`is_prop_exist($x, Gain)`");
}

#[test]
fn the_manuals_graph_runs_as_written() {
    let (folder, manual) = (folder("", 1), include_str!("../../../../docs/filters.md"));
    folder.write("g.toml", manual.split("```").find_map(|it| it.strip_prefix("toml")).unwrap());
    folder.succeeds("run g.toml --in clip=in.y4m --out result=out.y4m");
    assert!(folder.read("out.y4m").ends_with(&frame(0)[8..]));
}

#[test]
fn an_expression_sees_the_codes_of_deep_frames() {
    let pass = "op = 'expr'\nplanes = 6\nparams = { expression = '1023 x y + 2 / -' }\nbind = { src = ['clip', 'clip'], dst = 'out' }";
    let (folder, codes) = (folder(pass, 0), std::array::from_fn::<_, 12, _>(|it| it as u16 * 93));
    folder.write("in.y4m", video("C420p10", &[bytemuck::cast_slice(&codes).to_vec()]));
    folder.succeeds(RUN);
    let inverted: [u16; 12] =
        std::array::from_fn(|it| if it < 8 { codes[it] } else { 1023 - codes[it] });
    assert_eq!(
        folder.read("out.y4m"),
        video("C420p10", &[bytemuck::cast_slice(&inverted).to_vec()])
    );
}

#[test]
fn deinterlacing_follows_the_sources_parity_and_tags_its_result() {
    let pass = "op = 'bwdif'\nbind = { previous = 'clip.previous', src = 'clip', next = 'clip.next', dst = 'whole' }\n\
        [[pass]]\nop = 'copy'\nbind = { src = 'whole', dst = 'out' }\n[frame.whole]\nsize = [4, 2]";
    let folder = folder(pass, 0);
    folder.write("in.y4m", video("Ib C420", &[vec![0; 12], [vec![200; 4], vec![100; 8]].concat()]));
    folder.succeeds(RUN);
    let written = folder.read("out.y4m");
    assert!(written.starts_with(b"YUV4MPEG2 W4 H2 F25:1 Ip C420\n"));
    assert_eq!(written[written.len() - 8..][..4], [100; 4]);
}

#[test]
fn a_frame_that_is_cut_short_is_no_neighbour() {
    let folder = folder("op = 'copy'\nbind = { src = 'clip.next', dst = 'out' }", 3);
    folder.write("in.y4m", folder.read("in.y4m").split_last().unwrap().1);
    folder.fails(RUN, "`--frames 2`");
    folder.succeeds(&format!("{RUN} --frames 2"));
    assert_eq!(folder.read("out.y4m"), video("C420", &[frame(1), frame(1)]));
}

#[test]
fn a_frame_goes_through_rgb_and_comes_back_opaque() {
    let passes = "op = 'yuv_to_rgb'\nbind = { src = 'clip', dst = 'rgb' }\n[[pass]]\nop = 'rgb_to_yuv'\nbind = { src = 'rgb', dst = 'out' }\n\
        [texture.rgb]\nformat = 'rgba16float'\nsize = { of = 'clip' }";
    let (folder, given) = (
        folder(passes, 0),
        video("C444alpha", &[[[90; 8], [100; 8], [150; 8], [255; 8]].concat()]),
    );
    folder.write("in.y4m", &given);
    folder.succeeds(RUN);
    assert_eq!(folder.read("out.y4m"), given);
}

#[test]
fn what_an_op_would_misread_beside_a_frame_is_refused() {
    for (other, mention) in [
        ("[frame.other]\nlike = 'clip'\nchroma = '444'", "same `chroma`"),
        ("[frame.other]\nlike = 'clip'\nbits = 10", "same `bits`"),
        ("[frame.other]\nsize = [4]", "two numbers"),
        ("[texture.other]\nformat = 'rgba8unorm'\nsize = [4, 2]", "`other` has colours"),
    ] {
        let pass = "op = 'overlay'\nbind = { top = 'other', bottom = 'clip', dst = 'out' }";
        folder(&format!("{pass}\n{other}"), 1).fails(RUN, mention);
    }
}
