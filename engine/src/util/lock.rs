//! Locks that a panic doesn't spoil.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// For locks under which no code can panic with their contents half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
