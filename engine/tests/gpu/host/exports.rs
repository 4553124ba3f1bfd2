//! An export is ready as soon as the host has it, and can do all that wgpu's own objects can.

use crate::support::*;
use heddle::{wgpu::TextureFormat::*, *};

/// A row of this many words needs no padding in a copy.
const LEN: usize = 64;

/// Spawns an exported buffer and an exported texture of `LEN` words each.
fn spawn_pair(engine: &mut Engine, word: Option<u32>) -> [Entity; 2] {
    let (buffer, texture) = (Buffer::of::<u32>(LEN), Texture::new(R32Uint, LEN as u32, 1));
    let (buffer, texture) = match word {
        Some(word) => (Buffer::from_slice(&[word; LEN]), texture.with_contents(&[word; LEN])),
        None => (buffer, texture),
    };
    [engine.spawn(buffer.exported()), engine.spawn(texture.exported())]
}

fn rows(buffer: &wgpu::Buffer) -> wgpu::TexelCopyBufferInfo<'_> {
    wgpu::TexelCopyBufferInfo { buffer, layout: Default::default() }
}

/// Reads a buffer or a texture of one row with wgpu alone.
fn seen_by_host(engine: &mut Engine, export: &HostObject) -> Vec<u32> {
    let texture = match export {
        HostObject::Buffer(buffer) => return host_read(engine, buffer),
        HostObject::Texture(texture) => texture,
        other => panic!("{other:?}"),
    };
    let copy = host_buffer(engine, &vec![u32::MAX; texture.width() as usize]);
    let mut encoder = engine.renderer().device().create_command_encoder(&Default::default());
    encoder.copy_texture_to_buffer(texture.as_image_copy(), rows(&copy), texture.size());
    engine.renderer().queue().submit([encoder.finish()]);
    host_read(engine, &copy)
}

/// The ways in which a host can write before a frame.
#[derive(Clone, Copy, Debug)]
enum Route {
    Queue,
    OwnSubmission,
    Before,
}

const ROUTES: [Route; 3] = [Route::Queue, Route::OwnSubmission, Route::Before];

/// Writes 7 to an export's first word.
struct Writer {
    device: wgpu::Device,
    queue: wgpu::Queue,
    seven: wgpu::Buffer,
}

impl Writer {
    fn new(engine: &mut Engine) -> Self {
        let seven = host_buffer(engine, &[7]);
        let renderer = engine.renderer();
        Writer { device: renderer.device().clone(), queue: renderer.queue().clone(), seven }
    }

    /// Returns the commands, if any, that must go before the frame.
    fn write(&self, export: &HostObject, route: Route) -> Option<wgpu::CommandBuffer> {
        let (seven, texel) = (7u32.to_le_bytes(), wgpu::Extent3d::default());
        let mut encoder = self.device.create_command_encoder(&Default::default());
        match (export, route) {
            (HostObject::Buffer(it), Route::Queue) => self.queue.write_buffer(it, 0, &seven),
            (HostObject::Texture(it), Route::Queue) => {
                self.queue.write_texture(it.as_image_copy(), &seven, Default::default(), texel)
            }
            (HostObject::Buffer(it), _) => encoder.copy_buffer_to_buffer(&self.seven, 0, it, 0, 4),
            (HostObject::Texture(it), _) => {
                encoder.copy_buffer_to_texture(rows(&self.seven), it.as_image_copy(), texel)
            }
            (other, _) => panic!("{other:?}"),
        }
        match route {
            Route::Queue => {}
            Route::OwnSubmission => _ = self.queue.submit([encoder.finish()]),
            Route::Before => return Some(encoder.finish()),
        }
        None
    }
}

#[test]
fn a_new_export_has_its_first_contents_and_nothing_that_was_freed() {
    on_both(|engine| {
        let nothing = engine.spawn(Graph);
        for word in [Some(0xDEAD_BEEF), None, Some(5), None] {
            for entity in spawn_pair(engine, word) {
                let export = engine.renderer().export(entity).unwrap();
                assert_eq!(seen_by_host(engine, &export), [word.unwrap_or(0); LEN]);
                engine.world().despawn(entity);
            }
            (0..20).for_each(|_| drop(engine.run(nothing).unwrap()));
        }
    });
}

#[test]
fn the_hosts_write_to_a_new_export_is_kept() {
    on_both(|engine| {
        let writer = Writer::new(engine);
        for (route, word) in ROUTES.into_iter().flat_map(|it| [(it, None), (it, Some(5))]) {
            for entity in spawn_pair(engine, word) {
                let copy = engine.spawn(Buffer::of::<u32>(LEN));
                let graph = engine.spawn((Graph, passes![CopyPass::new(entity, copy)]));
                let before = writer.write(&engine.renderer().export(entity).unwrap(), route);
                engine.record_when_ready(graph, &[]).unwrap().submit_between(before, []).unwrap();
                let mut expected = [word.unwrap_or(0); LEN];
                expected[0] = 7;
                assert_eq!(engine.words(copy), expected, "{route:?}");
            }
        }
    });
}

#[test]
fn a_resized_export_has_the_earlier_writes_and_keeps_the_hosts() {
    on_both(|engine| {
        let writer = Writer::new(engine);
        for route in ROUTES {
            // No frame comes between these, so each object's contents rest on queued work.
            let shared = engine.spawn(Buffer::from_slice(&[1u32, 2, 3]));
            engine.write(View::of(shared).bytes(4..), &[20u32]).unwrap();
            let ticket = engine.renderer().read(shared).unwrap();
            engine.insert(shared, Buffer::of::<u32>(4).exported());
            engine.write(View::of(shared).bytes(12..), &[40u32]).unwrap();
            engine.insert(shared, Buffer::of::<u32>(5).exported());

            let export = engine.renderer().export(shared).unwrap();
            assert_eq!(seen_by_host(engine, &export), [1, 20, 3, 40, 0]);
            let before = writer.write(&export, route);
            engine.renderer().record_transfers().unwrap().submit_between(before, []).unwrap();
            assert_eq!(engine.words(shared), [7, 20, 3, 40, 0], "{route:?}");
            assert_eq!(ticket.wait().unwrap().elements::<u32>().unwrap(), [1, 20, 3]);
        }
    });
}

