//! Works out what a member of a table is, and whether it suits the table.

use super::{Node, ResourceDesc, Scene, Subrange, Watcher};
use crate::Result;
use crate::capabilities::Capabilities;
use crate::components::{Aspect, Definition, InTable, Lifetime, View};
use crate::error::fault;
use bevy_ecs::entity::Entity;
use wgpu::{TextureFormatFeatureFlags, TextureSampleType, TextureUsages};

/// A part of a persistent resource that a table can hold.
#[derive(Clone, PartialEq)]
pub(crate) struct Member {
    pub resource: Entity,
    pub desc: ResourceDesc,
    pub subrange: Subrange,
}

impl Scene {
    /// Gives nothing for one that is empty or still loading, or whose table is.
    pub(super) fn member(
        &self,
        node: &Node,
        at: InTable,
        watcher: Watcher,
        caps: &Capabilities,
    ) -> Result<Option<Member>> {
        watcher.note(at.table);
        let Some(Definition::Table(table)) = self.get(at.table).map(|it| &it.definition) else {
            return Ok(None);
        };
        let located = self.locate(View::of(node.entity), watcher)?;
        let refusal = |why: String| {
            fault!(
                Binding,
                "{node} can't be at index {} of {}: {why}",
                at.index,
                self.label(at.table)
            )
        };
        if at.index >= table.capacity {
            return Err(refusal(format!("the table's capacity is {}", table.capacity)));
        }
        let declared = match located.node.definition {
            Definition::Loading(_) => return Ok(None),
            Definition::Import(_) => None,
            _ => Some(ResourceDesc::declared(located.node, self, watcher, caps)?),
        };
        let is_import = |it: &Entity| {
            self.get(*it).is_some_and(|it| matches!(it.definition, Definition::Import(_)))
        };
        let (Some((desc, Lifetime::Persistent)), false) =
            (declared, located.previous || watcher.since(0).iter().any(is_import))
        else {
            let error = refusal(
                "a member must be persistent, with a size that follows no import".to_owned(),
            );
            return Err(error.help("copy it to a persistent one, or bind it by itself"));
        };
        desc.first_contents(located.node, caps)?;
        let mut subrange = desc.subrange(&located)?;
        if subrange.is_empty() {
            return Ok(None);
        }
        let flaw = match (table.textures, desc, &mut subrange) {
            (None, _, Subrange::Bytes(range)) => {
                let (alignment, most) = (
                    caps.limits.min_storage_buffer_offset_alignment,
                    caps.limits.max_storage_buffer_binding_size,
                );
                if !range.start.is_multiple_of(alignment.into()) {
                    Some(format!("bytes {range:?} don't start at a multiple of {alignment}"))
                } else {
                    (range.end - range.start > most)
                        .then(|| format!("the device binds at most {most} bytes"))
                }
            }
            (
                Some((dimension, wanted)),
                ResourceDesc::Texture { shape, usage },
                Subrange::Texels { layers, cast, .. },
            ) => {
                cast.aspect = cast
                    .aspect
                    .or(shape.format.is_combined_depth_stencil_format().then_some(Aspect::Depth));
                let format = cast.apply(shape).format;
                let filters = caps
                    .format_features(format)
                    .flags
                    .contains(TextureFormatFeatureFlags::FILTERABLE);
                let suits = match (wanted, format.sample_type(None, None)) {
                    (
                        TextureSampleType::Float { filterable },
                        Some(TextureSampleType::Float { .. }),
                    ) => filters || !filterable,
                    (wanted, offered) => Some(wanted) == offered,
                };
                if !suits || shape.samples > 1 || !usage.contains(TextureUsages::TEXTURE_BINDING) {
                    Some(format!(
                        "the table is of {wanted:?}, and it is {format:?} with {} samples",
                        shape.samples
                    ))
                } else {
                    (!shape.suits_view(dimension, layers.len())).then(|| {
                        format!(
                            "the table is of {dimension:?} views, and it is {:?} with {} layers",
                            shape.dimension,
                            layers.len()
                        )
                    })
                }
            }
            (textures, ..) => Some(format!(
                "the table is of {}",
                if textures.is_some() { "textures" } else { "buffers" }
            )),
        };
        flaw.map_or(Ok(Some(Member { resource: located.node.entity, desc, subrange })), |flaw| {
            Err(refusal(flaw))
        })
    }
}
