//! Reads an accessor, whatever kind of numbers it has.

use super::file::File;
use anyhow::{Context, Result, ensure};
use gltf::Accessor;
use gltf::accessor::{DataType, Dimensions, Item, Iter};

/// No storage binding holds as many vertices. A sparse accessor could otherwise ask for any amount of memory.
const MAX_ELEMENTS: usize = 1 << 28;

impl File {
    /// Numbers that its elements lack are those of `default`.
    pub fn vectors<const N: usize>(
        &self,
        accessor: &Accessor,
        default: [f32; N],
    ) -> Result<Vec<[f32; N]>> {
        let greatest = match accessor.data_type() {
            _ if !accessor.normalized() => None,
            DataType::I8 => Some(f64::from(i8::MAX)),
            DataType::U8 => Some(u8::MAX.into()),
            DataType::I16 => Some(i16::MAX.into()),
            DataType::U16 => Some(u16::MAX.into()),
            DataType::U32 | DataType::F32 => None,
        };
        let convert = |&it: &f64| greatest.map_or(it, |greatest| (it / greatest).max(-1.0)) as f32;
        let numbers = self.numbers(accessor)?;
        let elements = numbers.chunks(accessor.dimensions().multiplicity());
        Ok(elements
            .map(|it| std::array::from_fn(|at| it.get(at).map_or(default[at], convert)))
            .collect())
    }

    /// Those of all of its elements, in order.
    pub fn numbers(&self, accessor: &Accessor) -> Result<Vec<f64>> {
        let (index, count) = (accessor.index(), accessor.count());
        ensure!(
            count <= MAX_ELEMENTS,
            "accessor {index} has {count} elements, and the limit is {MAX_ELEMENTS}"
        );
        let is_packed =
            |view: gltf::buffer::View| view.stride().is_none_or(|it| it >= accessor.size());
        let has_values = accessor.sparse().is_none_or(|it| (1..=count).contains(&it.count()));
        ensure!(
            accessor.view().is_none_or(is_packed)
                && has_values
                && accessor.offset() <= u32::MAX as usize,
            "accessor {index} is malformed"
        );
        if count == 0 || accessor.view().is_none() && accessor.sparse().is_none() {
            return Ok(vec![0.0; count * accessor.dimensions().multiplicity()]);
        }
        let numbers = match accessor.data_type() {
            DataType::I8 => self.numbers_of::<i8>(accessor),
            DataType::U8 => self.numbers_of::<u8>(accessor),
            DataType::I16 => self.numbers_of::<i16>(accessor),
            DataType::U16 => self.numbers_of::<u16>(accessor),
            DataType::U32 => self.numbers_of::<u32>(accessor),
            DataType::F32 => self.numbers_of::<f32>(accessor),
        };
        numbers.with_context(|| format!("accessor {index} runs past the end of its buffer view, or is of a type that doesn't belong there"))
    }

    fn numbers_of<T: Item + Copy + Into<f64>>(&self, accessor: &Accessor) -> Option<Vec<f64>> {
        match accessor.dimensions() {
            Dimensions::Scalar => Some(self.elements::<T>(accessor)?.map(T::into).collect()),
            Dimensions::Vec2 => {
                Some(self.elements::<[T; 2]>(accessor)?.flatten().map(T::into).collect())
            }
            Dimensions::Vec3 => {
                Some(self.elements::<[T; 3]>(accessor)?.flatten().map(T::into).collect())
            }
            Dimensions::Vec4 => {
                Some(self.elements::<[T; 4]>(accessor)?.flatten().map(T::into).collect())
            }
            Dimensions::Mat4 => Some(
                self.elements::<[[T; 4]; 4]>(accessor)?.flatten().flatten().map(T::into).collect(),
            ),
            Dimensions::Mat2 | Dimensions::Mat3 => None,
        }
    }

    fn elements<T: Item>(&self, accessor: &Accessor) -> Option<impl Iterator<Item = T>> {
        let mut elements =
            Iter::new(accessor.clone(), |buffer| Some(&self.buffers[buffer.index()][..]))?;
        // The crate's hint of a sparse accessor's length can overflow.
        Some(std::iter::from_fn(move || elements.next()).take(accessor.count()))
    }
}
