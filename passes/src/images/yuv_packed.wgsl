@group(0) @binding(2) var src: texture_2d<f32>;

fn shade(texel: vec2i) -> vec4f {
    return convert(load(src, texel));
}
