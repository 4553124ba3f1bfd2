//! A count of frames, on standard error if that is a terminal.

use std::io::{IsTerminal, Write, stderr};
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_millis(100);

pub struct Progress {
    frames: u64,
    start: Instant,
    /// When it was last shown, if it is shown at all.
    shown: Option<Instant>,
}

impl Progress {
    pub fn start() -> Self {
        let start = Instant::now();
        Progress { frames: 0, start, shown: stderr().is_terminal().then_some(start) }
    }

    pub fn advance(&mut self) {
        self.frames += 1;
        if self.shown.is_some_and(|shown| shown.elapsed() >= INTERVAL) {
            self.shown = Some(Instant::now());
            self.show("\r");
        }
    }

    fn show(&self, end: &str) {
        let rate = self.frames as f64 / self.start.elapsed().as_secs_f64();
        let line = format!("{} frames, {rate:.1} a second", self.frames);
        let _ = stderr().write_all(format!("{line:<40}{end}").as_bytes());
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.shown.is_some() && self.frames > 0 {
            self.show("\n");
        }
    }
}
