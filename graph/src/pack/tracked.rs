//! In which waves wgpu sees each transient and each block.

use crate::{Frame, Lane, buckets::Buckets, schedule::Schedule};

#[derive(Clone, Copy)]
pub(super) struct Sighting {
    wave: u32,
    pub exclusive: bool,
}

/// Each transient's sightings, by resource.
pub(super) fn sightings(frame: &Frame, schedule: &Schedule) -> Buckets<Sighting> {
    let tracked = schedule.times().filter(|&(pass, _)| frame.lane(pass) == Lane::Tracked);
    let sightings = tracked.flat_map(|(pass, wave)| {
        let of_transients =
            frame.accesses(pass).iter().filter(|access| frame.resource(access.resource).transient);
        of_transients.map(move |it| {
            (it.resource.index(), Sighting { wave, exclusive: it.usage.is_exclusive() })
        })
    });
    Buckets::new(frame.resources().len(), sightings)
}

/// A block's sightings in the waves still to come, one a wave, in order.
#[derive(Default)]
pub(super) struct Sightings(Vec<Sighting>);

impl Sightings {
    pub fn conflicts_with(&self, uses: &[Sighting]) -> bool {
        uses.iter().any(|new| self.find(new).is_ok_and(|at| new.exclusive || self.0[at].exclusive))
    }

    pub fn add(&mut self, now: u32, uses: &[Sighting]) {
        self.0.drain(..self.0.partition_point(|seen| seen.wave < now));
        for new in uses {
            match self.find(new) {
                Ok(at) => self.0[at].exclusive |= new.exclusive,
                Err(at) => self.0.insert(at, *new),
            }
        }
    }

    fn find(&self, wanted: &Sighting) -> Result<usize, usize> {
        self.0.binary_search_by_key(&wanted.wave, |seen| seen.wave)
    }
}
