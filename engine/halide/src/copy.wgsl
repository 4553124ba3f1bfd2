// Copies a strided region between buffers. A thread moves a word if the region is made of whole ones, and otherwise a byte.

struct Region {
    starts: vec2u,
    unit: u32,
    count: u32,
    // Each has an extent, and its strides in bytes in the source and in the target.
    axes: array<vec4u, 17>,
}

@group(0) @binding(0) var<uniform> region: Region;
@group(0) @binding(1) var<storage, read> src: array<u32>;
@group(0) @binding(2) var<storage, read_write> dst: array<atomic<u32>>;
@group(0) @binding(3) var<storage, read> before: array<u32>;

fn locate(thread: u32) -> vec2u {
    var at = region.starts;
    var rest = thread;
    for (var axis = 0u; axis < 17u; axis++) {
        if rest == 0u { break; }
        at += rest % region.axes[axis].x * region.axes[axis].yz;
        rest /= region.axes[axis].x;
    }
    return at;
}

fn unit_of(word: u32, at: u32) -> u32 {
    return extractBits(word, at % 4u * 8u, region.unit * 8u);
}

fn store(at: u32, value: u32) {
    if region.unit == 4u {
        atomicStore(&dst[at / 4u], value);
        return;
    }
    // Other threads have the word's other bytes.
    atomicAnd(&dst[at / 4u], ~(0xffu << (at % 4u * 8u)));
    atomicOr(&dst[at / 4u], value << (at % 4u * 8u));
}

@compute @workgroup_size(256)
fn all_of_it(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= region.count { return; }
    let at = locate(id.x);
    store(at.y, unit_of(src[at.x / 4u], at.x));
}

// It leaves alone each byte at which the source is as it was `before`.
@compute @workgroup_size(256)
fn changes(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= region.count { return; }
    let at = locate(id.x);
    let value = unit_of(src[at.x / 4u], at.x);
    let differences = value ^ unit_of(before[at.x / 4u], at.x);
    var changed = 0u;
    for (var byte = 0u; byte < 4u; byte++) {
        changed |= select(0u, 0xffu << (8u * byte), extractBits(differences, 8u * byte, 8u) != 0u);
    }
    if changed == 0u { return; }
    let shift = at.y % 4u * 8u;
    atomicAnd(&dst[at.y / 4u], ~(changed << shift));
    atomicOr(&dst[at.y / 4u], (value & changed) << shift);
}
