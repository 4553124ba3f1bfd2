//! Gives commands and transient textures the names of their entities, for debuggers.

use super::Builder;
use crate::Result;
use crate::components::TextureShape;
use crate::gpu::{Command, GpuBuffer, GpuTexture};
use crate::ir::Step;
use crate::util::Shared;
use bevy_ecs::entity::Entity;
use heddle_graph::Effect;

impl Builder<'_> {
    pub(super) fn labelled(&self, step: &Step, mut command: Command) -> Command {
        match &mut command {
            Command::Nothing => {}
            Command::Callback(callback) => callback.label = Some(self.describe(step)),
            _ => return Command::Labelled(Box::new((self.describe(step), command))),
        }
        command
    }

    /// An image of its own over the same memory, where others of its shape would have shared one.
    pub(super) fn named_texture(
        &mut self,
        entity: Entity,
        heap: &Shared<GpuBuffer>,
        offset: u64,
        shape: TextureShape,
    ) -> Result<Shared<GpuTexture>> {
        let key = (heap.clone(), offset, shape, self.label(entity));
        self.caches
            .named_textures
            .get_or_try(key, |(.., name)| self.gpu.place_named_texture(shape, heap, offset, name))
    }

    /// Transients share objects, so a pass's label is where their names can go: `blur (a → b)`.
    pub(super) fn describe(&self, step: &Step) -> Box<str> {
        const MOST_LISTED: usize = 8;
        let pass = step.pass;
        let mut sides = [Vec::new(), Vec::new()];
        step.op.each_access(|region, _, effect| {
            let entity = self.lowered.resources[region.resource].entity;
            let side = &mut sides[usize::from(effect != Effect::Read)];
            if entity != pass && side.len() < MOST_LISTED && !side.contains(&entity) {
                side.push(entity);
            }
        });
        let [reads, writes] = sides.map(|side| {
            side.into_iter().map(|entity| self.label(entity)).collect::<Vec<_>>().join(", ")
        });
        format!("{} ({})", self.label(pass), format!("{reads} → {writes}").trim()).into()
    }

    /// Drivers take text that ends at its first zero.
    pub(super) fn label(&self, entity: Entity) -> String {
        self.scene.title(entity).replace('\0', "\u{FFFD}")
    }
}
