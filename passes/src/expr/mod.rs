//! The postfix language of VapourSynth's `Expr` filters, compiled to shaders.
//!
//! `text → tokens → checked blocks → a function for each stage → kernels → passes`

mod error;
mod expression;
mod flow;
mod infix;
mod number;
mod pass;
mod plane;
mod token;
mod wgsl;

pub use error::{ExpressionError, ExpressionErrorKind};
pub use expression::{Expression, PropertyUse};
pub use infix::{ClipFormat, ColorFamily, ScriptTarget};
pub use pass::Expr;
pub use plane::{Boundary, Plane, Sample};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/expressions.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/infix.md")]
struct InfixPage;
