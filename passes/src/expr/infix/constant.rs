//! The preprocessor's arithmetic, on 64-bit integers and doubles.

use super::term::{self, Cursor, Node};
use super::word::{Class, Word};
use crate::expr::number;

#[derive(Clone, Copy)]
pub(super) enum Number {
    Whole(i64),
    Real(f64),
}

use Number::{Real, Whole};

impl Number {
    /// A word's value, without the sign that folding may have given it.
    pub fn of(text: &str) -> Option<Number> {
        let whole = match text.as_bytes() {
            [b'0', b'x' | b'X', ..] => i64::from_str_radix(&text[2..], 16),
            [b'0', ..] => i64::from_str_radix(text, 8).or_else(|_| text.parse()),
            _ => text.parse(),
        };
        whole.map(Whole).ok().or_else(|| number::double(text).map(Real))
    }

    pub fn is_true(self) -> bool {
        self.real() != 0.0
    }

    /// Its value, if that is whole and above 0.
    pub fn count(self) -> Option<usize> {
        (self.real() >= 1.0 && self.real().fract() == 0.0).then(|| self.real() as usize)
    }

    fn real(self) -> f64 {
        match self {
            Whole(value) => value as f64,
            Real(value) => value,
        }
    }

    fn rounded(self) -> i64 {
        match self {
            Whole(value) => value,
            Real(value) => value.round() as i64,
        }
    }
}

pub(super) fn value(words: &[Word]) -> Option<Number> {
    evaluate(words, false)
}

/// As for an `@if`, where `&&` and `||` need their right side only if the left doesn't decide.
pub(super) fn condition(words: &[Word]) -> Option<bool> {
    evaluate(words, true).map(Number::is_true)
}

/// One number in place of the words, if they are a constant.
pub(super) fn folded(words: Vec<Word>) -> Vec<Word> {
    match value(&words) {
        Some(Whole(value)) => vec![words[0].replaced(Class::Number, &value.to_string())],
        Some(Real(value)) => vec![words[0].replaced(Class::Number, &format!("{value:?}"))],
        None => words,
    }
}

fn evaluate(words: &[Word], is_lazy: bool) -> Option<Number> {
    let mut cursor = Cursor::new(words)?;
    let terms = term::parse(&mut cursor).ok().filter(|_| cursor.peek().is_none())?;
    // What isn't constant is `None`, which spreads unless a conditional drops it.
    let mut stack = Vec::<Option<Number>>::new();
    for term in terms {
        let operands = stack.split_off(stack.len() - term.node.operands());
        let value = match (&term.node, &operands[..]) {
            (Node::Number { digits, is_negative }, _) => Number::of(digits)
                .and_then(|it| if *is_negative { unary("-", it) } else { Some(it) }),
            (Node::Truth, &[value]) => value,
            (Node::Prefix(operator), &[Some(value)]) => unary(operator, value),
            (Node::Infix(operator), &[Some(left), Some(right)]) => binary(operator, left, right),
            (Node::Infix(operator @ ("&&" | "||")), &[Some(left), None]) if is_lazy => {
                (left.is_true() == (*operator == "||")).then_some(Whole(left.is_true().into()))
            }
            (Node::Choose, &[Some(condition), yes, no]) => {
                if condition.is_true() {
                    yes
                } else {
                    no
                }
            }
            _ => None,
        };
        stack.push(value.filter(|it| it.real().is_finite()));
    }
    stack.pop()?
}

fn unary(operator: &str, value: Number) -> Option<Number> {
    Some(match (operator, value) {
        ("-", Whole(value)) => Whole(value.checked_neg()?),
        ("-", Real(value)) => Real(-value),
        ("!", _) => Whole((!value.is_true()).into()),
        ("~", _) => Whole(!value.rounded()),
        _ => value,
    })
}

fn binary(operator: &str, left: Number, right: Number) -> Option<Number> {
    let (a, b) = (left.real(), right.real());
    let whole = if let (Whole(a), Whole(b)) = (left, right) { Some((a, b)) } else { None };
    let order = whole.map_or(a.partial_cmp(&b), |(a, b)| Some(a.cmp(&b)))?;
    let either = |of_whole: fn(i64, i64) -> Option<i64>, real: Option<f64>| match whole {
        Some((a, b)) => of_whole(a, b).map(Whole),
        None => real.map(Real),
    };
    let holds = match operator {
        "+" => return either(i64::checked_add, Some(a + b)),
        "-" => return either(i64::checked_sub, Some(a - b)),
        "*" => return either(i64::checked_mul, Some(a * b)),
        "/" => return either(i64::checked_div, Some(a / b)),
        "%" => return either(i64::checked_rem, None),
        "**" => return Some(Real(a.powf(b))),
        "&" => return Some(Whole(left.rounded() & right.rounded())),
        "|" => return Some(Whole(left.rounded() | right.rounded())),
        "^" => return Some(Whole(left.rounded() ^ right.rounded())),
        "&&" => left.is_true() && right.is_true(),
        "||" => left.is_true() || right.is_true(),
        "==" => order.is_eq(),
        "!=" => order.is_ne(),
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        ">" => order.is_gt(),
        _ => order.is_ge(),
    };
    Some(Whole(holds.into()))
}
