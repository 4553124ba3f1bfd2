// Adds up a number from 0 to 1 for each texel. The sum is of integers, so it is the same in any order.

const TILE = 64u;
const ONE = 65535.0;

override colours = 1u;

struct Blackness {
    level: f32,
}

struct Place {
    index: u32,
}

struct Last {
    change: f32,
    has_run: u32,
}

@group(0) @binding(0) var src: texture_2d<f32>;
@group(0) @binding(1) var previous: texture_2d<f32>;
// The low word, and the high.
@group(0) @binding(2) var<storage, read_write> total: array<atomic<u32>, 2>;
@group(0) @binding(3) var<storage, read_write> dst: array<f32>;
@group(0) @binding(4) var<storage, read_write> last: Last;
@group(0) @binding(5) var<uniform> blackness: Blackness;
@group(0) @binding(6) var<uniform> place: Place;

var<workgroup> tile_total: atomic<u32>;

fn texel_of(group: vec3u, thread: u32, step: u32) -> vec2u {
    return group.xy * TILE + vec2u(thread % TILE, thread / TILE + 4u * step);
}

fn counted(texel: vec2u, value: f32) -> u32 {
    return select(0u, u32(round(saturate(value) * ONE)), all(texel < textureDimensions(src)));
}

fn add(sum: u32, thread: u32) {
    atomicAdd(&tile_total, sum);
    workgroupBarrier();
    if thread == 0u {
        let own = atomicLoad(&tile_total);
        if atomicAdd(&total[0], own) > ~own {
            atomicAdd(&total[1], 1u);
        }
    }
}

@compute @workgroup_size(256)
fn sum_changes(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    var sum = 0u;
    for (var step = 0u; step < 16u; step++) {
        let texel = texel_of(group, thread, step);
        let change = abs(textureLoad(src, texel, 0).rgb - textureLoad(previous, texel, 0).rgb);
        sum += counted(texel, dot(change, vec3f(1.0)) / f32(colours));
    }
    add(sum, thread);
}

@compute @workgroup_size(256)
fn count_black(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    var sum = 0u;
    for (var step = 0u; step < 16u; step++) {
        let texel = texel_of(group, thread, step);
        sum += counted(texel, f32(all(textureLoad(src, texel, 0).rgb <= vec3f(blackness.level))));
    }
    add(sum, thread);
}

fn mean() -> f32 {
    let size = vec2f(textureDimensions(src));
    return saturate((f32(atomicLoad(&total[1])) * 4294967296.0 + f32(atomicLoad(&total[0]))) / (size.x * size.y * ONE));
}

fn store(value: f32) {
    if place.index < arrayLength(&dst) {
        dst[place.index] = value;
    }
}

@compute @workgroup_size(1)
fn score() {
    let change = select(0.0, 100.0 * mean(), last.has_run != 0u);
    store(min(change, abs(change - last.change)));
    last = Last(change, 1u);
}

@compute @workgroup_size(1)
fn share() {
    store(mean());
}
