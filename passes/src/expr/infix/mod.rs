//! llvmexpr's infix language, translated to the tokens of the postfix one.
//!
//! `text → words → preprocessed words → statements → tokens`
//!
//! Expressions are parsed into postfix order and macros are expanded on a stack of their own, so no script can
//! exhaust the thread's. Only blocks and calls recurse, and their depth is limited.

mod builtins;
mod calls;
mod constant;
mod directives;
mod emit;
mod libraries;
mod macros;
mod statement;
mod target;
mod term;
mod word;

pub use target::{ClipFormat, ColorFamily, ScriptTarget};

use super::error::{ExpressionError, ExpressionErrorKind as Kind};
use super::expression::{Expression, Stages};
use macros::Macros;
use std::ops::Range;

/// How many of the macros that led to a fault are named.
const NAMED_MACROS: usize = 4;

/// Where a word was written, and which use of a macro put it in its place.
#[derive(Clone, Copy, Debug)]
struct Place {
    start: u32,
    end: u32,
    expansion: Option<u32>,
}

/// An error, before it has the script's text.
struct Fault {
    kind: Kind,
    place: Place,
    /// A sentence whose subject is the word.
    complaint: String,
}

type Result<T> = std::result::Result<T, Fault>;

impl Place {
    fn span(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    fn fault(self, kind: Kind, complaint: impl Into<String>) -> Fault {
        Fault { kind, place: self, complaint: complaint.into() }
    }

    fn past_limit(self, limit: usize, what: &str) -> Fault {
        self.fault(Kind::Limit, format!("goes past the limit of {limit} {what}"))
    }
}

impl Expression {
    /// Translates a script in the infix language of llvmexpr, which has variables, functions and
    /// macros.
    ///
    /// `target` describes the formats of the inputs and the output, which the script can read
    /// through predefined macros. [`Expr::infix`](crate::Expr::infix) works the target out for
    /// you.
    ///
    /// ```
    /// # use heddle_passes::*;
    /// let grey = ClipFormat::new(ColorFamily::Gray, Sample::U8);
    /// let target = ScriptTarget::new(grey, [grey]).size([640, 360]);
    /// let inverted = Expression::infix("white = 2 ** __OUTPUT_BITDEPTH__ - 1\nRESULT = white - $x", &target)?;
    /// let mistake = Expression::infix("RESULT = $x + gain", &target).unwrap_err();
    /// assert_eq!(mistake.span(), Some(14..18));
    /// # Ok::<(), ExpressionError>(())
    /// ```
    ///
    /// # Errors
    /// The first mistake in the script, with its line and column.
    pub fn infix(script: &str, target: &ScriptTarget) -> super::error::Result<Self> {
        let (mut stages, mut macros) = (Stages::new(script)?, Macros::default());
        let words = word::split(script);
        let is_blank = words.iter().all(|it| it.is("\n"));
        let mut separators = words.iter().filter(|it| it.is_separator()).map(|it| it.place.span());
        let mut separator = 0..0;
        for stage in words.split(word::Word::is_separator).filter(|_| !is_blank) {
            separator = separators.next().unwrap_or(separator);
            let tokens = directives::preprocess(stage, target, &mut macros)
                .and_then(|it| statement::parse(&it))
                .and_then(|it| emit::translate(&it, target.inputs.len()))
                .map_err(|fault| explain(script, fault, &macros))?;
            if tokens.is_empty() && separator.is_empty() {
                return Err(ExpressionError::new(Kind::Unset, "the script never sets `RESULT`"));
            }
            stages.push(tokens, &separator)?;
        }
        Ok(stages.finish())
    }
}

fn explain(
    script: &str,
    Fault { kind, place, complaint }: Fault,
    macros: &Macros,
) -> ExpressionError {
    let uses = Vec::from_iter(macros.uses_behind(place));
    // The last is the one in the script's own lines.
    let named =
        uses.iter().enumerate().filter(|it| it.0 + 1 < NAMED_MACROS || it.0 + 1 == uses.len());
    named.fold(ExpressionError::at(kind, script, &place.span(), complaint), |error, (_, used)| {
        error.through_macro(script, &used.span())
    })
}
