//! Ready-made passes for [Heddle](heddle): parallel primitives, image filters and pixel
//! expressions.
//!
//! Each pass is a component that you can put in a graph wherever you would put a
//! [`Dispatch`](heddle::Dispatch). The component makes its entity a [`Group`](heddle::Group) and
//! fills the group with the dispatches that do the work. Any scratch memory is transient: it
//! exists only within a frame, and is shared with other passes.
//!
//! To change a pass, insert a new component on its entity. If only numeric parameters differ,
//! Heddle uploads them without planning or recording the frame again.
//!
//! This page has the rules that several passes share. Each type has its own rules, and [`Expr`]
//! has those of pixel expressions.
//!
//! # Parallel primitives
//!
//! [`Reduce`], [`Scan`], [`Compact`], [`Histogram`] and [`Sort`] work on buffers. They need no
//! device feature and no more than wgpu's default limits. They use the `SUBGROUP` feature if it is
//! enabled, at any subgroup size.
//!
//! ## Elements and lengths
//!
//! - Elements are 4 bytes long. The exceptions are a sort's 64-bit keys, and the `src` and `dst`
//!   of a compaction. To work on each number in a list of `[f32; 4]`, declare it as a buffer of
//!   `f32`. Your shaders can still bind that buffer as vectors.
//! - A buffer may have any length from 0 to the device's limit on one binding. Lengths are read
//!   when the graph runs, so buffers may grow or be imported.
//! - If the lengths of its buffers don't match, a primitive reports an error that names both
//!   sizes. It never processes just the part that fits.
//! - The shaders keep their bounds checks, so no count or data can make them access memory outside
//!   a buffer.
//!
//! ## Segments
//!
//! A reduction, a scan or a sort can treat its buffer as several consecutive lists, called
//! *segments*. You describe them with a buffer of `u32` that holds the index of each segment's
//! first element, in rising order. An exclusive [`Scan`] of the segments' lengths produces such a
//! buffer.
//!
//! Each segment ends where the next one starts, and the last runs to the end of the input.
//! Segments may be empty. The same algorithm is used whether they are short or long.
//!
//! ## Short inputs
//!
//! On a short input, most of the time goes to waiting between dispatches. [`Reduce`], [`Scan`] and
//! [`Sort`] therefore choose an algorithm with fewer dispatches for a short buffer. The choice
//! depends on the buffer's length, and not on a `count`. If a resize changes the algorithm, a new
//! pipeline may have to be compiled, and that frame waits for it.
//!
//! ## GPUs without forward progress
//!
//! Apple's and Mali's GPUs, and the software driver lavapipe, don't promise to run one workgroup
//! while another waits for it. No primitive depends on that promise.
//!
//! Reductions, histograms and sorts never wait, because their workgroups pass results on only
//! between dispatches. The same holds for a scan that has segments or at most 2²² elements.
//!
//! A longer scan and a compaction read their input only once. Each workgroup publishes the sum of
//! its own tile of the input, and then looks back over earlier tiles until it finds a running
//! total. It polls any one tile at most 256 times. After that, it adds up the stalled tile's input
//! itself and carries on. The tests force this to happen by making three tiles in four publish
//! nothing.
//!
//! # Image passes
//!
//! Image passes work on 2D textures. They need no device feature and no more than wgpu's default
//! limits. They look at sizes and formats when the graph runs, so they work on imported textures
//! and follow resizes. A chain of passes that work texel by texel is fused into one dispatch.
//!
//! If a setting is out of range, the pass writes nothing and reports an error that names the
//! setting.
//!
//! ## Sources and destinations
//!
//! - A source is one layer of a texture in any float, normalized or depth format. Reading beyond
//!   its edge gives the nearest texel.
//! - A destination is one mip level of a texture that the device can store to or draw into. sRGB
//!   formats and most swapchains can only be drawn into, which costs an extra transient texture
//!   and a draw.
//! - A pass can't write the texels that it reads. Only [`MipChain`] works in place.
//! - If a source is empty, the pass does nothing. The exception is the `top` of an [`Overlay`].
//!
//! ## Sizes
//!
//! - A destination that is smaller than the result gets the result's top left corner. A larger one
//!   is an error.
//! - A source that is one texel wide or high is repeated along that axis, so a 1×1 texture can
//!   stand for a plain colour.
//! - [`Scale`], [`DepthPyramid`] and [`Reproject`] accept any sizes, and the `top` of an
//!   [`Overlay`] may have any size.
//!
//! ## sRGB
//!
//! Most passes do no colour conversion of their own. The GPU decodes an sRGB source to linear
//! light when the pass reads it, and encodes what the pass writes to an sRGB destination.
//! [`ToneMap`], [`YuvToRgb`] and [`RgbToYuv`] have their own rules.
//!
//! ## Settings that compile a pipeline
//!
//! A few settings are part of a pass's pipeline, so changing them compiles another one. They are a
//! blur's [radius](GaussianBlur::radius), a blend's mode, and a tone map's curve, sRGB encoding,
//! dithering and whether it takes its exposure from a buffer. Resizing a texture needs no new
//! pipeline.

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
