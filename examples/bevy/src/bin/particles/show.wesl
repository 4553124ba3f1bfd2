import bevy_render::view::View;
import super::particle::Particle;

@group(0) @binding(0) var<uniform> view: View;
@group(0) @binding(1) var<storage, read> particles: array<Particle>;
@group(0) @binding(2) var<storage, read_write> is_seen: array<u32>;
@group(0) @binding(3) var<storage, read> order: array<u32>;
@group(0) @binding(4) var<storage, read_write> keys: array<f32>;
@group(0) @binding(5) var<uniform> radius: f32;

const LARGEST_RADIUS = 0.2;

@compute @workgroup_size(256) fn cull(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&particles) { return; }
    var is_inside = particles[id.x].left > 0;
    // The sixth side is the far one, which is at infinity.
    for (var side = 0; side < 5; side++) {
        is_inside &= dot(view.frustum[side], vec4f(particles[id.x].position, 1)) > -LARGEST_RADIUS;
    }
    is_seen[id.x] = u32(is_inside);
}

// The camera looks down -z, so the farthest come first. The sort ignores keys past the count.
@compute @workgroup_size(256) fn measure(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&keys) { return; }
    keys[id.x] = (view.view_from_world * vec4f(particles[order[id.x]].position, 1)).z;
}

struct Corner {
    @builtin(position) position: vec4f,
    @location(0) offset: vec2f,
    @location(1) @interpolate(flat) color: vec4f,
}

@vertex fn vertex(@builtin(vertex_index) corner: u32, @builtin(instance_index) instance: u32) -> Corner {
    let it = particles[order[instance]];
    let offset = vec2f(vec2u(corner & 1, corner >> 1)) * 2 - 1;
    let center = view.view_from_world * vec4f(it.position, 1);
    // It starts white hot, cools to its colour, and ends as dark smoke.
    let youth = it.left / it.lifetime;
    let light = it.color * (0.1 + 3.5 * youth * youth) + 6 * pow(youth, 24);
    let alpha = 0.16 * smoothstep(0, 0.4, youth);
    return Corner(view.clip_from_view * (center + vec4f(offset * radius, 0, 0)), offset, vec4f(light, 1) * alpha);
}

@fragment fn fragment(corner: Corner) -> @location(0) vec4f {
    return corner.color * saturate(1 - dot(corner.offset, corner.offset));
}
