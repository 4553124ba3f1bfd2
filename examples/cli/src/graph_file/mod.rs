//! Turns a graph file into entities.

mod bindings;
mod document;
mod element_types;
mod expr;
mod filters;
mod frames;
mod groups;
mod images;
mod ops;
mod passes;
mod planes;
mod primitives;
mod profiles;
mod resources;
mod shaders;
mod specialization;
mod textures;
mod videos;

pub use document::Document;
pub use shaders::{ReadShader, read_shader};
pub use videos::Videos;

use crate::arguments::NamedFile;
use crate::data::{BufferData, DeviceLimits, File, Profile, TexelFormat, TextureData};
use crate::video::{Filter, Intake, Sink, Tags};
use anyhow::{Context, Error, Result, bail};
use document::{Item, members_of, unknown};
use heddle::bevy_ecs::{component::Component, world::EntityRef, world::EntityWorldMut};
use heddle::{Engine, Entity, ErrorKind, Graph, Once, Report, View};
use heddle_passes::{BlackShare, Expr, SceneChange, Transition};
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

const VERSION: i64 = 1;

pub struct Loaded {
    pub graph: Entity,
    pub video_inputs: Vec<Intake>,
    pub video_outputs: Vec<Sink>,
    document: Document,
    resources: BTreeMap<String, Resource>,
    /// Where each pass is in the file. One that the file only implies isn't here.
    passes: HashMap<Entity, Position>,
    implied_passes: usize,
    /// The ops that run in every frame, and need its number.
    recurring: Vec<Entity>,
}

struct Resource {
    entity: Entity,
    kind: Kind,
}

enum Kind {
    Buffer(BufferData),
    Texture { format: String, size: [u32; 3], is_stack: bool, profiles: Vec<Profile> },
    Sampler,
}

/// A pass's table in the file, with byte offsets.
#[derive(Clone)]
struct Position {
    is_optional: bool,
    is_expression: bool,
    pass: usize,
    params: Option<usize>,
    bindings: Vec<(String, usize)>,
}

struct Loader<'a> {
    engine: &'a mut Engine,
    limits: DeviceLimits,
    /// The graph, or the group in it that is being loaded.
    graph: Entity,
    positions: HashMap<Entity, Position>,
    /// How many passes and groups have been loaded.
    count: usize,
    inputs: BTreeMap<&'a str, File>,
    videos: &'a Videos<'a>,
    outputs: &'a [NamedFile],
    /// Each with its source.
    shaders: BTreeMap<&'a str, Entity>,
    resources: BTreeMap<String, Resource>,
    frames: BTreeMap<String, frames::Frame>,
    implied_passes: usize,
    /// Of the pass that is being loaded.
    pass_name: String,
    plane: Option<planes::Plane>,
}

/// `read` fetches a shader's file.
pub fn load(
    engine: &mut Engine,
    document: Document,
    read: ReadShader,
    inputs: Vec<(&str, File)>,
    videos: &Videos,
    outputs: &[NamedFile],
) -> Result<Loaded> {
    let parsed = document.parse()?;
    let root = Item::root(&document, &parsed);
    // A newer file's unknown keys are explained by its version, so that is checked first.
    check_version(root)?;
    let [_, shaders, buffers, textures, frames, samplers, passes] =
        root.fields(["version", "shader", "buffer", "texture", "frame", "sampler", "pass"])?;
    let (buffers, textures, frames) =
        (members_of(buffers)?, members_of(textures)?, members_of(frames)?);
    let top_level = groups::passes_in(passes)?;
    let passes = groups::with_members(&top_level)?;

    let graph = engine.spawn(Graph);
    let input_names: Vec<_> = inputs.iter().map(|(name, _)| *name).collect();
    let inputs = check_names(
        inputs,
        videos,
        outputs,
        buffers.iter().chain(&textures).chain(&frames).map(|item| item.key),
    )?;
    let (shaders_by_name, resources) = Default::default();
    let mut loader = Loader {
        limits: DeviceLimits::of(engine),
        engine,
        graph,
        inputs,
        videos,
        outputs,
        shaders: shaders_by_name,
        resources,
        implied_passes: 0,
        positions: HashMap::new(),
        count: 0,
        pass_name: String::new(),
        frames: BTreeMap::new(),
        plane: None,
    };
    members_of(shaders)?
        .into_iter()
        .try_for_each(|shader| loader.shader(shader, &document.path, read))?;
    members_of(samplers)?.into_iter().try_for_each(|sampler| loader.sampler(sampler))?;
    let types = loader.element_types(&buffers, &textures, &passes);
    buffers.into_iter().try_for_each(|buffer| loader.buffer(buffer, &types))?;
    loader.frames(&frames)?;
    loader.textures(&textures)?;
    loader.pass_on_profiles(&input_names, &passes);
    let video_inputs = loader.video_inputs()?;
    loader.passes(&top_level)?;

    let video_outputs = loader.video_outputs()?;
    let (world, positions) = (loader.engine.world(), std::mem::take(&mut loader.positions));
    let follows_frames = |pass: EntityRef| {
        pass.contains::<Expr>()
            || pass.contains::<SceneChange>()
            || pass.contains::<BlackShare>()
            || pass.contains::<filters::Schedule>()
    };
    let recurs =
        |&pass: &_| follows_frames(world.entity(pass)) && world.get::<Once>(pass).is_none();
    let recurring = positions.keys().copied().filter(recurs).collect();
    let Loader { resources, implied_passes, .. } = loader;
    drop(parsed);
    Ok(Loaded {
        graph,
        video_inputs,
        video_outputs,
        document,
        resources,
        passes: positions,
        recurring,
        implied_passes,
    })
}

