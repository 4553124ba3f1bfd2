// Between a frame's planes and tightly packed texels. Each thread writes one word.

struct Formats {
    size: vec2u,
    shift: vec2u,
    // The weights of red, green and blue.
    luma: vec3f,
    planes: u32,
    bits: u32,
    is_full_range: u32,
    channels: u32,
    channel_bytes: u32,
    is_float: u32,
    is_signed: u32,
    is_bgra: u32,
    // The stored value that stands for 1.
    white: f32,
    bounds: vec2f,
}

@group(0) @binding(0) var<storage, read> src: array<u32>;
@group(0) @binding(1) var<storage, read_write> dst: array<u32>;
@group(0) @binding(2) var<uniform> formats: Formats;

fn load(index: u32, bytes: u32) -> u32 {
    let per_word = 4u / bytes;
    return extractBits(src[index / per_word], index % per_word * bytes * 8u, bytes * 8u);
}

fn sample_bytes() -> u32 {
    return (formats.bits + 7u) / 8u;
}

fn greatest_sample() -> f32 {
    return f32((1u << formats.bits) - 1u);
}

fn colour_size() -> vec2u {
    return (formats.size + (vec2u(1u) << formats.shift) - 1u) >> formats.shift;
}

// A sample is `zero + span * value`, for luma from 0 to 1 and colour differences from -0.5 to 0.5.
fn zero_and_span(plane: u32) -> vec2f {
    let step = f32(1u << (formats.bits - 8u));
    let is_colour = plane == 1u || plane == 2u;
    if formats.is_full_range != 0u || formats.channels == 1u || plane == 3u {
        return vec2f(select(0.0, 128.0 * step, is_colour), greatest_sample());
    }
    return select(vec2f(16.0, 219.0), vec2f(128.0, 224.0), is_colour) * step;
}

fn plane_value(plane: u32, at: vec2u) -> f32 {
    if plane >= formats.planes {
        return f32(plane == 3u);
    }
    var index = at.y * formats.size.x + at.x;
    if plane > 0u {
        let size = colour_size();
        let there = at >> formats.shift;
        index = formats.size.x * formats.size.y + ((plane - 1u) * size.y + there.y) * size.x + there.x;
    }
    let scale = zero_and_span(plane);
    return (f32(load(index, sample_bytes())) - scale.x) / scale.y;
}

fn decode_texel(texel: u32) -> vec4f {
    let at = vec2u(texel % formats.size.x, texel / formats.size.x);
    let y = plane_value(0u, at);
    if formats.channels == 1u {
        return vec4f(y);
    }
    let k = formats.luma;
    let blue = 2.0 * (1.0 - k.b) * plane_value(1u, at);
    let red = 2.0 * (1.0 - k.r) * plane_value(2u, at);
    let rgba = vec4f(y + vec3f(red, -(k.r * red + k.b * blue) / k.g, blue), plane_value(3u, at));
    return select(rgba, rgba.bgra, formats.is_bgra != 0u);
}

fn channel_bits(value: f32) -> u32 {
    if formats.is_float == 0u {
        return bitcast<u32>(i32(round(clamp(value * formats.white, formats.bounds.x, formats.bounds.y))));
    }
    return select(bitcast<u32>(value), pack2x16float(vec2f(value, 0.0)), formats.channel_bytes == 2u);
}

@compute @workgroup_size(256)
fn decode(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&dst) {
        return;
    }
    let bits = formats.channel_bytes * 8u;
    var word = 0u;
    for (var part = 0u; part < 32u / bits; part++) {
        let index = id.x * (32u / bits) + part;
        if index / formats.channels < formats.size.x * formats.size.y {
            let value = decode_texel(index / formats.channels)[index % formats.channels];
            word = insertBits(word, channel_bits(value), part * bits, bits);
        }
    }
    dst[id.x] = word;
}

fn channel_value(index: u32) -> f32 {
    let bits = load(index, formats.channel_bytes);
    if formats.is_float != 0u {
        let value = select(bitcast<f32>(bits), unpack2x16float(bits).x, formats.channel_bytes == 2u);
        // NaN is black, and infinities stay out of the sums.
        return select(clamp(value, -1e9, 1e9), 0.0, (bitcast<u32>(value) & 0x7fffffffu) > 0x7f800000u);
    }
    let with_sign = extractBits(bitcast<i32>(bits), 0u, formats.channel_bytes * 8u);
    return select(f32(bits), f32(with_sign), formats.is_signed != 0u) / formats.white;
}

// Luma, the two colour differences, and alpha.
fn encode_texel(at: vec2u) -> vec4f {
    var rgba = vec4f(0.0, 0.0, 0.0, 1.0);
    for (var channel = 0u; channel < formats.channels; channel++) {
        rgba[channel] = channel_value((at.y * formats.size.x + at.x) * formats.channels + channel);
    }
    if formats.channels == 1u {
        return rgba;
    }
    rgba = select(rgba, rgba.bgra, formats.is_bgra != 0u);
    let k = formats.luma;
    let y = dot(k, rgba.rgb);
    return vec4f(y, (rgba.b - y) / (2.0 * (1.0 - k.b)), (rgba.r - y) / (2.0 * (1.0 - k.r)), rgba.a);
}

fn encode_sample(index: u32) -> u32 {
    let luma_samples = formats.size.x * formats.size.y;
    var plane = 0u;
    var first = vec2u(index % formats.size.x, index / formats.size.x);
    var count = vec2u(1u);
    if index >= luma_samples {
        let size = colour_size();
        let row = (index - luma_samples) / size.x;
        plane = 1u + row / size.y;
        first = vec2u((index - luma_samples) % size.x, row % size.y) << formats.shift;
        count = min(vec2u(1u) << formats.shift, formats.size - first);
    }
    if plane >= formats.planes {
        return 0u;
    }
    var sum = 0.0;
    for (var part = 0u; part < count.x * count.y; part++) {
        sum += encode_texel(first + vec2u(part % count.x, part / count.x))[plane];
    }
    let scale = zero_and_span(plane);
    return u32(round(clamp(scale.x + scale.y * sum / f32(count.x * count.y), 0.0, greatest_sample())));
}

@compute @workgroup_size(256)
fn encode(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&dst) {
        return;
    }
    let bits = sample_bytes() * 8u;
    var word = 0u;
    for (var part = 0u; part < 32u / bits; part++) {
        word = insertBits(word, encode_sample(id.x * (32u / bits) + part), part * bits, bits);
    }
    dst[id.x] = word;
}
