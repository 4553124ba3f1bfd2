//! Joins a vertex and a fragment entry point into one interface, and makes its pipelines.

use super::{Entry, Interface, Parsed, Slot, limits};
use crate::gpu::{Gpu, Kernel, Shared};
use crate::portable::RenderState;
use crate::{Result, error::fault};
use heddle_graph::{Effect, Usage};
use naga::{Binding, Handle, ResourceBinding, ScalarKind, Type, TypeInner};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use wgpu::{DownlevelFlags, Features};

/// The two stages of a draw, with the pipelines made from them so far.
pub(crate) struct Link {
    pub interface: Arc<Interface>,
    pub inputs: Vec<Varying>,
    pub outputs: Vec<Varying>,
    kernels: Mutex<Vec<(RenderState, Shared<Kernel>)>>,
}

/// A value that enters or leaves a stage at a `@location`.
pub(crate) struct Varying {
    pub name: String,
    pub location: u32,
    pub kind: ScalarKind,
    pub components: u8,
}

/// A vertex entry point's links, each with its fragment entry point, if it has one.
pub(super) type Links = Mutex<Vec<(Option<Weak<Interface>>, Arc<Link>)>>;

impl Entry {
    /// Call it on the vertex entry point.
    pub fn link(&self, gpu: &Gpu, fragment: Option<&Entry>) -> Result<Arc<Link>> {
        let mut links = self.links.lock().unwrap_or_else(PoisonError::into_inner);
        let fragment = fragment.map(|entry| &entry.interface);
        let is_it =
            |known: &Option<Weak<_>>| known.as_ref().map(Weak::as_ptr) == fragment.map(Arc::as_ptr);
        if let Some((_, link)) = links.iter().find(|(known, _)| is_it(known)) {
            return Ok(link.clone());
        }
        let link = Arc::new(Link::new(gpu, &self.interface, fragment.map(|it| &**it))?);
        links.retain(|(known, _)| known.as_ref().is_none_or(|it| it.strong_count() > 0));
        links.push((fragment.map(Arc::downgrade), link.clone()));
        Ok(link)
    }
}

impl Link {
    fn new(gpu: &Gpu, vertex: &Interface, fragment: Option<&Interface>) -> Result<Link> {
        let vertex_writes = gpu.features.contains(Features::VERTEX_WRITABLE_STORAGE);
        check_writes(vertex, vertex_writes, "vertex", "VERTEX_WRITABLE_STORAGE")?;
        let mut slots = Vec::new();
        let mut samplings = Vec::new();
        let parsed = join(vertex, &mut slots, &mut samplings)?;
        let mut declared = vertex.declared.clone();
        if let Some(fragment) = fragment {
            let writes = gpu.downlevel.contains(DownlevelFlags::FRAGMENT_WRITABLE_STORAGE);
            check_writes(fragment, writes, "fragment", "FRAGMENT_WRITABLE_STORAGE")?;
            check_varyings(&outputs(&vertex.parsed), &inputs(&fragment.parsed))?;
            declared.extend(
                fragment.declared.iter().filter(|it| !vertex.declared.contains(it)).cloned(),
            );
        }
        let interface = Interface {
            fragment: fragment.map(|it| join(it, &mut slots, &mut samplings)).transpose()?,
            checked: vertex.checked || fragment.is_some_and(|it| it.checked),
            workgroup: [0; 3],
            parsed,
            slots,
            declared,
            samplings,
        };
        limits::check_binding_count(&interface)?;
        Ok(Link {
            inputs: inputs(&interface.parsed),
            outputs: interface.fragment.as_ref().map_or_else(Vec::new, outputs),
            interface: Arc::new(interface),
            kernels: Mutex::default(),
        })
    }

    pub fn kernel(&self, gpu: &mut Gpu, state: RenderState) -> Result<Shared<Kernel>> {
        let mut kernels = self.kernels.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, kernel)) = kernels.iter().find(|(made, _)| *made == state) {
            return Ok(kernel.clone());
        }
        let kernel = Shared::new(Kernel::for_draws(gpu, &self.interface, &state)?);
        kernels.push((state, kernel.clone()));
        Ok(kernel)
    }
}

