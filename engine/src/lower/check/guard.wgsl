// Checks counts that the GPU wrote, before a dispatch may use them.

struct Request {
    // Where the counts start in `source`.
    word: u32,
    // Zero for three workgroup counts. Otherwise there is one thread count, to divide by this.
    threads_per_group: u32,
    limit: u32,
    // The limit on their product, which only a mesh shader has.
    total: u32,
}

struct Checked {
    // The logical grid and its product, as a folded entry point reads them.
    grid: vec4u,
    groups: vec3u,
}

@group(0) @binding(0) var<uniform> request: Request;
@group(0) @binding(1) var<storage, read> source: array<u32>;
@group(0) @binding(2) var<storage, read_write> checked: Checked;
// The counts asked for, and 1 if they were refused, or 3 if a mesh shader's were.
@group(0) @binding(3) var<storage, read_write> verdict: vec4u;
// It is zero if a conditional group skips the dispatch.
@group(0) @binding(4) var<uniform> is_open: u32;

fn ceiling(dividend: u32, divisor: u32) -> u32 {
    return dividend / divisor + u32(dividend % divisor != 0u);
}

@compute @workgroup_size(1)
fn guard() {
    var asked: vec3u;
    var groups: vec3u;
    if request.threads_per_group == 0u {
        asked = vec3u(source[request.word], source[request.word + 1u], source[request.word + 2u]);
        groups = asked;
    } else {
        asked = vec3u(ceiling(source[request.word], request.threads_per_group), 1u, 1u);
        let rows = max(ceiling(asked.x, request.limit), 1u);
        groups = vec3u(ceiling(asked.x, rows), rows, 1u);
    }
    groups *= u32(is_open != 0u);
    let is_mesh = request.total != 0u;
    let area = groups.x * groups.y;
    let refused = any(groups > vec3u(request.limit))
        || (is_mesh && area != 0u && groups.z > request.total / area);
    checked = Checked(vec4u(asked, asked.x), select(groups, vec3u(0u), refused));
    verdict = vec4u(asked, u32(refused) * select(1u, 3u, is_mesh));
}
