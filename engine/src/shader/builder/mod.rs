//! Compute shaders assembled at run time.

mod binding;
mod filter;
mod glsl;
mod wgsl;

pub use binding::{Binding, ValueType};

use crate::{Result, Shader, ShaderStage, error::fault};
use binding::{Kind, storage_name};
use std::{collections::HashSet, sync::Arc};

/// Builds a WGSL or GLSL compute shader at run time. You list the bindings and parameters and
/// supply the body, and the builder writes the declarations. A compile error lists the whole
/// generated source, with line numbers.
///
/// Names are checked to be identifiers, so a name from outside your program can't inject code.
/// Helpers and bodies are inserted as they are.
///
/// ```
/// use heddle::{Binding, ShaderBuilder, ValueType::F32};
/// let shader = ShaderBuilder::wgsl("scale")
///     .workgroup_size([64, 1, 1])
///     .param("gain", F32)
///     .bind_group([Binding::buffer("src", F32), Binding::buffer_mut("dst", F32)])
///     .body("if id.x < arrayLength(&dst) { dst[id.x] = src[id.x] * params.gain; }")
///     .build()?;
/// # Ok::<(), heddle::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct ShaderBuilder {
    dialect: Dialect,
    name: String,
    workgroup_size: [u32; 3],
    extensions: Vec<String>,
    params: Vec<(String, ValueType)>,
    has_immediates: bool,
    sets: Vec<Vec<Binding>>,
    helpers: String,
    body: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Dialect {
    Wgsl,
    Glsl,
}

impl ShaderBuilder {
    /// Starts a WGSL shader. Errors refer to it by this name.
    pub fn wgsl(name: impl Into<String>) -> Self {
        ShaderBuilder {
            dialect: Dialect::Wgsl,
            name: name.into(),
            workgroup_size: [8, 8, 1],
            extensions: Vec::new(),
            params: Vec::new(),
            has_immediates: false,
            sets: Vec::new(),
            helpers: String::new(),
            body: String::new(),
        }
    }

    /// Starts a GLSL shader. Running it needs the `glslang` feature, as [`Shader::glsl`] explains.
    pub fn glsl(name: impl Into<String>) -> Self {
        ShaderBuilder { dialect: Dialect::Glsl, ..ShaderBuilder::wgsl(name) }
    }

    /// Sets the size of a workgroup. The default is 8 × 8 × 1.
    pub fn workgroup_size(self, workgroup_size: [u32; 3]) -> Self {
        ShaderBuilder { workgroup_size, ..self }
    }

    /// Adds an `enable` to WGSL, or an `#extension` to GLSL.
    pub fn enable(mut self, extension: impl Into<String>) -> Self {
        self.extensions.push(extension.into());
        self
    }

    /// Adds a field to the shader's `params`, which a pass fills from its
    /// [`Params`](crate::Params). `params` is a uniform, and comes after the bindings of the first
    /// group.
    pub fn param(mut self, name: impl Into<String>, value: ValueType) -> Self {
        self.params.push((name.into(), value));
        self
    }

    /// Declares `params` as immediates (push constants) instead of a uniform. The device needs the
    /// feature `IMMEDIATES`.
    pub fn immediates(self) -> Self {
        ShaderBuilder { has_immediates: true, ..self }
    }

    /// Adds the next group (in GLSL, set). Its bindings are numbered in order.
    pub fn bind_group(mut self, bindings: impl IntoIterator<Item = Binding>) -> Self {
        self.sets.push(bindings.into_iter().collect());
        self
    }

    /// Adds functions, constants or shared variables, which come after the declarations.
    pub fn helpers(mut self, code: impl AsRef<str>) -> Self {
        self.helpers.extend([code.as_ref(), "\n"]);
        self
    }

    /// Adds statements to the entry point. They can use `id`, the thread's position in the
    /// dispatch; `local_id`, its position in its workgroup; and `group_id`, the position of the
    /// workgroup.
    pub fn body(mut self, code: impl AsRef<str>) -> Self {
        self.body.extend([code.as_ref(), "\n"]);
        self
    }

