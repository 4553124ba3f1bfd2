//! The ops on planar frames, against FFmpeg 9's filters. `--nocapture` prints the differences that the manual gives.
//!
//! The wide bounds are for the Vulkan filters that differ as much from FFmpeg's own for the CPU.

use crate::*;

/// A moving view of the photograph, and one that is upside down, each with four frames of 4:2:0.
struct Clips(Folder);

const FRAME_BYTES: usize = 160 * 96 * 3 / 2;

impl Clips {
    fn new() -> Self {
        let clips = Clips(Folder::with_graph(""));
        clips.0.write("rocket.jpg", include_bytes!("../../demo/rocket.jpg"));
        for (name, turn) in [("a", "null"), ("b", "vflip,negate")] {
            let filters =
                format!("scale=240:160:out_range=tv,crop=160:96:n*5:30+n*n,{turn},format=yuv420p");
            clips.ffmpeg(&format!("-loop 1 -i rocket.jpg -frames 4 -vf {filters} {name}.y4m"));
        }
        clips
    }

    fn ffmpeg(&self, arguments: &str) -> String {
        let run = || {
            let mut command = Command::new(std::env::var_os("HEDDLE_FFMPEG").unwrap());
            // Its own use of Vulkan is not for these tests to validate.
            command.env_remove("VK_INSTANCE_LAYERS").current_dir(self.0.0.path());
            command.args("-v error -y".split(' ').chain(arguments.split(' ')));
            Outcome::of(command)
        };
        // Now and then its Vulkan filters crash on lavapipe.
        let ended = std::iter::repeat_with(run).take(5).find(|it| it.status.is_some());
        let Outcome { status, stdout, stderr } = ended.expect(arguments);
        assert_eq!(status, Some(0), "{arguments}\n{stderr}");
        stdout
    }

    /// The samples that a filter makes of `a`, and of `b` too if it has two inputs.
    fn theirs(&self, filter: &str) -> Vec<u8> {
        let is_vulkan = filter.contains("_vulkan");
        let (device, up, down) = match is_vulkan {
            true => (
                "-init_hw_device vulkan -filter_hw_device vulkan0 ",
                "hwupload",
                ",hwdownload,format=yuv420p",
            ),
            false => ("", "null", ""),
        };
        let has_two = ["blend", "xfade", "overlay"].iter().any(|it| filter.starts_with(it));
        let inputs =
            if has_two { format!("[0]{up}[a];[1]{up}[b];[a][b]") } else { format!("[0]{up},") };
        self.ffmpeg(&format!("{device}-i a.y4m -i b.y4m -filter_complex {inputs}{filter}{down} -fps_mode passthrough -pix_fmt yuv420p -f rawvideo theirs.yuv"));
        self.0.read("theirs.yuv")
    }

    /// `out` has the keys of the output's frame.
    fn ours(&self, op: &str, bind: &str, params: &str, out: &str) -> Vec<u8> {
        let frames =
            format!("[frame.a]\nneighbours = true\n[frame.b]\n[frame.out]\nlike = 'a'\n{out}");
        let pass =
            format!("op = '{op}'\nbind = {{ {bind}, dst = 'out' }}\nparams = {{ {params} }}");
        self.0.write("g.toml", format!("version = 1\n{frames}\n[[pass]]\n{pass}"));
        self.0.succeeds("run g.toml --in a=a.y4m --in b=b.y4m --out out=ours.y4m");
        self.ffmpeg("-i ours.y4m -f rawvideo ours.yuv");
        self.0.read("ours.yuv")
    }

    /// Each filter has the most that its mean difference from `ours` may be.
    #[track_caller]
    fn compare(&self, ours: &[u8], filters: &[(&str, f64)]) {
        for &(filter, most) in filters {
            let theirs = self.theirs(filter);
            assert_eq!(ours.len(), theirs.len(), "{filter}");
            let differences = Vec::from_iter(ours.iter().zip(theirs).map(|(&a, b)| a.abs_diff(b)));
            let mean = differences.iter().map(|&it| f64::from(it)).sum::<f64>() / ours.len() as f64;
            println!("| `{filter}` | {} | {mean:.2} |", differences.iter().max().unwrap());
            assert!(mean <= most, "{filter}: {mean}");
        }
    }
}

const ONE: &str = "src = 'a'";

