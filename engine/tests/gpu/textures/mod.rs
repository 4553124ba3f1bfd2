//! Textures of each shape, samplers, and the copies between textures and buffers.

mod copies;
mod formats;
mod samplers;

use crate::support::*;
use heddle::{wgpu::TextureFormat::*, *};

fn ramp(len: usize) -> Vec<u8> {
    (0..len).map(|index| (index * 7 % 251) as u8).collect()
}

#[test]
fn texels_survive_every_kind_of_copy_at_odd_sizes() {
    on_both(|engine| {
        for (texture, bytes) in [
            (Texture::new(R8Unorm, 3, 3), 9),
            (Texture::new(R8Uint, 1, 7).mips(3), 11),
            (Texture::new(Rgba8Unorm, 64, 5).layers(2), 2560),
            (Texture::new(Rgba16Uint, 5, 3).depth(4).mips(2), 480 + 32),
            (Texture::new(Rgba32Uint, 17, 2).layers(3).mips(2), 1632 + 384),
        ] {
            let (data, is_volume) = (ramp(bytes), texture.format() == Rgba16Uint);
            let [first, second, third] =
                [(); 3].map(|()| engine.spawn(texture.clone().transient()));
            let (flat, result) = (
                engine.spawn(Buffer::new(bytes as u64)),
                engine.spawn(texture.with_contents(&data)),
            );
            assert_eq!(engine.read::<u8>(result).unwrap(), data);
            let graph = engine.spawn((Graph, passes![Clear::new(result)]));
            engine.run(graph).unwrap();
            assert_eq!(engine.read::<u8>(result).unwrap(), vec![0; bytes]);

            engine.spawn((Upload::new(first, &data), PassOf(graph)));
            for (from, to) in [(first, second), (second, flat), (flat, third), (third, result)] {
                engine.spawn((CopyPass::new(from, to), PassOf(graph)));
            }
            let ran = engine.run(graph);
            let ran = if is_volume {
                unless_on_gl(ran, "copy from a 3D texture")
            } else {
                Some(ran.unwrap())
            };
            let Some(_) = ran else { continue };
            assert_eq!(
                (engine.read(flat).unwrap(), engine.read(result).unwrap()),
                (data.clone(), data)
            );
        }
    });
}

const SAMPLE: &str = "
    @group(0) @binding(0) var picture: texture_2d<f32>;
    @group(0) @binding(1) var filtering: sampler;
    @group(0) @binding(2) var<storage, read_write> out: array<f32, 2>;
    @compute @workgroup_size(1) fn main() {
        out[0] = textureSampleLevel(picture, filtering, vec2f(0.625, 0.5), 0.0).r;
        out[1] = textureSampleLevel(picture, filtering, vec2f(1.25, 0.5), 0.0).r;
    }";

#[test]
fn samplers_filter_and_wrap() {
    on_both(|engine| {
        let (shader, out) =
            (engine.spawn(Shader::wgsl(SAMPLE)), engine.spawn(Buffer::of::<f32>(2)));
        let halves = engine.spawn(Texture::new(R16Float, 2, 1).with_contents(&[0x0000u16, 0x4400]));
        let floats = engine.spawn(Texture::new(R32Float, 2, 1).with_contents(&[0f32, 4.0]));
        let mut sample = |picture, sampler: Sampler| {
            let sampler = engine.spawn(sampler);
            let pass = Dispatch::new(shader)
                .bind("picture", picture)
                .bind("filtering", sampler)
                .bind("out", out);
            let graph = engine.spawn((Graph, passes![pass]));
            engine.run(graph).and_then(|_| engine.read::<f32>(out))
        };
        assert_eq!(sample(halves, Sampler::linear()).unwrap(), [3.0, 4.0]);
        assert_eq!(
            sample(halves, Sampler::nearest().address(wgpu::AddressMode::Repeat)).unwrap(),
            [4.0, 0.0]
        );
        assert_eq!(sample(floats, Sampler::nearest()).unwrap(), [4.0, 4.0]);
        assert!(
            sample(floats, Sampler::linear()).unwrap_err().to_string().contains("can't filter")
        );
    });
}

