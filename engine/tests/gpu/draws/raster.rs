//! Each piece of fixed-function state, and the mistakes in it.

use super::*;
use heddle::wgpu::{
    BlendComponent, BlendFactor, BlendOperation, Features, StencilFaceState, StencilOperation,
};

fn run(engine: &mut Engine, pass: impl bevy_ecs::bundle::Bundle) -> Result<Report> {
    let graph = engine.spawn((Graph, passes![pass]));
    engine.run(graph)
}

fn stencil(compare: CompareFunction, pass_op: StencilOperation) -> wgpu::StencilState {
    let face = StencilFaceState { compare, pass_op, ..StencilFaceState::IGNORE };
    wgpu::StencilState { front: face, back: face, read_mask: 255, write_mask: 255 }
}

/// Whether the device has a feature. If it doesn't, the pass must be refused for want of it.
fn has(engine: &mut Engine, feature: Features, pass: impl bevy_ecs::bundle::Bundle) -> bool {
    let (has, outcome) =
        (engine.renderer().device().features().contains(feature), run(engine, pass));
    assert_eq!(
        outcome.as_ref().err().map(Error::kind),
        (!has).then_some(ErrorKind::Unsupported),
        "{outcome:?}"
    );
    has
}

#[test]
fn each_draw_has_its_own_blend_constant_with_one_pipeline() {
    on_both(|engine| {
        let (picture, draw) = (rgba(engine, 2), flat(engine));
        let scaled = BlendComponent {
            src_factor: BlendFactor::Constant,
            dst_factor: BlendFactor::Zero,
            operation: BlendOperation::Add,
        };
        let tinted = |x, tint| {
            let draw = draw.clone().blend(0, BlendState { color: scaled, alpha: scaled });
            (draw.blend_constant(tint).scissor([x, 0], [1, 9]), look([1.0; 4], 0.0))
        };
        let draws = passes![tinted(0, [0.2, 0.0, 1.0, 0.4]), tinted(1, GREEN)];
        run(engine, (RenderPass::new().color(picture), draws)).unwrap();
        assert_eq!(texels(engine, picture), [[51, 0, 255, 102], [0, 255, 0, 255]]);
        assert_eq!(engine.counters().pipelines, 1);
    });
}

#[test]
fn alpha_and_masks_choose_the_samples() {
    on_both(|engine| {
        let (picture, draw) = (rgba(engine, 2), flat(engine));
        let samples =
            engine.spawn(Texture::new(TextureFormat::Rgba8Unorm, 2, 1).samples(4).transient());
        let pass = || RenderPass::new().clear_color(samples, [0.0; 4]).resolve(samples, picture);
        for (alpha, expected) in [(0.0, [0; 4]), (1.0, [255, 0, 0, 255])] {
            let covering =
                (draw.clone().alpha_to_coverage(true), look([1.0, 0.0, 0.0, alpha], 0.0));
            run(engine, (pass(), passes![covering])).unwrap();
            assert_eq!(texels(engine, picture), [expected; 2]);
        }
        let masked =
            run(engine, (pass(), passes![(draw.sample_mask(0b0100), look([0.8; 4], 0.0))]));
        if unless_on_gl(masked, "mask of samples").is_some() {
            assert_eq!(texels(engine, picture), [[51; 4]; 2]);
        }
    });
}

#[test]
fn depth_is_mapped_biased_and_clamped() {
    on_both_featured(|engine| {
        let (draw, depth) = (
            flat(engine).depth_only(),
            engine.spawn(Texture::new(TextureFormat::Depth16Unorm, 4, 1)),
        );
        let at = |x, z| {
            (draw.clone().depth_test(CompareFunction::Always).scissor([x, 0], [1, 1]), look(RED, z))
        };
        let edit = |(draw, params): (Draw, Params), edit: fn(Draw) -> Draw| (edit(draw), params);
        let draws = passes![
            edit(at(0, 1.0), |it| it.depth_range(0.0, 0.2)),
            edit(at(1, 0.2), |it| it
                .depth_bias(wgpu::DepthBiasState { constant: 1000, ..Default::default() })),
            at(2, 2.0),
            edit(at(3, 2.0), |it| it
                .primitive(wgpu::PrimitiveState { unclipped_depth: true, ..Default::default() })),
        ];
        if has(
            engine,
            Features::DEPTH_CLIP_CONTROL,
            (RenderPass::new().clear_depth(depth, 0.0), draws),
        ) && let Some(depths) =
            unless_on_gl(engine.read::<u16>(depth), "copy from a depth texture")
        {
            assert_eq!([depths[0], depths[2], depths[3]], [13107, 0, 65535]);
            // A device chooses the unit, up to twice the format's step.
            assert!((14000..=15200).contains(&depths[1]), "{depths:?}");
        }
    });
}

