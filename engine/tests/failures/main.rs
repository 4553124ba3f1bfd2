//! Running out of memory and losing the device, at each call in turn that a program makes of its driver.
//! `other_gpus` runs programs on mocks of devices with small heaps and low limits.

#![cfg(vulkan)]

mod driver;
mod mock;
mod other_gpus;
mod program;

use driver::{Failure, state};
use heddle::*;
use program::Program;
use std::sync::{LazyLock, Mutex, PoisonError};

/// The driver's state is global, so whoever has the adapter has it alone.
static ADAPTER: LazyLock<Mutex<wgpu::Adapter>> = LazyLock::new(|| {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.backends = wgpu::Backends::VULKAN;
    // wgpu leaks what it makes for this check if it fails half-way. Heddle has a check of its own.
    descriptor.flags.remove(wgpu::InstanceFlags::VALIDATION_INDIRECT_CALL);
    let adapter = wgpu::Instance::new(descriptor).request_adapter(&Default::default());
    Mutex::new(pollster::block_on(adapter).unwrap())
});

/// Gives `trial` a new device for each call that can fail, and returns the names of those calls.
fn at_each_call(
    failure: Failure,
    trial: impl Fn(&wgpu::Adapter, wgpu::Device, wgpu::Queue, Options),
) -> Vec<&'static str> {
    let adapter = ADAPTER.lock().unwrap_or_else(PoisonError::into_inner);
    let mut failed = Vec::new();
    for executor in [Executor::Vulkan, Executor::Portable] {
        for calls in 0.. {
            let (device, queue) = driver::open(&adapter);
            state().planned = Some((failure, calls));
            // With one thread, the calls come in the same order each time.
            trial(&adapter, device, queue, Options::default().executor(executor).threads(1));
            let mut state = state();
            let (mut leaked, call) = (std::mem::take(&mut state.leaked), state.failed.take());
            leaked.retain(|&made_by| !wgpu_leaks(made_by, call));
            assert_eq!((state.open_devices, leaked), (0, vec![]), "{executor}, {calls}: {call:?}");
            let Some(call) = call else { break };
            failed.push(call);
        }
    }
    failed
}

/// wgpu 30 forgets a pipeline's modules, or a texture's image, if it fails half-way through making it.
fn wgpu_leaks(made_by: &str, failed: Option<&str>) -> bool {
    match failed.unwrap_or_default() {
        "vkCreateShaderModule" | "vkCreateComputePipelines" | "vkCreateGraphicsPipelines" => {
            made_by == "vkCreateShaderModule"
        }
        "vkCreateImageView" => made_by == "vkCreateImage",
        _ => false,
    }
}

fn play(adapter: &wgpu::Adapter, device: wgpu::Device, queue: wgpu::Queue, options: Options) {
    let mut engine = Engine::new(adapter, &device, &queue, options).unwrap();
    drop((device, queue));
    let program = Program::spawn(&mut engine);
    let mut step = 0;
    let mut has_failed = false;
    while step < Program::STEPS {
        let Err(error) = program.step(&mut engine, step) else {
            step += 1;
            continue;
        };
        assert!(!std::mem::replace(&mut has_failed, true), "it failed twice: {error}");
        match error.kind() {
            // Nothing is lost, so the program goes on from where it was.
            ErrorKind::OutOfMemory => {}
            ErrorKind::DeviceLost => {
                assert_eq!(engine.run(program.graph).unwrap_err().kind(), ErrorKind::DeviceLost);
                let (device, queue) = driver::open(adapter);
                let lost = engine.renderer().replace_device(adapter, &device, &queue).unwrap();
                program.check_lost(step, &lost);
                step = 0;
            }
            _ => panic!("step {step}: {error}"),
        }
    }
    state().planned = None;
}

#[test]
fn a_graph_survives_running_out_of_memory_anywhere() {
    let failed = at_each_call(Failure::OutOfMemory, play);
    for call in ["vkAllocateMemory", "vkCreateImage", "vkCreateGraphicsPipelines", "vkQueueSubmit"]
    {
        assert!(failed.contains(&call), "{call} never failed");
    }
}

