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

/// A checked expression, for an [`Expr`](crate::Expr) to run. Clones are cheap.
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

impl Expression {
    /// How often one stage may jump backwards for one pixel. See [`Expr::fault`](crate::Expr::fault).
    pub const MAX_ROUNDS: u32 = 1 << 20;

    /// Whether it has no tokens, and so copies the first input.
    pub fn is_empty(&self) -> bool {
        self.stages.is_empty()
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
        if text.len() > MAX_BYTES {
            let message =
                format!("the expression has {} bytes, and the limit is {MAX_BYTES}", text.len());
            return Err(ExpressionError::new(Kind::Limit, message));
        }
        let span_of = |part: &str| {
            let start = part.as_ptr().addr() - text.as_ptr().addr();
            start..start + part.len()
        };
        let (mut stages, mut spent) = (Vec::new(), [0; _]);
        for part in text.split("##").filter(|_| !text.trim().is_empty()) {
            let Range { start, end } = span_of(part);
            let separator = if start == 0 { end..end + 2 } else { start - 2..start };
            if stages.len() == MAX_STAGES {
                let complaint = format!("goes past the limit of {MAX_STAGES} stages");
                return Err(ExpressionError::at(Kind::Limit, text, &separator, complaint));
            }
            let (mut lexer, mut tokens) = (Lexer::default(), Vec::new());
            for word in part.split_whitespace() {
                let span = span_of(word);
                let op = admit(lexer.op(word), word, stages.len(), &mut spent)
                    .map_err(|(kind, why)| ExpressionError::at(kind, text, &span, why))?;
                tokens.push(Token { op, span });
            }
            if tokens.is_empty() {
                let complaint = "needs a stage on each side";
                return Err(ExpressionError::at(Kind::StackUnderflow, text, &separator, complaint));
            }
            stages.push(Stage::new(text, tokens)?);
        }
        Ok(Expression { text: text.into(), stages: stages.into() })
    }
}

/// The checks that need only one token.
fn admit(
    op: Option<Op>,
    word: &str,
    earlier_stages: usize,
    spent: &mut [usize; BUDGETS.len()],
) -> std::result::Result<Op, (Kind, String)> {
    let op = op.ok_or_else(|| (Kind::UnknownToken, "is an unknown token".to_owned()))?;
    for (spent, (what, limit, weight)) in spent.iter_mut().zip(BUDGETS) {
        *spent = spent.saturating_add(weight(&op));
        if *spent > limit {
            return Err((Kind::Limit, format!("goes past the limit of {limit} {what}")));
        }
    }
    match op {
        Op::Read(Source::Stage(stage), ..) if stage >= earlier_stages => {
            let complaint = format!("reads a stage that doesn't exist: {earlier_stages} before it");
            Err((Kind::MissingStage, complaint))
        }
        Op::Number(value)
            if value.is_infinite() && word.contains(|it: char| it.is_ascii_digit()) =>
        {
            Err((Kind::Limit, "is too large for a 32-bit float".to_owned()))
        }
        op => Ok(op),
    }
}

impl fmt::Debug for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Expression").field(&self.text).finish()
    }
}
