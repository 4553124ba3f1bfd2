const ZENITH = vec3f(0.04, 0.19, 0.5);
const HORIZON = vec3f(1.25, 0.72, 0.42);
const GROUND_BOUNCE = vec3f(0.20, 0.14, 0.10);

fn clear_sky(sun: Sun, direction: vec3f) -> vec3f {
    let height = max(direction.y, 0.0);
    let halo = exp(4.0 * (dot(direction, sun.toward) - 1.0));
    return mix(ZENITH, HORIZON, exp(-8.0 * height)) + sun.colour * halo;
}

// The light from all around a direction, as blurred by a surface of this roughness.
fn surroundings(sun: Sun, direction: vec3f, roughness: f32) -> vec3f {
    let above = mix(clear_sky(sun, direction), mix(ZENITH, HORIZON, 0.1), roughness);
    let blur = 0.05 + roughness;
    return mix(GROUND_BOUNCE, above, smoothstep(-blur, blur, direction.y));
}

fn lattice_value(cell: vec2i) -> f32 {
    var bits = bitcast<u32>(cell.x) * 0x9E3779B1u + bitcast<u32>(cell.y) * 0x85EBCA77u;
    bits = (bits ^ (bits >> 15u)) * 0x2C1B3C6Du;
    return f32(bits >> 16u) / 65535.0;
}

fn value_noise(point: vec2f) -> f32 {
    let cell = vec2i(floor(point));
    let blend = smoothstep(vec2f(0.0), vec2f(1.0), fract(point));
    let low = mix(lattice_value(cell), lattice_value(cell + vec2i(1, 0)), blend.x);
    let high = mix(lattice_value(cell + vec2i(0, 1)), lattice_value(cell + 1), blend.x);
    return mix(low, high, blend.y);
}

// The sky as the camera sees it, with clouds and the sun's disc.
fn sky(sun: Sun, direction: vec3f) -> vec3f {
    var point = direction.xz / (max(direction.y, 0.0) + 0.12) * vec2f(0.9, 1.8);
    var density = 0.0;
    for (var weight = 0.5; weight > 0.02; weight *= 0.5) {
        density += value_noise(point) * weight;
        point = point * 2.1 + 7.0;
    }
    let cover = smoothstep(0.48, 0.8, density) * smoothstep(0.0, 0.15, direction.y);
    let disc = smoothstep(0.9995, 0.9997, dot(direction, sun.toward)) * 40.0;
    return mix(clear_sky(sun, direction) + sun.colour * disc, sun.colour * 1.2, cover * 0.8);
}
