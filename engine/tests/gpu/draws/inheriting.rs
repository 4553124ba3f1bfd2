//! Draws take the params that they lack from their render pass.

use super::*;

/// Writes `100 * scale + value` to the texel at `x`.
fn shader(declarations: &str, [x, value, scale]: [&str; 3]) -> Shader {
    Shader::wgsl(format!(
        "{declarations}
        @vertex fn v() -> @builtin(position) vec4f {{ return vec4f((f32({x}) + 0.5) / 4 - 1, 0, 0, 1); }}
        @fragment fn f() -> @location(0) u32 {{ return 100 * {scale} + {value}; }}"
    ))
}

fn apart() -> Shader {
    let declarations = "struct Camera { scale: u32 } struct Own { x: u32, value: u32 }
        @group(0) @binding(0) var<uniform> camera: Camera;
        @group(0) @binding(1) var<uniform> own: Own;";
    shader(declarations, ["own.x", "own.value", "camera.scale"])
}

fn together(space: &str) -> Shader {
    let declarations =
        format!("struct All {{ x: u32, scale: u32, value: u32 }} {space} both: All;");
    shader(&declarations, ["both.x", "both.value", "both.scale"])
}

fn spawn_point(engine: &mut Engine, pass: Entity, shader: Shader, x: u32) -> Entity {
    let points =
        wgpu::PrimitiveState { topology: wgpu::PrimitiveTopology::PointList, ..Default::default() };
    let draw = Draw::new(engine.spawn(shader)).primitive(points).range(0..1);
    engine.spawn((draw, Params::new().with("x", x).with("value", x + 1), PassOf(pass)))
}

fn scale(scale: u32) -> Params {
    Params::new().with("scale", scale)
}

#[test]
fn a_camera_is_set_once_and_changes_with_no_checks() {
    on_both(|engine| {
        let (graph, target) = (engine.spawn(Graph), row(engine));
        let pass = engine.spawn((
            RenderPass::new().clear_color(target, [0.0; 4]),
            scale(1),
            PassOf(graph),
        ));
        let mixed = || together("@group(0) @binding(0) var<uniform>");
        let draws = [(apart(), 0), (apart(), 1), (mixed(), 2), (mixed(), 3)]
            .map(|(shader, x)| spawn_point(engine, pass, shader, x));
        engine.insert(draws[3], scale(9).with("x", 3u32).with("value", 4u32));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(target)[..4], [101, 102, 103, 904]);

        let before = engine.counters();
        for (value, is_on) in [(2, false), (3, false), (4, true)] {
            engine.insert(pass, scale(value));
            for draw in [draws[1], draws[2]] {
                match is_on {
                    true => _ = engine.world().entity_mut(draw).remove::<Off>(),
                    false => engine.insert(draw, Off),
                }
            }
            engine.run(graph).unwrap();
            let switched = |own| u32::from(is_on) * (100 * value + own);
            assert_eq!(engine.words(target)[..4], [100 * value + 1, switched(2), switched(3), 904]);
        }
        assert_eq!(engine.counters().passes_checked, before.passes_checked);
    });
}

#[test]
fn immediates_inherit_too() {
    on_both_with_immediates(|engine| {
        let (graph, target) = (engine.spawn(Graph), row(engine));
        let pass = engine.spawn((RenderPass::new().clear_color(target, [0.0; 4]), PassOf(graph)));
        spawn_point(engine, pass, together("var<immediate>"), 0);
        for value in [1, 2] {
            engine.insert(pass, scale(value));
            engine.run(graph).unwrap();
            assert_eq!(engine.words(target)[0], 100 * value + 1);
        }
    });
}

#[test]
fn a_value_that_goes_or_does_not_fit_is_the_draws_fault_until_it_is_mended() {
    for shader in [apart(), together("@group(0) @binding(0) var<uniform>")] {
        on_both(|engine| {
            let (graph, target) = (engine.spawn(Graph), row(engine));
            let pass =
                engine.spawn((RenderPass::new().clear_color(target, [0.0; 4]), PassOf(graph)));
            let draw = spawn_point(engine, pass, shader.clone(), 0);
            let mistakes = [
                Params::new(),
                Params::new().with("scale", [1.5f32; 3]),
                Params::new().with("scael", 1u32),
            ];
            for (value, mistake) in (1..).zip(mistakes) {
                engine.insert(pass, mistake);
                assert_eq!(engine.run(graph).unwrap_err().pass(), Some(draw));
                engine.insert(pass, scale(value).with("unused", 0.5f32));
                engine.run(graph).unwrap();
                assert_eq!(engine.words(target)[0], 100 * value + 1);
            }
        });
    }
}
