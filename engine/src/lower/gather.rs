//! Gathers the draws that will run into their render passes.
//!
//! Most draws only read. A pass of those is one step, which follows its [list](DrawList) in place.
//!
//! Nothing orders the storage accesses of two draws in one render pass, so a pass is cut in two
//! before a draw that shares a writable resource with an earlier one. What prepares a draw has an
//! earlier position than the part that the draw is in.

use super::Lowering;
use super::coverage::Coverage;
use super::draw_list::DrawList;
use super::occurrences::Occurrence;
use crate::gpu::MAX_QUERIES;
use crate::ir::{DrawCall, Input, Op, Region, Render, ResourceTable, Step};
use crate::shader::SlotKind;
use heddle_graph::{Position, ResourceId};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// How the draws of one part use a resource.
#[derive(Clone, Copy, PartialEq)]
enum Sharing {
    Read,
    /// It gets the results of queries, which are written after the part.
    Results,
    /// It is a table, and they write some of its members.
    Members,
    Exclusive,
}

/// What the draws of the part that is being gathered have used so far.
#[derive(Default)]
struct Part {
    used: FxHashMap<ResourceId, Sharing>,
    results: FxHashMap<ResourceId, Coverage<bool>>,
    queries: usize,
}

impl Occurrence {
    pub fn draw(&self) -> Option<&Arc<DrawCall>> {
        if let Op::Draw(draw) = &self.ungathered.as_ref()?.op { Some(draw) } else { None }
    }
}

impl Lowering {
    /// Takes what an occurrence was emitted as out of the list of the render pass that it is in.
    pub(super) fn unlist(&mut self, position: Position, has_draw: bool, is_exclusive: bool) {
        let Some(render_pass) = self.flattened.slot(position).within else { return };
        self.occurrences.needs_gathering(render_pass);
        if let Some(list) = self.occurrences.get_mut(render_pass).and_then(|it| it.draws.as_mut()) {
            list.exclusive -= usize::from(is_exclusive);
            if has_draw {
                list.remove(&mut self.out, position);
            }
        }
    }

    /// Puts an occurrence that has just been emitted in that list.
    pub(super) fn list(&mut self, position: Position) {
        let Some((render_pass, occurrence)) =
            self.flattened.slot(position).within.zip(self.occurrences.get_mut(position))
        else {
            return;
        };
        let (draw, mut is_exclusive) = (occurrence.draw().cloned(), false);
        draw.iter().for_each(|draw| {
            each_use(draw, &self.out.resources, |_, it| is_exclusive |= it != Sharing::Read)
        });
        for &step in &occurrence.planned {
            self.out.step(step).op.each_access(|region, usage, _| {
                is_exclusive |=
                    usage.is_exclusive() && !self.out.resources[region.resource].is_private
            });
        }
        (occurrence.is_exclusive, occurrence.part) = (is_exclusive, 0);
        let is_lasting = |it: &Region| !self.out.resources[it.resource].is_transient();
        occurrence.is_plain_draw = !is_exclusive
            && occurrence.planned.is_empty()
            && draw.as_ref().is_some_and(|it| it.regions().all(is_lasting));
        let is_hidden = occurrence.is_hidden;
        let Some(render_pass) = self.occurrences.get_mut(render_pass) else { return };
        let list = render_pass.draws.get_or_insert_default();
        list.exclusive += usize::from(is_exclusive);
        draw.into_iter().for_each(|draw| list.insert(&mut self.out, position, (draw, is_hidden)));
    }

    pub(super) fn gather(&mut self, render_pass: Position) {
        puffin::profile_function!();
        let end = self.flattened.slot(render_pass).end;
        let Some((occurrence, end)) = self.occurrences.get_mut(render_pass).zip(end) else {
            return;
        };
        occurrence.is_to_gather = false;
        let Some(empty) = occurrence.ungathered.clone().filter(|it| matches!(it.op, Op::Render(_)))
        else {
            return self.replace_steps(render_pass, |it| &mut it.parts, []);
        };
        let (round, mut list) = (occurrence.round, occurrence.draws.take().unwrap_or_default());
        let may_be_cut =
            std::mem::replace(&mut list.had_exclusive, list.exclusive > 0) || list.exclusive > 0;
        let cuts = if may_be_cut { self.find_cuts(render_pass, end) } else { Vec::new() };
        let whole =
            |list: &DrawList| with_render(&empty, |it| it.bundles = list.bundles().collect());
        match list.step.take().filter(|_| list.exclusive == 0) {
            Some(step) => {
                (self.out.steps[step.index()], list.step) = (Some(whole(&list)), Some(step));
                self.out.changed.push(step);
            }
            None if list.exclusive == 0 => {
                let mut declared = self.declare(&empty, (end, 0), round);
                declared.accesses.extend(list.reads());
                self.replace_steps(render_pass, |it| &mut it.parts, [(declared, whole(&list))]);
                list.step = self.occurrences.get(render_pass).map(|it| it.parts[0]);
            }
            None => {
                let parts = self
                    .cut(&empty, &mut list, &cuts)
                    .into_iter()
                    .zip(cuts.into_iter().chain([end]));
                let parts: Vec<_> =
                    parts.map(|(part, at)| (self.declare(&part, (at, 0), round), part)).collect();
                self.replace_steps(render_pass, |it| &mut it.parts, parts);
            }
        }
        self.occurrences.get_mut(render_pass).expect("it was just found").draws = Some(list);
    }

