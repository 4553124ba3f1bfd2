//! Render passes and their draws.

mod inheriting;
mod meshes;
mod raster;

use crate::support::*;
use heddle::wgpu::{BlendState, CompareFunction, TextureFormat, VertexFormat};
use heddle::*;

/// Covers the viewport at one depth, with one colour.
const FLAT: &str = "
    struct Look { color: vec4f, depth: f32 }
    @group(0) @binding(0) var<uniform> look: Look;
    @vertex fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
        return vec4f(vec2f(f32(index & 1u), f32(index >> 1u)) * 4.0 - 1.0, look.depth, 1.0);
    }
    @fragment fn fragment() -> @location(0) vec4f { return look.color; }";

/// Each vertex is a point on a row of eight texels. It writes its value plus its instance's.
const POINTS: &str = "
    struct Point { @builtin(position) at: vec4f, @location(0) @interpolate(flat) value: u32 }
    @vertex fn vertex(@location(3) x: f32, @location(0) value: u32, @location(1) bonus: u32) -> Point {
        return Point(vec4f((x + 0.5) / 4.0 - 1.0, 0.0, 0.0, 1.0), value + bonus);
    }
    @fragment fn fragment(point: Point) -> @location(0) u32 { return point.value; }";

const RED: [f32; 4] = [1.0, 0.0, 0.0, 1.0];
const GREEN: [f32; 4] = [0.0, 1.0, 0.0, 1.0];

fn flat(engine: &mut Engine) -> Draw {
    Draw::new(engine.spawn(Shader::wgsl(FLAT)))
}

fn look(color: [f32; 4], depth: f32) -> Params {
    Params::new().with("color", color).with("depth", depth)
}

fn rgba(engine: &mut Engine, width: u32) -> Entity {
    engine.spawn(Texture::new(TextureFormat::Rgba8Unorm, width, 1))
}

fn texels(engine: &mut Engine, texture: Entity) -> Vec<[u8; 4]> {
    engine.read(texture).unwrap()
}

fn points(engine: &mut Engine, vertices: impl Into<View>) -> Draw {
    let bonus = engine.spawn(Buffer::from_slice(&[100u32, 200]));
    let topology = wgpu::PrimitiveTopology::PointList;
    Draw::new(engine.spawn(Shader::wgsl(POINTS)))
        .primitive(wgpu::PrimitiveState { topology, ..Default::default() })
        .vertices(
            Vertices::new(vertices)
                .attribute("x", VertexFormat::Float32)
                .attribute("unused", VertexFormat::Unorm8x4)
                .attribute("value", VertexFormat::Uint32),
        )
        .vertices(Vertices::per_instance(bonus).attribute("bonus", VertexFormat::Uint32))
}

/// Vertex *n* lands on texel *n*, with the value *n* + 1.
fn row_of_points(engine: &mut Engine) -> Entity {
    let vertices: Vec<_> = (0..8).map(|n| [(n as f32).to_bits(), 0, n + 1]).collect();
    engine.spawn(Buffer::from_slice(&vertices))
}

fn row(engine: &mut Engine) -> Entity {
    engine.spawn(Texture::new(TextureFormat::R32Uint, 8, 1))
}

#[test]
fn depth_and_blending_follow_the_order_written() {
    on_both(|engine| {
        let (picture, draw) = (rgba(engine, 4), flat(engine));
        let depth = engine.spawn(Texture::new(TextureFormat::Depth32Float, 4, 1));
        let part = |x, width| draw.clone().viewport([x, 0], [width, 1]);
        let glass = part(2, 2).blend(0, BlendState::ALPHA_BLENDING).depth_write(false);
        let pass = (
            RenderPass::new().clear_color(picture, [0.0, 0.0, 1.0, 1.0]).clear_depth(depth, 1.0),
            passes![
                (part(0, 1), look(RED, 0.25)),
                (part(0, 3), look(GREEN, 0.5)),
                (part(1, 1).depth_test(CompareFunction::Greater), look(RED, 0.75)),
                (glass, look([1.0, 0.0, 0.0, 0.2], 0.125)),
            ],
        );
        let graph = engine.spawn((Graph, passes![pass]));
        assert_eq!(engine.run(graph).unwrap().waves, 1);
        let expected = [[255, 0, 0, 255], [255, 0, 0, 255], [51, 204, 0, 255], [51, 0, 204, 255]];
        assert_eq!(texels(engine, picture), expected);
        if let Some(depths) = unless_on_gl(engine.read::<f32>(depth), "copy from a depth texture") {
            assert_eq!(depths, [0.25, 0.75, 0.5, 1.0]);
        }
    });
}

