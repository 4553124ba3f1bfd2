//! Says why one pass must follow another. Planning doesn't need this, so it is worked out on request.

use crate::{Access, Effect, Plan, ResourceId, StepId, Workload};
use std::{collections::BTreeMap, fmt, ops::Range};

/// What would go wrong if two passes ran together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum HazardKind {
    /// The later one reads what the earlier one wrote.
    ReadAfterWrite,
    /// The later one writes what the earlier one read.
    WriteAfterRead,
    /// The later one changes or replaces what the earlier one wrote.
    WriteAfterWrite,
}

/// One reason that a pass follows another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Dependency {
    /// The earlier pass.
    pub before: StepId,
    /// The later pass.
    pub after: StepId,
    /// What they share.
    pub resource: ResourceId,
    /// The part of it that no pass between them writes.
    pub range: Range<u64>,
    /// How they share it.
    pub kind: HazardKind,
}

/// The last write to a range, and the reads since.
#[derive(Clone, Default)]
struct State {
    writer: Option<StepId>,
    readers: Vec<StepId>,
}

/// Every direct dependency among the passes that a plan runs, in order of the later pass.
pub fn explain(workload: &Workload, plan: &Plan) -> Vec<Dependency> {
    // Each state holds from its key to the next key.
    let mut resources = vec![BTreeMap::from([(0, State::default())]); workload.resources().len()];
    let mut live = plan.order.clone();
    live.sort_unstable();
    let mut found = Vec::new();
    for pass in live {
        // Whatever reads goes first, so that it sees the state from before this pass's writes.
        let (reads, writes): (Vec<_>, Vec<_>) =
            workload.accesses(pass).iter().partition(|access| access.effect == Effect::Read);
        for access in reads.into_iter().chain(writes) {
            note(pass, access, &mut resources[access.resource.index()], &mut found);
        }
    }
    found.retain(|it| it.before != it.after);
    let key = |it: &Dependency| (it.after, it.before, it.resource, it.kind);
    found.sort_unstable_by_key(|it| (key(it), it.range.start));
    found.dedup_by(|next, kept| {
        let joins = key(next) == key(kept) && next.range.start <= kept.range.end;
        if joins {
            kept.range.end = kept.range.end.max(next.range.end);
        }
        joins
    });
    found
}

fn note(
    pass: StepId,
    access: &Access,
    states: &mut BTreeMap<u64, State>,
    found: &mut Vec<Dependency>,
) {
    let Range { start, end } = access.range;
    for cut in [start, end] {
        if let Some((_, around)) = states.range(..=cut).next_back().filter(|(key, _)| **key != cut)
        {
            states.insert(cut, around.clone());
        }
    }
    let mut piece_end = end;
    for (&piece_start, state) in states.range_mut(start..end).rev() {
        let range = piece_start..std::mem::replace(&mut piece_end, piece_start);
        let follows = |kind| {
            let range = range.clone();
            move |before| Dependency {
                before,
                after: pass,
                resource: access.resource,
                range: range.clone(),
                kind,
            }
        };
        if access.effect == Effect::Read {
            found.extend(state.writer.map(follows(HazardKind::ReadAfterWrite)));
            state.readers.push(pass);
        } else {
            found.extend(state.writer.replace(pass).map(follows(HazardKind::WriteAfterWrite)));
            found.extend(state.readers.drain(..).map(follows(HazardKind::WriteAfterRead)));
        }
    }
    if access.effect != Effect::Read {
        states.extract_if(start + 1..end, |_, _| true).for_each(drop);
    }
}

impl fmt::Display for HazardKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            HazardKind::ReadAfterWrite => "read after write",
            HazardKind::WriteAfterRead => "write after read",
            HazardKind::WriteAfterWrite => "write after write",
        })
    }
}