#[test]
fn a_world_runs_again_after_losing_its_device_anywhere() {
    let failed = at_each_call(Failure::DeviceLost, play);
    assert!(failed.contains(&"vkQueueSubmit") && failed.contains(&"vkWaitSemaphores"));
}

#[test]
fn a_launch_fails_cleanly_anywhere() {
    let shader = Shader::wgsl(
        "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
        @compute @workgroup_size(1) fn main() { data[0] += 1u; }",
    );
    let trial = |adapter: &wgpu::Adapter, device, queue, options| {
        let mut launcher = Launcher::new(adapter, &device, &queue, options).unwrap();
        let (mut data, mut successes) = ([0u32], 0);
        for attempt in 0..3 {
            let outcome = launcher.launch(&shader, Launch::new([1; 3]).in_out(&mut data));
            match outcome.map_err(|error| error.kind()) {
                Ok(_) => successes += 1,
                Err(ErrorKind::OutOfMemory) => assert_eq!(successes, attempt),
                Err(kind) => assert_eq!(kind, ErrorKind::DeviceLost),
            }
            assert_eq!(data, [successes]);
        }
        state().planned = None;
    };
    for failure in [Failure::OutOfMemory, Failure::DeviceLost] {
        assert!(at_each_call(failure, trial).contains(&"vkQueueSubmit"));
    }
}

#[test]
fn an_export_that_fails_anywhere_has_its_contents_when_asked_for_again() {
    let trial = |adapter: &wgpu::Adapter, device, queue, options| {
        let mut engine = Engine::new(adapter, &device, &queue, options).unwrap();
        let shared = engine.spawn(Buffer::from_slice(&[1u32, 2]).exported());
        let first = engine.renderer().export(shared).map_err(|error| error.kind());
        state().planned = None;
        if first == Err(ErrorKind::DeviceLost) {
            return;
        }
        assert!(matches!(first, Ok(_) | Err(ErrorKind::OutOfMemory)), "{first:?}");
        let words = engine.renderer().export(shared).and_then(|export| {
            let HostObject::Buffer(export) = export else { panic!() };
            queue.write_buffer(&export, 0, &7u32.to_le_bytes());
            engine.read::<u32>(shared)
        });
        match words {
            Ok(words) => assert_eq!(words, [7, 2]),
            // wgpu may give a device up without a word.
            Err(error) => assert_eq!(error.kind(), ErrorKind::DeviceLost, "{error}"),
        }
    };
    assert!(at_each_call(Failure::OutOfMemory, trial).contains(&"vkQueueSubmit"));
}

#[test]
fn threads_that_wait_on_a_lost_device_are_released() {
    let trial = |adapter: &wgpu::Adapter, device, queue, options: Options| {
        let mut engine = Engine::new(adapter, &device, &queue, options.staging_bytes(256)).unwrap();
        let (data, graph) = (engine.spawn(Buffer::of::<u32>(64)), engine.spawn(Graph));
        let stream = engine.renderer().stream();
        // Each write needs all the room, so the writer waits for room and then for its tickets.
        let writer = std::thread::spawn(move || {
            let tickets: Vec<_> = (0..3u32).map(|it| stream.write(data, &[it; 64])).collect();
            tickets.into_iter().try_for_each(Ticket::wait)
        });
        let frames = (0..3).try_for_each(|_| {
            let ticket = engine.renderer().read(data)?;
            engine.run(graph)?;
            ticket.wait().map(drop)
        });
        state().planned = None;
        while frames.is_ok() && !writer.is_finished() && engine.run(graph).is_ok() {}
        for error in [frames, writer.join().unwrap()].into_iter().filter_map(Result::err) {
            assert_eq!(error.kind(), ErrorKind::DeviceLost, "{error}");
        }
    };
    assert!(at_each_call(Failure::DeviceLost, trial).contains(&"vkQueueSubmit"));
}
