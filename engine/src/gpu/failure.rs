//! Turns what wgpu would panic with, or keep quiet about, into typed errors.

use crate::{Error, ErrorKind, Result, error::fault};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::task::{Context, Poll, Waker};

/// Runs `work` on a native device, and returns as an error what wgpu would otherwise have panicked with.
pub(super) fn guarded<T>(device: &wgpu::Device, work: impl FnOnce() -> T) -> Result<T> {
    match catch(device, work) {
        Ok(value) => Ok(value),
        // What is made on a lost device is invalid, which shows only when it is used.
        Err(_) if is_lost(device) => Err(device_lost("wgpu takes no more work")),
        Err(wgpu::Error::OutOfMemory { .. }) => {
            Err(fault!(OutOfMemory, "the GPU is out of memory"))
        }
        Err(error) => {
            Err(fault!(Device, "wgpu refused the work: {}", error.to_string().trim_end()))
        }
    }
}

/// `Device::poll`, which panics if the driver fails.
pub(crate) fn poll(device: &wgpu::Device, how: wgpu::PollType) -> Result<()> {
    match catch_unwind(AssertUnwindSafe(|| device.poll(how))) {
        Ok(Ok(_)) => Ok(()),
        // wgpu drops a submission to a lost device without a word.
        Ok(Err(wgpu::PollError::WrongSubmissionIndex(..))) => {
            Err(device_lost("a frame didn't reach it"))
        }
        Ok(Err(error)) => Err(fault!(Device, "waiting for the GPU failed: {error}")),
        Err(_) if is_lost(device) => Err(device_lost("waiting for it failed")),
        Err(in_a_callback) => resume_unwind(in_a_callback),
    }
}

pub(crate) fn device_lost(evidence: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::DeviceLost, format!("the device is lost: {evidence}"))
        .help("open another, and give it to `Renderer::replace_device`")
}

/// Heddle maps only its own idle buffers, so nothing else makes a mapping fail.
pub(crate) fn unmappable(error: impl std::fmt::Display) -> Error {
    device_lost(format_args!("staging memory can't be mapped ({error})"))
}

/// A device has one callback for its loss, which is the host's. But only a lost device lets a buffer
/// with no usage pass without complaint.
pub(super) fn is_lost(device: &wgpu::Device) -> bool {
    let usage = wgpu::BufferUsages::empty();
    let invalid = wgpu::BufferDescriptor { label: None, size: 4, usage, mapped_at_creation: false };
    cfg!(not(target_family = "wasm")) && catch(device, || device.create_buffer(&invalid)).is_ok()
}

fn catch<T>(device: &wgpu::Device, work: impl FnOnce() -> T) -> Result<T, wgpu::Error> {
    use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
    let [first, second, third] =
        [Validation, Internal, OutOfMemory].map(|of| device.push_error_scope(of));
    // A tuple drops in order, so the scopes pop in reverse even if `work` panics. Running out of
    // memory then comes first, ahead of the errors that it causes.
    let scopes = (third, second, first);
    let value = work();
    // Native devices answer at once.
    let caught = <[_; 3]>::from(scopes).map(|scope| {
        match std::pin::pin!(scope.pop()).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(error) => error,
            Poll::Pending => None,
        }
    });
    caught.into_iter().flatten().next().map_or(Ok(value), Err)
}
