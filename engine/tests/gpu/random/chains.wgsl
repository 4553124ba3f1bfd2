// Kernels that can be fused, and near misses. `chains.rs` does the same on the CPU.

@group(0) @binding(0) var<uniform> salt: u32;
@group(0) @binding(1) var<storage, read> src: array<u32>;
@group(0) @binding(2) var<storage, read> other: array<u32>;
@group(0) @binding(3) var<storage, read_write> dst: array<u32>;
@group(0) @binding(4) var<storage, read_write> sums: array<atomic<u32>>;

var<workgroup> exchanged: array<u32, 64>;

fn own(index: u32) -> u32 {
    if index < arrayLength(&src) { return src[index]; }
    return 7u;
}

fn put(index: u32, value: u32) {
    if index < arrayLength(&dst) { dst[index] = value * 1664525u + salt; }
}

@compute @workgroup_size(64)
fn plain(@builtin(global_invocation_id) id: vec3u) {
    put(id.x, own(id.x) + id.x);
}

@compute @workgroup_size(32)
fn pair(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = group.x * 32u + thread;
    var second = arrayLength(&other);
    if index < second { second = other[index]; }
    put(index, own(index) ^ second);
}

@compute @workgroup_size(64)
fn neighbour(@builtin(global_invocation_id) id: vec3u) {
    put(id.x, own(id.x) + 3u * own(id.x + 1u));
}

@compute @workgroup_size(64)
fn backwards(@builtin(global_invocation_id) id: vec3u) {
    put(id.x, own(arrayLength(&src) - 1u - id.x));
}

@compute @workgroup_size(64)
fn unless_odd(@builtin(global_invocation_id) id: vec3u) {
    if (own(id.x) & 256u) != 0u { return; }
    put(id.x, own(id.x));
}

@compute @workgroup_size(64)
fn exchange(@builtin(global_invocation_id) id: vec3u) {
    exchanged[id.x % 64u] = own(id.x);
    workgroupBarrier();
    put(id.x, exchanged[(id.x % 64u) ^ 1u]);
}

@compute @workgroup_size(64)
fn add_up(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&sums) { atomicAdd(&sums[id.x / 2u], own(id.x) + salt); }
}

@compute @workgroup_size(64)
fn update(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&dst) { put(id.x, dst[id.x] + own(id.x)); }
}
