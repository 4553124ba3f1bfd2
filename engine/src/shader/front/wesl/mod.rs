//! Links WGSL that has [WESL](https://wesl-lang.dev)'s imports and `@if` into plain WGSL.
//!
//! The linker only drops tokens and replaces names. It never reads a number or an expression, so
//! naga alone decides what they mean, and plain WGSL comes out as it went in.

mod conditions;
mod link;
mod outline;
mod references;
#[cfg(test)]
mod tests;
mod write;

pub(super) use link::link;
pub(super) use write::Linked;

use crate::shader::tokens::{Dialect, Tokens, is_word};
use outline::{Outline, absolute};

/// A mistake in a module, at one of its tokens.
struct Fault {
    at: usize,
    message: String,
}

/// Every module that the text of module `own` may take something from, under any flags. A module
/// goes by its path, which starts with its package's name.
pub(crate) fn modules_named(text: &str, own: &[String]) -> Vec<Vec<String>> {
    let tokens = Tokens::new(text, Dialect::Wgsl);
    // The linker reports an import that is at fault.
    let Ok(Outline { imports, items }) = Outline::of(&tokens) else { return Vec::new() };
    let mut paths: Vec<_> = imports.iter().map(|import| import.path.clone()).collect();
    for at in items.into_iter().flat_map(|item| item.tokens) {
        if is_word(tokens.get(at)) && tokens.get(at + 1) == "::" && tokens.before(at) != "::" {
            let path = references::words(&tokens, at..references::end_of_path(&tokens, at));
            // Under different flags, one name may stand for several modules.
            let meant = imports.iter().filter(|import| import.known_as == path[0]);
            paths.extend(meant.map(|import| [&import.path, &path[1..]].concat()));
            paths.push(path);
        }
    }
    paths.iter().map(|path| absolute(own, &path[..path.len() - 1])).collect()
}
