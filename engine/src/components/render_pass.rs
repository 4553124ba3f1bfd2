use super::View;
use bevy_ecs::component::Component;

/// A pass that draws into textures, which are called its *targets*. Its [`Passes`](crate::Passes)
/// are [`Draw`](crate::Draw)s, and groups of draws.
///
/// The draws inherit the render pass's [`Params`](crate::Params), so you can set a camera once for
/// all of them.
///
/// ```
/// # use heddle::*;
/// # let [shader, samples, picture, depth] = [Entity::PLACEHOLDER; 4];
/// let pass = (
///     RenderPass::new().clear_color(samples, [0.0; 4]).resolve(samples, picture).clear_depth(depth, 1.0),
///     passes![Draw::new(shader)],
/// );
/// ```
///
/// # Rules
///
/// - Each target is one layer of one mip level, unless the pass is [`multiview`](Self::multiview).
///   All targets must have the same size and sample count. While they are empty, the pass is
///   skipped.
/// - A draw can't bind a target that its own render pass writes, so copy the target first. A draw
///   may sample a [`read_only_depth`](Self::read_only_depth) target.
/// - A draw sees what earlier draws stored in buffers and storage textures. To ensure that, Heddle
///   splits the render pass wherever a draw shares a writable buffer or a storage texture with an
///   earlier draw.
/// - A draw that has a fault or waits for a shader is [left out](crate::Optional). If it is in a
///   group within the render pass, that whole group is left out. The other draws still run.
/// - If that leaves nothing at all to draw into a [`Texture`](crate::Texture) that isn't
///   transient, the texture is not cleared either, and keeps its old contents.
///
/// # What wgpu has and Heddle lacks
///
/// A [`Callback`](crate::Callback) can use any of these features. Most also have an alternative:
///
/// - **A slice of a 3D texture as a target.** Heddle orders passes by whole mip levels of a 3D
///   texture, so a pass for each slice would have to wait for the previous one. Write the texture
///   with a dispatch, or draw into an array and copy its layers as boxes.
/// - **Gaps among the colour targets.** Renumber the shader's outputs instead.
/// - **Multiview into layers that aren't consecutive.** A [`View`] is one range of layers, so use
///   a render pass for each range.
/// - **Read-only depth with writable stencil, or the reverse.** Heddle tracks a texture's depth
///   and stencil together. Use [`depth`](Self::depth) with
///   [`Draw::depth_write`](crate::Draw::depth_write) set to false, and sample a copy.
/// - **A viewport at fractions of a texel.** A draw's viewport lies within a camera's, which is in
///   whole texels. Offset the positions in the shader instead.
/// - **Pipeline statistics queries.** They serve only for profiling, and only some back ends have
///   them.
#[derive(Component, Clone, Debug, Default)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::redefined)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
#[component(map_entities)]
#[must_use]
pub struct RenderPass {
    pub(crate) colors: Vec<(View, Option<[f64; 4]>)>,
    pub(crate) resolves: Vec<[View; 2]>,
    pub(crate) depth: Option<Box<DepthTarget>>,
    pub(crate) is_multiview: bool,
}

/// A target with depth, stencil or both, and what each is cleared to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DepthTarget {
    pub view: View,
    pub depth: Option<f32>,
    pub stencil: Option<u8>,
    pub is_read_only: bool,
}

impl RenderPass {
    /// A pass with no targets yet.
    pub fn new() -> Self {
        RenderPass::default()
    }

    /// Adds a colour target, for the fragment shader's next `@location`. Draws go on top of the
    /// target's current contents. A transient that nothing has written starts as zeros.
    pub fn color(mut self, target: impl Into<View>) -> Self {
        self.colors.push((target.into(), None));
        self
    }

    /// Like [`color`](Self::color), and first fills the target.
    pub fn clear_color(mut self, target: impl Into<View>, rgba: [f64; 4]) -> Self {
        self.colors.push((target.into(), Some(rgba)));
        self
    }

    /// After the last draw, averages the samples of one of the colour targets into `to`.
    pub fn resolve(mut self, color: impl Into<View>, to: impl Into<View>) -> Self {
        self.resolves.push([color.into(), to.into()]);
        self
    }

    /// Sets the depth or stencil target, and keeps its current contents for draws to test against.
    ///
    /// A depth test against a transient that nothing has written is an error, so use
    /// [`clear_depth`](Self::clear_depth) there. Stencil values that nothing has written are zero.
    pub fn depth(self, target: impl Into<View>) -> Self {
        self.with_depth(target.into(), |it| it.depth = None)
    }

    /// Like [`depth`](Self::depth), and first fills the target's depth with a value from 0 to 1.
    pub fn clear_depth(self, target: impl Into<View>, depth: f32) -> Self {
        self.with_depth(target.into(), |it| it.depth = Some(depth))
    }

    /// Like [`depth`](Self::depth), and first fills the target's stencil values. To clear both, call
    /// this and [`clear_depth`](Self::clear_depth) with the same target.
    pub fn clear_stencil(self, target: impl Into<View>, stencil: u8) -> Self {
        self.with_depth(target.into(), |it| it.stencil = Some(stencil))
    }

    /// Like [`depth`](Self::depth), but the draws only test against the target, and so may also sample it.
    pub fn read_only_depth(self, target: impl Into<View>) -> Self {
        self.with_depth(target.into(), |it| {
            (it.depth, it.stencil, it.is_read_only) = (None, None, true)
        })
    }

    /// Lets each target have several layers, and makes each draw once for every layer. Shaders get the
    /// layer's number as `@builtin(view_index)`. It needs the device feature `MULTIVIEW`.
    pub fn multiview(self) -> Self {
        RenderPass { is_multiview: true, ..self }
    }

    fn with_depth(mut self, view: View, edit: impl FnOnce(&mut DepthTarget)) -> Self {
        let same = self.depth.take().filter(|old| old.view == view && !old.is_read_only);
        let new =
            || Box::new(DepthTarget { view, depth: None, stencil: None, is_read_only: false });
        edit(self.depth.insert(same.unwrap_or_else(new)));
        self
    }
}
