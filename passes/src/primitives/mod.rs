//! Reductions, scans, compaction, histograms and sorting, over buffers of numbers.

mod compact;
mod histogram;
mod kernel;
mod lengths;
mod reduce;
mod scan;
mod segmented;
mod sort;

pub use compact::Compact;
pub use histogram::Histogram;
pub use reduce::{Reduce, Reduction};
pub use scan::Scan;
pub use sort::Sort;

/// The type of a buffer's elements.
///
/// ```
/// # use heddle_passes::{Scalar, Sort};
/// # let depths = heddle::Entity::PLACEHOLDER;
/// let nearest_first = Sort::new(Scalar::F32, depths);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scalar {
    /// `u32`
    U32,
    /// `i32`
    I32,
    /// `f32`
    F32,
    /// `u64`. Only a [`Sort`] accepts this and the other 64-bit types.
    U64,
    /// `i64`
    I64,
    /// `f64`
    F64,
}

impl Scalar {
    fn is_wide(self) -> bool {
        matches!(self, Scalar::U64 | Scalar::I64 | Scalar::F64)
    }

    /// For a primitive that takes only 32-bit numbers.
    fn refuse_if_wide(self, members: &mut crate::members::Members) {
        if self.is_wide() {
            crate::settings::refuse(
                members,
                format!("its numbers are {self:?}, and only a sort takes 64 bits"),
            );
        }
    }
}
