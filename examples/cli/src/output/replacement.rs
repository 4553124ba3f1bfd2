//! Files that take their final names together, or not at all.

use super::{unwritable, warn};
use anyhow::{Context, Result, ensure};
use std::io::ErrorKind::AlreadyExists;
use std::path::{Path, PathBuf};
use std::{fs, io};
use tempfile::{NamedTempFile, TempPath};

/// A file that is written under another name, which is removed if this is dropped.
pub struct Replacement {
    file: NamedTempFile,
    path: PathBuf,
}

impl Replacement {
    /// Also returns the file to write to.
    pub fn start(path: PathBuf) -> Result<(Self, fs::File)> {
        // `File::create_new` gives the usual permissions, where a temporary file's are private.
        let file = beside(&path, ".part", |name| fs::File::create_new(name))?;
        if let Ok(existing) = fs::metadata(&path) {
            ensure!(!existing.permissions().readonly(), "it is read-only");
            file.as_file().set_permissions(existing.permissions())?;
        }
        let handle = file.as_file().try_clone()?;
        Ok((Replacement { file, path }, handle))
    }

    /// Gives the file its name. If it `may_be_undone`, the old file is returned under another.
    fn finish(self, may_be_undone: bool) -> io::Result<Option<TempPath>> {
        let mut old = None;
        if self.path.is_file() {
            // Otherwise a power cut or a full network drive could leave neither file.
            self.file.as_file().sync_all()?;
            old = may_be_undone.then(|| second_name(&self.path)).transpose()?;
        }
        self.file.persist(&self.path)?;
        Ok(old)
    }
}

/// If one fails, those before it are undone.
pub fn replace_all(files: Vec<Replacement>) -> Result<()> {
    let (count, mut done) = (files.len(), Vec::new());
    for file in files {
        let path = file.path.clone();
        match file.finish(done.len() + 1 < count) {
            Ok(old) => done.push((path, old)),
            Err(error) => {
                done.into_iter().for_each(|(path, old)| undo(&path, old));
                return Err(error).with_context(|| unwritable(&path));
            }
        }
    }
    Ok(())
}

fn undo(path: &Path, old: Option<TempPath>) {
    match old.map(|old| old.persist(path)) {
        None => _ = fs::remove_file(path),
        Some(Ok(())) => {}
        Some(Err(mut failure)) => {
            failure.path.disable_cleanup(true);
            warn(format!("the old {} is now {}", path.display(), failure.path.display()));
        }
    }
}

fn second_name(path: &Path) -> io::Result<TempPath> {
    let link = |name: &Path| match fs::hard_link(path, name) {
        // Some file systems have no links.
        Err(error) if error.kind() != AlreadyExists => fs::copy(path, name).map(drop),
        linked => linked,
    };
    Ok(beside(path, ".old", link)?.into_temp_path())
}

/// The name is plain to see, since a command that is killed leaves it behind.
fn beside<T>(
    path: &Path,
    suffix: &str,
    create: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    let folder = path.parent().unwrap_or(path);
    tempfile::Builder::new().prefix("heddle-").suffix(suffix).make_in(folder, create)
}
