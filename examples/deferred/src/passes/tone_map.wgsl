struct Look {
    exposure: f32,
    bloom_share: f32,
    vignette: f32,
}

@group(0) @binding(0) var<uniform> look: Look;
@group(0) @binding(1) var light: texture_2d<f32>;
@group(0) @binding(2) var bloom: texture_2d<f32>;
@group(0) @binding(3) var bilinear: sampler;
@group(0) @binding(4) var picture: texture_storage_2d<rgba8unorm, write>;

// Narkowicz's fit of the ACES curve.
fn filmic(x: vec3f) -> vec3f {
    return saturate(x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14));
}

fn srgb(linear: vec3f) -> vec3f {
    let curve = 1.055 * pow(linear, vec3f(1.0 / 2.4)) - 0.055;
    return select(curve, linear * 12.92, linear <= vec3f(0.0031308));
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let size = textureDimensions(picture);
    if any(id.xy >= size) {
        return;
    }
    let uv = (vec2f(id.xy) + 0.5) / vec2f(size);
    let spread = textureSampleLevel(bloom, bilinear, uv, 0.0).rgb;
    let total = mix(textureLoad(light, id.xy, 0).rgb, spread, look.bloom_share);
    let exposure = look.exposure * (1.0 - look.vignette * dot(uv - 0.5, uv - 0.5));
    // Half a step of dither hides the bands in the sky.
    let dither = (fract(dot(vec2f(id.xy), vec2f(0.7548777, 0.5698403))) - 0.5) / 255.0;
    textureStore(picture, id.xy, vec4f(srgb(filmic(total * exposure)) + dither, 1.0));
}
