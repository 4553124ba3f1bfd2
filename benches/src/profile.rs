//! Runs frames under puffin, apart from the timed ones.

use anyhow::Result;
use std::{collections::BTreeMap, fs::File, path::Path};

const FRAMES: usize = 8;

pub struct Profiler(puffin::GlobalFrameView);

impl Profiler {
    pub fn new() -> Self {
        let view = puffin::GlobalFrameView::default();
        view.lock().set_max_recent(100_000);
        Profiler(view)
    }

    /// Each scope's mean µs a frame, summed over threads, the longest first.
    pub fn totals(&mut self, mut frame: impl FnMut() -> Result<()>) -> Result<Vec<(String, f64)>> {
        puffin::set_scopes_on(true);
        let ran = (0..FRAMES)
            .try_for_each(|_| frame().map(|()| puffin::GlobalProfiler::lock().new_frame()));
        puffin::set_scopes_on(false);
        ran?;

        let view = self.0.lock();
        let mut totals = BTreeMap::new();
        for frame in view.latest_frames(FRAMES) {
            for stream in frame.unpacked()?.thread_streams.values() {
                add_scopes(&stream.stream, 0, view.scope_collection(), &mut totals);
            }
        }
        Ok(longest_first(totals, FRAMES))
    }

    /// Runs one frame, and returns each scope's µs on the calling thread, the longest first.
    pub fn own_share<T>(&mut self, frame: impl FnOnce() -> T) -> Result<(T, Vec<(String, f64)>)> {
        puffin::set_scopes_on(true);
        let outcome = frame();
        puffin::set_scopes_on(false);
        puffin::GlobalProfiler::lock().new_frame();
        let (view, mut totals) = (self.0.lock(), BTreeMap::new());
        for frame in view.latest_frames(1) {
            for (_, stream) in
                frame.unpacked()?.thread_streams.iter().filter(|(thread, _)| thread.name == "main")
            {
                add_scopes(&stream.stream, 0, view.scope_collection(), &mut totals);
            }
        }
        Ok((outcome, longest_first(totals, 1)))
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        self.0.lock().write(&mut File::create(path)?)
    }
}

fn add_scopes(
    stream: &puffin::Stream,
    offset: u64,
    names: &puffin::ScopeCollection,
    totals: &mut BTreeMap<String, f64>,
) {
    for scope in puffin::Reader::with_offset(stream, offset).into_iter().flatten().flatten() {
        if let Some(details) = names.fetch_by_id(&scope.id) {
            *totals.entry(details.name().to_string()).or_default() +=
                scope.record.duration_ns as f64 / 1e3;
        }
        add_scopes(stream, scope.child_begin_position, names, totals);
    }
}

fn longest_first(totals: BTreeMap<String, f64>, frames: usize) -> Vec<(String, f64)> {
    let mut means: Vec<_> =
        totals.into_iter().map(|(scope, total)| (scope, total / frames as f64)).collect();
    means.sort_by(|a, b| b.1.total_cmp(&a.1));
    means
}
