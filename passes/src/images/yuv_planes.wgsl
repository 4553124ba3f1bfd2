import package::bilinear::quad_around;
import package::load::load;
import package::yuv::{convert, settings, siting, subsampling};

@group(0) @binding(2) var y: texture_2d<f32>;
@group(0) @binding(3) var u: texture_2d<f32>;
@group(0) @binding(4) var v: texture_2d<f32>;
@group(0) @binding(5) var nearest: sampler;

fn shade(texel: vec2i, dst_size: vec2u) -> vec4f {
    let ratio = subsampling(textureDimensions(y), textureDimensions(u));
    let quad = quad_around((vec2f(texel) - siting(ratio)) / ratio, textureDimensions(u));
    let blues = textureGather(0, u, nearest, quad.uv);
    var reds: vec4f;
    if settings.is_interleaved != 0u {
        reds = textureGather(1, v, nearest, quad.uv);
    } else {
        reds = textureGather(0, v, nearest, quad.uv);
    }
    return convert(vec4f(load(y, texel).r, dot(blues, quad.weights), dot(reds, quad.weights), 1.0));
}
