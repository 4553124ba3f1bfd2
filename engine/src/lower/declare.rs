//! Describes the steps that will run to the planner.

use super::Lowerer;
use crate::Result;
use crate::gpu::size_class;
use crate::ir::{Class, Op, Source};
use crate::scene::ResourceDesc;
use heddle_graph::{Access, Frame, Lane, Resource};

impl Lowerer<'_> {
    pub(super) fn declare(&mut self, poison: bool) -> Result<Frame> {
        puffin::profile_function!();
        let is_zeroed = super::zeroing::zeroed_transients(&self.out);
        let passes = &self.out.passes;
        self.out.steps.retain(|step| !passes[step.pass as usize].held);
        if self.out.has_swaps {
            super::swap::rename(&mut self.out);
        }
        if self.out.passes.iter().any(|pass| pass.within.is_some()) {
            super::gather::draws(&mut self.out);
        }
        self.add_fills(is_zeroed, poison)?;

        let mut frame = Frame::with_capacity(self.out.steps.len(), self.out.resources.len());
        self.declare_resources(&mut frame);
        let mut accesses = Vec::new();
        for step in &self.out.steps {
            step.op.each_access(&self.out.inputs, |region, usage, effect| {
                self.resource(region).desc.each_range(&region.subrange, |range| {
                    accesses.push(Access::new(region.resource, range, usage, effect))
                });
            });
            if let Op::Render(_) = step.op {
                // Most of a pass's draws share what they use.
                let mut seen = rustc_hash::FxHashSet::default();
                accesses.retain(|access| seen.insert(access.clone()));
            }
            let pass = frame.add_pass(step.lane, accesses.drain(..));
            if matches!(step.op, Op::Download(_) | Op::Callback { .. }) {
                frame.keep(pass);
            }
        }
        Ok(frame)
    }

    fn declare_resources(&mut self, frame: &mut Frame) {
        let mut classes = rustc_hash::FxHashMap::default();
        for resource in &self.out.resources {
            let is_lent = self.out.lent.contains(&resource.entity);
            let mut pooled = |class| {
                let index = *classes.entry(class).or_insert_with(|| {
                    self.out.classes.push(class);
                    self.out.classes.len() as u32 - 1
                });
                Resource::pooled(
                    index,
                    if let Class::Buffer(bytes) = class { bytes } else { resource.desc.bytes() },
                )
            };
            self.out.has_textures |= matches!(resource.desc, ResourceDesc::Texture { .. });
            frame.add_resource(match (&resource.source, resource.desc) {
                (Source::Transient(_), ResourceDesc::Buffer { bytes, .. }) if is_lent => {
                    pooled(Class::Buffer(size_class(bytes, self.caps.max_buffer_bytes())))
                }
                (Source::Transient(_), ResourceDesc::Buffer { bytes, .. }) => {
                    Resource::buffer(bytes).transient()
                }
                (Source::Transient(_), ResourceDesc::Texture { shape, .. }) if is_lent => {
                    pooled(Class::Texture(shape, Lane::Tracked))
                }
                (Source::Transient(_), ResourceDesc::Texture { shape, .. }) => {
                    match self.store.gpu.placement_needs(shape) {
                        Some((bytes, alignment)) => Resource::placed(bytes, alignment),
                        None => pooled(Class::Texture(shape, Lane::Raw)),
                    }
                }
                // A lasting resource's size means nothing to a plan, so resizing one needs no new plan.
                _ => Resource::buffer(0),
            });
        }
    }
}
