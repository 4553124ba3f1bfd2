//! A window on a desktop.

use super::{Handler, Platform};
use crate::{App, Gpu, HostArguments, Stage};
use anyhow::{Context, Error, Result};
use heddle::{Engine, wgpu};
use std::sync::Arc;
use winit::dpi::LogicalSize;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::Window;

pub fn run<A: App>(
    arguments: &HostArguments,
    spawn: impl Fn(&mut Engine, &Stage) -> A,
) -> Result<()> {
    let event_loop = EventLoop::new().context("can't open a window; --headless needs none")?;
    let platform = Desktop { size: arguments.size.into(), outcome: Ok(()) };
    let mut handler = Handler { platform, options: arguments.options(), spawn, open: None };
    event_loop.run_app(&mut handler)?;
    handler.platform.outcome
}

struct Desktop {
    size: LogicalSize<u32>,
    outcome: Result<()>,
}

impl Platform for Desktop {
    fn open(
        &mut self,
        event_loop: &ActiveEventLoop,
        title: &str,
    ) -> Result<(Arc<Window>, wgpu::Surface<'static>, Gpu)> {
        let attributes = Window::default_attributes().with_title(title).with_inner_size(self.size);
        let window = Arc::new(event_loop.create_window(attributes)?);
        let display = Box::new(event_loop.owned_display_handle());
        let instance = wgpu::Instance::new(
            wgpu::InstanceDescriptor::new_with_display_handle_from_env(display),
        );
        let surface = instance.create_surface(window.clone())?;
        let gpu = pollster::block_on(Gpu::open(&instance, Some(&surface)))?;
        Ok((window, surface, gpu))
    }

    fn fail(&mut self, error: Error) {
        self.outcome = Err(error);
    }
}
