// `gather` leaves a partial result for each workgroup, and `finish` combines those.
// For a short input, one workgroup of `whole` does both.

import package::workgroup::{IDENTITY, Invocation, THREADS, Value, combine, decode, encode, enter, reduce_threads, thread};

const ITEMS = 16u;
const TILE = THREADS * ITEMS;
const MAX_GROUPS = 512u;

@group(0) @binding(0) var<storage, read> src: array<u32>;
// One for each tile, of which at most `MAX_GROUPS` are used.
@group(0) @binding(1) var<storage, read_write> partials: array<Value>;
@group(0) @binding(2) var<storage, read_write> dst: u32;
@if(COUNTED) @group(0) @binding(3) var<storage, read> count: u32;

// Combines the tiles that fall to one of so many workgroups.
fn reduce_tiles(group: u32, groups: u32) -> Value {
    var len = arrayLength(&src);
    @if(COUNTED) len = min(len, count);

    var total = IDENTITY;
    for (var round = 0u; round < len / (groups * TILE) + 1u; round++) {
        let start = (round * groups + group) * TILE;
        if start >= len { break; }
        // Adding a tile up by itself keeps a float's error down.
        var of_tile = IDENTITY;
        if start + TILE <= len {
            for (var item = 0u; item < ITEMS; item++) {
                of_tile = combine(of_tile, decode(src[start + item * THREADS + thread]));
            }
        } else {
            for (var item = 0u; item < ITEMS; item++) {
                let index = start + item * THREADS + thread;
                of_tile = combine(of_tile, select(IDENTITY, decode(src[min(index, len - 1u)]), index < len));
            }
        }
        total = combine(total, of_tile);
    }
    return reduce_threads(total);
}

@compute @workgroup_size(THREADS)
fn whole(invocation: Invocation) {
    enter(invocation);
    let total = reduce_tiles(0u, 1u);
    if thread == 0u { dst = encode(total); }
}

@compute @workgroup_size(THREADS)
fn gather(@builtin(workgroup_id) group: vec3u, invocation: Invocation) {
    enter(invocation);
    let total = reduce_tiles(group.x, MAX_GROUPS);
    if thread == 0u { partials[group.x] = total; }
}

@compute @workgroup_size(THREADS)
fn finish(invocation: Invocation) {
    enter(invocation);
    let len = min(arrayLength(&partials), MAX_GROUPS);
    var total = IDENTITY;
    for (var item = 0u; item < MAX_GROUPS / THREADS; item++) {
        let index = item * THREADS + thread;
        total = combine(total, select(IDENTITY, partials[min(index, len - 1u)], index < len));
    }
    total = reduce_threads(total);
    if thread == 0u { dst = encode(total); }
}
