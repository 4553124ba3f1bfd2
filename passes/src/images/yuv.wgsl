struct Settings {
    // For each output: its weights of the three inputs, and a constant.
    rows: mat3x4f,
    is_cosited: u32,
    // Whether V is the second channel of U's texture.
    is_interleaved: u32,
}

@group(0) @binding(1) var<uniform> settings: Settings;

fn convert(colour: vec4f) -> vec4f {
    return vec4f(vec4f(colour.rgb, 1.0) * settings.rows, colour.a);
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
