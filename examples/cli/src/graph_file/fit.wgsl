// Crops a picture, or extends it with its edge texels. The destination may have any format.

@group(0) @binding(0) var src: texture_2d<f32>;
@group(0) @binding(1) var dst: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if all(id.xy < textureDimensions(dst)) {
        textureStore(dst, id.xy, textureLoad(src, min(id.xy, textureDimensions(src) - 1), 0));
    }
}
