//! Which operations run when some wait, worked out word by word.

use super::model::{Life, Op, Paint, Part, Resource};

/// One round of an operation.
#[derive(Clone, Copy)]
pub struct Round<'a> {
    pub op: &'a Op,
    /// Something in its group is loading.
    pub waits: bool,
    pub is_optional: bool,
}

/// What a frame does.
pub struct Verdict {
    /// By round: why it doesn't run, or not all of it.
    pub stops: Vec<Option<Stop>>,
    /// By resource: whether the frame leaves it without a result that it should have had.
    pub is_unfinished: Vec<bool>,
}

#[derive(Clone, Copy, PartialEq)]
enum Word {
    /// A plain transient's, before any pass has written it. It notes whether one was left out.
    Unwritten {
        left_out: bool,
    },
    Old {
        left_out: bool,
    },
    New,
    Missing,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    HeldBack,
    LeftOut,
    /// A render pass runs without its draws.
    DrawsNothing,
}

pub fn decide(resources: &[Resource], rounds: &[Round]) -> Verdict {
    let mut stops: Vec<_> = rounds.iter().map(|it| it.waits.then_some(Stop::HeldBack)).collect();
    loop {
        let mut frame = Frame::new(resources);
        // The rounds whose harm shows only when the frame has ended.
        let mut doubtful = Vec::new();
        for (index, (round, stop)) in rounds.iter().zip(&mut stops).enumerate() {
            if matches!(stop, None | Some(Stop::DrawsNothing)) {
                *stop = frame.judge(round.op).or(*stop);
            }
            if frame.is_doubtful(round.op, *stop) {
                doubtful.push(index);
            }
            frame.note(round, *stop);
        }
        let before = stops.clone();
        for index in doubtful {
            stops[index] = match rounds[index].op {
                &Op::Swap(first, second) => frame.judge_swap(&[first, second]),
                op if frame.words(op.target().unwrap()).contains(&Word::New) => stops[index],
                _ => Some(Stop::LeftOut),
            };
        }
        if stops == before {
            let is_unfinished = |resource| frame.judge_swap(&[resource]).is_some();
            return Verdict {
                stops,
                is_unfinished: (0..resources.len()).map(is_unfinished).collect(),
            };
        }
    }
}

struct Frame<'a> {
    resources: &'a [Resource],
    /// By resource.
    words: Vec<Vec<Word>>,
    /// Once a draw has been left out: the lasting resources that such draws would have read.
    state: Option<Vec<usize>>,
    /// The resources that have been made from a result that was left out.
    tainted: Vec<usize>,
}

fn lacks_a_result<'a>(words: impl Iterator<Item = &'a Word> + Clone) -> bool {
    let is_left_out =
        |it: &Word| matches!(it, Word::Old { left_out: true } | Word::Unwritten { left_out: true });
    words.clone().any(is_left_out) && words.into_iter().all(|&it| it != Word::New)
}

impl<'a> Frame<'a> {
    fn new(resources: &'a [Resource]) -> Self {
        let start = |resource: &Resource| match resource.life {
            Life::Plain => Word::Unwritten { left_out: false },
            Life::Imported => Word::New,
            _ => Word::Old { left_out: false },
        };
        let words = resources.iter().map(|it| vec![start(it); it.words.len()]).collect();
        Frame { resources, words, state: None, tainted: Vec::new() }
    }

    /// No pass writes the previous frame's.
    fn words(&self, part: &Part) -> &[Word] {
        if part.previous { &[] } else { &self.words[part.resource][part.words.clone()] }
    }

    fn is_lasting(&self, resource: usize) -> bool {
        matches!(self.resources[resource].life, Life::Persistent | Life::History)
    }

    /// A swap that hands on the last frame's result, or a render pass that may only wipe its target.
    fn is_doubtful(&self, op: &Op, stop: Option<Stop>) -> bool {
        match (op, stop) {
            (&Op::Swap(first, second), None) => {
                self.is_lasting(first) && !self.has(&[first, second], Word::New)
            }
            (Op::Draw(Paint { target, clears, .. }), Some(Stop::DrawsNothing)) => {
                self.is_lasting(target.resource)
                    && (*clears || !self.words(target).contains(&Word::New))
            }
            _ => false,
        }
    }

