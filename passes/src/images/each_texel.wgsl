
// Fills `dst` from `fn shade(texel: vec2i) -> vec4f`, which is also called just outside it.

const TILE = vec2u(32, 16);

@group(0) @binding(0) var dst: texture_storage_2d<rgba16float, write>;

fn store(texel: vec2i, colour: vec4f) {
    if all(vec2u(texel) < textureDimensions(dst)) {
        textureStore(dst, texel, colour);
    }
}

// With one texel to a thread, too few loads are in flight to keep memory busy.
@compute @workgroup_size(32, 4)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) local: vec3u) {
    let first = vec2i(group.xy * TILE + local.xy);
    let down = vec2i(0, 4);
    let colours = array(
        shade(first), shade(first + down), shade(first + 2 * down), shade(first + 3 * down));
    store(first, colours[0]);
    store(first + down, colours[1]);
    store(first + 2 * down, colours[2]);
    store(first + 3 * down, colours[3]);
}
