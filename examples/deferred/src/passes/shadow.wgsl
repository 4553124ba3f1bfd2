@group(0) @binding(0) var<uniform> sun: Sun;
@group(0) @binding(1) var<storage, read> instances: array<Instance>;

@vertex
fn vertex(@location(0) position: vec3f, @location(1) instance_id: u32) -> @builtin(position) vec4f {
    return sun.shadow_from_world * vec4f(placed(instances[instance_id], position), 1.0);
}
