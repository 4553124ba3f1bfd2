// Lists the objects in the camera's view. Sorting their keys comes between the two kernels.

struct Arguments {
    index_count: u32,
    instance_count: u32,
    first_index: u32,
    base_vertex: u32,
    first_instance: u32,
}

@group(0) @binding(0) var<uniform> camera: Camera;
// The batches from this one on are blended.
@group(0) @binding(1) var<uniform> first_blended: u32;
@group(0) @binding(2) var<storage, read_write> keys: array<u32>;
@group(0) @binding(3) var<storage, read_write> order: array<u32>;
@group(0) @binding(4) var<storage, read_write> counts: array<atomic<u32>>;
@group(0) @binding(5) var<storage, read_write> arguments: array<Arguments>;

const UNSEEN = 0xFFFFFFu;

fn is_in_frustum(object: Object) -> bool {
    var inside_sides = vec4f(-1.0);
    var inside_near = -1.0;
    for (var index = 0u; index < 8u; index++) {
        let corner = select(object.low, object.high, (vec3u(index) & vec3u(1u, 2u, 4u)) != vec3u(0u));
        let clip = clip_from_world(camera, vec4f(corner, 1.0));
        inside_sides = max(inside_sides, clip.w + vec4f(clip.xy, -clip.xy));
        inside_near = max(inside_near, clip.w - clip.z);
    }
    return all(inside_sides >= vec4f(0.0)) && inside_near >= 0.0;
}

// Within a batch, opaque objects go from near to far, blended ones from far to near, and unseen ones last.
@compute @workgroup_size(64)
fn rank(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&objects) {
        return;
    }
    let object = objects[id.x];
    var place = UNSEEN;
    if is_in_frustum(object) {
        // The bits of a positive float rise with it.
        let away = min(bitcast<u32>(distance(camera.eye, (object.low + object.high) / 2.0)) >> 7u, UNSEEN - 1u);
        place = select(away, UNSEEN - 1u - away, object.batch >= first_blended);
        atomicAdd(&counts[object.batch], 1u);
    }
    keys[id.x] = (object.batch << 24u) | place;
    order[id.x] = id.x;
}

@compute @workgroup_size(64)
fn list(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&objects) {
        let object = &objects[order[id.x]];
        arguments[id.x] = Arguments(object.index_count, 1u, object.first_index, object.base_vertex, order[id.x]);
    }
}
