//! Collects puffin's frames, to watch live or to save.

use puffin::{GlobalFrameView, GlobalProfiler};
use std::{fmt, io, net::Ipv4Addr};

/// Collects a profile with puffin, to watch live or to save. It needs the `profiler` feature.
///
/// It turns puffin's scopes on until it is dropped, and keeps the last 1,000 frames and the
/// slowest ones. puffin's state is global, so a program needs at most one `Profiler`, and none if
/// it already runs puffin itself.
///
/// ```
/// # use heddle::*;
/// # let mut engine = Engine::headless()?;
/// # let graph = engine.spawn(Graph);
/// let profiler = Profiler::start();
/// engine.renderer().set_gpu_timing(GpuTiming::Waves);
/// for _ in 0..10 {
///     engine.run(graph)?;
///     profiler.end_frame();
/// }
/// let mut file = Vec::new();
/// profiler.save(&mut file)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "profiling stops when it is dropped"]
pub struct Profiler {
    frames: GlobalFrameView,
    server: Option<puffin_http::Server>,
}

impl Profiler {
    /// The port that `puffin_viewer` connects to by default.
    pub const PORT: u16 = puffin_http::DEFAULT_PORT;

    /// Turns puffin's scopes on, and starts to collect frames.
    pub fn start() -> Self {
        let frames = GlobalFrameView::default();
        puffin::set_scopes_on(true);
        Profiler { frames, server: None }
    }

    /// Also sends each frame to any `puffin_viewer` that connects to this port. It listens only on
    /// 127.0.0.1. To listen on another address, use the `puffin_http` crate directly.
    ///
    /// # Errors
    /// If it can't listen on the port.
    pub fn serve(&mut self, port: u16) -> io::Result<()> {
        let address = format!("{}:{port}", Ipv4Addr::LOCALHOST);
        let server = puffin_http::Server::new(&address).map_err(|error| {
            io::Error::other(format!("can't listen on {address}: {}", error.root_cause()))
        })?;
        self.server = Some(server);
        // The server must also learn the names of the scopes that have already run.
        GlobalProfiler::lock().emit_scope_snapshot();
        Ok(())
    }

    /// Ends the current puffin frame. Call it once after each of your program's frames.
    pub fn end_frame(&self) {
        GlobalProfiler::lock().new_frame();
    }

    /// Writes the frames that it has kept as a `.puffin` file, for `puffin_viewer`.
    ///
    /// # Errors
    /// If writing fails.
    pub fn save(&self, mut file: impl io::Write) -> io::Result<()> {
        self.frames.lock().write(&mut file).map_err(io::Error::other)?;
        file.flush()
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        puffin::set_scopes_on(false);
    }
}

impl fmt::Debug for Profiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profiler").field("is_serving", &self.server.is_some()).finish()
    }
}
