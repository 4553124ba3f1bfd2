use super::{NamedBinding, Specialization, Vertices, View};
use bevy_ecs::{component::Component, entity::Entity};
use std::{borrow::Cow, ops::Range, sync::Arc};
use wgpu::{BlendState, CompareFunction, DepthBiasState, IndexFormat, PrimitiveState};

/// One draw of a [`RenderPass`](crate::RenderPass). Bindings and [`Params`](crate::Params) work as
/// for a [`Dispatch`](crate::Dispatch), for both shader stages at once.
///
/// By default it draws triangles from all of its indices, or else from all of its vertices, or
/// else one triangle; once for each instance in its instance buffers, or else once. Against a depth
/// target, the lesser depth passes and is written. A draw with no vertices or instances is skipped.
///
/// ```
/// # use heddle::{*, wgpu::VertexFormat::Float32x3};
/// # let [shader, mesh, triangles, camera] = [Entity::PLACEHOLDER; 4];
/// let draw = Draw::new(shader)
///     .vertices(Vertices::new(mesh).attribute("position", Float32x3).attribute("normal", Float32x3))
///     .indices(triangles)
///     .bind("camera", camera);
/// ```
#[derive(Component, Clone, Debug)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::redefined)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
#[component(map_entities)]
#[must_use]
pub struct Draw(pub(crate) Box<DrawSettings>);

#[derive(Clone, Debug)]
pub(crate) struct DrawSettings {
    pub vertex: Stage,
    pub fragment: Option<Stage>,
    pub bindings: Vec<NamedBinding>,
    pub special: Option<Arc<Specialization>>,
    pub vertices: Vec<Vertices>,
    pub indices: Option<(View, IndexFormat)>,
    pub range: Option<Range<u32>>,
    pub instances: Option<Range<u32>>,
    pub indirect: Option<View>,
    pub primitive: PrimitiveState,
    pub blends: Vec<(usize, BlendState)>,
    pub depth_test: CompareFunction,
    pub depth_write: bool,
    pub depth_bias: DepthBiasState,
    pub viewport: Option<[u32; 4]>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Stage {
    pub shader: Entity,
    pub entry: Option<Cow<'static, str>>,
}

impl Draw {
    /// A draw with the vertex entry point of this [`Shader`](crate::Shader), and its fragment entry
    /// point if it has one.
    pub fn new(shader: Entity) -> Self {
        Draw(Box::new(DrawSettings {
            vertex: Stage { shader, entry: None },
            fragment: Some(Stage { shader, entry: None }),
            bindings: Vec::new(),
            special: None,
            vertices: Vec::new(),
            indices: None,
            range: None,
            instances: None,
            indirect: None,
            primitive: PrimitiveState::default(),
            blends: Vec::new(),
            depth_test: CompareFunction::Less,
            depth_write: true,
            depth_bias: DepthBiasState::default(),
            viewport: None,
        }))
    }

    /// Picks the vertex entry point, where the shader has several.
    pub fn vertex_entry(self, name: impl Into<Cow<'static, str>>) -> Self {
        self.edit(|draw| draw.vertex.entry = Some(name.into()))
    }

    /// Picks the fragment entry point, where the shader has several.
    pub fn fragment_entry(self, name: impl Into<Cow<'static, str>>) -> Self {
        self.edit(|draw| draw.fragment_mut().entry = Some(name.into()))
    }

    /// Takes the fragment stage from another shader. A name that both use is one binding.
    pub fn fragment_shader(self, shader: Entity) -> Self {
        self.edit(|draw| draw.fragment_mut().shader = shader)
    }

    /// Leaves out the fragment stage, as for a shadow map.
    pub fn depth_only(self) -> Self {
        self.edit(|draw| draw.fragment = None)
    }

