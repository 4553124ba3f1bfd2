//! What a model's shadows are found from: an acceleration structure, or else a shadow map.

use super::scene::ModelScene;
use crate::model::{Coverage, Model, Vertex};
use crate::passes::draw_list::elements;
use crate::passes::{Builder, shadow};
use crate::scene::buffer;
use heddle::wgpu::util::DrawIndexedIndirectArgs as Arguments;
use heddle::{AccelerationStructure, Build, Entity, Once, PassOf, Placement, Triangles};

/// Returns the bindings of `shadow_rays.wgsl`. The model stands still, so it is built once.
pub fn by_rays(builder: &mut Builder, scene: &ModelScene, model: &Model) -> Vec<(String, Entity)> {
    let meshes = Vec::from_iter(model.geometries.iter().map(|it| {
        let mesh =
            Triangles::new(elements::<Vertex>(scene.vertices, it.vertices.start, it.vertices.end));
        let mesh = mesh.indices(elements::<u32>(scene.indices, it.indices.start, it.indices.end));
        let is_opaque = model.materials[it.material as usize].coverage() == Coverage::Opaque;
        builder.engine.spawn(if is_opaque { mesh } else { mesh.non_opaque() })
    }));
    let casters = scene
        .batches
        .iter()
        .filter(|it| it.kind.corners == 3 && !it.kind.is_ground)
        .flat_map(|it| it.objects.clone());
    let placements = Vec::from_iter(casters.map(|id| {
        let object = &scene.objects[id as usize];
        Placement::new(meshes[object.geometry as usize])
            .transform(object.world_from_model.to_cols_array_2d())
            .id(id)
    }));
    let structure =
        builder.named("shadow casters", AccelerationStructure::new(placements.len() as u32));
    builder.pass("build shadow casters", (Build::new(structure, placements), Once));
    [("casters", structure), ("vertices", scene.vertices), ("indices", scene.indices)]
        .map(|(name, it)| (name.to_owned(), it))
        .into()
}

/// Returns the bindings of `shadow_map.wgsl`.
pub fn by_map(builder: &mut Builder, scene: &ModelScene) -> Vec<(String, Entity)> {
    let shader = shader!("object.wgsl", "material.wgsl", "surface.wgsl", "../../scene/sun.wgsl" => "shadow.wgsl");
    let (shader, (map, pass)) = (builder.engine.spawn(shader), shadow::map_and_pass(builder));
    let all = (0..).zip(&scene.objects).map(|(first_instance, it)| Arguments {
        index_count: it.index_count,
        instance_count: 1,
        first_index: it.first_index,
        base_vertex: it.base_vertex.cast_signed(),
        first_instance,
    });
    let arguments = buffer(builder.engine, "shadow arguments", &Vec::from_iter(all));
    for batch in scene.batches.iter().filter(|it| it.kind.corners == 3 && !it.kind.is_ground) {
        // Either side of a triangle stops light, as it does for rays.
        let draw = scene
            .draw(shader, super::scene::Kind { culls: false, ..batch.kind })
            .bind("sun", scene.sun)
            .depth_bias(shadow::BIAS);
        let draw = if batch.kind.coverage == Coverage::Opaque { draw.depth_only() } else { draw };
        let draw =
            draw.indirect(elements::<Arguments>(arguments, batch.objects.start, batch.objects.end));
        builder.named(format!("shadows of {}", batch.kind.name()), (draw, PassOf(pass)));
    }
    shadow::bindings(builder, map)
}
