use super::View;
use bevy_ecs::component::Component;

/// A pass that draws into textures. Its [`Passes`](crate::Passes) are [`Draw`](crate::Draw)s, and
/// groups of them.
///
/// Each target is one layer of one mip level, and all have the same size and sample count. While
/// they are empty, the pass is skipped. No draw can bind a target that its own pass writes.
///
/// Its draws inherit its [`Params`](crate::Params), so a camera is set once.
///
/// ```
/// # use heddle::*;
/// # let [shader, samples, picture, depth] = [Entity::PLACEHOLDER; 4];
/// let pass = (
///     RenderPass::new().clear_color(samples, [0.0; 4]).resolve(samples, picture).clear_depth(depth, 1.0),
///     passes![Draw::new(shader)],
/// );
/// ```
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

    /// Adds the colour target of the next `@location`, to draw over what it holds. A transient
    /// that nothing has written holds zeros.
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

    /// Sets the target with depth, stencil or both, to test against what it holds. A depth test against
    /// a transient that nothing has written is an error. Stencil that nothing has written is zero.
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
