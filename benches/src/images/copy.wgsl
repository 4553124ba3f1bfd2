@group(0) @binding(0) var src: texture_2d<f32>;
@group(0) @binding(1) var dst: texture_storage_2d<rgba16float, write>;

// The picture is a whole number of tiles.
@compute @workgroup_size(32, 4)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) local: vec3u) {
    let at = group.xy * vec2u(32, 16) + local.xy;
    let down = vec2u(0, 4);
    let texels = array(
        textureLoad(src, at, 0), textureLoad(src, at + down, 0),
        textureLoad(src, at + 2 * down, 0), textureLoad(src, at + 3 * down, 0));
    textureStore(dst, at, texels[0]);
    textureStore(dst, at + down, texels[1]);
    textureStore(dst, at + 2 * down, texels[2]);
    textureStore(dst, at + 3 * down, texels[3]);
}
