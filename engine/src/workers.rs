//! A persistent pool of threads that help the caller through a batch of jobs.

use crossbeam::channel::{Sender, bounded, unbounded};
use crossbeam::queue::ArrayQueue;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::{sync::Arc, thread};

type Shift = Arc<dyn Fn() + Send + Sync>;

pub(crate) struct Workers {
    threads: usize,
    /// Whose turn it is to take a background job.
    turn: usize,
    /// Started by the first batch that needs them. They end when their senders drop.
    helpers: Vec<(Sender<Shift>, thread::JoinHandle<()>)>,
}

impl Workers {
    pub fn new(threads: usize) -> Self {
        Workers { threads, turn: 0, helpers: Vec::new() }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Runs `work` on each job, on up to `threads` threads, and returns the results in order.
    pub fn map<J: Send + 'static, R: Send + 'static>(
        &mut self,
        threads: usize,
        jobs: Vec<J>,
        work: impl Fn(J) -> R + Send + Sync + 'static,
    ) -> Vec<R> {
        let (count, threads) = (jobs.len(), threads.min(self.threads).min(jobs.len()));
        if threads <= 1 {
            return jobs.into_iter().map(work).collect();
        }
        puffin::profile_scope!("share out");
        let queue = ArrayQueue::new(count);
        jobs.into_iter().enumerate().for_each(|job| drop(queue.push(job)));
        let (finish, finished) = bounded(count);
        let shift: Shift = Arc::new(move || {
            while let Some((index, job)) = queue.pop() {
                let _ = finish.send((index, catch_unwind(AssertUnwindSafe(|| work(job)))));
            }
        });

        // If the system refuses a thread, the caller just does more of the work.
        for (helper, _) in self.helpers(threads - 1) {
            let _ = helper.send(shift.clone());
        }
        shift();

        let mut results: Vec<_> = finished.iter().take(count).collect();
        results.sort_unstable_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result.unwrap_or_else(|p| resume_unwind(p))).collect()
    }

    /// Runs a job without waiting for it, unless threads are off.
    pub fn in_background(&mut self, job: impl Fn() + Send + Sync + 'static) {
        self.turn += 1;
        let (turn, helpers) = (self.turn, self.helpers(self.threads - 1));
        match turn.checked_rem(helpers.len()) {
            Some(index) => drop(helpers[index].0.send(Arc::new(job))),
            None => job(),
        }
    }

    fn helpers(&mut self, count: usize) -> &[(Sender<Shift>, thread::JoinHandle<()>)] {
        let spawn = |index: usize| {
            let (sender, shifts) = unbounded::<Shift>();
            let thread = thread::Builder::new().name(format!("heddle worker {}", index + 1));
            let work = move || {
                for shift in shifts {
                    puffin::profile_scope!("shift");
                    shift();
                }
            };
            Some((sender, thread.spawn(work).ok()?))
        };
        self.helpers.extend((self.helpers.len()..count).map_while(spawn));
        &self.helpers[..count.min(self.helpers.len())]
    }
}

// A job that was still calling the driver as the process ended could crash it.
impl Drop for Workers {
    fn drop(&mut self) {
        for (sender, thread) in self.helpers.drain(..) {
            drop(sender);
            let _ = thread.join();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_even_after_a_panic() {
        let mut workers = Workers::new(4);
        let panicking = AssertUnwindSafe(|| workers.map(4, vec![1, 0, 2], |n: u32| 1 / n));
        assert!(catch_unwind(panicking).is_err());
        let doubled = workers.map(4, (0..100).collect(), |n: u32| n * 2);
        assert_eq!(doubled, (0..200).step_by(2).collect::<Vec<_>>());
    }
}
