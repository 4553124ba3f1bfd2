//! The passes between a frame's planes and a texture.

use super::Header;
use crate::data::{DeviceLimits, Element, TexelFormat};
use heddle::{Buffer, CopyPass, Dispatch, Engine, Entity, Name, Params, PassOf, Shader, View};

/// How video's colour differences relate to red, green and blue. Y4M doesn't say.
#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Matrix {
    Bt601,
    #[default]
    Bt709,
    Bt2020,
}

impl Matrix {
    /// Those of red and of blue in luma.
    pub fn weights(self) -> [f32; 2] {
        match self {
            Matrix::Bt601 => [0.299, 0.114],
            Matrix::Bt709 => [0.2126, 0.0722],
            Matrix::Bt2020 => [0.2627, 0.0593],
        }
    }
}

pub struct Conversion<'a> {
    pub name: &'a str,
    pub header: &'a Header,
    pub matrix: Matrix,
    pub texture: Entity,
    pub format: TexelFormat,
}

impl Conversion<'_> {
    /// How many passes each direction adds.
    pub const PASSES: usize = 2;

    /// Fails if the device can't bind a frame or its texels.
    pub fn check_size(&self, limits: DeviceLimits) -> anyhow::Result<()> {
        limits.check_buffer(self.texel_bytes().max(self.header.format.frame_bytes()), true)
    }

    /// Fills the texture from a new buffer for frames, and returns that.
    pub fn decode(&self, engine: &mut Engine, graph: Entity) -> Entity {
        let (frame, texels) = self.buffers(engine);
        let pass = self.dispatch(engine, "decode", frame, (texels, self.texel_bytes()));
        engine.spawn((pass, PassOf(graph)));
        let copy = CopyPass::new(texels, View::of(self.texture).mip(0));
        engine.spawn((copy, Name::new(format!("load {}", self.name)), PassOf(graph)));
        frame
    }

    /// Fills a new buffer for frames from the texture, and returns that.
    pub fn encode(&self, engine: &mut Engine, graph: Entity) -> Entity {
        let (frame, texels) = self.buffers(engine);
        let copy = CopyPass::new(View::of(self.texture).mip(0), texels);
        engine.spawn((copy, Name::new(format!("save {}", self.name)), PassOf(graph)));
        let pass =
            self.dispatch(engine, "encode", texels, (frame, self.header.format.frame_bytes()));
        engine.spawn((pass, PassOf(graph)));
        frame
    }

    fn texel_bytes(&self) -> u64 {
        self.header.format.size.map(u64::from).iter().product::<u64>() * self.format.bytes() as u64
    }

    /// Texels go through a buffer, since shaders can't write every format.
    fn buffers(&self, engine: &mut Engine) -> (Entity, Entity) {
        let named = |what| Name::new(format!("{} {what}", self.name));
        (
            engine.spawn((Buffer::new(self.header.format.frame_bytes()), named("planes"))),
            engine.spawn((Buffer::new(self.texel_bytes()).transient(), named("texels"))),
        )
    }

    fn dispatch(
        &self,
        engine: &mut Engine,
        entry: &'static str,
        source: Entity,
        (target, bytes): (Entity, u64),
    ) -> (Dispatch, Params, Name) {
        let (video, texel) = (self.header.format, self.format);
        let shader = engine.spawn(Shader::wgsl(include_str!("convert.wgsl")));
        let words = u32::try_from(bytes.div_ceil(4)).unwrap_or(u32::MAX);
        let dispatch = Dispatch::new(shader).entry(entry).threads(words);
        let [red, blue] = self.matrix.weights();
        let (least, greatest) = texel.element.bounds();
        let white = if texel.is_integer() { f64::from((1 << video.bits) - 1) } else { texel.one() };
        let params = Params::new()
            .with("size", video.size)
            .with("shift", video.chroma.shift())
            .with("planes", video.planes().len() as u32)
            .with("bits", video.bits)
            .with("is_full_range", u32::from(self.header.is_full_range()))
            .with("luma", [red, 1.0 - red - blue, blue])
            .with("channels", texel.channels as u32)
            .with("channel_bytes", texel.element.width() as u32)
            .with("is_float", u32::from(texel.element.is_float()))
            .with("is_signed", u32::from(matches!(texel.element, Element::Signed(_))))
            .with("is_bgra", u32::from(texel.is_bgra))
            .with("bounds", [least, greatest].map(|it| it.clamp(-1e9, 1e9) as f32))
            .with("white", white as f32);
        let name = Name::new(format!("{entry} {}", self.name));
        (dispatch.bind("src", source).overwrite("dst", target), params, name)
    }
}
