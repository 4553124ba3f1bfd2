struct Blur {
    step: vec2i,
}

@group(0) @binding(0) var<uniform> camera: Camera;
@group(0) @binding(1) var depth: texture_depth_2d;
@group(0) @binding(2) var normals: texture_2d<f32>;
@group(0) @binding(3) var openness: texture_storage_2d<r32float, write>;
@group(0) @binding(4) var noisy: texture_2d<f32>;
@group(0) @binding(5) var<uniform> settings: Blur;

const SAMPLES = 12u;
// In world units.
const RADIUS = 1.0;
const STRENGTH = 5.0;
const BLUR_PIXELS = 3;

fn position_at(pixel: vec2i) -> vec3f {
    return world_at(camera, pixel, textureLoad(depth, pixel, 0));
}

fn normal_at(pixel: vec2i) -> vec3f {
    return textureLoad(normals, pixel, 0).xyz * 2.0 - 1.0;
}

// Each nearby point occludes by how far it rises over the surface's plane.
@compute @workgroup_size(8, 8)
fn estimate(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= textureDimensions(openness)) {
        return;
    }
    let pixel = vec2i(id.xy);
    let position = position_at(pixel);
    let normal = normal_at(pixel);
    let ahead = distance_ahead(textureLoad(depth, pixel, 0));
    let radius_pixels = RADIUS * camera.focal.y * camera.size.y / (2.0 * ahead);
    let turns = pixel_noise(camera, pixel);
    var occlusion = 0.0;
    for (var index = 0u; index < SAMPLES; index++) {
        // Squaring the radius favours the nearest points, which matter most.
        let point = disc_point(index, SAMPLES, turns);
        let offset = vec2i(round(point * length(point) * radius_pixels));
        let to_other = position_at(on_screen(camera, pixel + offset)) - position;
        let away = length(to_other);
        let rise = dot(to_other, normal) / (away + 0.02) - 0.12;
        occlusion += max(rise, 0.0) * saturate(2.0 - away / (0.75 * RADIUS));
    }
    textureStore(openness, pixel, vec4f(exp(-STRENGTH * occlusion / f32(SAMPLES))));
}

// Averages along one axis, over the pixels that lie in the surface's plane.
@compute @workgroup_size(8, 8)
fn blur(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= textureDimensions(openness)) {
        return;
    }
    let pixel = vec2i(id.xy);
    let position = position_at(pixel);
    let normal = normal_at(pixel);
    var sum = vec2f(0.0);
    for (var tap = -BLUR_PIXELS; tap <= BLUR_PIXELS; tap++) {
        let other = on_screen(camera, pixel + settings.step * tap);
        let off_plane = abs(dot(position_at(other) - position, normal));
        let weight = f32(BLUR_PIXELS + 1 - abs(tap)) * max(1.0 - off_plane * 12.0, 1e-4);
        sum += vec2f(textureLoad(noisy, other, 0).r, 1.0) * weight;
    }
    textureStore(openness, pixel, vec4f(sum.x / sum.y));
}
