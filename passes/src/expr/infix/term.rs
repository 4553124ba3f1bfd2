//! Parses an expression into terms in postfix order. Nothing short-circuits, so that is also the order in which they run.

use super::constant::Number;
use super::word::{self, Class, INTERNAL, Word};
use super::{Fault, Kind, Place, Result};
use crate::expr::Boundary;
use crate::expr::token::MAX_OFFSET;
use std::rc::Rc;

const KEYWORDS: [&str; 6] = ["if", "else", "while", "goto", "function", "return"];

/// The binary operators, loosest first. A conditional is looser still, and a prefix is tightest.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["+", "-"],
    &["*", "/", "%"],
    &["**"],
];
const CONDITIONAL: usize = 0;
const PREFIX: usize = LEVELS.len() + 1;

pub(super) struct Term {
    pub node: Node,
    pub place: Place,
}

pub(super) enum Node {
    Number {
        digits: Rc<str>,
        is_negative: bool,
    },
    /// A variable, or a name with its `$`.
    Name(Rc<str>),
    Element(Rc<str>),
    Neighbour(Rc<str>, [i32; 2], Option<Boundary>),
    Property {
        clip: Rc<str>,
        name: Rc<str>,
        is_test: bool,
    },
    Call(Rc<str>, usize),
    /// Makes its operand 1 or 0.
    Truth,
    Prefix(&'static str),
    Infix(&'static str),
    Choose,
}

impl Node {
    pub fn operands(&self) -> usize {
        match *self {
            Node::Number { .. } | Node::Name(_) | Node::Neighbour(..) | Node::Property { .. } => 0,
            Node::Element(_) | Node::Truth | Node::Prefix(_) => 1,
            Node::Infix(_) => 2,
            Node::Choose => 3,
            Node::Call(_, arguments) => arguments,
        }
    }
}

/// A position among some words.
pub(super) struct Cursor<'a> {
    pub rest: &'a [Word],
    /// The last one taken that is no newline.
    last: &'a Word,
}

impl<'a> Cursor<'a> {
    pub fn new(words: &'a [Word]) -> Option<Self> {
        Some(Cursor { rest: words, last: words.first()? })
    }

    pub fn peek(&self) -> Option<&'a Word> {
        self.rest.first()
    }

    pub fn advance(&mut self, count: usize) {
        self.last = self.rest[..count].iter().rfind(|it| !it.is("\n")).unwrap_or(self.last);
        self.rest = &self.rest[count..];
    }

    pub fn take(&mut self, text: &str) -> Option<&'a Word> {
        self.peek().filter(|it| it.is(text)).inspect(|_| self.advance(1))
    }

    pub fn skip_newlines(&mut self) {
        while self.take("\n").is_some() {}
    }

    /// Takes an opening bracket or a comma, and any newlines around it but those before a bracket.
    fn take_within(&mut self, text: &str) -> Option<&'a Word> {
        if text == "," {
            self.skip_newlines();
        }
        self.take(text).inspect(|_| self.skip_newlines())
    }

    pub fn expect(&mut self, text: &str) -> Result<&'a Word> {
        self.take(text).ok_or_else(|| self.lacks(&format!("`{text}`")))
    }

    pub fn name(&mut self) -> Result<&'a Word> {
        let is_name = |it: &&Word| it.class == Class::Name && !KEYWORDS.contains(&&*it.text);
        let name = self.peek().filter(is_name).ok_or_else(|| self.lacks("a name"))?;
        if name.text.starts_with(INTERNAL) && !name.is_supplied {
            return Err(name.place.fault(Kind::Syntax, "is a reserved name"));
        }
        self.advance(1);
        Ok(name)
    }

    /// The fault that what comes next is not what is wanted.
    pub fn lacks(&self, wanted: &str) -> Fault {
        match self.peek().filter(|it| !it.is("\n")) {
            Some(it) if it.class == Class::Stray => {
                it.place.fault(Kind::UnknownToken, "is not part of the language")
            }
            Some(it) => it.place.fault(Kind::Syntax, format!("stands where {wanted} should")),
            None => self.last.place.fault(Kind::Syntax, format!("must be followed by {wanted}")),
        }
    }
}