#[test]
fn vertices_indices_and_instances_are_drawn_in_their_ranges() {
    on_both(|engine| {
        let (target, vertices) = (row(engine), row_of_points(engine));
        let all = points(engine, vertices);
        let short = engine.spawn(Buffer::from_slice(&[7u16, 5, 1]));
        let long = engine.spawn(Buffer::from_slice(&[2u32, 3, 4]));
        let cases = [
            (all.clone(), [201, 202, 203, 204, 205, 206, 207, 208]),
            (all.clone().range(2..4).instances(0..1), [0, 0, 103, 104, 0, 0, 0, 0]),
            (all.clone().indices_u16(short), [0, 202, 0, 0, 0, 206, 0, 208]),
            (all.clone().indices(long).range(1..3).instances(1..2), [0, 0, 0, 204, 205, 0, 0, 0]),
            (all.instances(0..0), [0; 8]),
        ];
        for (draw, expected) in cases {
            let pass = (RenderPass::new().clear_color(target, [0.0; 4]), passes![draw]);
            let graph = engine.spawn((Graph, passes![pass]));
            engine.run(graph).unwrap();
            assert_eq!(engine.words(target), expected);
        }
    });
}

#[test]
fn compute_writes_vertices_indices_and_arguments_in_the_same_frame() {
    on_both_with(Options::default().poison(true), |engine| {
        let (target, seed) = (row(engine), row_of_points(engine));
        let seeds = [
            seed,
            engine.spawn(Buffer::from_slice(&[6u32, 0, 3, 4])),
            engine.spawn(Buffer::from_slice(&[2u32, 1, 0, 0, 0, 1, 2, 2, 1, 0])),
        ];
        let [vertices, indices, arguments] =
            [24, 4, 10].map(|len| engine.spawn(Buffer::of::<u32>(len).transient()));
        let graph = engine.spawn(Graph);
        for (from, to) in seeds.into_iter().zip([vertices, indices, arguments]) {
            let copy = engine.affine(from, 1, 0, to);
            engine.spawn((copy, PassOf(graph)));
        }
        let draw = points(engine, vertices).indices(indices).indirect(arguments);
        engine.spawn((RenderPass::new().color(target), passes![draw], PassOf(graph)));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(target), [101, 0, 0, 0, 205, 0, 107, 0]);
    });
}

#[test]
fn an_indirect_draw_never_takes_indices_from_before_its_view() {
    on_both(|engine| {
        let (target, vertices) = (row(engine), row_of_points(engine));
        let indices = engine.spawn(Buffer::from_slice(&[0u32, 1, 6, 3]));
        let arguments = engine.spawn(Buffer::from_slice(&[2u32, 1, 0, 0, 0]));
        let draw =
            points(engine, vertices).indices(View::of(indices).bytes(8..16)).indirect(arguments);
        let graph =
            engine.spawn((Graph, passes![(RenderPass::new().color(target), passes![draw])]));
        let driver = engine.renderer().device().adapter_info().driver_info;
        if is_on_gl() || driver.starts_with("Mesa 22.") {
            assert_eq!(engine.run(graph).unwrap_err().kind(), ErrorKind::Unsupported);
        } else {
            engine.run(graph).unwrap();
            assert_eq!(engine.words(target), [0, 0, 0, 104, 0, 0, 107, 0]);
        }
    });
}

#[test]
fn indirect_draws_each_take_their_own_transient_indices() {
    on_both(|engine| {
        let (target, vertices) = (row(engine), row_of_points(engine));
        let arguments = engine.spawn(Buffer::from_slice(&[2u32, 1, 0, 0, 0]));
        let graph = engine.spawn(Graph);
        // Both are alive at once, so only one could start a buffer that they shared.
        let [first, second] = [[0u32, 1], [6, 3]].map(|values| {
            let seed = engine.spawn(Buffer::from_slice(&values));
            let indices = engine.spawn(Buffer::of::<u32>(2).transient());
            let copy = engine.affine(seed, 1, 0, indices);
            engine.spawn((copy, PassOf(graph)));
            points(engine, vertices).indices(indices).indirect(arguments)
        });
        engine.spawn((RenderPass::new().color(target), passes![first, second], PassOf(graph)));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(target), [101, 102, 0, 104, 0, 0, 107, 0]);
    });
}

