//! Bounds what GLSL's macros expand to, since glslang's preprocessor can't be stopped once it runs.
//!
//! Conditions are ignored, so a macro counts as its largest definition.

use super::MAX_DEPTH;
use crate::shader::tokens::{Dialect, Lexer, MAX_TOKENS, Tokens, is_word};
use rustc_hash::FxHashMap;
use std::{ops::Range, rc::Rc};

/// A number of tokens: a fixed part, and then how often each of a macro's parameters appears.
type Size = Vec<f64>;

/// One `#define`.
struct Definition {
    parameters: Option<Vec<String>>,
    body: String,
}

/// The macros of the files that have been added so far.
#[derive(Default)]
pub(in crate::shader) struct Macros {
    definitions: FxHashMap<String, Vec<Definition>>,
    /// Each file's text, without its definitions.
    files: Vec<String>,
    sizes: FxHashMap<String, Rc<Size>>,
    depth: usize,
    is_too_deep: bool,
}

impl Macros {
    /// For each file, the most tokens that it may expand to. That is infinite if its macros nest
    /// more than [`MAX_DEPTH`] deep.
    pub fn expanded_sizes<'a>(files: impl Iterator<Item = &'a str>) -> Vec<f64> {
        let mut macros = Macros::default();
        files.for_each(|text| macros.add(text));
        let files = std::mem::take(&mut macros.files);
        let size = |code: String| {
            let tokens = Tokens::new(&code, Dialect::Glsl);
            let size = macros.measure(&tokens, 0..tokens.len(), &[])[0];
            if macros.is_too_deep { f64::INFINITY } else { size }
        };
        files.into_iter().map(size).collect()
    }

    fn add(&mut self, text: &str) {
        let (text, mut code) = (text.replace("\\\r\n", "").replace("\\\n", ""), String::new());
        let (mut tokens, mut end) = (Vec::new(), 0);
        for token in Lexer(&text, Dialect::Glsl).take(MAX_TOKENS) {
            let start = token.as_ptr().addr() - text.as_ptr().addr();
            if ends_line(&text[end..start]) {
                self.add_line(&std::mem::take(&mut tokens), &mut code);
            }
            tokens.push((token, start == end));
            end = start + token.len();
        }
        self.add_line(&tokens, &mut code);
        self.files.push(code);
    }

    /// Each token comes with whether it touches the one before.
    fn add_line(&mut self, line: &[(&str, bool)], code: &mut String) {
        let join = |tokens: &[(&str, bool)]| -> String {
            tokens.iter().flat_map(|it| [it.0, " "]).collect()
        };
        let [("#", _), ("define", _), (name, _), rest @ ..] = line else {
            return code.push_str(&join(line));
        };
        let definition = match (rest.first(), rest.iter().position(|it| it.0 == ")")) {
            (Some(("(", true)), Some(end)) => {
                let names = rest[..end].iter().filter(|it| is_word(it.0));
                let parameters = Some(names.map(|it| it.0.to_owned()).collect());
                Definition { parameters, body: join(&rest[end + 1..]) }
            }
            _ => Definition { parameters: None, body: join(rest) },
        };
        self.definitions.entry((*name).to_owned()).or_default().push(definition);
    }

    fn measure(&mut self, tokens: &Tokens, range: Range<usize>, parameters: &[String]) -> Size {
        let (mut size, mut at) = (vec![0.0; 1 + parameters.len()], range.start);
        self.is_too_deep |= self.depth > MAX_DEPTH;
        self.depth += 1;
        while at < range.end && !self.is_too_deep {
            let token = tokens.get(at);
            at += 1;
            if let Some(index) = parameters.iter().position(|name| name == token) {
                size[1 + index] += 1.0;
                continue;
            }
            let Some(called) = self.size_of(token) else {
                size[0] += 1.0;
                continue;
            };
            size[0] += called[0];
            if called.len() > 1 && tokens.get(at) == "(" {
                let end = tokens.after(at);
                for times in &called[1..] {
                    let argument = at + 1..tokens.find(at + 1, &[","]).min(end);
                    at = argument.end;
                    let given = self.measure(tokens, argument, parameters);
                    // An argument is expanded even if the macro then drops it.
                    for (sum, part) in size.iter_mut().zip(given) {
                        *sum = (*sum + part * times.max(1.0)).min(1e30);
                    }
                }
                at = end;
            }
        }
        self.depth -= 1;
        size
    }

    fn size_of(&mut self, name: &str) -> Option<Rc<Size>> {
        // A macro isn't expanded within itself.
        let Some(definitions) = self.definitions.remove(name) else {
            return self.sizes.get(name).cloned();
        };
        let mut largest = vec![1.0f64];
        for definition in definitions {
            let tokens = Tokens::new(&definition.body, Dialect::Glsl);
            let parameters = definition.parameters.as_deref().unwrap_or_default();
            let mut size = self.measure(&tokens, 0..tokens.len(), parameters);
            // One that ends in the name of a macro with parameters takes that one's arguments.
            let last = self.sizes.get(tokens.before(tokens.len()));
            if let Some(last) = last.filter(|_| definition.parameters.is_none()) {
                size.extend(&last[1..]);
            }
            largest.resize(largest.len().max(size.len()), 0.0);
            largest.iter_mut().zip(size).for_each(|(most, it)| *most = most.max(it).min(1e30));
        }
        Some(self.sizes.entry(name.to_owned()).or_insert(Rc::new(largest)).clone())
    }
}

/// Whether the blanks and comments between two tokens hold a line break outside a block comment.
fn ends_line(mut gap: &str) -> bool {
    while let Some((before, comment)) = gap.split_once("/*") {
        if before.contains(['\n', '\r', '/']) {
            return true;
        }
        gap = comment.split_once("*/").map_or("", |(_, after)| after);
    }
    gap.contains(['\n', '\r'])
}
