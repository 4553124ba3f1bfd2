struct Particle {
    position: vec3f,
    // In seconds. A slot is free once this is zero.
    left: f32,
    velocity: vec3f,
    lifetime: f32,
    color: vec3f,
}
