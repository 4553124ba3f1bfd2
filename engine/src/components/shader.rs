use bevy_ecs::component::Component;
use std::{collections::BTreeMap, sync::Arc};

/// The source of a shader, for a [`Dispatch`](crate::Dispatch) or a [`Draw`](crate::Draw) to run.
/// Entities with equal shaders share their pipelines.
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
///
/// Passes bind resources by variable name. A shader may use any group and binding numbers, in any
/// number of groups, and may leave gaps. Compile errors give the file and line, even inside an
/// import or an include.
///
/// # While a shader compiles
///
/// Shaders compile on worker threads, unless [`Options::threads`](crate::Options::threads) is 1.
/// In that case they compile within the frame that needs them.
///
/// [`Renderer::record`](crate::Renderer::record) doesn't wait for the workers. It holds back each
/// pass whose shader isn't ready, and the passes that read its results.
/// [`Report::waiting`](crate::Report::waiting) lists the passes that need a shader.
///
/// - A [`Once`](crate::Once) pass that waits stays queued, and the passes that must come after it
///   wait too. Other passes don't make up the frames that they miss.
/// - Until a shader has been parsed, Heddle has to guess what a dispatch writes. For WGSL, it
///   assumes every binding that the text doesn't declare read-only. For other languages, and for a
///   shader that is still [`Loading`](crate::Loading), it assumes every binding.
///
/// # Reloading
///
/// To reload a shader, insert another `Shader` on its entity. The old one keeps running until the
/// new one is ready, and then all of a graph's passes switch in the same frame. If the new shader
/// doesn't compile, or doesn't fit one of its passes, the old one keeps running and the frame's
/// report lists the fault.
///
/// # Editing a pass
///
/// An edit to a pass, such as a new constant, may need a new pipeline. While that compiles, the
/// last working version of the pass runs, and [`Report::outdated`](crate::Report::outdated) lists
/// it. Dispatches in the same graph or group that were also given new pipelines wait with it, so
/// that they all switch in one frame. A draw doesn't wait for other draws.
///
/// The old version can't run if one of its resources has changed, or if it doesn't write
/// everything that the new version writes. The pass is then held back. A `Once` pass never runs
/// its old version.
///
/// A running pass can also need a new pipeline when only its resources have changed. That happens,
/// for example, when a buffer that it measures with `arrayLength` becomes empty. `record` then
/// compiles that one pipeline itself, so that the frame doesn't lose the pass.
///
/// # Specialization
///
/// A pass can fix these things in its shader. Each distinct set of values has its own pipeline. If
/// the device or the executor can't do what the pass asks, the error names what is missing.
///
/// - [`constant`](crate::Dispatch::constant) sets a WGSL `override` or a specialization constant,
///   by name or by id.
/// - [`workgroup_size`](crate::Dispatch::workgroup_size) sets the sides of the workgroup that the
///   shader takes from constants.
/// - [`shared_length`](crate::Dispatch::shared_length) sets the length of an array in workgroup
///   memory, if the shader takes that length from a constant. The result is checked against the
///   device's limit.
/// - [`subgroup_size`](crate::Dispatch::subgroup_size) requires a subgroup size. It needs the
///   device feature `SUBGROUP`. It also needs the Vulkan executor, unless the device has only one
///   size.
///
/// In a dispatch, a storage texture takes the format of the texture that is bound to it. That
/// format must hold the same kind of numbers as the declared one: floats, signed integers or
/// unsigned integers.
///
/// # Immediates
///
/// If a shader declares immediates (push constants), the pass's [`Params`](crate::Params) fill
/// them, and the pass must bind all of the shader's uniforms. The device needs the feature
/// `IMMEDIATES`. New values make Heddle check and record the pass again, which new values in a
/// uniform don't.
///
/// # Arrays of bindings
///
/// [`bind_array`](crate::Dispatch::bind_array) binds an array of up to 64 resources. The device
/// needs wgpu's features for binding arrays. An array that is declared without a length takes a
/// [`Table`](crate::Table) instead.
///
/// wgpu can't keep an index within an array of bindings. On the portable executor, such an index
/// must therefore be a constant, unless the shader is [`unchecked`](Self::unchecked).
///
/// # A draw with two shaders
///
/// A draw's vertex and fragment stages may come from different shaders. A constant is set in each
/// stage that declares it. Each stage takes its immediates from the draw's `Params` by name, so
/// the two blocks of immediates may differ. If they put different fields at the same offset,
/// Heddle places one block after the other, and together they must fit the device's limit.
///
/// # Limits
///
/// Compilers recurse over a shader and inline its calls, so a large enough shader would exhaust
/// their stack or memory. A shader that is over one of these limits is refused first, with
/// [`ErrorKind::Limit`](crate::ErrorKind::Limit).
///
/// | What | Limit | Languages |
/// | --- | --- | --- |
/// | Tokens (in GLSL, after preprocessing) | 4,194,304 | WGSL, GLSL |
/// | Depth of an expression, where each operator of a sum is a level | 4,096 | WGSL, GLSL |
/// | Length of a chain of declarations that each use the next | 4,096 | WGSL, GLSL |
/// | Numbers in a constant or members in a struct, nested ones included | 262,144 | WGSL, GLSL |
/// | Depth of branches, where each `else` is a level | 1,024 | All |
/// | Depth of calls | 1,024 | All |
/// | Operations, with every call inlined | 1,048,576 | All |
/// | Total of a thread's variables of 1 KiB or more, with every call inlined | 256 KiB | All |
/// | Size of any one value | 256 KiB | All |
/// | Includes | 64 deep, and 65,536 in all | GLSL |
/// | Depth of macros | 4,096 | GLSL |
/// | Tokens from macros and includes, even in text that `#if` leaves out | 16,777,216 | GLSL |
///
/// In a browser, whose stack is small, the limits of 4,096 are 256 and those of 1,024 are 64.
///
/// Heddle estimates what macros expand to from their definitions. The estimate misses a call to a
/// macro whose name comes from `##` or from an argument.
///
/// naga and the device have lower limits on some things. For example, WGSL can nest only 127
/// braces. A driver may also be slow well within these limits: lavapipe takes many seconds to
/// compile a shader with a local array of 8,192 words.
#[derive(Component, Clone, Debug, PartialEq, Eq, Hash)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::retired)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
#[must_use]
pub struct Shader(pub(crate) Arc<Source>);

