@group(0) @binding(0) var<uniform> camera: Camera;
@group(0) @binding(1) var<storage, read> instances: array<Instance>;

struct Fragment {
    @builtin(position) clip: vec4f,
    @location(0) normal: vec3f,
    @location(1) ground: vec2f,
    @location(2) @interpolate(flat) albedo: vec4f,
    @location(3) @interpolate(flat) finish: vec2f,
}

struct Targets {
    @location(0) albedo: vec4f,
    @location(1) normal: vec4f,
    @location(2) finish: vec2f,
}

@vertex
fn vertex(
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) instance_id: u32,
) -> Fragment {
    let instance = instances[instance_id];
    let world = placed(instance, position);
    // The ground has no height to divide by.
    let stretched = normal / max(instance.half_size, vec3f(1e-3));
    return Fragment(
        clip_from_world(camera, vec4f(world, 1.0)),
        turned(normalize(stretched), instance.yaw),
        world.xz,
        vec4f(instance.colour, instance.metallic),
        vec2f(instance.roughness, instance.glow),
    );
}

fn targets(fragment: Fragment, shade: f32) -> Targets {
    let albedo = vec4f(fragment.albedo.rgb * shade, fragment.albedo.a);
    return Targets(albedo, vec4f(normalize(fragment.normal) * 0.5 + 0.5, 0.0), fragment.finish);
}

@fragment
fn plain(fragment: Fragment) -> Targets {
    return targets(fragment, 1.0);
}

// Flagstones, whose pattern fades where it would be finer than a pixel.
@fragment
fn paved(fragment: Fragment) -> Targets {
    let stone = floor(fragment.ground);
    let tone = 0.85 + 0.3 * fract(dot(stone * stone.yx + stone, vec2f(0.7549, 0.5698)));
    let is_joint = any(abs(fragment.ground - stone - 0.5) > vec2f(0.48));
    let fade = saturate(length(fwidth(fragment.ground)) * 2.0);
    return targets(fragment, mix(select(tone, 0.5, is_joint), 1.0, fade));
}
