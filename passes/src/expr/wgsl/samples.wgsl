// Positions beyond an edge, and conversions of samples.

fn clamped(at: vec2i, size: vec2i) -> vec2i { return clamp(at, vec2i(0), size - 1); }

fn mirrored(at: vec2i, size: vec2i) -> vec2i {
    let phase = vec2i(vec2u(max(at, ~at)) % vec2u(2 * size));
    return min(phase, 2 * size - 1 - phase);
}

// Negatives and NaN have greater bits than infinity. Adding 2^23 rounds, with ties to even, and leaves
// the integer in the low bits, for a fraction of a conversion's cost.
fn to_code(a: u32, white: f32) -> u32 {
    let within = select(min(a, bitcast<u32>(white)), 0u, a > INFINITE);
    return bitcast<u32>(real(within) + 8388608.0) & 0xffffu;
}

// From the low 16 bits. WGSL's own conversions may flush small halves, and round either way.
fn from_half(half: u32) -> u32 {
    let size = half & 0x7fffu;
    let large = (size << 13u) + select(0x38000000u, 0x70000000u, size >= 0x7c00u);
    return hide(select(large, bitcast<u32>(f32(size) * 0x1p-24f), size < 0x400u) | ((half & 0x8000u) << 16u));
}

fn to_half(a: u32) -> u32 {
    let size = magnitude(a);
    let normal = min((size - 0x38000000u + 0xfffu + ((size >> 13u) & 1u)) >> 13u, 0x7c00u);
    // The last bit of 0.5 is worth the smallest half.
    let small = bitcast<u32>(real(size) + 0.5) & 0x7ffu;
    return select(select(normal, small, size < 0x38800000u), 0x7e00u, is_nan(a)) | ((a >> 16u) & 0x8000u);
}

// Undoes the decoding that comes with reading an sRGB texture.
fn as_stored(loaded: f32, is_decoded: bool) -> f32 {
    if !is_decoded { return loaded; }
    return select(1.055 * pow(loaded, 1.0 / 2.4) - 0.055, loaded * 12.92, loaded <= 0.0031308);
}

// Makes up for the encoding that comes with writing an sRGB texture.
fn for_storing(wanted: f32, is_encoded: bool) -> f32 {
    if !is_encoded { return wanted; }
    return select(pow((wanted + 0.055) / 1.055, 2.4), wanted / 12.92, wanted <= 0.04045);
}

// Each half is exact, so their sum is the only rounding, and goes to the nearest.
fn from_wide_code(code: u32) -> u32 {
    return seal(real(seal(f32(code & 0xffff0000u))) + real(seal(f32(code & 0xffffu))));
}

fn to_wide_code(a: u32, white: u32) -> u32 {
    let positive = select(a, 0u, a > INFINITE);
    let is_past_words = positive >= 0x4f800000u;
    return select(min(u32(round(real(positive))), white), white, is_past_words);
}
