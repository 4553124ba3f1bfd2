use super::View;
use bevy_ecs::component::Component;

/// A pass that draws into textures. Its [`Passes`](crate::Passes) are [`Draw`](crate::Draw)s, and
/// groups of them.
///
/// Each target is one layer of one mip level, and all have the same size and sample count. While
/// they are empty, the pass is skipped. No draw can bind a target of its own pass.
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
    pub(crate) depth: Option<Box<(View, Option<f32>)>>,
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

    /// Sets the depth target, to test against what it holds. A test against a transient that nothing
    /// has written is an error.
    pub fn depth(self, target: impl Into<View>) -> Self {
        RenderPass { depth: Some(Box::new((target.into(), None))), ..self }
    }

    /// Like [`depth`](Self::depth), and first fills the target with a value from 0 to 1.
    pub fn clear_depth(self, target: impl Into<View>, depth: f32) -> Self {
        RenderPass { depth: Some(Box::new((target.into(), Some(depth)))), ..self }
    }
}
