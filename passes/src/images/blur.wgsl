// A thread makes a run of eight results along one axis, so that each texel that it loads is used
// eight times. Weights are worked out as it goes, which costs little beside that.

import package::load::{last_texel, load_within};

struct Kernels {
    radius: vec2i,
    falloff: vec2f,
    peak: vec2f,
}

@group(0) @binding(0) var dst: texture_storage_2d<rgba16float, write>;
@group(0) @binding(1) var src: texture_2d<f32>;
@group(0) @binding(2) var<uniform> kernels: Kernels;

const RUN = 8;
const X = 0;
const Y = 1;

struct Run {
    sums: array<vec4f, RUN>,
    // The weights, in the run's first result, of the last four texels and of the four before them.
    recent: vec4f,
    older: vec4f,
}

// The radius, rounded so that a run needs a multiple of four texels.
fn reach(axis: i32) -> i32 {
    return (kernels.radius[axis] + 1) & ~1;
}

fn plus_weighted(sum: vec4f, texels: mat4x4f, weights: vec4f) -> vec4f {
    return sum + texels[0] * weights.x + texels[1] * weights.y + texels[2] * weights.z
        + texels[3] * weights.w;
}

// Takes in the next four texels, which start at `offset` from the run's first result.
fn add(run: ptr<function, Run>, texels: mat4x4f, offset: i32, axis: i32) {
    let distances = f32(offset) + vec4f(0.0, 1.0, 2.0, 3.0);
    let curve = kernels.peak[axis] * exp2(kernels.falloff[axis] * distances * distances);
    let fresh = select(vec4f(0.0), curve, abs(distances) <= vec4f(f32(kernels.radius[axis])));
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

fn direction(axis: i32) -> vec2i {
    return vec2i(1 - axis, axis);
}

fn four_of_source(at: vec2i, next: vec2i, last: vec2i) -> mat4x4f {
    return mat4x4f(
        load_within(src, at, last), load_within(src, at + next, last),
        load_within(src, at + 2 * next, last), load_within(src, at + 3 * next, last));
}

fn blur_source(first: vec2i, axis: i32) -> array<vec4f, RUN> {
    let next = direction(axis);
    let last = last_texel(src);
    var run = Run();
    for (var offset = -reach(axis); offset < RUN + reach(axis); offset += 4) {
        add(&run, four_of_source(first + offset * next, next, last), offset, axis);
    }
    return run.sums;
}

fn store_one(texel: vec2i, size: vec2u, colour: vec4f) {
    if all(vec2u(texel) < size) {
        textureStore(dst, texel, colour);
    }
}

// Written out, since an array that a loop indexes can end up in memory instead of registers.
fn store(first: vec2i, axis: i32, results: array<vec4f, RUN>) {
    let next = direction(axis);
    let size = textureDimensions(dst);
    store_one(first, size, results[0]);
    store_one(first + next, size, results[1]);
    store_one(first + 2 * next, size, results[2]);
    store_one(first + 3 * next, size, results[3]);
    store_one(first + 4 * next, size, results[4]);
    store_one(first + 5 * next, size, results[5]);
    store_one(first + 6 * next, size, results[6]);
    store_one(first + 7 * next, size, results[7]);
}

@compute @workgroup_size(1, 64)
fn rows(@builtin(global_invocation_id) id: vec3u) {
    let first = vec2i(id.xy) * vec2i(RUN, 1);
    store(first, X, blur_source(first, X));
}

@compute @workgroup_size(64, 1)
fn columns(@builtin(global_invocation_id) id: vec3u) {
    let first = vec2i(id.xy) * vec2i(1, RUN);
    store(first, Y, blur_source(first, Y));
}

const WIDTH = 96;
const APRON = 16;
const COLUMNS = WIDTH + 2 * APRON;

// Eight rows, blurred vertically. This is all the workgroup memory that every device has.
var<workgroup> strip: array<vec4f, COLUMNS * RUN>;

// Shuffled so that neither a row's texels nor a column's share memory banks.
fn slot(column: i32, row: i32) -> i32 {
    return row * COLUMNS + (column ^ row);
}

fn four_of_strip(at: i32, row: i32) -> mat4x4f {
    return mat4x4f(
        strip[slot(at, row)], strip[slot(at + 1, row)],
        strip[slot(at + 2, row)], strip[slot(at + 3, row)]);
}

fn blur_strip(first: i32, row: i32) -> array<vec4f, RUN> {
    var run = Run();
    for (var offset = -reach(X); offset < RUN + reach(X); offset += 4) {
        add(&run, four_of_strip(first + offset, row), offset, X);
    }
    return run.sums;
}

@compute @workgroup_size(COLUMNS)
fn both_axes(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) index: u32) {
    let thread = i32(index);
    let corner = vec2i(group.xy) * vec2i(WIDTH, RUN);
    let column = blur_source(corner + vec2i(thread - APRON, 0), Y);
    strip[slot(thread, 0)] = column[0];
    strip[slot(thread, 1)] = column[1];
    strip[slot(thread, 2)] = column[2];
    strip[slot(thread, 3)] = column[3];
    strip[slot(thread, 4)] = column[4];
    strip[slot(thread, 5)] = column[5];
    strip[slot(thread, 6)] = column[6];
    strip[slot(thread, 7)] = column[7];
    workgroupBarrier();

    if thread < WIDTH {
        let first = vec2i(thread & ~(RUN - 1), thread & (RUN - 1));
        store(corner + first, X, blur_strip(APRON + first.x, first.y));
    }
}
