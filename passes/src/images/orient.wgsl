import package::load::load;

struct Settings {
    reverses: vec2u,
    transposes: u32,
}

@group(0) @binding(1) var src: texture_2d<f32>;
@group(0) @binding(2) var<uniform> settings: Settings;

fn shade(texel: vec2i, dst_size: vec2u) -> vec4f {
    let forwards = select(texel, texel.yx, settings.transposes != 0u);
    let backwards = vec2i(textureDimensions(src)) - 1 - forwards;
    return load(src, select(forwards, backwards, settings.reverses != vec2u(0)));
}
