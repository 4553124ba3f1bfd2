//! Textures of any format, buffers, and whole graphs take turns in the same memory.

use crate::support::*;
use heddle::wgpu::TextureFormat::{self, *};
use heddle::*;

const SIDE: u32 = 256;
const IMAGE_BYTES: u64 = SIDE as u64 * SIDE as u64 * 4;

const ADD: &str = "
    @group(0) @binding(0) var src: texture_2d<f32>;
    @vertex fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
        return vec4f(vec2f(f32(index & 1u), f32(index >> 1u)) * 4.0 - 1.0, 0.5, 1.0);
    }
    @fragment fn fragment(@builtin(position) at: vec4f) -> @location(0) vec4f {
        return textureLoad(src, vec2u(at.xy), 0) + 0.125;
    }";

/// Starts from a depth of 0.25, and adds an eighth in each format in turn. Returns its result too.
fn camera(engine: &mut Engine, side: u32, formats: &[TextureFormat]) -> (Entity, Entity) {
    // Through wgpu, Mesa's GL can't draw into floats.
    let format = if is_on_gl() { Rgba8Unorm } else { R32Float };
    let (add, result) =
        (engine.spawn(Shader::wgsl(ADD)), engine.spawn(Texture::new(format, side, side)));
    let mut source = engine.spawn(Texture::relative(Depth32Float, result, 1.0).transient());
    let graph = engine.spawn((Graph, passes![RenderPass::new().clear_depth(source, 0.25)]));
    let targets: Vec<_> = formats
        .iter()
        .map(|&it| engine.spawn(Texture::relative(it, result, 1.0).transient()))
        .collect();
    for target in targets.into_iter().chain([result]) {
        let draw = Draw::new(add).bind("src", std::mem::replace(&mut source, target));
        engine.spawn((RenderPass::new().color(target), passes![draw], PassOf(graph)));
    }
    (graph, result)
}

fn is_all(engine: &mut Engine, result: Entity, value: f32) -> bool {
    let number = |texel: [u8; 4]| {
        if is_on_gl() { f32::from(texel[0]) / 255.0 } else { f32::from_le_bytes(texel) }
    };
    engine.read(result).unwrap().into_iter().all(|texel| (number(texel) - value).abs() < 0.004)
}

#[test]
fn textures_of_five_formats_and_a_buffer_need_the_room_of_two() {
    if !has_vulkan() {
        return;
    }
    let options = Options::default().executor(Executor::Vulkan).poison(true);
    let engine = &mut engine(options.budget(3 * IMAGE_BYTES - 1));
    let (graph, result) = camera(engine, SIDE, &[Rgba8Unorm, Rg16Float, Bgra8Unorm, R32Float]);
    let buffer = engine.spawn(Buffer::new(IMAGE_BYTES).transient());
    engine.spawn((
        Group,
        passes![CopyPass::new(result, buffer), CopyPass::new(buffer, result)],
        PassOf(graph),
    ));
    for _ in 0..8 {
        let report = engine.run(graph).unwrap();
        assert!(report.unaliased_bytes >= 6 * IMAGE_BYTES, "{report:?}");
        assert!(engine.counters().transient_bytes < 3 * IMAGE_BYTES);
        assert!(is_all(engine, result, 0.875));
    }
}

#[test]
fn cameras_of_different_sizes_share_the_largest_ones_heap() {
    if !has_vulkan() {
        return;
    }
    let engine = &mut engine(Options::default().executor(Executor::Vulkan));
    let cameras = [200, 700, 1200].map(|side| camera(engine, side, &[Rg16Float, Rgba8Unorm]));
    let run = |engine: &mut Engine, cameras: &[(Entity, Entity)], frames| {
        let reports =
            cameras.repeat(frames).into_iter().map(|(graph, _)| engine.run(graph).unwrap());
        let largest = reports.map(|report| report.transient_bytes).max().unwrap();
        assert!(cameras.iter().all(|&(_, result)| is_all(engine, result, 0.625)));
        (largest, engine.counters())
    };
    let (largest, counters) = run(engine, &cameras, 2);
    assert!(counters.transient_bytes <= largest + largest / 16, "{counters:?}");
    let later = run(engine, &cameras, 3).1;
    assert_eq!(
        (later.plans, later.recordings, later.allocations),
        (3, counters.recordings, counters.allocations)
    );

    engine.world().despawn(cameras[2].0);
    engine.world().despawn(cameras[1].0);
    let (_, counters) = run(engine, &cameras[..1], 40);
    assert!(counters.transient_bytes < largest / 8, "{counters:?}");
}

#[test]
fn a_graph_that_goes_through_wgpu_follows_textures_in_the_same_heap() {
    on_both(|engine| {
        let (drawing, result) = camera(engine, SIDE, &[Rgba8Unorm]);
        let (import, host) = (engine.spawn(Import), host_buffer(engine, &[1; 1000]));
        let scratch = engine.spawn(Buffer::of::<u32>(1000).transient());
        let (there, back) =
            (engine.affine(import, 1, 1, scratch), engine.affine(scratch, 1, 1, import));
        let computing = engine.spawn((Graph, passes![there, back]));
        for graph in [drawing, computing].repeat(4) {
            let frame = engine.record_when_ready(graph, &[(import, (&host).into())]).unwrap();
            assert_eq!(*frame.submit().unwrap().faults, []);
        }
        assert!(is_all(engine, result, 0.5));
        assert_eq!(host_read(engine, &host), [9; 1000]);
    });
}

#[test]
fn waves_narrow_until_the_least_budget_that_the_error_gives() {
    for executor in executors() {
        let run = |budget| {
            let engine = &mut engine(Options::default().executor(executor).budget(budget));
            let (graph, cameras) =
                (engine.spawn(Graph), [(); 4].map(|()| camera(engine, SIDE, &[Rgba8Unorm])));
            for (camera, _) in cameras {
                engine.world().entity_mut(camera).remove::<Graph>().insert((Group, PassOf(graph)));
            }
            let report = engine.run(graph)?;
            assert!(cameras.into_iter().all(|(_, result)| is_all(engine, result, 0.5)));
            assert!(engine.counters().transient_bytes <= budget);
            Ok::<_, Error>(report.waves)
        };
        let error = run(1).unwrap_err();
        let least = error.needed_budget().unwrap();
        assert!(
            least < 3 * IMAGE_BYTES && error.to_string().contains("live at the peak"),
            "{error}"
        );
        assert!(run(least).unwrap() > 3);
        assert_eq!(run(least * 4).unwrap(), 3);
    }
}

#[test]
fn memory_that_a_draw_reads_is_reused_only_once_the_draw_has_finished() {
    on_both_with(Options::default().reordering(false), |engine| {
        let (graph, result) = camera(engine, 1024, &[Rgba8Unorm]);
        let scratch = engine.spawn(Buffer::new(16 << 20).transient());
        let kept = engine.spawn(Buffer::new(4));
        let keep = CopyPass::new(View::of(scratch).bytes(..4), kept);
        engine.spawn((Group, passes![Clear::new(scratch), keep], PassOf(graph)));
        for _ in 0..4 {
            engine.run(graph).unwrap();
            assert!(is_all(engine, result, 0.5));
        }
    });
}
