//! The threads that compile. They are apart from those that record, which a frame waits for.

use crate::lock::lock;
use crossbeam::channel::{Receiver, Sender, unbounded};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

type Task = Box<dyn FnOnce() + Send>;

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
            // The front ends recurse over their input.
            let thread = thread::Builder::new()
                .name(format!("heddle compiler {}", *hired + 1))
                .stack_size(16 << 20);
            handles.extend(thread.spawn(move || crew.work()).inspect(|_| *hired += 1));
        }
        *hired > 0
    }

    /// Threads start each other, so that no frame pays for more than the first.
    fn work(self: Arc<Self>) {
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
