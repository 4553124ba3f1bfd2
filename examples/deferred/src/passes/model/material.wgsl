struct Map {
    matrix: vec4f,
    offset: vec2f,
    picture: u32,
    // From the lowest bit: clamped along u and v, nearest, mirrored along u and v, and in the second set of coordinates.
    flags: u32,
}

struct Material {
    colour: vec4f,
    emission: vec3f,
    cutoff: f32,
    metallic: f32,
    roughness: f32,
    normal_scale: f32,
    occlusion_strength: f32,
    coverage: u32,
    is_double_sided: u32,
    is_unlit: u32,
    @align(16) colour_map: Map,
    metal_map: Map,
    normal_map: Map,
    occlusion_map: Map,
    emission_map: Map,
}

// Both sets of texture coordinates at a point, and how they change from one pixel to the next.
struct Footprint {
    uvs: vec4f,
    across: vec4f,
    down: vec4f,
}

const NO_PICTURE = 0xFFFFFFFFu;

@group(3) @binding(0) var<storage, read> materials: array<Material>;
@group(3) @binding(1) var pictures: binding_array<texture_2d<f32>>;
// One for each value of a map's lowest three flags.
@group(3) @binding(2) var sampler_0: sampler;
@group(3) @binding(3) var sampler_1: sampler;
@group(3) @binding(4) var sampler_2: sampler;
@group(3) @binding(5) var sampler_3: sampler;
@group(3) @binding(6) var sampler_4: sampler;
@group(3) @binding(7) var sampler_5: sampler;
@group(3) @binding(8) var sampler_6: sampler;
@group(3) @binding(9) var sampler_7: sampler;

// A map's own set of coordinates, turned and scaled.
fn mapped(map: Map, uvs: vec4f) -> vec2f {
    return mat2x2f(map.matrix.xy, map.matrix.zw) * select(uvs.xy, uvs.zw, (map.flags & 32u) != 0u);
}

// It is white where there is no picture.
fn texel(map: Map, at: Footprint) -> vec4f {
    if map.picture == NO_PICTURE {
        return vec4f(1.0);
    }
    let plain = mapped(map, at.uvs) + map.offset;
    let is_mirrored = (vec2u(map.flags) & vec2u(8u, 16u)) != vec2u(0u);
    let uv = select(plain, 1.0 - abs(2.0 * fract(plain / 2.0) - 1.0), is_mirrored);
    let x = mapped(map, at.across);
    let y = mapped(map, at.down);
    switch map.flags & 7u {
        case 0u: { return textureSampleGrad(pictures[map.picture], sampler_0, uv, x, y); }
        case 1u: { return textureSampleGrad(pictures[map.picture], sampler_1, uv, x, y); }
        case 2u: { return textureSampleGrad(pictures[map.picture], sampler_2, uv, x, y); }
        case 3u: { return textureSampleGrad(pictures[map.picture], sampler_3, uv, x, y); }
        case 4u: { return textureSampleGrad(pictures[map.picture], sampler_4, uv, x, y); }
        case 5u: { return textureSampleGrad(pictures[map.picture], sampler_5, uv, x, y); }
        case 6u: { return textureSampleGrad(pictures[map.picture], sampler_6, uv, x, y); }
        default: { return textureSampleGrad(pictures[map.picture], sampler_7, uv, x, y); }
    }
}

// Whether a point of a surface is there at all, for a mask or a shadow.
fn is_solid(index: u32, at: Footprint, vertex_alpha: f32) -> bool {
    let material = &materials[index];
    return material.colour.a * texel(material.colour_map, at).a * vertex_alpha >= material.cutoff;
}
