//! The meaning of a graph: its operations, one at a time, on the CPU.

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

    fn contains(self, word: usize) -> bool {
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
            Op::Swap(..) | Op::Clear(_) | Op::Upload(..) => None,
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
            Op::Draw(Paint { target, .. })
            | Op::Dispatch { target, .. }
            | Op::Copy { target, .. }
            | Op::Clear(target)
            | Op::Upload(target, _) => Some(target),
        }
    }
}

/// Runs a frame, and returns what each readback saw. History doesn't advance where it `is_unfinished`.
pub fn run_frame<'a>(
    resources: &mut [Resource],
    is_unfinished: &[bool],
    ops: impl Iterator<Item = &'a Op> + Clone,
) -> Vec<Vec<Word>> {
    for (index, resource) in resources.iter_mut().enumerate() {
        let is_written =
            || ops.clone().filter_map(Op::target).any(|target| target.resource == index);
        match resource.life {
            Life::Zeroed => resource.words.fill(Some(0)),
            Life::Uninitialized | Life::Plain => resource.words.fill(None),
            Life::History if is_written() => {
                std::mem::swap(&mut resource.words, &mut resource.previous)
            }
            _ => {}
        }
    }
    let is_written =
        |part: &Part| ops.clone().filter_map(Op::target).any(|it| it.resource == part.resource);
    let mut readbacks = Vec::new();
    let unwritten = |it: &Resource| vec![it.life == Life::Plain; it.words.len()];
    let mut is_unwritten: Vec<_> = resources.iter().map(unwritten).collect();
    for op in ops.clone() {
        let reads = op.inputs().into_iter().chain(op.updated()).map(|part| (part, Some(0)));
        let does_nothing = matches!(op, Op::Dispatch { size: Size::Threads(0), .. });
        for (part, first) in reads.chain(op.target().map(|it| (it, None))).filter(|_| !does_nothing)
        {
            for index in part.words.clone() {
                if std::mem::take(&mut is_unwritten[part.resource][index]) {
                    resources[part.resource].words[index] = first;
                }
            }
        }
        let read = |part: &Part| {
            let resource = &resources[part.resource];
            let copy = if part.previous && is_written(part) {
                &resource.previous
            } else {
                &resource.words
            };
            copy[part.words.clone()].to_vec()
        };
        let written = match op {
            Op::Dispatch { source, target, salt, size } => {
                let threads = match size {
                    Size::Threads(threads) => Some(*threads),
                    Size::Indirect { from, limit, as_threads } => {
                        read(from)[0].map(|word| word % limit * if *as_threads { 1 } else { 64 })
                    }
                };
                dispatch(source.as_ref().map(read), read(target), *salt, threads)
            }
            Op::Draw(paint) => {
                let has_bytes = matches!(
                    resources[paint.target.resource].shape,
                    Shape::Texture { format: Format::Bytes, .. }
                );
                draw(paint, has_bytes, read)
            }
            &Op::Swap(first, second) => {
                is_unwritten.swap(first, second);
                let [first, second] = resources.get_disjoint_mut([first, second]).unwrap();
                std::mem::swap(&mut first.words, &mut second.words);
                continue;
            }
            Op::Copy { source, target, boxes: Some([from, to]), .. } => {
                let (source, mut target) = (read(source), read(target));
                from.words().zip(to.words()).for_each(|(from, to)| target[to] = source[from]);
                target
            }
            Op::Copy { source, .. } => read(source),
            Op::Clear(target) => vec![Some(0); target.words.len()],
            Op::Upload(_, words) => words.iter().copied().map(Some).collect(),
            Op::Readback(source) => {
                readbacks.push(read(source));
                continue;
            }
        };
        let Some(target) = op.target() else { continue };
        resources[target.resource].words[target.words.clone()].copy_from_slice(&written);
    }
    for (index, resource) in resources.iter_mut().enumerate() {
        let is_written = ops.clone().filter_map(Op::target).any(|it| it.resource == index);
        if resource.life == Life::History && is_written && is_unfinished[index] {
            std::mem::swap(&mut resource.words, &mut resource.previous);
        }
    }
    readbacks
}

fn dispatch(
    source: Option<Vec<Word>>,
    mut target: Vec<Word>,
    salt: u32,
    threads: Option<u32>,
) -> Vec<Word> {
    let Some(threads) = threads else { return vec![None; target.len()] };
    for (index, word) in target.iter_mut().enumerate().take(threads.next_multiple_of(64) as usize) {
        *word = match &source {
            Some(source) => (index.checked_rem(source.len()))
                .map_or(Some(7), |it| source[source.len() - 1 - it])
                .map(|it| it.wrapping_mul(1_664_525).wrapping_add(salt).wrapping_add(index as u32)),
            None => word.map(|it| it.wrapping_mul(3).wrapping_add(salt)),
        };
    }
    target
}

fn draw(paint: &Paint, has_bytes: bool, read: impl Fn(&Part) -> Vec<Word>) -> Vec<Word> {
    let (source, len) = (read(&paint.source), paint.target.words.len());
    let mut target = if paint.clears { vec![Some(0); len] } else { read(&paint.target) };
    let before = target.clone();
    match paint.only_if_odd.as_ref().map_or(Some(1), |from| read(from)[0].map(|word| word % 2)) {
        _ if paint.draws_nothing => {}
        None => target.fill(None),
        Some(0) => {}
        _ if paint.as_points => {
            target
                .iter_mut()
                .zip(source)
                .for_each(|(texel, word)| *texel = word.map(|it| it.wrapping_add(paint.salt)));
        }
        _ => target = dispatch(Some(source), target, paint.salt, Some(len as u32)),
    }
    let Raster { scissor, stencil, masked, .. } = paint.raster;
    let channel = |byte: u32| if has_bytes { byte } else { 0 };
    let kept = (0..4).map(|byte| (masked >> channel(byte) & 1) * (0xFF << (8 * byte))).sum::<u32>();
    for (index, (word, old)) in target.iter_mut().zip(before).enumerate() {
        *word = match [scissor, stencil].iter().flatten().all(|it| it.contains(index)) {
            true if kept == 0 => *word,
            true => word.zip(old).map(|(new, old)| new & !kept | old & kept),
            false => old,
        };
    }
    target
}
