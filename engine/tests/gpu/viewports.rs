//! Imports of which a camera has only a rectangle.

use crate::support::*;
use heddle::wgpu::TextureFormat::{self, Depth32Float, R32Sint, R32Uint, Rgba8Unorm};
use heddle::{wgpu::TextureUsages, *};

const SHADER: &str = "
    @group(0) @binding(0) var src: texture_2d<u32>;
    @group(0) @binding(1) var dst: texture_storage_2d<r32uint, write>;
    @vertex fn vertex(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
        return vec4f(f32(i & 1) * 4 - 1, f32(i >> 1) * 4 - 1, 0.5, 1);
    }
    @fragment fn seven() -> @location(0) u32 { return 7; }
    @fragment fn white() -> @location(0) vec4f { return vec4f(1); }
    @fragment fn both() -> Both { return Both(7, 8); }
    struct Both { @location(0) first: u32, @location(1) second: u32 }
    @fragment fn load(@builtin(position) at: vec4f) -> @location(0) u32 {
        return textureLoad(src, vec2u(at.xy), 0).x;
    }
    @fragment fn next() -> @location(0) u32 { return textureLoad(src, vec2u(), 0).x + 1; }
    @compute @workgroup_size(1) fn add_width(@builtin(global_invocation_id) id: vec3u) {
        textureStore(dst, id.xy, textureLoad(src, id.xy, 0) + 100 * textureDimensions(src).x);
    }
    @compute @workgroup_size(1) fn first_texel() { textureStore(dst, vec2u(), vec4u(9)); }";

/// The lower row's middle two texels, of a texture of 4×2.
const MIDDLE: ([u32; 2], [u32; 2]) = ([1, 1], [2, 1]);
const NUMBERS: [u32; 8] = [10, 11, 12, 13, 14, 15, 16, 17];

/// A texture of 4×2. It holds [`NUMBERS`] if it can be written from the host.
fn texture(engine: &mut Engine, format: TextureFormat, samples: u32) -> wgpu::Texture {
    let size = wgpu::Extent3d { width: 4, height: 2, depth_or_array_layers: 1 };
    let is_plain = samples == 1 && format != Depth32Float;
    let mut usage = TextureUsages::RENDER_ATTACHMENT;
    usage.set(
        TextureUsages::COPY_SRC | TextureUsages::COPY_DST | TextureUsages::TEXTURE_BINDING,
        is_plain,
    );
    if samples > 1 && !is_on_gl() {
        usage |= TextureUsages::TEXTURE_BINDING;
    }
    usage.set(TextureUsages::STORAGE_BINDING, format == R32Uint);
    let texture = engine.renderer().device().create_texture(&wgpu::TextureDescriptor {
        label: None,
        size,
        mip_level_count: 1,
        sample_count: samples,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
    });
    if is_plain {
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(16), ..Default::default() };
        let data = bytemuck::cast_slice(&NUMBERS);
        engine.renderer().queue().write_texture(texture.as_image_copy(), data, layout, size);
    }
    texture
}

fn middle(engine: &mut Engine, format: TextureFormat, samples: u32) -> (Entity, HostObject) {
    let texture = texture(engine, format, samples);
    (engine.spawn(Import), HostObject::viewport(&texture, MIDDLE.0, MIDDLE.1))
}

/// [`NUMBERS`], with these in the middle.
fn around([left, right]: [u32; 2]) -> Vec<u32> {
    vec![10, 11, 12, 13, 14, left, right, 17]
}

/// Runs a graph, and returns its readbacks.
fn run(
    engine: &mut Engine,
    graph: impl Into<Instance>,
    imports: &[(Entity, HostObject)],
) -> Vec<Vec<u32>> {
    let report = engine.record_when_ready(graph, imports).unwrap().submit().unwrap();
    assert_eq!(*report.faults, []);
    engine.readbacks().into_iter().map(|it| it.2).collect()
}

fn draw(shader: Entity, entry: &'static str) -> Draw {
    Draw::new(shader).fragment_entry(entry)
}

