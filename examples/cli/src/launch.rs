//! `heddle launch`: runs one kernel on files.

use crate::data::{BufferData, DeviceLimits, File, Limit, Use, extension};
use crate::gpu::GpuArguments;
use crate::output::Outputs;
use anyhow::{Context, Result, ensure};
use heddle::{Dispatch, Engine, Launch, LaunchTimes, Number, Params, Shader};
use std::path::{Path, PathBuf};
use std::{collections::HashMap, str::FromStr, time::Duration};

const SPIRV_MAGIC: u32 = 0x0723_0203;

#[derive(clap::Args)]
pub struct Arguments {
    /// SPIR-V, or Halide's container. It reaches the driver as it is, with no bounds checks
    kernel: PathBuf,
    /// The entry point, where there are several
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// How many workgroups to run
    #[arg(long, value_name = "X,Y,Z", value_parser = axes)]
    groups: [u32; 3],
    /// Fill the next binding, in order of set and binding (.bin, .npy)
    #[arg(long = "arg", value_name = "FILE", num_args = 1..)]
    files: Vec<PathBuf>,
    /// Save an argument afterwards, counting from 0
    #[arg(long = "out", value_name = "INDEX=FILE", value_parser = pair::<usize, PathBuf>)]
    outputs: Vec<(usize, PathBuf)>,
    /// Set a specialization constant, by its name or its id
    #[arg(long = "constant", value_name = "NAME=VALUE", value_parser = constant)]
    constants: Vec<(String, f64)>,
    /// Set the constants that the workgroup takes its size from
    #[arg(long, value_name = "X,Y,Z", value_parser = axes)]
    workgroup_size: Option<[u32; 3]>,
    /// Set the length of an array in shared memory
    #[arg(long, value_name = "NAME=LEN", value_parser = pair::<String, u32>)]
    shared: Vec<(String, u32)>,
    /// Set a field of the push constants, or else of the first uniform, which then takes no --arg
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = param)]
    params: Vec<(String, Vec<Number>)>,
    #[command(flatten)]
    gpu: GpuArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let count = arguments.files.len();
    for (index, path) in &arguments.outputs {
        let name = path.display();
        ensure!(*index < count, "there is no argument {index} to save: {count} were given, from 0");
        BufferData::check_output(path).with_context(|| format!("can't save {name}"))?;
    }
    ensure!(
        !["wgsl", "wesl", "comp", "glsl", "toml"].contains(&extension(&arguments.kernel).as_str()),
        "{} is not a compiled kernel; shaders' sources go in a graph file, for `heddle run`",
        arguments.kernel.display()
    );
    let shader = shader(&arguments.kernel)?;
    let (mut launcher, (limits, uses)) = arguments
        .gpu
        .launcher(|engine| (DeviceLimits::of(engine), arguments.uses(engine, &shader)))?;
    let arrays = arguments.files.iter().enumerate().map(|(index, path)| {
        let (mut data, uses) = (BufferData::default(), uses.get(&index).cloned());
        let check_size = |bytes| limits.check_buffer(bytes, uses.is_some());
        let bytes = data.load(File::open(path, Limit::Data)?, uses.as_slice(), check_size);
        Ok((bytes.with_context(|| format!("can't load {}", path.display()))?, data))
    });
    let mut arrays: Vec<_> = arrays.collect::<Result<_>>()?;

    let mut launch = arguments.specialized();
    for (index, (bytes, _)) in arrays.iter_mut().enumerate() {
        let is_saved = arguments.outputs.iter().any(|(saved, _)| *saved == index);
        launch = if is_saved { launch.in_out(bytes) } else { launch.input(bytes) };
    }
    let LaunchTimes { shader, submit, wait, .. } = launcher.launch(&shader, launch)?;

    let mut outputs = Outputs::default();
    for (index, path) in &arguments.outputs {
        let (bytes, data) = &arrays[*index];
        outputs.add(path, data.encode(bytes.clone(), path)?)?;
    }
    let time = |time: Duration| format!("{:.1} µs", time.as_secs_f64() * 1e6);
    let (shader, submit, wait) = (shader.map_or("unknown".into(), time), time(submit), time(wait));
    outputs.print(format!("shader: {shader}\nsubmit: {submit}\nwait: {wait}\n"));
    outputs.commit()
}

