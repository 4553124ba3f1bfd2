//! Expands macros. A macro may call itself, so each level is a `Task` on a list, and not a call of a function.

use super::word::{self, Class, Word};
use super::{Kind, Place, Result, constant};
use std::collections::HashMap;
use std::rc::Rc;

const MAX_DEPTH: usize = 1000;
/// How many words all expansions of a script may copy. A long word counts as several.
const MAX_WORK: usize = 1 << 22;
const BYTES_OF_A_WORD: usize = 16;

pub(super) enum Macro {
    Plain(Vec<Word>),
    Parameters {
        /// Each word, with the parameter that it is.
        body: Vec<(Word, Option<usize>)>,
        /// For each parameter, whether it touches `@@`, so that its argument stays as written.
        is_pasted: Vec<bool>,
    },
    Native(Native),
}

/// A macro that no text could define.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Native {
    IsConstant,
    Constant,
    Assert,
    Paste,
    Join,
    Unroll,
    Error,
    AssertWithContext,
}

#[derive(Default)]
pub(super) struct Macros {
    defined: HashMap<Rc<str>, Rc<Macro>>,
    /// Where each expansion's macro was named.
    uses: Vec<Place>,
    work: usize,
}

/// Some words that are being expanded, and what they are for.
struct Task {
    /// The next is last.
    input: Vec<Word>,
    output: Vec<Word>,
    purpose: Purpose,
}

enum Purpose {
    Line,
    /// The first argument of a call that isn't ready.
    Argument(Call),
    /// The condition of a body of the form `(c ? a : b)`: all of that body, and where its `?` and `:` are.
    Condition(Vec<Word>, [usize; 2]),
    /// What replaces a macro. That of one with parameters is folded to a constant, if it is one.
    Replacement {
        folds: bool,
    },
}

struct Call {
    name: Word,
    callee: Rc<Macro>,
    arguments: Vec<Vec<Word>>,
    /// How many are ready.
    ready: usize,
}

impl Macro {
    pub fn with_parameters(parameters: &HashMap<Rc<str>, usize>, body: &[Word]) -> Macro {
        let body =
            Vec::from_iter(body.iter().map(|it| (it.clone(), parameters.get(&it.text).copied())));
        let mut is_pasted = vec![false; parameters.len()];
        for pair in body.windows(2).filter(|pair| pair.iter().any(|it| it.0.is("@@"))) {
            pair.iter().filter_map(|it| it.1).for_each(|it| is_pasted[it] = true);
        }
        Macro::Parameters { body, is_pasted }
    }
}

impl Native {
    const ALWAYS: [(&str, Native); 3] = [
        ("is_consteval", Native::IsConstant),
        ("consteval", Native::Constant),
        ("static_assert", Native::Assert),
    ];

    pub const META: [(&str, Native); 5] = [
        ("PASTE", Native::Paste),
        ("JOIN", Native::Join),
        ("UNROLL", Native::Unroll),
        ("ERROR", Native::Error),
        ("ASSERT_CONST", Native::AssertWithContext),
    ];

    /// How many arguments it takes. A message may have commas, and so be several.
    fn arity(self) -> std::ops::RangeInclusive<usize> {
        match self {
            Native::IsConstant | Native::Constant => 1..=1,
            Native::Paste | Native::Unroll => 2..=2,
            Native::Join => 3..=3,
            Native::Error => 1..=usize::MAX,
            Native::Assert => 2..=usize::MAX,
            Native::AssertWithContext => 3..=usize::MAX,
        }
    }
}

impl Macros {
    /// No macro carries over from the last stage.
    pub fn start_stage(&mut self) {
        self.defined.clear();
        self.define_natives(&Native::ALWAYS);
    }

    pub fn define(&mut self, name: Rc<str>, definition: Macro) {
        self.defined.insert(name, Rc::new(definition));
    }

    pub fn define_natives(&mut self, natives: &[(&str, Native)]) {
        natives.iter().for_each(|&(name, native)| self.define(name.into(), Macro::Native(native)));
    }

