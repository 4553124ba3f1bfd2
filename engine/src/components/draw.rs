use super::{NamedBinding, Size, Specialization, Vertices, View, element_name};
use bevy_ecs::{component::Component, entity::Entity};
use heddle_graph::Effect;
use std::{borrow::Cow, ops::Range, sync::Arc};
use wgpu::{
    BlendState, ColorWrites, CompareFunction, DepthBiasState, IndexFormat, PrimitiveState,
    StencilState,
};

/// One draw call in a [`RenderPass`](crate::RenderPass).
///
/// Bindings and [`Params`](crate::Params) work as they do for a [`Dispatch`](crate::Dispatch), and
/// serve both shader stages. Vertices, indices and indirect arguments may be in any buffer,
/// including a transient that a dispatch has just written.
///
/// ```
/// # use heddle::{*, wgpu::VertexFormat::Float32x3};
/// # let [shader, mesh, triangles, camera] = [Entity::PLACEHOLDER; 4];
/// let draw = Draw::new(shader)
///     .vertices(Vertices::new(mesh).attribute("position", Float32x3).attribute("normal", Float32x3))
///     .indices(triangles)
///     .bind("camera", camera);
/// ```
///
/// # Defaults
///
/// - The draw makes triangles from all of its indices. With no indices, it uses all of its
///   vertices. With no vertex buffer either, it draws one triangle.
/// - It draws one instance for each element of its instance buffers, or one instance if it has
///   none.
/// - If there is a depth target, a fragment passes when its depth is less than the target's, and
///   its depth is then written.
///
/// A draw with zero vertices or zero instances is skipped.
///
/// # Cost
///
/// Consecutive draws are recorded in chunks of about 500. Later frames reuse each chunk, as Vulkan
/// commands on the Vulkan executor and as a render bundle on the portable one.
///
/// A chunk is recorded again when one of its draws is added, removed, edited, or switched on or
/// off, or when `Params` that fill immediates change. No draw is recorded when only `Params` that
/// fill uniforms change, or when a target is a different texture, such as the next image of a
/// swapchain.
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
    pub reached: Vec<(View, Effect)>,
    /// With these, `vertex` is a mesh stage.
    pub meshes: Option<Box<Meshes>>,
    pub special: Option<Arc<Specialization>>,
    pub vertices: Vec<Vertices>,
    pub indices: Option<(View, IndexFormat)>,
    pub range: Option<Range<u32>>,
    pub instances: Option<Range<u32>>,
    pub base_vertex: i32,
    pub indirect: Option<View>,
    pub count: Option<View>,
    pub occlusion: Option<View>,
    pub primitive: PrimitiveState,
    pub blends: Vec<(usize, BlendState)>,
    pub blend_constant: [f32; 4],
    pub write_masks: Vec<(usize, ColorWrites)>,
    pub depth_test: CompareFunction,
    pub depth_write: Option<bool>,
    pub depth_bias: DepthBiasState,
    pub depth_range: [f32; 2],
    pub stencil: StencilState,
    pub stencil_reference: u32,
    pub sample_mask: u64,
    pub alpha_to_coverage: bool,
    pub viewport: Option<[u32; 4]>,
    pub scissor: Option<[u32; 4]>,
}

/// What a draw with a mesh shader has in place of vertices.
#[derive(Clone, Debug, Default)]
pub(crate) struct Meshes {
    pub size: Size,
    pub task_entry: Option<Cow<'static, str>>,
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
            reached: Vec::new(),
            meshes: None,
            special: None,
            vertices: Vec::new(),
            indices: None,
            range: None,
            instances: None,
            base_vertex: 0,
            indirect: None,
            count: None,
            occlusion: None,
            primitive: PrimitiveState::default(),
            blends: Vec::new(),
            blend_constant: [0.0; 4],
            write_masks: Vec::new(),
            depth_test: CompareFunction::Less,
            depth_write: None,
            depth_bias: DepthBiasState::default(),
            depth_range: [0.0, 1.0],
            stencil: StencilState::default(),
            stencil_reference: 0,
            sample_mask: u64::MAX,
            alpha_to_coverage: false,
            viewport: None,
            scissor: None,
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

