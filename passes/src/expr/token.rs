//! What each word means. Names of variables, arrays and labels become numbers here, and go no further.

use super::{Boundary, number};
use std::{collections::HashMap, ops::Range};

/// With the longest side of a plane, a coordinate stays within an `i32`.
pub(super) const MAX_OFFSET: u32 = 1 << 30;

/// Each token, its function in the shader library, and how many operands it takes.
const OPERATORS: [(&str, &str, usize); 50] = [
    ("+", "add", 2),
    ("-", "subtract", 2),
    ("*", "multiply", 2),
    ("/", "divide", 2),
    ("%", "remainder", 2),
    ("pow", "power", 2),
    ("**", "power", 2),
    ("min", "minimum", 2),
    ("max", "maximum", 2),
    ("atan2", "angle", 2),
    ("copysign", "copy_sign", 2),
    (">", "greater", 2),
    ("<", "less", 2),
    ("=", "equal", 2),
    (">=", "at_least", 2),
    ("<=", "at_most", 2),
    ("and", "both", 2),
    ("or", "either", 2),
    ("xor", "just_one", 2),
    ("bitand", "bit_and", 2),
    ("bitor", "bit_or", 2),
    ("bitxor", "bit_xor", 2),
    ("not", "opposite", 1),
    ("bitnot", "bit_not", 1),
    ("neg", "negate", 1),
    ("abs", "magnitude", 1),
    ("sgn", "signum", 1),
    ("sqrt", "square_root", 1),
    ("exp", "exp_e", 1),
    ("exp2", "exp_2", 1),
    ("log", "log_e", 1),
    ("log2", "log_2", 1),
    ("log10", "log_10", 1),
    ("sin", "sine", 1),
    ("cos", "cosine", 1),
    ("tan", "tangent", 1),
    ("asin", "arc_sine", 1),
    ("acos", "arc_cosine", 1),
    ("atan", "arc_tangent", 1),
    ("sinh", "hyperbolic_sine", 1),
    ("cosh", "hyperbolic_cosine", 1),
    ("tanh", "hyperbolic_tangent", 1),
    ("floor", "round_down", 1),
    ("ceil", "round_up", 1),
    ("round", "round_nearest", 1),
    ("trunc", "round_in", 1),
    ("?", "choose", 3),
    ("clip", "clip", 3),
    ("clamp", "clip", 3),
    ("fma", "multiply_add", 3),
];

