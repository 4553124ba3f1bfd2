//! Proves that the validation layer would notice a missing barrier. Software drivers give the
//! right answer without one, so nothing else on such a machine would.

use crate::*;
use std::{cell::Cell, process::Command};

thread_local!(static ARMED: Cell<bool> = const { Cell::new(false) });

pub(super) fn is_armed() -> bool {
    ARMED.get()
}

const ROLE: &str = "HEDDLE_TEST_BARRIER";

fn add_twice() {
    let (adapter, device, queue) = headless_device().unwrap();
    let mut engine =
        Engine::new(&adapter, &device, &queue, Options::default().labels(true)).unwrap();
    assert_eq!(engine.renderer().executor(), Executor::Vulkan);
    let add = engine.spawn(Shader::wgsl(
        "@group(0) @binding(0) var<storage, read> src: u32;
        @group(0) @binding(1) var<storage, read_write> dst: u32;
        @compute @workgroup_size(1) fn main() { dst = src + 1u; }",
    ));
    let [a, b, c] =
        ["a", "b", "c"].map(|name| engine.spawn((Name::new(name), Buffer::of::<u32>(1))));
    let pass =
        |name, src, dst| (Name::new(name), Dispatch::new(add).bind("src", src).bind("dst", dst));
    let graph = engine.spawn((Graph, passes![pass("first", a, b), pass("second", b, c)]));
    engine.run(graph).unwrap();
}

/// Runs itself in a process of its own, since a validation message ends the process.
#[test]
#[ignore = "needs the Vulkan validation layer: run `./dev test --validate`"]
fn a_removed_barrier_fails_the_run() {
    if let Ok(role) = std::env::var(ROLE) {
        ARMED.set(role == "removed");
        return add_twice();
    }
    let run = |role| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        let output =
            command.args(["--ignored", "a_removed_barrier"]).env(ROLE, role).output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        (output.status.success(), text)
    };
    let (passed, text) = run("kept");
    assert!(passed && text.contains("1 passed"), "{text}");
    let (passed, text) = run("removed");
    assert!(!passed && text.contains("SYNC-HAZARD"), "{text}");
    // The layer hears of names as any debugger does.
    assert!(text.contains("[b]") && text.contains("first (a → b)"), "{text}");
}
