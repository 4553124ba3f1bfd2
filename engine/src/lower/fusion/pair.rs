//! The rules for fusing the writer of a transient into its reader.

use crate::ir::{Call, Checked, DispatchSize, Input, Kernel, Op, Region};
use crate::lower::Lowering;
use crate::shader::{BufferSlot, Elements, Interface, Slot, SlotKind, can_round};
use heddle_graph::{Effect, Position, ResourceId};

/// Why two passes stay apart.
#[derive(Clone, Copy)]
pub(super) enum Obstacle {
    /// Each has a phrase that says what that pass does.
    Writer(&'static str),
    Reader(&'static str),
    /// Each has a sentence, which ends in the resource's name if there is one.
    Both(&'static str),
    Resource(&'static str, ResourceId),
}

impl Obstacle {
    pub fn explain(self) -> (String, Option<ResourceId>) {
        match self {
            Obstacle::Writer(what) => (format!("the writer {what}"), None),
            Obstacle::Reader(what) => (format!("the reader {what}"), None),
            Obstacle::Both(why) => (why.to_owned(), None),
            Obstacle::Resource(why, id) => (why.to_owned(), Some(id)),
        }
    }
}

/// A dispatch that could be in a group, with the entry point that it would run there.
#[derive(Clone, Copy)]
pub(super) struct Member<'a> {
    pub position: Position,
    pub kernel: &'a Kernel,
    pub call: &'a Call,
    pub groups: [u32; 3],
    pub interface: &'a std::sync::Arc<Interface>,
    pub elements: &'a Elements,
}

impl<'a> Member<'a> {
    /// The index among the call's inputs of one of its slots.
    pub fn input_of(&self, slot: usize) -> usize {
        match std::sync::Arc::ptr_eq(self.interface, &self.kernel.entry.interface) {
            true => slot,
            false => self.kernel.slot_of(&self.interface.slots[slot]).expect("it was checked"),
        }
    }

    /// What is bound to a slot, if that is a resource.
    pub fn region(&self, slot: usize) -> Option<(&'a Region, Effect)> {
        let Input::Region(region, _, effect) = &self.call.inputs[self.input_of(slot)] else {
            return None;
        };
        Some((region, *effect))
    }
}

impl Lowering {
    /// The error is a phrase, as in an [`Obstacle`].
    pub(super) fn member(
        &self,
        position: Position,
        is_root: bool,
    ) -> Result<Member<'_>, &'static str> {
        let occurrence = self.occurrences.get(position).filter(|it| !it.is_held);
        let checked =
            occurrence.and_then(|it| it.checked.as_deref()).filter(|it| it.fault.is_none());
        let checked = checked.ok_or("doesn't run")?;
        let kernel = checked.kernel.as_deref().ok_or("is no dispatch")?;
        let Some(&Op::Dispatch(ref call, DispatchSize::Direct(groups))) = checked.only_op() else {
            return Err("takes its size from the GPU, or is more than one step");
        };
        if groups.contains(&0) {
            return Err("has no threads");
        }
        let interface = if is_root { &kernel.entry.interface } else { &kernel.by_element };
        Ok(Member { position, kernel, call, groups, interface, elements: interface.elements()? })
    }

    /// The dispatch that last used the transient which a slot reads, if that writes it.
    pub(super) fn writer_for(
        &self,
        reader: Position,
        (region, effect): (&Region, Effect),
    ) -> Option<Position> {
        let (users, order) = (&self.fusion.users[region.resource.index()], &self.out.order);
        let writer = users.all.beside(order, reader, -1).filter(|_| effect == Effect::Read)?;
        let is_dispatch = self.occurrences.checked(writer)?.kernel.is_some();
        (is_dispatch && users.writers.beside(order, writer, 0) == Some(writer)).then_some(writer)
    }

    /// The writer as a producer, if the reader can run it in place of reading a slot.
    pub(super) fn pair(
        &self,
        writer: Position,
        reader: &Member,
        slot: usize,
    ) -> Result<Member<'_>, Obstacle> {
        let (region, _) = reader.region(slot).expect("it has a writer");
        let producer = self.member(writer, false).map_err(Obstacle::Writer)?;
        let output = producer.elements.output.map_err(Obstacle::Writer)?;
        if !producer.elements.slots[output].reach.is_ok_and(|it| it.is_own(producer.kernel.threads))
        {
            return Err(Obstacle::Writer(
                "doesn't have exactly one thread for each element that it writes",
            ));
        }
        reader.elements.slots[slot].reach.map_err(Obstacle::Reader)?;
        let id = region.resource;
        if reader.kernel.read_once >> reader.input_of(slot) & 1 == 0 {
            return Err(Obstacle::Resource(
                "the reader may read more than its thread's own element of",
                id,
            ));
        }
        let (written, effect) =
            producer.region(output).ok_or(Obstacle::Writer("writes nothing"))?;
        let [own, other] = [&producer.interface.slots[output], &reader.interface.slots[slot]];
        if written != region || layout(own) != layout(other) {
            return Err(Obstacle::Resource(
                "they see different parts or different elements of",
                id,
            ));
        }
        if self.out.resources[id].desc.shape().is_some_and(|it| !can_round(it.format)) {
            return Err(Obstacle::Resource("no shader can round texels to the format of", id));
        }
        let (users, order) = (&self.fusion.users[id.index()].all, &self.out.order);
        let reads = |input: &&Input| input.region().is_some_and(|it| it.resource == id);
        let is_replaced = |next| {
            let next = self.occurrences.get(next).filter(|it| !it.is_held);
            next.and_then(|it| it.checked.as_deref()).is_some_and(|it| only_overwrites(it, region))
        };
        if !users.beside(order, reader.position, 1).is_none_or(is_replaced)
            || effect != Effect::Overwrite && users.beside(order, writer, -1).is_some()
            || [&producer, reader].iter().any(|it| it.call.inputs.iter().filter(reads).count() > 1)
        {
            return Err(Obstacle::Resource("another pass, round or binding also uses", id));
        }
        if self.flattened.slot(writer).condition != self.flattened.slot(reader.position).condition {
            return Err(Obstacle::Both("they run under different conditions"));
        }
        Ok(producer)
    }

    /// Each writer that a dispatch follows, with whether these rules allow fusing it.
    pub(super) fn pairs(
        &self,
        position: Position,
        is_root: bool,
    ) -> Vec<(Position, Result<(), Obstacle>)> {
        let mut pairs = Vec::new();
        let checked = self.occurrences.checked(position).filter(|it| it.kernel.is_some());
        for step in checked.into_iter().flat_map(|it| &it.steps) {
            step.op.each_access(|region, _, effect| {
                let Some(writer) = self.writer_for(position, (region, effect)) else { return };
                let found =
                    self.member(position, is_root).map_err(Obstacle::Reader).and_then(|reader| {
                        let mut slots = 0..reader.interface.slots.len();
                        let slot = slots.find(|&it| reader.region(it) == Some((region, effect)));
                        self.pair(writer, &reader, slot.ok_or(Obstacle::Reader("doesn't read it"))?)
                            .map(drop)
                    });
                if pairs.iter().all(|it: &(_, _)| it.0 != writer) {
                    pairs.push((writer, found));
                }
            });
        }
        pairs
    }
}

/// What two slots must agree in, to mean the same element by the same position.
fn layout(slot: &Slot) -> (Option<u64>, Option<wgpu::TextureViewDimension>) {
    let stride = match slot.kind {
        SlotKind::Buffer(BufferSlot { array, .. }) => array.map(|it| it.stride),
        _ => None,
    };
    (stride, slot.view_dimension())
}

fn only_overwrites(checked: &Checked, wanted: &Region) -> bool {
    let mut is_so = checked.swapped().is_none();
    for step in &checked.steps {
        step.op.each_access(|region, _, effect| {
            let is_replaced =
                region == wanted && effect == Effect::Overwrite && !step.op.does_nothing();
            is_so &= region.resource != wanted.resource || is_replaced;
        });
    }
    is_so
}
