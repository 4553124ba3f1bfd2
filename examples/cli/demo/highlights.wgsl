// A camera clips its highlights, so guess how bright they were.

struct Params {
    // How bright white becomes.
    strength: f32,
}

@group(0) @binding(0) var src: texture_2d<f32>;
@group(0) @binding(1) var dst: texture_storage_2d<rgba16float, write>;
@group(0) @binding(2) var<uniform> params: Params;

@compute @workgroup_size(8, 8)
fn expand(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= textureDimensions(dst)) { return; }
    let colour = textureLoad(src, id.xy, 0);
    let highlight = smoothstep(0.55, 1.0, max(max(colour.r, colour.g), colour.b));
    textureStore(dst, id.xy, vec4f(colour.rgb * mix(1.0, params.strength, highlight * highlight), colour.a));
}
