// Counts elements into bins of equal width.

import package::scalar::to_ordered;

const THREADS = 256u;
const ITEMS = 16u;
const TILE = THREADS * ITEMS;
const LOCAL_BINS = 2048u;
const NO_BIN = 0xffffffffu;

// Both are the bits of the elements' type.
struct Bins { start: u32, width: u32 }

@group(0) @binding(0) var<storage, read> src: array<u32>;
@group(0) @binding(1) var<storage, read_write> dst: array<atomic<u32>>;
@group(0) @binding(2) var<uniform> bins: Bins;
@if(COUNTED) @group(0) @binding(3) var<storage, read> count: u32;

// The first bins are counted here, where atomics are cheap.
var<workgroup> local_counts: array<atomic<u32>, LOCAL_BINS>;

@if(FLOAT) fn bin_of(bits: u32) -> u32 {
    let value = bitcast<f32>(bits);
    let start = bitcast<f32>(bins.start);
    let width = bitcast<f32>(bins.width);
    var bin = floor((value - start) / width);
    // A GPU's division is not exact, and would put some values on an edge in the wrong bin.
    bin += f32(start + (bin + 1.0) * width <= value) - f32(start + bin * width > value);
    let is_finite = (bits & 0x7fffffffu) < 0x7f800000u;
    return select(NO_BIN, u32(bin), is_finite && value >= start);
}
@else fn bin_of(bits: u32) -> u32 {
    return select(NO_BIN, (bits - bins.start) / bins.width, to_ordered(bits) >= to_ordered(bins.start));
}

@compute @workgroup_size(THREADS)
fn histogram(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    var len = arrayLength(&src);
    @if(COUNTED) len = min(len, count);
    if group.x * TILE >= len { return; }
    let bin_count = arrayLength(&dst);
    let local_bins = min(bin_count, LOCAL_BINS);

    for (var round = 0u; round < len / (groups.x * TILE) + 1u; round++) {
        let start = (round * groups.x + group.x) * TILE;
        if start >= len { break; }
        var items: array<u32, ITEMS>;
        for (var item = 0u; item < ITEMS; item++) {
            items[item] = src[min(start + item * THREADS + thread, len - 1u)];
        }
        for (var item = 0u; item < ITEMS; item++) {
            let bin = select(NO_BIN, bin_of(items[item]), start + item * THREADS + thread < len);
            if bin < local_bins {
                atomicAdd(&local_counts[bin], 1u);
            } else if bin < bin_count {
                atomicAdd(&dst[bin], 1u);
            }
        }
    }
    workgroupBarrier();
    for (var row = 0u; row < (local_bins + THREADS - 1u) / THREADS; row++) {
        let bin = row * THREADS + thread;
        let found = atomicLoad(&local_counts[bin]);
        if found != 0u { atomicAdd(&dst[bin], found); }
    }
}
