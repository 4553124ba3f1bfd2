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
    /// Two paths reach a label with different numbers of values on the stack.
    UnevenStack,
    /// A jump names a label that its stage lacks.
    UndefinedLabel,
    /// A stage has two labels of one name.
    DuplicateLabel,
    /// A variable may be loaded before it is stored, or an array used before it is declared.
    Unset,
    /// A stage declares two arrays of one name.
    DuplicateArray,
    /// The expression reads an input that the pass was not given.
    MissingInput,
    /// A stage reads the result of a stage that doesn't come before it.
    MissingStage,
    /// The expression or a plane is too large.
    Limit,
    /// A plane's format is not supported, or an empty expression would have to change it.
    Format,
    /// A loop reached [`Expression::MAX_ROUNDS`](crate::Expression::MAX_ROUNDS) on the GPU.
    LoopLimit,
    /// An infix script breaks the grammar.
    Syntax,
    /// An infix script's directive or macro is at fault, or one of its assertions fails.
    Macro,
    /// An infix script names a variable, a clip or a function that isn't there.
    UnknownName,
    /// An infix script uses the wrong type, such as a number where it needs an array.
    Type,
    /// An infix script's function is defined or called in a way that can't work.
    Function,
}

/// A mistake in an expression. Its message shows the text, with the faulty token underlined.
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
        let before = text[..span.start].rsplit(['\n', '\r']).next().unwrap_or_default();
        let after = text[span.end..].split(['\n', '\r']).next().unwrap_or_default();
        let column = before.chars().count();
        let before = printable(&mut before.chars().skip(column.saturating_sub(CONTEXT)));
        let [token, after] = [&text[span.clone()], after].map(|it| printable(&mut it.chars()));
        let place = place(text, span.start);
        let (indent, underline) =
            (" ".repeat(before.chars().count()), "^".repeat(token.chars().count()));
        let message = format!(
            "`{token}` at {place} {complaint}\n  {before}{token}{after}\n  {indent}{underline}"
        );
        ExpressionError { kind, span: Some(span.clone()), message }
    }

    /// Adds that the word at fault came from this use of a macro.
    pub(super) fn through_macro(mut self, text: &str, name: &Range<usize>) -> Self {
        let (place, name) = (place(text, name.start), printable(&mut text[name.clone()].chars()));
        self.message += &format!("\n  through the macro `{name}` at {place}");
        self
    }

    /// The rule that was broken.
    pub fn kind(&self) -> ExpressionErrorKind {
        self.kind
    }

    /// The byte range of the faulty token in the text, or `None` if the error is not about one
    /// token.
    pub fn span(&self) -> Option<Range<usize>> {
        self.span.clone()
    }
}

/// A text of one line has only columns.
fn place(text: &str, at: usize) -> String {
    let before = text[..at].replace("\r\n", "\n");
    let mut lines = before.rsplit(['\n', '\r']);
    let column = lines.next().unwrap_or_default().chars().count() + 1;
    match lines.count() {
        0 if !text.trim_end().contains(['\n', '\r']) => format!("column {column}"),
        earlier => format!("line {}, column {column}", earlier + 1),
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
