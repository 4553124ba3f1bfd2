//! Puts the steps of the passes that have changed into the plan, and takes their old ones out.

use super::Lowering;
use super::amend::Amend;
use super::check::lane_of;
use super::occurrences::Occurrence;
use crate::POISON;
use crate::components::Start;
use crate::gpu::{Attachment, Gpu, Pitch, size_class};
use crate::ir::{Class, Op, Region, ResourceTable, Source, Step};
use crate::scene::ResourceDesc;
use heddle_graph::{Access, Accesses, Lane, Position, ResourceId, StepHandle};
use smallvec::SmallVec;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

impl Lowering {
    /// Ends an update of the steps. The plan is then due for one of its own.
    pub fn emit(&mut self, gpu: &Gpu, poison: bool) {
        puffin::profile_function!();
        self.declare_resources(gpu);
        for position in std::mem::take(&mut self.occurrences.to_emit) {
            let Some(occurrence) = self.occurrences.get_mut(position) else { continue };
            let slot = *self.flattened.slot(position);
            let mut steps = amended_steps(occurrence, gpu, &self.out.resources, poison);
            self.fusion.apply(position, &mut steps);
            let gathered = steps.iter().position(|step| match &step.op {
                Op::Render(render) => render.bundles.is_empty(),
                op => matches!(op, Op::Draw(_)),
            });
            let (had_draw, was_exclusive, round) =
                (occurrence.draw().is_some(), occurrence.is_exclusive, occurrence.round);
            occurrence.draws.iter_mut().for_each(|list| list.step = None);
            occurrence.ungathered = gathered.map(|index| steps.remove(index));
            occurrence.is_to_emit = false;
            // What follows a render pass's own step follows its draws too.
            let place = |index| match gathered.zip(slot.end) {
                Some((gathered, end)) if index >= gathered => end,
                _ => position,
            };
            let declare = |(index, step): (usize, Arc<Step>)| {
                (self.declare(&step, (place(index), index as u32 + 1), round), step)
            };
            let steps: SmallVec<[_; 2]> = steps.into_iter().enumerate().map(declare).collect();
            self.replace_steps(position, |it| &mut it.planned, steps);
            self.unlist(position, had_draw, was_exclusive);
            self.list(position);
            slot.end.into_iter().for_each(|_| self.occurrences.needs_gathering(position));
        }
        std::mem::take(&mut self.occurrences.to_gather).into_iter().for_each(|it| self.gather(it));
        self.flattened.finish(&mut self.out.order);
        self.release_retired();
    }

    pub(super) fn remove_step(&mut self, handle: StepHandle) {
        self.out.plan.remove(&self.out.order, handle);
        self.out.steps[handle.index()] = None;
        self.out.removed.push(handle);
    }

    /// A step that looks the same to the planner as the one that it replaces takes over its place.
    pub(super) fn replace_steps(
        &mut self,
        owner: Position,
        list: fn(&mut Occurrence) -> &mut SmallVec<[StepHandle; 2]>,
        steps: impl IntoIterator<Item = (heddle_graph::Step, Arc<Step>)>,
    ) {
        let old =
            std::mem::take(list(self.occurrences.get_mut(owner).expect("it is being emitted")));
        let mut steps: SmallVec<[_; 2]> =
            steps.into_iter().map(|(declared, step)| (declared, step, None)).collect();
        for (index, handle) in old.into_iter().enumerate() {
            match steps.get_mut(index).filter(|new| new.0 == *self.out.plan.step(handle)) {
                Some(new) => new.2 = Some(handle),
                None => self.remove_step(handle),
            }
        }
        let out = &mut self.out;
        let handles = steps.into_iter().map(|(declared, step, kept)| {
            out.changed.extend(kept);
            let handle = kept.unwrap_or_else(|| out.plan.insert(&out.order, declared));
            out.steps.resize(out.steps.len().max(handle.index() + 1), None);
            self.owners.resize(out.steps.len(), owner);
            (out.steps[handle.index()], self.owners[handle.index()]) = (Some(step), owner);
            handle
        });
        *list(self.occurrences.get_mut(owner).expect("it is being emitted")) = handles.collect();
    }

    /// Describes a step to the planner, given its position and its rank there.
    pub(super) fn declare(
        &self,
        step: &Step,
        (position, rank): (Position, u32),
        round: u32,
    ) -> heddle_graph::Step {
        let (mut accesses, mut name) = (Accesses::new(), rustc_hash::FxHasher::default());
        (step.pass, round, rank).hash(&mut name);
        // Most of a render pass's draws share what they use, and it stays the same pass whichever it has.
        let (is_render, mut seen) =
            (matches!(step.op, Op::Render(_)), rustc_hash::FxHashSet::default());
        step.op.each_access_with_tables(self.out.resources.all(), |region, usage, effect| {
            let resource = &self.out.resources[region.resource];
            if !is_render || usage == heddle_graph::Usage::Attachment {
                (resource.entity, resource.is_transient().then(|| resource.desc.bytes()))
                    .hash(&mut name);
            }
            resource.desc.each_range(&region.subrange, |range| {
                let access = Access::new(region.resource, range, usage, effect);
                if !access.range.is_empty() && (!is_render || seen.insert(access.clone())) {
                    accesses.push(access);
                }
            });
        });
        let is_kept = matches!(step.op, Op::Download(_) | Op::Callback(..));
        heddle_graph::Step {
            position,
            rank,
            name: name.finish(),
            lane: step.lane,
            is_kept,
            accesses,
        }
    }

