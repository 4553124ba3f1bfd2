//! What stirs the fluid: jets that wander, and the mouse.

use crate::{Splat, Splats};
use std::f32::consts::TAU;

const COLOURS: [[f32; 3]; 5] =
    [[2.4, 0.5, 0.04], [0.02, 0.5, 2.2], [2.0, 0.06, 0.4], [0.03, 1.3, 1.1], [0.55, 0.12, 2.3]];

/// The jets at this time, in a box of this aspect. The last splat is left for the mouse.
pub fn jets(time: f32, aspect: f32, speed: f32) -> Splats {
    let mut splats = Splats::default();
    for (index, (splat, colour)) in splats.iter_mut().zip(COLOURS).enumerate() {
        let phase = index as f32 / COLOURS.len() as f32 * TAU;
        let around = phase + 0.13 * time;
        let position = [0.38 * aspect * around.cos(), 0.38 * around.sin()];
        let inwards = (-position[1]).atan2(-position[0]);
        let heading = inwards + 0.25 + 0.55 * (1.3 * time + 2.0 * phase).sin();
        let velocity = [speed * heading.cos(), speed * heading.sin()];
        *splat =
            Splat { position, velocity, colour, radius: if speed > 0.0 { 0.036 } else { 0.0 } };
    }
    splats
}

/// The mouse's splat, whose colour drifts with time.
pub(crate) fn brush(time: f32, position: [f32; 2], velocity: [f32; 2]) -> Splat {
    let colour = [0.0, 1.0, 2.0].map(|third| (time + third * TAU / 3.0).cos());
    let colour = colour.map(|wave| 0.05 + 0.6 * (1.0 + wave).powi(2));
    Splat { position, velocity: velocity.map(|it| it.clamp(-4.0, 4.0)), colour, radius: 0.05 }
}
