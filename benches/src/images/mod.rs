//! The image passes on 4K RGBA16F noise, beside a copy.
//!
//! A frame runs a pass many times, each on pictures of its own so that no cache holds them, and with
//! a barrier between one and the next. Several frames go back to back, so that the CPU's share of
//! each is hidden.

pub mod cases;

use crate::device::Device;
use crate::measure::{Bench, Contender, entry};
use crate::results::Bound::{AtLeast, AtMost};
use anyhow::{Result, ensure};
use cases::{Case, Goal, HEIGHT, Pictures, WIDTH, noise};
use half::f16;
use heddle::{CopyPass, Engine, Entity, Graph, Options, PassOf, Texture, View};
use wgpu::TextureFormat::Rgba16Float;

pub fn run(bench: &mut Bench, device: &Device, only: Option<&str>) -> Result<()> {
    let is_software = device.adapter.get_info().device_type == wgpu::DeviceType::Cpu;
    let (rounds, submissions) = if is_software { (2, 1) } else { (32, 4) };
    let texel = |index| noise(index % WIDTH, index / WIDTH).map(f16::from_f32);
    let texels: Vec<_> = (0..WIDTH * HEIGHT).map(texel).collect();
    let picture = Texture::new(Rgba16Float, WIDTH as u32, HEIGHT as u32).with_contents(&texels);

    let mut copy_us = f64::INFINITY;
    let is_wanted = |case: &Case| {
        only.is_none_or(|name| name == case.name || matches!(case.goal, Goal::Baseline))
    };
    for case in cases::all().into_iter().filter(is_wanted) {
        let Case { name, pictures_moved, goal, .. } = case;
        let contender = Rounds::new(device, case, &picture, rounds, submissions)?;
        let title = format!("{name}, 4K, {submissions} × {rounds} times");
        let figures = bench.compare(&title, 2, vec![entry("heddle", contender)])?;
        let us = figures[0].total_us / (rounds * submissions) as f64;
        bench.results.note(format!("{name}: µs"), us);
        let bytes = pictures_moved * size_of_val(&texels[..]) as f64;
        bench.results.note(format!("{name}: GB/s"), bytes / us / 1e3);
        match goal {
            Goal::Baseline => copy_us = copy_us.min(us),
            Goal::Bandwidth => bench.results.target(
                format!("{name}: bandwidth over a copy's"),
                pictures_moved / us / (2.0 / copy_us),
                AtLeast(0.7),
            ),
            Goal::Copies(most) => bench.results.target(
                format!("{name}: time over a copy's"),
                us / copy_us,
                AtMost(most),
            ),
            Goal::None => {}
        }
    }
    Ok(())
}

struct Rounds {
    engine: Engine,
    graph: Entity,
    submissions: usize,
    case: Case,
    results: Vec<View>,
}

impl Rounds {
    fn new(
        device: &Device,
        case: Case,
        picture: &Texture,
        rounds: usize,
        submissions: usize,
    ) -> Result<Self> {
        let mut engine = device.engine(Options::default().reordering(false))?;
        let (original, fill, graph) =
            (engine.spawn(picture.clone()), engine.spawn(Graph), engine.spawn(Graph));
        let mut source = || {
            let texture = Texture::new(Rgba16Float, WIDTH as u32, HEIGHT as u32);
            let mips = if case.mip.is_some() { Texture::ALL_MIPS } else { 1 };
            let source = engine.spawn(texture.mips(mips));
            engine.spawn((CopyPass::new(original, View::of(source).mip(0)), PassOf(fill)));
            source
        };
        let sources: Vec<_> = (0..rounds).map(|_| source()).collect();
        engine.run(fill)?;

        let mut results = Vec::new();
        for (index, &src) in sources.iter().enumerate() {
            let [width, height] = case.size.map(|side| side as u32);
            let dst = engine.spawn(Texture::new(Rgba16Float, width, height));
            let other = sources[(index + rounds / 2) % rounds];
            let pass = (case.spawn)(&mut engine, Pictures { src, other, dst });
            engine.world().entity_mut(pass).insert(PassOf(graph));
            results.push(case.mip.map_or(dst.into(), |mip| View::of(src).mip(mip)));
        }
        let waves = engine.run(graph)?.waves;
        ensure!(waves >= rounds, "{}: {rounds} rounds ran in {waves} waves", case.name);
        Ok(Rounds { engine, graph, submissions, case, results })
    }
}

impl Contender for Rounds {
    fn frame(&mut self) -> Result<()> {
        for _ in 0..self.submissions {
            let report = self.engine.record_when_ready(self.graph, &[])?.submit()?;
            report.faults.first().map_or(Ok(()), |fault| Err(fault.clone()))?;
        }
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        Ok(self.engine.renderer().wait()?)
    }

    /// The results started at zero. This compares a row of each, from the first row to the last.
    fn check(&mut self) -> Result<()> {
        let Case { size: [width, height], expected, tolerance, .. } = self.case;
        for (index, result) in self.results.iter().enumerate() {
            let y = index as i32 * (height - 1) / (self.results.len() as i32 - 1);
            let row = result.boxed([0, y as u32, 0], [width as u32, 1, 1]);
            let row = self.engine.read::<[f16; 4]>(row)?;
            for x in (0..width).step_by(1 + width as usize / 100).chain([width - 1]) {
                let (found, wanted) = (row[x as usize].map(f32::from), expected(x, y));
                let is_close = found.iter().zip(wanted).all(|(a, b)| (a - b).abs() <= tolerance);
                ensure!(is_close, "texel {x}, {y} is {found:?} and not {wanted:?}");
            }
        }
        Ok(())
    }
}
