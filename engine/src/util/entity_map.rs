//! A map from entities with no hashing: a sparse array by entity index, into a dense one.

use bevy_ecs::entity::Entity;

/// Holds one generation of each entity index.
pub(crate) struct EntityMap<T> {
    sparse: Vec<u32>,
    dense: Vec<(Entity, T)>,
}

impl<T> Default for EntityMap<T> {
    fn default() -> Self {
        EntityMap { sparse: Vec::new(), dense: Vec::new() }
    }
}

impl<T> EntityMap<T> {
    pub fn get(&self, entity: Entity) -> Option<&T> {
        self.dense
            .get(self.position(entity))
            .filter(|(held, _)| *held == entity)
            .map(|(_, value)| value)
    }

    pub fn get_mut(&mut self, entity: Entity) -> Option<&mut T> {
        let position = self.position(entity);
        self.dense.get_mut(position).filter(|(held, _)| *held == entity).map(|(_, value)| value)
    }

    pub fn len(&self) -> usize {
        self.dense.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Entity, &T)> {
        self.dense.iter().map(|(entity, value)| (*entity, value))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.dense.iter_mut().map(|(_, value)| value)
    }

    /// The entity that has this one's index, in any generation.
    pub fn occupant(&self, entity: Entity) -> Option<Entity> {
        self.dense.get(self.position(entity)).map(|(held, _)| *held)
    }

    /// Replaces whatever has this entity's index.
    pub fn insert(&mut self, entity: Entity, value: T) -> &mut T {
        let (index, mut position) = (entity.index_u32() as usize, self.position(entity));
        if position < self.dense.len() {
            self.dense[position] = (entity, value);
        } else {
            position = self.dense.len();
            self.sparse.resize(self.sparse.len().max(index + 1), u32::MAX);
            self.sparse[index] = position as u32;
            self.dense.push((entity, value));
        }
        &mut self.dense[position].1
    }

    pub fn get_or_default(&mut self, entity: Entity) -> &mut T
    where
        T: Default,
    {
        if self.occupant(entity) != Some(entity) {
            return self.insert(entity, T::default());
        }
        let position = self.position(entity);
        &mut self.dense[position].1
    }

    pub fn remove(&mut self, entity: Entity) -> Option<T> {
        self.get(entity)?;
        let position = std::mem::replace(&mut self.sparse[entity.index_u32() as usize], u32::MAX);
        let (_, value) = self.dense.swap_remove(position as usize);
        if let Some((moved, _)) = self.dense.get(position as usize) {
            self.sparse[moved.index_u32() as usize] = position;
        }
        Some(value)
    }

    fn position(&self, entity: Entity) -> usize {
        self.sparse
            .get(entity.index_u32() as usize)
            .map_or(usize::MAX, |&position| position as usize)
    }
}
