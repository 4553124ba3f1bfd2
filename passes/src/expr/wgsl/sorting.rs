//! Sorts and searches the top of the stack with no loop or array, so that it stays in registers and
//! the driver drops whatever a median doesn't need. Operands and results are deepest first.

use super::values::{Body, Value};

pub(super) fn sort(body: &mut Body, mut values: Vec<Value>) -> Vec<Value> {
    let are_keys = values.iter().all(|it| it.is_unsigned);
    if !are_keys {
        values.iter_mut().for_each(|it| *it = body.apply("to_key", &[*it]));
    }
    for (low, high) in network(values.len()) {
        let pair = [values[low], values[high]];
        [values[low], values[high]] = ["min", "max"].map(|pick| body.apply(pick, &pair));
    }
    let restore = |key| match are_keys {
        true => Value { is_unsigned: true, ..key },
        false => body.apply("from_key", &[key]),
    };
    values.into_iter().rev().map(restore).collect()
}

pub(super) fn argsort(body: &mut Body, values: &[Value]) -> Vec<Value> {
    let mut entries = entries(body, "rising", values);
    for (low, high) in network(values.len()) {
        let pair = [entries[low], entries[high]];
        [entries[low], entries[high]] = ["earlier", "later"].map(|pick| body.apply(pick, &pair));
    }
    entries.into_iter().rev().map(|entry| body.apply("index_of", &[entry])).collect()
}

/// The index of the value that comes first in an order, `rising` or `falling`.
pub(super) fn index_of_first(body: &mut Body, order: &str, values: &[Value]) -> Value {
    let entries = entries(body, order, values);
    let first =
        entries[1..].iter().fold(entries[0], |best, &it| body.apply("earlier", &[best, it]));
    body.apply("index_of", &[first])
}

fn entries(body: &mut Body, order: &str, values: &[Value]) -> Vec<Value> {
    let entry = |(index, value)| body.define(format_args!("vec2u({order}({value}), {index}u)"));
    values.iter().enumerate().map(entry).collect()
}

/// The comparisons of Batcher's merge exchange.
fn network(len: usize) -> Vec<(usize, usize)> {
    let halvings = |from: usize| std::iter::successors(Some(from), |it| Some(it / 2));
    let (top, mut pairs) = (len.next_power_of_two() / 2, Vec::new());
    for bit in halvings(top).take_while(|&bit| bit > 0) {
        let merges = halvings(top).take_while(|&span| span > bit).map(|span| (span - bit, bit));
        for (distance, wanted) in [(bit, 0)].into_iter().chain(merges) {
            let lows = (0..len - distance).filter(|low| low & bit == wanted);
            pairs.extend(lows.map(|low| (low, low + distance)));
        }
    }
    pairs
}
