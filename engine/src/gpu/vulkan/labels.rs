//! Names for debuggers. They do nothing unless the instance has `VK_EXT_debug_utils`.

use super::Context;
use super::record::Recorder;
use ash::{ext::debug_utils, vk};
use std::ffi::CString;

pub(super) fn load(hal: &wgpu::hal::vulkan::Device) -> Option<debug_utils::Device> {
    let instance = hal.shared_instance();
    let is_enabled = instance.extensions().contains(&debug_utils::NAME);
    is_enabled.then(|| debug_utils::Device::new(instance.raw_instance(), hal.raw_device()))
}

impl Context {
    /// # Safety
    /// The object must be this device's, and no other thread may be using it.
    pub(super) unsafe fn name(&self, object: impl vk::Handle, name: Option<&str>) {
        let Some((labels, name)) = self.labels.as_ref().zip(name) else { return };
        let name = c_string(name);
        let info =
            vk::DebugUtilsObjectNameInfoEXT::default().object_handle(object).object_name(&name);
        // SAFETY: the caller vouches for the object. A failure loses only the name.
        let _ = unsafe { labels.set_debug_utils_object_name(&info) };
    }
}

impl Recorder<'_> {
    pub(super) fn labelled(&mut self, label: Option<&str>, work: impl FnOnce(&mut Self)) {
        let Some((labels, label)) = self.context.labels.as_ref().zip(label) else {
            return work(self);
        };
        let label = c_string(label);
        let info = vk::DebugUtilsLabelEXT::default().label_name(&label);
        // SAFETY: the buffer is being recorded.
        unsafe { labels.cmd_begin_debug_utils_label(self.buffer, &info) };
        work(self);
        // SAFETY: it ends the label begun above, in the same buffer.
        unsafe { labels.cmd_end_debug_utils_label(self.buffer) };
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{FFFD}")).expect("it has no zero left")
}
