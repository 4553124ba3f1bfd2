//! Headless Chromium, driven through its DevTools protocol.

use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

/// Chromium takes commands from descriptor 3, and answers on 4. As root it starts only without its sandbox.
const LAUNCH: &str = r#"[ "$(id -u)" != 0 ] || set -- "$@" --no-sandbox
    exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>chromium.log"#;

const FLAGS: &str = "--headless --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --user-data-dir=profile \
    --remote-debugging-pipe";

/// These give it WebGPU on SwiftShader, the software driver that it comes with.
const WEBGPU_FLAGS: &str = "--enable-unsafe-webgpu --enable-features=Vulkan --use-vulkan=swiftshader \
    --use-angle=swiftshader --use-webgpu-adapter=swiftshader --disable-gpu-watchdog";

/// A call that takes this long is taken to hang.
const PATIENCE: Duration = Duration::from_secs(300);

/// A browser with one tab. It is for tests, so its methods panic when anything goes wrong.
pub struct Chromium {
    process: Child,
    replies: Receiver<Vec<u8>>,
    session: Option<Value>,
    calls: u64,
    folder: tempfile::TempDir,
}

impl Chromium {
    /// Starts one that has WebGPU, even on a machine with no GPU.
    pub fn with_webgpu() -> Self {
        Chromium::start(WEBGPU_FLAGS)
    }

    /// Starts one that has no WebGPU adapter.
    pub fn without_gpu() -> Self {
        Chromium::start("--disable-gpu")
    }

    fn start(flags: &str) -> Self {
        let (folder, mut shell) = (tempfile::tempdir().unwrap(), Command::new("sh"));
        shell.current_dir(&folder).args(["-c", LAUNCH, "sh"]);
        shell.args(FLAGS.split_whitespace().chain(flags.split_whitespace()));
        // The validation layer's libraries are not the ones that it was built with.
        shell.env_remove("LD_LIBRARY_PATH").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = shell.spawn().unwrap();
        let (output, (send, replies)) = (BufReader::new(process.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            output.split(0).map_while(Result::ok).try_for_each(|it| send.send(it))
        });
        let mut chromium = Chromium { process, replies, session: None, calls: 0, folder };
        let tab = chromium.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attach = json!({ "targetId": tab["targetId"], "flatten": true });
        chromium.session = Some(chromium.call("Target.attachToTarget", attach)["sessionId"].take());
        chromium
    }

    /// Loads a page, and waits until it has loaded.
    pub fn open(&mut self, url: &str) {
        self.call("Page.navigate", json!({ "url": url }));
        self.wait_until("document.readyState === 'complete'");
    }

    /// Sets the size of the page.
    pub fn resize(&mut self, [width, height]: [u32; 2]) {
        let size =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", size);
    }

    /// Returns what the body of an `async` function returns in the page.
    #[track_caller]
    pub fn run(&mut self, script: &str) -> Value {
        let expression = format!("(async () => {{ {script} }})()");
        let request =
            json!({ "expression": expression, "awaitPromise": true, "returnByValue": true });
        let mut outcome = self.call("Runtime.evaluate", request);
        assert!(outcome.get("exceptionDetails").is_none(), "{script}: {}", outcome["result"]);
        outcome["result"]["value"].take()
    }

    /// Returns the value of an expression once it is true.
    #[track_caller]
    pub fn wait_until(&mut self, expression: &str) -> Value {
        self.run(&format!(
            "while (true) {{
                const value = {expression};
                if (value) return value;
                await new Promise((done) => setTimeout(done, 10));
            }}"
        ))
    }

    /// Calls a method of the protocol, and returns its result.
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut request = json!({ "id": self.calls, "method": method, "params": params });
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        // If it has ended, the read below says why.
        let _ = self.process.stdin.as_ref().unwrap().write_all(format!("{request}\0").as_bytes());
        loop {
            let bytes = self.replies.recv_timeout(PATIENCE).unwrap_or_else(|why| {
                panic!("Chromium didn't answer {request}: {why}\n{}", self.log())
            });
            let mut reply: Value = serde_json::from_slice(&bytes).unwrap();
            assert_ne!(reply["method"], "Inspector.targetCrashed", "{}", self.log());
            if reply["id"] == self.calls {
                assert!(reply.get("error").is_none(), "{method}: {reply}");
                return reply["result"].take();
            }
        }
    }

    fn log(&self) -> String {
        std::fs::read_to_string(self.folder.path().join("chromium.log")).unwrap_or_default()
    }
}

/// Waiting closes the pipe, which ends Chromium.
impl Drop for Chromium {
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
