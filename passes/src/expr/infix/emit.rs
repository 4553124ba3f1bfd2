//! Checks a stage's statements and terms, and writes their postfix tokens.

use super::statement::{Action, Function, MAX_NESTING, Script, Statement, Type};
use super::term::{Node, Term};
use super::{Kind, Place, Result};
use crate::expr::number;
use crate::expr::token::{self, Op, Position, Property, Source, Token};
use std::collections::HashMap;
use std::rc::Rc;

/// How many statements and terms a stage may have, with each call written out.
const MAX_STEPS: usize = 1 << 17;

/// What a name stands for, or what a term gives.
#[derive(Clone, Copy)]
pub(super) enum Thing {
    Variable(usize),
    /// A number on the stack, and whether it is sure to be 1 or 0.
    Value {
        is_flag: bool,
    },
    Literal(f32),
    Clip(Source),
    Array(usize),
    Nothing,
}

pub(super) const VALUE: Thing = Thing::Value { is_flag: false };
pub(super) const FLAG: Thing = Thing::Value { is_flag: true };

#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub thing: Thing,
    pub place: Place,
    /// The token that pushes a literal or a clip's pixel. It is taken out if the thing itself is wanted.
    token: usize,
}

/// With how many tokens there were before it.
type Goto = (Place, usize);

/// The top level, or one call of a function.
#[derive(Default)]
pub(super) struct Scope<'a> {
    pub function: Option<&'a Function>,
    /// Where a library's function is called. Its tokens count as being there.
    pub caller: Option<Place>,
    /// What is visible, each with the top-level statement that declared it.
    names: HashMap<Rc<str>, (Thing, usize)>,
    /// Their names in order, each with how many tokens there were before it.
    declared: Vec<(Rc<str>, usize)>,
    /// Each label's number, and the first `goto` that waits for it.
    labels: HashMap<Rc<str>, (usize, Option<Goto>)>,
    /// The label after its last statement, if a `return` needs one.
    pub end: Option<usize>,
}

pub(super) struct Emitter<'a> {
    pub script: &'a Script,
    pub scopes: Vec<Scope<'a>>,
    /// The variable that `exit` sets, if it is called.
    pub has_exited: Option<usize>,
    inputs: usize,
    tokens: Vec<Option<Token>>,
    /// How many variables, arrays and labels there are.
    names: usize,
    /// Which top-level statement this is.
    position: usize,
    depth: usize,
    steps: usize,
}

/// A stage with no statements has no tokens.
pub(super) fn translate(script: &Script, inputs: usize) -> Result<Vec<Token>> {
    let Some(last) = script.body.last().map(|it| it.place) else { return Ok(Vec::new()) };
    let (scopes, tokens) = (vec![Scope::default()], Vec::new());
    let mut this = Emitter {
        script,
        scopes,
        has_exited: None,
        inputs,
        tokens,
        names: 0,
        position: 0,
        depth: 0,
        steps: 0,
    };
    for statement in &script.body {
        this.statement(statement)?;
        this.position += 1;
    }
    let Some(&(Thing::Variable(result), _)) = this.scopes[0].names.get("RESULT") else {
        return Err(last.fault(
            Kind::Unset,
            "is in the last statement, and `RESULT` has not been set outside all blocks",
        ));
    };
    let Some(flag) = this.has_exited else {
        this.push(last, [Op::Load(result)]);
        return Ok(this.tokens.into_iter().flatten().collect());
    };
    this.push(last, [Op::Load(flag), Op::Exit, Op::Load(result), token::operator("?")]);
    let start = [Op::Number(0.0), Op::Store(flag)].map(|op| Token { op, span: last.span() });
    Ok(start.into_iter().chain(this.tokens.into_iter().flatten()).collect())
}

impl Thing {
    pub fn ty(self) -> Option<Type> {
        match self {
            Thing::Variable(_) | Thing::Value { .. } => Some(Type::Value),
            Thing::Literal(_) => Some(Type::Literal),
            Thing::Clip(_) => Some(Type::Clip),
            Thing::Array(_) => Some(Type::Array),
            Thing::Nothing => None,
        }
    }
}

impl Operand {
    /// Fails unless it has left a number on the stack.
    pub fn check_value(&self) -> Result<()> {
        match self.thing {
            Thing::Array(_) => {
                Err(self.place.fault(Kind::Type, "is an array, and a number is needed"))
            }
            Thing::Nothing => {
                Err(self.place.fault(Kind::Type, "returns nothing, and a number is needed"))
            }
            _ => Ok(()),
        }
    }
}

