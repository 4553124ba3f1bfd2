//! The `heddle-deferred` command: renders the garden to a PNG.

mod arguments;

use anyhow::{Context, Result};
use arguments::Arguments;
use clap::Parser;
use heddle::{Engine, Report};
use heddle_deferred::Deferred;
use image::{ColorType, ImageFormat};
use std::io::{ErrorKind::BrokenPipe, Write, stdout};
use std::process::ExitCode;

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
    let (adapter, device, queue) = heddle::headless_device()?;
    let engine = &mut Engine::new(&adapter, &device, &queue, arguments.options())?;
    let (width, height) = arguments.size;
    let deferred = Deferred::spawn(engine, width, height);
    if arguments.plan {
        let frame = engine.record(deferred.graph, &[])?;
        let report = frame.report();
        if let Some(fault) = report.faults.first() {
            return Err(fault.clone().into());
        }
        return Ok(writeln!(stdout(), "{}\n{}", frame.outline(), summary(&report))?);
    }

    let mut report = Report::default();
    for index in 0..arguments.frames {
        deferred.set_frame(engine, index);
        report = engine.run(deferred.graph)?;
    }
    let (texels, path) = (engine.read::<u8>(deferred.picture)?, &arguments.output);
    image::save_buffer_with_format(
        path,
        &texels,
        width,
        height,
        ColorType::Rgba8,
        ImageFormat::Png,
    )
    .with_context(|| format!("can't write {}", path.display()))?;

    let (drawn, mut out) = (deferred.instances_drawn(engine)?, stdout());
    writeln!(out, "{}, {} executor", adapter.get_info().name, engine.renderer().executor())?;
    writeln!(out, "instances drawn: {drawn} of {}", deferred.instance_count())?;
    Ok(writeln!(out, "{}\nwrote {}", summary(&report), path.display())?)
}

fn summary(report: &Report) -> String {
    let Report { passes, waves, barriers, transient_bytes, unaliased_bytes, .. } = report;
    format!(
        "{passes} passes and draws, {waves} waves, {barriers} barriers\n\
         transient memory: {transient_bytes} bytes instead of {unaliased_bytes}"
    )
}
