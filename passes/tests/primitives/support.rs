pub use heddle_testing::platform::*;

use heddle::{bevy_ecs::bundle::Bundle, *};
use std::sync::{LazyLock, Mutex, PoisonError};

/// Stands in every word that a pass should either replace or leave alone.
pub const UNTOUCHED: u32 = 0xdead_beef;

/// When set, only the Vulkan executor runs, and only with subgroups.
pub const ONLY_SUBGROUPS: &str = "HEDDLE_TEST_ONLY_SUBGROUPS";

pub static DEVICE: LazyLock<Opened> = LazyLock::new(|| headless_device().unwrap());

/// They last, so that each shader compiles once, and since NVIDIA's driver can deadlock when a
/// device is destroyed. Their devices have wgpu's default limits.
static ENGINES: LazyLock<Vec<(String, Mutex<Engine>)>> = LazyLock::new(|| {
    let subgroups = DEVICE.0.features() & wgpu::Features::SUBGROUP;
    let setups = [
        (Executor::Vulkan, subgroups),
        (Executor::Portable, wgpu::Features::empty()),
        (Executor::Vulkan, wgpu::Features::empty()),
        (Executor::Portable, subgroups),
    ];
    let start = |(executor, required_features)| {
        let (adapter, device, queue) = open(new_adapter(), required_features);
        let options = Options::default().executor(executor).poison(true);
        let engine = Engine::new(&adapter, &device, &queue, options).unwrap();
        (format!("{executor}, {required_features}"), Mutex::new(engine))
    };
    let wanted = if std::env::var_os(ONLY_SUBGROUPS).is_some() { 1 } else { setups.len() };
    setups.into_iter().filter(|it| executors().contains(&it.0)).take(wanted).map(start).collect()
});

/// Both executors, each with and without subgroups.
pub fn everywhere(test: impl Fn(&mut Engine)) {
    on_first(usize::MAX, test);
}

/// One executor with subgroups and the other without, which spares a software driver some compiling.
pub fn on_both(test: impl Fn(&mut Engine)) {
    on_first(if is_software() { 2 } else { usize::MAX }, test);
}

fn on_first(count: usize, test: impl Fn(&mut Engine)) {
    for (name, engine) in ENGINES.iter().take(count) {
        eprintln!("{name}");
        test(&mut engine.lock().unwrap_or_else(PoisonError::into_inner));
    }
}

pub fn is_software() -> bool {
    IS_IN_BROWSER || DEVICE.0.get_info().device_type == wgpu::DeviceType::Cpu
}

/// Empty, tiny, prime, and around the edges of tiles. A GPU also gets a long one: in a release
/// build, the default limit on a binding.
pub fn awkward_lengths(tile: usize) -> Vec<usize> {
    let mut lengths = vec![0, 1, 2, 33, 257, tile - 1, tile, tile + 1, 3 * tile, 50_021];
    if !is_software() {
        lengths.push(if cfg!(debug_assertions) { 1_000_003 } else { 1 << 25 });
    }
    lengths
}

pub fn random_words(len: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| random.u32(..)).collect()
}

pub fn bits(floats: impl IntoIterator<Item = f32>) -> Vec<u32> {
    floats.into_iter().map(f32::to_bits).collect()
}

/// Runs a pass on buffers with these contents, and returns what they hold then.
pub fn try_run<const N: usize, P: Bundle>(
    engine: &mut Engine,
    contents: [&[u32]; N],
    pass: impl FnOnce([Entity; N]) -> P,
) -> Result<[Vec<u32>; N]> {
    let buffers = contents.map(|words| engine.spawn(Buffer::from_slice(words)));
    let graph = engine.spawn(Graph);
    let pass = engine.spawn((pass(buffers), PassOf(graph)));
    let results = engine.run(graph).map(|_| buffers.map(|buffer| engine.read(buffer).unwrap()));
    for entity in [pass, graph].into_iter().chain(buffers) {
        engine.world().despawn(entity);
    }
    results
}

#[track_caller]
pub fn run<const N: usize, P: Bundle>(
    engine: &mut Engine,
    contents: [&[u32]; N],
    pass: impl FnOnce([Entity; N]) -> P,
) -> [Vec<u32>; N] {
    try_run(engine, contents, pass).unwrap()
}

/// Reports the first difference, not millions of words.
#[track_caller]
pub fn assert_same(found: &[u32], expected: &[u32]) {
    assert_eq!(found.len(), expected.len());
    if let Some(index) = found.iter().zip(expected).position(|(a, b)| a != b) {
        panic!(
            "word {index} of {} is {:#x}, not {:#x}",
            found.len(),
            found[index],
            expected[index]
        );
    }
}

pub fn padded(mut words: Vec<u32>, len: usize) -> Vec<u32> {
    words.resize(len, UNTOUCHED);
    words
}
