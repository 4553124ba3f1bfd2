// Writes out the corners of a mesh's triangles, so that no stray index or number reaches the driver.

struct Request {
    // Where the vertices start, in the low byte; where the indices start, in the next; and the bytes in an index, in the third.
    starts: u32,
    // In words.
    stride: u32,
    vertices: u32,
    triangles: u32,
}

const THREADS = 64u;
const EXPONENT = vec3u(0x7F800000u);

@group(0) @binding(0) var<uniform> request: Request;
@group(0) @binding(1) var<storage, read> vertices: array<u32>;
@group(0) @binding(2) var<storage, read> indices: array<u32>;
@group(0) @binding(3) var<storage, read_write> corners: array<vec4u>;

fn vertex_at(corner: u32) -> u32 {
    let start = (request.starts >> 8u) & 0xFFu;
    switch request.starts >> 16u {
        case 4u: { return indices[start + corner]; }
        case 2u: { return extractBits(indices[start + corner / 2u], 16u * (corner % 2u), 16u); }
        default: { return corner; }
    }
}

@compute @workgroup_size(THREADS)
fn gather(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let triangle = id.y * groups.x * THREADS + id.x;
    if triangle >= request.triangles {
        return;
    }
    var positions: array<vec3u, 3>;
    var is_valid = true;
    for (var corner = 0u; corner < 3u; corner++) {
        let vertex = vertex_at(3u * triangle + corner);
        let at = (request.starts & 0xFFu) + min(vertex, request.vertices - 1u) * request.stride;
        positions[corner] = vec3u(vertices[at], vertices[at + 1u], vertices[at + 2u]);
        is_valid &= vertex < request.vertices && all((positions[corner] & EXPONENT) != EXPONENT);
    }
    // No ray hits a triangle with no area.
    for (var corner = 0u; corner < 3u; corner++) {
        corners[3u * triangle + corner] = vec4u(positions[corner] * u32(is_valid), 0u);
    }
}
