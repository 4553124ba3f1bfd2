//! Graphs that run once a camera.

use crate::support::*;
use bevy::camera::{Hdr, RenderTarget, Viewport};
use bevy::prelude::*;
use bevy::render::view::{DebandDither, Tonemapping};
use heddle_bevy::prelude::*;

fn wesl(app: &mut App, text: &'static str) -> Entity {
    let handle = app.world_mut().add_asset(Shader::from_wesl(text, "test.wesl"));
    app.spawn(ShaderAsset::new(handle))
}

#[test]
fn a_draw_is_depth_tested_in_each_of_two_viewports_whatever_the_samples() {
    // A green band from x = 0 on, behind the red square.
    const BAND: &str = "import bevy_render::view::View;
        @group(0) @binding(0) var<uniform> view: View;
        @vertex fn vertex(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
            return view.clip_from_world * vec4f(array(vec2f(0, -9), vec2f(90, 0), vec2f(0, 9))[i], -1, 1);
        }
        @fragment fn fragment() -> @location(0) vec4f { return vec4f(0, 1, 0, 1); }";
    on_both(|app| {
        let screen = app.screen();
        let cameras = [0, 1].map(|index| {
            let camera = app.spawn((plain_camera(&screen, index as f32 * 0.5), Hdr));
            let mut settings = app.world_mut().get_mut::<Camera>(camera).unwrap();
            let physical_position = uvec2(32 * index, 0);
            settings.viewport =
                Some(Viewport { physical_position, physical_size: uvec2(32, 32), ..default() });
            settings.order = index as isize;
            camera
        });
        let (square, red) =
            (app.world_mut().add_asset::<Mesh>(Rectangle::new(1.0, 1.0)), unlit(app, RED, None));
        app.spawn((Mesh3d(square), red));

        let imports = [BevyImport::CameraColor, BevyImport::CameraDepth, BevyImport::ViewUniform];
        let [color, depth, view] = imports.map(|import| app.spawn(import));
        let band = Draw::new(wesl(app, BAND))
            .bind("view", view)
            .depth_test(wgpu::CompareFunction::Greater);
        let pass = (RenderPass::new().color(color).depth(depth), passes![band]);
        let graph = app.spawn((RunAt::AfterTransparent, passes![pass]));
        app.until_ready(graph);
        let left = [([12, 2], BLUE), ([20, 2], GREEN), ([20, 16], RED), ([28, 16], GREEN)];
        let right = [([36, 2], BLUE), ([44, 2], GREEN), ([44, 16], RED), ([52, 16], GREEN)];
        for samples in [Msaa::Sample4, Msaa::Off] {
            for camera in cameras {
                app.world_mut().entity_mut(camera).insert(samples);
            }
            app.frames(3);
            app.until_shown(&screen, &[left, right].concat());
            let [before, after] = [(); 2].map(|()| {
                app.frames(12);
                let it = app.world().resource::<heddle::Counters>();
                [it.passes_checked, it.bind_groups, it.recordings, it.allocations]
            });
            assert_eq!(before, after, "a steady frame is replayed");
        }
    });
}

#[test]
fn each_camera_lends_its_own_uniform_and_depth() {
    const PROBE: &str = "import bevy_render::view::View;
        @group(0) @binding(0) var<uniform> view: View;
        @group(0) @binding(1) var depth: texture_depth_multisampled_2d;
        @group(0) @binding(2) var<storage, read_write> found: vec2u;
        @compute @workgroup_size(1) fn main() {
            found = vec2u(round(vec2f(view.world_position.x, textureLoad(depth, vec2(32, 16), 0) * 100)));
        }";
    on_both(|app| {
        let [near, far] = [0.0, 9.0].map(|x| {
            let screen = app.screen();
            app.spawn(plain_camera(&screen, x))
        });
        let (square, red) =
            (app.world_mut().add_asset::<Mesh>(Rectangle::new(1.0, 1.0)), unlit(app, RED, None));
        app.spawn((Mesh3d(square), red));
        let found = app.spawn(Buffer::of::<u32>(2).transient());
        let probe = Dispatch::new(wesl(app, PROBE))
            .bind("view", app.spawn(BevyImport::ViewUniform))
            .bind("depth", app.spawn(BevyImport::CameraDepth))
            .bind("found", found);
        let graph = app.spawn((RunAt::AfterOpaque, passes![probe, Readback::new(found)]));
        let has = |app: &mut App, camera, words: [u32; 2]| {
            let is_it = |it: &ReadbackArrived| {
                it.camera == Some(camera) && it.data.elements() == Ok(words.to_vec())
            };
            app.heard().readbacks.iter().any(is_it)
        };
        app.until(|app| has(app, near, [0, 50]) && has(app, far, [9, 0]));

        app.world_mut().entity_mut(graph).insert(OnCamera(far));
        app.until(|app| {
            app.heard().readbacks.iter().rev().take(5).all(|it| it.camera == Some(far))
        });
    });
}