#[test]
fn indirect_arguments_past_the_end_draw_nothing_and_are_reported() {
    on_both(|engine| {
        let (target, vertices) = (row(engine), row_of_points(engine));
        for bad in [[9, 1, 0, 0], [2, 1, u32::MAX, 0], [1, 3, 0, 0], [1, 1, 0, 1]] {
            let arguments = engine.spawn(Buffer::from_slice(&[[1u32, 1, 7, 0], bad, [1, 1, 3, 0]]));
            let draw = points(engine, vertices).indirect(arguments);
            let pass = (
                RenderPass::new().clear_color(target, [0.0; 4]),
                passes![(draw, Name::new("rocks"))],
            );
            let graph = engine.spawn((Graph, passes![pass]));
            let error = engine.run(graph).unwrap_err().to_string();
            assert!(error.contains("pass \"rocks\": its draw 1,"), "{error}");
            assert_eq!(engine.words(target), [0, 0, 0, 104, 0, 0, 0, 108]);
        }
    });
}

#[test]
fn two_shaders_write_several_targets_and_leave_the_others_alone() {
    on_both(|engine| {
        // Its binding has the same number as the vertex shader's.
        let fragment = engine.spawn(Shader::wgsl(
            "@group(0) @binding(0) var<storage, read> id: u32;
             struct Out { @location(0) id: u32, @location(2) color: vec4f }
             @fragment fn main() -> Out { return Out(id, vec4f(0.0, 1.0, 0.0, 1.0)); }",
        ));
        let (ids, untouched, colors) = (row(engine), rgba(engine, 8), rgba(engine, 8));
        let id = engine.spawn(Buffer::from_slice(&[42u32]));
        let draw = flat(engine).fragment_shader(fragment).bind("id", id);
        let pass = RenderPass::new().color(ids).clear_color(untouched, [1.0; 4]).color(colors);
        let graph = engine.spawn((Graph, passes![(pass, passes![(draw, look(RED, 0.0))])]));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(ids), [42; 8]);
        assert_eq!(texels(engine, untouched), [[255; 4]; 8]);
        assert_eq!(texels(engine, colors), [[0, 255, 0, 255]; 8]);
    });
}

#[test]
fn samples_resolve_to_their_average() {
    on_both_with(Options::default().poison(true), |engine| {
        let half = engine.spawn(Shader::wgsl(
            "@vertex fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
                 return vec4f(array(vec2f(0.0, -9.0), vec2f(0.0, 9.0), vec2f(-9.0, 0.0))[index], 0.5, 1.0);
             }
             @fragment fn fragment() -> @location(0) vec4f { return vec4f(0.8); }",
        ));
        let picture = rgba(engine, 3);
        let [samples, depth] =
            [TextureFormat::Rgba8Unorm, TextureFormat::Depth24Plus].map(|format| {
                engine.spawn(Texture::relative(format, picture, 1.0).samples(4).transient_zeroed())
            });
        let pass = RenderPass::new().color(samples).resolve(samples, picture).depth(depth);
        let draw = Draw::new(half).depth_test(CompareFunction::Greater);
        let graph = engine.spawn((Graph, passes![(pass, passes![draw])]));
        for _ in 0..2 {
            engine.run(graph).unwrap();
            assert_eq!(texels(engine, picture), [[204; 4], [102; 4], [0; 4]]);
        }
    });
}

#[test]
fn depth_is_sampled_by_compute_and_copied_for_draws_that_test_against_it() {
    on_both(|engine| {
        let readers = engine.spawn(Shader::wgsl(
            "@group(0) @binding(0) var shadow: texture_depth_2d;
             @group(0) @binding(1) var compare: sampler_comparison;
             @group(0) @binding(2) var<storage, read_write> lit: array<f32>;
             @compute @workgroup_size(2) fn light(@builtin(local_invocation_index) x: u32) {
                 lit[x] = textureSampleCompareLevel(shadow, compare, vec2f(0.25 + 0.5 * f32(x), 0.5), 0.5);
             }
             @fragment fn show(@builtin(position) at: vec4f) -> @location(0) vec4f {
                 return vec4f(textureLoad(shadow, vec2u(at.xy), 0));
             }",
        ));
        let cascades =
            engine.spawn(Texture::new(TextureFormat::Depth32Float, 2, 1).layers(2).transient());
        let (shadow, picture, draw) = (View::of(cascades).layer(1), rgba(engine, 2), flat(engine));
        let compare = engine.spawn(Sampler::nearest().compare(CompareFunction::Less));
        let lit = engine.spawn(Buffer::of::<f32>(2));
        let caster = (draw.clone().depth_only().viewport([0, 0], [1, 1]), look(RED, 0.2));
        let copy = View::of(cascades).layer(0);
        let fog = (draw.fragment_shader(readers).bind("shadow", copy), look(RED, 0.5));
        let graph = engine.spawn((
            Graph,
            passes![
                (RenderPass::new().clear_depth(shadow, 0.8), passes![caster]),
                Dispatch::new(readers)
                    .bind("shadow", shadow)
                    .bind("compare", compare)
                    .bind("lit", lit),
                CopyPass::new(shadow, copy),
                (RenderPass::new().color(picture).depth(shadow), passes![fog]),
            ],
        ));
        for _ in 0..8 {
            let Some(_) = unless_on_gl(engine.run(graph), "bind only some layers") else { return };
            assert_eq!(engine.read::<f32>(lit).unwrap(), [0.0, 1.0]);
            assert_eq!(texels(engine, picture), [[0; 4], [204; 4]]);
        }
    });
}

