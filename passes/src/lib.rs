//! Ready-made passes for [Heddle](heddle): parallel primitives, image filters and pixel expressions.
//!
//! Each is a component that makes its entity a [`Group`](heddle::Group) and fills it, so it goes
//! wherever a pass can. Its scratch memory is transient. Insert a new one to change it; if only its
//! numbers differ, that plans and records nothing.

mod expr;
mod images;
mod members;
mod primitives;
mod settings;

pub use expr::*;
pub use images::*;
pub use primitives::*;

#[cfg(doctest)]
#[doc = include_str!("../../docs/primitives.md")]
struct PrimitivesPage;
