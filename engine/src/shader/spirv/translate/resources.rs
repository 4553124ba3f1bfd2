//! The variables of images and samplers, and what their uses add to the shader's interface.

use super::builder::Id;
use super::index::Index;
use super::{Translator, Value};
use crate::Result;
use crate::components::element_name;
use crate::shader::interface::{effect_of, texture_access};
use crate::shader::spirv::{combined::sampler_name, reflect::is_combined};
use crate::shader::{Interface, Parsed, Slot, SlotKind};
use heddle_graph::{Effect, Usage};
use naga::{
    AddressSpace, Expression, GlobalVariable, Handle, ImageClass, ImageDimension, ScalarKind,
};
use naga::{ResourceBinding, StorageAccess, Type, TypeInner, valid::GlobalUse};
use rustc_hash::FxHashMap;
use spirv::{Op, Word};
use wgpu::{TextureSampleType, TextureViewDimension};

/// A variable, or one element of it if it is an array of bindings.
#[derive(Clone, Copy)]
pub(super) struct Resource {
    pub variable: Word,
    pub element: Option<Element>,
}

/// An index into an array of bindings.
#[derive(Clone, Copy)]
pub(super) enum Element {
    Fixed(u32),
    Chosen(Id),
}

/// A [`Resource`] as a function knows it, with no index if the caller chooses that at run time.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub variable: Word,
    pub element: Option<Option<u32>>,
}

/// What the code does with an image or a sampler.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct ImageUses {
    pub access: StorageAccess,
    pub compares: bool,
}

impl Default for ImageUses {
    fn default() -> Self {
        ImageUses { access: StorageAccess::empty(), compares: false }
    }
}

/// A slot's name, without its index if it is in an array.
pub(super) fn array_name(slot: &Slot) -> &str {
    slot.name.split('[').next().unwrap_or("")
}

impl Translator<'_> {
    /// The image of a pair, or else the resource itself.
    pub(super) fn resource(&mut self, word: Word) -> Result<Resource> {
        match self.value(word)? {
            Value::Resource(resource) | Value::Pair(resource, _) => Ok(resource),
            _ => Err(self.unsupported("an image or a sampler in a variable")),
        }
    }

    pub(super) fn element(&mut self, index: Word) -> Result<Element> {
        Ok(match self.spirv.fixed(index) {
            Some(index) => Element::Fixed(index),
            None => Element::Chosen(self.index(index)?),
        })
    }

    pub(super) fn slot_of(&self, resource: Resource) -> usize {
        self.spirv.slot(resource.variable).expect("every variable in use has a slot")
    }

    /// The type, or an array of it if the slot is in an array of bindings.
    pub(super) fn as_bound(&self, base: Handle<Type>, slot: Option<&Slot>) -> Handle<Type> {
        let len = slot.and_then(|it| it.element).and_then(|(_, len)| std::num::NonZero::new(len));
        let unfixed = slot.filter(|it| it.is_table).map(|_| naga::ArraySize::Dynamic);
        let size = len.map(naga::ArraySize::Constant).or(unfixed);
        size.map_or(base, |size| self.ir.ty(TypeInner::BindingArray { base, size }))
    }

    /// The variable, or the resource's element of it.
    pub(super) fn bound(&self, global: Handle<GlobalVariable>, resource: Resource) -> Id {
        let whole = self.ir.add(Expression::GlobalVariable(global));
        match resource.element {
            None => whole,
            Some(Element::Fixed(index)) => self.ir.part(whole, index),
            Some(Element::Chosen(index)) => self.ir.element(whole, index),
        }
    }

    /// The type of a slot's image, or of its sampler.
    pub(super) fn handle_type(&self, slot: usize, is_sampler: bool) -> TypeInner {
        let (ImageUses { access, compares }, slot) =
            (self.image_uses[slot], &self.interface.slots[slot]);
        let class = match slot.kind {
            SlotKind::Storage { format, .. } => ImageClass::Storage {
                format: wgpu_naga_bridge::map_storage_format_to_naga(format)
                    .expect("GLSL named it"),
                access: if access.is_empty() && slot.usage == Usage::ShaderWrite {
                    StorageAccess::STORE
                } else if access.is_empty() {
                    StorageAccess::LOAD
                } else {
                    access
                },
            },
            SlotKind::Sampled { sample_type, multisampled: multi, .. } if !is_sampler => {
                match sample_type {
                    TextureSampleType::Sint => {
                        ImageClass::Sampled { kind: ScalarKind::Sint, multi }
                    }
                    TextureSampleType::Uint => {
                        ImageClass::Sampled { kind: ScalarKind::Uint, multi }
                    }
                    TextureSampleType::Float { .. } if !compares => {
                        ImageClass::Sampled { kind: ScalarKind::Float, multi }
                    }
                    _ => ImageClass::Depth { multi },
                }
            }
            _ => return TypeInner::Sampler { comparison: compares },
        };
        let (dim, arrayed) = match slot.view_dimension().unwrap_or_default() {
            TextureViewDimension::D1 => (ImageDimension::D1, false),
            TextureViewDimension::D2 => (ImageDimension::D2, false),
            TextureViewDimension::D2Array => (ImageDimension::D2, true),
            TextureViewDimension::Cube => (ImageDimension::Cube, false),
            TextureViewDimension::CubeArray => (ImageDimension::Cube, true),
            TextureViewDimension::D3 => (ImageDimension::D3, false),
        };
        TypeInner::Image { dim, arrayed, class }
    }

    /// The resource as an image, or as a sampler.
    pub(super) fn handle(&mut self, resource: Resource, is_sampler: bool) -> Id {
        let index = self.slot_of(resource);
        let slot = &self.interface.slots[index];
        let is_added = is_sampler && !matches!(slot.kind, SlotKind::Sampler { .. });
        // A table of combined ones has one sampler for them all.
        let is_shared = is_added && slot.is_table;
        let resource = Resource { element: resource.element.filter(|_| !is_shared), ..resource };
        if !self.handles.contains_key(&(index, is_added)) {
            let ty = self.as_bound(
                self.ir.ty(self.handle_type(index, is_sampler)),
                Some(slot).filter(|_| !is_shared),
            );
            let global = self.ir.global(Some(array_name(slot)), AddressSpace::Handle, ty);
            // No GLSL has this set, and joining two stages takes the one above it.
            let added = ResourceBinding { group: u32::MAX - 1, binding: index as u32 };
            self.ir.module.borrow_mut().global_variables[global].binding =
                Some(if is_added { added } else { slot.at });
            self.handles.insert((index, is_added), global);
        }
        self.bound(self.handles[&(index, is_added)], resource)
    }
}

