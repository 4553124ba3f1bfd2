import package::load::load_first;
import package::yuv::{as_stored, convert};

@group(0) @binding(2) var src: texture_2d<f32>;

fn shade(texel: vec2i, dst_size: vec2u) -> vec4f {
    return convert(as_stored(0u, load_first(src, texel)));
}
