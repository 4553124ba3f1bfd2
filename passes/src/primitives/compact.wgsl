// Scans the flags and moves the kept elements, in one pass.

import package::workgroup::{Invocation, THREADS, Value, enter, reduce_threads, scan_threads, thread};

// Odd, so that threads which each walk their own run of `staged` use different banks.
const ITEMS = 15u;
const TILE = THREADS * ITEMS;

override element_bytes = 4u;
// The bytes by which a buffer falls short of a whole number of words.
override src_padding = 0u;
override dst_padding = 0u;

struct Kept { stored: u32, flagged: u32 }

@group(0) @binding(0) var<storage, read> flags: array<u32>;
@if(!INDICES) @group(0) @binding(1) var<storage, read> src: array<u32>;
@group(0) @binding(2) var<storage, read_write> dst: array<u32>;
@group(0) @binding(3) var<storage, read_write> kept: Kept;
@if(COUNTED) @group(0) @binding(4) var<storage, read> count: u32;
@group(0) @binding(5) var<storage, read_write> arguments: array<u32, 3>;
@group(0) @binding(6) var<uniform> threads_per_group: u32;
// `dst` again, for elements that are not whole words.
@group(0) @binding(7) var<storage, read_write> dst_bytes: array<atomic<u32>>;

// First the flags, then the indices of the elements to keep.
var<workgroup> staged: array<u32, TILE>;

fn element_words() -> u32 {
    return (element_bytes + 3u) / 4u;
}

fn elements_in(words: u32, padding: u32) -> u32 {
    if element_bytes % 4u == 0u { return words / element_words(); }
    return (4u * words - padding) / element_bytes;
}

fn element_count() -> u32 {
    var len = arrayLength(&flags);
    @if(!INDICES) len = min(len, elements_in(arrayLength(&src), src_padding));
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

// The elements of `dst` that a tile fills.
struct Span { start: u32, len: u32 }

// Takes a tile, and leaves the indices of the elements that it keeps in `staged`.
fn stage_tile(len: u32, room: u32) -> Span {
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
    let flagged = before + runs.total;
    let end = min(flagged, room);
    if thread == 0u && start + TILE >= len { kept = Kept(end, flagged); }
    return Span(min(before, end), end - min(before, end));
}

// All of a thread's loads start before its first store.
fn move_single_words(span: Span) {
    var items: array<u32, ITEMS>;
    for (var item = 0u; item < ITEMS; item++) {
        let slot = item * THREADS + thread;
        @if(INDICES) items[item] = staged[slot];
        @else if slot < span.len { items[item] = src[staged[slot]]; }
    }
    for (var item = 0u; item < ITEMS; item++) {
        let slot = item * THREADS + thread;
        if slot < span.len { dst[span.start + slot] = items[item]; }
    }
}

@if(!INDICES) fn move_words(span: Span) {
    let each = element_words();
    for (var round = 0u; round < (span.len * each + THREADS - 1u) / THREADS; round++) {
        let word = round * THREADS + thread;
        if word < span.len * each {
            dst[span.start * each + word] = src[staged[word / each] * each + word % each];
        }
    }
}

@compute @workgroup_size(THREADS)
fn compact(@builtin(workgroup_id) group: vec3u, invocation: Invocation) {
    enter(invocation);
    let len = element_count();
    if group.x * TILE >= len { return; }
    let span = stage_tile(len, elements_in(arrayLength(&dst), 0u));
    if element_bytes == 4u { move_single_words(span); }
    @if(!INDICES) { if element_bytes != 4u { move_words(span); } }
}

// The bits of one byte of a word of `dst`, and a mask of them. Both are 0 outside the span.
@if(!INDICES) fn kept_byte(word: u32, byte: u32, span: Span) -> vec2u {
    let offset = 4u * word + byte - span.start * element_bytes;
    if offset >= span.len * element_bytes { return vec2u(0u); }
    let at = staged[offset / element_bytes] * element_bytes + offset % element_bytes;
    return vec2u((src[at / 4u] >> (at % 4u * 8u)) & 0xffu, 0xffu) << vec2u(8u * byte);
}

@if(!INDICES) @compute @workgroup_size(THREADS)
fn compact_bytes(@builtin(workgroup_id) group: vec3u, invocation: Invocation) {
    enter(invocation);
    let len = element_count();
    if group.x * TILE >= len { return; }
    let span = stage_tile(len, elements_in(arrayLength(&dst_bytes), dst_padding));
    let first = span.start * element_bytes / 4u;
    let end = ((span.start + span.len) * element_bytes + 3u) / 4u;
    for (var round = 0u; round < (end - first + THREADS - 1u) / THREADS; round++) {
        let word = first + round * THREADS + thread;
        let found = kept_byte(word, 0u, span) | kept_byte(word, 1u, span)
            | kept_byte(word, 2u, span) | kept_byte(word, 3u, span);
        if found.y == 0xffffffffu {
            atomicStore(&dst_bytes[word], found.x);
        } else if found.y != 0u {
            // The other bytes are another tile's, or must stay as they are.
            atomicAnd(&dst_bytes[word], ~found.y);
            atomicOr(&dst_bytes[word], found.x);
        }
    }
}

@compute @workgroup_size(1)
fn write_arguments() {
    let stored = kept.stored;
    arguments = array(stored / threads_per_group + u32(stored % threads_per_group != 0u), 1u, 1u);
}
