//! Goes through a stage line by line: follows its directives, and expands the other lines.

use super::macros::{Macro, Macros};
use super::word::{Class, Word};
use super::{Kind, Result, ScriptTarget, constant, libraries};
use std::collections::HashSet;
use std::rc::Rc;

/// An `@if` or one of its kin whose `@endif` is still to come.
struct Open<'a> {
    directive: &'a Word,
    /// Whether the lines here count, and whether those after an `@else` would.
    is_taken: bool,
    takes_else: Option<bool>,
}

struct Preprocessor<'a> {
    target: &'a ScriptTarget,
    macros: &'a mut Macros,
    open: Vec<Open<'a>>,
    required: HashSet<Rc<str>>,
    /// The libraries' functions. They go last, since a library may be required inside a block.
    supplied: Vec<Word>,
}

pub(super) fn preprocess(
    stage: &[Word],
    target: &ScriptTarget,
    macros: &mut Macros,
) -> Result<Vec<Word>> {
    let Some(first) = stage.first() else { return Ok(Vec::new()) };
    macros.start_stage();
    macros.define_texts(first, target.macros());
    let (open, required, supplied) = Default::default();
    let (mut this, mut words) =
        (Preprocessor { target, macros, open, required, supplied }, Vec::new());
    for line in stage.split_inclusive(|it| it.is("\n")) {
        let (line, newline) =
            line.split_at(line.len() - usize::from(line[line.len() - 1].is("\n")));
        match line {
            [directive, rest @ ..] if directive.class == Class::Directive => {
                this.follow(directive, rest)?
            }
            _ if this.is_taken() => words.extend(this.macros.expand(line)?),
            _ => {}
        }
        words.extend_from_slice(newline);
    }
    if let Some(open) = this.open.last() {
        return Err(open.directive.place.fault(Kind::Macro, "has no `@endif`"));
    }
    Ok([words, first.supplying("\n"), this.supplied].concat())
}

impl<'a> Preprocessor<'a> {
    fn is_taken(&self) -> bool {
        self.open.last().is_none_or(|it| it.is_taken)
    }

    fn follow(&mut self, directive: &'a Word, rest: &[Word]) -> Result<()> {
        let fault = |complaint: &str| directive.place.fault(Kind::Macro, complaint);
        let name = || match rest {
            [name] if name.class == Class::Name => Ok(name),
            _ => Err(fault("takes one name")),
        };
        let is_taken = self.is_taken();
        match &directive.text[1..] {
            test @ ("if" | "ifdef" | "ifndef") => {
                let holds = match test {
                    _ if !is_taken => false,
                    "if" => constant::condition(&self.macros.expand(rest)?).ok_or_else(|| {
                        fault("needs a constant, and a name that is no macro isn't one")
                    })?,
                    _ => self.macros.has(&name()?.text) == (test == "ifdef"),
                };
                self.open.push(Open {
                    directive,
                    is_taken: holds,
                    takes_else: Some(is_taken && !holds),
                });
            }
            "else" => {
                let open = self.open.last_mut().ok_or_else(|| fault("has no `@if`"))?;
                open.is_taken =
                    open.takes_else.take().ok_or_else(|| fault("is the second of its `@if`"))?;
            }
            "endif" => _ = self.open.pop().ok_or_else(|| fault("has no `@if`"))?,
            _ if !is_taken => {}
            "define" => self.define(directive, rest)?,
            "undef" => self.macros.forget(&name()?.text),
            "error" => return Err(fault(&format!("says: {}", super::macros::spelled(rest)))),
            "requires" => self.require(name()?)?,
            _ => return Err(fault("is no directive")),
        }
        Ok(())
    }

    fn define(&mut self, directive: &Word, rest: &[Word]) -> Result<()> {
        let Some((name, rest)) = rest.split_first().filter(|it| it.0.class == Class::Name) else {
            return Err(directive.place.fault(Kind::Macro, "needs a name"));
        };
        if !rest.first().is_some_and(|it| it.is("(") && it.is_attached) {
            let body = constant::folded(self.macros.expand(rest)?);
            self.macros.define(name.text.clone(), Macro::Plain(body));
            return Ok(());
        }
        let malformed = || name.place.fault(Kind::Macro, "needs its parameters as in `(a, b)`");
        let end = rest.iter().position(|it| it.is(")")).ok_or_else(malformed)?;
        let mut parameters = std::collections::HashMap::new();
        for parameter in rest[1..end].split(|it| it.is(",")).filter(|_| end > 1) {
            let [parameter @ Word { class: Class::Name, .. }] = parameter else {
                return Err(malformed());
            };
            if parameters.insert(parameter.text.clone(), parameters.len()).is_some() {
                return Err(parameter
                    .place
                    .fault(Kind::Macro, "is the second parameter of that name"));
            }
        }
        self.macros
            .define(name.text.clone(), Macro::with_parameters(&parameters, &rest[end + 1..]));
        Ok(())
    }

    fn require(&mut self, name: &Word) -> Result<()> {
        if !self.required.insert(name.text.clone()) {
            return Ok(());
        }
        let library = libraries::find(&name.text, self.target).ok_or_else(|| {
            name.place.fault(Kind::Macro, format!("is no library: there are {}", libraries::NAMES))
        })?;
        // The script's own macros must not reach into the library's text.
        let mut own = Macros::default();
        own.define_texts(name, library.macros.clone());
        let words = own.expand(&name.supplying(&library.text))?;
        self.supplied.extend(words.into_iter().map(|it| Word { place: name.place, ..it }));
        self.macros.define_texts(name, library.macros);
        self.macros.define_natives(library.natives);
        Ok(())
    }
}
