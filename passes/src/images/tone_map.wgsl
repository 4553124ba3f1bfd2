import package::load::load_first;
import package::srgb::{from_srgb, to_srgb};

// The destination's format. If it is neither of the first two, it holds plain normalized codes.
override holds_floats: bool;
override is_srgb: bool;
override greatest_code: f32;

// A `ToneCurve`.
override which_curve: u32;
override is_measured: bool;
// Whether to store sRGB values in a float format, and in a plain normalized one.
override encodes_floats: bool;
override encodes_codes: bool;
override dithers: bool;

struct Settings {
    exposure: f32,
    vignette: f32,
}

@group(0) @binding(1) var src: texture_2d<f32>;
@group(0) @binding(2) var<storage, read> exposure: f32;
@group(0) @binding(3) var<uniform> settings: Settings;

// Every curve is white by here, and its square is finite.
const BRIGHTEST = 1e9;

fn hable(x: vec3f) -> vec3f {
    // The usual form ends by subtracting 1/15, which cancels badly in the shadows.
    return x * (0.14 * x + 1.0 / 60.0) / (x * (0.15 * x + 0.5) + 0.06);
}

fn curve(x: vec3f) -> vec3f {
    switch which_curve {
        case 1u: { return x / (1.0 + x); }
        case 2u: { return hable(x) / hable(vec3f(11.2)); }
        case 3u: { return x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14); }
        default: { return x; }
    }
}

// What to store for this light.
fn encode(light: vec3f, texel: vec2i) -> vec3f {
    // The R2 sequence spreads its values evenly over any small area.
    let spread = fract(dot(vec2f(texel), vec2f(0.7548777, 0.5698403))) - 0.5;
    let noise = select(0.0, spread / greatest_code, dithers);
    if !is_srgb && select(encodes_codes, encodes_floats, holds_floats) {
        return to_srgb(light) + noise;
    }
    if dithers && (is_srgb || holds_floats) {
        // It is encoded later, and the noise must have the right size then.
        return from_srgb(saturate(to_srgb(light) + noise));
    }
    return light + noise;
}

fn shade(texel: vec2i, dst_size: vec2u) -> vec4f {
    let colour = load_first(src, texel);
    let from_centre = (vec2f(texel) + 0.5) / vec2f(dst_size) - 0.5;
    let falloff = 1.0 - 2.0 * settings.vignette * dot(from_centre, from_centre);
    let gain = settings.exposure * select(1.0, exposure, is_measured) * falloff;
    let mapped = saturate(curve(clamp(colour.rgb * gain, vec3f(0.0), vec3f(BRIGHTEST))));
    return vec4f(encode(mapped, texel), colour.a);
}
