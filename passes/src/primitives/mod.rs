//! Reductions, scans, compaction, histograms and sorting, over buffers of 32-bit numbers.

mod compact;
mod histogram;
mod kernel;
mod lengths;
mod reduce;
mod scan;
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
}
