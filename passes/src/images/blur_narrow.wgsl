// Blurs along both axes at once: down into workgroup memory, and then across. Its usual path has
// no loops and a fixed reach, which makes it nearly twice as fast.

import package::blur_run::{RUN, Run, add, dst, four_of_source, is_finite, source, src, store, store_one};
import package::load::last_texel;

const WIDTH = 96;
const APRON = 16;
const COLUMNS = WIDTH + 2 * APRON;

// The radii, rounded up to multiples of four, and at most `APRON`.
override reach_across: i32;
override reach_down: i32;

// The weights from `-APRON` on.
struct Kernels {
    across: array<vec4f, 10>,
    down: array<vec4f, 10>,
}

@group(0) @binding(2) var<uniform> kernels: Kernels;

// Eight rows, blurred vertically. This is all the workgroup memory that every device has.
var<workgroup> strip: array<vec4f, COLUMNS * RUN>;

// Shuffled so that neither a row's texels nor a column's share memory banks.
fn slot(column: i32, row: i32) -> i32 {
    return row * COLUMNS + (column ^ row);
}

// Changes nothing, but lets the compiler drop the products with weights that it now knows are zero.
fn within(reach: i32, offset: i32, weights: vec4f) -> vec4f {
    return select(vec4f(0.0), weights, offset + vec4i(0, 1, 2, 3) <= vec4i(reach));
}

fn add_down(run: ptr<function, Run>, first: vec2i, last: vec2i, offset: i32) {
    if -reach_down <= offset && offset < RUN + reach_down {
        let texels = four_of_source(first + vec2i(0, offset), vec2i(0, 1), last);
        add(run, texels, within(reach_down, offset, kernels.down[(APRON + offset) / 4]));
    }
}

fn add_across(run: ptr<function, Run>, first: vec2i, offset: i32) {
    if -reach_across <= offset && offset < RUN + reach_across {
        let at = APRON + first.x + offset;
        let texels = mat4x4f(
            strip[slot(at, first.y)], strip[slot(at + 1, first.y)],
            strip[slot(at + 2, first.y)], strip[slot(at + 3, first.y)]);
        add(run, texels, within(reach_across, offset, kernels.across[(APRON + offset) / 4]));
    }
}

fn blur_down(first: vec2i) -> Run {
    let last = last_texel(src);
    var run = Run();
    add_down(&run, first, last, -16);
    add_down(&run, first, last, -12);
    add_down(&run, first, last, -8);
    add_down(&run, first, last, -4);
    add_down(&run, first, last, 0);
    add_down(&run, first, last, 4);
    add_down(&run, first, last, 8);
    add_down(&run, first, last, 12);
    add_down(&run, first, last, 16);
    add_down(&run, first, last, 20);
    return run;
}

fn blur_across(first: vec2i) -> Run {
    var run = Run();
    add_across(&run, first, -16);
    add_across(&run, first, -12);
    add_across(&run, first, -8);
    add_across(&run, first, -4);
    add_across(&run, first, 0);
    add_across(&run, first, 4);
    add_across(&run, first, 8);
    add_across(&run, first, 12);
    add_across(&run, first, 16);
    add_across(&run, first, 20);
    return run;
}

// One result, from only the texels that have weight in it.
fn blur_directly(texel: vec2i) -> vec4f {
    let last = last_texel(src);
    let width = 2 * reach_across + 1;
    var sum = vec4f(0.0);
    for (var tap = 0; tap < width * (2 * reach_down + 1); tap++) {
        let offset = vec2i(tap % width - reach_across, tap / width - reach_down);
        let at = vec2u(APRON + offset);
        let weight = kernels.across[at.x / 4u][at.x % 4u] * kernels.down[at.y / 4u][at.y % 4u];
        if weight > 0.0 { sum += weight * source(texel + offset, last); }
    }
    return sum;
}

@compute @workgroup_size(COLUMNS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) index: u32) {
    let thread = i32(index);
    let corner = vec2i(group.xy) * vec2i(WIDTH, RUN);
    let column = blur_down(corner + vec2i(thread - APRON, 0));
    strip[slot(thread, 0)] = column.sums[0];
    strip[slot(thread, 1)] = column.sums[1];
    strip[slot(thread, 2)] = column.sums[2];
    strip[slot(thread, 3)] = column.sums[3];
    strip[slot(thread, 4)] = column.sums[4];
    strip[slot(thread, 5)] = column.sums[5];
    strip[slot(thread, 6)] = column.sums[6];
    strip[slot(thread, 7)] = column.sums[7];
    workgroupBarrier();

    if thread < WIDTH {
        let first = vec2i(thread & ~(RUN - 1), thread & (RUN - 1));
        let run = blur_across(first);
        if is_finite(run) {
            store(corner + first, vec2i(1, 0), run);
            return;
        }
        let size = textureDimensions(dst);
        for (var x = corner.x + first.x; x < min(corner.x + first.x + RUN, i32(size.x)); x++) {
            let texel = vec2i(x, corner.y + first.y);
            store_one(texel, size, blur_directly(texel));
        }
    }
}
