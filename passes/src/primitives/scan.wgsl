// Prefix sums. Their workgroups differ in how they learn the sum of the elements before their own.
//
// `scan_short` adds those elements up itself, and `scan_summed` adds up what `sum_chunks` has left.
// `scan` looks back at the other workgroups, and so reads each element only once.

import package::workgroup::{Invocation, THREADS, Value, enter, reduce_threads, scan_threads, thread};

// Odd, so that threads which each walk their own run of `staged` use different banks.
const ITEMS = 15u;
const CHUNK = THREADS * ITEMS;
// A workgroup spends much of its time waiting, so it holds a second chunk in registers.
const TILE = 2u * CHUNK;

@group(0) @binding(0) var<storage, read> src: array<Value>;
@group(0) @binding(1) var<storage, read_write> dst: array<Value>;
@if(COUNTED) @group(0) @binding(2) var<storage, read> count: u32;
// One for each chunk.
@group(0) @binding(3) var<storage, read_write> sums: array<Value>;

var<workgroup> staged: array<Value, CHUNK>;

fn element_count() -> u32 {
    @if(COUNTED) return min(arrayLength(&src), count);
    @else return arrayLength(&src);
}

// This thread's part of the sum of a whole tile.
fn share_of_tile(tile: u32) -> Value {
    var share = Value(0);
    for (var item = 0u; item < TILE / THREADS; item++) {
        share += src[tile * TILE + item * THREADS + thread];
    }
    return share;
}

// A thread's elements of a chunk, which are `THREADS` apart.
alias Items = array<Value, ITEMS>;

// A read past the end is safe but may give anything, and only adds to sums that nothing uses.
fn load(start: u32) -> Items {
    var items: Items;
    for (var item = 0u; item < ITEMS; item++) { items[item] = src[start + item * THREADS + thread]; }
    return items;
}

fn sum_of(items: Items) -> Value {
    var sum = Value(0);
    for (var item = 0u; item < ITEMS; item++) { sum += items[item]; }
    return sum;
}

// Leaves the chunk's running sums in `staged`, and returns the last.
fn scan_chunk(items: Items, carry: Value) -> Value {
    var run = items;
    for (var item = 0u; item < ITEMS; item++) { staged[item * THREADS + thread] = run[item]; }
    workgroupBarrier();
    for (var item = 0u; item < ITEMS; item++) { run[item] = staged[thread * ITEMS + item]; }
    let runs = scan_threads(sum_of(run));
    var running = carry + runs.before;
    for (var item = 0u; item < ITEMS; item++) {
        @if(!INCLUSIVE) staged[thread * ITEMS + item] = running;
        running += run[item];
        @if(INCLUSIVE) staged[thread * ITEMS + item] = running;
    }
    workgroupBarrier();
    return carry + runs.total;
}

fn unstage() -> Items {
    var items: Items;
    for (var item = 0u; item < ITEMS; item++) { items[item] = staged[item * THREADS + thread]; }
    return items;
}

fn store(start: u32, items: Items, before: Value) {
    let len = element_count();
    for (var item = 0u; item < ITEMS; item++) {
        let index = start + item * THREADS + thread;
        if index < len { dst[index] = before + items[item]; }
    }
}

@compute @workgroup_size(THREADS)
fn scan(@builtin(workgroup_id) group: vec3u, invocation: Invocation) {
    enter(invocation);
    if group.x * TILE >= element_count() { return; }
    let tile = take_tile();
    let start = tile * TILE;

    var first = load(start);
    let second = load(start + CHUNK);
    let own_sum = reduce_threads(sum_of(first) + sum_of(second));
    publish(tile, OWN_SUM, own_sum);

    let of_first = scan_chunk(first, Value(0));
    first = unstage();
    scan_chunk(second, of_first);
    let before = sum_before(tile, own_sum);
    store(start, first, before);
    store(start + CHUNK, unstage(), before);
}

// Between them, the threads' shares make the sum of all earlier chunks.
fn finish_chunk(chunk: u32, items: Items, share: Value) {
    scan_chunk(items, Value(0));
    let scanned = unstage();
    store(chunk * CHUNK, scanned, reduce_threads(share));
}

@compute @workgroup_size(THREADS)
fn scan_short(@builtin(workgroup_id) group: vec3u, invocation: Invocation) {
    enter(invocation);
    if group.x * CHUNK >= element_count() { return; }
    let items = load(group.x * CHUNK);
    var share = Value(0);
    for (var chunk = 0u; chunk < group.x; chunk++) { share += sum_of(load(chunk * CHUNK)); }
    finish_chunk(group.x, items, share);
}

@compute @workgroup_size(THREADS)
fn sum_chunks(@builtin(workgroup_id) group: vec3u, invocation: Invocation) {
    enter(invocation);
    if group.x * CHUNK >= element_count() { return; }
    let sum = reduce_threads(sum_of(load(group.x * CHUNK)));
    if thread == 0u { sums[group.x] = sum; }
}

@compute @workgroup_size(THREADS)
fn scan_summed(@builtin(workgroup_id) group: vec3u, invocation: Invocation) {
    enter(invocation);
    if group.x * CHUNK >= element_count() { return; }
    let items = load(group.x * CHUNK);
    var share = Value(0);
    for (var round = 0u; round < group.x / THREADS + 1u; round++) {
        let chunk = round * THREADS + thread;
        if chunk < group.x { share += sums[chunk]; }
    }
    finish_chunk(group.x, items, share);
}
