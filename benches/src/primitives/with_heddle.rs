//! Each task as a graph that repeats it.

use super::{Problem, Schedule, Task};
use crate::device::Device;
use anyhow::{Result, ensure};
use heddle::*;
use heddle_passes::{Reduce, Scalar::U32, Scan, Sort};
use std::time::Instant;

/// µs for one run.
pub fn time(
    device: &Device,
    executor: Executor,
    task: Task,
    problem: &Problem,
    schedule: Schedule,
) -> Result<f64> {
    let mut engine = device.engine(Options::default().executor(executor))?;
    let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
    for (input, answer) in [&problem.keys, &problem.values].into_iter().zip(problem.answers(task)) {
        inputs.push(engine.spawn(Buffer::from_slice(input)));
        outputs.push(engine.spawn(Buffer::of::<u32>(answer.len())));
    }
    let graph = engine.spawn(Graph);
    let run = engine.spawn((Group, Repeat(schedule.runs), PassOf(graph)));

    // A sort works in place, so each run needs fresh input. That is timed alone, and taken off.
    let mut refilling = 0.0;
    if matches!(task, Task::SortKeys | Task::SortPairs) {
        for (&input, &output) in inputs.iter().zip(&outputs) {
            let refill = copy(&mut engine, input, output);
            engine.spawn((refill, PassOf(run)));
        }
        refilling = schedule.median(|| batch(&mut engine, graph))?;
    }
    let (src, dst) = (inputs[0], outputs[0]);
    let pass = match task {
        Task::Copy => {
            let copy = copy(&mut engine, src, dst);
            engine.spawn(copy)
        }
        Task::Reduce => engine.spawn(Reduce::new(U32, src, dst)),
        Task::Scan => engine.spawn(Scan::exclusive(U32, src, dst)),
        Task::SortKeys => engine.spawn(Sort::new(U32, dst)),
        Task::SortPairs => engine.spawn(Sort::new(U32, dst).values(outputs[1])),
    };
    engine.world().entity_mut(pass).insert(PassOf(run));
    let time = schedule.median(|| batch(&mut engine, graph))?;

    let results = outputs.into_iter().map(|output| Ok(engine.read(output)?));
    problem.check(task, &results.collect::<Result<Vec<_>>>()?)?;
    Ok(time - refilling)
}

fn copy(engine: &mut Engine, src: Entity, dst: Entity) -> Dispatch {
    let shader = engine.spawn(Shader::wgsl(include_str!("copy.wgsl")));
    Dispatch::new(shader).bind("src", src).bind("dst", dst).thread_per("dst")
}

fn batch(engine: &mut Engine, graph: Entity) -> Result<f64> {
    let frame = engine.record_when_ready(graph, &[])?;
    let start = Instant::now();
    let report = frame.submit()?;
    engine.renderer().wait()?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(report.faults.is_empty() && report.culled == 0, "{report:?}");
    Ok(seconds)
}
