// Makes up to four levels. A workgroup reduces `src` to a tile of the first, and halves that in
// workgroup memory for the others. Halving an odd side needs a texel of the next tile, so there it
// works out an apron too.

struct Settings {
    reduction: u32,
}

const MEAN = 0u;
const MIN = 1u;

@group(0) @binding(0) var src: texture_2d<f32>;
@group(0) @binding(1) var dst: texture_storage_2d<rgba16float, write>;
@group(0) @binding(2) var dst_1: texture_storage_2d<rgba16float, write>;
@group(0) @binding(3) var dst_2: texture_storage_2d<rgba16float, write>;
@group(0) @binding(4) var dst_3: texture_storage_2d<rgba16float, write>;
@group(0) @binding(5) var<uniform> settings: Settings;

const THREADS = 256u;
const TILE = vec2u(32, 16);
const WIDEST_APRON = 7u;
const STRIDE = TILE.x + WIDEST_APRON;

var<workgroup> held: array<vec4f, STRIDE * (TILE.y + WIDEST_APRON)>;

struct Worker {
    group: vec2u,
    thread: u32,
    levels: u32,
}

// A workgroup's part of one level.
struct Part {
    level_size: vec2u,
    corner: vec2u,
    // With the apron.
    size: vec2u,
}

fn part_of(level: u32, worker: Worker) -> Part {
    let shift = vec2u(level);
    let level_size = max(textureDimensions(dst) >> shift, vec2u(1));
    // Each odd level from here to the last but one adds a texel, which doubles at every level above.
    let apron = level_size & vec2u((1u << (worker.levels - 1u - level)) - 1u);
    let corner = (worker.group * TILE) >> shift;
    return Part(level_size, corner, min((TILE >> shift) + apron, level_size - min(corner, level_size)));
}

fn extreme(a: vec4f, b: vec4f) -> vec4f {
    return select(max(a, b), min(a, b), settings.reduction == MIN);
}

fn reduce_three(a: vec4f, b: vec4f, c: vec4f, weights: vec3f) -> vec4f {
    if settings.reduction == MEAN {
        return a * weights.x + b * weights.y + c * weights.z;
    }
    return extreme(extreme(a, b), c);
}

fn source(x: u32, y: u32) -> vec4f {
    return textureLoad(src, vec2u(x, y), 0);
}

fn halve_even_source(texel: vec2u) -> vec4f {
    let at = 2u * texel;
    let quad = array(
        source(at.x, at.y), source(at.x + 1u, at.y),
        source(at.x, at.y + 1u), source(at.x + 1u, at.y + 1u));
    if settings.reduction == MEAN {
        return quad[0] * 0.25 + quad[1] * 0.25 + quad[2] * 0.25 + quad[3] * 0.25;
    }
    return extreme(extreme(quad[0], quad[1]), extreme(quad[2], quad[3]));
}

fn source_row(x: Taps, y: u32) -> vec4f {
    return reduce_three(source(x.at[0], y), source(x.at[1], y), source(x.at[2], y), x.weights);
}

fn halve_source(texel: vec2u) -> vec4f {
    let x = taps_under(texel.x, textureDimensions(src).x);
    let y = taps_under(texel.y, textureDimensions(src).y);
    return reduce_three(
        source_row(x, y.at[0]), source_row(x, y.at[1]), source_row(x, y.at[2]), y.weights);
}

// For the first level of a depth pyramid, which may have any size.
fn bound_source(texel: vec2u) -> vec4f {
    let size = textureDimensions(dst);
    let first = texel * textureDimensions(src) / size;
    let end = ((texel + 1u) * textureDimensions(src) + size - 1u) / size;
    var bound = source(first.x, first.y);
    for (var y = first.y; y < end.y; y++) {
        for (var x = first.x; x < end.x; x++) {
            bound = extreme(bound, source(x, y));
        }
    }
    return bound;
}

fn reduce_source(texel: vec2u) -> vec4f {
    if all(textureDimensions(src) == 2u * textureDimensions(dst)) {
        return halve_even_source(texel);
    }
    if all(max(textureDimensions(src) / 2u, vec2u(1)) == textureDimensions(dst)) {
        return halve_source(texel);
    }
    return bound_source(texel);
}

fn make_first(worker: Worker) {
    let part = part_of(0u, worker);
    for (var index = worker.thread; index < part.size.x * part.size.y; index += THREADS) {
        let within = vec2u(index % part.size.x, index / part.size.x);
        let colour = reduce_source(part.corner + within);
        held[within.y * STRIDE + within.x] = colour;
        if all(within < TILE) {
            textureStore(dst, part.corner + within, colour);
        }
    }
}

fn held_row(x: Taps, y: u32, corner: vec2u) -> vec4f {
    let at = (y - corner.y) * STRIDE + x.at - corner.x;
    return reduce_three(held[at[0]], held[at[1]], held[at[2]], x.weights);
}

struct Made {
    texel: vec2u,
    colour: vec4f,
    // False in the apron, and for a thread with nothing to do.
    is_to_store: bool,
}

// Replaces what is held with the next level, which has at most a texel for each thread.
fn make(level: u32, worker: Worker) -> Made {
    let finer = part_of(level - 1u, worker);
    let part = part_of(level, worker);
    let width = ((TILE.x + WIDEST_APRON) >> level);
    let within = vec2u(worker.thread % width, worker.thread / width);
    let has_work = all(within < part.size);
    let texel = part.corner + within;
    var colour: vec4f;

    workgroupBarrier();
    if has_work {
        let x = taps_under(texel.x, finer.level_size.x);
        let y = taps_under(texel.y, finer.level_size.y);
        colour = reduce_three(
            held_row(x, y.at[0], finer.corner), held_row(x, y.at[1], finer.corner),
            held_row(x, y.at[2], finer.corner), y.weights);
    }
    if level + 1u < worker.levels {
        workgroupBarrier();
        if has_work {
            held[within.y * STRIDE + within.x] = colour;
        }
    }
    return Made(texel, colour, has_work && all(within < (TILE >> vec2u(level))));
}

fn make_two(worker: Worker) {
    make_first(worker);
    let made = make(1u, worker);
    if made.is_to_store {
        textureStore(dst_1, made.texel, made.colour);
    }
}

fn make_three(worker: Worker) {
    make_two(worker);
    let made = make(2u, worker);
    if made.is_to_store {
        textureStore(dst_2, made.texel, made.colour);
    }
}

fn make_four(worker: Worker) {
    make_three(worker);
    let made = make(3u, worker);
    if made.is_to_store {
        textureStore(dst_3, made.texel, made.colour);
    }
}

@compute @workgroup_size(THREADS)
fn one_level(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    make_first(Worker(group.xy, thread, 1u));
}

@compute @workgroup_size(THREADS)
fn two_levels(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    make_two(Worker(group.xy, thread, 2u));
}

@compute @workgroup_size(THREADS)
fn three_levels(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    make_three(Worker(group.xy, thread, 3u));
}

@compute @workgroup_size(THREADS)
fn four_levels(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    make_four(Worker(group.xy, thread, 4u));
}
