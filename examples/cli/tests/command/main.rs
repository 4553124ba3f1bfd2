//! The `heddle` command, run as its users run it.

mod arrays;
mod demo;
mod expr;
mod ffmpeg;
mod files;
mod frames;
mod graphs;
mod images;
mod launch;
mod limits;
mod outputs;
mod pack;
mod pictures;
mod primitives;
mod samples;
mod shaders;
mod version_1;
mod video;
mod watch;

use std::{fs, process::Command};

const EXECUTORS: [&str; 2] = ["vulkan", "portable"];

/// A folder to run the command in.
struct Folder(tempfile::TempDir);

struct Outcome {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Outcome {
    fn of(mut command: Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        Outcome { status: output.status.code(), stdout, stderr }
    }
}

impl Folder {
    fn with_graph(graph: &str) -> Self {
        let folder = Folder(tempfile::Builder::new().prefix("héddle test ").tempdir().unwrap());
        folder.write("g.toml", graph);
        folder
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn words(&self, name: &str) -> Vec<u32> {
        bytemuck::pod_collect_to_vec(&self.read(name))
    }

    /// Spaces separate arguments, except between single quotes.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_heddle"));
        for (index, part) in arguments.split('\'').enumerate() {
            match index % 2 {
                0 => command.args(part.split_whitespace()),
                _ => command.arg(part),
            };
        }
        command.current_dir(self.0.path());
        command
    }

    fn heddle(&self, arguments: &str) -> Outcome {
        Outcome::of(self.command(arguments))
    }

    /// The shell runs `before`, and then the command with arguments that may hold redirections.
    #[cfg(unix)]
    fn in_shell(&self, before: &str, arguments: &str) -> Outcome {
        let (mut shell, line) = (Command::new("sh"), format!("{before}\nexec \"$0\" {arguments}"));
        shell.args(["-c", &line, env!("CARGO_BIN_EXE_heddle")]).current_dir(self.0.path());
        Outcome::of(shell)
    }

    #[track_caller]
    fn succeeds(&self, arguments: &str) -> String {
        let Outcome { status, stdout, stderr } = self.heddle(arguments);
        assert_eq!(status, Some(0), "{stdout}{stderr}");
        stdout
    }

    #[track_caller]
    fn fails(&self, arguments: &str, mention: &str) {
        let Outcome { status, stdout, stderr } = self.heddle(arguments);
        assert_eq!((status, stdout.as_str()), (Some(1), ""), "{stderr}");
        assert!(stderr.contains(mention), "no {mention:?} in: {stderr}");
    }
}
