//! The imports and the declarations of one module.

use super::Fault;
use super::conditions::{after_attributes, attributes, end_of_node};
use crate::shader::tokens::{Tokens, is_word};
use std::ops::Range;

/// A module's place: `package` or another package's name, and then the modules down to it.
pub(super) type ModulePath = Vec<String>;

/// What a module holds at its top level.
#[derive(Default)]
pub(super) struct Outline<'a> {
    pub imports: Vec<Import<'a>>,
    pub items: Vec<Item>,
}

/// One name that an `import` brings in.
pub(super) struct Import<'a> {
    pub known_as: &'a str,
    /// As it is written, ending in the name of a declaration or a module.
    pub path: Vec<&'a str>,
    pub is_published: bool,
    /// The position of its last token.
    pub at: usize,
}

/// A directive, a declaration or an assertion, or text that is none of them.
pub(super) struct Item {
    pub tokens: Range<usize>,
    /// The position of the first token after its attributes.
    pub keyword: usize,
    /// The position of the name that it declares.
    pub name: Option<usize>,
}

impl Item {
    pub fn is_directive(&self, tokens: &Tokens) -> bool {
        matches!(tokens.get(self.keyword), "enable" | "requires" | "diagnostic")
    }
}

impl<'a> Outline<'a> {
    /// Only imports can be at fault. The compiler reports everything else.
    pub fn of(tokens: &Tokens<'a>) -> Result<Self, Fault> {
        let (mut outline, mut start) = (Outline::default(), 0);
        while start < tokens.len() {
            let keyword = after_attributes(tokens, start);
            if keyword > start && tokens.get(keyword) == "{" {
                // A group of declarations, whose condition has not been applied.
                start = keyword + 1;
                continue;
            }
            let end = end_of_node(tokens, keyword).max(start + 1);
            if tokens.get(keyword) == "import" {
                let is_published =
                    attributes(tokens, start).any(|at| tokens.get(at + 1) == "publish");
                outline.add_imports(tokens, keyword + 1, is_published)?;
            } else {
                let name = declared_name(tokens, keyword);
                outline.items.push(Item { tokens: start..end, keyword, name });
            }
            start = end;
        }
        Ok(outline)
    }

    fn add_imports(
        &mut self,
        tokens: &Tokens<'a>,
        mut at: usize,
        is_published: bool,
    ) -> Result<(), Fault> {
        let unexpected = |at| {
            Err(Fault { at, message: format!("unexpected `{}` in an import", tokens.get(at)) })
        };
        // The length that the path had at each `{` that is open.
        let (mut path, mut open) = (Vec::new(), Vec::new());
        loop {
            match (tokens.get(at), tokens.get(at + 1)) {
                ("{", _) => {
                    open.push(path.len());
                    at += 1;
                    continue;
                }
                (word, _) if !is_word(word) => return unexpected(at),
                (word, "::") => {
                    path.push(word);
                    at += 2;
                    continue;
                }
                (word, next) => {
                    path.push(word);
                    at += if next == "as" { 2 } else { 0 };
                }
            }
            let known_as = tokens.get(at);
            if !is_word(known_as) {
                return unexpected(at);
            }
            self.imports.push(Import { known_as, path: path.clone(), is_published, at });
            at += 1;
            loop {
                match (tokens.get(at), tokens.get(at + 1), open.last()) {
                    (";", _, None) => return Ok(()),
                    (",", "}", Some(_)) => {}
                    ("}", _, Some(_)) => drop(open.pop()),
                    (",", _, Some(&len)) => break path.truncate(len),
                    _ => return unexpected(at),
                }
                at += 1;
            }
            at += 1;
        }
    }
}

/// The position of the name that the keyword here declares, if it declares one.
pub(super) fn declared_name(tokens: &Tokens, keyword: usize) -> Option<usize> {
    let name = match (tokens.get(keyword), tokens.get(keyword + 1)) {
        ("var", "<") => tokens.find(keyword, &[">", ";"]) + 1,
        ("var" | "let" | "const" | "override" | "alias" | "struct" | "fn", _) => keyword + 1,
        _ => return None,
    };
    is_word(tokens.get(name)).then_some(name)
}

/// The module that `path` means when module `own` names it.
pub(super) fn absolute(own: &[String], path: &[&str]) -> ModulePath {
    let supers = path.iter().take_while(|&&part| part == "super").count();
    let (kept, skipped) = match path.first() {
        Some(&"package") => (1, 1),
        Some(&"self") => (own.len(), 1),
        Some(&"super") => (own.len().saturating_sub(supers).max(1), supers),
        _ => (0, 0),
    };
    own[..kept].iter().cloned().chain(path[skipped..].iter().map(|&it| it.to_owned())).collect()
}
