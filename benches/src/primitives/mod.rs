//! Reduce, scan and sort, beside a copy kernel, the `lampshade` crate and CUB.
//!
//! Each contender records a batch of runs beforehand. The clock goes from its one submission until
//! the GPU has finished, so the figures leave out the CPU's recording.

mod cub;
mod problem;
mod with_heddle;
mod with_lampshade;

use crate::{device::Device, measure::Bench, results::Bound::AtLeast};
use anyhow::{Context, Result};
use heddle::Executor;
use problem::{Problem, Task};

const POWERS: [u32; 7] = [12, 14, 16, 18, 20, 22, 26];

/// The share of CUB's speed to reach at the smaller sizes, and at the largest.
const TARGETS: [(Task, [f64; 2]); 4] = [
    (Task::Reduce, [0.7, 0.9]),
    (Task::Scan, [0.7, 0.85]),
    (Task::SortKeys, [0.8, 0.85]),
    (Task::SortPairs, [0.8, 0.85]),
];

/// How often runs are repeated.
#[derive(Clone, Copy)]
struct Schedule {
    /// In one submission.
    runs: u32,
    /// Timed submissions, after one that warms up.
    batches: usize,
}

impl Schedule {
    /// Submitting and waiting take a few hundred µs, so a batch must be far longer than that.
    fn of(task: Task, is_software: bool) -> Self {
        match task {
            _ if is_software => Schedule { runs: 1, batches: 1 },
            Task::SortKeys | Task::SortPairs => Schedule { runs: 50, batches: 5 },
            _ => Schedule { runs: 400, batches: 5 },
        }
    }

    /// The median time of a run in µs, given something that times a batch in seconds.
    fn median(self, mut batch: impl FnMut() -> Result<f64>) -> Result<f64> {
        batch()?;
        let times = (0..self.batches).map(|_| batch()).collect::<Result<_>>()?;
        Ok(crate::measure::median(times) * 1e6 / f64::from(self.runs))
    }
}

pub fn run(bench: &mut Bench, device: &Device, only: Option<&str>) -> Result<()> {
    let is_wanted = |(task, _): &(Task, _)| only.is_none_or(|name| name == task.to_string());
    if !TARGETS.iter().any(is_wanted) {
        return Ok(());
    }
    let is_software = device.adapter.get_info().device_type == wgpu::DeviceType::Cpu;
    let cub = if is_software { None } else { cub::Program::compile()? };
    for power in POWERS {
        if 4 << power > device.wgpu.limits().max_storage_buffer_binding_size {
            println!("\n2^{power} elements are more than this device can bind");
            continue;
        }
        let problem = Problem::random(1 << power);
        let schedule = Schedule::of(Task::Copy, is_software);
        println!();
        let copy = with_heddle::time(device, Executor::Vulkan, Task::Copy, &problem, schedule)?;
        bench.results.note(format!("copy kernel, 2^{power}: µs"), copy);

        for (task, shares) in TARGETS.into_iter().filter(is_wanted) {
            let schedule = Schedule::of(task, is_software);
            let case = format!("{task}, 2^{power}");
            let mut note = |name: &str, time: Result<f64>| {
                let time = time.with_context(|| format!("{case}, {name}"))?;
                bench.results.note(format!("{case}, {name}: µs"), time);
                anyhow::Ok(time)
            };
            let on = |executor| with_heddle::time(device, executor, task, &problem, schedule);
            let heddle = note("heddle", on(Executor::Vulkan))?;
            note("heddle portable", on(Executor::Portable))?;
            let lampshade =
                note("lampshade", with_lampshade::time(device, task, &problem, schedule))?;
            let cub = cub
                .as_ref()
                .map(|cub| note("CUB", cub.time(task, &problem, schedule)))
                .transpose()?;

            bench.results.target(
                format!("{case}: speed over lampshade's"),
                lampshade / heddle,
                AtLeast(1.0),
            );
            if let Some(cub) = cub {
                bench.results.target(
                    format!("{case}: speed over CUB's"),
                    cub / heddle,
                    AtLeast(shares[usize::from(POWERS.last() == Some(&power))]),
                );
            }
        }
    }
    Ok(())
}
