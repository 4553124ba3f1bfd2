// WGSL's own sine need only be right to 11 bits, and only from -π to π.

const PI = 3.14159265358979323846;

// An angle as a count of quarter turns, and the radians left over: at most π/4 either way.
struct Reduced { quarters: u32, rest: f32 }

fn high_product(a: u32, b: u32) -> u32 {
    let first = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
    let second = (a & 0xffffu) * (b >> 16u) + (first & 0xffffu);
    return (a >> 16u) * (b >> 16u) + (first >> 16u) + (second >> 16u);
}

// Payne and Hanek's reduction of a magnitude: it is multiplied by those 96 bits of 2/π that give neither
// whole turns nor too little to matter.
fn reduce(a: u32) -> Reduced {
    let start = u32(max(exponent_of(a), -1) + 7);
    var words = vec4u(0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u);
    if start >= 32u {
        words = vec4u(words.yzw, 0xf534ddc0u);
        if start >= 64u { words = vec4u(words.yzw, 0xdb629599u); }
        if start >= 96u { words = vec4u(words.yzw, 0x3c439041u); }
        if start >= 128u { words = vec4u(words.yzw, 0xfe5163abu); }
    }
    let window = (words.xyz << vec3u(start % 32u)) | ((words.yzw >> vec3u(1u)) >> vec3u(31u - start % 32u));
    let m = mantissa_of(a);
    let low = m * window.y + high_product(m, window.z);
    let high = m * window.x + high_product(m, window.y) + u32(low < m * window.y);
    let fraction = plus(f32(i32((high << 2u) | (low >> 30u))), f32(low << 2u) * 0x1p-32f);
    let is_small = magnitude(a) < 0x3f490fdbu;
    let rest = select(seal(fraction * (PI * 0x1p-33)), magnitude(a), is_small);
    return Reduced(select((high + 0x20000000u) >> 30u, 0u, is_small), real(rest));
}

// The sine of the angle with some quarter turns added, by Taylor's series.
fn turned_sine(reduced: Reduced, added: u32) -> u32 {
    let x = reduced.rest;
    let z = x * x;
    let odd = plus(x, x * z * (-1.0 / 6.0 + z * (1.0 / 120.0 + z * (-1.0 / 5040.0 + z * (1.0 / 362880.0)))));
    let high_terms = -1.0 / 720.0 + z * (1.0 / 40320.0 - z * (1.0 / 3628800.0));
    let even = plus(1.0, z * (-0.5 + z * (1.0 / 24.0 + z * high_terms)));
    let quarters = reduced.quarters + added;
    return seal(select(odd, even, (quarters & 1u) == 1u)) ^ ((quarters & 2u) << 30u);
}

fn sine(a: u32) -> u32 {
    return select(hide(NOT_A_NUMBER), turned_sine(reduce(a), 0u) ^ (a & SIGN), is_finite(a));
}

fn cosine(a: u32) -> u32 { return select(hide(NOT_A_NUMBER), turned_sine(reduce(a), 1u), is_finite(a)); }

fn tangent(a: u32) -> u32 { return divide(sine(a), cosine(a)); }

// C's `atan2`. The angle is folded to within π/8 of 0 or of π/4, where the series is short.
fn angle(y: u32, x: u32) -> u32 {
    let shorter = min(magnitude(x), magnitude(y));
    let longer = max(magnitude(x), magnitude(y));
    let slope = real(select(select(divide(shorter, longer), ONE, shorter == longer), 0u, is_zero(shorter)));
    let is_diagonal = slope > 0.41421356;
    let t = select(slope, real(divide(seal(slope - 1.0), seal(slope + 1.0))), is_diagonal);
    let z = t * t;
    let high_terms = 1.0 / 9.0 + z * (-1.0 / 11.0 + z * (1.0 / 13.0 + z * (-1.0 / 15.0 + z * (1.0 / 17.0))));
    let series = t * z * (-1.0 / 3.0 + z * (1.0 / 5.0 + z * (-1.0 / 7.0 + z * high_terms)));
    var result = plus(plus(t, series), select(0.0, PI / 4.0, is_diagonal));
    result = select(result, minus(PI / 2.0, result), magnitude(y) > magnitude(x));
    result = select(result, minus(PI, result), x >= SIGN);
    return hide(select(copy_sign(seal(result), y), NOT_A_NUMBER, longer > INFINITE));
}

fn arc_tangent(a: u32) -> u32 { return angle(a, hide(ONE)); }

// The third side of a right triangle whose hypotenuse is 1.
fn other_side(a: u32) -> u32 {
    let side = square_root(multiply(subtract(hide(ONE), a), add(hide(ONE), a)));
    return select(side, NOT_A_NUMBER, magnitude(a) > ONE);
}

fn arc_sine(a: u32) -> u32 { return angle(a, other_side(a)); }

fn arc_cosine(a: u32) -> u32 { return angle(other_side(a), a); }
