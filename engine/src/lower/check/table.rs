//! Checks that a table suits the variable that it is bound to, and ties its members to it.

use super::Checker;
use crate::Result;
use crate::capabilities::TableLayout;
use crate::components::{Definition, Table, View};
use crate::error::fault;
use crate::ir::{Input, PATTERN_BYTES, Region, Source};
use crate::scene::Subrange;
use crate::shader::{Interface, Slot, SlotKind};
use bevy_ecs::entity::Entity;
use heddle_graph::{Effect, ResourceId, Usage};
use wgpu::TextureSampleType::Float;

impl Checker<'_> {
    pub(super) fn table_input(&mut self, slot: &Slot, view: View) -> Result<Input> {
        let node = self.scene.watch(view.entity, self.watcher)?;
        let Definition::Table(table) = &node.definition else {
            return Err(node
                .is_not("a table")
                .help("an array of bindings with no fixed length takes a `Table`"));
        };
        if view != View::of(node.entity) {
            return Err(fault!(Binding, "{node} is a table, so it can only be bound whole"));
        }
        self.caps.table_layout(table)?;
        match (&slot.kind, table.textures) {
            (SlotKind::Buffer(buffer), None) => {
                let (tables, needed) = (&self.scene.tables, buffer.min_bytes);
                if needed > PATTERN_BYTES {
                    return Err(fault!(Limit, "the shader needs {needed} bytes of each buffer in {node}, and the limit is {PATTERN_BYTES}").help("end the block in an array with no fixed length"));
                }
                if let Some(least) =
                    tables.too_few_bytes(node.entity, needed).filter(|&it| it < needed)
                {
                    let member = tables
                        .member_of_size(node.entity, least)
                        .map(|it| self.scene.label(it))
                        .unwrap_or_default();
                    return Err(fault!(
                        Size,
                        "the shader needs {needed} bytes of each buffer in {node}, and {member} has {least}"
                    ));
                }
            }
            (&SlotKind::Sampled { dimension, sample_type, .. }, Some(held))
                if dimension == held.0
                    && (sample_type == held.1
                        || matches!((sample_type, held.1), (Float { .. }, Float { .. }))) => {}
            (kind, held) => {
                let wanted = if let &SlotKind::Sampled { dimension, sample_type, .. } = kind {
                    Some((dimension, sample_type))
                } else {
                    None
                };
                let [wanted, held] = [wanted, held].map(|it| {
                    it.map_or("buffers".to_owned(), |it| {
                        format!("{:?} textures of {:?}", it.0, it.1)
                    })
                });
                return Err(fault!(
                    Binding,
                    "the shader wants {wanted}, and {node} is a table of {held}"
                ));
            }
        }
        Ok(Input::Region(self.directory(node.entity, table), Usage::ShaderRead, Effect::Read))
    }

    /// The directory of an entity that is a table.
    pub(super) fn whole_table(&mut self, entity: Entity) -> Option<Region> {
        let Definition::Table(table) = &self.scene.get(entity)?.definition else { return None };
        Some(self.directory(entity, table))
    }

    /// The table that a region is the directory of, if it is one.
    pub(super) fn table_of(&self, region: &Region) -> Option<Table> {
        if let Source::Table(table) = self.resource(region).source { Some(table) } else { None }
    }

    /// Those of the tables that are bound, in order.
    pub(super) fn table_layouts(
        &self,
        interface: &Interface,
        inputs: &[Input],
    ) -> Result<Vec<TableLayout>> {
        let tables = interface.slots.iter().zip(inputs).filter(|it| it.0.is_table);
        tables
            .filter_map(|(_, input)| self.table_of(input.region()?))
            .map(|it| self.caps.table_layout(&it))
            .collect()
    }

    /// Has each write to a resource count as one to the tables that it is in, so that their readers wait for it.
    pub(super) fn tie_to_tables(&mut self, id: ResourceId) {
        let (scene, entity) = (self.scene, self.resources[id].entity);
        let words = scene.tables.holders(entity).filter_map(|holder| {
            let Definition::Table(table) = &scene.get(holder)?.definition else { return None };
            // Each resource has a word of its own, as far as there are enough, so that its writers wait for no other's.
            let start = 4 * u64::from(entity.index_u32() % table.capacity);
            Some(Region {
                subrange: Subrange::Bytes(start..start + 4),
                ..self.directory(holder, table)
            })
        });
        self.resources[id].tables = words.collect();
    }

    /// The index of a bound table that has some of a region's resource.
    pub(super) fn table_with(&self, member: &Region, inputs: &[Input]) -> Option<usize> {
        let tables = &self.resource(member).tables;
        inputs.iter().position(|input| {
            input
                .region()
                .is_some_and(|bound| tables.iter().any(|it| it.resource == bound.resource))
        })
    }

    fn directory(&mut self, entity: Entity, table: &Table) -> Region {
        self.buffer_for(entity, table.directory_bytes(), Source::Table(*table))
    }
}
