//! Hot reload, however files are saved.

use crate::loading::{Folder, output_of, writing};
use crate::support::*;
use heddle::*;
use std::fs;
use std::io::Write;
use std::time::{Duration, Instant, SystemTime};

struct Watched {
    engine: Engine,
    watcher: ShaderWatcher,
    shader: Entity,
    folder: Folder,
}

impl Watched {
    fn new(folder: Folder, name: &str) -> Self {
        let (mut engine, mut watcher) = (engine(Options::default()), ShaderWatcher::new().unwrap());
        let shader = engine.spawn(());
        watcher.watch(shader, folder.path(name));
        Watched { engine, watcher, shader, folder }
    }

    #[track_caller]
    fn next_outcomes(&mut self) -> Vec<(Entity, Result<()>)> {
        let deadline = Instant::now() + Duration::from_secs(30);
        loop {
            let outcomes = self.watcher.update(self.engine.world());
            if !outcomes.is_empty() {
                return outcomes;
            }
            assert!(Instant::now() < deadline, "nothing was reloaded");
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    /// On a busy machine, a save may be seen half done first.
    #[track_caller]
    fn comes_to_write(&mut self, expected: u32) {
        self.next_outcomes();
        while output_of(&mut self.engine, self.shader) != Ok(expected) {
            self.next_outcomes();
        }
    }

    #[track_caller]
    fn comes_to_fail(&mut self, mention: &str) {
        let is_it = |it: &Result<()>| it.as_ref().is_err_and(|it| it.to_string().contains(mention));
        while !self.next_outcomes().iter().any(|(_, result)| is_it(result)) {}
    }

    /// Saves a file in each way in turn, and checks the effect of each.
    fn survives_every_editor(&mut self, name: &str, text: impl Fn(u32) -> String) {
        let (path, aside) = (self.folder.path(name), self.folder.path(&format!("{name}~")));
        let open = || fs::OpenOptions::new().write(true).open(&path).unwrap();
        open().write_all(text(2).as_bytes()).unwrap();
        self.comes_to_write(2);

        let mut truncated = fs::File::create(&path).unwrap();
        self.next_outcomes();
        truncated.write_all(text(3).as_bytes()).unwrap();
        drop(truncated);
        self.comes_to_write(3);

        fs::write(&aside, text(4)).unwrap();
        fs::rename(&aside, &path).unwrap();
        self.comes_to_write(4);

        fs::rename(&path, &aside).unwrap();
        fs::write(&path, text(5)).unwrap();
        self.comes_to_write(5);

        fs::remove_file(&path).unwrap();
        self.next_outcomes();
        fs::write(&path, text(6)).unwrap();
        self.comes_to_write(6);
    }
}

fn root(value: u32) -> String {
    writing(&format!("{value}u"))
}

fn include(value: u32) -> String {
    format!("const value = {value}u;")
}

fn watching_root() -> Watched {
    let folder = Folder::new();
    folder.write("main.wgsl", root(1));
    let mut watched = Watched::new(folder, "main.wgsl");
    watched.comes_to_write(1);
    watched
}

#[test]
fn a_shader_reloads_however_it_is_saved() {
    watching_root().survives_every_editor("main.wgsl", root);
}

#[test]
fn a_new_include_reloads_however_it_is_saved() {
    let mut watched = watching_root();
    watched.folder.write("lib/value.wesl", include(9));
    watched.folder.write("main.wgsl", writing("package::lib::value::value"));
    watched.comes_to_write(9);
    watched.survives_every_editor("lib/value.wesl", include);
}

#[test]
fn files_and_folders_may_come_later_or_be_replaced() {
    let mut watched = Watched::new(Folder::new(), "shaders/main.wesl");
    watched.comes_to_fail("no such file");
    watched.folder.write("shaders/main.wesl", writing("package::a::b::c::value"));
    while watched.next_outcomes().iter().all(|(_, result)| result.is_err()) {}
    watched.folder.write("shaders/a/b/c.wgsl", include(1));
    watched.comes_to_write(1);
    watched.folder.write("new/c.wgsl", include(2));
    fs::rename(watched.folder.path("shaders/a/b"), watched.folder.path("old")).unwrap();
    fs::rename(watched.folder.path("new"), watched.folder.path("shaders/a/b")).unwrap();
    watched.comes_to_write(2);
    fs::remove_dir_all(watched.folder.path("shaders/a")).unwrap();
    for value in [3, 4] {
        watched.folder.write("shaders/a/b/c.wgsl", include(value));
        watched.comes_to_write(value);
    }
}

#[test]
fn an_unreadable_file_leaves_the_shader_as_it_was() {
    let mut watched = watching_root();
    for (contents, mention) in [(&b""[..], "empty"), (b"\xff", "UTF-8")] {
        watched.folder.write("main.wgsl", contents);
        watched.comes_to_fail(mention);
        assert_eq!(output_of(&mut watched.engine, watched.shader), Ok(1));
    }
}

#[cfg(unix)]
#[test]
fn links_to_the_file_and_to_its_folder_are_followed_and_may_move() {
    let folder = Folder::new();
    let link = |folder: &Folder, name, target| {
        std::os::unix::fs::symlink(target, folder.path("link")).unwrap();
        fs::rename(folder.path("link"), folder.path(name)).unwrap();
    };
    folder.write("real/first.wgsl", root(1));
    folder.write("real/second.wgsl", root(7));
    folder.write("v2/main.wgsl", root(8));
    fs::create_dir(folder.path("v1")).unwrap();
    link(&folder, "v1/main.wgsl", "../real/first.wgsl");
    link(&folder, "current", "v1");
    let mut watched = Watched::new(folder, "current/main.wgsl");
    watched.comes_to_write(1);
    watched.survives_every_editor("real/first.wgsl", root);
    link(&watched.folder, "v1/main.wgsl", "../real/second.wgsl");
    watched.comes_to_write(7);
    link(&watched.folder, "current", "current");
    watched.comes_to_fail("main.wgsl");
    link(&watched.folder, "current", "v2");
    watched.comes_to_write(8);
    watched.survives_every_editor("v2/main.wgsl", root);
}

#[test]
fn a_touch_reloads_nothing() {
    let mut watched = watching_root();
    let witness = watched.engine.spawn(());
    watched.watcher.watch(witness, watched.folder.write("witness.wgsl", root(1)));
    watched.next_outcomes();
    let file = fs::OpenOptions::new().write(true).open(watched.folder.path("main.wgsl")).unwrap();
    file.set_modified(SystemTime::now()).unwrap();
    fs::rename(watched.folder.write("same", root(1)), watched.folder.path("main.wgsl")).unwrap();
    // Events are handled in order, so by the witness's second reload the touch has had its turn.
    for value in [2, 3] {
        let saved = watched.folder.write("saved", root(value));
        fs::rename(saved, watched.folder.path("witness.wgsl")).unwrap();
        assert_eq!(watched.next_outcomes(), [(witness, Ok(()))]);
    }
}

#[test]
fn the_entitys_defines_and_supplied_modules_are_kept() {
    let mut watched = watching_root();
    let text = |value| {
        let sum = writing("own + package::supplied::value");
        format!("@if(ON) const own = {value}u; @if(!ON) const own = 0u; {sum}")
    };
    let shader = Shader::wgsl(text(1)).define("ON", true).module("supplied", include(10));
    watched.engine.insert(watched.shader, shader);
    watched.folder.write("main.wgsl", text(2));
    watched.comes_to_write(12);
}

#[test]
fn a_despawned_entity_is_forgotten_and_another_path_replaces_the_first() {
    let mut watched = watching_root();
    let gone = watched.shader;
    watched.engine.world().despawn(gone);
    watched.shader = watched.engine.spawn(());
    watched.watcher.watch(watched.shader, watched.folder.write("main.wgsl", root(2)));
    watched.watcher.watch(watched.shader, watched.folder.write("other.wgsl", root(3)));
    assert_eq!(watched.next_outcomes(), [(watched.shader, Ok(()))]);
    assert_eq!(output_of(&mut watched.engine, watched.shader), Ok(3));
    assert!(!watched.watcher.is_watching(gone) && watched.watcher.is_watching(watched.shader));
}

#[test]
fn foreign_kernels_reload_too() {
    let kernels = concat!(env!("CARGO_MANIFEST_DIR"), "/../assets/kernels/glslang");
    let mut watched = Watched::new(Folder::new(), "kernel.spv");
    let path = watched.folder.path("kernel.spv");
    // SAFETY: the shader is never run.
    unsafe { watched.watcher.watch_foreign(watched.shader, &path) };
    for name in ["constants", "two_sets"] {
        fs::copy(format!("{kernels}/{name}.spv"), &path).unwrap();
        // SAFETY: as above.
        let expected = unsafe { Shader::load_foreign(&path) }.unwrap();
        while watched.engine.world().get(watched.shader) != Some(&expected) {
            watched.next_outcomes();
        }
    }
}
