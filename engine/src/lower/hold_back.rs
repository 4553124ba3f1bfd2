//! Decides which passes run, when some wait or are at fault.
//!
//! Such a pass is *held back* with its group. What it would have written is then missing, and whatever
//! reads that is held back in turn.
//!
//! A draw, an [`Optional`](crate::Optional) pass, and a pass that is skipped for an empty binding are
//! *left out* instead: what they would have written is only stale, and its readers run. State must
//! survive that, so three more things are left out: a swap with nothing new to hand on, a render pass
//! that would only wipe a lasting target, and a pass that would replace the input of a step that was left
//! out with something made from its stale output.

use super::contents::{Contents, Holds};
use super::once_order::PendingAccesses;
use super::{Lowered, Op, Pass, Source, Step, Writes};
use crate::{Error, error::fault, scene::Scene};
use heddle_graph::{Effect, ResourceId, Usage};
use rustc_hash::FxHashSet;
use std::ops::Range;

/// What becomes of a pass. Each is stronger than those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Runs,
    LeftOut,
    HeldBack,
    /// Held back so as not to overtake a run-once pass.
    PutOff,
}

/// Marks the passes that don't run, and gives a fault to those that read what nothing writes.
pub(super) fn decide(scene: &Scene, lowered: &mut Lowered) {
    puffin::profile_function!();
    let mut decided = Decided { fates: vec![Fate::Runs; lowered.passes.len()], faults: Vec::new() };
    for (index, pass) in lowered.passes.iter().enumerate() {
        if pass.fault.is_some() && decided.fates[index] == Fate::Runs {
            decided.stop(pass.scope.clone(), Fate::HeldBack);
        }
    }
    let unfinished = loop {
        let mut sweep = Sweep::new(scene, lowered, &mut decided);
        sweep.run();
        // These decisions rest on how the frame ends, so it must be gone through again after them.
        if !sweep.review() {
            break sweep.unfinished_history();
        }
    };
    lowered.unfinished_history = unfinished;
    for (pass, fate) in lowered.passes.iter_mut().zip(decided.fates) {
        pass.held = fate != Fate::Runs;
    }
    for (index, fault) in decided.faults {
        lowered.passes[index].fault = Some(fault);
    }
}

/// The outcome so far, which only ever stops more passes.
struct Decided {
    fates: Vec<Fate>,
    /// Each with the index of its pass.
    faults: Vec<(usize, Error)>,
}

impl Decided {
    fn stop(&mut self, passes: Range<usize>, fate: Fate) {
        self.fates[passes].iter_mut().for_each(|it| *it = fate.max(*it));
    }
}

/// One walk through the frame in program order.
struct Sweep<'a> {
    scene: &'a Scene,
    lowered: &'a Lowered,
    decided: &'a mut Decided,
    contents: Contents<'a>,
    pending: PendingAccesses,
    /// Whether a pass is at fault or loading that might write anything, and whether one is loading.
    unknown_writer: Option<bool>,
    /// The swaps that hand on what an earlier frame made.
    leading_swaps: Vec<usize>,
    /// The render passes with nothing to draw and nothing to pass on.
    idle_render_passes: Vec<usize>,
    /// The lasting resources that steps which were left out would have read.
    state: FxHashSet<ResourceId>,
    /// By resource: whether it was made from something stale. Empty while `state` is.
    is_tainted: Vec<bool>,
}

impl<'a> Sweep<'a> {
    fn new(scene: &'a Scene, lowered: &'a Lowered, decided: &'a mut Decided) -> Self {
        let is_unknown = |it: &&Pass| it.writes == Writes::Unknown && it.within.is_none();
        Sweep {
            scene,
            lowered,
            decided,
            contents: Contents::at_start(&lowered.resources),
            pending: PendingAccesses::new(lowered),
            unknown_writer: lowered.passes.iter().filter(is_unknown).map(Pass::is_pending).max(),
            leading_swaps: Vec::new(),
            idle_render_passes: Vec::new(),
            state: FxHashSet::default(),
            is_tainted: Vec::new(),
        }
    }

