//! What each command does.

use crate::arguments::{GraphArguments, NamedFile, RunArguments};
use crate::data::{File, Limit};
use crate::gpu::{DeviceArguments, EngineArguments};
use crate::graph_file::{Document, Loaded, ReadShader, Videos, load};
use crate::output::{self, Outputs};
use crate::video::{self, Feed, Filter, Input, Matrix, Pump, Reader};
use anyhow::{Context, Error, Result, anyhow};
use heddle::{Engine, Executor, Report};
use std::io::{Write, stdout};
use std::path::Path;

pub fn run(arguments: &RunArguments, read: ReadShader) -> Result<()> {
    let (mut engine, loaded, readers) = open_with_videos(&arguments.graph, read)?;
    let mut outputs = Outputs::default();
    let max_frames = arguments.frames.unwrap_or(if readers.is_empty() { 1 } else { u64::MAX });
    let (frames, report) = if readers.is_empty() && loaded.video_outputs.is_empty() {
        (max_frames, run_frames(&mut engine, &loaded, max_frames)?)
    } else {
        let feeds = readers.into_iter().zip(&loaded.video_inputs);
        let pump = Pump {
            graph: loaded.graph,
            feeds: feeds.map(|(reader, intake)| Feed::new(reader, intake.clone())).collect(),
            sinks: loaded.video_outputs.clone(),
            slots: arguments.video.slots,
            max_frames,
        };
        let (frames, report) = (pump.run(&mut engine, &loaded, &mut outputs))
            .map_err(|error| explain_closed_pipe(error, arguments))?;
        (frames, loaded.account_for(report)?)
    };
    loaded.warn_of_faults(&report);
    save(&mut engine, &loaded, &arguments.graph.outputs, &mut outputs)?;
    if let Some(path) = &arguments.stats {
        let renderer = engine.renderer();
        let stats = serde_json::json!({
            "executor": renderer.executor().to_string(),
            "adapter": renderer.device().adapter_info().name,
            "passes": report.passes,
            "culled": report.culled,
            "fused": report.fused,
            "waves": report.waves,
            "barriers": report.barriers,
            "transient_bytes": report.transient_bytes,
            "unaliased_bytes": report.unaliased_bytes,
            "lower_bound_bytes": report.lower_bound_bytes,
            "frames": frames,
            "plans": renderer.counters().plans,
        });
        outputs.add(path, format!("{stats:#}\n").into_bytes())?;
    }
    if arguments.graph.outputs.is_empty() && arguments.stats.is_none() {
        output::warn("nothing is saved; name a result with --out NAME=FILE");
    }
    outputs.commit()
}

/// A reader that leaves ends the run, which is a failure if that cuts another output short.
fn explain_closed_pipe(error: Error, arguments: &RunArguments) -> Error {
    let outputs = arguments.graph.outputs.len() + usize::from(arguments.stats.is_some());
    match output::is_closed_pipe(&error) && outputs > 1 {
        true => anyhow!("{error:#}; that cut the run short, so no file is written"),
        false => error,
    }
}

pub fn demo(picture: Option<&Path>, gpu: &EngineArguments) -> Result<()> {
    macro_rules! embedded {
        ($name:literal) => {
            File::holding(Path::new($name), include_bytes!(concat!("../demo/", $name)).into())
        };
    }
    // The graph has only this one.
    let shader = |_: &Path| Ok(heddle::Shader::wgsl(embedded!("highlights.wgsl").into_text()?));
    let photo =
        picture.map_or_else(|| Ok(embedded!("rocket.jpg")), |it| File::open(it, Limit::Data))?;
    let outputs = [NamedFile { name: "result".into(), path: "heddle-demo.png".into() }];

    let mut engine = gpu.engine()?;
    let loaded = load(
        &mut engine,
        Document::new(embedded!("demo.toml"))?,
        &shader,
        vec![("photo", photo)],
        &Videos::default(),
        &outputs,
    )?;
    let report = run_frames(&mut engine, &loaded, 1)?;
    let mut files = Outputs::default();
    save(&mut engine, &loaded, &outputs, &mut files)?;
    let (executor, adapter) =
        (engine.renderer().executor(), engine.renderer().device().adapter_info().name);
    files.print(format!(
        "{adapter}, {executor} executor\n{}wrote {}\n",
        summary(&report),
        outputs[0].path.display()
    ));
    files.commit()
}

