//! Walks the program as written, and checks that each access sees what it would see there.

use super::Violation;
use super::latest::Latest;
use super::timeline::{Moment, Timeline};
use crate::{Access, Effect, StepId, Usage, Workload};
use rangemap::RangeMap;

pub(super) fn check(workload: &Workload, timeline: &Timeline) -> Result<(), Violation> {
    let mut cuts = vec![Vec::new(); workload.resources().len()];
    for access in workload.passes().flat_map(|pass| workload.accesses(pass)) {
        cuts[access.resource.index()].extend([access.range.start, access.range.end]);
    }
    let mut latest: Vec<_> = cuts.into_iter().map(Latest::new).collect();
    // By resource: the culled passes whose writes would still show.
    let mut missing = vec![RangeMap::<u64, StepId>::new(); latest.len()];

    for pass in workload.passes() {
        let writes = workload.accesses(pass).iter().filter(|access| access.effect.writes());
        let Some(wave) = timeline.wave(pass) else {
            if workload.is_kept(pass) {
                return Err(Violation::NeededPassCulled(pass));
            }
            writes.for_each(|it| missing[it.resource.index()].insert(it.range.clone(), pass));
            continue;
        };
        // All of a pass's accesses are judged against the state from before it.
        for access in workload.accesses(pass) {
            let (index, now) = (access.resource.index(), Moment { wave, usage: access.usage });
            let culled = missing[index].overlapping(&access.range).next();
            if let Some((_, &culled)) = culled.filter(|_| access.effect != Effect::Overwrite) {
                return Err(Violation::NeededPassCulled(culled));
            }
            let [read, written] = latest[index].within(&access.range);
            let conflicting = [Some(written), access.effect.writes().then_some(read)];
            let mut moments = conflicting.into_iter().flatten().flat_map(|waves| {
                let moment = |(usage, after): (Usage, u32)| {
                    Some(Moment { wave: after.checked_sub(1)? as usize, usage })
                };
                Usage::ALL.into_iter().zip(waves).filter_map(moment)
            });
            if moments.any(|then| !timeline.orders(then, now)) {
                return Err(unordered(workload, timeline, (pass, access), now));
            }
        }
        writes.for_each(|it| missing[it.resource.index()].remove(it.range.clone()));
        workload.accesses(pass).iter().for_each(|it| latest[it.resource.index()].note(it, wave));
    }

    let lasting =
        missing.iter().zip(workload.resources()).filter(|(_, resource)| !resource.transient);
    match lasting.flat_map(|(missing, _)| missing.iter()).next() {
        Some((_, &pass)) => Err(Violation::NeededPassCulled(pass)),
        None => Ok(()),
    }
}

/// Finds the earlier pass that an access is known not to be ordered after.
fn unordered(
    workload: &Workload,
    timeline: &Timeline,
    (later, access): (StepId, &Access),
    now: Moment,
) -> Violation {
    let races = |earlier: &StepId| {
        let mut conflicting = workload.accesses(*earlier).iter().filter(|it| {
            it.resource == access.resource
                && it.range.start.max(access.range.start) < it.range.end.min(access.range.end)
                && it.effect.and(access.effect).writes()
        });
        timeline.wave(*earlier).is_some_and(|wave| {
            conflicting.any(|it| !timeline.orders(Moment { wave, usage: it.usage }, now))
        })
    };
    let earlier = workload.passes().take(later.index()).rfind(races).unwrap_or(later);
    Violation::Unordered { earlier, later, resource: access.resource }
}
