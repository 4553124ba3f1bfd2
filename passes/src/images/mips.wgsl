// Makes up to four levels. A workgroup reduces `src` to a tile of the first, and halves that in
// workgroup memory for the others. Halving an odd side needs a texel of the next tile, so there it
// works out an apron too.
//
// Workgroup memory slows a `LARGE` level in proportion to its size, so there the second level is
// made from `src` too. A small level takes as long as one thread does, so each has a single texel.

import package::alpha::unweighted;
import package::halving::{Taps, taps_under};
import package::mips_reduce::{
    MEAN, SAMPLES, extreme, halve_even_source, reduce_source, reduce_three, reduce_two, reduction, src,
};

@if(LARGE) const TILE = vec2u(32, 16);
@if(LARGE) const THREADS = 128u;
@if(LARGE) const FIRST_HELD = 1u;
@if(!LARGE) const TILE = vec2u(8, 8);
@if(!LARGE) const THREADS = 256u;
@if(!LARGE) const FIRST_HELD = 0u;

@group(0) @binding(2) var dst: texture_storage_2d<rgba16float, write>;
@group(0) @binding(3) var dst_1: texture_storage_2d<rgba16float, write>;
@group(0) @binding(4) var dst_2: texture_storage_2d<rgba16float, write>;
@group(0) @binding(5) var dst_3: texture_storage_2d<rgba16float, write>;

// The first level's tile with its widest apron. Each further level has half the sides.
const ROOM = TILE + 7u;
const AREA = (ROOM.x >> FIRST_HELD) * (ROOM.y >> FIRST_HELD);
const STARTS = array(0u, AREA, AREA * 5u / 4u);

var<workgroup> held: array<vec4f, STARTS[2u - FIRST_HELD] + (ROOM.x / 4u) * (ROOM.y / 4u)>;

struct Work {
    group: vec2u,
    thread: u32,
    levels: u32,
    src_size: vec2u,
    dst_size: vec2u,
}

// A workgroup's part of one level.
struct Part {
    level_size: vec2u,
    corner: vec2u,
    // With the apron.
    size: vec2u,
}

fn part_of(level: u32, work: Work) -> Part {
    let scale = 1u << level;
    let level_size = max(work.dst_size / scale, vec2u(1));
    // Each odd level from here to the last but one adds a texel, which doubles at every level above.
    let apron = level_size % (1u << (work.levels - 1u - level));
    let corner = work.group * TILE / scale;
    return Part(level_size, corner, min(TILE / scale + apron, level_size - min(corner, level_size)));
}

// Where a part's texel of this number is. A division of floats is much the cheaper.
fn place(index: u32, part: Part) -> vec2u {
    let row = u32((f32(index) + 0.5) / f32(part.size.x));
    return vec2u(index - row * part.size.x, row);
}

fn slot(level: u32, within: vec2u) -> u32 {
    return STARTS[level - FIRST_HELD] + within.y * (ROOM.x >> level) + within.x;
}

fn halve_even_held(level: u32, within: vec2u) -> vec4f {
    let upper = slot(level, 2u * within);
    let lower = upper + (ROOM.x >> level);
    return reduce_two(
        reduce_two(held[upper], held[upper + 1u]), reduce_two(held[lower], held[lower + 1u]));
}

fn held_row(level: u32, x: Taps, y: u32, corner: vec2u) -> vec4f {
    let at = slot(level, vec2u(0u, y - corner.y)) + x.at - corner.x;
    return reduce_three(held[at[0]], held[at[1]], held[at[2]], x.weights);
}

fn halve_held(level: u32, within: vec2u, work: Work) -> vec4f {
    let finer = part_of(level, work);
    if all(finer.level_size % 2u == vec2u(0)) {
        return halve_even_held(level, within);
    }
    let x = taps_under(finer.corner.x / 2u + within.x, finer.level_size.x);
    let y = taps_under(finer.corner.y / 2u + within.y, finer.level_size.y);
    return reduce_three(
        held_row(level, x, y.at[0], finer.corner), held_row(level, x, y.at[1], finer.corner),
        held_row(level, x, y.at[2], finer.corner), y.weights);
}

// Holds a texel for the next level, and stores it unless it is in the apron.
fn keep(level: u32, within: vec2u, colour: vec4f, work: Work) {
    if level + 1u < work.levels {
        held[slot(level, within)] = colour;
    }
    if any(within >= TILE / (1u << level)) {
        return;
    }
    let texel = part_of(level, work).corner + within;
    if level == 0u { textureStore(dst, texel, unweighted(colour)); }
    @if(TWO) { if level == 1u { textureStore(dst_1, texel, unweighted(colour)); } }
    @if(THREE) { if level == 2u { textureStore(dst_2, texel, unweighted(colour)); } }
    @if(FOUR) { if level == 3u { textureStore(dst_3, texel, unweighted(colour)); } }
}

fn make_first(work: Work) {
    let part = part_of(0u, work);
    for (var index = work.thread; index < part.size.x * part.size.y; index += THREADS) {
        let within = place(index, part);
        keep(0u, within, reduce_source(part.corner + within, work.src_size, work.dst_size), work);
    }
}

// One of a thread's four texels. Together, the threads of a subgroup read and write whole cache lines.
fn own_texel(index: u32, work: Work) -> vec2u {
    let across = TILE.x / 4u;
    return work.group * TILE + vec2u(work.thread % across + index * across, work.thread / across);
}

