//! The fluid app, headless.

use heddle::{Executor, Options};
use heddle_fluid::{Fluid, Grid};
use heddle_host::{Gpu, Headless, Pointer};
use std::{process::Command, sync::LazyLock};

/// Neither side is a multiple of a workgroup's.
const GRID: Grid = Grid { cells: [50, 30], detail: 2 };

static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::headless().unwrap());

fn start(iterations: u32) -> Headless<Fluid> {
    let options = Options::default().poison(true);
    Headless::new(&GPU, options, [100, 60], |engine, stage| {
        let mut fluid = Fluid::spawn(engine, stage, GRID, iterations);
        fluid.tolerance = 0.0;
        fluid
    })
    .unwrap()
}

fn run(fluid: &mut Headless<Fluid>, steps: usize, pointer: Pointer) {
    (0..steps).for_each(|_| fluid.step(pointer).unwrap());
}

/// The mean energy and the mean size of the divergence, worked out on the CPU.
fn measure(fluid: &mut Headless<Fluid>) -> [f32; 2] {
    let session = &mut fluid.session;
    let faces = session.engine.read::<[f32; 2]>(session.app.solver.velocity).unwrap();
    let [width, height] = GRID.cells.map(|side| side as usize);
    let (mut energy, mut divergence) = (0.0, 0.0);
    for (cell, &[left, top]) in faces.iter().enumerate() {
        assert!((cell % width > 0 || left == 0.0) && (cell >= width || top == 0.0), "a wall leaks");
        let right = if cell % width + 1 < width { faces[cell + 1][0] } else { 0.0 };
        let bottom = faces.get(cell + width).map_or(0.0, |below| below[1]);
        energy += 0.5 * (left * left + top * top) / (height * height) as f32;
        divergence += (right - left + bottom - top).abs();
    }
    [energy, divergence].map(|sum| sum / faces.len() as f32)
}

#[test]
fn divergence_falls_with_iterations_and_the_plots_show_it() {
    let left = [0, 40, 101, 200].map(|iterations| {
        let fluid = &mut start(iterations);
        run(fluid, 12, Pointer::default());
        let (measured, app) = (measure(fluid), &fluid.session.app);
        for (plotted, measured) in
            [app.energy.latest(), app.divergence.latest()].iter().zip(measured)
        {
            assert!((plotted / measured - 1.0).abs() < 1e-3, "{plotted} is not {measured}");
        }
        measured[1]
    });
    assert!(
        left[1] < left[0] / 4.0 && left.is_sorted_by(|more, less| *less < 0.8 * more),
        "{left:?}"
    );
}

#[test]
fn a_step_stops_relaxing_at_its_tolerance_or_at_its_bound() {
    let made = [0.1, 0.02, 1e-9].map(|tolerance| {
        let fluid = &mut start(195);
        fluid.session.app.tolerance = tolerance;
        run(fluid, 12, Pointer::default());
        let (divergence, made) = (measure(fluid)[1], fluid.session.app.iterations_made);
        assert!(made == 195 || divergence < tolerance, "{divergence} after {made}");
        made
    });
    assert!(made[0] < made[1] && made[1] < 195 && made[2] == 195, "{made:?}");
}

#[test]
fn the_mouse_leaves_dye_and_motion_where_it_is_dragged() {
    let fluid = &mut start(40);
    fluid.session.app.jet_speed = 0.0;
    run(fluid, 2, Pointer::default());
    assert_eq!(measure(fluid), [0.0; 2]);

    // At cell (10, 21), which is pixel (20, 42).
    run(fluid, 3, Pointer { held_at: Some([-0.5, 0.2]), dragged: [0.005, 0.0], scrolled: 0.0 });
    let picture = fluid.picture().unwrap();
    assert!(picture[(21, 42)][0] > 200 && picture[(80, 18)][0] < 20);
    let session = &mut fluid.session;
    let [x, y] =
        session.engine.read::<[f32; 2]>(session.app.solver.velocity).unwrap()[21 * 50 + 10];
    assert!(x > 2.0 * y.abs() && x > 1.0, "{x}, {y}");
    // Pressure is high ahead of it, in orange, and low behind, in blue.
    let inset = session.engine.read::<[u8; 4]>(session.stage.inset).unwrap();
    let (ahead, behind) = (inset[21 * 50 + 11], inset[21 * 50 + 8]);
    assert!(ahead[0] > ahead[2] && behind[0] < behind[2], "{ahead:?}, {behind:?}");
}

#[test]
fn live_changes_plan_nothing_once_they_have_been_seen() {
    let fluid = &mut start(40);
    let mut plans_after = |iterations: [u32; 2], jet_speed| {
        for iterations in iterations {
            (fluid.session.app.iterations, fluid.session.app.jet_speed) = (iterations, jet_speed);
            run(fluid, 2, Pointer::default());
        }
        fluid.session.engine.renderer().counters().plans
    };
    assert_eq!([plans_after([40, 41], 1.0), plans_after([40, 41], 2.0)], [2, 2]);
}

#[test]
fn resizing_keeps_the_fluid() {
    let fluid = &mut start(40);
    run(fluid, 5, Pointer::default());
    let before = fluid.picture().unwrap();
    for size in [[1, 1], [33, 170]] {
        fluid.resize(size);
        assert_eq!(fluid.picture().unwrap().dimensions(), size.into());
    }
    fluid.resize([100, 60]);
    assert!(fluid.picture().unwrap() == before);
}

fn command(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_heddle-fluid"));
    command.args(arguments.split(' '));
    command
}

#[test]
fn the_command_draws_the_same_picture_on_both_executors() {
    let folder = tempfile::tempdir().unwrap();
    let [vulkan, portable] = [Executor::Vulkan, Executor::Portable].map(|executor| {
        let path = folder.path().join(format!("{executor}.png"));
        let arguments = "--size 120x72 --grid 60x36 --detail 2 --iterations 41 --frames 20";
        let output = command(&format!("{arguments} --executor {executor} --headless"))
            .arg(&path)
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        assert!(String::from_utf8_lossy(&output.stdout).contains(&format!("{executor} executor")));
        image::open(path).unwrap().into_rgb8()
    });
    for channel in 0..3 {
        assert!(vulkan.pixels().filter(|pixel| pixel[channel] > 150).count() > 30);
    }
    assert!(
        vulkan.pixels().filter(|pixel| pixel.0.iter().all(|&it| it < 40)).count() > 120 * 72 / 2
    );
    assert!(vulkan.iter().zip(portable.iter()).all(|(a, b)| a.abs_diff(*b) <= 1));
}

#[test]
fn mistakes_on_the_command_line_are_named() {
    for (arguments, cause) in [
        ("--headless out.jpg", ".png"),
        ("--headless out.png --size 0x9", "from 1 to 8192"),
        ("--headless out.png --iterations 39", "40..=200"),
        ("--headless out.png --size 8x8 --grid 2048x2048", "\"dye\""),
        (
            "--headless missing/out.png --size 8x8 --grid 8x8 --frames 1",
            "can't write missing/out.png",
        ),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let output = command(arguments).current_dir(&folder).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && message.contains(cause), "{arguments}: {message}");
    }
}
