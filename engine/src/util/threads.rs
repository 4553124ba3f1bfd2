//! A persistent pool of threads, for work in the background and for batches that the caller waits for.

use super::lock;
use crossbeam::channel::{Receiver, Sender, bounded, unbounded};
use crossbeam::queue::ArrayQueue;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

type Task = Box<dyn FnOnce() + Send>;

/// Compilers recurse over their input. This has room for the deepest that the limits on shaders allow,
/// in a build without optimizations. Only the part that is used takes memory.
const STACK_BYTES: usize = if usize::BITS < 64 { 32 << 20 } else { 256 << 20 };

thread_local!(static HAS_DEEP_STACK: Cell<bool> = const { Cell::new(false) });

/// Does work that may recurse over a shader, and waits for it. The caller's own stack may be of any
/// size, so this takes another thread, unless it is on one of the pool's or none can be started.
pub(crate) fn on_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let (mut work, mut result) = (Some(work), None);
    run_on_deep_stack(&mut || result = work.take().map(|work| work()));
    result.expect("it has run once")
}

/// It is not generic, since starting a thread is a lot of code to compile for each caller.
fn run_on_deep_stack(work: &mut (dyn FnMut() + Send)) {
    #[cfg(not(target_family = "wasm"))]
    if !HAS_DEEP_STACK.get() {
        let outcome = thread::scope(|scope| {
            let thread =
                thread::Builder::new().name("heddle compiler".into()).stack_size(STACK_BYTES);
            let run = || {
                HAS_DEEP_STACK.set(true);
                work()
            };
            thread.spawn_scoped(scope, run).map(|thread| thread.join())
        });
        if let Ok(outcome) = outcome {
            return outcome.unwrap_or_else(|panic| resume_unwind(panic));
        }
    }
    work()
}

/// Threads that start when work first needs them, and end when this is dropped.
pub(crate) struct ThreadPool {
    /// There is none if the pool may have no threads.
    tasks: Option<Sender<Task>>,
    shared: Arc<Threads>,
    most: usize,
}

struct Threads {
    name: &'static str,
    tasks: Receiver<Task>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    started: usize,
    wanted: usize,
    handles: Vec<JoinHandle<()>>,
}

impl ThreadPool {
    /// A pool of up to `most` threads. With none, as in a browser, all work runs on the caller's.
    pub fn new(name: &'static str, most: usize) -> Self {
        let most = if cfg!(target_family = "wasm") { 0 } else { most };
        let (sender, tasks) = unbounded();
        let shared = Arc::new(Threads { name, tasks, state: Mutex::default() });
        ThreadPool { tasks: (most > 0).then_some(sender), shared, most }
    }

    /// How many threads it may have, besides the caller's.
    pub fn threads(&self) -> usize {
        self.most
    }

    /// Runs a task without waiting for it, unless there are no threads.
    pub fn spawn(&self, task: impl FnOnce() + Send + 'static) {
        match self.sender(self.most) {
            Some(tasks) => drop(tasks.send(Box::new(task))),
            None => task(),
        }
    }

    /// Runs `work` on each job, on up to `threads` threads with the caller's, and returns the results in order.
    pub fn map<J: Send + 'static, R: Send + 'static>(
        &self,
        threads: usize,
        jobs: Vec<J>,
        work: impl Fn(J) -> R + Send + Sync + 'static,
    ) -> Vec<R> {
        let (count, helpers) =
            (jobs.len(), threads.min(jobs.len()).saturating_sub(1).min(self.most));
        let Some(tasks) = self.sender(helpers) else { return jobs.into_iter().map(work).collect() };
        puffin::profile_scope!("share out");
        let queue = ArrayQueue::new(count);
        jobs.into_iter().enumerate().for_each(|job| drop(queue.push(job)));
        let (finish, finished) = bounded(count);
        let drain = Arc::new(move || {
            while let Some((index, job)) = queue.pop() {
                let _ = finish.send((index, catch_unwind(AssertUnwindSafe(|| work(job)))));
            }
        });
        // If the helpers are busy, the caller just does more of the work.
        for drain in std::iter::repeat_n(drain.clone(), helpers) {
            let _ = tasks.send(Box::new(move || drain()));
        }
        drain();

        let mut results: Vec<_> = finished.iter().take(count).collect();
        results.sort_unstable_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result.unwrap_or_else(|p| resume_unwind(p))).collect()
    }

    /// Where to send tasks for this many threads, unless that is none or the system refuses them all.
    fn sender(&self, wanted: usize) -> Option<&Sender<Task>> {
        self.tasks.as_ref().filter(|_| wanted > 0 && self.shared.want(wanted))
    }
}

impl Threads {
    /// Returns whether there is any thread. It starts at most one, since each thread starts the next.
    fn want(self: &Arc<Self>, wanted: usize) -> bool {
        let state = &mut *lock(&self.state);
        if wanted > state.wanted || state.started == 0 {
            state.wanted = wanted.max(state.wanted);
            self.start_one(state);
        }
        state.started > 0
    }

    fn start_one(self: &Arc<Self>, state: &mut State) {
        if state.started < state.wanted {
            let (threads, name) = (self.clone(), format!("{} {}", self.name, state.started + 1));
            let thread = thread::Builder::new().name(name).stack_size(STACK_BYTES);
            state
                .handles
                .extend(thread.spawn(move || threads.work()).inspect(|_| state.started += 1));
        }
    }

    fn work(self: Arc<Self>) {
        HAS_DEEP_STACK.set(true);
        self.start_one(&mut lock(&self.state));
        for task in &self.tasks {
            puffin::profile_scope!("task");
            task();
        }
    }
}

// A task that was still calling the driver as the process ended could crash it.
impl Drop for ThreadPool {
    fn drop(&mut self) {
        self.tasks = None;
        self.shared.tasks.try_iter().for_each(drop);
        while let Some(thread) = { lock(&self.shared.state).handles.pop() } {
            let _ = thread.join();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_even_after_a_panic() {
        let pool = ThreadPool::new("test", 3);
        let panicking = AssertUnwindSafe(|| pool.map(4, vec![1, 0, 2], |n: u32| 1 / n));
        assert!(catch_unwind(panicking).is_err());
        let doubled = pool.map(4, (0..100).collect(), |n: u32| n * 2);
        assert_eq!(doubled, (0..200).step_by(2).collect::<Vec<_>>());
    }
}
