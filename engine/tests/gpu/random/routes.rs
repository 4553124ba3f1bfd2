//! Roundabout ways to copy words between buffers, through kinds of texture and raster state that
//! integer targets can't have. Each gives the words back unchanged only if its feature works.

use crate::support::*;
use heddle::wgpu::{AddressMode, BlendComponent, BlendFactor, Features, TextureFormat};
use heddle::{bevy_ecs::hierarchy::ChildOf, *};

/// Textures on a route are this wide. They have an even number of rows, and at most 32.
pub const WIDTH: usize = 64;

/// Three of these leave a word as it was.
const STEP: &str = "
    @group(0) @binding(0) var<storage, read> src: array<u32>;
    @group(0) @binding(1) var<storage, read_write> dst: array<u32>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
        let bytes = unpack4xU8(src[id.x]);
        dst[id.x] = pack4xU8(bytes.yzxw);
    }";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    /// A callback copies them. Unlike the others, it takes any number of words.
    Host,
    /// Three kernels, which are fused where the graph around them allows.
    Kernels,
    OneDimension,
    Compressed(TextureFormat),
    Srgb,
    Sampler,
    BlendConstant,
    Coverage,
    DepthBias,
    DepthClamp,
    Multiview,
    BindingArray,
}

/// Those through textures that the device has.
pub fn available(engine: &mut Engine) -> Vec<Route> {
    use Route::*;
    let astc =
        TextureFormat::Astc { block: wgpu::AstcBlock::B4x4, channel: wgpu::AstcChannel::Unorm };
    let mut routes = vec![
        (BlendConstant, Features::empty()),
        (DepthBias, Features::empty()),
        (Kernels, Features::empty()),
    ];
    if !is_on_gl() {
        let formats = [TextureFormat::Bc1RgbaUnorm, TextureFormat::Etc2Rgb8Unorm, astc];
        routes.extend(formats.map(|it| (Compressed(it), it.required_features())));
        routes.extend([OneDimension, Srgb, Sampler, Coverage].map(|it| (it, Features::empty())));
        routes.push((DepthClamp, Features::DEPTH_CLIP_CONTROL));
        routes.push((Multiview, Features::MULTIVIEW));
        routes.push((BindingArray, Features::TEXTURE_BINDING_ARRAY));
    }
    let features = engine.renderer().device().features();
    routes.into_iter().filter(|it| features.contains(it.1)).map(|it| it.0).collect()
}

/// The passes of one route, which go before `last`.
struct Builder<'a> {
    engine: &'a mut Engine,
    last: Entity,
    rows: u32,
}

impl Route {
    /// Makes `pass` the last of the passes that copy this many words.
    pub fn spawn(self, engine: &mut Engine, [from, to]: [View; 2], words: usize, pass: Entity) {
        if self == Route::Host {
            let copy = Callback::new(|encoder, lent| {
                let (from, to) = (lent.buffer("from")?, lent.buffer("to")?);
                let (source, target) = (from.buffer(), to.buffer());
                encoder.copy_buffer_to_buffer(
                    source,
                    from.offset(),
                    target,
                    to.offset(),
                    from.size(),
                );
                Ok(())
            });
            return engine.insert(pass, copy.read("from", from).overwrite("to", to));
        }
        let mut builder = Builder { engine, last: pass, rows: (words / WIDTH) as u32 };
        if self == Route::Kernels {
            let (shader, between) =
                (builder.own(Shader::wgsl(STEP)), Buffer::of::<u32>(words).transient());
            let [first, second] = [(); 2].map(|()| View::of(builder.own(between.clone())));
            let step = |src, dst| {
                Dispatch::new(shader).bind("src", src).overwrite("dst", dst).thread_per("dst")
            };
            builder.add(step(from, first));
            builder.add(step(first, second));
            return engine.insert(pass, step(second, to));
        }
        let (first, last) = builder.ends(self);
        let [first, last] = [first, last].map(|it| builder.own(it.transient()));
        builder.add(CopyPass::new(from, View::of(first).mip(0)));
        builder.carry(self, first, last);
        engine.insert(pass, CopyPass::new(last, to));
    }
}

