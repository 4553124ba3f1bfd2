//! A frame's commands in order, cut into leaves that split and merge where they are edited.
//!
//! A leaf becomes a chunk for each of its lanes, and a section joins the chunks of its leaves. So an edit
//! makes a few small chunks anew, and a frame goes through only the sections and the edited ones' leaves.

use crate::gpu::{Chunk, ChunkCache, Command, Gpu};
use crate::util::{Shared, ThreadPool};
use heddle_graph::{Lane, Order, Position, StepHandle, Time};
use smallvec::SmallVec;
use std::cmp::Ordering;
use std::sync::Arc;

/// A new leaf ends at the first wave after three quarters of this many commands, or at this many. An
/// edited one is split at half as many again, and merged at a quarter.
const LEAF_COMMANDS: usize = 32;
/// A leaf also ends before it has more raw pipelines than this. Binding one costs the driver several
/// times what a dispatch does, and a shader that becomes ready has its whole chunk recorded again.
const LEAF_PIPELINES: usize = 14;
/// Sections are made, split and merged in the same way.
const SECTION_LEAVES: usize = 16;

/// The parts of a wave, in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    Claim,
    Barrier,
    Other,
    /// These go last, since anything else would end a compute pass.
    Dispatch,
}

/// A command, and where it belongs.
#[derive(Clone, PartialEq)]
pub(super) struct Item {
    pub time: Time,
    pub stage: Stage,
    /// The step that it carries out, with that one's position and rank.
    pub step: Option<(StepHandle, Position, u32)>,
    pub lane: Lane,
    pub command: Command,
}

/// The items of a frame.
#[derive(Default)]
pub(super) struct Sequence {
    sections: Vec<Section>,
    leaves: Vec<Leaf>,
    vacant: Vec<u32>,
    /// By step.
    leaf_of: Vec<Option<u32>>,
    /// How many sections have been made.
    made: u32,
    /// The sections that have an edited leaf.
    edited: Vec<u32>,
}

struct Section {
    id: u32,
    leaves: Vec<u32>,
    /// Empty if it is to be made again.
    chunks: SmallVec<[Shared<Chunk>; 1]>,
}

/// It may be empty until the next [`Sequence::finish`].
#[derive(Default)]
struct Leaf {
    items: Vec<Item>,
    section: u32,
    /// Empty if it is to be made again.
    chunks: SmallVec<[Shared<Chunk>; 1]>,
}

impl Item {
    pub fn compare(&self, other: &Item, order: &Order) -> Ordering {
        let in_wave = |it: &Item| it.step.map(|(_, position, rank)| (order.label(position), rank));
        (self.time, self.stage)
            .cmp(&(other.time, other.stage))
            .then_with(|| in_wave(self).cmp(&in_wave(other)))
    }

    fn raw_pipeline(&self) -> Option<u64> {
        self.command.pipeline().filter(|_| self.lane == Lane::Raw)
    }
}

/// How many of these items go in a new leaf.
fn leaf_len(items: &[Item], most: usize) -> usize {
    let mut pipelines = SmallVec::<[u64; LEAF_PIPELINES + 1]>::new();
    let is_too_many = |(index, item): (usize, &Item)| {
        pipelines.extend(item.raw_pipeline().filter(|it| !pipelines.contains(it)));
        let starts_wave = || index >= most * 3 / 4 && items[index - 1].time != item.time;
        index == most || pipelines.len() > LEAF_PIPELINES || most == LEAF_COMMANDS && starts_wave()
    };
    items.iter().enumerate().position(is_too_many).unwrap_or(items.len())
}

impl Sequence {
    /// From items that are in order.
    pub fn new(items: Vec<Item>) -> Self {
        let (mut sequence, mut items) = (Sequence::default(), items.into_iter());
        while items.len() > 0 {
            if sequence.sections.last().is_none_or(|it| it.leaves.len() == SECTION_LEAVES) {
                sequence.add_section(sequence.sections.len(), Vec::new());
            }
            let (len, section) =
                (leaf_len(items.as_slice(), LEAF_COMMANDS), sequence.sections.len() - 1);
            let leaf = sequence
                .add_leaf(sequence.sections[section].id, items.by_ref().take(len).collect());
            sequence.sections[section].leaves.push(leaf);
        }
        sequence
    }

    pub fn items(&self) -> impl Iterator<Item = &Item> {
        let leaves = self.sections.iter().flat_map(|section| &section.leaves);
        leaves.flat_map(|&leaf| &self.leaves[leaf as usize].items)
    }

    pub fn has(&self, step: StepHandle) -> bool {
        self.leaf_of.get(step.index()).is_some_and(Option::is_some)
    }