    fn reads_stale(&self, op: &Op) -> bool {
        let is_stale = |part: &Part| {
            let words = self.words(part);
            !words.is_empty()
                && (self.tainted.contains(&part.resource) || lacks_a_result(words.iter()))
        };
        let updated = op.updated().filter(|_| !matches!(op, Op::Draw(_)));
        self.state.is_some() && op.inputs().into_iter().chain(updated).any(is_stale)
    }

    fn has(&self, resources: &[usize], word: Word) -> bool {
        resources.iter().any(|&resource| self.words[resource].contains(&word))
    }

    fn is_unwritten(&self, resource: usize) -> bool {
        self.words[resource].iter().all(|word| matches!(word, Word::Unwritten { .. }))
    }

    fn judge(&self, op: &Op) -> Option<Stop> {
        if let &Op::Swap(first, second) = op {
            return self.judge_swap(&[first, second]);
        }
        let is_missing = |part: &Part| self.words(part).contains(&Word::Missing);
        let is_lacking = |part: &Part| {
            is_missing(part) || !self.words(part).is_empty() && self.is_unwritten(part.resource)
        };
        let (needed, drawn) = match op {
            Op::Draw(paint) => (paint.only_if_odd.iter().collect(), Some(&paint.source)),
            _ => (op.inputs(), None),
        };
        if needed.into_iter().any(is_lacking) || op.updated().is_some_and(is_missing) {
            return Some(Stop::HeldBack);
        }
        let is_state = |it: &Part| self.state.iter().flatten().any(|&state| state == it.resource);
        let replaces_state = self.reads_stale(op) && op.declared_target().is_some_and(is_state);
        match drawn {
            Some(source) => (replaces_state || is_lacking(source)).then_some(Stop::DrawsNothing),
            None => replaces_state.then_some(Stop::LeftOut),
        }
    }

    fn judge_swap(&self, pair: &[usize]) -> Option<Stop> {
        match self.has(pair, Word::Missing) {
            true => Some(Stop::HeldBack),
            false => {
                lacks_a_result(pair.iter().flat_map(|&it| &self.words[it])).then_some(Stop::LeftOut)
            }
        }
    }

    fn note(&mut self, &Round { op, is_optional, .. }: &Round, stop: Option<Stop>) {
        if let (Op::Draw(Paint { source, .. }), Some(Stop::DrawsNothing | Stop::LeftOut)) =
            (op, stop)
        {
            let is_state = !self.words(source).is_empty() && self.is_lasting(source.resource);
            self.state.get_or_insert_default().extend(is_state.then_some(source.resource));
        }
        if stop.is_none() && self.reads_stale(op) {
            self.tainted.extend(op.declared_target().map(|it| it.resource));
        }
        let targets = match *op {
            Op::Swap(first, second) if stop.is_none() => return self.swap([first, second]),
            Op::Swap(first, second) => {
                [first, second].map(|it| (it, 0..self.words[it].len())).into()
            }
            _ => Vec::from_iter(op.declared_target().map(|it| (it.resource, it.words.clone()))),
        };
        let replaces = !matches!(op, Op::Dispatch { .. }) && op.updated().is_none();
        for (resource, words) in targets {
            for word in &mut self.words[resource][words] {
                *word = match (stop, *word) {
                    (Some(Stop::HeldBack), _) if !is_optional => Word::Missing,
                    (Some(Stop::DrawsNothing), _) if replaces => Word::Old { left_out: true },
                    (Some(_), Word::Unwritten { .. }) => Word::Unwritten { left_out: true },
                    (Some(_), Word::Old { .. }) => Word::Old { left_out: true },
                    (Some(_), other) => other,
                    (None, _) if matches!(op, Op::Clear(_)) => Word::Old { left_out: false },
                    (None, Word::Missing) if !replaces => Word::Missing,
                    (None, _) => Word::New,
                };
            }
        }
    }

    fn swap(&mut self, pair @ [first, second]: [usize; 2]) {
        let is_stale =
            |&it: &usize| self.tainted.contains(&it) || lacks_a_result(self.words[it].iter());
        if self.state.is_some() && pair.iter().any(is_stale) {
            self.tainted.extend(pair);
        }
        let arriving = [second, first].map(|from| match self.is_unwritten(from) {
            true => Word::Unwritten { left_out: false },
            false => Word::Old { left_out: false },
        });
        self.words[first].fill(arriving[0]);
        self.words[second].fill(arriving[1]);
    }
}
