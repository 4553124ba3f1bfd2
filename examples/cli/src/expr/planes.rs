//! The pass for each plane of the output.

use super::clip::{Clip, Shape, Source};
use super::options::Arguments;
use crate::properties::{self, Required};
use crate::video::{Filter, Tags};
use anyhow::{Context, Result, ensure};
use heddle::{Engine, Entity};
use heddle_passes::{Expr, Expression, Plane, ScriptTarget};

/// The spawned passes, as they are before any frame's own properties.
pub struct Passes {
    pub passes: Vec<(Entity, Expr)>,
    /// The input that each feed is.
    pub videos: Vec<usize>,
    /// The properties that each frame must have a tag for, each with its input's name.
    pub awaited: Vec<(Required, String)>,
}

/// The expression for each plane. Alpha has none, unless one is given for it.
pub fn parse(arguments: &Arguments, clips: &[Clip], output: &Shape) -> Result<Vec<Expression>> {
    let texts = Vec::from_iter([&arguments.expression].into_iter().chain(&arguments.planes));
    let (given, planes) = (texts.len(), output.planes.len());
    ensure!(
        given <= planes,
        "{given} expressions are given, and {} has planes for only {planes}",
        clips[0].name
    );
    let target = ScriptTarget::new(output.format(), clips.iter().map(|it| it.shape.format()));
    let target = target.size(output.planes[0]).subsampling(output.subsampling);
    let parse = |plane: usize| {
        let text = texts[plane.min(given - 1)];
        let parsed = if arguments.infix {
            Expression::infix(text, &target.clone().plane(plane))
        } else {
            text.parse()
        };
        naming(arguments, plane, parsed)
    };
    (0..given.max(planes - usize::from(output.has_alpha))).map(parse).collect()
}

/// The properties that only a frame's own tags can give. For a picture, one of these is an error.
pub fn awaited_properties(
    arguments: &Arguments,
    expressions: &[Expression],
    clips: &[Clip],
) -> Result<Vec<(Required, String)>> {
    let mut awaited = Vec::new();
    for mut property in expressions.iter().flat_map(properties::required) {
        let clip = &clips[property.input];
        let given = arguments.properties.iter().filter(|it| it.input == property.input);
        property.others.extend(given.map(|it| it.name.clone()));
        if let Source::Video(reader) = &clip.source {
            property.others.extend(reader.header.tags.numbers().map(|(name, _)| name.to_owned()));
        }
        match (&clip.source, property.check(&clip.name, [], "--prop")) {
            (_, Ok(())) => {}
            (Source::Video(_), Err(_)) => awaited.push((property, clip.name.clone())),
            (Source::Picture(_), Err(error)) => return Err(error),
        }
    }
    Ok(awaited)
}

/// `buffers` has each input's planes, and then the output's.
pub fn build(
    arguments: &Arguments,
    expressions: &[Expression],
    clips: &[Clip],
    output: &Shape,
    buffers: &[Vec<Entity>],
) -> Result<Vec<Expr>> {
    for property in &arguments.properties {
        let (name, input) = (&property.name, property.input);
        ensure!(input < clips.len(), "--prop {name} is for src{input}, which is not given");
    }
    let plane_of = |shape: &Shape, buffers: &[Entity], plane: usize| {
        Plane::buffer(buffers[plane], shape.depth.sample, shape.planes[plane])
            .bits(shape.depth.bits)
    };
    let pass = |plane: usize| {
        let (expression, clips) = match expressions.get(plane) {
            None => {
                let scale = output.depth.white() / clips[0].shape.depth.white();
                (format!("x {scale} *").parse()?, &clips[..1])
            }
            Some(empty) if empty.is_empty() => (empty.clone(), &clips[..1]),
            Some(expression) => (expression.clone(), clips),
        };
        let input = |(clip, buffers): (&Clip, &Vec<_>)| {
            Ok(plane_of(&clip.shape, buffers, matching_plane(clip, &clips[0], plane)?))
        };
        let inputs = clips.iter().zip(buffers).map(input).collect::<Result<Vec<_>>>()?;
        let target = plane_of(output, &buffers[buffers.len() - 1], plane);
        let mut pass = naming(arguments, plane, Expr::new(&expression, inputs, target))?;
        for (input, clip) in clips.iter().enumerate() {
            if let Source::Video(reader) = &clip.source {
                pass = with_tags(pass, input, &reader.header.tags);
            }
        }
        for property in &arguments.properties {
            pass = pass.property(property.input, &property.name, property.value);
        }
        Ok(pass.boundary(arguments.boundary.into()))
    };
    (0..output.planes.len()).map(pass).collect()
}

impl Filter for Passes {
    fn prepare(&self, engine: &mut Engine, frame: u64, tags: &[Tags]) -> Result<()> {
        for (property, name) in &self.awaited {
            let feeds = self.videos.iter().zip(tags).filter(|(input, _)| **input == property.input);
            let tagged = feeds.flat_map(|(_, tags)| tags.numbers().map(|(name, _)| name));
            property.check(format_args!("frame {frame} of {name}"), tagged, "--prop")?;
        }
        for (entity, pass) in &self.passes {
            let tagged = self.videos.iter().zip(tags);
            let pass =
                tagged.fold(pass.clone(), |pass, (&input, tags)| with_tags(pass, input, tags));
            engine.world().entity_mut(*entity).insert(pass.frame(frame));
        }
        Ok(())
    }
}

fn with_tags(pass: Expr, input: usize, tags: &Tags) -> Expr {
    tags.numbers().fold(pass, |pass, (name, value)| pass.property(input, name, value))
}

fn matching_plane(clip: &Clip, first: &Clip, plane: usize) -> Result<usize> {
    let (name, other) = (&clip.name, &first.name);
    let its = clip.shape.plane_for(&first.shape, plane);
    let its =
        its.with_context(|| format!("{name} has nothing to go with plane {plane} of {other}"))?;
    let ([width, height], wanted @ [x, y]) = (clip.shape.planes[its], first.shape.planes[plane]);
    ensure!(
        [width, height] == wanted,
        "plane {plane} is {x}×{y} in {other}, and {width}×{height} in {name}"
    );
    Ok(its)
}

/// Says whose an error is, where there are several expressions.
fn naming<T>(
    arguments: &Arguments,
    plane: usize,
    result: Result<T, heddle_passes::ExpressionError>,
) -> Result<T> {
    match arguments.planes.is_empty() {
        true => Ok(result?),
        false => result.with_context(|| format!("plane {plane}")),
    }
}
