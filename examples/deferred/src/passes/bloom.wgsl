@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var bilinear: sampler;
@group(0) @binding(2) var result: texture_storage_2d<rgba16float, write>;
@group(0) @binding(3) var detail: texture_2d<f32>;

// The share of each level's light that comes from the coarser ones.
const SPREAD = 0.52;

// A 3×3 tent over the source, about a texel of the result.
fn tent(texel: vec2u) -> vec3f {
    let uv = (vec2f(texel) + 0.5) / vec2f(textureDimensions(result));
    let step = 1.0 / vec2f(textureDimensions(source));
    var sum = vec3f(0.0);
    for (var index = 0; index < 9; index++) {
        let offset = vec2f(vec2i(index % 3, index / 3) - 1);
        let weight = (2.0 - abs(offset.x)) * (2.0 - abs(offset.y));
        sum += textureSampleLevel(source, bilinear, uv + offset * step, 0.0).rgb * weight;
    }
    return sum / 16.0;
}

@compute @workgroup_size(8, 8)
fn shrink(@builtin(global_invocation_id) id: vec3u) {
    if all(id.xy < textureDimensions(result)) {
        textureStore(result, id.xy, vec4f(tent(id.xy), 1.0));
    }
}

@compute @workgroup_size(8, 8)
fn grow(@builtin(global_invocation_id) id: vec3u) {
    if all(id.xy < textureDimensions(result)) {
        let light = mix(textureLoad(detail, id.xy, 0).rgb, tent(id.xy), SPREAD);
        textureStore(result, id.xy, vec4f(light, 1.0));
    }
}
