//! `heddle plan --html` and `--dot`, with Chromium and Graphviz reading what they write.

use serde_json::{Value, json};
use std::{fs, process::Command};

const HOSTILE: [&str; 6] = [
    "</script><script>document.title = 'broken'</script>",
    "<!--<script><img src=x onerror=\"document.title = 'broken'\">",
    "\"]; evil -> twin; x [label=\"",
    "\\N \\G \\l &amp; &#60; ends in \\",
    "{data} ${1} `é` 🧶 \u{2028}",
    "new\nline\0\u{1b}",
];

struct Folder(tempfile::TempDir);

impl Folder {
    fn with_graph(graph: &str) -> Self {
        let folder = Folder(tempfile::tempdir().unwrap());
        fs::write(folder.0.path().join("g.toml"), graph).unwrap();
        folder
    }

    fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        command
    }

    #[track_caller]
    fn plan(&self, arguments: &str) -> String {
        succeeds(
            self.command(env!("CARGO_BIN_EXE_heddle"), "plan g.toml")
                .args(arguments.split_whitespace()),
        )
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// Opens `p.html`, and returns what the body of an `async` function returns there.
    fn browse(&self, script: &str) -> Value {
        let driver = format!(
            "<script>
            const all = (selector) => [...document.querySelectorAll(selector)];
            const texts = (selector) => all(selector).map((it) => it.textContent);
            const click = (element) => new Promise((done) => {{
                addEventListener('hashchange', done, {{ once: true }});
                element.click();
            }});
            const named = (selector, name) => all(selector).find((it) => it.textContent === name);
            (async () => {{ {script} }})().catch((error) => error.stack).then((result) => {{
                document.body.textContent = `result:${{encodeURIComponent(JSON.stringify(result))}}:end`;
            }});
            </script>"
        );
        fs::write(self.0.path().join("driven.html"), self.read("p.html") + &driver).unwrap();
        let mut chromium = self.command(
            "chromium",
            "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
             --disable-component-update --disable-sync --user-data-dir=profile --window-size=1500,900 \
             --virtual-time-budget=10000 --dump-dom driven.html",
        );
        // As root, Chromium starts only without its sandbox.
        if succeeds(&mut self.command("id", "-u")).trim() == "0" {
            chromium.arg("--no-sandbox");
        }
        // The validation layer's libraries are not the ones that it was built with.
        let page = succeeds(chromium.env_remove("LD_LIBRARY_PATH"));
        let encoded =
            page.split_once("<body>result:").and_then(|(_, rest)| rest.split_once(":end"));
        let mut pieces = encoded.expect("the script has finished").0.split('%');
        let mut bytes = pieces.next().unwrap().as_bytes().to_vec();
        for (hex, rest) in pieces.map(|piece| piece.split_at(2)) {
            bytes.push(u8::from_str_radix(hex, 16).unwrap());
            bytes.extend(rest.bytes());
        }
        serde_json::from_slice(&bytes).unwrap()
    }
}

#[track_caller]
fn succeeds(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn quoted(name: &str) -> String {
    json!(name).to_string()
}

fn buffer(name: &str, is_persistent: bool) -> String {
    format!("[buffer.{}]\nbytes = 1024\npersistent = {is_persistent}\n", quoted(name))
}

fn copy(name: &str, from: &str, to: &str) -> String {
    let [name, from, to] = [name, from, to].map(quoted);
    format!("[[pass]]\nname = {name}\nop = \"copy\"\nbind = {{ src = {from}, dst = {to} }}\n")
}

/// `"start"` goes through a transient of each name and back, and a copy to `"unread"` is culled.
/// Each pass has the name of what it writes.
fn round_trip(names: &[&str]) -> String {
    let mut graph = "version = 1\n".to_owned() + &buffer("start", true) + &buffer("unread", false);
    let mut from = "start";
    for name in names {
        graph += &(buffer(name, false) + &copy(name, from, name));
        from = name;
    }
    graph + &copy("unread", from, "unread") + &copy("start", from, "start")
}

#[test]
fn files_are_written_together_or_not_at_all() {
    let folder = Folder::with_graph(&round_trip(&["a", "b"]));
    assert_eq!(folder.plan("--html p.html --dot p.dot"), folder.plan(""));
    assert!(folder.read("p.dot").contains("[label=\"read after write: a\""));
    let page = folder.read("p.html");
    assert!(
        page.starts_with("<!doctype html>") && !page.contains(" src=") && !page.contains("<link")
    );

    let mut failing =
        folder.command(env!("CARGO_BIN_EXE_heddle"), "plan g.toml --html new.html --dot no/p.dot");
    let output = failing.output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("can't write no/p.dot"));
    assert!(!output.status.success() && !folder.0.path().join("new.html").exists());
}

#[test]
fn only_a_timed_plan_has_times() {
    let folder = Folder::with_graph(&round_trip(&["a", "b"]));
    let timed = |arguments| {
        folder
            .plan(arguments)
            .lines()
            .filter(|line| line.contains("\": copy") && line.ends_with('s'))
            .count()
    };
    assert_eq!(["", "--time waves", "--time passes --executor portable"].map(timed), [0, 3, 3]);
}

