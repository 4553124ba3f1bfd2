//! Arranges for what a frame sends to the host to arrive as events.

use super::Compiled;
use crate::components::Definition;
use crate::gpu::{Command, Destination, Layout, Place, Slice, Staged};
use crate::ir::{Op, VERDICT_BYTES, VERDICTS_PER_PAGE};
use crate::lower::over_limit;
use crate::report::EventSender;
use crate::scene::Scene;
use crate::store::Store;
use crate::{Event, Result};

/// Stages a graph's readbacks, and returns the commands that fetch its guards' verdicts.
pub(super) fn stage(
    compiled: &Compiled,
    scene: &Scene,
    store: &mut Store,
    staged: &mut Staged,
    events: &EventSender,
    frame: u64,
) -> Result<Vec<Command>> {
    let (lowered, limit) = (&compiled.lowered, store.gpu.caps.max_groups());
    for step in compiled.program.downloads.iter().map(|step| &lowered.steps[step.index()]) {
        let Op::Download(source) = &step.op else { continue };
        let (pass, events) = (lowered.passes[step.pass as usize].entity, events.clone());
        let check = scene.get(pass).and_then(|node| match &node.definition {
            Definition::Check(check) => Some((check.function.clone(), node.to_string())),
            _ => None,
        });
        let to: Destination = Box::new(move |data| {
            let data = match data {
                Ok(data) => data,
                Err(error) => return events.send(Event::Fault { frame, error }),
            };
            if let Some((check, label)) = check {
                let Err(error) = check(&data) else { return };
                events.send(Event::Fault { frame, error: error.in_pass(pass, label) });
            }
            events.send(Event::Readback { frame, pass, data });
        });
        store.stage_download(
            staged,
            lowered.resources[source.resource.index()].desc.layout(&source.subrange),
            to,
        )?;
    }

    let (mut commands, mut end) = (Vec::new(), 0);
    let offset = |index: usize| (index % VERDICTS_PER_PAGE) * VERDICT_BYTES as usize;
    for page in compiled.guards.chunk_by(|a, b| a.0 / VERDICTS_PER_PAGE == b.0 / VERDICTS_PER_PAGE)
    {
        let (guards, members, events) =
            (compiled.guards.clone(), end..end + page.len(), events.clone());
        end = members.end;
        let to: Destination = Box::new(move |data| {
            let Ok(data) = data else { return };
            for (index, pass, label) in &guards[members] {
                if let Some(error) = over_limit(&data[offset(*index)..], limit) {
                    events.send(Event::Fault { frame, error: error.in_pass(*pass, label) });
                }
            }
        });
        let last = page[page.len() - 1].0;
        let buffer = store.verdict_page(last / VERDICTS_PER_PAGE)?;
        let source = Place::Buffer(Slice::new(&buffer, 0, offset(last) as u64 + VERDICT_BYTES));
        let index = store.stage_download(staged, Layout::of(&source), to)?;
        commands.push(Command::Download(Box::new(source), index));
    }
    Ok(commands)
}