    /// Takes the fragment stage from another shader. If both shaders have a variable with the same
    /// name, one binding serves both.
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

    /// Binds each element of an array of bindings.
    pub fn bind_array(self, name: &str, to: impl IntoIterator<Item: Into<View>>) -> Self {
        to.into_iter()
            .enumerate()
            .fold(self, |draw, (index, view)| draw.bind(element_name(name, index), view))
    }

    /// As for [a dispatch](crate::Dispatch::reads_by_address).
    pub fn reads_by_address(self, buffer: impl Into<View>) -> Self {
        self.edit(|draw| draw.reached.push((buffer.into(), Effect::Read)))
    }

    /// As for [a dispatch](crate::Dispatch::writes_by_address).
    pub fn writes_by_address(self, buffer: impl Into<View>) -> Self {
        self.edit(|draw| draw.reached.push((buffer.into(), Effect::Update)))
    }

    /// Draws with the WGSL shader's `@mesh` entry point instead of vertices, and runs this many
    /// workgroups. If that entry point takes a payload, the shader's `@task` entry point runs
    /// first, and `groups` counts task workgroups.
    ///
    /// The shader decides the topology. Bindings, parameters, raster state and conditions work as
    /// for any draw.
    ///
    /// The device needs the feature `EXPERIMENTAL_MESH_SHADER`. Without it, the draw is an
    /// [`ErrorKind::Unsupported`](crate::ErrorKind::Unsupported) error. A task or mesh stage may
    /// use 28,672 bytes of workgroup memory, including its payload and its outputs.
    pub fn mesh_groups(self, groups: [u32; 3]) -> Self {
        self.edit(|draw| draw.meshes.get_or_insert_default().size = Size::Groups(groups))
    }

    /// Like [`mesh_groups`](Self::mesh_groups), with the counts taken from three `u32` in a buffer. If they are over the
    /// device's limits, nothing is drawn and an [`Event::Fault`](crate::Event::Fault) says so.
    pub fn mesh_indirect(self, counts: impl Into<View>) -> Self {
        self.edit(|draw| {
            draw.meshes.get_or_insert_default().size = Size::IndirectGroups(counts.into())
        })
    }

    /// Picks the mesh entry point, where the shader has several.
    pub fn mesh_entry(self, name: impl Into<Cow<'static, str>>) -> Self {
        self.vertex_entry(name).edit(|draw| _ = draw.meshes.get_or_insert_default())
    }

