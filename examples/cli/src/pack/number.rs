//! Whole numbers as spreadsheets write them.

use anyhow::{Context, Result, ensure};

/// Marks that can only separate thousands.
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\'', '’', '_'];

/// Reads `8`, `8.0`, `8,00`, `1 024`, `1,048,576` and `1.024e3`. Where commas separate the fields, they are no
/// decimal marks, so `1,024` is plain too.
pub fn parse(text: &str, delimiter: u8) -> Result<u64> {
    if let Some(value) = scientific(text) {
        return Ok(value);
    }
    let (whole, decimal_mark) = match text.rfind(['.', ',']).map(|at| text.split_at(at)) {
        Some((whole, fraction)) if fraction.len() != 4 && is_zero(&fraction[1..]) => {
            (whole, fraction.chars().next())
        }
        _ => (text, None),
    };
    let is_mark = |it: &char| SPACERS.contains(it) || ['.', ','].contains(it);
    let mark = whole.chars().find(is_mark).filter(|&it| Some(it) != decimal_mark);
    let groups: Vec<_> = whole.split(|it| Some(it) == mark).collect();
    let is_grouped = (1..=3).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(|it| it.len() == 3);
    let value = groups.concat().parse().ok().filter(|_| groups.len() == 1 || is_grouped);
    let value = value
        .with_context(|| format!("must be a whole number from 0 to 2^64 - 1, but is {text:?}"))?;
    let may_be_decimal = mark == Some('.') || mark == Some(',') && delimiter != b',';
    ensure!(
        !may_be_decimal || groups.len() > 2 || decimal_mark.is_some(),
        "is {text:?}, whose mark may be for thousands or for a fraction; write it without one"
    );
    Ok(value)
}

/// Every digit must be written, since a spreadsheet saves 1,073,741,824 as `1.07E+09`.
fn scientific(text: &str) -> Option<u64> {
    let (mantissa, exponent) = text.split_once(['e', 'E'])?;
    let (first, fraction) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
    let (whole, rest) = fraction.split_at_checked(exponent.parse().ok()?)?;
    format!("{first}{whole}").parse().ok().filter(|_| is_zero(rest))
}

fn is_zero(digits: &str) -> bool {
    digits.bytes().all(|digit| digit == b'0')
}