#[test]
#[ignore = "needs FFmpeg: run `./dev test --validate`"]
fn blend_modes_agree() {
    let (clips, bind) = (Clips::new(), "bottom = 'a', top = 'b'");
    let modes = "subtract multiply screen overlay darken lighten difference average geometric harmonic interpolate \
        grainmerge grainextract multiply128 divide dodge burn reflect glow freeze heat hardlight softlight vividlight \
        linearlight pinlight hardoverlay hardmix exclusion negation extremity phoenix softdifference and or xor";
    for (ours, theirs) in modes.split(' ').map(|it| (it, it)).chain([("add", "addition")]) {
        let found = clips.ours("blend", bind, &format!("mode = '{ours}'"), "");
        clips.compare(
            &found,
            &[(&format!("blend=all_mode={theirs}"), if ours == "softlight" { 2.5 } else { 1.1 })],
        );
    }
    // FFmpeg's own wrap round where these are clamped.
    for (mode, formula) in [("bleach", "255-A-B"), ("stain", "510-A-B")] {
        let found = clips.ours("blend", bind, &format!("mode = '{mode}'"), "");
        clips.compare(&found, &[(&format!("blend=all_expr='clip({formula},0,255)'"), 0.0)]);
    }
    let found = clips.ours("blend", bind, "mode = 'multiply', opacity = 0.7", "");
    clips.compare(&found, &[("blend_vulkan=all_mode=multiply:all_opacity=0.7", 0.1)]);
}

#[test]
#[ignore = "needs FFmpeg: run `./dev test --validate`"]
fn transitions_agree() {
    let clips = Clips::new();
    let kinds = "fade wipeleft wiperight wipeup wipedown wipetl wipetr wipebl wipebr slideleft slideright slideup slidedown \
        circleopen circleclose pixelize";
    for kind in kinds.split(' ') {
        let found = clips.ours(
            "xfade",
            "from = 'a', to = 'b'",
            &format!("transition = '{kind}', frames = 4"),
            "",
        );
        clips.compare(
            &found,
            &[(&format!("xfade=transition={kind}:duration=0.16,trim=end_frame=4"), 1.0)],
        );
    }
}

#[test]
#[ignore = "needs FFmpeg: run `./dev test --validate`"]
fn projections_agree() {
    let clips = Clips::new();
    for (ours, theirs) in [
        ("equirect", "e"),
        ("flat", "flat"),
        ("stereographic", "sg"),
        ("fisheye", "fisheye"),
        ("dfisheye", "dfisheye"),
    ] {
        let (fov, their_fov) = if theirs == "e" {
            ("", "h_fov=360:v_fov=180")
        } else {
            (", output_fov = [120, 100]", "h_fov=120:v_fov=100")
        };
        let found = clips.ours(
            "v360",
            ONE,
            &format!("output = '{ours}', yaw = 30, pitch = 20, roll = 10{fov}"),
            "",
        );
        let options =
            format!("input=e:output={theirs}:w=160:h=96:yaw=30:pitch=20:roll=10:{their_fov}");
        clips.compare(
            &found,
            &[(&format!("v360={options}"), 1.2), (&format!("v360_vulkan={options}"), 20.0)],
        );

        let (fov, their_fov) = if theirs == "e" {
            ("", "ih_fov=360:iv_fov=180")
        } else {
            (", input_fov = 170", "ih_fov=170:iv_fov=170")
        };
        let found = clips.ours("v360", ONE, &format!("input = '{ours}', yaw = 10{fov}"), "");
        let options =
            format!("input={theirs}:output=flat:w=160:h=96:yaw=10:h_fov=90:v_fov=45:{their_fov}");
        clips.compare(
            &found,
            &[(&format!("v360={options}"), 1.2), (&format!("v360_vulkan={options}"), 20.0)],
        );
    }
}

#[test]
#[ignore = "needs FFmpeg: run `./dev test --validate`"]
fn fields_and_denoising_agree() {
    let clips = Clips::new();
    for parity in ["tff", "bff"] {
        let found = clips.ours(
            "bwdif",
            "previous = 'a.previous', src = 'a', next = 'a.next'",
            &format!("parity = '{parity}'"),
            "",
        );
        let filters = ["bwdif", "bwdif_vulkan"]
            .map(|it| format!("{it}=mode=send_frame:parity={parity},trim=start_frame=1"));
        clips.compare(&found[FRAME_BYTES..], &[(&filters[0], 0.3), (&filters[1], 0.3)]);
    }
    for low_pass in ["off", "linear", "complex"] {
        let found = clips.ours(
            "interlace",
            "top = 'a', bottom = 'a.next'",
            &format!("lowpass = '{low_pass}'"),
            "",
        );
        let every_other = Vec::from_iter(found.chunks(FRAME_BYTES).step_by(2).flatten().copied());
        clips.compare(&every_other, &[(&format!("interlace_vulkan=lowpass={low_pass}"), 0.1)]);
    }
    let found = clips.ours("nlmeans", ONE, "strength = 6, patch = 5, window = 7", "");
    clips.compare(&found, &[("nlmeans=s=6:p=5:r=7", 0.1), ("nlmeans_vulkan=s=6:p=5:r=7", 1.0)]);
}