/// The pipeline stage that a [GLSL shader](Shader::glsl) is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ShaderStage {
    /// The vertex shader of a draw.
    Vertex,
    /// The fragment shader of a draw.
    Fragment,
    /// The compute shader of a dispatch.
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
    /// A shader in WGSL. It gets bounds checks, and runs on any device.
    ///
    /// It may use the imports, `@if`, `@elif` and `@else` of [WESL](https://wesl-lang.dev). Supply
    /// imports with [`module`](Self::module), and set flags with [`define`](Self::define). Each of
    /// the device's features is also a flag, under wgpu's name for it, as in `@if(SUBGROUP)`.
    ///
    /// Linking WESL only drops text and renames declarations, so it never changes what plain WGSL
    /// means.
    pub fn wgsl(source: impl Into<Arc<str>>) -> Self {
        Shader::new(Language::Wgsl(source.into()))
    }

    /// A shader for one stage, in Vulkan's dialect of GLSL. glslang compiles it, and Heddle
    /// translates the result for naga, which adds the same bounds checks as for WGSL.
    ///
    /// GLSL needs this crate's `glslang` feature, which is off by default and needs a C++
    /// compiler. Without the feature, a pass that uses GLSL is refused with an error that names
    /// the feature. Such a pass is always refused on WebAssembly.
    ///
    /// The version is 450 unless the source has a `#version`. Clip space is wgpu's, in which y
    /// points up. Supply includes with [`module`](Self::module), and set macros with
    /// [`define`](Self::define).
    ///
    /// # Names in a pass
    ///
    /// - Bind a block by its instance name. If it has none, use the name of its only member, or
    ///   else the block's own name. Its layout may be `std140`, `std430` or `scalar`.
    /// - For `uniform sampler2D source`, bind the texture to `source` and a
    ///   [`Sampler`](crate::Sampler) to `source.sampler`. The sampler isn't needed if the shader
    ///   only fetches texels or asks for the size.
    /// - The pass's [`Params`](crate::Params) fill a `layout(push_constant)` block.
    /// - Set a `layout(constant_id = 3)` with [`constant`](crate::Dispatch::constant), and
    ///   `local_size_x_id` with [`workgroup_size`](crate::Dispatch::workgroup_size).
    /// - A vertex input that is a matrix or an array takes one attribute for each column or
    ///   element, named `model[0]`, `model[1]` and so on.
    ///
    /// A uniform block that holds an array needs a buffer whose size is a multiple of 16 bytes.
    ///
    /// # What is supported
    ///
    /// `#include`, atomics, subgroups, shadow samplers, `precise`, and 16- and 64-bit numbers all
    /// work, provided that the device has the features for them.
    ///
    /// wgpu lacks the following, so a shader that uses one is refused with an error that names it:
    ///
    /// - Buffer references, 8-bit numbers, tensors, ray queries and the Vulkan memory model.
    /// - Input attachments, texel buffers and sparse images.
    /// - Using the old value that an atomic operation on an image returns.
    /// - Reading a `coherent` image that the shader also writes.
    /// - Sampling an integer texture, a texture offset that isn't constant, and a depth comparison
    ///   at a mip level other than 0.
    /// - Clustered subgroup operations, and scans other than sums and products.
    /// - The `component` and `index` qualifiers.
    ///
    /// # What has been tried
    ///
    /// The GLSL compute shaders of two public collections were each run with `heddle run`, as one
    /// workgroup over zeroed buffers and textures, on Mesa's lavapipe under Vulkan validation.
    /// That shows that they are accepted and run. It doesn't check their results.
    ///
    /// - All 10 shaders of [SaschaWillems/Vulkan](https://github.com/SaschaWillems/Vulkan) run.
    /// - Of the 24 in
    ///   [KhronosGroup/Vulkan-Samples](https://github.com/KhronosGroup/Vulkan-Samples), 17 run.
    ///   The rest need features that the device lacked: 4 use Arm's tensors, and 3 use buffer
    ///   device addresses, which wgpu doesn't enable.
    pub fn glsl(source: impl Into<Arc<str>>, stage: ShaderStage) -> Self {
        let stage = match stage {
            ShaderStage::Vertex => naga::ShaderStage::Vertex,
            ShaderStage::Fragment => naga::ShaderStage::Fragment,
            ShaderStage::Compute => naga::ShaderStage::Compute,
        };
        Shader::new(Language::Glsl { text: source.into(), stage, is_trusted: false })
    }

    /// A GLSL compute shader that goes to the driver as glslang compiles it, with no bounds
    /// checks. It needs a Vulkan device. It may use any extension that the device has, including
    /// those that [`glsl`](Self::glsl) refuses, such as the buffer addresses that
    /// [`spirv`](Self::spirv) describes.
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

    /// Compute, vertex or fragment shaders in SPIR-V, from any compiler. They get no bounds
    /// checks, and need a Vulkan device.
    ///
    /// # Supplying inputs
    ///
    /// - Bind a resource that has no name with [`argument`](crate::Dispatch::argument). Positions
    ///   go in order of set and binding number, and bindings that the kernel doesn't use count
    ///   too.
    /// - Bind an array of descriptors with [`bind_array`](crate::Dispatch::bind_array). If the
    ///   array has no fixed length, bind a [`Table`](crate::Table) to it instead.
    /// - For a combined image sampler called `source`, bind a texture to `source` and a sampler to
    ///   `source.sampler`.
    /// - Fill push constants or a uniform with [`Params`](crate::Params). Fields that have no
    ///   names go by position: `"0"`, `"1"` and so on.
    /// - Set specialization constants as [`Shader`] describes. If the module has several kernels,
    ///   pick one with [`entry`](crate::Dispatch::entry).
    ///
    /// Heddle finds what a kernel reads and writes from its code. However, it orders passes as if
    /// a binding were writable unless that binding is decorated `NonWritable` (`readonly` in
    /// GLSL). MLIR and Halide never add that decoration, so two of their passes that read the same
    /// buffer run one after the other.
    ///
    /// # What Heddle changes
    ///
    /// Heddle renumbers the module's bindings and sets its constants. It also repairs two things
    /// that compilers write and Vulkan would refuse:
    ///
    /// - A `LocalSizeId`, as Halide writes, becomes a fixed workgroup size.
    /// - An atomic that acquires or releases without naming a kind of memory, as MLIR writes, is
    ///   made to order buffers and workgroup memory.
    ///
    /// Debug information reaches the driver, except for any that stands between blocks or between
    /// functions.
    ///
    /// # What is refused
    ///
    /// In each of these cases, the error names the cause:
    ///
    /// - The device isn't a Vulkan device, or lacks a capability that the module uses.
    ///   `headless_device` and `open_device` enable more capabilities than wgpu alone can, such as
    ///   8-bit storage.
    /// - The portable executor is in use, and the device lacks the feature `PASSTHROUGH_SHADERS`.
    /// - The kernel needs more threads or workgroup memory than the device has.
    /// - The dispatch has more than 65,535 workgroups along an axis.
    /// - The kernel is over one of the limits that [`Shader`] lists.
    ///
    /// # Vertex and fragment shaders
    ///
    /// - Attributes go by the names of the vertex shader's inputs. If those have no names, they go
    ///   by location: `"0"`, `"1"` and so on. A matrix or an array takes one attribute for each
    ///   column or element, as in `model[0]`.
    /// - Clip space is wgpu's, in which y points up.
    /// - A vertex shader that draws points must write their size.
    /// - Each value that passes between the stages must have a location, and consist of 32-bit
    ///   numbers.
    /// - On the portable executor, a vertex shader in SPIR-V needs a fragment shader in SPIR-V
    ///   too.
    ///
    /// # Buffer addresses
    ///
    /// For a pointer among the push constants, [`bind`](crate::Dispatch::bind) a buffer to the
    /// pointer's name, and Heddle fills in the address. The buffer may be a transient, a history
    /// buffer or a part of a buffer. An empty buffer gives a null pointer. If the shader only
    /// reads through the pointer, declare its target `readonly`, so that other readers needn't
    /// wait for this pass.
    ///
    /// For a pointer inside a buffer or a uniform, [`Renderer::address`](crate::Renderer::address)
    /// gives the address of a persistent buffer. Heddle can't see where such a pointer leads. The
    /// pass must declare each buffer that it reaches, with
    /// [`reads_by_address`](crate::Dispatch::reads_by_address) or
    /// [`writes_by_address`](crate::Dispatch::writes_by_address), so that Heddle can order the
    /// pass with that buffer's other users.
    ///
    /// Addresses need the Vulkan executor. The device must come from `headless_device` or
    /// `open_device`, or have the feature `EXPERIMENTAL_RAY_QUERY`. Imports have no addresses, and
    /// a `Launcher` can't supply any.
    ///
    /// # Safety
    /// As for [`unchecked`](Self::unchecked). Heddle refuses bytes that aren't well-formed SPIR-V,
    /// but doesn't validate the code. The module must be valid for Vulkan, which `spirv-val` can
    /// check.
    pub unsafe fn spirv(bytes: impl Into<Arc<[u8]>>) -> Self {
        Shader::new(Language::Spirv(bytes.into()))
    }

    /// The kernels in the file that Halide writes as `device_code` for a Vulkan target. That file
    /// is a container of SPIR-V modules, and the rules for [`spirv`](Self::spirv) apply to them.
    ///
    /// A kernel's scalar arguments form a uniform at binding 0, whose fields have no names, and
    /// its buffers follow. If it has no scalar arguments, its buffers start at binding 0. Halide's
    /// `stmt` output shows each kernel's arguments and workgroup counts.
    ///
    /// A Halide pipeline with several kernels needs a pass for each.
    /// [`HalideKernel`](crate::HalideKernel) lists them, and sets up a dispatch as Halide's own
    /// launch would.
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

    /// Supplies the text of a WESL import or a GLSL `#include`. For WESL, `name` is the path of
    /// the module without the leading `package::`.
    pub fn module(self, name: impl Into<String>, source: impl Into<Arc<str>>) -> Self {
        let name = name.into();
        let module = SourceModule { text: source.into(), path: name.clone(), is_from_file: false };
        self.edit(|source| drop(source.modules.insert(name, module)))
    }

    /// Like [`module`](Self::module), but errors in the module name this file path.
    ///
    /// If the path is also the shader's own [`path`](Self::path), the shader is taken to be this
    /// module, and its `super::` imports start from there.
    pub fn module_at(
        self,
        name: impl Into<String>,
        path: impl Into<String>,
        source: impl Into<Arc<str>>,
    ) -> Self {
        let module = SourceModule { text: source.into(), path: path.into(), is_from_file: true };
        self.edit(|source| drop(source.modules.insert(name.into(), module)))
    }

    /// Sets the name that errors give this source. The default is the entity's `Name`.
    pub fn path(self, path: impl Into<String>) -> Self {
        self.edit(|source| source.path = Some(path.into()))
    }

    /// Leaves out the bounds checks, and the limits on loop iterations, that are otherwise
    /// compiled in.
    ///
    /// The limits on loops cost the most, and you can avoid them without `unsafe`. A shader gets
    /// none if all of its loops have the form `for (…; i < limit; i++)` and don't otherwise write
    /// `i`.
    ///
    /// # Safety
    /// Whatever is bound to it, the shader must stay within every array, buffer and texture, and
    /// each of its loops must end.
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
