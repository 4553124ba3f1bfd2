//! glTF files, each written here to show one thing.

use heddle::{Engine, Executor, Options, wgpu};
use heddle_deferred::{Deferred, Model, Shadows};
use serde_json::{Value, json};
use std::sync::LazyLock;

const SIDE: u32 = 48;
const RED: [f32; 4] = [1.0, 0.0, 0.0, 1.0];
const GREEN: [f32; 4] = [0.0, 1.0, 0.0, 1.0];
const BLUE: [f32; 4] = [0.0, 0.0, 1.0, 1.0];

/// Some drivers hang if a device is destroyed while other threads work, so it never is.
static GPU: LazyLock<(wgpu::Adapter, wgpu::Device, wgpu::Queue)> =
    LazyLock::new(|| heddle::headless_device().unwrap());

/// A file of upright squares that face the camera, one for each node. Its first texture is red and opaque on the left,
/// and green and clear on the right.
struct Squares(Value);

impl Squares {
    fn new() -> Self {
        let view = |offset, len| json!({"buffer": 0, "byteOffset": offset, "byteLength": len});
        let accessor = |view, kind, count, shape| json!({"bufferView": view, "componentType": kind, "count": count, "type": shape, "normalized": view == 1});
        Squares(json!({
            "asset": {"version": "2.0"},
            "buffers": [{"uri": "square%20data.bin", "byteLength": 64}],
            "bufferViews": [view(0, 48), view(48, 8), view(56, 6)],
            "accessors": [accessor(0, 5126, 4, "VEC3"), accessor(1, 5121, 4, "VEC2"), accessor(2, 5121, 6, "SCALAR")],
            "images": [{"uri": "halves.png"}],
            "samplers": [{"magFilter": 9728}],
            "textures": [{"source": 0, "sampler": 0}],
            "materials": [], "meshes": [], "nodes": [],
        }))
    }

