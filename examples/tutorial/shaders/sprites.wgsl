struct Camera { aspect: f32 }

@group(0) @binding(0) var<uniform> camera: Camera;

struct Sprite {
    @builtin(position) clip: vec4f,
    @location(0) offset: vec2f,
    @location(1) color: vec3f,
}

// Each particle is one instance: a small triangle around a round spot of light.
@vertex
fn vertex(
    @builtin(vertex_index) corner: u32,
    @builtin(instance_index) index: u32,
    @location(0) position: vec2f,
) -> Sprite {
    let offset = array(vec2f(0, 2), vec2f(-1.74, -1), vec2f(1.74, -1))[corner];
    let point = position * vec2f(1.1, 0.6) + 0.007 * offset;
    var color = mix(vec3f(1, 0.45, 0.15), vec3f(0.12, 0.3, 1), smoothstep(0.05, 0.6, length(position)));
    if index % 150 == 0 { color = vec3f(20, 7, 12); }
    return Sprite(vec4f(point.x / camera.aspect, point.y, 0, 1), offset, color);
}

@fragment
fn fragment(sprite: Sprite) -> @location(0) vec4f {
    let glow = max(0, 1 - length(sprite.offset));
    return vec4f(0.4 * glow * glow * sprite.color, 0);
}
