//! The driver's compiled pipelines on disk, one to a file.
//!
//! A file appears whole or not at all, so processes need no lock. It starts with a checksum of its
//! key and its contents, so one that is cut short, damaged or another's is only a miss.

use crate::shader::fingerprint;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;
use std::{fs, io, io::Write};

const EXTENSION: &str = "heddle-pipeline";

pub(crate) struct DiskCache {
    folder: PathBuf,
    max_bytes: u64,
    /// How much more may be written before the folder is measured again.
    credit: AtomicU64,
}

impl DiskCache {
    pub fn new(folder: PathBuf, max_bytes: u64) -> io::Result<Self> {
        fs::create_dir_all(&folder)?;
        Ok(DiskCache { folder, max_bytes, credit: AtomicU64::new(0) })
    }

    pub fn load(&self, key: u64) -> Option<Vec<u8>> {
        let path = self.path(key);
        fs::metadata(&path).ok().filter(|it| it.is_file() && it.len() <= self.max_bytes)?;
        let bytes = fs::read(&path).ok()?;
        let (sum, data) = bytes.split_first_chunk()?;
        if u64::from_le_bytes(*sum) != fingerprint((key, data)) {
            return None;
        }
        // The files that were used last are kept longest.
        let _ = fs::File::options()
            .write(true)
            .open(&path)
            .and_then(|file| file.set_modified(SystemTime::now()));
        Some(data.to_vec())
    }

    /// A cache that can't be written only makes the next start slower.
    pub fn store(&self, key: u64, data: &[u8]) {
        let write = || -> io::Result<()> {
            let mut file = tempfile::Builder::new()
                .suffix(&format!(".{EXTENSION}"))
                .tempfile_in(&self.folder)?;
            file.write_all(&[&fingerprint((key, data)).to_le_bytes(), data].concat())?;
            file.persist(self.path(key))?;
            let bytes = data.len() as u64 + 8;
            if self
                .credit
                .fetch_update(Relaxed, Relaxed, |credit| credit.checked_sub(bytes))
                .is_err()
            {
                self.trim()?;
            }
            Ok(())
        };
        let _ = write();
    }

    /// Leaves an eighth of the limit free. It removes only files of its own kind.
    fn trim(&self) -> io::Result<()> {
        let ours = fs::read_dir(&self.folder)?
            .flatten()
            .filter(|it| it.path().extension().is_some_and(|it| it == EXTENSION));
        let measured = ours.filter_map(|it| {
            it.metadata().and_then(|about| Ok((about.modified()?, about.len(), it.path()))).ok()
        });
        let mut files: Vec<_> = measured.collect();
        files.sort_unstable();
        let (spare, mut total) = (self.max_bytes / 8, 0);
        for (_, bytes, path) in files.into_iter().rev() {
            total += bytes;
            if total > self.max_bytes - spare {
                let _ = fs::remove_file(path);
            }
        }
        self.credit.store(spare, Relaxed);
        Ok(())
    }

    fn path(&self, key: u64) -> PathBuf {
        self.folder.join(format!("{key:016x}.{EXTENSION}"))
    }
}