    /// Gives a step that it has another command.
    pub fn set_command(&mut self, step: StepHandle, command: Command) {
        let Some((leaf, index)) = self.find(step) else { return };
        let old = &mut self.leaves[leaf as usize].items[index].command;
        if *old != command {
            *old = command;
            self.edit(leaf);
        }
    }

    pub fn remove_step(&mut self, step: StepHandle) -> Option<Item> {
        let (leaf, index) = self.find(step)?;
        self.leaf_of[step.index()] = None;
        Some(self.edit(leaf).remove(index))
    }

    /// Removes an item that is no step's.
    pub fn remove(&mut self, item: &Item, order: &Order) {
        let (leaf, index) = self.seek(item, order);
        self.edit(leaf).remove(index - 1);
    }

    pub fn insert(&mut self, item: Item, order: &Order) {
        if self.sections.is_empty() {
            self.add_section(0, Vec::new());
            let leaf = self.add_leaf(self.sections[0].id, Vec::new());
            self.sections[0].leaves.push(leaf);
        }
        let (leaf, index) = self.seek(&item, order);
        self.note_leaf(&item, leaf);
        self.edit(leaf).insert(index, item);
    }

    /// Splits and merges what has been edited, and returns the runs.
    pub fn finish(
        &mut self,
        gpu: &Gpu,
        cache: &mut ChunkCache,
        helpers: Option<&ThreadPool>,
    ) -> Arc<[Shared<Chunk>]> {
        puffin::profile_function!();
        self.edited.sort_unstable();
        let mut index = 0;
        while let Some(section) = self.sections.get(index) {
            let is_due =
                section.chunks.is_empty() || self.edited.binary_search(&section.id).is_ok();
            index += if is_due { self.balance(index) } else { 1 };
        }
        self.edited.clear();
        let mut all = Vec::with_capacity(SECTION_LEAVES * 2);
        for section in self.sections.iter_mut().filter(|section| section.chunks.is_empty()) {
            for &leaf in &section.leaves {
                let Leaf { items, chunks, .. } = &mut self.leaves[leaf as usize];
                if chunks.is_empty() {
                    *chunks = chunks_of(items, gpu, cache, helpers);
                }
                all.extend(chunks.iter().cloned());
            }
            section.chunks = cache.join(&all);
            all.clear();
        }
        all.extend(self.sections.iter().flat_map(|section| section.chunks.iter().cloned()));
        cache.runs(&all)
    }

    fn find(&self, step: StepHandle) -> Option<(u32, usize)> {
        let leaf = (*self.leaf_of.get(step.index())?)?;
        let is_it = |item: &Item| item.step.is_some_and(|it| it.0 == step);
        Some((leaf, self.leaves[leaf as usize].items.iter().position(is_it)?))
    }

    /// The leaf and the index after the last item that doesn't follow this one.
    fn seek(&self, item: &Item, order: &Order) -> (u32, usize) {
        let is_reached = |other: &Item| other.compare(item, order).is_le();
        let first_of = |leaves: &[u32]| {
            leaves.iter().find_map(|&leaf| self.leaves[leaf as usize].items.first())
        };
        // One that has been emptied counts as starting where the next does.
        let starts_before = |section: usize, leaf: usize| {
            let later = self.sections[section + 1..].iter().map(|it| &it.leaves[..]);
            [&self.sections[section].leaves[leaf..]]
                .into_iter()
                .chain(later)
                .find_map(first_of)
                .is_some_and(is_reached)
        };
        let section = last_where(self.sections.len(), |section| starts_before(section, 0));
        let leaves = &self.sections[section].leaves;
        let leaf = leaves[last_where(leaves.len(), |leaf| starts_before(section, leaf))];
        (leaf, self.leaves[leaf as usize].items.partition_point(is_reached))
    }

    fn edit(&mut self, leaf: u32) -> &mut Vec<Item> {
        let leaf = &mut self.leaves[leaf as usize];
        if !std::mem::take(&mut leaf.chunks).is_empty() {
            self.edited.push(leaf.section);
        }
        &mut leaf.items
    }

    fn note_leaf(&mut self, item: &Item, leaf: u32) {
        if let Some((step, ..)) = item.step {
            self.leaf_of.resize(self.leaf_of.len().max(step.index() + 1), None);
            self.leaf_of[step.index()] = Some(leaf);
        }
    }

    fn add_leaf(&mut self, section: u32, items: Vec<Item>) -> u32 {
        let leaf = self.vacant.pop().unwrap_or_else(|| {
            self.leaves.push(Leaf::default());
            self.leaves.len() as u32 - 1
        });
        items.iter().for_each(|item| self.note_leaf(item, leaf));
        self.leaves[leaf as usize] = Leaf { items, section, chunks: SmallVec::new() };
        leaf
    }

