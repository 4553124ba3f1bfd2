//! Shaders as assets.

use crate::support::*;
use bevy::{prelude::*, shader::ShaderDefVal};
use heddle_bevy::prelude::*;
use std::fs;

const MAIN: &str = "import super::near::first;
import package::lib::far::second;
import bevy_render::maths::PI_2;
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@compute @workgroup_size(1) fn main() {
    data[0] = first();
    data[1] = second() + u32(PI_2);
    @if(MORE) { data[2] = constants::MORE; }
}";

fn reader(app: &mut App, shader: ShaderAsset) -> Entity {
    let (shader, data) = (app.spawn(shader), app.spawn(Buffer::of::<u32>(3).transient_zeroed()));
    let graph = app.spawn(RunAt::BeforeCameras);
    let group =
        app.spawn((Group, PassOf(graph), passes![Dispatch::new(shader).bind("data", data)]));
    app.spawn((Readback::new(data), PassOf(group)))
}

#[test]
fn shaders_load_with_their_imports_and_reload_unless_broken() {
    let folder = tempfile::tempdir().unwrap();
    let write = |path: &str, text: &str| {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };
    let file_path = folder.path().display().to_string();
    let from_folder = |plugins: bevy::app::PluginGroupBuilder| {
        plugins.set(AssetPlugin { file_path: file_path.clone(), ..default() })
    };
    on_both_with(from_folder, |app| {
        write("effects/main.wesl", MAIN);
        write("effects/near.wesl", "fn first() -> u32 { return 1; }");
        write("lib/far.wesl", "fn second() -> u32 { return 10; }");
        let server = app.world().resource::<AssetServer>().clone();
        let asset = ShaderAsset::new(server.load("effects/main.wesl"));
        let plain = reader(app, asset.clone());
        let defined = reader(app, asset.define(ShaderDefVal::UInt("MORE".into(), 5)));
        app.until_read(plain, &[1, 16, 0]);
        app.until_read(defined, &[1, 16, 5]);
        let group = app.world().get::<PassOf>(defined).unwrap().0;
        app.world_mut().despawn(group);

        write("lib/far.wesl", "fn second() -> u32 { return 20; }");
        server.reload("lib/far.wesl");
        app.until_read(plain, &[1, 26, 0]);

        write("effects/near.wesl", "\nfn first() -> u32 { return tpyo; }");
        server.reload("effects/near.wesl");
        app.expect_fault(&["effects/near.wesl:2", "tpyo"]);
        app.heard().readbacks.clear();
        app.until_read(plain, &[1, 26, 0]);

        write("effects/near.wesl", "fn first() -> u32 { return 2; }");
        server.reload("effects/near.wesl");
        app.until_read(plain, &[2, 26, 0]);

        reader(app, ShaderAsset::new(server.load("absent.wesl")));
        app.expect_fault(&["absent.wesl"]);
    });
}
