// Blurs along one axis, at any radius.

import package::blur_run::{RUN, Run, add, dst, four_of_source, is_finite, source, src, store, store_one};
import package::load::last_texel;

struct Kernel {
    // The step along the axis.
    next: vec2i,
    radius: i32,
    falloff: f32,
    peak: f32,
}

@group(0) @binding(2) var<uniform> kernel: Kernel;

fn weights(offset: i32) -> vec4f {
    let distances = f32(offset) + vec4f(0.0, 1.0, 2.0, 3.0);
    let curve = kernel.peak * exp2(kernel.falloff * distances * distances);
    return select(vec4f(0.0), curve, abs(distances) <= vec4f(f32(kernel.radius)));
}

// One result, from only the texels that have weight in it.
fn blur_directly(texel: vec2i, last: vec2i) -> vec4f {
    var sum = vec4f(0.0);
    for (var offset = -kernel.radius; offset < kernel.radius + 1; offset++) {
        let weight = weights(offset).x;
        if weight > 0.0 { sum += weight * source(texel + offset * kernel.next, last); }
    }
    return sum;
}

// The threads lie across the axis.
@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let next = kernel.next;
    let first = vec2i(group.xy) * (RUN * next + 64 * next.yx) + i32(thread) * next.yx;
    let last = last_texel(src);
    var run = Run();
    for (var offset = -kernel.radius; offset < RUN + kernel.radius; offset += 4) {
        add(&run, four_of_source(first + offset * next, next, last), weights(offset));
    }
    if is_finite(run) {
        store(first, next, run);
        return;
    }
    let size = textureDimensions(dst);
    for (var step = 0; step < min(RUN, dot(vec2i(size) - first, next)); step++) {
        store_one(first + step * next, size, blur_directly(first + step * next, last));
    }
}
