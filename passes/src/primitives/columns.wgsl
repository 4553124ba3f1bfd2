// Sorts by several words in turn, the least significant first. The sort of words orders each element's index by one such
// column at a time, and only then do the keys and the values move.

import package::scalar::to_ordered;
import package::segment_of::segments_begun;

@if(WIDE) alias Key = vec2u;
@else alias Key = u32;

@group(0) @binding(0) var<storage, read_write> keys: array<Key>;
@group(0) @binding(1) var<storage, read_write> spare_keys: array<Key>;
@if(PAIRS) @group(0) @binding(2) var<storage, read_write> values: array<u32>;
@if(PAIRS) @group(0) @binding(3) var<storage, read_write> spare_values: array<u32>;
@group(0) @binding(4) var<storage, read_write> column: array<u32>;
@group(0) @binding(5) var<storage, read_write> order: array<u32>;
@if(COUNTED) @group(0) @binding(6) var<storage, read> count: u32;

fn is_used(index: u32) -> bool {
    @if(COUNTED) if index >= count { return false; }
    return index < arrayLength(&order);
}

// It also sets the keys and the values aside.
@compute @workgroup_size(256)
fn by_low_word(@builtin(global_invocation_id) id: vec3u) {
    if !is_used(id.x) { return; }
    let key = keys[id.x];
    spare_keys[id.x] = key;
    @if(PAIRS) { spare_values[id.x] = values[id.x]; }
    order[id.x] = id.x;
    @if(!WIDE) { column[id.x] = to_ordered(key); }
    @if(WIDE && !FLOAT) { column[id.x] = key.x; }
    // A negative float falls as its bits rise.
    @if(WIDE && FLOAT) { column[id.x] = key.x ^ bitcast<u32>(bitcast<i32>(key.y) >> 31u); }
}

@if(WIDE) @compute @workgroup_size(256)
fn by_high_word(@builtin(global_invocation_id) id: vec3u) {
    if is_used(id.x) { column[id.x] = to_ordered(spare_keys[order[id.x]].y); }
}

@compute @workgroup_size(256)
fn by_segment(@builtin(global_invocation_id) id: vec3u) {
    if is_used(id.x) { column[id.x] = segments_begun(order[id.x]); }
}

@compute @workgroup_size(256)
fn arrange(@builtin(global_invocation_id) id: vec3u) {
    if !is_used(id.x) { return; }
    keys[id.x] = spare_keys[order[id.x]];
    @if(PAIRS) { values[id.x] = spare_values[order[id.x]]; }
}
