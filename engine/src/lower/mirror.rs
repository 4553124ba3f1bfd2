//! Gives an imported range a buffer of its own, where some pass can't use it in place.
//!
//! A frame then starts by copying the range into that *mirror*. If it may write the mirror, it ends by copying it back.

use super::check::usages_for;
use super::{Context, Lowering};
use crate::Result;
use crate::capabilities::Capabilities;
use crate::gpu::{Command, Object, Pitch, Transfer};
use crate::ir::{Checked, Op, Step};
use heddle_graph::{Effect, Lane, Usage};

/// No device needs an offset to be a multiple of more than this.
const MOST_ALIGNMENT: u64 = 256;

/// The same for a copy to or from a texture, which must start at a whole texel or block.
const BLOCK_ALIGNMENT: u32 = 16;

/// What decides the uses that a range can have in place.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Fit {
    /// The largest power of two that its offset is a multiple of, up to the most that matters.
    alignment: u32,
    starts_buffer: bool,
    usages: wgpu::BufferUsages,
}

impl Fit {
    /// That of an object which is a range.
    pub fn of(object: &Object) -> Option<Fit> {
        let Object::Buffer(buffer) = object else { return None };
        let start = buffer.range.as_ref()?.start;
        let alignment = 1 << (start | MOST_ALIGNMENT).trailing_zeros();
        Some(Fit { alignment, starts_buffer: start == 0, usages: buffer.wgpu.usage() })
    }

    /// `has_others` is whether the step uses another range too.
    fn suits(
        self,
        (step, has_others): (&Step, bool),
        usage: Usage,
        effect: Effect,
        caps: &Capabilities,
    ) -> bool {
        let alignment = match usage {
            Usage::Uniform => caps.limits.min_uniform_buffer_offset_alignment,
            Usage::ShaderRead | Usage::ShaderWrite => {
                caps.limits.min_storage_buffer_offset_alignment
            }
            Usage::CopySource | Usage::CopyTarget => BLOCK_ALIGNMENT,
            Usage::Index if caps.ignores_index_offset && !self.starts_buffer => return false,
            _ => 4,
        };
        let conflicts = match step.op {
            // A callback gets whole objects.
            Op::Callback(..) => true,
            // wgpu refuses to write one range of a buffer and use another in one command, or in one render pass.
            _ => {
                step.lane == Lane::Tracked
                    && effect.writes()
                    && (has_others || matches!(step.op, Op::Draw(_)))
            }
        };
        !conflicts
            && self.alignment >= alignment
            && self.usages.contains(usages_for(usage, false).0)
    }
}

impl Lowering {
    /// Makes the mirrors that a pass needs. Each stays for as long as its range is checked as the same.
    pub(super) fn mirror_ranges(&mut self, checked: &Checked, context: &Context) -> Result<()> {
        let resources = &mut self.out.resources;
        for &id in &checked.resources {
            // What already has a mirror may have that as its object.
            let range = resources[id].object.as_ref().filter(|_| resources[id].mirror.is_none());
            let Some(fit) = range.and_then(Fit::of) else { continue };
            let mut suits = true;
            for step in &checked.steps {
                let mut has_others = false;
                step.op.each_access(|region, _, _| {
                    let import = context.imports.get(resources[region.resource].entity);
                    has_others |= region.resource != id && import.is_some_and(Object::is_range);
                });
                step.op.each_access(|region, usage, effect| {
                    suits &= region.resource != id
                        || fit.suits((step, has_others), usage, effect, &context.gpu.caps)
                });
            }
            if !suits {
                let mirror = context.gpu.create_buffer(resources[id].desc.bytes(), "mirror")?;
                resources[id].mirror = Some(Object::Buffer(mirror));
            }
        }
        Ok(())
    }

    /// The copies that go before the frame's passes, and those that go after them.
    pub fn mirror_copies(&self) -> [Vec<Command>; 2] {
        let copy = |from: &Object, to: &Object| {
            Command::Transfer(Box::new(Transfer::Copy {
                from: from.whole(),
                to: to.whole(),
                pitch: Pitch::Tight,
            }))
        };
        let ([mut before, mut after], plan): ([Vec<_>; 2], _) =
            (Default::default(), &self.out.plan);
        for &(id, ref range) in &self.volatile.mirrored {
            let mirror = self.out.resources[id].mirror.as_ref().expect("it was listed for that");
            before.extend(plan.users(id).next().map(|_| copy(range, mirror)));
            after.extend(plan.writers(id).next().map(|_| copy(mirror, range)));
        }
        [before, after]
    }
}