#[test]
#[ignore = "needs Chromium: run `./dev test --validate`"]
fn the_page_explains_what_is_clicked() {
    let folder = Folder::with_graph(&round_trip(&["a", "b", "c"]));
    let script = "
        const seen = { nodes: texts('.node .name'), culled: texts('.absent'), times: all('.wave .time').length };
        seen.hasTimeline = !document.querySelector('#timeline').hidden;
        await click(all('.node').at(-1));
        seen.reasons = texts('#details .why');
        seen.related = texts('.node.related .name');
        await click(named('.tenant', 'a'));
        seen.resource = texts('#details h2, #details .mention');
        await click(all('.wave')[1]);
        seen.wave = texts('#details h2, #details .mention');
        return seen;";
    for (arguments, times) in [("", 0), ("--time passes", 4)] {
        folder.plan(&format!("--html p.html --executor vulkan {arguments}"));
        let expected = json!({
            "nodes": ["a", "b", "c", "start"],
            "culled": ["unread"],
            "times": times,
            "hasTimeline": times > 0,
            "reasons": ["read after write c", "write after read start"],
            "related": ["a", "c", "start"],
            // Its users, and then what has its memory later.
            "resource": ["a", "a", "b", "c"],
            // Its pass, and then what is live.
            "wave": ["Wave 1", "b", "a", "b"],
        });
        assert_eq!(folder.browse(script), expected);
    }
}

#[test]
#[ignore = "needs Chromium: run `./dev test --validate`"]
fn a_thousand_passes_are_all_drawn_apart_and_can_be_found() {
    let mut graph = "version = 1\n".to_owned();
    for chain in 0..50 {
        let name = |step| format!("chain {chain} step {step}");
        graph += &buffer(&name(0), true);
        for step in 1..=20 {
            graph += &buffer(&name(step), step == 20);
            graph += &copy(&name(step), &name(step - 1), &name(step));
        }
    }
    let folder = Folder::with_graph(&graph);
    folder.plan("--html p.html");
    let seen = folder.browse(
        "const overlaps = () => {
            const boxes = all('.node').map((it) => it.getBoundingClientRect());
            const meet = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
            return boxes.filter((a) => a.width < 10 || boxes.some((b) => meet(a, b))).length;
        };
        const seen = { nodes: all('.node').length, tenants: all('.tenant').length, overlaps: [overlaps()] };
        document.querySelector('#legend input').click();
        seen.overlaps.push(overlaps());
        const search = document.querySelector('#search');
        search.value = 'Chain 37 step 19';
        search.dispatchEvent(new Event('input'));
        await click(document.querySelector('#details li a'));
        const { top, bottom } = document.querySelector('.node.selected').getBoundingClientRect();
        return { ...seen, isInView: top > 0 && bottom < innerHeight, related: texts('.node.related') };",
    );
    let related = [18, 19, 20].map(|step| format!("chain 37 step {step}"));
    let expected = json!({ "nodes": 1000, "tenants": 950, "overlaps": [0, 0], "isInView": true, "related": related });
    assert_eq!(seen, expected);
}

#[test]
#[ignore = "needs Chromium: run `./dev test --validate`"]
fn an_empty_graph_has_a_page() {
    let folder = Folder::with_graph("version = 1");
    folder.plan("--html p.html");
    assert_eq!(folder.browse("return texts('.subtitle');"), json!(["No pass runs in this frame."]));
}

#[test]
#[ignore = "needs Chromium and Graphviz: run `./dev test --validate`"]
fn hostile_names_stay_text() {
    let folder = Folder::with_graph(&round_trip(&HOSTILE));
    folder.plan("--html p.html --dot p.dot");
    let seen = folder.browse(
        "const headings = [];
        for (const link of all('.node, .tenant')) {
            await click(link);
            headings.push(...texts('h2'));
        }
        return { title: document.title, added: all('img, script').length - 3, headings };",
    );
    let headings = [&HOSTILE[..], &["start"], &HOSTILE].concat();
    assert_eq!(seen, json!({ "title": "Heddle", "added": 0, "headings": headings }));

    // The text that Graphviz draws for each node, after it has read the escapes.
    let drawn = succeeds(folder.command("dot", "-Tjson p.dot").env_remove("LD_LIBRARY_PATH"));
    let drawn: Value = serde_json::from_str(&drawn).unwrap();
    let nodes = drawn["objects"].as_array().unwrap().iter().filter(|it| it.get("pos").is_some());
    let first_line = |node: &Value| {
        let operations = node["_ldraw_"].as_array().unwrap();
        operations.iter().find_map(|it| it["text"].as_str()).unwrap().to_owned()
    };
    let names = HOSTILE
        .iter()
        .chain(&["start", "unread"])
        .map(|name| name.replace(char::is_control, "\u{FFFD}"));
    assert_eq!(nodes.map(first_line).collect::<Vec<_>>(), names.collect::<Vec<_>>());
}