#[test]
fn a_read_only_depth_is_tested_and_sampled_in_one_pass() {
    for format in [TextureFormat::Depth32Float, TextureFormat::Depth24PlusStencil8] {
        on_both(|engine| {
            let (picture, draw) = (rgba(engine, 2), flat(engine));
            let depth = engine.spawn(Texture::new(format, 2, 1).transient());
            let soft = engine.spawn(Shader::wgsl(
                "@group(0) @binding(0) var depth: texture_2d<f32>;
            @vertex fn v(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
                return vec4f(vec2f(f32(i & 1u), f32(i >> 1u)) * 4.0 - 1.0, 0.5, 1.0);
            }
            @fragment fn f(@builtin(position) at: vec4f) -> @location(0) vec4f {
                return vec4f(textureLoad(depth, vec2u(at.xy), 0).x);
            }",
            ));
            let wall = (draw.depth_only().scissor([0, 0], [1, 1]), look(RED, 0.25));
            let graph = engine.spawn((
                Graph,
                passes![
                    (RenderPass::new().clear_depth(depth, 0.8), passes![wall]),
                    (
                        RenderPass::new().color(picture).read_only_depth(depth),
                        passes![Draw::new(soft).bind("depth", depth)]
                    ),
                ],
            ));
            let outcome = engine.run(graph);
            if format.has_stencil_aspect() && unless_on_gl(outcome, "has stencil values").is_none()
            {
                return;
            }
            assert_eq!(texels(engine, picture), [[0; 4], [204; 4]]);
        });
    }
}

#[test]
fn stencil_keeps_within_a_viewport() {
    on_both(|engine| {
        let ([color, depth], draw) = (
            [(); 2].map(|()| engine.spawn(Import)),
            flat(engine).depth_test(CompareFunction::Always),
        );
        let picture = host_texture(engine, &host_descriptor(TextureFormat::Rgba8Unorm, 4, 1), &[]);
        let usage = wgpu::TextureUsages::RENDER_ATTACHMENT;
        let mask = wgpu::TextureDescriptor {
            usage,
            ..host_descriptor(TextureFormat::Depth24PlusStencil8, 4, 1)
        };
        let mask = host_texture(engine, &mask, &[]);
        let where_is = |value, color| {
            (
                draw.clone()
                    .stencil(stencil(CompareFunction::Equal, StencilOperation::Keep), value),
                look(color, 0.0),
            )
        };
        let pass = RenderPass::new().color(color);
        let frames = [
            (
                engine.spawn((
                    Graph,
                    passes![pass.clone().clear_depth(depth, 1.0).clear_stencil(depth, 3)],
                )),
                [0, 4],
            ),
            (engine.spawn((Graph, passes![pass.clone().clear_stencil(depth, 9)])), [1, 2]),
            (
                engine.spawn((
                    Graph,
                    passes![(pass.depth(depth), passes![where_is(3, RED), where_is(9, GREEN)])],
                )),
                [0, 4],
            ),
        ];
        for (graph, [x, width]) in frames {
            let imports = [(color, &picture), (depth, &mask)]
                .map(|it| (it.0, HostObject::viewport(it.1, [x, 0], [width, 1])));
            assert_eq!(
                *engine.record_when_ready(graph, &imports).unwrap().submit().unwrap().faults,
                []
            );
        }
        assert_eq!(host_texels(engine, &picture), [0xff0000ff, 0xff00ff00, 0xff00ff00, 0xff0000ff]);
    });
}

