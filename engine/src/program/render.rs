//! Turns a render pass into a command. Bundles of draws that haven't changed or moved keep their chunks.

use super::commands::Places;
use super::{Builder, Program};
use crate::Result;
use crate::gpu::*;
use crate::ir::{Bundle, DrawCall, Region, Render, Shown, Whereabouts};
use crate::util::{Shared, Unowned, lock};
use heddle_graph::StepHandle;

/// A bundle, where its resources are, and the draws that are left out.
pub(super) type ChunkKey = (Unowned<Bundle>, Whereabouts, Option<Unowned<Vec<bool>>>);

impl Builder<'_> {
    pub(super) fn render(
        &mut self,
        program: &Program,
        handle: StepHandle,
        render: &Render,
    ) -> Result<RenderCommand> {
        puffin::profile_function!();
        let (lowered, places) = (self.lowered, program.places(self.lowered));
        let mut targets = render.targets.map(|region| match places.place(region) {
            Place::Texture(texels) => texels,
            Place::Buffer(_) => unreachable!("targets are textures"),
        });
        let mut plain = targets.clone();
        plain.attachments_mut().for_each(Attachment::load);
        let framebuffer =
            self.caches.framebuffers.get_or_try(plain, |it| Framebuffer::new(self.gpu, it))?;

        let is_last_use = |&Region { resource, .. }: &Region| {
            let is_heddles = lowered.resources[resource].is_transient()
                && !lowered.resources[resource].is_dedicated;
            is_heddles && lowered.plan.last_user(&lowered.order, resource) == Some(handle)
        };
        for (attachment, named) in targets.attachments_mut().zip(render.targets.attachments()) {
            if attachment.stored == Stored::Kept && is_last_use(&named.target) {
                attachment.stored = Stored::Discarded;
            }
        }
        let shown = render
            .bundles
            .iter()
            .filter(|it| it.hidden.as_ref().is_none_or(|it| it.contains(&false)));
        let chunks = shown.map(|it| self.chunk(places, it)).collect::<Result<_>>()?;
        let label = self.gpu.labels.then(|| self.describe(lowered.step(handle)));
        RenderCommand::new(self.gpu, (targets, framebuffer), chunks, label)
    }

    fn chunk(
        &mut self,
        places: Places,
        Shown { bundle, hidden }: &Shown,
    ) -> Result<Shared<DrawChunk>> {
        let whereabouts = bundle.movable.iter().map(|it| places.whereabouts(it.0)).collect();
        let key = (bundle.downgrade(), whereabouts, hidden.as_ref().map(Shared::downgrade));
        if let Some(chunk) = self.caches.draws.get(&key) {
            return Ok(chunk);
        }
        self.caches.has_new_draws = true;
        if let Some(hidden) = hidden {
            let whole = self.chunk(places, &Shown { bundle: bundle.clone(), hidden: None })?;
            return self
                .caches
                .draws
                .get_or_try(key, |_| DrawChunk::without(self.gpu, whole, hidden));
        }
        let draws =
            bundle.draws.iter().map(|draw| self.draw(places, draw)).collect::<Result<_>>()?;
        self.caches.draws.get_or_try(key, |_| DrawChunk::new(self.gpu, draws))
    }

    fn draw(&mut self, places: Places, draw: &DrawCall) -> Result<Shared<DrawCommand>> {
        if let Some(command) = draw.commands.fixed.get() {
            return Ok(command.clone());
        }
        let movable = draw.regions().filter(|it| self.lowered.resources[it.resource].can_move());
        let whereabouts: Whereabouts = movable.map(|it| places.whereabouts(it.resource)).collect();
        // A command owns its objects, so while it lives no other object has one of their addresses.
        let mut known = lock(&draw.commands.moved);
        if let Some(command) =
            known.iter().filter(|it| it.0 == whereabouts).find_map(|it| it.1.upgrade())
        {
            return Ok(command);
        }
        let slice = |&index: &usize| {
            places.slice(draw.call.inputs[index].region().expect("geometry is in resources"))
        };
        let label = self.gpu.labels.then(|| self.label(draw.pass).into());
        let bindings = self.bindings(places, &draw.call)?;
        let command =
            Shared::new(DrawCommand::new(self.gpu, bindings, draw.geometry.map(slice), label)?);
        if whereabouts.is_empty() {
            return Ok(draw.commands.fixed.get_or_init(|| command).clone());
        }
        known.retain(|it| !it.1.is_gone());
        known.push((whereabouts, command.downgrade()));
        Ok(command)
    }
}
