import package::load::load;

struct Settings {
    // Of the row itself, and of those one and two away.
    weights: vec3f,
}

@group(0) @binding(1) var top: texture_2d<f32>;
@group(0) @binding(2) var bottom: texture_2d<f32>;
@group(0) @binding(3) var<uniform> settings: Settings;

fn softened(picture: texture_2d<f32>, texel: vec2i) -> vec4f {
    var sum = settings.weights[0] * load(picture, texel);
    for (var away = 1; away < 3; away++) {
        if settings.weights[away] != 0.0 {
            sum += settings.weights[away] * (load(picture, texel - vec2i(0, away)) + load(picture, texel + vec2i(0, away)));
        }
    }
    return sum;
}

fn shade(texel: vec2i, dst_size: vec2u) -> vec4f {
    if (texel.y & 1) == 0 {
        return softened(top, texel);
    }
    return softened(bottom, texel);
}
