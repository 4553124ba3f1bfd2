//! Shows the galaxy in a window. The space bar pauses it.

use heddle::{wgpu::CurrentSurfaceTexture as Current, *};
use heddle_tutorial::{Galaxy, add_drawing, spawn_galaxy};
use std::{sync::Arc, time::Instant};
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::keyboard::NamedKey;
use winit::window::{Window, WindowId};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A window with its surface. This part is plain wgpu.
struct Screen {
    window: Arc<Window>,
    instance: wgpu::Instance,
    surface: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    needs_configuring: bool,
}

impl Screen {
    fn open(event_loop: &ActiveEventLoop) -> Result<(Self, wgpu::Adapter)> {
        let attributes = Window::default_attributes().with_title("Galaxy");
        let window = Arc::new(event_loop.create_window(attributes)?);
        let display = Box::new(event_loop.owned_display_handle());
        let descriptor = wgpu::InstanceDescriptor::new_with_display_handle_from_env(display);
        let instance = wgpu::Instance::new(descriptor);
        let surface = instance.create_surface(window.clone())?;
        let request = wgpu::RequestAdapterOptions {
            compatible_surface: Some(&surface),
            ..Default::default()
        };
        let adapter = pollster::block_on(instance.request_adapter(&request))?;

        let mut config = surface.get_default_config(&adapter, 1, 1).ok_or("unusable surface")?;
        let formats = surface.get_capabilities(&adapter).formats;
        config.format = formats.into_iter().find(|it| it.is_srgb()).unwrap_or(config.format);
        config.present_mode = wgpu::PresentMode::AutoVsync;
        Ok((Screen { window, instance, surface, config, needs_configuring: true }, adapter))
    }

    /// The texture to draw into, or `None` if this frame should be skipped.
    fn next_texture(&mut self, device: &wgpu::Device) -> Result<Option<wgpu::SurfaceTexture>> {
        let size: (u32, u32) = self.window.inner_size().into();
        if size.0 == 0 || size.1 == 0 || self.window.is_minimized() == Some(true) {
            return Ok(None);
        }
        if self.needs_configuring || size != (self.config.width, self.config.height) {
            (self.config.width, self.config.height) = size;
            self.surface.configure(device, &self.config);
        }
        let current = self.surface.get_current_texture();
        self.needs_configuring =
            matches!(current, Current::Suboptimal(_) | Current::Outdated | Current::Lost);
        if !matches!(current, Current::Occluded) {
            self.window.request_redraw();
        }
        match current {
            Current::Success(texture) | Current::Suboptimal(texture) => return Ok(Some(texture)),
            Current::Lost => self.surface = self.instance.create_surface(self.window.clone())?,
            Current::Validation => return Err("wgpu refused to give a surface texture".into()),
            Current::Outdated | Current::Timeout | Current::Occluded => {}
        }
        Ok(None)
    }
}

/// The galaxy, and the screen that it is drawn on.
struct App {
    engine: Engine,
    screen: Screen,
    galaxy: Galaxy,
    swapchain: Entity,
    sprites: Entity,
    last_frame: Instant,
}

impl App {
    fn new(event_loop: &ActiveEventLoop) -> Result<Self> {
        let (screen, adapter) = Screen::open(event_loop)?;
        let (device, queue) = open_device(&adapter)?;
        let mut engine = Engine::new(&adapter, &device, &queue, Options::default())?;

        let galaxy = spawn_galaxy(&mut engine);
        let swapchain = engine.spawn((Name::new("swapchain"), Import));
        let sprites = add_drawing(&mut engine, &galaxy, swapchain);
        Ok(App { engine, screen, galaxy, swapchain, sprites, last_frame: Instant::now() })
    }

    fn redraw(&mut self) -> Result<()> {
        let App { engine, screen, galaxy, swapchain, sprites, last_frame } = self;
        let Some(output) = screen.next_texture(engine.renderer().device())? else { return Ok(()) };

        // The galaxy runs at a third of real time, and doesn't jump after a long frame.
        let seconds = last_frame.elapsed().as_secs_f32().min(0.05) / 3.0;
        *last_frame = Instant::now();
        let aspect = output.texture.width() as f32 / output.texture.height() as f32;
        engine.world().get_mut::<Params>(galaxy.orbit).unwrap().set("seconds", seconds);
        engine.world().get_mut::<Params>(*sprites).unwrap().set("aspect", aspect);

        let before = engine.renderer().counters();
        let imports = [(*swapchain, HostObject::from(&output.texture))];
        let report = engine.record_when_ready(galaxy.graph, &imports)?.submit()?;
        screen.window.pre_present_notify();
        engine.renderer().queue().present(output);
        print_work(before, engine.renderer().counters());

        if let Some(fault) = report.faults.first() {
            return Err(fault.clone().into());
        }
        for event in engine.poll() {
            if let Event::Fault { error, .. } = event {
                return Err(error.into());
            }
        }
        Ok(())
    }

    fn toggle_pause(&mut self) {
        let mut orbit = self.engine.world().entity_mut(self.galaxy.orbit);
        if orbit.contains::<Off>() {
            orbit.remove::<Off>();
            println!("running");
        } else {
            orbit.insert(Off);
            println!("paused");
        }
    }
}

/// Prints what Heddle had to work out for a frame, if there was anything.
fn print_work(before: Counters, after: Counters) {
    let checked = after.passes_checked - before.passes_checked;
    let planned = after.steps_planned - before.steps_planned;
    let compiled = after.pipelines - before.pipelines;
    if checked + planned + compiled > 0 {
        let frame = before.frames;
        println!("frame {frame}: checked {checked}, planned {planned}, compiled {compiled}");
    }
}

/// Passes winit's events to the app, and stops at the first error.
struct Handler {
    app: Option<App>,
    outcome: Result<()>,
}

impl ApplicationHandler for Handler {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if self.app.is_none() {
            self.outcome = App::new(event_loop).map(|app| self.app = Some(app));
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let (Some(app), Ok(())) = (&mut self.app, &self.outcome) else { return };
        match event {
            WindowEvent::CloseRequested => event_loop.exit(),
            WindowEvent::RedrawRequested => self.outcome = app.redraw(),
            WindowEvent::KeyboardInput { event: key, .. } => {
                if key.logical_key == NamedKey::Space && key.state.is_pressed() && !key.repeat {
                    app.toggle_pause();
                }
            }
            // A hidden window stops drawing, so start again on any event that may have shown it.
            _ => app.screen.window.request_redraw(),
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        if self.outcome.is_err() {
            event_loop.exit();
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        // The surface must be dropped while the connection to the display is still open.
        self.app = None;
    }
}

fn main() -> Result<()> {
    let mut handler = Handler { app: None, outcome: Ok(()) };
    EventLoop::new()?.run_app(&mut handler)?;
    handler.outcome
}
