//! Builds a layout by giving each piece in turn its lowest gap, the weightiest first.

use super::problem::{Piece, Problem};
use super::{repair::Layout, step_budget::StepBudget};
use fastrand::Rng;

/// The shares of the pieces, as divisors, after which to repair. The first few decide the height,
/// and are far cheaper to rearrange before the rest surround them.
const STAGES: [usize; 5] = [16, 8, 4, 2, 1];

/// Steps of repair that a quick packing gets for each piece, at most.
const QUICK_REPAIR_STEPS: u64 = 200;

/// Up to this many different sizes, a quick packing goes by size alone.
const FEW_SIZES: usize = 16;

/// With more pieces than this live on average, the lightest are placed in bundles.
const CROWD: u64 = 64;

/// The lightest pieces are those that make up this share of all bytes, as a divisor.
const LIGHT_SHARE: u64 = 50;

/// A piece weighs its size, times its lifetime and the fullness of its busiest moment, each raised
/// to a power.
#[derive(Clone, Copy)]
pub(super) struct Recipe {
    /// The power of the lifetime, in quarters.
    pub lifetime_quarters: u32,
    pub fullness_power: u32,
    pub repair_steps: u64,
}

impl Recipe {
    pub fn quick(problem: &Problem) -> Self {
        // In a crowd, placing takes all the time there is, and a short repair achieves nothing.
        let steps = QUICK_REPAIR_STEPS.saturating_sub(2 * problem.crowd());
        let repair_steps = steps * problem.pieces.len() as u64;
        // Pieces of one size pack perfectly in order of time, which fullness would upset.
        let fullness_power = if has_few_sizes(problem) { 0 } else { 4 };
        Recipe { lifetime_quarters: 0, fullness_power, repair_steps }
    }

    pub fn random(repair_steps: u64, rng: &mut Rng) -> Self {
        Recipe { lifetime_quarters: rng.u32(0..4), fullness_power: rng.u32(0..12), repair_steps }
    }

    fn order(&self, problem: &Problem) -> Vec<u32> {
        // Not `powf`, whose rounding differs between platforms.
        let power = |base: f32, exponent| (0..exponent).map(|_| base).product::<f32>();
        let key = |((it, peak), piece): ((&Piece, u64), u64)| {
            let lifetime = power((it.moments().len() as f32).sqrt().sqrt(), self.lifetime_quarters);
            let fullness = power(peak as f32 / problem.lower_bound as f32, self.fullness_power);
            u64::from(!(it.bytes as f32 * lifetime * fullness).to_bits()) << 32 | piece
        };
        let mut keys: Vec<_> =
            problem.pieces.iter().zip(problem.peak_loads()).zip(0..).map(key).collect();
        keys.sort_unstable();
        keys.into_iter().map(|key| key as u32).collect()
    }
}

/// `None` if the budget runs out first.
pub(super) fn build<'a>(
    problem: &'a Problem,
    recipe: Recipe,
    budget: &mut StepBudget,
    rng: &mut Rng,
) -> Option<Layout<'a>> {
    let mut order = recipe.order(problem);
    budget.spend(20 * order.len());
    let light = split_off_light(problem, &mut order);

    let (mut layout, mut placed, mut steps) = (Layout::empty(problem), 0, recipe.repair_steps);
    for (stage, divisor) in STAGES.into_iter().enumerate() {
        for &piece in &order[placed..order.len() / divisor] {
            layout.add_stacked(&[piece], budget);
            if budget.is_spent() {
                return None;
            }
        }
        placed = order.len() / divisor;
        let stages_left = (STAGES.len() - stage) as u64;
        let before = budget.used();
        layout.repair(steps / stages_left, budget, rng);
        steps = steps.saturating_sub(budget.used() - before);
    }
    for bundle in bundles(problem, light) {
        layout.add_stacked(&bundle, budget);
        if budget.is_spent() {
            return None;
        }
    }
    Some(layout)
}

fn has_few_sizes(problem: &Problem) -> bool {
    let mut sizes = Vec::with_capacity(FEW_SIZES + 1);
    problem.pieces.iter().all(|it| {
        if !sizes.contains(&it.bytes) {
            sizes.push(it.bytes);
        }
        sizes.len() <= FEW_SIZES
    })
}

fn split_off_light(problem: &Problem, order: &mut Vec<u32>) -> Vec<u32> {
    if problem.crowd() <= CROWD {
        return Vec::new();
    }
    let bytes = |&piece: &u32| problem.pieces[piece as usize].bytes;
    let (most, mut total) = (order.iter().map(bytes).sum::<u64>() / LIGHT_SHARE, 0);
    let last_heavy = order.iter().rposition(|piece| {
        total += bytes(piece);
        total > most
    });
    order.split_off(last_heavy.map_or(0, |last| last + 1))
}

/// Groups pieces of one alignment and similar lifetimes, so that each group needs only one gap.
/// No group is larger than the largest piece.
fn bundles(problem: &Problem, mut light: Vec<u32>) -> Vec<Vec<u32>> {
    let piece = |&piece: &u32| &problem.pieces[piece as usize];
    let most = light.iter().map(|it| piece(it).bytes).max().unwrap_or(0);
    let grain = problem.mean_lifetime().div_ceil(2).max(1).ilog2();
    let kind = |it: &u32| (piece(it).start >> grain, piece(it).end >> grain, piece(it).alignment);
    light.sort_by_cached_key(kind);

    let mut bundles = Vec::<(u64, Vec<u32>)>::new();
    for it in light {
        let bytes = piece(&it).align(piece(&it).bytes);
        match bundles.last_mut() {
            Some((total, bundle)) if kind(&bundle[0]) == kind(&it) && *total + bytes <= most => {
                *total += bytes;
                bundle.push(it);
            }
            _ => bundles.push((bytes, vec![it])),
        }
    }
    bundles.sort_by_key(|&(total, _)| std::cmp::Reverse(total));
    bundles.into_iter().map(|(_, bundle)| bundle).collect()
}
