//! Random input, and what each task must make of it.

use anyhow::{Result, ensure};
use std::fmt;

#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    Copy,
    Reduce,
    Scan,
    SortKeys,
    SortPairs,
}

impl fmt::Display for Task {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Task::Copy => "copy",
            Task::Reduce => "reduce",
            Task::Scan => "scan",
            Task::SortKeys => "sort keys",
            Task::SortPairs => "sort pairs",
        })
    }
}

pub struct Problem {
    pub keys: Vec<u32>,
    /// The keys' indices, so that a sort which isn't stable shows.
    pub values: Vec<u32>,
    sum: [u32; 1],
    sums_before: Vec<u32>,
    sorted_keys: Vec<u32>,
    sorted_values: Vec<u32>,
}

impl Problem {
    pub fn random(len: u32) -> Self {
        let mut random = fastrand::Rng::new();
        let keys: Vec<u32> = (0..len).map(|_| random.u32(..)).collect();
        let mut sum = 0u32;
        let add = |key: &u32| {
            let before = sum;
            sum = sum.wrapping_add(*key);
            before
        };
        let sums_before = keys.iter().map(add).collect();
        let mut pairs: Vec<_> =
            keys.iter().zip(0..).map(|(&key, index)| u64::from(key) << 32 | index).collect();
        pairs.sort_unstable();
        let (sorted_keys, sorted_values) =
            pairs.into_iter().map(|pair| ((pair >> 32) as u32, pair as u32)).unzip();
        Problem {
            keys,
            values: (0..len).collect(),
            sum: [sum],
            sums_before,
            sorted_keys,
            sorted_values,
        }
    }

    /// The buffers that a task must leave.
    pub fn answers(&self, task: Task) -> Vec<&[u32]> {
        match task {
            Task::Copy => vec![&self.keys],
            Task::Reduce => vec![&self.sum],
            Task::Scan => vec![&self.sums_before],
            Task::SortKeys => vec![&self.sorted_keys],
            Task::SortPairs => vec![&self.sorted_keys, &self.sorted_values],
        }
    }

    pub fn check(&self, task: Task, results: &[Vec<u32>]) -> Result<()> {
        ensure!(results == self.answers(task), "the result differs from the CPU's");
        Ok(())
    }
}
