//! What comes back from the GPU.

use super::Loss;
use crate::error::fault;
use crate::{Error, Result};
use async_channel::{Receiver, Sender, TryRecvError, bounded};
use bevy_ecs::entity::Entity;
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
/// Its outcome arrives once a frame has carried the request out, and the device has been polled since: by a later
/// submission, by [`Renderer::wait_async`](crate::Renderer::wait_async) or its blocking form, or by the browser.
#[derive(Debug)]
pub struct Ticket<T = Data> {
    outcome: Receiver<Result<T>>,
    loss: Arc<Loss>,
}

/// Where a ticket's outcome is sent.
#[derive(Clone)]
pub(crate) struct Reply<T>(Sender<Result<T>>);

impl<T> Reply<T> {
    /// It is no fault if the ticket has been dropped.
    pub fn send(&self, outcome: Result<T>) {
        let _ = self.0.try_send(outcome);
    }
}

impl<T> Ticket<T> {
    pub(crate) fn new(loss: &Arc<Loss>) -> (Reply<T>, Self) {
        let (reply, outcome) = bounded(1);
        (Reply(reply), Ticket { outcome, loss: loss.clone() })
    }

    /// The outcome, if it has arrived.
    pub fn try_take(&self) -> Option<Result<T>> {
        match (self.outcome.try_recv(), self.loss.check()) {
            (Ok(outcome), _) => Some(outcome),
            (_, Err(lost)) => Some(Err(lost)),
            (Err(TryRecvError::Empty), _) => None,
            (Err(TryRecvError::Closed), _) => Some(Err(fault!(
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
        pollster::block_on(self.wait_async())
    }

    /// Waits for the outcome without blocking, so another task or thread must be submitting frames.
    ///
    /// # Errors
    /// If the request was a mistake, or the renderer or the device is gone.
    pub async fn wait_async(self) -> Result<T> {
        let lost = async {
            self.loss.declared().await;
            None
        };
        let outcome = futures_lite::future::or(async { self.outcome.recv().await.ok() }, lost);
        outcome.await.or_else(|| self.try_take()).expect("the channel is closed or the device lost")
    }
}
