//! The emitters as groups of one graph.

use crate::{Emitter, PARTICLE_BYTES, PARTICLES, SHADER};
use bevy::prelude::*;
use heddle_bevy::heddle::{Executor, Options};
use heddle_bevy::prelude::*;

#[derive(Resource)]
struct Last {
    graph: Entity,
    alive: Entity,
}

#[derive(Resource)]
struct Arrived(Vec<u32>);

pub fn add(app: &mut App, emitters: u32, executor: Option<Executor>) {
    let options = executor.into_iter().fold(Options::default(), Options::executor);
    app.add_plugins(HeddlePlugin::new(options)).add_systems(Update, set_params);
    let world = app.world_mut();
    let (shader, graph) =
        (world.spawn(heddle::Shader::wgsl(SHADER)).id(), world.spawn(RunAt::BeforeCameras).id());
    for seed in 0..emitters {
        let particles = world.spawn(Buffer::new(u64::from(PARTICLES) * PARTICLE_BYTES)).id();
        let alive = world.spawn(Buffer::of::<u32>(PARTICLES as usize)).id();
        let step = |entry| {
            Dispatch::new(shader).entry(entry).bind("particles", particles).threads(PARTICLES)
        };
        let emit = (step("emit"), Params::new(), Emitter { seed });
        world.spawn((
            Group,
            PassOf(graph),
            passes![emit, step("simulate"), step("mark").bind("alive", alive)],
        ));
        world.insert_resource(Last { graph, alive });
    }
}

fn set_params(emitters: Query<(&Emitter, &mut Params)>) {
    for (emitter, mut params) in emitters {
        params.set("seed", emitter.seed);
    }
}

pub fn marks(app: &mut App) -> Vec<u32> {
    let &Last { graph, alive } = app.world().resource();
    app.world_mut().entity_mut(graph).insert(Off);
    app.world_mut().spawn((RunAt::BeforeCameras, passes![(Readback::new(alive), Once)]));
    app.add_observer(|it: On<ReadbackArrived>, mut commands: Commands| {
        commands.insert_resource(Arrived(it.data.elements().unwrap_or_default()));
    });
    (0..8).for_each(|_| app.update());
    app.world_mut().remove_resource::<Arrived>().map_or_else(Vec::new, |arrived| arrived.0)
}
