pub use heddle_testing::platform::*;

use heddle::*;
use std::sync::{LazyLock, Mutex};

static ADAPTER: LazyLock<wgpu::Adapter> = LazyLock::new(new_adapter);

/// False on GL and in a browser, once that has been seen to refuse the Vulkan executor.
pub fn has_vulkan() -> bool {
    if !is_on_vulkan() {
        let (adapter, device, queue) = featured_device();
        let options = Options::default().executor(Executor::Vulkan);
        let error = Renderer::new(&adapter, &device, &queue, options).err().expect("a refusal");
        let words = match IS_IN_BROWSER {
            true => "this platform has no Vulkan executor",
            false => "the Vulkan executor can't run on a gl device",
        };
        assert_unsupported(&error, words);
    }
    is_on_vulkan()
}

/// False on GL and in a browser, once that has been seen to refuse SPIR-V.
pub fn has_spirv() -> bool {
    if !is_on_vulkan() {
        let engine = &mut featured_engine(Options::default());
        let kernel = include_bytes!("../../../assets/kernels/mlir/workgroup_reverse.spv");
        // SAFETY: it is refused.
        let pass = Dispatch::new(engine.spawn(unsafe { Shader::spirv(&kernel[..]) }));
        engine.refuses(pass, ErrorKind::Unsupported, &["SPIR-V needs a Vulkan device"]);
    }
    is_on_vulkan()
}

/// In a browser, it sees that immediates are refused.
pub fn on_both_with_immediates(test: impl Fn(&mut Engine)) {
    if !IS_IN_BROWSER {
        return on_both_featured(test);
    }
    let engine = &mut featured_engine(Options::default());
    let source = "var<immediate> n: u32; @compute @workgroup_size(1) fn main() { _ = n; }";
    let pass = Dispatch::new(engine.spawn(Shader::wgsl(source)));
    engine.refuses(pass, ErrorKind::Unsupported, &["needs IMMEDIATES"]);
}

pub fn on_both_with_spirv(test: impl Fn(&mut Engine)) {
    if has_spirv() {
        on_both_featured(test);
    }
}

/// The value; or on GL none, once that has been seen to refuse it with these words.
#[track_caller]
pub fn unless_on_gl<T>(outcome: Result<T>, refusal: &str) -> Option<T> {
    if !is_on_gl() {
        return Some(outcome.unwrap());
    }
    assert_unsupported(&outcome.err().expect("a refusal"), refusal);
    None
}

#[track_caller]
fn assert_unsupported(error: &Error, mention: &str) {
    assert!(
        error.kind() == ErrorKind::Unsupported && error.to_string().contains(mention),
        "{error}"
    );
}

/// An engine on a device with these features alone, which is never destroyed.
pub fn engine_with(required_features: wgpu::Features, options: Options) -> Engine {
    let (adapter, device, queue) = open(adapter(), required_features);
    std::mem::forget((device.clone(), queue.clone()));
    Engine::new(&adapter, &device, &queue, options).unwrap()
}

/// An engine on a device with wgpu's default limits and no features, as a host's may have.
pub fn engine(options: Options) -> Engine {
    let (adapter, device, queue) = match ADAPTER.get_info().device_type {
        wgpu::DeviceType::Cpu => plain_device(),
        _ => PLAIN_LEASE.with(|lease| lease.opened.clone()),
    };
    Engine::new(&adapter, &device, &queue, options).unwrap()
}

/// On GL, the devices of one adapter share a context, and dropping one spoils the others' draws.
/// In a browser, an adapter opens only one device.
pub fn adapter() -> wgpu::Adapter {
    if is_on_vulkan() { ADAPTER.clone() } else { new_adapter() }
}

fn plain_device() -> Opened {
    open(adapter(), wgpu::Features::empty())
}

/// NVIDIA's driver can deadlock when one thread destroys a device while others use theirs. So on a
/// GPU, devices pass from one test's thread to the next and are never destroyed.
struct Lease {
    opened: Opened,
    idle: &'static Mutex<Vec<Opened>>,
}

static IDLE: [Mutex<Vec<Opened>>; 2] = [const { Mutex::new(Vec::new()) }; 2];

thread_local! {
    static PLAIN_LEASE: Lease = Lease::take(&IDLE[0], plain_device);
    static FEATURED_LEASE: Lease = Lease::take(&IDLE[1], lasting_device);
}

