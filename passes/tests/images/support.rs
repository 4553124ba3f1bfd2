pub use crate::picture::*;
pub use heddle::wgpu::TextureFormat::{self, *};
pub use heddle::*;
pub use heddle_passes::*;
pub use heddle_testing::platform::*;

use bevy_ecs::bundle::Bundle;
use half::f16;
use std::sync::LazyLock;

/// Empty, tiny, thin, prime, and on either side of the tile that point filters use.
pub const SIZES: [Size; 10] =
    [[0, 0], [5, 0], [1, 1], [1, 37], [41, 1], [2, 2], [31, 15], [32, 16], [33, 17], [67, 43]];

/// What `f32` arithmetic keeps to, on any GPU.
pub const CLOSE: f64 = 2e-5;

/// It has default limits and no features. NVIDIA's driver can hang if a device is destroyed while
/// other threads work, so it never is.
static GPU: LazyLock<Opened> = LazyLock::new(|| open(new_adapter(), wgpu::Features::empty()));

static FEATURED_GPU: LazyLock<Opened> = LazyLock::new(|| headless_device().unwrap());

pub fn engine(options: Options) -> Engine {
    Engine::new(&GPU.0, &GPU.1, &GPU.2, options).unwrap()
}

/// Transients are poisoned, so reading one that nothing wrote gives NaN.
pub fn on_both(test: impl Fn(&mut Engine)) {
    on_executors_of(&GPU, test);
}

/// With the features that [`headless_device`] asks for.
pub fn on_both_with_features(test: impl Fn(&mut Engine)) {
    on_executors_of(&FEATURED_GPU, test);
}

fn on_executors_of((adapter, device, queue): &Opened, test: impl Fn(&mut Engine)) {
    for executor in executors() {
        eprintln!("executor: {executor}");
        let options = Options::default().executor(executor).poison(true);
        test(&mut Engine::new(adapter, device, queue, options).unwrap());
    }
}

pub fn encode(picture: &Picture, format: TextureFormat) -> Vec<u8> {
    let channels = picture.texels.iter().flat_map(|texel| &texel[..format.components().into()]);
    match channel_bytes(format) {
        1 => channels.map(|value| (value * 255.0).round() as u8).collect(),
        2 => channels.flat_map(|&value| f16::from_f64(value).to_ne_bytes()).collect(),
        _ => channels.flat_map(|&value| (value as f32).to_ne_bytes()).collect(),
    }
}

/// Channels that the format lacks are as a shader would read them.
pub fn decode(bytes: &[u8], format: TextureFormat, size: Size) -> Picture {
    let channel = |bytes: &[u8]| match *bytes {
        [byte] => f64::from(byte) / 255.0,
        [low, high] => f16::from_ne_bytes([low, high]).into(),
        _ => bytemuck::pod_read_unaligned::<f32>(bytes).into(),
    };
    let texel = |bytes: &[u8]| {
        let mut channels = bytes.chunks(channel_bytes(format)).map(channel);
        [0.0, 0.0, 0.0, 1.0].map(|absent| channels.next().unwrap_or(absent))
    };
    let texel_bytes = format.block_copy_size(None).unwrap() as usize;
    Picture { size, texels: bytes.chunks(texel_bytes).map(texel).collect() }
}

fn channel_bytes(format: TextureFormat) -> usize {
    format.block_copy_size(None).unwrap() as usize / usize::from(format.components())
}

pub trait Helpers {
    fn upload_as(&mut self, picture: &Picture, format: TextureFormat) -> Entity;
    fn upload(&mut self, picture: &Picture) -> Entity {
        self.upload_as(picture, Rgba32Float)
    }
    /// A texture full of NaN, so that a texel left unwritten shows.
    fn target(&mut self, size: Size) -> Entity {
        self.upload(&Picture::from_fn(size, |_, _| [f64::NAN; 4]))
    }
    fn download(&mut self, texture: Entity, mip: u32) -> Picture;
    fn run_alone(&mut self, pass: impl Bundle);
    /// Runs a pass from one picture to a new one of this size.
    fn apply<P: Bundle>(
        &mut self,
        picture: &Picture,
        size: Size,
        pass: impl FnOnce(Entity, Entity) -> P,
    ) -> Picture {
        let (src, dst) = (self.upload(picture), self.target(size));
        self.run_alone(pass(src, dst));
        self.download(dst, 0)
    }
}

impl Helpers for Engine {
    fn upload_as(&mut self, picture: &Picture, format: TextureFormat) -> Entity {
        let [width, height] = picture.size;
        self.spawn(Texture::new(format, width, height).with_contents(&encode(picture, format)))
    }

    fn download(&mut self, texture: Entity, mip: u32) -> Picture {
        let declared = self.world().get::<Texture>(texture).unwrap();
        let (format, size) = (declared.format(), declared.size());
        let size = [size.width, size.height].map(|side| (side >> mip).max(side.min(1)));
        decode(&self.read(View::of(texture).mip(mip)).unwrap(), format, size)
    }

    #[track_caller]
    fn run_alone(&mut self, pass: impl Bundle) {
        let graph = self.spawn(Graph);
        self.spawn((pass, PassOf(graph)));
        self.run(graph).unwrap_or_else(|error| panic!("{error}"));
    }
}
