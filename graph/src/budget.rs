//! Finds a plan that fits a budget: the widest waves that do, with a search if need be.

use crate::interval_packing::Effort;
use crate::{Options, OverBudget, Plan};

/// About 50 ms.
const SEARCH_STEPS: u64 = 10_000_000;

/// `arrange` takes how many more bytes may be live than in the written order, or nothing for that
/// order itself.
pub(crate) fn fit(
    budget: u64,
    written_peak: u64,
    options: &Options,
    arrange: impl Fn(Option<u64>, Option<Effort>) -> Plan,
) -> Result<Plan, OverBudget> {
    let slack = budget.saturating_sub(written_peak);
    let mut slacks = [slack, slack / 2, slack / 8, 0].map(Some).to_vec();
    slacks.dedup();
    slacks.retain(|_| options.reorder);
    slacks.push(None);

    let mut refusal = OverBudget { budget, least: u64::MAX, live_at_peak: Vec::new() };
    let search = options.search.map_or(Effort::Steps(SEARCH_STEPS), Effort::Time);
    // The narrowest don't depend on the budget, so the least of them is a budget that will be met.
    let narrowest: Vec<_> =
        slacks.iter().copied().filter(|slack| slack.unwrap_or(0) == 0).collect();
    let quick = slacks.into_iter().map(|slack| (slack, None));
    for (slack, search) in quick.chain(narrowest.into_iter().map(|slack| (slack, Some(search)))) {
        let plan = arrange(slack, search);
        let bytes = plan.memory.packed_bytes();
        if bytes <= budget {
            return Ok(plan);
        }
        if bytes < refusal.least && slack.unwrap_or(0) == 0 {
            (refusal.least, refusal.live_at_peak) = (bytes, plan.memory.live_at_peak());
        }
    }
    Err(refusal)
}
