//! Runs an app in a winit window.

mod overlay;
mod panel;
mod swapchain;

use crate::{App, Gpu, HostArguments, Series, Session, Stage, Tick};
use anyhow::{Context, Result};
use heddle::{Engine, wgpu};
use overlay::Overlay;
use std::{sync::Arc, time::Instant};
use swapchain::Swapchain;
use winit::application::ApplicationHandler;
use winit::dpi::LogicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::{Window, WindowId};

/// After a longer frame the app's time runs slow, and doesn't jump.
const MAX_TICK_SECONDS: f32 = 1.0 / 30.0;
const FRAMES_TIMED: usize = 600;

pub(crate) fn run<A: App>(
    arguments: &HostArguments,
    spawn: impl Fn(&mut Engine, &Stage) -> A,
) -> Result<()> {
    let event_loop = EventLoop::new().context("can't open a window; --headless needs none")?;
    let mut handler = Handler { arguments, spawn, open: None, outcome: Ok(()) };
    event_loop.run_app(&mut handler)?;
    handler.outcome
}

struct Handler<'a, A, Spawn> {
    arguments: &'a HostArguments,
    spawn: Spawn,
    open: Option<Open<A>>,
    outcome: Result<()>,
}

impl<A: App, Spawn: Fn(&mut Engine, &Stage) -> A> ApplicationHandler for Handler<'_, A, Spawn> {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if self.open.is_none() {
            match Open::new(event_loop, self.arguments, &self.spawn) {
                Ok(open) => self.open = Some(open),
                Err(error) => {
                    self.outcome = Err(error);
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
                if let Err(error) = open.redraw() {
                    self.outcome = Err(error);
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
        event_loop: &ActiveEventLoop,
        arguments: &HostArguments,
        spawn: impl FnOnce(&mut Engine, &Stage) -> A,
    ) -> Result<Self> {
        let size = LogicalSize::<u32>::from(arguments.size);
        let attributes = Window::default_attributes().with_title(A::TITLE).with_inner_size(size);
        let window = Arc::new(event_loop.create_window(attributes)?);
        let display = Box::new(event_loop.owned_display_handle());
        let instance = wgpu::Instance::new(
            wgpu::InstanceDescriptor::new_with_display_handle_from_env(display),
        );
        let surface = instance.create_surface(window.clone())?;
        let gpu = Gpu::open(&instance, Some(&surface))?;
        let swapchain = Swapchain::new(&gpu, surface)?;
        Ok(Open {
            session: Session::new(&gpu, arguments.options(), spawn)?,
            overlay: Overlay::new(&gpu, &window, swapchain.format()),
            swapchain,
            window,
            last_frame: None,
            milliseconds: Series::keeping(FRAMES_TIMED),
        })
    }

    fn redraw(&mut self) -> Result<()> {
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
        session.frame(&screen.texture, &tick, before, vec![after])?;
        window.pre_present_notify();
        session.engine.renderer().queue().present(screen);
        Ok(())
    }
}
