//! One-shot launches.

use crate::foreign::{kernel, list, npy, reversed_runs};
use crate::support::*;
use heddle::*;

fn on_both_launchers(test: impl Fn(&mut Launcher)) {
    let (adapter, device, queue) = featured_device();
    for executor in executors() {
        eprintln!("executor: {executor}");
        let options = Options::default().executor(executor);
        test(&mut Launcher::new(&adapter, &device, &queue, options).unwrap());
    }
}

fn affine<'a>(src: &'a [u32], a: u32, c: u32, dst: &'a mut [u32]) -> Launch<'a> {
    let launch = Launch::new([dst.len().div_ceil(64) as u32, 1, 1]);
    launch.input(src).output(dst).params(Params::new().with("a", a).with("c", c))
}

fn elementwise<T: bytemuck::Pod + PartialEq + std::fmt::Debug, const RANK: usize>(
    launcher: &mut Launcher,
    (ty, feature): (&str, wgpu::Features),
    (shape, groups): ([usize; RANK], [u32; 3]),
    from: fn(i32) -> T,
) {
    let array = |of: fn(i32) -> i32| {
        Array::new(shape, list(shape.iter().product(), |i| from(of(i)))).unwrap()
    };
    let (a, b, mut out) =
        (array(|i| i % 13 - 6), array(|i| i % 17 - 8), Array::zeros(shape).unwrap());
    let shader = kernel(&format!("mlir/elementwise_{RANK}d_{ty}.spv"));
    let result =
        launcher.launch(&shader, Launch::new(groups).input(&a).input(&b).output::<T>(&mut out));
    if featured_device().1.features().contains(feature) {
        result.unwrap();
        assert_eq!(out, array(|i| (i % 13 - 6) * (i % 17 - 7)));
    } else {
        assert!(result.unwrap_err().to_string().contains("SPIR-V capability"));
    }
}

#[test]
fn every_element_type_and_rank() {
    if !has_spirv() {
        return;
    }
    use wgpu::Features;
    on_both_launchers(|launcher| {
        macro_rules! each_rank {
            ($ty:literal, $feature:expr, $from:expr) => {
                elementwise(launcher, ($ty, $feature), ([24], [3, 1, 1]), $from);
                elementwise(launcher, ($ty, $feature), ([6, 12], [3, 3, 1]), $from);
                elementwise(launcher, ($ty, $feature), ([4, 6, 8], [4, 3, 2]), $from);
            };
        }
        each_rank!("f32", Features::empty(), |it| it as f32);
        each_rank!("i32", Features::empty(), |it| it);
        each_rank!("i8", Features::empty(), |it| it as i8);
        each_rank!("i16", Features::SHADER_I16, |it| it as i16);
        each_rank!("f16", Features::SHADER_F16, |it| half::f16::from_f32(it as f32));
    });
}

#[test]
fn outputs_start_at_zero_and_in_outs_as_they_are() {
    on_both_launchers(|launcher| {
        let increment = Shader::wgsl(INCREMENT);
        // Seven bytes end within a word.
        let (mut fresh, mut kept) = ([9u8; 7], [9u8; 7]);
        for round in 1..4 {
            launcher.launch(&increment, Launch::new([1; 3]).output(&mut fresh)).unwrap();
            launcher.launch(&increment, Launch::new([1; 3]).in_out(&mut kept)).unwrap();
            assert_eq!(
                (fresh, kept),
                ([1, 0, 0, 0, 1, 0, 0], [9 + round, 9, 9, 9, 9 + round, 9, 9])
            );
        }
        launcher.launch(&increment, Launch::new([0, 1, 1]).output(&mut fresh)).unwrap();
        assert_eq!(fresh, [0; 7]);
    });
}

#[test]
fn specialization_immediates_and_containers() {
    if !has_spirv() {
        return;
    }
    on_both_launchers(|launcher| {
        for run in [8, 24, 8] {
            let (source, mut result) = (list(48, |i| i), [0; 48]);
            let launch = Launch::new([48 / run, 1, 1]).workgroup_size([run, 1, 1]);
            let shader = kernel("glslang/workgroup_size_shared.spv");
            launcher.launch(&shader, launch.input(&source).output(&mut result)).unwrap();
            assert_eq!(result[..], reversed_runs(&source, run as usize));
        }
        let mut values = [1f32; 16];
        for scale in [2.0, 5.0] {
            let params =
                Params::new().with("scale", scale).with("count", 16).with("bias", [1.0; 4]);
            let launch = Launch::new([1; 3]).params(params).in_out(&mut values);
            launcher.launch(&kernel("glslang/push_constants.spv"), launch).unwrap();
        }
        assert_eq!(values, [16.0; 16]);

        let (scale_bias, source) =
            (kernel("halide/scale_bias.halide"), npy::<f32>("halide/scale_bias.source.npy"));
        let as_params = Launch::new([4, 1, 1]).params(Params::new().with("0", 2.5).with("1", -7));
        for launch in [as_params, Launch::new([4, 1, 1]).input(&[2.5f32, -7.0])] {
            let mut result = [0f32; 64];
            launcher.launch(&scale_bias, launch.output(&mut result).input(&source)).unwrap();
            assert_eq!(result[..], npy::<f32>("halide/scale_bias.result.npy"));
        }
    });
}

