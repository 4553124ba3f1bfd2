//! `run --watch`.

use crate::Folder;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::{fs, time::Duration};

struct Watching {
    folder: Folder,
    child: Child,
    lines: Receiver<String>,
}

impl Watching {
    fn start(folder: Folder, arguments: &str) -> Self {
        let mut child = Command::new(env!("CARGO_BIN_EXE_heddle"))
            .current_dir(folder.path(""))
            .args(["run", "g.toml", "--watch"].into_iter().chain(arguments.split_whitespace()))
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let ((send, lines), stderr) = (channel(), BufReader::new(child.stderr.take().unwrap()));
        std::thread::spawn(move || stderr.lines().try_for_each(|line| send.send(line.unwrap())));
        Watching { folder, child, lines }
    }

    /// Checks what it prints up to the end of its next run.
    #[track_caller]
    fn says(&self, mentions: &[&str]) {
        let mut said = String::new();
        while !said.ends_with("watching for changes\n") {
            said += &(self.lines.recv_timeout(Duration::from_secs(60)).expect(&said) + "\n");
        }
        assert!(mentions.iter().all(|it| said.contains(it)), "not all of {mentions:?} in: {said}");
    }

    /// Saves in one step, so that exactly one run follows.
    #[track_caller]
    fn save(&self, name: &str, contents: impl AsRef<[u8]>, mention: &str) {
        self.folder.write("saved", contents);
        fs::rename(self.folder.path("saved"), self.folder.path(name)).unwrap();
        self.says(&[&format!("{name} changed"), mention]);
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

const GRAPH: &str = "version = 1
    shader.s.path = 'main.wesl'
    buffer.data = {}
    pass = [{ shader = 's', bind.data = 'data', groups = 1 }]";

fn adding(term: &str) -> String {
    format!(
        "@group(0) @binding(0) var<storage, read_write> data: u32;
         @compute @workgroup_size(1) fn main() {{ data += {term}; }}"
    )
}

#[test]
fn it_recovers_from_a_broken_start_and_follows_every_file() {
    let run =
        Watching::start(Folder::with_graph("version ="), "--in data=in.bin --out data=out.bin");
    run.says(&["error:", "failed"]);
    run.save("in.bin", 1u32.to_le_bytes(), "g.toml:1:");
    run.save("g.toml", GRAPH, "can't read main.wesl");
    run.save("main.wesl", adding("package::lib::term"), "failed");
    assert!(!run.folder.path("out.bin").exists());
    let steps = [
        ("lib.wgsl", "const term = 10u;".into(), "done", 11),
        ("in.bin", 2u32.to_le_bytes().to_vec(), "done", 12),
        ("lib.wgsl", "const term = ;".into(), "lib.wgsl:1:", 12),
        ("lib.wesl", "const term = 20u;".into(), "done", 22),
        ("main.wesl", adding("30u").into_bytes(), "done", 32),
    ];
    for (name, contents, mention, expected) in steps {
        run.save(name, contents, mention);
        assert_eq!(run.folder.words("out.bin"), [expected]);
    }
}

#[test]
fn its_own_output_starts_no_run_even_as_its_input() {
    let folder = Folder::with_graph(GRAPH);
    folder.write("main.wesl", adding("1u"));
    folder.write("data.bin", [0; 4]);
    let run = Watching::start(folder, "--in data=data.bin --out data=./data.bin --stats s.json");
    run.says(&["done"]);
    run.save("main.wesl", adding("10u"), "done");
    run.save("main.wesl", adding("100u"), "done");
    assert_eq!(run.folder.words("data.bin"), [111]);
}
