//! Copies the items in use into one text, and traces a place in it back to the user's file.

use super::link::{Declaration, Linker, ROOT};
use crate::shader::tokens::{excerpt, is_word};
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;

/// A shader as plain WGSL.
pub(in crate::shader::front) struct Linked<'a> {
    /// It is borrowed if the shader was plain already.
    pub wgsl: Cow<'a, str>,
    /// The variables and constants of the modules that it uses, under any flags.
    pub declared: Vec<String>,
    /// The names that linking changed, each with the user's own, and the longest first.
    pub unmangled: Vec<(String, String)>,
    /// Each module's file and text.
    files: Vec<(&'a str, &'a str)>,
    /// For each token of `wgsl`: its offset, its module, and its offset there.
    origins: Vec<(usize, usize, usize)>,
}

impl Linked<'_> {
    /// A message about an offset in `wgsl`, with the user's own names, file and line.
    pub fn describe(&self, message: String, offset: Option<usize>) -> String {
        let unmangle = |message: String, (mangled, own): &(String, String)| {
            if message.contains(mangled) { message.replace(mangled, own) } else { message }
        };
        format!("{}\n{}", self.unmangled.iter().fold(message, unmangle), self.place(offset))
    }

    pub fn place(&self, offset: Option<usize>) -> String {
        let Some(offset) = offset else { return format!("  in {}", self.files[ROOT].0) };
        let before = &self.origins[..self.origins.partition_point(|origin| origin.0 <= offset)];
        let (module, offset) = before.last().map_or((ROOT, offset), |it| (it.1, it.2));
        excerpt(self.files[module].0, self.files[module].1, offset)
    }
}

impl<'a> Linker<'a> {
    pub(super) fn write(self) -> Linked<'a> {
        let files: Vec<_> = self.modules.iter().map(|it| (it.file, it.tokens.text)).collect();
        let (mut wgsl, mut origins) = (String::new(), Vec::new());
        if !self.has_edits {
            let (declared, unmangled) = Default::default();
            return Linked { wgsl: files[ROOT].1.into(), declared, unmangled, files, origins };
        }
        let mangled = self.mangled_names();
        let name_of = |it: Declaration<'a>| mangled.get(&it).map_or(it.1, String::as_str);
        let mut items: Vec<_> = self.used.iter().collect();
        items.sort_by_key(|&(&(module, item), _)| {
            let module = &self.modules[module];
            !module.outline.items[item].is_directive(&module.tokens)
        });
        for (&(index, item), references) in items {
            let module = &self.modules[index];
            let (tokens, item) = (&module.tokens, &module.outline.items[item]);
            let (mut at, mut references) = (item.tokens.start, references.iter().peekable());
            while at < item.tokens.end {
                wgsl += if tokens.is_joined(at) { "" } else { " " };
                origins.push((wgsl.len(), index, tokens.offset(at)));
                let (text, next) = match references.next_if(|(range, _)| range.start == at) {
                    Some((range, declaration)) => (name_of(*declaration), range.end),
                    None if item.name == Some(at) => (name_of((index, tokens.get(at))), at + 1),
                    None => (tokens.get(at), at + 1),
                };
                wgsl += text;
                at = next;
            }
            wgsl += "\n";
        }
        let mut unmangled: Vec<_> =
            mangled.into_iter().map(|((_, own), mangled)| (mangled, own.to_owned())).collect();
        unmangled.sort_by_key(|(mangled, _)| std::cmp::Reverse(mangled.len()));
        Linked { wgsl: wgsl.into(), declared: self.declared, unmangled, files, origins }
    }

    /// New names, made from their paths, for the declarations in use that can't keep their own.
    fn mangled_names(&self) -> FxHashMap<Declaration<'a>, String> {
        let tokens = self.modules.iter().map(|module| &module.tokens);
        let words = tokens.flat_map(|tokens| (0..tokens.len()).map(|at| tokens.get(at)));
        let mut taken: FxHashSet<Cow<str>> =
            words.filter(|it| is_word(it)).map(Cow::from).collect();
        let mut names = FxHashMap::default();
        for &(index, item) in self.used.keys() {
            let module = &self.modules[index];
            let name = module.outline.items[item].name.map(|at| module.tokens.get(at));
            let Some(name) = name.filter(|it| index != ROOT || self.displaced.contains(it)) else {
                continue;
            };
            names.entry((index, name)).or_insert_with(|| {
                let parts = module.path.iter().map(String::as_str).chain([name]);
                let mut mangled = parts.map(escape).collect::<Vec<_>>().join("_");
                while !taken.insert(mangled.clone().into()) {
                    mangled += "_";
                }
                mangled
            });
        }
        names
    }
}

/// WESL's way to keep the parts of a path apart.
fn escape(part: &str) -> String {
    match part.matches('_').count() {
        0 => part.to_owned(),
        underscores => format!("_{underscores}{part}"),
    }
}
