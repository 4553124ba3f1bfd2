//! Applies `@if`, `@elif` and `@else`.

use super::Fault;
use crate::shader::tokens::{Tokens, is_word};
use rustc_hash::FxHashMap;

/// Gives a flag's value, or says why it has none.
pub(super) type Flags<'a> = &'a dyn Fn(&str) -> Result<bool, String>;

/// The tokens without these attributes, and without what they turn off.
pub(super) fn apply<'a>(tokens: &Tokens<'a>, flags: Flags) -> Result<Tokens<'a>, Fault> {
    let (mut kept, mut at) = (Vec::with_capacity(tokens.len()), 0);
    // Where each `@if` or `@elif` ends, and whether it or one before it in its chain was chosen.
    let mut chains = FxHashMap::default();
    // Where the outermost brackets that are kept end, and the `}` of each group of declarations.
    let (mut brackets_end, mut group_ends) = (0, Vec::new());
    while at < tokens.len() {
        if group_ends.pop_if(|end| *end == at).is_some() {
            at += 1;
            continue;
        }
        let (start, node) = (at, after_attributes(tokens, at));
        let mut conditions = attributes(tokens, start).filter(|&it| is_condition(tokens, it));
        let Some(condition) = conditions.next() else {
            at = node.max(start + 1);
            brackets_end = brackets_end.max(tokens.after(start));
            kept.extend((start..at).map(|it| tokens.get(it)));
            continue;
        };
        let name = tokens.get(condition + 1);
        let fault = |message| Err(Fault { at: condition, message });
        if conditions.next().is_some()
            || !matches!(tokens.before(start), "" | ";" | "{" | "}" | "(" | ",")
        {
            return fault(format!("unexpected `@{name}`"));
        }
        let was_chosen = match (name, chains.get(&start)) {
            ("if", _) => false,
            (_, Some(&was_chosen)) => was_chosen,
            (_, None) => return fault(format!("`@{name}` must follow an `@if` or an `@elif`")),
        };
        let (end, mut holds) = (end_of_node(tokens, node), true);
        if name != "else" {
            if tokens.get(condition + 2) != "(" {
                return fault(format!("`@{name}` needs a condition in parentheses"));
            }
            holds = Condition { tokens, flags, at: condition + 2 }.operand()?;
            chains.insert(end, was_chosen || holds);
        }
        at = if holds && !was_chosen {
            let others = (start..condition).chain(after_attribute(tokens, condition)..node);
            kept.extend(others.map(|it| tokens.get(it)));
            // Outside a function, braces only group declarations under one condition.
            let is_group = tokens.get(node) == "{" && start >= brackets_end;
            group_ends.extend(is_group.then_some(end - 1));
            node + usize::from(is_group)
        } else {
            end
        };
    }
    Ok(Tokens::from_list(tokens.text, tokens.dialect, kept))
}

fn is_condition(tokens: &Tokens, attribute: usize) -> bool {
    matches!(tokens.get(attribute + 1), "if" | "elif" | "else")
}

/// The `@` of each attribute in the list that starts here.
pub(super) fn attributes(tokens: &Tokens, start: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(start), |&at| Some(after_attribute(tokens, at)))
        .take_while(|&at| tokens.get(at) == "@")
}

fn after_attribute(tokens: &Tokens, at: usize) -> usize {
    let has_arguments = tokens.get(at + 2) == "(" && tokens.get(at + 1) != "else";
    tokens.after(if has_arguments { at + 2 } else { at + 1 })
}

pub(super) fn after_attributes(tokens: &Tokens, start: usize) -> usize {
    attributes(tokens, start).last().map_or(start, |last| after_attribute(tokens, last))
}

/// Where the declaration, statement, clause, member or parameter that starts here ends.
pub(super) fn end_of_node(tokens: &Tokens, start: usize) -> usize {
    let through_block = |start| tokens.through(start, &["{"]).end;
    match tokens.get(start) {
        "fn" | "struct" | "loop" | "while" | "for" | "switch" | "case" | "default"
        | "continuing" | "else" | "{" => through_block(start),
        "if" => {
            let mut end = through_block(start);
            while tokens.get(end) == "else" {
                end = through_block(end);
            }
            end
        }
        _ if tokens.get(start + 1) == ":" => end_of_member(tokens, start),
        _ => tokens.through(start, &[";"]).end,
    }
}

/// A member or a parameter ends at the first comma outside its type's `<` and `>`.
fn end_of_member(tokens: &Tokens, start: usize) -> usize {
    let (mut depth, mut end) = (0, start);
    for at in tokens.siblings(start) {
        end = tokens.after(at);
        match tokens.get(at) {
            "<" if is_word(tokens.before(at)) && tokens.get(at + 1) != "<" => depth += 1,
            ">" => depth -= 1,
            "," if depth <= 0 => break,
            _ => {}
        }
    }
    end
}

/// Evaluates flags, `true`, `false`, `!`, `&&`, `||` and parentheses.
struct Condition<'a> {
    tokens: &'a Tokens<'a>,
    flags: Flags<'a>,
    at: usize,
}

impl Condition<'_> {
    fn takes(&mut self, marks: &[&str]) -> bool {
        let is_next = (self.at..).zip(marks).all(|(at, mark)| self.tokens.get(at) == *mark);
        self.at += if is_next { marks.len() } else { 0 };
        is_next
    }

    fn any(&mut self) -> Result<bool, Fault> {
        let mut value = self.all()?;
        while self.takes(&["|", "|"]) {
            value |= self.all()?;
        }
        Ok(value)
    }

    fn all(&mut self) -> Result<bool, Fault> {
        let mut value = self.operand()?;
        while self.takes(&["&", "&"]) {
            value &= self.operand()?;
        }
        Ok(value)
    }

    fn operand(&mut self) -> Result<bool, Fault> {
        let mut is_negated = false;
        while self.takes(&["!"]) {
            is_negated = !is_negated;
        }
        let (at, token) = (self.at, self.tokens.get(self.at));
        self.at += 1;
        let value = match token {
            "true" | "false" => token == "true",
            "(" => match (self.any()?, self.takes(&[")"]) || self.takes(&[",", ")"])) {
                (value, true) => value,
                (_, false) => return Err(self.unexpected(self.at)),
            },
            _ if is_word(token) => (self.flags)(token).map_err(|message| Fault { at, message })?,
            _ => return Err(self.unexpected(at)),
        };
        Ok(value != is_negated)
    }

    fn unexpected(&self, at: usize) -> Fault {
        let token = self.tokens.get(at);
        let message =
            format!("unexpected `{token}`: a condition may have flags, `!`, `&&` and `||`");
        Fault { at, message }
    }
}
