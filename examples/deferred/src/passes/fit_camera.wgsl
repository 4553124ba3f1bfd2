// The lens is worked out here, so that the host needn't know the picture's size.

struct Pose {
    view_from_world: mat4x4f,
    eye: vec3f,
    phase: u32,
    jitter_pixels: vec2f,
    field_of_view: f32,
}

@group(0) @binding(0) var<uniform> pose: Pose;
@group(0) @binding(1) var picture: texture_2d<f32>;
@group(0) @binding(2) var<storage, read_write> camera: Camera;

@compute @workgroup_size(1)
fn main() {
    let size = vec2f(textureDimensions(picture));
    let focal = vec2f(size.y / size.x, 1.0) / tan(pose.field_of_view / 2.0);
    let jitter = 2.0 * pose.jitter_pixels / size;
    camera = Camera(pose.view_from_world, pose.eye, pose.phase, focal, jitter, size);
}
