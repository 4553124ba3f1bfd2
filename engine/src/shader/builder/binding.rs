//! What a built shader declares.

use wgpu::{TextureFormat, TextureSampleType};

/// The type of a parameter, a uniform or a buffer's elements. Vectors and matrices have GLSL's
/// names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is its name")]
pub enum ValueType {
    F32,
    Vec2,
    Vec3,
    Vec4,
    I32,
    IVec2,
    IVec3,
    IVec4,
    U32,
    UVec2,
    UVec3,
    UVec4,
    Mat3,
    Mat4,
}

impl ValueType {
    /// In WGSL and in GLSL.
    pub(super) fn names(self) -> [&'static str; 2] {
        match self {
            ValueType::F32 => ["f32", "float"],
            ValueType::Vec2 => ["vec2f", "vec2"],
            ValueType::Vec3 => ["vec3f", "vec3"],
            ValueType::Vec4 => ["vec4f", "vec4"],
            ValueType::I32 => ["i32", "int"],
            ValueType::IVec2 => ["vec2i", "ivec2"],
            ValueType::IVec3 => ["vec3i", "ivec3"],
            ValueType::IVec4 => ["vec4i", "ivec4"],
            ValueType::U32 => ["u32", "uint"],
            ValueType::UVec2 => ["vec2u", "uvec2"],
            ValueType::UVec3 => ["vec3u", "uvec3"],
            ValueType::UVec4 => ["vec4u", "uvec4"],
            ValueType::Mat3 => ["mat3x3f", "mat3"],
            ValueType::Mat4 => ["mat4x4f", "mat4"],
        }
    }
}

/// A binding for a [`ShaderBuilder`](crate::ShaderBuilder) to declare. Both the shader's code and
/// its passes refer to the binding by its name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Binding {
    pub(super) name: String,
    pub(super) kind: Kind,
    pub(super) len: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Uniform(ValueType),
    Buffer { element: ValueType, is_writable: bool },
    Texture(Texel),
    StorageTexture(TextureFormat),
    Sampler,
}

impl Binding {
    /// A uniform buffer that holds one value.
    pub fn uniform(name: impl Into<String>, value: ValueType) -> Self {
        Binding::new(name, Kind::Uniform(value))
    }

    /// A storage buffer to read, as an array of any length.
    pub fn buffer(name: impl Into<String>, element: ValueType) -> Self {
        Binding::new(name, Kind::Buffer { element, is_writable: false })
    }

    /// A storage buffer to read and write.
    pub fn buffer_mut(name: impl Into<String>, element: ValueType) -> Self {
        Binding::new(name, Kind::Buffer { element, is_writable: true })
    }

    /// A 2D texture to load from or sample. `format` only chooses between floats, signed integers
    /// and unsigned integers, so a pass may bind any format that holds the same kind.
    pub fn texture(name: impl Into<String>, format: TextureFormat) -> Self {
        Binding::new(name, Kind::Texture(Texel::of(format)))
    }

    /// A 2D texture to write.
    pub fn storage_texture(name: impl Into<String>, format: TextureFormat) -> Self {
        Binding::new(name, Kind::StorageTexture(format))
    }

    /// A sampler.
    pub fn sampler(name: impl Into<String>) -> Self {
        Binding::new(name, Kind::Sampler)
    }

    /// Makes this an array of bindings, which a pass fills with
    /// [`bind_array`](crate::Dispatch::bind_array). In an array of buffers, the shader finds the
    /// contents of buffer `i` at `name[i].data`. The device needs wgpu's features for binding
    /// arrays.
    pub fn array(self, len: u32) -> Self {
        Binding { len: Some(len), ..self }
    }

    fn new(name: impl Into<String>, kind: Kind) -> Self {
        Binding { name: name.into(), kind, len: None }
    }
}

/// The kind of numbers that a shader sees in a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Texel {
    Float,
    Signed,
    Unsigned,
}

impl Texel {
    pub fn of(format: TextureFormat) -> Self {
        match format.sample_type(None, None) {
            Some(TextureSampleType::Sint) => Texel::Signed,
            Some(TextureSampleType::Uint) => Texel::Unsigned,
            _ => Texel::Float,
        }
    }

    pub fn vector(self) -> ValueType {
        match self {
            Texel::Float => ValueType::Vec4,
            Texel::Signed => ValueType::IVec4,
            Texel::Unsigned => ValueType::UVec4,
        }
    }
}

/// WGSL's name for a format, if shaders can write it.
pub(super) fn storage_name(format: TextureFormat) -> Option<&'static str> {
    wgpu_naga_bridge::map_storage_format_to_naga(format).map(naga::common::wgsl::ToWgsl::to_wgsl)
}