#[test]
fn repeated_launches_make_nothing_new() {
    on_both_launchers(|launcher| {
        let mut warm = Counters::default();
        for round in 0..20 {
            for len in [100, 3000] {
                let (src, mut dst) = (list(len, |i| i as u32 ^ round), vec![0; len]);
                let timings =
                    launcher.launch(&Shader::wgsl(AFFINE), affine(&src, round, 3, &mut dst));
                let LaunchTimes { shader, submit, wait, .. } = timings.unwrap();
                assert_eq!(dst, list(len, |i| (i as u32 ^ round) * round + 3));
                assert!(!submit.is_zero() && !wait.is_zero() && shader.unwrap() <= submit + wait);
            }
            let mut counters = launcher.counters();
            assert_eq!(std::mem::take(&mut counters.frames), 2 * u64::from(round + 1));
            if round == 0 {
                warm = counters;
            }
            assert_eq!(counters, warm);
        }
        assert_eq!((warm.pipelines, warm.bind_groups, warm.plans), (1, 2, 0));
    });
}

#[test]
fn inputs_take_no_memory_to_be_read_back() {
    on_both_launchers(|launcher| {
        let (src, mut dst) = (vec![7; 1 << 18], [0; 4]);
        launcher.launch(&Shader::wgsl(AFFINE), affine(&src, 2, 1, &mut dst)).unwrap();
        assert_eq!(dst, [15; 4]);
        // One copy on the device, and one on its way there.
        assert_eq!(launcher.counters().gpu_bytes >> 20, 2);
    });
}

#[test]
fn memory_is_bounded_over_many_kernels_and_sizes() {
    on_both_launchers(|launcher| {
        let zeros = vec![0; 5 << 20];
        for round in 0..100 {
            let shader = Shader::wgsl(format!("{AFFINE} // {}", round % 10));
            let len = if round < 80 { 1 + round } else { zeros.len() - round };
            let mut dst = [0];
            launcher.launch(&shader, affine(&zeros[..len], 1, round as u32, &mut dst)).unwrap();
            assert_eq!(dst, [round as u32]);
            let Counters { cached_objects, gpu_bytes, .. } = launcher.counters();
            assert!(
                cached_objects <= 64 && gpu_bytes <= 257 << 20,
                "{cached_objects}, {gpu_bytes}"
            );
        }
        assert_eq!(launcher.counters().pipelines, 10);
    });
}

#[test]
fn mistakes_are_named_and_leave_the_outputs_alone() {
    if !has_spirv() {
        return;
    }
    use ErrorKind::*;
    on_both_launchers(|launcher| {
        let reverse = kernel("mlir/workgroup_reverse.spv");
        let one = || Launch::new([1; 3]);
        let scale = heddle::Params::new().with("scale", 1);
        for (shader, launch, kind, mention) in [
            (&reverse, one(), Binding, "takes 2 arguments, and was given 1"),
            (&reverse, one().input(&[0; 64]).input(&[0; 64]), Binding, "was given 3"),
            (&reverse, one().input(&[0; 63]), Size, "argument 0 has 252 bytes"),
            (&reverse, one().input::<f32>(&[]), Size, "argument 0 is empty"),
            (&reverse, Launch::new([1, 65_536, 1]).input(&[0; 64]), Limit, "65535"),
            (&reverse, one().input(&[0; 64]).entry("reverse"), Shader, "`workgroup_reverse`"),
            (&reverse, one().input(&[0; 64]).params(scale.clone()), Params, "nowhere to go"),
            (&kernel("glslang/two_sets.spv"), one().params(scale), Params, "`bias`"),
            (
                &kernel("glslang/separate_sampler.spv"),
                one().input(&[0]).input(&[0]),
                Unsupported,
                "`source`",
            ),
        ] {
            let mut output = [5; 64];
            let error = launcher.launch(shader, launch.output(&mut output)).unwrap_err();
            assert!(error.kind() == kind && error.to_string().contains(mention), "{error}");
            assert_eq!(output, [5; 64]);
        }
    });
}