    pub fn define_texts(&mut self, near: &Word, texts: Vec<(String, String)>) {
        for (name, text) in texts {
            self.define(name.into(), Macro::Plain(near.supplying(&text)));
        }
    }

    pub fn forget(&mut self, name: &str) {
        self.defined.remove(name);
    }

    pub fn has(&self, name: &str) -> bool {
        self.defined.contains_key(name)
    }

    /// The uses of macros that put a word in its place, innermost first.
    pub fn uses_behind(&self, place: Place) -> impl Iterator<Item = Place> {
        let outer = |it: &Place| it.expansion.map(|index| self.uses[index as usize]);
        std::iter::successors(outer(&place), outer)
    }

    pub fn expand(&mut self, line: &[Word]) -> Result<Vec<Word>> {
        let mut tasks = vec![Task::new(line.to_vec(), Purpose::Line)];
        loop {
            let depth = tasks.len();
            let task = tasks.last_mut().expect("the line's own ends the loop");
            let next = match task.input.pop() {
                Some(word) if depth > MAX_DEPTH && self.has(&word.text) => {
                    return Err(word.place.past_limit(MAX_DEPTH, "macros within macros"));
                }
                Some(word) => self.take(word, task)?,
                None => {
                    let Task { output, purpose, .. } = tasks.pop().expect("it was just there");
                    let Some(parent) = tasks.last_mut() else { return Ok(output) };
                    self.resume(purpose, output, parent)?
                }
            };
            tasks.extend(next);
        }
    }

    /// Passes a word on, or starts to expand it.
    fn take(&mut self, word: Word, task: &mut Task) -> Result<Option<Task>> {
        if word.is("defined") {
            let (name, len) = match &task.input[..] {
                [.., close, name, open] if open.is("(") && close.is(")") => (name, 3),
                [.., name] if name.class == Class::Name => (name, 1),
                _ => return Err(word.place.fault(Kind::Macro, "needs a name")),
            };
            task.output
                .push(word.replaced(Class::Number, if self.has(&name.text) { "1" } else { "0" }));
            task.input.truncate(task.input.len() - len);
            return Ok(None);
        }
        let callee = self.defined.get(&word.text).cloned();
        match callee.as_deref() {
            Some(Macro::Plain(body)) => {
                let place = self.note_use(&word);
                let body = Vec::from_iter(body.iter().map(&place));
                self.start(body, Purpose::Replacement { folds: false }, &word).map(Some)
            }
            Some(_) if task.input.last().is_some_and(|it| it.is("(")) => {
                let call = Call::new(word, callee.expect("it was matched"), &mut task.input)?;
                self.advance(call).map(Some)
            }
            _ => {
                task.output.push(word);
                Ok(None)
            }
        }
    }

    /// Goes on with whatever waited for some words to be expanded.
    fn resume(
        &mut self,
        purpose: Purpose,
        output: Vec<Word>,
        parent: &mut Task,
    ) -> Result<Option<Task>> {
        match purpose {
            Purpose::Line => unreachable!("it has no parent"),
            Purpose::Argument(mut call) => {
                call.arguments[call.ready] = output;
                call.ready += 1;
                self.advance(call).map(Some)
            }
            Purpose::Condition(body, [question, colon]) => {
                let chosen = match constant::value(&output).map(constant::Number::is_true) {
                    Some(true) => question + 1..colon,
                    Some(false) => colon + 1..body.len() - 1,
                    None => 0..body.len(),
                };
                self.start(body[chosen].to_vec(), Purpose::Replacement { folds: true }, &body[0])
                    .map(Some)
            }
            Purpose::Replacement { folds } => {
                output.first().map_or(Ok(()), |first| self.spend(&output, first))?;
                let mut output = if folds { constant::folded(output) } else { output };
                // Its last word may name a macro whose arguments follow it in the line.
                let is_called = parent.input.last().is_some_and(|it| it.is("("));
                parent.input.extend(output.pop_if(|last| is_called && self.has(&last.text)));
                parent.output.append(&mut output);
                Ok(None)
            }
        }
    }

