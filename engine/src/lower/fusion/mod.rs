//! Decides which dispatches are fused into the ones that read their results.
//!
//! A *group* is a dispatch, its *root*, with the producers whose outputs only it reads, and theirs in turn.
//! The root's step becomes one of a kernel that runs them all, and the others' steps go. Until that kernel has
//! compiled, all run as they are. An edit dissolves the groups that it touches, and they are then grown again.

mod grow;
mod pair;
mod step;
mod users;

use super::{Context, Lowering};
use crate::ir::{Apart, Checked, Step};
use crate::pipelines::JobId;
use crate::{Error, ErrorKind, Result};
use grow::Tree;
use heddle_graph::{Position, ResourceId};
use pair::Obstacle;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::sync::Arc;
use users::Users;

/// The groups, and what it takes to keep them right.
#[derive(Default)]
pub(super) struct Fusion {
    is_on: bool,
    /// By resource.
    users: Vec<Users>,
    /// The passes that may now be grouped otherwise.
    due: Vec<Position>,
    /// By root.
    groups: FxHashMap<Position, Group>,
    /// The root of each member's group.
    roots: FxHashMap<Position, Position>,
    /// The roots of the groups that wait for a kernel.
    waiting: FxHashSet<Position>,
    /// How many passes have no step of their own.
    pub fused: usize,
}

struct Group {
    tree: Tree,
    state: State,
}

enum State {
    /// It has only its root.
    Alone,
    Waiting(Vec<JobId>),
    /// With its one step.
    Fused(Box<Checked>),
    Failed(Error),
}

impl Fusion {
    pub fn has_due(&self) -> bool {
        !self.due.is_empty()
    }

    /// Makes the groups due whose jobs have finished.
    pub fn look_again(&mut self, awaits: impl Fn(JobId) -> bool) {
        let has_news = |root: &&Position| matches!(&self.groups[root].state, State::Waiting(jobs) if !jobs.iter().all(|&it| awaits(it)));
        self.due.extend(self.waiting.iter().filter(has_news));
    }

    /// The root whose step does this pass's work, if that is a fused one.
    pub fn root_of(&self, position: Position) -> Option<Position> {
        let root = *self.roots.get(&position)?;
        matches!(self.groups[&root].state, State::Fused(_)).then_some(root)
    }

    /// The passes whose work a root's step does besides its own, last first.
    pub fn members(&self, root: Position) -> impl Iterator<Item = Position> {
        let group = self.groups.get(&root).filter(|it| matches!(it.state, State::Fused(_)));
        group.into_iter().flat_map(|it| it.tree.positions().skip(1))
    }

    /// Replaces or removes a pass's own dispatch, which is the last of its steps, if it is fused.
    pub fn apply(&self, position: Position, steps: &mut SmallVec<[Arc<Step>; 2]>) {
        let Some(root) = self.roots.get(&position) else { return };
        if let State::Fused(fused) = &self.groups[root].state {
            steps.pop();
            steps.extend((*root == position).then(|| fused.steps[0].clone()));
        }
    }
}

impl Lowering {
    pub fn set_fusion(&mut self, is_on: bool) {
        if std::mem::replace(&mut self.fusion.is_on, is_on) != is_on {
            let all = self.out.order.between(Position::START, Position::END);
            self.fusion.due.extend(
                all.filter(|&it| {
                    self.occurrences.checked(it).is_some_and(|it| it.kernel.is_some())
                }),
            );
        }
    }

