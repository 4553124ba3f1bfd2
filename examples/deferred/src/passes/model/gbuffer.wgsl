enable wgpu_binding_array;

@group(0) @binding(0) var<uniform> camera: Camera;

struct Targets {
    @location(0) albedo: vec4f,
    @location(1) normal: vec4f,
    @location(2) finish: vec2f,
    @location(3) emitted: vec4f,
}

@vertex
fn vertex(it: Vertex) -> Fragment {
    var fragment = in_world(it);
    fragment.clip = clip_from_world(camera, fragment.clip);
    return fragment;
}

fn targets(look: Look) -> Targets {
    return Targets(vec4f(look.colour.rgb, look.metallic), vec4f(look.normal * 0.5 + 0.5, 0.0), vec2f(look.roughness, 0.0), vec4f(look.emission, look.openness));
}

@fragment
fn opaque(fragment: Fragment, @builtin(front_facing) is_front: bool) -> Targets {
    return targets(look_of(fragment, camera.eye, is_front));
}

// It is apart from the opaque one, since a shader that may discard is slower.
@fragment
fn masked(fragment: Fragment, @builtin(front_facing) is_front: bool) -> Targets {
    let look = look_of(fragment, camera.eye, is_front);
    if look.colour.a < materials[fragment.object.x].cutoff {
        discard;
    }
    return targets(look);
}
