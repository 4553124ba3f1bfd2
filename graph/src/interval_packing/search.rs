//! Shares a search's budget between its methods, since each suits different problems.

use super::greedy::{self, Recipe};
use super::{backtrack::Backtracker, problem::Problem, repair::Layout, step_budget::StepBudget};
use fastrand::Rng;

/// The steps of repair in one turn, for each piece.
const TURN_STEPS: u64 = 200;

#[derive(Clone, Copy)]
enum Method {
    /// For problems that are close to their lower bound already.
    Repair,
    /// For tight problems.
    Backtrack,
    /// For large and crowded problems.
    Rebuild,
}

impl Method {
    const ALL: [Method; 3] = [Method::Repair, Method::Backtrack, Method::Rebuild];

    /// Its share of the steps.
    fn share(self) -> u64 {
        match self {
            Method::Repair => 2,
            Method::Backtrack => 16,
            Method::Rebuild => 1,
        }
    }
}

/// Returns `best` or a lower layout, on reaching the lower bound or the end of the budget.
pub(super) fn improve<'a>(
    problem: &'a Problem,
    mut best: Layout<'a>,
    budget: &mut StepBudget,
    rng: &mut Rng,
) -> Layout<'a> {
    let (least, mut used) = (problem.lower_bound, [0; Method::ALL.len()]);
    let (turn, mut backtracker) = (TURN_STEPS * problem.pieces.len() as u64, None);
    while best.height() > least && !budget.is_spent() {
        let method = (Method::ALL.into_iter())
            .filter(|method| !matches!(method, Method::Backtrack) || Backtracker::suits(problem))
            .min_by_key(|&method| used[method as usize] / method.share())
            .unwrap_or(Method::Repair);
        let before = budget.used();
        match method {
            Method::Repair => best.repair(turn, budget, rng),
            Method::Backtrack => {
                // A loose capacity prunes late, so the lower bound is often the easiest to reach.
                let capacity = if rng.u8(0..5) < 2 { least } else { rng.u64(least..best.height()) };
                let backtracker = backtracker.get_or_insert_with(|| Backtracker::new(problem));
                if let Some(offsets) = backtracker.attempt(capacity, best.offsets(), budget, rng) {
                    best = Layout::with_offsets(problem, offsets);
                }
            }
            Method::Rebuild => {
                // Each is more thorough than the last.
                let recipe = Recipe::random(turn + used[method as usize] / 4, rng);
                let rebuilt = greedy::build(problem, recipe, budget, rng);
                best = rebuilt.filter(|it| it.height() < best.height()).unwrap_or(best);
            }
        }
        used[method as usize] += budget.used() - before;
    }
    best
}
