// The host and Heddle both run these. Each step reads one buffer or texture of 16×16 numbers, and
// writes another with `value * 3 + 1`, which keeps a trace of every step before it.

const SIDE = 16u;

@group(0) @binding(0) var<storage, read> from_buffer: array<u32>;
@group(0) @binding(1) var from_texture: texture_2d<u32>;
@group(0) @binding(2) var<storage, read_write> to_buffer: array<u32>;
@group(0) @binding(3) var to_texture: texture_storage_2d<r32uint, write>;

fn next(value: u32) -> u32 {
    return value * 3u + 1u;
}

@compute @workgroup_size(SIDE, SIDE)
fn buffer_to_buffer(@builtin(local_invocation_index) index: u32) {
    to_buffer[index] = next(from_buffer[index]);
}

@compute @workgroup_size(SIDE, SIDE)
fn buffer_to_texture(@builtin(local_invocation_id) id: vec3u) {
    textureStore(to_texture, id.xy, vec4u(next(from_buffer[id.y * SIDE + id.x])));
}

@compute @workgroup_size(SIDE, SIDE)
fn texture_to_buffer(@builtin(local_invocation_id) id: vec3u) {
    to_buffer[id.y * SIDE + id.x] = next(textureLoad(from_texture, id.xy, 0).x);
}

@compute @workgroup_size(SIDE, SIDE)
fn texture_to_texture(@builtin(local_invocation_id) id: vec3u) {
    textureStore(to_texture, id.xy, vec4u(next(textureLoad(from_texture, id.xy, 0).x)));
}

struct Point {
    @builtin(position) position: vec4f,
    @location(0) @interpolate(flat) value: u32,
}

// Draws have a point for each texel.
fn point(index: u32, value: u32) -> Point {
    let share = (vec2f(vec2u(index % SIDE, index / SIDE)) + 0.5) / f32(SIDE);
    return Point(vec4f(2.0 * share.x - 1.0, 1.0 - 2.0 * share.y, 0.0, 1.0), value);
}

@vertex
fn from_vertices(@builtin(vertex_index) index: u32, @location(0) value: u32) -> Point {
    return point(index, value);
}

@vertex
fn from_texels(@builtin(vertex_index) index: u32) -> Point {
    return point(index, textureLoad(from_texture, vec2u(index % SIDE, index / SIDE), 0).x);
}

@fragment
fn fragment(in: Point) -> @location(0) u32 {
    return next(in.value);
}
