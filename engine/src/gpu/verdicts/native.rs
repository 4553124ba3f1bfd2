//! What stands in for a browser's late answers on a native device, which answers at once.

use super::failure::guarded;
use crate::{Result, report::Loss};
use std::sync::Arc;

pub(crate) struct Verdicts;

pub(crate) struct Verdict;

impl Verdicts {
    pub fn new(_: &Arc<Loss>) -> Self {
        Verdicts
    }

    pub fn guarded<T>(&self, device: &wgpu::Device, work: impl FnOnce() -> T) -> Result<T> {
        guarded(device, work)
    }

    pub fn on_pipeline<T>(
        &self,
        device: &wgpu::Device,
        create: impl FnOnce() -> T,
    ) -> Result<(T, Verdict)> {
        Ok((guarded(device, create)?, Verdict))
    }

    pub fn after<F: FnOnce(Result<()>) + Send + 'static>(&self, then: F) -> F {
        then
    }
}

impl Verdict {
    pub fn get(&self) -> Option<Result<()>> {
        Some(Ok(()))
    }
}
