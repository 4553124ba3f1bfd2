//! A persistent pool for the hand-written contenders, so that they don't pay to start threads.

use crossbeam::channel::{Sender, bounded, unbounded};
use std::sync::{Arc, LazyLock};

pub const THREADS: usize = 8;

type Job = Box<dyn FnOnce() + Send>;

static HELPERS: LazyLock<Vec<Sender<Job>>> = LazyLock::new(|| {
    let spawn = |_| {
        let (sender, jobs) = unbounded::<Job>();
        std::thread::spawn(move || jobs.iter().for_each(|job| job()));
        sender
    };
    (1..THREADS).map(spawn).collect()
});

/// Runs `work(0)` here and the others on the helpers, and returns the results in order.
pub fn on_each<R: Send + 'static>(work: impl Fn(usize) -> R + Send + Sync + 'static) -> Vec<R> {
    let work = Arc::new(work);
    let start = |(index, helper): (usize, &Sender<Job>)| {
        let (work, (send, result)) = (work.clone(), bounded(1));
        helper.send(Box::new(move || drop(send.send(work(index))))).expect("helpers never end");
        result
    };
    let results: Vec<_> = (1..).zip(HELPERS.iter()).map(start).collect();
    [work(0)]
        .into_iter()
        .chain(results.iter().map(|result| result.recv().expect("a helper panicked")))
        .collect()
}
