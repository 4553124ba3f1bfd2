//! Six element-wise image passes at 4K: fused, one by one, and as a kernel written by hand.
//!
//! A frame grades several pictures in turn, so that no cache holds them and the CPU's share is small.

use crate::device::Device;
use crate::images::cases::{HEIGHT, WIDTH, noise};
use crate::measure::{Bench, Contender, entry};
use crate::results::Bound::{AtLeast, AtMost};
use anyhow::{Result, ensure};
use half::f16;
use heddle::wgpu::TextureFormat::Rgba16Float;
use heddle::{Dispatch, Engine, Entity, Graph, Options, Params, PassOf, Shader, Texture, View};
use heddle_passes::{Blend, BlendMode, RgbToYuv, ToneMap, Yuv, YuvToRgb};
use std::{cell::OnceCell, rc::Rc};

const OPACITY: f32 = 0.25;
const EXPOSURE: f32 = 1.5;
const VIGNETTE: f32 = 0.3;

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Fused,
    Unfused,
    ByHand,
}

pub fn run(bench: &mut Bench, device: &Device) -> Result<()> {
    let is_software = device.adapter.get_info().device_type == wgpu::DeviceType::Cpu;
    let (pictures, first) = (if is_software { 1 } else { 32 }, Rc::default());
    let texel = |index| noise(index % WIDTH, index / WIDTH).map(f16::from_f32);
    let texels = Vec::from_iter((0..WIDTH * HEIGHT).map(texel));
    let ways = [
        ("heddle", Way::Fused),
        ("heddle, no fusion", Way::Unfused),
        ("fused by hand", Way::ByHand),
    ];
    let entries = ways
        .map(|(name, way)| Ok(entry(name, Grade::new(device, way, &texels, pictures, &first)?)));
    let figures = bench.compare(
        &format!("six image passes, 4K, {pictures} times"),
        8,
        entries.into_iter().collect::<Result<_>>()?,
    )?;
    let [fused, unfused, by_hand] = [0, 1, 2].map(|it| figures[it].total_us);
    bench.results.note("six image passes, fused: µs", fused / pictures as f64);
    bench.results.target(
        "six image passes: times faster than unfused",
        unfused / fused,
        AtLeast(4.0),
    );
    bench.results.target(
        "six image passes: time over a kernel fused by hand",
        fused / by_hand,
        AtMost(1.15),
    );
    Ok(())
}

struct Grade {
    engine: Engine,
    graph: Entity,
    way: Way,
    result: Entity,
    /// Some rows of what the first contender to be checked made.
    first: Rc<OnceCell<Vec<f16>>>,
}

impl Grade {
    fn new(
        device: &Device,
        way: Way,
        texels: &[[f16; 4]],
        pictures: usize,
        first: &Rc<OnceCell<Vec<f16>>>,
    ) -> Result<Self> {
        let mut engine =
            device.engine(Options::default().reordering(false).fusion(way != Way::Unfused))?;
        let picture = Texture::new(Rgba16Float, WIDTH as u32, HEIGHT as u32);
        let tint = Texture::new(Rgba16Float, 1, 1)
            .with_contents(&[1.0, 0.75, 0.5, 1.0].map(f16::from_f32));
        let (graph, tint) = (engine.spawn(Graph), engine.spawn(tint));
        let sources = [(); 4].map(|()| engine.spawn(picture.clone().with_contents(texels)));
        let (by_hand, mut result) = (engine.spawn(Shader::wgsl(include_str!("fusion.wgsl"))), tint);
        for &src in sources.iter().cycle().take(pictures) {
            result = engine.spawn(picture.clone());
            if way == Way::ByHand {
                let pass = Dispatch::new(by_hand)
                    .bind("src", src)
                    .bind("tint", tint)
                    .overwrite("dst", result);
                engine.spawn((pass.group_per_tile("dst", [32, 16]), settings(), PassOf(graph)));
                continue;
            }
            let [a, b, c, d, e] = [(); 5].map(|()| engine.spawn(picture.clone().transient()));
            let blend = |mode, src, dst| {
                (Blend::new(tint, src, dst).mode(mode).opacity(OPACITY), PassOf(graph))
            };
            engine.spawn(blend(BlendMode::Multiply, src, a));
            engine.spawn((
                ToneMap::new(a, b).exposure(EXPOSURE).vignette(VIGNETTE).srgb(true),
                PassOf(graph),
            ));
            engine.spawn((RgbToYuv::new(b, Yuv::packed(c)), PassOf(graph)));
            engine.spawn((YuvToRgb::new(Yuv::packed(c), d), PassOf(graph)));
            engine.spawn(blend(BlendMode::Screen, d, e));
            engine.spawn(blend(BlendMode::Darken, e, result));
        }
        let fused = engine.run(graph)?.fused;
        ensure!(
            fused == if way == Way::Fused { 5 * pictures } else { 0 },
            "{fused} passes were fused"
        );
        Ok(Grade { engine, graph, way, result, first: first.clone() })
    }
}

/// The two conversions undo each other, and any matrices that do take as long.
fn settings() -> Params {
    let same = [[1f32, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]];
    let params = Params::new().with("rows", same).with("back", same);
    params.with("opacity", OPACITY).with("exposure", EXPOSURE).with("vignette", VIGNETTE)
}

impl Contender for Grade {
    fn frame(&mut self) -> Result<()> {
        let report = self.engine.record_when_ready(self.graph, &[])?.submit()?;
        Ok(report.faults.first().map_or(Ok(()), |fault| Err(fault.clone()))?)
    }

    fn wait(&mut self) -> Result<()> {
        Ok(self.engine.renderer().wait()?)
    }

    /// Heddle's two ways must give the same bits.
    fn check(&mut self) -> Result<()> {
        let found = self.engine.read::<f16>(View::of(self.result))?;
        let tolerance = if self.way == Way::ByHand { 5e-3 } else { 0.0 };
        let first = self.first.get_or_init(|| found.clone());
        let differs = |(a, b): &(&f16, &f16)| (a.to_f32() - b.to_f32()).abs() > tolerance;
        let wrong = found.iter().zip(first).filter(differs).count();
        ensure!(wrong == 0 && found[0] != found[4], "{wrong} channels differ");
        Ok(())
    }
}
