//! What the `heddle` command asks about a shader, in order to convert arrays for it.

use super::Renderer;
use crate::Dispatch;
use crate::components::Definition;
use crate::shader::{BufferType, EntryKey};

impl Renderer {
    /// The buffers of a dispatch's entry point, whatever is bound. `None` if its shader is at fault.
    #[doc(hidden)]
    pub fn buffer_types(&self, dispatch: &Dispatch) -> Option<Vec<BufferType>> {
        let Definition::Shader(shader) = &self.scene.get(dispatch.shader)?.definition else {
            return None;
        };
        let key = EntryKey {
            stage: naga::ShaderStage::Compute,
            name: dispatch.entry.clone(),
            special: dispatch.special.clone(),
            folded: false,
        };
        self.compiler
            .module_now(shader)
            .ok()?
            .loaded()
            .module
            .buffer_types(&self.gpu.caps, &key)
            .ok()
    }
}
