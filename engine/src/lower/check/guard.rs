//! Puts a small kernel in front of each indirect dispatch or draw, to check its counts on the GPU.

use super::geometry::Reach;
use super::{Checker, Inputs};
use crate::components::{DrawSettings, View};
use crate::error::fault;
use crate::gpu::Counts;
use crate::ir::{DispatchSize, Input, Region, Want};
use crate::scene::{Node, Subrange};
use crate::shader::{EntryKey, Interface};
use crate::{Error, Result};
use heddle_graph::{Effect, Usage};
use std::ops::Range;

const MAX_INDIRECT_DRAWS: u64 = 1 << 20;

const DISPATCH_GUARD: &str = include_str!("guard.wgsl");
const DRAW_GUARD: &str = include_str!("draw_guard.wgsl");

/// What a buffer holds the number of.
#[derive(Clone, Copy)]
pub(super) enum Counted {
    Groups,
    /// With how many are in a workgroup.
    Threads(u32),
    /// With the most workgroups along a side, and in all.
    MeshGroups([u32; 2]),
}

/// The fault in a verdict, if there is one.
pub(crate) fn over_limit(verdict: &[u8], limit: u32) -> Option<Error> {
    match bytemuck::pod_read_unaligned::<[u32; 4]>(&verdict[..16]) {
        [.., 0] => None,
        [x, y, z, 1] => Some(
            fault!(Limit, "it didn't run: the GPU asked for {x}×{y}×{z} workgroups, and the limit is {limit} a side")
                .help("give `indirect_threads` a thread count, which may be larger"),
        ),
        [x, y, z, 3] => Some(fault!(Limit, "it drew nothing: the GPU asked for {x}×{y}×{z} workgroups, which is over the device's limits")),
        [draw, items, instances, _] => Some(
            fault!(Limit, "its draw {draw}, of {items} vertices and {instances} instances, was left out: it runs past the end of a buffer")
                .help("check the first and the count of each; a first instance also needs INDIRECT_FIRST_INSTANCE"),
        ),
    }
}

