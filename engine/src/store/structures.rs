//! The objects behind acceleration structures, and behind the meshes in each.

use super::Store;
use crate::Result;
use crate::gpu::{BuildPlan, GpuBuild, Object, Place, Tree};
use crate::util::Shared;
use bevy_ecs::entity::{Entity, EntityHashMap};
use std::sync::Arc;

pub(super) struct Stored {
    /// What passes bind.
    pub object: Object,
    /// By mesh.
    pub trees: EntityHashMap<Arc<Tree>>,
}

impl Store {
    /// What passes bind for a structure, which is made if this is its first use.
    pub fn structure(&mut self, entity: Entity, capacity: u32) -> Result<Object> {
        if !self.structures.contains_key(&entity) {
            let object = Object::Buffer(self.gpu.create_structure(&self.queue, capacity)?);
            self.structures.insert(entity, Stored { object, trees: EntityHashMap::new() });
        }
        Ok(self.structures[&entity].object.clone())
    }

    /// For a structure that has been made. A mesh that is new to it, or has another number of triangles, gets an empty tree.
    pub fn build(&mut self, structure: Entity, plan: &Arc<BuildPlan>) -> Result<Shared<GpuBuild>> {
        let Some(Stored { object: Object::Buffer(buffer), trees }) =
            self.structures.get_mut(&structure)
        else {
            unreachable!("it has been acquired")
        };
        let new = Vec::from_iter(
            plan.trees
                .iter()
                .filter(|(mesh, shape)| trees.get(mesh).is_none_or(|it| it.shape != *shape)),
        );
        let made = self.gpu.create_trees(&self.queue, new.iter().map(|it| it.1))?;
        trees.extend(new.iter().map(|it| it.0).zip(made));
        let build = self.gpu.create_build(
            buffer,
            plan.trees.iter().map(|it| trees[&it.0].clone()).collect(),
            plan.clone(),
        )?;
        self.gpu.placements(&build).into_iter().for_each(|(target, bytes)| {
            self.transfers.write(Place::Buffer(target), bytes.into(), None)
        });
        Ok(Shared::new(build))
    }
}
