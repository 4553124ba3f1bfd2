//! Rounds a texel to the nearest that its format holds.
//!
//! Devices differ in how they round a store, and in the last bit of a normalized load. So a kernel that could be
//! fused rounds for itself, whether it is fused or not, and the device gets nothing to round.

use crate::capabilities::Capabilities;
use wgpu::TextureFormat::{self, *};

/// What a format's channels hold.
#[derive(Clone, Copy, PartialEq)]
enum Channels {
    /// Any 32 bits.
    Words,
    Halves,
    /// Floats with no sign, and 6, 6 and 5 bits of fraction.
    SmallFloats,
    /// With the bits of each channel's greatest code.
    Normalized {
        bits: [u32; 4],
        is_signed: bool,
    },
    /// From the least to each channel's greatest.
    Integers(i32, [i32; 4]),
}

fn channels(format: TextureFormat) -> Option<Channels> {
    let normalized = |bits, is_signed| Channels::Normalized { bits: [bits; 4], is_signed };
    Some(match format {
        R32Float | Rg32Float | Rgba32Float | R32Uint | Rg32Uint | Rgba32Uint | R32Sint
        | Rg32Sint | Rgba32Sint => Channels::Words,
        R16Float | Rg16Float | Rgba16Float => Channels::Halves,
        Rg11b10Ufloat => Channels::SmallFloats,
        R8Unorm | Rg8Unorm | Rgba8Unorm | Bgra8Unorm => normalized(8, false),
        R8Snorm | Rg8Snorm | Rgba8Snorm => normalized(7, true),
        R16Unorm | Rg16Unorm | Rgba16Unorm => normalized(16, false),
        R16Snorm | Rg16Snorm | Rgba16Snorm => normalized(15, true),
        Rgb10a2Unorm => Channels::Normalized { bits: [10, 10, 10, 2], is_signed: false },
        R8Uint | Rg8Uint | Rgba8Uint => Channels::Integers(0, [255; 4]),
        R8Sint | Rg8Sint | Rgba8Sint => Channels::Integers(-128, [127; 4]),
        R16Uint | Rg16Uint | Rgba16Uint => Channels::Integers(0, [65535; 4]),
        R16Sint | Rg16Sint | Rgba16Sint => Channels::Integers(-32768, [32767; 4]),
        Rgb10a2Uint => Channels::Integers(0, [1023, 1023, 1023, 3]),
        _ => return None,
    })
}

pub(crate) fn can_round(format: TextureFormat) -> bool {
    channels(format).is_some()
}

/// Whether it can round, and has to.
pub(crate) fn changes_values(format: TextureFormat) -> bool {
    channels(format).is_some_and(|it| it != Channels::Words)
}

/// A module whose last function gives what a load would, after a store of its argument. Its one variable must
/// hold a zero that the driver can't know, which keeps it from merging arithmetic on the two sides.
pub(super) fn module(format: TextureFormat, caps: &Capabilities) -> naga::Module {
    let (texel, one) = match format.sample_type(None, None) {
        Some(wgpu::TextureSampleType::Uint) => ("vec4u", "1u"),
        Some(wgpu::TextureSampleType::Sint) => ("vec4i", "1i"),
        _ => ("vec4f", "1f"),
    };
    let list = |values: [String; 4]| format!("{texel}({})", values.join(", "));
    let rounded = match channels(format).expect("it can be rounded") {
        Channels::Words => "hide(given)".to_owned(),
        Channels::Halves => "halves(given, vec2u(~0u))".to_owned(),
        Channels::SmallFloats => {
            "halves(select(given, vec4f(), given < vec4f()), vec2u(0x7ff07ff0u, 0x7fe0u))"
                .to_owned()
        }
        Channels::Integers(least, most) => {
            format!("hide(clamp(given, {texel}({least}), {}))", list(most.map(|it| it.to_string())))
        }
        Channels::Normalized { bits, is_signed } => {
            let [most, high, low] =
                [0, 1, 2].map(|which| list(bits.map(|it| format!("{:e}f", scales(it)[which]))));
            let least = -i32::from(is_signed);
            // Adding 1.5 × 2^23 rounds to a whole number, for a fraction of a conversion's cost.
            format!(
                "scaled(hide(clamp(given, vec4f({least}), vec4f(1)) * {most} + 0x1.8p23f) - 0x1.8p23f, {high}, {low})"
            )
        }
    };
    let present = usize::from(format.components());
    let channel = |index| match index {
        _ if index < present => format!("rounded[{index}]"),
        _ => format!("missing[{index}]"),
    };
    let halves = match caps.garbles_large_halves {
        false => "return unpacked;",
        // From 65,520 up, a float rounds to infinity.
        true => {
            "let bits = bitcast<vec4u>(plain);
            let size = bits & vec4u(0x7fffffffu);
            let beyond = select(vec4u(0x7f800000u), vec4u(0x7fc00000u), size > vec4u(0x7f800000u));
            return select(unpacked, bitcast<vec4f>((bits ^ size) | beyond), size >= vec4u(0x477ff000u));"
        }
    };
    let floats = format!("
        fn halves(given: vec4f, kept: vec2u) -> vec4f {{
            // A driver may round otherwise if it can merge the packing with what made the value.
            let plain = hide(given);
            let pairs = (vec2u(pack2x16float(plain.xy), pack2x16float(plain.zw)) & kept) ^ vec2u(zero);
            let unpacked = vec4f(unpack2x16float(pairs.x), unpack2x16float(pairs.y));
            {halves}
        }}
        fn scaled(code: vec4f, high: vec4f, low: vec4f) -> vec4f {{ return hide(code * high + hide(code * low)); }}");
    let source = format!(
        "var<private> zero: u32;
        fn hide(value: {texel}) -> {texel} {{ return bitcast<{texel}>(bitcast<vec4u>(value) ^ vec4u(zero)); }}
        {}
        fn heddle_as_stored(given: {texel}) -> {texel} {{
            let rounded = {rounded};
            let missing = hide({texel}(0, 0, 0, {one}));
            return {};
        }}",
        if texel == "vec4f" { &floats } else { "" },
        list([0, 1, 2, 3].map(channel))
    );
    naga::front::wgsl::parse_str(&source).expect("it is valid")
}

/// The greatest code of so many bits, and two numbers that add up to its reciprocal. A code times the first is exact.
fn scales(bits: u32) -> [f32; 3] {
    let (most, high) = (f64::from((1u32 << bits) - 1), 0.5f64.powi(bits as i32));
    [most, high, 1.0 / most - high].map(|it| it as f32)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_code_becomes_the_float_that_is_nearest_to_its_value() {
        for bits in [2, 7, 8, 10, 15, 16] {
            let [most, high, low] = super::scales(bits);
            for code in (0..1 << bits).map(|it| it as f32) {
                assert_eq!(code * high + code * low, code / most, "{code} of {most}");
            }
        }
    }
}
