//! Reflected SPIR-V types, in the terms that the rest of Heddle uses.

use crate::shader::interface::{Array, texture_access};
use crate::shader::reflect::{sample_type, view_dimension};
use crate::shader::{BufferSlot, ParamLayout, Slot, SlotKind};
use heddle_graph::Usage;
use naga::{ImageDimension, Scalar, ScalarKind, StorageAccess};
use spirq::spirv::{Dim, ImageFormat};
use spirq::ty::{
    AccessType, CombinedImageSamplerType, DescriptorType, MatrixAxisOrder, ScalarType, Type,
};
use std::sync::Arc;
use wgpu::{TextureFormat, TextureSampleType};

/// `texel` is an image's scalar type. The error says what the binding is.
pub(super) fn slot_kind(
    name: &str,
    descriptor: &DescriptorType,
    ty: &Type,
    texel: Option<Scalar>,
) -> Result<(SlotKind, Usage), &'static str> {
    const UNKNOWN: &str = "a kind of descriptor that Heddle can't bind";
    let usage = |access: &AccessType| {
        if *access == AccessType::ReadOnly { Usage::ShaderRead } else { Usage::ShaderWrite }
    };
    let dimension = |dim, arrayed| match dim {
        Dim::Dim1D => Ok(view_dimension(ImageDimension::D1, arrayed)),
        Dim::Dim2D => Ok(view_dimension(ImageDimension::D2, arrayed)),
        Dim::Dim3D => Ok(view_dimension(ImageDimension::D3, arrayed)),
        Dim::DimCube => Ok(view_dimension(ImageDimension::Cube, arrayed)),
        _ => Err(UNKNOWN),
    };
    let texel = texel.map_or(ScalarKind::Float, |scalar| scalar.kind);
    Ok(match (descriptor, ty) {
        (DescriptorType::UniformBuffer(), _) => {
            (buffer(ty, Some(Arc::new(param_layout(name, ty)))), Usage::Uniform)
        }
        (DescriptorType::StorageBuffer(access), _) => (buffer(ty, None), usage(access)),
        (DescriptorType::AccelStruct(), _) => (SlotKind::Structure, Usage::ShaderRead),
        (DescriptorType::Sampler(), _) => {
            (SlotKind::Sampler { comparison: false }, Usage::ShaderRead)
        }
        (DescriptorType::SampledImage(), Type::SampledImage(image))
        | (
            DescriptorType::CombinedImageSampler(),
            Type::CombinedImageSampler(CombinedImageSamplerType { sampled_image_ty: image }),
        ) => {
            let sample_type = if image.is_depth == Some(true) {
                TextureSampleType::Depth
            } else {
                sample_type(texel)
            };
            let (dimension, multisampled) =
                (dimension(image.dim, image.is_array)?, image.is_multisampled);
            (SlotKind::Sampled { dimension, sample_type, multisampled }, Usage::ShaderRead)
        }
        (DescriptorType::StorageImage(access), Type::StorageImage(image))
            if !image.is_multisampled =>
        {
            let adapts = image.fmt == ImageFormat::Unknown;
            let format = storage_format(image.fmt, texel)
                .ok_or("a storage image of a format that wgpu lacks")?;
            let flags = match access {
                AccessType::ReadOnly => StorageAccess::LOAD,
                AccessType::WriteOnly => StorageAccess::STORE,
                AccessType::ReadWrite => StorageAccess::LOAD | StorageAccess::STORE,
            };
            let dimension = dimension(image.dim, image.is_array)?;
            (
                SlotKind::Storage { dimension, format, access: texture_access(flags), adapts },
                usage(access),
            )
        }
        _ => return Err(UNKNOWN),
    })
}

/// Any sampler may be used on any texture of floats.
pub(super) fn possible_samplings(slots: &[Slot]) -> Vec<(usize, usize)> {
    let such =
        |is: fn(&SlotKind) -> bool| (0..slots.len()).filter(move |&index| is(&slots[index].kind));
    let textures = such(|kind| {
        matches!(
            kind,
            SlotKind::Sampled {
                sample_type: TextureSampleType::Float { .. },
                multisampled: false,
                ..
            }
        )
    });
    textures
        .flat_map(|texture| {
            such(|kind| matches!(kind, SlotKind::Sampler { .. }))
                .map(move |sampler| (texture, sampler))
        })
        .collect()
}

