//! A list whose members can be compared in constant time, wherever they were inserted.
//!
//! Each member has a label, and labels rise along the list. Where two leave no room between them,
//! the next few are spread out, by Dietz and Sleator's rule.

/// The room that is left after a new member, so that appending seldom has to spread any.
const STRIDE: u64 = 1 << 32;

/// A place in an [`Order`]. It may be given out again once it has been removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position(u32);

impl Position {
    /// Comes before all others.
    pub const START: Position = Position(0);
    /// Comes after all others.
    pub const END: Position = Position(1);

    /// A small number, for use as an array index.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Program order, as a list that takes insertions anywhere.
#[derive(Clone, Debug)]
pub struct Order {
    labels: Vec<u64>,
    /// The one before, and the one after.
    links: Vec<[Position; 2]>,
    vacant: Vec<Position>,
}

impl Default for Order {
    fn default() -> Self {
        let links = vec![[Position::START, Position::END]; 2];
        Order { labels: vec![0, u64::MAX], links, vacant: Vec::new() }
    }
}

impl Order {
    /// A number that sorts as the position does. Any insertion may change it.
    pub fn label(&self, position: Position) -> u64 {
        self.labels[position.index()]
    }

    /// The position after this one.
    pub fn next(&self, position: Position) -> Position {
        self.links[position.index()][1]
    }

    /// The position before this one.
    pub fn previous(&self, position: Position) -> Position {
        self.links[position.index()][0]
    }

    /// The positions that lie between two others, in order.
    pub fn between(&self, first: Position, last: Position) -> impl Iterator<Item = Position> {
        let later = std::iter::successors(Some(self.next(first)), |&it| Some(self.next(it)));
        later.take_while(move |&it| it != last)
    }

    /// Adds a position right after another, which must not be the end.
    pub fn insert_after(&mut self, before: Position) -> Position {
        let after = self.next(before);
        if self.label(after) - self.label(before) < 2 {
            self.spread_after(before);
        }
        let gap = self.label(after) - self.label(before);
        let new = self.vacant.pop().unwrap_or_else(|| {
            self.labels.push(0);
            self.links.push([before, after]);
            Position(self.labels.len() as u32 - 1)
        });
        self.labels[new.index()] = self.label(before) + STRIDE.min(gap / 2);
        self.links[new.index()] = [before, after];
        (self.links[before.index()][1], self.links[after.index()][0]) = (new, new);
        new
    }

    /// Takes a position out.
    pub fn remove(&mut self, position: Position) {
        let [before, after] = self.links[position.index()];
        (self.links[before.index()][1], self.links[after.index()][0]) = (after, before);
        self.vacant.push(position);
    }

    fn spread_after(&mut self, mut first: Position) {
        let (mut last, mut gaps) = (self.next(first), 1u64);
        while self.label(last) - self.label(first) <= 4 * gaps * gaps {
            if last == Position::END {
                first = Position::START;
                gaps = 2 * (self.labels.len() - self.vacant.len()) as u64;
                break;
            }
            (last, gaps) = (self.next(last), gaps + 1);
        }
        let stride = (self.label(last) - self.label(first)) / gaps;
        while self.next(first) != last {
            let next = self.next(first);
            (self.labels[next.index()], first) = (self.label(first) + stride, next);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_follow_the_list_wherever_insertions_crowd() {
        for pattern in 0..4 {
            let (mut order, mut list) = (Order::default(), vec![Position::START]);
            let (mut rng, mut at) = (fastrand::Rng::with_seed(pattern), 0);
            for round in 0..5000 {
                at = match pattern {
                    0 => 0,
                    1 => list.len().saturating_sub(2),
                    2 => (at + round % 2).min(list.len() - 1),
                    _ => rng.usize(0..list.len()),
                };
                list.insert(at + 1, order.insert_after(list[at]));
                if round % 7 == 6 {
                    order.remove(list.remove(rng.usize(1..list.len())));
                }
            }
            assert!(order.between(Position::START, Position::END).eq(list[1..].iter().copied()));
            assert!(list.is_sorted_by(|&a, &b| order.label(a) < order.label(b)));
        }
    }

    #[test]
    fn a_list_that_reaches_the_last_label_is_spread_whole() {
        let mut order = Order::default();
        let mut list = vec![order.insert_after(Position::START)];
        order.labels[list[0].index()] = u64::MAX - 3;
        (0..10).for_each(|index| list.push(order.insert_after(list[index])));
        list.push(Position::END);
        assert!(list.is_sorted_by(|&a, &b| order.label(a) < order.label(b)));
    }
}
