//! Random resources, and random valid operations on them.

use super::model::*;
use super::routes::{Route, WIDTH};
use crate::support::{IS_IN_BROWSER, is_on_gl};
use fastrand::Rng;

pub fn resource(rng: &mut Rng, has_gaps: bool) -> Resource {
    use Life::*;
    let life = rng
        .choice([Persistent, Persistent, Imported, History, Zeroed, Zeroed, Zeroed, Uninitialized])
        .unwrap();
    let life = if has_gaps && life == Zeroed && rng.bool() { Plain } else { life };
    let shape = match rng.u8(0..2) {
        // Few shapes, so that textures get pooled and swapped.
        0 => {
            let (width, height) = rng.choice([(64, 16), (37, 9)]).unwrap();
            let format = rng.choice([Format::Word, Format::Bytes]).unwrap();
            let (mips, layers) = if is_on_gl() && rng.bool() { (1, 1) } else { (3, 2) };
            Shape::Texture { format, width, height, mips, layers }
        }
        _ if rng.u8(0..4) == 0 => Shape::Buffer { words: rng.usize(1024..20_000) },
        _ => Shape::Buffer { words: rng.usize(1024..2000) },
    };
    let is_transient = matches!(life, Plain | Zeroed | Uninitialized);
    let words: Vec<_> = (0..shape.words()).map(|_| (!is_transient).then(|| rng.u32(..))).collect();
    Resource { shape, life, previous: words.clone(), words }
}

/// Picks parts from a few neighbouring resources, so that lifetimes end and memory is reused.
pub struct Picker<'a> {
    pub rng: &'a mut Rng,
    pub resources: &'a [Resource],
    pub around: usize,
    /// Whether lists may be empty, and draws may be loading.
    pub has_gaps: bool,
    pub routes: &'a [Route],
    /// How many branches are around the next operation.
    pub depth: u32,
}

