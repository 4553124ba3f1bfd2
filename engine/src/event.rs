//! What comes back from the GPU.

use crate::{Error, Result, error::fault};
use bevy_ecs::entity::Entity;
use crossbeam::channel::{Receiver, TryRecvError};

/// News from a renderer. `frame` is the [number](crate::Frame::number) of the frame it came from.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum Event {
    /// The bytes that a [`Readback`](crate::Readback) pass read.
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
        let (len, size) = (self.0.len(), size_of::<T>());
        if size == 0 || !len.is_multiple_of(size) {
            return Err(fault!(Size, "{len} bytes are not a whole number of {size}-byte elements"));
        }
        Ok(bytemuck::pod_collect_to_vec(&self.0))
    }
}

impl std::ops::Deref for Data {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

/// The promise of a [`Renderer::read`](crate::Renderer::read), for any thread to redeem.
#[derive(Debug)]
pub struct Ticket(pub(crate) Receiver<Result<Data>>);

impl Ticket {
    /// The data, once a frame has carried out the read and the device has been polled since.
    pub fn try_take(&self) -> Option<Result<Data>> {
        match self.0.try_recv() {
            Ok(data) => Some(data),
            Err(TryRecvError::Empty) => None,
            Err(TryRecvError::Disconnected) => {
                Some(Err(fault!(Device, "the data was already taken, or the renderer is gone")))
            }
        }
    }
}
