import package::load::last_texel;

override channels: u32;

@group(0) @binding(1) var src: texture_2d<f32>;
@group(0) @binding(2) var<storage, read> sums: array<vec2f>;

// The texel itself has a weight of 1.
fn shade(texel: vec2i, dst_size: vec2u) -> vec4f {
    let last = last_texel(src);
    let at = min(texel, last);
    var colour = textureLoad(src, at, 0);
    for (var channel = 0u; channel < channels; channel++) {
        let found = sums[u32(at.y * (last.x + 1) + at.x) * channels + channel];
        colour[channel] = (colour[channel] + found.x) / (1.0 + found.y);
    }
    return colour;
}
