//! Cargo's runner for `wasm32-unknown-unknown`.

use anyhow::{Result, ensure};
use clap::Parser;
use heddle_web::{Chromium, Site};
use serde_json::json;
use std::path::{Path, PathBuf};
use std::time::Instant;

/// A page keeps the modules that it has imported, and so their memories, until it is loaded again.
const TESTS_PER_PAGE: usize = 16;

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
    let address = Site::of_tests(program)?.serve(0)?;
    let (mut chromium, start) = (Chromium::with_webgpu(), Instant::now());
    chromium.open(&address);
    let mut names: Vec<String> = serde_json::from_value(chromium.run("return tests.list();"))?;
    ensure!(!names.is_empty(), "{} has no tests for a browser", program.display());
    names.retain(|name| filters.is_empty() || filters.iter().any(|filter| name.contains(filter)));
    names.sort();

    let mut failed = 0;
    for names in names.chunks(TESTS_PER_PAGE) {
        chromium.open(&address);
        for name in names {
            let began = Instant::now();
            let errors = chromium.run(&format!("return tests.run({});", json!(name)));
            let errors: Vec<String> = serde_json::from_value(errors)?;
            let verdict = if errors.is_empty() { "ok" } else { "FAILED" };
            println!("test {name} ... {verdict} in {:.1?}", began.elapsed());
            errors.iter().for_each(|error| println!("{error}\n"));
            failed += usize::from(!errors.is_empty());
        }
    }
    let passed = names.len() - failed;
    println!(
        "\ntest result: {passed} passed; {failed} failed; finished in {:.0?}\n",
        start.elapsed()
    );
    ensure!(failed == 0, "some tests failed in Chromium");
    Ok(())
}
