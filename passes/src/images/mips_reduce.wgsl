// Reduces texels to their mean or to a bound, and makes a texel of the first level from `src`.

import package::alpha::weighted;
import package::halving::{Taps, taps_under};

const MEAN = 0u;
const MIN = 1u;

// A sampler needs one fetch in place of four, but can't weight by alpha. With this feature, every float
// format has filtering.
@if(PLAIN_MEAN && FLOAT32_FILTERABLE) const SAMPLES = true;
@else const SAMPLES = false;

override reduction: u32;

@group(0) @binding(0) var src: texture_2d<f32>;
@group(0) @binding(1) var bilinear: sampler;

fn extreme(a: vec4f, b: vec4f) -> vec4f {
    return select(max(a, b), min(a, b), reduction == MIN);
}

fn reduce_two(a: vec4f, b: vec4f) -> vec4f {
    return select(extreme(a, b), 0.5 * a + 0.5 * b, reduction == MEAN);
}

fn reduce_three(a: vec4f, b: vec4f, c: vec4f, weights: vec3f) -> vec4f {
    return select(extreme(extreme(a, b), c), mat3x4f(a, b, c) * weights, reduction == MEAN);
}

fn source(x: u32, y: u32) -> vec4f {
    return weighted(textureLoad(src, vec2u(x, y), 0));
}

@if(PLAIN_MEAN && FLOAT32_FILTERABLE)
fn halve_even_source(texel: vec2u, src_size: vec2u) -> vec4f {
    return textureSampleLevel(src, bilinear, vec2f(2u * texel + 1u) / vec2f(src_size), 0.0);
}

@else
fn halve_even_source(texel: vec2u, src_size: vec2u) -> vec4f {
    let at = 2u * texel;
    return reduce_two(
        reduce_two(source(at.x, at.y), source(at.x + 1u, at.y)),
        reduce_two(source(at.x, at.y + 1u), source(at.x + 1u, at.y + 1u)));
}

fn source_row(x: Taps, y: u32) -> vec4f {
    return reduce_three(source(x.at[0], y), source(x.at[1], y), source(x.at[2], y), x.weights);
}

fn halve_source(texel: vec2u, src_size: vec2u) -> vec4f {
    let x = taps_under(texel.x, src_size.x);
    let y = taps_under(texel.y, src_size.y);
    return reduce_three(
        source_row(x, y.at[0]), source_row(x, y.at[1]), source_row(x, y.at[2]), y.weights);
}

// For the first level of a depth pyramid, which may have any size.
fn bound_source(texel: vec2u, src_size: vec2u, dst_size: vec2u) -> vec4f {
    let first = texel * src_size / dst_size;
    let end = ((texel + 1u) * src_size + dst_size - 1u) / dst_size;
    var bound = source(first.x, first.y);
    for (var y = first.y; y < end.y; y++) {
        for (var x = first.x; x < end.x; x++) {
            bound = extreme(bound, source(x, y));
        }
    }
    return bound;
}

fn reduce_source(texel: vec2u, src_size: vec2u, dst_size: vec2u) -> vec4f {
    if reduction == MEAN || all(max(src_size / 2u, vec2u(1)) == dst_size) {
        return halve_source(texel, src_size);
    }
    return bound_source(texel, src_size, dst_size);
}