#[derive(Debug)]
pub(super) struct Token {
    pub op: Op,
    pub span: Range<usize>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Op {
    Number(f32),
    /// A value that the shader has an expression for.
    Builtin(&'static str),
    Apply {
        function: &'static str,
        operands: usize,
    },
    Dup(usize),
    Swap(usize),
    Drop(usize),
    Sort(usize),
    ArgSort(usize),
    ArgMin(usize),
    ArgMax(usize),
    Store(usize),
    Load(usize),
    Declare {
        array: usize,
        len: usize,
    },
    /// Sets all of an array to 0 again. Only the infix language has it.
    Clear(usize),
    StoreElement(usize),
    LoadElement(usize),
    /// With no boundary, the pass's applies.
    Read(Source, Position, Option<Boundary>),
    Property(Property),
    HasProperty(Property),
    Label(usize),
    Jump(usize),
    Scatter,
    Exit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Source {
    Input(usize),
    Stage(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Position {
    Offset([i32; 2]),
    Popped,
}

impl Position {
    pub const OWN: Position = Position::Offset([0, 0]);
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Property {
    pub input: usize,
    pub name: String,
}

impl Op {
    /// How many values it needs on the stack, and how many it leaves in their place.
    pub fn effect(&self) -> (usize, usize) {
        match *self {
            Op::Read(_, Position::Popped, _) => (2, 1),
            Op::Number(_) | Op::Builtin(_) | Op::Load(_) | Op::Read(..) | Op::Exit => (0, 1),
            Op::Property(_) | Op::HasProperty(_) => (0, 1),
            Op::Apply { operands: count, .. } | Op::ArgMin(count) | Op::ArgMax(count) => (count, 1),
            Op::Dup(depth) => (depth.saturating_add(1), depth.saturating_add(2)),
            Op::Swap(depth) => (depth.saturating_add(1), depth.saturating_add(1)),
            Op::Drop(count) => (count, 0),
            Op::Sort(count) | Op::ArgSort(count) => (count, count),
            Op::Store(_) | Op::Jump(_) => (1, 0),
            Op::Declare { .. } | Op::Clear(_) | Op::Label(_) => (0, 0),
            Op::StoreElement(_) => (2, 0),
            Op::LoadElement(_) => (1, 1),
            Op::Scatter => (3, 0),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Namespace {
    Variable,
    Array,
    Label,
}

/// Reads the words of one stage, and numbers its names as they appear.
#[derive(Default)]
pub(super) struct Lexer<'a>(HashMap<(Namespace, &'a str), usize>);

impl<'a> Lexer<'a> {
    pub fn op(&mut self, word: &'a str) -> Option<Op> {
        keyword(word)
            .or_else(|| self.named(word))
            .or_else(|| counted(word))
            .or_else(|| access(word))
            .or_else(|| number::parse(word).map(Op::Number))
    }

    fn named(&mut self, word: &'a str) -> Option<Op> {
        let mut id = |namespace, name: &'a str| {
            let next = self.0.len();
            (!name.is_empty()).then(|| *self.0.entry((namespace, name)).or_insert(next))
        };
        if let Some((name, action)) = word.split_once("{}") {
            let array = id(Namespace::Array, name)?;
            return match action {
                "!" => Some(Op::StoreElement(array)),
                "@" => Some(Op::LoadElement(array)),
                _ => count(action.strip_prefix('^')?)
                    .filter(|&len| len > 0)
                    .map(|len| Op::Declare { array, len }),
            };
        }
        let mut before = |mark, namespace| id(namespace, word.strip_suffix(mark)?);
        (before('!', Namespace::Variable).map(Op::Store))
            .or_else(|| before('@', Namespace::Variable).map(Op::Load))
            .or_else(|| before('#', Namespace::Label).map(Op::Jump))
            .or_else(|| id(Namespace::Label, word.strip_prefix('#')?).map(Op::Label))
    }
}

/// # Panics
/// Unless the word is an operator or a built-in value.
pub(super) fn operator(word: &str) -> Op {
    keyword(word).expect("it is part of the language")
}

fn keyword(word: &str) -> Option<Op> {
    Some(match word {
        "pi" => Op::Number(std::f32::consts::PI),
        "N" => Op::Builtin("hide(params.frame)"),
        "X" => Op::Builtin("from_integer(at.x)"),
        "Y" => Op::Builtin("from_integer(at.y)"),
        "width" => Op::Builtin("from_integer(size_of_dst().x)"),
        "height" => Op::Builtin("from_integer(size_of_dst().y)"),
        "dup" => Op::Dup(0),
        "swap" => Op::Swap(1),
        "drop" => Op::Drop(1),
        "@[]" => Op::Scatter,
        "^exit^" => Op::Exit,
        _ => {
            let &(_, function, operands) = OPERATORS.iter().find(|(token, ..)| *token == word)?;
            Op::Apply { function, operands }
        }
    })
}

fn counted(word: &str) -> Option<Op> {
    let (name, digits) = word.split_at(word.find(|it: char| it.is_ascii_digit())?);
    Some(match (name, count(digits)?) {
        ("dup", count) => Op::Dup(count),
        ("swap", count) => Op::Swap(count),
        ("drop", count) => Op::Drop(count),
        ("sort", count) => Op::Sort(count),
        ("argsort", count) => Op::ArgSort(count),
        ("argmin", count @ 1..) => Op::ArgMin(count),
        ("argmax", count @ 1..) => Op::ArgMax(count),
        _ => return None,
    })
}

/// One too large to hold is still a count, so that it gets the error for what it counts.
fn count(digits: &str) -> Option<usize> {
    let is_count = !digits.is_empty() && digits.bytes().all(|it| it.is_ascii_digit());
    is_count.then(|| digits.parse().unwrap_or(usize::MAX))
}

/// A pixel or a property of an input, or a pixel of a stage.
fn access(word: &str) -> Option<Op> {
    let (name, rest) = word.split_at(word.find(['.', '[']).unwrap_or(word.len()));
    let source = source(name)?;
    if let (Source::Input(input), Some(name)) = (source, rest.strip_prefix('.')) {
        let property =
            |name: &str| (!name.is_empty()).then(|| Property { input, name: name.to_owned() });
        return match name.strip_suffix('?') {
            Some(name) => property(name).map(Op::HasProperty),
            None => property(name).map(Op::Property),
        };
    }
    if rest.is_empty() {
        return Some(Op::Read(source, Position::OWN, None));
    }
    let (offsets, suffix) = rest.strip_prefix('[')?.split_once(']')?;
    let offset = |text: &str| text.parse().ok().filter(|it: &i32| it.unsigned_abs() <= MAX_OFFSET);
    let position = match offsets.split_once(',') {
        Some((dx, dy)) => Position::Offset([offset(dx)?, offset(dy)?]),
        None => offsets.is_empty().then_some(Position::Popped)?,
    };
    let boundary = match (suffix, position) {
        (":c", _) | ("", Position::Popped) => Some(Boundary::Clamp),
        (":m", _) => Some(Boundary::Mirror),
        (":b" | "", _) => None,
        _ => return None,
    };
    Some(Op::Read(source, position, boundary))
}

pub(super) fn source(name: &str) -> Option<Source> {
    if name.len() == 1 {
        return "xyzabcdefghijklmnopqrstuvw".find(name).map(Source::Input);
    }
    let numbered = |prefix| count(name.strip_prefix(prefix)?);
    numbered("src").map(Source::Input).or_else(|| numbered("buf").map(Source::Stage))
}
