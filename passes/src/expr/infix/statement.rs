//! Parses a stage into statements and functions.

use super::term::{self, Cursor, Node, Term};
use super::word::Word;
use super::{Kind, Place, Result, builtins};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

/// For blocks within blocks, and for those together with calls within calls.
pub(super) const MAX_NESTING: usize = 64;
const MAX_OVERLOADS: usize = 64;

#[derive(Default)]
pub(super) struct Script {
    pub body: Vec<Statement>,
    pub functions: HashMap<Rc<str>, Vec<Function>>,
}

pub(super) struct Statement {
    pub action: Action,
    pub place: Place,
}

pub(super) enum Action {
    Assign(Rc<str>, Vec<Term>),
    /// With the array's length.
    Allocate(Rc<str>, Vec<Term>),
    /// With the value, and then the index.
    Store(Rc<str>, Vec<Term>, Vec<Term>),
    Call(Vec<Term>),
    /// Each condition with its block, and the block after the last `else`.
    If(Vec<(Vec<Term>, Vec<Statement>)>, Vec<Statement>),
    While(Vec<Term>, Vec<Statement>),
    Label(Rc<str>),
    Goto(Rc<str>),
    Return(Option<Vec<Term>>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Type {
    Value,
    Literal,
    Clip,
    Array,
}

pub(super) struct Function {
    pub name: Word,
    pub parameters: Vec<(Type, Rc<str>)>,
    pub body: Vec<Statement>,
    pub has_value: bool,
    /// The top-level variables that it names. `None` is all of them.
    pub globals: Option<Vec<Word>>,
    /// The names that it assigns, which are its own throughout.
    pub assigned: HashSet<Rc<str>>,
    /// How many top-level statements come before it.
    pub position: usize,
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    depth: usize,
    assigned: HashSet<Rc<str>>,
    /// In a function, its `return`s so far, each with whether it has a value.
    returns: Option<Vec<(Place, bool)>>,
}

pub(super) fn parse(words: &[Word]) -> Result<Script> {
    let mut script = Script::default();
    let Some(cursor) = Cursor::new(words) else { return Ok(script) };
    let mut parser = Parser { cursor, depth: 0, assigned: HashSet::new(), returns: None };
    while let Some(first) = parser.next_start() {
        if !first.is("function") && !first.is("<") {
            script.body.push(parser.statement(first)?);
            continue;
        }
        let function = parser.function(script.body.len())?;
        let overloads = script.functions.entry(function.name.text.clone()).or_default();
        if overloads.iter().any(|it| it.types().eq(function.types())) {
            return Err(function
                .name
                .place
                .fault(Kind::Function, "is defined twice with these types"));
        }
        if overloads.len() == MAX_OVERLOADS {
            return Err(function.name.place.past_limit(MAX_OVERLOADS, "functions of one name"));
        }
        overloads.push(function);
    }
    Ok(script)
}

impl Function {
    pub fn types(&self) -> impl Iterator<Item = Type> {
        self.parameters.iter().map(|it| it.0)
    }
}

impl<'a> Parser<'a> {
    /// Passes over empty statements.
    fn next_start(&mut self) -> Option<&'a Word> {
        while self.cursor.take("\n").or_else(|| self.cursor.take(";")).is_some() {}
        self.cursor.peek()
    }

    fn function(&mut self, position: usize) -> Result<Function> {
        let globals = self.globals()?;
        self.cursor.skip_newlines();
        self.cursor.expect("function")?;
        let name = self.cursor.name()?.clone();
        if builtins::is_taken(&name.text) {
            return Err(name.place.fault(Kind::Function, "is the name of a built-in function"));
        }
        let parameters = self.parameters()?;
        (self.assigned, self.returns) = (HashSet::new(), Some(Vec::new()));
        let (body, returns) = (self.block()?, self.returns.take().unwrap_or_default());
        let has_value = returns.first().is_some_and(|it| it.1);
        if let Some((other, _)) = returns.iter().find(|it| it.1 != has_value) {
            return Err(other.fault(
                Kind::Function,
                "must have a value if the function's first does, and only then",
            ));
        }
        if has_value && !always_returns(&body) {
            return Err(name.place.fault(Kind::Function, "may end without returning a value"));
        }
        let assigned = std::mem::take(&mut self.assigned);
        Ok(Function { name, parameters, body, has_value, globals, assigned, position })
    }

    fn globals(&mut self) -> Result<Option<Vec<Word>>> {
        let (cursor, mut names) = (&mut self.cursor, Vec::new());
        if cursor.take("<").is_none() {
            return Ok(Some(names));
        }
        cursor.expect("global")?;
        if cursor.take(".").is_some() {
            let which = cursor.take("all").or_else(|| cursor.take("none"));
            let is_all = which.ok_or_else(|| cursor.lacks("`all` or `none`"))?.is("all");
            return cursor.expect(">").map(|_| (!is_all).then_some(names));
        }
        while cursor.take("<").is_some() {
            names.push(cursor.name()?.clone());
            cursor.expect(">")?;
        }
        cursor.expect(">").map(|_| Some(names))
    }

    fn parameters(&mut self) -> Result<Vec<(Type, Rc<str>)>> {
        let (cursor, mut parameters, mut names) = (&mut self.cursor, Vec::new(), HashSet::new());
        cursor.expect("(")?;
        while {
            cursor.skip_newlines();
            cursor.take(")").is_none()
        } {
            if !parameters.is_empty() {
                cursor.expect(",")?;
                cursor.skip_newlines();
            }
            let (mut name, mut ty) = (cursor.name()?, Type::Value);
            if cursor.peek().is_some_and(|it| it.class == name.class) {
                let types = [Type::Value, Type::Literal, Type::Clip, Type::Array];
                ty = types.into_iter().find(|it| name.is(&format!("{it:?}"))).ok_or_else(|| {
                    name.place.fault(
                        Kind::Type,
                        "is no type: there are `Value`, `Literal`, `Clip` and `Array`",
                    )
                })?;
                name = cursor.name()?;
            }
            if !name.is("_") && !names.insert(&name.text) {
                return Err(name
                    .place
                    .fault(Kind::Function, "is the second parameter of that name"));
            }
            parameters.push((ty, name.text.clone()));
        }
        Ok(parameters)
    }

    fn block(&mut self) -> Result<Vec<Statement>> {
        self.cursor.skip_newlines();
        let (open, mut body) = (self.cursor.expect("{")?, Vec::new());
        if self.depth == MAX_NESTING {
            return Err(open.place.past_limit(MAX_NESTING, "blocks within blocks"));
        }
        self.depth += 1;
        loop {
            let first =
                self.next_start().ok_or_else(|| open.place.fault(Kind::Syntax, "has no `}`"))?;
            if self.cursor.take("}").is_some() {
                self.depth -= 1;
                return Ok(body);
            }
            body.push(self.statement(first)?);
        }
    }

    fn condition(&mut self) -> Result<Vec<Term>> {
        if !self.cursor.peek().is_some_and(|it| it.is("(")) {
            return Err(self.cursor.lacks("`(`"));
        }
        term::parse(&mut self.cursor)
    }

    fn statement(&mut self, first: &'a Word) -> Result<Statement> {
        let action = if self.cursor.take("while").is_some() {
            Action::While(self.condition()?, self.block()?)
        } else if self.cursor.take("if").is_some() {
            self.choice()?
        } else {
            let action = self.simple(first)?;
            if !self.is_at_end() {
                return Err(self.cursor.lacks("a newline or `;`"));
            }
            action
        };
        let place = match &action {
            Action::Call(terms) => terms[terms.len() - 1].place,
            _ => first.place,
        };
        Ok(Statement { action, place })
    }

    fn choice(&mut self) -> Result<Action> {
        let mut arms = Vec::new();
        loop {
            arms.push((self.condition()?, self.block()?));
            self.cursor.skip_newlines();
            if self.cursor.take("else").is_none() {
                return Ok(Action::If(arms, Vec::new()));
            }
            if self.cursor.take("if").is_none() {
                return Ok(Action::If(arms, self.block()?));
            }
        }
    }

    fn is_at_end(&self) -> bool {
        self.cursor.peek().is_none_or(|it| matches!(&*it.text, "\n" | ";" | "}"))
    }

    /// A statement with no block.
    fn simple(&mut self, first: &'a Word) -> Result<Action> {
        if self.cursor.take("goto").is_some() {
            return Ok(Action::Goto(self.cursor.name()?.text.clone()));
        }
        if self.cursor.take("return").is_some() {
            let value = (!self.is_at_end()).then(|| term::parse(&mut self.cursor)).transpose()?;
            let returns = self.returns.as_mut();
            let returns = returns
                .ok_or_else(|| first.place.fault(Kind::Function, "is outside any function"))?;
            returns.push((first.place, value.is_some()));
            return Ok(Action::Return(value));
        }
        if first.is("function") || first.is("{") {
            let rule = if first.is("{") {
                "needs an `if` or a `while` before it"
            } else {
                "must be outside all blocks"
            };
            return Err(first.place.fault(Kind::Syntax, rule));
        }
        let mut left = term::parse(&mut self.cursor)?;
        let is_variable = |name: &str| !name.starts_with('$');
        match (
            left.pop().expect("an expression has a term"),
            self.cursor.peek().map(|it| &*it.text),
        ) {
            (Term { node: Node::Name(name), .. }, Some(":")) if is_variable(&name) => {
                self.cursor.advance(1);
                Ok(Action::Label(name))
            }
            (Term { node: Node::Name(name), .. }, Some("=")) if is_variable(&name) => {
                self.cursor.advance(1);
                self.assigned.insert(name.clone());
                let mut value = term::parse(&mut self.cursor)?;
                Ok(
                    match value
                        .pop_if(|it| matches!(&it.node, Node::Call(name, 1) if **name == *"new"))
                    {
                        Some(_) => Action::Allocate(name, value),
                        None => Action::Assign(name, value),
                    },
                )
            }
            (Term { node: Node::Element(name), .. }, Some("=")) => {
                self.cursor.advance(1);
                Ok(Action::Store(name, term::parse(&mut self.cursor)?, left))
            }
            (_, Some("=")) => {
                Err(first.place.fault(Kind::Syntax, "starts something that can't be assigned"))
            }
            (last, _) => Ok(Action::Call(left.into_iter().chain([last]).collect())),
        }
    }
}

/// It goes by the shape alone.
fn always_returns(block: &[Statement]) -> bool {
    block.iter().any(|it| match &it.action {
        Action::Return(_) => true,
        Action::If(arms, otherwise) => {
            arms.iter().all(|it| always_returns(&it.1)) && always_returns(otherwise)
        }
        _ => false,
    })
}
