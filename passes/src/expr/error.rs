//! What is wrong with an expression, and where.

use std::{fmt, ops::Range};

/// How many characters are shown of a token, and on either side of it.
const CONTEXT: usize = 40;

/// The rule that an expression broke.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ExpressionErrorKind {
    /// A token is not part of the language.
    UnknownToken,
    /// A token needs more values than the stack has, or a stage leaves none.
    StackUnderflow,
    /// A stage leaves more than one value.
    ValuesLeftOver,
    /// Two ways to a label leave different numbers of values.
    UnevenStack,
    /// A jump names a label that its stage lacks.
    UndefinedLabel,
    /// A stage has two labels of one name.
    DuplicateLabel,
    /// A variable may be loaded before it is stored, or an array used before it is declared.
    Unset,
    /// A stage declares two arrays of one name.
    DuplicateArray,
    /// An input that the pass lacks is read.
    MissingInput,
    /// A stage is read that doesn't come before the one that reads it.
    MissingStage,
    /// The expression or a plane is too large.
    Limit,
    /// A plane's format is not supported, or an empty expression would have to change it.
    Format,
    /// A loop reached [`Expression::MAX_ROUNDS`](crate::Expression::MAX_ROUNDS) on the GPU.
    LoopLimit,
}

/// A fault in an expression. It prints with the token underlined.
#[derive(Clone, PartialEq, Eq)]
pub struct ExpressionError {
    kind: ExpressionErrorKind,
    span: Option<Range<usize>>,
    message: String,
}

pub(super) type Result<T> = std::result::Result<T, ExpressionError>;

impl ExpressionError {
    pub(super) fn new(kind: ExpressionErrorKind, message: impl Into<String>) -> Self {
        ExpressionError { kind, span: None, message: message.into() }
    }

    /// `complaint` is a sentence whose subject is the token.
    pub(super) fn at(
        kind: ExpressionErrorKind,
        text: &str,
        span: &Range<usize>,
        complaint: impl fmt::Display,
    ) -> Self {
        let line = text[..span.start].matches('\n').count() + 1;
        let before = text[..span.start].rsplit('\n').next().unwrap_or_default();
        let after = text[span.end..].lines().next().unwrap_or_default();
        let column = before.chars().count();
        let before = printable(&mut before.chars().skip(column.saturating_sub(CONTEXT)));
        let [token, after] = [&text[span.clone()], after].map(|it| printable(&mut it.chars()));
        let place = match line {
            1 => format!("column {}", column + 1),
            _ => format!("line {line}, column {}", column + 1),
        };
        let (indent, underline) =
            (" ".repeat(before.chars().count()), "^".repeat(token.chars().count()));
        let message = format!(
            "`{token}` at {place} {complaint}\n  {before}{token}{after}\n  {indent}{underline}"
        );
        ExpressionError { kind, span: Some(span.clone()), message }
    }

    /// The rule that was broken.
    pub fn kind(&self) -> ExpressionErrorKind {
        self.kind
    }

    /// The bytes of the token at fault, if it is one.
    pub fn span(&self) -> Option<Range<usize>> {
        self.span.clone()
    }
}

fn printable(characters: &mut dyn Iterator<Item = char>) -> String {
    characters.take(CONTEXT).map(|it| if it.is_control() { ' ' } else { it }).collect()
}

impl fmt::Display for ExpressionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

// `unwrap` and `main` print errors with `Debug`, and those readers need the message most.
impl fmt::Debug for ExpressionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for ExpressionError {}