    fn run(&mut self) {
        let passes = &self.lowered.passes;
        let (mut points, mut index) = (vec![0; passes.len()], 0);
        while let Some(pass) = passes.get(index) {
            points[index] = self.contents.now();
            if self.decided.fates[index] == Fate::Runs {
                let fate = self.judge(index);
                let first = self.stop(index, fate);
                if first < index {
                    self.contents.go_back_to(points[first]);
                    index = first;
                    continue;
                }
            }
            let fate = self.decided.fates[index];
            let is_faulty = pass.fault.is_some() && !pass.is_pending();
            let runs_later =
                fate == Fate::PutOff || pass.is_once && fate != Fate::Runs && !is_faulty;
            if runs_later && !pass.is_optional {
                self.pending.add(self.lowered, pass);
            }
            // What a render pass does to its targets rests on its draws, so it comes after them.
            let render_pass = pass.within.map_or(index, |it| it as usize);
            let is_last =
                passes.get(index + 1).is_none_or(|it| it.within != Some(render_pass as u32));
            match (pass.within, fate) {
                (Some(_), Fate::Runs) if !pass.is_skipped => self.note_run(index),
                (None, _) if is_last => self.note(index),
                _ => {}
            }
            if pass.within.is_some() && is_last {
                self.note_render_pass(render_pass, render_pass + 1..index + 1);
            }
            index += 1;
        }
    }

    /// Stops a pass and those that must stop with it. Returns the first of them.
    fn stop(&mut self, index: usize, fate: Fate) -> usize {
        let pass = &self.lowered.passes[index];
        let passes = match fate {
            Fate::Runs => return index,
            Fate::LeftOut if !pass.is_once => index..self.draws_of(index).end,
            _ => pass.scope.clone(),
        };
        self.decided.stop(passes.clone(), fate);
        passes.start
    }

    fn draws_of(&self, index: usize) -> Range<usize> {
        let later = self.lowered.passes[index + 1..].iter();
        index + 1..index + 1 + later.take_while(|it| it.within == Some(index as u32)).count()
    }

    /// What becomes of a pass, given those before it.
    fn judge(&mut self, index: usize) -> Fate {
        let (lowered, contents) = (self.lowered, &self.contents);
        let pass = &lowered.passes[index];
        if self.pending.conflict_with(lowered, pass) {
            return Fate::PutOff;
        }
        let (mut is_held, mut unwritten) = (false, None);
        lowered.each_access(pass, |region, usage, effect| {
            is_held |= effect.reads() && contents.has(region, Holds::Missing);
            if effect == Effect::Read && contents.is_unwritten(region.resource) {
                unwritten.get_or_insert((contents.whole(region.resource), usage));
            }
        });
        if let Some(depth) = lowered.tested_depth(pass)
            && (contents.has(depth, Holds::Nothing) || contents.has(depth, Holds::NothingYet))
        {
            unwritten = Some((depth.clone(), Usage::Attachment));
        }
        if let Some((region, usage)) = unwritten {
            if !contents.has(&region, Holds::NothingYet) && self.unknown_writer != Some(true) {
                let fault = read_too_early(self.scene, lowered, pass, region.resource, usage);
                self.decided.faults.push((index, fault));
            }
            return Fate::HeldBack;
        }
        if is_held {
            return Fate::HeldBack;
        }
        if let Some(pair) = lowered.swapped_by(pass) {
            let pair = pair.map(|it| contents.whole(it));
            let is_leading = !pair.iter().any(|it| contents.has(it, Holds::Result));
            if contents.lack_a_result(&pair) || is_leading && self.unknown_writer.is_some() {
                return Fate::LeftOut;
            }
            if is_leading && self.is_lasting(pair[0].resource) {
                self.leading_swaps.push(index);
            }
        } else if !pass.is_skipped && self.reads_stale(pass) {
            let mut replaces_state = false;
            lowered.each_access(pass, |region, _, effect| {
                replaces_state |= effect.writes() && self.state.contains(&region.resource)
            });
            let render_pass = pass.within.map(|it| &lowered.passes[it as usize]);
            render_pass.into_iter().for_each(|it| {
                lowered
                    .each_access(it, |to, _, _| replaces_state |= self.state.contains(&to.resource))
            });
            if replaces_state {
                return Fate::LeftOut;
            }
        }
        Fate::Runs
    }

