//! Each task by the fastest way that `lampshade` has for this adapter.

use super::{Problem, Schedule, Task};
use crate::device::Device;
use anyhow::{Result, bail};
use lampshade::{KeyValueSoaSorter, KeyValueSorter, Reducer, Scanner, Sorter, U32Reduction};
use std::time::Instant;
use wgpu::CommandEncoder;

/// µs for one run.
pub fn time(device: &Device, task: Task, problem: &Problem, schedule: Schedule) -> Result<f64> {
    if task == Task::SortPairs {
        let separate = separate_pairs(device, problem, schedule)?;
        return Ok(separate.min(interleaved_pairs(device, problem, schedule)?));
    }
    let (gpu, queue, info) = (&device.wgpu, &device.queue, device.adapter.get_info());
    let len = problem.keys.len() as u32;
    let src = device.buffer(&problem.keys);
    let dst = device.buffer(&vec![0; problem.answers(task)[0].len()]);
    let time = match task {
        Task::Reduce => {
            let mut reducer = Reducer::new(gpu, queue);
            repeat(device, schedule, |to| {
                reducer.record_reduce(to, &src, &dst, len, U32Reduction::Sum)
            })?
        }
        Task::Scan => {
            let mut scanner = Scanner::new_for_adapter(gpu, queue, &info);
            repeat(device, schedule, |to| scanner.record_exclusive_scan(to, &src, &dst, len))?
        }
        Task::SortKeys => {
            let mut sorter = Sorter::new_for_adapter(gpu, queue, &info);
            repeat(device, schedule, |to| sorter.record_sort(to, &src, &dst, len))?
        }
        _ => bail!("lampshade has no {task}"),
    };
    problem.check(task, &[device.read(dst.slice(..))?])?;
    Ok(time)
}

/// This works in place, so the time to refill its buffers is taken off.
fn separate_pairs(device: &Device, problem: &Problem, schedule: Schedule) -> Result<f64> {
    let len = problem.keys.len() as u32;
    let [inputs, [keys, values]] =
        [(); 2].map(|()| [&problem.keys, &problem.values].map(|words| device.buffer(words)));
    let refill = |encoder: &mut CommandEncoder| {
        for (input, output) in inputs.iter().zip([&keys, &values]) {
            encoder.copy_buffer_to_buffer(input, 0, output, 0, None);
        }
        Ok(())
    };
    let mut sorter = KeyValueSoaSorter::new(&device.wgpu, &device.queue);
    sorter.prepare_sort(&keys, &values, len)?;
    let refilling = repeat(device, schedule, refill)?;
    let time = repeat(device, schedule, |encoder| {
        refill(encoder)?;
        sorter.record_reserved_sort(encoder, &keys, &values, len)
    })?;
    problem
        .check(Task::SortPairs, &[device.read(keys.slice(..))?, device.read(values.slice(..))?])?;
    Ok(time - refilling)
}

fn interleaved_pairs(device: &Device, problem: &Problem, schedule: Schedule) -> Result<f64> {
    let len = problem.keys.len() as u32;
    let pairs: Vec<_> =
        problem.keys.iter().zip(&problem.values).flat_map(|(&key, &value)| [key, value]).collect();
    let [src, dst] = [(); 2].map(|()| device.buffer(&pairs));
    let info = device.adapter.get_info();
    let mut sorter = KeyValueSorter::new_for_adapter(&device.wgpu, &device.queue, &info);
    let time = repeat(device, schedule, |encoder| sorter.record_sort(encoder, &src, &dst, len))?;
    let (keys, values) = device.read(dst.slice(..))?.chunks(2).map(|it| (it[0], it[1])).unzip();
    problem.check(Task::SortPairs, &[keys, values])?;
    Ok(time)
}

fn repeat(
    device: &Device,
    schedule: Schedule,
    mut record: impl FnMut(&mut CommandEncoder) -> Result<(), lampshade::Error>,
) -> Result<f64> {
    schedule.median(|| {
        let mut encoder = device.wgpu.create_command_encoder(&Default::default());
        (0..schedule.runs).try_for_each(|_| record(&mut encoder))?;
        let commands = encoder.finish();
        let start = Instant::now();
        device.queue.submit([commands]);
        device.wait()?;
        Ok(start.elapsed().as_secs_f64())
    })
}
