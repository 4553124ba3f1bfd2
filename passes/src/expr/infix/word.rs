//! Cuts a script into words.

use super::Place;
use std::rc::Rc;

/// The longer of two that start alike comes first.
const MARKS: [&str; 34] = [
    "@@", "**", "==", "!=", "<=", ">=", "&&", "||", "+", "-", "*", "/", "%", "=", "<", ">", "!",
    "~", "&", "|", "^", "?", ":", ";", ",", ".", "(", ")", "[", "]", "{", "}", "\n", "\r",
];

/// Names that start with this are the libraries' own.
pub(super) const INTERNAL: &str = "__internal_";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Class {
    Name,
    /// A name after `$`.
    Builtin,
    /// A name after `@`.
    Directive,
    Number,
    /// An operator, a bracket or a newline.
    Mark,
    /// Three hyphens or more, between stages.
    Separator,
    /// It is a fault only if it is still there after preprocessing.
    Stray,
}

#[derive(Clone, Debug)]
pub(super) struct Word {
    pub text: Rc<str>,
    pub class: Class,
    pub place: Place,
    /// Whether no space comes before it.
    pub is_attached: bool,
    /// Whether it is a library's or a predefined macro's, and so is nowhere in the script.
    pub is_supplied: bool,
}

impl Word {
    pub fn is(&self, text: &str) -> bool {
        *self.text == *text
    }

    pub fn is_separator(&self) -> bool {
        self.class == Class::Separator
    }

    /// Another word in the same place.
    pub fn replaced(&self, class: Class, text: &str) -> Word {
        Word { text: text.into(), class, ..*self }
    }

    /// The words of some text that stands in this one's place.
    pub fn supplying(&self, text: &str) -> Vec<Word> {
        split(text)
            .into_iter()
            .map(|it| Word { place: self.place, is_supplied: true, ..it })
            .collect()
    }
}

/// The text is shorter than 4 GiB.
pub(super) fn split(text: &str) -> Vec<Word> {
    let (mut words, mut start, mut is_attached) = (Vec::new(), 0, false);
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let (class, len) = match first {
            '#' => (None, rest.find(['\n', '\r']).unwrap_or(rest.len())),
            // A carriage return ends a line only where it stands alone.
            '\r' if rest.starts_with("\r\n") => (None, 1),
            '\u{feff}' => (None, first.len_utf8()),
            _ if first.is_whitespace() && !matches!(first, '\n' | '\r') => (None, first.len_utf8()),
            _ => {
                let (class, len) = measure(rest, first);
                (Some(class), len)
            }
        };
        if let Some(class) = class {
            let place = Place { start: start as u32, end: (start + len) as u32, expansion: None };
            let text = if first == '\r' { "\n" } else { &rest[..len] };
            words.push(Word { text: text.into(), class, place, is_attached, is_supplied: false });
        }
        (start, is_attached) = (start + len, class.is_some());
    }
    words
}

fn measure(rest: &str, first: char) -> (Class, usize) {
    let name = |text: &str| match text.starts_with(|it: char| it.is_ascii_digit()) {
        true => 0,
        false => text.bytes().take_while(|it| it.is_ascii_alphanumeric() || *it == b'_').count(),
    };
    match (first, name(rest), name(&rest[first.len_utf8()..])) {
        ('0'..='9', ..) => (Class::Number, number(rest.as_bytes())),
        (_, len @ 1.., _) => (Class::Name, len),
        ('$', _, len @ 1..) => (Class::Builtin, len + 1),
        ('@', _, len @ 1..) => (Class::Directive, len + 1),
        _ if rest.starts_with("---") => {
            (Class::Separator, rest.bytes().take_while(|it| *it == b'-').count())
        }
        _ => match MARKS.iter().find(|it| rest.starts_with(**it)) {
            Some(mark) => (Class::Mark, mark.len()),
            None => (Class::Stray, first.len_utf8()),
        },
    }
}

/// It takes in any letters that follow, so that `2x` is one bad number.
fn number(text: &[u8]) -> usize {
    let is_hexadecimal = matches!(text, [b'0', b'x' | b'X', ..]);
    let exponent = if is_hexadecimal { b'p' } else { b'e' };
    let is_digit = |it: &u8| it.is_ascii_digit() || is_hexadecimal && it.is_ascii_hexdigit();
    let belongs = |&at: &usize| match text[at] {
        b'.' => text.get(at + 1).is_some_and(is_digit),
        b'+' | b'-' => text[at - 1].to_ascii_lowercase() == exponent,
        other => other.is_ascii_alphanumeric() || other == b'_',
    };
    (0..text.len()).take_while(belongs).count()
}

/// Whether these start with `]:c` or `]:m`. After a space, the colon is a conditional's.
pub(super) fn is_edge_suffix(words: &[Word]) -> bool {
    matches!(words, [bracket, colon, edge, ..]
        if bracket.is("]") && colon.is(":") && colon.is_attached && (edge.is("c") || edge.is("m")))
}
