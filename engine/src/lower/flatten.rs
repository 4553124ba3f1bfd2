//! Lists a graph's passes in program order, with groups opened and repeats written out.

use super::Lowerer;
use crate::Result;
use crate::components::{Definition, MAX_DEPTH};
use crate::error::fault;
use crate::ir::Pass;
use crate::scene::{Node, Runs};
use std::ops::Range;

/// The most passes and groups in one frame, with each repetition counted.
const MAX_PASSES: u64 = 2_000_000;

impl<'a> Lowerer<'a> {
    /// `within` is the render pass that the node is in.
    pub(super) fn flatten(
        &mut self,
        node: &'a Node,
        depth: usize,
        within: Option<u32>,
        nodes: &mut Vec<&'a Node>,
    ) -> Result<()> {
        if node.runs == Runs::NoMore || node.rounds == 0 {
            return Ok(());
        }
        let first = self.out.passes.len();
        let (first_group, first_once) = (self.out.groups.len(), self.out.once.len());
        self.flatten_round(node, depth, within, nodes)?;
        // Every round is like the first, so too many are refused before they are written out.
        let round = first..self.out.passes.len();
        let listed = (round.len() + self.out.groups.len() - first_group) as u64;
        if (first + first_group) as u64 + listed * u64::from(node.rounds) > MAX_PASSES {
            let error =
                fault!(Limit, "at {node}, the graph has more than {MAX_PASSES} passes and groups");
            return Err(error.help("each round of a `Repeat` counts"));
        }
        let (groups, once) = (first_group..self.out.groups.len(), first_once..self.out.once.len());
        // Copying it costs nothing for the passes that are off.
        for shift in (1..node.rounds as usize).map(|rounds_before| rounds_before * round.len()) {
            let shifted = |range: &Range<usize>| range.start + shift..range.end + shift;
            for index in round.clone() {
                let mut pass = self.out.passes[index].clone();
                pass.scope = shifted(&pass.scope);
                if pass.within != within {
                    pass.within = pass.within.map(|render_pass| render_pass + shift as u32);
                }
                self.out.passes.push(pass);
            }
            for index in once.clone() {
                let (entity, passes) = &self.out.once[index];
                self.out.once.push((*entity, shifted(passes)));
            }
            nodes.extend_from_within(round.clone());
            self.out.groups.extend_from_within(groups.clone());
        }
        if node.is_optional {
            // Nothing waits for it, so half of it must not run. Its draws are still left out singly.
            let scope = first..self.out.passes.len();
            for pass in self.out.passes[first..].iter_mut().filter(|pass| !pass.is_optional) {
                if pass.within == within {
                    (pass.scope, pass.grouped) = (scope.clone(), true);
                }
                pass.is_optional = true;
            }
        }
        if node.runs == Runs::Once {
            // What runs once is held back whole, or its other parts would run again and again.
            let scope = first..self.out.passes.len();
            let is_whole = !node.passes.is_empty();
            for pass in &mut self.out.passes[first..] {
                (pass.scope, pass.grouped) = (scope.clone(), pass.grouped || is_whole);
                pass.is_once = true;
            }
            self.out.once.push((node.entity, scope));
        }
        Ok(())
    }

    fn flatten_round(
        &mut self,
        node: &'a Node,
        depth: usize,
        within: Option<u32>,
        nodes: &mut Vec<&'a Node>,
    ) -> Result<()> {
        let first = self.out.passes.len();
        let is_group = matches!(
            (&node.definition, depth),
            (Definition::Graph(_), 0) | (Definition::Group(_), _)
        );
        let is_render_pass = matches!(node.definition, Definition::RenderPass(_));
        if is_group {
            self.out.groups.push(node.entity);
        } else {
            self.out.passes.push(Pass::new(node.entity, first, within));
            nodes.push(node);
        }
        if !is_group && !is_render_pass {
            return Ok(());
        }
        if depth > MAX_DEPTH {
            return Err(fault!(Limit, "at {node}, groups nest more than {MAX_DEPTH} deep"));
        }
        let within = if is_render_pass { Some(first as u32) } else { within };
        for &member in node.passes.iter() {
            self.flatten(self.scene.watch(member, self.watcher)?, depth + 1, within, nodes)?;
        }
        let scope = first..self.out.passes.len();
        if is_render_pass {
            // A faulty draw leaves out only itself, or its group of draws.
            self.out.passes[first].scope = scope;
            self.out.passes[first + 1..].iter_mut().for_each(|draw| draw.grouped = true);
        } else if depth > 0 {
            for pass in self.out.passes[first..].iter_mut().filter(|pass| !pass.grouped) {
                (pass.scope, pass.grouped) = (scope.clone(), true);
            }
        }
        Ok(())
    }
}
