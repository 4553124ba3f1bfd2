// A slice through the pool's first layer of slots.

@group(0) @binding(0) var pool: texture_3d<f32>;
@group(0) @binding(1) var inset: texture_storage_2d<rgba8unorm, write>;

@compute @workgroup_size(8, 8)
fn slice(@builtin(global_invocation_id) id: vec3u) {
    let size = textureDimensions(inset);
    if any(id.xy >= size) { return; }
    let voxel = textureLoad(pool, vec3u(id.xy * textureDimensions(pool).xy / size, 16u), 0);
    textureStore(inset, id.xy, vec4f(0.03 + voxel.rgb * voxel.a, 1.0));
}
