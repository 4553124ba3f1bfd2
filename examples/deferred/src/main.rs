//! The `heddle-deferred` command: renders a glTF file or the garden to a PNG.

mod arguments;

use anyhow::{Context, Result};
use arguments::Arguments;
use clap::Parser;
use heddle::{Engine, GpuTiming, Outline, Profiler, Report};
use heddle_deferred::{Deferred, Model, Shadows};
use image::{ColorType, ImageFormat};
use std::io::{ErrorKind::BrokenPipe, Write, stdout};
use std::{fs, process::ExitCode};

fn main() -> ExitCode {
    match render(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has all that it wants, as with `| head`.
        Err(error)
            if error.downcast_ref::<std::io::Error>().is_some_and(|it| it.kind() == BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn render(arguments: &Arguments) -> Result<()> {
    let (scene, path) = arguments.paths()?;
    let model = scene.map(Model::load).transpose()?;
    let (adapter, device, queue) = heddle::headless_device()?;
    let engine = &mut Engine::new(&adapter, &device, &queue, arguments.options())?;
    let (width, height) = arguments.size;
    let has_rays = model.is_some()
        && device.features().contains(heddle::wgpu::Features::EXPERIMENTAL_RAY_QUERY);
    let shadows = arguments.shadows.filter(|_| model.is_some()).unwrap_or(if has_rays {
        Shadows::Rays
    } else {
        Shadows::Map
    });
    let deferred = match model {
        Some(model) => Deferred::spawn_model(engine, &model, shadows, width, height),
        None => Deferred::spawn(engine, width, height),
    };
    if arguments.plan {
        let frame = engine.record_when_ready(deferred.graph, &[])?;
        let report = frame.report();
        if let Some(fault) = report.faults.first() {
            return Err(fault.clone().into());
        }
        let outline = frame.outline();
        write_page(arguments, &outline)?;
        return Ok(writeln!(stdout(), "{outline}\n{}", summary(&report))?);
    }

    let mut profiler =
        (arguments.puffin.is_some() || arguments.serve.is_some()).then(Profiler::start);
    if let Some((profiler, port)) = profiler.as_mut().zip(arguments.serve) {
        profiler.serve(port)?;
    }
    if profiler.is_some() || arguments.html.is_some() {
        engine.renderer().set_gpu_timing(GpuTiming::Passes);
    }

    let mut report = Report::default();
    for index in 0..arguments.frames {
        deferred.set_frame(engine, index);
        report = engine.run(deferred.graph)?;
        profiler.iter().for_each(Profiler::end_frame);
    }
    let texels = engine.read::<u8>(deferred.picture)?;
    image::save_buffer_with_format(
        path,
        &texels,
        width,
        height,
        ColorType::Rgba8,
        ImageFormat::Png,
    )
    .with_context(|| format!("can't write {}", path.display()))?;
    if arguments.html.is_some() {
        write_page(arguments, &engine.record_when_ready(deferred.graph, &[])?.outline())?;
    }
    if let Some((profiler, path)) = profiler.zip(arguments.puffin.as_ref()) {
        let saved = fs::File::create(path).and_then(|file| profiler.save(file));
        saved.with_context(|| format!("can't write {}", path.display()))?;
    }

    let (drawn, mut out) = (deferred.instances_drawn(engine)?, stdout());
    writeln!(out, "{}, {} executor", adapter.get_info().name, engine.renderer().executor())?;
    writeln!(out, "instances drawn: {drawn} of {}", deferred.instance_count())?;
    writeln!(
        out,
        "shadows: {}",
        if shadows == Shadows::Rays { "traced rays" } else { "a shadow map" }
    )?;
    Ok(writeln!(out, "{}\nwrote {}", summary(&report), path.display())?)
}

fn write_page(arguments: &Arguments, outline: &Outline) -> Result<()> {
    let Some(path) = &arguments.html else { return Ok(()) };
    fs::write(path, outline.html()).with_context(|| format!("can't write {}", path.display()))
}

fn summary(report: &Report) -> String {
    let Report { passes, waves, barriers, transient_bytes, unaliased_bytes, .. } = report;
    format!(
        "{passes} passes and draws, {waves} waves, {barriers} barriers\n\
         transient memory: {transient_bytes} bytes instead of {unaliased_bytes}"
    )
}