    /// Binds a buffer, texture, view, import or sampler to a shader variable, in place of
    /// anything bound to it before.
    pub fn bind(self, name: impl Into<Cow<'static, str>>, to: impl Into<View>) -> Self {
        let binding = NamedBinding { name: name.into(), view: to.into(), overwrites: false };
        self.edit(|draw| binding.add_to(&mut draw.bindings))
    }

    /// Sets an `override` or a specialization constant by its name or its id, in each stage that has it.
    pub fn constant(self, name: impl Into<Cow<'static, str>>, value: impl Into<f64>) -> Self {
        self.edit(|draw| {
            _ = Specialization::of(&mut draw.special)
                .constants
                .insert(name.into(), value.into().to_bits())
        })
    }

    /// Adds a buffer of vertices or of instances.
    pub fn vertices(self, vertices: Vertices) -> Self {
        self.edit(|draw| draw.vertices.push(vertices))
    }

    /// Takes the vertices in the order of a buffer of `u32`.
    pub fn indices(self, indices: impl Into<View>) -> Self {
        self.edit(|draw| draw.indices = Some((indices.into(), IndexFormat::Uint32)))
    }

    /// Like [`indices`](Self::indices), from a buffer of `u16`.
    pub fn indices_u16(self, indices: impl Into<View>) -> Self {
        self.edit(|draw| draw.indices = Some((indices.into(), IndexFormat::Uint16)))
    }

    /// Draws this range of the indices, or of the vertices if there are no indices.
    pub fn range(self, range: Range<u32>) -> Self {
        self.edit(|draw| draw.range = Some(range))
    }

    /// Draws this range of instances.
    pub fn instances(self, instances: Range<u32>) -> Self {
        self.edit(|draw| draw.instances = Some(instances))
    }

    /// Takes both ranges from a buffer, and draws once for each set of arguments in it: wgpu's
    /// `DrawIndexedIndirectArgs` if there are indices, and `DrawIndirectArgs` if not.
    ///
    /// A set that runs past a buffer's end draws nothing, and an
    /// [`Event::Fault`](crate::Event::Fault) says so. So does a first instance other than 0, on a
    /// device without `INDIRECT_FIRST_INSTANCE`.
    pub fn indirect(self, arguments: impl Into<View>) -> Self {
        self.edit(|draw| draw.indirect = Some(arguments.into()))
    }

    /// Sets the topology, the winding and the faces to cull.
    pub fn primitive(self, primitive: PrimitiveState) -> Self {
        self.edit(|draw| draw.primitive = primitive)
    }

    /// Blends into the colour target of this `@location`, instead of replacing it. No factor may be
    /// the blend constant.
    pub fn blend(self, location: usize, blend: BlendState) -> Self {
        self.edit(|draw| draw.blends.push((location, blend)))
    }

    /// Sets how a fragment's depth must compare with the target's.
    pub fn depth_test(self, passes_if: CompareFunction) -> Self {
        self.edit(|draw| draw.depth_test = passes_if)
    }

    /// Sets whether fragments that pass write their depth.
    pub fn depth_write(self, writes: bool) -> Self {
        self.edit(|draw| draw.depth_write = writes)
    }

    /// Offsets the depth of triangles.
    pub fn depth_bias(self, bias: DepthBiasState) -> Self {
        self.edit(|draw| draw.depth_bias = bias)
    }

    /// Draws into this rectangle of the targets, as if it were all of them. In an import's viewport, it counts
    /// from the corner of that.
    pub fn viewport(self, [x, y]: [u32; 2], [width, height]: [u32; 2]) -> Self {
        self.edit(|draw| draw.viewport = Some([x, y, width, height]))
    }

    fn edit(mut self, edit: impl FnOnce(&mut DrawSettings)) -> Self {
        edit(&mut self.0);
        self
    }
}

impl DrawSettings {
    fn fragment_mut(&mut self) -> &mut Stage {
        self.fragment.get_or_insert(Stage { shader: self.vertex.shader, entry: None })
    }
}
