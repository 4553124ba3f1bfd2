// The operations that IEEE 754 rounds correctly. WGSL promises that only for sums and products.

fn add(a: u32, b: u32) -> u32 { return seal(real(a) + real(b)); }

fn subtract(a: u32, b: u32) -> u32 { return add(a, negate(b)); }

fn multiply(a: u32, b: u32) -> u32 { return seal(real(a) * real(b)); }

// A sum that is rounded just as it is written.
fn plus(a: f32, b: f32) -> f32 { return real(add(seal(a), seal(b))); }

fn minus(a: f32, b: f32) -> f32 { return plus(a, -b); }

// The first 12 bits. The product of two such numbers is exact.
fn head(a: f32) -> f32 { return real(seal(a) & 0xfffff000u); }

// The device's estimate is corrected by its remainder, which is exact in wrapping integers.
fn divide(a: u32, b: u32) -> u32 {
    let divisor = mantissa_of(b);
    let is_smaller = mantissa_of(a) < divisor;
    let dividend = mantissa_of(a) << u32(is_smaller);
    let inverse = 1.0 / f32(divisor);
    var quotient = u32(f32(dividend) * inverse * 8388608.0);
    quotient += u32(i32(round(f32(i32((dividend << 23u) - quotient * divisor)) * inverse)));
    let twice_left = 2 * i32((dividend << 23u) - quotient * divisor);
    quotient += u32(twice_left > i32(divisor)) - u32(twice_left < -i32(divisor));
    var result = compose(exponent_of(a) - exponent_of(b) - i32(is_smaller), quotient);
    let vanishes = is_zero(a) | !is_finite(b);
    let overflows = is_zero(b) | !is_finite(a);
    result = select(select(result, 0u, vanishes), INFINITE, overflows);
    return hide(select(copy_sign(result, a ^ b), NOT_A_NUMBER, (vanishes & overflows) | is_nan(a) | is_nan(b)));
}

// Corrected as a quotient is.
fn square_root(a: u32) -> u32 {
    let square = mantissa_of(a) << u32(exponent_of(a) & 1);
    let estimate = sqrt(f32(square) * 8388608.0);
    var root = u32(estimate);
    root += u32(i32(round(f32(i32((square << 23u) - root * root)) * 0.5 / estimate)));
    let left = i32((square << 23u) - root * root);
    root += u32(left > i32(root)) - u32(left <= -i32(root));
    let result = select(a, compose(exponent_of(a) >> 1u, root), is_finite(a));
    return hide(select(result, 0u, is_zero(a) | ((a >= SIGN) & !is_nan(a))));
}

// C's `fmod`, by long division, 8 bits at a time.
fn remainder(a: u32, b: u32) -> u32 {
    if !is_finite(a) | is_nan(b) | is_zero(b) { return hide(NOT_A_NUMBER); }
    if magnitude(a) < magnitude(b) { return a; }
    let shift = u32(exponent_of(a) - exponent_of(b));
    var left = (mantissa_of(a) << (shift % 8u)) % mantissa_of(b);
    for (var digit = 0u; digit < shift / 8u; digit++) {
        left = (left << 8u) % mantissa_of(b);
    }
    let whole = from_integer(i32(left));
    let result = compose(exponent_of(whole) + exponent_of(b) - 23, mantissa_of(whole));
    return hide(copy_sign(select(result, 0u, left == 0u), a));
}

// A sum, and what its rounding lost.
fn exact_sum(a: f32, b: f32) -> vec2f {
    let sum = plus(a, b);
    let from_b = minus(sum, a);
    return vec2f(sum, plus(minus(a, minus(sum, from_b)), minus(b, from_b)));
}

// WGSL's `fma` may round twice. This is Boldo and Melquiond's: the errors of the product and the sum are
// added with rounding to odd, which the last rounding can't mistake for a tie.
fn multiply_add(a: u32, b: u32, c: u32) -> u32 {
    let product = multiply(a, b);
    let x = vec2f(head(real(a)), minus(real(a), head(real(a))));
    let y = vec2f(head(real(b)), minus(real(b), head(real(b))));
    let lost = plus(plus(plus(minus(x.x * y.x, real(product)), x.x * y.y), x.y * y.x), x.y * y.y);
    let sum = exact_sum(real(product), real(c));
    let errors = exact_sum(sum.y, lost);
    let error = seal(errors.x);
    let odd = select((error - ((error ^ seal(errors.y)) >> 31u)) | 1u, error, is_zero(seal(errors.y)));
    return select(add(seal(sum.x), odd), seal(sum.x), is_zero(error) | !is_finite(error));
}
