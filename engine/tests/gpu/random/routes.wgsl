// What the routes of `routes.rs` draw and dispatch with. Each texel is one word, as four bytes.

// A texel is multiplied by `gain`, so that a draw which should be hidden shows if it isn't.
struct Coat { gain: f32, depth: f32 }

@group(0) @binding(0) var<uniform> coat: Coat;
@group(0) @binding(1) var src: texture_2d<f32>;
@group(0) @binding(2) var line: texture_1d<f32>;
@group(0) @binding(3) var wrapping: sampler;
@group(0) @binding(4) var dst: texture_storage_2d<rgba8unorm, write>;

@vertex
fn cover(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(f32(index & 1u), f32(index >> 1u)) * 4.0 - 1.0, coat.depth, 1.0);
}

@fragment
fn load(@builtin(position) at: vec4f) -> @location(0) vec4f {
    return textureLoad(src, vec2u(at.xy), 0) * coat.gain;
}

// It is outside the texture along both axes, and comes back only if x repeats and y is mirrored.
@fragment
fn sample(@builtin(position) at: vec4f) -> @location(0) vec4f {
    let place = at.xy / vec2f(textureDimensions(src));
    return textureSampleLevel(src, wrapping, vec2f(place.x + 1.0, -place.y), 5.0);
}

@compute @workgroup_size(64)
fn fold(@builtin(global_invocation_id) id: vec3u) {
    textureStore(dst, id.xy, textureLoad(line, id.y * 64u + id.x, 0));
}
