//! The files of a GLSL shader, as glslang sees them.
//!
//! glslang knows each file by its number, so no character of a path needs quoting.

use super::without_mark;
use crate::components::Source;
use crate::shader::limits::{MAX_DEPTH, Macros};
use crate::shader::tokens::{Dialect, Lexer, MAX_TOKENS};
use crate::{Error, Result, error::fault};

/// Deeper than this, includes are taken to form a cycle.
const MAX_INCLUDE_DEPTH: usize = 64;
/// A file counts each time, since files that each include the next twice would never end.
const MAX_INCLUDES: usize = 65_536;
/// The most tokens that includes and macros may come to. It is above the limit on the
/// preprocessor's output, since it counts the text that conditions leave out.
const MAX_EXPANSION: f64 = (4 * MAX_TOKENS) as f64;

/// One shader's files, and what has been included so far.
pub(super) struct Files<'a> {
    source: &'a Source,
    /// Each file's path. The shader's own is first, and then those of its modules, in order.
    pub paths: Vec<String>,
    main: String,
    /// The most tokens that each file may expand to.
    sizes: Vec<f64>,
    includes: usize,
    expansion: f64,
    /// glslang would say only that a file is missing.
    excess: Option<Error>,
}

impl<'a> Files<'a> {
    pub fn new(source: &'a Source, text: &str, path: &str) -> Result<Self> {
        let main = with_prelude(without_mark(text), source);
        let texts = || [&*main].into_iter().chain(source.modules.values().map(|it| &*it.text));
        if texts().any(|text| text.contains('\0')) {
            return Err(fault!(Shader, "{path} has a NUL character, so it is no GLSL"));
        }
        let sizes = Macros::expanded_sizes(texts());
        let paths = [path].into_iter().chain(source.modules.values().map(|it| &*it.path));
        let paths = paths.map(str::to_owned).collect();
        let mut files =
            Files { source, paths, main, sizes, includes: 0, expansion: 0.0, excess: None };
        files.count(0);
        files.check().map(|()| files)
    }

    pub fn main(&self) -> &str {
        &self.main
    }

    /// Fails if an include went over a limit.
    pub fn check(&self) -> Result<()> {
        self.excess.clone().map_or(Ok(()), Err)
    }

    /// The number and the text of the file that `includer` means by `name`.
    pub fn include(
        &mut self,
        name: &str,
        includer: &str,
        depth: usize,
    ) -> Option<(String, String)> {
        self.includes += 1;
        if self.excess.is_none() && (depth > MAX_INCLUDE_DEPTH || self.includes > MAX_INCLUDES) {
            let error = fault!(
                Limit,
                "at \"{name}\", includes are over the limit of {MAX_INCLUDE_DEPTH} deep and {MAX_INCLUDES} in all"
            );
            self.excess = Some(error.help("give each included file an `#ifndef` guard"));
        }
        let (modules, beside) =
            (&self.source.modules, Source::include_key(self.path(includer), name));
        let (_, module) = modules.get_key_value(&beside).or(modules.get_key_value(name))?;
        // Modules with one path are one file, which `#pragma once` tells by its number.
        let number = 1 + modules.values().position(|it| it.path == module.path)?;
        self.count(number);
        self.excess.is_none().then(|| (number.to_string(), without_mark(&module.text).to_owned()))
    }

    fn count(&mut self, file: usize) {
        self.expansion += self.sizes[file];
        if self.excess.is_none() && self.expansion > MAX_EXPANSION {
            self.excess = Some(fault!(
                Limit,
                "in {}, macros and includes are over the limit of {MAX_DEPTH} deep and {MAX_EXPANSION} tokens in all",
                self.paths[file]
            ));
        }
    }

    /// The path of the file that glslang calls `name`. A `#line` may have given it any name.
    fn path<'b>(&'b self, name: &'b str) -> &'b str {
        path_of(&self.paths, name)
    }

    /// glslang's messages, with paths for the numbers of files.
    pub fn describe_log(&self, log: &str) -> String {
        let describe = |line: &str| {
            let line = line.trim_start_matches("ERROR: ");
            match line.split_once(':') {
                Some((file, rest)) => format!("{}:{rest}", self.path(file)),
                None => line.to_owned(),
            }
        };
        let lines = log.lines().filter(|line| !line.starts_with("WARNING: "));
        let text = lines.map(describe).collect::<Vec<_>>().join("\n");
        if text.starts_with("Linking") { format!("{}: {text}", self.paths[0]) } else { text }
    }

    /// The file and line at which this much of the preprocessor's output ends.
    pub fn place_in_output(&self, output: &str) -> String {
        let (mut file, mut number) = ("0", 0);
        for line in output.split('\n') {
            number += 1;
            let mut words = line.split_whitespace();
            if let (Some("#line"), Some(Ok(next))) = (words.next(), words.next().map(str::parse)) {
                number = i64::saturating_sub(next, 1);
                file = words.next().map_or(file, |name| name.trim_matches('"'));
            }
        }
        format!("  ┌─ {}:{number}", self.path(file))
    }
}

pub(in crate::shader) fn path_of<'a>(paths: &'a [String], name: &'a str) -> &'a str {
    let number = if name.is_empty() { Some(0) } else { name.parse().ok() };
    number.and_then(|number: usize| paths.get(number)).map_or(name, String::as_str)
}

/// Adds the defines after `#version`, which is 450 if there is none. Files written for glslc take
/// includes for granted, and those written for wgpu take textures without samplers for granted.
fn with_prelude(text: &str, source: &Source) -> String {
    let mut lexer = Lexer(text, Dialect::Glsl);
    let has_version = (lexer.next(), lexer.next()) == (Some("#"), Some("version"));
    // The line ends after its last token, since a comment that starts on it may go on.
    let is_on_line = |token: &&str| token.starts_with(|it: char| it.is_ascii_digit());
    let mut rest = text;
    if has_version && lexer.next().filter(is_on_line).is_some() {
        rest = lexer.0;
        if matches!(lexer.next(), Some("core" | "es" | "compatibility")) {
            rest = lexer.0;
        }
    }
    let version = &text[..text.len() - rest.len()];
    let mut whole = if has_version { version } else { "#version 450" }.to_owned();
    whole += "\n#extension GL_GOOGLE_include_directive : enable";
    whole += "\n#extension GL_EXT_samplerless_texture_functions : enable";
    for (name, value) in &source.defines {
        whole += &format!("\n#define {name} {}", value.replace(['\n', '\r'], " "));
    }
    format!("{whole}\n#line {} \"0\"\n{rest}", version.matches('\n').count() + 1)
}