#[test]
fn each_camera_of_a_split_screen_has_its_own_sizes_and_history() {
    const COUNT: &str = "
        @group(0) @binding(0) var before: texture_2d<u32>;
        @group(0) @binding(1) var now: texture_storage_2d<r32uint, write>;
        @group(0) @binding(2) var<storage, read_write> found: vec2u;
        @compute @workgroup_size(1) fn main() {
            found = vec2u(textureDimensions(now).x, textureLoad(before, vec2u(), 0).x + 1);
            textureStore(now, vec2u(), vec4u(found.y));
        }";
    on_both(|app| {
        let screen = app.screen();
        let cameras = [(0, 40), (40, 24)].map(|(x, width)| {
            let camera = app.spawn(plain_camera(&screen, 0.0));
            let mut settings = app.world_mut().get_mut::<Camera>(camera).unwrap();
            let (physical_position, physical_size) = (uvec2(x, 0), uvec2(width, 32));
            settings.viewport = Some(Viewport { physical_position, physical_size, ..default() });
            settings.order = x as isize;
            (camera, width)
        });
        let color = app.spawn(BevyImport::CameraColor);
        let history =
            app.spawn(Texture::relative(wgpu::TextureFormat::R32Uint, color, 1.0).history());
        let found = app.spawn(Buffer::of::<u32>(2).transient());
        let count = Dispatch::new(wesl(app, COUNT))
            .bind("before", heddle::View::of(history).previous())
            .bind("now", history)
            .bind("found", found);
        app.spawn((RunAt::AfterOpaque, passes![count, Readback::new(found)]));
        let first_three = |app: &mut App, camera| -> Vec<Vec<u32>> {
            let heard = app.heard();
            let its = heard.readbacks.iter().filter(|it| it.camera == Some(camera));
            its.take(3).map(|it| it.data.elements().unwrap()).collect()
        };
        for (camera, width) in cameras {
            app.until(|app| first_three(app, camera).len() == 3);
            assert_eq!(first_three(app, camera), [[width, 1], [width, 2], [width, 3]]);
        }
    });
}

#[test]
fn a_compute_result_is_blitted_to_an_srgb_camera_in_2d_and_3d() {
    const SHIFT: &str = "
        @group(0) @binding(0) var src: texture_2d<f32>;
        @group(0) @binding(1) var dst: texture_storage_2d<rgba16float, write>;
        @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {
            let color = textureLoad(src, id.xy, 0);
            textureStore(dst, id.xy, select(color, vec4f(color.bgr * 0.2158, 1), id.x < 8 && id.y < 8));
        }";
    on_both(|app| {
        let screens = [(); 2].map(|()| app.screen());
        app.spawn(plain_camera(&screens[0], 0.0));
        let flat = Camera { clear_color: Color::linear_rgb(0.0, 0.0, 1.0).into(), ..default() };
        app.spawn((
            Camera2d,
            flat,
            RenderTarget::from(screens[1].clone()),
            Tonemapping::None,
            DebandDither::Disabled,
        ));

        let color = app.spawn(BevyImport::CameraColor);
        let result =
            app.spawn(Texture::relative(wgpu::TextureFormat::Rgba16Float, color, 1.0).transient());
        let shift = Dispatch::new(wesl(app, SHIFT))
            .bind("src", color)
            .bind("dst", result)
            .thread_per("dst");
        let graph = app.spawn((RunAt::AfterTonemapping, passes![shift]));
        let blit = app.spawn((Blit::new(color, result), PassOf(graph)));
        app.world_mut().entity_mut(blit).insert(Blit::new(result, color));
        app.until_ready(graph);
        for screen in &screens {
            app.until_shown(
                screen,
                &[([7, 7], [128, 0, 0]), ([8, 7], BLUE), ([7, 8], BLUE), ([63, 31], BLUE)],
            );
        }
        app.world_mut().despawn(blit);
        app.frames(3);
        app.until_shown(&screens[0], &[([7, 7], BLUE)]);
    });
}

#[test]
fn a_camera_import_outside_a_camera_is_a_fault() {
    on_both(|app| {
        let color = app.spawn(BevyImport::CameraColor);
        app.spawn((RunAt::BeforeCameras, passes![Readback::new(color)]));
        app.expect_fault(&["CameraColor of the camera that the graph runs for", "not supplied"]);
    });
}