fn check_version(root: Item) -> Result<()> {
    let lacking = || root.error(format_args!("a graph file starts with `version = {VERSION}`"));
    let version = root.member("version").ok_or_else(lacking)?;
    match version.integer()? {
        VERSION => Ok(()),
        ..VERSION => Err(version.expected("1 or more")),
        newer => Err(version.error(format_args!(
            "version {newer} needs a newer heddle; this one, {}, reads only version {VERSION}",
            env!("CARGO_PKG_VERSION")
        ))),
    }
}

fn check_names<'a>(
    inputs: Vec<(&'a str, File)>,
    videos: &Videos<'a>,
    outputs: &[NamedFile],
    declared: impl Iterator<Item = &'a str> + Clone,
) -> Result<BTreeMap<&'a str, File>> {
    let files = inputs.iter().map(|(name, _)| *name);
    let given: Vec<_> = files.chain(videos.inputs.iter().map(|(name, _)| *name)).collect();
    let named = given
        .iter()
        .map(|name| ("--in", *name))
        .chain(outputs.iter().map(|it| ("--out", &*it.name)));
    for (flag, name) in named {
        if !declared.clone().any(|known| known == name) {
            bail!("{flag}: {}", unknown("buffer or texture", name, declared));
        }
    }
    for (index, name) in given.iter().enumerate() {
        if given[..index].contains(name) {
            bail!("--in names `{name}` twice");
        }
    }
    Ok(inputs.into_iter().collect())
}

impl Filter for Loaded {
    /// Tells the ops that follow the frames which one this is.
    fn prepare(&self, engine: &mut Engine, frame: u64, _: &[Tags]) -> Result<()> {
        let index = frame.try_into().unwrap_or(u32::MAX);
        for &entity in &self.recurring {
            let pass = &mut engine.world().entity_mut(entity);
            edit(pass, |it: Expr| it.frame(frame));
            edit(pass, |it: SceneChange| it.index(index));
            edit(pass, |it: BlackShare| it.index(index));
            if let Some(schedule) = pass.get::<filters::Schedule>().copied() {
                edit(pass, |it: Transition| it.progress(schedule.progress(frame)));
            }
        }
        Ok(())
    }

    fn explain(&self, fault: &heddle::Error) -> Error {
        self.locate(fault)
    }
}

fn edit<C: Component + Clone>(pass: &mut EntityWorldMut, change: impl FnOnce(C) -> C) {
    if let Some(old) = pass.get::<C>().cloned() {
        pass.insert(change(old));
    }
}

impl Loaded {
    /// The report in terms of the file's own passes, or else the first fault of one that is needed.
    pub fn account_for(&self, mut report: Report) -> Result<Report> {
        report.passes -= self.implied_passes;
        match report.faults.iter().find(|fault| !self.can_do_without(fault)) {
            Some(fault) => Err(self.locate(fault)),
            None => Ok(report),
        }
    }

    /// Names the optional passes that are left out.
    pub fn warn_of_faults(&self, report: &Report) {
        report.faults.iter().for_each(|fault| crate::output::warn(self.locate(fault)));
    }

    fn can_do_without(&self, fault: &heddle::Error) -> bool {
        fault.pass().and_then(|pass| self.passes.get(&pass)).is_some_and(|it| it.is_optional)
    }

    /// Adds the line that a fault comes from.
    pub fn locate(&self, fault: &heddle::Error) -> Error {
        let Some(position) = fault.pass().and_then(|pass| self.passes.get(&pass)) else {
            return fault.clone().into();
        };
        let binding =
            position.bindings.iter().find(|(name, _)| Some(name.as_str()) == fault.binding());
        let is_loop = position.is_expression && fault.kind() == ErrorKind::Limit;
        let params = position.params.filter(|_| is_loop || fault.kind() == ErrorKind::Params);
        self.document.error(binding.map(|(_, at)| *at).or(params).unwrap_or(position.pass), fault)
    }

    /// A resource's contents as a file.
    pub fn encode(&self, engine: &mut Engine, name: &str, path: &Path) -> Result<Vec<u8>> {
        let Resource { entity, kind } =
            self.resources.get(name).context("there is no such resource")?;
        match kind {
            Kind::Buffer(data) => data.encode(engine.read(*entity)?, path),
            Kind::Texture { format, size, is_stack, profiles } => {
                let (format, bytes) =
                    (TexelFormat::named(format)?, engine.read(View::of(*entity).mip(0))?);
                TextureData { format, size: *size, bytes }.encode(path, *is_stack, profiles)
            }
            Kind::Sampler => bail!("it is a sampler"),
        }
    }
}
