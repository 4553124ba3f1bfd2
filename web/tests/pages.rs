//! The fluid app and the first program in Chromium. `./dev test --web` builds them, and says where they are.

use base64::prelude::{BASE64_STANDARD, Engine};
use heddle_web::{Chromium, Site};
use serde_json::json;
use std::path::Path;

const MESSAGE: &str = "document.getElementById('message').textContent";

/// Opens a program's page, in which `logged` collects what it logs. `before` is a script that runs first.
fn open(mut chromium: Chromium, program: &str, before: &str) -> Chromium {
    let folder = std::env::var("HEDDLE_PROGRAMS").expect("run `./dev test --web`");
    let site = Site::of_app(&Path::new(&folder).join(program).with_extension("wasm")).unwrap();
    let source = format!("var logged = []; console.log = (it) => logged.push(it); {before}");
    chromium.call("Page.enable", json!({}));
    chromium.call("Page.addScriptToEvaluateOnNewDocument", json!({ "source": source }));
    chromium.resize([640, 360]);
    chromium.open(&site.serve(0).unwrap());
    chromium
}

/// Waits for an expression to be true, unless the page shows an error first.
fn expect(chromium: &mut Chromium, expression: &str) -> serde_json::Value {
    let value =
        chromium.wait_until(&format!("({expression}) || {MESSAGE}.replace('Loading…', '')"));
    assert_eq!(chromium.run(&format!("return {MESSAGE};")), "");
    value
}

#[test]
fn the_first_program_squares_its_numbers_and_is_the_one_in_the_manual() {
    let chromium = &mut open(Chromium::with_webgpu(), "heddle-browser", "");
    assert_eq!(expect(chromium, "logged[0]"), "[1.0, 4.0, 9.0]");
    let (_, source) =
        include_str!("../../examples/browser/src/main.rs").split_once("\n\n").unwrap();
    assert!(include_str!("../../docs/web.md").contains(&source.replace("#[rustfmt::skip]\n", "")));
}

#[test]
fn the_fluid_is_drawn_and_links_to_its_frame_in_the_inspector() {
    let count = "var drawn = 0;
        const { getCurrentTexture } = GPUCanvasContext.prototype;
        GPUCanvasContext.prototype.getCurrentTexture = function () { drawn++; return getCurrentTexture.call(this); };";
    let chromium = &mut open(Chromium::with_webgpu(), "heddle-fluid", count);
    expect(chromium, "drawn > 12");
    let shot = chromium.call("Page.captureScreenshot", json!({}));
    let png = BASE64_STANDARD.decode(shot["data"].as_str().unwrap()).unwrap();
    let picture = image::load_from_memory(&png).unwrap().into_rgb8();
    // The panel is on the left, and the link at the top.
    let beside = picture.enumerate_pixels().filter(|&(x, y, _)| x > 300 && y > 60);
    let is_dyed = |[r, g, b]: [u8; 3]| r.max(g).max(b) - r.min(g).min(b) > 60;
    assert!(beside.filter(|(_, _, pixel)| is_dyed(pixel.0)).count() > 100);

    let link = "document.getElementById('inspector')";
    let first = expect(chromium, &format!("{link}.href"));
    let at = json!({ "type": "mouseMoved", "x": 600, "y": 25 });
    chromium.call("Input.dispatchMouseEvent", at);
    expect(chromium, &format!("{link}.href !== {first}"));
    let text = chromium.run(&format!(
        "const page = Object.assign(document.createElement('iframe'), {{ src: {link}.href }});
        await new Promise((done) => document.body.appendChild(page).addEventListener('load', done));
        return page.contentDocument.body.innerText;"
    ));
    assert!(
        ["pressure", "portable executor"].iter().all(|it| text.as_str().unwrap().contains(it)),
        "{text}"
    );
}

#[test]
fn a_browser_with_no_webgpu_gets_a_plain_message() {
    let cases = [
        ("heddle-fluid", "This page needs WebGPU"),
        ("heddle-browser", "this browser has no WebGPU"),
    ];
    for (program, words) in cases {
        // It has either no adapter, or no API at all.
        for before in ["", "delete Navigator.prototype.gpu;"] {
            let chromium = &mut open(Chromium::without_gpu(), program, before);
            let message = chromium.wait_until(&format!("{MESSAGE}.replace('Loading…', '')"));
            assert!(message.as_str().unwrap().starts_with(words), "{message}");
        }
    }
}
