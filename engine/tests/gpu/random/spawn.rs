//! The entities that carry out an operation.

use super::model::{Branch, Format, Op, Paint, Part, Rectangle, Resource, Shape, Size, Switch};
use crate::support::*;
use heddle::wgpu::{ColorWrites, CompareFunction, StencilOperation, TextureFormat, VertexFormat};
use heddle::{bevy_ecs::hierarchy::ChildOf, *};

/// A shader for each pair of the source's and the target's formats.
pub fn shaders(engine: &mut Engine, owner: Entity) -> [[Entity; 2]; 2] {
    let decoders = ["texel.r", "dot(texel, vec4u(1u, 1u << 8u, 1u << 16u, 1u << 24u))"];
    let encoders = [
        ("r32uint", "vec4u(word)"),
        ("rgba8uint", "(vec4u(word) >> vec4u(0u, 8u, 16u, 24u)) & vec4u(255u)"),
    ];
    decoders.map(|decode| {
        encoders.map(|(format, encode)| {
            let source = format!(
                "{}{}
                 @group(1) @binding(1) var dst_texels: texture_storage_2d<{format}, write>;
                 fn decode(texel: vec4u) -> u32 {{ return {decode}; }}
                 fn encode(word: u32) -> vec4u {{ return {encode}; }}",
                include_str!("kernels.wgsl"),
                include_str!("draws.wgsl"),
            );
            engine.spawn((Shader::wgsl(source), ChildOf(owner)))
        })
    })
}

pub struct Names<'a> {
    pub shaders: [[Entity; 2]; 2],
    pub resources: &'a [Resource],
    pub entities: &'a [Entity],
}