    /// The positions that each start a new part. It tells each draw the index of its own.
    fn find_cuts(&mut self, render_pass: Position, end: Position) -> Vec<Position> {
        let (mut cuts, mut part) = (Vec::new(), Part::default());
        for position in self.out.order.between(render_pass, end) {
            let Some(occurrence) = self.occurrences.get_mut(position) else { continue };
            let mut conflicts = false;
            for &step in &occurrence.planned {
                self.out.step(step).op.each_access(|region, usage, _| {
                    let sharing =
                        if usage.is_exclusive() { Sharing::Exclusive } else { Sharing::Read };
                    conflicts |= part.conflicts_with(region.resource, sharing);
                });
            }
            let draw = occurrence.draw();
            if conflicts || draw.is_some_and(|draw| !part.admits(draw, &self.out.resources)) {
                part = Part::default();
                cuts.push(position);
            }
            draw.into_iter().for_each(|draw| part.add(draw, &self.out.resources));
            occurrence.part = cuts.len() as u32;
        }
        cuts
    }

    /// The first part has the clears, and the last the resolves.
    fn cut(&self, empty: &Step, list: &mut DrawList, cuts: &[Position]) -> Vec<Arc<Step>> {
        let ends: Vec<_> =
            cuts.iter().map(|&at| list.cut_at(&self.out, at)).chain([usize::MAX]).collect();
        let (mut bundles, mut start) = (list.bundles(), 0);
        let part = |(index, end): (usize, usize)| {
            with_render(empty, |render| {
                render
                    .bundles
                    .extend(bundles.by_ref().take(end - std::mem::replace(&mut start, end)));
                for attachment in render.targets.attachments_mut() {
                    attachment.resolve.take_if(|_| index < cuts.len());
                    if index > 0 {
                        attachment.load();
                    }
                }
            })
        };
        ends.into_iter().enumerate().map(part).collect()
    }
}

impl Part {
    fn conflicts_with(&self, resource: ResourceId, sharing: Sharing) -> bool {
        self.used.get(&resource).is_some_and(|&was| was != sharing || was == Sharing::Exclusive)
    }

    fn admits(&self, draw: &DrawCall, resources: &ResourceTable) -> bool {
        let mut conflicts = false;
        each_use(draw, resources, |resource, sharing| {
            conflicts |= self.conflicts_with(resource, sharing)
        });
        let has_room = |result: &Region| {
            let taken = self.results.get(&result.resource);
            self.queries < MAX_QUERIES
                && !taken.is_some_and(|it| {
                    it.any(&resources[result.resource].desc, &result.subrange, |it| it)
                })
        };
        !conflicts && result_of(draw).is_none_or(has_room)
    }

    fn add(&mut self, draw: &DrawCall, resources: &ResourceTable) {
        each_use(draw, resources, |resource, sharing| {
            let used = self.used.entry(resource).or_insert(sharing);
            *used = if *used == sharing { sharing } else { Sharing::Exclusive };
        });
        if let Some(result) = result_of(draw) {
            let desc = &resources[result.resource].desc;
            let taken =
                self.results.entry(result.resource).or_insert_with(|| Coverage::new(desc, false));
            desc.each_span(&result.subrange, |span| taken.set(span, true));
            self.queries += 1;
        }
    }
}

fn with_render(step: &Step, edit: impl FnOnce(&mut Render)) -> Arc<Step> {
    let mut step = step.clone();
    if let Op::Render(render) = &mut step.op {
        edit(render);
    }
    Arc::new(step)
}

fn result_of(draw: &DrawCall) -> Option<&Region> {
    draw.call.inputs[draw.geometry.query?].region()
}

/// A storage texture is exclusive even to be read, since it has another layout than a sampled one.
fn each_use(
    draw: &DrawCall,
    resources: &ResourceTable,
    mut visit: impl FnMut(ResourceId, Sharing),
) {
    let slots = &draw.call.pipeline.interface().slots;
    for (index, input) in draw.call.inputs.iter().enumerate() {
        if let Input::Region(region, usage, _) = input
            && !region.subrange.is_empty()
        {
            let is_storage =
                slots.get(index).is_some_and(|it| matches!(it.kind, SlotKind::Storage { .. }));
            let sharing = match usage.is_exclusive() || is_storage {
                true if draw.geometry.query == Some(index) => Sharing::Results,
                true => Sharing::Exclusive,
                false => Sharing::Read,
            };
            visit(region.resource, sharing);
            let tables =
                resources[region.resource].tables.iter().take_while(|_| sharing != Sharing::Read);
            tables.for_each(|table| visit(table.resource, Sharing::Members));
        }
    }
}
