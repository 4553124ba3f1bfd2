//! Compiling for a caller that has no entities, and waits.

use super::job::{Entry, Loaded};
use super::{Compiler, ModuleJob};
use crate::shader::{EntryKey, Module};
use crate::{Result, Shader};
use std::sync::Arc;

impl Compiler {
    /// An entry point, and the hold on its module.
    pub fn entry_now(&self, shader: &Shader, key: &EntryKey) -> Result<(ModuleJob, Arc<Entry>)> {
        let (target, hold) = (&self.target, self.cache.hold(&self.target, shader));
        // Holds like this one are dropped without a word to the cache.
        self.cache.note_growth();
        let _ = hold.job.run(|| Module::new(target, shader, "shader").map(Loaded::new));
        let loaded = hold.job.result().expect("it has just run")?;
        let job = loaded.entry_job(key, || ());
        let _ = job.run(|| loaded.module.reflect(target, key).map(Entry::new));
        let entry = job.result().expect("it has just run")?.clone();
        Ok((hold, entry))
    }
}

impl ModuleJob {
    pub fn shader(&self) -> &Shader {
        &self.shader
    }
}
