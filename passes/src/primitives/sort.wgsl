// One round of a radix sort, which orders the keys by one byte. No workgroup waits for another.
//
// Tiles are grouped into at most `MAX_SPANS` spans. `count_digits` counts each span's digits, tile
// by tile; `place_spans` finds where each span's keys of each digit go; `scatter` moves each tile.
// Where there are few tiles, `place_and_scatter` does the last two.

import package::scalar::{from_ordered, to_ordered};
import package::workgroup::{Invocation, THREADS, enter, reduce_threads, scan_threads, thread};

// There is a thread for each digit.
const DIGITS = THREADS;
// As many as fit in the 16 KiB of workgroup memory that every device has.
const ITEMS = 14u;
const TILE = THREADS * ITEMS;
const MAX_SPANS = 512u;

// `below` is how many of the span's keys have a lower digit. `place_spans` replaces it with the
// index that the first of these keys goes to.
struct SpanDigit { keys: u32, below: u32 }

@group(0) @binding(0) var<storage, read> src: array<u32>;
@group(0) @binding(1) var<storage, read_write> dst: array<u32>;
@if(PAIRS) @group(0) @binding(2) var<storage, read> src_values: array<u32>;
@if(PAIRS) @group(0) @binding(3) var<storage, read_write> dst_values: array<u32>;
// How many keys of each digit the earlier tiles of the same span have.
@group(0) @binding(4) var<storage, read_write> tiles: array<array<u32, DIGITS>>;
@group(0) @binding(5) var<storage, read_write> spans: array<array<SpanDigit, DIGITS>, MAX_SPANS>;
@group(0) @binding(6) var<uniform> shift: u32;
@if(COUNTED) @group(0) @binding(7) var<storage, read> count: u32;

fn key_count() -> u32 {
    // The validation layer takes a buffer of which only the length is used for one that is written.
    _ = src[0];
    @if(PAIRS) { _ = src_values[0]; }
    var len = arrayLength(&src);
    @if(PAIRS) len = min(len, arrayLength(&src_values));
    @if(COUNTED) len = min(len, count);
    return len;
}

fn ceiling(dividend: u32, divisor: u32) -> u32 {
    return (dividend + divisor - 1u) / divisor;
}

fn tiles_per_span(len: u32) -> u32 {
    return max(ceiling(len, TILE * MAX_SPANS), 1u);
}

fn digit_of(ordered: u32) -> u32 {
    return (ordered >> shift) % DIGITS;
}

// Here and in `move_tile`, a read past the end is safe, and what it gives is not used.
fn load_tile(tile: u32) -> array<u32, ITEMS> {
    var keys: array<u32, ITEMS>;
    for (var item = 0u; item < ITEMS; item++) { keys[item] = src[tile * TILE + item * THREADS + thread]; }
    return keys;
}

var<workgroup> digit_counts: array<atomic<u32>, DIGITS>;

@compute @workgroup_size(THREADS)
fn count_digits(@builtin(workgroup_id) group: vec3u, invocation: Invocation) {
    enter(invocation);
    let len = key_count();
    let first = group.x * tiles_per_span(len);
    let end = min(first + tiles_per_span(len), ceiling(len, TILE));
    if first >= end { return; }

    var so_far = 0u;
    var next = load_tile(first);
    for (var tile = first; tile < end; tile++) {
        var keys = next;
        // These arrive while this tile is counted.
        if tile + 1u < end { next = load_tile(tile + 1u); }
        tiles[tile][thread] = so_far;
        workgroupBarrier();
        for (var item = 0u; item < ITEMS; item++) {
            if tile * TILE + item * THREADS + thread < len {
                atomicAdd(&digit_counts[digit_of(to_ordered(keys[item]))], 1u);
            }
        }
        workgroupBarrier();
        so_far = atomicLoad(&digit_counts[thread]);
    }
    spans[group.x][thread] = SpanDigit(so_far, scan_threads(so_far).before);
}

