//! The properties that a pixel expression can't do without. A missing one would read as NaN.

use crate::suggest;
use anyhow::{Result, bail};
use std::fmt::Display;

/// The names of inputs, in order.
const LETTERS: &str = "xyzabcdefghijklmnopqrstuvw";

/// A property that an expression reads and never tests for.
pub struct Required {
    pub input: usize,
    /// The properties that its input always has.
    pub others: Vec<String>,
    name: String,
    token: String,
}

/// The number of an input such as `y` or `src3`.
pub fn input_number(name: &str) -> Option<usize> {
    match name.strip_prefix("src") {
        Some(number) => number.parse().ok(),
        None => LETTERS.find(name).filter(|_| name.len() == 1),
    }
}

/// `expression` is one that parses.
pub fn required(expression: &str) -> Vec<Required> {
    let tokens = expression.split("##").flat_map(str::split_whitespace);
    // Variables, arrays and labels may have dots in their names too.
    let tokens = tokens.filter(|it| !it.ends_with(['!', '@', '#']) && !it.contains("{}"));
    let properties = tokens.filter_map(|token| {
        let (input, name) = token.split_once('.')?;
        Some((input_number(input)?, name, token))
    });
    let (tested, read): (Vec<_>, Vec<_>) = properties.partition(|(_, name, _)| name.ends_with('?'));
    let is_tested =
        |input, name| tested.iter().any(|it| (it.0, it.1.strip_suffix('?')) == (input, Some(name)));
    let untested = read.into_iter().filter(|&(input, name, _)| !is_tested(input, name));
    let required = |(input, name, token): (_, &str, &str)| Required {
        input,
        others: Vec::new(),
        name: name.to_owned(),
        token: token.to_owned(),
    };
    untested.map(required).collect()
}

impl Required {
    /// Fails unless it is among its `others` or the `given` ones. `option` is what sets one.
    pub fn check<'a>(
        &'a self,
        input: impl Display,
        given: impl IntoIterator<Item = &'a str>,
        option: &str,
    ) -> Result<()> {
        let known: Vec<_> = self.others.iter().map(String::as_str).chain(given).collect();
        let Required { name, token, .. } = self;
        if known.contains(&name.as_str()) {
            return Ok(());
        }
        let suggestion = suggest::alike(name, &known).map(|it| format!("; did you mean `{it}`?"));
        bail!(
            "the expression reads `{token}`, and {input} has no property `{name}`{}\n  \
             help: set it with {option}, or test for it with `{token}?`",
            suggestion.unwrap_or_default()
        )
    }
}