pub fn devices(gpu: &DeviceArguments) -> Result<()> {
    for adapter in gpu.adapters()? {
        let (info, best) = (adapter.get_info(), Executor::best_for(&adapter));
        let executor = match gpu.executor().unwrap_or(best) {
            Executor::Vulkan if best != Executor::Vulkan => "none".to_owned(),
            executor => executor.to_string(),
        };
        let driver = format!("{} {}", info.driver, info.driver_info);
        writeln!(
            stdout(),
            "{} ({}, {:?}, {}): {executor}",
            info.name,
            info.backend,
            info.device_type,
            driver.trim()
        )?;
    }
    Ok(())
}

pub fn open(arguments: &GraphArguments, read: ReadShader) -> Result<(Engine, Loaded)> {
    open_with_videos(arguments, read).map(|(engine, loaded, _)| (engine, loaded))
}

fn open_with_videos(
    arguments: &GraphArguments,
    read: ReadShader,
) -> Result<(Engine, Loaded, Vec<Reader>)> {
    let document = Document::new(File::open(&arguments.path, Limit::Source)?)?;
    let inputs = Input::open_all(arguments.inputs.iter().map(|input| &*input.path))?;
    let (mut files, mut readers) = (Vec::new(), Vec::new());
    let mut videos = Videos::default();
    for (NamedFile { name, .. }, input) in arguments.inputs.iter().zip(inputs) {
        match input {
            Input::File(file) => files.push((name.as_str(), file)),
            Input::Video(reader) => {
                videos.inputs.push((name, reader.header.clone()));
                readers.push(reader);
            }
        }
    }
    // Y4M has FFmpeg's default, and the YUV ops must undo just what its conversion does.
    let has_video =
        !readers.is_empty() || arguments.outputs.iter().any(|it| video::is_named(&it.path));
    videos.matrix =
        arguments.matrix.unwrap_or(if has_video { Matrix::Bt601 } else { Matrix::Bt709 });
    let mut engine = arguments.gpu.engine()?;
    let loaded = load(&mut engine, document, read, files, &videos, &arguments.outputs)?;
    Ok((engine, loaded, readers))
}

/// Returns the first frame's report.
pub fn run_frames(engine: &mut Engine, loaded: &Loaded, frames: u64) -> Result<Report> {
    let mut first = None;
    for number in 0..frames {
        loaded.prepare(engine, number, &[])?;
        let frame = engine.record_when_ready(loaded.graph, &[])?;
        first.get_or_insert(loaded.account_for(frame.report())?);
        frame.submit()?;
        if number + 1 == frames {
            engine.renderer().wait()?;
        }
        loaded.check_events(engine)?;
    }
    Ok(first.unwrap_or_default())
}

/// Video is saved as it is made, and not here.
fn save(
    engine: &mut Engine,
    loaded: &Loaded,
    files: &[NamedFile],
    outputs: &mut Outputs,
) -> Result<()> {
    for NamedFile { name, path } in files.iter().filter(|file| !video::is_named(&file.path)) {
        let bytes = loaded
            .encode(engine, name, path)
            .with_context(|| format!("can't save `{name}` as {}", path.display()))?;
        outputs.add(path, bytes)?;
    }
    Ok(())
}

pub fn summary(report: &Report) -> String {
    let Report { passes, culled, fused, waves, barriers, transient_bytes, unaliased_bytes, .. } =
        report;
    let saved = unaliased_bytes.saturating_sub(*transient_bytes);
    let percent = (saved * 100).checked_div(*unaliased_bytes).unwrap_or(0);
    format!(
        "{passes} passes ({culled} culled), {fused} fused, {waves} waves, {barriers} barriers\n\
         transient memory: {transient_bytes} bytes instead of {unaliased_bytes}, {saved} saved ({percent}%)\n"
    )
}
