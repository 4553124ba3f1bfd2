//! Cuts a frame with long loops into runs that can be submitted one by one, or left out once their loop has ended.

use super::sequence::{Item, Sequence, Stage};
use super::{Builder, Program};
use crate::gpu::{Chunk, Command, Exit};
use crate::ir::{Loops, Region};
use crate::util::Shared;
use std::sync::Arc;

/// Enough to keep the GPU busy while the next batch is submitted, and few enough to waste little after the end.
const BATCH_COMMANDS: usize = 128;

/// Some consecutive commands.
struct Batch<'a> {
    items: &'a [&'a Item],
    /// The loop that all of their steps are in, and the earliest round there.
    round: Option<(u32, u32)>,
}

impl Program {
    /// The sequence's runs, cut where they enter or leave a loop, and every so often inside one.
    pub(super) fn batches(&self, loops: &Loops, builder: &mut Builder) -> Arc<[Shared<Chunk>]> {
        puffin::profile_function!();
        let items: Vec<_> = self.sequence.items().collect();
        let mut batches = cut(&items, loops);
        // A step may rest on one of its own round that is in an earlier batch, so a loop loses only an end.
        let mut earliest = vec![u32::MAX; loops.all.len()];
        for (index, round) in batches.iter_mut().rev().filter_map(|it| it.round.as_mut()) {
            earliest[*index as usize] = earliest[*index as usize].min(*round);
            *round = earliest[*index as usize];
        }
        let (places, mut runs) = (self.places(builder.lowered), Vec::new());
        // Other work may cut a loop into many small batches, and a look after each would cost more than it saves.
        let mut unseen = vec![0; loops.all.len()];
        for Batch { items, round } in batches {
            let exit = round.map(|(index, round)| {
                let (it, end) = (&loops.all[index as usize], items[items.len() - 1].time);
                let whole = Region {
                    resource: it.gate,
                    subrange: builder.lowered.resources[it.gate].desc.whole(),
                };
                let unseen = &mut unseen[index as usize];
                *unseen += items.len();
                let is_due = *unseen >= BATCH_COMMANDS && end < it.last_test;
                *unseen *= usize::from(!is_due);
                Exit { index, round, gate: is_due.then(|| places.slice(&whole)) }
            });
            let mut sequence = Sequence::new(items.iter().copied().cloned().collect());
            let own = sequence.finish(builder.gpu, &mut builder.caches.chunks, None);
            runs.extend(
                own.iter()
                    .map(|run| exit.clone().map_or(run.clone(), |exit| Chunk::in_loop(run, exit))),
            );
        }
        runs.into()
    }
}

fn cut<'a>(mut rest: &'a [&'a Item], loops: &Loops) -> Vec<Batch<'a>> {
    // A barrier goes with the work after it. A claim is never left out, since later passes may need it.
    let round_of = |item: &Item| match (item.step, item.stage) {
        (Some((step, ..)), _) => Some(loops.round_of(step, item.time)),
        (None, stage) => {
            (stage == Stage::Claim || item.command == Command::Nothing).then_some(None)
        }
    };
    let mut batches = Vec::new();
    while let Some(mut round) = rest.iter().find_map(|it| round_of(it)) {
        let mut len = 0;
        for (index, item) in rest.iter().enumerate() {
            let Some(own) = round_of(item) else { continue };
            let is_full =
                round.is_some() && len >= BATCH_COMMANDS && rest[len - 1].time != item.time;
            if is_full
                || own.map(|it| it.0) != round.map(|it| it.0)
                || len > 0 && item.lane != rest[len - 1].lane
            {
                break;
            }
            (round, len) = (round.min(own), index + 1);
        }
        batches.push(Batch { items: rest.split_off(..len).unwrap_or_default(), round });
    }
    batches
}
