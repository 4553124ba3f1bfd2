// Scans the flags and moves the kept elements, in one pass.

import package::workgroup::{Invocation, THREADS, Value, enter, reduce_threads, scan_threads, thread};

// Odd, so that threads which each walk their own run of `staged` use different banks.
const ITEMS = 15u;
const TILE = THREADS * ITEMS;

@group(0) @binding(0) var<storage, read> flags: array<u32>;
@if(!INDICES) @group(0) @binding(1) var<storage, read> src: array<u32>;
@group(0) @binding(2) var<storage, read_write> dst: array<u32>;
@group(0) @binding(3) var<storage, read_write> kept: u32;
@if(COUNTED) @group(0) @binding(4) var<storage, read> count: u32;
@group(0) @binding(5) var<storage, read_write> arguments: array<u32, 3>;
@group(0) @binding(6) var<uniform> threads_per_group: u32;

// First the flags, then the indices of the elements to keep.
var<workgroup> staged: array<u32, TILE>;

fn element_count() -> u32 {
    var len = arrayLength(&flags);
    @if(!INDICES) len = min(len, arrayLength(&src));
    @if(COUNTED) len = min(len, count);
    return len;
}

// This thread's part of how many a whole tile keeps.
fn share_of_tile(tile: u32) -> u32 {
    var share = 0u;
    for (var item = 0u; item < ITEMS; item++) {
        share += u32(flags[tile * TILE + item * THREADS + thread] != 0u);
    }
    return share;
}

@compute @workgroup_size(THREADS)
fn compact(@builtin(workgroup_id) group: vec3u, invocation: Invocation) {
    enter(invocation);
    let len = element_count();
    if group.x * TILE >= len { return; }
    let tile = take_tile();
    let start = tile * TILE;

    for (var item = 0u; item < ITEMS; item++) {
        let slot = item * THREADS + thread;
        staged[slot] = select(0u, flags[min(start + slot, len - 1u)], start + slot < len);
    }
    workgroupBarrier();

    var mask = 0u;
    for (var item = 0u; item < ITEMS; item++) {
        mask |= u32(staged[thread * ITEMS + item] != 0u) << item;
    }
    let runs = scan_threads(countOneBits(mask));
    publish(tile, OWN_SUM, runs.total);
    let end_of_run = runs.before + countOneBits(mask);
    for (var slot = runs.before; slot < end_of_run; slot++) {
        staged[slot] = start + thread * ITEMS + firstTrailingBit(mask);
        mask &= mask - 1u;
    }

    let before = sum_before(tile, runs.total);
    let end = min(before + runs.total, arrayLength(&dst));
    var items: array<u32, ITEMS>;
    for (var item = 0u; item < ITEMS; item++) {
        let slot = item * THREADS + thread;
        @if(INDICES) items[item] = staged[slot];
        @else if slot < runs.total { items[item] = src[staged[slot]]; }
    }
    for (var item = 0u; item < ITEMS; item++) {
        let index = before + item * THREADS + thread;
        if index < end { dst[index] = items[item]; }
    }
    if thread == 0u && start + TILE >= len { kept = end; }
}

@compute @workgroup_size(1)
fn write_arguments() {
    arguments = array(kept / threads_per_group + u32(kept % threads_per_group != 0u), 1u, 1u);
}
