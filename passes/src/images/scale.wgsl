// Resamples along one axis. A thread makes four results across that axis, which share their weights.

import package::alpha::{divides_result, unweighted, weighted};
import package::load::{last_texel, load_within};

struct Settings {
    // 1 for a tent, and more for Lanczos's filter.
    lobes: i32,
}

@group(0) @binding(0) var dst: texture_storage_2d<rgba16float, write>;
@group(0) @binding(1) var src: texture_2d<f32>;
@group(0) @binding(2) var<uniform> settings: Settings;

// sin(πx) / πx. A GPU's sine has a fixed absolute error, too much for small angles.
fn sinc(x: f32) -> f32 {
    let angle = 3.14159265 * x;
    let square = angle * angle;
    return select(sin(angle) / angle, 1.0 - square * (1.0 / 6.0 - square / 120.0), square < 0.1);
}

fn weight(x: f32) -> f32 {
    if settings.lobes == 1 {
        return 1.0 - abs(x);
    }
    return sinc(x) * sinc(x / f32(settings.lobes));
}

fn source(at: vec2i, last: vec2i) -> vec4f {
    return weighted(load_within(src, at, last));
}

const GREATEST_HALF = 65504.0;

fn store(texel: vec2i, mean: vec4f) {
    var colour = unweighted(mean);
    // Where negative lobes all but cancel the alpha, the division could overflow a half float.
    if divides_result && settings.lobes > 1 && abs(colour.a) < 1e-3 {
        colour = clamp(colour, vec4f(-GREATEST_HALF), vec4f(GREATEST_HALF));
    }
    if all(vec2u(texel) < textureDimensions(dst)) {
        textureStore(dst, texel, colour);
    }
}

// `along` is the axis, and `apart` is the step from one of the four results to the next.
fn resample(texel: vec2i, along: vec2i, apart: vec2i) {
    if any(vec2u(texel) >= textureDimensions(dst)) {
        return;
    }
    // Lengths are in units of which a source texel has `2 * to_side`, and a result `2 * from_side`.
    // That makes them whole, so nothing drifts across a large picture.
    let last = last_texel(src);
    let from_side = dot(last + 1, along);
    let to_side = dot(vec2i(textureDimensions(dst)), along);
    let lobe = 2 * max(from_side, to_side);
    let reach = settings.lobes * lobe;
    let centre = u32(2 * dot(texel, along) + 1) * u32(from_side);
    let under = i32(centre / u32(2 * to_side));
    let to_under = to_side - i32(centre % u32(2 * to_side));
    let steps_back = (to_under + reach - 1) / (2 * to_side);

    var at = texel * along.yx + (under - steps_back) * along;
    var sums = mat4x4f();
    var total = 0.0;
    for (var offset = to_under - steps_back * 2 * to_side; offset < reach; offset += 2 * to_side) {
        let share = weight(f32(offset) / f32(lobe));
        sums += share * mat4x4f(
            source(at, last), source(at + apart, last),
            source(at + 2 * apart, last), source(at + 3 * apart, last));
        total += share;
        at += along;
    }
    store(texel, sums[0] / total);
    store(texel + apart, sums[1] / total);
    store(texel + 2 * apart, sums[2] / total);
    store(texel + 3 * apart, sums[3] / total);
}

@compute @workgroup_size(32, 4)
fn rows(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) local: vec3u) {
    resample(vec2i(group.xy * vec2u(32, 16) + local.xy), vec2i(1, 0), vec2i(0, 4));
}

@compute @workgroup_size(16, 8)
fn columns(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) local: vec3u) {
    resample(vec2i(group.xy * vec2u(64, 8) + local.xy), vec2i(0, 1), vec2i(16, 0));
}
