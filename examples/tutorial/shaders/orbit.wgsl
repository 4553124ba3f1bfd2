struct Particle { position: vec2f, velocity: vec2f }
struct Time { seconds: f32 }

@group(0) @binding(0) var<storage, read_write> particles: array<Particle>;
@group(0) @binding(1) var<uniform> time: Time;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&particles) { return; }

    // A spring pulls each particle to the centre, so it goes round its ellipse once in 2π seconds.
    var particle = particles[id.x];
    particle.velocity -= particle.position * time.seconds;
    particle.position += particle.velocity * time.seconds;
    particles[id.x] = particle;
}
