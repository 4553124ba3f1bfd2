//! Bounds what a text's declarations come to, once each name is replaced by what it stands for.
//!
//! Compilers copy constants and walk types in full while they parse, so a few lines that each
//! double the last would fill any memory. Scopes are ignored, so a name counts as its largest use.

use super::MAX_DEPTH;
use crate::shader::tokens::{Dialect, Tokens, is_number, is_word};
use crate::{Result, error::fault};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The most numbers in a constant, or members in a struct, with those of all that it holds.
const MAX_PARTS: u64 = 1 << 18;

/// The keyword of a declaration, and the tokens that define it.
type Definition<'a> = (&'a str, Range<usize>);

/// What a declaration comes to.
#[derive(Clone, Copy, Default)]
struct Size {
    parts: u64,
    /// The length of the longest chain of declarations that starts with it.
    chain: usize,
    is_type: bool,
}

/// The declarations of a text, and the sizes of those measured so far.
struct Declarations<'a> {
    tokens: &'a Tokens<'a>,
    definitions: FxHashMap<&'a str, Vec<Definition<'a>>>,
    sizes: FxHashMap<&'a str, Size>,
}

/// `place` describes an offset in the text.
pub(in crate::shader) fn check_growth(
    tokens: &Tokens,
    place: impl Fn(usize) -> String,
) -> Result<()> {
    let (definitions, sizes) = Default::default();
    let (mut all, mut names) = (Declarations { tokens, definitions, sizes }, Vec::new());
    for at in 0..tokens.len() {
        for (name, body) in defined_at(tokens, at) {
            all.definitions.entry(tokens.get(name)).or_default().push((tokens.get(at), body));
            names.push(name);
        }
    }
    for name in names {
        let what = match all.measure(tokens.get(name), 0) {
            Size { chain, .. } if chain > MAX_DEPTH => {
                format!("a chain of declarations is over the limit of {MAX_DEPTH}")
            }
            Size { parts, .. } if parts > MAX_PARTS => {
                format!("a constant or a struct is over the limit of {MAX_PARTS} parts")
            }
            _ => continue,
        };
        return Err(fault!(Limit, "{what}\n{}", place(tokens.offset(name))));
    }
    match first_huge_copy(tokens) {
        Some(at) => Err(fault!(
            Limit,
            "an array that is used whole is over the limit of {MAX_PARTS} parts\n{}",
            place(tokens.offset(at))
        )),
        None => Ok(()),
    }
}

/// The first use of a very long GLSL array as a value. glslang would copy it one element at a time.
fn first_huge_copy(tokens: &Tokens) -> Option<usize> {
    let words = || (0..tokens.len()).filter(|&at| is_word(tokens.get(at)));
    let is_declared =
        |at| is_word(tokens.before(at)) && !matches!(tokens.before(at), "return" | "else");
    let is_huge = |at| {
        let len = tokens.get(at + 2).trim_end_matches(['u', 'U']).parse();
        tokens.get(at + 1) == "[" && len.is_ok_and(|len: u64| len > MAX_PARTS)
    };
    // Whether every declaration of a name is of such an array.
    let mut names = FxHashMap::default();
    for at in words().filter(|&at| tokens.dialect == Dialect::Glsl && is_declared(at)) {
        *names.entry(tokens.get(at)).or_insert(true) &= is_huge(at);
    }
    let is_assigned = |at| match (tokens.get(at + 1), tokens.get(at + 2)) {
        ("=", _) | ("!", "=") => true,
        (next, _) => next == ";" && tokens.before(at) == "=",
    };
    words().find(|&at| is_assigned(at) && names.get(tokens.get(at)) == Some(&true))
}

/// The position of each name that the keyword here declares, and the tokens that define it.
fn defined_at(tokens: &Tokens, at: usize) -> Vec<(usize, Range<usize>)> {
    match (tokens.get(at), tokens.dialect) {
        ("struct", _) | ("fn", Dialect::Wgsl) => {
            vec![(at + 1, tokens.through(at + 2, &["{", ";"]))]
        }
        ("const" | "alias" | "override", Dialect::Wgsl) => {
            vec![(at + 1, tokens.through(at + 2, &[";"]))]
        }
        ("const", Dialect::Glsl) => {
            let (mut name, mut found) = (at, Vec::new());
            let mut next = at + 1;
            while !matches!(tokens.get(next), "" | ";" | "{" | "}" | ")" | "const") {
                if tokens.get(next) == "=" {
                    let end = tokens.find(next, &[",", ";"]);
                    found.push((name, next + 1..end));
                    next = end;
                } else {
                    name = if is_word(tokens.get(next)) { next } else { name };
                    next = tokens.after(next);
                }
            }
            found
        }
        _ => Vec::new(),
    }
}

impl<'a> Declarations<'a> {
    fn measure(&mut self, name: &'a str, depth: usize) -> Size {
        if depth > MAX_DEPTH {
            return Size { chain: 1, ..Size::default() };
        }
        // Taking them out ends a cycle, which is a name in two scopes or a fault for the compiler.
        let Some(definitions) = self.definitions.remove(name) else {
            return self.sizes.get(name).copied().unwrap_or_default();
        };
        let mut largest = Size::default();
        for definition in definitions {
            let size = self.measure_one(definition, depth);
            largest = Size {
                parts: largest.parts.max(size.parts),
                chain: largest.chain.max(size.chain),
                is_type: largest.is_type || size.is_type,
            };
        }
        self.sizes.insert(name, largest);
        largest
    }

    fn measure_one(&mut self, (keyword, body): Definition, depth: usize) -> Size {
        let tokens = self.tokens;
        let is_type = matches!(keyword, "struct" | "alias");
        let (mut sum, mut most, mut chain, mut is_aggregate) = (1u64, 1, 0, is_type);
        // In GLSL's `Inner a, b;` each comma repeats the type.
        let mut member = 0;
        for at in body {
            let (token, next) = (tokens.get(at), tokens.get(at + 1));
            let parts = match token {
                "," if is_type && tokens.dialect == Dialect::Glsl => member,
                _ if is_number(token) => 1,
                _ if !is_word(token) || tokens.before(at) == "." => 0,
                _ => {
                    let size = self.measure(token, depth + 1);
                    chain = chain.max(size.chain);
                    is_aggregate |= size.is_type;
                    if is_word(next) || next == "[" && size.is_type {
                        member = size.parts;
                    }
                    let is_whole = size.is_type || !is_type && !matches!(next, "[" | ".");
                    if is_whole { size.parts } else { 1 }
                }
            };
            is_aggregate |= matches!((token, next), ("array" | "{", _) | ("]", "("));
            (sum, most) = (sum.saturating_add(parts), most.max(parts));
        }
        let parts = match keyword {
            "fn" => 0,
            _ if is_aggregate => sum,
            _ => most,
        };
        Size { parts, chain: chain + 1, is_type }
    }
}
