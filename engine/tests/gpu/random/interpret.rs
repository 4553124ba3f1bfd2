//! The meaning of a graph: its operations, one at a time, on the CPU.

use super::model::*;

/// A frame as far as it has run.
struct Frame<'a> {
    resources: &'a mut [Resource],
    /// By resource: whether the frame may write it, and which words of a plain transient it hasn't yet.
    is_written: Vec<bool>,
    is_unwritten: Vec<Vec<bool>>,
    readbacks: Vec<Vec<Word>>,
}

/// Visits what an operation may write, with whether that is in a branch.
fn each_target(op: &Op, is_in_branch: bool, visit: &mut impl FnMut(&Part, bool)) {
    if let Op::Branch(Branch { body, bound: None | Some(1..), .. }) = op {
        body.iter().for_each(|op| each_target(op, true, visit));
    }
    op.target().into_iter().for_each(|target| visit(target, is_in_branch));
}

/// Runs a frame, and returns what each readback saw. History doesn't advance where it `is_unfinished`.
pub fn run_frame<'a>(
    resources: &mut [Resource],
    is_unfinished: &[bool],
    ops: impl Iterator<Item = &'a Op> + Clone,
) -> Vec<Vec<Word>> {
    // By resource: whether its first write is in a branch.
    let mut first_writes = vec![None; resources.len()];
    for op in ops.clone() {
        each_target(op, false, &mut |part, is_in_branch| {
            _ = first_writes[part.resource].get_or_insert(is_in_branch)
        });
    }
    for (resource, first_write) in resources.iter_mut().zip(&first_writes) {
        match (resource.life, first_write) {
            (Life::Zeroed, _) => resource.words.fill(Some(0)),
            (Life::Uninitialized | Life::Plain, _) => resource.words.fill(None),
            (Life::History, Some(false)) => {
                std::mem::swap(&mut resource.words, &mut resource.previous)
            }
            (Life::History, Some(true)) => resource.previous = resource.words.clone(),
            _ => {}
        }
    }
    let unwritten = |it: &Resource| vec![it.life == Life::Plain; it.words.len()];
    let (is_unwritten, is_written) = (
        resources.iter().map(unwritten).collect(),
        first_writes.iter().map(Option::is_some).collect(),
    );
    let mut frame = Frame { resources, is_written, is_unwritten, readbacks: Vec::new() };
    ops.for_each(|op| frame.run(op));
    for (index, resource) in frame.resources.iter_mut().enumerate() {
        if resource.life == Life::History && frame.is_written[index] && is_unfinished[index] {
            std::mem::swap(&mut resource.words, &mut resource.previous);
        }
    }
    frame.readbacks
}

impl Frame<'_> {
    fn read(&self, part: &Part) -> Vec<Word> {
        let resource = &self.resources[part.resource];
        let copy = if part.previous && self.is_written[part.resource] {
            &resource.previous
        } else {
            &resource.words
        };
        copy[part.words.clone()].to_vec()
    }

    fn run(&mut self, op: &Op) {
        let reads = op.inputs().into_iter().chain(op.updated()).map(|part| (part, Some(0)));
        let does_nothing = matches!(op, Op::Dispatch { size: Size::Threads(0), .. });
        for (part, first) in reads.chain(op.target().map(|it| (it, None))).filter(|_| !does_nothing)
        {
            for index in part.words.clone() {
                if std::mem::take(&mut self.is_unwritten[part.resource][index]) {
                    self.resources[part.resource].words[index] = first;
                }
            }
        }
        let read = |part: &Part| self.read(part);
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
                let shape = self.resources[paint.target.resource].shape;
                draw(paint, matches!(shape, Shape::Texture { format: Format::Bytes, .. }), read)
            }
            &Op::Swap(first, second) => {
                self.is_unwritten.swap(first, second);
                let [first, second] = self.resources.get_disjoint_mut([first, second]).unwrap();
                return std::mem::swap(&mut first.words, &mut second.words);
            }
            Op::Copy { source, target, boxes: Some([from, to]), .. } => {
                let (source, mut target) = (read(source), read(target));
                from.words().zip(to.words()).for_each(|(from, to)| target[to] = source[from]);
                target
            }
            Op::Copy { source, .. } => read(source),
            Op::Clear(target) => vec![Some(0); target.words.len()],
            Op::Upload(_, words) => words.iter().copied().map(Some).collect(),
            Op::Readback(source) => return self.readbacks.push(self.read(source)),
            Op::Branch(branch) => self.branch(branch).into(),
        };
        let Some(target) = op.target() else { return };
        self.resources[target.resource].words[target.words.clone()].copy_from_slice(&written);
    }

    /// Returns its tally.
    fn branch(&mut self, branch: &Branch) -> [Word; 2] {
        let bound = branch.bound.unwrap_or(1);
        for round in 0.. {
            let value = self.read(&branch.value)[0]
                .map(|it| branch.divisor.map_or(it, |divisor| it % divisor));
            match value {
                _ if round == bound => return [Some(round), value.map(|it| it.min(1))],
                Some(0) => return [Some(round), Some(0)],
                Some(_) => branch.body.iter().for_each(|op| self.run(op)),
                None => break,
            }
        }
        branch.body.iter().for_each(|op| self.forget(op));
        [None; 2]
    }

    /// For an operation that may have run any number of times.
    fn forget(&mut self, op: &Op) {
        match op {
            &Op::Swap(first, second) => {
                [first, second].into_iter().for_each(|it| self.resources[it].words.fill(None))
            }
            Op::Branch(branch) => branch.body.iter().for_each(|op| self.forget(op)),
            _ => {}
        }
        op.target()
            .into_iter()
            .for_each(|it| self.resources[it.resource].words[it.words.clone()].fill(None));
    }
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
