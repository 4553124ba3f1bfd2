struct Settings {
    key: f32,
    adaptation: f32,
    ignore: vec2f,
    limits: vec2f,
}

const BINS = 256u;
const DARKEST_STOP = -16.0;
const BINS_PER_STOP = 8.0;
const TILE = 64u;

@group(0) @binding(0) var src: texture_2d<f32>;
@group(0) @binding(1) var<storage, read_write> histogram: array<atomic<u32>, BINS>;
@group(0) @binding(2) var<storage, read_write> dst: f32;
@group(0) @binding(3) var<uniform> settings: Settings;

var<workgroup> counts: array<atomic<u32>, BINS>;

// Black and NaN have no bin, and give `BINS`.
fn bin_at(texel: vec2u) -> u32 {
    let colour = textureLoad(src, min(texel, textureDimensions(src) - 1u), 0).rgb;
    let luminance = dot(colour, vec3f(0.2126, 0.7152, 0.0722));
    let bin = (log2(max(luminance, 1e-20)) - DARKEST_STOP) * BINS_PER_STOP;
    return select(BINS, u32(clamp(bin, 0.0, f32(BINS - 1u))), luminance >= exp2(DARKEST_STOP));
}

fn tally(texel: vec2u, bin: u32) {
    if bin < BINS && all(texel < textureDimensions(src)) {
        atomicAdd(&counts[bin], 1u);
    }
}

@compute @workgroup_size(BINS)
fn count(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let down = vec2u(0u, BINS / TILE);
    for (var row = thread / TILE; row < TILE; row += 4u * down.y) {
        let at = group.xy * TILE + vec2u(thread % TILE, row);
        let bins = vec4u(bin_at(at), bin_at(at + down), bin_at(at + 2u * down), bin_at(at + 3u * down));
        tally(at, bins[0]);
        tally(at + down, bins[1]);
        tally(at + 2u * down, bins[2]);
        tally(at + 3u * down, bins[3]);
    }
    workgroupBarrier();
    let counted = atomicLoad(&counts[thread]);
    if counted != 0u {
        atomicAdd(&histogram[thread], counted);
    }
}

var<workgroup> sums: array<vec2f, BINS>;

// Returns the sum over this thread and those before it, and leaves all such sums in `sums`.
fn scan(thread: u32, value: vec2f) -> vec2f {
    var sum = value;
    for (var back = 1u; back <= BINS; back *= 2u) {
        workgroupBarrier();
        sums[thread] = sum;
        workgroupBarrier();
        if thread >= back {
            sum += sums[thread - back];
        }
    }
    return sum;
}

@compute @workgroup_size(BINS)
fn expose(@builtin(local_invocation_index) bin: u32) {
    // The next round of a `Repeat` counts from zero again.
    let texels = f32(atomicExchange(&histogram[bin], 0u));
    let through = scan(bin, vec2f(texels)).x;
    let kept = sums[BINS - 1u].x * vec2f(settings.ignore.x, 1.0 - settings.ignore.y);
    let counted = clamp(through, kept.x, kept.y) - clamp(through - texels, kept.x, kept.y);
    let stop = DARKEST_STOP + (f32(bin) + 0.5) / BINS_PER_STOP;
    let totals = scan(bin, counted * vec2f(stop, 1.0));
    if bin != BINS - 1u {
        return;
    }
    let has_factor = dst > 0.0 && dst < 1e38;
    let metered = settings.key / exp2(totals.x / totals.y);
    let factor = select(select(1.0, dst, has_factor), metered, totals.y > 0.0);
    let wanted = clamp(factor, settings.limits.x, settings.limits.y);
    let adapts = settings.adaptation < 1.0 && has_factor;
    dst = select(wanted, exp2(mix(log2(dst), log2(wanted), settings.adaptation)), adapts);
}
