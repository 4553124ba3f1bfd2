// The vertex stage of a model's draws, and what its materials make of each fragment.

struct Fragment {
    @builtin(position) clip: vec4f,
    @location(0) world: vec3f,
    @location(1) normal: vec3f,
    @location(2) tangent: vec4f,
    @location(3) uvs: vec4f,
    @location(4) colour: vec4f,
    // Its material, and whether it is mirrored.
    @location(5) @interpolate(flat) object: vec2u,
}

struct Vertex {
    @builtin(instance_index) object: u32,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) tangent: vec4f,
    @location(3) uvs: vec4f,
    @location(4) colour: vec4f,
}

struct Look {
    colour: vec4f,
    normal: vec3f,
    metallic: f32,
    emission: vec3f,
    roughness: f32,
    openness: f32,
}

// A smoother surface would show the sun as a single pixel.
const LEAST_ROUGHNESS = 0.06;
// How bright a colour of 1 is, if it isn't lit.
const GLOW = 1.6;

fn unit_or(vector: vec3f, otherwise: vec3f) -> vec3f {
    let largest = max(abs(vector.x), max(abs(vector.y), abs(vector.z)));
    if largest > 1e-30 {
        return normalize(vector / largest);
    }
    return otherwise;
}

fn in_world(vertex: Vertex) -> Fragment {
    let object = &objects[vertex.object];
    let m = object.world_from_model;
    let linear = mat3x3f(m[0].xyz, m[1].xyz, m[2].xyz);
    let cofactors = mat3x3f(cross(linear[1], linear[2]), cross(linear[2], linear[0]), cross(linear[0], linear[1]));
    let side = select(1.0, -1.0, determinant(linear) < 0.0);
    let normal = unit_or(cofactors * vertex.normal * side, vec3f(0.0));
    let tangent = vec4f(unit_or(linear * vertex.tangent.xyz, vec3f(0.0)), vertex.tangent.w * side);
    let world = m * vec4f(vertex.position, 1.0);
    return Fragment(world, world.xyz, normal, tangent, vertex.uvs, vertex.colour, vec2u(object.material, u32(side < 0.0)));
}

fn footprint(fragment: Fragment) -> Footprint {
    return Footprint(fragment.uvs, dpdx(fragment.uvs), dpdy(fragment.uvs));
}

// `is_front` is by the draw's own winding.
fn look_of(fragment: Fragment, eye: vec3f, is_front: bool) -> Look {
    let material = &materials[fragment.object.x];
    let at = footprint(fragment);
    let across = dpdx(fragment.world);
    let down = dpdy(fragment.world);
    let side = select(-1.0, 1.0, is_front);
    let flat = unit_or(cross(down, across), normalize(eye - fragment.world));
    var normal = unit_or(fragment.normal, flat * side);
    if material.normal_map.picture != NO_PICTURE {
        let x = mapped(material.normal_map, at.across);
        let y = mapped(material.normal_map, at.down);
        let turn = sign(x.x * y.y - x.y * y.x);
        var tangent = (across * y.y - down * x.y) * turn;
        // A normal map's green points to lesser v.
        var handedness = sign(dot(cross(normal, tangent), (across * y.x - down * x.x) * turn));
        if fragment.tangent.w != 0.0 {
            tangent = fragment.tangent.xyz;
            handedness = sign(fragment.tangent.w);
        }
        tangent = unit_or(tangent - normal * dot(normal, tangent), vec3f(0.0));
        let bump = (texel(material.normal_map, at).xyz * 2.0 - 1.0) * vec3f(vec2f(material.normal_scale), 1.0);
        normal = unit_or(mat3x3f(tangent, cross(normal, tangent) * handedness, normal) * bump, normal);
    }
    let colour = material.colour * texel(material.colour_map, at) * fragment.colour;
    if material.is_unlit != 0u {
        // Black metal reflects nothing.
        return Look(vec4f(vec3f(0.0), colour.a), normal * side, 1.0, colour.rgb * GLOW, 1.0, 0.0);
    }
    let finish = texel(material.metal_map, at);
    let emission = material.emission * texel(material.emission_map, at).rgb * GLOW;
    let roughness = clamp(material.roughness * finish.g, LEAST_ROUGHNESS, 1.0);
    let openness = mix(1.0, texel(material.occlusion_map, at).r, material.occlusion_strength);
    return Look(colour, normal * side, material.metallic * finish.b, emission, roughness, openness);
}
