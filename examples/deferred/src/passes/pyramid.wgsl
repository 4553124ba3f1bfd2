// Halves a depth image, keeping the farthest of each block.

@group(0) @binding(0) var finer: texture_2d<f32>;
@group(0) @binding(1) var coarser: texture_storage_2d<r32float, write>;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let size = textureDimensions(coarser);
    if any(id.xy >= size) {
        return;
    }
    // The last row and column run to the edge, so that an odd size loses nothing.
    let first = id.xy * 2u;
    let end = select(first + 2u, textureDimensions(finer), id.xy + 1u == size);
    var farthest = 1.0;
    for (var y = first.y; y < end.y; y++) {
        for (var x = first.x; x < end.x; x++) {
            farthest = min(farthest, textureLoad(finer, vec2u(x, y), 0).r);
        }
    }
    textureStore(coarser, id.xy, vec4f(farthest));
}
