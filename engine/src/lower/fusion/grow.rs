//! Grows a group from its root, for as long as one kernel can hold it and no producer would see other inputs.

use super::pair::{Member, Obstacle};
use crate::capabilities::Capabilities;
use crate::gpu::Object;
use crate::ir::Region;
use crate::lower::Lowering;
use crate::shader::{MAX_BINDINGS, Slot, SlotKind};
use heddle_graph::{Position, ResourceId, Usage};
use smallvec::SmallVec;

/// A longer chain becomes several kernels, so that compiling one, and an edit within it, stay quick.
const MAX_MEMBERS: usize = 32;
const MAX_OPERATIONS: u32 = 1 << 15;

const FULL: Obstacle =
    Obstacle::Both("the kernel would have too many passes, operations or bindings");

/// A group's members, and what their choice rests on.
pub(super) struct Tree {
    /// The root, and then each producer after its reader, with that one's index and slot.
    pub members: Vec<(Position, Option<(usize, usize)>)>,
    /// The writers that suit their readers and were still left out.
    pub refused: Vec<(Position, Obstacle)>,
    /// What the producers that were tried read, and the first that is a member or was refused by one.
    pub watched: SmallVec<[ResourceId; 4]>,
    pub start: Position,
    /// Whether a writer was left out for want of room. No other group takes members from such a one,
    /// so an edit doesn't move the cuts all along a chain.
    is_full: bool,
}

/// How many uniforms, storage buffers, sampled textures, storage textures and samplers a kernel has.
type Bindings = [u32; 5];

/// What a group takes so far.
#[derive(Clone, Copy)]
struct Load {
    operations: u32,
    bindings: Bindings,
    /// The lengths of [`Growth`]'s lists.
    inputs: usize,
    extents: usize,
}

struct Growth<'a> {
    lowering: &'a Lowering,
    caps: &'a Capabilities,
    tree: Tree,
    load: Load,
    /// What the members bind, but for producers' outputs.
    inputs: SmallVec<[(&'a Region, &'a Slot); 8]>,
    extents: SmallVec<[[u32; 3]; 2]>,
}

impl Tree {
    pub fn positions(&self) -> impl Iterator<Item = Position> {
        self.members.iter().map(|it| it.0)
    }
}

impl Lowering {
    /// Gives nothing if no writer suits the pass.
    pub(super) fn grow(&self, root: Position, caps: &Capabilities) -> Option<Tree> {
        let member = self.member(root, true).ok()?;
        let (members, refused, watched, inputs, extents) = Default::default();
        let tree = Tree { members, refused, watched, start: root, is_full: false };
        // A gate is one more uniform.
        let bindings = [u32::from(member.kernel.variant.is_gated), 0, 0, 0, 0];
        let load = Load { operations: 0, bindings, inputs: 0, extents: 0 };
        let mut growth = Growth { lowering: self, caps, tree, load, inputs, extents };
        growth.add(&member, None, 1);
        growth.add_producers(&member, 0, 1);
        (growth.tree.start != root).then_some(growth.tree)
    }
}

impl<'a> Growth<'a> {
    /// `copies` is how often the kernel would have the member's code.
    fn add(&mut self, member: &Member<'a>, reader: Option<(usize, usize)>, copies: u32) {
        self.tree.members.push((member.position, reader));
        self.load.operations =
            self.load.operations.saturating_add(copies.saturating_mul(member.elements.operations));
        for (index, slot) in member.interface.slots.iter().enumerate() {
            if reader.is_none() || member.elements.output != Ok(index) {
                self.load.bindings[kind(slot)] += 1;
                self.inputs.extend(member.region(index).map(|it| (it.0, slot)));
            }
        }
        for extent in reader.map(|_| self.lowering.extents(member)).into_iter().flatten().flatten()
        {
            if !self.extents.contains(&extent) {
                self.extents.push(extent);
                self.load.bindings[0] += 1;
            }
        }
        (self.load.inputs, self.load.extents) = (self.inputs.len(), self.extents.len());
    }

