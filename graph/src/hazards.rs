//! Finds which passes must follow which, per byte range and subresource.

use crate::{Effect, Frame, PassId};
use petgraph::graph::{DiGraph, EdgeIndex, NodeIndex};
use std::{collections::BTreeMap, ops::Range};

/// Why one pass follows another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Hazard {
    /// It would otherwise destroy something too early, or be overwritten itself.
    Order,
    /// It needs what the other wrote.
    Data,
}

/// Node *n* is pass *n*, and every edge points forward in program order.
pub(crate) type Dag = DiGraph<(), Hazard>;

pub(crate) struct Dependencies {
    pub graph: Dag,
    /// The last writer of each range that outlives the frame.
    pub final_writers: Vec<PassId>,
}

pub(crate) fn node(pass: PassId) -> NodeIndex {
    NodeIndex::new(pass.index())
}

pub(crate) fn find(frame: &Frame, is_live: impl Fn(PassId) -> bool) -> Dependencies {
    puffin::profile_function!();
    let count = frame.passes().len();
    let mut edges = Edges {
        graph: Dag::with_capacity(count, count * 2),
        latest_from: vec![None; count],
        readers: Vec::with_capacity(count),
    };
    let mut resources = vec![Ranges::Untouched; frame.resources().len()];

    for pass in frame.passes() {
        edges.graph.add_node(());
        if !is_live(pass) {
            continue;
        }
        // Whatever reads goes first, so that it sees the state from before this pass's writes.
        for effect in [Effect::Read, Effect::Update, Effect::Write, Effect::Overwrite] {
            for access in frame.accesses(pass).iter().filter(|access| access.effect == effect) {
                let ranges = &mut resources[access.resource.index()];
                if effect == Effect::Read {
                    ranges.visit(&access.range, |state| edges.read(pass, state));
                } else {
                    ranges.visit(&access.range, |state| edges.write(pass, effect, state));
                    ranges.merge(&access.range);
                }
            }
        }
    }

    let mut final_writers = Vec::new();
    for (ranges, resource) in resources.iter().zip(frame.resources()) {
        match ranges {
            _ if resource.transient => {}
            Ranges::Untouched => {}
            Ranges::One(_, state) => final_writers.extend(state.writer),
            Ranges::Many(map) => {
                final_writers.extend(map.values().filter_map(|state| state.writer))
            }
        }
    }
    Dependencies { graph: edges.graph, final_writers }
}

/// The last write to a range, and the reads since.
#[derive(Clone, Copy, Default)]
struct State {
    writer: Option<PassId>,
    /// The head of a list in [`Edges::readers`], which the halves of a split range share.
    readers: Option<u32>,
}

/// A resource, cut wherever an access began or ended.
#[derive(Clone)]
enum Ranges {
    Untouched,
    /// Most resources are only ever used by one range, and need no map.
    One(Range<u64>, State),
    /// Each state holds from its key to the next key.
    Many(BTreeMap<u64, State>),
}

impl Ranges {
    fn visit(&mut self, range: &Range<u64>, mut visit: impl FnMut(&mut State)) {
        match self {
            Ranges::Untouched => *self = Ranges::One(range.clone(), State::default()),
            Ranges::One(only, state) if only != range => {
                let blank = State::default();
                let mut map = BTreeMap::from([(0, blank), (only.end, blank)]);
                map.insert(only.start, *state);
                *self = Ranges::Many(map);
            }
            _ => {}
        }
        match self {
            Ranges::Untouched => {}
            Ranges::One(_, state) => visit(state),
            Ranges::Many(map) => {
                for cut in [range.start, range.end] {
                    let around = map.range(..=cut).next_back().map(|(_, state)| *state);
                    map.insert(cut, around.unwrap_or_default());
                }
                map.range_mut(range.clone()).for_each(|(_, state)| visit(state));
            }
        }
    }

    /// Removes the cuts inside a range whose states have just become equal.
    fn merge(&mut self, range: &Range<u64>) {
        if let Ranges::Many(map) = self {
            map.extract_if(range.start + 1..range.end, |_, _| true).for_each(drop);
        }
    }
}

struct Edges {
    graph: Dag,
    /// Each pass's newest edge and its target. Targets only grow, so this finds every duplicate.
    latest_from: Vec<Option<(PassId, EdgeIndex)>>,
    /// Linked lists: a reader, and the one before it.
    readers: Vec<(PassId, Option<u32>)>,
}

impl Edges {
    fn read(&mut self, pass: PassId, state: &mut State) {
        if let Some(writer) = state.writer {
            self.add(writer, pass, Hazard::Data);
        }
        self.readers.push((pass, state.readers));
        state.readers = Some(self.readers.len() as u32 - 1);
    }

    fn write(&mut self, pass: PassId, effect: Effect, state: &mut State) {
        if let Some(writer) = state.writer {
            let hazard = if effect == Effect::Overwrite { Hazard::Order } else { Hazard::Data };
            self.add(writer, pass, hazard);
        }
        let mut next = state.readers;
        while let Some(link) = next {
            let reader;
            (reader, next) = self.readers[link as usize];
            self.add(reader, pass, Hazard::Order);
        }
        *state = State { writer: Some(pass), readers: None };
    }

    fn add(&mut self, from: PassId, to: PassId, hazard: Hazard) {
        match self.latest_from[from.index()] {
            _ if from == to => {}
            Some((target, edge)) if target == to => self.graph[edge] = self.graph[edge].max(hazard),
            _ => {
                let edge = self.graph.add_edge(node(from), node(to), hazard);
                self.latest_from[from.index()] = Some((to, edge));
            }
        }
    }
}