#[test]
fn a_draw_sees_what_an_earlier_one_in_its_pass_stored() {
    on_both(|engine| {
        let count = engine.spawn(Shader::wgsl(
            "@group(0) @binding(1) var<storage, read_write> count: atomic<u32>;
             @group(0) @binding(2) var<storage, read> total: u32;
             @fragment fn add() -> @location(0) u32 { atomicAdd(&count, 1u); return 7u; }
             @fragment fn show() -> @location(0) u32 { return total; }",
        ));
        let (target, counter) =
            (row(engine), engine.spawn(Buffer::of::<u32>(1).transient_zeroed()));
        let draw =
            flat(engine).fragment_shader(count).bind("count", counter).bind("total", counter);
        let add = (draw.clone().fragment_entry("add").viewport([0, 0], [5, 1]), look(RED, 0.0));
        let show = (draw.fragment_entry("show").viewport([3, 0], [4, 1]), look(RED, 0.0));
        let pass =
            (RenderPass::new().clear_color(target, [9.0; 4]), passes![(add, Repeat(2)), show]);
        let graph = engine.spawn((Graph, passes![pass]));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(target), [7, 7, 7, 10, 10, 10, 10, 9]);
    });
}

#[test]
fn a_broken_emitter_loses_only_its_own_draw() {
    on_both(|engine| {
        let (target, good) = (row(engine), row_of_points(engine));
        let (bad, typo) =
            (engine.spawn(Buffer::of::<u32>(24).transient()), engine.spawn(Shader::wgsl("fn")));
        let graph = engine.spawn(Graph);
        engine.spawn((Group, passes![Dispatch::new(typo).bind("dst", bad)], PassOf(graph)));
        let pass = engine.spawn((RenderPass::new().clear_color(target, [9.0; 4]), PassOf(graph)));
        let draws = [points(engine, bad), Draw::new(typo), points(engine, good).range(0..2)];
        let draws = draws.map(|draw| engine.spawn((draw, PassOf(pass))));
        let report = engine.record_when_ready(graph, &[]).unwrap().submit().unwrap();
        assert_eq!((report.faults.len(), &report.held_back[1..]), (2, &draws[..2]));
        assert_eq!(engine.words(target), [201, 202, 9, 9, 9, 9, 9, 9]);
    });
}

#[test]
fn a_thousand_draws_take_new_parameters_with_no_other_work() {
    on_both(|engine| {
        let (picture, draw) = (rgba(engine, 1000), flat(engine));
        let graph = engine.spawn(Graph);
        let pass = engine.spawn((RenderPass::new().color(picture), PassOf(graph)));
        let draws: Vec<_> = (0..1000)
            .map(|x| {
                engine.spawn((draw.clone().viewport([x, 0], [1, 1]), look(RED, 0.0), PassOf(pass)))
            })
            .collect();
        engine.run(graph).unwrap();
        let before = engine.counters();
        engine.world().get_mut::<Params>(draws[500]).unwrap().set("color", GREEN);
        engine.run(graph).unwrap();
        let after = engine.counters();
        assert_eq!(
            (after.pipelines, after.plans, after.bind_groups),
            (1, before.plans, before.bind_groups)
        );
        assert_eq!(
            texels(engine, picture)[499..502],
            [[255, 0, 0, 255], [0, 255, 0, 255], [255, 0, 0, 255]]
        );
    });
}

