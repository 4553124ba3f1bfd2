//! The threads that compile. They are apart from those that record, which a frame waits for.

use crate::lock::lock;
use crossbeam::channel::{Receiver, Sender, unbounded};
use std::cell::Cell;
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
    let mut work = Some(work);
    let mut run = || work.take().expect("it runs once")();
    if !HAS_DEEP_STACK.get() {
        let outcome = thread::scope(|scope| {
            let thread =
                thread::Builder::new().name("heddle compiler".into()).stack_size(STACK_BYTES);
            let run = || {
                HAS_DEEP_STACK.set(true);
                run()
            };
            thread.spawn_scoped(scope, run).map(|thread| thread.join())
        });
        if let Ok(outcome) = outcome {
            return outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
    }
    run()
}

pub(super) struct Pool {
    tasks: Option<Sender<Task>>,
    crew: Arc<Crew>,
}

struct Crew {
    tasks: Receiver<Task>,
    most: usize,
    threads: Mutex<(usize, Vec<JoinHandle<()>>)>,
}

impl Pool {
    /// With one thread, tasks run on the caller's.
    pub fn new(threads: usize) -> Self {
        let (sender, tasks) = unbounded();
        Pool {
            tasks: (threads > 1).then_some(sender),
            crew: Arc::new(Crew { tasks, most: threads, threads: Mutex::default() }),
        }
    }

    pub fn has_threads(&self) -> bool {
        self.tasks.is_some()
    }

    pub fn run(&self, task: impl FnOnce() + Send + 'static) {
        match &self.tasks {
            Some(tasks) if self.crew.hire(1) => drop(tasks.send(Box::new(task))),
            _ => task(),
        }
    }
}

impl Crew {
    /// Adds a thread if there are fewer than `wanted`. Returns whether there is any.
    fn hire(self: &Arc<Self>, wanted: usize) -> bool {
        let (hired, handles) = &mut *lock(&self.threads);
        if *hired < wanted {
            let crew = self.clone();
            let thread = thread::Builder::new()
                .name(format!("heddle compiler {}", *hired + 1))
                .stack_size(STACK_BYTES);
            handles.extend(thread.spawn(move || crew.work()).inspect(|_| *hired += 1));
        }
        *hired > 0
    }

    /// Threads start each other, so that no frame pays for more than the first.
    fn work(self: Arc<Self>) {
        HAS_DEEP_STACK.set(true);
        self.hire(self.most);
        for task in &self.tasks {
            puffin::profile_scope!("compile job");
            task();
        }
    }
}

// A task that was still calling the driver as the process ended could crash it.
impl Drop for Pool {
    fn drop(&mut self) {
        self.tasks = None;
        self.crew.tasks.try_iter().for_each(drop);
        while let Some(thread) = { lock(&self.crew.threads).1.pop() } {
            let _ = thread.join();
        }
    }
}
