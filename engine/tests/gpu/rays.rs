//! Acceleration structures and ray queries.

use crate::support::*;
use heddle::*;

/// Ray `i` goes along z from x = i + 0.25. It gives 100 times the id of what it hits plus the distance, or else 0.
const TRACE: &str = "enable wgpu_ray_query;
    @group(0) @binding(0) var scene: acceleration_structure;
    @group(0) @binding(1) var<storage, read_write> hits: array<u32>;
    fn trace(ray: u32) -> u32 {
        var query: ray_query;
        rayQueryInitialize(&query, scene, RayDesc(0, 1, 0, 99, vec3f(f32(ray) + 0.25, 0.25, 0), vec3f(0, 0, 1)));
        while rayQueryProceed(&query) {
            if ray % 2 == 0 { rayQueryConfirmIntersection(&query); }
        }
        let hit = rayQueryGetCommittedIntersection(&query);
        return select(100 * hit.instance_custom_data + u32(round(hit.t)), 0, hit.kind == RAY_QUERY_INTERSECTION_NONE);
    }
    @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) ray: u32) { hits[ray] = trace(ray); }
    @vertex fn v(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
        return vec4f(vec2f(f32(i & 1u), f32(i >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
    }
    @fragment fn f(@builtin(position) at: vec4f) -> @location(0) u32 { return trace(u32(at.x)); }";

const PUSH_AWAY: &str = "
    @group(0) @binding(0) var<storage, read_write> numbers: array<f32>;
    @compute @workgroup_size(3) fn main(@builtin(local_invocation_index) i: u32) { numbers[3 * i + 2] += 1; }";

/// The triangle in front of this ray, at this distance.
fn triangle(ray: f32, z: f32) -> [[f32; 3]; 3] {
    [[ray, 0.0, z], [ray + 1.0, 0.0, z], [ray, 1.0, z]]
}

fn moved(mesh: Entity, x: f32) -> Placement {
    Placement::new(mesh).transform([
        [1.0, 0.0, 0.0, 0.0],
        [0.0, 1.0, 0.0, 0.0],
        [0.0, 0.0, 1.0, 0.0],
        [x, 0.0, 0.0, 1.0],
    ])
}

/// A mesh of one triangle in front of the first ray, and its vertices.
fn mesh(engine: &mut Engine, z: f32) -> [Entity; 2] {
    let vertices = engine.spawn(Buffer::from_slice(&triangle(0.0, z)));
    [engine.spawn(Triangles::new(vertices)), vertices]
}

/// A graph that ends by tracing four rays through a structure.
struct Tracer {
    scene: Entity,
    graph: Entity,
    /// The group for the passes before that.
    before: Entity,
    hits: Entity,
}

impl Tracer {
    fn new(engine: &mut Engine) -> Self {
        let [scene, hits] =
            [engine.spawn(AccelerationStructure::new(4)), engine.spawn(Buffer::of::<u32>(4))];
        let (graph, shader) = (engine.spawn(Graph), engine.spawn(Shader::wgsl(TRACE)));
        let before = engine.spawn((Group, PassOf(graph)));
        engine
            .spawn((Dispatch::new(shader).bind("scene", scene).bind("hits", hits), PassOf(graph)));
        Tracer { scene, graph, before, hits }
    }

    fn add(&self, engine: &mut Engine, pass: impl bevy_ecs::bundle::Bundle) -> Entity {
        engine.spawn((pass, PassOf(self.before)))
    }

    #[track_caller]
    fn run(&self, engine: &mut Engine) -> Vec<u32> {
        engine.run(self.graph).unwrap();
        engine.words(self.hits)
    }
}

#[test]
fn a_device_without_the_feature_names_it() {
    on_both(|engine| {
        let (scene, shader) =
            (engine.spawn(AccelerationStructure::new(1)), engine.spawn(Shader::wgsl(TRACE)));
        engine.refuses(Build::new(scene, []), ErrorKind::Unsupported, &["EXPERIMENTAL_RAY_QUERY"]);
        engine.refuses(Dispatch::new(shader), ErrorKind::Unsupported, &["EXPERIMENTAL_RAY_QUERY"]);
    });
}

#[test]
#[ignore = "needs a driver with ray queries: run `./dev test --validate`"]
fn a_build_or_a_refit_sees_the_vertices_that_a_dispatch_has_just_moved() {
    on_both_featured(|engine| {
        for refits in [false, true] {
            let (tracer, [still, fixed], [moving, vertices]) =
                (Tracer::new(engine), mesh(engine, 5.0), mesh(engine, 10.0));
            assert_eq!(tracer.run(engine), [0; 4]);
            let build = Build::new(
                tracer.scene,
                [moved(still, 0.0).id(1), moved(moving, 1.0).id(2), moved(moving, 3.0).id(3)],
            );
            let push = engine.spawn(Shader::wgsl(PUSH_AWAY));
            tracer.add(engine, (build.clone(), Once));
            _ = [fixed, vertices]
                .map(|it| tracer.add(engine, Dispatch::new(push).bind("numbers", it)));
            tracer.add(
                engine,
                if refits { build.only([moving]).refit() } else { build.only([moving]) },
            );
            for z in 11..18 {
                drop(engine.record_when_ready(tracer.graph, &[]).unwrap());
                assert_eq!(tracer.run(engine), [105, 200 + z, 0, 300 + z]);
            }
        }
    });
}

#[test]
#[ignore = "needs a driver with ray queries: run `./dev test --validate`"]
fn placements_and_meshes_come_and_go_while_frames_are_in_flight() {
    on_both_featured(|engine| {
        let (tracer, [mut current, _]) = (Tracer::new(engine), mesh(engine, 1.0));
        engine.spawn((Readback::new(tracer.hits), PassOf(tracer.graph)));
        let mut expected = Vec::new();
        for frame in 0..24u32 {
            // The structure keeps a mesh that has been despawned, until it is next built.
            if frame % 3 == 1 {
                engine.world().despawn(current);
            } else if frame % 3 == 0 {
                [current, _] = mesh(engine, 1.0 + frame as f32);
                tracer.add(
                    engine,
                    (Build::new(tracer.scene, [moved(current, (frame % 4) as f32)]).refit(), Once),
                );
            }
            engine.record_when_ready(tracer.graph, &[]).unwrap().submit().unwrap();
            let built = frame - frame % 3;
            expected
                .push(Vec::from_iter((0..4).map(|ray| u32::from(ray == built % 4) * (1 + built))));
        }
        assert_eq!(Vec::from_iter(engine.readbacks().into_iter().map(|it| it.2)), expected);
    });
}

#[test]
#[ignore = "needs a driver with ray queries: run `./dev test --validate`"]
fn a_mesh_may_be_indexed_padded_imported_resized_or_broken() {
    on_both_featured(|engine| {
        let corners = [triangle(0.0, 1.0), triangle(1.0, 2.0), triangle(2.0, f32::NAN)].concat();
        let padded = Vec::from_iter(corners.iter().map(|&[x, y, z]| [7.0, x, y, z, 7.0]));
        let [plain, padded] =
            [Buffer::from_slice(corners.as_flattened()), Buffer::from_slice(&padded)]
                .map(|it| engine.spawn(it));
        let short = engine.spawn(Buffer::from_slice(&[3u16, 4, 5]));
        let stray = engine.spawn(Buffer::from_slice(&[9u32, 0, 1, 2, 3, 4, u32::MAX]));
        let (tracer, mesh) = (Tracer::new(engine), engine.spawn(()));
        tracer.add(engine, Build::new(tracer.scene, [Placement::new(mesh)]).refit());
        let cases = [
            (Triangles::new(plain), [1, 2, 0, 0]),
            (Triangles::new(View::of(padded).bytes(4..)), [1, 2, 0, 0]),
            (Triangles::new(View::of(plain).bytes(..0)).indices_u16(short), [0; 4]),
            (Triangles::new(plain).indices_u16(short), [0, 2, 0, 0]),
            (Triangles::new(plain).indices(View::of(stray).bytes(4..)), [1, 0, 0, 0]),
            (Triangles::new(plain).non_opaque(), [1, 0, 0, 0]),
        ];
        for (triangles, expected) in cases {
            engine.insert(mesh, triangles.clone());
            assert_eq!([(); 2].map(|()| tracer.run(engine)), [expected; 2], "{triangles:?}");
        }
        let (import, buffer) =
            (engine.spawn(Import), host_buffer(engine, bytemuck::cast_slice(&triangle(3.0, 4.0))));
        engine.insert(mesh, Triangles::new(import));
        let report = engine
            .record_when_ready(tracer.graph, &[(import, (&buffer).into())])
            .unwrap()
            .submit()
            .unwrap();
        assert_eq!((&*report.faults, engine.words(tracer.hits)), (&[][..], vec![0, 0, 0, 4]));
    });
}

#[test]
#[ignore = "needs a driver with ray queries: run `./dev test --validate`"]
fn rays_miss_what_is_masked_flattened_or_not_built_and_draws_trace_them_too() {
    on_both_featured(|engine| {
        let (tracer, [built, _], [unbuilt, _]) =
            (Tracer::new(engine), mesh(engine, 5.0), mesh(engine, 6.0));
        let placements = [
            Placement::new(built).transform([[0.0; 4]; 4]),
            moved(built, 1.0).mask(2),
            moved(built, 2.0),
            moved(unbuilt, 3.0),
        ];
        tracer.add(engine, Build::new(tracer.scene, placements).only([built]));
        let [shader, target] = [
            engine.spawn(Shader::wgsl(TRACE)),
            engine.spawn(Texture::new(wgpu::TextureFormat::R32Uint, 4, 1)),
        ];
        tracer.add(
            engine,
            (
                RenderPass::new().color(target),
                passes![Draw::new(shader).bind("scene", tracer.scene)],
            ),
        );
        assert_eq!([tracer.run(engine), engine.words(target)], [[0, 0, 5, 0]; 2]);
    });
}

#[test]
#[ignore = "needs a driver with ray queries: run `./dev test --validate`"]
fn a_build_that_waits_for_its_mesh_holds_back_the_rays() {
    on_both_featured(|engine| {
        let (tracer, vertices) = (Tracer::new(engine), engine.spawn(Loading));
        let mesh = engine.spawn(Triangles::new(vertices));
        tracer.add(engine, (Build::new(tracer.scene, [Placement::new(mesh)]), Once));
        assert_eq!(engine.run(tracer.graph).unwrap().held_back.len(), 2);
        engine
            .world()
            .entity_mut(vertices)
            .remove::<Loading>()
            .insert(Buffer::from_slice(&triangle(0.0, 3.0)));
        assert_eq!(tracer.run(engine), [3, 0, 0, 0]);
    });
}

#[test]
#[ignore = "needs a driver with ray queries: run `./dev test --validate`"]
fn mistakes_name_the_pass() {
    on_both_featured(|engine| {
        let (scene, [mesh, vertices]) =
            (engine.spawn(AccelerationStructure::new(1)), mesh(engine, 1.0));
        let (placed, narrow) =
            (Placement::new(mesh), engine.spawn(Triangles::new(vertices).stride(8)));
        engine.refuses(Build::new(scene, [placed; 2]), ErrorKind::Size, &["room for 1"]);
        engine.refuses(Build::new(scene, [placed.id(1 << 24)]), ErrorKind::Limit, &["24 bits"]);
        engine.refuses(
            Build::new(scene, [Placement::new(vertices)]),
            ErrorKind::WrongEntity,
            &["`Triangles`"],
        );
        engine.refuses(
            Build::new(scene, [Placement::new(narrow)]),
            ErrorKind::Size,
            &["has 8 bytes"],
        );
        engine.refuses(
            Build::new(vertices, []),
            ErrorKind::WrongEntity,
            &["acceleration structure"],
        );
        engine.refuses(Clear::new(scene), ErrorKind::WrongEntity, &["acceleration structure"]);
        let graph = engine.spawn((Graph, If::new(vertices), passes![Build::new(scene, [placed])]));
        assert!(engine.run(graph).unwrap_err().to_string().contains("conditional group"));
    });
}