#[test]
fn a_clear_and_a_draws_own_viewport_keep_within_it() {
    on_both(|engine| {
        let (shader, screen) = (engine.spawn(Shader::wgsl(SHADER)), engine.spawn(Import));
        let pass = RenderPass::new().clear_color(screen, [3.0; 4]);
        let corner = draw(shader, "seven").viewport([1, 0], [1, 1]);
        let graph = engine.spawn((Graph, passes![(pass, passes![corner]), Readback::new(screen)]));
        let cases = [
            (MIDDLE, around([3, 7])),
            (([2, 0], [2, 2]), vec![10, 11, 3, 7, 14, 15, 3, 3]),
            (([0, 0], [2, 2]), vec![3, 7, 12, 13, 3, 3, 16, 17]),
            (([0, 0], [4, 2]), vec![3, 7, 3, 3, 3, 3, 3, 3]),
        ];
        for ((origin, size), expected) in cases {
            let part = HostObject::viewport(&texture(engine, R32Uint, 1), origin, size);
            assert_eq!(run(engine, graph, &[(screen, part)]), [expected]);
        }
        let whole = texture(engine, R32Uint, 1);
        let narrow = [(screen, HostObject::viewport(&whole, [0, 0], [1, 2]))];
        let report = engine.record_when_ready(graph, &narrow).unwrap().submit().unwrap();
        assert!(report.faults[0].to_string().contains("which are 1×2"), "{}", report.faults[0]);
        for (x, width) in [(3, 2), (0, 0), (u32::MAX, 2)] {
            let outside = [(screen, HostObject::viewport(&whole, [x, 0], [width, 1]))];
            assert_eq!(
                engine.record_when_ready(graph, &outside).err().unwrap().kind(),
                ErrorKind::Size
            );
        }
    });
}

#[test]
fn every_kind_of_number_is_cleared_within_it() {
    on_both(|engine| {
        for (format, value, word) in [(R32Sint, -2.0, -2i32 as u32), (Rgba8Unorm, 0.2, 0x33333333)]
        {
            let screen = middle(engine, format, 1);
            let (clear, read) =
                (RenderPass::new().clear_color(screen.0, [value; 4]), Readback::new(screen.0));
            let graph = engine.spawn((Graph, passes![clear, read, Clear::new(screen.0), read]));
            assert_eq!(run(engine, graph, &[screen]), [around([word; 2]), around([0; 2])]);
        }
    });
}

#[test]
fn dispatches_copies_and_relative_sizes_see_only_the_rectangle() {
    on_both(|engine| {
        let (shader, screen) = (engine.spawn(Shader::wgsl(SHADER)), middle(engine, R32Uint, 1));
        let [copy, sums] =
            [(); 2].map(|()| engine.spawn(Texture::relative(R32Uint, screen.0, 1.0).transient()));
        let add = |src, dst| {
            Dispatch::new(shader)
                .entry("add_width")
                .bind("src", src)
                .overwrite("dst", dst)
                .thread_per("dst")
        };
        let first_texel = Dispatch::new(shader).entry("first_texel").bind("dst", screen.0);
        let graph = engine.spawn((
            Graph,
            passes![
                CopyPass::new(screen.0, copy),
                add(screen.0, sums),
                Readback::new(copy),
                Readback::new(sums),
                add(sums, screen.0),
                first_texel,
                Readback::new(screen.0),
                CopyPass::new(copy, screen.0),
                Readback::new(screen.0),
            ],
        ));
        let expected = [vec![15, 16], vec![215, 216], around([9, 416]), NUMBERS.to_vec()];
        assert_eq!(run(engine, graph, &[screen]), expected);
    });
}

#[test]
fn a_draw_finds_a_viewports_texels_at_its_fragments_positions() {
    on_both(|engine| {
        let shader = engine.spawn(Shader::wgsl(SHADER));
        let [from, to] = [(); 2].map(|()| middle(engine, R32Uint, 1));
        let own = engine.spawn(Texture::relative(R32Uint, from.0, 1.0).transient());
        let load = |target| {
            (
                RenderPass::new().clear_color(target, [0.0; 4]),
                passes![draw(shader, "load").bind("src", from.0)],
            )
        };
        let graph = engine.spawn((
            Graph,
            passes![load(own), load(to.0), Readback::new(own), Readback::new(to.0)],
        ));
        assert_eq!(run(engine, graph, &[from, to]), [vec![15, 16], NUMBERS.to_vec()]);
    });
}

