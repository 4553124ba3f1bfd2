// A bloom pyramid: shrink and blur each level, then add the levels up from the smallest.

struct Params {
    // `shrink` keeps only the light above this.
    threshold: f32,
}

@group(0) @binding(0) var src: texture_2d<f32>;
@group(0) @binding(1) var smaller: texture_2d<f32>;
@group(0) @binding(2) var bilinear: sampler;
@group(0) @binding(3) var dst: texture_storage_2d<rgba16float, write>;
@group(0) @binding(4) var<uniform> params: Params;

// Samples at an offset, in texels of `dst`, from the centre of one of its texels.
fn tap(picture: texture_2d<f32>, texel: vec2u, offset: vec2f) -> vec3f {
    let uv = (vec2f(texel) + 0.5 + offset) / vec2f(textureDimensions(dst));
    return textureSampleLevel(picture, bilinear, uv, 0.0).rgb;
}

fn four_taps(picture: texture_2d<f32>, texel: vec2u, reach: f32) -> vec3f {
    return (tap(picture, texel, vec2f(-reach, -reach)) + tap(picture, texel, vec2f(reach, -reach))
        + tap(picture, texel, vec2f(-reach, reach)) + tap(picture, texel, vec2f(reach, reach))) / 4.0;
}

fn store(texel: vec2u, colour: vec3f) {
    if all(texel < textureDimensions(dst)) {
        textureStore(dst, texel, vec4f(colour, 1.0));
    }
}

fn blur(texel: vec2u, direction: vec2f) {
    const sigma = 1.6;
    var sum = vec4f(0.0);
    for (var step = -4.0; step <= 4.0; step += 1.0) {
        sum += vec4f(tap(src, texel, direction * step), 1.0) * exp(-step * step / (2.0 * sigma * sigma));
    }
    store(texel, sum.rgb / sum.a);
}

@compute @workgroup_size(8, 8)
fn shrink(@builtin(global_invocation_id) id: vec3u) {
    let colour = four_taps(src, id.xy, 0.5);
    let brightest = max(max(colour.r, colour.g), max(colour.b, 1e-6));
    store(id.xy, colour * max(brightest - params.threshold, 0.0) / brightest);
}

@compute @workgroup_size(8, 8)
fn blur_x(@builtin(global_invocation_id) id: vec3u) {
    blur(id.xy, vec2f(1.0, 0.0));
}

@compute @workgroup_size(8, 8)
fn blur_y(@builtin(global_invocation_id) id: vec3u) {
    blur(id.xy, vec2f(0.0, 1.0));
}

@compute @workgroup_size(8, 8)
fn add_smaller(@builtin(global_invocation_id) id: vec3u) {
    store(id.xy, tap(src, id.xy, vec2f(0.0)) + four_taps(smaller, id.xy, 1.0));
}
