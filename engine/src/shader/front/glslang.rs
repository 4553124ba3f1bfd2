//! GLSL to SPIR-V, through glslang.

use super::{compile_error, without_mark};
use crate::{Error, Result, components::Source, error::fault};
use glslang::error::GlslangError::{self, LinkError, ParseError, PreprocessError};
use glslang::include::{IncludeHandler, IncludeResult, IncludeType};
use glslang::{
    Compiler, CompilerOptions, ShaderInput, ShaderStage, SpirvVersion, Target, VulkanVersion,
};

/// Deeper than this, includes are taken to form a cycle.
const MAX_INCLUDE_DEPTH: usize = 64;
/// A file counts each time, since files that each include the next twice would never end.
const MAX_INCLUDES: usize = 65_536;

pub(super) fn compile(source: &Source, text: &str, path: &str) -> Result<Vec<u32>> {
    let modules = source.modules.values().flat_map(|it| [&*it.text, &it.path]);
    let defines = source.defines.iter().flat_map(|(name, value)| [&**name, value]);
    if modules.chain(defines).chain([text]).any(|text| text.contains('\0')) {
        return Err(fault!(Shader, "{path} has a NUL character, so it is no GLSL"));
    }
    let compiler =
        Compiler::acquire().ok_or_else(|| fault!(Unsupported, "glslang didn't start"))?;
    let target =
        Target::Vulkan { version: VulkanVersion::Vulkan1_1, spirv_version: SpirvVersion::SPIRV1_3 };
    let options = CompilerOptions { target, ..Default::default() };
    let defines: Vec<_> =
        source.defines.iter().map(|(name, value)| (&**name, Some(&**value))).collect();
    let (text, mut includes) =
        (with_includes_on(text).into(), Includes { source, count: 0, excess: None });
    let mut run = || {
        let input = ShaderInput::new(
            &text,
            ShaderStage::Compute,
            &options,
            Some(&defines),
            Some(&mut includes),
        )?;
        glslang::Shader::new(compiler, input).parse()?.compile()
    };
    let compiled = run();
    includes.excess.map_or(Ok(()), Err)?;
    compiled.map_err(|error: GlslangError| match error {
        // glslang numbers the main source, and names only those that it includes.
        PreprocessError(it) | ParseError(it) | LinkError(it) => compile_error(
            it.log.replace("ERROR: 0:", &format!("ERROR: {path}:")).replace("ERROR: ", ""),
        ),
        other => compile_error(format!("{path}: {other}")),
    })
}

/// Files written for glslc take this extension for granted. `#line` also undoes the shift that
/// glslang's line for each define would give to errors.
fn with_includes_on(text: &str) -> String {
    let mut lines: Vec<_> = text.split('\n').map(String::from).collect();
    if let Some(at) = lines.iter().position(|line| line.trim_start().starts_with("#version")) {
        let added = format!("#extension GL_GOOGLE_include_directive : enable\n#line {}", at + 2);
        lines.insert(at + 1, added);
    }
    lines.join("\n")
}

struct Includes<'a> {
    source: &'a Source,
    count: usize,
    /// glslang would say only that a file is missing.
    excess: Option<Error>,
}

impl IncludeHandler for Includes<'_> {
    fn include(
        &mut self,
        _: IncludeType,
        name: &str,
        includer: &str,
        depth: usize,
    ) -> Option<IncludeResult> {
        self.count += 1;
        if self.excess.is_none() && (depth > MAX_INCLUDE_DEPTH || self.count > MAX_INCLUDES) {
            let error = fault!(
                Limit,
                "at \"{name}\", includes are over the limit of {MAX_INCLUDE_DEPTH} deep and {MAX_INCLUDES} in all"
            );
            self.excess = Some(error.help("give each included file an `#ifndef` guard"));
        }
        let modules = &self.source.modules;
        let beside = modules.get(&Source::include_key(includer, name));
        let module = beside.or(modules.get(name)).filter(|_| self.excess.is_none())?;
        Some(IncludeResult {
            name: module.path.clone(),
            data: without_mark(&module.text).to_owned(),
        })
    }
}
