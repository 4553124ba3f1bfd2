import package::load::load;

struct Settings {
    // A `ToneCurve`.
    curve: u32,
    exposure: f32,
    is_measured: u32,
    vignette: f32,
    encodes_srgb: u32,
    dither: f32,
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
    switch settings.curve {
        case 1u: { return x / (1.0 + x); }
        case 2u: { return hable(x) / hable(vec3f(11.2)); }
        case 3u: { return x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14); }
        default: { return x; }
    }
}

fn to_srgb(light: vec3f) -> vec3f {
    let curved = 1.055 * pow(light, vec3f(1.0 / 2.4)) - 0.055;
    return select(curved, light * 12.92, light <= vec3f(0.0031308));
}

fn shade(texel: vec2i, dst_size: vec2u) -> vec4f {
    let colour = load(src, texel);
    let from_centre = (vec2f(texel) + 0.5) / vec2f(dst_size) - 0.5;
    let falloff = 1.0 - 2.0 * settings.vignette * dot(from_centre, from_centre);
    let gain = settings.exposure * select(1.0, exposure, settings.is_measured != 0u) * falloff;
    let mapped = saturate(curve(clamp(colour.rgb * gain, vec3f(0.0), vec3f(BRIGHTEST))));
    let encoded = select(mapped, to_srgb(mapped), settings.encodes_srgb != 0u);
    // The R2 sequence spreads its values evenly over any small area.
    let noise = fract(dot(vec2f(texel), vec2f(0.7548777, 0.5698403))) - 0.5;
    return vec4f(encoded + noise * settings.dither, colour.a);
}
