// Into high dynamic range, and out of it again.

struct Params {
    // For `expand`, how bright white becomes. For `tone_map`, how much bloom is added.
    strength: f32,
}

@group(0) @binding(0) var src: texture_2d<f32>;
@group(0) @binding(1) var bloom: texture_2d<f32>;
@group(0) @binding(2) var bilinear: sampler;
@group(0) @binding(3) var<storage, read> exposure: f32;
@group(0) @binding(4) var scene: texture_storage_2d<rgba16float, write>;
@group(0) @binding(5) var display: texture_storage_2d<rgba8unorm, write>;
@group(0) @binding(6) var<uniform> params: Params;

// A camera clips its highlights, so guess how bright they were.
@compute @workgroup_size(8, 8)
fn expand(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= textureDimensions(scene)) { return; }
    let colour = textureLoad(src, id.xy, 0);
    let highlight = smoothstep(0.55, 1.0, max(max(colour.r, colour.g), colour.b));
    textureStore(scene, id.xy, vec4f(colour.rgb * mix(1.0, params.strength, highlight * highlight), colour.a));
}

// Krzysztof Narkowicz's fit of the ACES curve.
fn filmic(light: vec3f) -> vec3f {
    return saturate(light * (2.51 * light + 0.03) / (light * (2.43 * light + 0.59) + 0.14));
}

fn to_srgb(light: vec3f) -> vec3f {
    return select(1.055 * pow(light, vec3f(1.0 / 2.4)) - 0.055, light * 12.92, light <= vec3f(0.0031308));
}

@compute @workgroup_size(8, 8)
fn tone_map(@builtin(global_invocation_id) id: vec3u) {
    let size = textureDimensions(display);
    if any(id.xy >= size) { return; }
    let colour = textureLoad(src, id.xy, 0);
    let glow = textureSampleLevel(bloom, bilinear, (vec2f(id.xy) + 0.5) / vec2f(size), 0.0).rgb;
    let light = (colour.rgb + glow * params.strength) * exposure;
    textureStore(display, id.xy, vec4f(to_srgb(filmic(light)), colour.a));
}
