//! The elements that a copy moves, and where they are on each side of it.

use crate::abi::Buffer;
use heddle::{Error, ErrorKind, Result};

/// With the bytes of an element as one more.
pub const MAX_AXES: usize = 17;

/// Sides go by index: 0 is the source, and 1 the target. All is counted in bytes.
#[derive(Clone, Debug)]
pub struct Region {
    pub starts: [i64; 2],
    /// How many lie together on both sides.
    pub run: i64,
    /// Innermost first.
    pub axes: Vec<Axis>,
}

#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub extent: i64,
    pub strides: [i64; 2],
}

/// From a buffer's first element to the end of its last.
pub fn span(buffer: &Buffer) -> Result<u64> {
    let sides = buffer.dimensions().iter().map(|it| [i64::from(it.extent) - 1, it.stride.into()]);
    if sides.clone().any(|[last, stride]| last > 0 && stride < 0) {
        return Err(Error::new(
            ErrorKind::Unsupported,
            "a buffer on the device can't have a negative stride",
        ));
    }
    if sides.clone().any(|[last, _]| last < 0) {
        return Ok(0);
    }
    let elements = sides.fold(1i64, |sum, [last, stride]| sum.saturating_add(last * stride));
    Ok(elements.saturating_mul(buffer.element_bytes()) as u64)
}

impl Region {
    pub fn bytes(starts: [u64; 2], len: u64) -> Self {
        Region { starts: starts.map(|it| it as i64), run: len as i64, axes: Vec::new() }
    }

    /// The coordinates that two buffers share, if there are any.
    pub fn between(sides: [&Buffer; 2]) -> Result<Option<Self>> {
        let [(rank, element), other] = sides.map(|it| (it.dimensions().len(), it.element_bytes()));
        if (rank, element) != other || rank >= MAX_AXES {
            let rule = format!(
                "a copy needs the same size of element, and the same number of dimensions up to {}",
                MAX_AXES - 1
            );
            return Err(Error::new(ErrorKind::Size, rule));
        }
        let mut region = Region { starts: [0; 2], run: element, axes: Vec::new() };
        for pair in (0..rank).map(|axis| sides.map(|it| it.dimensions()[axis])) {
            let min = i64::from(pair[0].min.max(pair[1].min));
            let [a, b] = pair.map(|it| i64::from(it.min) + i64::from(it.extent) - min);
            let (extent, strides) = (a.min(b), pair.map(|it| i64::from(it.stride) * element));
            if extent <= 0 {
                return Ok(None);
            }
            (0..2).for_each(|side| {
                region.starts[side] += (min - i64::from(pair[side].min)) * strides[side]
            });
            region.axes.extend((extent > 1).then_some(Axis { extent, strides }));
        }
        region.axes.sort_by_key(|it| it.strides[1].abs());
        while region.axes.first().is_some_and(|it| it.strides == [region.run; 2]) {
            region.run *= region.axes.remove(0).extent;
        }
        Ok(Some(region))
    }

    pub fn len(&self) -> u64 {
        self.axes.iter().fold(self.run, |bytes, it| bytes.saturating_mul(it.extent)) as u64
    }

    /// The same, with one side tightly packed from 0.
    pub fn packing(&self, side: usize) -> Self {
        let (mut packed, mut stride) = (self.clone(), self.run);
        packed.starts[side] = 0;
        for axis in &mut packed.axes {
            (axis.strides[side], stride) = (stride, stride * axis.extent);
        }
        packed
    }

    /// # Safety
    /// From these addresses, the source's side can be read and the target's written.
    pub unsafe fn copy(&self, from: *const u8, to: *mut u8) {
        for index in 0..self.len() as i64 / self.run {
            let (mut at, mut rest) = (self.starts, index);
            for axis in &self.axes {
                (0..2).for_each(|side| at[side] += rest % axis.extent * axis.strides[side]);
                rest /= axis.extent;
            }
            // SAFETY: the caller vouches for each run.
            unsafe {
                std::ptr::copy(
                    from.offset(at[0] as isize),
                    to.offset(at[1] as isize),
                    self.run as usize,
                )
            };
        }
    }
}
