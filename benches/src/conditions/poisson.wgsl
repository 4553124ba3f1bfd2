// Conjugate gradients on a square grid, whose edges are held at zero. Each workgroup has one row.

const SIDE = 256u;
// The loop ends once the square of the residual has fallen by this much.
const REDUCTION = 1e-8;

@group(0) @binding(0) var<storage, read_write> solution: array<f32>;
@group(0) @binding(1) var<storage, read_write> residual: array<f32>;
@group(0) @binding(2) var<storage, read_write> direction: array<f32>;
@group(0) @binding(3) var<storage, read_write> applied: array<f32>;
// Each holds a dot product's terms, by row.
@group(0) @binding(4) var<storage, read_write> curvature: array<f32>;
@group(0) @binding(5) var<storage, read_write> old_squares: array<f32>;
@group(0) @binding(6) var<storage, read_write> new_squares: array<f32>;
@group(0) @binding(7) var<storage, read_write> is_unsolved: u32;

var<workgroup> sums: array<vec2f, 32>;

fn sum(terms: vec2f, thread: u32, lanes: u32) -> vec2f {
    let part = subgroupAdd(terms);
    workgroupBarrier();
    if thread % lanes == 0u {
        sums[thread / lanes] = part;
    }
    workgroupBarrier();
    var whole = vec2f();
    for (var index = 0u; index < SIDE / lanes; index++) {
        whole += sums[index];
    }
    return whole;
}

struct Thread {
    @builtin(global_invocation_id) id: vec3u,
    @builtin(subgroup_size) lanes: u32,
}

fn cell(it: Thread) -> u32 {
    return it.id.y * SIDE + it.id.x;
}

// Every source is 1 or -1.
@compute @workgroup_size(SIDE)
fn start(it: Thread) {
    let source = select(-1.0, 1.0, (it.id.x / 37u + it.id.y / 23u) % 3u != 0u);
    solution[cell(it)] = 0.0;
    residual[cell(it)] = source;
    direction[cell(it)] = source;
    old_squares[it.id.y] = f32(SIDE);
    is_unsolved = 1u;
}

fn direction_at(x: u32, y: u32) -> f32 {
    return select(0.0, direction[y % SIDE * SIDE + x % SIDE], x < SIDE && y < SIDE);
}

@compute @workgroup_size(SIDE)
fn apply(it: Thread) {
    let x = it.id.x;
    let y = it.id.y;
    let own = direction[cell(it)];
    let value = 4.0 * own - direction_at(x - 1u, y) - direction_at(x + 1u, y) - direction_at(x, y - 1u) - direction_at(x, y + 1u);
    applied[cell(it)] = value;
    let row = sum(vec2f(own * value), x, it.lanes).x;
    if x == 0u {
        curvature[y] = row;
    }
}

@compute @workgroup_size(SIDE)
fn advance(it: Thread) {
    let dots = sum(vec2f(old_squares[it.id.x], curvature[it.id.x]), it.id.x, it.lanes);
    let step = dots.x / dots.y;
    solution[cell(it)] += step * direction[cell(it)];
    let left = residual[cell(it)] - step * applied[cell(it)];
    residual[cell(it)] = left;
    let row = sum(vec2f(left * left), it.id.x, it.lanes).x;
    if it.id.x == 0u {
        new_squares[it.id.y] = row;
    }
}

@compute @workgroup_size(SIDE)
fn turn(it: Thread) {
    let squares = sum(vec2f(new_squares[it.id.x], old_squares[it.id.x]), it.id.x, it.lanes);
    direction[cell(it)] = residual[cell(it)] + squares.x / squares.y * direction[cell(it)];
    if cell(it) == 0u {
        is_unsolved = u32(squares.x > REDUCTION * f32(SIDE * SIDE));
    }
}
