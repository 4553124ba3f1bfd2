//! Runs an app in a winit window, on a desktop or in a web page.

#[cfg(not(target_family = "wasm"))]
pub mod desktop;
mod overlay;
#[cfg(target_family = "wasm")]
pub mod page;
mod panel;
mod swapchain;

use crate::{App, Gpu, Series, Session, Stage, Tick};
use anyhow::{Error, Result};
use heddle::{Engine, Options, Outline, wgpu};
use overlay::Overlay;
use std::sync::Arc;
use swapchain::Swapchain;
use web_time::Instant;
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::ActiveEventLoop;
use winit::window::{Window, WindowId};

/// After a longer frame the app's time runs slow, and doesn't jump.
const MAX_TICK_SECONDS: f32 = 1.0 / 30.0;
const FRAMES_TIMED: usize = 600;

/// What differs between a desktop and a web page.
trait Platform {
    fn open(
        &mut self,
        event_loop: &ActiveEventLoop,
        title: &str,
    ) -> Result<(Arc<Window>, wgpu::Surface<'static>, Gpu)>;

    /// Takes the error that ends the app.
    fn fail(&mut self, error: Error);

    /// Is offered the plan of each frame.
    fn inspect(&mut self, _outline: &dyn Fn() -> Outline) {}
}

struct Handler<P, A, Spawn> {
    platform: P,
    options: Options,
    spawn: Spawn,
    open: Option<Open<A>>,
}

impl<P: Platform, A: App, Spawn: Fn(&mut Engine, &Stage) -> A> ApplicationHandler
    for Handler<P, A, Spawn>
{
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if self.open.is_none() {
            let opened = self.platform.open(event_loop, A::TITLE);
            match opened.and_then(|it| Open::new(it, self.options.clone(), &self.spawn)) {
                Ok(open) => self.open = Some(open),
                Err(error) => {
                    self.platform.fail(error);
                    event_loop.exit();
                }
            }
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(open) = &mut self.open else { return };
        open.overlay.notice(&event);
        match event {
            WindowEvent::CloseRequested => event_loop.exit(),
            WindowEvent::RedrawRequested => {
                if let Err(error) = open.redraw(&mut self.platform) {
                    self.platform.fail(error);
                    event_loop.exit();
                }
            }
            // A hidden window stops asking for frames, and whatever shows it again comes here.
            _ => open.window.request_redraw(),
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        // The surface must go before the connection to the display does.
        self.open = None;
    }
}

struct Open<A> {
    session: Session<A>,
    overlay: Overlay,
    swapchain: Swapchain,
    window: Arc<Window>,
    last_frame: Option<Instant>,
    milliseconds: Series,
}

impl<A: App> Open<A> {
    fn new(
        (window, surface, gpu): (Arc<Window>, wgpu::Surface<'static>, Gpu),
        options: Options,
        spawn: impl FnOnce(&mut Engine, &Stage) -> A,
    ) -> Result<Self> {
        let swapchain = Swapchain::new(&gpu, surface)?;
        Ok(Open {
            session: Session::new(&gpu, options, spawn)?,
            overlay: Overlay::new(&gpu, &window, swapchain.format()),
            swapchain,
            window,
            last_frame: None,
            milliseconds: Series::keeping(FRAMES_TIMED),
        })
    }

    fn redraw(&mut self, platform: &mut impl Platform) -> Result<()> {
        let Open { session, overlay, swapchain, window, last_frame, milliseconds } = self;
        let size: [u32; 2] = window.inner_size().into();
        if size.contains(&0) || window.is_minimized() == Some(true) {
            *last_frame = None;
            return Ok(());
        }
        window.request_redraw();
        let Some(screen) = swapchain.next(size)? else { return Ok(()) };
        let elapsed = last_frame.replace(Instant::now()).map(|last| last.elapsed().as_secs_f32());
        elapsed.inspect(|seconds| milliseconds.push(seconds * 1e3));

        let inset = overlay.adopt(session.engine.renderer().export(session.stage.inset)?)?;
        let figures = session.figures(milliseconds);
        let mut tick = Tick {
            seconds: elapsed.unwrap_or_default().min(MAX_TICK_SECONDS),
            aspect: size[0] as f32 / size[1] as f32,
            ..Tick::default()
        };
        let (before, after) = overlay.record(&screen.texture, |ui| {
            tick.pointer = panel::pointer(ui);
            panel::show(ui, &mut session.app, inset, &figures);
        });
        session.frame(&screen.texture, &tick, [before, vec![after]], |frame| {
            platform.inspect(&|| frame.outline())
        })?;
        window.pre_present_notify();
        session.engine.renderer().queue().present(screen);
        Ok(())
    }
}
