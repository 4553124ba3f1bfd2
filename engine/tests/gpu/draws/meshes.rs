//! Draws with mesh and task shaders.

use crate::support::*;
use heddle::{wgpu::TextureFormat::R32Uint, *};

/// Each workgroup covers one pixel of a row of four, and gives it a value. A task runs as many as `values` has.
const PIXELS: &str = "enable wgpu_mesh_shader;
    struct Payload { added: u32 }
    struct Corner { @builtin(position) at: vec4f, @location(0) @interpolate(flat) value: u32 }
    struct Face { @builtin(triangle_indices) corners: vec3u }
    struct Mesh {
        @builtin(vertices) corners: array<Corner, 3>,
        @builtin(primitives) faces: array<Face, 1>,
        @builtin(vertex_count) corner_count: u32,
        @builtin(primitive_count) face_count: u32,
    }
    @group(0) @binding(0) var<storage> values: array<u32>;
    @group(0) @binding(1) var<uniform> added: u32;
    var<task_payload> payload: Payload;
    var<workgroup> mesh: Mesh;

    fn cover(pixel: u32, value: u32) {
        let x = f32(pixel) / 2 - 1;
        mesh.corner_count = 3;
        mesh.face_count = 1;
        mesh.corners[0] = Corner(vec4f(x, -3, 0, 1), value);
        mesh.corners[1] = Corner(vec4f(x, 3, 0, 1), value);
        mesh.corners[2] = Corner(vec4f(x + 0.5, 0, 0, 1), value);
        mesh.faces[0] = Face(vec3u(0, 1, 2));
    }
    @mesh(mesh) @workgroup_size(1) fn alone(@builtin(workgroup_id) id: vec3u) { cover(id.x, values[id.x]); }
    @task @payload(payload) @workgroup_size(1) fn start() -> @builtin(mesh_task_size) vec3u {
        payload.added = added;
        return vec3u(arrayLength(&values), 1, 1);
    }
    @mesh(mesh) @payload(payload) @workgroup_size(1) fn after_task(@builtin(workgroup_id) id: vec3u) { cover(id.x, values[id.x] + payload.added); }
    @fragment fn shade(corner: Corner) -> @location(0) u32 { return corner.value; }";

/// A draw of the values 1 to 3, and those.
fn pixels(engine: &mut Engine, entry: &'static str) -> (Draw, Entity) {
    let [shader, values] =
        [engine.spawn(Shader::wgsl(PIXELS)), engine.spawn(Buffer::from_slice(&[1u32, 2, 3]))];
    (Draw::new(shader).mesh_entry(entry).bind("values", values), values)
}

fn drawn(
    engine: &mut Engine,
    before: impl bevy_ecs::bundle::Bundle,
    draw: impl bevy_ecs::bundle::Bundle,
) -> Result<Vec<u32>> {
    let target = engine.spawn(Texture::new(R32Uint, 4, 1));
    let graph =
        engine.spawn((Graph, passes![before, (RenderPass::new().color(target), passes![draw])]));
    engine.run(graph).map(|_| engine.words(target))
}

#[test]
fn a_device_without_the_feature_names_it() {
    on_both(|engine| {
        let draw = pixels(engine, "alone").0.mesh_groups([1; 3]);
        let error = drawn(engine, Group, draw).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Unsupported
                && error.to_string().contains("EXPERIMENTAL_MESH_SHADER"),
            "{error}"
        );
    });
}

#[test]
#[ignore = "needs a driver with mesh shaders: run `./dev test --validate`"]
fn mesh_and_task_shaders_draw_what_a_dispatch_has_written() {
    on_both_featured(|engine| {
        let (draw, values) = pixels(engine, "alone");
        let increment = engine.increment(values);
        assert_eq!(
            drawn(engine, increment.clone(), draw.clone().mesh_groups([2, 1, 1])).unwrap(),
            [2, 3, 0, 0]
        );
        assert_eq!(drawn(engine, Group, draw.clone().mesh_groups([2, 0, 1])).unwrap(), [0; 4]);
        let tasked =
            (draw.mesh_entry("after_task").mesh_groups([1; 3]), Params::new().with("added", 10));
        assert_eq!(drawn(engine, increment, tasked).unwrap(), [13, 14, 15, 0]);
    });
}

#[test]
#[ignore = "needs a driver with mesh shaders: run `./dev test --validate`"]
fn the_gpu_may_count_the_workgroups_or_skip_them() {
    on_both_featured(|engine| {
        let ((draw, _), counts) =
            (pixels(engine, "alone"), engine.spawn(Buffer::from_slice(&[1u32, 0, 0])));
        let (increment, indirect) = (engine.increment(counts), draw.clone().mesh_indirect(counts));
        assert_eq!(drawn(engine, increment, indirect.clone()).unwrap(), [1, 2, 0, 0]);
        for (value, expected) in [(0u32, [0; 4]), (1, [1, 2, 0, 0])] {
            for draw in [indirect.clone(), draw.clone().mesh_groups([2, 1, 1])] {
                let flag = engine.spawn(Buffer::from_slice(&[value]));
                assert_eq!(
                    drawn(engine, Group, (Group, If::new(flag), passes![draw])).unwrap(),
                    expected
                );
            }
        }
        engine.write(counts, &[60_000u32; 3]).unwrap();
        assert!(
            drawn(engine, Group, indirect).unwrap_err().to_string().contains("60000×60000×60000")
        );
    });
}

#[test]
#[ignore = "needs a driver with mesh shaders: run `./dev test --validate`"]
fn mistakes_name_the_rule() {
    on_both_featured(|engine| {
        let (draw, values) = pixels(engine, "alone");
        let large =
            engine.spawn(Shader::wgsl(PIXELS.replace("array<Corner, 3>", "array<Corner, 300>")));
        let cases = [
            (draw.clone(), "mesh_groups"),
            (draw.clone().mesh_groups([60_000; 3]), "in all"),
            (draw.mesh_groups([1; 3]).indices(values), "takes no vertices"),
            (Draw::new(large).mesh_entry("alone"), "300 vertices in a mesh"),
        ];
        for (draw, mention) in cases {
            let error = drawn(engine, Group, draw).unwrap_err().to_string();
            assert!(error.contains(mention), "{error}");
        }
    });
}
