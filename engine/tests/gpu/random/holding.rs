//! Which operations run when some wait, worked out word by word.

use super::model::{Life, Op, Paint, Part, Resource, Size};
use std::collections::BTreeSet;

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

/// Each is stronger than those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stop {
    /// A render pass runs without its draws.
    DrawsNothing,
    LeftOut,
    HeldBack,
}

pub fn decide(resources: &[Resource], rounds: &[Round]) -> Verdict {
    let mut stops: Vec<_> = rounds.iter().map(|it| it.waits.then_some(Stop::HeldBack)).collect();
    loop {
        let mut frame = Frame::new(resources);
        for (index, (round, stop)) in rounds.iter().zip(&mut stops).enumerate() {
            if matches!(stop, None | Some(Stop::DrawsNothing)) {
                *stop = frame.judge(round.op).or(*stop);
            }
            frame.note(index, round, *stop);
        }
        // Some harm shows only when the frame has ended.
        let harmful = frame.harmful(rounds);
        if harmful.is_empty() {
            let is_unfinished = |resource: usize| {
                frame.has(&[resource], Word::Missing)
                    || lacks_a_result(frame.words[resource].iter())
            };
            return Verdict {
                stops,
                is_unfinished: (0..resources.len()).map(is_unfinished).collect(),
            };
        }
        harmful.into_iter().for_each(|(index, stop)| stops[index] = Some(stop));
    }
}

struct Frame<'a> {
    resources: &'a [Resource],
    /// By resource.
    words: Vec<Vec<Word>>,
    facts: Vec<Facts>,
    /// Whether a step has been left out that reads something lasting.
    has_state: bool,
    /// The rounds that reset state, and the render passes that may only wipe their targets.
    doubtful: Vec<usize>,
    harmful_swaps: Vec<(usize, Stop)>,
}

