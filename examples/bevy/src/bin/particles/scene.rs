//! A ring of pillars, and two cameras: one fills the screen, and one looks down from its corner.

use bevy::camera::{Hdr, ShadowLodOrigin, Viewport};
use bevy::{prelude::*, render::view::Tonemapping};
use heddle_bevy_examples::{Orbit, Screen};
use std::f32::consts::TAU;

#[derive(Component)]
pub struct Inset;

pub fn spawn(
    mut commands: Commands,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
    screen: Res<Screen>,
) {
    let mut stone = |shade: f32, perceptual_roughness| {
        let base_color = Color::srgb(shade, shade, shade * 1.1);
        MeshMaterial3d(materials.add(StandardMaterial {
            base_color,
            perceptual_roughness,
            ..default()
        }))
    };
    commands
        .spawn((Mesh3d(meshes.add(Plane3d::new(Vec3::Y, Vec2::splat(60.0)))), stone(0.33, 0.45)));
    commands.spawn((
        Mesh3d(meshes.add(Sphere::new(1.2).mesh().uv(48, 24))),
        stone(0.5, 0.25),
        Transform::from_xyz(0.0, 1.2, 0.0),
    ));
    let (pillar, pale) = (Mesh3d(meshes.add(Cuboid::new(0.4, 4.0, 0.4))), stone(0.6, 0.7));
    for angle in (0..9).map(|index| index as f32 * TAU / 9.0) {
        let at = Transform::from_xyz(angle.cos() * 5.6, 2.0, angle.sin() * 5.6);
        commands.spawn((
            pillar.clone(),
            pale.clone(),
            at.with_rotation(Quat::from_rotation_y(-angle)),
        ));
    }
    commands.insert_resource(GlobalAmbientLight { brightness: 140.0, ..default() });
    commands.insert_resource(ClearColor(Color::srgb(0.1, 0.12, 0.2)));

    let camera =
        || (Camera3d::default(), Hdr, Msaa::Sample4, Tonemapping::AcesFitted, screen.clone());
    commands.spawn((
        camera(),
        ShadowLodOrigin,
        Orbit { radius: 12.5, height: 5.0, focus: 1.7, angle: 0.1 },
    ));
    let above = Orbit { radius: 2.0, height: 17.0, focus: 0.0, angle: 2.0 };
    commands.spawn((camera(), above, Camera { order: 1, is_active: false, ..default() }, Inset));
}

pub fn place_inset(
    main: Single<&Camera, Without<Inset>>,
    mut inset: Single<&mut Camera, With<Inset>>,
) {
    let screen = main.physical_target_size().unwrap_or_default();
    let (side, margin) = (screen.min_element() * 3 / 10, screen.min_element() / 40);
    inset.is_active = side > 0;
    let (physical_position, physical_size) =
        (uvec2(screen.x - side - margin, margin), UVec2::splat(side));
    inset.viewport = Some(Viewport { physical_position, physical_size, ..default() });
}
