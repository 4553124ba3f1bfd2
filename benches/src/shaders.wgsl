// A particle effect of ordinary size: curl noise, a few attractors, and a floor. `SEED` comes first.

@group(0) @binding(0) var<storage, read_write> particles: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> mark: u32;

fn hash(cell: vec3i) -> vec3f {
    var v = bitcast<vec3u>(cell) * 1664525u + SEED;
    v += v.yzx * v.zxy;
    v ^= v >> vec3u(16u);
    v += v.yzx * v.zxy;
    return vec3f(v >> vec3u(8u)) / 8388608.0 - 1.0;
}

fn noise(at: vec3f) -> vec3f {
    let cell = vec3i(floor(at));
    let t = smoothstep(vec3f(0.0), vec3f(1.0), fract(at));
    let near = mix(mix(hash(cell), hash(cell + vec3i(1, 0, 0)), t.x), mix(hash(cell + vec3i(0, 1, 0)), hash(cell + vec3i(1, 1, 0)), t.x), t.y);
    let far = mix(mix(hash(cell + vec3i(0, 0, 1)), hash(cell + vec3i(1, 0, 1)), t.x), mix(hash(cell + vec3i(0, 1, 1)), hash(cell + 1), t.x), t.y);
    return mix(near, far, t.z);
}

fn curl(at: vec3f) -> vec3f {
    let here = noise(at);
    let dx = noise(at + vec3f(0.01, 0.0, 0.0)) - here;
    let dy = noise(at + vec3f(0.0, 0.01, 0.0)) - here;
    let dz = noise(at + vec3f(0.0, 0.0, 0.01)) - here;
    return vec3f(dy.z - dz.y, dz.x - dx.z, dx.y - dy.x) * 100.0;
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&particles) {
        return;
    }
    var particle = particles[id.x];
    var velocity = curl(particle.xyz + f32(id.x));
    for (var attractor = 0; attractor < 4; attractor++) {
        let towards = hash(vec3i(attractor)) * 10.0 - particle.xyz;
        velocity += towards / (1.0 + dot(towards, towards));
    }
    particle += vec4f(velocity, 1.0) * 0.016;
    particle.y = abs(particle.y);
    particles[id.x] = particle;
    if id.x == 0u {
        mark = SEED;
    }
}