#[test]
fn layers_bind_as_cubes_and_depth_as_volumes() {
    on_both(|engine| {
        let shader = engine.spawn(Shader::wgsl(
            "@group(0) @binding(0) var sky: texture_cube<f32>;
            @group(0) @binding(1) var nearest: sampler;
            @group(2) @binding(0) var volume: texture_storage_3d<r32uint, write>;
            @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
                let face = textureSampleLevel(sky, nearest, vec3f(0.0, 0.0, 1.0 - 2.0 * f32(id.z)), 0.0).r;
                textureStore(volume, id, vec4u(u32(round(face * 255.0)) + id.x));
            }",
        ));
        let sky = engine
            .spawn(Texture::new(R8Unorm, 1, 1).layers(6).with_contents(&[0u8, 10, 20, 30, 40, 50]));
        let (nearest, volume) =
            (engine.spawn(Sampler::nearest()), engine.spawn(Texture::new(R32Uint, 2, 1).depth(2)));
        let pass =
            Dispatch::new(shader).bind("sky", sky).bind("nearest", nearest).bind("volume", volume);
        let graph = engine.spawn((Graph, passes![pass.clone().thread_per("volume")]));
        let Some(_) = unless_on_gl(engine.run(graph), "bind a 3D storage texture") else { return };
        assert_eq!(engine.words(volume), [40, 41, 50, 51]);

        let mipped = engine.spawn(Texture::new(R32Uint, 2, 2).depth(2).mips(2));
        let signed = engine.spawn(Texture::new(R32Sint, 1, 1).depth(1));
        let integers = engine.spawn(Texture::new(R8Uint, 1, 1).layers(6));
        for (pass, mention) in [
            (
                pass.clone().bind("sky", View::of(sky).layers(1..)),
                "a Cube texture, and gets 5 of the 6 layers",
            ),
            (pass.clone().bind("sky", integers), "a texture of f32"),
            (pass.clone().bind("volume", mipped), "one mip level"),
            (pass.bind("volume", signed), "wants R32Uint"),
        ] {
            engine.refuses(pass, ErrorKind::Binding, &[mention]);
        }
    });
}

#[test]
fn the_host_draws_into_an_export_and_gets_an_import_back() {
    on_both(|engine| {
        let canvas = engine.spawn(Texture::new(Rgba8Unorm, 4, 4).exported());
        let (between, screen) =
            (engine.spawn(Texture::new(Rgba8Unorm, 4, 4).transient()), engine.spawn(Import));
        let graph = engine.spawn((
            Graph,
            passes![
                CopyPass::new(canvas, between),
                CopyPass::new(between, screen),
                Readback::new(screen)
            ],
        ));
        let Ok(HostObject::Texture(export)) = engine.renderer().export(canvas) else { panic!() };
        engine.poll();
        let device = engine.renderer().device().clone();

        for (colour, texel) in [(wgpu::Color::RED, 0xFF00_00FF), (wgpu::Color::BLUE, 0xFFFF_0000)] {
            let target = device.create_texture(&wgpu::TextureDescriptor {
                label: None,
                size: export.size(),
                mip_level_count: 1,
                sample_count: 1,
                dimension: export.dimension(),
                format: export.format(),
                usage: wgpu::TextureUsages::COPY_DST | wgpu::TextureUsages::COPY_SRC,
                view_formats: &[],
            });
            let mut encoder = device.create_command_encoder(&Default::default());
            drop(encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                    view: &export.create_view(&Default::default()),
                    depth_slice: None,
                    resolve_target: None,
                    ops: wgpu::Operations {
                        load: wgpu::LoadOp::Clear(colour),
                        store: wgpu::StoreOp::Store,
                    },
                })],
                ..Default::default()
            }));
            let frame = engine.record_when_ready(graph, &[(screen, (&target).into())]).unwrap();
            frame.submit_between([encoder.finish()], []).unwrap();
            assert_eq!(engine.readbacks()[0].2, [texel; 16]);
        }
    });
}