    fn declare_resources(&mut self, gpu: &Gpu) {
        use heddle_graph::Resource;
        let resources = &mut self.out.resources;
        for id in std::mem::take(&mut resources.added) {
            let (desc, is_dedicated) = (resources[id].desc, resources[id].is_dedicated);
            let is_transient = resources[id].is_transient();
            let mut pooled = |class, bytes| {
                let known = resources.classes.iter().position(|&it| it == class);
                resources.classes.extend(known.is_none().then_some(class));
                Resource::pooled(known.unwrap_or(resources.classes.len() - 1) as u32, bytes)
            };
            let declared = match desc {
                // A lasting resource's size means nothing to a plan.
                _ if !is_transient => Resource::buffer(0),
                ResourceDesc::Buffer { bytes, .. } if is_dedicated => {
                    let bytes = size_class(bytes, gpu.caps.max_buffer_bytes());
                    pooled(Class::Buffer(bytes), bytes)
                }
                ResourceDesc::Buffer { bytes, .. } => Resource::buffer(bytes).transient(),
                ResourceDesc::Texture { shape, .. } if is_dedicated => {
                    pooled(Class::Texture(shape, Lane::Tracked), desc.bytes())
                }
                ResourceDesc::Texture { shape, .. } => match gpu.placement_needs(shape) {
                    Some((bytes, alignment)) => Resource::placed(bytes, alignment),
                    None => pooled(Class::Texture(shape, Lane::Raw), desc.bytes()),
                },
            };
            self.out.plan.set_resource(id, declared);
        }
    }
}

/// An occurrence's steps as they will run, with the fills that start its transients.
fn amended_steps(
    occurrence: &Occurrence,
    gpu: &Gpu,
    resources: &ResourceTable,
    poison: bool,
) -> SmallVec<[Arc<Step>; 2]> {
    let (mut steps, mut started) = (SmallVec::new(), SmallVec::<[ResourceId; 2]>::new());
    let runs = |it: &&Arc<crate::ir::Checked>| !occurrence.is_held && it.swapped().is_none();
    let Some(checked) = occurrence.checked.as_ref().filter(runs) else { return steps };
    for (id, amend) in &occurrence.amendments {
        if let &Amend::CarryOver(previous) = amend {
            let whole = |resource| Region { resource, subrange: resources[*id].desc.whole() };
            let op = Op::copy(whole(previous), whole(*id), Pitch::Tight);
            steps.push(Arc::new(Step {
                pass: checked.entity,
                lane: lane_of(&op, &gpu.caps, resources),
                op,
            }));
        }
    }
    for (index, step) in checked.steps.iter().enumerate() {
        let mut fill = |target: Region, word| {
            let resource = &resources[target.resource];
            let is_all_zeroed = word == 0 && target.subrange == resource.desc.whole();
            if let Some(kernels) = resource.zeroing.as_ref().filter(|_| is_all_zeroed) {
                let as_own = |it: &Arc<Step>| Arc::new(Step { pass: step.pass, ..Step::clone(it) });
                return steps.extend(kernels.steps.iter().map(as_own));
            }
            let op = Op::Fill { target, word };
            steps.push(Arc::new(Step {
                pass: step.pass,
                lane: lane_of(&op, &gpu.caps, resources),
                op,
            }));
        };
        if checked.has_scratch && !step.op.does_nothing() {
            step.op.each_access(|&Region { resource, .. }, _, _| {
                let it = &resources[resource];
                let word = (it.source == Source::Transient(Start::Zeroed))
                    .then_some(0)
                    .or(poison.then_some(POISON));
                if let Some(word) = word
                    .filter(|_| it.is_private && it.is_transient() && !started.contains(&resource))
                {
                    started.push(resource);
                    fill(Region { resource, subrange: it.desc.whole() }, word);
                }
            });
        }
        let (mut step, mut renames) = (step.clone(), SmallVec::<[_; 2]>::new());
        for (id, amend) in &occurrence.amendments {
            match *amend {
                Amend::Rename(to) => renames.push((*id, to)),
                Amend::Fill(at, ref target, word) if at == index => fill(target.clone(), word),
                Amend::Clear(at, attachment) if at == index => {
                    if let Op::Render(render) = &mut Arc::make_mut(&mut step).op {
                        let attachments = render.targets.attachments_mut();
                        attachments.skip(attachment).take(1).for_each(Attachment::clear_the_rest);
                    }
                }
                _ => {}
            }
        }
        if !renames.is_empty() {
            let new_id = |id| renames.iter().find(|it| it.0 == id).map_or(id, |it| it.1);
            Arc::make_mut(&mut step).op.rename(new_id);
        }
        steps.push(step);
    }
    steps
}
