import package::load::load;
import package::yuv::{as_stored, convert, siting, subsampling};

@group(0) @binding(2) var src: texture_2d<f32>;

fn shade(texel: vec2i, dst_size: vec2u) -> vec4f {
    // The sample's area, where luma texel `i` spans from `i` to `i + 1`.
    let ratio = subsampling(textureDimensions(src), dst_size);
    let start = vec2f(texel) * ratio + siting(ratio) + 0.5 - 0.5 * ratio;
    let end = start + ratio;
    var sum = vec4f(0.0);
    for (var y = start.y; y < end.y; y += 1.0) {
        for (var x = floor(start.x); x < end.x; x += 1.0) {
            sum += as_stored(0u, load(src, vec2i(vec2f(x, y)))) * (min(x + 1.0, end.x) - max(x, start.x));
        }
    }
    return convert(sum / (ratio.x * ratio.y));
}
