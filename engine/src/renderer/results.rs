//! Arranges for what a frame sends to the host to arrive as events.

use super::InstanceState;
use crate::components::Definition;
use crate::gpu::{Command, Destination, Layout, Place, Slice, Staged, Transfer};
use crate::ir::{Op, VERDICT_BYTES, VERDICTS_PER_PAGE};
use crate::lower::over_limit;
use crate::report::EventSender;
use crate::scene::Scene;
use crate::store::Store;
use crate::{Event, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Stages a graph's readbacks, and returns the commands that fetch its guards' verdicts.
pub(super) fn stage(
    state: &InstanceState,
    scene: &Scene,
    store: &mut Store,
    staged: &mut Staged,
    events: &EventSender,
    frame: u64,
) -> Result<Vec<Command>> {
    let (lowered, limit) = (&state.lowering.out, store.gpu.caps.max_groups());
    // A readback in a conditional group comes after one of its gate.
    let mut gate = None::<Arc<AtomicBool>>;
    for step in state.program.results.downloads.iter().map(|&step| lowered.step(step)) {
        let Op::Download(source) = &step.op else { continue };
        let resource = &lowered.resources[source.resource];
        let layout = resource.desc.layout(&source.subrange);
        if resource.is_gate {
            let is_closed = gate.insert(Arc::default()).clone();
            let to: Destination = Box::new(move |data| {
                is_closed.store(data.is_ok_and(|it| it[..4] == [0; 4]), Relaxed)
            });
            store.stage_download(staged, layout, to)?;
            continue;
        }
        let (pass, events, is_skipped) = (step.pass, events.clone(), gate.take());
        let check = scene.get(pass).and_then(|node| match &node.definition {
            Definition::Check(check) => Some((check.function.clone(), node.to_string())),
            _ => None,
        });
        let to: Destination = Box::new(move |data| {
            let data = match data {
                Ok(_) if is_skipped.is_some_and(|it| it.load(Relaxed)) => return,
                Ok(data) => data,
                Err(error) => return events.send(Event::Fault { frame, error }),
            };
            if let Some((check, label)) = check {
                let Err(error) = check(&data) else { return };
                events.send(Event::Fault { frame, error: error.in_pass(pass, label) });
            }
            events.send(Event::Readback { frame, pass, data });
        });
        store.stage_download(staged, layout, to)?;
    }

    let mut commands = Vec::new();
    let offset = |index: usize| (index % VERDICTS_PER_PAGE) * VERDICT_BYTES as usize;
    for (&page, guards) in &state.program.results.guards {
        let last = guards.last_key_value().map_or(0, |(&index, _)| index);
        let (guards, events) = (guards.clone(), events.clone());
        let to: Destination = Box::new(move |data| {
            let Ok(data) = data else { return };
            for (index, (pass, label)) in guards.iter() {
                if let Some(error) = over_limit(&data[offset(*index)..], limit) {
                    events.send(Event::Fault { frame, error: error.in_pass(*pass, label) });
                }
            }
        });
        let bytes = offset(last) as u64 + VERDICT_BYTES;
        let source = Place::Buffer(Slice::new(store.verdict_page(page), 0, bytes));
        let index = store.stage_download(staged, Layout::of(&source), to)?;
        commands.push(Command::Download(Box::new(source), index));
    }
    Ok(commands)
}

/// For a frame that may leave some guards out, so that no earlier verdict counts again.
pub(super) fn clear_verdicts(state: &InstanceState, store: &mut Store) -> Result<Vec<Command>> {
    let clear = |&page: &usize| {
        let target = Place::Buffer(Slice::whole(store.verdict_page(page)));
        Ok(Command::Transfer(Box::new(Transfer::Fill { target, pattern: store.pattern(0)? })))
    };
    state.program.results.guards.keys().map(clear).collect()
}