/// What is still to be finished.
enum Pending {
    Operator(Term, usize),
    /// With the mark that closes it, and the term that then follows.
    Bracket(&'static str, Option<Term>),
}

struct Parser<'a, 'b> {
    cursor: &'a mut Cursor<'b>,
    terms: Vec<Term>,
    pending: Vec<Pending>,
    /// How many of those are brackets, within which a newline ends nothing.
    brackets: usize,
}

/// It stops at the first word that can't continue the expression.
pub(super) fn parse(cursor: &mut Cursor) -> Result<Vec<Term>> {
    let mut parser = Parser { cursor, terms: Vec::new(), pending: Vec::new(), brackets: 0 };
    loop {
        while !parser.operand()? {}
        if !parser.operator()? {
            return Ok(parser.terms);
        }
    }
}

impl<'b> Parser<'_, 'b> {
    fn peek(&mut self) -> Option<&'b Word> {
        if self.brackets > 0 {
            self.cursor.skip_newlines();
        }
        self.cursor.peek()
    }

    fn open(&mut self, closer: &'static str, term: Option<Term>) {
        self.pending.push(Pending::Bracket(closer, term));
        self.brackets += 1;
    }

    /// Takes an operand, or else something that comes before one, and says which.
    fn operand(&mut self) -> Result<bool> {
        let word = self.peek().ok_or_else(|| self.cursor.lacks("a value"))?;
        let number = self.cursor.rest.iter().take(2).nth(word.is("-").into());
        if let Some(number) = number.filter(|it| it.class == Class::Number) {
            let digits = number.text.trim_start_matches('-');
            Number::of(digits)
                .ok_or_else(|| number.place.fault(Kind::UnknownToken, "is not a number"))?;
            let is_negative = word.is("-") != number.text.starts_with('-');
            self.terms.push(Term {
                node: Node::Number { digits: digits.into(), is_negative },
                place: number.place,
            });
            self.cursor.advance(1 + usize::from(word.is("-")));
            return Ok(true);
        }
        if let Some(prefix) =
            ["-", "+", "!", "~"].into_iter().find(|it| self.cursor.take(it).is_some())
        {
            self.pending.push(Pending::Operator(
                Term { node: Node::Prefix(prefix), place: word.place },
                PREFIX,
            ));
            return Ok(false);
        }
        if self.cursor.take("(").is_some() {
            self.open(")", None);
            return Ok(false);
        }
        let (name, mut place) = (self.clip_or_name()?, word.place);
        let node = if let Some((offset, edge)) = self.offset()? {
            Node::Neighbour(name, offset, edge)
        } else if self.cursor.take("[").is_some() {
            self.open("]", Some(Term { node: Node::Element(name), place }));
            return Ok(false);
        } else if self.cursor.take(".").is_some() {
            let property = self.cursor.name()?;
            if property.place.start == place.end + 1 {
                place.end = property.place.end;
            }
            Node::Property { clip: name, name: property.text.clone(), is_test: false }
        } else if self.cursor.take_within("(").is_none() {
            Node::Name(name)
        } else if word.is("is_prop_exist") {
            let clip = self.clip_or_name()?;
            self.cursor.take_within(",").ok_or_else(|| self.cursor.lacks("`,`"))?;
            let name = self.cursor.name()?.text.clone();
            self.cursor.skip_newlines();
            self.cursor.expect(")")?;
            Node::Property { clip, name, is_test: true }
        } else if self.cursor.take(")").is_some() {
            Node::Call(name, 0)
        } else {
            self.open(")", Some(Term { node: Node::Call(name, 1), place }));
            return Ok(false);
        };
        self.terms.push(Term { node, place });
        Ok(true)
    }

    fn clip_or_name(&mut self) -> Result<Rc<str>> {
        match self.cursor.peek() {
            Some(word) if word.class == Class::Builtin => {
                self.cursor.advance(1);
                Ok(word.text.clone())
            }
            Some(word) if word.class == Class::Name => Ok(self.cursor.name()?.text.clone()),
            _ => Err(self.cursor.lacks("a value")),
        }
    }

    /// Takes `[dx, dy]` with any suffix, if that comes next.
    fn offset(&mut self) -> Result<Option<([i32; 2], Option<Boundary>)>> {
        let mut ahead = Cursor { ..*self.cursor };
        let mut side = |before| {
            let (_, minus) = (ahead.take_within(before)?, ahead.take("-"));
            let number = ahead
                .peek()
                .filter(|it| it.class == Class::Number)
                .inspect(|_| ahead.advance(1))?;
            let Number::Whole(size) = Number::of(number.text.trim_start_matches('-'))? else {
                return None;
            };
            Some((
                number,
                if minus.is_some() != number.text.starts_with('-') { -size } else { size },
            ))
        };
        let Some((dx, dy)) = side("[").and_then(|dx| Some((dx, side(",")?))) else {
            return Ok(None);
        };
        if let Some((far, _)) = [dx, dy].iter().find(|it| it.1.unsigned_abs() > MAX_OFFSET.into()) {
            return Err(far.place.past_limit(MAX_OFFSET as usize, "for an offset"));
        }
        ahead.skip_newlines();
        let edge = word::is_edge_suffix(ahead.rest).then(|| ahead.rest[2].is("m"));
        if ahead.take("]").is_none() {
            return Ok(None);
        }
        ahead.advance(if edge.is_some() { 2 } else { 0 });
        *self.cursor = ahead;
        let edge = edge.map(|mirrors| if mirrors { Boundary::Mirror } else { Boundary::Clamp });
        Ok(Some(([dx.1 as i32, dy.1 as i32], edge)))
    }

    /// Takes closing brackets, and then what joins another operand to the expression. Returns false if nothing does.
    fn operator(&mut self) -> Result<bool> {
        loop {
            let word = self.peek();
            let text = word.map_or("", |it| &it.text);
            let infix = (1..)
                .zip(LEVELS)
                .find_map(|(level, all)| Some((level, *all.iter().find(|it| **it == text)?)));
            match (word, infix) {
                (Some(word), Some((level, operator))) => {
                    // `**` groups from the right.
                    self.finish(level + usize::from(operator == "**"));
                    let term = |node| Term { node, place: word.place };
                    self.pending.push(Pending::Operator(term(Node::Infix(operator)), level));
                    if matches!(operator, "&&" | "||") {
                        self.terms.push(term(Node::Truth));
                    }
                }
                (Some(word), _) if text == "?" => {
                    self.finish(CONDITIONAL + 1);
                    self.terms.push(Term { node: Node::Truth, place: word.place });
                    self.open(":", Some(Term { node: Node::Choose, place: word.place }));
                }
                _ => {
                    self.finish(CONDITIONAL);
                    let Some(Pending::Bracket(closer, term)) = self.pending.pop() else {
                        return Ok(false);
                    };
                    self.brackets -= 1;
                    match (term, text) {
                        (Some(Term { node: Node::Call(name, count), place }), ",") => {
                            self.open(
                                closer,
                                Some(Term { node: Node::Call(name, count + 1), place }),
                            );
                        }
                        (Some(Term { node: Node::Element(_), place }), ",") => {
                            let complaint =
                                "takes offsets only as written integers; use `dyn` for others";
                            return Err(place.fault(Kind::Syntax, complaint));
                        }
                        _ if text != closer => {
                            return Err(self.cursor.lacks(&format!("`{closer}`")));
                        }
                        (Some(choose), ":") => {
                            self.pending.push(Pending::Operator(choose, CONDITIONAL))
                        }
                        (term, _) => {
                            self.terms.extend(term);
                            self.cursor.advance(1);
                            continue;
                        }
                    }
                }
            }
            self.cursor.advance(1);
            return Ok(true);
        }
    }

    /// Puts out the pending operators that bind at least this tightly.
    fn finish(&mut self, level: usize) {
        let binds = |it: &mut Pending| matches!(it, Pending::Operator(_, its) if *its >= level);
        while let Some(Pending::Operator(term, _)) = self.pending.pop_if(binds) {
            if let Node::Infix("&&" | "||") = term.node {
                self.terms.push(Term { node: Node::Truth, place: term.place });
            }
            self.terms.push(term);
        }
    }
}