#[test]
fn the_hosts_write_to_an_export_from_a_frame_is_kept() {
    on_both(|engine| {
        let (writer, screen) = (Writer::new(engine), engine.spawn(Import));
        let buffer = engine.spawn(Buffer::relative::<u8>(screen, 1.0).exported());
        let texture = engine.spawn(Texture::new(R32Uint, 1, 1).exported());
        let [of_buffer, of_texture] = [(); 2].map(|()| engine.spawn(Buffer::of::<u32>(1)));
        let graph = engine.spawn((
            Graph,
            passes![
                CopyPass::new(View::of(buffer).bytes(..4), of_buffer),
                CopyPass::new(texture, View::of(of_texture))
            ],
        ));
        for (len, route) in (1..).zip(ROUTES) {
            engine.insert(texture, Texture::new(R32Uint, len as u32, 1).exported());
            engine.insert(of_texture, Buffer::of::<u32>(len));
            let imports = [(screen, HostObject::from(&host_buffer(engine, &vec![0; len])))];
            let frame = engine.record_when_ready(graph, &imports).unwrap();
            let before =
                [buffer, texture].map(|it| writer.write(&frame.export(it).unwrap(), route));
            let report = frame.submit_between(before.into_iter().flatten(), []).unwrap();
            assert!(report.faults.is_empty(), "{:?}", report.faults);
            assert_eq!(engine.words(of_buffer), [7], "{route:?}");
            assert_eq!(engine.words(of_texture), [7, 0, 0][..len], "{route:?}");
            engine.write(buffer, &[1u32]).unwrap();
        }
    });
}

#[test]
fn a_new_export_leaves_other_queued_work_for_its_frame() {
    on_both(|engine| {
        let [old, new] = [(); 2].map(|()| engine.spawn(Buffer::of::<u32>(1).exported()));
        let export = engine.renderer().export(old).unwrap();
        engine.write(old, &[3u32]).unwrap();
        engine.renderer().export(new).unwrap();
        assert_eq!(seen_by_host(engine, &export), [0]);
        assert_eq!(engine.words(old), [3]);
    });
}

/// What a shader finds in the first texel of a float or depth texture.
fn first_texel(engine: &mut Engine, texture: Entity) -> f32 {
    let shader = engine.spawn(Shader::wgsl(
        "@group(0) @binding(0) var src: texture_2d<f32>;
        @group(0) @binding(1) var<storage, read_write> dst: f32;
        @compute @workgroup_size(1) fn main() { dst = textureLoad(src, vec2u(), 0).x; }",
    ));
    let dst = engine.spawn(Buffer::of::<f32>(1));
    let load = Dispatch::new(shader).bind("src", texture).bind("dst", dst);
    let graph = engine.spawn((Graph, passes![load]));
    engine.run(graph).unwrap();
    engine.read(dst).unwrap()[0]
}

pub fn discard(encoder: &mut wgpu::CommandEncoder, texture: &wgpu::Texture) {
    fn discarding<V>() -> wgpu::Operations<V> {
        wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Discard }
    }
    let first_level =
        wgpu::TextureViewDescriptor { mip_level_count: Some(1), ..Default::default() };
    let (view, is_depth) =
        (&texture.create_view(&first_level), texture.format().has_depth_aspect());
    let color = (!is_depth).then(|| {
        let ops = discarding();
        Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops })
    });
    let depth = is_depth.then(|| wgpu::RenderPassDepthStencilAttachment {
        view,
        depth_ops: Some(discarding()),
        stencil_ops: None,
    });
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: color.as_slice(),
        depth_stencil_attachment: depth,
        ..Default::default()
    });
}

#[test]
fn an_export_that_the_host_discards_or_clears_reads_as_zero() {
    let clear = |encoder: &mut wgpu::CommandEncoder, texture: &wgpu::Texture| {
        encoder.clear_texture(texture, &Default::default())
    };
    for executor in executors() {
        let options = Options::default().executor(executor);
        let engine = &mut engine_with(wgpu::Features::CLEAR_TEXTURE, options);
        // wgpu has no `clear_texture` in a browser.
        let ways = &([discard, clear] as [fn(&mut _, &_); 2])[..if IS_IN_BROWSER { 1 } else { 2 }];
        for (format, erase) in [Rgba8Unorm, Depth32Float]
            .into_iter()
            .flat_map(|format| ways.iter().map(move |erase| (format, erase)))
        {
            let shared = engine.spawn(Texture::new(format, 2, 2).exported());
            let fill = match format {
                Depth32Float => RenderPass::new().clear_depth(shared, 1.0),
                _ => RenderPass::new().clear_color(shared, [1.0; 4]),
            };
            let graph = engine.spawn((Graph, passes![fill]));
            engine.run(graph).unwrap();
            assert_eq!(first_texel(engine, shared), 1.0);

            let Ok(HostObject::Texture(export)) = engine.renderer().export(shared) else {
                panic!()
            };
            let mut encoder =
                engine.renderer().device().create_command_encoder(&Default::default());
            erase(&mut encoder, &export);
            engine.renderer().queue().submit([encoder.finish()]);
            assert_eq!(first_texel(engine, shared), 0.0, "{executor}, {format:?}");
        }
    }
}
