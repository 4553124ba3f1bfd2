import package::srgb::{from_srgb, to_srgb};

// A bit for each texture that is sRGB: the destination, and then the sources in order.
override srgb_views: u32;

struct Settings {
    // For each output: its weights of the three inputs, and a constant.
    rows: mat3x4f,
    is_cosited: u32,
    // Whether V is the second channel of U's texture.
    is_interleaved: u32,
}

@group(0) @binding(1) var<uniform> settings: Settings;

fn whole_codes(values: vec3f) -> vec3f {
    return round(saturate(values) * 255.0) / 255.0;
}

// Video is encoded already, so this undoes the decoding that comes with reading an sRGB texture.
fn as_stored(source: u32, texel: vec4f) -> vec4f {
    if (srgb_views & (2u << source)) == 0u { return texel; }
    return vec4f(whole_codes(to_srgb(texel.rgb)), texel.a);
}

// Gives what to store. An sRGB destination encodes that, so it gets the result decoded.
fn convert(colour: vec4f) -> vec4f {
    let result = vec4f(colour.rgb, 1.0) * settings.rows;
    if (srgb_views & 1u) == 0u { return vec4f(result, colour.a); }
    return vec4f(from_srgb(whole_codes(result)), colour.a);
}

// How many luma texels there are to a chroma sample.
fn subsampling(luma_size: vec2u, chroma_size: vec2u) -> vec2f {
    // The margin keeps an inexact division from rounding a whole ratio up.
    return ceil((vec2f(luma_size) - 0.5) / vec2f(chroma_size));
}

// Where the first chroma sample is, in luma texels from the centre of the first.
fn siting(subsampling: vec2f) -> vec2f {
    return (subsampling - 1.0) * vec2f(select(0.5, 0.0, settings.is_cosited != 0u), 0.5);
}
