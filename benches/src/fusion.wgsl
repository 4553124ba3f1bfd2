// The six passes of `fusion.rs` as one kernel, written by hand for their settings. It rounds nothing on the way.

struct Settings { rows: mat3x4f, back: mat3x4f, opacity: f32, exposure: f32, vignette: f32 }

@group(0) @binding(0) var src: texture_2d<f32>;
@group(0) @binding(1) var tint: texture_2d<f32>;
@group(0) @binding(2) var dst: texture_storage_2d<rgba16float, write>;
@group(0) @binding(3) var<uniform> settings: Settings;

fn shade(texel: vec2u, size: vec2u, above: vec4f) -> vec4f {
    let light = textureLoad(src, texel, 0);
    let tinted = mix(light, vec4f(light.rgb * above.rgb, above.a), settings.opacity);
    let from_centre = (vec2f(texel) + 0.5) / vec2f(size) - 0.5;
    let x = tinted.rgb * settings.exposure * (1.0 - 2.0 * settings.vignette * dot(from_centre, from_centre));
    let mapped = saturate(x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14));
    let encoded = select(1.055 * pow(mapped, vec3f(1.0 / 2.4)) - 0.055, mapped * 12.92, mapped <= vec3f(0.0031308));
    let decoded = vec4f(vec4f(vec4f(encoded, 1.0) * settings.rows, 1.0) * settings.back, tinted.a);
    let screened = mix(decoded, vec4f(decoded.rgb + above.rgb - decoded.rgb * above.rgb, above.a), settings.opacity);
    return mix(screened, vec4f(min(screened.rgb, above.rgb), above.a), settings.opacity);
}

@compute @workgroup_size(8, 16)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) local: vec3u) {
    let size = textureDimensions(dst);
    let above = textureLoad(tint, vec2u(), 0);
    let first = group.xy * vec2u(32, 16) + local.xy;
    let colours = array(
        shade(first, size, above), shade(first + vec2u(8, 0), size, above),
        shade(first + vec2u(16, 0), size, above), shade(first + vec2u(24, 0), size, above));
    for (var index = 0u; index < 4u; index++) {
        let texel = first + vec2u(8u * index, 0u);
        if all(texel < size) { textureStore(dst, texel, colours[index]); }
    }
}
