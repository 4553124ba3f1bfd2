//! A dispatch follows the formats, layers and elements of what it is given.

use crate::support::*;
use heddle::wgpu::{TextureFormat, TextureFormat::*, TextureUsages};
use heddle::*;

const GREY: &str = "
    override level = 0.18;
    @group(0) @binding(0) var dst: texture_storage_2d<rgba16float, write>;
    @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {
        if all(id.xy < textureDimensions(dst)) { textureStore(dst, id.xy, vec4f(level, 0, f32(id.x), 1)); }
    }";

fn swapchain(engine: &mut Engine, format: TextureFormat) -> wgpu::Texture {
    engine.renderer().device().create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: 2, height: 1, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC,
        view_formats: &[],
    })
}

#[test]
fn a_dispatch_overwrites_what_can_only_be_drawn_into() {
    on_both(|engine| {
        let (shader, screen) = (engine.spawn(Shader::wgsl(GREY)), engine.spawn(Import));
        let paint = Dispatch::new(shader).overwrite("dst", screen).thread_per("dst");
        let graph = engine.spawn((Graph, passes![paint, Readback::new(screen)]));
        for (format, expected) in [
            (Rgba8UnormSrgb, [0xFF00_0076, 0xFFFF_0076]),
            (Rgba8Unorm, [0xFF00_002E, 0xFFFF_002E]),
            (Rgb10a2Unorm, [0xC000_00B8, 0xFFF0_00B8]),
        ] {
            let imports = [(screen, HostObject::from(&swapchain(engine, format)))];
            let report = engine.record_when_ready(graph, &imports).unwrap().submit().unwrap();
            assert_eq!(*report.faults, []);
            assert_eq!(engine.readbacks()[0].2, expected, "{format:?}");
        }

        let albedo = engine.spawn((Texture::new(Rgba8UnormSrgb, 1, 1), Name::new("albedo")));
        let partly = Dispatch::new(shader).bind("dst", albedo).thread_per("dst");
        engine.refuses(
            partly,
            ErrorKind::Binding,
            &["\"albedo\" is Rgba8UnormSrgb", "`overwrite`"],
        );
    });
}

#[test]
fn a_dispatch_runs_for_each_layer() {
    on_both(|engine| {
        let shader = engine.spawn(Shader::wgsl(GREY));
        for (format, expected) in [(Rgba8UnormSrgb, 0xFF00_0076), (Rgba8Unorm, 0xFF00_002E)] {
            let array = engine.spawn(Texture::new(format, 1, 1).layers(4));
            let paint = Dispatch::new(shader).overwrite("dst", View::of(array).layers(1..));
            let graph =
                engine.spawn((Graph, passes![paint.thread_per("dst").for_each_layer("dst")]));
            engine.run(graph).unwrap();
            assert_eq!(engine.words(array), [0, expected, expected, expected]);
        }
    });
}

#[test]
fn an_adapter_is_asked_again_when_its_view_changes() {
    on_both(|engine| {
        let (shader, dst) =
            (engine.spawn(Shader::wgsl(GREY)), engine.spawn(Texture::new(Rgba8Unorm, 1, 1)));
        let list = engine.spawn((Buffer::of::<u32>(1), Name::new("list")));
        let paint =
            Dispatch::new(shader).bind("dst", dst).adapt([list], |pass, views| match &views[0] {
                ViewInfo { element_bytes: 4, bytes, .. } => {
                    Ok(pass.constant("level", *bytes as f64 / 255.0))
                }
                ViewInfo { label, .. } => {
                    Err(Error::new(ErrorKind::Size, format!("{label} is too wide")))
                }
            });
        let graph = engine.spawn((Graph, passes![paint, Clear::new(list), Clear::new(list)]));
        for len in [1, 5] {
            engine.insert(list, Buffer::of::<u32>(len));
            engine.run(graph).unwrap();
            assert_eq!(engine.read::<u8>(dst).unwrap()[0], 4 * len as u8);
        }
        engine.insert(list, Buffer::of::<u64>(1));
        assert!(engine.run(graph).unwrap_err().to_string().contains("\"list\" is too wide"));
    });
}
