//! The properties that a pixel expression can't do without. A missing one would read as NaN.

use crate::suggest;
use anyhow::{Result, bail};
use heddle_passes::{Expression, PropertyUse};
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

pub fn required(expression: &Expression) -> Vec<Required> {
    let (tested, read): (Vec<_>, Vec<_>) = expression.properties().partition(|it| it.is_test);
    let untested = read
        .into_iter()
        .filter(|it| tested.iter().all(|test| (test.input, test.name) != (it.input, it.name)));
    let required = |it: PropertyUse| Required {
        input: it.input,
        others: Vec::new(),
        name: it.name.to_owned(),
        token: it.text.to_owned(),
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
        let test = match token.strip_prefix('$').and_then(|it| it.split_once('.')) {
            Some((clip, _)) => format!("is_prop_exist(${clip}, {name})"),
            None => format!("{token}?"),
        };
        bail!(
            "the expression reads `{token}`, and {input} has no property `{name}`{}\n  \
             help: set it with {option}, or test for it with `{test}`",
            suggestion.unwrap_or_default()
        )
    }
}