impl Names<'_> {
    pub fn view(&self, part: &Part) -> View {
        let view = View::of(self.entities[part.resource]);
        let view = if part.previous { view.previous() } else { view };
        match part.subresource {
            Some((mip, layer)) => view.mip(mip).layer(layer),
            None => view.bytes(part.words.start as u64 * 4..part.words.end as u64 * 4),
        }
    }

    /// Fills a group, and returns the pass that holds the operation's values.
    pub fn spawn(&self, engine: &mut Engine, op: &Op, group: Entity) -> Entity {
        let pass = engine.spawn(PassOf(group));
        match op {
            Op::Dispatch { source, target, salt, size } => {
                let dispatch = self.dispatch(source.as_ref(), target);
                let dispatch = match *size {
                    Size::Threads(threads) => dispatch.threads(threads),
                    Size::Indirect { ref from, limit, as_threads } => {
                        let counts = self.counts(engine, ("count", 3), from, limit, pass);
                        if as_threads {
                            dispatch.indirect_threads(counts)
                        } else {
                            dispatch.indirect(counts)
                        }
                    }
                };
                engine.insert(pass, (dispatch, Params::new().with("salt", *salt)));
            }
            Op::Branch(branch) => self.branch(engine, branch, pass),
            Op::Draw(paint) => return self.render_pass(engine, paint, pass),
            Op::Copy { source, target, route: Some(route), .. } => route.spawn(
                engine,
                [source, target].map(|it| self.view(it)),
                source.words.len(),
                pass,
            ),
            Op::Copy { source, target, boxes: Some([from, to]), .. } => {
                let boxed = |part, &Rectangle { origin: [x, y], size: [width, height], .. }| {
                    self.view(part).boxed([x, y, 0], [width, height, 1])
                };
                engine.insert(pass, CopyPass::new(boxed(source, from), boxed(target, to)))
            }
            Op::Copy { source, target, .. } => {
                engine.insert(pass, CopyPass::new(self.view(source), self.view(target)))
            }
            Op::Clear(target) => engine.insert(pass, Clear::new(self.view(target))),
            Op::Upload(target, words) => engine.insert(pass, Upload::new(self.view(target), words)),
            Op::Readback(source) => engine.insert(pass, Readback::new(self.view(source))),
            &Op::Swap(first, second) => {
                engine.insert(pass, Swap::new(self.entities[first], self.entities[second]))
            }
        }
        pass
    }

    fn branch(&self, engine: &mut Engine, branch: &Branch, group: Entity) {
        engine.insert(group, Group);
        branch.body.iter().for_each(|op| _ = self.spawn(engine, op, group));
        let value = branch.divisor.map_or(self.view(&branch.value), |divisor| {
            let remainder = self.counts(engine, ("count", 3), &branch.value, divisor, group);
            let again = Dispatch::new(self.shaders[0][0])
                .entry("count")
                .bind("src", self.view(&branch.value));
            engine.spawn((
                again.overwrite("dst", remainder),
                Params::new().with("salt", divisor),
                PassOf(group),
            ));
            remainder.into()
        });
        match branch.bound.map(|bound| While::new(value, bound)) {
            Some(it) => engine.insert(
                group,
                branch.tally.iter().fold(it, |it, tally| it.tally(self.view(tally))),
            ),
            None => engine.insert(group, If::new(value)),
        }
    }

    pub fn dispatch(&self, source: Option<&Part>, target: &Part) -> Dispatch {
        let shader = self.shader(source.unwrap_or(target), target);
        let dispatch =
            Dispatch::new(shader).bind(format!("dst{}", kind(target).1), self.view(target));
        let Some(source) = source else { return dispatch.entry("stir") };
        let entry = format!("{}_to_{}", kind(source).0, kind(target).0);
        dispatch.entry(entry).bind(format!("src{}", kind(source).1), self.view(source))
    }

    fn render_pass(&self, engine: &mut Engine, paint: &Paint, pass: Entity) -> Entity {
        let Paint { source, target, salt, .. } = paint;
        let (width, height) =
            self.resources[target.resource].shape.level(target.subresource.unwrap().0);
        let canvas = |engine: &mut Engine, depth: f32| {
            engine.spawn((Buffer::from_slice(&[width, height, depth.to_bits()]), ChildOf(pass)))
        };
        let draw = Draw::new(self.shader(source, target)).bind("layout_of", canvas(engine, 0.25));
        let (mut draw, vertices) = if paint.as_points {
            let topology = wgpu::PrimitiveTopology::PointList;
            let draw = draw.vertex_entry("scatter").fragment_entry("shade_point");
            let words = Vertices::new(self.view(source)).attribute("word", VertexFormat::Uint32);
            let draw = draw
                .vertices(words)
                .primitive(wgpu::PrimitiveState { topology, ..Default::default() });
            (draw, source.words.len().min(target.words.len()) as u32)
        } else {
            let draw =
                draw.vertex_entry("cover").fragment_entry(format!("shade_{}", kind(source).0));
            (draw.bind(format!("src{}", kind(source).1), self.view(source)), 3)
        };
        let mut targets = match paint.clears {
            true => RenderPass::new().clear_color(self.view(target), [0.0; 4]),
            false => RenderPass::new().color(self.view(target)),
        };
        let unseen =
            draw.clone().range(0..vertices).write_mask(0, ColorWrites::empty()).depth_write(false);
        let unseen = (unseen, Params::new().with("salt", 0));
        draw = self.with_counts(engine, paint, (draw, vertices), &unseen, pass);

        let raster = &paint.raster;
        let format = match (paint.has_hidden_draw || raster.has_read_only_depth, raster.stencil) {
            (true, Some(_)) => Some(TextureFormat::Depth24PlusStencil8),
            (true, None) => Some(TextureFormat::Depth32Float),
            (false, stencil) => stencil.map(|_| TextureFormat::Stencil8),
        };
        if let Some(format) = format {
            let depth =
                engine.spawn((Texture::new(format, width, height).transient(), ChildOf(pass)));
            // Stencil that nothing has written is zero.
            targets = match (format.has_depth_aspect(), raster.has_read_only_depth) {
                (true, true) => {
                    engine.spawn((RenderPass::new().clear_depth(depth, 0.375), Before(pass)));
                    targets.read_only_depth(depth)
                }
                (true, false) => targets.clear_depth(depth, 1.0),
                (false, _) => targets.depth(depth),
            };
        }
        if let Some(Rectangle { origin, size, .. }) = raster.stencil {
            let state = |compare, pass_op| {
                let face = wgpu::StencilFaceState { compare, pass_op, ..Default::default() };
                wgpu::StencilState { front: face, back: face, read_mask: 0xFF, write_mask: 0xFF }
            };
            let (mark, reference) =
                (state(CompareFunction::Always, StencilOperation::Replace), *salt as u8 | 1);
            engine.spawn((
                unseen.0.scissor(origin, size).stencil(mark, reference),
                unseen.1,
                PassOf(pass),
            ));
            draw = draw.stencil(state(CompareFunction::Equal, StencilOperation::Keep), reference);
        }
        draw = raster.scissor.into_iter().fold(draw, |draw, it| draw.scissor(it.origin, it.size));
        draw = draw.write_mask(0, ColorWrites::from_bits_truncate(!raster.masked));
        let first = engine.spawn((draw.clone(), PassOf(pass)));
        engine
            .insert(if raster.inherits { pass } else { first }, Params::new().with("salt", *salt));
        if paint.has_hidden_draw {
            let behind = draw.bind("layout_of", canvas(engine, 0.5));
            engine.spawn((behind, Params::new().with("salt", !*salt), PassOf(pass)));
        }
        if paint.has_loading_draw {
            let loading = engine.spawn((Loading, ChildOf(pass)));
            engine.spawn((Draw::new(loading), PassOf(pass)));
        }
        engine.insert(pass, targets);
        first
    }

    /// Gives a draw its number of vertices, and whatever switches it. `unseen` is like it, and writes nothing.
    fn with_counts(
        &self,
        engine: &mut Engine,
        paint: &Paint,
        (draw, vertices): (Draw, u32),
        unseen: &(Draw, Params),
        pass: Entity,
    ) -> Draw {
        let Some(from) = &paint.only_if_odd else {
            let Some(bias) = paint.raster.index_bias else { return draw.range(0..vertices) };
            let indices = Buffer::from_slice(&Vec::from_iter(bias..bias + vertices));
            return draw
                .indices(engine.spawn((indices, ChildOf(pass))))
                .base_vertex(-bias.cast_signed());
        };
        let arguments = self.counts(engine, ("arguments", 4), from, vertices, pass);
        let count = match paint.raster.switch {
            Switch::Instances => return draw.indirect(arguments),
            Switch::Count => View::of(arguments).bytes(4..),
            Switch::Occlusion => {
                let result = engine.spawn((Buffer::of::<u64>(1).transient(), ChildOf(pass)));
                engine.spawn((
                    unseen.0.clone().indirect(arguments).occlusion(result),
                    unseen.1.clone(),
                    PassOf(pass),
                ));
                result.into()
            }
        };
        draw.indirect_count(
            engine.spawn((Buffer::from_slice(&[vertices, 1, 0, 0]), ChildOf(pass))),
            count,
        )
    }

    /// A transient of indirect counts, written just before `pass`.
    fn counts(
        &self,
        engine: &mut Engine,
        (entry, words): (&'static str, usize),
        from: &Part,
        salt: u32,
        pass: Entity,
    ) -> Entity {
        let counts = engine.spawn((Buffer::of::<u32>(words).transient(), ChildOf(pass)));
        let count = Dispatch::new(self.shaders[0][0]).entry(entry).bind("src", self.view(from));
        engine.spawn((
            count.overwrite("dst", counts),
            Params::new().with("salt", salt),
            Before(pass),
        ));
        counts
    }

    fn shader(&self, source: &Part, target: &Part) -> Entity {
        let is_bytes = |part: &Part| {
            matches!(
                self.resources[part.resource].shape,
                Shape::Texture { format: Format::Bytes, .. }
            )
        };
        self.shaders[usize::from(is_bytes(source))][usize::from(is_bytes(target))]
    }
}

