use bevy_ecs::component::Component;
use wgpu::{AddressMode, CompareFunction, FilterMode, MipmapFilterMode, SamplerBorderColor};

/// How a shader samples textures. Spawn it as an entity, and bind that entity to a sampler
/// variable.
///
/// By default, coordinates are clamped to the texture's edge.
///
/// ```
/// # use heddle::{Sampler, wgpu::AddressMode::*};
/// let ground = Sampler::linear().address(Repeat).anisotropy(8);
/// let panorama = Sampler::linear().address_xyz([Repeat, ClampToEdge, ClampToEdge]);
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::retired)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
#[must_use]
pub struct Sampler {
    /// For magnifying, for minifying, and between mip levels.
    is_linear: [bool; 3],
    address: [AddressMode; 3],
    /// The bits of the least and the greatest mip level.
    levels: [u32; 2],
    anisotropy: u16,
    border: SamplerBorderColor,
    compare: Option<CompareFunction>,
}

impl Sampler {
    /// Takes the nearest texel of the nearest mip level.
    pub fn nearest() -> Self {
        Sampler {
            is_linear: [false; 3],
            address: [AddressMode::ClampToEdge; 3],
            levels: [0f32, 32.0].map(f32::to_bits),
            anisotropy: 1,
            border: SamplerBorderColor::TransparentBlack,
            compare: None,
        }
    }

    /// Interpolates between texels and between mip levels.
    pub fn linear() -> Self {
        Sampler { is_linear: [true; 3], ..Sampler::nearest() }
    }

    /// Sets the filter for a texture that is magnified.
    pub fn mag_filter(mut self, filter: FilterMode) -> Self {
        self.is_linear[0] = filter == FilterMode::Linear;
        self
    }

    /// Sets the filter for a texture that is minified.
    pub fn min_filter(mut self, filter: FilterMode) -> Self {
        self.is_linear[1] = filter == FilterMode::Linear;
        self
    }

    /// Sets the filter between mip levels.
    pub fn mip_filter(mut self, filter: MipmapFilterMode) -> Self {
        self.is_linear[2] = filter == MipmapFilterMode::Linear;
        self
    }

    /// Keeps the mip level that is sampled within these two.
    pub fn clamp_levels(self, least: f32, greatest: f32) -> Self {
        Sampler { levels: [least, greatest].map(f32::to_bits), ..self }
    }

    /// Turns on anisotropic filtering, with up to this many samples. All filters must be linear.
    /// Values above 16 count as 16, and a device without anisotropic filtering takes one sample.
    pub fn anisotropy(self, samples: u16) -> Self {
        Sampler { anisotropy: samples.clamp(1, 16), ..self }
    }

    /// Sets what happens outside the texture.
    pub fn address(self, address: AddressMode) -> Self {
        self.address_xyz([address; 3])
    }

    /// Like [`address`](Self::address), for each axis by itself.
    pub fn address_xyz(self, address: [AddressMode; 3]) -> Self {
        Sampler { address, ..self }
    }

    /// Sets the colour that `ClampToBorder` gives. The default is transparent black. That address
    /// mode needs the device feature `ADDRESS_MODE_CLAMP_TO_BORDER`.
    pub fn border(self, border: SamplerBorderColor) -> Self {
        Sampler { border, ..self }
    }

    /// Makes it a `sampler_comparison`, for depth textures.
    pub fn compare(self, function: CompareFunction) -> Self {
        Sampler { compare: Some(function), ..self }
    }

    pub(crate) fn compares(&self) -> bool {
        self.compare.is_some()
    }

    pub(crate) fn filters(&self) -> bool {
        self.is_linear.contains(&true)
    }

    pub(crate) fn descriptor(&self) -> wgpu::SamplerDescriptor<'static> {
        let filter = |is_linear| if is_linear { FilterMode::Linear } else { FilterMode::Nearest };
        wgpu::SamplerDescriptor {
            label: None,
            address_mode_u: self.address[0],
            address_mode_v: self.address[1],
            address_mode_w: self.address[2],
            mag_filter: filter(self.is_linear[0]),
            min_filter: filter(self.is_linear[1]),
            mipmap_filter: if self.is_linear[2] {
                MipmapFilterMode::Linear
            } else {
                MipmapFilterMode::Nearest
            },
            lod_min_clamp: f32::from_bits(self.levels[0]),
            lod_max_clamp: f32::from_bits(self.levels[1]),
            compare: self.compare,
            anisotropy_clamp: self.anisotropy,
            border_color: self.address.contains(&AddressMode::ClampToBorder).then_some(self.border),
        }
    }

    /// What is wrong with it on any device, if anything is.
    pub(crate) fn flaw(&self) -> Option<String> {
        let [least, greatest] = self.levels.map(f32::from_bits);
        if !(0.0 <= least && least <= greatest) {
            return Some(format!(
                "keeps its mip levels from {least} to {greatest}, which must rise from 0"
            ));
        }
        let is_slanted = self.anisotropy > 1 && self.is_linear != [true; 3];
        is_slanted.then(|| "is anisotropic, so all of its filters must be linear".to_owned())
    }
}
