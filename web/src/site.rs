//! A WebAssembly program with its page, on a server that only this machine can reach.

use anyhow::{Context, Result, anyhow};
use std::collections::HashMap;
use std::path::Path;
use tiny_http::{Header, Response, Server};

/// The files of a site, by name.
pub struct Site(HashMap<String, Vec<u8>>);

impl Site {
    /// A page that runs the `main` of a program that Cargo built for `wasm32-unknown-unknown`.
    ///
    /// # Errors
    /// If the file is not such a program.
    pub fn of_app(program: &Path) -> Result<Self> {
        Ok(Site::bind(program, true)?
            .with("index.html", include_str!("pages/app.html"))
            .with("start.js", include_str!("pages/start.js")))
    }

    /// A page whose `tests` object lists and runs the tests of such a program.
    ///
    /// # Errors
    /// If the file is not such a program.
    pub fn of_tests(program: &Path) -> Result<Self> {
        Ok(Site::bind(program, false)?
            .with("index.html", "<!doctype html><script type=module src=tests.js></script>")
            .with("tests.js", include_str!("pages/tests.js"))
            .with("suspend.js", include_str!("pages/suspend.js")))
    }

    fn bind(program: &Path, runs_main: bool) -> Result<Self> {
        let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
        bindgen.input_path(program).web(true)?.emit_start(runs_main).out_name("app");
        let mut output = (bindgen.omit_default_module_path(false).generate_output())
            .with_context(|| format!("{} can't be bound to JavaScript", program.display()))?;
        let module = output.wasm_mut().emit_wasm();
        Ok(Site(HashMap::new()).with("app.js", output.js()).with("app_bg.wasm", module))
    }

    fn with(mut self, name: &str, contents: impl Into<Vec<u8>>) -> Self {
        self.0.insert(name.to_owned(), contents.into());
        self
    }

    /// Serves it from another thread until the process ends, and returns its address. Port 0 means any.
    ///
    /// # Errors
    /// If the port is taken.
    pub fn serve(self, port: u16) -> Result<String> {
        let server = Server::http(("127.0.0.1", port))
            .map_err(|error| anyhow!("port {port} can't be opened: {error}"))?;
        let address = format!("http://{}/", server.server_addr());
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                let response = self.respond(request.url());
                // A browser may hang up at any time.
                let _ = request.respond(response);
            }
        });
        Ok(address)
    }

    fn respond(&self, url: &str) -> Response<std::io::Cursor<Vec<u8>>> {
        let path = url.split('?').next().unwrap_or_default().trim_start_matches('/');
        let name = if path.is_empty() { "index.html" } else { path };
        let Some(contents) = self.0.get(name) else {
            return Response::from_data([]).with_status_code(404);
        };
        let kind = match name.rsplit('.').next() {
            Some("js") => "text/javascript",
            Some("wasm") => "application/wasm",
            _ => "text/html; charset=utf-8",
        };
        let header = Header::from_bytes("Content-Type", kind).expect("it is ASCII");
        Response::from_data(contents.clone()).with_header(header)
    }
}
