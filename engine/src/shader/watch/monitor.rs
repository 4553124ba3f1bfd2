//! Says when a path may lead to other contents than it did.
//!
//! Editors replace files as often as they write them, so it is folders that are watched: a file's own,
//! and that of each link on the way to it. Events only prompt a new read, and the contents decide.

use crate::{Result, error::fault};
use crossbeam::channel::{Receiver, Sender, unbounded};
use notify::event::{AccessKind, AccessMode};
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, Instant};

/// A save is taken to be over once its files have been left alone for this long.
const QUIET: Duration = Duration::from_millis(50);
/// A file that is never left alone is read this often.
const PATIENCE: Duration = Duration::from_secs(1);
/// Linux's own limit.
const MAX_LINKS: usize = 40;

/// The entries of folders that decide what some paths lead to. No folder here has a link in its path.
pub(super) type Trail = BTreeSet<PathBuf>;

/// Where something has happened. The empty path stands for anywhere.
pub(super) struct Touched(PathBuf);

impl Touched {
    pub fn is_on(&self, trail: &Trail) -> bool {
        trail.range(self.0.clone()..).next().is_some_and(|entry| entry.starts_with(&self.0))
    }
}

pub(super) struct Monitor {
    watcher: RecommendedWatcher,
    folders: BTreeSet<PathBuf>,
    pub events: Receiver<Touched>,
}

impl Monitor {
    pub fn new() -> Result<Self> {
        let (sender, events) = unbounded();
        let watcher = notify::recommended_watcher(move |event| forward(event, &sender))
            .map_err(|error| fault!(Unsupported, "files can't be watched: {error}"))?;
        Ok(Monitor { watcher, folders: BTreeSet::new(), events })
    }

    /// Adds a path's entries to a trail. Any change after this has an event.
    pub fn follow(&mut self, path: &Path, trail: &mut Trail) -> Result<()> {
        loop {
            let (entries, mut result) = (entries_to(path), Ok(()));
            // Even a known folder, since another may have taken its name.
            for folder in entries.iter().filter_map(|entry| entry.parent()) {
                result = result.and(self.watcher.watch(folder, RecursiveMode::NonRecursive));
                self.folders.insert(folder.to_owned());
            }
            // The way may have changed before its folders were watched.
            if entries == entries_to(path) {
                trail.extend(entries);
                return result
                    .map_err(|error| fault!(Limit, "can't watch {}: {error}", path.display()));
            }
        }
    }

    /// Stops watching the folders that none of these needs.
    pub fn keep_only<'a>(&mut self, trails: impl Iterator<Item = &'a Trail>) {
        let needed: BTreeSet<_> = trails.flatten().filter_map(|entry| entry.parent()).collect();
        for folder in self.folders.extract_if(.., |folder| !needed.contains(folder.as_path())) {
            // It fails for a folder that is gone.
            let _ = self.watcher.unwatch(&folder);
        }
    }

    /// Waits for the end of the save that `first` starts, and returns its events that matter.
    pub fn settle(&self, first: Touched, matters: impl Fn(&Touched) -> bool) -> Vec<Touched> {
        if !matters(&first) {
            return Vec::new();
        }
        let (start, mut all) = (Instant::now(), vec![first]);
        let mut deadline = start + QUIET;
        while Instant::now() < deadline
            && let Ok(touched) = self.events.recv_deadline(deadline)
        {
            if matters(&touched) {
                deadline = (Instant::now() + QUIET).min(start + PATIENCE);
                all.push(touched);
            }
        }
        all
    }
}

fn forward(event: notify::Result<notify::Event>, sender: &Sender<Touched>) {
    let paths = match event {
        Ok(event) if !event.need_rescan() => match event.kind {
            // Our own reads would otherwise prompt more.
            EventKind::Access(kind) if kind != AccessKind::Close(AccessMode::Write) => return,
            _ => event.paths,
        },
        // Events were lost.
        _ => vec![PathBuf::new()],
    };
    paths.into_iter().for_each(|path| _ = sender.send(Touched(path)));
}

/// Each link on the way to a file, and then the file, or else the first entry that is missing.
fn entries_to(path: &Path) -> Vec<PathBuf> {
    let mut entries = Vec::new();
    let Ok(mut path) = std::path::absolute(path) else { return entries };
    while entries.len() < MAX_LINKS {
        let (mut reached, mut rest, mut target) = (PathBuf::new(), path.components(), None);
        for component in rest.by_ref() {
            match component {
                Component::ParentDir => _ = reached.pop(),
                other => reached.push(other),
            }
            target = reached.read_link().ok();
            if target.is_some() || !reached.is_dir() {
                break;
            }
        }
        let next = target.map(|it| reached.with_file_name("").join(it).join(rest.as_path()));
        entries.push(reached);
        let Some(next) = next else { break };
        path = next;
    }
    entries
}
