//! Reads a resource back by its name, even a transient.

use super::engine::Blocks;
use crate::error::{fault, suggest};
use crate::{
    Buffer, Data, Engine, Event, HostObject, Name, PassOf, Readback, Result, Texture, View,
};
use bevy_ecs::{entity::Entity, entity_disabling::Disabled, prelude::*, query::Allow};

type IsResource = (Or<(With<Buffer>, With<Texture>, With<View>)>, Allow<Disabled>);

/// Takes a capture's pass out of the graph again, even if its future is dropped.
struct Added<'a> {
    engine: &'a mut Engine,
    graph: Entity,
    readback: Entity,
}

impl Drop for Added<'_> {
    fn drop(&mut self) {
        self.engine.world().despawn(self.readback);
        self.engine.renderer().forget_repairs(self.graph);
    }
}

impl Engine {
    /// Runs one frame of a graph with these imports, and returns what a buffer, texture or view holds after its last
    /// pass. That may be a transient, even one whose passes are otherwise culled.
    ///
    /// `name` is its `Name`, or the id that an [outline](crate::Outline) or an error shows for it. If
    /// several have the name, it means the one that the graph uses.
    ///
    /// # Errors
    /// If the name doesn't single one out, or a [`Readback`] can't read it; or as for [`run`](Self::run).
    #[cfg(not(target_family = "wasm"))]
    pub fn capture<T: bytemuck::Pod>(
        &mut self,
        graph: Entity,
        imports: &[(Entity, HostObject)],
        name: &str,
    ) -> Result<Vec<T>> {
        pollster::block_on(self.capture_data(graph, imports, name, Blocks::Yes))?.elements()
    }

    /// Like `capture`, but it doesn't block the thread, and works in a browser too.
    ///
    /// # Errors
    /// As for `capture`.
    pub async fn capture_async<T: bytemuck::Pod>(
        &mut self,
        graph: Entity,
        imports: &[(Entity, HostObject)],
        name: &str,
    ) -> Result<Vec<T>> {
        self.renderer().compile_async(graph, imports).await?;
        self.capture_data(graph, imports, name, Blocks::No).await?.elements()
    }

    async fn capture_data(
        &mut self,
        graph: Entity,
        imports: &[(Entity, HostObject)],
        name: &str,
        blocks: Blocks,
    ) -> Result<Data> {
        self.renderer().is_ready(graph, imports)?;
        let source = self.resource_named(graph, imports, name)?;
        let label = Name::new(format!("capture of {name}"));
        let readback = self.spawn((label, Readback::new(source), PassOf(graph)));
        let frame = self.renderer().frames();
        let added = Added { engine: self, graph, readback };
        let ran = added.engine.run_with(graph, imports, blocks).await;
        drop(added);

        let is_captured =
            |it: &Event| matches!(it, Event::Readback { pass, .. } if *pass == readback);
        // A graph that repeats has read it once in each round.
        let events = self.renderer().events();
        let captured = std::iter::from_fn(|| events.take_since(frame, is_captured)).last();
        let is_held_back = ran?.held_back.contains(&readback);
        match captured {
            Some(Event::Readback { data, .. }) => Ok(data),
            _ if is_held_back => Err(fault!(
                WrongEntity,
                "\"{name}\" wasn't read, since a pass that writes it is held back"
            )),
            _ => Err(fault!(
                WrongEntity,
                "\"{name}\" wasn't read, since the graph is off or has run its once"
            )),
        }
    }

    fn resource_named(
        &mut self,
        graph: Entity,
        imports: &[(Entity, HostObject)],
        name: &str,
    ) -> Result<Entity> {
        let world = self.world();
        let mut query = world.query_filtered::<(Entity, Option<&Name>), IsResource>();
        let all: Vec<_> = query.iter(world).collect();
        let having = |is_it: &dyn Fn(Entity, Option<&Name>) -> bool| -> Vec<Entity> {
            all.iter().filter(|(entity, its)| is_it(*entity, *its)).map(|it| it.0).collect()
        };
        let mut found = having(&|_, its| its.is_some_and(|its| its.as_str() == name));
        if found.is_empty() {
            found = having(&|entity, _| entity.to_string() == name);
        }
        if found.is_empty() {
            let names = all.iter().filter_map(|(_, name)| name.map(Name::as_str));
            let error =
                fault!(WrongEntity, "the world has no buffer, texture or view named \"{name}\"");
            return Err(error.help(suggest(name, names)));
        }
        if let [only] = found[..] {
            return Ok(only);
        }

        // Passes that wait for a shader don't say yet what they use.
        drop(self.record_when_ready(graph, imports)?);
        let renderer = self.renderer();
        let used: Vec<_> = found.iter().filter(|&&it| renderer.uses(graph, it)).collect();
        if let [&only] = used[..] {
            return Ok(only);
        }
        found.sort_unstable_by_key(|entity| entity.index());
        let ids: Vec<_> = found.iter().map(Entity::to_string).collect();
        let error = fault!(WrongEntity, "{} resources are named \"{name}\"", ids.len());
        Err(error.help(format!("give the id of one: {}", crate::error::list(ids.iter()))))
    }
}
