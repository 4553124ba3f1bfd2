//! Chooses among a script's functions of one name, and writes the call out in place.

use super::emit::{Emitter, Operand, Scope, Thing, VALUE};
use super::statement::{Action, Function, Statement, Type};
use super::{Kind, Place, Result, builtins};
use crate::expr::token::Op;
use std::cmp::Reverse;

impl<'a> Emitter<'a> {
    pub fn call(&mut self, name: &str, place: Place, arguments: &[Operand]) -> Result<Thing> {
        if builtins::is_taken(name) {
            return self.builtin(name, place, arguments);
        }
        let function = self.choose(name, place, arguments)?;
        self.check_call(function, place)?;
        let caller = self.scope().caller.or(function.name.is_supplied.then_some(place));
        self.scopes.push(Scope::default());
        (self.scope().function, self.scope().caller) = (Some(function), caller);
        // The last argument is on top of the stack.
        for ((ty, name), argument) in function.parameters.iter().zip(arguments).rev() {
            if *ty == Type::Value {
                let variable = self.fresh();
                self.declare(name, Thing::Variable(variable));
                self.push(place, [Op::Store(variable)]);
            } else {
                self.withdraw(argument);
                self.declare(name, argument.thing);
            }
        }
        self.block(place, |this| match &function.body[..] {
            // A last `return` needs no jump.
            [rest @ .., Statement { action: Action::Return(value), .. }] => {
                this.statements(rest)?;
                value.iter().try_for_each(|it| this.value(it).map(drop))
            }
            body => this.statements(body),
        })?;
        let end = self.scopes.pop().and_then(|it| it.end);
        self.push(place, end.map(Op::Label));
        Ok(if function.has_value { VALUE } else { Thing::Nothing })
    }

    /// The best has the fewest conversions, and then its first one latest.
    fn choose(&self, name: &str, place: Place, arguments: &[Operand]) -> Result<&'a Function> {
        let overloads = self
            .script
            .functions
            .get(name)
            .ok_or_else(|| place.fault(Kind::UnknownName, "is no function"))?;
        let cost = |function: &'a Function| {
            let pairs = || function.types().zip(arguments.iter().map(|it| it.thing.ty()));
            let converts = |(wanted, given)| Some(wanted) != given;
            let fits = |pair| {
                !converts(pair) || matches!(pair, (Type::Value, Some(Type::Literal | Type::Clip)))
            };
            (function.parameters.len() == arguments.len() && pairs().all(fits)).then(|| {
                (
                    (
                        pairs().filter(|it| converts(*it)).count(),
                        Reverse(pairs().position(converts)),
                    ),
                    function,
                )
            })
        };
        let mut fitting = Vec::from_iter(overloads.iter().filter_map(cost));
        fitting.sort_by_key(|it| it.0);
        match fitting[..] {
            [(first, _), (second, _), ..] if first == second => {
                Err(place.fault(Kind::Function, "could mean either of two functions of that name"))
            }
            [(_, best), ..] => Ok(best),
            [] => {
                let given = listed(arguments.iter().map(|it| it.thing.ty()));
                let known =
                    Vec::from_iter(overloads.iter().take(4).map(|it| listed(it.types().map(Some))));
                Err(place
                    .fault(Kind::Type, format!("takes {}, and gets {given}", known.join(" or "))))
            }
        }
    }

    fn check_call(&mut self, function: &Function, place: Place) -> Result<()> {
        let mut callers = self
            .scopes
            .iter()
            .filter_map(|it| it.function)
            .skip_while(|it| !std::ptr::eq(*it, function));
        if let Some(first) = callers.next() {
            let cycle = Vec::from_iter(
                [first].into_iter().chain(callers).chain([first]).map(|it| &*it.name.text),
            );
            return Err(place.fault(Kind::Function, format!("calls itself: {}", cycle.join(" → "))));
        }
        let named = function.globals.as_deref().unwrap_or_default();
        self.spend(place, named.len())?;
        match named.iter().find(|it| self.global(&it.text).is_none()) {
            Some(unset) => Err(place.fault(
                Kind::Unset,
                format!("needs `{}`, which has not been set outside all blocks", unset.text),
            )),
            None => Ok(()),
        }
    }
}

fn listed(types: impl Iterator<Item = Option<Type>>) -> String {
    let names = types.take(16).map(|it| it.map_or("nothing".to_owned(), |it| format!("{it:?}")));
    format!("({})", Vec::from_iter(names).join(", "))
}
