//! Joins element-wise kernels into one.
//!
//! A kernel is a *producer* if each of its threads writes only its own element of one output, and shares
//! nothing with the others. It is then a function from a position to an element. Wherever another kernel
//! reads that output, it can call the function instead.
//!
//! | Module | Job |
//! | --- | --- |
//! | `analysis` | Proves which elements a kernel's threads touch. |
//! | `link` | Makes one kernel of a [`Recipe`]. |
//! | `import` | Copies one of naga's modules into another. |
//! | `substitute` | Redirects the reads and writes of a binding. |
//! | `words` | Passes a buffer's element from one type to another, as memory would. |
//! | `rounding` | Rounds a texel, as its format would. |

mod affine;
mod analysis;
mod import;
mod link;
mod rounding;
mod substitute;
mod words;

pub(crate) use analysis::{Elements, Reach};
pub(crate) use link::{Output, Part, Recipe, Source};
pub(crate) use rounding::{can_round, changes_values};