    fn add_section(&mut self, index: usize, leaves: Vec<u32>) {
        self.made = self.made.wrapping_add(1);
        leaves.iter().for_each(|&leaf| self.leaves[leaf as usize].section = self.made);
        self.sections.insert(index, Section { id: self.made, leaves, chunks: SmallVec::new() });
    }

    /// Brings an edited section's leaves, and then itself, within their sizes. Returns how many sections it became.
    fn balance(&mut self, index: usize) -> usize {
        let Section { id, leaves: old, .. } = self.sections.remove(index);
        let mut leaves = Vec::<u32>::with_capacity(old.len() + 1);
        for leaf in old {
            let is_edited = self.leaves[leaf as usize].chunks.is_empty();
            let fits = |items: &[Item]| leaf_len(items, LEAF_COMMANDS * 3 / 2) == items.len();
            let lens = leaves
                .last()
                .map(|&last| [last, leaf].map(|it| self.leaves[it as usize].items.len()));
            let is_sparse = |lens: [usize; 2]| {
                lens[0].min(lens[1]) <= LEAF_COMMANDS / 4 && lens[0] + lens[1] <= LEAF_COMMANDS
            };
            let items = &self.leaves[leaf as usize].items;
            let merges = is_edited
                && !items.is_empty()
                && lens.is_some_and(is_sparse)
                && self.can_merge(leaves[leaves.len() - 1], leaf);
            if !is_edited || !merges && !items.is_empty() && fits(items) {
                leaves.push(leaf);
                continue;
            }
            let mut items = std::mem::take(&mut self.leaves[leaf as usize].items);
            self.vacant.push(leaf);
            if let Some(last) = leaves.pop_if(|_| merges) {
                items.splice(..0, std::mem::take(&mut self.leaves[last as usize]).items);
                self.vacant.push(last);
                leaves.push(self.add_leaf(id, items));
                continue;
            }
            let mut items = items.into_iter();
            while items.len() > 0 {
                let len = leaf_len(items.as_slice(), LEAF_COMMANDS);
                leaves.push(self.add_leaf(id, items.by_ref().take(len).collect()));
            }
        }
        let mut start = index;
        if let Some(before) = index.checked_sub(1).filter(|_| !leaves.is_empty()) {
            let lens = [self.sections[before].leaves.len(), leaves.len()];
            if lens[0].min(lens[1]) <= SECTION_LEAVES / 4 && lens[0] + lens[1] <= SECTION_LEAVES {
                leaves.splice(..0, self.sections.remove(before).leaves);
                start = before;
            }
        }
        let most = if leaves.len() > SECTION_LEAVES * 3 / 2 { SECTION_LEAVES } else { usize::MAX };
        let count = leaves.chunks(most).len();
        (start..)
            .zip(leaves.chunks(most))
            .for_each(|(index, leaves)| self.add_section(index, leaves.to_vec()));
        start + count - index
    }

    fn can_merge(&self, first: u32, second: u32) -> bool {
        let items = [first, second].into_iter().flat_map(|leaf| &self.leaves[leaf as usize].items);
        let mut pipelines: SmallVec<[_; LEAF_COMMANDS]> =
            items.filter_map(Item::raw_pipeline).collect();
        pipelines.sort_unstable();
        pipelines.dedup();
        pipelines.len() <= LEAF_PIPELINES
    }
}

/// The last index for which this holds, or else 0. It must hold for all before that one.
fn last_where(len: usize, holds: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, len);
    while high - low > 1 {
        let middle = low.midpoint(high);
        if holds(middle) { low = middle } else { high = middle }
    }
    low
}

/// One for each stretch of one lane that is all inline, or all not. A barrier goes with the work after it.
fn chunks_of(
    items: &[Item],
    gpu: &Gpu,
    cache: &mut ChunkCache,
    helpers: Option<&ThreadPool>,
) -> SmallVec<[Shared<Chunk>; 1]> {
    let mut chunks = SmallVec::new();
    for mut rest in items.chunk_by(|a, b| a.lane == b.lane) {
        while !rest.is_empty() {
            let kinds = rest.iter().map(|it| it.command.is_inline());
            let kind = kinds.clone().flatten().next();
            let other = kinds.clone().position(|it| it.is_some() && it != kind);
            let end = other.and_then(|other| kinds.take(other).rposition(|it| it.is_some()));
            let stretch =
                rest.split_off(..end.map_or(rest.len(), |last| last + 1)).unwrap_or_default();
            let commands = stretch.iter().map(|it| it.command.clone()).collect();
            chunks.push(cache.chunk(gpu, stretch[0].lane, commands, helpers));
        }
    }
    chunks
}
