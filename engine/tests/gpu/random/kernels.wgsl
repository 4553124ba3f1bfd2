// `model.rs` does the same on the CPU. `spawn.rs` adds what depends on formats.

@group(0) @binding(0) var<uniform> salt: u32;
@group(0) @binding(1) var<storage, read> src: array<u32>;
@group(0) @binding(2) var<storage, read_write> dst: array<u32>;
@group(1) @binding(0) var src_texels: texture_2d<u32>;


// Reads far from where it writes, so that a race between passes shows.
fn mirrored(index: u32, len: u32) -> u32 {
    return len - 1u - index % len;
}

fn from_buffer(index: u32) -> u32 {
    let len = arrayLength(&src);
    return select(src[mirrored(index, len)], 7u, len == 0u) * 1664525u + salt + index;
}

fn from_texture(index: u32) -> u32 {
    let size = textureDimensions(src_texels);
    let at = mirrored(index, size.x * size.y);
    return decode(textureLoad(src_texels, vec2u(at % size.x, at / size.x), 0)) * 1664525u + salt + index;
}

fn to_texture(index: u32, value: u32) {
    let size = textureDimensions(dst_texels);
    if index < size.x * size.y {
        textureStore(dst_texels, vec2u(index % size.x, index / size.x), encode(value));
    }
}

@compute @workgroup_size(64)
fn buffer_to_buffer(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&dst) { dst[id.x] = from_buffer(id.x); }
}

@compute @workgroup_size(64)
fn texture_to_buffer(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&dst) { dst[id.x] = from_texture(id.x); }
}

@compute @workgroup_size(64)
fn buffer_to_texture(@builtin(global_invocation_id) id: vec3u) {
    to_texture(id.x, from_buffer(id.x));
}

@compute @workgroup_size(64)
fn texture_to_texture(@builtin(global_invocation_id) id: vec3u) {
    to_texture(id.x, from_texture(id.x));
}

@compute @workgroup_size(64)
fn stir(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&dst) { dst[id.x] = dst[id.x] * 3u + salt; }
}

// Writes counts for an indirect dispatch: up to `salt` of whatever it counts.
@compute @workgroup_size(1)
fn count() {
    dst[0] = src[0] % salt;
    dst[1] = 1u;
    dst[2] = 1u;
}
