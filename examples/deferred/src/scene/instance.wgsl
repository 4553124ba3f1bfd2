struct Instance {
    centre: vec3f,
    shape: u32,
    half_size: vec3f,
    yaw: f32,
    colour: vec3f,
    roughness: f32,
    metallic: f32,
    glow: f32,
}

fn turned(v: vec3f, yaw: f32) -> vec3f {
    return vec3f(cos(yaw) * v.x + sin(yaw) * v.z, v.y, cos(yaw) * v.z - sin(yaw) * v.x);
}

fn placed(instance: Instance, position: vec3f) -> vec3f {
    return instance.centre + turned(position * instance.half_size, instance.yaw);
}

// One of the eight corners of the box that holds an instance.
fn corner(instance: Instance, index: u32) -> vec3f {
    let bits = (vec3u(index) >> vec3u(0u, 1u, 2u)) & vec3u(1u);
    return placed(instance, vec3f(bits) * 2.0 - 1.0);
}