impl Checker<'_> {
    /// Returns the launch that reads the checked counts, and its grid if it is folded; or nothing
    /// if the counts are empty.
    pub(super) fn guard(
        &mut self,
        node: &Node,
        counts: View,
        counted: Counted,
        interface: &Interface,
        inputs: &[Input],
    ) -> Result<Option<(DispatchSize, Option<Input>)>> {
        let (threads_per_group, [side, total]) = match counted {
            Counted::Groups => (None, [self.caps.max_groups(), 0]),
            Counted::Threads(per_group) => (Some(per_group), [self.caps.max_groups(), 0]),
            Counted::MeshGroups(limits) => (None, limits),
        };
        let needed = if threads_per_group.is_some() { 4 } else { 12 };
        let Some((counts, range)) = self.counts(counts, needed)? else { return Ok(None) };
        let counts =
            Region { subrange: Subrange::Bytes(range.start..range.start + needed), ..counts };
        self.check_not_writable(&counts, "indirect counts", interface, inputs)?;
        let request = [0, threads_per_group.unwrap_or(0), side, total];
        let checked = self.launch_guard(node, DISPATCH_GUARD, request, (counts, None), 32)?;
        let field = |range| Region { resource: checked.resource, subrange: Subrange::Bytes(range) };
        let grid =
            threads_per_group.map(|_| Input::Region(field(0..16), Usage::Uniform, Effect::Read));
        Ok(Some((DispatchSize::Indirect(field(16..28)), grid)))
    }

    /// Adds the checked arguments to `inputs`. Gives nothing if they or their count are empty.
    pub(super) fn guard_draws(
        &mut self,
        node: &Node,
        draw: &DrawSettings,
        arguments: View,
        reach: Reach,
        interface: &Interface,
        inputs: &mut Inputs,
    ) -> Result<Option<Counts<usize>>> {
        let is_indexed = draw.indices.is_some();
        let each = if is_indexed { 20 } else { 16 };
        let Some((arguments, range)) = self.counts(arguments, each)? else { return Ok(None) };
        let (bytes, name) = (range.end - range.start, || self.label(&arguments));
        if !bytes.is_multiple_of(each) {
            return Err(fault!(
                Size,
                "each of its draws takes {each} bytes, and {} has {bytes}",
                name()
            ));
        }
        let draws = bytes / each;
        if draws > MAX_INDIRECT_DRAWS {
            return Err(fault!(
                Limit,
                "{} holds {draws} draws, and the limit is {MAX_INDIRECT_DRAWS}",
                name()
            ));
        }
        self.check_not_writable(&arguments, "indirect counts", interface, inputs)?;
        let has_first_instance =
            self.caps.features.contains(wgpu::Features::INDIRECT_FIRST_INSTANCE);
        let mut flags = u32::from(is_indexed) << 16 | u32::from(has_first_instance) << 17;
        let is_counted = self.is_counted(draw.count.is_some());
        flags |= u32::from(is_counted) << 19;
        let count = match draw.count {
            None => Input::Wanted(Want::Zeros(4)),
            Some(view) => {
                let Some((count, range)) = self.counts(view, 4)? else { return Ok(None) };
                let mut count =
                    Region { subrange: Subrange::Bytes(range.start..range.start + 4), ..count };
                self.check_not_writable(&count, "indirect counts", interface, inputs)?;
                flags |= self.align_for_binding(&mut count) << 8 | 1 << 18;
                Input::Region(count, Usage::ShaderRead, Effect::Read)
            }
        };
        let draws = draws as u32;
        let request =
            [flags, draws, reach.items.unwrap_or(u32::MAX), reach.instances.unwrap_or(u32::MAX)];
        let bytes = bytes + 4 * u64::from(is_counted);
        let checked =
            self.launch_guard(node, DRAW_GUARD, request, (arguments, Some(count)), bytes)?;
        inputs.push(Input::Region(checked, Usage::Indirect, Effect::Read));
        Ok(Some(Counts::Indirect { arguments: inputs.len() - 1, draws, is_counted }))
    }

    /// Whether an indirect draw takes a count. Where the device can't, the guard empties the draws beyond it.
    pub(super) fn is_counted(&self, has_count: bool) -> bool {
        (has_count || self.caps.keeps_draw_count)
            && self.caps.features.contains(wgpu::Features::MULTI_DRAW_INDIRECT_COUNT)
    }

    pub(super) fn require_indirect(&self) -> Result<()> {
        self.require_flag(
            true,
            wgpu::DownlevelFlags::INDIRECT_EXECUTION,
            "indirect dispatches or draws",
        )
    }

    pub(super) fn check_not_writable(
        &self,
        region: &Region,
        what: &str,
        interface: &Interface,
        inputs: &[Input],
    ) -> Result<()> {
        let writes_it = |input: &Input| input.written().is_some_and(|it| it.overlaps(region));
        let Some(index) = inputs.iter().position(writes_it) else { return Ok(()) };
        let error = fault!(
            Conflict,
            "{} is writable here, and also holds the pass's {what}",
            self.label(region)
        );
        Err(error
            .at_binding(&interface.slots[index].name)
            .help(format!("keep the {what} outside the bound range")))
    }

    /// A view of at least `needed` bytes, or nothing if it is empty.
    fn counts(&mut self, view: View, needed: u64) -> Result<Option<(Region, Range<u64>)>> {
        self.require_indirect()?;
        let counts = self.region(view)?;
        match counts.subrange.clone() {
            Subrange::Bytes(range) if range.is_empty() => Ok(None),
            Subrange::Bytes(range) if range.end - range.start >= needed => {
                self.permit(&counts, Usage::ShaderRead, Effect::Read, false)?;
                Ok(Some((counts, range)))
            }
            _ => Err(fault!(
                Size,
                "indirect counts take {needed} bytes of a buffer, which {} lacks",
                self.label(&counts)
            )),
        }
    }

    /// Widens some bytes back to where a binding can start. Returns how many words that added, which is under 64.
    pub(super) fn align_for_binding(&self, region: &mut Region) -> u32 {
        let Subrange::Bytes(range) = &mut region.subrange else { return 0 };
        let past_aligned =
            range.start % u64::from(self.caps.limits.min_storage_buffer_offset_alignment);
        range.start -= past_aligned;
        past_aligned as u32 / 4
    }

    /// Adds the counts' position to the request's first word, and returns what the guard writes.
    fn launch_guard(
        &mut self,
        node: &Node,
        guard: &'static str,
        mut request: [u32; 4],
        (mut counts, last_input): (Region, Option<Input>),
        checked_bytes: u64,
    ) -> Result<Region> {
        request[0] |= self.align_for_binding(&mut counts);
        let checked = self.scratch(node.entity, checked_bytes);
        let mut inputs: Inputs = smallvec::smallvec![
            Input::Wanted(Want::Words(request)),
            Input::Region(counts, Usage::ShaderRead, Effect::Read),
            Input::Region(checked.clone(), Usage::ShaderWrite, Effect::Overwrite),
            // Hidden from the planner, so that a guard is culled along with what it guards.
            Input::Wanted(Want::Verdict),
        ];
        inputs.extend(last_input.into_iter().chain([self.gate_input()]));
        let entry = self.shaders.built_in(node, guard, &EntryKey::compute(None))?;
        self.launch(node, entry, inputs, DispatchSize::Guard(0), 0)?;
        Ok(checked)
    }
}
