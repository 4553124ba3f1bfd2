//! The shader cache, in memory and on disk.

use crate::support::*;
use heddle::*;
use std::{fs, path::Path};

fn adding(amount: u32) -> Shader {
    Shader::wgsl(INCREMENT.replace("+= 1u", &format!("+= {amount}u")))
}

/// Runs a pass for each amount, and returns the owner of all that it spawned.
fn add_up(engine: &mut Engine, amounts: std::ops::Range<u32>) -> Entity {
    let graph = engine.spawn(Graph);
    let owned = bevy_ecs::hierarchy::ChildOf(graph);
    let data = engine.spawn((Buffer::of::<u32>(1), owned.clone()));
    for amount in amounts.clone() {
        let shader = engine.spawn((adding(amount), owned.clone()));
        engine.spawn((Dispatch::new(shader).bind("data", data), PassOf(graph)));
    }
    engine.run(graph).unwrap();
    assert_eq!(engine.words(data), [amounts.sum::<u32>()]);
    graph
}

/// They are of different instances, so wgpu takes them to be equal.
fn two_devices() -> [(wgpu::Adapter, wgpu::Device, wgpu::Queue); 2] {
    [lasting_device(), lasting_device()]
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn renderers_on_many_threads_compile_each_shader_once_for_each_device() {
    let cache = ShaderCache::default();
    for (adapter, device, queue) in two_devices() {
        let compiled = |_| {
            let options = Options::default().threads(2).shader_cache(cache.clone());
            let mut engine = Engine::new(&adapter, &device, &queue, options).unwrap();
            std::thread::spawn(move || {
                add_up(&mut engine, 1..9);
                engine.counters().pipelines
            })
        };
        assert_eq!(
            [(); 4].map(compiled).map(|thread| thread.join().unwrap()).iter().sum::<u64>(),
            8
        );
    }
}

#[test]
fn releasing_frees_only_what_nothing_holds_and_a_lost_device_loses_all() {
    let cache = ShaderCache::default();
    let mut engines = two_devices().map(|(adapter, device, queue)| {
        Engine::new(
            &adapter,
            &device,
            &queue,
            Options::default().threads(1).shader_cache(cache.clone()),
        )
        .unwrap()
    });
    let devices = engines.each_mut().map(|engine| {
        add_up(engine, 1..2);
        let despawned = add_up(engine, 2..3);
        engine.world().despawn(despawned);
        engine.renderer().device().clone()
    });
    let cached = || {
        devices
            .each_ref()
            .map(|device| [1, 2].map(|amount| cache.contains(device, &adding(amount))))
    };
    assert_eq!(cached(), [[true; 2]; 2]);
    cache.release(&devices[0]);
    assert_eq!(cached(), [[true, false], [true; 2]]);
    cache.release_all();
    assert_eq!(cached(), [[true, false]; 2]);
    cache.forget(&devices[1]);
    assert_eq!(cached(), [[true, false], [false; 2]]);

    let broken = engines[0].spawn(Shader::wgsl("fn"));
    engines[0].refuses(Dispatch::new(broken), ErrorKind::Shader, &[]);
    assert!(!cache.contains(&devices[0], &Shader::wgsl("fn")));
}

#[test]
fn what_nothing_holds_is_kept_only_up_to_the_capacity() {
    let cache = ShaderCache::with_capacity(3);
    let engine = &mut engine(Options::default().threads(1).shader_cache(cache.clone()));
    let held = add_up(engine, 1..6);
    for amount in 6..20 {
        let graph = add_up(engine, amount..amount + 1);
        engine.world().despawn(graph);
    }
    (0..20).for_each(|_| drop(engine.run(held).unwrap()));
    let device = engine.renderer().device().clone();
    let cached: Vec<_> =
        (1..20).filter(|&amount| cache.contains(&device, &adding(amount))).collect();
    assert_eq!(cached, [1, 2, 3, 4, 5, 17, 18, 19]);
}

/// Returns how many pipelines came from the disk.
fn start(executor: Executor, folder: &Path, max_bytes: u64) -> u64 {
    // SAFETY: the folder is the test's own, and its files are only ever damaged.
    let cache = unsafe { ShaderCache::default().on_disk(folder, max_bytes) }.unwrap();
    let engine = &mut featured_engine(Options::default().executor(executor).shader_cache(cache));
    add_up(engine, 1..7);
    engine.counters().pipelines_from_disk
}

fn files(folder: &Path) -> Vec<std::path::PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn the_disk_cache_survives_truncated_corrupt_and_foreign_files() {
    for executor in executors() {
        let folder = tempfile::tempdir().unwrap();
        let start = || start(executor, folder.path(), 64 << 20);
        if is_on_gl() {
            // Without `PIPELINE_CACHE` there is nothing to keep.
            return assert_eq!(([start(), start()], files(folder.path()).len()), ([0, 0], 0));
        }
        assert_eq!([start(), start()], [0, 6]);
        let files = files(folder.path());
        let whole = fs::read(&files[0]).unwrap();
        let mut flipped = fs::read(&files[1]).unwrap();
        *flipped.last_mut().unwrap() ^= 1;
        for (file, bytes) in files.iter().zip([
            &whole[..whole.len() - 1],
            &flipped,
            &whole,
            b"",
            b"not a pipeline at all",
        ]) {
            fs::write(file, bytes).unwrap();
        }
        assert_eq!([start(), start()], [1, 6]);
    }
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn the_disk_cache_keeps_to_its_size_and_leaves_other_files_alone() {
    if !has_vulkan() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let total =
        || files(folder.path()).iter().map(|file| fs::metadata(file).unwrap().len()).sum::<u64>();
    start(Executor::Vulkan, folder.path(), u64::MAX);
    let limit = total() / 2;
    fs::write(folder.path().join("notes.txt"), "").unwrap();
    start(Executor::Portable, folder.path(), limit);
    assert!(total() <= limit && folder.path().join("notes.txt").exists());
}

/// Runs itself in other processes.
#[cfg(not(target_family = "wasm"))]
#[test]
fn processes_share_a_disk_cache() {
    if !has_vulkan() {
        return;
    }
    const FOLDER: &str = "HEDDLE_TEST_CACHE";
    if let Some(folder) = std::env::var_os(FOLDER) {
        start(Executor::Vulkan, Path::new(&folder), 64 << 20);
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let spawn = |()| {
        let mut command = std::process::Command::new(std::env::current_exe().unwrap());
        command
            .arg("processes_share_a_disk_cache")
            .env(FOLDER, folder.path())
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap()
    };
    assert!([(); 3].map(spawn).iter_mut().all(|process| process.wait().unwrap().success()));
    assert_eq!(
        (start(Executor::Vulkan, folder.path(), 64 << 20), files(folder.path()).len()),
        (6, 6)
    );
}

#[test]
fn both_executors_reload_through_one_cache() {
    if !has_vulkan() {
        return;
    }
    let cache = ShaderCache::default();
    let mut engines = [Executor::Portable, Executor::Vulkan].map(|executor| {
        let mut engine = featured_engine(
            Options::default().executor(executor).threads(2).shader_cache(cache.clone()),
        );
        let (shader, data) = (engine.spawn(adding(1)), engine.spawn(Buffer::of::<u32>(1)));
        let graph = engine.spawn((Graph, passes![Dispatch::new(shader).bind("data", data)]));
        engine.run(graph).unwrap();
        (engine, shader, data, graph)
    });
    for (engine, shader, data, graph) in &mut engines {
        engine.insert(*shader, adding(10));
        engine.run(*graph).unwrap();
        assert_eq!(engine.words(*data), [11]);
    }
}