    /// Returns a bit for each of the reader's slots that a producer now stands in for.
    fn add_producers(&mut self, reader: &Member<'a>, index: usize, copies: u32) -> u64 {
        let mut replaced = 0;
        for (slot, its) in reader.elements.slots.iter().enumerate() {
            let Some(writer) =
                reader.region(slot).and_then(|it| self.lowering.writer_for(reader.position, it))
            else {
                continue;
            };
            let Ok(producer) = self.lowering.pair(writer, reader, slot) else { continue };
            let order = &self.lowering.out.order;
            self.tree.start = std::cmp::min_by_key(self.tree.start, writer, |&it| order.label(it));
            let start = self.tree.start;
            let (load, members) = (self.load, self.tree.members.len());
            let places = if its.reach.is_ok_and(|it| it.is_single()) { 1 } else { its.places };
            let copies = copies.saturating_mul(places);
            self.load.bindings[kind(&reader.interface.slots[slot])] -= 1;
            self.add(&producer, Some((index, slot)), copies);
            match self.try_to_keep(&producer, copies) {
                Ok(()) => replaced |= 1 << slot,
                Err(obstacle) => {
                    self.tree.refused.push((writer, obstacle));
                    self.tree.members.truncate(members);
                    self.inputs.truncate(load.inputs);
                    self.extents.truncate(load.extents);
                    (self.load, self.tree.start) = (load, start);
                }
            }
        }
        replaced
    }

    /// For the member that was added last.
    fn try_to_keep(&mut self, producer: &Member<'a>, copies: u32) -> Result<(), Obstacle> {
        let (fusion, order) = (&self.lowering.fusion, &self.lowering.out.order);
        let is_taken =
            fusion.roots.get(&producer.position).is_some_and(|it| fusion.groups[it].tree.is_full);
        if is_taken || !self.fits() {
            self.tree.is_full = true;
            return Err(FULL);
        }
        if self.caps.limits_rounds && producer.elements.has_loops {
            return Err(Obstacle::Writer(
                "has a loop, and this driver limits the rounds of a whole kernel",
            ));
        }
        let replaced = self.add_producers(producer, self.tree.members.len() - 1, copies);
        for (index, slot) in producer.interface.slots.iter().enumerate() {
            let is_bound = replaced >> index & 1 == 0 && producer.elements.output != Ok(index);
            let Some((region, _)) = producer.region(index).filter(|_| is_bound) else { continue };
            let id = region.resource;
            self.tree.watched.push(id);
            if fusion.users[id.index()].writers.has_within(
                order,
                producer.position,
                self.tree.members[0].0,
            ) {
                return Err(Obstacle::Resource(
                    "by the time the reader has run, a pass has changed the writer's input",
                    id,
                ));
            }
            let others = self.inputs.iter().filter(|it| !std::ptr::eq(it.0, region));
            if others.into_iter().any(|&other| self.clash((region, slot), other)) {
                return Err(Obstacle::Resource("one kernel can't bind in both of their ways", id));
            }
        }
        Ok(())
    }

    fn fits(&self) -> bool {
        let (limits, Load { operations, bindings, .. }) = (&self.caps.limits, self.load);
        let most = [
            limits.max_uniform_buffers_per_shader_stage,
            limits.max_storage_buffers_per_shader_stage,
            limits.max_sampled_textures_per_shader_stage,
            limits.max_storage_textures_per_shader_stage,
            limits.max_samplers_per_shader_stage,
        ];
        self.tree.members.len() <= MAX_MEMBERS
            && operations <= MAX_OPERATIONS
            && bindings.iter().sum::<u32>() <= MAX_BINDINGS
            && bindings.iter().zip(most).all(|(&count, most)| count <= most)
    }

    /// Whether two bindings need the same object in different states. Imported ranges may be of one buffer.
    fn clash(&self, (first, a): (&Region, &Slot), (second, b): (&Region, &Slot)) -> bool {
        let is_range = |it: &Region| {
            self.lowering.out.resources[it.resource].object.as_ref().is_some_and(Object::is_range)
        };
        let is_storage = |it: &Slot| matches!(it.kind, SlotKind::Storage { .. });
        (a.usage.is_exclusive() || b.usage.is_exclusive() || is_storage(a) != is_storage(b))
            && (first.resource == second.resource || is_range(first) && is_range(second))
    }
}

/// Its index in [`Bindings`].
fn kind(slot: &Slot) -> usize {
    match slot.kind {
        SlotKind::Buffer(_) => usize::from(slot.usage != Usage::Uniform),
        SlotKind::Sampled { .. } => 2,
        SlotKind::Storage { .. } => 3,
        SlotKind::Sampler { .. } | SlotKind::Structure => 4,
    }
}
