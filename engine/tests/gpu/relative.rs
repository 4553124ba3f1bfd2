//! Sizes that follow other sizes.

use crate::support::*;
use heddle::wgpu::TextureFormat::{Depth32Float, R32Uint};
use heddle::*;

/// Writes the source's width and height, and the length of `pixels`, into every texel.
const MEASURE: &str = "
    @group(0) @binding(0) var src: texture_2d<u32>;
    @group(0) @binding(1) var<storage, read> pixels: array<u32>;
    @vertex fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
        return vec4f(vec2f(f32(index & 1u), f32(index >> 1u)) * 4.0 - 1.0, 0.5, 1.0);
    }
    @fragment fn fragment() -> @location(0) u32 {
        let size = textureDimensions(src);
        return size.x * 1000000u + size.y * 10000u + arrayLength(&pixels) % 10000u + pixels[0];
    }";

/// Draws into `screen`, and reads it back.
fn view_of(engine: &mut Engine, screen: Entity) -> Entity {
    let half = engine
        .spawn(Texture::relative(R32Uint, screen, 0.5).mips(Texture::ALL_MIPS).transient_zeroed());
    let depth = engine.spawn(Texture::relative(Depth32Float, screen, 1.0).transient());
    let pixels = engine.spawn(Buffer::relative::<u32>(half, 2.0));
    let draw =
        Draw::new(engine.spawn(Shader::wgsl(MEASURE))).bind("src", half).bind("pixels", pixels);
    let pass = (RenderPass::new().color(screen).clear_depth(depth, 1.0), passes![draw]);
    engine.spawn((Graph, passes![pass, Readback::new(screen)]))
}

fn measured(width: u32, height: u32) -> Vec<u32> {
    let [x, y] = [width, height].map(|side| (side / 2).max(1));
    vec![x * 1_000_000 + y * 10_000 + x * y * 2 % 10_000; (width * height) as usize]
}

fn window(engine: &mut Engine, width: u32, height: u32) -> HostObject {
    HostObject::Texture(engine.renderer().device().create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: R32Uint,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
    }))
}

#[test]
fn passes_skip_while_the_viewport_has_no_height_and_then_resume() {
    on_both(|engine| {
        let screen = engine.spawn(());
        let graph = view_of(engine, screen);
        for (width, height) in [(16, 9), (16, 0), (16, 0), (16, 9), (1, 1), (0, 0), (31, 7)] {
            engine.insert(screen, Texture::new(R32Uint, width, height));
            engine.run(graph).unwrap();
            assert_eq!(engine.readbacks()[0].2, measured(width, height));
        }
    });
}

#[test]
fn a_window_passes_through_thousands_of_sizes_in_bounded_memory() {
    on_both(|engine| {
        let screen = engine.spawn(Import);
        let graph = view_of(engine, screen);
        let mut most = [0, 0];
        for step in 0..2000 {
            let (width, height) = (100 + step % 97, 20 + step % 41);
            let imports = [(screen, window(engine, width, height))];
            assert_eq!(
                *engine.record_when_ready(graph, &imports).unwrap().submit().unwrap().faults,
                []
            );
            assert!(engine.readbacks()[0].2 == measured(width, height), "{width}×{height}");
            let counters = engine.counters();
            most = [most[0].max(counters.gpu_bytes), most[1].max(counters.cached_objects)];
        }
        // Keeping every size would take over 60 MB.
        assert!(most[0] < 16 << 20 && most[1] < 600, "{most:?}");
    });
}

#[test]
fn a_relative_buffer_grows_with_its_base_and_keeps_its_contents() {
    on_both(|engine| {
        let particles = engine.spawn(Buffer::of::<f32>(100));
        let ages = engine.spawn(Buffer::relative::<u32>(particles, 0.29));
        let (add, copy) = (engine.increment(ages), engine.spawn(Buffer::of::<u32>(4)));
        // Enough other passes that most of them are carried over.
        let other = engine.increment(copy);
        let graph = engine.spawn((
            Graph,
            passes![Clear::new(particles), add, other.clone(), other.clone(), other],
        ));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(ages), [1; 29]);
        engine.insert(particles, Buffer::of::<f32>(101));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(ages), [[2; 29].as_slice(), &[1]].concat());
    });
}

#[test]
fn bad_relative_sizes_are_refused() {
    on_both(|engine| {
        let (circle, buffer, import) =
            (engine.spawn(()), engine.spawn(Buffer::new(8)), engine.spawn(Import));
        engine.insert(circle, Texture::relative(R32Uint, circle, 1.0));
        engine.refuses(Clear::new(circle), ErrorKind::Limit, &["cycle"]);
        let cases = [
            (
                engine.spawn(Texture::relative(R32Uint, buffer, 1.0)),
                ErrorKind::WrongEntity,
                "no texture",
            ),
            (
                engine.spawn(Texture::relative(R32Uint, import, 1.0)),
                ErrorKind::Import,
                "never been supplied",
            ),
            (engine.spawn(Buffer::relative::<u32>(buffer, f64::NAN)), ErrorKind::Size, "NaN"),
            (engine.spawn(Buffer::relative::<u32>(buffer, 1e30)), ErrorKind::Limit, "limit"),
        ];
        for (resource, kind, mention) in cases {
            engine.refuses(Clear::new(resource), kind, &[mention]);
        }
    });
}

