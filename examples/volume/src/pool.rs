//! Decides which bricks have the pool's slots. It knows nothing of the GPU.

use std::cmp::Reverse;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Missing,
    Loading,
    /// It has a slot, and was last needed in this round.
    Resident {
        slot: u32,
        needed_in: u64,
    },
    /// It is all air, so it needs no slot.
    Empty,
}

/// A brick to make and put in a slot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Load {
    pub brick: usize,
    pub slot: u32,
    /// The brick that had the slot.
    pub evicts: Option<usize>,
}

pub struct Pool {
    bricks: Vec<State>,
    free: Vec<u32>,
    round: u64,
}

impl Pool {
    pub fn new(bricks: usize, slots: u32) -> Self {
        Pool { bricks: vec![State::Missing; bricks], free: (0..slots).rev().collect(), round: 0 }
    }

    /// Starts up to `limit` loads. `needs` says how much each brick matters to the picture, with
    /// zero for those that no ray entered.
    pub fn plan(&mut self, needs: &[u32], limit: usize) -> Vec<Load> {
        self.round += 1;
        let (mut wanted, mut victims) = (Vec::new(), Vec::new());
        for (brick, (state, &need)) in self.bricks.iter_mut().zip(needs).enumerate() {
            match state {
                State::Missing if need > 0 => wanted.push(brick),
                State::Resident { slot, needed_in } => {
                    if need > 0 {
                        *needed_in = self.round;
                    }
                    victims.push((*needed_in, need, brick, *slot));
                }
                _ => {}
            }
        }
        wanted.sort_by_key(|&brick| Reverse(needs[brick]));
        victims.sort_unstable_by(|a, b| b.cmp(a));

        let start = |brick: usize| {
            let load = match self.free.pop() {
                Some(slot) => Load { brick, slot, evicts: None },
                None => {
                    // With no margin, two bricks that matter alike could evict each other for ever.
                    let (.., victim, slot) = victims.pop_if(|it| 2 * it.1 < needs[brick])?;
                    self.bricks[victim] = State::Missing;
                    Load { brick, slot, evicts: Some(victim) }
                }
            };
            self.bricks[brick] = State::Loading;
            Some(load)
        };
        wanted.into_iter().take(limit).map_while(start).collect()
    }

    /// Ends a load. A brick of air gives its slot back.
    pub fn finish(&mut self, Load { brick, slot, .. }: Load, is_empty: bool) {
        self.bricks[brick] = match is_empty {
            true => State::Empty,
            false => State::Resident { slot, needed_in: self.round },
        };
        self.free.extend(is_empty.then_some(slot));
    }

    /// How many of the bricks that rays need aren't there.
    pub fn lacking(&self, needs: &[u32]) -> usize {
        let lacks = |(state, need): &(&State, &u32)| {
            **need > 0 && matches!(state, State::Missing | State::Loading)
        };
        self.bricks.iter().zip(needs).filter(lacks).count()
    }
}

#[cfg(test)]
mod tests {
    use super::Pool;

    /// Plans, and ends the loads. Returns each one's brick and victim.
    fn serve(pool: &mut Pool, needs: [u32; 5]) -> Vec<(usize, Option<usize>)> {
        let loads = pool.plan(&needs, usize::MAX);
        loads.iter().for_each(|&load| pool.finish(load, false));
        loads.iter().map(|load| (load.brick, load.evicts)).collect()
    }

    #[test]
    fn the_brick_that_was_needed_longest_ago_goes_first() {
        let pool = &mut Pool::new(5, 3);
        assert_eq!(serve(pool, [9, 9, 9, 0, 0]), [(0, None), (1, None), (2, None)]);
        assert_eq!(serve(pool, [9, 0, 9, 0, 0]), []);
        assert_eq!(serve(pool, [9, 0, 0, 0, 0]), []);
        assert_eq!(serve(pool, [0, 0, 0, 1, 2]), [(4, Some(1)), (3, Some(2))]);
    }

    #[test]
    fn when_rays_need_too_much_the_most_visible_stay_and_nothing_thrashes() {
        let pool = &mut Pool::new(5, 2);
        assert_eq!(serve(pool, [10, 30, 20, 0, 0]), [(1, None), (2, None)]);
        assert_eq!(serve(pool, [30, 30, 20, 0, 0]), []);
        assert_eq!(serve(pool, [30, 30, 20, 90, 0]), [(3, Some(2))]);
        assert_eq!(serve(pool, [30, 30, 20, 90, 0]), []);
        assert_eq!(pool.lacking(&[30, 30, 20, 90, 0]), 2);
    }

    #[test]
    fn a_slot_that_is_being_filled_is_not_given_out_again() {
        let pool = &mut Pool::new(2, 1);
        let [load] = pool.plan(&[1, 0], 9)[..] else { panic!() };
        assert_eq!(pool.plan(&[0, 9], 9), []);
        pool.finish(load, true);
        let [next] = pool.plan(&[9, 1], 9)[..] else { panic!() };
        assert_eq!((next.brick, next.slot, next.evicts), (1, load.slot, None));
    }
}
