//! Planar frames of video, which are a texture for each plane.

use super::document::{Item, flag, unknown};
use super::resources::{Lifetime, living};
use super::{Kind, Loader};
use crate::data::TexelFormat;
use crate::video::{self, Chroma, Conversion, Format, Header, Intake};
use anyhow::{Context, Result};
use heddle::{CopyPass, Engine, Entity, Name, PassOf, Texture, wgpu::TextureFormat};

/// Adds the passes of a conversion to a graph, and returns its buffer.
type Way = fn(&Conversion, &mut Engine, Entity) -> Entity;

#[derive(Clone)]
pub(super) struct Frame {
    pub header: Header,
    pub planes: Vec<Entity>,
}

impl Loader<'_> {
    /// The frames of inputs come first, since others are like them.
    pub(super) fn frames(&mut self, all: &[Item]) -> Result<()> {
        let (inputs, others): (Vec<&Item>, _) =
            all.iter().partition(|it| self.videos.format_of(it.key).is_some());
        inputs.into_iter().chain(others).try_for_each(|&item| self.frame(item))
    }

    fn frame(&mut self, item: Item) -> Result<()> {
        let [like, size, chroma, bits, neighbours, persistent, zeroed, history] = item.fields([
            "like",
            "size",
            "chroma",
            "bits",
            "neighbours",
            "persistent",
            "zeroed",
            "history",
        ])?;
        let (name, lifetime) = (item.key, self.lifetime(item, [persistent, zeroed, history])?);
        let is_picture =
            |it: &crate::arguments::NamedFile| it.name == name && !video::is_named(&it.path);
        if self.inputs.contains_key(name) || self.outputs.iter().any(is_picture) {
            return Err(
                item.error(format_args!("`{name}` is a frame, so its files must be Y4M video"))
            );
        }
        let video = self.videos.inputs.iter().find(|it| it.0 == name).map(|it| it.1.clone());
        let header = match (&video, like.or(size).or(chroma).or(bits)) {
            (Some(_), Some(key)) => {
                return Err(key.error(format_args!("`{name}` takes its format from --in")));
            }
            (Some(header), None) => header.clone(),
            (None, _) => self.declared(item, [like, size, chroma, bits])?,
        };
        (self.limits.check_texture([header.format.size[0], header.format.size[1], 1], false, 2))
            .with_context(|| format!("can't make `{name}`"))?;
        self.add_frame(item, name, &header, lifetime)?;
        match (flag(neighbours)?, video) {
            (true, None) => {
                Err(item.error(format_args!("only a frame from --in has `neighbours`")))
            }
            (true, _) => (["previous", "next"].iter()).try_for_each(|it| {
                self.add_frame(item, &format!("{name}.{it}"), &header, Lifetime::Transient)
            }),
            (false, _) => Ok(()),
        }
    }

    fn declared(
        &self,
        item: Item,
        [like, size, chroma, bits]: [Option<Item>; 4],
    ) -> Result<Header> {
        let model = |like: Item| {
            let name = like.text()?;
            self.frames.get(name).ok_or_else(|| {
                like.error(unknown("earlier frame", name, self.frames.keys().map(String::as_str)))
            })
        };
        let model = like.map(model).transpose()?.map(|it| &it.header);
        let size = match (size, model) {
            (Some(size), _) => super::images::pair(size, Item::integer)?,
            (None, Some(model)) => model.format.size,
            (None, None) => {
                return Err(item.error(format_args!(
                    "`{0}` needs `like`, `size`, or --in {0}=FILE",
                    item.key
                )));
            }
        };
        let mut format = model.map_or(Format { size, chroma: Chroma::C420, bits: 8 }, |it| {
            Format { size, ..it.format }
        });
        let choices = [
            ("grey", Chroma::Grey),
            ("411", Chroma::C411),
            ("420", Chroma::C420),
            ("422", Chroma::C422),
            ("444", Chroma::C444),
        ];
        format.chroma = chroma.map_or(Ok(format.chroma), |it| it.choice(&choices))?;
        format.bits = bits.map_or(Ok(format.bits), Item::integer)?;
        if let Some(bits) = bits.filter(|_| !(8..=16).contains(&format.bits)) {
            return Err(bits.expected("from 8 to 16"));
        }
        let header = model.map_or_else(
            || Header::new(format),
            |it| Ok(it.clone().with_format(format)?.with_full_range(it.is_full_range())),
        );
        header.map_err(|why| item.error(why))
    }

    fn add_frame(
        &mut self,
        item: Item,
        name: &str,
        header: &Header,
        lifetime: Lifetime,
    ) -> Result<()> {
        let ((format, format_name), mut planes) = (plane_format(header), Vec::new());
        for (index, [width, height]) in header.format.planes().into_iter().enumerate() {
            let kind = Kind::Texture {
                format: format_name.to_owned(),
                size: [width, height, 1],
                is_stack: false,
                profiles: Vec::new(),
            };
            let texture = living!(Texture::new(format, width, height), lifetime);
            planes.push(self.add(item, &format!("{name}.{index}"), texture, kind, lifetime)?);
        }
        let is_taken = self.resources.contains_key(name);
        match self
            .frames
            .insert(name.to_owned(), Frame { header: header.clone(), planes })
            .is_some()
            || is_taken
        {
            true => Err(item.error(format_args!("two resources are called `{name}`"))),
            false => Ok(()),
        }
    }

    /// Adds the passes that fill an input's frame, and its neighbours if it has them.
    pub(super) fn load_frame(&mut self, name: &str) -> Result<Intake> {
        let decode: Way = |it, engine, graph| it.decode(engine, graph);
        let own = self.convert_frame(name, decode)?;
        let neighbours = [".previous", ".next"].map(|it| format!("{name}{it}"));
        if !self.frames.contains_key(&neighbours[0]) {
            return Ok(own.into());
        }
        let [previous, next] = neighbours.map(|it| self.convert_frame(&it, decode));
        let (previous, next) = (previous?, next?);
        // The video is read a frame ahead. Once the planes have been decoded, each moves on for the next frame.
        for (from, to) in own.iter().zip(&previous).chain(next.iter().zip(&own)) {
            self.engine.spawn((
                CopyPass::new(*from, *to),
                Name::new(format!("advance {name}")),
                PassOf(self.graph),
            ));
            self.implied_passes += 1;
        }
        Ok(Intake { buffers: next, behind: vec![previous, own] })
    }

    /// Returns the buffer that has each plane's bytes.
    pub(super) fn convert_frame(&mut self, name: &str, way: Way) -> Result<Vec<Entity>> {
        let Frame { header, planes } = self.frames[name].clone();
        let format = TexelFormat::named(plane_format(&header).1)?;
        let convert = |(index, (texture, size))| {
            let (name, header) = (
                &format!("{name}.{index}"),
                &Header::new(Format { size, chroma: Chroma::Grey, ..header.format })?,
            );
            let conversion =
                Conversion { name, header, matrix: self.videos.matrix, texture, format };
            conversion.check_size(self.limits)?;
            self.implied_passes += Conversion::PASSES;
            Ok(way(&conversion, self.engine, self.graph))
        };
        planes.into_iter().zip(header.format.planes()).enumerate().map(convert).collect()
    }

    /// The frame that a binding names.
    pub(super) fn frame_at(&self, binding: Option<Item>) -> Option<&Frame> {
        self.frames.get(binding?.resource_name().ok()?)
    }

    pub(super) fn frame_with(&self, plane: Entity) -> Option<&Frame> {
        self.frames.values().find(|it| it.planes.contains(&plane))
    }
}

fn plane_format(header: &Header) -> (TextureFormat, &'static str) {
    if header.format.bits == 8 {
        (TextureFormat::R8Unorm, "r8unorm")
    } else {
        (TextureFormat::R16Unorm, "r16unorm")
    }
}