/// Members without names go by their positions.
pub(super) fn param_layout(variable: &str, ty: &Type) -> ParamLayout {
    let bytes = u32::try_from(laid_out_bytes(ty)).unwrap_or(u32::MAX);
    let members = if let Type::Struct(block) = ty { &block.members[..] } else { &[] };
    let fields = members.iter().enumerate().map(|(index, member)| {
        let mut scalars = Vec::new();
        if bytes <= ParamLayout::MAX_BYTES {
            flatten(&member.ty, member.offset.unwrap_or(0) as u32, bytes, &mut scalars);
        }
        (member.name.clone().unwrap_or_else(|| index.to_string()), scalars)
    });
    ParamLayout::from_fields(variable, bytes, fields)
}

/// Its size with no padding, but for that of vectors of three.
pub(super) fn packed_bytes(ty: &Type) -> u64 {
    let vector = |it: &spirq::ty::VectorType| {
        width(&it.scalar_ty) * u64::from(it.nscalar).next_power_of_two()
    };
    match ty {
        Type::Scalar(scalar) => width(scalar),
        Type::Vector(it) => vector(it),
        Type::Matrix(it) => vector(&it.vector_ty).saturating_mul(it.nvector.into()),
        Type::Array(it) => {
            packed_bytes(&it.element_ty).saturating_mul(it.nelement.unwrap_or(1).into())
        }
        Type::Struct(it) => {
            it.members.iter().map(|member| packed_bytes(&member.ty)).fold(0, u64::saturating_add)
        }
        _ => 8,
    }
}

/// Where its last number ends, with one element of an array that is sized at run time.
fn laid_out_bytes(ty: &Type) -> u64 {
    let strided = |count: u32, stride: Option<usize>, last: u64| {
        (u64::from(count.max(1) - 1) * stride.map_or(last, |it| it as u64).min(u32::MAX.into()))
            .saturating_add(last)
    };
    match ty {
        Type::Vector(it) => width(&it.scalar_ty) * u64::from(it.nscalar),
        Type::Matrix(it) => {
            let (mut vectors, mut len) = (it.nvector, it.vector_ty.nscalar);
            if it.axis_order == Some(MatrixAxisOrder::RowMajor) {
                (vectors, len) = (len, vectors);
            }
            strided(vectors, it.stride, width(&it.vector_ty.scalar_ty) * u64::from(len))
        }
        Type::Array(it) => {
            strided(it.nelement.unwrap_or(1), it.stride, laid_out_bytes(&it.element_ty))
        }
        Type::Struct(it) => it
            .members
            .iter()
            .map(|it| laid_out_bytes(&it.ty).saturating_add(it.offset.unwrap_or(0) as u64))
            .max()
            .unwrap_or(0),
        other => packed_bytes(other),
    }
}

fn buffer(ty: &Type, params: Option<Arc<ParamLayout>>) -> SlotKind {
    let last = if let Type::Struct(block) = ty { block.members.last() } else { None };
    let array = last.and_then(|member| match &member.ty {
        Type::Array(it) => Some(Array {
            offset: member.offset? as u64,
            stride: it.stride.filter(|&stride| stride > 0)? as u64,
            len: it.nelement,
            of_structs: matches!(*it.element_ty, Type::Struct(_)),
        }),
        _ => None,
    });
    SlotKind::Buffer(BufferSlot {
        min_bytes: laid_out_bytes(ty).saturating_add(3) & !3,
        array,
        params,
    })
}