/// What has happened to a resource so far.
#[derive(Clone, Default)]
struct Facts {
    is_read: bool,
    /// Whether a step that was left out would have read it, and whether one would have made it.
    is_input: bool,
    is_output: bool,
    stale_source: Option<usize>,
    /// Since its last swap, by the passes that ran, and by all.
    made_from: [BTreeSet<usize>; 2],
    has_leading_swaps: bool,
    /// A leading swap that awaits its step: its round, its pair, and whether it handed on stale contents.
    open: Option<(usize, [usize; 2], bool)>,
    writers: Option<Stop>,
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
        let (facts, has_state) = (vec![Facts::default(); resources.len()], false);
        Frame {
            resources,
            words,
            facts,
            has_state,
            doubtful: Vec::new(),
            harmful_swaps: Vec::new(),
        }
    }

    /// No pass writes the previous frame's.
    fn words(&self, part: &Part) -> &[Word] {
        if part.previous { &[] } else { &self.words[part.resource][part.words.clone()] }
    }

    fn is_lasting(&self, resource: usize) -> bool {
        matches!(self.resources[resource].life, Life::Persistent | Life::History)
    }

    /// What an operation's shader or copy reads, in the order of its bindings.
    fn reads<'o>(&self, op: &'o Op) -> Vec<&'o Part> {
        let updated = op.updated().filter(|_| !matches!(op, Op::Draw(_)));
        let all = op.inputs().into_iter().chain(updated);
        all.filter(|part| !self.words(part).is_empty()).collect()
    }

    fn stale_source(&self, op: &Op) -> Option<usize> {
        self.reads(op).into_iter().filter(|_| self.has_state).find_map(|part| {
            let facts = &self.facts[part.resource];
            let only_adds =
                op.updated().is_some_and(|it| std::ptr::eq(it, part)) && !facts.is_output;
            let is_stale = !only_adds && lacks_a_result(self.words(part).iter());
            is_stale.then_some(part.resource).or(facts.stale_source)
        })
    }

    fn has(&self, resources: &[usize], word: Word) -> bool {
        resources.iter().any(|&resource| self.words[resource].contains(&word))
    }

    fn is_unwritten(&self, resource: usize) -> bool {
        self.words[resource].iter().all(|word| matches!(word, Word::Unwritten { .. }))
    }

    fn judge(&self, op: &Op) -> Option<Stop> {
        if let &Op::Swap(first, second) = op {
            let pair = [first, second];
            let is_left_out = !self.is_leading(pair) && self.lacks_step(pair);
            return (self.has(&pair, Word::Missing).then_some(Stop::HeldBack))
                .max(is_left_out.then_some(Stop::LeftOut))
                .max(self.facts[first].writers.max(self.facts[second].writers));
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
        let target = op.declared_target()?.resource;
        // Indirect counts come through a pass of their own.
        let (counts, direct) = (op.counts().map(std::ptr::from_ref), self.reads(op));
        let reads_target = direct.into_iter().any(|it| it.resource == target && counts != Some(it));
        let replaces_state = self.facts[target].is_input
            && !reads_target
            && self.stale_source(op).is_some_and(|stale| stale != target);
        self.facts[target].writers.or(match drawn {
            Some(source) => (replaces_state || is_lacking(source)).then_some(Stop::DrawsNothing),
            None => replaces_state.then_some(Stop::LeftOut),
        })
    }

    fn has_step(&self, [first, second]: [usize; 2], counts_all: bool) -> bool {
        let made_from = |side: usize| &self.facts[side].made_from[usize::from(counts_all)];
        made_from(first).contains(&second) || made_from(second).contains(&first)
    }

    fn is_leading(&self, pair: [usize; 2]) -> bool {
        let has_leading_swaps = pair.iter().any(|&side| self.facts[side].has_leading_swaps);
        self.is_lasting(pair[0]) && (has_leading_swaps || !self.has_step(pair, true))
    }

    fn lacks_step(&self, pair: [usize; 2]) -> bool {
        let is_stale = lacks_a_result(pair.iter().flat_map(|&side| &self.words[side]));
        !self.has_step(pair, false) && (self.has_step(pair, true) || is_stale)
    }

    fn note(&mut self, index: usize, round: &Round, stop: Option<Stop>) {
        let targets = match *round.op {
            Op::Swap(first, second) => {
                self.note_swap(index, [first, second], stop, round.is_optional);
                let stopped = [first, second].into_iter().filter(|_| stop.is_some());
                stopped.map(|side| (side, 0..self.words[side].len())).collect()
            }
            ref op => {
                self.note_facts(index, round, stop);
                Vec::from_iter(op.declared_target().map(|it| (it.resource, it.words.clone())))
            }
        };
        let replaces = !matches!(round.op, Op::Dispatch { .. }) && round.op.updated().is_none();
        for (resource, words) in targets {
            for word in &mut self.words[resource][words] {
                *word = match (stop, *word) {
                    (Some(Stop::HeldBack), _) if !round.is_optional => Word::Missing,
                    (Some(Stop::DrawsNothing), _) if replaces => Word::Old { left_out: true },
                    (Some(_), Word::Unwritten { .. }) => Word::Unwritten { left_out: true },
                    (Some(_), Word::Old { .. }) => Word::Old { left_out: true },
                    (Some(_), other) => other,
                    (None, _) if matches!(round.op, Op::Clear(_)) => Word::Old { left_out: false },
                    (None, Word::Missing) if !replaces => Word::Missing,
                    (None, _) => Word::New,
                };
            }
        }
    }

    fn note_facts(
        &mut self,
        index: usize,
        &Round { op, is_optional, .. }: &Round,
        stop: Option<Stop>,
    ) {
        let (reads, stale) = (self.reads(op), self.stale_source(op));
        let is_counted = |part: &Part| op.counts().is_some_and(|it| std::ptr::eq(it, part));
        // The passes around one that is only left out still run.
        let has_run = |part| stop.is_none() || stop < Some(Stop::HeldBack) && is_counted(part);
        reads.iter().for_each(|part| self.facts[part.resource].is_read |= has_run(part));
        let Some(target) = op.declared_target() else { return };
        let is_draw = matches!(op, Op::Draw(_));
        let is_state = self.facts[target.resource].is_read && self.is_lasting(target.resource);
        let is_doubtful = match (op, stop) {
            (Op::Clear(_) | Op::Upload(..), None) => is_state,
            (Op::Draw(Paint { clears, .. }), Some(Stop::DrawsNothing)) => {
                self.is_lasting(target.resource)
                    && (*clears || !self.words(target).contains(&Word::New))
            }
            _ => false,
        };
        self.doubtful.extend(is_doubtful.then_some(index));
        self.facts[target.resource].is_read |=
            is_draw && op.updated().is_some() && stop < Some(Stop::LeftOut);

        if stop.is_some()
            && (is_draw && stop != Some(Stop::HeldBack)
                || is_optional && stop == Some(Stop::HeldBack))
        {
            let inputs = op.inputs().into_iter().filter(|it| !it.words.is_empty());
            for part in inputs.filter(|it| stop == Some(Stop::HeldBack) || !is_counted(it)) {
                let is_lasting = self.is_lasting(part.resource);
                self.facts[part.resource].is_input |= is_lasting && !part.previous;
                self.has_state |= is_lasting;
            }
            // A draw also reads a buffer with its layout.
            self.has_state |= is_draw;
            self.facts[target.resource].is_output |= is_draw || op.updated().is_none();
        }
        let is_idle = matches!(op, Op::Dispatch { source: Some(it), size: Size::Threads(0), .. } if it.words.is_empty());
        for counts_all in (usize::from(stop.is_some() || is_idle)..2).collect::<Vec<_>>() {
            for part in &reads {
                let sources = self.facts[part.resource].made_from[counts_all].clone();
                self.facts[target.resource].made_from[counts_all]
                    .extend(sources.into_iter().chain([part.resource]));
            }
        }
        let facts = &mut self.facts[target.resource];
        facts.stale_source = facts.stale_source.or(stale.filter(|_| stop.is_none()));
    }

    fn note_swap(
        &mut self,
        index: usize,
        pair @ [first, second]: [usize; 2],
        stop: Option<Stop>,
        is_optional: bool,
    ) {
        pair.into_iter().for_each(|side| self.close(side));
        let is_leading = self.is_leading(pair);
        let open = (is_leading && stop.is_none()).then(|| (index, pair, self.lacks_step(pair)));
        let stale =
            pair.into_iter().filter(|_| self.has_state && stop.is_none()).find_map(|side| {
                let is_stale =
                    self.facts[side].is_output && lacks_a_result(self.words[side].iter());
                is_stale.then_some(side).or(self.facts[side].stale_source)
            });
        for side in pair {
            let facts = &mut self.facts[side];
            (facts.made_from, facts.has_leading_swaps, facts.open) =
                (Default::default(), is_leading, open);
            facts.writers = facts.writers.max(stop.filter(|_| is_leading && !is_optional));
            facts.is_read |= stop.is_none();
            facts.stale_source = facts.stale_source.or(stale);
        }
        if stop.is_none() {
            let arriving = [second, first].map(|from| match self.is_unwritten(from) {
                true => Word::Unwritten { left_out: false },
                false => Word::Old { left_out: false },
            });
            self.words[first].fill(arriving[0]);
            self.words[second].fill(arriving[1]);
        }
    }

    /// Judges a leading swap, once all that comes before the next swap is known.
    fn close(&mut self, side: usize) {
        let Some((index, pair, was_stale)) = self.facts[side].open else { return };
        pair.into_iter().for_each(|side| self.facts[side].open = None);
        if self.has(&pair, Word::Missing) {
            self.harmful_swaps.push((index, Stop::HeldBack));
        } else if self.lacks_step(pair) || was_stale && !self.has_step(pair, false) {
            self.harmful_swaps.push((index, Stop::LeftOut));
        }
    }

    fn harmful(&mut self, rounds: &[Round]) -> Vec<(usize, Stop)> {
        (0..self.resources.len()).for_each(|side| self.close(side));
        let others = self.doubtful.iter().filter_map(|&index| {
            let words = self.words(rounds[index].op.declared_target()?);
            match rounds[index].op {
                Op::Draw(_) => (!words.contains(&Word::New)).then_some((index, Stop::LeftOut)),
                _ => words.contains(&Word::Missing).then_some((index, Stop::HeldBack)),
            }
        });
        others.chain(self.harmful_swaps.iter().copied()).collect()
    }
}
