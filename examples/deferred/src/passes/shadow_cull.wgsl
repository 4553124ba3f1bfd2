// Lists the instances whose shadows may fall within the camera's view.

@group(0) @binding(0) var<uniform> camera: Camera;
@group(0) @binding(1) var<uniform> sun: Sun;

// Filtering reaches a little beyond a shadow's edge.
const PADDING = 0.25;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&instances) {
        return;
    }
    var instance = instances[id.x];
    // Only the ground is flat, and nothing lies under it.
    if instance.half_size.y == 0.0 {
        return;
    }
    instance.half_size += PADDING;
    // The box and its image on the ground enclose all of its shadow.
    var inside_sides = vec4f(-1.0);
    for (var index = 0u; index < 16u; index++) {
        var point = corner(instance, index % 8u);
        point -= sun.toward * (point.y / sun.toward.y) * f32(index / 8u);
        let clip = clip_from_world(camera, vec4f(point, 1.0));
        inside_sides = max(inside_sides, clip.w + vec4f(clip.xy, -clip.xy));
    }
    if all(inside_sides >= vec4f(0.0)) {
        add_to_list(id.x);
    }
}
