const PI = 3.14159265;

struct Surface {
    normal: vec3f,
    to_eye: vec3f,
    diffuse: vec3f,
    // Reflectance, seen head on.
    specular: vec3f,
    roughness: f32,
}

fn fresnel(head_on: vec3f, grazing: vec3f, cosine: f32) -> vec3f {
    let rest = 1.0 - saturate(cosine);
    return mix(head_on, grazing, rest * rest * rest * rest * rest);
}

// The share of a light that goes to the eye: Lambert, and GGX with Smith's correlated masking.
fn reflected(surface: Surface, to_light: vec3f) -> vec3f {
    let n_l = dot(surface.normal, to_light);
    if n_l <= 0.0 {
        return vec3f(0.0);
    }
    let halfway = normalize(to_light + surface.to_eye);
    let n_v = max(dot(surface.normal, surface.to_eye), 1e-3);
    let n_h = saturate(dot(surface.normal, halfway));
    let alpha = surface.roughness * surface.roughness;
    let peak = alpha / (n_h * n_h * (alpha * alpha - 1.0) + 1.0);
    let visibility = 0.5 / mix(2.0 * n_l * n_v, n_l + n_v, alpha);
    let mirrored = fresnel(surface.specular, vec3f(1.0), dot(halfway, to_light));
    return ((1.0 - mirrored) * surface.diffuse + mirrored * peak * peak * visibility) * n_l / PI;
}