/// Adds a stage's slots by name, and returns its module with each binding numbered as its slot is.
/// Two shaders that were written apart can then use the same numbers for different things.
fn join(
    stage: &Interface,
    slots: &mut Vec<Slot>,
    samplings: &mut Vec<(usize, usize)>,
) -> Result<Parsed> {
    let mut indices = Vec::new();
    for slot in &stage.slots {
        let index = slots.iter().position(|known| known.name == slot.name).unwrap_or(slots.len());
        match slots.get_mut(index) {
            Some(known) if (&known.kind, known.usage) != (&slot.kind, slot.usage) => {
                let error =
                    fault!(Binding, "the vertex and fragment shaders give it different types");
                return Err(error.at_binding(&slot.name).help("rename it in one of them"));
            }
            Some(known) => {
                known.stages |= slot.stages;
                if slot.effect != Effect::Read {
                    known.effect = slot.effect;
                }
            }
            None => slots.push(Slot {
                at: ResourceBinding { group: 0, binding: index as u32 },
                ..slot.clone()
            }),
        }
        indices.push(index);
    }
    samplings.extend(
        stage.samplings.iter().map(|&(texture, sampler)| (indices[texture], indices[sampler])),
    );
    let mut parsed = stage.parsed.clone();
    for (_, global) in parsed.module.global_variables.iter_mut() {
        if let Some(slot) = slots
            .iter()
            .find(|slot| global.binding.is_some() && global.name.as_ref() == Some(&slot.name))
        {
            global.binding = Some(slot.at);
        }
    }
    Ok(parsed)
}

fn check_writes(stage: &Interface, allowed: bool, name: &str, feature: &str) -> Result<()> {
    match stage.slots.iter().find(|slot| slot.usage == Usage::ShaderWrite && !allowed) {
        Some(slot) => Err(fault!(
            Unsupported,
            "it is writable in a {name} shader, and the device lacks {feature}"
        )
        .at_binding(&slot.name)
        .help("declare it with `read`")),
        None => Ok(()),
    }
}

fn check_varyings(written: &[Varying], read: &[Varying]) -> Result<()> {
    let is_written = |input: &&Varying| {
        written.iter().any(|it| {
            (it.location, it.kind, it.components) == (input.location, input.kind, input.components)
        })
    };
    match read.iter().find(|input| !is_written(input)) {
        Some(Varying { name, location, .. }) => Err(fault!(
            Shader,
            "the fragment shader takes `{name}` at location {location}, and the vertex shader gives nothing of its type there"
        )),
        None => Ok(()),
    }
}

fn inputs(stage: &Parsed) -> Vec<Varying> {
    let mut found = Vec::new();
    for argument in &stage.module.entry_points[0].function.arguments {
        collect(&stage.module, &argument.name, argument.ty, &argument.binding, &mut found);
    }
    found
}

fn outputs(stage: &Parsed) -> Vec<Varying> {
    let mut found = Vec::new();
    if let Some(result) = &stage.module.entry_points[0].function.result {
        collect(&stage.module, &None, result.ty, &result.binding, &mut found);
    }
    found
}

fn collect(
    module: &naga::Module,
    name: &Option<String>,
    ty: Handle<Type>,
    binding: &Option<Binding>,
    found: &mut Vec<Varying>,
) {
    let (scalar, components) = match module.types[ty].inner {
        TypeInner::Struct { ref members, .. } => {
            return members
                .iter()
                .for_each(|it| collect(module, &it.name, it.ty, &it.binding, found));
        }
        TypeInner::Scalar(scalar) => (scalar, 1),
        TypeInner::Vector { size, scalar } => (scalar, size as u8),
        _ => return,
    };
    if let Some(Binding::Location { location, .. }) = *binding {
        found.push(Varying {
            name: name.clone().unwrap_or_default(),
            location,
            kind: scalar.kind,
            components,
        });
    }
}
