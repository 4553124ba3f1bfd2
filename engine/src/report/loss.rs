//! Tells everyone who waits on a device that it is lost, since wgpu may never call them back.

use crate::{Error, Result};
use async_channel::{Receiver, Sender, bounded};
use std::sync::OnceLock;

/// Whether a device is lost, and why.
pub(crate) struct Loss {
    cause: OnceLock<Error>,
    /// Nothing is ever sent. Closing it wakes those who wait.
    alarm: (Sender<()>, Receiver<()>),
}

impl Default for Loss {
    fn default() -> Self {
        Loss { cause: OnceLock::new(), alarm: bounded(1) }
    }
}

impl Loss {
    pub fn check(&self) -> Result<()> {
        self.cause.get().cloned().map_or(Ok(()), Err)
    }

    pub fn declare(&self, cause: Error) {
        let _ = self.cause.set(cause);
        self.alarm.0.close();
    }

    /// Ends once the device is lost.
    pub async fn declared(&self) {
        let _ = self.alarm.1.recv().await;
    }
}

impl std::fmt::Debug for Loss {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.cause.get().fmt(f)
    }
}
