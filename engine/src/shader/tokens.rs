//! Splits WGSL or GLSL into words, numbers and marks, for the scans that come before a compiler.

use std::ops::Range;

/// The most tokens that one text may have.
pub(super) const MAX_TOKENS: usize = 1 << 22;

/// The language of a text.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    Wgsl,

    Glsl,
}

/// An iterator over the tokens of a text, without blanks and comments. Every mark is one token,
/// except that `::` is one too.
pub(super) struct Lexer<'a>(pub &'a str, pub Dialect);

impl<'a> Iterator for Lexer<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        loop {
            let text = self.0.trim_start_matches(is_blank);
            let (len, is_token) = match text.as_bytes() {
                [b'/', b'/', ..] => (self.line_comment_len(text), false),
                [b'/', b'*', ..] => match self.block_comment_len(text) {
                    Some(len) => (len, false),
                    // The compiler must see a comment that never ends, to report it.
                    None => (text.len(), true),
                },
                [b':', b':', ..] => (2, true),
                [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (number_len(text), true),
                [] => return None,
                _ => (text.find(|it| !is_in_word(it)).unwrap_or(text.len()).max(1), true),
            };
            self.0 = &text[len..];
            if is_token {
                return Some(&text[..len]);
            }
        }
    }
}

impl Lexer<'_> {
    fn line_comment_len(&self, text: &str) -> usize {
        let ends: &[char] = match self.1 {
            Dialect::Wgsl => &['\n', '\u{b}', '\u{c}', '\r', '\u{85}', '\u{2028}', '\u{2029}'],
            Dialect::Glsl => &['\n', '\r'],
        };
        text.find(ends).unwrap_or(text.len())
    }

    fn block_comment_len(&self, text: &str) -> Option<usize> {
        let (mut depth, mut at) = (1, 2);
        while depth > 0 {
            (depth, at) = match text.as_bytes().get(at..at + 2)? {
                b"*/" => (depth - 1, at + 2),
                b"/*" if self.1 == Dialect::Wgsl => (depth + 1, at + 2),
                _ => (depth, at + 1),
            };
        }
        Some(at)
    }
}

fn is_blank(it: char) -> bool {
    it.is_whitespace() || matches!(it, '\u{200e}' | '\u{200f}')
}

fn is_in_word(it: char) -> bool {
    it == '_' || it.is_ascii_alphanumeric() || !it.is_ascii() && !is_blank(it)
}

fn number_len(text: &str) -> usize {
    let bytes = text.as_bytes();
    let exponent = if matches!(bytes, [b'0', b'x' | b'X', ..]) { b'p' } else { b'e' };
    let goes_on = |at: &usize| match bytes[*at] {
        b'+' | b'-' => bytes[at - 1].to_ascii_lowercase() == exponent,
        byte => byte == b'.' || byte.is_ascii_alphanumeric(),
    };
    1 + (1..bytes.len()).take_while(goes_on).count()
}

/// Whether a token is an identifier or a keyword.
pub(super) fn is_word(token: &str) -> bool {
    token.starts_with(|it: char| is_in_word(it) && !it.is_ascii_digit())
}

/// Whether a token is a number.
pub(super) fn is_number(token: &str) -> bool {
    matches!(token.as_bytes(), [b'0'..=b'9', ..] | [b'.', _, ..])
}

/// The tokens of a text, with their brackets matched. It stops one past [`MAX_TOKENS`].
pub(super) struct Tokens<'a> {
    pub text: &'a str,
    pub dialect: Dialect,
    list: Vec<&'a str>,
    /// For each token, the result of [`after`](Self::after).
    ends: Vec<u32>,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str, dialect: Dialect) -> Self {
        Tokens::from_list(text, dialect, Lexer(text, dialect).take(MAX_TOKENS + 1).collect())
    }

    /// `list` holds parts of `text`.
    pub fn from_list(text: &'a str, dialect: Dialect, list: Vec<&'a str>) -> Self {
        let (mut ends, mut open) = ((1..=list.len() as u32).collect::<Vec<_>>(), Vec::new());
        for (at, token) in list.iter().enumerate() {
            if is_opener(token) {
                ends[at] = list.len() as u32;
                open.push(at);
            } else if let Some(opener) = open.pop_if(|_| is_closer(token)) {
                ends[opener] = at as u32 + 1;
            }
        }
        Tokens { text, dialect, list, ends }
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    /// A token, which is empty past the end.
    pub fn get(&self, at: usize) -> &'a str {
        self.list.get(at).copied().unwrap_or("")
    }

    /// The token before this one, which is empty at the start.
    pub fn before(&self, at: usize) -> &'a str {
        self.get(at.wrapping_sub(1))
    }

    /// Where a token starts in the text.
    pub fn offset(&self, at: usize) -> usize {
        let start = self.text.as_ptr().addr();
        self.list.get(at).map_or(self.text.len(), |token| token.as_ptr().addr() - start)
    }

    /// Whether a token follows the one before with nothing between them.
    pub fn is_joined(&self, at: usize) -> bool {
        at > 0 && self.offset(at - 1) + self.before(at).len() == self.offset(at)
    }

    /// The position after a token, or after its brackets if it opens any.
    pub fn after(&self, at: usize) -> usize {
        self.ends.get(at).map_or(self.len(), |&end| end as usize)
    }

    /// The positions from `start` to the end of the brackets around it, without what inner ones hold.
    pub fn siblings(&self, start: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(start), |&at| Some(self.after(at)))
            .take_while(|&at| at < self.len() && !is_closer(self.get(at)))
    }

    /// The first of the [`siblings`](Self::siblings) that is one of these, or else where they end.
    pub fn find(&self, start: usize, wanted: &[&str]) -> usize {
        let mut end = start.min(self.len());
        for at in self.siblings(start) {
            if wanted.contains(&self.get(at)) {
                return at;
            }
            end = self.after(at);
        }
        end
    }

    /// From `start` through the first of these among its siblings, with the brackets that it opens.
    pub fn through(&self, start: usize, wanted: &[&str]) -> Range<usize> {
        let last = self.find(start, wanted);
        start..if wanted.contains(&self.get(last)) { self.after(last) } else { last }
    }
}

pub(super) fn is_opener(token: &str) -> bool {
    matches!(token, "(" | "[" | "{")
}

pub(super) fn is_closer(token: &str) -> bool {
    matches!(token, ")" | "]" | "}")
}

/// The file, line and column of an offset, and the start of that line.
pub(super) fn excerpt(path: &str, text: &str, offset: usize) -> String {
    let before = &text[..text.floor_char_boundary(offset)];
    let start = before.rfind('\n').map_or(0, |newline| newline + 1);
    let (line, column) = (before.matches('\n').count() + 1, before[start..].chars().count() + 1);
    format!("  ┌─ {path}:{line}:{column}\n  │ {:.200}", text[start..].lines().next().unwrap_or(""))
}
