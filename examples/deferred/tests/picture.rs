//! Nothing that only changes a frame's cost may change its picture.

use heddle::{Engine, Executor, Options, Report, wgpu};
use heddle_deferred::Deferred;
use std::{collections::HashSet, sync::LazyLock};

/// Odd, and odd again at several levels of the depth pyramid.
const SIZE: (u32, u32) = (191, 107);
/// The last is far along the orbit, where the frame before is a poor guide to what is hidden.
const FRAMES: [u32; 3] = [0, 1, 200];

/// It has default limits and no features. Some drivers hang if a device is destroyed while other
/// threads work, so it never is.
static GPU: LazyLock<(wgpu::Adapter, wgpu::Device, wgpu::Queue)> = LazyLock::new(|| {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
    (adapter, device, queue)
});

static REFERENCE: LazyLock<[Rendered; 3]> = LazyLock::new(|| Rig::new(Options::default()).play());

struct Rig {
    engine: Engine,
    deferred: Deferred,
}

struct Rendered {
    pixels: Vec<[u8; 4]>,
    drawn: u32,
    report: Report,
}

impl Rig {
    fn new(options: Options) -> Self {
        let (adapter, device, queue) = &*GPU;
        let mut engine = Engine::new(adapter, device, queue, options).unwrap();
        let deferred = Deferred::spawn(&mut engine, SIZE.0, SIZE.1);
        Rig { engine, deferred }
    }

    fn render(&mut self, index: u32) -> Rendered {
        let Rig { engine, deferred } = self;
        deferred.set_frame(engine, index);
        let report = engine.run(deferred.graph).unwrap();
        let pixels = engine.read(deferred.picture).unwrap();
        Rendered { pixels, drawn: deferred.instances_drawn(engine).unwrap(), report }
    }

    fn play(&mut self) -> [Rendered; 3] {
        FRAMES.map(|index| self.render(index))
    }

    #[track_caller]
    fn play_like_the_reference(&mut self) -> [Rendered; 3] {
        let frames = self.play();
        for ((frame, expected), index) in frames.iter().zip(&*REFERENCE).zip(FRAMES) {
            assert_eq!(frame.pixels.len(), expected.pixels.len());
            let wrong = frame.pixels.iter().zip(&expected.pixels).filter(|(a, b)| a != b).count();
            assert_eq!(wrong, 0, "pixels differ in frame {index}");
        }
        frames
    }

    fn resize(&mut self, (width, height): (u32, u32)) {
        self.deferred.resize(&mut self.engine, width, height);
    }
}

#[test]
fn the_picture_is_not_flat() {
    for Rendered { pixels, .. } in &*REFERENCE {
        assert!(pixels.iter().collect::<HashSet<_>>().len() > pixels.len() / 4);
        let greens = || pixels.iter().map(|pixel| pixel[1]);
        assert!(greens().min() < Some(60) && greens().max() > Some(220));
    }
    assert!(REFERENCE[0].pixels != REFERENCE[2].pixels, "the camera stands still");
}

#[test]
fn aliasing_saves_memory_and_changes_nothing() {
    let [apart, ..] = Rig::new(Options::default().aliasing(false)).play_like_the_reference();
    assert!(REFERENCE[0].report.transient_bytes < apart.report.transient_bytes);
}

#[test]
fn poison_changes_nothing() {
    Rig::new(Options::default().poison(true)).play_like_the_reference();
}

#[test]
fn the_portable_executor_changes_nothing() {
    for poison in [false, true] {
        Rig::new(Options::default().executor(Executor::Portable).poison(poison))
            .play_like_the_reference();
    }
}

#[test]
fn the_tightest_budget_changes_nothing() {
    let Rig { mut engine, deferred } = Rig::new(Options::default().budget(0));
    let tightest = engine.run(deferred.graph).unwrap_err().needed_budget().unwrap();
    let [frame, ..] = Rig::new(Options::default().budget(tightest)).play_like_the_reference();
    assert!(frame.report.transient_bytes <= REFERENCE[0].report.transient_bytes);
}

#[test]
fn occlusion_culling_draws_less_and_changes_nothing() {
    let mut rig = Rig::new(Options::default());
    rig.deferred.set_occlusion_culling(&mut rig.engine, false);
    let in_frustum = rig.play_like_the_reference().map(|frame| frame.drawn);
    assert!(in_frustum[0] < rig.deferred.instance_count());
    assert_eq!(REFERENCE[0].drawn, in_frustum[0], "the first frame has no depth to cull with");
    let drawn = REFERENCE[1].drawn;
    assert!(drawn < in_frustum[1] * 3 / 4, "{drawn} of {}", in_frustum[1]);
}

#[test]
fn steady_frames_plan_and_record_nothing() {
    let mut rig = Rig::new(Options::default());
    let mut totals_after = |frames: std::ops::Range<u32>| {
        for index in frames {
            rig.deferred.set_frame(&mut rig.engine, index);
            rig.engine.run(rig.deferred.graph).unwrap();
        }
        let counters = rig.engine.renderer().counters();
        [counters.plans, counters.pipelines, counters.bind_groups, counters.recordings]
    };
    assert_eq!(totals_after(0..4), totals_after(4..8));
}

#[test]
fn it_survives_a_resize_to_no_height_and_back() {
    let mut rig = Rig::new(Options::default());
    rig.render(0);
    rig.resize((SIZE.0, 0));
    let empty = rig.render(1);
    assert_eq!((empty.pixels.len(), empty.drawn), (0, 0));
    rig.resize(SIZE);

    // Whatever history is left is of this same frame, so only rounding may differ.
    let pixels = rig.render(0).pixels;
    assert_eq!(pixels.len(), REFERENCE[0].pixels.len());
    let mut channels = pixels.as_flattened().iter().zip(REFERENCE[0].pixels.as_flattened());
    assert!(channels.all(|(a, b)| a.abs_diff(*b) <= 1));
}

#[test]
fn it_starts_afresh_after_other_sizes() {
    let mut rig = Rig::new(Options::default());
    for size in [SIZE, (1, 1), (259, 3)] {
        rig.resize(size);
        assert_eq!(rig.render(2).pixels.len() as u32, size.0 * size.1);
    }
    rig.resize(SIZE);
    rig.play_like_the_reference();
}
