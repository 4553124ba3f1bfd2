//! Each emitter is a game object, with a light, and also the pass that emits its particles.

use crate::{Capacity, graphs::Pool};
use bevy::prelude::*;
use heddle_bevy::prelude::*;

const SECONDS_APART: f32 = 0.4;
const SECONDS_ALIVE: f32 = 2.6;
/// The mean of those in simulate.wesl.
const PARTICLE_SECONDS: f32 = 2.5;
/// A slower frame emits no more than one this long.
const LONGEST_FRAME: f32 = 1.0 / 20.0;

#[derive(Component)]
pub struct Emitter {
    number: u32,
    born: f32,
}

fn per_second(capacity: Capacity) -> f32 {
    capacity.0 as f32 / PARTICLE_SECONDS / (SECONDS_ALIVE / SECONDS_APART)
}

pub fn come_and_go(
    mut commands: Commands,
    mut spawned: Local<u32>,
    emitters: Query<(Entity, &Emitter)>,
    (time, pool, capacity): (Res<Time>, Res<Pool>, Res<Capacity>),
) {
    let now = time.elapsed_secs();
    for (entity, _) in emitters.iter().filter(|(_, emitter)| now - emitter.born > SECONDS_ALIVE) {
        commands.entity(entity).despawn();
    }
    if now < *spawned as f32 * SECONDS_APART {
        return;
    }
    let color = Color::oklch(0.7, 0.19, *spawned as f32 * 137.5 % 360.0);
    commands.spawn((
        Name::new(format!("emitter {}", *spawned)),
        Emitter { number: *spawned, born: now },
        PointLight { color, intensity: 0.0, ..default() },
        pool.emit.clone().threads((per_second(*capacity) * LONGEST_FRAME).ceil() as u32),
        Params::new().with("color", color.to_linear().to_f32_array_no_alpha()),
        PassOf(pool.emitters),
    ));
    *spawned += 1;
}

pub fn aim(
    emitters: Query<(&Emitter, &mut Transform, &mut PointLight, &mut Params)>,
    (time, capacity): (Res<Time>, Res<Capacity>),
) {
    for (emitter, mut transform, mut light, mut params) in emitters {
        let age = time.elapsed_secs() - emitter.born;
        let path = |age: f32| {
            let around =
                Vec2::from_angle(emitter.number as f32 * 2.4 + age * 1.3) * (4.6 - age * 0.9);
            vec3(around.x, 0.3 + age * age * 0.55, around.y)
        };
        transform.translation = path(age);
        light.intensity = 400_000.0 * (age / SECONDS_ALIVE * std::f32::consts::PI).sin().max(0.0);
        params.set("start", path(age - time.delta_secs()).to_array());
        params.set("end", path(age).to_array());
        params.set("count", (per_second(*capacity) * time.delta_secs()).ceil() as u32);
        params.set("seed", time.elapsed_secs().to_bits() ^ emitter.number.rotate_right(8));
    }
}
