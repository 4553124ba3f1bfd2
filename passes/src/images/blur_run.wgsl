// A thread makes a run of eight results along one axis, so that each texel that it loads is used
// eight times. A `Run` is never indexed by a loop, which could move it from registers to memory.

import package::alpha::{unweighted, weighted};
import package::load::load_within;

const RUN = 8;

@group(0) @binding(0) var dst: texture_storage_2d<rgba16float, write>;
@group(0) @binding(1) var src: texture_2d<f32>;

struct Run {
    sums: array<vec4f, RUN>,
    // The weights, in the run's first result, of the last four texels and of the four before them.
    recent: vec4f,
    older: vec4f,
}

fn plus_weighted(sum: vec4f, texels: mat4x4f, weights: vec4f) -> vec4f {
    return sum + texels[0] * weights.x + texels[1] * weights.y + texels[2] * weights.z
        + texels[3] * weights.w;
}

// Takes in the next four texels, with their weights in the run's first result.
fn add(run: ptr<function, Run>, texels: mat4x4f, fresh: vec4f) {
    let recent = run.recent;
    let older = run.older;
    run.sums[0] = plus_weighted(run.sums[0], texels, fresh);
    run.sums[1] = plus_weighted(run.sums[1], texels, vec4f(recent.w, fresh.xyz));
    run.sums[2] = plus_weighted(run.sums[2], texels, vec4f(recent.zw, fresh.xy));
    run.sums[3] = plus_weighted(run.sums[3], texels, vec4f(recent.yzw, fresh.x));
    run.sums[4] = plus_weighted(run.sums[4], texels, recent);
    run.sums[5] = plus_weighted(run.sums[5], texels, vec4f(older.w, recent.xyz));
    run.sums[6] = plus_weighted(run.sums[6], texels, vec4f(older.zw, recent.xy));
    run.sums[7] = plus_weighted(run.sums[7], texels, vec4f(older.yzw, recent.x));
    run.older = recent;
    run.recent = fresh;
}

fn source(at: vec2i, last: vec2i) -> vec4f {
    return weighted(load_within(src, at, last));
}

fn four_of_source(at: vec2i, next: vec2i, last: vec2i) -> mat4x4f {
    return mat4x4f(
        source(at, last), source(at + next, last), source(at + 2 * next, last), source(at + 3 * next, last));
}

// A run also takes in texels beyond the radius, with a weight of zero. If one is an infinity or a NaN,
// that spoils results which it should not reach, so a run that is not finite must be done again.
fn is_finite(run: Run) -> bool {
    let total = (run.sums[0] + run.sums[1]) + (run.sums[2] + run.sums[3])
        + (run.sums[4] + run.sums[5]) + (run.sums[6] + run.sums[7]);
    // By its bits, since a compiler may assume that every float is finite.
    return (bitcast<u32>(total.r + total.g + total.b + total.a) & 0x7fffffffu) < 0x7f800000u;
}

fn store_one(texel: vec2i, size: vec2u, colour: vec4f) {
    if all(vec2u(texel) < size) {
        textureStore(dst, texel, unweighted(colour));
    }
}

fn store(first: vec2i, next: vec2i, run: Run) {
    let size = textureDimensions(dst);
    store_one(first, size, run.sums[0]);
    store_one(first + next, size, run.sums[1]);
    store_one(first + 2 * next, size, run.sums[2]);
    store_one(first + 3 * next, size, run.sums[3]);
    store_one(first + 4 * next, size, run.sums[4]);
    store_one(first + 5 * next, size, run.sums[5]);
    store_one(first + 6 * next, size, run.sums[6]);
    store_one(first + 7 * next, size, run.sums[7]);
}