fn kind(part: &Part) -> (&'static str, &'static str) {
    if part.subresource.is_some() { ("texture", "_texels") } else { ("buffer", "") }
}

pub fn texture_format(format: Format) -> TextureFormat {
    if format == Format::Word { TextureFormat::R32Uint } else { TextureFormat::Rgba8Uint }
}

/// A buffer of the host's that imports are ranges of, with how many of its words are taken.
pub type Slab = (wgpu::Buffer, usize);

pub const SLAB_WORDS: usize = 1 << 16;

/// An object of the host's with these contents. A buffer may be a range of the slab, at any offset.
pub fn import(
    engine: &mut Engine,
    shape: Shape,
    words: &[u32],
    (slab, taken): &mut Slab,
) -> HostObject {
    let Shape::Texture { format, width, height, mips, layers } = shape else {
        let start = taken.next_multiple_of(if words[0].is_multiple_of(3) { 1 } else { 64 });
        if words[1].is_multiple_of(3) || start + words.len() > SLAB_WORDS {
            return (&host_buffer(engine, words)).into();
        }
        *taken = start + words.len();
        engine.renderer().queue().write_buffer(slab, 4 * start as u64, bytemuck::cast_slice(words));
        return HostObject::range(slab, 4 * start as u64..4 * *taken as u64);
    };
    let size = wgpu::Extent3d { width, height, depth_or_array_layers: layers };
    let descriptor = wgpu::TextureDescriptor {
        size,
        mip_level_count: mips,
        ..host_descriptor(texture_format(format), 1, 1)
    };
    let descriptor = wgpu::TextureDescriptor {
        usage: descriptor.usage | wgpu::TextureUsages::STORAGE_BINDING,
        ..descriptor
    };
    (&host_texture(engine, &descriptor, bytemuck::cast_slice(words))).into()
}
