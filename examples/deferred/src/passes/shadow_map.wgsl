@group(1) @binding(1) var shadow_map: texture_depth_2d;
@group(1) @binding(2) var comparison: sampler_comparison;

const SHADOW_TAPS = 8u;
const SHADOW_BLUR_TEXELS = 1.5;

// Percentage-closer filtering, from a little off the surface so that it can't shade itself.
fn sunlight_at(position: vec3f, normal: vec3f, turns: f32) -> f32 {
    let blur = SHADOW_BLUR_TEXELS / f32(textureDimensions(shadow_map).x);
    let lifted = position + normal * sun.shadow_width * blur;
    let clip = sun.shadow_from_world * vec4f(lifted, 1.0);
    if any(abs(clip.xy) > vec2f(1.0)) {
        return 1.0;
    }
    var passed = 0.0;
    for (var tap = 0u; tap < SHADOW_TAPS; tap++) {
        let uv = uv_from_clip(clip) + disc_point(tap, SHADOW_TAPS, turns) * blur;
        passed += textureSampleCompareLevel(shadow_map, comparison, uv, saturate(clip.z));
    }
    return passed / f32(SHADOW_TAPS);
}
