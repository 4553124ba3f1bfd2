//! From text to checked stages, within the limits.

use super::error::{ExpressionError, ExpressionErrorKind as Kind, Result};
use super::flow::Stage;
use super::token::{Lexer, Op, Property, Source, Token};
use std::{fmt, ops::Range, str::FromStr, sync::Arc};

const MAX_BYTES: usize = 1 << 20;
const MAX_STAGES: usize = 32;

type Weight = fn(&Op) -> usize;

/// What is counted over a whole expression, its limit, and how much of it a token is.
const BUDGETS: [(&str, usize, Weight); 5] = [
    ("tokens", 16_384, |_| 1),
    ("labels and jumps", 1024, |op| matches!(op, Op::Label(_) | Op::Jump(_)).into()),
    ("uses of properties", 1000, |op| matches!(op, Op::Property(_) | Op::HasProperty(_)).into()),
    ("array elements", 4096, |op| if let Op::Declare { len, .. } = op { *len } else { 0 }),
    ("values sorted or searched", 2048, |op| match op {
        Op::Sort(count) | Op::ArgSort(count) | Op::ArgMin(count) | Op::ArgMax(count) => *count,
        _ => 0,
    }),
];

/// A parsed and checked pixel expression, for an [`Expr`](crate::Expr) to run. Clones are cheap.
///
/// Use [`str::parse`] for the postfix language of VapourSynth's `Expr` filters, in which each
/// operator follows its operands. Use [`Expression::infix`] for a script with C-like syntax. The
/// manual's `docs/reference/expression-language.md` and `docs/reference/infix-language.md` define
/// the two languages.
///
/// ```
/// # use heddle_passes::Expression;
/// let mean: Expression = "x y + 2 /".parse()?;
/// let mistake = "x y + /".parse::<Expression>().unwrap_err();
/// assert_eq!(mistake.span(), Some(6..7));
/// # Ok::<(), heddle_passes::ExpressionError>(())
/// ```
#[derive(Clone)]
pub struct Expression {
    text: Arc<str>,
    /// An empty expression has none.
    pub(super) stages: Arc<[Stage]>,
}

/// One place where an [`Expression`] asks for a property of an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PropertyUse<'a> {
    /// The input, from 0.
    pub input: usize,
    /// The property's name.
    pub name: &'a str,
    /// True if the expression only tests whether the property exists, as `x.Name?` does.
    pub is_test: bool,
    /// The expression's text at that place.
    pub text: &'a str,
}

impl Expression {
    /// How many times one stage may jump backwards for one pixel. This limit stops an endless
    /// loop. See [`Expr::fault`](crate::Expr::fault).
    pub const MAX_ROUNDS: u32 = 1 << 20;

    /// Whether the expression has no tokens. An empty expression copies the first input.
    pub fn is_empty(&self) -> bool {
        self.stages.is_empty()
    }

    /// Each use of a property, in order.
    pub fn properties(&self) -> impl Iterator<Item = PropertyUse<'_>> {
        self.stages.iter().flat_map(|stage| &stage.tokens).filter_map(|Token { op, span }| {
            let (Op::Property(property) | Op::HasProperty(property)) = op else { return None };
            let (is_test, text) = (matches!(op, Op::HasProperty(_)), &self.text[span.clone()]);
            Some(PropertyUse { input: property.input, name: &property.name, is_test, text })
        })
    }

    /// Whether the expression reads any pixel of this input. Inputs are counted from 0.
    pub fn reads(&self, input: usize) -> bool {
        let is_read =
            |op: &Op| matches!(*op, Op::Read(source, ..) if source == Source::Input(input));
        self.is_empty() && input == 0 || self.stages.iter().flat_map(Stage::ops).any(is_read)
    }

    pub(super) fn error(
        &self,
        kind: Kind,
        span: &Range<usize>,
        complaint: impl fmt::Display,
    ) -> ExpressionError {
        ExpressionError::at(kind, &self.text, span, complaint)
    }

    pub(super) fn check_inputs(&self, inputs: usize) -> Result<()> {
        for token in self.stages.iter().flat_map(|stage| &stage.tokens) {
            if let Op::Read(Source::Input(input), ..)
            | Op::Property(Property { input, .. })
            | Op::HasProperty(Property { input, .. }) = token.op
                && input >= inputs
            {
                let complaint = format!("reads an input that doesn't exist: {inputs} given");
                return Err(self.error(Kind::MissingInput, &token.span, complaint));
            }
        }
        Ok(())
    }
}