#[test]
fn targets_of_its_size_can_be_drawn_into_with_it() {
    on_both(|engine| {
        let (shader, screen) = (engine.spawn(Shader::wgsl(SHADER)), middle(engine, R32Uint, 1));
        let [ids, depth] = [R32Uint, Depth32Float]
            .map(|it| engine.spawn(Texture::relative(it, screen.0, 1.0).transient()));
        let left = Draw::new(shader).depth_only().viewport([0, 0], [1, 1]);
        let graph = engine.spawn((
            Graph,
            passes![
                RenderPass::new().clear_color(ids, [5.0; 4]),
                (RenderPass::new().clear_depth(depth, 1.0), passes![left]),
                // The left texel is no nearer than what is there.
                (
                    RenderPass::new().color(screen.0).color(ids).depth(depth),
                    passes![draw(shader, "both")]
                ),
                Readback::new(screen.0),
                Readback::new(ids),
                // Nor is either of them now.
                (
                    RenderPass::new().clear_color(ids, [1.0; 4]).depth(depth),
                    passes![draw(shader, "seven")]
                ),
                Readback::new(ids),
            ],
        ));
        assert_eq!(run(engine, graph, &[screen]), [around([15, 7]), vec![5, 8], vec![1, 1]]);
    });
}

#[test]
fn a_depth_clear_leaves_the_other_cameras_depth() {
    on_both(|engine| {
        let shader = engine.spawn(Shader::wgsl(SHADER));
        let [screen, depth] = [(); 2].map(|()| engine.spawn(Import));
        let textures = [R32Uint, Depth32Float].map(|it| texture(engine, it, 1));
        let whole = [(screen, (&textures[0]).into()), (depth, (&textures[1]).into())];
        let [near, far] = [0.0, 1.0]
            .map(|it| engine.spawn((Graph, passes![RenderPass::new().clear_depth(depth, it)])));
        run(engine, near, &whole);
        run(engine, far, &[(depth, HostObject::viewport(&textures[1], MIDDLE.0, MIDDLE.1))]);
        let pass = (RenderPass::new().color(screen).depth(depth), passes![draw(shader, "seven")]);
        let graph = engine.spawn((Graph, passes![pass, Readback::new(screen)]));
        assert_eq!(run(engine, graph, &whole), [around([7, 7])]);

        let parts = [0, 1]
            .map(|it| (whole[it].0, HostObject::viewport(&textures[it], [it as u32, 0], [2, 2])));
        let report = engine.record_when_ready(graph, &parts).unwrap().submit().unwrap();
        assert!(
            report.faults[0].to_string().contains("different viewports"),
            "{}",
            report.faults[0]
        );
    });
}

#[test]
fn resolves_keep_within_it() {
    on_both(|engine| {
        let shader = engine.spawn(Shader::wgsl(SHADER));
        let [first, second] = [(); 2].map(|()| middle(engine, Rgba8Unorm, 1));
        let imported = middle(engine, Rgba8Unorm, 4);
        let relative = || Texture::relative(Rgba8Unorm, first.0, 1.0).transient();
        let (samples, own) = (engine.spawn(relative().samples(4)), engine.spawn(relative()));
        let resolve = |from, to| {
            let left = draw(shader, "white").viewport([0, 0], [1, 1]);
            (RenderPass::new().clear_color(from, [0.2; 4]).resolve(from, to), passes![left])
        };
        let resolves = passes![
            resolve(samples, first.0),
            resolve(imported.0, second.0),
            resolve(imported.0, own)
        ];
        let reads = passes![Readback::new(first.0), Readback::new(second.0), Readback::new(own)];
        let graph = engine.spawn((Graph, passes![(Group, resolves), (Group, reads)]));
        let texels = [u32::MAX, 0x33333333];
        let expected = [around(texels), around(texels), texels.to_vec()];
        assert_eq!(run(engine, graph, &[first, second, imported]), expected);
    });
}

