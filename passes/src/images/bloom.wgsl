import package::halving::{Taps, taps_under};
import package::load::load;

struct Settings {
    threshold: f32,
    spread: f32,
    // The share of the glow that is added, and of the light that went into it that is taken away.
    added: f32,
    taken: f32,
}

@group(0) @binding(0) var dst: texture_storage_2d<rgba16float, write>;
@group(0) @binding(1) var src: texture_2d<f32>;
@group(0) @binding(2) var glow: texture_2d<f32>;
@group(0) @binding(3) var bilinear: sampler;
@group(0) @binding(4) var<uniform> settings: Settings;

// The levels are half floats, and one infinity or NaN among them would cover the whole picture.
const BRIGHTEST = 60000.0;

fn glowing_part(colour: vec3f) -> vec3f {
    let light = select(vec3f(0.0), min(colour, vec3f(BRIGHTEST)), colour > vec3f(0.0));
    let peak = max(max(light.r, light.g), max(light.b, 1e-20));
    return light * (max(peak - settings.threshold, 0.0) / peak);
}

fn glowing_row(x: Taps, y: u32) -> vec3f {
    return mat3x3f(
        glowing_part(textureLoad(src, vec2u(x.at[0], y), 0).rgb),
        glowing_part(textureLoad(src, vec2u(x.at[1], y), 0).rgb),
        glowing_part(textureLoad(src, vec2u(x.at[2], y), 0).rgb)) * x.weights;
}

fn centre(texel: vec2u) -> vec2f {
    return (vec2f(texel) + 0.5) / vec2f(textureDimensions(dst));
}

fn tent_row(picture: texture_2d<f32>, uv: vec2f) -> vec3f {
    let across = vec2f(1.0 / f32(textureDimensions(picture).x), 0.0);
    return 0.25 * textureSampleLevel(picture, bilinear, uv - across, 0.0).rgb
        + 0.5 * textureSampleLevel(picture, bilinear, uv, 0.0).rgb
        + 0.25 * textureSampleLevel(picture, bilinear, uv + across, 0.0).rgb;
}

// Nine bilinear samples, a texel of the picture apart.
fn tent(picture: texture_2d<f32>, uv: vec2f) -> vec3f {
    let down = vec2f(0.0, 1.0 / f32(textureDimensions(picture).y));
    return 0.25 * tent_row(picture, uv - down) + 0.5 * tent_row(picture, uv)
        + 0.25 * tent_row(picture, uv + down);
}

fn is_outside(texel: vec2u) -> bool {
    return any(texel >= textureDimensions(dst));
}

// This uses no sampler, since the source may be of a format that can't be filtered.
@compute @workgroup_size(16, 8)
fn extract(@builtin(global_invocation_id) id: vec3u) {
    if is_outside(id.xy) { return; }
    let x = taps_under(id.x, textureDimensions(src).x);
    let y = taps_under(id.y, textureDimensions(src).y);
    let rows = mat3x3f(glowing_row(x, y.at[0]), glowing_row(x, y.at[1]), glowing_row(x, y.at[2]));
    textureStore(dst, id.xy, vec4f(rows * y.weights, 1.0));
}

@compute @workgroup_size(16, 8)
fn shrink(@builtin(global_invocation_id) id: vec3u) {
    if is_outside(id.xy) { return; }
    textureStore(dst, id.xy, vec4f(tent(src, centre(id.xy)), 1.0));
}

@compute @workgroup_size(16, 8)
fn grow(@builtin(global_invocation_id) id: vec3u) {
    if is_outside(id.xy) { return; }
    let light = mix(textureLoad(src, id.xy, 0).rgb, tent(glow, centre(id.xy)), settings.spread);
    textureStore(dst, id.xy, vec4f(light, 1.0));
}

@compute @workgroup_size(16, 8)
fn combine(@builtin(global_invocation_id) id: vec3u) {
    if is_outside(id.xy) { return; }
    let colour = load(src, vec2i(id.xy));
    let uv = (vec2f(id.xy) + 0.5) / vec2f(textureDimensions(src));
    let added = settings.added * textureSampleLevel(glow, bilinear, uv, 0.0).rgb;
    let light = colour.rgb - settings.taken * glowing_part(colour.rgb) + added;
    textureStore(dst, id.xy, vec4f(light, colour.a));
}
