//! Gets a compute result into a texture that can only be drawn into.

use bevy::ecs::{lifecycle::HookContext, world::DeferredWorld};
use bevy::prelude::*;
use heddle::{Draw, PassOf, RenderPass, View};

/// A pass that draws one texture over another, such as a camera's colour.
/// It converts between float and normalized formats, and takes the nearest texel.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = expand, on_discard = collapse)]
pub struct Blit {
    #[entities]
    src: View,
    #[entities]
    dst: View,
}

impl Blit {
    /// Draws `src` over all of `dst`.
    pub fn new(src: impl Into<View>, dst: impl Into<View>) -> Self {
        Blit { src: src.into(), dst: dst.into() }
    }
}

fn expand(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    world.commands().queue(move |world: &mut World| {
        let Some(&Blit { src, dst }) = world.get(entity) else { return };
        // A clone comes with a copy of the draw.
        world.entity_mut(entity).despawn_related::<heddle::Passes>();
        let name = world.get::<Name>(entity).cloned().unwrap_or(Name::new("Blit"));
        let draw = world.spawn((name, PassOf(entity))).id();
        let shader =
            world.spawn((heddle::Shader::wgsl(include_str!("blit.wgsl")), ChildOf(draw))).id();
        world.entity_mut(draw).insert(Draw::new(shader).bind("src", src));
        world.entity_mut(entity).insert(RenderPass::new().color(dst));
    });
}

fn collapse(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    world.commands().queue(move |world: &mut World| {
        if let Ok(mut pass) = world.get_entity_mut(entity) {
            pass.remove::<RenderPass>().despawn_related::<heddle::Passes>();
        }
    });
}