/// Stops once there are more numbers than `bytes` could hold, as with a stride of zero.
fn flatten(ty: &Type, at: u32, bytes: u32, out: &mut Vec<(u32, Scalar)>) {
    let mut add = |at: u32, ty: &ScalarType| {
        let (kind, width) = match *ty {
            ScalarType::Float { .. } => (ScalarKind::Float, width(ty)),
            ScalarType::Integer { is_signed: true, .. } => (ScalarKind::Sint, width(ty)),
            _ => (ScalarKind::Uint, width(ty)),
        };
        if matches!(width, 1 | 2 | 4 | 8) && u64::from(at) + width <= bytes.into() {
            out.push((at, Scalar { kind, width: width as u8 }));
        }
    };
    match ty {
        Type::Scalar(scalar) => add(at, scalar),
        Type::Vector(it) => (0..it.nscalar.min(4))
            .for_each(|row| add(at + row * width(&it.scalar_ty) as u32, &it.scalar_ty)),
        Type::Matrix(it) => {
            let (scalar, stride) = (&it.vector_ty.scalar_ty, it.stride.unwrap_or(16) as u32);
            let (mut column_step, mut row_step) = (stride, width(scalar) as u32);
            if it.axis_order == Some(MatrixAxisOrder::RowMajor) {
                (column_step, row_step) = (row_step, column_step);
            }
            for column in 0..it.nvector.min(4) {
                (0..it.vector_ty.nscalar.min(4))
                    .for_each(|row| add(at + column * column_step + row * row_step, scalar));
            }
        }
        Type::Array(it) => {
            for index in 0..it.nelement.unwrap_or(0).min(bytes) {
                let before = out.len();
                flatten(&it.element_ty, at + index * it.stride.unwrap_or(0) as u32, bytes, out);
                if out.len() == before || out.len() >= bytes as usize {
                    break;
                }
            }
        }
        Type::Struct(it) => it
            .members
            .iter()
            .for_each(|it| flatten(&it.ty, at + it.offset.unwrap_or(0) as u32, bytes, out)),
        _ => {}
    }
}

fn width(scalar: &ScalarType) -> u64 {
    match *scalar {
        ScalarType::Integer { bits, .. } | ScalarType::Float { bits } => {
            u64::from(bits.min(64) / 8)
        }
        _ => 4,
    }
}

/// An image with no format of its own gets one that has its kind of numbers.
fn storage_format(format: ImageFormat, texel: ScalarKind) -> Option<TextureFormat> {
    use {ImageFormat as From, TextureFormat as To};
    Some(match (format, texel) {
        (From::Rgba32i, _) | (From::Unknown, ScalarKind::Sint) => To::Rgba32Sint,
        (From::Rgba32ui, _) | (From::Unknown, ScalarKind::Uint) => To::Rgba32Uint,
        (From::Rgba32f | From::Unknown, _) => To::Rgba32Float,
        (From::Rgba16f, _) => To::Rgba16Float,
        (From::Rgba16, _) => To::Rgba16Unorm,
        (From::Rgba16Snorm, _) => To::Rgba16Snorm,
        (From::Rgba16i, _) => To::Rgba16Sint,
        (From::Rgba16ui, _) => To::Rgba16Uint,
        (From::Rgba8, _) => To::Rgba8Unorm,
        (From::Rgba8Snorm, _) => To::Rgba8Snorm,
        (From::Rgba8i, _) => To::Rgba8Sint,
        (From::Rgba8ui, _) => To::Rgba8Uint,
        (From::Rg32f, _) => To::Rg32Float,
        (From::Rg32i, _) => To::Rg32Sint,
        (From::Rg32ui, _) => To::Rg32Uint,
        (From::Rg16f, _) => To::Rg16Float,
        (From::Rg16, _) => To::Rg16Unorm,
        (From::Rg16Snorm, _) => To::Rg16Snorm,
        (From::Rg16i, _) => To::Rg16Sint,
        (From::Rg16ui, _) => To::Rg16Uint,
        (From::Rg8, _) => To::Rg8Unorm,
        (From::Rg8Snorm, _) => To::Rg8Snorm,
        (From::Rg8i, _) => To::Rg8Sint,
        (From::Rg8ui, _) => To::Rg8Uint,
        (From::R32f, _) => To::R32Float,
        (From::R32i, _) => To::R32Sint,
        (From::R32ui, _) => To::R32Uint,
        (From::R16f, _) => To::R16Float,
        (From::R16, _) => To::R16Unorm,
        (From::R16Snorm, _) => To::R16Snorm,
        (From::R16i, _) => To::R16Sint,
        (From::R16ui, _) => To::R16Uint,
        (From::R8, _) => To::R8Unorm,
        (From::R8Snorm, _) => To::R8Snorm,
        (From::R8i, _) => To::R8Sint,
        (From::R8ui, _) => To::R8Uint,
        (From::R11fG11fB10f, _) => To::Rg11b10Ufloat,
        (From::Rgb10A2, _) => To::Rgb10a2Unorm,
        (From::Rgb10a2ui, _) => To::Rgb10a2Uint,
        _ => return None,
    })
}