const SPANS_PER_THREAD = MAX_SPANS / THREADS;

// A workgroup for each digit.
@compute @workgroup_size(THREADS)
fn place_spans(@builtin(workgroup_id) group: vec3u, invocation: Invocation) {
    enter(invocation);
    let len = key_count();
    let span_count = ceiling(len, TILE * tiles_per_span(len));
    var found: array<SpanDigit, SPANS_PER_THREAD>;
    for (var item = 0u; item < SPANS_PER_THREAD; item++) {
        let span = thread * SPANS_PER_THREAD + item;
        if span < span_count { found[item] = spans[span][group.x]; }
    }
    var own = SpanDigit();
    for (var item = 0u; item < SPANS_PER_THREAD; item++) {
        own = SpanDigit(own.keys + found[item].keys, own.below + found[item].below);
    }
    var next = reduce_threads(own.below) + scan_threads(own.keys).before;
    for (var item = 0u; item < SPANS_PER_THREAD; item++) {
        let span = thread * SPANS_PER_THREAD + item;
        if span < span_count { spans[span][group.x].below = next; }
        next += found[item].keys;
    }
}

// A team is 32 threads that rank a run of the tile, 32 keys at a time.
const TEAM = 32u;
const TEAMS = THREADS / TEAM;

// Two teams' counters of a digit share a word. Each team's masks of its threads, by digit, follow.
const COUNTER_WORDS = TEAMS / 2u * DIGITS;
const_assert COUNTER_WORDS + TEAMS * DIGITS <= TILE;

// First the counters and masks, which start at zero, and then the tile in sorted order.
var<workgroup> shared_words: array<atomic<u32>, TILE>;
// What to add to a key's slot in the sorted tile to get its index in `dst`, by digit.
var<workgroup> offsets: array<u32, DIGITS>;

fn counter_of(digit: u32) -> u32 {
    return thread / (2u * TEAM) * DIGITS + digit;
}

fn counter_shift() -> u32 {
    return thread / TEAM % 2u * 16u;
}

fn own_half(counters: u32) -> u32 {
    return (counters >> counter_shift()) & 0xffffu;
}

// How many of the team's keys so far have this digit and come before this thread's.
// Ballots are no faster, and naga's `subgroupBarrier` doesn't order workgroup memory.
fn rank(digit: u32) -> u32 {
    let mask = COUNTER_WORDS + thread / TEAM * DIGITS + digit;
    let own_bit = 1u << (thread % TEAM);
    atomicOr(&shared_words[mask], own_bit);
    workgroupBarrier();
    let peers = atomicLoad(&shared_words[mask]);
    let so_far = own_half(atomicLoad(&shared_words[counter_of(digit)]));
    workgroupBarrier();
    let earlier = countOneBits(peers & (own_bit - 1u));
    atomicAnd(&shared_words[mask], ~own_bit);
    if earlier == 0u {
        atomicAdd(&shared_words[counter_of(digit)], countOneBits(peers) << counter_shift());
    }
    return so_far + earlier;
}

// Turns each team's count of this thread's digit into the slot of its first such key, and returns
// the digit's first slot.
fn place_teams() -> u32 {
    var counters: array<u32, TEAMS / 2u>;
    var halves = 0u;
    for (var pair = 0u; pair < TEAMS / 2u; pair++) {
        counters[pair] = atomicLoad(&shared_words[pair * DIGITS + thread]);
        halves += counters[pair];
    }
    let first = scan_threads((halves & 0xffffu) + (halves >> 16u)).before;
    var next = first;
    for (var pair = 0u; pair < TEAMS / 2u; pair++) {
        let second = next + (counters[pair] & 0xffffu);
        atomicStore(&shared_words[pair * DIGITS + thread], next | (second << 16u));
        next = second + (counters[pair] >> 16u);
    }
    return first;
}

// Slots go two to a word and digits four. Fewer registers let more workgroups run at once.
alias Slots = array<u32, ITEMS / 2u>;