    fn reads_stale(&self, pass: &Pass) -> bool {
        let mut found = false;
        if !self.state.is_empty() {
            self.lowered.each_access(pass, |region, usage, effect| {
                found |= effect.reads()
                    && usage != Usage::Attachment
                    && (self.is_tainted[region.resource.index()]
                        || self.contents.lack_a_result(std::slice::from_ref(region)));
            });
        }
        found
    }

    /// Notes what a pass with no draws does to the contents.
    fn note(&mut self, index: usize) {
        let pass = &self.lowered.passes[index];
        match self.decided.fates[index] {
            Fate::Runs if pass.is_skipped => {
                self.protect_inputs(pass);
                self.note_writes(pass, |old| {
                    if old == Holds::Nothing { Holds::Stale } else { left_out(old) }
                });
            }
            Fate::Runs => self.note_run(index),
            fate if fate == Fate::LeftOut || pass.is_optional => self.note_writes(pass, left_out),
            _ => self.note_writes(pass, |_| Holds::Missing),
        }
    }

    fn note_writes(&mut self, pass: &Pass, change: impl Fn(Holds) -> Holds) {
        self.lowered.each_access(pass, |region, _, effect| {
            if effect.writes() {
                self.contents.change(region, &change);
            }
        });
    }

    fn note_run(&mut self, index: usize) {
        let (lowered, pass) = (self.lowered, &self.lowered.passes[index]);
        if self.reads_stale(pass) {
            let render_pass = pass.within.map(|it| &lowered.passes[it as usize]);
            for writer in [pass].into_iter().chain(render_pass) {
                lowered.each_access(writer, |region, _, effect| {
                    self.is_tainted[region.resource.index()] |= effect.writes()
                });
            }
        }
        if let Some(pair @ [first, second]) = lowered.swapped_by(pass) {
            let arriving = [second, first].map(|from| match self.contents.is_unwritten(from) {
                true => Holds::Nothing,
                false => Holds::Old,
            });
            for (resource, holds) in pair.into_iter().zip(arriving) {
                self.contents.change(&self.contents.whole(resource), |_| holds);
            }
            return;
        }
        let is_clear = matches!(lowered.steps_of(pass), [Step { op: Op::Fill { .. }, .. }]);
        lowered.each_access(pass, |region, _, effect| {
            if effect.writes() {
                self.contents.change(region, |old| match old {
                    _ if is_clear => Holds::Old,
                    Holds::Missing if effect != Effect::Overwrite => old,
                    _ => Holds::Result,
                });
            }
        });
    }

    /// Notes what a render pass, and those of its draws that don't run, do to the contents.
    fn note_render_pass(&mut self, index: usize, draws: Range<usize>) {
        let lowered = self.lowered;
        let is_out = |&draw: &usize| {
            self.decided.fates[draw] != Fate::Runs || lowered.passes[draw].is_skipped
        };
        let absent: Vec<_> = draws.clone().filter(is_out).map(|it| &lowered.passes[it]).collect();
        let is_idle = absent.len() == draws.len();
        for draw in absent {
            if is_idle && self.decided.fates[index] <= Fate::LeftOut {
                self.protect_inputs(draw);
            }
            // Its share of what all of the draws store is as dispensable as its share of the picture.
            let is_dispensable =
                !is_idle || draw.is_skipped || draw.is_optional || draw.writes != Writes::Known;
            self.note_writes(
                draw,
                |old| if is_dispensable { left_out(old) } else { Holds::Missing },
            );
        }
        let [Step { op: Op::Render(render), .. }] = lowered.steps_of(&lowered.passes[index]) else {
            return self.note(index);
        };
        if !is_idle || self.decided.fates[index] != Fate::Runs {
            return self.note(index);
        }
        let mut passes_something_on = false;
        for attachment in render.targets.attachments() {
            let is_cleared = attachment.clear.is_some();
            let has_result = !is_cleared && self.contents.has(&attachment.target, Holds::Result);
            let is_empty = !is_cleared && self.contents.is_unwritten(attachment.target.resource);
            passes_something_on |= has_result;
            self.contents.change(&attachment.target, |old| {
                if is_cleared { Holds::Stale } else { left_out(old) }
            });
            if let Some(to) = &attachment.resolve {
                self.contents.change(to, |old| match (has_result, is_empty) {
                    (true, _) => Holds::Result,
                    (_, true) => left_out(old),
                    _ => Holds::Stale,
                });
            }
        }
        if !passes_something_on && draws.clone().all(|draw| self.decided.fates[draw] != Fate::Runs)
        {
            self.idle_render_passes.push(index);
        }
    }