    fn with(mut self, material: Value, mut node: Value) -> Self {
        let index = self.0["nodes"].as_array().unwrap().len();
        let mesh = json!({"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "indices": 2, "material": index}]});
        node["mesh"] = index.into();
        for (list, item) in [("materials", material), ("meshes", mesh), ("nodes", node)] {
            self.0[list].as_array_mut().unwrap().push(item);
        }
        self
    }

    fn edit(mut self, pointer: &str, key: &str, value: Value) -> Self {
        self.0.pointer_mut(pointer).unwrap()[key] = value;
        self
    }

    fn load(&self) -> anyhow::Result<Model> {
        let folder = tempfile::tempdir()?;
        let corners = [[-1f32, -1.0, 0.0], [1.0, -1.0, 0.0], [-1.0, 1.0, 0.0], [1.0, 1.0, 0.0]];
        let data = [
            bytemuck::cast_slice(&corners),
            &[0, 255, 255, 255, 0, 0, 255, 0, 0, 1, 2, 2, 1, 3, 0, 0][..],
        ]
        .concat();
        std::fs::write(folder.path().join("square data.bin"), data)?;
        let halves = image::RgbaImage::from_fn(8, 8, |x, _| {
            if x < 4 { [255, 0, 0, 255] } else { [0, 255, 0, 0] }.into()
        });
        halves.save(folder.path().join("halves.png"))?;
        std::fs::write(folder.path().join("squares.gltf"), self.0.to_string())?;
        Model::load(&folder.path().join("squares.gltf"))
    }

    fn render(&self, options: Options, shadows: Shadows, width: u32) -> (Vec<[u8; 4]>, u32) {
        let (adapter, device, queue) = &*GPU;
        let engine =
            &mut Engine::new(adapter, device, queue, options.shader_cache(CACHE.clone())).unwrap();
        let deferred = Deferred::spawn_model(engine, &self.load().unwrap(), shadows, width, SIDE);
        engine.run(deferred.graph).unwrap();
        (engine.read(deferred.picture).unwrap(), deferred.instances_drawn(engine).unwrap())
    }

    /// What stands out to the left of the picture's middle and to its right: `r`, `g` or `b`, or else `-`.
    fn colours(&self) -> String {
        let (pixels, _) = self.render(Options::default(), Shadows::Map, SIDE);
        let strongest = |[r, g, b, _]: [u8; 4]| {
            [('r', r, g.max(b)), ('g', g, r.max(b)), ('b', b, r.max(g))]
                .into_iter()
                .find(|it| it.1 > it.2.saturating_add(50))
        };
        [SIDE / 2 - 5, SIDE / 2 + 5]
            .map(|x| strongest(pixels[(SIDE * SIDE / 2 + x) as usize]).map_or('-', |it| it.0))
            .iter()
            .collect()
    }
}

static CACHE: LazyLock<heddle::ShaderCache> = LazyLock::new(Default::default);

fn plain(colour: [f32; 4]) -> Value {
    json!({"pbrMetallicRoughness": {"baseColorFactor": colour, "metallicFactor": 0}})
}

fn pictured(alpha_mode: &str) -> Value {
    json!({"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}, "metallicFactor": 0}, "alphaMode": alpha_mode})
}

fn at(z: f32) -> Value {
    json!({"translation": [0, 0, z]})
}

#[test]
#[ignore = "needs a driver with binding arrays: run `./dev test --validate`"]
fn alpha_is_ignored_masks_or_blends_in_order() {
    for (mode, expected) in [("OPAQUE", "rg"), ("MASK", "rb"), ("BLEND", "rb")] {
        assert_eq!(
            Squares::new().with(pictured(mode), at(0.0)).with(plain(BLUE), at(-0.1)).colours(),
            expected,
            "{mode}"
        );
    }
    for [near, far] in [[0.1, 0.0], [0.0, 0.1]] {
        let squares = Squares::new()
            .with(plain([1.0, 0.0, 0.0, 0.95]), at(near))
            .with(plain([0.0, 1.0, 0.0, 0.95]), at(far));
        let squares = squares.edit("/materials/0", "alphaMode", "BLEND".into()).edit(
            "/materials/1",
            "alphaMode",
            "BLEND".into(),
        );
        assert_eq!(squares.colours(), if near > far { "rr" } else { "gg" });
    }
}

#[test]
#[ignore = "needs a driver with binding arrays: run `./dev test --validate`"]
fn only_a_two_sided_material_shows_its_back() {
    let (turned, mirrored) = (json!({"rotation": [0, 1, 0, 0]}), json!({"scale": [-1, 1, 1]}));
    for mode in ["OPAQUE", "BLEND"] {
        let square = |node: &Value| {
            Squares::new().with(plain(RED), node.clone()).edit(
                "/materials/0",
                "alphaMode",
                mode.into(),
            )
        };
        assert_eq!(square(&turned).colours(), "--");
        assert_eq!(
            square(&turned).edit("/materials/0", "doubleSided", true.into()).colours(),
            "rr"
        );
        assert_eq!(square(&mirrored).colours(), "rr");
    }
}

#[test]
#[ignore = "needs a driver with binding arrays: run `./dev test --validate`"]
fn pictures_are_moved_and_wrapped() {
    let transform = json!({"KHR_texture_transform": {"offset": [1, 0]}});
    for (wrap, expected) in [(10497, "rg"), (33071, "gg"), (33648, "gr")] {
        let square = Squares::new().with(pictured("OPAQUE"), at(0.0)).edit(
            "/samplers/0",
            "wrapS",
            wrap.into(),
        );
        assert_eq!(
            square
                .edit(
                    "/materials/0/pbrMetallicRoughness/baseColorTexture",
                    "extensions",
                    transform.clone()
                )
                .colours(),
            expected
        );
    }
}

#[test]
#[ignore = "needs a driver with binding arrays: run `./dev test --validate`"]
fn strips_and_emission_are_drawn() {
    let square = Squares::new().with(plain([0.0; 4]), at(0.0)).edit(
        "/materials/0",
        "emissiveFactor",
        json!([0, 0, 1]),
    );
    assert_eq!(
        square
            .edit("/meshes/0/primitives/0", "indices", Value::Null)
            .edit("/meshes/0/primitives/0", "mode", 5.into())
            .colours(),
        "bb"
    );
}

#[test]
#[ignore = "needs a driver with binding arrays: run `./dev test --validate`"]
fn the_gpu_culls_and_both_executors_draw_the_same() {
    // The camera frames a scene by the picture's height, so a narrow picture leaves out the ends of a wide one.
    let squares = [RED, GREEN, BLUE].into_iter().zip([-9, 0, 9]);
    let squares = squares.fold(Squares::new(), |all, (colour, x)| {
        all.with(plain(colour), json!({"translation": [x, 0, 0]}))
    });
    let [raw, portable] = [Executor::Vulkan, Executor::Portable].map(|it| {
        squares.render(Options::default().executor(it).poison(true), Shadows::Map, SIDE / 4)
    });
    assert!(raw == portable);
    assert_eq!(raw.1, 2, "the ground and one square");
}

#[test]
#[ignore = "needs a driver with ray queries: run `./dev test --validate`"]
fn rays_and_the_map_cast_the_same_shadows_through_a_mask() {
    // A level square over an upright one, which lifts it off the ground.
    let level = json!({"translation": [0, 1, 0], "rotation": [-0.707, 0, 0, 0.707]});
    let dark_pixels = |mode, shadows, executor| {
        let squares = Squares::new()
            .with(pictured(mode), level.clone())
            .with(plain(BLUE), json!({"scale": [0.01, 1, 1]}));
        let (pixels, _) = squares.render(Options::default().executor(executor), shadows, SIDE);
        pixels[pixels.len() / 2..].iter().filter(|it| it[0] < 90).count()
    };
    for executor in [Executor::Vulkan, Executor::Portable] {
        let [[whole, half], [whole_by_map, half_by_map]] = [Shadows::Rays, Shadows::Map]
            .map(|it| ["OPAQUE", "MASK"].map(|mode| dark_pixels(mode, it, executor)));
        assert!(
            half > 10 && (3 * half / 2..4 * half).contains(&whole),
            "{half} and {whole} pixels"
        );
        assert!(
            whole.abs_diff(whole_by_map) <= whole / 8 && half.abs_diff(half_by_map) <= whole / 8,
            "{whole_by_map} and {half_by_map} pixels"
        );
    }
}

#[test]
fn a_file_that_cannot_be_read_says_why() {
    let square = || Squares::new().with(pictured("OPAQUE"), at(0.0));
    square()
        .edit("", "extensionsRequired", json!(["KHR_mesh_quantization", "KHR_materials_sheen"]))
        .load()
        .unwrap();
    let cases = [
        (Squares::new(), "nothing to draw"),
        (
            square().edit("", "extensionsRequired", json!(["KHR_draco_mesh_compression"])),
            "KHR_draco_mesh_compression",
        ),
        (square().edit("/images/0", "uri", "lost.png".into()), "lost.png"),
        (square().edit("/buffers/0", "uri", "lost.bin".into()), "a buffer that it names"),
        (square().edit("/bufferViews/0", "byteLength", 999.into()), "buffer view 0"),
        (square().edit("/accessors/0", "count", 5.into()), "accessor 0"),
        (square().edit("/accessors/0", "count", 3.into()), "past the last of its 3 vertices"),
        (square().edit("/meshes/0/primitives/0/attributes", "POSITION", 9.into()), "accessor 9"),
        (square().edit("/nodes/0", "mesh", 4.into()), "nodes[0].mesh"),
        (square().edit("/nodes/0", "children", json!([0, 0])), "two parents"),
    ];
    for (file, mention) in cases {
        let error = format!("{:#}", file.load().err().unwrap());
        assert!(error.contains(mention) && error.contains("squares.gltf"), "{error}");
    }
}
