// Copies or zeroes a box of texels. The host adds what depends on the two textures:
//
// - their bindings, which have the numbers of the buffers that they stand in place of, with `load` and `store`;
// - `TEXEL_BYTES` and `COMPONENT_BYTES`, and `encode` and `decode` between a texel and its components' bits.

struct Extent { size: vec2u, row_words: u32 }
struct Corners { source: vec2u, destination: vec2u }

@group(1) @binding(0) var<storage, read> source_rows: array<u32>;
@group(1) @binding(1) var<storage, read_write> destination_rows: array<u32>;
@group(1) @binding(2) var<uniform> extent: Extent;
@group(1) @binding(3) var<uniform> corners: Corners;

const COMPONENT_BITS = 8u * COMPONENT_BYTES;

fn row_start(id: vec3u) -> u32 {
    return (id.z * extent.size.y + id.y) * extent.row_words;
}

@compute @workgroup_size(32, 8)
fn texels_to_texels(@builtin(global_invocation_id) id: vec3u) {
    if all(id.xy < extent.size) {
        store(corners.destination + id.xy, id.z, load(corners.source + id.xy, id.z));
    }
}

@compute @workgroup_size(32, 8)
fn zeros_to_texels(@builtin(global_invocation_id) id: vec3u) {
    if all(id.xy < extent.size) {
        store(corners.destination + id.xy, id.z, decode(vec4u()));
    }
}

fn component_in_row(id: vec3u, component: u32) -> u32 {
    let byte = id.x * TEXEL_BYTES + (component * COMPONENT_BYTES) % TEXEL_BYTES;
    return extractBits(source_rows[row_start(id) + byte / 4u], byte % 4u * 8u, COMPONENT_BITS);
}

@compute @workgroup_size(32, 8)
fn rows_to_texels(@builtin(global_invocation_id) id: vec3u) {
    if all(id.xy < extent.size) {
        let bits = vec4u(
            component_in_row(id, 0u), component_in_row(id, 1u), component_in_row(id, 2u), component_in_row(id, 3u),
        );
        store(corners.destination + id.xy, id.z, decode(bits));
    }
}

// The component that starts at this byte of a word, in its place there.
fn component_in_word(id: vec3u, start: u32) -> u32 {
    if start % COMPONENT_BYTES != 0u {
        return 0u;
    }
    let byte = 4u * id.x + start;
    let bits = encode(load(corners.source + vec2u(byte / TEXEL_BYTES, id.y), id.z));
    return insertBits(0u, bits[byte % TEXEL_BYTES / COMPONENT_BYTES], 8u * start, COMPONENT_BITS);
}

// It has a thread for each word of a row.
@compute @workgroup_size(32, 8)
fn texels_to_rows(@builtin(global_invocation_id) id: vec3u) {
    if 4u * id.x < extent.size.x * TEXEL_BYTES && id.y < extent.size.y {
        destination_rows[row_start(id) + id.x] =
            component_in_word(id, 0u) | component_in_word(id, 1u) | component_in_word(id, 2u) | component_in_word(id, 3u);
    }
}

// The built-in conversions of halves would give every NaN the same bits.
fn half_bits(texel: vec4f) -> vec4u {
    let halves = vec2u(pack2x16float(texel.xy), pack2x16float(texel.zw));
    let single = bitcast<vec4u>(texel);
    let nan = ((single >> vec4u(16u)) & vec4u(0x8000u)) | ((single >> vec4u(13u)) & vec4u(0x7FFFu));
    return select(halves.xxyy >> vec4u(0u, 16u, 0u, 16u), nan, (single & vec4u(0x7FFFFFFFu)) > vec4u(0x7F800000u));
}

fn from_half_bits(half: vec4u) -> vec4f {
    let single = bitcast<vec4u>(vec4f(unpack2x16float(half.x | (half.y << 16u)), unpack2x16float(half.z | (half.w << 16u))));
    let nan = ((half & vec4u(0x8000u)) << vec4u(16u)) | vec4u(0x7F800000u) | ((half & vec4u(0x3FFu)) << vec4u(13u));
    return bitcast<vec4f>(select(single, nan, (half & vec4u(0x7FFFu)) > vec4u(0x7C00u)));
}
