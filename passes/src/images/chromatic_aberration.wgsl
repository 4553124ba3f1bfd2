import package::bilinear::quad_around;
import package::load::load;

struct Settings {
    amount: vec2f,
}

@group(0) @binding(1) var src: texture_2d<f32>;
@group(0) @binding(2) var nearest: sampler;
@group(0) @binding(3) var<uniform> settings: Settings;

fn shade(texel: vec2i, dst_size: vec2u) -> vec4f {
    let size = textureDimensions(src);
    let shift = (vec2f(texel) + 0.5 - 0.5 * vec2f(size)) * settings.amount;
    let inner = quad_around(vec2f(texel) - shift, size);
    let outer = quad_around(vec2f(texel) + shift, size);
    let red = dot(textureGather(0, src, nearest, inner.uv), inner.weights);
    let blue = dot(textureGather(2, src, nearest, outer.uv), outer.weights);
    let here = load(src, texel);
    return vec4f(red, here.g, blue, here.a);
}
