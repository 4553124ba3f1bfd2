//! The entities that carry out an operation.

use super::model::{Format, Op, Paint, Part, Resource, Shape, Size};
use crate::support::*;
use heddle::wgpu::{TextureFormat, VertexFormat};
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
            Op::Draw(paint) => return self.render_pass(engine, paint, pass),
            Op::Copy { source, target, by_host: true } => {
                let copy = Callback::new(|encoder, lent| {
                    let (from, to) = (lent.buffer("from")?, lent.buffer("to")?);
                    encoder.copy_buffer_to_buffer(
                        from.buffer(),
                        from.offset(),
                        to.buffer(),
                        to.offset(),
                        from.size(),
                    );
                    Ok(())
                });
                engine.insert(
                    pass,
                    copy.read("from", self.view(source)).overwrite("to", self.view(target)),
                );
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
        draw = match &paint.only_if_odd {
            Some(from) => {
                draw.indirect(self.counts(engine, ("arguments", 4), from, vertices, pass))
            }
            None => draw.range(0..vertices),
        };
        let first = engine.spawn((draw.clone(), Params::new().with("salt", *salt), PassOf(pass)));
        let mut targets = match paint.clears {
            true => RenderPass::new().clear_color(self.view(target), [0.0; 4]),
            false => RenderPass::new().color(self.view(target)),
        };
        if paint.has_hidden_draw {
            let depth = Texture::new(TextureFormat::Depth32Float, width, height).transient();
            targets = targets.clear_depth(engine.spawn((depth, ChildOf(pass))), 1.0);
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
