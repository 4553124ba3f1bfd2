//! Rounding to half precision.

use half::f16;

/// The nearest `f16`. `f16::from_f64` rounds twice, so it can give the farther neighbour.
pub fn nearest_f16(value: f64) -> f16 {
    let exponent = ((value.to_bits() >> 52 & 0x7FF) as i32 - 1023).clamp(-14, 16);
    let step = 2f64.powi(exponent - 10);
    f16::from_f64((value / step).round_ties_even() * step)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_midpoint_divides_its_neighbours() {
        for bits in 0..f16::MAX.to_bits() {
            let [low, high] = [bits, bits + 1].map(f16::from_bits);
            let middle = (low.to_f64() + high.to_f64()) / 2.0;
            assert_eq!(nearest_f16(middle.next_down()), low);
            assert_eq!(nearest_f16(middle).to_bits(), bits + bits % 2);
            assert_eq!(nearest_f16(-middle.next_up()), -high);
        }
        assert_eq!(nearest_f16(65520f64.next_down()), f16::MAX);
        for value in [65520.0, f64::MAX, f64::INFINITY] {
            assert_eq!(nearest_f16(value), f16::INFINITY);
        }
        assert!(nearest_f16(f64::NAN).is_nan());
    }
}
