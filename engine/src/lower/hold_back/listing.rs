//! A frame's passes in one array, each with the passes that it stands or falls with.

use crate::components::Definition;
use crate::ir::{Checked, Region, Resource};
use crate::scene::{Node, Runs, Scene};
use heddle_graph::{Effect, ResourceId, Usage};
use std::ops::{Deref, Range};

/// The passes in program order, with groups opened and repeats written out.
pub(in crate::lower) struct Listing<'a> {
    pub(super) passes: Vec<Pass<'a>>,
    /// By id.
    pub(super) resources: &'a [Resource],
    checked: &'a [&'a Checked],
}

/// One round of a pass or a draw.
#[derive(Clone)]
pub(super) struct Pass<'a> {
    checked: &'a Checked,
    /// The passes that are held back with it: those of its group, or itself alone.
    pub scope: Range<usize>,
    /// For a conditional group's test, that group. For a swap in one, the outermost, which would undo it.
    /// Those can't run without it, even if it is only left out.
    pub needed_by: Option<Range<usize>>,
    is_swap: bool,
    /// Whether `scope` is final, whatever groups are around it.
    grouped: bool,
    /// The index of the render pass that it is in.
    pub within: Option<u32>,
    pub is_once: bool,
    pub is_optional: bool,
    has_draw_that_tests_depth: bool,
}

impl Deref for Pass<'_> {
    type Target = Checked;

    fn deref(&self) -> &Checked {
        self.checked
    }
}