/// Writes the number of workgroups, and the picture's size.
const COUNT_GROUPS: &str = "
    @group(0) @binding(0) var picture: texture_2d<u32>;
    @group(0) @binding(1) var<storage, read_write> out: vec4u;
    @compute @workgroup_size(1) fn main(@builtin(num_workgroups) groups: vec3u) {
        out = vec4u(groups.xy, textureDimensions(picture));
    }";

fn count_groups(engine: &mut Engine, picture: impl Into<View>) -> (Dispatch, Entity) {
    let (shader, out) = (engine.spawn(Shader::wgsl(COUNT_GROUPS)), engine.spawn(Buffer::new(16)));
    (Dispatch::new(shader).bind("picture", picture).bind("out", out), out)
}

#[test]
fn tiles_cover_a_texture_that_spans_two_others() {
    on_both(|engine| {
        let [wide, tall] =
            [(33, 1), (1, 16)].map(|(x, y)| engine.spawn(Texture::new(R32Uint, x, y)));
        let between = engine.spawn(Texture::spanning(R32Uint, wide, tall));
        let (count, out) = count_groups(engine, between);
        let graph =
            engine.spawn((Graph, passes![count.clone().group_per_tile("picture", [16, 8])]));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(out), [3, 2, 33, 16]);
        engine.insert(tall, Texture::new(R32Uint, 5, 25));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(out), [3, 4, 33, 25]);
        engine.refuses(count.group_per_tile("picture", [0, 8]), ErrorKind::Size, &["0×8"]);
    });
}

#[test]
fn a_dispatch_can_depend_on_the_number_of_mips() {
    on_both(|engine| {
        let (chain, runs) = (engine.spawn(()), engine.spawn(Buffer::of::<u32>(1)));
        let (count, out) = count_groups(engine, View::of(chain).mip(2));
        let increment = engine.increment(runs).if_mips(chain, 1..=2);
        let graph = engine.spawn((Graph, passes![count.if_mips(chain, 3..=3), increment]));
        for (mips, width, total) in [(1, 0, 1), (4, 0, 1), (2, 0, 2), (3, 4, 2)] {
            engine.insert(chain, Texture::new(R32Uint, 16, 16).mips(mips));
            if mips == 3 && is_on_gl() {
                unless_on_gl(engine.run(graph), "sample only some mip levels");
                continue;
            }
            engine.run(graph).unwrap();
            assert_eq!((engine.words(out)[2], engine.words(runs)[0]), (width, total));
        }
        let of_a_buffer = engine.increment(runs).if_mips(runs, 1..=1);
        engine.refuses(of_a_buffer, ErrorKind::Size, &["no mips"]);
    });
}

#[test]
fn a_dispatch_can_depend_on_a_function_of_its_views() {
    on_both(|engine| {
        let (list, runs) = (engine.spawn(()), engine.spawn(Buffer::of::<u32>(1)));
        let increment = engine.increment(runs).only_if([list], |views| views[0].bytes > 8);
        let graph = engine.spawn((Graph, passes![increment]));
        for (len, total) in [(2, 0), (3, 1), (1, 1), (9, 2)] {
            engine.insert(list, Buffer::of::<u32>(len));
            engine.run(graph).unwrap();
            assert_eq!(engine.words(runs), [total]);
        }
    });
}

#[test]
fn a_size_can_round_up_to_cover_its_base_with_tiles() {
    on_both(|engine| {
        let screen = engine.spawn(Texture::new(wgpu::TextureFormat::R8Unorm, 1920, 1080));
        let tiles = Texture::relative(wgpu::TextureFormat::R32Uint, screen, 1.0 / 16.0);
        let [down, up] = [tiles.clone(), tiles.round_up()].map(|it| engine.spawn(it));
        let lists = engine.spawn(Buffer::relative::<u32>(up, 1.0));
        assert_eq!([down, up, lists].map(|it| engine.words(it).len()), [8040, 8160, 8160]);
    });
}

#[test]
fn sizes_that_each_rest_on_two_others_are_worked_out_once() {
    on_both(|engine| {
        let format = wgpu::TextureFormat::R32Uint;
        let first = [(3, 1), (1, 2)].map(|(x, y)| engine.spawn(Texture::new(format, x, y)));
        // There are 2⁶⁰ paths from the last to the first.
        let last = (0..60).fold(first, |[wide, tall], _| {
            [(); 2].map(|()| engine.spawn(Texture::spanning(format, wide, tall)))
        });
        assert_eq!(engine.words(last[0]).len(), 6);
    });
}
