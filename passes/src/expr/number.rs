//! Numbers as expressions spell them.

/// One that is too large for an `f32` is infinite.
pub(super) fn parse(word: &str) -> Option<f32> {
    let unsigned = word.strip_prefix(['-', '+']).unwrap_or(word);
    if let Some(digits) = unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X")) {
        let magnitude = hexadecimal(digits)? as f32;
        return Some(if word.starts_with('-') { -magnitude } else { magnitude });
    }
    // With a sign, a point, an 8 or a 9 it is decimal.
    let octal = word.starts_with('0').then(|| whole(word, 8)).flatten();
    octal.map(|it| it as f32).or_else(|| word.parse().ok())
}

/// A number with no sign, for the infix language's constants.
pub(super) fn double(word: &str) -> Option<f64> {
    match word.strip_prefix("0x").or(word.strip_prefix("0X")) {
        Some(digits) => hexadecimal(digits),
        None => word.parse().ok(),
    }
}

/// As in C: `ff`, or `1.8p3`.
fn hexadecimal(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once(['p', 'P']).unwrap_or((text, "0"));
    let (before, after) = digits.split_once('.').unwrap_or((digits, ""));
    let exponent = f64::from(exponent.parse::<i16>().ok()?) - 4.0 * after.len() as f64;
    Some(whole(&format!("{before}{after}"), 16)? * exponent.min(1000.0).exp2())
        .filter(|it| !it.is_nan())
}

fn whole(digits: &str, radix: u32) -> Option<f64> {
    let append =
        |sum, digit: char| Some(sum * f64::from(radix) + f64::from(digit.to_digit(radix)?));
    digits.chars().try_fold(0.0, append).filter(|_| !digits.is_empty())
}
