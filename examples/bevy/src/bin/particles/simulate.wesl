import super::particle::Particle;

struct Clock { seconds: f32, now: f32 }
// The emitter has moved from `start` to `end` during the frame.
struct Emitter { start: vec3f, count: u32, end: vec3f, seed: u32, color: vec3f }

@group(0) @binding(0) var<storage, read_write> particles: array<Particle>;
@group(0) @binding(1) var<storage, read_write> is_free: array<u32>;
@group(0) @binding(2) var<storage, read> free: array<u32>;
@group(0) @binding(3) var<storage, read_write> free_count: atomic<i32>;
@group(0) @binding(4) var<uniform> clock: Clock;
@group(0) @binding(5) var<uniform> emitter: Emitter;

const BALL = vec3f(0, 1.2, 0);
const BALL_RADIUS = 1.25;

// No part of it depends on its own axis, so it has no sources or sinks, and draws out threads.
fn swirl(at: vec3f, now: f32) -> vec3f {
    var wind = vec3f();
    var p = at * 0.9;
    for (var octave = 0; octave < 3; octave++) {
        wind += (sin(p.yzx + now * 0.5) + cos(p.zxy * 1.3 - now * 0.3)) / f32(1 + octave);
        p = p * 2.2 + 1.7;
    }
    return wind;
}

@compute @workgroup_size(256) fn advance(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&particles) { return; }
    var it = particles[id.x];
    if it.left > 0 {
        let around = vec3f(-it.position.z, 0, it.position.x) * 0.22;
        let wind = swirl(it.position, clock.now) * 0.7 + around + vec3f(0, 0.3, 0);
        it.velocity = mix(wind, it.velocity, exp(-3 * clock.seconds));
        it.position += it.velocity * clock.seconds;
        it.position.y = max(it.position.y, 0.02);
        let away = it.position - BALL;
        it.position = BALL + away * max(1, BALL_RADIUS / max(length(away), 1e-3));
        it.left = max(it.left - clock.seconds, 0);
        particles[id.x] = it;
    }
    is_free[id.x] = u32(it.left == 0);
}

// PCG's output function, from 0 to 1.
fn random(state: ptr<function, u32>) -> f32 {
    *state = *state * 747796405u + 2891336453u;
    let word = ((*state >> ((*state >> 28) + 4)) ^ *state) * 277803737u;
    return f32((word >> 22) ^ word) / 4294967296.0;
}

@compute @workgroup_size(64) fn emit(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= emitter.count { return; }
    let slot = atomicSub(&free_count, 1) - 1;
    if slot < 0 { return; }
    var state = emitter.seed * 2654435761u + id.x * 40503u;
    let height = random(&state) * 2 - 1;
    let angle = random(&state) * 6.2831853;
    let outward = vec3f(vec2f(cos(angle), sin(angle)) * sqrt(1 - height * height), height);
    let speed = 0.5 + pow(random(&state), 5) * 3.5;
    let lifetime = 1.5 + random(&state) * 2;
    let position = mix(emitter.start, emitter.end, random(&state)) + outward * 0.05;
    particles[free[slot]] = Particle(position, lifetime, outward * speed, lifetime, emitter.color);
}
