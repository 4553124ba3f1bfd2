struct Settings {
    colour: vec4f,
}

@group(0) @binding(1) var<uniform> settings: Settings;

fn shade(texel: vec2i, dst_size: vec2u) -> vec4f {
    return settings.colour;
}
