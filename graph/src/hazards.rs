//! Finds which passes must follow which, per byte range and subresource.
//!
//! *n* writers of slices and *n* readers of the whole would make *n*² edges. So once finding edges has
//! cost too much, a pass that has many to follow also stands in for them: later passes follow it
//! instead. That costs a wave or two, and keeps time and memory in proportion to the frame.

use crate::{StepId, Workload};
use petgraph::graph::{DiGraph, NodeIndex};
use std::{collections::BTreeMap, ops::Range};

/// How many ranges and readers may be looked at before passes stand in for others, and how many more
/// for each access.
const FREE_STEPS: i64 = 1 << 16;
const STEPS_PER_ACCESS: i64 = 16;

/// Node *n* is pass *n*, and every edge points forward in program order.
pub(crate) type Dag = DiGraph<(), ()>;

pub(crate) fn node(pass: StepId) -> NodeIndex {
    NodeIndex::new(pass.index())
}

pub(crate) fn find(workload: &Workload, live: &[bool]) -> Dag {
    puffin::profile_function!();
    let count = workload.passes().len();
    let mut edges = Edges {
        graph: Dag::with_capacity(count, count * 2),
        latest_target: vec![None; count],
        readers: Vec::with_capacity(count),
        steps_left: FREE_STEPS,
    };
    let mut resources = vec![Ranges::Untouched; workload.resources().len()];
    let mut last_writes = vec![None; resources.len()];
    for pass in workload.passes().filter(|pass| live[pass.index()]) {
        let writes = workload.accesses(pass).iter().filter(|it| it.effect.writes());
        writes.for_each(|it| last_writes[it.resource.index()] = Some(pass));
    }

    for pass in workload.passes() {
        edges.graph.add_node(());
        // Whatever reads goes first, so that it sees the state from before this pass's writes.
        for writes in [false, true].into_iter().filter(|_| live[pass.index()]) {
            for access in workload.accesses(pass).iter().filter(|it| it.effect.writes() == writes) {
                let ranges = &mut resources[access.resource.index()];
                edges.steps_left += STEPS_PER_ACCESS;
                // A read stands in for the writers of its parts by counting as a write itself.
                if writes || edges.steps_left < 0 && ranges.is_cut_within(&access.range) {
                    ranges.visit(&access.range, |state| edges.write(pass, state));
                    ranges.merge(&access.range);
                } else if last_writes[access.resource.index()] > Some(pass) {
                    ranges.visit(&access.range, |state| edges.read(pass, state));
                } else {
                    // No writer will have to follow it, so it makes no cuts for other reads to cross.
                    ranges.each_writer(&access.range, |writer| edges.add(writer, pass));
                }
            }
        }
    }
    edges.graph
}

/// The last write to a range, and the reads since.
#[derive(Clone, Copy, Default)]
struct State {
    writer: Option<StepId>,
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

    fn each_writer(&self, range: &Range<u64>, mut visit: impl FnMut(Option<StepId>)) {
        match self {
            Ranges::One(only, state) if only.start < range.end && range.start < only.end => {
                visit(state.writer)
            }
            Ranges::Many(map) => {
                let first = map.range(..=range.start).next_back();
                let others = map.range(range.start + 1..range.end);
                first.into_iter().chain(others).for_each(|(_, state)| visit(state.writer));
            }
            _ => {}
        }
    }

    fn is_cut_within(&self, range: &Range<u64>) -> bool {
        matches!(self, Ranges::Many(map) if map.range(range.start + 1..range.end).next().is_some())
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
    /// The target of each pass's newest edge. Targets only grow, so this finds every duplicate.
    latest_target: Vec<Option<StepId>>,
    /// Linked lists: a reader, and the one before it.
    readers: Vec<(StepId, Option<u32>)>,
    steps_left: i64,
}

impl Edges {
    fn read(&mut self, pass: StepId, state: &mut State) {
        self.add(state.writer, pass);
        self.readers.push((pass, state.readers));
        state.readers = Some(self.readers.len() as u32 - 1);
    }

    fn write(&mut self, pass: StepId, state: &mut State) {
        self.add(state.writer, pass);
        let (mut next, stands_in) = (state.readers, self.steps_left < 0);
        while let Some(link) = next {
            let reader;
            (reader, next) = self.readers[link as usize];
            self.add(Some(reader), pass);
            // The other ranges that share this list need only follow this pass.
            if stands_in && next.is_some() {
                self.readers[link as usize] = (pass, None);
            }
        }
        *state = State { writer: Some(pass), readers: None };
    }

    fn add(&mut self, from: Option<StepId>, to: StepId) {
        self.steps_left -= 1;
        if let Some(from) = from.filter(|&from| from != to)
            && self.latest_target[from.index()].replace(to) != Some(to)
        {
            self.graph.add_edge(node(from), node(to), ());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Access, Effect, Lane, Options, Resource, Usage};

    /// `n` passes, each of which writes a slice of one buffer or else reads all of it.
    fn slices_and_wholes(n: u64, is_write: impl Fn(u64) -> bool) -> Workload {
        let mut workload = Workload::default();
        let pool = workload.add_resource(Resource::buffer(256 * n));
        for index in 0..n {
            let access = match is_write(index) {
                true => Access::new(
                    pool,
                    256 * index..256 * index + 4,
                    Usage::CopyTarget,
                    Effect::Overwrite,
                ),
                false => Access::new(pool, 0..256 * n, Usage::ShaderRead, Effect::Read),
            };
            let pass = workload.add_pass(Lane::Raw, [access]);
            workload.keep(pass);
        }
        workload
    }

    #[test]
    fn edges_grow_no_faster_than_the_frame() {
        const N: u64 = 40_000;
        type Pattern = fn(u64) -> bool;
        let patterns: [(Pattern, usize); 4] = [
            (|index| index < N / 2, 4),
            (|index| index >= N / 2, 3),
            (|index| (index / (N / 4)).is_multiple_of(2), 10),
            (|index| index % 2 == 0, N as usize),
        ];
        for (is_write, most_waves) in patterns {
            let workload = slices_and_wholes(N, is_write);
            let edges = find(&workload, &[true; N as usize]).edge_count();
            assert!(edges < 20 * N as usize, "{edges} edges");
            let plan = crate::plan(&workload, &Options::default()).unwrap();
            assert!(plan.waves.len() <= most_waves, "{} waves", plan.waves.len());
            assert_eq!(crate::check(&workload, &plan), Ok(()));
        }
    }

    #[test]
    fn readers_of_many_different_ranges_share_a_wave() {
        let mut workload = Workload::default();
        let input = workload.add_resource(Resource::buffer(1 << 20));
        workload.add_pass(
            Lane::Raw,
            [Access::new(input, 0..1 << 20, Usage::CopyTarget, Effect::Overwrite)],
        );
        for len in (1..5000).map(|index| index * 7919 % (1 << 20)) {
            let pass = workload
                .add_pass(Lane::Raw, [Access::new(input, 0..len, Usage::ShaderRead, Effect::Read)]);
            workload.keep(pass);
        }
        assert_eq!(crate::plan(&workload, &Options::default()).unwrap().waves.len(), 2);
    }
}