    /// The text of the shader.
    ///
    /// # Errors
    /// If a name isn't an identifier or is used twice, a size is zero, or shaders can't write a
    /// storage texture's format.
    pub fn source(&self) -> Result<String> {
        self.check()?;
        Ok(match self.dialect {
            Dialect::Wgsl => wgsl::source(self),
            Dialect::Glsl => glsl::source(self),
        })
    }

    /// The shader, to be compiled when a pass first needs it.
    ///
    /// # Errors
    /// As for [`source`](Self::source).
    pub fn build(&self) -> Result<Shader> {
        let source: Arc<str> = self.source()?.into();
        let shader = match self.dialect {
            Dialect::Wgsl => Shader::wgsl(source.clone()),
            Dialect::Glsl => Shader::glsl(source.clone(), ShaderStage::Compute),
        };
        Ok(shader.path(&self.name).with_listing(source))
    }

    /// The GLSL shader, to go to the driver without checks.
    ///
    /// # Errors
    /// As for [`source`](Self::source), and if it is WGSL.
    ///
    /// # Safety
    /// As for [`Shader::glslang`].
    #[cfg(feature = "glslang")]
    pub unsafe fn build_glslang(&self) -> Result<Shader> {
        if self.dialect != Dialect::Glsl {
            return Err(fault!(Shader, "`{}` is WGSL, which glslang can't read", self.name));
        }
        let source: Arc<str> = self.source()?.into();
        // SAFETY: the caller vouches for the code.
        let shader = unsafe { Shader::glslang(source.clone()) };
        Ok(shader.path(&self.name).with_listing(source))
    }

    fn all_bindings(&self) -> impl Iterator<Item = &Binding> {
        self.sets.iter().flatten()
    }

    /// Each with its set and its binding.
    fn numbered_bindings(&self) -> impl Iterator<Item = (usize, usize, &Binding)> {
        self.sets.iter().enumerate().flat_map(|(set, bindings)| {
            bindings.iter().enumerate().map(move |(binding, it)| (set, binding, it))
        })
    }

    fn params_binding(&self) -> usize {
        self.sets.first().map_or(0, Vec::len)
    }

    fn check(&self) -> Result<()> {
        [&self.name].into_iter().chain(&self.extensions).try_for_each(|it| check_identifier(it))?;
        self.check_scope(self.params.iter().map(|(name, _)| name.as_str()))?;
        let generated = ["params", "Params", "main", "id", "local_id", "group_id"];
        self.check_scope(self.all_bindings().map(|it| it.name.as_str()).chain(generated))?;
        if self.workgroup_size.contains(&0) {
            return Err(fault!(
                Size,
                "the workgroup size {:?} has no threads",
                self.workgroup_size
            ));
        }
        self.all_bindings().try_for_each(|Binding { name, kind, len }| match (*kind, len) {
            (_, Some(0)) => Err(fault!(Size, "`{name}` is an array of no elements")),
            (Kind::StorageTexture(format), _) if storage_name(format).is_none() => {
                Err(fault!(Binding, "`{name}` is {format:?}, which shaders can't write"))
            }
            _ => Ok(()),
        })
    }

    fn check_scope<'a>(&self, names: impl Iterator<Item = &'a str>) -> Result<()> {
        let mut seen = HashSet::new();
        for name in names {
            check_identifier(name)?;
            let is_reserved = match self.dialect {
                Dialect::Wgsl => naga::keywords::wgsl::RESERVED.contains(&name),
                Dialect::Glsl => name.starts_with("gl_"),
            };
            if is_reserved || !seen.insert(name) {
                return Err(fault!(
                    Shader,
                    "the name `{name}` is already taken in `{}`",
                    self.name
                ));
            }
        }
        Ok(())
    }
}

fn check_identifier(name: &str) -> Result<()> {
    let is_valid = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
        && name != "_"
        && !name.contains("__");
    is_valid.then_some(()).ok_or_else(|| {
        fault!(Shader, "the name {name:?} is not an identifier")
            .help("use ASCII letters, digits and single underscores, and don't start with a digit")
    })
}
