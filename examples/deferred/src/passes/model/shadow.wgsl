enable wgpu_binding_array;

@group(0) @binding(0) var<uniform> sun: Sun;

@vertex
fn vertex(it: Vertex) -> Fragment {
    var fragment = in_world(it);
    fragment.clip = sun.shadow_from_world * fragment.clip;
    return fragment;
}

@fragment
fn masked(fragment: Fragment) {
    if !is_solid(fragment.object.x, footprint(fragment), fragment.colour.a) {
        discard;
    }
}
