//! Sends frames down a line from some threads, and takes them off it with others.

use super::cases::Clip;
use anyhow::{Result, ensure};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Barrier, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Enough for every copying thread to have one while three are on the GPU.
pub const SLOTS: usize = 16;

/// A way from host memory to the GPU and back.
pub trait Line: Sync {
    /// Copies in a frame's inputs, and submits it.
    fn send(&self, frame: usize, watch: &mut Stopwatch) -> Result<()>;
    /// Copies out the oldest frame's result, and returns its number.
    fn receive(&self, result: &mut [u8], watch: &mut Stopwatch) -> Result<usize>;
    fn is_right(&self, frame: usize, result: &[u8]) -> bool;
}

#[derive(Clone, Copy)]
pub enum Until {
    Frames(usize),
    Elapsed(Duration),
}

#[derive(Clone, Copy)]
pub enum Phase {
    /// Waiting for a slot, or for another thread to finish submitting.
    Queue,
    Fill,
    Submit,
    Wait,
    Read,
}

/// One thread's time in each phase.
pub struct Stopwatch {
    last: Instant,
    phases: [Duration; 5],
}

#[derive(Clone, Copy, Default)]
pub struct Rate {
    frames: usize,
    elapsed: Duration,
    phases: [Duration; 5],
}

impl Stopwatch {
    fn start() -> Self {
        Stopwatch { last: Instant::now(), phases: Default::default() }
    }

    pub fn end(&mut self, phase: Phase) {
        let now = Instant::now();
        self.phases[phase as usize] += now - std::mem::replace(&mut self.last, now);
    }
}

impl Rate {
    pub const PHASES: &str = "queue, fill, submit, wait and read";

    pub fn per_second(&self) -> f64 {
        self.frames as f64 / self.elapsed.as_secs_f64()
    }
}

impl std::ops::AddAssign for Rate {
    fn add_assign(&mut self, other: Rate) {
        self.frames += other.frames;
        self.elapsed += other.elapsed;
        self.phases.iter_mut().zip(other.phases).for_each(|(sum, time)| *sum += time);
    }
}

impl std::fmt::Display for Rate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:>8.0} ", self.per_second())?;
        let each = |time: &Duration| time.as_secs_f64() * 1e6 / self.frames as f64;
        self.phases.iter().try_for_each(|time| write!(f, " {:>7.0}", each(time)))
    }
}

/// How many threads copy in each direction.
pub fn thread_counts() -> impl Iterator<Item = usize> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    [1, 3, 6].into_iter().filter(move |&threads| threads == 1 || threads * 2 <= cores)
}

/// Times frames from the first one's sending to the last one's arrival, and then checks the last that
/// each thread received.
pub fn drive(line: &dyn Line, clip: &Clip, threads: usize, until: Until) -> Result<Rate> {
    let (next, ready) = (AtomicUsize::new(0), Barrier::new(threads * 2 + 1));
    let (announce, sent) = crossbeam::channel::unbounded();
    let send = |announce: crossbeam::channel::Sender<()>| -> Result<_> {
        ready.wait();
        let (start, mut watch) = (Instant::now(), Stopwatch::start());
        loop {
            let frame = next.fetch_add(1, Relaxed);
            match until {
                Until::Frames(frames) if frame >= frames => return Ok(watch.phases),
                Until::Elapsed(time) if start.elapsed() >= time => return Ok(watch.phases),
                _ => line.send(frame, &mut watch)?,
            }
            announce.send(())?;
        }
    };
    let receive = |result: &mut [u8]| -> Result<_> {
        ready.wait();
        let mut watch = Stopwatch::start();
        // It goes on after an error, or the senders would wait for ever for a slot.
        let frames: Vec<_> = sent.iter().map(|()| line.receive(result, &mut watch)).collect();
        Ok((frames.into_iter().collect::<Result<Vec<_>>>()?, watch.phases))
    };

    let mut results = vec![vec![1; clip.frames[0].len()]; threads];
    let (elapsed, senders, receivers) = std::thread::scope(|scope| {
        let senders = std::iter::repeat_n(announce, threads);
        let senders: Vec<_> = senders.map(|announce| scope.spawn(|| send(announce))).collect();
        let receivers: Vec<_> = results.iter_mut().map(|it| scope.spawn(|| receive(it))).collect();
        ready.wait();
        let start = Instant::now();
        let senders: Vec<_> = senders.into_iter().map(|it| it.join().expect("a sender")).collect();
        let receivers: Vec<_> =
            receivers.into_iter().map(|it| it.join().expect("a receiver")).collect();
        (start.elapsed(), senders, receivers)
    });

    let mut rate = Rate { elapsed, ..Rate::default() };
    for phases in senders {
        rate += Rate { phases: phases?, ..Rate::default() };
    }
    for (received, result) in receivers.into_iter().zip(&results) {
        let (frames, phases) = received?;
        ensure!(frames.last().is_none_or(|&last| line.is_right(last, result)), "a frame is wrong");
        rate += Rate { frames: frames.len(), phases, ..Rate::default() };
    }
    Ok(rate)
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