impl Picker<'_> {
    pub fn op(&mut self) -> Op {
        loop {
            let (salt, target) = (self.rng.u32(..), self.part(false));
            let op = match self.rng.u8(0..46) {
                40.. => self.branch(target),
                32.. => self.roundabout_copy(target),
                20..29 => self.draw(target, salt),
                29..32 => self.swap(target.resource),
                0..9 => {
                    let source = self.list();
                    let size = self.size(&target);
                    (self.can_sample(&source) && !overlap(&source, &target))
                        .then_some(Op::Dispatch { source: Some(source), target, salt, size })
                }
                9..12 if target.subresource.is_none() => {
                    Some(Op::Dispatch { source: None, size: self.size(&target), target, salt })
                }
                12..16 => self.copy(target),
                16 => Some(Op::Clear(target)),
                17 => Some(Op::Upload(target.clone(), self.words(target.words.len()))),
                _ => Some(Op::Readback(self.part(true))),
            };
            let is_refused = |op: &Op| match op {
                Op::Draw(paint) => {
                    paint.only_if_odd.is_some() && paint.raster.switch == Switch::Occlusion
                }
                Op::Copy { route, .. } => matches!(route, Some(Route::Host)),
                // Readbacks are told apart by their frames and passes.
                other => matches!(other, Op::Readback(_)),
            };
            if let Some(op) = op.filter(|op| self.depth == 0 || !is_refused(op)) {
                return op;
            }
        }
    }

    /// The model of holding back doesn't know these.
    fn branch(&mut self, target: Part) -> Option<Op> {
        let [value, tally] = [self.part(true), target].map(|part| {
            let start =
                (part.words.start + self.rng.usize(0..2)).min(part.words.end.saturating_sub(2));
            (part.subresource.is_none() && part.words.len() > 1)
                .then_some(Part { words: start..start + 2, ..part })
        });
        let mut value = value.filter(|_| self.depth < 2 && !self.has_gaps)?;
        let divisor = self.rng.choice([None, Some(2), Some(2), Some(5)]).unwrap();
        if divisor.is_some() {
            value.words.start -= value.words.start % 64;
        }
        let bound = self.rng.bool().then(|| self.rng.u32(0..5));
        self.depth += 1;
        let mut body = Vec::from_iter((0..self.rng.u8(1..4)).map(|_| self.op()));
        self.depth -= 1;
        // A loop's value seldom changes by chance.
        if bound.is_some() && !value.previous && self.rng.bool() {
            let target =
                Part { words: value.words.start / 64 * 64..value.words.end, ..value.clone() };
            let stir = Op::Dispatch {
                source: None,
                target,
                salt: self.rng.u32(..),
                size: Size::Threads(2),
            };
            body.insert(self.rng.usize(0..=body.len()), stir);
        }
        Some(Op::Branch(Branch {
            value,
            divisor,
            bound,
            tally: tally.filter(|_| bound.is_some()),
            body,
        }))
    }

    pub fn words(&mut self, len: usize) -> Vec<u32> {
        (0..len).map(|_| self.rng.u32(..)).collect()
    }

    pub fn size(&mut self, target: &Part) -> Size {
        let (len, from) = (target.words.len() as u32, self.part(true));
        match self.rng.u8(0..8) {
            0 if from.subresource.is_none() => {
                Size::Indirect { from, limit: len + 1, as_threads: true }
            }
            1 if from.subresource.is_none() => {
                Size::Indirect { from, limit: len / 64 + 2, as_threads: false }
            }
            2 => Size::Threads(self.rng.u32(0..=len)),
            _ => Size::Threads(len),
        }
    }

    pub fn part(&mut self, is_read: bool) -> Part {
        let resource = (self.around + self.rng.usize(0..4)) % self.resources.len();
        let Resource { shape, life, .. } = self.resources[resource];
        let previous = is_read && life == Life::History && self.rng.bool();
        match shape {
            Shape::Buffer { words } if self.rng.u8(0..3) == 0 => {
                Part { resource, words: 0..words, subresource: None, previous }
            }
            Shape::Buffer { words } => {
                let start = self.rng.usize(0..words) / 64 * 64;
                Part {
                    resource,
                    words: start..self.rng.usize(start + 1..=words),
                    subresource: None,
                    previous,
                }
            }
            Shape::Texture { mips, layers, .. } => {
                let (mip, layer) = (self.rng.u32(0..mips), self.rng.u32(0..layers));
                Part {
                    resource,
                    words: shape.subresource(mip, layer),
                    subresource: Some((mip, layer)),
                    previous,
                }
            }
        }
    }

    /// What a shader reads from.
    fn list(&mut self) -> Part {
        let mut part = self.part(true);
        if self.has_gaps && part.subresource.is_none() && self.rng.u8(0..4) == 0 {
            part.words.end = part.words.start;
        }
        part
    }

    /// GL refuses to sample a part of a texture.
    fn can_sample(&self, part: &Part) -> bool {
        !is_on_gl()
            || !matches!(self.resources[part.resource].shape, Shape::Texture { mips: 2.., .. })
    }

    fn copy(&mut self, mut target: Part) -> Option<Op> {
        let mut source = self.part(true);
        let format = |part: &Part| match self.resources[part.resource].shape {
            Shape::Texture { format, .. } => Some(format),
            Shape::Buffer { .. } => None,
        };
        let formats = [format(&source), format(&target)];
        if formats[0].is_some() && formats[0] == formats[1] && self.rng.bool() {
            let [from, to] = [&source, &target].map(|part| self.rectangle(part));
            let size = [0, 1].map(|axis| from.size[axis].min(to.size[axis]));
            let boxes = Some([from, to].map(|it| Rectangle { size, ..it }));
            return Some(Op::Copy { source, target, route: None, boxes });
        }
        let len = source.words.len().min(target.words.len());
        for part in [&mut source, &mut target] {
            if part.subresource.is_some() && part.words.len() != len {
                return None;
            }
            part.words.start = part.words.end - len;
        }
        let clashes =
            matches!(formats, [Some(from), Some(to)] if from != to || overlap(&source, &target));
        let by_host =
            formats == [None; 2] && source.resource != target.resource && self.rng.u8(0..4) == 0;
        (!clashes).then_some(Op::Copy {
            source,
            target,
            route: by_host.then_some(Route::Host),
            boxes: None,
        })
    }

    /// The model of holding back doesn't know the passes of these.
    fn roundabout_copy(&mut self, mut target: Part) -> Option<Op> {
        let (mut source, route) = (self.part(true), self.rng.choice(self.routes).copied());
        let len =
            source.words.len().min(target.words.len()).min(32 * WIDTH) / (2 * WIDTH) * (2 * WIDTH);
        for part in [&mut source, &mut target] {
            part.words.end = part.words.start + len;
        }
        let are_bindable = [&source, &target].iter().all(|it| it.words.start % 64 == 0);
        let route = route.filter(|&it| it != Route::Kernels || are_bindable);
        let are_buffers = source.subresource.or(target.subresource).is_none();
        (are_buffers && len > 0 && !self.has_gaps).then_some(Op::Copy {
            source,
            target,
            route,
            boxes: None,
        })
    }

    /// One within a part of a texture. It is never empty.
    fn rectangle(&mut self, part: &Part) -> Rectangle {
        let (width, height) =
            self.resources[part.resource].shape.level(part.subresource.unwrap().0);
        let origin = [width, height].map(|side| self.rng.u32(0..side));
        let size = [width - origin[0], height - origin[1]].map(|rest| self.rng.u32(1..=rest));
        Rectangle { origin, size, row_words: width }
    }

    /// The model of holding back doesn't know the passes that some of these add.
    fn raster(&mut self, target: &Part) -> Raster {
        let [has_scissor, has_stencil, is_masked, has_indices, has_read_only_depth, inherits] =
            [(); 6].map(|()| self.rng.u8(0..4) == 0);
        let last = if IS_IN_BROWSER { Switch::Instances } else { Switch::Occlusion };
        let switch = self.rng.choice([Switch::Instances, Switch::Count, last]).unwrap();
        Raster {
            scissor: has_scissor.then(|| self.rectangle(target)),
            stencil: (has_stencil && !self.has_gaps).then(|| self.rectangle(target)),
            masked: if is_masked { self.rng.u32(0..16) } else { 0 },
            index_bias: has_indices.then(|| self.rng.u32(0..100)),
            has_read_only_depth: has_read_only_depth && !has_stencil && !self.has_gaps,
            inherits,
            switch: if self.has_gaps { Switch::Instances } else { switch },
        }
    }

    fn draw(&mut self, target: Part, salt: u32) -> Option<Op> {
        target.subresource?;
        let (source, switch) = (self.list(), self.part(true));
        let paint = Paint {
            as_points: source.subresource.is_none() && !source.words.is_empty() && self.rng.bool(),
            clears: self.rng.bool(),
            only_if_odd: (switch.subresource.is_none() && self.rng.bool()).then_some(switch),
            has_hidden_draw: self.rng.bool(),
            draws_nothing: false,
            has_loading_draw: self.has_gaps && self.rng.bool(),
            raster: self.raster(&target),
            source,
            target,
            salt,
        };
        (self.can_sample(&paint.source) && !overlap(&paint.source, &paint.target))
            .then_some(Op::Draw(paint))
    }

    /// Only textures, since buffers change their sizes.
    fn swap(&mut self, first: usize) -> Option<Op> {
        let Resource { shape, life, .. } = self.resources[first];
        let is_twin = |other: &Resource| (other.shape, other.life) == (shape, life);
        let second = self.resources[..first].iter().rposition(is_twin)?;
        (matches!(shape, Shape::Texture { .. }) && !matches!(life, Life::History | Life::Imported))
            .then_some(Op::Swap(first, second))
    }
}

fn overlap(a: &Part, b: &Part) -> bool {
    (a.resource, a.previous) == (b.resource, b.previous)
        && a.words.start.max(b.words.start) < a.words.end.min(b.words.end)
}
