//! A script may have dozens of filters, so those on one GPU share its device and its compiled shaders.

use heddle::{Engine, Options, Result, ShaderCache, wgpu};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

static OPEN: Mutex<BTreeMap<Option<usize>, Weak<Device>>> = Mutex::new(BTreeMap::new());

/// It closes with its last filter.
pub struct Device {
    shaders: ShaderCache,
    parts: (wgpu::Adapter, wgpu::Device, wgpu::Queue),
}

impl Device {
    /// With no number, it is the fastest.
    pub fn open(number: Option<usize>) -> Result<Arc<Self>> {
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(device) = open.get(&number).and_then(Weak::upgrade) {
            return Ok(device);
        }
        let parts = heddle::plugin_device(number)?;
        let device = Arc::new(Device { shaders: ShaderCache::default(), parts });
        open.insert(number, Arc::downgrade(&device));
        Ok(device)
    }

    /// VapourSynth has the threads.
    pub fn engine(&self, frames_in_flight: usize) -> Result<Engine> {
        let options = Options::default().threads(1).frames_in_flight(frames_in_flight);
        let (adapter, device, queue) = &self.parts;
        Engine::new(adapter, device, queue, options.shader_cache(self.shaders.clone()))
    }
}
