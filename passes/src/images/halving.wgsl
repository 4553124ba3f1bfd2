// The texels under one texel of a picture half the size, rounded down. Along an odd side there are
// three, weighted by area. Along an even side there are two, and the second is named twice.

struct Taps {
    at: vec3u,
    weights: vec3f,
}

fn taps_under(index: u32, finer_side: u32) -> Taps {
    if finer_side % 2u == 0u || finer_side == 1u {
        return Taps(min(2u * index + vec3u(0, 1, 1), vec3u(finer_side - 1u)), vec3f(0.5, 0.25, 0.25));
    }
    let side = finer_side / 2u;
    let weights = vec3f(vec3u(side - index, side, index + 1u)) / f32(finer_side);
    return Taps(2u * index + vec3u(0, 1, 2), weights);
}