    /// Keeps what a step that is left out would have read from being replaced by its stale output.
    fn protect_inputs(&mut self, pass: &Pass) {
        self.lowered.each_access(pass, |region, _, effect| {
            let is_input = effect == Effect::Read || pass.writes == Writes::Guessed;
            if is_input && self.is_lasting(region.resource) {
                self.state.insert(region.resource);
                self.is_tainted.resize(self.lowered.resources.len(), false);
            }
        });
    }

    /// Stops the passes that turn out to do harm, now that the frame has ended. Returns whether any did.
    fn review(&mut self) -> bool {
        let (lowered, contents) = (self.lowered, &self.contents);
        let mut stopped = Vec::new();
        for &index in &self.leading_swaps {
            let Some(pair) = lowered.swapped_by(&lowered.passes[index]) else { continue };
            let pair = pair.map(|it| contents.whole(it));
            if pair.iter().any(|it| contents.has(it, Holds::Missing)) {
                stopped.push((index, Fate::HeldBack));
            } else if contents.lack_a_result(&pair) {
                stopped.push((index, Fate::LeftOut));
            }
        }
        for &index in &self.idle_render_passes {
            let (mut wipes, mut is_drawn_on) = (false, false);
            lowered.each_access(&lowered.passes[index], |target, _, _| {
                wipes |= self.is_lasting(target.resource);
                is_drawn_on |= contents.has(target, Holds::Result);
            });
            if wipes && !is_drawn_on {
                stopped.push((index, Fate::LeftOut));
            }
        }
        stopped.retain(|&(index, _)| self.decided.fates[index] == Fate::Runs);
        stopped.iter().for_each(|&(index, fate)| _ = self.stop(index, fate));
        !stopped.is_empty()
    }

    /// The history resources that the frame leaves without all that it should have written.
    fn unfinished_history(&self) -> Vec<bevy_ecs::entity::Entity> {
        let resources = (0..).map(ResourceId).zip(&self.lowered.resources);
        let current =
            resources.filter(|it| matches!(it.1.source, Source::History { previous: false }));
        let is_unfinished = |&(id, _): &(ResourceId, _)| {
            let whole = self.contents.whole(id);
            self.contents.has(&whole, Holds::Missing) || self.contents.lack_a_result(&[whole])
        };
        current.filter(is_unfinished).map(|(_, resource)| resource.entity).collect()
    }

    fn is_lasting(&self, resource: ResourceId) -> bool {
        let source = &self.lowered.resources[resource.index()].source;
        matches!(source, Source::Fixed(_) | Source::Swapped | Source::History { .. })
    }
}

/// What a part holds after a pass that would have written it is left out.
fn left_out(old: Holds) -> Holds {
    match old {
        Holds::Nothing => Holds::NothingYet,
        Holds::Old => Holds::Stale,
        other => other,
    }
}

fn read_too_early(
    scene: &Scene,
    lowered: &Lowered,
    pass: &Pass,
    resource: ResourceId,
    usage: Usage,
) -> Error {
    let name = scene.label(lowered.resources[resource.index()].entity);
    let (what, help) = match usage {
        Usage::Attachment => ("tests depth against", "give it a value with `clear_depth`"),
        _ => ("reads", "write it first, declare it zeroed, or make it persistent"),
    };
    let error = fault!(
        Uninitialized,
        "it {what} {name}, but no earlier pass writes it\n  {name} is transient, so it starts each frame undefined"
    );
    let error = error.help(help).in_pass(pass.entity, scene.label(pass.entity));
    let mut steps = lowered.steps_of(pass).iter();
    match steps.find_map(|step| step.op.binding_of(&lowered.inputs, resource)) {
        Some(binding) => error.at_binding(binding),
        None => error,
    }
}
