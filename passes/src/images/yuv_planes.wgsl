import package::bilinear::quad_around;
import package::load::load;
import package::yuv::{as_stored, convert, settings, siting, subsampling};

@group(0) @binding(2) var y: texture_2d<f32>;
@group(0) @binding(3) var u: texture_2d<f32>;
@group(0) @binding(4) var v: texture_2d<f32>;
@group(0) @binding(5) var nearest: sampler;

// `texels` are one channel of four texels.
fn interpolate(source: u32, texels: vec4f, weights: vec4f) -> f32 {
    return dot(vec4f(as_stored(source, texels).rgb, as_stored(source, texels.wwww).r), weights);
}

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
    let chroma = vec2f(interpolate(1u, blues, quad.weights), interpolate(2u, reds, quad.weights));
    return convert(vec4f(as_stored(0u, load(y, texel)).r, chroma, 1.0));
}
