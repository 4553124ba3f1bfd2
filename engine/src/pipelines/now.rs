//! Compiling for a caller that has no entities, and waits.

use super::job::{Entry, Loaded};
use super::{Compiler, ModuleJob};
use crate::shader::{EntryKey, Module};
use crate::{Result, Shader};
use std::sync::Arc;

impl Compiler {
    /// The hold on a module that has compiled.
    pub fn module_now(&self, shader: &Shader) -> Result<ModuleJob> {
        let hold = self.cache.hold(&self.gpu, shader);
        // Holds like this one are dropped without a word to the cache.
        self.cache.note_growth();
        let _ = hold.job.run(|| Module::new(&self.gpu.caps, shader, "shader").map(Loaded::new));
        hold.job.result().expect("it has just run")?;
        Ok(hold)
    }

    /// An entry point, and the hold on its module.
    pub fn entry_now(&self, shader: &Shader, key: &EntryKey) -> Result<(ModuleJob, Arc<Entry>)> {
        let hold = self.module_now(shader)?;
        let loaded = hold.loaded();
        let job = loaded.entry_job(key, || ());
        let _ = job.run(|| loaded.module.reflect(&self.gpu.caps, key).map(Entry::new));
        let entry = job.result().expect("it has just run")?.clone();
        Ok((hold, entry))
    }
}

impl ModuleJob {
    /// For a hold that [`Compiler::module_now`] gave.
    pub fn loaded(&self) -> &Loaded {
        self.job.result().and_then(Result::ok).expect("it has compiled")
    }

    pub fn shader(&self) -> &Shader {
        &self.shader
    }
}
