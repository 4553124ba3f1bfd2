//! A canvas in the page that `./dev web` serves, which has an element for a message and a link to the inspector.

use super::{Handler, Platform};
use crate::{App, Gpu, HostArguments, Stage};
use anyhow::{Error, Result};
use heddle::{Engine, Outline, wgpu};
use std::{process::ExitCode, sync::Arc};
use web_sys::{Blob, BlobPropertyBag, Element, Url, js_sys::Array, wasm_bindgen::JsValue};
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::platform::web::{EventLoopExtWebSys, WindowAttributesExtWebSys};
use winit::window::Window;

const NO_WEBGPU: &str = "This page needs WebGPU, which this browser lacks or has turned off. \
    Try a recent Chrome, Edge, Firefox or Safari. On Linux, WebGPU may have to be turned on in the browser's flags.";

/// Starts an app in the page, which shows any error, and returns at once.
pub fn run<A: App + 'static>(
    arguments: &HostArguments,
    spawn: impl Fn(&mut Engine, &Stage) -> A + 'static,
) -> ExitCode {
    std::panic::set_hook(Box::new(|panic| show(&panic.to_string())));
    let options = arguments.options();
    wasm_bindgen_futures::spawn_local(async move {
        let instance = wgpu::Instance::default();
        let Ok(gpu) = Gpu::open(&instance, None).await else { return show(NO_WEBGPU) };
        let platform = Page { instance, gpu, link: element("inspector"), is_link_due: true };
        match EventLoop::new() {
            Ok(event_loop) => {
                event_loop.spawn_app(Handler { platform, options, spawn, open: None })
            }
            Err(error) => show(&error.to_string()),
        }
    });
    ExitCode::SUCCESS
}

struct Page {
    instance: wgpu::Instance,
    gpu: Gpu,
    link: Element,
    /// Whether the link should get the next frame for which the user reaches for it.
    is_link_due: bool,
}

impl Platform for Page {
    fn open(
        &mut self,
        event_loop: &ActiveEventLoop,
        title: &str,
    ) -> Result<(Arc<Window>, wgpu::Surface<'static>, Gpu)> {
        let attributes = Window::default_attributes().with_title(title).with_append(true);
        let window = Arc::new(event_loop.create_window(attributes)?);
        Ok((window.clone(), self.instance.create_surface(window)?, self.gpu.clone()))
    }

    fn fail(&mut self, error: Error) {
        show(&format!("The app has stopped: {error:#}"));
    }

    /// The link has the first frame, and then a new one each time that it gets the pointer or the focus.
    fn inspect(&mut self, outline: &dyn Fn() -> Outline) {
        let is_wanted = self.link.matches(":not([href]), :hover, :focus") == Ok(true);
        if std::mem::replace(&mut self.is_link_due, !is_wanted) && is_wanted {
            self.link_to(&outline().html()).expect("any browser with WebGPU has blobs");
        }
    }
}

impl Page {
    /// Older blobs are kept, so that a tab which shows one can be reloaded.
    fn link_to(&self, html: &str) -> Result<(), JsValue> {
        let options = BlobPropertyBag::new();
        options.set_type("text/html");
        let blob = Blob::new_with_str_sequence_and_options(&Array::of1(&html.into()), &options)?;
        self.link.set_attribute("href", &Url::create_object_url_with_blob(&blob)?)
    }
}

fn element(id: &str) -> Element {
    let document = web_sys::window().and_then(|window| window.document());
    document.and_then(|it| it.get_element_by_id(id)).expect("the page has it")
}

fn show(message: &str) {
    element("message").set_text_content(Some(message));
}
