//! `If` and `While`, against the same work with no condition, or with the host deciding.

mod poisson;

use crate::device::Device;
use crate::measure::{Bench, Contender, entry};
use crate::results::Bound::{AtLeast, AtMost};
use anyhow::{Result, ensure};
use heddle::*;
use poisson::Solver;

const ROUNDS: u32 = 1000;
const WORDS: usize = 65_536;
const BLOOMS: usize = 8;

const ROUND: &str = "
    @group(0) @binding(0) var<storage, read_write> data: array<u32>;
    @group(0) @binding(1) var<storage, read_write> again: u32;
    @compute @workgroup_size(256) fn work(@builtin(global_invocation_id) id: vec3u) { data[id.x] += 1u; }
    @compute @workgroup_size(1) fn test() { again = data[0]; }
    @compute @workgroup_size(256) fn both(@builtin(global_invocation_id) id: vec3u) {
        data[id.x] += 1u;
        if id.x == 0u { again = data[0]; }
    }";

/// A graph that is submitted whole, and what a frame should do to the first bytes of its result.
struct Frames {
    engine: Engine,
    graph: Entity,
    result: Entity,
    is_right: fn([u32; 2]) -> bool,
}

pub fn run(bench: &mut Bench, device: &Device) -> Result<()> {
    let mut entries = vec![entry("heddle, While", Solver::new(device, Executor::Vulkan, None)?)];
    for rounds in [1, 8, 32] {
        entries.push(entry(
            format!("heddle, a read every {rounds}"),
            Solver::new(device, Executor::Vulkan, Some(rounds))?,
        ));
    }
    entries.push(entry("heddle portable, While", Solver::new(device, Executor::Portable, None)?));
    let figures = bench.compare("conjugate gradients, 256×256", 12, entries)?;
    let by_host = figures[1..4].iter().map(|it| it.total_us).fold(f64::INFINITY, f64::min);
    bench.results.target(
        "conjugate gradients: the host's loop over `While`",
        by_host / figures[0].total_us,
        AtLeast(1.3),
    );

    for (name, entries) in
        [("a dispatch and its test", &["work", "test"][..]), ("one dispatch that tests", &["both"])]
    {
        let both = [true, false].map(|is_loop| rounds(device, entries, is_loop));
        let [decided, repeated] = both;
        let case = format!("{ROUNDS} rounds of {name}");
        let figures = bench.compare(
            &case,
            12,
            vec![entry("heddle, While", decided?), entry("heddle, Repeat", repeated?)],
        )?;
        bench.results.target(
            format!("{case}: `While` over `Repeat`"),
            figures[0].total_us / figures[1].total_us,
            AtMost(1.25),
        );
    }

    let entries = [("skipped", Some(0)), ("with no condition", None), ("run", Some(1))]
        .map(|(name, value)| Ok(entry(format!("heddle, {name}"), blooms(device, value)?)));
    let figures = bench.compare(
        &format!("{BLOOMS} blooms at 4K"),
        12,
        entries.into_iter().collect::<Result<_>>()?,
    )?;
    bench.results.target(
        "bloom at 4K: skipped over run",
        figures[0].total_us / figures[1].total_us,
        AtMost(0.15),
    );
    Ok(())
}

fn rounds(device: &Device, entries: &[&'static str], is_loop: bool) -> Result<Frames> {
    let mut engine = device.engine(Options::default())?;
    let [data, again] =
        [Buffer::of::<u32>(WORDS), Buffer::from_slice(&[1u32])].map(|it| engine.spawn(it));
    let shader = engine.spawn(Shader::wgsl(ROUND));
    let graph = if is_loop {
        engine.spawn((Graph, While::new(again, ROUNDS)))
    } else {
        engine.spawn((Graph, Repeat(ROUNDS)))
    };
    for &entry in entries {
        let threads = if entry == "test" { 1 } else { WORDS as u32 };
        engine.spawn((
            Dispatch::new(shader)
                .entry(entry)
                .bind("data", data)
                .bind("again", again)
                .threads(threads),
            PassOf(graph),
        ));
    }
    Ok(Frames { engine, graph, result: data, is_right: |[before, after]| after == before + ROUNDS })
}

/// Each reads the last one's picture, and has a condition of its own.
fn blooms(device: &Device, value: Option<u32>) -> Result<Frames> {
    let mut engine = device.engine(Options::default())?;
    let picture = Texture::new(wgpu::TextureFormat::Rgba16Float, 3840, 2160);
    let grey = picture.clone().with_contents(&vec![0x3800u16; 4 * 3840 * 2160]);
    let (graph, mut result) = (engine.spawn(Graph), engine.spawn(grey));
    for _ in 0..BLOOMS {
        let source = std::mem::replace(&mut result, engine.spawn(picture.clone()));
        let bloom = engine.spawn((heddle_passes::Bloom::new(source, result), PassOf(graph)));
        if let Some(value) = value {
            let flag = engine.spawn(Buffer::from_slice(&[value]));
            engine.world().entity_mut(bloom).insert(If::new(flag));
        }
    }
    engine.run(graph)?;
    let is_right =
        if value == Some(0) { |it: [u32; 2]| it[1] == 0 } else { |it: [u32; 2]| it[1] != 0 };
    Ok(Frames { engine, graph, result, is_right })
}

impl Contender for Frames {
    fn frame(&mut self) -> Result<()> {
        Ok(self.engine.record_when_ready(self.graph, &[])?.submit().map(drop)?)
    }

    fn wait(&mut self) -> Result<()> {
        Ok(self.engine.renderer().wait()?)
    }

    fn check(&mut self) -> Result<()> {
        let before = self.engine.read(self.result)?[0];
        self.frame()?;
        let words = [before, self.engine.read(self.result)?[0]];
        ensure!(
            (self.is_right)(words),
            "a frame took the first word from {} to {}",
            words[0],
            words[1]
        );
        Ok(())
    }
}
