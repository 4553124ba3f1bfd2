// A merge sort, for inputs too short to make up for the radix sort's dispatches. Each thread moves one key, to the index
// that it finds by counting the keys that belong before it. Between rounds, keys are in their ordered form.

import package::scalar::{from_ordered, to_ordered};

const THREADS = 256u;

// `merge` joins this many sorted runs, which are each two to this power long.
override ways: u32;
override run_power: u32;
override is_last: bool;

const MAX_WAYS = 16u;

@group(0) @binding(0) var<storage, read> src: array<u32>;
@group(0) @binding(1) var<storage, read_write> dst: array<u32>;
@if(PAIRS) @group(0) @binding(2) var<storage, read> src_values: array<u32>;
@if(PAIRS) @group(0) @binding(3) var<storage, read_write> dst_values: array<u32>;
@if(COUNTED) @group(0) @binding(4) var<storage, read> count: u32;

fn key_count() -> u32 {
    var len = arrayLength(&src);
    @if(PAIRS) len = min(len, arrayLength(&src_values));
    @if(COUNTED) len = min(len, count);
    return len;
}

var<workgroup> run: array<vec4u, THREADS / 4u>;
var<workgroup> words: array<u32, THREADS>;

// Makes a sorted run of each workgroup's keys.
@compute @workgroup_size(THREADS)
fn sort_runs(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    // The last run is padded with keys that sort after all of its own.
    let is_key = id.x < key_count();
    let key = select(0xffffffffu, to_ordered(src[id.x]), is_key);
    @if(PAIRS) let value = src_values[id.x];
    words[thread] = key;
    workgroupBarrier();
    if thread < THREADS / 4u {
        run[thread] = vec4(words[4u * thread], words[4u * thread + 1u], words[4u * thread + 2u], words[4u * thread + 3u]);
    }
    workgroupBarrier();

    // An equal key comes first if its thread does. That needs looking at only among a thread's 32 neighbours.
    var before = vec4u();
    let near = thread / 32u * 8u;
    for (var quad = 0u; quad < near; quad++) { before += vec4u(run[quad] <= vec4(key)); }
    for (var quad = near; quad < near + 8u; quad++) {
        let is_earlier = 4u * quad + vec4u(0, 1, 2, 3) < vec4(thread);
        before += vec4u(select((run[quad] < vec4(key)), (run[quad] <= vec4(key)), is_earlier));
    }
    for (var quad = near + 8u; quad < THREADS / 4u; quad++) { before += vec4u(run[quad] < vec4(key)); }

    let index = id.x - thread + dot(before, vec4u(1));
    if is_key {
        dst[index] = key;
        @if(PAIRS) { dst_values[index] = value; }
    }
}

// Small workgroups spread a short input over more of the GPU.
@compute @workgroup_size(64)
fn merge(@builtin(global_invocation_id) id: vec3u) {
    let len = key_count();
    if id.x >= len { return; }
    let key = src[id.x];
    @if(PAIRS) let value = src_values[id.x];
    let run_len = 1u << run_power;
    let own = id.x / run_len % ways;
    let start = (id.x / run_len - own) * run_len;

    // A binary search of each other run. They go in step, so that their loads overlap.
    var found: array<u32, MAX_WAYS>;
    for (var level = 0u; level < run_power + 1u; level++) {
        let step = max(run_len >> (level + 1u), 1u);
        for (var way = 0u; way < ways; way++) {
            let probe = start + way * run_len + found[way] + step - 1u;
            let other = src[min(probe, len - 1u)];
            found[way] += select(0u, step, probe < len && select((other < key), (other <= key), (way < own)));
        }
    }
    var index = start + id.x % run_len;
    for (var way = 0u; way < ways; way++) { index += select(found[way], 0u, way == own); }

    dst[index] = select(key, from_ordered(key), is_last);
    @if(PAIRS) { dst_values[index] = value; }
}
