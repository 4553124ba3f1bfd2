// Exponentials and logarithms. WGSL's own lose many bits, so that not even 10^2 need be 100. These work on
// pairs: a head of 12 bits, and the rest.

const LN_2 = vec2f(0.693115234375, 3.194618495e-05);

const LOG2_E = vec2f(1.4423828125, 3.122283890e-04);

const LOG10_2 = vec2f(0.301025390625, 4.605038981e-06);

fn to_pair(a: f32) -> vec2f { return vec2f(head(a), minus(a, head(a))); }

// The first part is exact, and no longer a head.
fn times(a: vec2f, b: vec2f) -> vec2f { return vec2f(a.x * b.x, plus(a.x * b.y, a.y * plus(b.x, b.y))); }

// For a positive, finite number. With s = (m - 1) / (m + 1), ln m is 2 (s + s^3 / 3 + s^5 / 5 + ...).
fn log2_pair(a: u32) -> vec2f {
    let is_above_root_2 = mantissa_of(a) > 0xb504f3u;
    let whole = f32(exponent_of(a) + i32(is_above_root_2));
    let m = real(hide(compose(-i32(is_above_root_2), mantissa_of(a))));
    let above = minus(m, 1.0);
    let below = plus(m, 1.0);
    let s_head = head(above / below);
    let below_rest = minus(m, minus(head(below), 1.0));
    let s_rest = minus(minus(above, s_head * head(below)), s_head * below_rest) / below;
    let s = plus(s_head, s_rest);
    let z = s * s;
    let series = s * z * (1.0 / 3.0 + z * (1.0 / 5.0 + z * (1.0 / 7.0 + z * (1.0 / 9.0 + z / 11.0))));
    let fraction = times(vec2f(s_head, plus(s_rest, series)), 2.0 * LOG2_E);
    let first = head(whole + fraction.x + fraction.y);
    return vec2f(first, plus(plus(minus(whole, first), fraction.x), fraction.y));
}

// 2 to the power of a finite `a.x + a.y`, times 2 to the power of `shift`.
fn exp2_pair(a: vec2f, shift: i32) -> u32 {
    let total = plus(a.x, a.y);
    let whole = round(total);
    let near = minus(a.x, whole);
    let first = head(plus(near, a.y));
    let parts = times(vec2f(first, plus(minus(near, first), a.y)), LN_2);
    let g = plus(parts.x, parts.y);
    let high_terms = 1.0 / 120.0 + g * (1.0 / 720.0 + g * (1.0 / 5040.0 + g / 40320.0));
    let series = g * g * (0.5 + g * (1.0 / 6.0 + g * (1.0 / 24.0 + g * high_terms)));
    let sum = plus(1.0, parts.x);
    let lost = plus(minus(1.0, sum), parts.x);
    let fraction = seal(plus(sum, plus(plus(lost, parts.y), series)));
    let result = compose(exponent_of(fraction) + i32(whole) + shift, mantissa_of(fraction));
    return hide(select(result, select(INFINITE, 0u, total < 0.0), abs(total) > 200.0));
}

// As a pair, within ±2^40. That is beyond any exponent that matters, and leaves room to multiply.
fn bounded(a: u32) -> vec2f { return to_pair(real(copy_sign(min(magnitude(a), 0x53800000u), a))); }

fn exp_2(a: u32) -> u32 { return select(exp2_pair(bounded(a), 0), a, is_nan(a)); }

fn scaled_exp(a: u32, shift: i32) -> u32 {
    return select(exp2_pair(times(bounded(a), LOG2_E), shift), a, is_nan(a));
}

fn exp_e(a: u32) -> u32 { return scaled_exp(a, 0); }

fn logarithm(a: u32, log_of_2: vec2f) -> u32 {
    let parts = times(log2_pair(a), log_of_2);
    let result = select(select(a, seal(plus(parts.x, parts.y)), is_finite(a)), NOT_A_NUMBER, a >= SIGN);
    return hide(select(result, INFINITE | SIGN, is_zero(a)));
}

fn log_2(a: u32) -> u32 { return logarithm(a, vec2f(1.0, 0.0)); }

fn log_e(a: u32) -> u32 { return logarithm(a, LN_2); }

fn log_10(a: u32) -> u32 { return logarithm(a, LOG10_2); }

// C's `pow`.
fn power(a: u32, b: u32) -> u32 {
    let base = magnitude(a);
    var result = exp2_pair(times(log2_pair(base), bounded(b)), 0);
    result = select(result, select(0u, INFINITE, is_zero(a) == (b >= SIGN)), is_zero(a) | !is_finite(a));
    let is_whole = round_in(b) == b;
    let is_odd = is_whole & (exponent_of(b) < 24) & ((truncated(b) & 1) == 1);
    result |= select(0u, a & SIGN, is_odd);
    let is_complex = (a >= SIGN) & is_finite(a) & !is_zero(a) & !is_whole;
    result = select(result, NOT_A_NUMBER, is_complex | is_nan(a) | is_nan(b));
    return hide(select(result, ONE, is_zero(b) | (a == ONE)));
}

fn hyperbolic_cosine(a: u32) -> u32 {
    let rise = scaled_exp(magnitude(a), -1);
    return add(rise, divide(seal(0.25), rise));
}

fn hyperbolic_sine(a: u32) -> u32 {
    let rise = scaled_exp(magnitude(a), -1);
    // Below 1, the difference would cancel.
    let x = real(magnitude(a));
    let z = x * x;
    let series = z * (1.0 / 6.0 + z * (1.0 / 120.0 + z * (1.0 / 5040.0 + z * (1.0 / 362880.0 + z / 39916800.0))));
    let far = subtract(rise, divide(seal(0.25), rise));
    return copy_sign(select(far, seal(plus(x, x * series)), magnitude(a) < ONE), a);
}

fn hyperbolic_tangent(a: u32) -> u32 {
    let ratio = min(magnitude(divide(hyperbolic_sine(a), hyperbolic_cosine(a))), ONE);
    return hide(select(copy_sign(select(ratio, ONE, magnitude(a) > seal(9.1)), a), a, is_nan(a)));
}
