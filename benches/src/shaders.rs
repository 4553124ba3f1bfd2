//! Starting with many pipelines, and frames that go on while shaders compile.

use crate::device::Device;
use crate::measure::{Bench, median};
use crate::results::Bound::{AtLeast, AtMost};
use anyhow::{Context, Result, ensure};
use heddle::{bevy_ecs::relationship::RelationshipTarget, *};
use std::{path::Path, process::Command, time::Duration, time::Instant};

const PIPELINES: u32 = 200;
const RELOADED: u32 = 50;
const ROUNDS: u32 = 5;
const FRAME_GAP: Duration = Duration::from_millis(1);
const LEN: usize = 256;

/// It writes its seed to `mark`, beside work that is different for each seed.
fn source(seed: u32) -> String {
    format!("const SEED = {seed}u;\n{}", include_str!("shaders.wgsl"))
}

fn shader(seed: u32) -> Shader {
    Shader::wgsl(source(seed))
}

/// No driver has seen shaders from these seeds on, whatever it caches.
fn fresh_seed() -> u32 {
    fastrand::u32(..1 << 30)
}

struct Effects {
    graph: Entity,
    /// Each with its `marks`.
    shaders: Vec<(Entity, Entity)>,
}

impl Effects {
    fn new(engine: &mut Engine) -> Self {
        Effects { graph: engine.spawn(Graph), shaders: Vec::new() }
    }

    fn add(&mut self, engine: &mut Engine, seed: u32) {
        let [particles, marks] =
            [Buffer::of::<[f32; 4]>(LEN), Buffer::of::<u32>(1)].map(|it| engine.spawn(it));
        let shader = engine.spawn(shader(seed));
        let pass = Dispatch::new(shader).bind("particles", particles).bind("mark", marks);
        engine.spawn((pass.thread_per("particles"), PassOf(self.graph)));
        self.shaders.push((shader, marks));
    }

    fn check(&self, engine: &mut Engine, seed: u32) -> Result<()> {
        for (seed, &(_, marks)) in (seed..).zip(&self.shaders) {
            ensure!(engine.read::<u32>(marks)? == [seed], "a shader didn't run");
        }
        Ok(())
    }
}

/// What a process of its own runs, so that nothing is warm but the folder. Prints the milliseconds
/// from the first spawn to the end of the first frame.
pub fn start(device: &Device, arguments: &[String]) -> Result<()> {
    let [folder, threads, seed] = arguments else {
        anyhow::bail!("expected a folder, threads and a seed")
    };
    // SAFETY: the folder is a temporary one of the benchmark's own.
    let cache = unsafe { ShaderCache::default().on_disk(folder, 1 << 30)? };
    let seed = seed.parse()?;
    let engine =
        &mut device.engine(Options::default().threads(threads.parse()?).shader_cache(cache))?;
    let started = Instant::now();
    let mut effects = Effects::new(engine);
    (seed..seed + PIPELINES).for_each(|seed| effects.add(engine, seed));
    engine.run(effects.graph)?;
    println!("{}", started.elapsed().as_secs_f64() * 1e3);
    effects.check(engine, seed)
}

pub fn starting(bench: &mut Bench) -> Result<()> {
    let start = |folder: &Path, threads: u32, seed: u32| -> Result<f64> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("--start").arg(folder).args([threads, seed].map(|it| it.to_string()));
        let output = command
            .env("__GL_SHADER_DISK_CACHE", "0")
            .env("MESA_SHADER_CACHE_DISABLE", "true")
            .output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout)?.trim().parse().context("the process gave no time")
    };
    let ([alone, shared], seed) = ([tempfile::tempdir()?, tempfile::tempdir()?], fresh_seed());
    let times @ [one, cold, warm] = [
        start(alone.path(), 1, fresh_seed())?,
        start(shared.path(), 8, seed)?,
        start(shared.path(), 8, seed)?,
    ];
    for (what, time) in
        ["cold on one thread", "cold on 8 threads", "warm on 8 threads"].iter().zip(times)
    {
        bench.results.note(format!("{PIPELINES} pipelines, {what}: ms"), time);
    }
    bench.results.target("start: cold over warm", cold / warm, AtLeast(5.0));
    bench.results.target("start: cold on one thread over 8", one / cold, AtLeast(3.0));
    Ok(())
}

