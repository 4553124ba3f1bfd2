//! In which waves wgpu sees each transient and each block.

use crate::{Lane, Workload, buckets::Buckets, schedule::Schedule};

#[derive(Clone, Copy)]
pub(super) struct TrackedUse {
    wave: u32,
    pub exclusive: bool,
}

/// Each transient's tracked uses, by resource.
pub(super) fn tracked_uses(workload: &Workload, schedule: &Schedule) -> Buckets<TrackedUse> {
    let tracked = schedule.times().filter(|&(pass, _)| workload.lane(pass) == Lane::Tracked);
    let tracked_uses = tracked.flat_map(|(pass, wave)| {
        let of_transients = workload
            .accesses(pass)
            .iter()
            .filter(|access| workload.resource(access.resource).transient);
        of_transients.map(move |it| {
            (it.resource.index(), TrackedUse { wave, exclusive: it.usage.is_exclusive() })
        })
    });
    Buckets::new(workload.resources().len(), tracked_uses)
}

/// A block's tracked uses in the waves still to come, one a wave, in order.
#[derive(Default)]
pub(super) struct TrackedUses(Vec<TrackedUse>);

impl TrackedUses {
    pub fn conflicts_with(&self, uses: &[TrackedUse]) -> bool {
        uses.iter().any(|new| self.find(new).is_ok_and(|at| new.exclusive || self.0[at].exclusive))
    }

    pub fn add(&mut self, now: u32, uses: &[TrackedUse]) {
        self.0.drain(..self.0.partition_point(|seen| seen.wave < now));
        for new in uses {
            match self.find(new) {
                Ok(at) => self.0[at].exclusive |= new.exclusive,
                Err(at) => self.0.insert(at, *new),
            }
        }
    }

    fn find(&self, wanted: &TrackedUse) -> Result<usize, usize> {
        self.0.binary_search_by_key(&wanted.wave, |seen| seen.wave)
    }
}
