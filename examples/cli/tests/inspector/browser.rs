//! The inspector's page in headless Chromium, with real keys and clicks.

use crate::Folder;
use heddle_web::Chromium;
use serde_json::{Value, json};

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
    chromium: Chromium,
    loads: u64,
}

impl<'a> Browser<'a> {
    /// Opens `p.html`.
    pub fn new(folder: &'a Folder) -> Self {
        let mut browser = Browser { folder, chromium: Chromium::without_gpu(), loads: 0 };
        browser.resize(1500);
        browser.open("");
        browser
    }

    /// Loads the page afresh, at an address such as `#wave=1`.
    pub fn open(&mut self, fragment: &str) {
        // A new query makes it another page, where a new fragment alone would not.
        self.loads += 1;
        let path = self.folder.0.path().display();
        self.chromium.open(&format!("file://{path}/p.html?{}{fragment}", self.loads));
    }

    pub fn resize(&mut self, width: u32) {
        self.chromium.resize([width, 900]);
    }

    /// Returns what the body of an `async` function returns in the page.
    #[track_caller]
    pub fn run(&mut self, script: &str) -> Value {
        self.chromium.run(&format!("{HELPERS} {script}"))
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
            self.chromium.call("Input.dispatchMouseEvent", event);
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
                self.chromium.call("Input.dispatchKeyEvent", event);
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
}
