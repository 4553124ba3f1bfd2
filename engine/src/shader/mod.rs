//! From a shader's source to its entry points and their pipelines.

mod fold;
mod interface;
mod limits;
mod link;
mod param_layout;

pub(crate) use fold::{MAX_GROUPS_PER_AXIS, physical_grid};
pub(crate) use interface::{BufferSlot, Interface, Slot, SlotKind};
pub(crate) use link::{Link, Varying};
pub(crate) use param_layout::{ParamLayout, ParamMap};

use crate::error::{fault, list, suggest};
use crate::gpu::{Gpu, Kernel, Shared, Variant};
use crate::{Result, Shader};
use naga::ShaderStage;
use naga::valid::{ModuleInfo, ValidationFlags};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// A valid shader. Its entry points are reflected and compiled when first used.
pub(crate) struct Module {
    shader: Shader,
    parsed: Parsed,
    /// By entry point: as written, and folded.
    entries: Vec<[OnceLock<Result<Entry>>; 2]>,
}

#[derive(Clone)]
pub(crate) struct Parsed {
    pub module: naga::Module,
    pub info: ModuleInfo,
}

/// An entry point, with the pipelines made from it so far.
pub(crate) struct Entry {
    pub interface: Arc<Interface>,
    kernels: Mutex<Vec<(Variant, Shared<Kernel>)>>,
    links: link::Links,
}

impl Module {
    /// `path` is what errors call the source.
    pub fn new(gpu: &Gpu, shader: &Shader, path: &str) -> Result<Module> {
        puffin::profile_function!();
        let parsed = validate(gpu, parse(&shader.source, path)?, &shader.source, path)?;
        let entries = parsed.module.entry_points.iter().map(|_| Default::default()).collect();
        Ok(Module { shader: shader.clone(), parsed, entries })
    }

    pub fn has(&self, stage: ShaderStage) -> bool {
        self.parsed.module.entry_points.iter().any(|entry| entry.stage == stage)
    }

    pub fn entry(&self, gpu: &Gpu, stage: ShaderStage, name: Option<&str>) -> Result<&Entry> {
        self.reflect(gpu, self.find_entry(stage, name)?, false)
    }

    /// A compute entry point that can run more workgroups than the device's limit.
    pub fn folded_entry(&self, gpu: &Gpu, name: Option<&str>) -> Result<&Entry> {
        self.reflect(gpu, self.find_entry(ShaderStage::Compute, name)?, true)
    }

    fn reflect(&self, gpu: &Gpu, index: usize, folded: bool) -> Result<&Entry> {
        let entry = self.entries[index][usize::from(folded)].get_or_init(|| {
            let naga::EntryPoint { ref name, stage, .. } = self.parsed.module.entry_points[index];
            let checked = self.shader.checked;
            let interface = if folded {
                let workgroup = self.reflect(gpu, index, false)?.interface.workgroup;
                let module =
                    fold::rewrite(&self.shader.source, &self.parsed.module, index, workgroup)?;
                Interface::new(&validate(gpu, module, "", "folded shader")?, stage, name, checked)?
            } else {
                Interface::new(&self.parsed, stage, name, checked)?
            };
            limits::check(&interface, &gpu.limits)?;
            Ok(Entry {
                interface: Arc::new(interface),
                kernels: Mutex::default(),
                links: Mutex::default(),
            })
        });
        entry.as_ref().map_err(Clone::clone)
    }

    fn find_entry(&self, stage: ShaderStage, name: Option<&str>) -> Result<usize> {
        let entries = self.parsed.module.entry_points.iter().enumerate();
        let of_stage = entries.filter(|(_, entry)| entry.stage == stage);
        let stage = || format!("{stage:?}").to_lowercase();
        let mut named = of_stage.clone().filter(|(_, entry)| name.is_none_or(|n| n == entry.name));
        let error = match (named.next(), named.next(), name) {
            (Some((index, _)), None, _) => return Ok(index),
            (Some(_), Some(_), _) => {
                fault!(Shader, "the shader has several entry points; name one")
            }
            (None, _, Some(name)) => {
                fault!(Shader, "the shader has no {} entry point `{name}`", stage())
            }
            (None, _, None) => fault!(Shader, "the shader has no {} entry point", stage()),
        };
        let names = of_stage.map(|(_, entry)| &entry.name);
        Err(error.help(name.map_or_else(
            || format!("it has {}", list(names.clone())),
            |name| suggest(name, names.clone()),
        )))
    }
}

impl Entry {
    pub fn kernel(&self, gpu: &mut Gpu, variant: Variant) -> Result<Shared<Kernel>> {
        let mut kernels = self.kernels.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, kernel)) = kernels.iter().find(|(made, _)| *made == variant) {
            return Ok(kernel.clone());
        }
        let kernel = Shared::new(Kernel::new(gpu, &self.interface, variant)?);
        kernels.push((variant, kernel.clone()));
        Ok(kernel)
    }
}

fn parse(source: &str, path: &str) -> Result<naga::Module> {
    // Editors on Windows start files with a byte-order mark, which WGSL doesn't allow for.
    let source = source.trim_start_matches('\u{feff}');
    naga::front::wgsl::parse_str(source)
        .map_err(|error| compile_error(error.emit_to_string_with_path(source, path)))
}

fn validate(gpu: &Gpu, module: naga::Module, source: &str, path: &str) -> Result<Parsed> {
    let source = source.trim_start_matches('\u{feff}');
    let info =
        wgpu_naga_bridge::create_validator(gpu.features, gpu.downlevel, ValidationFlags::all())
            .validate(&module)
            .map_err(|error| compile_error(error.emit_to_string_with_path(source, path)))?;
    Ok(Parsed { module, info })
}

fn compile_error(diagnostic: String) -> crate::Error {
    fault!(
        Shader,
        "the shader doesn't compile: {}",
        diagnostic.trim_start_matches("error: ").trim_end()
    )
}
