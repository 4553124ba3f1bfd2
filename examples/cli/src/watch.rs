//! `run --watch`.

use crate::arguments::RunArguments;
use crate::{commands, graph_file::read_shader, video::is_standard_stream};
use anyhow::{Result, ensure};
use heddle::FileWatcher;
use std::io::{Write, stderr};
use std::{cell::RefCell, fs, path::Path};

/// It returns only if files can't be watched, or nothing reads its messages.
pub fn run(run: &RunArguments) -> Result<()> {
    let (arguments, stats) = (&run.graph, run.stats.as_deref());
    let inputs = || arguments.inputs.iter().map(|input| &input.path).chain([&arguments.path]);
    let outputs = || arguments.outputs.iter().map(|output| &*output.path).chain(stats);
    ensure!(!inputs().any(|path| is_standard_stream(path)), "--watch can't read `-` again");
    loop {
        let watcher = RefCell::new(FileWatcher::new()?);
        inputs().try_for_each(|path| watcher.borrow_mut().add(path))?;
        let result = commands::run(run, &|path| {
            watcher.borrow_mut().add_shader(path)?;
            read_shader(path)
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