#[test]
fn one_draw_fills_each_layer_as_its_own_view() {
    on_both_featured(|engine| {
        let target = engine.spawn(Texture::new(TextureFormat::R32Uint, 1, 1).layers(3));
        let shader = engine.spawn(Shader::wgsl(
            "@vertex fn v(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
                return vec4f(vec2f(f32(i & 1u), f32(i >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
            }
            @fragment fn f(@builtin(view_index) view: u32) -> @location(0) u32 { return 10 + view; }",
        ));
        let pass =
            RenderPass::new().clear_color(View::of(target).layers(1..), [0.0; 4]).multiview();
        if has(engine, Features::MULTIVIEW, (pass, passes![Draw::new(shader)])) {
            assert_eq!(engine.words(target), [0, 10, 11]);
        }
    });
}

#[test]
fn occlusion_results_follow_the_scene_from_frame_to_frame() {
    on_both(|engine| {
        let (draw, results) =
            (flat(engine).depth_only(), engine.spawn(Buffer::from_slice(&[7u64; 3])));
        let depth = engine.spawn(Texture::new(TextureFormat::Depth32Float, 4, 4).transient());
        let graph = engine.spawn(Graph);
        let pass = engine.spawn((RenderPass::new().clear_depth(depth, 1.0), PassOf(graph)));
        let wall = engine.spawn((draw.clone(), PassOf(pass)));
        for (at, z) in [(0, 0.3), (16, 0.6)] {
            let probe =
                draw.clone().depth_write(false).occlusion(View::of(results).bytes(at..at + 8));
            engine.spawn((probe, look(RED, z), PassOf(pass)));
        }
        if IS_IN_BROWSER {
            engine.insert(wall, look(RED, 0.5));
            return assert_eq!(engine.run(graph).unwrap_err().kind(), ErrorKind::Unsupported);
        }
        for (z, expected) in
            [(0.5, [true, false]), (0.9, [true, true]), (0.1, [false, false]), (0.5, [true, false])]
        {
            engine.insert(wall, look(RED, z));
            engine.run(graph).unwrap();
            let counts = engine.read::<u64>(results).unwrap();
            assert_eq!(([counts[0] > 0, counts[2] > 0], counts[1]), (expected, 7));
        }
    });
}

#[test]
#[ignore = "needs a driver with binding arrays: run `./dev test --validate`"]
fn a_draw_takes_an_array_of_textures() {
    on_both_featured(|engine| {
        let target = engine.spawn(Texture::new(TextureFormat::R32Uint, 1, 1));
        let planes = [3u32, 40].map(|it| {
            engine.spawn(Texture::new(TextureFormat::R32Uint, 1, 1).with_contents(&[it]))
        });
        let shader = engine.spawn(Shader::wgsl(
            "enable wgpu_binding_array;
            @group(0) @binding(0) var planes: binding_array<texture_2d<u32>, 2>;
            @vertex fn v(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
                return vec4f(vec2f(f32(i & 1u), f32(i >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
            }
            @fragment fn f() -> @location(0) u32 {
                return textureLoad(planes[0], vec2u(), 0).x + 10 * textureLoad(planes[1], vec2u(), 0).x;
            }",
        ));
        let pass = (
            RenderPass::new().color(target),
            passes![Draw::new(shader).bind_array("planes", planes)],
        );
        run(engine, pass).unwrap();
        assert_eq!(engine.words(target), [403]);
    });
}

#[test]
fn mistakes_name_the_draw_and_the_rule() {
    on_both(|engine| {
        let (picture, draw, words) =
            (rgba(engine, 2), flat(engine), engine.spawn(Buffer::of::<u32>(8)));
        let depth = engine.spawn((Name::new("z"), Texture::new(TextureFormat::Depth32Float, 2, 1)));
        let lines = wgpu::PrimitiveState {
            topology: wgpu::PrimitiveTopology::LineList,
            ..Default::default()
        };
        let unclipped = wgpu::PrimitiveState { unclipped_depth: true, ..Default::default() };
        let greatest = BlendComponent { operation: BlendOperation::Max, ..BlendComponent::OVER };
        let cases = [
            (
                draw.clone().stencil(stencil(CompareFunction::Equal, StencilOperation::Keep), 1),
                "no target with stencil",
            ),
            (draw.clone().depth_write(true), "\"z\" is read-only"),
            (
                draw.clone()
                    .primitive(lines)
                    .depth_bias(wgpu::DepthBiasState { constant: 1, ..Default::default() }),
                "for triangles",
            ),
            (draw.clone().primitive(unclipped), "DEPTH_CLIP_CONTROL"),
            (draw.clone().alpha_to_coverage(true), "multisampled"),
            (draw.clone().write_mask(1, wgpu::ColorWrites::RED), "location 1"),
            (
                draw.clone().blend(0, BlendState { color: greatest, alpha: greatest }),
                "must be `One`",
            ),
            (draw.clone().depth_range(0.5, 1.5), "0.5 to 1.5"),
            (draw.clone().base_vertex(1), "no indices"),
            (draw.occlusion(View::of(words).bytes(4..12)), "one `u64`"),
        ];
        for (draw, mention) in cases {
            let graph = engine.spawn(Graph);
            let pass = engine
                .spawn((RenderPass::new().color(picture).read_only_depth(depth), PassOf(graph)));
            let draw = engine.spawn((draw, look(RED, 0.0), PassOf(pass)));
            let error = engine.run(graph).unwrap_err();
            assert!(error.pass() == Some(draw) && error.to_string().contains(mention), "{error}");
        }
        engine.refuses(
            RenderPass::new().clear_stencil(depth, 0),
            ErrorKind::Binding,
            &["no stencil to clear"],
        );
    });
}

#[test]
fn long_stretches_of_draws_keep_their_state_when_they_are_replayed() {
    on_both(|engine| {
        let (picture, draw, graph) = (rgba(engine, 4), flat(engine), engine.spawn(Graph));
        let marks = engine.spawn(Texture::new(TextureFormat::Stencil8, 4, 1).transient());
        let pass = RenderPass::new().clear_color(picture, [0.0; 4]).clear_stencil(marks, 0);
        let pass = engine.spawn((pass, look([1.0; 4], 0.0), PassOf(graph)));
        let scaled =
            BlendComponent { src_factor: BlendFactor::Constant, ..BlendComponent::REPLACE };
        let tinted = |tint| {
            draw.clone().blend(0, BlendState { color: scaled, alpha: scaled }).blend_constant(tint)
        };
        let (mark, test) = (
            stencil(CompareFunction::Always, StencilOperation::Replace),
            stencil(CompareFunction::Equal, StencilOperation::Keep),
        );
        let stretches = [
            tinted([0.0; 4]).stencil(mark, 5).scissor([1, 0], [1, 1]),
            tinted(RED).stencil(test.clone(), 5),
            tinted(GREEN).stencil(test, 0),
            tinted([0.2; 4]).viewport([2, 0], [1, 1]),
            tinted([0.4; 4]).scissor([3, 0], [1, 1]),
        ];
        stretches
            .iter()
            .for_each(|draw| (0..20).for_each(|_| _ = engine.spawn((draw.clone(), PassOf(pass)))));
        for _ in 0..3 {
            engine.run(graph).unwrap();
            assert_eq!(
                texels(engine, picture),
                [[0, 255, 0, 255], [255, 0, 0, 255], [51; 4], [102; 4]]
            );
        }
    });
}

#[test]
fn a_count_of_draws_does_not_reach_the_next_indirect_draw() {
    on_both_featured(|engine| {
        let (picture, draw) = (rgba(engine, 1), flat(engine));
        let [arguments, none] =
            [&[3u32, 1, 0, 0][..], &[0]].map(|it| engine.spawn(Buffer::from_slice(it)));
        let draws = passes![
            (draw.clone().indirect_count(arguments, none), look(RED, 0.0)),
            (draw.indirect(arguments), look(GREEN, 0.0)),
        ];
        run(engine, (RenderPass::new().color(picture), draws)).unwrap();
        assert_eq!(texels(engine, picture), [[0, 255, 0, 255]]);
    });
}
