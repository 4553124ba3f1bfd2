//! What each command does.

use crate::arguments::{GpuArguments, GraphArguments, NamedFile};
use crate::data::File;
use crate::graph_file::{Document, Loaded, ReadShader, ShaderFile, load};
use crate::output::Outputs;
use anyhow::{Context, Result, anyhow};
use heddle::{Engine, Executor, Report};
use std::io::{Write, stdout};
use std::path::Path;

pub fn run(
    arguments: &GraphArguments,
    frames: u64,
    stats: Option<&Path>,
    read: ReadShader,
) -> Result<()> {
    let (mut engine, loaded) = open(arguments, read)?;
    let report = run_frames(&mut engine, &loaded, frames)?;
    let mut outputs = save(&mut engine, &loaded, &arguments.outputs)?;
    if let Some(path) = stats {
        let renderer = engine.renderer();
        let stats = serde_json::json!({
            "executor": renderer.executor().to_string(),
            "adapter": renderer.device().adapter_info().name,
            "passes": report.passes,
            "culled": report.culled,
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
    outputs.commit()
}

pub fn demo(picture: Option<&Path>, gpu: &GpuArguments) -> Result<()> {
    macro_rules! embedded {
        ($name:literal) => {
            File {
                path: $name.into(),
                bytes: include_bytes!(concat!("../../../assets/demo/", $name)).into(),
            }
        };
    }
    let shaders = [embedded!("highlights.wgsl")];
    let shader = |path: &Path| {
        shaders
            .iter()
            .find(|file| file.path == path)
            .cloned()
            .ok_or_else(|| anyhow!("no such asset"))
            .and_then(|file| Ok(ShaderFile::wgsl(file.into_text()?)))
    };
    let photo = picture.map_or_else(|| Ok(embedded!("rocket.jpg")), File::read)?;
    let outputs = [NamedFile { name: "result".into(), path: "heddle-demo.png".into() }];

    let mut engine = gpu.engine()?;
    let loaded = load(
        &mut engine,
        Document::new(embedded!("demo.toml"))?,
        &shader,
        vec![("photo", photo)],
        &outputs,
    )?;
    let report = run_frames(&mut engine, &loaded, 1)?;
    save(&mut engine, &loaded, &outputs)?.commit()?;
    let (executor, adapter) =
        (engine.renderer().executor(), engine.renderer().device().adapter_info().name);
    Ok(write!(
        stdout(),
        "{adapter}, {executor} executor\n{}wrote {}\n",
        summary(&report),
        outputs[0].path.display()
    )?)
}

pub fn devices(gpu: &GpuArguments) -> Result<()> {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
    anyhow::ensure!(!adapters.is_empty(), "no adapter was found; install a Vulkan driver");
    for adapter in adapters {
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
    let document = Document::new(File::read(&arguments.path)?)?;
    let inputs =
        arguments.inputs.iter().map(|input| Ok((input.name.as_str(), File::read(&input.path)?)));
    let inputs = inputs.collect::<Result<_>>()?;
    let mut engine = arguments.gpu.engine()?;
    let loaded = load(&mut engine, document, read, inputs, &arguments.outputs)?;
    Ok((engine, loaded))
}

/// Returns the first frame's report.
fn run_frames(engine: &mut Engine, loaded: &Loaded, frames: u64) -> Result<Report> {
    let mut first = None;
    for left in (0..frames).rev() {
        let frame = engine.record(loaded.graph, &[])?;
        first.get_or_insert(loaded.account_for(frame.report())?);
        frame.submit()?;
        if left == 0 {
            engine.renderer().wait()?;
        }
        for event in engine.poll() {
            if let heddle::Event::Fault { error, .. } = event {
                return Err(loaded.locate(&error));
            }
        }
    }
    Ok(first.unwrap_or_default())
}

fn save(engine: &mut Engine, loaded: &Loaded, files: &[NamedFile]) -> Result<Outputs> {
    let mut outputs = Outputs::default();
    for NamedFile { name, path } in files {
        let bytes = loaded
            .encode(engine, name, path)
            .with_context(|| format!("can't save \"{name}\" as {}", path.display()))?;
        outputs.add(path, bytes)?;
    }
    Ok(outputs)
}

pub fn summary(report: &Report) -> String {
    let Report { passes, culled, waves, barriers, transient_bytes, unaliased_bytes, .. } = report;
    let saved = unaliased_bytes.saturating_sub(*transient_bytes);
    let percent = (saved * 100).checked_div(*unaliased_bytes).unwrap_or(0);
    format!(
        "{passes} passes ({culled} culled), {waves} waves, {barriers} barriers\n\
         transient memory: {transient_bytes} bytes instead of {unaliased_bytes}, {saved} saved ({percent}%)\n"
    )
}