fn halve_own(index: u32, work: Work) -> vec4f {
    return halve_even_source(min(own_texel(index, work), work.dst_size - 1u), work.src_size);
}

fn halve_all_own(work: Work) -> array<vec4f, 4> {
    return array(halve_own(0u, work), halve_own(1u, work), halve_own(2u, work), halve_own(3u, work));
}

fn store_own(index: u32, colour: vec4f, work: Work) {
    if all(own_texel(index, work) < work.dst_size) {
        textureStore(dst, own_texel(index, work), unweighted(colour));
    }
}

fn store_all_own(colours: array<vec4f, 4>, work: Work) {
    store_own(0u, colours[0], work);
    store_own(1u, colours[1], work);
    store_own(2u, colours[2], work);
    store_own(3u, colours[3], work);
}

fn make_large_first(work: Work) {
    if all(work.src_size == 2u * work.dst_size) {
        store_all_own(halve_all_own(work), work);
        return;
    }
    for (var index = 0u; index < 4u; index++) {
        let texel = min(own_texel(index, work), work.dst_size - 1u);
        store_own(index, reduce_source(texel, work.src_size, work.dst_size), work);
    }
}

fn quarter_even_source(texel: vec2u, stores_first: bool, work: Work) -> vec4f {
    let at = array(2u * texel, 2u * texel + vec2u(1, 0), 2u * texel + vec2u(0, 1), 2u * texel + 1u);
    let colours = array(
        halve_even_source(at[0], work.src_size), halve_even_source(at[1], work.src_size),
        halve_even_source(at[2], work.src_size), halve_even_source(at[3], work.src_size));
    if stores_first {
        textureStore(dst, at[0], unweighted(colours[0]));
        textureStore(dst, at[1], unweighted(colours[1]));
        textureStore(dst, at[2], unweighted(colours[2]));
        textureStore(dst, at[3], unweighted(colours[3]));
    }
    return reduce_two(reduce_two(colours[0], colours[1]), reduce_two(colours[2], colours[3]));
}

// A thread starts its fetches for both levels before it stores, so that it waits for memory only once.
// Scattered stores cost more than reading `src` again through a sampler, but less than by loads.
fn make_two_evenly(work: Work) {
    let part = part_of(1u, work);
    let own = vec2u(work.thread % (TILE.x / 2u), work.thread / (TILE.x / 2u));
    let is_inside = all(own < part.size);
    var first: array<vec4f, 4>;
    if SAMPLES { first = halve_all_own(work); }
    let second = quarter_even_source(part.corner + min(own, part.size - 1u), is_inside && !SAMPLES, work);
    if SAMPLES { store_all_own(first, work); }
    if is_inside { keep(1u, own, second, work); }
    if all(part.size <= TILE / 2u) {
        return;
    }
    for (var index = work.thread; index < part.size.x * part.size.y; index += THREADS) {
        let within = place(index, part);
        if any(within >= TILE / 2u) {
            keep(1u, within, quarter_even_source(part.corner + within, false, work), work);
        }
    }
}

fn quarter_source(texel: vec2u, work: Work) -> vec4f {
    let x = taps_under(texel.x, work.dst_size.x);
    let y = taps_under(texel.y, work.dst_size.y);
    let is_odd = work.dst_size % 2u == vec2u(1);
    var reduced = vec4f(0.0);
    for (var row = 0u; row < 2u + u32(is_odd.y); row++) {
        for (var column = 0u; column < 2u + u32(is_odd.x); column++) {
            let colour = reduce_source(vec2u(x.at[column], y.at[row]), work.src_size, work.dst_size);
            let weights = select(vec2f(0.5), vec2f(x.weights[column], y.weights[row]), is_odd);
            let bound = select(extreme(reduced, colour), colour, row + column == 0u);
            reduced = select(bound, reduced + colour * weights.x * weights.y, reduction == MEAN);
        }
    }
    return reduced;
}

fn make_large_two(work: Work) {
    if all(work.src_size == 2u * work.dst_size) && all(work.dst_size % 2u == vec2u(0)) {
        make_two_evenly(work);
        return;
    }
    make_large_first(work);
    let part = part_of(1u, work);
    for (var index = work.thread; index < part.size.x * part.size.y; index += THREADS) {
        let within = place(index, part);
        keep(1u, within, quarter_source(part.corner + within, work), work);
    }
}

fn make(level: u32, work: Work) {
    let part = part_of(level, work);
    workgroupBarrier();
    for (var index = work.thread; index < part.size.x * part.size.y; index += THREADS) {
        let within = place(index, part);
        keep(level, within, halve_held(level - 1u, within, work), work);
    }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    var levels = 1u;
    @if(TWO) { levels = 2u; }
    @if(THREE) { levels = 3u; }
    @if(FOUR) { levels = 4u; }
    let work = Work(group.xy, thread, levels, textureDimensions(src), textureDimensions(dst));
    @if(LARGE && TWO) { make_large_two(work); }
    @if(LARGE && !TWO) { make_large_first(work); }
    @if(!LARGE) { make_first(work); }
    @if(!LARGE && TWO) { make(1u, work); }
    @if(THREE) { make(2u, work); }
    @if(FOUR) { make(3u, work); }
}
