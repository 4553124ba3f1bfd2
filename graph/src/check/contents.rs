//! Walks the program as written, and checks that each access sees what it would see there.

use super::Violation;
use super::cells::Cells;
use super::timeline::{Moment, Timeline};
use crate::{Access, Effect, Frame, PassId};

#[derive(Clone, Default)]
struct Cell {
    write: Option<(PassId, Moment)>,
    reads: Vec<(PassId, Moment)>,
    /// A culled pass whose write would still show here.
    missing: Option<PassId>,
}

pub(super) fn check(frame: &Frame, timeline: &Timeline) -> Result<(), Violation> {
    let mut cuts = vec![Vec::new(); frame.resources().len()];
    for access in frame.passes().flat_map(|pass| frame.accesses(pass)) {
        cuts[access.resource.index()].extend([access.range.start, access.range.end]);
    }
    let mut resources: Vec<Cells<Cell>> = cuts.into_iter().map(Cells::new).collect();

    for pass in frame.passes() {
        let wave = timeline.wave(pass);
        if wave.is_none() && frame.is_kept(pass) {
            return Err(Violation::NeededPassCulled(pass));
        }
        // All of a pass's accesses are judged against the state from before it.
        for access in frame.accesses(pass) {
            let Some(wave) = wave else { break };
            for cell in resources[access.resource.index()].within(&access.range) {
                cell.allows(pass, access, Moment { wave, usage: access.usage }, timeline)?;
            }
        }
        for access in frame.accesses(pass) {
            let moment = wave.map(|wave| (pass, Moment { wave, usage: access.usage }));
            for cell in resources[access.resource.index()].within(&access.range) {
                match (access.effect, moment) {
                    (Effect::Read, _) => cell.reads.extend(moment),
                    (_, None) => cell.missing = Some(pass),
                    (_, write) => *cell = Cell { write, ..Cell::default() },
                }
            }
        }
    }

    let lasting =
        resources.iter().zip(frame.resources()).filter(|(_, resource)| !resource.transient);
    match lasting.flat_map(|(cells, _)| &cells.values).find_map(|cell| cell.missing) {
        Some(pass) => Err(Violation::NeededPassCulled(pass)),
        None => Ok(()),
    }
}

impl Cell {
    fn allows(
        &self,
        pass: PassId,
        access: &Access,
        now: Moment,
        timeline: &Timeline,
    ) -> Result<(), Violation> {
        if let Some(culled) = self.missing.filter(|_| access.effect != Effect::Overwrite) {
            return Err(Violation::NeededPassCulled(culled));
        }
        let reads = if access.effect == Effect::Read { &[][..] } else { &self.reads };
        match self.write.iter().chain(reads).find(|(_, then)| !timeline.orders(*then, now)) {
            Some(&(earlier, _)) => {
                Err(Violation::Unordered { earlier, later: pass, resource: access.resource })
            }
            None => Ok(()),
        }
    }
}
