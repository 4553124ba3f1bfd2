//! Tells from WGSL's text alone which bindings can't be written.
//!
//! A pass that waits for its shader holds back the readers of whatever it might write. This narrows
//! that down before the compiler has read the shader, or when it can't, at the cost of one scan.

use super::tokens::{Dialect, Lexer};
use crate::components::{Language, Source};
use rustc_hash::FxHashMap;

/// The variables that every declaration in the source and its modules makes read-only.
pub(crate) fn read_only_bindings(source: &Source) -> Vec<String> {
    let Language::Wgsl(root) = &source.language else { return Vec::new() };
    let mut is_read_only = FxHashMap::<&str, bool>::default();
    for text in source.modules.values().map(|module| &module.text).chain([root]) {
        let mut tokens = Lexer(text, Dialect::Wgsl);
        while tokens.any(|token| token == "var") {
            if let Some((name, read_only)) = declaration(&mut tokens) {
                *is_read_only.entry(name).or_insert(true) &= read_only;
            }
        }
    }
    is_read_only.into_iter().filter(|it| it.1).map(|(name, _)| name.to_owned()).collect()
}

/// The name of what follows `var`, and whether it is read-only. Gives nothing for a local variable.
fn declaration<'a>(tokens: &mut Lexer<'a>) -> Option<(&'a str, bool)> {
    let first = tokens.next()?;
    if first == "<" {
        let space: Vec<_> = tokens.take_while(|&it| it != ">").filter(|&it| it != ",").collect();
        let is_read_only = matches!(space[..], ["uniform" | "storage"] | ["storage", "read"]);
        return Some((tokens.next()?, is_read_only));
    }
    tokens.next().filter(|&token| token == ":")?;
    let ty = tokens.next()?;
    Some((first, ty.starts_with("texture_") && !ty.starts_with("texture_storage_")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Shader;

    #[test]
    fn only_what_is_read_only_in_every_declaration_counts() {
        let shader = Shader::wgsl(
            "@group(0) @binding(0) var<uniform> camera: Camera;
            var < storage > plain: array<u32>; var<storage, read,> listed: u32;
            var picture: texture_2d<f32>; var canvas: texture_storage_2d<r32uint, write>;
            // var<uniform> commented: u32;
            /* var<uniform> nested /* */ var<uniform> still: u32; */
            var<storage, /* read> */ read_write> commented: u32;
            @if(A) var<storage, read> either: u32; var aliased: Canvas; not even WGSL",
        )
        .module("other", "@if(!A) var<storage, read_write> either: u32; var<uniform> größe: u32;");
        let mut names = read_only_bindings(&shader.0);
        names.sort();
        assert_eq!(names, ["camera", "größe", "listed", "picture", "plain"]);
    }
}