impl Builder<'_> {
    fn own(&mut self, bundle: impl bevy_ecs::bundle::Bundle) -> Entity {
        self.engine.spawn((bundle, ChildOf(self.last)))
    }

    fn add(&mut self, pass: impl bevy_ecs::bundle::Bundle) {
        self.engine.spawn((pass, Before(self.last)));
    }

    fn picture(&self, format: TextureFormat) -> Texture {
        Texture::new(format, WIDTH as u32, self.rows)
    }

    /// The textures that the words go into, and come out of.
    fn ends(&self, route: Route) -> (Texture, Texture) {
        let (format, width) = (TextureFormat::Rgba8Unorm, WIDTH as u32);
        let (plain, halves) =
            (self.picture(format), Texture::new(format, width, self.rows / 2).layers(2));
        match route {
            Route::OneDimension => (Texture::new_1d(format, width * self.rows), plain),
            Route::Compressed(format) => {
                let blocks = 4 * width / format.block_copy_size(None).unwrap();
                let texture = Texture::new(format, 4 * blocks, 4 * self.rows);
                (texture.clone(), texture)
            }
            Route::Srgb => (plain, self.picture(TextureFormat::Rgba8UnormSrgb)),
            Route::Sampler => (plain.clone().mips(2), plain),
            Route::Multiview => (plain, halves),
            Route::BindingArray => (halves, plain),
            _ => (plain.clone(), plain),
        }
    }

    fn carry(&mut self, route: Route, first: Entity, last: Entity) {
        let (enable, more) = match route {
            Route::Multiview => (
                "",
                "@fragment fn more(@builtin(position) at: vec4f, @builtin(view_index) view: u32) -> @location(0) vec4f {
                    return textureLoad(src, vec2u(at.xy) + vec2u(0, view * textureDimensions(src).y / 2), 0);
                }",
            ),
            Route::BindingArray => (
                "enable wgpu_binding_array;",
                "@group(1) @binding(0) var halves: binding_array<texture_2d<f32>, 2>;
                @fragment fn more(@builtin(position) at: vec4f) -> @location(0) vec4f {
                    let rows = textureDimensions(halves[0]).y;
                    let texel = vec2u(u32(at.x), u32(at.y) % rows);
                    return select(textureLoad(halves[0], texel, 0), textureLoad(halves[1], texel, 0), u32(at.y) >= rows);
                }",
            ),
            _ => ("", ""),
        };
        let shader = self.own(Shader::wgsl([enable, include_str!("routes.wgsl"), more].concat()));
        let with = |entry| Draw::new(shader).fragment_entry(entry).bind("src", first);
        let coat = |gain: f32, depth: f32| Params::new().with("gain", gain).with("depth", depth);
        let (load, right, wrong) = (with("load"), coat(1.0, 0.5), coat(0.0, 0.5));
        let mut pass = RenderPass::new().clear_color(last, [0.0; 4]);
        if matches!(route, Route::DepthBias | Route::DepthClamp) {
            let depth = self.own(self.picture(TextureFormat::Depth16Unorm).transient());
            pass = pass.clear_depth(depth, 1.0);
        }
        let draws = match route {
            Route::Host | Route::Kernels => unreachable!("it has no textures"),
            Route::Compressed(_) => return self.add(CopyPass::new(first, last)),
            Route::OneDimension => {
                let fold = Dispatch::new(shader).bind("line", first).overwrite("dst", last);
                return self.add(fold.thread_per("dst"));
            }
            Route::Srgb => {
                // Views undo the difference between the formats, since decoding is not exact.
                let between = self.own(self.picture(TextureFormat::Rgba8UnormSrgb).transient());
                let plain = |texture| View::of(texture).srgb(false);
                let targets = RenderPass::new().clear_color(plain(between), [0.0; 4]);
                self.add((targets, passes![(load.clone(), right.clone())]));
                pass = RenderPass::new().clear_color(plain(last), [0.0; 4]);
                vec![(load.bind("src", plain(between)), right)]
            }
            Route::Sampler => {
                let modes = [AddressMode::Repeat, AddressMode::MirrorRepeat, AddressMode::Repeat];
                let sampler =
                    self.own(Sampler::nearest().address_xyz(modes).clamp_levels(0.0, 0.0));
                vec![(with("sample").bind("wrapping", sampler), right)]
            }
            Route::BlendConstant => {
                let (src_factor, dst_factor) =
                    (BlendFactor::Constant, BlendFactor::OneMinusConstant);
                let mix = BlendComponent { src_factor, dst_factor, ..BlendComponent::REPLACE };
                let mixed = |by| {
                    load.clone()
                        .blend(0, wgpu::BlendState { color: mix, alpha: mix })
                        .blend_constant(by)
                };
                vec![
                    (mixed([1.0, 0.0, 1.0, 0.0]), right.clone()),
                    (mixed([0.0, 1.0, 0.0, 1.0]), right),
                    (mixed([0.0; 4]), wrong),
                ]
            }
            Route::Coverage => {
                let samples =
                    self.own(self.picture(TextureFormat::Rgba8Unorm).samples(4).transient());
                pass = RenderPass::new().clear_color(samples, [0.0; 4]).resolve(samples, last);
                vec![
                    (load.clone(), right.clone()),
                    (load.clone().sample_mask(0b0110), wrong.clone()),
                    (load.clone().sample_mask(0b0010), right.clone()),
                    (load.clone().sample_mask(0b1100), right),
                    (load.alpha_to_coverage(true), wrong),
                ]
            }
            Route::DepthBias => {
                let nearer = wgpu::DepthBiasState { constant: -100, ..Default::default() };
                vec![
                    (load.clone(), wrong),
                    (load.clone().depth_bias(nearer), right),
                    (load.depth_range(0.75, 1.0), coat(0.0, 0.25)),
                ]
            }
            Route::DepthClamp => {
                let clamped = wgpu::PrimitiveState { unclipped_depth: true, ..Default::default() };
                vec![(load.clone(), coat(0.0, -2.0)), (load.primitive(clamped), coat(1.0, -1.0))]
            }
            Route::Multiview => {
                pass = pass.multiview();
                vec![(with("more"), right)]
            }
            Route::BindingArray => {
                let halves = [0, 1].map(|layer| View::of(first).layer(layer));
                vec![(with("more").bind_array("halves", halves), right)]
            }
        };
        let pass = self.engine.spawn((pass, Before(self.last)));
        draws.into_iter().for_each(|draw| _ = self.engine.spawn((draw, PassOf(pass))));
    }
}

#[test]
fn each_route_gives_the_words_back() {
    on_both_featured(|engine| {
        let mut rng = fastrand::Rng::with_seed(1);
        for route in available(engine) {
            let words = Vec::from_iter((0..4 * WIDTH).map(|_| rng.u32(..)));
            let ends = [Buffer::from_slice(&words), Buffer::of::<u32>(words.len())];
            let (ends, graph) = (ends.map(|it| engine.spawn(it)), engine.spawn(Graph));
            let pass = engine.spawn(PassOf(graph));
            route.spawn(engine, ends.map(View::of), words.len(), pass);
            engine.run(graph).unwrap();
            assert!(engine.words(ends[1]) == words, "{route:?}");
        }
    });
}
