//! Copies and clears of a 4K picture, between each kind of resource and on both executors.

use crate::device::Device;
use crate::measure::{Bench, Contender, entry};
use anyhow::{Result, ensure};
use heddle::{Buffer, Clear, CopyPass, Engine, Entity, Executor, Graph, Options, PassOf, Texture};
use wgpu::TextureFormat;

const SIZE: [u32; 2] = [3840, 2160];
/// A graph has this many, between separate pictures and one after another.
const COPIES: u32 = 8;
/// How many of its frames are submitted before waiting.
const FRAMES: u32 = 4;

#[derive(Clone, Copy, Debug)]
enum Kind {
    Texture,
    /// It is wgpu's own, as an import is.
    Export,
    Buffer,
    Zeros,
}

struct Copying {
    engine: Engine,
    graph: Entity,
    target: Entity,
    expected: Vec<u8>,
}

pub fn run(bench: &mut Bench, device: &Device) -> Result<()> {
    use Kind::*;
    let pairs = [
        [Texture, Texture],
        [Texture, Export],
        [Buffer, Texture],
        [Texture, Buffer],
        [Buffer, Buffer],
        [Zeros, Texture],
        [Zeros, Buffer],
    ];
    for format in [TextureFormat::Rgba8Unorm, TextureFormat::Rgba16Float] {
        for pair @ [from, to] in pairs {
            let case = format!("{format:?}, {from:?} to {to:?}");
            let contender = |executor| {
                Copying::new(device, executor, format, pair)
                    .map(|it| entry(format!("heddle {executor}"), it))
            };
            let entries = vec![contender(Executor::Vulkan)?, contender(Executor::Portable)?];
            for figure in bench.compare(&case, 8, entries)? {
                let each = figure.total_us / f64::from(COPIES * FRAMES);
                bench.results.note(format!("{case}, {}: µs each", figure.contender), each);
            }
        }
    }
    Ok(())
}

impl Copying {
    fn new(
        device: &Device,
        executor: Executor,
        format: TextureFormat,
        [from, to]: [Kind; 2],
    ) -> Result<Self> {
        let mut engine = device.engine(Options::default().executor(executor).reordering(false))?;
        let bytes = (SIZE[0] * SIZE[1] * format.block_copy_size(None).unwrap_or(0)) as usize;
        let [mut expected, mut old] = [(); 2].map(|()| vec![0; bytes]);
        fastrand::Rng::with_seed(1).fill(&mut old);
        if !matches!(from, Kind::Zeros) {
            fastrand::Rng::with_seed(2).fill(&mut expected);
        }
        let spawn_pair = |engine: &mut Engine| {
            [(from, &expected), (to, &old)].map(|(kind, contents)| {
                let texture = || Texture::new(format, SIZE[0], SIZE[1]).with_contents(contents);
                match kind {
                    Kind::Texture => engine.spawn(texture()),
                    Kind::Export => engine.spawn(texture().exported()),
                    Kind::Buffer | Kind::Zeros => engine.spawn(Buffer::from_slice(contents)),
                }
            })
        };
        let (graph, mut target) = (engine.spawn(Graph), Entity::PLACEHOLDER);
        for _ in 0..COPIES {
            let source;
            [source, target] = spawn_pair(&mut engine);
            match from {
                Kind::Zeros => engine.spawn((Clear::new(target), PassOf(graph))),
                _ => engine.spawn((CopyPass::new(source, target), PassOf(graph))),
            };
        }
        engine.run(graph)?;
        Ok(Copying { engine, graph, target, expected })
    }
}

impl Contender for Copying {
    fn frame(&mut self) -> Result<()> {
        for _ in 0..FRAMES {
            self.engine.record_when_ready(self.graph, &[])?.submit()?;
        }
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        Ok(self.engine.renderer().wait()?)
    }

    fn check(&mut self) -> Result<()> {
        ensure!(self.engine.read::<u8>(self.target)? == self.expected, "some bits differ");
        Ok(())
    }
}
