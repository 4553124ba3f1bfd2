//! Puts a small kernel in front of each indirect dispatch, to check its counts on the GPU.

use super::{Input, Launch, Lowerer, Region};
use crate::components::View;
use crate::form::Extent;
use crate::gpu::{Bound, Place, Slice};
use crate::{Error, Result, error::fault, scene::Node, shader::Interface};
use heddle_graph::{Effect, Usage};

/// Verdicts are bound one by one, so they lie at the strictest binding alignment.
pub(crate) const VERDICT_BYTES: u64 = 256;
pub(crate) const VERDICTS_PER_PAGE: usize = 256;

/// The fault in a verdict, if there is one.
pub(crate) fn over_limit(verdict: &[u8], limit: u32) -> Option<Error> {
    let [x, y, z, refused]: [u32; 4] = bytemuck::pod_read_unaligned(&verdict[..16]);
    (refused != 0).then(|| {
        fault!(Limit, "it didn't run: the GPU asked for {x}×{y}×{z} workgroups, and the limit is {limit} a side")
            .help("give `indirect_threads` a thread count, which may be larger")
    })
}

impl Lowerer<'_> {
    /// Returns the launch that reads the checked counts, and its grid if it is folded; or nothing
    /// if the counts are empty. With `threads_per_group`, the count is of threads.
    pub(super) fn guard(
        &mut self,
        node: &Node,
        counts: View,
        threads_per_group: Option<u32>,
        interface: &Interface,
        inputs: &[Input],
    ) -> Result<Option<(Launch, Option<Input>)>> {
        if !self.store.gpu.downlevel.contains(wgpu::DownlevelFlags::INDIRECT_EXECUTION) {
            return Err(fault!(Unsupported, "this device has no indirect dispatch"));
        }
        let counts = self.region(counts)?;
        let needed = if threads_per_group.is_some() { 4 } else { 12 };
        let start = match &counts.extent {
            Extent::Bytes(range) if range.is_empty() => return Ok(None),
            Extent::Bytes(range) if range.end - range.start >= needed => range.start,
            _ => {
                return Err(fault!(
                    Size,
                    "indirect counts take {needed} bytes of a buffer, which {} lacks",
                    self.label(&counts)
                ));
            }
        };
        let part = |range| Region { resource: counts.resource, extent: Extent::Bytes(range) };
        self.check_not_writable(&part(start..start + needed), interface, inputs)?;
        self.permit(&counts, Usage::ShaderRead, Effect::Read, false)?;

        let aligned =
            start - start % u64::from(self.store.gpu.limits.min_storage_buffer_offset_alignment);
        let word = (start - aligned) as u32 / 4;
        let request = [word, threads_per_group.unwrap_or(0), self.store.gpu.max_groups(), 0];
        let request = self.store.launch_words(node.entity, request)?;
        let checked = self.scratch(node.entity, 32);
        let index = self.guards;
        self.guards += 1;
        let page = self.store.verdict_page(index / VERDICTS_PER_PAGE)?;
        let verdict = Slice::new(&page, (index % VERDICTS_PER_PAGE) as u64 * VERDICT_BYTES, 16);

        let inputs = smallvec::smallvec![
            Input::Fixed(Bound::Place(Place::Buffer(request))),
            Input::Region(part(aligned..start + needed), Usage::ShaderRead, Effect::Read),
            Input::Region(checked.clone(), Usage::ShaderWrite, Effect::Overwrite),
            // Hidden from the planner, so that a guard is culled along with its dispatch.
            Input::Fixed(Bound::Place(Place::Buffer(verdict))),
        ];
        let module = self.store.guard()?;
        self.launch(
            node,
            module.entry(&self.store.gpu, None, false)?,
            inputs,
            Launch::Guard(index),
        )?;

        let field = |range| Region { resource: checked.resource, extent: Extent::Bytes(range) };
        let grid =
            threads_per_group.map(|_| Input::Region(field(0..16), Usage::Uniform, Effect::Read));
        Ok(Some((Launch::Indirect(field(16..28)), grid)))
    }

    fn check_not_writable(
        &self,
        counts: &Region,
        interface: &Interface,
        inputs: &[Input],
    ) -> Result<()> {
        let writes_them = |input: &Input| matches!(input, Input::Region(region, Usage::ShaderWrite, _) if region.overlaps(counts));
        let Some(index) = inputs.iter().position(writes_them) else { return Ok(()) };
        let error = fault!(
            Conflict,
            "{} is writable here, and also holds the pass's indirect counts",
            self.label(counts)
        );
        Err(error
            .at_binding(&interface.slots[index].name)
            .help("keep the counts outside the bound range"))
    }
}