#[test]
fn bad_render_passes_are_refused() {
    on_both(|engine| {
        let (picture, wide, buffer) = (rgba(engine, 4), rgba(engine, 8), row_of_points(engine));
        let [depth, mipped, samples] = [
            Texture::new(TextureFormat::Depth32Float, 4, 1),
            Texture::new(TextureFormat::Rgba8Unorm, 4, 1).mips(2),
            Texture::new(TextureFormat::Rgba8Unorm, 4, 1).samples(4),
        ]
        .map(|texture| engine.spawn(texture));
        let new = RenderPass::new;
        let cases = [
            (new(), ErrorKind::Binding, "no target"),
            (new().color(buffer), ErrorKind::Binding, "is a buffer"),
            (new().color(depth), ErrorKind::Binding, "colour target"),
            (new().depth(picture), ErrorKind::Binding, "depth target"),
            (new().color(mipped), ErrorKind::Binding, "one mip level"),
            (new().color(picture).color(wide), ErrorKind::Size, "8×1"),
            (new().color(samples).depth(depth), ErrorKind::Size, "4 samples"),
            (new().color(picture).color(picture), ErrorKind::Conflict, "twice"),
            (new().color(samples).resolve(samples, wide), ErrorKind::Size, "can't resolve"),
            (new().color(picture).resolve(samples, wide), ErrorKind::Binding, "no colour target"),
            (new().clear_depth(depth, f32::NAN), ErrorKind::Size, "0 to 1"),
        ];
        for (pass, kind, mention) in cases {
            engine.refuses(pass, kind, &[mention]);
        }
        let draw = flat(engine);
        engine.refuses(draw, ErrorKind::WrongEntity, &["render pass"]);
        engine.refuses(Upload::new(depth, &[0f32; 4]), ErrorKind::Unsupported, &["Depth32Float"]);
        engine.refuses(Readback::new(samples), ErrorKind::Unsupported, &["4 samples"]);
        engine.refuses(CopyPass::new(samples, picture), ErrorKind::Size, &["4 samples"]);
    });
}

#[test]
fn bad_draws_are_refused_and_a_lasting_target_keeps_its_contents() {
    on_both(|engine| {
        let (target, vertices, flat) = (row(engine), row_of_points(engine), flat(engine));
        let sampling = engine.spawn(Shader::wgsl(
            "@group(0) @binding(0) var src: texture_2d<u32>;
             @fragment fn copy() -> @location(0) u32 { return textureLoad(src, vec2u(), 0).r; }
             @fragment fn tint(@location(4) uv: vec2f) -> @location(0) u32 { return u32(uv.x); }",
        ));
        let bare = Draw::new(engine.spawn(Shader::wgsl(POINTS)));
        let only_x = Vertices::new(vertices).attribute("x", VertexFormat::Float32);
        let rest =
            |first: Vertices, format| first.attribute("value", format).attribute("bonus", format);
        let (good, short) = (points(engine, vertices), engine.spawn(Buffer::of::<u16>(6)));
        let other = good.clone().fragment_shader(sampling);
        let cases = [
            (bare.clone().vertices(only_x.clone()), "`value`: the vertex shader takes it"),
            (bare.clone().vertices(rest(only_x.clone(), VertexFormat::Sint32)), "Sint32"),
            (
                bare.vertices(rest(only_x, VertexFormat::Uint32).skip(4)),
                "are 12 bytes, and each vertex is 16",
            ),
            (good.clone().range(4..9), "vertices 4..9, and its buffers hold 8"),
            (good.clone().instances(0..3), "instances 0..3"),
            (good.clone().indices(short), "indices_u16"),
            (good.clone().indirect(short), "16 bytes"),
            (good.clone().viewport([4, 0], [5, 1]), "outside the targets"),
            (good.clone().blend(0, BlendState::ALPHA_BLENDING), "can't blend"),
            (good.clone().blend(1, BlendState::REPLACE), "location 1"),
            (good.clone().indices(vertices).range(0..25), "indices 0..25"),
            (good.clone().depth_only(), "no fragment stage"),
            (good.fragment_entry("fragmint"), "did you mean `fragment`"),
            (other.clone().fragment_entry("copy").bind("src", target), "also a target"),
            (other.fragment_entry("tint"), "`uv` at location 4"),
            (flat.clone(), "no value for"),
        ];
        let mut cases: Vec<_> =
            cases.into_iter().map(|(draw, mention)| (engine.spawn(draw), mention)).collect();
        cases.push((engine.spawn((flat, look(RED, 0.0))), "doesn't suit"));
        cases.push((engine.spawn(Clear::new(vertices)), "not a draw"));
        for (draw, mention) in cases {
            let graph = engine.spawn(Graph);
            let pass =
                engine.spawn((RenderPass::new().clear_color(target, [5.0; 4]), PassOf(graph)));
            engine.insert(draw, PassOf(pass));
            engine.write(target, &[3u32; 8]).unwrap();
            let error = engine.run(graph).unwrap_err();
            assert!(error.pass() == Some(draw) && error.to_string().contains(mention), "{error}");
            assert_eq!(engine.words(target), [3; 8]);
        }
    });
}
