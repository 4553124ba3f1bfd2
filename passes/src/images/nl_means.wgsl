// Adds one row of the window to each texel's sums. A thread has a column of a tile: it slides a patch's height down that, and
// the threads then add up their neighbours' results across. The outer threads only serve the others.

import package::load::{last_texel, load_within};

const COLUMNS = 128u;
const ROWS = 16u;
// No weight is left at this distance. Holding each term to it keeps a huge one or a NaN from spoiling a sliding sum.
const FAR = 20.0;

override radius: i32;
override channels: u32;
override channel: u32;

struct Settings {
    sharpness: f32,
    reach: i32,
    down: i32,
}

@group(0) @binding(0) var src: texture_2d<f32>;
// For each channel of each texel: the weighted sum, and the weights.
@group(0) @binding(1) var<storage, read_write> sums: array<vec2f>;
@group(0) @binding(2) var<uniform> settings: Settings;

var<workgroup> columns: array<array<f32, COLUMNS>, ROWS>;
var<private> last: vec2i;

fn value(texel: vec2i) -> f32 {
    return load_within(src, texel, last)[channel];
}

fn term(texel: vec2i, offset: vec2i) -> f32 {
    let difference = value(texel) - value(texel + offset);
    let squared = difference * difference * settings.sharpness;
    return select(FAR, squared, squared < FAR);
}

fn search(top: vec2i, thread: u32) {
    let is_inner = thread - u32(radius) < COLUMNS - 2u * u32(radius);
    var found: array<vec2f, ROWS>;
    let end = settings.reach + 1;
    for (var across = -settings.reach; across < end; across++) {
        let offset = vec2i(across, settings.down);
        var sum = 0.0;
        for (var row = -radius; row < radius; row++) {
            sum += term(top + vec2i(0, row), offset);
        }
        for (var row = 0u; row < ROWS; row++) {
            sum += term(top + vec2i(0, i32(row) + radius), offset);
            columns[row][thread] = sum;
            sum -= term(top + vec2i(0, i32(row) - radius), offset);
        }
        workgroupBarrier();
        if is_inner {
            for (var row = 0u; row < ROWS; row++) {
                var distance = 0.0;
                for (var column = -radius; column < radius + 1; column++) {
                    distance += columns[row][i32(thread) + column];
                }
                let other = top + offset + vec2i(0, i32(row));
                let counts = distance < 0.5 * FAR && all(vec2u(other) <= vec2u(last)) && any(offset != vec2i());
                found[row] += select(vec2f(), exp(-distance) * vec2f(value(other), 1.0), counts);
            }
        }
        workgroupBarrier();
    }
    for (var row = 0u; row < ROWS; row++) {
        let texel = vec2u(top) + vec2u(0u, row);
        if is_inner && all(texel <= vec2u(last)) {
            let at = (texel.y * u32(last.x + 1) + texel.x) * channels + channel;
            sums[at] = select(sums[at], vec2f(), settings.down == -settings.reach) + found[row];
        }
    }
}

@compute @workgroup_size(COLUMNS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    last = last_texel(src);
    search(vec2i(group.xy) * vec2i(i32(COLUMNS) - 2 * radius, i32(ROWS)) + vec2i(i32(thread) - radius, 0), thread);
}
