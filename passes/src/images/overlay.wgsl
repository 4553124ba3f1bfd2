import package::load::{load, load_first};

struct Settings {
    position: vec2i,
    opacity: f32,
    is_premultiplied: u32,
}

@group(0) @binding(1) var top: texture_2d<f32>;
@group(0) @binding(2) var bottom: texture_2d<f32>;
@group(0) @binding(3) var<uniform> settings: Settings;

fn shade(texel: vec2i, dst_size: vec2u) -> vec4f {
    let in_top = texel - settings.position;
    let is_covered = all(vec2u(in_top) < textureDimensions(top));
    let above = select(vec4f(0.0), load(top, in_top), is_covered);
    let below = load_first(bottom, texel);

    let cover = above.a * settings.opacity;
    let alpha = cover + below.a * (1.0 - cover);
    let premultiplied = above.rgb * settings.opacity + below.rgb * (1.0 - cover);
    let straight = mix(below.rgb, above.rgb, cover / max(alpha, 1e-30));
    return vec4f(select(straight, premultiplied, settings.is_premultiplied != 0u), alpha);
}
