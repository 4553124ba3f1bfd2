enable wgpu_binding_array;
@if(TRACES_RAYS) enable wgpu_ray_query;

@group(0) @binding(0) var<uniform> camera: Camera;

@vertex
fn vertex(it: Vertex) -> Fragment {
    var fragment = in_world(it);
    fragment.clip = clip_from_world(camera, fragment.clip);
    return fragment;
}

// One draw takes all blended triangles, so that they stay in order. It therefore culls their backs here.
@fragment
fn blended(fragment: Fragment, @builtin(front_facing) is_anticlockwise: bool) -> @location(0) vec4f {
    let is_front = is_anticlockwise != (fragment.object.y != 0u);
    let look = look_of(fragment, camera.eye, is_front);
    if look.colour.a <= 0.0 || (!is_front && materials[fragment.object.x].is_double_sided == 0u) {
        discard;
    }
    let surface = surface_of(vec4f(look.colour.rgb, look.metallic), look.normal, normalize(camera.eye - fragment.world), look.roughness);
    let noise = pixel_noise(camera, vec2i(fragment.clip.xy));
    let light = from_sun(surface, fragment.world, noise) + from_sky(surface) * look.openness + look.emission;
    return vec4f(min(light, vec3f(BRIGHTEST)), saturate(look.colour.a));
}
