// Drivers rewrite float arithmetic as if it were exact and had no NaN, infinity or signed zero. So values
// travel as bits, anything special is told by its bits, and each rounded result is hidden from the optimizer.

const SIGN = 0x80000000u;

const ONE = 0x3f800000u;

const INFINITE = 0x7f800000u;

const NOT_A_NUMBER = 0x7fc00000u;

// A signalling NaN, which no arithmetic gives.
const EXIT = 0x7f80e817u;

fn real(a: u32) -> f32 { return bitcast<f32>(a); }

// The driver can't know that this changes nothing, so it can't merge the operations on either side.
fn hide(a: u32) -> u32 { return a | zero; }

fn seal(a: f32) -> u32 { return hide(bitcast<u32>(a)); }

fn magnitude(a: u32) -> u32 { return a & ~SIGN; }

// Hidden in its own way, or `a - a` would be taken for zero.
fn negate(a: u32) -> u32 { return a ^ hide(SIGN); }

fn copy_sign(a: u32, b: u32) -> u32 { return magnitude(a) | (b & SIGN); }

fn is_nan(a: u32) -> bool { return magnitude(a) > INFINITE; }

fn is_finite(a: u32) -> bool { return magnitude(a) < INFINITE; }

// Subnormal numbers count too, since most devices flush them.
fn is_zero(a: u32) -> bool { return (a & INFINITE) == 0u; }

fn exponent_of(a: u32) -> i32 { return i32(magnitude(a) >> 23u) - 127; }

// With its leading 1, so from 2^23 up to 2^24.
fn mantissa_of(a: u32) -> u32 { return (a & 0x7fffffu) | 0x800000u; }

// The inverse of those two. The mantissa may also be 2^24.
fn compose(exponent: i32, mantissa: u32) -> u32 {
    let bits = min((u32(clamp(exponent, -126, 128) + 126) << 23u) + mantissa, INFINITE);
    return select(bits, 0u, exponent < -126);
}

fn is_true(a: u32) -> bool { return a - 1u < INFINITE; }

fn truth(condition: bool) -> u32 { return hide(select(0u, ONE, condition)); }

fn choose(condition: u32, a: u32, b: u32) -> u32 { return select(b, a, is_true(condition)); }

fn opposite(a: u32) -> u32 { return truth(!is_true(a)); }

fn both(a: u32, b: u32) -> u32 { return truth(is_true(a) & is_true(b)); }

fn either(a: u32, b: u32) -> u32 { return truth(is_true(a) | is_true(b)); }

fn just_one(a: u32, b: u32) -> u32 { return truth(is_true(a) != is_true(b)); }

fn signum(a: u32) -> u32 { return hide(select(0u, copy_sign(ONE, a), is_true(magnitude(a)))); }

fn from_integer(a: i32) -> u32 { return bitcast<u32>(f32(a)); }

// Saturates, and takes NaN for 0.
fn truncated(a: u32) -> i32 {
    let saturated = select(bitcast<i32>(~SIGN + (a >> 31u)), 0, is_nan(a));
    return select(saturated, i32(real(a)), exponent_of(a) < 31);
}

// Ties go to even.
fn to_integer(a: u32) -> i32 { return truncated(rounded_to(a, round(real(a)))); }

fn bit_and(a: u32, b: u32) -> u32 { return hide(from_integer(to_integer(a) & to_integer(b))); }

fn bit_or(a: u32, b: u32) -> u32 { return hide(from_integer(to_integer(a) | to_integer(b))); }

fn bit_xor(a: u32, b: u32) -> u32 { return hide(from_integer(to_integer(a) ^ to_integer(b))); }

fn bit_not(a: u32) -> u32 { return hide(from_integer(~to_integer(a))); }

// Keeps the sign of a zero, and anything that has no fraction.
fn rounded_to(a: u32, whole: f32) -> u32 { return select(a, copy_sign(seal(whole), a), exponent_of(a) < 23); }

fn round_down(a: u32) -> u32 { return rounded_to(a, floor(real(a))); }

fn round_up(a: u32) -> u32 { return rounded_to(a, ceil(real(a))); }

fn round_in(a: u32) -> u32 { return rounded_to(a, trunc(real(a))); }

// Ties go away from zero.
fn round_nearest(a: u32) -> u32 {
    let size = real(magnitude(a));
    return rounded_to(a, floor(size) + f32(minus(size, floor(size)) >= 0.5));
}