impl<'a> Listing<'a> {
    /// `checked` has each round of each of the graph's passes, in program order.
    pub fn new(
        scene: &Scene,
        graph: &Node,
        checked: &'a [&'a Checked],
        resources: &'a [Resource],
    ) -> Self {
        puffin::profile_function!();
        let mut listing = Listing { passes: Vec::with_capacity(checked.len()), resources, checked };
        listing.add(scene, graph, 0, None);
        debug_assert_eq!(listing.passes.len(), checked.len());
        listing
    }

    /// Visits the accesses of all of a pass's steps. A swap updates all of both of its resources.
    pub(super) fn each_access(&self, pass: &Pass, mut visit: impl FnMut(&Region, Usage, Effect)) {
        pass.steps
            .iter()
            .for_each(|step| step.op.each_access_with_tables(self.resources, &mut visit));
        for resource in pass.swapped().into_iter().flatten() {
            let subrange = self.resources[resource.index()].desc.whole();
            visit(&Region { resource, subrange }, Usage::CopyTarget, Effect::Update);
        }
    }

    /// Visits what a pass may write. For a draw, that includes the targets of its render pass.
    pub(super) fn each_output(&self, pass: &Pass, mut visit: impl FnMut(ResourceId)) {
        for writer in [pass].into_iter().chain(pass.within.map(|it| &self.passes[it as usize])) {
            self.each_access(writer, |region, _, effect| {
                if effect.writes() {
                    visit(region.resource);
                }
            });
        }
    }

    pub(super) fn is_lasting(&self, resource: ResourceId) -> bool {
        self.resources[resource.index()].is_lasting()
    }

    /// Whether checking made a resource for this pass alone.
    pub(super) fn is_private(&self, resource: ResourceId, pass: &Pass) -> bool {
        self.resources[resource.index()].entity == pass.entity
    }

    /// The depth target whose old contents a render pass's draws test against.
    pub(super) fn tested_depth<'p>(&self, pass: &'p Pass) -> Option<&'p Region> {
        let depth = pass.targets.as_ref()?.depth.as_ref();
        depth.filter(|it| pass.has_draw_that_tests_depth && it.clear.is_none()).map(|it| &it.target)
    }

    /// `within` is the render pass that the node is in.
    fn add(&mut self, scene: &Scene, node: &Node, depth: usize, within: Option<u32>) {
        if node.runs == Runs::NoMore || node.rounds == 0 {
            return;
        }
        let first = self.passes.len();
        self.add_round(scene, node, depth, within);
        let round = first..self.passes.len();
        let shifts = (1..node.rounds as usize).map(|rounds_before| rounds_before * round.len());
        for shift in shifts.take_while(|_| !round.is_empty()) {
            for index in round.clone() {
                let mut pass =
                    Pass { checked: self.checked[index + shift], ..self.passes[index].clone() };
                pass.scope = pass.scope.start + shift..pass.scope.end + shift;
                pass.needed_by = pass.needed_by.map(|it| it.start + shift..it.end + shift);
                if pass.within != within {
                    pass.within = pass.within.map(|render_pass| render_pass + shift as u32);
                }
                self.passes.push(pass);
            }
        }
        let scope = first..self.passes.len();
        if node.is_optional {
            // Nothing waits for it, so half of it must not run. Its draws are still left out singly.
            for pass in self.passes[first..].iter_mut().filter(|pass| !pass.is_optional) {
                if pass.within == within {
                    (pass.scope, pass.grouped) = (scope.clone(), true);
                }
                pass.is_optional = true;
            }
        }
        if node.runs == Runs::Once {
            // What runs once is held back whole, or its other parts would run again and again.
            for pass in &mut self.passes[first..] {
                (pass.scope, pass.is_once) = (scope.clone(), true);
                pass.grouped |= !node.passes.is_empty();
            }
        }
    }

    /// Returns its index.
    fn add_pass(&mut self, node: &Node, within: Option<u32>) -> usize {
        let (index, checked) = (self.passes.len(), self.checked[self.passes.len()]);
        debug_assert_eq!(checked.entity, node.entity);
        let [grouped, is_once, is_optional, has_draw_that_tests_depth] = [false; 4];
        self.passes.push(Pass {
            checked,
            scope: index..index + 1,
            needed_by: None,
            is_swap: matches!(node.definition, Definition::Swap(_)),
            grouped,
            within,
            is_once,
            is_optional,
            has_draw_that_tests_depth,
        });
        if let Some(render_pass) = within.filter(|_| checked.tests_depth) {
            self.passes[render_pass as usize].has_draw_that_tests_depth = true;
        }
        index
    }

    fn add_round(&mut self, scene: &Scene, node: &Node, depth: usize, within: Option<u32>) {
        let first = self.passes.len();
        let is_group = depth == 0 || matches!(node.definition, Definition::Group(_));
        let is_render_pass = matches!(node.definition, Definition::RenderPass(_));
        if !is_group {
            self.add_pass(node, within);
        }
        if !is_group && !is_render_pass {
            return;
        }
        let inner = if is_render_pass { Some(first as u32) } else { within };
        let add_members = |this: &mut Self| {
            let members = node.passes.iter().filter_map(|&member| scene.get(member));
            members.for_each(|member| this.add(scene, member, depth + 1, inner));
        };
        match node.condition.as_ref().filter(|_| is_group) {
            None => add_members(self),
            Some(condition) => {
                let mut tests = vec![self.add_pass(node, within)];
                for round in 1..=condition.rounds() {
                    add_members(self);
                    tests.extend((round < condition.rounds()).then(|| self.add_pass(node, within)));
                }
                tests.push(self.add_pass(node, within));
                let group = first..self.passes.len();
                tests.extend(group.clone().filter(|&it| self.passes[it].is_swap));
                tests.into_iter().for_each(|it| self.passes[it].needed_by = Some(group.clone()));
            }
        }
        let scope = first..self.passes.len();
        if is_render_pass {
            // A faulty draw leaves out only itself, or its group of draws.
            self.passes[first].scope = scope;
            self.passes[first + 1..].iter_mut().for_each(|draw| draw.grouped = true);
        } else if depth > 0 {
            for pass in self.passes[first..].iter_mut().filter(|pass| !pass.grouped) {
                (pass.scope, pass.grouped) = (scope.clone(), true);
            }
        }
    }
}
