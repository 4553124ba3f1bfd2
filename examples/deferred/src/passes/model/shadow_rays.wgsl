// Shadows from rays, which take the place of `shadow_map.wgsl`.

// In numbers: the size of a vertex, and where its texture coordinates and its alpha are.
const VERTEX_SIZE = 18u;
const UVS_AT = 10u;
const ALPHA_AT = 17u;
// In radians. It is larger than the real sun, for softer edges.
const SUN_RADIUS = 0.015;
// A ray starts this far off its surface, so that it can't hit that.
const LIFT = 0.02;

@group(1) @binding(1) var casters: acceleration_structure;
@group(1) @binding(2) var<storage, read> vertices: array<f32>;
@group(1) @binding(3) var<storage, read> indices: array<u32>;

fn stops_light(hit: RayIntersection) -> bool {
    let object = &objects[hit.instance_custom_data];
    let weights = vec3f(1.0 - hit.barycentrics.x - hit.barycentrics.y, hit.barycentrics);
    var uvs = vec4f(0.0);
    var alpha = 0.0;
    for (var corner = 0u; corner < 3u; corner++) {
        let at = VERTEX_SIZE * (object.base_vertex + indices[object.first_index + 3u * hit.primitive_index + corner]);
        uvs += weights[corner] * vec4f(vertices[at + UVS_AT], vertices[at + UVS_AT + 1u], vertices[at + UVS_AT + 2u], vertices[at + UVS_AT + 3u]);
        alpha += weights[corner] * vertices[at + ALPHA_AT];
    }
    return is_solid(object.material, Footprint(uvs, vec4f(0.0), vec4f(0.0)), alpha);
}

// One ray to some point of the sun's disc. Antialiasing averages those of several frames.
fn sunlight_at(position: vec3f, normal: vec3f, turns: f32) -> f32 {
    if dot(normal, sun.toward) <= 0.0 {
        return 0.0;
    }
    let aside = normalize(cross(sun.toward, vec3f(0.0, 1.0, 0.0)));
    let point = disc_point(u32(fract(turns * 8.0) * 8.0), 8u, turns) * SUN_RADIUS;
    let direction = sun.toward + mat2x3f(aside, cross(aside, sun.toward)) * point;
    var query: ray_query;
    rayQueryInitialize(&query, casters, RayDesc(RAY_FLAG_TERMINATE_ON_FIRST_HIT, 0xFFu, LIFT, 1e4, position + normal * LIFT, direction));
    while rayQueryProceed(&query) {
        if stops_light(rayQueryGetCandidateIntersection(&query)) {
            rayQueryConfirmIntersection(&query);
        }
    }
    return f32(rayQueryGetCommittedIntersection(&query).kind == RAY_QUERY_INTERSECTION_NONE);
}
