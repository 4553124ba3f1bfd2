//! Makes a pass in a conditional group change nothing while the group's [gate](super::condition) is closed.
//!
//! Small dispatches and draws return at the top of their shaders. Large ones become indirect, with counts that
//! a kernel zeroes. Transfers become kernels or draws. What a pass writes for its own use needs no gate.

use super::copy::End;
use super::permutation::Permutation;
use super::transfer::levels;
use super::{Checker, Inputs};
use crate::Result;
use crate::capabilities::CopyTo;
use crate::components::View;
use crate::error::fault;
use crate::gpu::{Counts, Pitch, Stencil};
use crate::ir::{DispatchSize, Input, Op, Region, Source, Want};
use crate::scene::{Node, Subrange};
use crate::shader::Interface;
use bevy_ecs::entity::Entity;
use heddle_graph::{Effect, Usage};

/// Skipping this many by returning early takes about as long as an indirect command adds.
const MOST_WORKGROUPS: u64 = 2048;
const MOST_VERTICES: u64 = 1 << 16;

impl Checker<'_> {
    /// Adds the steps of a pass under the condition of the group that it is in, if there is one.
    pub(super) fn gated_steps_of(&mut self, node: &Node) -> Result<()> {
        let Some(super::Conditional { group, starts_rounds, is_once }) = self.setting.conditional
        else {
            return self.steps_of(node);
        };
        if is_once {
            let error = fault!(
                WrongEntity,
                "it runs once, and would be lost if its conditional group were skipped"
            );
            return Err(error.help("put `Once` on that group, or outside it"));
        }
        let gate = self.gate_of(group);
        self.steps_under(node, gate, starts_rounds.then_some(group))?;
        self.retain_history()
    }

    /// `led_loop` is the loop that the pass starts each round of, if there is one.
    fn steps_under(&mut self, node: &Node, gate: Region, led_loop: Option<Entity>) -> Result<()> {
        // A loop's value stays zero once it has ended. So the first pass needn't wait for each test.
        if let Some(value) = led_loop.and_then(|it| self.value_as_gate(it)) {
            self.under(Some(value.clone()), |this| this.steps_of(node))?;
            let mut is_unsuited = false;
            for step in &self.out.steps {
                is_unsuited |= matches!(step.op, Op::Download(_));
                step.op.each_access(|region, usage, _| {
                    is_unsuited |= usage.is_exclusive() && region.resource == value.resource
                });
            }
            if !is_unsuited {
                return Ok(());
            }
            self.out.steps.clear();
        }
        self.under(Some(gate), |this| this.steps_of(node))
    }

    fn value_as_gate(&mut self, group: Entity) -> Option<Region> {
        let group = self.scene.get(group)?;
        let mut value = self.words(group.condition.as_ref()?.value, 1, "").ok()?;
        let (entity, whole) = (self.resource(&value).entity, value.clone());
        let Subrange::Bytes(range) = &whole.subrange else { return None };
        let is_bindable = self.align_for_binding(&mut value) == 0
            && range
                .start
                .is_multiple_of(self.caps.limits.min_uniform_buffer_offset_alignment.into())
            && self.permit(&whole, Usage::Uniform, Effect::Read, false).is_ok();
        (is_bindable && !Permutation::of_round(self.scene, group, self.watcher).names(entity))
            .then_some(whole)
    }

    /// A frame that may skip its writes to a history starts with a copy of the previous frame's.
    fn retain_history(&mut self) -> Result<()> {
        let mut written = Vec::new();
        for step in &self.out.steps {
            step.op.each_access(|region, _, effect| {
                let resource = &self.resources[region.resource];
                written.extend(
                    (effect.writes() && matches!(resource.source, Source::History { .. }))
                        .then_some(resource.entity),
                );
            });
        }
        written.into_iter().try_for_each(|history| {
            let previous = self.region(View::of(history).previous())?;
            self.check_copy_source(&previous, CopyTo::Texture)
        })
    }

    /// Adds steps under another gate, or none.
    pub(super) fn under<T>(&mut self, gate: Option<Region>, add: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.gate, gate);
        let outcome = add(self);
        self.gate = outer;
        outcome
    }

    /// A uniform whose first word is zero if the pass is skipped.
    pub(super) fn gate_input(&self) -> Input {
        let uniform = |gate| Input::Region(gate, Usage::Uniform, Effect::Read);
        self.gate.clone().map_or(Input::Wanted(Want::Words([1; 4])), uniform)
    }

    /// Returns whether the dispatch's shader takes the gate, which is then its last input.
    pub(super) fn gate_dispatch(
        &mut self,
        node: &Node,
        interface: &Interface,
        inputs: &mut Inputs,
        size: &mut DispatchSize,
    ) -> Result<bool> {
        // A guard has the gate already, and zeroes the counts that it passes on.
        let (&mut DispatchSize::Direct(groups @ [x, y, z]), Some(_)) = (&mut *size, &self.gate)
        else {
            return Ok(false);
        };
        inputs.iter_mut().for_each(Input::may_not_happen);
        let (count, has_room) =
            (groups.map(u64::from).iter().product::<u64>(), interface.has_room_for_gate(self.caps));
        if has_room && (count <= MOST_WORKGROUPS || self.require_indirect().is_err()) {
            inputs.push(self.gate_input());
            return Ok(true);
        }
        if count > 0 {
            *size = DispatchSize::Indirect(self.gated_counts(node, &[x, y, z])?);
        }
        Ok(false)
    }

    /// The same for a draw, whose geometry follows the gate.
    pub(super) fn gate_draw(
        &mut self,
        node: &Node,
        interface: &Interface,
        inputs: &mut Inputs,
        geometry: &mut crate::gpu::Geometry<usize>,
    ) -> Result<bool> {
        if self.gate.is_none() {
            return Ok(false);
        }
        inputs.iter_mut().for_each(Input::may_not_happen);
        if let Counts::Meshes(groups) = geometry.counts {
            inputs.push(Input::Region(
                self.gated_counts(node, &groups)?,
                Usage::Indirect,
                Effect::Read,
            ));
            geometry.counts = Counts::IndirectMeshes(inputs.len() - 1);
        }
        let Counts::Direct { range, base_vertex, instances } = geometry.counts.clone() else {
            return Ok(false);
        };
        let [count, copies] = [&range, &instances].map(|it| it.end - it.start);
        let can_be_indirect = self.require_indirect().and_then(|()| {
            let first_instance = wgpu::Features::INDIRECT_FIRST_INSTANCE;
            self.require(
                instances.start > 0,
                first_instance,
                "a first instance in such a conditional draw",
            )
        });
        let is_small = u64::from(count) * u64::from(copies) <= MOST_VERTICES;
        let has_offset_trouble = self.caps.ignores_index_offset && geometry.indices.is_some();
        if interface.has_room_for_gate(self.caps)
            && (is_small || can_be_indirect.is_err() || has_offset_trouble)
        {
            inputs.insert(interface.slots.len(), self.gate_input());
            *geometry = geometry.map(|&index| index + 1);
            return Ok(true);
        }
        can_be_indirect?;
        if has_offset_trouble {
            return Err(fault!(
                Limit,
                "on this device a conditional draw takes one more uniform, and its shaders have the most already"
            ));
        }
        let base_vertex = geometry.indices.map(|_| base_vertex.cast_unsigned());
        let mut words = Vec::from_iter(
            [count, copies, range.start].into_iter().chain(base_vertex).chain([instances.start]),
        );
        let is_counted = self.is_counted(false);
        // One that has a count is drawn once, whether or not it has any vertices.
        words.extend(is_counted.then_some(1));
        inputs.push(Input::Region(self.gated_counts(node, &words)?, Usage::Indirect, Effect::Read));
        geometry.counts = Counts::Indirect { arguments: inputs.len() - 1, draws: 1, is_counted };
        Ok(false)
    }

    /// A transient with up to eight words, of which the first four are zeros if the gate is closed.
    fn gated_counts(&mut self, node: &Node, words: &[u32]) -> Result<Region> {
        self.require_indirect()?;
        let (counts, mut all) = (self.scratch(node.entity, 32), [[0; 4]; 2]);
        all.as_flattened_mut()[..words.len()].copy_from_slice(words);
        let [first, rest] = all.map(|it| Input::Wanted(Want::Words(it)));
        let inputs = [
            first,
            rest,
            self.gate_input(),
            Input::Region(counts.clone(), Usage::ShaderWrite, Effect::Overwrite),
        ];
        let kernel = (include_str!("gated_counts.wgsl"), "main");
        self.under(None, |this| this.launch_kernel(node, kernel, &inputs.map(Some), [1; 3]))?;
        Ok(Region { subrange: Subrange::Bytes(0..4 * words.len() as u64), ..counts })
    }

    /// Copies between two ends that don't overlap, or zeroes one if there is no source, unless the gate is closed.
    pub(super) fn gated_transfer(
        &mut self,
        node: &Node,
        from: Option<End>,
        to: End,
        pitch: Pitch,
    ) -> Result<()> {
        if self.try_kernel(node, from.as_ref(), &to, pitch)? {
            return Ok(());
        }
        let refusal = match self.resource(&to.region).is_private {
            true => return self.under(None, |this| this.transfer(node, from, to, pitch)),
            false => self.check_selectable(&to).err(),
        };
        match (refusal, &from) {
            (None, _) => self.select(node, from, to, pitch),
            (_, None) if to.is_texture() => levels(&to.region).try_for_each(|it| {
                self.fill(node, &self.patch(&it)?, Some([0; 4]), Stencil::Cleared(0))
            }),
            (_, Some(from)) if from.is_texture() && to.is_texture() => {
                self.copy_by_drawing(node, from, &to)
            }
            (Some(refusal), _) => {
                Err(refusal.noting("a conditional transfer has to read its target too"))
            }
        }
    }

    /// Whether a target's bytes can be copied out and back.
    fn check_selectable(&self, to: &End) -> Result<()> {
        self.permit(&to.region, Usage::CopySource, Effect::Read, false)?;
        if to.is_texture() && !self.shape(&to.region).is_writable() {
            return Err(fault!(
                Unsupported,
                "{} can't be copied from a buffer",
                self.label(&to.region)
            ));
        }
        self.check_copy_source(&to.region, CopyTo::Buffer)?;
        self.check_copy_target(&to.region)
    }

    /// Copies the target's old bytes and its new ones to buffers, lets a kernel choose, and copies the choice back.
    fn select(&mut self, node: &Node, from: Option<End>, to: End, pitch: Pitch) -> Result<()> {
        let (layout, buffer) =
            (self.layout(&to, false), from.as_ref().filter(|it| !it.is_texture()));
        let (bytes, pitch) = match (to.is_texture(), buffer) {
            (true, Some(buffer)) => (self.layout(buffer, false).staged_bytes(), pitch),
            (true, None) => (layout.stageable(self.caps)?, Pitch::Aligned),
            (false, _) => (layout.staged_bytes(), pitch),
        };
        let save = |this: &mut Self| {
            let (saved, windows) =
                (this.scratch(node.entity, bytes), to.window.map(|it| Box::new([Some(it), None])));
            this.push(Op::Copy {
                from: to.region.clone(),
                to: saved.clone(),
                pitch,
                windows,
                source_effect: Effect::Update,
            });
            End::from(saved)
        };
        let chosen = save(self);
        let new = from.map(|from| {
            let has_gaps = from.is_texture() && !to.is_texture() && pitch != Pitch::Tight;
            let new = if has_gaps { save(self) } else { self.scratch(node.entity, bytes).into() };
            self.push_copy(from, new.clone(), pitch);
            new
        });
        let is_done = self.try_kernel(node, new.as_ref(), &chosen, Pitch::Tight)?;
        debug_assert!(is_done, "kernels can use any scratch buffer");
        self.push_copy(chosen, to, pitch);
        Ok(())
    }
}
