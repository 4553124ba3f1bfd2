//! `run --watch`.

use crate::arguments::GraphArguments;
use crate::{commands, graph_file::ShaderFile};
use anyhow::Result;
use heddle::FileWatcher;
use std::io::{Write, stderr};
use std::{cell::RefCell, fs, path::Path};

/// It returns only if files can't be watched, or nothing reads its messages.
pub fn run(arguments: &GraphArguments, frames: u64, stats: Option<&Path>) -> Result<()> {
    let inputs = || arguments.inputs.iter().map(|input| &input.path).chain([&arguments.path]);
    let outputs = || arguments.outputs.iter().map(|output| &*output.path).chain(stats);
    loop {
        let watcher = RefCell::new(FileWatcher::new()?);
        inputs().try_for_each(|path| watcher.borrow_mut().add(path))?;
        let result = commands::run(arguments, frames, stats, &|path| {
            watcher.borrow_mut().add_shader(path)?;
            ShaderFile::read(path)
        });
        let mut watcher = watcher.into_inner();
        match result {
            Ok(()) => {
                // An input that the run has just replaced would otherwise start the next.
                inputs()
                    .filter(|input| outputs().any(|output| is_same_file(input, output)))
                    .try_for_each(|path| watcher.add(path))?;
                writeln!(stderr(), "done; watching for changes")?;
            }
            Err(error) => writeln!(stderr(), "error: {error:#}\nfailed; watching for changes")?,
        }
        let changed = watcher.wait()?;
        writeln!(stderr(), "{} changed", changed.display())?;
    }
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    matches!((fs::canonicalize(a), fs::canonicalize(b)), (Ok(a), Ok(b)) if a == b)
}
