import bevy_render::view::View;

@group(0) @binding(0) var color: texture_2d<f32>;
@group(0) @binding(1) var depth: texture_depth_multisampled_2d;
@group(0) @binding(2) var<uniform> view: View;
@group(0) @binding(3) var dst: texture_storage_2d<rgba16float, write>;
@group(0) @binding(4) var<uniform> ink: f32;

const PAPER = vec3f(0.93, 0.86, 0.72);
const INK = vec3f(0.02, 0.015, 0.03);

fn depth_at(texel: vec2i, sample: i32) -> f32 {
    return textureLoad(depth, clamp(texel, vec2(0), vec2i(textureDimensions(depth)) - 1), sample);
}

// Across a flat face, depth is linear in the picture. So where it bends, there is an edge.
fn outline(texel: vec2i) -> f32 {
    let samples = i32(textureNumSamples(depth));
    let texel_angle = 2 / (view.clip_from_view[1][1] * view.viewport.w);
    var covered = 0.0;
    for (var sample = 0; sample < samples; sample++) {
        let here = depth_at(texel, sample);
        let across = depth_at(texel + vec2(1, 0), sample) + depth_at(texel - vec2(1, 0), sample);
        let down = depth_at(texel + vec2(0, 1), sample) + depth_at(texel - vec2(0, 1), sample);
        let bend = max(abs(across - 2 * here), abs(down - 2 * here)) / max(here, 1e-4);
        covered += smoothstep(0.35, 0.7, bend / texel_angle);
    }
    return covered / f32(samples);
}

// Diagonal strokes, which thicken as it gets darker.
fn strokes(along: f32, darkness: f32) -> f32 {
    return saturate((darkness * 0.55 - abs(fract(along / 7) - 0.5) * 2) * 4 + 0.5) * saturate(darkness * 6);
}

@compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= textureDimensions(dst)) { return; }
    let lit = textureLoad(color, id.xy, 0).rgb;
    let brightness = sqrt(dot(lit, vec3f(0.2126, 0.7152, 0.0722)));
    let at = vec2f(id.xy) + sin(vec2f(id.yx) * 0.045) * 1.2;
    let hatching = max(strokes(at.x + at.y, 1 - brightness / 0.55), strokes(at.x - at.y, 1 - brightness / 0.3));
    let wash = PAPER * mix(sqrt(lit), lit, 0.35);
    textureStore(dst, id.xy, vec4f(mix(wash, INK, ink * max(outline(vec2i(id.xy)), hatching * 0.7)), 1));
}
