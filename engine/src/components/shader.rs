use bevy_ecs::component::Component;
use std::{collections::BTreeMap, sync::Arc};

/// A shader's source. Entities with equal shaders share their pipelines.
///
/// Inserting another over it reloads it. The old one keeps running until the new one is ready, and
/// for as long as the new one is at fault.
///
/// ```
/// let shader = heddle::Shader::wgsl("
///     import package::noise::hash;
///     @group(0) @binding(0) var<storage, read_write> seed: u32;
///     @compute @workgroup_size(1) fn main() {
///         seed = hash(seed);
///         @if(TWICE) { seed = hash(seed); }
///     }")
///     .module("noise", "fn hash(x: u32) -> u32 { return x * 747796405u + 1u; }")
///     .define("TWICE", true);
/// ```
#[derive(Component, Clone, Debug, PartialEq, Eq, Hash)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::retired)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
#[must_use]
pub struct Shader(pub(crate) Arc<Source>);

/// What a [GLSL shader](Shader::glsl) is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ShaderStage {
    /// A draw's vertices.
    Vertex,
    /// A draw's fragments.
    Fragment,
    /// A dispatch.
    Compute,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Source {
    pub language: Language,
    /// What errors call it.
    pub path: Option<String>,
    pub modules: BTreeMap<String, SourceModule>,
    pub defines: BTreeMap<String, String>,
    pub checked: bool,
    /// Text that its user has never seen, so errors show all of it.
    pub listing: Option<Arc<str>>,
}

impl Source {
    /// The name of the module that one included file means by `name`, which may mean another elsewhere.
    pub fn include_key(includer: &str, name: &str) -> String {
        format!("{includer}\n{name}")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SourceModule {
    pub text: Arc<str>,
    /// What errors call it.
    pub path: String,
    pub is_from_file: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Language {
    Wgsl(Arc<str>),
    /// One that `is_trusted` may go to the driver without checks.
    Glsl {
        text: Arc<str>,
        stage: naga::ShaderStage,
        is_trusted: bool,
    },
    Spirv(Arc<[u8]>),
    Halide(Arc<[u8]>),
}

impl Shader {
    /// WGSL, with the imports and `@if` of [WESL](https://wesl-lang.dev). Each of the device's
    /// features is a flag, under wgpu's name for it: `@if(SUBGROUP)`.
    pub fn wgsl(source: impl Into<Arc<str>>) -> Self {
        Shader::new(Language::Wgsl(source.into()))
    }

    /// Vulkan's GLSL for one stage. glslang compiles it, and it gets the same checks as WGSL. Without
    /// the `glslang` feature, which is on by default, and on WebAssembly, passes that use it are refused.
    ///
    /// A `sampler2D` called `source` is two bindings: `source` and `source.sampler`.
    pub fn glsl(source: impl Into<Arc<str>>, stage: ShaderStage) -> Self {
        let stage = match stage {
            ShaderStage::Vertex => naga::ShaderStage::Vertex,
            ShaderStage::Fragment => naga::ShaderStage::Fragment,
            ShaderStage::Compute => naga::ShaderStage::Compute,
        };
        Shader::new(Language::Glsl { text: source.into(), stage, is_trusted: false })
    }

    /// A GLSL compute shader that goes to the driver as glslang compiles it. It needs a Vulkan device,
    /// and may use extensions that [`glsl`](Self::glsl) refuses.
    ///
    /// # Safety
    /// As for [`unchecked`](Self::unchecked), since no checks are compiled in.
    #[cfg(feature = "glslang")]
    pub unsafe fn glslang(source: impl Into<Arc<str>>) -> Self {
        // SAFETY: the caller vouches for the shader.
        unsafe { Shader::trusted_glsl(source.into()).unchecked() }
    }

    /// A GLSL compute shader that gets checks if it can, and otherwise runs without them.
    ///
    /// # Safety
    /// As for [`unchecked`](Self::unchecked).
    pub(crate) unsafe fn trusted_glsl(text: Arc<str>) -> Self {
        Shader::new(Language::Glsl { text, stage: naga::ShaderStage::Compute, is_trusted: true })
    }

    /// Compute, vertex or fragment shaders in SPIR-V, from any compiler. They need a Vulkan device, and reach its driver as
    /// they are, but for their binding numbers, what is specialized, and atomics that order no memory.
    ///
    /// A binding without a name is bound with [`Dispatch::argument`](crate::Dispatch::argument).
    ///
    /// # Safety
    /// As for [`unchecked`](Self::unchecked). Bytes that aren't well-formed SPIR-V are refused, but
    /// a module that is must also be valid for Vulkan, as `spirv-val` would check.
    pub unsafe fn spirv(bytes: impl Into<Arc<[u8]>>) -> Self {
        Shader::new(Language::Spirv(bytes.into()))
    }

    /// The container of kernels that Halide writes as `device_code` for a Vulkan target.
    ///
    /// # Safety
    /// As for [`spirv`](Self::spirv).
    pub unsafe fn halide(bytes: impl Into<Arc<[u8]>>) -> Self {
        Shader::new(Language::Halide(bytes.into()))
    }

    /// Sets a WESL flag to `true` or `false`, or a GLSL macro to any text.
    pub fn define(self, name: impl Into<String>, value: impl ToString) -> Self {
        self.edit(|source| drop(source.defines.insert(name.into(), value.to_string())))
    }

    /// Supplies what an import or an `#include` names. `package::` is left out of a WESL path.
    pub fn module(self, name: impl Into<String>, source: impl Into<Arc<str>>) -> Self {
        let name = name.into();
        let module = SourceModule { text: source.into(), path: name.clone(), is_from_file: false };
        self.edit(|source| drop(source.modules.insert(name, module)))
    }

    /// Like [`module`](Self::module), for one that errors should call by its file's path. If that is
    /// also the shader's own [`path`](Self::path), it says which module the shader is, for `super::`.
    pub fn module_at(
        self,
        name: impl Into<String>,
        path: impl Into<String>,
        source: impl Into<Arc<str>>,
    ) -> Self {
        let module = SourceModule { text: source.into(), path: path.into(), is_from_file: true };
        self.edit(|source| drop(source.modules.insert(name.into(), module)))
    }

    /// Sets what errors call the source, in place of the entity's `Name`.
    pub fn path(self, path: impl Into<String>) -> Self {
        self.edit(|source| source.path = Some(path.into()))
    }

    /// Leaves out the bounds checks and loop bounds that are otherwise compiled in.
    ///
    /// Loop bounds cost the most, and there is a safe way to lose them: a shader gets none if all
    /// of its loops have the form `for (…; i < limit; i++)` and don't otherwise write `i`.
    ///
    /// # Safety
    /// With everything that is ever bound to it, the shader must stay within every array,
    /// buffer and texture, and each of its loops must end.
    pub unsafe fn unchecked(self) -> Self {
        self.edit(|source| source.checked = false)
    }

    pub(crate) fn with_listing(self, text: Arc<str>) -> Self {
        self.edit(|source| source.listing = Some(text))
    }

    fn new(language: Language) -> Self {
        let (path, modules, defines, listing) = Default::default();
        Shader(Arc::new(Source { language, path, modules, defines, checked: true, listing }))
    }

    fn edit(mut self, edit: impl FnOnce(&mut Source)) -> Self {
        edit(Arc::make_mut(&mut self.0));
        self
    }
}
