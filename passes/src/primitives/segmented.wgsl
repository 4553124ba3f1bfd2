// Scans or reduces each segment, whatever their lengths. No workgroup waits for another.
//
// `summarize` finds what each tile carries into the next, `carry` joins those, and `finish` goes over each tile again.

import package::segment_of::{segments_begun, starts};
import package::workgroup::{IDENTITY, THREADS, Value, combine, decode, encode};

const ITEMS = 8u;
const TILE = THREADS * ITEMS;

// Some consecutive elements: what those of its last segment come to, and whether that segment starts among them.
struct Run { value: Value, has_start: u32 }
const NOTHING = Run(IDENTITY, 0u);

@group(0) @binding(0) var<storage, read> src: array<u32>;
@group(0) @binding(1) var<storage, read_write> dst: array<u32>;
@group(0) @binding(2) var<storage, read_write> tiles: array<Run>;
@if(COUNTED) @group(0) @binding(3) var<storage, read> count: u32;

var<workgroup> runs: array<Run, THREADS>;

fn element_count() -> u32 {
    @if(COUNTED) return min(arrayLength(&src), count);
    @else return arrayLength(&src);
}

fn join(first: Run, second: Run) -> Run {
    return Run(select(combine(first.value, second.value), second.value, second.has_start != 0u), first.has_start | second.has_start);
}

// Returns the run of the threads before this one, and leaves each thread's running one in `runs`.
fn join_threads(thread: u32, own: Run) -> Run {
    var so_far = own;
    workgroupBarrier();
    runs[thread] = so_far;
    for (var round = 0u; round < 8u; round++) {
        workgroupBarrier();
        if thread >= (1u << round) { so_far = join(runs[thread - (1u << round)], so_far); }
        workgroupBarrier();
        runs[thread] = so_far;
    }
    workgroupBarrier();
    if thread == 0u { return NOTHING; }
    return runs[thread - 1u];
}

// Goes over a thread's elements, after a run of earlier ones. It stores results if that run is of all before them.
fn walk(first: u32, before: Run, stores: bool) -> Run {
    let len = element_count();
    var run = before;
    if first >= len { return run; }
    var begun = segments_begun(first);
    var is_start = begun > 0u && starts[begun - 1u] == first;
    for (var item = 0u; item < ITEMS; item++) {
        let index = first + item;
        if index >= len { break; }
        if is_start { run = Run(IDENTITY, 1u); }
        @if(SCANS && !INCLUSIVE) if stores { dst[index] = encode(run.value); }
        run.value = combine(run.value, decode(src[index]));
        @if(SCANS && INCLUSIVE) if stores { dst[index] = encode(run.value); }
        is_start = begun < arrayLength(&starts) && starts[begun] <= index + 1u;
        @if(!SCANS) if stores && begun > 0u && (is_start || index + 1u == len) { dst[begun - 1u] = encode(run.value); }
        if is_start { begun = segments_begun(index + 1u); }
    }
    return run;
}

// Gives each segment of a reduction the result for an empty one.
@compute @workgroup_size(THREADS)
fn reset(@builtin(global_invocation_id) id: vec3u) {
    // The validation layer takes a buffer of which only the length is used for one that is written.
    _ = starts[0];
    if id.x < arrayLength(&starts) { dst[id.x] = encode(IDENTITY); }
}

@compute @workgroup_size(THREADS)
fn summarize(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    join_threads(thread, walk(group.x * TILE + thread * ITEMS, NOTHING, false));
    if thread == 0u { tiles[group.x] = runs[THREADS - 1u]; }
}

// One workgroup replaces each tile's run with that of all the tiles before it.
@compute @workgroup_size(THREADS)
fn carry(@builtin(local_invocation_index) thread: u32) {
    let len = arrayLength(&tiles);
    let share = (len + THREADS - 1u) / THREADS;
    let end = min((thread + 1u) * share, len);
    var run = NOTHING;
    for (var tile = thread * share; tile < end; tile++) { run = join(run, tiles[tile]); }
    run = join_threads(thread, run);
    for (var tile = thread * share; tile < end; tile++) {
        let own = tiles[tile];
        tiles[tile] = run;
        run = join(run, own);
    }
}

@compute @workgroup_size(THREADS)
fn finish(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let first = group.x * TILE + thread * ITEMS;
    let before = join_threads(thread, walk(first, NOTHING, false));
    walk(first, join(tiles[group.x], before), true);
}
