@group(0) @binding(0) var<uniform> camera: Camera;
@group(0) @binding(1) var<uniform> last_camera: Camera;
@group(0) @binding(2) var lit: texture_2d<f32>;
@group(0) @binding(3) var depth: texture_depth_2d;
// Alpha counts the frames blended so far, so a new texture has no weight.
@group(0) @binding(4) var history: texture_2d<f32>;
@group(0) @binding(5) var bilinear: sampler;
@group(0) @binding(6) var blended: texture_storage_2d<rgba16float, write>;

const MOST_FRAMES = 12.0;

// Blending is done on compressed values, or one bright sample would fill its pixel.
fn compressed(light: vec3f) -> vec3f {
    return light / (1.0 + max(light.r, max(light.g, light.b)));
}

fn expanded(colour: vec3f) -> vec3f {
    return colour / max(1.0 - max(colour.r, max(colour.g, colour.b)), 0.01);
}

// How far what a pixel shows has moved since the last frame, in uv and without the jitter.
fn motion_at(pixel: vec2i, its_depth: f32) -> vec2f {
    // Scaled by the depth, which turns the sky's points into directions.
    let world = vec4f(camera.eye * its_depth + ray_through(camera, pixel) * NEAR, its_depth);
    let then = clip_from_world(last_camera, world);
    if then.w <= 0.0 {
        return vec2f(2.0);
    }
    let jitter = (camera.jitter - last_camera.jitter) * vec2f(0.5, -0.5);
    return (vec2f(pixel) + 0.5) / camera.size - uv_from_clip(then) - jitter;
}

fn history_tap(x: f32, y: f32, weight: f32) -> vec4f {
    let light = textureSampleLevel(history, bilinear, vec2f(x, y), 0.0).rgb;
    return vec4f(compressed(light), 1.0) * weight;
}

// Catmull-Rom without its corners, in five taps. Bilinear filtering would blur more each frame.
fn history_at(uv: vec2f) -> vec3f {
    let centre = floor(uv * camera.size - 0.5) + 0.5;
    let t = uv * camera.size - centre;
    let before = -0.5 * t * (1.0 - t) * (1.0 - t);
    let after = -0.5 * t * t * (1.0 - t);
    let between = 1.0 - before - after;
    let middle = (centre + t * (0.5 + t * (2.0 - 1.5 * t)) / between) / camera.size;
    let low = (centre - 1.0) / camera.size;
    let high = (centre + 2.0) / camera.size;
    let sum = history_tap(middle.x, middle.y, between.x * between.y)
        + history_tap(low.x, middle.y, before.x * between.y)
        + history_tap(high.x, middle.y, after.x * between.y)
        + history_tap(middle.x, low.y, between.x * before.y)
        + history_tap(middle.x, high.y, between.x * after.y);
    return sum.rgb / sum.a;
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= textureDimensions(blended)) {
        return;
    }
    let pixel = vec2i(id.xy);
    let jitter_pixels = camera.jitter * camera.size * vec2f(0.5, -0.5);
    var low = vec3f(1.0);
    var high = vec3f(0.0);
    var filtered = vec4f(0.0);
    var nearest = 0.0;
    for (var index = 0; index < 9; index++) {
        let offset = vec2i(index % 3, index / 3) - 1;
        let other = on_screen(camera, pixel + offset);
        let colour = compressed(textureLoad(lit, other, 0).rgb);
        let from_centre = vec2f(offset) - jitter_pixels;
        filtered += vec4f(colour, 1.0) * exp(-3.5 * dot(from_centre, from_centre));
        low = min(low, colour);
        high = max(high, colour);
        // An edge moves with what is in front.
        nearest = max(nearest, textureLoad(depth, other, 0));
    }

    let uv = (vec2f(pixel) + 0.5) / camera.size - motion_at(pixel, nearest);
    let was_on_screen = all(uv == saturate(uv));
    let frames_before = textureSampleLevel(history, bilinear, uv, 0.0).a * f32(was_on_screen);
    let frames = min(frames_before + 1.0, MOST_FRAMES);
    // What no neighbour resembles any more has been covered or uncovered.
    let past = clamp(history_at(uv), low, high);
    let colour = mix(past, filtered.rgb / filtered.a, 1.0 / frames);
    textureStore(blended, pixel, vec4f(expanded(colour), frames));
}
