//! A graph as plain data: its resources and its operations.

use super::routes::Route;
use std::ops::Range;

/// `None` where the contents are unspecified.
pub type Word = Option<u32>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Life {
    Persistent,
    Imported,
    History,
    /// A transient that is zero wherever it is read before it is written.
    Plain,
    Zeroed,
    Uninitialized,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Buffer { words: usize },
    Texture { format: Format, width: u32, height: u32, mips: u32, layers: u32 },
}

/// How a texel holds its word.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Word,
    Bytes,
}

#[derive(Clone, Debug)]
pub struct Resource {
    pub shape: Shape,
    pub life: Life,
    pub words: Vec<Word>,
    /// A history resource's other copy.
    pub previous: Vec<Word>,
}

/// A range of a buffer, or one subresource of a texture.
#[derive(Clone, Debug)]
pub struct Part {
    pub resource: usize,
    pub words: Range<usize>,
    /// Mip level and layer.
    pub subresource: Option<(u32, u32)>,
    pub previous: bool,
}

#[derive(Clone, Debug)]
pub enum Size {
    Threads(u32),
    /// Read from the first word of this, modulo the limit, as workgroups or else as threads.
    Indirect {
        from: Part,
        limit: u32,
        as_threads: bool,
    },
}

#[derive(Clone, Debug)]
pub enum Op {
    /// With no source, it stirs the target in place.
    Dispatch {
        source: Option<Part>,
        target: Part,
        salt: u32,
        size: Size,
    },
    Draw(Paint),
    Copy {
        source: Part,
        target: Part,
        /// Between buffers, it may go this way.
        route: Option<Route>,
        /// Between textures, it copies only these rectangles of the two, which have one size.
        boxes: Option<[Rectangle; 2]>,
    },
    Swap(usize, usize),
    Clear(Part),
    Upload(Part, Vec<u32>),
    Readback(Part),
    Branch(Branch),
}

/// Operations under an `If`, or under a `While` with this bound.
#[derive(Clone, Debug)]
pub struct Branch {
    /// Its first word is the value.
    pub value: Part,
    /// The group then tests a transient, which gets the remainder of that word before each test.
    pub divisor: Option<u32>,
    pub bound: Option<u32>,
    pub tally: Option<Part>,
    pub body: Vec<Op>,
}

/// A render pass that does what a dispatch of every texel would, or else draws the source's words
/// as points.
#[derive(Clone, Debug)]
pub struct Paint {
    pub source: Part,
    pub target: Part,
    pub salt: u32,
    pub as_points: bool,
    pub clears: bool,
    /// The draw is indirect, and happens only if the first word of this is odd.
    pub only_if_odd: Option<Part>,
    /// A second draw follows, which a depth test hides.
    pub has_hidden_draw: bool,
    /// Another draw follows, whose shader never loads.
    pub has_loading_draw: bool,
    /// In this frame, its draws are left out.
    pub draws_nothing: bool,
    pub raster: Raster,
}

/// A corner and a size, in a texture of some width.
#[derive(Clone, Copy, Debug)]
pub struct Rectangle {
    pub origin: [u32; 2],
    pub size: [u32; 2],
    pub row_words: u32,
}

/// The raster state of a paint. The first three keep it from some of its target, and the rest change nothing.
#[derive(Clone, Debug, Default)]
pub struct Raster {
    pub scissor: Option<Rectangle>,
    /// An earlier draw marks this in the stencil, which is then tested.
    pub stencil: Option<Rectangle>,
    /// A bit for each channel that is not written.
    pub masked: u32,
    /// Points are drawn through indices that are too large by this, with a base vertex to make up for it.
    pub index_bias: Option<u32>,
    /// The depth is set by an earlier pass, and only tested.
    pub has_read_only_depth: bool,
    /// The salt is the render pass's.
    pub inherits: bool,
    pub switch: Switch,
}

/// How a draw is made to happen only if a word is odd.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Switch {
    #[default]
    Instances,
    Count,
    /// Its count is the result of the query of another draw, which writes nothing.
    Occlusion,
}

impl Rectangle {
    pub fn words(self) -> impl Iterator<Item = usize> {
        let ([x, y], [width, height]) = (self.origin, self.size);
        (y..y + height)
            .flat_map(move |y| (x..x + width).map(move |x| (y * self.row_words + x) as usize))
    }

    pub fn contains(self, word: usize) -> bool {
        let at = [word as u32 % self.row_words, word as u32 / self.row_words];
        (0..2).all(|axis| at[axis].wrapping_sub(self.origin[axis]) < self.size[axis])
    }
}

impl Shape {
    pub fn words(self) -> usize {
        match self {
            Shape::Buffer { words } => words,
            Shape::Texture { mips, .. } => self.subresource(mips, 0).start,
        }
    }

    pub fn level(self, mip: u32) -> (u32, u32) {
        let Shape::Texture { width, height, .. } = self else { unreachable!() };
        ((width >> mip).max(1), (height >> mip).max(1))
    }

    pub fn subresource(self, mip: u32, layer: u32) -> Range<usize> {
        let Shape::Texture { layers, .. } = self else { unreachable!() };
        let area = |mip: u32| self.level(mip).0 * self.level(mip).1;
        let start = (0..mip).map(|mip| area(mip) * layers).sum::<u32>() + layer * area(mip);
        start as usize..(start + area(mip)) as usize
    }
}

impl Op {
    /// What it only reads.
    pub fn inputs(&self) -> Vec<&Part> {
        let source = match self {
            Op::Dispatch { source, .. } => source.as_ref(),
            Op::Draw(paint) => Some(&paint.source).filter(|_| !paint.draws_nothing),
            Op::Copy { source, .. } | Op::Readback(source) => Some(source),
            Op::Swap(..) | Op::Clear(_) | Op::Upload(..) | Op::Branch(_) => None,
        };
        source.into_iter().chain(self.counts()).collect()
    }

    /// What its indirect counts are made from.
    pub fn counts(&self) -> Option<&Part> {
        match self {
            Op::Dispatch { size: Size::Indirect { from, .. }, .. } => Some(from),
            Op::Draw(paint) => paint.only_if_odd.as_ref(),
            _ => None,
        }
    }

    /// What it both reads and writes.
    pub fn updated(&self) -> Option<&Part> {
        match self {
            Op::Dispatch { source: None, target, .. }
            | Op::Copy { boxes: Some(_), target, .. }
            | Op::Draw(Paint { clears: false, target, .. }) => Some(target),
            _ => None,
        }
    }

    pub fn target(&self) -> Option<&Part> {
        self.declared_target()
            .filter(|_| !matches!(self, Op::Dispatch { size: Size::Threads(0), .. }))
    }

    /// What it would write, if it had any threads.
    pub fn declared_target(&self) -> Option<&Part> {
        match self {
            Op::Readback(_) | Op::Swap(..) => None,
            Op::Branch(branch) => branch.tally.as_ref(),
            Op::Draw(Paint { target, .. })
            | Op::Dispatch { target, .. }
            | Op::Copy { target, .. }
            | Op::Clear(target)
            | Op::Upload(target, _) => Some(target),
        }
    }
}
