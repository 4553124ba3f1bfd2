//! `heddle plan --html` and `--dot`, with Chromium and Graphviz reading what they write.

mod browser;
mod navigation;
mod reasons;

use browser::Browser;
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
    for (arguments, times) in [("", 0), ("--time passes", 4)] {
        folder.plan(&format!("--html p.html --executor vulkan {arguments}"));
        let mut page = Browser::new(&folder);
        assert_eq!(page.texts(".node .name"), json!(["a", "b", "c", "start"]));
        assert_eq!(page.texts(".absent"), json!(["unread"]));
        assert_eq!(page.get("all('.wave .time').length"), times);
        assert_eq!(page.get("all('#timeline')[0].hidden"), times == 0);

        page.click("all('.node').at(-1)");
        let reasons = json!(["read after write c", "write after read start"]);
        assert_eq!(page.texts("#details .why"), reasons);
        assert_eq!(page.texts(".node.related .name"), json!(["a", "c", "start"]));
        // Its users, and then what has its memory later.
        page.click("named('.tenant', 'a')");
        assert_eq!(page.texts("#details h2, #details .mention"), json!(["a", "a", "b", "c"]));
        // Its pass, and then what is live.
        page.click("all('.wave')[1]");
        assert_eq!(page.texts("#details h2, #details .mention"), json!(["Wave 1", "b", "a", "b"]));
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
    let mut page = Browser::new(&folder);
    let overlaps = "
        const boxes = all('.node').map((it) => it.getBoundingClientRect());
        const meet = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
        return boxes.filter((a) => a.width < 10 || boxes.some((b) => meet(a, b))).length;";
    assert_eq!(page.get("[all('.node').length, all('.tenant').length]"), json!([1000, 950]));
    assert_eq!(page.run(overlaps), 0);
    page.click("all('#legend input')[0]");
    assert_eq!((page.get("all('.tile').length"), page.run(overlaps)), (json!(0), json!(0)));

    page.press("/Chain 37 step 19\r");
    assert_eq!(page.get("isUnderPointer(all('.node.selected')[0])"), true);
    let related = [18, 19, 20].map(|step| format!("chain 37 step {step}"));
    assert_eq!(page.texts(".node.related"), json!(related));
}

#[test]
#[ignore = "needs Chromium: run `./dev test --validate`"]
fn an_empty_graph_has_a_page() {
    let folder = Folder::with_graph("version = 1");
    folder.plan("--html p.html");
    assert_eq!(Browser::new(&folder).texts(".subtitle"), json!(["No pass runs in this frame."]));
}

#[test]
#[ignore = "needs Chromium and Graphviz: run `./dev test --validate`"]
fn hostile_names_stay_text() {
    let folder = Folder::with_graph(&round_trip(&HOSTILE));
    folder.plan("--html p.html --dot p.dot");
    let mut page = Browser::new(&folder);
    for (index, name) in [&HOSTILE[..], &["start"], &HOSTILE].concat().into_iter().enumerate() {
        page.click(&format!("all('.node, .tenant')[{index}]"));
        assert_eq!(page.texts("h2"), json!([name]));
    }
    page.press(&format!("/{}", HOSTILE[1]));
    assert_eq!(page.texts("h2"), json!([format!("“{}”", HOSTILE[1])]));
    assert_eq!(page.get("[document.title, all('img, script').length]"), json!(["Heddle", 2]));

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
