//! Buffers and textures that take or give a frame of video in each frame of the graph.

use super::{Kind, Loader};
use crate::arguments::NamedFile;
use crate::data::TexelFormat;
use crate::video::{self, Chroma, Conversion, Format, Header, Intake, Matrix, Sink};
use anyhow::{Context, Result, bail, ensure};
use heddle::{Buffer, CopyPass, Entity, Name, PassOf};

/// The video inputs of a graph, in the order given.
#[derive(Default)]
pub struct Videos<'a> {
    pub inputs: Vec<(&'a str, Header)>,
    /// That of the videos, and of the YUV ops that name none.
    pub matrix: Matrix,
}

impl Videos<'_> {
    pub(super) fn format_of(&self, name: &str) -> Option<Format> {
        self.inputs.iter().find(|(its, _)| *its == name).map(|(_, header)| header.format)
    }
}

impl Loader<'_> {
    /// Adds the passes that start a frame, and returns where each input's frames go.
    pub(super) fn video_inputs(&mut self) -> Result<Vec<Intake>> {
        let videos = self.videos;
        let load = |(name, header): &(&str, Header)| {
            if self.frames.contains_key(*name) {
                return self.load_frame(name).with_context(|| format!("can't load `{name}`"));
            }
            let entity = self.resources[*name].entity;
            if let Some((format, _)) = self.video_texture(name)? {
                let matrix = videos.matrix;
                self.implied_passes += Conversion::PASSES;
                let conversion = Conversion { name, header, matrix, texture: entity, format };
                conversion
                    .check_size(self.limits)
                    .with_context(|| format!("can't load `{name}`"))?;
                return Ok(vec![conversion.decode(self.engine, self.graph)].into());
            }
            // The graph may change its own buffer, and a frame may have to be repeated.
            let frame = Buffer::new(header.format.frame_bytes());
            let frame = self.engine.spawn((frame, Name::new(format!("{name} planes"))));
            let copy = (CopyPass::new(frame, entity), Name::new(format!("load {name}")));
            self.engine.spawn((copy, PassOf(self.graph)));
            self.implied_passes += 1;
            Ok(vec![frame].into())
        };
        videos.inputs.iter().map(load).collect()
    }

    /// Adds the passes that end a frame.
    pub(super) fn video_outputs(&mut self) -> Result<Vec<Sink>> {
        let outputs = self.outputs.iter().filter(|output| video::is_named(&output.path));
        let sink = |NamedFile { name, path }: &NamedFile| {
            let (header, buffers) = (self.video_output(name))
                .with_context(|| format!("can't save `{name}` as {}", path.display()))?;
            Ok(Sink { path: path.clone(), header, buffers })
        };
        outputs.map(sink).collect()
    }

    fn video_output(&mut self, name: &str) -> Result<(Header, Vec<Entity>)> {
        if let Some(header) = self.frames.get(name).map(|it| it.header.clone()) {
            return Ok((
                header,
                self.convert_frame(name, |it, engine, graph| it.encode(engine, graph))?,
            ));
        }
        let entity = self.resources[name].entity;
        let Some((format, size)) = self.video_texture(name)? else {
            let bytes = self.engine.world().get::<Buffer>(entity).map_or(0, Buffer::bytes);
            let mut headers = self.videos.inputs.iter().map(|(_, header)| header);
            let Some(header) = headers.find(|it| it.format.frame_bytes() == bytes) else {
                bail!(
                    "a buffer takes its format from a Y4M input whose frames have its {bytes} bytes"
                );
            };
            return Ok((header.clone(), vec![entity]));
        };
        let header = self.header_for(format, size)?;
        let matrix = self.videos.matrix;
        let conversion = Conversion { name, header: &header, matrix, texture: entity, format };
        conversion.check_size(self.limits)?;
        let buffer = conversion.encode(self.engine, self.graph);
        self.implied_passes += Conversion::PASSES;
        Ok((header, vec![buffer]))
    }

    /// It follows the first video input as far as it can.
    fn header_for(&self, texel: TexelFormat, size: [u32; 2]) -> Result<Header> {
        let plain = if texel.channels == 1 { Chroma::Grey } else { Chroma::C444 };
        let Some((name, first)) = self.videos.inputs.first() else {
            let bits = if texel.element.width() == 1 { 8 } else { 16 };
            return Header::new(Format { size, chroma: plain, bits });
        };
        let is_grey = texel.channels == 1 || first.format.chroma == Chroma::Grey;
        let chroma = if is_grey { plain } else { first.format.chroma };
        // One channel holds luma as it came, unless it was worked out from colours.
        let had_colours = !self.frames.contains_key(*name)
            && self.video_texture(name)?.is_some_and(|(it, _)| it.channels > 1);
        let is_full = first.is_full_range() || texel.channels == 1 && had_colours;
        let header = first.clone().with_format(Format { size, chroma, ..first.format })?;
        Ok(header.with_full_range(is_full))
    }

    /// Its format and size, unless it is a buffer.
    fn video_texture(&self, name: &str) -> Result<Option<(TexelFormat, [u32; 2])>> {
        let Kind::Texture { format, size, is_stack, .. } = &self.resources[name].kind else {
            return Ok(None);
        };
        ensure!(!is_stack, "`{name}` has layers or depth, and a frame of video has neither");
        Ok(Some((TexelFormat::named(format)?, [size[0], size[1]])))
    }
}