    /// Picks the task entry point, where the shader has several.
    pub fn task_entry(self, name: impl Into<Cow<'static, str>>) -> Self {
        self.edit(|draw| draw.meshes.get_or_insert_default().task_entry = Some(name.into()))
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

    /// Adds this to each index, so that several meshes can share one buffer of vertices.
    pub fn base_vertex(self, base: i32) -> Self {
        self.edit(|draw| draw.base_vertex = base)
    }

    /// Draws this range of instances.
    pub fn instances(self, instances: Range<u32>) -> Self {
        self.edit(|draw| draw.instances = Some(instances))
    }

    /// Takes the vertex and instance ranges from a buffer, and draws once for each set of
    /// arguments in that buffer. A set is wgpu's `DrawIndexedIndirectArgs` if the draw has
    /// indices, and `DrawIndirectArgs` if not. The buffer may hold up to 1,048,576 sets.
    ///
    /// The GPU checks the arguments. A set that runs past the end of a buffer draws nothing, and
    /// is reported as an [`Event::Fault`](crate::Event::Fault). The same happens if its first
    /// instance is not 0 and the device lacks `INDIRECT_FIRST_INSTANCE`.
    ///
    /// GL and Debian 12's lavapipe can't offset the indices of an indirect draw. On those, it is
    /// an error if the indices are a view that starts at an offset.
    pub fn indirect(self, arguments: impl Into<View>) -> Self {
        self.edit(|draw| (draw.indirect, draw.count) = (Some(arguments.into()), None))
    }

    /// Like [`indirect`](Self::indirect), but uses only as many sets of arguments as the first `u32` of
    /// `count` says. It works on every device, and is quicker with the feature `MULTI_DRAW_INDIRECT_COUNT`.
    pub fn indirect_count(self, arguments: impl Into<View>, count: impl Into<View>) -> Self {
        self.indirect(arguments).edit(|draw| draw.count = Some(count.into()))
    }

    /// Writes a `u64` to these 8 bytes of a buffer: zero if none of the draw's samples passed the depth
    /// and stencil tests, and some other number if any did. Later draws and passes can read it.
    pub fn occlusion(self, result: impl Into<View>) -> Self {
        self.edit(|draw| draw.occlusion = Some(result.into()))
    }

    /// Sets the topology, the winding, the faces to cull, the polygon mode, and whether depth is
    /// clamped instead of clipped.
    pub fn primitive(self, primitive: PrimitiveState) -> Self {
        self.edit(|draw| draw.primitive = primitive)
    }

    /// Blends into the colour target of this `@location`, instead of replacing it.
    pub fn blend(self, location: usize, blend: BlendState) -> Self {
        self.edit(|draw| draw.blends.push((location, blend)))
    }

    /// Sets the colour that the blend factor `Constant` stands for. It starts at zero.
    pub fn blend_constant(self, rgba: [f32; 4]) -> Self {
        self.edit(|draw| draw.blend_constant = rgba)
    }

    /// Writes only these channels of the colour target of this `@location`.
    pub fn write_mask(self, location: usize, channels: ColorWrites) -> Self {
        self.edit(|draw| draw.write_masks.push((location, channels)))
    }

    /// Sets how a fragment's depth must compare with the target's.
    pub fn depth_test(self, passes_if: CompareFunction) -> Self {
        self.edit(|draw| draw.depth_test = passes_if)
    }

    /// Sets whether fragments that pass write their depth. By default they do, unless the target is read-only.
    pub fn depth_write(self, writes: bool) -> Self {
        self.edit(|draw| draw.depth_write = Some(writes))
    }

    /// Offsets the depth of triangles.
    pub fn depth_bias(self, bias: DepthBiasState) -> Self {
        self.edit(|draw| draw.depth_bias = bias)
    }

    /// Maps depths from 0 to 1 onto the range from `near` to `far`, which must both lie within 0
    /// to 1. `near` can't be greater than `far`.
    pub fn depth_range(self, near: f32, far: f32) -> Self {
        self.edit(|draw| draw.depth_range = [near, far])
    }

    /// Sets how the draw tests and updates the target's stencil values. Draws that differ only in
    /// `reference` share a pipeline.
    pub fn stencil(self, state: StencilState, reference: u8) -> Self {
        self.edit(|draw| (draw.stencil, draw.stencil_reference) = (state, reference.into()))
    }

    /// Sets whether the alpha of the first colour output decides how many of each texel's samples
    /// are covered.
    pub fn alpha_to_coverage(self, is_on: bool) -> Self {
        self.edit(|draw| draw.alpha_to_coverage = is_on)
    }

    /// Draws only into the samples whose bits are set.
    pub fn sample_mask(self, mask: u64) -> Self {
        self.edit(|draw| draw.sample_mask = mask)
    }

    /// Leaves out the fragments outside this rectangle, which is measured as a [viewport](Self::viewport) is.
    /// It may reach past the targets' edges.
    pub fn scissor(self, [x, y]: [u32; 2], [width, height]: [u32; 2]) -> Self {
        self.edit(|draw| draw.scissor = Some([x, y, width, height]))
    }

    /// Draws into this rectangle of the targets, as if the rectangle were the whole target. If the
    /// target is an import that was supplied with a viewport of its own, the position counts from
    /// the corner of that viewport.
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
