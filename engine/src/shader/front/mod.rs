//! The front ends: from a shader's source to naga's IR, or to SPIR-V.

#[cfg(glslang)]
mod glslang;
#[cfg(glslang)]
mod includes;
mod wesl;
mod wgsl;

#[cfg(glslang)]
pub(super) use includes::path_of;
pub(crate) use wesl::modules_named;

use super::spirv::Binary;
use super::{Parsed, halide};
use crate::capabilities::Capabilities;
use crate::components::{Language, Source};
use crate::error::fault;
use crate::{Error, Result};
use naga::valid::{ValidationError, ValidationFlags, Validator};
use std::sync::Arc;

pub(super) enum Program {
    Naga(Box<NagaProgram>),
    Spirv(Vec<Binary>),
    #[cfg(glslang)]
    Glsl(Box<GlslProgram>),
}

/// GLSL as glslang compiled it. It is translated to naga's IR once its constants are set.
#[cfg(glslang)]
pub(super) struct GlslProgram {
    pub binary: Binary,
    /// The paths of the files that the binary's lines name by number.
    pub paths: Vec<String>,
    /// Whether the binary may go to the driver as it is.
    pub is_trusted: bool,
}

pub(super) struct NagaProgram {
    pub parsed: Parsed,
    /// The plain WGSL that it was parsed from.
    pub wgsl: Arc<str>,
    /// What it declares only under other flags, or in parts of imports that it doesn't use.
    pub left_out: Vec<String>,
    /// The names that linking changed, each with the user's own.
    pub unmangled: Vec<(String, String)>,
}

pub(super) fn parse(caps: &Capabilities, source: &Source, path: &str) -> Result<Program> {
    translate(caps, source, path).map_err(|error| {
        let Some(listing) = &source.listing else { return error };
        let numbered: String = (1..)
            .zip(listing.lines())
            .map(|(number, line)| format!("\n{number:5} │ {line}"))
            .collect();
        error.noting(&format!("this is the source that was generated:{numbered}"))
    })
}

fn translate(caps: &Capabilities, source: &Source, path: &str) -> Result<Program> {
    let malformed = |why: String| fault!(Shader, "{path} can't be read: {why}");
    match &source.language {
        Language::Wgsl(text) => {
            wgsl::compile(caps, source, text, path).map(Box::new).map(Program::Naga)
        }
        #[cfg(glslang)]
        &Language::Glsl { ref text, stage, is_trusted } => {
            let mut files = includes::Files::new(source, text, path)?;
            let words = glslang::compile(&mut files, stage)?;
            let binary = Binary::from_words(&words).map_err(malformed)?.for_stage(stage);
            Ok(Program::Glsl(Box::new(GlslProgram { binary, paths: files.paths, is_trusted })))
        }
        #[cfg(not(glslang))]
        Language::Glsl { .. } if cfg!(target_family = "wasm") => {
            Err(fault!(Unsupported, "{path} is GLSL, and glslang isn't built for WebAssembly"))
        }
        #[cfg(not(glslang))]
        Language::Glsl { .. } => Err(fault!(
            Unsupported,
            "{path} is GLSL, which needs the `glslang` feature"
        )
        .help(
            "add `features = [\"glslang\"]` to the dependency on heddle; it needs a C++ compiler",
        )),
        Language::Spirv(bytes) => {
            Ok(Program::Spirv(Binary::from_bytes(bytes).map_err(malformed)?.by_stage()))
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
    caps: &Capabilities,
    module: naga::Module,
) -> Result<Parsed, Box<naga::WithSpan<ValidationError>>> {
    let info =
        wgpu_naga_bridge::create_validator(caps.features, caps.downlevel, ValidationFlags::all())
            .validate(&module)?;
    Ok(Parsed { module, info })
}

/// The error for a module that would be valid on a device with more features.
pub(super) fn lacked_features(caps: &Capabilities, module: &naga::Module) -> Option<Error> {
    let allowed =
        |features| wgpu_naga_bridge::features_to_naga_capabilities(features, caps.downlevel);
    let is_valid = |features| {
        Validator::new(ValidationFlags::all(), allowed(features)).validate(module).is_ok()
    };
    let mut needed = Some(wgpu::Features::all()).filter(|&all| is_valid(all))?;
    // Of two that would do, such as `SUBGROUP` and `SUBGROUP_VERTEX`, the plainer comes first and is kept.
    for feature in Vec::from_iter((needed - caps.features).iter()).into_iter().rev() {
        if allowed(needed - feature) == allowed(needed) || is_valid(needed - feature) {
            needed.remove(feature);
        }
    }
    let names = Vec::from_iter((needed - caps.features).iter_names().map(|it| it.0));
    (!names.is_empty()).then(|| {
        fault!(Unsupported, "the shader needs {}, which this device lacks", names.join(" and "))
    })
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
