struct Settings {
    occlusion: u32,
}

@group(0) @binding(0) var<uniform> settings: Settings;
@group(0) @binding(1) var<uniform> camera: Camera;
@group(0) @binding(2) var<uniform> last_camera: Camera;
@group(0) @binding(3) var pyramid: texture_2d<f32>;
@group(0) @binding(4) var<storage, read_write> doubtful: array<u32>;

// A box is tested at the finest level where it is no more than about this many texels across.
const FOOTPRINT = 4;
// Covers the rounding by which a rasterized face can be nearer than its box.
const DEPTH_MARGIN = 1.002;

fn is_in_frustum(instance: Instance) -> bool {
    var inside_sides = vec4f(-1.0);
    var inside_near = -1.0;
    for (var index = 0u; index < 8u; index++) {
        let clip = clip_from_world(camera, vec4f(corner(instance, index), 1.0));
        inside_sides = max(inside_sides, clip.w + vec4f(clip.xy, -clip.xy));
        inside_near = max(inside_near, clip.w - clip.z);
    }
    return all(inside_sides >= vec4f(0.0)) && inside_near >= 0.0;
}

// A new pyramid is all zero, which is the sky's depth and hides nothing.
fn is_occluded(instance: Instance, seen_by: Camera) -> bool {
    var low = vec2f(1.0);
    var high = vec2f(0.0);
    var nearest = 0.0;
    for (var index = 0u; index < 8u; index++) {
        let clip = clip_from_world(seen_by, vec4f(corner(instance, index), 1.0));
        if clip.w < NEAR {
            return false;
        }
        let uv = saturate(uv_from_clip(clip));
        low = min(low, uv);
        high = max(high, uv);
        nearest = max(nearest, clip.z / clip.w);
    }
    let farthest = farthest_in(vec2i(low * seen_by.size), vec2i(high * seen_by.size));
    return nearest * DEPTH_MARGIN < farthest;
}

fn farthest_in(first_pixel: vec2i, last_pixel: vec2i) -> f32 {
    let span = last_pixel - first_pixel;
    let wanted = firstLeadingBit(max(max(span.x, span.y) / FOOTPRINT, 1));
    let level = min(wanted, i32(textureNumLevels(pyramid)) - 1);
    // Level 0 is half the picture's size, and a level's last texels take in what halving left over.
    let shift = vec2u(u32(level) + 1u);
    let edge = max(vec2i(textureDimensions(pyramid) >> vec2u(u32(level))) - 1, vec2i(0));
    let first = min(first_pixel >> shift, edge);
    let last = min(last_pixel >> shift, edge);
    var farthest = 1.0;
    for (var y = first.y; y <= last.y; y++) {
        for (var x = first.x; x <= last.x; x++) {
            farthest = min(farthest, textureLoad(pyramid, vec2i(x, y), level).r);
        }
    }
    return farthest;
}

@compute @workgroup_size(64)
fn early(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&instances) {
        return;
    }
    let instance = instances[id.x];
    let is_in_view = is_in_frustum(instance);
    let was_hidden = is_in_view && settings.occlusion != 0u && is_occluded(instance, last_camera);
    doubtful[id.x] = u32(was_hidden);
    if is_in_view && !was_hidden {
        add_to_list(id.x);
    }
}

@compute @workgroup_size(64)
fn late(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&instances) {
        return;
    }
    if doubtful[id.x] != 0u && !is_occluded(instances[id.x], camera) {
        add_to_list(id.x);
    }
}
