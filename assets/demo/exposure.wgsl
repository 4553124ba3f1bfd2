// Auto-exposure from a histogram of log luminance.

const BINS = 256u;
const DARKEST_STOP = -12.0;
const STOPS = 18.0;

struct Params {
    // The luminance that the picture's average is brought to.
    key: f32,
    // The shares of the darkest and of the brightest texels that the average leaves out.
    ignore: vec2f,
}

@group(0) @binding(0) var src: texture_2d<f32>;
@group(0) @binding(1) var<storage, read_write> counting: array<atomic<u32>, BINS>;
@group(0) @binding(2) var<storage, read> histogram: array<u32, BINS>;
@group(0) @binding(3) var<storage, read_write> exposure: f32;
@group(0) @binding(4) var<uniform> params: Params;

@compute @workgroup_size(8, 8)
fn count(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= textureDimensions(src)) { return; }
    let luminance = dot(textureLoad(src, id.xy, 0).rgb, vec3f(0.2126, 0.7152, 0.0722));
    let position = saturate((log2(max(luminance, 1e-6)) - DARKEST_STOP) / STOPS);
    atomicAdd(&counting[min(u32(position * f32(BINS)), BINS - 1u)], 1u);
}

@compute @workgroup_size(1)
fn expose() {
    var total = 0.0;
    for (var bin = 0u; bin < BINS; bin++) {
        total += f32(histogram[bin]);
    }
    let first = total * params.ignore.x;
    let last = total * (1.0 - params.ignore.y);
    var below = 0.0;
    var sum = 0.0;
    for (var bin = 0u; bin < BINS; bin++) {
        let through = below + f32(histogram[bin]);
        let counted = clamp(through, first, last) - clamp(below, first, last);
        sum += counted * (DARKEST_STOP + STOPS * (f32(bin) + 0.5) / f32(BINS));
        below = through;
    }
    exposure = clamp(params.key / exp2(sum / (last - first)), 1.0 / 16.0, 16.0);
}
