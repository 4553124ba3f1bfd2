//! Cargo's runner for `wasm32-unknown-unknown`.

use anyhow::{Result, ensure};
use clap::Parser;
use heddle_web::{Chromium, Site};
use serde_json::json;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

/// A page keeps the modules that it has imported, and so their memories, until it is loaded again.
const TESTS_PER_PAGE: usize = 16;
const MAX_BROWSERS: usize = 8;

/// Runs programs that Cargo built for wasm32-unknown-unknown.
#[derive(Parser)]
enum Arguments {
    /// Serve an app to this machine's browsers
    Serve {
        program: PathBuf,
        /// 0 takes any port that is free
        #[arg(long, default_value_t = 8080)]
        port: u16,
    },
    /// Run a program's tests in headless Chromium
    Test {
        program: PathBuf,
        /// Run only the tests whose names contain one of these
        filters: Vec<String>,
    },
}

fn main() -> Result<()> {
    match Arguments::parse() {
        Arguments::Serve { program, port } => {
            println!(
                "Open {} in a browser. Ctrl-C stops it.",
                Site::of_app(&program)?.serve(port)?
            );
            loop {
                std::thread::park();
            }
        }
        Arguments::Test { program, filters } => test(&program, &filters),
    }
}

fn test(program: &Path, filters: &[String]) -> Result<()> {
    let (address, start) = (Site::of_tests(program)?.serve(0)?, Instant::now());
    let mut chromium = Chromium::with_webgpu();
    chromium.open(&address);
    let mut names: Vec<String> = serde_json::from_value(chromium.run("return tests.list();"))?;
    ensure!(!names.is_empty(), "{} has no tests for a browser", program.display());
    names.retain(|name| filters.is_empty() || filters.iter().any(|filter| name.contains(filter)));
    names.sort();

    // Most of the time goes to SwiftShader's compiler, which uses one core for each browser.
    let cores = std::thread::available_parallelism()?.get().min(MAX_BROWSERS);
    let browsers = [chromium].into_iter().chain(std::iter::repeat_with(Chromium::with_webgpu));
    let next = AtomicUsize::new(0);
    let due = || std::iter::from_fn(|| names.get(next.fetch_add(1, Relaxed)));
    let failed: usize = std::thread::scope(|scope| {
        let run = |chromium| scope.spawn(|| count_failures(chromium, &address, due()));
        let threads = Vec::from_iter(browsers.take(cores).map(run));
        threads.into_iter().map(|thread| thread.join().expect("a browser crashed or hung")).sum()
    });
    let (passed, time) = (names.len() - failed, start.elapsed());
    println!("\ntest result: {passed} passed; {failed} failed; finished in {time:.0?}\n");
    ensure!(failed == 0, "some tests failed in Chromium");
    Ok(())
}

/// Runs tests, and prints how each went.
fn count_failures<'a>(
    mut chromium: Chromium,
    address: &str,
    names: impl Iterator<Item = &'a String>,
) -> usize {
    let fails = |&(index, name): &(usize, &String)| {
        if index % TESTS_PER_PAGE == 0 {
            chromium.open(address);
        }
        let start = Instant::now();
        let errors =
            chromium.run(&format!("return (await tests.run({})).join('\\n');", json!(name)));
        match errors.as_str().expect("it is text") {
            "" => println!("test {name} ... ok in {:.1?}", start.elapsed()),
            errors => println!("test {name} ... FAILED\n{errors}\n"),
        }
        errors != ""
    };
    names.enumerate().filter(fails).count()
}
