//! Bounds the depth of a text's syntax tree, before a parser builds it.

use super::{MAX_BRANCH_DEPTH, MAX_DEPTH};
use crate::shader::tokens::{
    Dialect, MAX_TOKENS, Tokens, is_closer, is_number, is_opener, is_word,
};
use crate::{Result, error::fault};

/// What has been seen within one pair of brackets.
#[derive(Default)]
struct Level {
    /// Whether its commas are GLSL's operators, rather than the separators of a list.
    has_comma_operators: bool,
    is_initializer: bool,
    /// The depth of the statements around it.
    outer_branches: usize,
    /// The depth of the statement so far.
    branches: usize,
    /// The operators in the expression so far. Each may be a level above all of its operands.
    operators: usize,
    operand: usize,
    deepest_operand: usize,
    deepest_expression: usize,
}

impl Level {
    fn depth(&self) -> usize {
        self.deepest_expression.max(self.operators + self.deepest_operand.max(self.operand))
    }

    fn end_expression(&mut self) {
        self.deepest_expression = self.depth();
        (self.operators, self.operand, self.deepest_operand) = (0, 0, 0);
    }
}

/// `place` describes an offset in the text.
pub(in crate::shader) fn check_nesting(
    tokens: &Tokens,
    place: impl Fn(usize) -> String,
) -> Result<()> {
    let over = |at, what: String| fault!(Limit, "{what}\n{}", place(tokens.offset(at)));
    if tokens.len() > MAX_TOKENS {
        return Err(over(
            MAX_TOKENS,
            format!("the shader is over the limit of {MAX_TOKENS} tokens"),
        ));
    }
    let (mut outer, mut level) = (Vec::new(), Level::default());
    for at in 0..tokens.len() {
        let (token, before) = (tokens.get(at), tokens.before(at));
        match token {
            _ if is_opener(token) => {
                let is_call =
                    token == "(" && (before == "]" || is_word(before) && !is_keyword(before));
                let is_initializer = token == "{" && (before == "=" || level.is_initializer);
                let is_list = is_call || is_initializer || tokens.dialect == Dialect::Wgsl;
                let inner = Level {
                    has_comma_operators: !is_list,
                    is_initializer,
                    outer_branches: level.outer_branches + level.branches,
                    ..Level::default()
                };
                outer.push(std::mem::replace(&mut level, inner));
            }
            _ if is_closer(token) => {
                let inner = std::mem::replace(&mut level, outer.pop().unwrap_or_default());
                level.operand = level.operand.max(inner.depth()) + 1;
            }
            "." => level.operand += 1,
            "," if !level.has_comma_operators => level.end_expression(),
            "if" if before == "else" => {}
            "if" | "else" | "for" | "while" | "do" | "loop" | "switch" => level.branches += 1,
            _ if token == ";" || is_word(token) || is_number(token) => {}
            // The second mark of an operator.
            "=" | "&" | "|" | "<" | ">"
                if tokens.is_joined(at) && starts_operator(tokens, at - 1) => {}
            _ => {
                level.operators += 1;
                level.deepest_operand =
                    level.deepest_operand.max(std::mem::take(&mut level.operand));
            }
        }
        if level.depth().max(outer.len()) > MAX_DEPTH {
            let what = format!("an expression is over the limit of {MAX_DEPTH} operators deep");
            return Err(over(at, what).help("split it into several statements, or use a loop"));
        }
        if level.outer_branches + level.branches > MAX_BRANCH_DEPTH {
            let what = format!("statements are over the limit of {MAX_BRANCH_DEPTH} branches deep");
            return Err(over(at, what).help("each `else` is a level, so use a `switch`"));
        }
        if token == ";" || token == "}" && !level.is_initializer {
            level.end_expression();
            level.branches *= usize::from(tokens.get(at + 1) == "else");
        }
    }
    Ok(())
}

fn is_keyword(word: &str) -> bool {
    matches!(word, "if" | "else" | "for" | "while" | "do" | "switch" | "return")
}

/// Whether a token is a mark that follows an operand.
fn starts_operator(tokens: &Tokens, at: usize) -> bool {
    let is_operand = |token| is_word(token) || is_number(token) || is_closer(token);
    !is_operand(tokens.get(at)) && is_operand(tokens.before(at))
}
