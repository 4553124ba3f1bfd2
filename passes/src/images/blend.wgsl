import package::load::{load_first, load_second};

// A `BlendMode`.
override mode: u32;
// Of the destination. It is 0 for floats.
override greatest_code: f32;

struct Settings {
    opacity: f32,
}

@group(0) @binding(1) var top: texture_2d<f32>;
@group(0) @binding(2) var bottom: texture_2d<f32>;
@group(0) @binding(3) var<uniform> settings: Settings;

const NONE = vec3f(0.0);
const ALL = vec3f(1.0);

// The code that video takes for no colour is a little above a half.
fn middle() -> f32 {
    return select(0.5 + 0.5 / max(greatest_code, 1.0), 0.5, greatest_code == 0.0);
}

fn overlaid(chooser: vec3f, other: vec3f) -> vec3f {
    return select(1.0 - 2.0 * (1.0 - chooser) * (1.0 - other), 2.0 * chooser * other, chooser < vec3f(0.5));
}

// At most 1, which is also what a divisor of 0 or less gives.
fn ratio(over: vec3f, under: vec3f) -> vec3f {
    return select(ALL, min(over / under, ALL), under > NONE);
}

fn of_codes(t: vec3f, b: vec3f) -> vec3f {
    let white = select(greatest_code, 65535.0, greatest_code == 0.0);
    let x = vec3u(round(saturate(t) * white));
    let y = vec3u(round(saturate(b) * white));
    return vec3f(select(select(x ^ y, x | y, mode == 38u), x & y, mode == 37u)) / white;
}

fn combine(t: vec3f, b: vec3f) -> vec3f {
    let mid = middle();
    switch mode {
        case 1u: { return b + t; }
        case 2u: { return b - t; }
        case 3u: { return b * t; }
        case 4u: { return b + t - b * t; }
        case 5u: { return overlaid(b, t); }
        case 6u: { return min(b, t); }
        case 7u: { return max(b, t); }
        case 8u: { return abs(b - t); }
        case 9u: { return 0.5 * (b + t); }
        case 10u: { return sqrt(max(b, NONE) * max(t, NONE)); }
        case 11u: { return select(2.0 * b * t / (b + t), NONE, b + t == NONE); }
        case 12u: { return 0.5 - 0.25 * (cos(radians(180.0) * b) + cos(radians(180.0) * t)); }
        case 13u: { return b + t - mid; }
        case 14u: { return b - t + mid; }
        case 15u: { return 4.0 * (b - mid) * t / mid + mid; }
        case 16u: { return ratio(b, t); }
        case 17u: { return ratio(t, 1.0 - b); }
        case 18u: { return 1.0 - ratio(1.0 - t, b); }
        case 19u: { return ratio(b * b, 1.0 - t); }
        case 20u: { return ratio(t * t, 1.0 - b); }
        case 21u: { return 1.0 - ratio((1.0 - b) * (1.0 - b), t); }
        case 22u: { return 1.0 - ratio((1.0 - t) * (1.0 - t), b); }
        case 23u: { return overlaid(t, b); }
        case 24u: { return b * b + 2.0 * t * b * (1.0 - b); }
        case 25u: { return select(ratio(t, 1.0 - 2.0 * (b - mid)), 1.0 - ratio(1.0 - t, 2.0 * b), b < vec3f(0.5)); }
        case 26u: { return t + 2.0 * b - 1.0; }
        case 27u: { return select(max(b, 2.0 * (t - mid)), min(b, 2.0 * t), t < vec3f(0.5)); }
        case 28u: { return select(ratio(t, 2.0 - 2.0 * b), min(2.0 * b * t, ALL), b <= vec3f(0.5)); }
        // Codes that add up to white may fall just short of it as floats.
        case 29u: { return step(vec3f(1.0 - 1e-6), b + t); }
        case 30u: { return b + t - 2.0 * b * t; }
        case 31u: { return 1.0 - abs(1.0 - b - t); }
        case 32u: { return abs(1.0 - b - t); }
        case 33u: { return 1.0 - abs(b - t); }
        case 34u: { return select(ratio(abs(b - t), select(t, 1.0 - t, b > t)), NONE, b == t); }
        case 35u: { return 1.0 - b - t; }
        case 36u: { return 2.0 - b - t; }
        case 37u, 38u, 39u: { return of_codes(t, b); }
        default: { return t; }
    }
}

fn shade(texel: vec2i, dst_size: vec2u) -> vec4f {
    let above = load_first(top, texel);
    let below = load_second(bottom, texel);
    return mix(below, vec4f(combine(above.rgb, below.rgb), above.a), settings.opacity);
}