#[test]
fn samples_are_carried_one_by_one() {
    on_both(|engine| {
        let shader = engine.spawn(Shader::wgsl(
            "@vertex fn vertex(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
                // It covers the left texel, and half of the right one.
                return vec4f(array(vec2f(0.5, -9), vec2f(0.5, 9), vec2f(-9, 0))[i], 0.25, 1);
            }
            @group(0) @binding(0) var depth: texture_depth_multisampled_2d;
            @group(0) @binding(1) var<storage, read_write> sums: array<u32>;
            @compute @workgroup_size(1) fn sum(@builtin(global_invocation_id) id: vec3u) {
                for (var i = 0; i < 4; i++) { sums[id.x] += u32(textureLoad(depth, id.xy, i) * 4); }
            }",
        ));
        let depth = middle(engine, Depth32Float, 4);
        let sums = engine.spawn(Buffer::of::<u32>(2).transient());
        let pass = (RenderPass::new().clear_depth(depth.0, 1.0), passes![Draw::new(shader)]);
        let sum =
            Dispatch::new(shader).bind("depth", depth.0).bind("sums", sums).thread_per("depth");
        let graph = engine.spawn((Graph, passes![pass, sum, Readback::new(sums)]));
        let report = engine.record_when_ready(graph, &[depth]).unwrap().submit().unwrap();
        if is_on_gl() {
            assert_eq!(report.faults[0].kind(), ErrorKind::Unsupported, "{}", report.faults[0]);
        } else {
            assert_eq!(*report.faults, []);
            assert_eq!(engine.readbacks()[0].2, [4, 10]);
        }
    });
}

#[test]
fn a_pass_whose_draws_all_wait_wipes_no_lasting_target_beside_it() {
    on_both(|engine| {
        let (shader, screen) = (engine.spawn(Shader::wgsl(SHADER)), middle(engine, R32Uint, 1));
        let kept = engine.spawn(Texture::relative(R32Uint, screen.0, 1.0));
        let pass = engine
            .spawn(RenderPass::new().clear_color(screen.0, [0.0; 4]).clear_color(kept, [0.0; 4]));
        let both = engine.spawn((draw(shader, "both"), PassOf(pass)));
        let graph = engine.spawn(Graph);
        engine.world().entity_mut(pass).insert(PassOf(graph));
        let imports = [screen];
        run(engine, graph, &imports);
        let loading = engine.spawn(Loading);
        engine.world().despawn(both);
        engine.spawn((Draw::new(loading), PassOf(pass)));
        run(engine, graph, &imports);
        assert_eq!(engine.words(kept), [8, 8]);
    });
}

#[test]
fn a_split_screen_keeps_two_histories_and_checks_nothing_when_steady() {
    on_both(|engine| {
        let (shader, screen) = (engine.spawn(Shader::wgsl(SHADER)), engine.spawn(Import));
        let history = engine.spawn(Texture::relative(R32Uint, screen, 1.0).history());
        let next =
            |pass: RenderPass, src: View| (pass, passes![draw(shader, "next").bind("src", src)]);
        let count = next(RenderPass::new().color(history), View::of(history).previous());
        let show = next(RenderPass::new().clear_color(screen, [0.0; 4]), View::of(history));
        let graph = engine.spawn((Graph, passes![count, show, Readback::new(screen)]));
        let whole = texture(engine, R32Uint, 1);
        let parts = [([0, 0], [3, 2]), ([3, 0], [1, 1])]
            .map(|(at, size)| HostObject::viewport(&whole, at, size));
        let frame = |engine: &mut Engine, camera: usize| {
            run(engine, Instance::new(graph, camera as u64), &[(screen, parts[camera].clone())])
        };
        [0, 1, 0, 1].into_iter().for_each(|camera| _ = frame(engine, camera));
        let checked = engine.counters().passes_checked;
        [0, 1, 0].into_iter().for_each(|camera| _ = frame(engine, camera));
        assert_eq!(frame(engine, 0), [[6, 6, 6, 4, 6, 6, 6, 17]]);
        assert_eq!(engine.counters().passes_checked, checked);
        assert_eq!(engine.words(history), [5; 6]);
    });
}
