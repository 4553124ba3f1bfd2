//! WGSL to naga's IR.

use super::wesl::{Linked, link};
use super::{NagaProgram, compile_error, explain, lacked_features, validate, without_mark};
use crate::Result;
use crate::capabilities::Capabilities;
use crate::components::Source;
use crate::shader::limits;
use crate::shader::tokens::{Dialect, Tokens};
use std::borrow::Cow;

/// naga quotes the lines at fault in full, which is of no use beyond this length.
const MAX_DIAGNOSTIC_BYTES: usize = 4096;

pub(super) fn compile(
    caps: &Capabilities,
    source: &Source,
    text: &str,
    path: &str,
) -> Result<NagaProgram> {
    let linked = link(source, without_mark(text), path, caps.features)?;
    let wgsl = &*linked.wgsl;
    let parsed = validate(caps, parse(&linked, path)?).map_err(|error| {
        let innermost = error.spans().last().and_then(|(span, _)| span.to_range());
        let in_full = || error.emit_to_string_with_path(wgsl, path);
        let error =
            report(&linked, in_full, explain(error.as_inner()), innermost.map(|span| span.start));
        let lacked = parse(&linked, path).ok().and_then(|it| lacked_features(caps, &it));
        lacked.map(|it| it.noting(&error.to_string())).unwrap_or(error)
    })?;
    Ok(NagaProgram {
        parsed,
        wgsl: wgsl.into(),
        left_out: linked.declared,
        unmangled: linked.unmangled,
    })
}

pub(super) fn parse(linked: &Linked, path: &str) -> Result<naga::Module> {
    let wgsl = &*linked.wgsl;
    let tokens = Tokens::new(wgsl, Dialect::Wgsl);
    limits::check_nesting(&tokens, |offset| linked.place(Some(offset)))?;
    limits::check_growth(&tokens, |offset| linked.place(Some(offset)))?;
    let mut module = naga::front::wgsl::parse_str(wgsl).map_err(|error| {
        let offset = error.location(wgsl).map(|at| at.offset as usize);
        let in_full = || error.emit_to_string_with_path(wgsl, path);
        report(linked, in_full, error.message().to_owned(), offset)
    })?;
    for entry in &mut module.entry_points {
        if let Some((_, own)) = linked.unmangled.iter().find(|(mangled, _)| *mangled == entry.name)
        {
            entry.name = own.clone();
        }
    }
    Ok(module)
}

/// naga's own diagnostic says more, but is right only about a text that linking left alone.
fn report(
    linked: &Linked,
    in_full: impl Fn() -> String,
    message: String,
    offset: Option<usize>,
) -> crate::Error {
    let in_full = matches!(linked.wgsl, Cow::Borrowed(_)).then(in_full);
    let in_full = in_full.filter(|text| text.len() <= MAX_DIAGNOSTIC_BYTES);
    compile_error(in_full.unwrap_or_else(|| linked.describe(message, offset)))
}