fn slot_of(slots: ptr<function, Slots>, item: u32) -> u32 {
    return ((*slots)[item / 2u] >> (item % 2u * 16u)) & 0xffffu;
}

// Where the tile's first key with this thread's digit goes, if each span is one tile and none has been placed.
fn place_tile(tile: u32, tile_count: u32) -> u32 {
    const AT_ONCE = 8u;
    var index = 0u;
    for (var round = 0u; round < ceiling(tile_count, AT_ONCE); round++) {
        for (var item = 0u; item < AT_ONCE; item++) {
            let span = round * AT_ONCE + item;
            let found = spans[span][thread];
            index += select(0u, found.below, span < tile_count) + select(0u, found.keys, span < tile);
        }
    }
    return index;
}

@compute @workgroup_size(THREADS)
fn scatter(@builtin(workgroup_id) group: vec3u, invocation: Invocation) {
    enter(invocation);
    move_tile(group.x, true);
}

@compute @workgroup_size(THREADS)
fn place_and_scatter(@builtin(workgroup_id) group: vec3u, invocation: Invocation) {
    enter(invocation);
    move_tile(group.x, false);
}

fn move_tile(tile: u32, is_placed: bool) {
    let len = key_count();
    let start = tile * TILE;
    if start >= len { return; }
    let first = start + thread / TEAM * (TEAM * ITEMS) + thread % TEAM;

    // The last tile is padded with keys that sort after all of its own.
    var keys: array<u32, ITEMS>;
    for (var item = 0u; item < ITEMS; item++) {
        let index = first + item * TEAM;
        keys[item] = select(0xffffffffu, to_ordered(src[index]), index < len);
    }
    var destination: u32;
    if is_placed {
        destination = spans[tile / tiles_per_span(len)][thread].below + tiles[tile][thread];
    } else {
        destination = place_tile(tile, ceiling(len, TILE));
    }

    var slots: Slots;
    for (var item = 0u; item < ITEMS; item++) {
        slots[item / 2u] |= rank(digit_of(keys[item])) << (item % 2u * 16u);
    }
    workgroupBarrier();
    offsets[thread] = destination - place_teams();
    workgroupBarrier();
    for (var item = 0u; item < ITEMS; item++) {
        let of_team = own_half(atomicLoad(&shared_words[counter_of(digit_of(keys[item]))]));
        slots[item / 2u] += of_team << (item % 2u * 16u);
    }
    workgroupBarrier();

    // Sorting the tile first makes neighbouring threads write to neighbouring words.
    for (var item = 0u; item < ITEMS; item++) {
        atomicStore(&shared_words[slot_of(&slots, item)], keys[item]);
    }
    @if(PAIRS) var values: array<u32, ITEMS>;
    @if(PAIRS) for (var item = 0u; item < ITEMS; item++) {
        values[item] = src_values[first + item * TEAM];
    }
    workgroupBarrier();
    @if(PAIRS) var digits: array<u32, (ITEMS + 3u) / 4u>;
    for (var item = 0u; item < ITEMS; item++) {
        let slot = item * THREADS + thread;
        let key = atomicLoad(&shared_words[slot]);
        let index = offsets[digit_of(key)] + slot;
        @if(PAIRS) { digits[item / 4u] |= digit_of(key) << (item % 4u * 8u); }
        if start + slot < len { dst[index] = from_ordered(key); }
    }

    @if(PAIRS) {
        workgroupBarrier();
        for (var item = 0u; item < ITEMS; item++) {
            atomicStore(&shared_words[slot_of(&slots, item)], values[item]);
        }
        workgroupBarrier();
        for (var item = 0u; item < ITEMS; item++) {
            let slot = item * THREADS + thread;
            let index = offsets[(digits[item / 4u] >> (item % 4u * 8u)) % DIGITS] + slot;
            let value = atomicLoad(&shared_words[slot]);
            if start + slot < len { dst_values[index] = value; }
        }
    }
}
