//! Replacing one texture of a table in every frame, in tables of different sizes.

use crate::device::Device;
use crate::measure::{Bench, Contender, entry};
use anyhow::{Result, ensure};
use heddle::{
    Buffer, Dispatch, Engine, Entity, Executor, Graph, InTable, Options, Params, PassOf, Shader,
    Table, Texture,
};

/// Reads a texel of the texture that was replaced last.
const LOOK_UP: &str = "enable wgpu_binding_array;
    @group(0) @binding(0) var pictures: binding_array<texture_2d<u32>>;
    @group(0) @binding(1) var<uniform> index: u32;
    @group(0) @binding(2) var<storage, read_write> found: u32;
    @compute @workgroup_size(1) fn main() { found = textureLoad(pictures[index], vec2u(), 0).r; }";
const SIDE: u32 = 4;

struct Replacing {
    engine: Engine,
    graph: Entity,
    pass: Entity,
    found: Entity,
    members: Vec<Entity>,
    rng: fastrand::Rng,
    newest: u32,
}

pub fn run(bench: &mut Bench, device: &Device) -> Result<()> {
    for executor in [Executor::Vulkan, Executor::Portable] {
        let contender = |len| {
            Replacing::new(device, executor, len)
                .map(|it| entry(format!("heddle, among {len}"), it))
        };
        let case = format!("one texture is replaced, heddle {executor}");
        let figures = bench.compare(&case, 8, vec![contender(1000)?, contender(100_000)?])?;
        bench.results.note(
            format!("{case}: CPU time among 100,000, of that among 1,000"),
            figures[1].cpu_us / figures[0].cpu_us,
        );
    }
    Ok(())
}

fn picture(value: u32) -> Texture {
    Texture::new(wgpu::TextureFormat::R32Uint, SIDE, SIDE)
        .with_contents(&[value; (SIDE * SIDE) as usize])
}

impl Replacing {
    fn new(device: &Device, executor: Executor, len: u32) -> Result<Self> {
        let mut engine = device.engine(Options::default().executor(executor))?;
        let table = engine.spawn(Table::textures_of(
            len,
            wgpu::TextureViewDimension::D2,
            wgpu::TextureSampleType::Uint,
        ));
        let members =
            (0..len).map(|index| engine.spawn((picture(0), InTable::new(table, index)))).collect();
        let (shader, found) =
            (engine.spawn(Shader::wgsl(LOOK_UP)), engine.spawn(Buffer::of::<u32>(1)));
        let graph = engine.spawn(Graph);
        let look_up = Dispatch::new(shader).bind("pictures", table).bind("found", found);
        let pass = engine.spawn((look_up, Params::new().with("index", 0u32), PassOf(graph)));
        engine.run(graph)?;
        Ok(Replacing {
            engine,
            graph,
            pass,
            found,
            members,
            rng: fastrand::Rng::with_seed(1),
            newest: 0,
        })
    }
}

impl Contender for Replacing {
    fn frame(&mut self) -> Result<()> {
        let (index, world) = (self.rng.usize(..self.members.len()), self.engine.world());
        self.newest += 1;
        world.entity_mut(self.members[index]).insert(picture(self.newest));
        world.entity_mut(self.pass).insert(Params::new().with("index", index as u32));
        self.engine.record_when_ready(self.graph, &[])?.submit()?;
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        Ok(self.engine.renderer().wait()?)
    }

    fn check(&mut self) -> Result<()> {
        ensure!(
            self.engine.read::<u32>(self.found)? == [self.newest],
            "the shader saw another texture"
        );
        Ok(())
    }
}