    /// Brings the groups up to date, and asks for their kernels.
    ///
    /// # Errors
    /// If the device is lost.
    pub fn fuse(&mut self, context: &mut Context) -> Result<()> {
        if !self.fusion.is_on && self.fusion.groups.is_empty() {
            self.fusion.due.clear();
            return Ok(());
        }
        puffin::profile_function!();
        // A group grows from its root backwards, so later passes go first.
        let mut roots = BTreeMap::new();
        for position in std::mem::take(&mut self.fusion.due) {
            self.dissolve(position, &mut roots);
        }
        while let Some((_, root)) = roots.pop_last() {
            let is_free = self.fusion.is_on && !self.fusion.roots.contains_key(&root);
            let Some(tree) = is_free.then(|| self.grow(root, &context.gpu.caps)).flatten() else {
                continue;
            };
            for member in tree.positions() {
                if self.fusion.roots.contains_key(&member) {
                    self.dissolve(member, &mut roots);
                }
            }
            let state = self.compile(&tree, context)?;
            self.fusion.roots.extend(tree.positions().map(|it| (it, root)));
            self.fusion.watch(root, &tree.watched, true);
            match state {
                State::Waiting(_) => _ = self.fusion.waiting.insert(root),
                State::Fused(_) => {
                    self.fusion.fused += tree.members.len() - 1;
                    tree.positions().for_each(|it| self.occurrences.needs_emitting(it));
                }
                State::Alone | State::Failed(_) => {}
            }
            self.fusion.groups.insert(root, Group { tree, state });
        }
        Ok(())
    }

    fn compile(&self, tree: &Tree, context: &mut Context) -> Result<State> {
        if tree.members.len() == 1 {
            return Ok(State::Alone);
        }
        let (step, jobs) = (self.fused_step(tree, context), context.compiler.take_missed());
        Ok(match step {
            Ok(step) => State::Fused(Box::new(step)),
            Err(error) if error.is_pending() => State::Waiting(jobs),
            Err(error) if error.kind() == ErrorKind::DeviceLost => return Err(error),
            Err(error) => State::Failed(error),
        })
    }

    /// Ends the group that a pass is in, and lists all of its members to be grown from.
    fn dissolve(&mut self, position: Position, roots: &mut BTreeMap<u64, Position>) {
        let (fusion, order) = (&mut self.fusion, &self.out.order);
        let Some(&root) = fusion.roots.get(&position) else {
            let has_kernel =
                self.occurrences.checked(position).is_some_and(|it| it.kernel.is_some());
            return roots.extend(has_kernel.then(|| (order.label(position), position)));
        };
        let Group { tree, state } = fusion.groups.remove(&root).expect("it has members");
        fusion.waiting.remove(&root);
        fusion.watch(root, &tree.watched, false);
        for member in tree.positions() {
            fusion.roots.remove(&member);
            roots.insert(order.label(member), member);
            if let State::Fused(_) = state {
                fusion.fused -= usize::from(member != root);
                self.occurrences.needs_emitting(member);
            }
        }
    }

    /// The dispatches whose results a pass's step reads from transients, each with why it isn't fused into that.
    pub(super) fn apart_from(&self, position: Position) -> Vec<Apart> {
        let group = self.fusion.roots.get(&position).map(|root| &self.fusion.groups[root]);
        let readers = std::iter::once(position).chain(self.fusion.members(position));
        let pairs = readers.flat_map(|reader| self.pairs(reader, reader == position));
        let apart = |(writer, found): (Position, Result<(), Obstacle>)| {
            let refused = || group?.tree.refused.iter().find(|it| it.0 == writer).map(|it| it.1);
            let (why, about): (_, Option<ResourceId>) = match (found.err().or_else(refused), group)
            {
                _ if self.fusion.root_of(writer) == Some(position) => return None,
                _ if !self.fusion.is_on => ("fusion is off".to_owned(), None),
                (Some(obstacle), _) => obstacle.explain(),
                (None, Some(Group { state: State::Failed(error), .. })) => {
                    (error.to_string(), None)
                }
                (None, _) => ("their kernel is still compiling".to_owned(), None),
            };
            let (writer, about) =
                (self.flattened.slot(writer).entity, about.map(|it| self.out.resources[it].entity));
            Some(Apart { writer, why, about })
        };
        pairs.filter_map(apart).collect()
    }
}
