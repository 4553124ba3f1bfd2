import package::load::load;

@group(0) @binding(1) var src: texture_2d<f32>;

fn shade(texel: vec2i, dst_size: vec2u) -> vec4f {
    // In integers, so that a centre on the border between two texels always takes the second.
    let under = (2u * vec2u(texel) + 1u) * textureDimensions(src) / (2u * dst_size);
    return load(src, vec2i(under));
}
