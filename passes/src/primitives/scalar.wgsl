// Maps the bits of a u32, i32 or f32 to a u32 that compares in the same order, and back.

const SIGN = 0x80000000u;

fn to_ordered(bits: u32) -> u32 {
    @if(FLOAT) return bits ^ (bitcast<u32>(bitcast<i32>(bits) >> 31u) | SIGN);
    @if(SIGNED) return bits ^ SIGN;
    @if(!FLOAT && !SIGNED) return bits;
}

fn from_ordered(ordered: u32) -> u32 {
    @if(FLOAT) return ordered ^ (bitcast<u32>(bitcast<i32>(~ordered) >> 31u) | SIGN);
    @else return to_ordered(ordered);
}

// By its bits, since a compiler may assume that no float is NaN.
fn is_nan(bits: u32) -> bool {
    @if(FLOAT) return (bits & ~SIGN) > 0x7f800000u;
    @else return false;
}
