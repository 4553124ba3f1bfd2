//! What comes back from the GPU.

use super::Loss;
use crate::error::fault;
use crate::{Error, Result};
use bevy_ecs::entity::Entity;
use crossbeam::channel::{Receiver, Sender, TryRecvError, bounded};
use std::sync::Arc;

/// News from a renderer. `frame` is the [number](crate::Frame::number) of the frame it came from.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum Event {
    /// The bytes that a [`Readback`](crate::Readback) pass read, or that a [`Check`](crate::Check)
    /// refused.
    #[non_exhaustive]
    Readback { frame: u64, pass: Entity, data: Data },
    /// A fault that showed only while the frame ran.
    #[non_exhaustive]
    Fault { frame: u64, error: Error },
    /// An exported resource has a new object: ask [`Renderer::export`](crate::Renderer::export).
    #[non_exhaustive]
    Exported { resource: Entity },
}

/// Bytes read from the GPU. A texture's are tightly packed rows, by layer, then by mip level.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Data(pub(crate) Vec<u8>);

impl Data {
    /// The bytes as elements.
    ///
    /// # Errors
    /// If they are not a whole number of elements.
    pub fn elements<T: bytemuck::Pod>(&self) -> Result<Vec<T>> {
        element_count::<T>(self.0.len())?;
        Ok(bytemuck::pod_collect_to_vec(&self.0))
    }
}

pub(crate) fn element_count<T>(bytes: usize) -> Result<usize> {
    let size = size_of::<T>();
    if size == 0 || !bytes.is_multiple_of(size) {
        return Err(fault!(Size, "{bytes} bytes are not a whole number of {size}-byte elements"));
    }
    Ok(bytes / size)
}

impl std::ops::Deref for Data {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

/// The promise of a read or of a streamed write, for any thread to redeem.
///
/// It is kept once a frame has carried it out, and the device has been polled since: by a later
/// submission, or by [`Renderer::wait`](crate::Renderer::wait).
#[derive(Debug)]
pub struct Ticket<T = Data> {
    outcome: Receiver<Result<T>>,
    loss: Arc<Loss>,
}

impl<T> Ticket<T> {
    pub(crate) fn new(loss: &Arc<Loss>) -> (Sender<Result<T>>, Self) {
        let (reply, outcome) = bounded(1);
        (reply, Ticket { outcome, loss: loss.clone() })
    }

    /// The outcome, if it has arrived.
    pub fn try_take(&self) -> Option<Result<T>> {
        match (self.outcome.try_recv(), self.loss.check()) {
            (Ok(outcome), _) => Some(outcome),
            (_, Err(lost)) => Some(Err(lost)),
            (Err(TryRecvError::Empty), _) => None,
            (Err(TryRecvError::Disconnected), _) => Some(Err(fault!(
                Device,
                "the ticket was already redeemed, or its renderer is gone"
            ))),
        }
    }

    /// Blocks for the outcome, so another thread must be submitting frames.
    ///
    /// # Errors
    /// If the request was a mistake, or the renderer or the device is gone.
    #[cfg(not(target_family = "wasm"))]
    pub fn wait(self) -> Result<T> {
        let mut either = crossbeam::channel::Select::new();
        either.recv(&self.outcome);
        either.recv(&self.loss.alarm);
        loop {
            either.ready();
            if let Some(outcome) = self.try_take() {
                return outcome;
            }
        }
    }
}
