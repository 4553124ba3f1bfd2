//! Finds the names in a declaration that stand for other declarations.

use super::outline::{Item, declared_name};
use crate::shader::tokens::{Tokens, is_word};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// What one item names.
#[derive(Default)]
pub(super) struct References<'a> {
    /// The tokens of each word or path that isn't a member, a parameter or a local.
    pub paths: Vec<Range<usize>>,
    /// The tokens within which each parameter or local is in scope.
    pub locals: FxHashMap<&'a str, Vec<Range<usize>>>,
}

impl<'a> References<'a> {
    pub fn of(tokens: &Tokens<'a>, item: &Item) -> Self {
        let mut found = References::default();
        let body = match tokens.get(item.keyword) {
            "fn" => tokens.find(item.keyword, &["{"])..item.tokens.end,
            _ => 0..0,
        };
        let (mut at, mut scope_ends, mut is_in_case) = (item.tokens.start, Vec::new(), false);
        while at < item.tokens.end {
            while scope_ends.pop_if(|end| *end <= at).is_some() {}
            let (token, next) = (tokens.get(at), tokens.get(at + 1));
            let mut last = at;
            if let Some(name) = declared_name(tokens, at) {
                if let Some(&end) = scope_ends.last() {
                    let scope = tokens.find(name, &[";"])..end;
                    found.locals.entry(tokens.get(name)).or_default().push(scope);
                }
                at = name + 1;
                continue;
            }
            match token {
                "@" if has_fixed_words(next) => last = tokens.after(at + 2) - 1,
                "@" | "." => last += 1,
                "{" | "for" => {
                    scope_ends.push(tokens.through(at, &["{"]).end);
                    is_in_case = false;
                }
                "case" => is_in_case = true,
                _ if !is_word(token) => {}
                _ if next == ":" && !is_in_case => {
                    found.locals.entry(token).or_default().push(body.clone())
                }
                _ => {
                    last = end_of_path(tokens, at) - 1;
                    if last > at || !found.is_local(token, at) {
                        found.paths.push(at..last + 1);
                    }
                }
            }
            at = last + 1;
        }
        found
    }

    pub fn is_local(&self, name: &str, at: usize) -> bool {
        self.locals.get(name).is_some_and(|scopes| scopes.iter().rev().any(|it| it.contains(&at)))
    }
}

/// Whether an attribute's arguments are words of the language, and never declarations.
fn has_fixed_words(attribute: &str) -> bool {
    matches!(attribute, "builtin" | "interpolate" | "diagnostic" | "early_depth_test")
}

pub(super) fn end_of_path(tokens: &Tokens, mut at: usize) -> usize {
    while tokens.get(at + 1) == "::" && is_word(tokens.get(at + 2)) {
        at += 2;
    }
    at + 1
}

/// The words of a path, without its `::`.
pub(super) fn words<'a>(tokens: &Tokens<'a>, path: Range<usize>) -> Vec<&'a str> {
    path.step_by(2).map(|at| tokens.get(at)).collect()
}
