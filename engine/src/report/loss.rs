//! Tells everyone who waits on a device that it is lost, since wgpu may never call them back.

use crate::{Error, Result};
use crossbeam::channel::{Receiver, Sender, bounded};
use std::sync::{Mutex, OnceLock, PoisonError};

/// Whether a device is lost, and why.
pub(crate) struct Loss {
    cause: OnceLock<Error>,
    /// Nothing is ever sent. Dropping it wakes those who wait on `alarm`.
    holding_off: Mutex<Option<Sender<()>>>,
    pub alarm: Receiver<()>,
}

impl Default for Loss {
    fn default() -> Self {
        let (sender, alarm) = bounded(0);
        Loss { cause: OnceLock::new(), holding_off: Mutex::new(Some(sender)), alarm }
    }
}

impl Loss {
    pub fn check(&self) -> Result<()> {
        self.cause.get().cloned().map_or(Ok(()), Err)
    }

    pub fn declare(&self, cause: Error) {
        let _ = self.cause.set(cause);
        self.holding_off.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}

impl std::fmt::Debug for Loss {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.cause.get().fmt(f)
    }
}