impl FromStr for Expression {
    type Err = ExpressionError;

    fn from_str(text: &str) -> Result<Self> {
        let mut stages = Stages::new(text)?;
        let span_of = |part: &str| {
            let start = part.as_ptr().addr() - text.as_ptr().addr();
            start..start + part.len()
        };
        for part in text.split("##").filter(|_| !text.trim().is_empty()) {
            let (Range { start, end }, mut lexer) = (span_of(part), Lexer::default());
            let token = |word| {
                let (kind, complaint) = match lexer.op(word) {
                    Some(Op::Number(value))
                        if value.is_infinite() && word.contains(|it: char| it.is_ascii_digit()) =>
                    {
                        (Kind::Limit, "is too large for a 32-bit float")
                    }
                    Some(op) => return Ok(Token { op, span: span_of(word) }),
                    None => (Kind::UnknownToken, "is an unknown token"),
                };
                Err(ExpressionError::at(kind, text, &span_of(word), complaint))
            };
            let tokens = part.split_whitespace().map(token).collect::<Result<_>>()?;
            stages.push(tokens, &if start == 0 { end..end + 2 } else { start - 2..start })?;
        }
        Ok(stages.finish())
    }
}

/// An expression that is being put together, from either language.
pub(super) struct Stages<'a> {
    text: &'a str,
    stages: Vec<Stage>,
    spent: [usize; BUDGETS.len()],
}

impl<'a> Stages<'a> {
    pub fn new(text: &'a str) -> Result<Self> {
        if text.len() > MAX_BYTES {
            let message =
                format!("the expression has {} bytes, and the limit is {MAX_BYTES}", text.len());
            return Err(ExpressionError::new(Kind::Limit, message));
        }
        Ok(Stages { text, stages: Vec::new(), spent: [0; _] })
    }

    /// `separator` is one that is next to the stage.
    pub fn push(&mut self, tokens: Vec<Token>, separator: &Range<usize>) -> Result<()> {
        if self.stages.len() == MAX_STAGES {
            let complaint = format!("goes past the limit of {MAX_STAGES} stages");
            return Err(ExpressionError::at(Kind::Limit, self.text, separator, complaint));
        }
        if tokens.is_empty() {
            let complaint = "needs a stage on each side";
            return Err(ExpressionError::at(Kind::StackUnderflow, self.text, separator, complaint));
        }
        tokens.iter().try_for_each(|it| self.admit(it))?;
        self.stages.push(Stage::new(self.text, tokens)?);
        Ok(())
    }

    pub fn finish(self) -> Expression {
        Expression { text: self.text.into(), stages: self.stages.into() }
    }

    /// The checks that need only one token.
    fn admit(&mut self, Token { op, span }: &Token) -> Result<()> {
        let fault =
            |kind, complaint: String| Err(ExpressionError::at(kind, self.text, span, complaint));
        for (spent, (what, limit, weight)) in self.spent.iter_mut().zip(BUDGETS) {
            *spent = spent.saturating_add(weight(op));
            if *spent > limit {
                return fault(Kind::Limit, format!("goes past the limit of {limit} {what}"));
            }
        }
        match (op, self.stages.len()) {
            (&Op::Read(Source::Stage(stage), ..), earlier) if stage >= earlier => fault(
                Kind::MissingStage,
                format!("reads a stage that doesn't exist: {earlier} before it"),
            ),
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Expression").field(&self.text).finish()
    }
}
