//! No existing file is lost, whichever step fails.
#![cfg(unix)]

use crate::video::y4m;
use crate::*;
use std::io::{Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Child, Stdio};

const OLD: &[u8] = b"old\n";
const RUN: &str = "run g.toml --in a=in.bin";

fn folder() -> Folder {
    let folder = Folder::with_graph(
        "version = 1\nbuffer = { a = {}, b.bytes = 4 }\n\
         pass = [{ op = 'copy', bind = { src = 'a', dst = 'b' } }]",
    );
    folder.write("in.bin", "new\n");
    ["keep.y4m", "keep.bin", "log"].iter().for_each(|name| folder.write(name, OLD));
    folder
}

fn clip(frames: usize) -> Vec<u8> {
    y4m("W2 H2 Cmono", &vec![b"abcd".to_vec(); frames])
}

#[track_caller]
fn assert_untouched(folder: &Folder) {
    assert_eq!([folder.read("keep.y4m"), folder.read("keep.bin")], [OLD; 2]);
    let names = fs::read_dir(folder.path("")).unwrap().map(|it| it.unwrap().file_name());
    assert_eq!(names.filter(|it| it.to_string_lossy().starts_with("heddle-")).count(), 0);
}

/// A run that has taken one frame from standard input, and has given it back.
fn under_way(folder: &Folder, outputs: &str) -> Child {
    let mut command = folder.command(&format!("run g.toml --in a=- --out b=- {outputs}"));
    let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.as_ref().unwrap().write_all(&clip(1)).unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut clip(1)).unwrap();
    child
}

#[track_caller]
fn assert_fails(child: Child, mention: &str) {
    let output = child.wait_with_output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(1) && stderr.contains(mention), "{stderr}");
}

#[test]
fn a_reader_that_leaves_fails_a_run_that_has_other_outputs() {
    for outputs in ["--out a=keep.y4m", "--out a=keep.bin", "--stats keep.bin"] {
        let folder = folder();
        let mut child = under_way(&folder, outputs);
        drop(child.stdout.take());
        while child.stdin.as_ref().unwrap().write_all(b"FRAME\nabcd").is_ok() {}
        assert_fails(child, "that cut the run short");
        assert_untouched(&folder);
    }
}

#[test]
fn a_reader_that_leaves_after_the_work_is_done_costs_no_file() {
    let folder = folder();
    for (command, name) in [
        (format!("{RUN} --out b=keep.bin --stats -"), "keep.bin"),
        ("plan g.toml --in a=in.bin --dot log".to_owned(), "log"),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert!(folder.command(&command).stdout(writer).status().unwrap().success());
        assert_ne!(folder.read(name), OLD);
    }
}

#[test]
fn a_video_that_is_cut_short_or_empty_replaces_nothing() {
    let folder = folder();
    let cut = |frames| clip(frames)[..clip(frames).len() - 1].to_vec();
    for (contents, mention) in [
        (clip(0), "in.y4m has no frames"),
        (cut(1), "has no whole one"),
        (cut(3), "`--frames 2` takes the whole frames"),
    ] {
        folder.write("in.y4m", contents);
        folder.write("whole.y4m", clip(5));
        folder.fails("run g.toml --in a=in.y4m --out b=keep.y4m --out b=keep.bin", mention);
        folder.fails("expr x in.y4m -o keep.y4m", mention);
        folder.fails("expr y whole.y4m in.y4m -o keep.y4m", mention);
        assert_untouched(&folder);
    }
}

#[test]
fn files_that_were_replaced_come_back_if_a_later_one_fails() {
    let folder = folder();
    let child = under_way(&folder, "--out a=keep.y4m --out a=fresh.y4m --out a=late.y4m");
    fs::create_dir(folder.path("late.y4m")).unwrap();
    assert_fails(child, "late.y4m");
    assert_untouched(&folder);
    assert!(!folder.path("fresh.y4m").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_report_that_can_not_be_printed_replaces_nothing() {
    let folder = folder();
    for command in [
        format!("{RUN} --out b=keep.bin --stats -"),
        "plan g.toml --in a=in.bin --html keep.bin".to_owned(),
    ] {
        let Outcome { status, stderr, .. } = folder.in_shell("", &format!("{command} >/dev/full"));
        assert!(status == Some(1) && stderr.contains("can't write standard output"), "{stderr}");
        assert_untouched(&folder);
    }
}

#[test]
fn a_file_that_the_shell_opened_is_added_to() {
    let folder = folder();
    symlink("/dev/stdout", folder.path("link")).unwrap();
    let mut expected = OLD.to_vec();
    for output in ["/dev/stdout >>log", "/dev/stderr 2>>log", "/dev/fd/7 7>>log", "link >>log"] {
        let Outcome { status, stderr, .. } =
            folder.in_shell("", &format!("{RUN} --out b={output}"));
        expected.extend(b"new\n");
        assert_eq!((status, &folder.read("log")), (Some(0), &expected), "{output}: {stderr}");
    }
    folder.in_shell("", "plan g.toml --in a=in.bin --dot /dev/stdout >log");
    let log = String::from_utf8(folder.read("log")).unwrap();
    assert!(log.starts_with("digraph") && log.contains("transient memory"), "{log}");
}

#[test]
fn links_stay_and_names_of_one_file_are_told_apart() {
    let folder = folder();
    symlink("keep.bin", folder.path("link.bin")).unwrap();
    symlink("fresh.bin", folder.path("dangling.bin")).unwrap();
    symlink(".", folder.path("here")).unwrap();
    for pair in ["link.bin keep.bin", "dangling.bin fresh.bin", "here/fresh.bin fresh.bin"] {
        let outputs = pair.replace(' ', " --stats ");
        folder.fails(&format!("{RUN} --out b={outputs}"), "named as an output twice");
    }
    fs::set_permissions(folder.path("log"), fs::Permissions::from_mode(0o444)).unwrap();
    folder.fails(&format!("{RUN} --out b=keep.bin --stats log"), "log: it is read-only");
    assert_untouched(&folder);

    folder.succeeds(&format!("{RUN} --out b=link.bin --out b=dangling.bin"));
    assert_eq!([folder.read("keep.bin"), folder.read("fresh.bin")], [b"new\n"; 2]);
    assert!(folder.path("link.bin").is_symlink() && folder.path("dangling.bin").is_symlink());
}
