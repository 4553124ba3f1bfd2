import package::load::{load_first, load_second};

// A `BlendMode`.
override mode: u32;

struct Settings {
    opacity: f32,
}

@group(0) @binding(1) var top: texture_2d<f32>;
@group(0) @binding(2) var bottom: texture_2d<f32>;
@group(0) @binding(3) var<uniform> settings: Settings;

fn combine(t: vec3f, b: vec3f) -> vec3f {
    switch mode {
        case 1u: { return b + t; }
        case 2u: { return b - t; }
        case 3u: { return b * t; }
        case 4u: { return b + t - b * t; }
        case 5u: { return select(1.0 - 2.0 * (1.0 - b) * (1.0 - t), 2.0 * b * t, b < vec3f(0.5)); }
        case 6u: { return min(b, t); }
        case 7u: { return max(b, t); }
        case 8u: { return abs(b - t); }
        default: { return t; }
    }
}

fn shade(texel: vec2i, dst_size: vec2u) -> vec4f {
    let above = load_first(top, texel);
    let below = load_second(bottom, texel);
    return mix(below, vec4f(combine(above.rgb, below.rgb), above.a), settings.opacity);
}
