//! A little of everything, in steps that can each be tried again.

use heddle::wgpu::TextureFormat::R32Uint;
use heddle::*;

const SHADER: &str = "
    struct Settings { gain: u32 }
    @group(0) @binding(0) var<storage, read> src: array<u32>;
    @group(0) @binding(1) var<storage, read_write> dst: array<u32>;
    @group(0) @binding(2) var<uniform> settings: Settings;
    @compute @workgroup_size(1) fn scale() { dst[0] = src[0] * settings.gain; }

    @group(0) @binding(3) var picture: texture_2d<u32>;
    @compute @workgroup_size(1) fn fetch() { dst[0] = textureLoad(picture, vec2u(), 0).x; }

    @vertex fn vertex(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
        return vec4f(f32(i & 1) * 4 - 1, f32(i >> 1) * 4 - 1, 0, 1);
    }
    @fragment fn fragment() -> @location(0) u32 { return src[0] + 1; }";

/// `result = seed × 3 + 1`, where a run-once pass copies `first` to `seed`.
pub struct Program {
    pub graph: Entity,
    first: Entity,
    seed: Entity,
    result: Entity,
}

impl Program {
    pub const STEPS: usize = 6;

    pub fn spawn(engine: &mut Engine) -> Self {
        let shader = engine.spawn(Shader::wgsl(SHADER));
        let first = engine.spawn(Buffer::from_slice(&[5u32]));
        let [seed, result] = [(); 2].map(|()| engine.spawn(Buffer::of::<u32>(1)));
        let scaled = engine.spawn(Buffer::of::<u32>(1).transient());
        let picture = engine.spawn(Texture::new(R32Uint, 2, 2).transient());
        let kernel = |entry| Dispatch::new(shader).entry(entry).threads(1);
        let graph = engine.spawn((
            Graph,
            passes![
                (CopyPass::new(first, View::of(seed).bytes(..4)), Once),
                (
                    kernel("scale").bind("src", seed).bind("dst", scaled),
                    Params::new().with("gain", 3u32)
                ),
                (RenderPass::new().color(picture), passes![Draw::new(shader).bind("src", scaled)]),
                kernel("fetch").bind("picture", picture).bind("dst", result),
            ],
        ));
        Program { graph, first, seed, result }
    }

    pub fn step(&self, engine: &mut Engine, step: usize) -> Result<()> {
        match step {
            0 => drop(engine.run(self.graph)?),
            1 => assert_eq!(engine.read::<u32>(self.result)?[0], 16),
            // The second frame is recorded for replay.
            2 => {
                engine.write(self.seed, &[7u32])?;
                engine.run(self.graph)?;
            }
            3 => {
                engine.world().entity_mut(self.seed).insert(Buffer::of::<u32>(2 << 20));
                engine.run(self.graph)?;
            }
            4 => assert_eq!(engine.read::<u32>(self.result)?[0], 22),
            _ => {
                let (conveyor, mut deliveries) = Conveyor::new(self.graph);
                let mut conveyor =
                    conveyor.input(View::of(self.seed).bytes(..4)).output(self.result);
                let mut inputs = conveyor.stage(engine.renderer())?;
                inputs.write(0, &[9u32])?;
                conveyor.submit(engine.renderer(), inputs, &[])?;
                assert_eq!(deliveries.next().unwrap()?.read::<u32>(0)?, [28]);
            }
        }
        Ok(())
    }

    /// Until the first frame has run, some may have had no contents to lose.
    pub fn check_lost(&self, step: usize, lost: &[Entity]) {
        let all = [self.first, self.seed, self.result];
        assert!(lost.iter().all(|it| all.contains(it)) && (step == 0 || lost == all), "{lost:?}");
    }
}
