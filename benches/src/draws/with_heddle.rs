//! Each object is a draw entity.

use super::scene::{self, Change, Object, Scene};
use crate::{device::Device, measure::Contender};
use anyhow::{Result, ensure};
use heddle::{wgpu::VertexFormat::Float32x2, *};

pub struct WithHeddle {
    device: Device,
    scene: Scene,
    engine: Engine,
    assets: Assets,
    graph: Entity,
    screen: Entity,
    /// One for each object, in order.
    draws: Vec<Entity>,
}

struct Assets {
    pass: Entity,
    shader: Entity,
    sampler: Entity,
    /// Each has vertices and indices.
    meshes: Vec<[Entity; 2]>,
    materials: Vec<Entity>,
}

impl Assets {
    fn draw(&self, scene: &Scene, object: &Object) -> (Draw, Params, PassOf) {
        let [vertices, indices] = self.meshes[object.mesh];
        let draw = Draw::new(self.shader)
            .constant("PIPELINE", object.pipeline() as u32)
            .vertices(
                Vertices::new(vertices).attribute("position", Float32x2).attribute("uv", Float32x2),
            )
            .indices(indices)
            .bind("albedo", self.materials[object.material])
            .bind("smoothly", self.sampler);
        (draw, Params::new().with("place", scene.place(object)), PassOf(self.pass))
    }
}

impl WithHeddle {
    pub fn new(device: &Device, scene: Scene, options: Options) -> Result<Self> {
        let mut engine = device.engine(options)?;
        let (graph, screen) = (engine.spawn(Graph), engine.spawn(Import));
        let depth = engine.spawn(Texture::relative(scene::DEPTH_FORMAT, screen, 1.0).transient());
        let mesh = [Buffer::from_slice(&scene::CORNERS), Buffer::from_slice(&scene::INDICES)];
        let material = Texture::new(scene::FORMAT, scene::MATERIAL_SIDE, scene::MATERIAL_SIDE);
        let assets = Assets {
            pass: engine.spawn((
                RenderPass::new().clear_color(screen, [0.0; 4]).clear_depth(depth, 1.0),
                PassOf(graph),
            )),
            shader: engine.spawn(Shader::wgsl(scene::SHADER)),
            sampler: engine.spawn(Sampler::linear()),
            meshes: (0..scene::MESHES).map(|_| mesh.clone().map(|it| engine.spawn(it))).collect(),
            materials: (0..scene::MATERIALS)
                .map(|it| engine.spawn(material.clone().with_contents(&scene::material_texels(it))))
                .collect(),
        };
        let draws = scene.objects.iter().map(|it| engine.spawn(assets.draw(&scene, it))).collect();
        Ok(WithHeddle { device: device.clone(), scene, engine, assets, graph, screen, draws })
    }
}

impl Contender for WithHeddle {
    fn frame(&mut self) -> Result<()> {
        let (world, draws, assets) = (self.engine.world(), &mut self.draws, &self.assets);
        self.scene.advance(|scene, change| match change {
            Change::Switched(index) if scene.objects[index].is_on => {
                _ = world.entity_mut(draws[index]).remove::<Off>()
            }
            Change::Switched(index) => _ = world.entity_mut(draws[index]).insert(Off),
            Change::Replaced(index) => {
                let new = world
                    .spawn((assets.draw(scene, &scene.objects[index]), After(draws[index])))
                    .id();
                world.despawn(std::mem::replace(&mut draws[index], new));
            }
            Change::Added(index) => {
                let new = world
                    .spawn((assets.draw(scene, &scene.objects[index]), After(draws[index - 1])))
                    .id();
                draws.insert(index, new);
            }
            Change::AllMoved => {
                let mut params = world.query::<&mut Params>();
                for (object, &draw) in scene.objects.iter().zip(&*draws) {
                    params
                        .get_mut(world, draw)
                        .expect("each draw has params")
                        .set("place", scene.place(object));
                }
            }
        });
        let imports = [(self.screen, HostObject::from(self.scene.target()))];
        let report = self.engine.record_when_ready(self.graph, &imports)?.submit()?;
        ensure!(report.faults.is_empty(), "{report:?}");
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        Ok(self.engine.renderer().wait()?)
    }

    fn check(&mut self) -> Result<()> {
        self.frame()?;
        self.scene.check(&self.device)
    }
}