pub fn while_compiling(bench: &mut Bench, device: &Device) -> Result<()> {
    let (mut steady, mut rises) = (Vec::new(), [const { Vec::new() }; 3]);
    for _ in 0..ROUNDS {
        rises[2].push(rise_beside_plain_wgpu(device)?);
        let (mut engine, effects, usual) = settled(device)?;
        let engine = &mut engine;
        steady.push(usual);

        let seed = fresh_seed();
        (seed..)
            .zip(&effects.shaders)
            .for_each(|(seed, &(it, _))| _ = engine.world().entity_mut(it).insert(shader(seed)));
        rises[0].push(
            slowest_until(bench, engine, effects.graph, |engine| {
                effects.check(engine, seed).is_ok()
            })? - usual,
        );

        // Their buffers are made beforehand, since those aren't what is being timed.
        let (mut later, seed) = (Effects::new(engine), fresh_seed());
        (0..RELOADED).for_each(|_| later.add(engine, 0));
        engine.run(later.graph)?;
        let passes: Vec<_> =
            engine.world().get::<Passes>(later.graph).context("it has passes")?.iter().collect();
        for ((seed, pass), (old, _)) in (seed..).zip(passes).zip(&later.shaders) {
            engine.world().entity_mut(*old).remove::<Shader>();
            engine.renderer();
            engine.world().entity_mut(*old).insert(shader(seed));
            engine.world().entity_mut(pass).insert(PassOf(effects.graph));
        }
        rises[1].push(
            slowest_until(bench, engine, effects.graph, |engine| {
                later.check(engine, seed).is_ok()
            })? - usual,
        );
    }
    bench.results.note(format!("a steady frame of {RELOADED} shaders: CPU µs"), median(steady));
    bench.results.note(
        "the same rise while plain wgpu compiles them on other threads, µs",
        median(rises[2].clone()),
    );
    for (what, rises) in ["reload", "compile"].into_iter().zip(rises) {
        bench.results.note(
            format!("{RELOADED} shaders {what}: the slowest frame's rise in any round, µs"),
            rises.iter().copied().fold(0.0, f64::max),
        );
        bench.results.target(
            format!("{RELOADED} shaders {what}: the slowest frame's rise, ms"),
            median(rises) / 1e3,
            AtMost(1.0),
        );
    }
    Ok(())
}

/// An engine that runs some effects, and the CPU time of its frames.
fn settled(device: &Device) -> Result<(Engine, Effects, f64)> {
    let mut engine = device.engine(Options::default())?;
    let (mut effects, seed) = (Effects::new(&mut engine), fresh_seed());
    (seed..seed + RELOADED).for_each(|seed| effects.add(&mut engine, seed));
    engine.run(effects.graph)?;
    let times = (0..40).map(|_| Ok(frame(&mut engine, effects.graph)?.0)).collect::<Result<_>>()?;
    Ok((engine, effects, median(times)))
}

/// What the driver alone does to frames that don't change.
fn rise_beside_plain_wgpu(device: &Device) -> Result<f64> {
    let ((mut engine, effects, usual), seed) = (settled(device)?, fresh_seed());
    std::thread::scope(|scope| {
        let compile = |first| {
            move || {
                (first..RELOADED)
                    .step_by(8)
                    .map(|index| device.pipeline(&source(seed + index)))
                    .collect::<Vec<_>>()
            }
        };
        let (threads, mut slowest) =
            ((0..8).map(|first| scope.spawn(compile(first))).collect::<Vec<_>>(), 0f64);
        while !threads.iter().all(|thread| thread.is_finished()) {
            slowest = slowest.max(frame(&mut engine, effects.graph)?.0);
            std::thread::sleep(FRAME_GAP);
        }
        Ok(slowest - usual)
    })
}

/// Its CPU time in µs, and how many pipelines there are by then.
fn frame(engine: &mut Engine, graph: Entity) -> Result<(f64, u64)> {
    let started = Instant::now();
    let report = engine.renderer().record(graph, &[])?.submit()?;
    let time = started.elapsed().as_secs_f64() * 1e6;
    ensure!(report.faults.is_empty(), "{:?}", report.faults);
    engine.renderer().wait()?;
    Ok((time, engine.renderer().counters().pipelines))
}

/// Runs a frame each millisecond until the new shaders have all compiled and have run.
fn slowest_until(
    bench: &mut Bench,
    engine: &mut Engine,
    graph: Entity,
    have_run: impl Fn(&mut Engine) -> bool,
) -> Result<f64> {
    let (mut slowest, mut frames, mut frames_after) = ((0.0, 0, Vec::new()), 0, 0);
    let all = engine.renderer().counters().pipelines + u64::from(RELOADED);
    while frames_after < 40 {
        let (outcome, scopes) = match bench.results.prints_scopes {
            true => bench.profiler.own_share(|| frame(engine, graph))?,
            false => (frame(engine, graph), Vec::new()),
        };
        let (time, pipelines) = outcome?;
        if time > slowest.0 {
            slowest = (time, frames, scopes);
        }
        frames += 1;
        frames_after += u32::from(pipelines >= all);
        std::thread::sleep(FRAME_GAP);
    }
    ensure!(have_run(engine), "the new shaders didn't run");
    let (time, index, scopes) = slowest;
    if bench.results.prints_scopes {
        let scopes: Vec<_> =
            scopes.iter().take(9).map(|(scope, time)| format!("{scope} {time:.0}")).collect();
        println!("frame {index} of {frames} took {time:.0} µs: {}", scopes.join(", "));
    }
    Ok(time)
}
