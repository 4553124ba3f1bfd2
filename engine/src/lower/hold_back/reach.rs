//! Finds the resources that the passes which don't run can have any bearing on.
//!
//! A sound pass that keeps clear of those runs whatever they do, and changes nothing for them. So it can
//! come or go without the rule being applied again.

use super::listing::Listing;
use crate::ir::{Checked, Resource};

/// The uses of a resource that could change what was decided.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Watched {
    #[default]
    Nothing,
    /// A pass that doesn't run would have read it.
    Writes,
    /// It is swapped, or such a pass would have written it, or it is made from one of those.
    Everything,
}

/// What is watched of each resource, by id.
pub(in crate::lower) struct Reach(Vec<Watched>);

impl Reach {
    pub(super) fn new(listing: &Listing, is_held: &[bool]) -> Self {
        let mut watched = vec![Watched::Nothing; listing.resources.len()];
        let swapped = listing.passes.iter().filter_map(|it| it.swapped()).flatten();
        swapped.for_each(|id| watched[id.index()] = Watched::Everything);
        for (pass, &is_held) in listing.passes.iter().zip(is_held) {
            let (is_absent, mut is_reached) = (is_held || !is_plain(pass), false);
            listing.each_access(pass, |region, _, _| {
                let it = &mut watched[region.resource.index()];
                is_reached |= *it == Watched::Everything;
                *it = if is_absent { Watched::Writes.max(*it) } else { *it };
            });
            if is_absent || is_reached {
                listing.each_output(pass, |id| watched[id.index()] = Watched::Everything);
            }
        }
        Reach(watched)
    }

    /// Whether a pass could change what was decided, apart from who its neighbours are.
    pub fn includes(&self, pass: &Checked, resources: &[Resource]) -> bool {
        let mut is_included = !is_plain(pass);
        for step in &pass.steps {
            step.op.each_access_with_tables(resources, |region, _, effect| {
                let least = if effect.writes() { Watched::Writes } else { Watched::Everything };
                is_included |= self.0.get(region.resource.index()).is_some_and(|&it| it >= least);
            });
        }
        is_included
    }
}

/// Whether a pass does ordinary work, if nothing stops it.
pub(in crate::lower) fn is_plain(pass: &Checked) -> bool {
    pass.fault.is_none() && !pass.is_skipped && !pass.is_idle() && pass.swapped().is_none()
}