impl<'a> Emitter<'a> {
    pub fn fresh(&mut self) -> usize {
        self.names += 1;
        self.names
    }

    pub fn scope(&mut self) -> &mut Scope<'a> {
        self.scopes.last_mut().expect("the top level's stays")
    }

    pub fn push(&mut self, place: Place, ops: impl IntoIterator<Item = Op>) {
        let span = self.scope().caller.unwrap_or(place).span();
        self.tokens.extend(ops.into_iter().map(|op| Some(Token { op, span: span.clone() })));
    }

    /// Pushes operators of the postfix language, and zeros.
    fn apply(&mut self, place: Place, words: &str) {
        self.push(
            place,
            words
                .split_whitespace()
                .map(|it| if it == "0" { Op::Number(0.0) } else { token::operator(it) }),
        );
    }

    /// Takes a literal or a clip off the stack, wherever it is there.
    pub fn withdraw(&mut self, operand: &Operand) {
        if let Thing::Literal(_) | Thing::Clip(_) = operand.thing {
            self.tokens[operand.token] = None;
        }
    }

    pub fn declare(&mut self, name: &Rc<str>, thing: Thing) {
        let (position, before) = (self.position, self.tokens.len());
        self.scope().names.insert(name.clone(), (thing, position));
        self.scope().declared.push((name.clone(), before));
    }

    pub fn spend(&mut self, place: Place, steps: usize) -> Result<()> {
        self.steps += steps;
        match self.steps > MAX_STEPS {
            true => {
                Err(place.past_limit(MAX_STEPS, "terms and statements, with each call written out"))
            }
            false => Ok(()),
        }
    }

    /// A variable of the top level, if an earlier statement has declared it outside all blocks.
    pub fn global(&self, name: &str) -> Option<(Thing, usize)> {
        self.scopes[0].names.get(name).copied().filter(|it| it.1 < self.position)
    }

    fn find(&mut self, name: &str, place: Place) -> Result<Thing> {
        if let Some(source) = name.strip_prefix('$') {
            return match token::source(source) {
                Some(Source::Input(input)) if input >= self.inputs => Err(place.fault(
                    Kind::MissingInput,
                    format!("reads an input that doesn't exist: {} given", self.inputs),
                )),
                found => found
                    .map(Thing::Clip)
                    .ok_or_else(|| place.fault(Kind::UnknownName, "is no clip")),
            };
        }
        let unknown = |why: &str| Err(place.fault(Kind::UnknownName, why));
        let (global, scope) = (self.global(name), self.scope());
        match (
            scope.names.get(name),
            scope.function.filter(|it| !it.assigned.contains(name)),
            global,
        ) {
            _ if name == "_" => unknown("can't be read"),
            (Some(own), ..) => Ok(own.0),
            (_, Some(function), Some((thing, position))) => match &function.globals {
                Some(named)
                    if position >= function.position && !named.iter().any(|it| it.is(name)) =>
                {
                    unknown(
                        "is a top-level variable, which the function must name, as in `<global<name>>`",
                    )
                }
                _ => Ok(thing),
            },
            _ => unknown(
                "is no variable that has been set here; one that is first set in a block ends with it",
            ),
        }
    }

    fn clip(&mut self, name: &str, place: Place) -> Result<Source> {
        let Thing::Clip(source) = self.find(name, place)? else {
            return Err(place.fault(Kind::Type, "is no clip"));
        };
        Ok(source)
    }

    fn array(&mut self, name: &str, place: Place) -> Result<usize> {
        let Thing::Array(array) = self.find(name, place)? else {
            return Err(place.fault(Kind::Type, "is no array"));
        };
        Ok(array)
    }

    /// What it declares ends with it.
    pub fn block(&mut self, place: Place, run: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if self.depth == MAX_NESTING {
            return Err(place.past_limit(MAX_NESTING, "blocks and calls within each other"));
        }
        let outer = self.scope().declared.len();
        self.depth += 1;
        run(self)?;
        self.depth -= 1;
        let scope = self.scope();
        scope.declared.drain(outer..).for_each(|(name, _)| _ = scope.names.remove(&name));
        Ok(())
    }

    pub fn statements(&mut self, body: &[Statement]) -> Result<()> {
        body.iter().try_for_each(|it| self.statement(it))
    }

    fn statement(&mut self, &Statement { ref action, place }: &Statement) -> Result<()> {
        self.spend(place, 1)?;
        match action {
            Action::Assign(name, value) => {
                self.value(value)?;
                let variable = match self.scope().names.get(name).map(|it| it.0) {
                    _ if **name == *"_" => None,
                    Some(Thing::Variable(variable)) => Some(variable),
                    Some(_) => {
                        return Err(place.fault(
                            Kind::Type,
                            "is an array, a literal or a clip, and can't be assigned",
                        ));
                    }
                    None => {
                        Some(self.fresh()).inspect(|&it| self.declare(name, Thing::Variable(it)))
                    }
                };
                self.push(place, [variable.map_or(Op::Drop(1), Op::Store)]);
            }
            Action::Allocate(name, len) => {
                let (size, array) = (self.terms(len)?, self.fresh());
                let Thing::Literal(len @ 1.0..) = size.thing else {
                    return Err(size.place.fault(
                        Kind::Type,
                        "must be a written number of 1 or more, or `consteval` of one",
                    ));
                };
                if self.scope().names.contains_key(name) {
                    return Err(place.fault(
                        Kind::DuplicateArray,
                        "exists already, and can't become a new array",
                    ));
                }
                self.withdraw(&size);
                self.declare(name, Thing::Array(array));
                self.push(place, [Op::Declare { array, len: len as usize }, Op::Clear(array)]);
            }
            Action::Store(name, value, index) => {
                let (array, ..) =
                    (self.array(name, place)?, self.value(value)?, self.value(index)?);
                self.push(place, [Op::StoreElement(array)]);
            }
            Action::Call(terms) if self.terms(terms)?.thing.ty().is_some() => {
                return Err(place.fault(
                    Kind::ValuesLeftOver,
                    "gives a value that is not used; to drop it, assign it to `_`",
                ));
            }
            Action::Call(_) => {}
            Action::If(arms, otherwise) => self.choice(place, arms, otherwise)?,
            Action::While(condition, body) => {
                let [top, end] = [(); 2].map(|()| self.fresh());
                self.push(place, [Op::Label(top)]);
                self.unless(condition, end)?;
                self.block(place, |this| this.statements(body))?;
                self.push(place, [Op::Number(1.0), Op::Jump(top), Op::Label(end)]);
            }
            Action::Label(name) | Action::Goto(name) => {
                self.label(name, place, matches!(action, Action::Goto(_)))?
            }
            Action::Return(value) => {
                // The value stays on the stack.
                value.iter().try_for_each(|it| self.value(it).map(drop))?;
                let end = self.fresh();
                let end = *self.scope().end.get_or_insert(end);
                self.push(place, [Op::Number(1.0), Op::Jump(end)]);
            }
        }
        Ok(())
    }

    fn choice(
        &mut self,
        place: Place,
        arms: &[(Vec<Term>, Vec<Statement>)],
        otherwise: &[Statement],
    ) -> Result<()> {
        let end = self.fresh();
        for (index, (condition, body)) in arms.iter().enumerate() {
            let next = (index + 1 < arms.len() || !otherwise.is_empty()).then(|| self.fresh());
            self.unless(condition, next.unwrap_or(end))?;
            self.block(place, |this| this.statements(body))?;
            self.push(
                place,
                next.into_iter().flat_map(|it| [Op::Number(1.0), Op::Jump(end), Op::Label(it)]),
            );
        }
        self.block(place, |this| this.statements(otherwise))?;
        self.push(place, [Op::Label(end)]);
        Ok(())
    }

    fn unless(&mut self, condition: &[Term], label: usize) -> Result<()> {
        let Operand { thing, place, .. } = self.value(condition)?;
        self.apply(place, if let Thing::Value { is_flag: true } = thing { "not" } else { "0 =" });
        self.push(place, [Op::Jump(label)]);
        Ok(())
    }

    /// The postfix language's own checks find a label that is missing or given twice.
    fn label(&mut self, name: &Rc<str>, place: Place, is_goto: bool) -> Result<()> {
        let (fresh, before, scope) = (self.fresh(), self.tokens.len(), self.scope());
        let (label, waiting) =
            scope.labels.entry(name.clone()).or_insert((fresh, is_goto.then_some((place, before))));
        let label = *label;
        if let Some(((goto, start), (skipped, at))) =
            waiting.take_if(|_| !is_goto).zip(scope.declared.last())
            && *at > start
        {
            return Err(goto.fault(
                Kind::Unset,
                format!("jumps past the statement that first sets `{skipped}`"),
            ));
        }
        match is_goto {
            true => self.push(place, [Op::Number(1.0), Op::Jump(label)]),
            false => self.push(place, [Op::Label(label)]),
        }
        Ok(())
    }

    pub fn value(&mut self, terms: &[Term]) -> Result<Operand> {
        self.terms(terms).and_then(|it| it.check_value().map(|()| it))
    }

    fn terms(&mut self, terms: &[Term]) -> Result<Operand> {
        let mut stack = Vec::new();
        for &Term { ref node, place } in terms {
            self.spend(place, 1)?;
            let (operands, token) =
                (stack.split_off(stack.len() - node.operands()), self.tokens.len());
            let thing = match node {
                Node::Call(name, _) => self.call(name, place, &operands)?,
                _ => self.term(node, place, &operands)?,
            };
            stack.push(Operand { thing, place, token });
        }
        Ok(stack[0])
    }

    fn term(&mut self, node: &Node, place: Place, operands: &[Operand]) -> Result<Thing> {
        operands.iter().try_for_each(Operand::check_value)?;
        let (words, thing) = match node {
            Node::Truth if matches!(operands[0].thing, Thing::Value { is_flag: true }) => {
                ("", FLAG)
            }
            Node::Truth => ("0 = not", FLAG),
            Node::Choose => ("?", VALUE),
            Node::Prefix("+") => ("", VALUE),
            Node::Prefix("-") => ("neg", VALUE),
            Node::Prefix("~") => ("bitnot", VALUE),
            Node::Prefix(_) => ("0 =", FLAG),
            Node::Infix("==") => ("=", FLAG),
            Node::Infix("!=") => ("= not", FLAG),
            Node::Infix("&&") => ("and", FLAG),
            Node::Infix("||") => ("or", FLAG),
            Node::Infix("&") => ("bitand", VALUE),
            Node::Infix("|") => ("bitor", VALUE),
            Node::Infix("^") => ("bitxor", VALUE),
            Node::Infix(same) => (*same, if same.starts_with(['<', '>']) { FLAG } else { VALUE }),
            _ => {
                let (op, thing) = self.load(node, place)?;
                self.push(place, op);
                return Ok(thing);
            }
        };
        self.apply(place, words);
        Ok(thing)
    }

    fn load(&mut self, node: &Node, place: Place) -> Result<(Option<Op>, Thing)> {
        let op = match node {
            Node::Number { digits, is_negative } => {
                let size = number::parse(digits).filter(|it| it.is_finite());
                let size = size
                    .ok_or_else(|| place.fault(Kind::Limit, "is too large for a 32-bit float"))?;
                let value = if *is_negative { -size } else { size };
                return Ok((Some(Op::Number(value)), Thing::Literal(value)));
            }
            Node::Name(name)
                if matches!(&**name, "$X" | "$Y" | "$N" | "$pi" | "$width" | "$height") =>
            {
                token::operator(&name[1..])
            }
            Node::Name(name) => {
                return Ok(match self.find(name, place)? {
                    Thing::Variable(variable) => (Some(Op::Load(variable)), VALUE),
                    thing @ Thing::Literal(value) => (Some(Op::Number(value)), thing),
                    thing @ Thing::Clip(source) => {
                        (Some(Op::Read(source, Position::OWN, None)), thing)
                    }
                    thing => (None, thing),
                });
            }
            Node::Element(name) => Op::LoadElement(self.array(name, place)?),
            &Node::Neighbour(ref name, offset, edge) => {
                Op::Read(self.clip(name, place)?, Position::Offset(offset), edge)
            }
            Node::Property { clip, name, is_test } => {
                let Source::Input(input) = self.clip(clip, place)? else {
                    return Err(place
                        .fault(Kind::Type, "asks a stage for a property, which only inputs have"));
                };
                let property = Property { input, name: name.to_string() };
                if *is_test { Op::HasProperty(property) } else { Op::Property(property) }
            }
            _ => unreachable!("the others are operators and calls"),
        };
        Ok((Some(op), VALUE))
    }
}
