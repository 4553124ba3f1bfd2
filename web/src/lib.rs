//! Serves a WebAssembly program to a browser, and drives Chromium for tests.

mod chromium;
mod site;

pub use chromium::Chromium;
pub use site::Site;