/// Gives images and samplers the types and effects that their uses showed, and adds a slot for the
/// sampler of each combined one that is sampled.
pub(super) fn update_slots(
    interface: &mut Interface,
    spirv: &Index,
    parsed: &Parsed,
    handles: &FxHashMap<(usize, bool), Handle<GlobalVariable>>,
) -> Result<()> {
    let (module, uses) = (&parsed.module, parsed.info.get_entry_point(0));
    let mut handles: Vec<_> = handles.iter().map(|(&key, &global)| (key, global)).collect();
    handles.sort();
    let mut slots_of = FxHashMap::default();
    for ((mut first, is_added), handle) in handles {
        let (global, image) = (&module.global_variables[handle], interface.slots[first].clone());
        let len = image.element.map(|(_, len)| len);
        if is_added {
            first = interface.slots.len();
            let (name, at) = (sampler_name(array_name(&image)), global.binding.unwrap_or(image.at));
            interface.add(
                Slot {
                    name,
                    at,
                    kind: SlotKind::Sampler { comparison: false },
                    is_table: false,
                    ..image
                },
                len,
            )?;
            let names = interface.slots[first..].iter().map(|slot| slot.name.clone());
            interface.declared.names.extend(names);
        }
        let slots = first..first + len.unwrap_or(1) as usize;
        let ty = match module.types[global.ty].inner {
            TypeInner::BindingArray { base, .. } => base,
            _ => global.ty,
        };
        for slot in &mut interface.slots[slots.clone()] {
            slot.is_measured = uses[handle].contains(GlobalUse::QUERY);
            match (&mut slot.kind, &module.types[ty].inner) {
                (
                    SlotKind::Sampler { comparison },
                    &TypeInner::Sampler { comparison: compares },
                ) => *comparison = compares,
                (
                    SlotKind::Sampled { sample_type, .. },
                    TypeInner::Image { class: ImageClass::Depth { .. }, .. },
                ) => *sample_type = TextureSampleType::Depth,
                (
                    SlotKind::Storage { access, adapts, .. },
                    &TypeInner::Image { class: ImageClass::Storage { access: used, .. }, .. },
                ) => {
                    *access = texture_access(used);
                    *adapts = slot.stages == wgpu::ShaderStages::COMPUTE && len.is_none();
                    (slot.usage, slot.effect) = match used.contains(StorageAccess::STORE) {
                        true => (Usage::ShaderWrite, effect_of(uses[handle])),
                        false => (Usage::ShaderRead, Effect::Read),
                    };
                }
                _ => {}
            }
        }
        slots_of.insert(handle, slots);
    }
    interface.samplings.clear();
    for pair in &uses.sampling_set {
        for image in slots_of[&pair.image].clone() {
            interface
                .samplings
                .extend(slots_of[&pair.sampler].clone().map(|sampler| (image, sampler)));
        }
    }
    // Binding a sampler that the code never uses is no mistake.
    let variables =
        spirv.module.types_global_values.iter().filter(|it| it.class.opcode == Op::Variable);
    for variable in
        variables.filter_map(|it| it.result_id).filter(|&it| is_combined(spirv.module, it))
    {
        let name = sampler_name(spirv.name((variable, None)).unwrap_or(""));
        let len =
            spirv.part_count(spirv.pointee(variable).1).min(crate::shader::limits::MAX_BINDINGS);
        interface
            .declared
            .tolerated
            .extend((0..len as usize).map(|index| element_name(&name, index)));
        interface.declared.tolerated.push(name);
    }
    Ok(())
}