    /// Starts on a call's next argument, or else on its body.
    fn advance(&mut self, mut call: Call) -> Result<Task> {
        if let Macro::Parameters { is_pasted, .. } = &*call.callee {
            call.ready += is_pasted[call.ready..].iter().take_while(|it| **it).count();
        }
        let name = call.name.clone();
        if let Some(argument) = call.arguments.get_mut(call.ready) {
            return self.start(std::mem::take(argument), Purpose::Argument(call), &name);
        }
        let body = match &*call.callee {
            Macro::Parameters { body, .. } => self.substitute(body, &call)?,
            &Macro::Native(native) => self.run(native, &call)?,
            Macro::Plain(_) => unreachable!("it takes no arguments"),
        };
        match conditional(&body) {
            Some(marks) => {
                self.start(body[1..marks[0]].to_vec(), Purpose::Condition(body, marks), &name)
            }
            None => self.start(body, Purpose::Replacement { folds: true }, &name),
        }
    }

    fn substitute(&mut self, body: &[(Word, Option<usize>)], call: &Call) -> Result<Vec<Word>> {
        let (place, mut words, mut joins) = (self.note_use(&call.name), Vec::new(), false);
        for (word, parameter) in body {
            let own = [place(word)];
            let new = parameter.map_or(&own[..], |it| &call.arguments[it]);
            self.spend(&own, &call.name)?;
            match word.is("@@") {
                true => {}
                false if joins => self.join(&mut words, new, &call.name)?,
                false => self.append(&mut words, new, &call.name)?,
            }
            joins = word.is("@@");
        }
        Ok(words)
    }

    fn run(&mut self, native: Native, Call { name, arguments, .. }: &Call) -> Result<Vec<Word>> {
        let (value, mut words) = (constant::value(&arguments[0]), Vec::new());
        let says =
            |parts: &[Vec<Word>]| Vec::from_iter(parts.iter().map(|it| spelled(it))).join(", ");
        let fault = |complaint: String| Err(name.place.fault(Kind::Macro, complaint));
        match native {
            Native::IsConstant => Ok(name.supplying(if value.is_some() { "1" } else { "0" })),
            Native::Constant if value.is_some() => Ok(arguments[0].clone()),
            Native::Constant => fault(format!("needs a constant, and gets `{}`", says(arguments))),
            Native::Assert | Native::AssertWithContext if value.is_some_and(|it| it.is_true()) => {
                Ok(name.supplying("1"))
            }
            Native::Assert | Native::AssertWithContext => {
                fault(format!("fails: {}", says(&arguments[1..])))
            }
            Native::Error => fault(format!("says: {}", says(arguments))),
            Native::Paste => {
                self.append(&mut words, &arguments[0], name)?;
                self.join(&mut words, &arguments[1], name).map(|()| words)
            }
            Native::Join | Native::Unroll => {
                let Some(count) = value.and_then(constant::Number::count) else {
                    return fault("needs a constant count above 0".to_owned());
                };
                let (separator, [open, close]) = match arguments.get(2) {
                    Some(operator) => (operator.clone(), ["(", ")"].map(|it| name.supplying(it))),
                    None => (name.supplying(";"), Default::default()),
                };
                (1..count)
                    .take_while(|_| !open.is_empty())
                    .try_for_each(|_| self.append(&mut words, &open, name))?;
                for index in 0..count {
                    let call = name.supplying(&format!("({index})"));
                    let [before, after] =
                        [&separator, &close].map(|it| if index > 0 { &it[..] } else { &[] });
                    self.append(&mut words, &[before, &arguments[1], &call, after].concat(), name)?;
                }
                Ok(words)
            }
        }
    }

    fn append(&mut self, words: &mut Vec<Word>, new: &[Word], user: &Word) -> Result<()> {
        self.spend(new, user).map(|()| words.extend_from_slice(new))
    }

