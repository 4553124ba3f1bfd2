//! The volume viewer, headless, on small data sets.

use heddle::{Executor, Options, View};
use heddle_host::{Gpu, Headless, Pointer};
use heddle_volume::{BRICK_BYTES, BRICK_SIDE, DataSet, Entry, Viewer};
use image::RgbaImage;
use std::{collections::HashSet, process::Command, sync::LazyLock};

const EXECUTORS: [Executor; 2] = [Executor::Vulkan, Executor::Portable];
const BRICKS: u32 = 8;
/// Enough for any one view, and not for all of them.
const TIGHT: u64 = 280;

static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::headless().unwrap());

fn start(executor: Executor, slots: u64) -> Headless<Viewer> {
    // So little staging that the workers have to wait for it.
    let options = Options::default().executor(executor).staging_bytes(40 * BRICK_BYTES);
    Headless::new(&GPU, options, [64, 64], |engine, stage| {
        Viewer::spawn(engine, stage, DataSet::new(BRICKS), slots * BRICK_BYTES, 0.0)
    })
    .unwrap()
}

/// Turns the camera by a radian and a half.
fn turn(viewer: &mut Headless<Viewer>) {
    viewer.step(Pointer { dragged: [0.5, 0.0], ..Pointer::default() }).unwrap();
}

/// Checks that all that the GPU's table claims is true. Returns how many bricks it has in the pool.
fn check_pool(viewer: &mut Headless<Viewer>) -> usize {
    let (data, session) = (DataSet::new(BRICKS), &mut viewer.session);
    let (pool, table) = (session.app.streamer.pool, session.app.streamer.table);
    // Asked for together, so that no worker's write comes between them.
    let renderer = session.engine.renderer();
    let [entries, voxels] = [table, pool].map(|it| renderer.read(View::of(it)).unwrap());
    renderer.record_transfers().unwrap().submit().unwrap();
    renderer.wait().unwrap();
    let (entries, voxels) = (entries.wait().unwrap(), voxels.wait().unwrap());
    assert_eq!(voxels.len() as u64, u64::from(session.app.streamer.slots) * BRICK_BYTES);

    let size = session.engine.world().get::<heddle::Texture>(pool).unwrap().size();
    let mut origins = HashSet::new();
    for (brick, entry) in entries.elements::<Entry>().unwrap().into_iter().enumerate() {
        let Some(origin @ [x, y, z]) = entry.origin() else {
            assert!(entry == Entry::MISSING || data.brick(brick).is_none(), "{brick} is not air");
            continue;
        };
        assert!(origins.insert(origin), "two bricks share a slot");
        let expected = data.brick(brick).unwrap();
        for (row, expected) in (0..).zip(expected.chunks(BRICK_SIDE as usize)) {
            let start =
                ((z + row / BRICK_SIDE) * size.height + y + row % BRICK_SIDE) * size.width + x;
            assert!(
                voxels[4 * start as usize..].starts_with(expected.as_flattened()),
                "brick {brick} is wrong"
            );
        }
    }
    origins.len()
}

/// Where a brick lies in the pool changes how its samples round, and so a few pixels on edges.
fn differing(first: &RgbaImage, second: &RgbaImage) -> f32 {
    let far = first.iter().zip(second.iter()).filter(|(a, b)| a.abs_diff(**b) > 2);
    far.count() as f32 / first.len() as f32
}

#[test]
fn a_pool_that_evicts_holds_the_right_bricks_and_draws_as_one_that_holds_all() {
    let roomy = &mut start(Executor::Portable, BRICKS.pow(3).into());
    let expected = [(); 5].map(|()| (turn(roomy), roomy.picture().unwrap()).1);
    assert!(roomy.session.app.streamer.totals.evicted == 0 && check_pool(roomy) as u64 > TIGHT);
    assert!(differing(&expected[0], &expected[1]) > 0.2);

    for executor in EXECUTORS {
        let viewer = &mut start(executor, TIGHT);
        for expected in &expected {
            turn(viewer);
            let difference = differing(&viewer.picture().unwrap(), expected);
            assert_eq!(viewer.session.app.streamer.totals.lacking, 0);
            assert!(difference < 0.002, "{executor}: {difference}");
        }
        let (resident, totals) = (check_pool(viewer) as u64, viewer.session.app.streamer.totals);
        assert!(resident <= TIGHT && totals.uploaded > TIGHT, "{resident}, {}", totals.uploaded);
        assert_eq!(resident, totals.uploaded - totals.evicted);
    }
}

#[test]
fn a_pool_that_is_far_too_small_is_never_wrong_and_still_settles() {
    for executor in EXECUTORS {
        let viewer = &mut start(executor, 12);
        while viewer.session.app.streamer.totals.evicted < 60 {
            turn(viewer);
            assert!(check_pool(viewer) <= 12);
        }
        viewer.picture().unwrap();
        assert_eq!(check_pool(viewer), 12);
        assert!(viewer.session.app.streamer.totals.lacking > 0);
    }
}

#[test]
fn neighbouring_bricks_agree_on_the_voxels_that_they_share() {
    let (data, side) = (DataSet::new(3), BRICK_SIDE as usize);
    let middle = data.brick(13).unwrap();
    for (neighbour, stride) in [(14, 1), (16, side), (22, side * side)] {
        let neighbour = data.brick(neighbour).unwrap();
        let face = (0..side.pow(3)).filter(|voxel| (voxel / stride).is_multiple_of(side));
        assert!(face.clone().any(|voxel| neighbour[voxel][3] > 0));
        assert!(
            face.into_iter().all(|voxel| neighbour[voxel] == middle[voxel + (side - 1) * stride])
        );
    }
}

#[test]
fn the_command_draws_the_same_picture_on_both_executors_and_reports_its_figures() {
    let folder = tempfile::tempdir().unwrap();
    let [vulkan, portable] = EXECUTORS.map(|executor| {
        let path = folder.path().join(format!("{executor}.png"));
        let output = Command::new(env!("CARGO_BIN_EXE_heddle-volume"))
            .args("--size 96x64 --bricks 4 --pool 8 --spin 60 --frames 6 --paced".split(' '))
            .args(["--executor", &executor.to_string(), "--headless"])
            .arg(&path)
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        let figures = String::from_utf8(output.stdout).unwrap();
        for figure in [&format!("{executor} executor"), "125³", "8 MiB", "MB/s", "99th percentile"]
        {
            assert!(figures.contains(figure), "{figures}");
        }
        image::open(path).unwrap().into_rgba8()
    });
    // Amethyst in the middle, and the dark backdrop in a corner.
    let ([red, green, blue, _], corner) = (vulkan[(48, 32)].0, vulkan[(0, 0)].0);
    assert!(blue > red && red > green && corner[..3].iter().all(|&it| it < 30));
    assert!(differing(&vulkan, &portable) < 0.002);
}
