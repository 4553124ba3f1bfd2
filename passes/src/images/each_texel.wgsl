// Fills `dst` from `fn shade(texel: vec2i, dst_size: vec2u) -> vec4f`, which is also called just
// outside it.

import package::shade::shade;

const TILE = vec2u(32, 16);

@group(0) @binding(0) var dst: texture_storage_2d<rgba16float, write>;

fn store(texel: vec2i, size: vec2u, colour: vec4f) {
    if all(vec2u(texel) < size) {
        textureStore(dst, texel, colour);
    }
}

// With one texel to a thread, too few loads are in flight to keep memory busy.
@compute @workgroup_size(8, 16)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) local: vec3u) {
    let size = textureDimensions(dst);
    let first = vec2i(group.xy * TILE + local.xy);
    let next = vec2i(8, 0);
    let colours = array(
        shade(first, size), shade(first + next, size),
        shade(first + 2 * next, size), shade(first + 3 * next, size));
    store(first, size, colours[0]);
    store(first + next, size, colours[1]);
    store(first + 2 * next, size, colours[2]);
    store(first + 3 * next, size, colours[3]);
}

// What the pass runs once it is fused into the one that reads `dst`.
@compute @workgroup_size(1)
fn one_texel(@builtin(global_invocation_id) id: vec3u) {
    textureStore(dst, id.xy, shade(vec2i(id.xy), textureDimensions(dst)));
}
