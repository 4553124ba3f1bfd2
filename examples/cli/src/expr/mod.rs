//! `heddle expr`.

mod clip;
mod options;
mod planes;

pub use options::Arguments;

use crate::data::{DeviceLimits, TextureData, extension, is_picture};
use crate::output::{Outputs, is_closed_pipe};
use crate::video::{self, Feed, Format, Header, Input, Pump, Sink};
use anyhow::{Context, Result, bail, ensure};
use clip::{Clip, Shape, Source};
use heddle::{Buffer, Engine, Entity, Graph, Name, PassOf};
use heddle_passes::Expr;
use planes::Passes;
use std::io::{Write, stdout};
use std::path::Path;

pub fn run(arguments: &Arguments) -> Result<()> {
    let inputs = Input::open_all(arguments.inputs.iter().map(|path| &**path))?;
    // Shaders print with no GPU.
    let mut engine = arguments.output.as_ref().map(|_| arguments.gpu.engine()).transpose()?;
    let limits = engine.as_mut().map_or(DeviceLimits::NONE, DeviceLimits::of);
    let clips = inputs.into_iter().map(|it| Clip::new(it, limits)).collect::<Result<Vec<_>>>()?;
    let first = &clips[0].shape;
    let shape = Shape { depth: arguments.depth.unwrap_or(first.depth), ..first.clone() };
    let expressions = planes::parse(arguments, &clips, &shape)?;
    let build = |buffers: &[_]| planes::build(arguments, &expressions, &clips, &shape, buffers);

    let unbound = build(&vec![vec![Entity::PLACEHOLDER; 4]; clips.len() + 1])?;
    let Some((path, mut engine)) = arguments.output.as_ref().zip(engine) else {
        return print_shaders(&unbound);
    };
    shape.check_size(limits).with_context(|| format!("can't save {}", path.display()))?;
    let awaited = planes::awaited_properties(arguments, &expressions, &clips)?;
    let header = output_header(&clips, &shape, path)?;
    if arguments.print_shader {
        ensure!(
            !video::is_standard_stream(path),
            "--print-shader and `-o -` both need standard output"
        );
        // The output is still wanted if the reader of the shaders leaves.
        print_shaders(&unbound).or_else(|it| if is_closed_pipe(&it) { Ok(()) } else { Err(it) })?;
    }

    let mut buffers: Vec<_> = clips.iter().map(|clip| spawn_input(&mut engine, clip)).collect();
    let results = spawn_planes(&mut engine, "output", &shape);
    buffers.push(results.clone());
    let graph = engine.spawn(Graph);
    let spawn = |(plane, pass): (usize, Expr)| {
        (engine.spawn((pass.clone(), Name::new(format!("plane {plane}")), PassOf(graph))), pass)
    };
    let passes = build(&buffers)?.into_iter().enumerate().map(spawn).collect();
    let mut passes = Passes { passes, videos: Vec::new(), awaited };

    let mut outputs = Outputs::default();
    if let Some(header) = header {
        let mut feeds = Vec::new();
        for (input, (clip, buffers)) in clips.into_iter().zip(buffers).enumerate() {
            if let Source::Video(reader) = clip.source {
                passes.videos.push(input);
                feeds.push(Feed::new(reader, buffers.into()));
            }
        }
        let sinks = vec![Sink { path: path.clone(), header, buffers: results }];
        let (slots, max_frames) = (arguments.video.slots, arguments.frames.unwrap_or(u64::MAX));
        let pump = Pump { graph, feeds, sinks, slots, max_frames };
        pump.run(&mut engine, &passes, &mut outputs)?;
    } else {
        engine.run(graph)?;
        let planes = results.iter().map(|&plane| engine.read(plane)).collect::<Result<_, _>>()?;
        let profiles: Vec<_> = clips.iter().filter_map(|clip| clip.profile.clone()).collect();
        let file = shape.encode(planes, picture_name(path), &profiles);
        outputs.add(path, file.with_context(|| format!("can't save {}", path.display()))?)?;
    }
    outputs.commit()
}

/// There is none for a picture.
fn output_header(clips: &[Clip], shape: &Shape, path: &Path) -> Result<Option<Header>> {
    let (first, output) = (&clips[0].name, path.display());
    let Source::Video(reader) = &clips[0].source else {
        if let Some(video) = clips.iter().find(|clip| matches!(clip.source, Source::Video(_))) {
            bail!("{} is video, so the first input must be too, and {first} is not", video.name);
        }
        TextureData::check_output(picture_name(path), false).ok().with_context(|| {
            format!("{first} is a picture, so {output} must be .png, .jpg, .hdr, .exr or .npy")
        })?;
        return Ok(None);
    };
    ensure!(
        !is_picture(path) && extension(path) != "npy",
        "{first} is video, so {output} must be Y4M"
    );
    ensure!(shape.depth.is_integer(), "Y4M can't hold floats; give --type u8 to u16");
    let format = Format { bits: shape.depth.bits, ..reader.header.format };
    reader.header.clone().with_format(format).map(Some)
}

/// The name whose extension gives a picture's format.
fn picture_name(path: &Path) -> &Path {
    if video::is_standard_stream(path) { Path::new("picture.png") } else { path }
}

fn spawn_input(engine: &mut Engine, clip: &Clip) -> Vec<Entity> {
    let buffers = spawn_planes(engine, &clip.name, &clip.shape);
    if let Source::Picture(planes) = &clip.source {
        for (&buffer, bytes) in buffers.iter().zip(planes) {
            engine.world().entity_mut(buffer).insert(Buffer::from_slice(bytes));
        }
    }
    buffers
}

fn spawn_planes(engine: &mut Engine, name: &str, shape: &Shape) -> Vec<Entity> {
    let spawn = |plane| {
        let name = Name::new(format!("{name}, plane {plane}"));
        engine.spawn((Buffer::new(shape.plane_bytes(plane)), name))
    };
    (0..shape.planes.len()).map(spawn).collect()
}

fn print_shaders(passes: &[Expr]) -> Result<()> {
    for (plane, pass) in passes.iter().enumerate() {
        match passes[..plane].iter().position(|earlier| earlier.shaders().eq(pass.shaders())) {
            Some(earlier) => writeln!(stdout(), "// Plane {plane} is as plane {earlier}.")?,
            None => (pass.shaders().enumerate()).try_for_each(|(dispatch, text)| {
                writeln!(stdout(), "// Plane {plane}, dispatch {dispatch}.\n{text}")
            })?,
        }
    }
    Ok(())
}
