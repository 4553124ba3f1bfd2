//! A hill town of plain Bevy meshes.

use bevy::{prelude::*, render::view::Tonemapping};
use heddle_bevy_examples::{Orbit, Screen};

pub fn spawn(
    mut commands: Commands,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
    screen: Res<Screen>,
) {
    let paint = |color| {
        MeshMaterial3d(materials.add(StandardMaterial {
            perceptual_roughness: 1.0,
            ..StandardMaterial::from_color(color)
        }))
    };
    let colors = [
        (0.95, 0.9, 0.8),
        (0.85, 0.35, 0.22),
        (0.4, 0.62, 0.3),
        (0.72, 0.76, 0.55),
        (0.25, 0.3, 0.4),
    ];
    let [wall, tile, leaf, grass, glass] = colors.map(|(r, g, b)| Color::srgb(r, g, b)).map(paint);
    let pyramid = Cone::new(0.8, 0.6)
        .mesh()
        .resolution(4)
        .build()
        .rotated_by(Quat::from_rotation_y(45f32.to_radians()));
    let pyramid = pyramid.with_duplicated_vertices().with_computed_flat_normals();
    let shapes = [
        Cuboid::default().into(),
        pyramid,
        Sphere::new(0.5).mesh().uv(24, 12),
        Cylinder::new(1.0, 1.0).mesh().resolution(96).build(),
    ];
    let [cube, roof, ball, disc] = shapes.map(|mesh: Mesh| Mesh3d(meshes.add(mesh)));

    for terrace in 0..4 {
        let (radius, ground) = (9.5 - terrace as f32 * 2.6, terrace as f32 * 0.8);
        let slab =
            Transform::from_xyz(0.0, ground - 0.4, 0.0).with_scale(vec3(radius, 0.8, radius));
        commands.spawn((disc.clone(), grass.clone(), slab));
        let plots = if terrace == 3 { 1 } else { (radius * 2.6) as u32 };
        for plot in 0..plots {
            let chance = ((plot * 7 + terrace * 3) as f32 * 0.618).fract();
            let turn = Quat::from_rotation_y(plot as f32 / plots as f32 * std::f32::consts::TAU);
            let (distance, height) =
                if terrace == 3 { (0.0, 3.6) } else { (radius - 1.3, 0.8 + chance * 1.1) };
            let site =
                Transform::from_translation(turn * vec3(distance, ground, 0.0)).with_rotation(turn);
            let mut part = |mesh: &Mesh3d, paint: &MeshMaterial3d<_>, y: f32, scale: Vec3| {
                commands.spawn((
                    mesh.clone(),
                    paint.clone(),
                    site * Transform::from_xyz(0.0, y, 0.0).with_scale(scale),
                ));
            };
            if plot % 4 == 2 {
                part(&cube, &glass, 0.3, vec3(0.12, 0.6, 0.12));
                part(&ball, &leaf, 1.0, vec3(0.9, 1.2, 0.9));
                continue;
            }
            part(&cube, &wall, height / 2.0, vec3(1.1, height, 1.1));
            part(&roof, &tile, height + 0.3, Vec3::new(1.15, 1.0, 1.15));
            part(&cube, &glass, height - 0.4, vec3(1.12, 0.3, 0.22));
            part(&cube, &glass, height - 0.4, vec3(0.22, 0.3, 1.12));
        }
    }
    let sun = DirectionalLight { illuminance: 5500.0, shadow_maps_enabled: true, ..default() };
    commands.spawn((sun, Transform::from_xyz(1.0, 5.0, 6.0).looking_at(Vec3::ZERO, Vec3::Y)));
    commands.insert_resource(GlobalAmbientLight { brightness: 300.0, ..default() });
    commands.insert_resource(ClearColor(Color::WHITE));
    let orbit = Orbit { radius: 18.5, height: 8.5, focus: 0.3, angle: 0.0 };
    commands.spawn((Camera3d::default(), Tonemapping::Linear, orbit, screen.clone()));
}
