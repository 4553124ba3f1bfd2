//! The host's arrays.

use crate::{Result, error::fault};
use bytemuck::Pod;
use std::ops::{Deref, DerefMut, Index, IndexMut};

/// An array on the CPU with one to three dimensions, for use as an argument of a
/// [`Launch`](crate::Launch). Its elements are in row-major order, so the last axis is x. It
/// dereferences to a slice of all its elements.
///
/// ```
/// use {half::f16, heddle::Array};
///
/// let mut table = Array::new([2, 3], vec![1i8, 2, 3, 4, 5, 6])?;
/// table[[1, 0]] *= -1;
/// assert_eq!(*table, [1, 2, 3, -4, 5, 6]);
/// assert_eq!(Array::<f16, 3>::zeros([4, 6, 8])?.len(), 192);
/// assert!(Array::new([2, 3], vec![0f32; 5]).is_err());
/// # Ok::<(), heddle::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Array<T, const RANK: usize> {
    shape: [usize; RANK],
    elements: Vec<T>,
}

impl<T: Pod, const RANK: usize> Array<T, RANK> {
    /// Gives these elements a shape.
    ///
    /// # Errors
    /// If the number of elements doesn't match the shape.
    pub fn new(shape: [usize; RANK], elements: Vec<T>) -> Result<Self> {
        let (len, given) = (Self::len_of(shape)?, elements.len());
        if len != given {
            return Err(fault!(Size, "the shape {shape:?} has {len} elements, not {given}"));
        }
        Ok(Array { shape, elements })
    }

    /// An array of zeros.
    ///
    /// # Errors
    /// If it wouldn't fit in memory.
    pub fn zeros(shape: [usize; RANK]) -> Result<Self> {
        let elements = bytemuck::try_zeroed_vec(Self::len_of(shape)?)
            .map_err(|()| fault!(Limit, "an array of shape {shape:?} doesn't fit in memory"))?;
        Ok(Array { shape, elements })
    }

    /// The length of each axis.
    pub fn shape(&self) -> [usize; RANK] {
        self.shape
    }

    /// Its elements, without their shape.
    pub fn into_vec(self) -> Vec<T> {
        self.elements
    }

    fn len_of(shape: [usize; RANK]) -> Result<usize> {
        const { assert!(matches!(RANK, 1..=3), "an array's rank is 1, 2 or 3") };
        let len = shape.into_iter().try_fold(1, usize::checked_mul);
        len.ok_or_else(|| fault!(Limit, "the shape {shape:?} has too many elements to count"))
    }

    #[track_caller]
    fn position(&self, index: [usize; RANK]) -> usize {
        let axes = index.into_iter().zip(self.shape);
        let is_within = axes.clone().all(|(at, len)| at < len);
        assert!(is_within, "{index:?} is outside the shape {:?}", self.shape);
        axes.fold(0, |position, (at, len)| position * len + at)
    }
}

impl<T, const RANK: usize> Deref for Array<T, RANK> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.elements
    }
}

impl<T, const RANK: usize> DerefMut for Array<T, RANK> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.elements
    }
}

impl<T: Pod, const RANK: usize> Index<[usize; RANK]> for Array<T, RANK> {
    type Output = T;

    fn index(&self, index: [usize; RANK]) -> &T {
        &self.elements[self.position(index)]
    }
}

impl<T: Pod, const RANK: usize> IndexMut<[usize; RANK]> for Array<T, RANK> {
    fn index_mut(&mut self, index: [usize; RANK]) -> &mut T {
        let position = self.position(index);
        &mut self.elements[position]
    }
}
