//! Waits for any of some files to change.

use super::monitor::{Monitor, Trail};
use crate::Result;
use crate::shader::files;
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

/// Waits for files to change, for a tool that then starts over. A program that runs frames wants a
/// [`ShaderWatcher`](crate::ShaderWatcher).
///
/// Add each file before reading it, so that no change falls in between.
pub struct FileWatcher {
    monitor: Monitor,
    trail: Trail,
    digests: BTreeMap<PathBuf, Option<u64>>,
}

impl FileWatcher {
    /// Creates a watcher that has no files yet.
    ///
    /// # Errors
    /// If the operating system refuses another watcher.
    pub fn new() -> Result<Self> {
        Ok(FileWatcher { monitor: Monitor::new()?, trail: Trail::new(), digests: BTreeMap::new() })
    }

    /// Starts to watch a file for changes from its present contents. The file doesn't have to
    /// exist.
    ///
    /// # Errors
    /// If its folder can't be watched.
    pub fn add(&mut self, path: &Path) -> Result<()> {
        self.monitor.follow(path, &mut self.trail)?;
        self.digests.insert(path.to_owned(), digest(path));
        Ok(())
    }

    /// Adds every file that [`Shader::load_foreign`](crate::Shader::load_foreign) would look for.
    ///
    /// # Errors
    /// As for [`add`](Self::add).
    pub fn add_shader(&mut self, path: &Path) -> Result<()> {
        let mut result = Ok(());
        let mut add = |path: &Path| {
            // Another shader may already have been read with what it held before.
            if result.is_ok() && !self.digests.contains_key(path) {
                result = self.add(path);
            }
        };
        // SAFETY: the shader is dropped, and never runs.
        drop(unsafe { files::load_foreign(path, &mut add) });
        result
    }

    /// Blocks until one of the files has other contents, appears or disappears, and returns its path.
    ///
    /// # Errors
    /// As for [`add`](Self::add).
    pub fn wait(mut self) -> Result<PathBuf> {
        // The monitor holds the sender, so the events never end.
        while let Ok(first) = self.monitor.events.recv() {
            if self.monitor.settle(first, |it| it.is_on(&self.trail)).is_empty() {
                continue;
            }
            for (path, known) in &self.digests {
                self.monitor.follow(path, &mut self.trail)?;
                if digest(path) != *known {
                    return Ok(path.clone());
                }
            }
        }
        Err(crate::error::fault!(Unsupported, "the system has stopped reporting changes to files"))
    }
}

impl fmt::Debug for FileWatcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.digests.keys()).finish()
    }
}

/// Only of regular files, since reading a pipe would take its data.
fn digest(path: &Path) -> Option<u64> {
    let mut file = BufReader::new(path.is_file().then(|| fs::File::open(path))?.ok()?);
    let mut hasher = DefaultHasher::new();
    while let chunk @ [_, ..] = file.fill_buf().ok()? {
        hasher.write(chunk);
        let len = chunk.len();
        file.consume(len);
    }
    Some(hasher.finish())
}
