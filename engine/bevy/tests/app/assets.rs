//! Bevy's buffers, images and meshes as resources.

use crate::support::*;
use bevy::asset::RenderAssetUsages;
use bevy::prelude::*;
use bevy::render::{
    RenderApp, mesh::allocator::MeshAllocatorSettings, slab_allocator::SlabAllocatorSettings,
};
use bevy::render::{gpu_readback, storage::ShaderBuffer};
use heddle_bevy::prelude::*;

#[test]
fn two_entities_share_a_buffer_that_bevy_then_reads() {
    #[derive(Resource, Default)]
    struct ReadByBevy(Vec<u8>);

    on_both(|app| {
        let handle = app.world_mut().add_asset(ShaderBuffer::from(vec![4u32, 9]));
        let [first, second] = [(); 2].map(|()| app.spawn(BevyImport::Buffer(handle.clone())));
        let digits = (app.append(first, 1), app.append(second, 2));
        app.spawn((RunAt::BeforeCameras, passes![(Group, Once, passes![digits.0, digits.1])]));

        app.init_resource::<ReadByBevy>();
        let reader = app.spawn(gpu_readback::Readback::buffer(handle.clone()));
        app.world_mut().entity_mut(reader).observe(
            |it: On<gpu_readback::ReadbackComplete>, mut read: ResMut<ReadByBevy>| {
                read.0 = it.data.to_vec()
            },
        );
        let expected = [412u32, 9].map(u32::to_le_bytes).concat();
        app.until(|app| app.world().resource::<ReadByBevy>().0 == expected);

        let id = handle.id();
        drop(handle);
        for entity in [reader, first] {
            app.world_mut().despawn(entity);
        }
        app.frames(5);
        assert!(app.world().resource::<Assets<ShaderBuffer>>().contains(id));
        app.world_mut().despawn(second);
        app.until(|app| !app.world().resource::<Assets<ShaderBuffer>>().contains(id));
    });
}

#[test]
fn a_pass_waits_for_its_asset_and_a_missing_file_is_named() {
    on_both(|app| {
        let handle = app.world().resource::<Assets<ShaderBuffer>>().reserve_handle();
        let data = app.spawn(BevyImport::Buffer(handle.clone()));
        let graph = app.spawn(RunAt::BeforeCameras);
        let readback = app.spawn((Readback::new(data), Once, PassOf(graph)));
        app.frames(10);
        let report = app.world().get::<LastReport>(graph).unwrap().as_ref().unwrap();
        assert_eq!(*report.waiting, [readback]);
        let mut buffers = app.world_mut().resource_mut::<Assets<ShaderBuffer>>();
        buffers.insert(&handle, ShaderBuffer::from(vec![3u32])).unwrap();
        app.until_read(readback, &[3]);

        let missing = app.world().load_asset("no such picture.png");
        let missing = app.spawn(BevyImport::Image(missing));
        app.spawn((Readback::new(missing), PassOf(graph)));
        app.expect_fault(&["no such picture.png"]);
    });
}

#[test]
fn compute_results_feed_a_material_and_a_mesh() {
    const SHADER: &str = "
        @group(0) @binding(0) var paint: texture_storage_2d<rgba8unorm, write>;
        // A position, a normal and a texture coordinate.
        @group(0) @binding(1) var<storage, read_write> vertices: array<array<f32, 8>>;
        @group(0) @binding(2) var<storage, read_write> indices: array<u32>;
        @compute @workgroup_size(1) fn main() {
            textureStore(paint, vec2u(), vec4f(0, 1, 0, 1));
            for (var i = 0u; i < arrayLength(&vertices); i++) { vertices[i][0] += 1; }
            // Of the square's two triangles, only the upper left stays.
            for (var i = 3; i < 6; i++) { indices[i] = 0; }
        }";
    let test = |app: &mut App| {
        let format = wgpu::TextureFormat::Rgba8Unorm;
        let size = wgpu::Extent3d::default();
        let mut image = Image::new_uninit(
            size,
            wgpu::TextureDimension::D2,
            format,
            RenderAssetUsages::RENDER_WORLD,
        );
        image.texture_descriptor.usage |= wgpu::TextureUsages::STORAGE_BINDING;
        let (image, screen) = (app.world_mut().add_asset(image), app.screen());
        app.spawn(plain_camera(&screen, 0.0));

        // Its neighbours in Bevy's buffer must stay as they are.
        let meshes = [(); 3].map(|()| app.world_mut().add_asset::<Mesh>(Rectangle::new(1.0, 1.0)));
        let painted = unlit(app, [255; 3], Some(image.clone()));
        app.spawn((Mesh3d(meshes[1].clone()), painted));
        for (mesh, y) in [(&meshes[0], 0.6), (&meshes[2], -0.6)] {
            let red = unlit(app, RED, None);
            app.spawn((Mesh3d(mesh.clone()), red, Transform::from_xyz(-1.5, y, 0.0)));
        }

        let dispatch = Dispatch::new(app.spawn(heddle::Shader::wgsl(SHADER)))
            .bind("paint", app.spawn(BevyImport::Image(image)))
            .bind("vertices", app.spawn(BevyImport::MeshVertices(meshes[1].clone())))
            .bind("indices", app.spawn(BevyImport::MeshIndices(meshes[1].clone())));
        let graph = app.spawn((RunAt::BeforeCameras, passes![(dispatch, Once)]));
        app.until_ready(graph);
        let moved = [([44, 12], GREEN), ([52, 20], BLUE), ([32, 16], BLUE)];
        let untouched = [([4, 3], RED), ([12, 11], RED), ([4, 21], RED), ([12, 29], RED)];
        app.until_shown(&screen, &[&moved[..], &untouched].concat());
    };
    on_both(test);
    // Each mesh then has a slab to itself for its vertices, as a very large one does.
    let set_threshold = |app: &mut App| {
        let settings = MeshAllocatorSettings::default();
        let slab_allocator_settings = SlabAllocatorSettings { large_threshold: 100, ..*settings };
        app.sub_app_mut(RenderApp)
            .insert_resource(MeshAllocatorSettings { slab_allocator_settings, ..settings });
    };
    on_both_with(|plugins| plugins.add(set_threshold), test);
}
