//! One walk through a frame in program order, which judges each pass by those before it.

use super::contents::{Contents, Holds};
use super::listing::{Listing, Pass};
use super::once_order::PendingAccesses;
use super::state::State;
use super::swaps::Swaps;
use super::{Decided, Fate};
use crate::Error;
use crate::error::fault;
use crate::ir::{Source, Writes};
use crate::scene::Scene;
use bevy_ecs::entity::Entity;
use heddle_graph::{Effect, ResourceId, Usage};

/// What is known at some point of the walk.
pub(super) struct Sweep<'a> {
    scene: &'a Scene,
    pub listing: &'a Listing<'a>,
    pub decided: &'a mut Decided,
    pub contents: Contents<'a>,
    pending: PendingAccesses,
    swaps: Swaps,
    pub state: State,
    /// Whether a pass is loading that might write anything.
    has_loading_pass: bool,
    /// The render passes with nothing to draw and nothing to pass on.
    pub idle_render_passes: Vec<usize>,
}

impl<'a> Sweep<'a> {
    pub fn new(scene: &'a Scene, listing: &'a Listing<'a>, decided: &'a mut Decided) -> Self {
        let is_unknown = |it: &&Pass| it.writes == Writes::Unknown && it.within.is_none();
        let mut unknown = listing.passes.iter().filter(is_unknown);
        Sweep {
            scene,
            listing,
            decided,
            contents: Contents::at_start(listing.resources),
            pending: PendingAccesses::new(listing),
            swaps: Swaps::new(listing, unknown.clone().next().is_some()),
            state: State::new(listing),
            has_loading_pass: unknown.any(|it| it.is_pending()),
            idle_render_passes: Vec::new(),
        }
    }

    /// Returns the history resources that must not advance, or nothing if another walk is needed.
    pub fn run(mut self) -> Option<Vec<Entity>> {
        let listing = self.listing;
        let (mut points, mut index) = (vec![0; listing.passes.len()], 0);
        let mut has_gone_back = false;
        while index < listing.passes.len() {
            points[index] = self.contents.now();
            if self.decided.fates[index] == Fate::Runs {
                let fate = self.judge(index);
                let first = self.decided.stop(listing, index, fate);
                if first < index {
                    self.contents.go_back_to(points[first]);
                    (index, has_gone_back) = (first, true);
                    continue;
                }
            }
            self.note(index);
            index += 1;
        }
        // Only the contents go back, so all else still counts some stopped passes as having run.
        if has_gone_back {
            return None;
        }

        let unfinished = self.unfinished_history();
        let mut harmful = self.swaps.harmful(&self.contents);
        harmful.extend(self.state.harmful(listing, &self.contents, &unfinished));
        harmful.extend(self.wiping_render_passes());
        harmful.retain(|&(index, _)| self.decided.fates[index] == Fate::Runs);
        for &(index, fate) in &harmful {
            // One may have stopped many of the others with it.
            if self.decided.fates[index] < fate {
                self.decided.stop(listing, index, fate);
            }
        }
        let entity = |id: &ResourceId| listing.resources[id.index()].entity;
        harmful.is_empty().then(|| unfinished.iter().map(entity).collect())
    }

    /// What becomes of a pass, given those before it.
    fn judge(&mut self, index: usize) -> Fate {
        let (listing, contents) = (self.listing, &self.contents);
        let pass = &listing.passes[index];
        if self.pending.conflict_with(listing, pass) {
            return Fate::PutOff;
        }
        let (mut is_held, mut unwritten) = (false, None);
        listing.each_access(pass, |region, usage, effect| {
            is_held |= effect.reads() && contents.has(region, Holds::Missing);
            if effect == Effect::Read && contents.is_unwritten(region.resource) {
                unwritten.get_or_insert((contents.whole(region.resource), usage));
            }
        });
        if let Some(depth) = listing.tested_depth(pass)
            && (contents.has(depth, Holds::Nothing) || contents.has(depth, Holds::NothingYet))
        {
            unwritten = Some((depth.clone(), Usage::Attachment));
        }
        if let Some((region, usage)) = &unwritten
            && !contents.has(region, Holds::NothingYet)
            && !self.has_loading_pass
        {
            let fault = read_too_early(self.scene, listing, pass, region.resource, *usage);
            self.decided.faults.push((index, fault));
        }
        if is_held || unwritten.is_some() {
            return Fate::HeldBack;
        }
        self.swaps.judge(listing, contents, pass).max(self.state.judge(listing, contents, pass))
    }

