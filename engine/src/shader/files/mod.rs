//! Shaders from files. Nothing else in the engine reads a shader's file.

mod imports;
mod includes;
mod reader;

use crate::{Result, Shader, ShaderStage, error::fault};
use reader::Reader;
use std::path::Path;

impl Shader {
    /// Reads a shader from a file, along with every file that it could import or include under any
    /// flags. The extension chooses the language:
    ///
    /// - `wgsl` and `wesl` are read as [`wgsl`](Self::wgsl). The module `package::a::b` is the
    ///   file `a/b.wesl`, or else `a/b.wgsl`, in the shader's folder.
    /// - `comp`, `vert` and `frag` are read as [`glsl`](Self::glsl). An `#include` is looked for
    ///   beside the file that contains it, and then beside the shader.
    ///
    /// An import with no file is an error only if the shader needs it when it is compiled. Such an
    /// import may therefore be behind a flag that is off, or be supplied with
    /// [`module`](Self::module).
    ///
    /// # Errors
    /// - The file is missing or empty, or has another extension.
    /// - The file or one of its imports can't be read, or isn't UTF-8.
    /// - There are more than 1,024 files, or more than 64 MiB in all.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        load(path.as_ref(), &mut |_| ())
    }

    /// Like [`load`](Self::load), but also reads SPIR-V (`spv`) and Halide's containers
    /// (`halide`). A binary file with another extension is recognized by its contents.
    ///
    /// Files that end in `comp` or `glsl` are GLSL compute shaders. If one uses something that
    /// can't be given bounds checks, it runs without them, on Vulkan. With `load`, it would be
    /// refused.
    ///
    /// # Errors
    /// As for [`load`](Self::load).
    ///
    /// # Safety
    /// As for [`spirv`](Self::spirv), unless the file is WGSL.
    pub unsafe fn load_foreign(path: impl AsRef<Path>) -> Result<Self> {
        // SAFETY: the caller vouches for the file.
        unsafe { load_foreign(path.as_ref(), &mut |_| ()) }
    }
}

/// `before_reading` is given each path that the result depends on, whether or not a file is there.
pub(crate) fn load(path: &Path, before_reading: &mut dyn FnMut(&Path)) -> Result<Shader> {
    let mut reader = Reader::new(before_reading);
    let shader = match extension(path).as_str() {
        "wgsl" | "wesl" => {
            let text = reader.root_text(path)?;
            imports::add(Shader::wgsl(text.clone()), &text, path, &mut reader)?
        }
        extension @ ("comp" | "vert" | "frag") => {
            let stage = match extension {
                "comp" => ShaderStage::Compute,
                "vert" => ShaderStage::Vertex,
                _ => ShaderStage::Fragment,
            };
            let text = reader.root_text(path)?;
            includes::add(Shader::glsl(text.clone(), stage), &text, path, &mut reader)?
        }
        "spv" | "halide" => {
            let error = fault!(Shader, "{} is a binary that can't be checked", path.display());
            return Err(error.help("if you trust it, use `load_foreign`"));
        }
        _ => {
            let error = fault!(Shader, "the language of {} is unknown", path.display());
            return Err(error.help("name it .wgsl or .wesl, or .comp, .vert or .frag for GLSL"));
        }
    };
    Ok(shader.path(path.display().to_string()))
}

/// # Safety
/// As for [`Shader::load_foreign`], if the shader is ever run.
pub(crate) unsafe fn load_foreign(
    path: &Path,
    before_reading: &mut dyn FnMut(&Path),
) -> Result<Shader> {
    let mut reader = Reader::new(before_reading);
    let shader = match extension(path).as_str() {
        "comp" | "glsl" => {
            let text = reader.root_text(path)?;
            // SAFETY: the caller vouches for the file.
            let shader = unsafe { Shader::trusted_glsl(text.clone()) };
            includes::add(shader, &text, path, &mut reader)?
        }
        "wgsl" | "wesl" | "vert" | "frag" => return load(path, before_reading),
        extension => {
            let (bytes, magic) = (reader.root(path)?, spirv::MAGIC_NUMBER);
            let has_magic =
                [magic.to_le_bytes(), magic.to_be_bytes()].iter().any(|it| bytes.starts_with(it));
            if extension == "spv" || has_magic {
                // SAFETY: the caller vouches for the file.
                unsafe { Shader::spirv(bytes) }
            } else if extension == "halide" || bytes.contains(&0) {
                // SAFETY: the caller vouches for the file.
                unsafe { Shader::halide(bytes) }
            } else {
                return load(path, before_reading);
            }
        }
    };
    Ok(shader.path(path.display().to_string()))
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
