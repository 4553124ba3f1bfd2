// Depth is reversed and has no far plane: 1 at `NEAR`, and 0 for the sky.
const NEAR = 0.25;

struct Camera {
    view_from_world: mat4x4f,
    eye: vec3f,
    // The frame's place in the jitter sequence.
    phase: u32,
    focal: vec2f,
    // In normalized device coordinates.
    jitter: vec2f,
    size: vec2f,
}

// `w` is 1 for a point and 0 for a direction.
fn clip_from_world(camera: Camera, world: vec4f) -> vec4f {
    let view = camera.view_from_world * world;
    return vec4f(view.xy * camera.focal - camera.jitter * view.z, NEAR * world.w, -view.z);
}

fn uv_from_clip(clip: vec4f) -> vec2f {
    return clip.xy / clip.w * vec2f(0.5, -0.5) + 0.5;
}

// From the eye through a pixel's sample, to one unit ahead.
fn ray_through(camera: Camera, pixel: vec2i) -> vec3f {
    let ndc = ((vec2f(pixel) + 0.5) / camera.size - 0.5) * vec2f(2.0, -2.0) - camera.jitter;
    return (vec4f(ndc / camera.focal, -1.0, 0.0) * camera.view_from_world).xyz;
}

fn distance_ahead(depth: f32) -> f32 {
    return NEAR / max(depth, 1e-6);
}

fn world_at(camera: Camera, pixel: vec2i, depth: f32) -> vec3f {
    return camera.eye + ray_through(camera, pixel) * distance_ahead(depth);
}

fn on_screen(camera: Camera, pixel: vec2i) -> vec2i {
    return clamp(pixel, vec2i(0), vec2i(camera.size) - 1);
}

// Interleaved gradient noise, from 0 to 1. It moves each frame, for antialiasing to average out.
fn pixel_noise(camera: Camera, pixel: vec2i) -> f32 {
    let moved = vec2f(pixel) + 5.588238 * f32(camera.phase);
    return fract(52.982918 * fract(dot(moved, vec2f(0.06711056, 0.00583715))));
}

// One of `count` points that fill the unit disc evenly, turned by `turns`.
fn disc_point(index: u32, count: u32, turns: f32) -> vec2f {
    let angle = f32(index) * 2.3999632 + turns * 6.2831853;
    return vec2f(cos(angle), sin(angle)) * sqrt((f32(index) + 0.5) / f32(count));
}
