// Weights colour by alpha: texels are premultiplied as they are loaded, and means divided as they are stored.

override multiplies_source: bool;
override divides_result: bool;

// Every texel has this much weight. It vanishes beside any visible alpha, and where there is none it
// gives the plain mean without a second sum.
const LEAST_WEIGHT = 1e-20;

fn weighted(texel: vec4f) -> vec4f {
    let weight = texel.a + LEAST_WEIGHT;
    return select(texel, vec4f(texel.rgb * weight, weight), multiplies_source);
}

fn unweighted(mean: vec4f) -> vec4f {
    // In an opaque picture, alpha differs from 1 only by rounding.
    let divisor = select(mean.a, 1.0, abs(mean.a - 1.0) < 1e-5 || mean.a == 0.0);
    let alpha = select(mean.a, 0.0, abs(mean.a) < 16.0 * LEAST_WEIGHT);
    return select(mean, vec4f(mean.rgb * (1.0 / divisor), alpha), divides_result);
}
