//! Works out what type of number each buffer holds, from the passes that bind it, so that
//! `.npy` files get the right type. Mistakes are passed over here; loading reports them.

use super::{document::Item, primitives};
use crate::data::Element;
use heddle::Entity;
use heddle::wgpu::naga::{self, ScalarKind, TypeInner};
use std::collections::{BTreeMap, HashMap};

pub(super) fn of_buffers<'a>(
    buffers: &[Item<'a>],
    passes: &[Item<'a>],
    shaders: &BTreeMap<&str, (Entity, String)>,
) -> HashMap<&'a str, Element> {
    let parse =
        |source: &str| naga::front::wgsl::parse_str(source.trim_start_matches('\u{feff}')).ok();
    let modules: HashMap<_, _> =
        shaders.iter().filter_map(|(name, (_, source))| Some((*name, parse(source)?))).collect();
    let (mut elements, mut copies) = (HashMap::new(), Vec::new());
    for &pass in passes {
        let bindings = pass.member("bind").and_then(|bind| bind.members().ok()).unwrap_or_default();
        let bound = bindings.iter().filter_map(|&it| Some((it.key, it.resource_name().ok()?)));
        match pass.member("shader").and_then(|shader| modules.get(shader.text().ok()?)) {
            Some(module) => elements.extend(bound.filter_map(|(variable, buffer)| {
                let (_, global) = module
                    .global_variables
                    .iter()
                    .find(|(_, it)| it.name.as_deref() == Some(variable))?;
                Some((buffer, element_of(module, global.ty)?))
            })),
            None if pass.member("shader").is_some() => {}
            None => {
                let mut untyped = Vec::new();
                for (key, buffer) in bound {
                    match primitives::element(pass, key) {
                        Some(element) => _ = elements.insert(buffer, element),
                        None => untyped.push(buffer),
                    }
                }
                copies.push(untyped);
            }
        }
    }
    elements
        .extend(buffers.iter().filter_map(|it| Some((it.key, named(it.member("type")?).ok()?))));
    // Types travel along copies, in either direction.
    for buffers in copies.iter().chain(copies.iter().rev()) {
        if let Some(element) = buffers.iter().find_map(|buffer| elements.get(buffer).copied()) {
            buffers.iter().for_each(|buffer| _ = elements.entry(buffer).or_insert(element));
        }
    }
    elements
}

/// From a buffer's `type`.
pub(super) fn named(item: Item) -> anyhow::Result<Element> {
    item.choice(&Element::ALL.map(|element| (element.to_string(), element)))
}

/// The one type of all the numbers in a type, if they have one.
fn element_of(module: &naga::Module, ty: naga::Handle<naga::Type>) -> Option<Element> {
    let scalar = match &module.types[ty].inner {
        TypeInner::Array { base, .. } => return element_of(module, *base),
        TypeInner::Struct { members, .. } => {
            let mut elements = members.iter().map(|member| element_of(module, member.ty));
            return elements.next()?.filter(|&first| elements.all(|other| other == Some(first)));
        }
        TypeInner::Atomic(scalar) => *scalar,
        other => other.scalar()?,
    };
    let of_width = match scalar.kind {
        ScalarKind::Float => Element::Float,
        ScalarKind::Sint => Element::Signed,
        _ => Element::Unsigned,
    };
    Some(of_width(scalar.width.into()))
}