impl Arguments {
    /// How the kernel uses each `--arg`. A kernel that is at fault has no uses, and its launch says why.
    fn uses(&self, engine: &mut Engine, shader: &Shader) -> HashMap<usize, Use> {
        let mut dispatch = Dispatch::new(engine.spawn(shader.clone()));
        dispatch = self.entry.clone().into_iter().fold(dispatch, Dispatch::entry);
        dispatch = self.workgroup_size.into_iter().fold(dispatch, Dispatch::workgroup_size);
        for (name, value) in self.constants.clone() {
            dispatch = dispatch.constant(name, value);
        }
        for (name, len) in self.shared.clone() {
            dispatch = dispatch.shared_length(name, len);
        }
        let buffers = engine.renderer().buffer_types(&dispatch).unwrap_or_default();
        let filled = buffers.iter().filter(|it| it.takes_params && !self.params.is_empty());
        let filled = filled.map(|it| it.position).min().unwrap_or(usize::MAX);
        let uses = buffers.into_iter().filter(|it| it.position != filled).filter_map(|it| {
            let found = Use::of_shader("the kernel".to_owned(), &Vec::from_iter(it.scalars))?;
            Some((it.position - usize::from(it.position > filled), found))
        });
        uses.collect()
    }

    fn specialized<'a>(&self) -> Launch<'a> {
        let mut params = Params::new();
        self.params.iter().for_each(|(name, numbers)| params.set(name, &numbers[..]));
        let mut launch = Launch::new(self.groups).params(params);
        launch = self.entry.clone().into_iter().fold(launch, Launch::entry);
        launch = self.workgroup_size.into_iter().fold(launch, Launch::workgroup_size);
        for (name, value) in self.constants.clone() {
            launch = launch.constant(name, value);
        }
        for (name, len) in self.shared.clone() {
            launch = launch.shared_length(name, len);
        }
        launch
    }
}

/// A container starts with its count of kernels, which is never SPIR-V's magic number.
fn shader(path: &Path) -> Result<Shader> {
    let bytes = File::open(path, Limit::Source)?.into_bytes()?;
    let magic = [SPIRV_MAGIC.to_le_bytes(), SPIRV_MAGIC.to_be_bytes()];
    let is_spirv = magic.iter().any(|magic| bytes.starts_with(magic));
    // SAFETY: whoever runs the command vouches for the kernel and its arguments, as its help says.
    let shader = unsafe { if is_spirv { Shader::spirv(bytes) } else { Shader::halide(bytes) } };
    Ok(shader.path(path.display().to_string()))
}

/// Axes that are left out are 1.
fn axes(text: &str) -> Result<[u32; 3], &'static str> {
    const EXPECTED: &str = "expected up to three whole numbers, such as 8,4,1";
    let mut axes = [1; 3];
    for (index, number) in text.split(',').enumerate() {
        *axes.get_mut(index).ok_or(EXPECTED)? = number.trim().parse().map_err(|_| EXPECTED)?;
    }
    Ok(axes)
}

fn pair<K: FromStr, V: FromStr>(text: &str) -> Result<(K, V), String> {
    let sides = text.split_once('=').filter(|(key, value)| !key.is_empty() && !value.is_empty());
    let (key, value) = sides.ok_or("expected two things joined by =")?;
    Ok((parse(key)?, parse(value)?))
}

fn parse<T: FromStr>(text: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("`{text}` is not a number that suits it"))
}

fn constant(text: &str) -> Result<(String, f64), String> {
    let (name, value) = pair::<String, String>(text)?;
    Ok((name, value.parse::<bool>().map(f64::from).or_else(|_| parse(&value))?))
}

fn param(text: &str) -> Result<(String, Vec<Number>), String> {
    let (name, values) = pair::<String, String>(text)?;
    let number = |text: &str| {
        let flag = text.parse::<bool>().map(u32::from);
        let whole = flag.or_else(|_| text.parse()).map(Number::Unsigned);
        let whole = whole.or_else(|_| text.parse().map(Number::Signed));
        whole.or_else(|_| parse(text).map(Number::Double))
    };
    Ok((name, values.split(',').map(str::trim).map(number).collect::<Result<_, _>>()?))
}
