//! Blocking in a browser. JavaScript Promise Integration suspends a test's stack while the event loop runs.

use heddle::{Engine, Entity, HostObject, Portion, Renderer, Report, Result, Stream, Ticket};
use std::sync::Arc;
use std::task::{Context, Poll, Wake};
use wasm_bindgen::prelude::wasm_bindgen;

#[link(wasm_import_module = "./suspend.js")]
unsafe extern "C" {
    /// Returns once `wake` has been called. Only the test's stack is ever suspended, and callbacks
    /// that run meanwhile use the memory below it.
    safe fn suspend();
    safe fn wake();
    safe fn wake_later();
}

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console)]
    fn error(message: &str);
}

struct Resume;

impl Wake for Resume {
    fn wake(self: Arc<Self>) {
        wake();
    }
}

/// Runs a future to its end, and lets the browser work while it waits.
pub fn block_on<F: IntoFuture>(future: F) -> F::Output {
    let (mut future, waker) = (std::pin::pin!(future.into_future()), Arc::new(Resume).into());
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => suspend(),
        }
    }
}

/// Lets the browser go on for a moment, as a test must in a loop that waits for it.
pub fn yield_now() {
    wake_later();
    suspend();
}

/// Runs a test whose panic goes to the console.
pub fn run_test(test: fn()) {
    std::panic::set_hook(Box::new(|panic| error(&panic.to_string())));
    test();
}

/// The blocking form of [`heddle::headless_device_async`].
pub fn headless_device() -> Result<super::Opened> {
    block_on(heddle::headless_device_async())
}

/// The blocking forms of an engine's `async` methods.
#[expect(missing_docs)]
pub trait BlockingEngine: Sized {
    fn headless() -> Result<Self>;
    fn run(&mut self, graph: Entity) -> Result<Report>;
    fn read<T: bytemuck::Pod>(&mut self, source: impl Into<Portion>) -> Result<Vec<T>>;
    fn capture<T: bytemuck::Pod>(
        &mut self,
        graph: Entity,
        imports: &[(Entity, HostObject)],
        name: &str,
    ) -> Result<Vec<T>>;
}

impl BlockingEngine for Engine {
    fn headless() -> Result<Self> {
        block_on(Engine::headless_async())
    }

    fn run(&mut self, graph: Entity) -> Result<Report> {
        block_on(self.run_async(graph))
    }

    fn read<T: bytemuck::Pod>(&mut self, source: impl Into<Portion>) -> Result<Vec<T>> {
        block_on(self.read_async(source))
    }

    fn capture<T: bytemuck::Pod>(
        &mut self,
        graph: Entity,
        imports: &[(Entity, HostObject)],
        name: &str,
    ) -> Result<Vec<T>> {
        block_on(self.capture_async(graph, imports, name))
    }
}

/// The blocking form of a renderer's or a ticket's wait.
#[expect(missing_docs)]
pub trait BlockingWait {
    type Output;
    fn wait(self) -> Result<Self::Output>;
}

impl BlockingWait for &mut Renderer {
    type Output = ();

    fn wait(self) -> Result<()> {
        block_on(self.wait_async())
    }
}

impl<T> BlockingWait for Ticket<T> {
    type Output = T;

    fn wait(self) -> Result<T> {
        block_on(self.wait_async())
    }
}

/// The blocking forms of a stream's `async` methods.
#[expect(missing_docs)]
pub trait BlockingStream {
    fn write<T: bytemuck::NoUninit>(&self, target: impl Into<Portion>, data: &[T]) -> Ticket<()>;
    fn read(&self, source: impl Into<Portion>) -> Ticket;
}

impl BlockingStream for Stream {
    fn write<T: bytemuck::NoUninit>(&self, target: impl Into<Portion>, data: &[T]) -> Ticket<()> {
        block_on(self.write_async(target, data))
    }

    fn read(&self, source: impl Into<Portion>) -> Ticket {
        block_on(self.read_async(source))
    }
}