#[test]
fn a_texture_keeps_its_contents_when_its_lifetime_changes() {
    on_both(|engine| {
        let texture = Texture::new(R32Uint, 1, 1).depth(2);
        let entity = engine.spawn(texture.clone().with_contents(&[3u32, 4]));
        engine.renderer();
        engine.insert(entity, texture.clone().history());
        assert_eq!(engine.words(entity), [3, 4]);
        for redefined in [texture.clone().exported(), texture] {
            engine.insert(entity, redefined);
            let Some(words) = unless_on_gl(engine.read::<u32>(entity), "copy from a 3D texture")
            else {
                return;
            };
            assert_eq!(words, [3, 4]);
        }
        engine.poll();
        let graph = engine.spawn((Graph, passes![Readback::new(View::of(entity).layers(0..0))]));
        engine.run(graph).unwrap();
        assert_eq!(engine.readbacks()[0].2, []);
    });
}

#[test]
fn a_resolve_lands_in_its_layer_and_mip_level() {
    on_both(|engine| {
        // Two layers of two texels, and then two layers of one.
        let contents = [1u8, 2, 3, 4, 5, 6];
        for (mip, layer, texels) in [(0, 0, 0..2), (0, 1, 2..4), (1, 0, 4..5), (1, 1, 5..6)] {
            let samples = engine.spawn(Texture::new(R8Unorm, 2 >> mip, 1).samples(4).transient());
            let array = Texture::new(R8Unorm, 2, 1).layers(2).mips(2).with_contents(&contents);
            let array = engine.spawn(array);
            let target = View::of(array).mip(mip).layer(layer);
            let pass = RenderPass::new().clear_color(samples, [1.0; 4]).resolve(samples, target);
            let graph = engine.spawn((Graph, passes![pass]));
            engine.run(graph).unwrap();
            let mut expected = contents;
            expected[texels].fill(255);
            assert_eq!(engine.read::<u8>(array).unwrap(), expected, "mip {mip}, layer {layer}");
        }
    });
}

#[test]
fn a_resolve_into_a_layer_that_takes_no_copies_works_or_is_refused() {
    on_both(|engine| {
        let device = engine.renderer().device().clone();
        let array = device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: 1, height: 1, depth_or_array_layers: 2 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: Rgba8Unorm,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
            view_formats: &[],
        });
        let samples = engine.spawn(Texture::new(Rgba8Unorm, 1, 1).samples(4).transient());
        let import = engine.spawn(Import);
        let pass = RenderPass::new().clear_color(samples, [1.0; 4]);
        let pass = pass.resolve(samples, View::of(import).layer(1));
        let graph = engine.spawn((Graph, passes![pass, Readback::new(import)]));
        let frame = engine.record_when_ready(graph, &[(import, (&array).into())]).unwrap();
        let faults = frame.submit().unwrap().faults;
        let info = device.adapter_info();
        if info.name.starts_with("llvmpipe") && info.driver_info.starts_with("Mesa 22.") {
            assert!(faults[0].to_string().contains("with the usage COPY_DST"), "{faults:?}");
        } else {
            assert_eq!(engine.readbacks()[0].2, [0, u32::MAX]);
        }
    });
}

#[test]
fn bgra_is_stored_to_with_its_feature_and_refused_without() {
    let store = |engine: &mut Engine, lifetime: fn(Texture) -> Texture| {
        let shader = engine.spawn(Shader::wgsl(
            "@group(0) @binding(0) var canvas: texture_storage_2d<bgra8unorm, write>;
            @compute @workgroup_size(1) fn main() { textureStore(canvas, vec2u(), vec4f(1, 0.2, 0, 1)); }",
        ));
        let canvas = engine.spawn(lifetime(Texture::new(Bgra8Unorm, 1, 1)));
        let graph = engine.spawn((Graph, passes![Dispatch::new(shader).bind("canvas", canvas)]));
        engine.run(graph).and_then(|_| engine.read::<u8>(canvas)).map_err(|error| error.kind())
    };
    let features = adapter().features();
    let expected = match features.contains(wgpu::Features::BGRA8UNORM_STORAGE) {
        true => Ok(vec![0, 51, 255, 255]),
        false => Err(ErrorKind::Binding),
    };
    on_both_featured(|engine| {
        assert_eq!(store(engine, |texture| texture), expected);
        assert_eq!(store(engine, Texture::exported), expected);
    });
    for executor in executors() {
        let others = features & wgpu::Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES;
        let engine = &mut engine_with(others, Options::default().executor(executor));
        assert_eq!(store(engine, |texture| texture), Err(ErrorKind::Binding));
    }
}
