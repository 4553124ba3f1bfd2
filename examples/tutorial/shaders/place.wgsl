struct Particle { position: vec2f, velocity: vec2f }

@group(0) @binding(0) var<storage, read_write> particles: array<Particle>;

// A number from 0 to 1 that looks random.
fn random(seed: u32) -> f32 {
    var bits = (seed + 1) * 747796405u;
    bits = (bits ^ (bits >> 16)) * 2246822519u;
    bits = (bits ^ (bits >> 13)) * 3266489917u;
    return f32(bits >> 8) / 16777216;
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&particles) { return; }

    // Each particle starts somewhere on an ellipse. Larger ellipses are turned further, which makes spiral arms.
    let size = -0.42 * log(1 - 0.975 * random(3 * id.x));
    let phase = 6.2832 * random(3 * id.x + 1);
    let angle = 5 * size + 0.5 * random(3 * id.x + 2);
    let long_axis = size * vec2f(cos(angle), sin(angle));
    let short_axis = 0.68 * vec2f(-long_axis.y, long_axis.x);
    particles[id.x] = Particle(
        long_axis * cos(phase) + short_axis * sin(phase),
        short_axis * cos(phase) - long_axis * sin(phase),
    );
}
