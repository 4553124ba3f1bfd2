struct Particle { position: vec3f, left: f32, velocity: vec3f }
struct Emitter { seed: u32 }

@group(0) @binding(0) var<storage, read_write> particles: array<Particle>;
@group(0) @binding(1) var<storage, read_write> alive: array<u32>;
@group(0) @binding(2) var<uniform> emitter: Emitter;

@compute @workgroup_size(64) fn emit(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&particles) || particles[id.x].left > 0 { return; }
    let hash = (id.x + emitter.seed) * 2654435761u;
    let velocity = vec3f((vec3(hash) >> vec3(8u, 16u, 24u)) & vec3(255u));
    particles[id.x] = Particle(vec3f(), f32(1 + (hash >> 28)), velocity);
}

@compute @workgroup_size(64) fn simulate(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&particles) { return; }
    let old = particles[id.x];
    particles[id.x] = Particle(old.position + old.velocity, old.left - 1, old.velocity - vec3f(0, 8, 0));
}

@compute @workgroup_size(64) fn mark(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&particles) { return; }
    alive[id.x] = u32(particles[id.x].left > 0) * u32(abs(particles[id.x].position.y));
}
