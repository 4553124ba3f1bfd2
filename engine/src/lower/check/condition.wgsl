// The tests of a conditional group, and the kernels that follow from them.

struct Gate {
    // Whether the round that has just been tested runs.
    is_open: u32,
    rounds: u32,
    was_cut_short: u32,
}

struct Request {
    // Where the value is in `values`.
    word: u32,
    bound: u32,
    // For `is_undone`: the length of a cycle of swapped resources, and which of its turns this is.
    cycle: u32,
    turn: u32,
}

@group(0) @binding(0) var<uniform> request: Request;
// Whether the group around this one runs.
@group(0) @binding(1) var<uniform> is_reached: u32;
@group(0) @binding(2) var<storage, read> values: array<u32>;
@group(0) @binding(3) var<storage, read_write> gate: Gate;

@compute @workgroup_size(1)
fn first() {
    let is_open = u32(is_reached != 0u && values[request.word] != 0u);
    gate = Gate(is_open, min(is_open, request.bound), 0u);
}

@compute @workgroup_size(1)
fn next() {
    gate.is_open &= u32(values[request.word] != 0u);
    gate.rounds += gate.is_open;
}

@compute @workgroup_size(1)
fn last() {
    gate.was_cut_short = gate.is_open & u32(values[request.word] != 0u);
}

// The rounds that were skipped have turned a cycle all the same. This opens a gate for turning it back once.
@compute @workgroup_size(1)
fn is_undone() {
    let skipped = request.bound - values[1];
    gate = Gate(u32(is_reached != 0u && skipped % request.cycle > request.turn), 0u, 0u);
}