    /// Appends, with the texts of the two words that meet joined and read again.
    fn join(&mut self, words: &mut Vec<Word>, new: &[Word], user: &Word) -> Result<()> {
        let Some((right, rest)) = new.split_first() else { return Ok(()) };
        let Some(left) = words.pop() else { return self.append(words, new, user) };
        let joined = word::split(&format!("{}{}", left.text, right.text));
        let joined = joined.iter().map(|it| left.replaced(it.class, &it.text));
        self.append(words, &Vec::from_iter(joined.chain(rest.iter().cloned())), user)
    }

    /// Returns what makes a word of the macro's body a word of this expansion.
    fn note_use(&mut self, name: &Word) -> impl Fn(&Word) -> Word + use<> {
        let (used, expansion) = (name.place, Some(self.uses.len() as u32));
        self.uses.push(used);
        move |word| {
            let place = if word.is_supplied { used } else { Place { expansion, ..word.place } };
            Word { place, ..word.clone() }
        }
    }

    fn start(&mut self, words: Vec<Word>, purpose: Purpose, user: &Word) -> Result<Task> {
        self.spend(&words, user).map(|()| Task::new(words, purpose))
    }

    fn spend(&mut self, words: &[Word], user: &Word) -> Result<()> {
        self.work +=
            words.iter().map(|it| 1 + it.text.len() / BYTES_OF_A_WORD).sum::<usize>().max(1);
        match self.work > MAX_WORK {
            true => Err(user.place.past_limit(MAX_WORK, "words copied by macros")),
            false => Ok(()),
        }
    }
}

impl Task {
    fn new(mut input: Vec<Word>, purpose: Purpose) -> Task {
        input.reverse();
        Task { input, output: Vec::new(), purpose }
    }
}

impl Call {
    /// Takes the brackets and the arguments from the input.
    fn new(name: Word, callee: Rc<Macro>, input: &mut Vec<Word>) -> Result<Call> {
        let (mut arguments, mut argument, mut depth) = (Vec::new(), Vec::new(), 0);
        input.pop();
        loop {
            let word = input
                .pop()
                .ok_or_else(|| name.place.fault(Kind::Macro, "has no `)` in its line"))?;
            match &*word.text {
                ")" if depth == 0 => break,
                "," if depth == 0 => arguments.push(std::mem::take(&mut argument)),
                text => {
                    depth += i32::from(text == "(") - i32::from(text == ")");
                    argument.push(word);
                }
            }
        }
        let arity = match &*callee {
            Macro::Parameters { is_pasted, .. } => is_pasted.len()..=is_pasted.len(),
            Macro::Native(native) => native.arity(),
            Macro::Plain(_) => 0..=0,
        };
        if *arity.start() > 0 || !arguments.is_empty() || !argument.is_empty() {
            arguments.push(argument);
        }
        if !arity.contains(&arguments.len()) {
            let complaint =
                format!("takes {} arguments, and gets {}", arity.start(), arguments.len());
            return Err(name.place.fault(Kind::Macro, complaint));
        }
        Ok(Call { name, callee, arguments, ready: 0 })
    }
}

/// Where the `?` and the `:` are, if all of these words have the form `(c ? a : b)`.
fn conditional(words: &[Word]) -> Option<[usize; 2]> {
    let [open, inner @ .., close] = words else { return None };
    let (mut depth, mut questions, mut marks) = (0u32, 0, [None; 2]);
    for (at, word) in (1..).zip(inner) {
        match &*word.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.checked_sub(1)?,
            "?" if depth == 0 => (questions, marks[0]) = (questions + 1, marks[0].or(Some(at))),
            ":" if depth == 0 && !word::is_edge_suffix(&words[at - 1..]) => {
                questions -= 1;
                marks[1] = marks[1].or((questions == 0).then_some(at));
            }
            _ => {}
        }
    }
    marks[0].zip(marks[1]).filter(|_| open.is("(") && close.is(")")).map(Into::into)
}

/// Words as a message, which is cut short if it is long.
pub(super) fn spelled(words: &[Word]) -> String {
    let spaced = words.iter().flat_map(|it| [if it.is_attached { "" } else { " " }, &it.text]);
    let printable = spaced.flat_map(str::chars).filter(|it| !it.is_control());
    printable.take(200).collect::<String>().trim_start().to_owned()
}
