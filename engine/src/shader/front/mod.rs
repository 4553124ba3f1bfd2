//! The front ends: from a shader's source to naga's IR, or to SPIR-V that naga never sees.

#[cfg(feature = "glslang")]
mod glslang;
mod locate;
mod wesl;

use super::spirv::Binary;
use super::{Parsed, halide};
use crate::compile::Target;
use crate::components::{Language, Source};
use crate::{Error, Result, error::fault};
use naga::valid::{ValidationError, ValidationFlags};
use std::sync::Arc;

pub(super) enum Program {
    Naga(Box<NagaProgram>),
    Spirv(Vec<Binary>),
}

pub(super) struct NagaProgram {
    pub parsed: Parsed,
    /// The plain WGSL that it was parsed from, if it was.
    pub wgsl: Option<Arc<str>>,
    /// What it declares only under other flags, or in parts of imports that it doesn't use.
    pub left_out: Vec<String>,
    /// The names that linking changed, each with the user's own.
    pub unmangled: Vec<(String, String)>,
}

pub(super) fn parse(target: &Target, source: &Source, path: &str) -> Result<Program> {
    translate(target, source, path).map_err(|error| {
        let Some(listing) = &source.listing else { return error };
        let numbered: String = (1..)
            .zip(listing.lines())
            .map(|(number, line)| format!("\n{number:5} │ {line}"))
            .collect();
        error.noting(&format!("this is the source that was generated:{numbered}"))
    })
}

fn translate(target: &Target, source: &Source, path: &str) -> Result<Program> {
    let plain = |module, text: &str, wgsl| {
        let parsed = validate(target, module)
            .map_err(|error| compile_error(error.emit_to_string_with_path(text, path)))?;
        Ok(Program::Naga(Box::new(NagaProgram {
            parsed,
            wgsl,
            left_out: Vec::new(),
            unmangled: Vec::new(),
        })))
    };
    let malformed = |why: String| fault!(Shader, "{path} can't be read: {why}");
    match &source.language {
        Language::Wgsl(text) if ["::", "@if"].iter().any(|mark| text.contains(mark)) => {
            wesl::link(target, source, without_mark(text), path).map(Box::new).map(Program::Naga)
        }
        Language::Wgsl(text) => {
            let text = without_mark(text);
            let module = naga::front::wgsl::parse_str(text)
                .map_err(|error| compile_error(error.emit_to_string_with_path(text, path)))?;
            plain(module, text, Some(text.into()))
        }
        &Language::Glsl(ref text, stage) => {
            let (text, defines) =
                (without_mark(text), source.defines.clone().into_iter().collect());
            let module = naga::front::glsl::Frontend::default()
                .parse(&naga::front::glsl::Options { stage, defines }, text);
            let module = module.map_err(|error| {
                let error = compile_error(error.emit_to_string_with_path(text, path));
                match text.contains("#include") {
                    true => error.help("`#include` needs the `glslang` feature"),
                    false => error,
                }
            })?;
            plain(name_blocks(module), text, None)
        }
        #[cfg(feature = "glslang")]
        Language::Glslang(text) => {
            let words = glslang::compile(source, without_mark(text), path)?;
            Ok(Program::Spirv(vec![Binary::from_words(&words).map_err(malformed)?]))
        }
        Language::Spirv(bytes) => {
            Ok(Program::Spirv(vec![Binary::from_bytes(bytes).map_err(malformed)?]))
        }
        Language::Halide(bytes) => {
            let kernels = halide::parse(bytes).map_err(malformed)?;
            kernels
                .into_iter()
                .map(Binary::from_halide)
                .collect::<Result<_, _>>()
                .map(Program::Spirv)
                .map_err(malformed)
        }
    }
}

pub(super) fn validate(
    target: &Target,
    module: naga::Module,
) -> Result<Parsed, Box<naga::WithSpan<ValidationError>>> {
    let info = wgpu_naga_bridge::create_validator(
        target.features,
        target.downlevel,
        ValidationFlags::all(),
    )
    .validate(&module)?;
    Ok(Parsed { module, info })
}

/// An error and all of its causes, on one line.
pub(super) fn explain(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

fn compile_error(diagnostic: String) -> Error {
    fault!(
        Shader,
        "the shader doesn't compile: {}",
        diagnostic.trim_start_matches("error: ").trim_end()
    )
}

/// Editors on Windows start files with a byte-order mark, which neither language allows for.
fn without_mark(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// A GLSL block without an instance name goes by its only member's name, or else by its own.
fn name_blocks(mut module: naga::Module) -> naga::Module {
    for (_, global) in module.global_variables.iter_mut().filter(|(_, it)| it.name.is_none()) {
        let block = &module.types[global.ty];
        global.name = match &block.inner {
            naga::TypeInner::Struct { members, .. } if members.len() == 1 => {
                members[0].name.clone()
            }
            _ => block.name.clone(),
        };
    }
    module
}