impl Lease {
    fn take(idle: &'static Mutex<Vec<Opened>>, open: fn() -> Opened) -> Self {
        Lease { opened: idle.lock().unwrap().pop().unwrap_or_else(open), idle }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.idle.lock().unwrap().push(self.opened.clone());
    }
}

/// A device with every feature that [`headless_device`] asks for, which is never destroyed.
pub fn lasting_device() -> (wgpu::Adapter, wgpu::Device, wgpu::Queue) {
    let opened = headless_device().unwrap();
    std::mem::forget(opened.clone());
    opened
}

/// Such a device, which other tests have had before.
pub fn featured_device() -> Opened {
    FEATURED_LEASE.with(|lease| lease.opened.clone())
}

pub fn featured_engine(options: Options) -> Engine {
    let (adapter, device, queue) = featured_device();
    Engine::new(&adapter, &device, &queue, options).unwrap()
}

pub fn on_both_featured(test: impl Fn(&mut Engine)) {
    for executor in executors() {
        eprintln!("executor: {executor}");
        test(&mut featured_engine(Options::default().executor(executor)));
    }
}

pub fn on_both(test: impl Fn(&mut Engine)) {
    on_both_with(Options::default(), test);
}

pub fn on_both_with(options: Options, test: impl Fn(&mut Engine)) {
    for executor in executors() {
        eprintln!("executor: {executor}");
        test(&mut engine(options.clone().executor(executor)));
    }
}

/// `data[i] += 1`.
pub const INCREMENT: &str = "
    @group(0) @binding(0) var<storage, read_write> data: array<u32>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
        if id.x < arrayLength(&data) { data[id.x] += 1u; }
    }";

/// `dst[i] = src[i] * a + c`.
pub const AFFINE: &str = "
    struct Step { a: u32, c: u32 }
    @group(0) @binding(0) var<storage, read> src: array<u32>;
    @group(0) @binding(1) var<storage, read_write> dst: array<u32>;
    @group(1) @binding(3) var<uniform> step: Step;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
        if id.x < arrayLength(&dst) { dst[id.x] = src[id.x] * step.a + step.c; }
    }";

pub trait Helpers {
    fn increment(&mut self, data: impl Into<View>) -> Dispatch;
    fn affine(
        &mut self,
        src: impl Into<View>,
        a: u32,
        c: u32,
        dst: impl Into<View>,
    ) -> (Dispatch, Params);
    fn words(&mut self, view: impl Into<View>) -> Vec<u32>;
    fn insert(&mut self, entity: Entity, bundle: impl bevy_ecs::bundle::Bundle);
    fn counters(&mut self) -> Counters;
    /// Waits, and takes the readbacks so far: frame, pass and words.
    fn readbacks(&mut self) -> Vec<(u64, Entity, Vec<u32>)>;
    /// Runs one pass alone, which must fail in this way with all of these in its message.
    fn refuses(&mut self, pass: impl bevy_ecs::bundle::Bundle, kind: ErrorKind, mentions: &[&str]);
}

impl Helpers for Engine {
    fn increment(&mut self, data: impl Into<View>) -> Dispatch {
        Dispatch::new(self.spawn(Shader::wgsl(INCREMENT))).bind("data", data).thread_per("data")
    }

    fn affine(
        &mut self,
        src: impl Into<View>,
        a: u32,
        c: u32,
        dst: impl Into<View>,
    ) -> (Dispatch, Params) {
        let dispatch =
            Dispatch::new(self.spawn(Shader::wgsl(AFFINE))).bind("src", src).bind("dst", dst);
        (dispatch.thread_per("dst"), Params::new().with("a", a).with("c", c))
    }

    fn words(&mut self, view: impl Into<View>) -> Vec<u32> {
        self.read(view).unwrap()
    }

    fn insert(&mut self, entity: Entity, bundle: impl bevy_ecs::bundle::Bundle) {
        self.world().entity_mut(entity).insert(bundle);
    }

    fn counters(&mut self) -> Counters {
        self.renderer().counters()
    }

    fn readbacks(&mut self) -> Vec<(u64, Entity, Vec<u32>)> {
        self.renderer().wait().unwrap();
        let readback = |event| match event {
            Event::Readback { frame, pass, data, .. } => (frame, pass, data.elements().unwrap()),
            other => panic!("{other:?}"),
        };
        self.poll().into_iter().map(readback).collect()
    }