#[test]
#[ignore = "needs FFmpeg: run `./dev test --validate`"]
fn blurs_and_geometry_agree() {
    let clips = Clips::new();
    let check = |op, params, out, filters: &[(&str, f64)]| {
        clips.compare(&clips.ours(op, ONE, params, out), filters)
    };
    check("flip", "direction = 'horizontal'", "", &[("hflip", 0.0), ("hflip_vulkan", 4.0)]);
    check("flip", "direction = 'both'", "", &[("hflip,vflip", 0.0), ("flip_vulkan", 6.0)]);
    check(
        "transpose",
        "direction = 'clockwise'",
        "size = [96, 160]",
        &[("transpose=clock", 0.0), ("transpose_vulkan=clock", 13.0)],
    );
    check("box_blur", "radius = 3", "", &[("avgblur=3", 0.6), ("avgblur_vulkan=3:3", 4.0)]);
    check(
        "gaussian_blur",
        "sigma = 4",
        "",
        &[("gblur=4:6", 0.6), ("gblur_vulkan=sigma=4:size=25", 8.0)],
    );
    check(
        "scale",
        "filter = 'nearest'",
        "size = [320, 192]",
        &[("scale_vulkan=320:192:nearest", 0.0)],
    );
    check(
        "scale",
        "",
        "size = [320, 192]",
        &[("scale=320:192:flags=bilinear", 0.3), ("scale_vulkan=320:192", 0.3)],
    );
    check(
        "scale",
        "",
        "size = [40, 24]",
        &[("scale=40:24:flags=bilinear", 0.3), ("scale_vulkan=40:24", 4.0)],
    );
    check(
        "scale",
        "filter = 'lanczos'",
        "size = [320, 192]",
        &[("scale=320:192:flags=lanczos", 0.3)],
    );
    let found = clips.ours("overlay", "bottom = 'a', top = 'b'", "at = [40, 20]", "");
    clips.compare(&found, &[("overlay=40:20", 0.0), ("overlay_vulkan=40:20", 0.0)]);
}

#[test]
#[ignore = "needs FFmpeg: run `./dev test --validate`"]
fn measures_and_colours_agree() {
    let clips = Clips::new();
    let graph = "version = 1\n[frame.a]\nneighbours = true\n[buffer.scores]\nbytes = 16\n[buffer.shares]\nbytes = 16\n\
        [frame.out]\nlike = 'a'\n[[pass]]\nop = 'color'\nbind = { dst = 'out' }\nparams = { color = [0.2, 0.4, 0.8] }\n\
        [[pass]]\nop = 'scdet'\nbind = { previous = 'a.previous', src = 'a', dst = 'scores' }\n\
        [[pass]]\nop = 'blackdetect'\nbind = { src = 'a', dst = 'shares' }\nparams = { level = 0.236 }";
    clips.0.write("g.toml", graph);
    clips.0.succeeds("run g.toml --in a=a.y4m --out scores=scores.bin --out shares=shares.bin --out out=ours.y4m");
    let vulkan = "-init_hw_device vulkan -filter_hw_device vulkan0";
    for (file, filter, key, scale, tolerance) in [
        ("scores.bin", "hwupload,scdet_vulkan", "lavfi.scd.score=", 1.0, 0.02),
        ("shares.bin", "blackframe=0:61", "lavfi.blackframe.pblack=", 100.0, 1.0),
    ] {
        let printed = clips
            .ffmpeg(&format!("{vulkan} -i a.y4m -vf {filter},metadata=print:file=- -f null -"));
        let theirs = Vec::from_iter(
            printed.lines().filter_map(|it| it.strip_prefix(key)?.parse::<f32>().ok()),
        );
        let ours =
            Vec::from_iter(clips.0.words(file).into_iter().map(|it| f32::from_bits(it) * scale));
        println!("{filter}: {theirs:?}, and here {ours:?}");
        assert!(
            theirs.len() == 4 && ours.iter().zip(&theirs).all(|(a, b)| (a - b).abs() <= tolerance),
            "{filter}"
        );
    }
    clips.ffmpeg(
        "-f lavfi -i color=0x3366cc:160x96 -frames 4 -pix_fmt yuv420p -f rawvideo theirs.yuv",
    );
    clips.ffmpeg("-i ours.y4m -f rawvideo ours.yuv");
    let [ours, theirs] = ["ours.yuv", "theirs.yuv"].map(|it| clips.0.read(it));
    assert!(
        ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(&a, b)| a.abs_diff(b) <= 1)
    );
}