    /// Takes in a pass whose fate is known.
    fn note(&mut self, index: usize) {
        let listing = self.listing;
        let (pass, fate) = (&listing.passes[index], self.decided.fates[index]);
        let is_faulty = pass.fault.is_some() && !pass.is_pending();
        let runs_later =
            fate == Fate::PutOff || fate == Fate::HeldBack && pass.is_once && !is_faulty;
        if runs_later && !pass.is_optional {
            self.pending.add(listing, pass);
        }
        self.swaps.note(listing, &self.contents, index, fate);
        self.state.note(listing, &self.contents, index, fate);

        // What a render pass does to its targets rests on its draws, so it comes after them.
        let render_pass = pass.within.map_or(index, |it| it as usize);
        let next = listing.passes.get(index + 1);
        let is_last = next.is_none_or(|it| it.within != Some(render_pass as u32));
        match (pass.within, fate) {
            (Some(_), Fate::Runs) if !pass.is_skipped => self.note_writes(index),
            (None, _) if is_last => self.note_writes(index),
            _ => {}
        }
        if pass.within.is_some() && is_last {
            self.note_render_pass(render_pass, render_pass + 1..index + 1);
        }
    }

    /// Notes what a pass's own steps do to the contents.
    pub fn note_writes(&mut self, index: usize) {
        let (listing, pass) = (self.listing, &self.listing.passes[index]);
        match self.decided.fates[index] {
            Fate::Runs if pass.is_skipped => {
                self.state.protect_inputs(listing, pass);
                // No later frame will do better, so its readers get zeros.
                let zeroed = |old| if old == Holds::Nothing { Holds::Old } else { old };
                self.change_outputs(pass, |old, _| zeroed(old).left_out());
            }
            Fate::Runs if let Some(pair) = pass.swapped() => self.contents.swap(pair),
            Fate::Runs => {
                self.change_outputs(pass, |old, effect| match old {
                    Holds::Missing if effect != Effect::Overwrite => old,
                    _ if pass.is_clear => Holds::Old,
                    _ => Holds::Result,
                });
            }
            Fate::LeftOut => self.change_outputs(pass, |old, _| old.left_out()),
            _ if pass.is_optional => {
                self.state.protect_inputs(listing, pass);
                self.change_outputs(pass, |old, _| old.left_out());
            }
            _ => self.change_outputs(pass, |_, _| Holds::Missing),
        }
    }

    pub fn change_outputs(&mut self, pass: &Pass, change: impl Fn(Holds, Effect) -> Holds) {
        self.listing.each_access(pass, |region, _, effect| {
            if effect.writes() {
                self.contents.change(region, |old| change(old, effect));
            }
        });
    }

    /// The history resources that the frame leaves without all that it should have written.
    fn unfinished_history(&self) -> Vec<ResourceId> {
        let is_unfinished = |&id: &ResourceId| {
            let whole = || self.contents.whole(id);
            matches!(self.listing.resources[id.index()].source, Source::History { previous: false })
                && (self.contents.has(&whole(), Holds::Missing)
                    || self.contents.lack_a_result(&[whole()]))
        };
        (0..self.listing.resources.len() as u32).map(ResourceId).filter(is_unfinished).collect()
    }
}

fn read_too_early(
    scene: &Scene,
    listing: &Listing,
    pass: &Pass,
    resource: ResourceId,
    usage: Usage,
) -> Error {
    let name = scene.label(listing.resources[resource.index()].entity);
    let is_test = scene.get(pass.entity).is_some_and(|node| node.condition.is_some());
    let (what, help) = match usage {
        Usage::Attachment => ("tests depth against", "give it a value with `clear_depth`"),
        _ if is_test => (
            "takes its condition from",
            "write it before the group. A loop's condition must start above zero for any round to run",
        ),
        _ => ("reads", "write it first, declare it zeroed, or make it persistent"),
    };
    let error = fault!(
        Uninitialized,
        "it {what} {name}, but no earlier pass writes it\n  {name} is transient, so it starts each frame undefined"
    );
    let error = error.help(help).in_pass(pass.entity, scene.label(pass.entity));
    // A conditional group's bindings are Heddle's own.
    match pass.steps.iter().find_map(|step| step.op.binding_of(resource)) {
        Some(binding) if !is_test => error.at_binding(binding),
        _ => error,
    }
}