    #[track_caller]
    fn refuses(&mut self, pass: impl bevy_ecs::bundle::Bundle, kind: ErrorKind, mentions: &[&str]) {
        let graph = self.spawn(Graph);
        let pass = self.spawn((pass, Name::new("culprit"), PassOf(graph)));
        let error = self.run(graph).unwrap_err();
        assert_eq!((error.kind(), error.pass()), (kind, Some(pass)), "{error}");
        for mention in mentions.iter().chain(&["pass \"culprit\""]) {
            assert!(error.to_string().contains(mention), "no {mention:?} in: {error}");
        }
    }
}

pub fn host_buffer(engine: &mut Engine, words: &[u32]) -> wgpu::Buffer {
    use wgpu::{BufferUsages as Usage, util::DeviceExt};
    engine.renderer().device().create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: None,
        contents: bytemuck::cast_slice(words),
        usage: Usage::STORAGE | Usage::VERTEX | Usage::INDEX | Usage::COPY_SRC | Usage::COPY_DST,
    })
}

/// Reads a buffer with wgpu alone.
pub fn host_read(engine: &mut Engine, buffer: &wgpu::Buffer) -> Vec<u32> {
    let renderer = engine.renderer();
    let (send, words) = std::sync::mpsc::channel();
    wgpu::util::DownloadBuffer::read_buffer(
        renderer.device(),
        renderer.queue(),
        &buffer.slice(..),
        move |data| {
            send.send(bytemuck::pod_collect_to_vec(&data.unwrap())).unwrap();
        },
    );
    renderer.wait().unwrap();
    words.recv().unwrap()
}

/// That of a 2D texture that can be drawn into, sampled and copied.
pub fn host_descriptor(
    format: wgpu::TextureFormat,
    width: u32,
    height: u32,
) -> wgpu::TextureDescriptor<'static> {
    use wgpu::TextureUsages as Usage;
    wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: Usage::RENDER_ATTACHMENT
            | Usage::TEXTURE_BINDING
            | Usage::COPY_SRC
            | Usage::COPY_DST,
        view_formats: &[],
    }
}

/// With no data, it is left for wgpu to zero.
pub fn host_texture(
    engine: &mut Engine,
    descriptor: &wgpu::TextureDescriptor,
    data: &[u8],
) -> wgpu::Texture {
    use wgpu::util::{DeviceExt, TextureDataOrder};
    let renderer = engine.renderer();
    match data {
        [] => renderer.device().create_texture(descriptor),
        _ => renderer.device().create_texture_with_data(
            renderer.queue(),
            descriptor,
            TextureDataOrder::MipMajor,
            data,
        ),
    }
}

/// Reads every level and layer of a texture whose texels are words, with wgpu alone.
pub fn host_texels(engine: &mut Engine, texture: &wgpu::Texture) -> Vec<u32> {
    let (mut encoder, mut rows) =
        (engine.renderer().device().create_command_encoder(&Default::default()), Vec::new());
    for mip_level in 0..texture.mip_level_count() {
        let size = texture.size().mip_level_size(mip_level, texture.dimension());
        let layer =
            (0..size.depth_or_array_layers).flat_map(|z| (0..size.height).map(move |y| (y, z)));
        rows.extend(layer.map(|(y, z)| (mip_level, wgpu::Origin3d { x: 0, y, z }, size.width)));
    }
    let buffer = host_buffer(engine, &vec![0; rows.iter().map(|row| row.2 as usize).sum()]);
    rows.into_iter().fold(0, |offset, (mip_level, origin, width)| {
        let from = wgpu::TexelCopyTextureInfo { mip_level, origin, ..texture.as_image_copy() };
        let layout = wgpu::TexelCopyBufferLayout { offset, ..Default::default() };
        let size = wgpu::Extent3d { width, ..Default::default() };
        encoder.copy_texture_to_buffer(
            from,
            wgpu::TexelCopyBufferInfo { buffer: &buffer, layout },
            size,
        );
        offset + 4 * u64::from(width)
    });
    engine.renderer().queue().submit([encoder.finish()]);
    host_read(engine, &buffer)
}
