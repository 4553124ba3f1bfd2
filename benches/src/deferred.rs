//! The deferred renderer at 4K: its transient memory, and its frame time on both executors.

use crate::device::Device;
use crate::measure::{Bench, Contender, entry};
use crate::results::Bound::AtMost;
use anyhow::{Context, Result, ensure};
use heddle::{Engine, Executor, Options, Report};
use heddle_deferred::Deferred;
use std::{cell::OnceCell, rc::Rc};

const SIZE: [u32; 2] = [3840, 2160];

pub fn run(bench: &mut Bench, device: &Device) -> Result<()> {
    let [vulkan, portable] =
        [Executor::Vulkan, Executor::Portable].map(|it| Options::default().executor(it));
    let picture = Rc::default();
    let start = |options: Options| Renderer::new(device, options, &picture);
    let tightest = |options: &Options| {
        let refusal =
            start(options.clone().budget(0))?.plan().err().context("it needs no memory")?;
        start(options.clone().budget(refusal.needed_budget().ok_or(refusal)?))
    };
    let written_peak = start(vulkan.clone().reordering(false))?.plan()?.lower_bound_bytes as f64;
    let mut contenders = [
        ("heddle, tightest budget", tightest(&vulkan)?),
        ("heddle", start(vulkan.clone())?),
        ("heddle, no aliasing", start(vulkan.aliasing(false))?),
        ("heddle portable, tightest budget", tightest(&portable)?),
        ("heddle portable", start(portable)?),
    ];
    let mut allocated = Vec::new();
    for (name, renderer) in &mut contenders {
        let waves = renderer.plan()?.waves;
        allocated.push(renderer.engine.renderer().counters().transient_bytes as f64);
        bench.results.note(
            format!("deferred, {name}: MiB of transients in {waves} waves"),
            allocated[allocated.len() - 1] / 1048576.0,
        );
    }
    bench.results.note("deferred: MiB live at the written order's peak", written_peak / 1048576.0);
    for (against, bytes) in [("no aliasing", allocated[2]), ("pooling by descriptor", allocated[3])]
    {
        bench.results.note(
            format!("deferred: % saved against {against}"),
            100.0 * (1.0 - allocated[0] / bytes),
        );
    }
    bench.results.target(
        "deferred: bytes allocated over the written order's peak",
        allocated[0] / written_peak,
        AtMost(1.05),
    );

    let figures = bench.compare(
        "deferred renderer, 4K",
        12,
        contenders.map(|(name, it)| entry(name, it)).into(),
    )?;
    bench.results.target("deferred: CPU µs a frame", figures[1].cpu_us, AtMost(100.0));
    let gpu_us = |index: usize| figures[index].total_us - figures[index].cpu_us;
    bench.results.target(
        "deferred: GPU time over the portable executor's",
        gpu_us(1) / gpu_us(4),
        AtMost(1.0),
    );
    for (budget, vulkan) in [("tightest", &figures[0]), ("default", &figures[1])] {
        let what = format!("deferred, {budget} budget: frame time over the portable executor's");
        bench.results.target(what, vulkan.total_us / figures[4].total_us, AtMost(1.0));
    }
    Ok(())
}

struct Renderer {
    engine: Engine,
    deferred: Deferred,
    frames: u32,
    /// What the first contender to be checked drew.
    picture: Rc<OnceCell<Vec<u32>>>,
}

impl Renderer {
    fn new(device: &Device, options: Options, picture: &Rc<OnceCell<Vec<u32>>>) -> Result<Self> {
        let mut engine = device.engine(options)?;
        let deferred = Deferred::spawn(&mut engine, SIZE[0], SIZE[1]);
        Ok(Renderer { engine, deferred, frames: 0, picture: picture.clone() })
    }

    fn plan(&mut self) -> heddle::Result<Report> {
        Ok(self.engine.record_when_ready(self.deferred.graph, &[])?.report())
    }
}

impl Contender for Renderer {
    fn frame(&mut self) -> Result<()> {
        self.deferred.set_frame(&mut self.engine, self.frames);
        self.frames += 1;
        let report = self.engine.record_when_ready(self.deferred.graph, &[])?.submit()?;
        report.faults.first().map_or(Ok(()), |fault| Err(fault.clone().into()))
    }

    fn wait(&mut self) -> Result<()> {
        Ok(self.engine.renderer().wait()?)
    }

    /// All have drawn the same frames, so their pictures must be equal.
    fn check(&mut self) -> Result<()> {
        let picture = self.engine.read::<u32>(self.deferred.picture)?;
        ensure!(picture.iter().any(|&texel| texel != picture[0]), "the picture is flat");
        ensure!(*self.picture.get_or_init(|| picture.clone()) == picture, "the pictures differ");
        Ok(())
    }
}
