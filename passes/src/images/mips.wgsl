// Makes up to four levels. A workgroup reduces `src` to a tile of the first, and halves that in
// workgroup memory for the others. Halving an odd side needs a texel of the next tile, so there it
// works out an apron too.

import package::halving::{Taps, taps_under};

const MEAN = 0u;
const MIN = 1u;

override reduction: u32;

// A large level is limited by the loads in flight, so a thread has several texels. A small one is
// limited by the time that one thread takes, so each has a single texel.
@if(LARGE) const TILE = vec2u(16, 16);
@if(LARGE) const THREADS = 64u;
@if(!LARGE) const TILE = vec2u(8, 8);
@if(!LARGE) const THREADS = 256u;

@group(0) @binding(0) var src: texture_2d<f32>;
@group(0) @binding(1) var dst: texture_storage_2d<rgba16float, write>;
@group(0) @binding(2) var dst_1: texture_storage_2d<rgba16float, write>;
@group(0) @binding(3) var dst_2: texture_storage_2d<rgba16float, write>;
@group(0) @binding(4) var dst_3: texture_storage_2d<rgba16float, write>;

// The first level's tile with its widest apron. Each further level has half the sides.
const ROOM = TILE + 7u;
const STARTS = array(0u, ROOM.x * ROOM.y, ROOM.x * ROOM.y * 5u / 4u);

var<workgroup> held: array<vec4f, ROOM.x * ROOM.y * 21u / 16u>;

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

fn work_of(group: vec3u, thread: u32, levels: u32) -> Work {
    return Work(group.xy, thread, levels, textureDimensions(src), textureDimensions(dst));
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
    return STARTS[level] + within.y * (ROOM.x >> level) + within.x;
}

fn extreme(a: vec4f, b: vec4f) -> vec4f {
    return select(max(a, b), min(a, b), reduction == MIN);
}

fn reduce_two(a: vec4f, b: vec4f) -> vec4f {
    return select(extreme(a, b), 0.5 * a + 0.5 * b, reduction == MEAN);
}

fn reduce_three(a: vec4f, b: vec4f, c: vec4f, weights: vec3f) -> vec4f {
    return select(extreme(extreme(a, b), c), mat3x4f(a, b, c) * weights, reduction == MEAN);
}

fn source(x: u32, y: u32) -> vec4f {
    return textureLoad(src, vec2u(x, y), 0);
}

fn halve_even_source(texel: vec2u) -> vec4f {
    let at = 2u * texel;
    return reduce_two(
        reduce_two(source(at.x, at.y), source(at.x + 1u, at.y)),
        reduce_two(source(at.x, at.y + 1u), source(at.x + 1u, at.y + 1u)));
}

fn source_row(x: Taps, y: u32) -> vec4f {
    return reduce_three(source(x.at[0], y), source(x.at[1], y), source(x.at[2], y), x.weights);
}

fn halve_source(texel: vec2u, work: Work) -> vec4f {
    let x = taps_under(texel.x, work.src_size.x);
    let y = taps_under(texel.y, work.src_size.y);
    return reduce_three(
        source_row(x, y.at[0]), source_row(x, y.at[1]), source_row(x, y.at[2]), y.weights);
}

// For the first level of a depth pyramid, which may have any size.
fn bound_source(texel: vec2u, work: Work) -> vec4f {
    let first = texel * work.src_size / work.dst_size;
    let end = ((texel + 1u) * work.src_size + work.dst_size - 1u) / work.dst_size;
    var bound = source(first.x, first.y);
    for (var y = first.y; y < end.y; y++) {
        for (var x = first.x; x < end.x; x++) {
            bound = extreme(bound, source(x, y));
        }
    }
    return bound;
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
    if level == 0u { textureStore(dst, texel, colour); }
    @if(TWO) { if level == 1u { textureStore(dst_1, texel, colour); } }
    @if(THREE) { if level == 2u { textureStore(dst_2, texel, colour); } }
    @if(FOUR) { if level == 3u { textureStore(dst_3, texel, colour); } }
}

fn make_first_from_even(work: Work) {
    let part = part_of(0u, work);
    let last = part.size.x * part.size.y - 1u;
    for (var index = work.thread; index <= last; index += 4u * THREADS) {
        let indices = index + THREADS * vec4u(0, 1, 2, 3);
        let at = array(
            place(index, part), place(min(indices[1], last), part),
            place(min(indices[2], last), part), place(min(indices[3], last), part));
        let colours = array(
            halve_even_source(part.corner + at[0]), halve_even_source(part.corner + at[1]),
            halve_even_source(part.corner + at[2]), halve_even_source(part.corner + at[3]));
        keep(0u, at[0], colours[0], work);
        if indices[1] <= last { keep(0u, at[1], colours[1], work); }
        if indices[2] <= last { keep(0u, at[2], colours[2], work); }
        if indices[3] <= last { keep(0u, at[3], colours[3], work); }
    }
}

fn make_first(work: Work) {
    @if(LARGE) {
        if all(work.src_size == 2u * work.dst_size) {
            make_first_from_even(work);
            return;
        }
    }
    let part = part_of(0u, work);
    let is_half = reduction == MEAN || all(max(work.src_size / 2u, vec2u(1)) == work.dst_size);
    for (var index = work.thread; index < part.size.x * part.size.y; index += THREADS) {
        let within = place(index, part);
        var colour: vec4f;
        if is_half {
            colour = halve_source(part.corner + within, work);
        } else {
            colour = bound_source(part.corner + within, work);
        }
        keep(0u, within, colour, work);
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
    let work = work_of(group, thread, levels);
    make_first(work);
    @if(TWO) { make(1u, work); }
    @if(THREE) { make(2u, work); }
    @if(FOUR) { make(3u, work); }
}
