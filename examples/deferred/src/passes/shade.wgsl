// The light that a surface gets from the sun and the sky. Another file supplies `sunlight_at`.

@group(1) @binding(0) var<uniform> sun: Sun;

// Keeps a glint from overflowing a half float, or flashing through the bloom.
const BRIGHTEST = 48.0;

// The last number of `base` is how metallic it is.
fn surface_of(base: vec4f, normal: vec3f, to_eye: vec3f, roughness: f32) -> Surface {
    return Surface(normal, to_eye, base.rgb * (1.0 - base.a), mix(vec3f(0.04), base.rgb, base.a), roughness);
}

fn from_sun(surface: Surface, position: vec3f, noise: f32) -> vec3f {
    return sun.colour * sun.intensity * sunlight_at(position, surface.normal, noise) * reflected(surface, sun.toward);
}

fn from_sky(surface: Surface) -> vec3f {
    let grazing = max(vec3f(1.0 - surface.roughness), surface.specular);
    let mirrored = fresnel(surface.specular, grazing, dot(surface.normal, surface.to_eye));
    let bounce = reflect(-surface.to_eye, surface.normal);
    return surface.diffuse * (1.0 - mirrored) * surroundings(sun, surface.normal, 1.0)
        + mirrored * surroundings(sun, bounce, surface.roughness);
}
