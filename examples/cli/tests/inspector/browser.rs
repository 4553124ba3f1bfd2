//! Headless Chromium, driven through its DevTools protocol so that keys and clicks are real ones.

use crate::{Folder, succeeds};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --user-data-dir=profile \
    --remote-debugging-pipe";

/// What scripts may use. `frames` lets the page handle the events that are on their way.
const HELPERS: &str = "
    const all = (selector) => [...document.querySelectorAll(selector)];
    const texts = (selector) => all(selector).map((it) => it.textContent);
    const named = (selector, name) => all(selector).find((it) => it.textContent === name);
    const frames = () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
    const isUnderPointer = (element) => {
        const { x, y, width, height } = element.getBoundingClientRect();
        return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    };
    await frames();";

pub struct Browser<'a> {
    folder: &'a Folder,
    chromium: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    calls: u64,
}

impl<'a> Browser<'a> {
    /// Opens `p.html`.
    pub fn new(folder: &'a Folder) -> Self {
        // Chromium takes commands from descriptor 3, and answers on 4.
        let mut shell = folder.command("sh", "-c");
        shell.arg("exec chromium \"$@\" 3<&0 4>&1 </dev/null >/dev/null 2>chromium.log").arg("sh");
        shell.args(FLAGS.split_whitespace());
        // As root, Chromium starts only without its sandbox.
        if succeeds(&mut folder.command("id", "-u")).trim() == "0" {
            shell.arg("--no-sandbox");
        }
        // The validation layer's libraries are not the ones that it was built with.
        shell.env_remove("LD_LIBRARY_PATH").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut chromium = shell.spawn().unwrap();
        let replies = BufReader::new(chromium.stdout.take().unwrap());
        let mut browser = Browser { folder, chromium, replies, session: None, calls: 0 };
        let tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attach = json!({ "targetId": tab["targetId"], "flatten": true });
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        browser.resize(1500);
        browser.open("");
        browser
    }

    /// Loads the page afresh, at an address such as `#wave=1`.
    pub fn open(&mut self, fragment: &str) {
        // A new query makes it another page, where a new fragment alone would not.
        let url =
            format!("file://{}/p.html?{}{fragment}", self.folder.0.path().display(), self.calls);
        self.call("Page.navigate", json!({ "url": url }));
        self.run("while (document.readyState !== 'complete') await frames();");
    }

    pub fn resize(&mut self, width: u32) {
        let size =
            json!({ "width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", size);
    }

    /// Returns what the body of an `async` function returns in the page.
    #[track_caller]
    pub fn run(&mut self, script: &str) -> Value {
        let expression = format!("(async () => {{ {HELPERS} {script} }})()");
        let request =
            json!({ "expression": expression, "awaitPromise": true, "returnByValue": true });
        let mut outcome = self.call("Runtime.evaluate", request);
        assert!(outcome.get("exceptionDetails").is_none(), "{script}: {}", outcome["result"]);
        outcome["result"]["value"].take()
    }

    #[track_caller]
    pub fn get(&mut self, expression: &str) -> Value {
        self.run(&format!("return {expression};"))
    }

    #[track_caller]
    pub fn texts(&mut self, selector: &str) -> Value {
        self.get(&format!("texts({})", json!(selector)))
    }

    /// Scrolls to the element that an expression gives, and clicks on whatever is at its centre.
    #[track_caller]
    pub fn click(&mut self, element: &str) {
        let centre = self.run(&format!(
            "const element = {element};
            if (!isUnderPointer(element)) element.scrollIntoView({{ block: 'center', inline: 'center' }});
            const {{ x, y, width, height }} = element.getClientRects()[0];
            return [Math.round(x + width / 2), Math.round(y + height / 2)];"
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({ "type": kind, "x": centre[0], "y": centre[1], "button": "left", "clickCount": 1 });
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    /// Presses a key for each character. `\r`, `\t`, `\x08` and `\x1b` are the keys with those codes.
    pub fn press(&mut self, keys: &str) {
        for char in keys.chars() {
            let (key, text) = match char {
                '\r' => ("Enter".to_owned(), "\r".to_owned()),
                '\t' => ("Tab".to_owned(), String::new()),
                '\x08' => ("Backspace".to_owned(), String::new()),
                '\x1b' => ("Escape".to_owned(), String::new()),
                _ => (char.to_string(), char.to_string()),
            };
            let code = if char.is_control() { u32::from(char) } else { 0 };
            for kind in ["keyDown", "keyUp"] {
                let event = json!({ "type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code });
                self.call("Input.dispatchKeyEvent", event);
            }
        }
    }

    pub fn go_back(&mut self) {
        self.run(
            "await new Promise((done) => {
                addEventListener('popstate', done, { once: true });
                history.back();
            });",
        );
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut request = json!({ "id": self.calls, "method": method, "params": params });
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        self.chromium.stdin.as_ref().unwrap().write_all(format!("{request}\0").as_bytes()).unwrap();
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            assert_eq!(
                bytes.pop(),
                Some(0),
                "Chromium ended: {}",
                self.folder.read("chromium.log")
            );
            let mut reply: Value = serde_json::from_slice(&bytes).unwrap();
            if reply["id"] == self.calls {
                assert!(reply.get("error").is_none(), "{method}: {reply}");
                return reply["result"].take();
            }
        }
    }
}

/// Waiting closes the pipe, which ends Chromium.
impl Drop for Browser<'_> {
    fn drop(&mut self) {
        let _ = self.chromium.wait();
    }
}
