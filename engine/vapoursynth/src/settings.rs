//! The arguments of `Expr`, checked.

use crate::api::{Api, Map, Node};
use anyhow::{Context, Result, bail, ensure};
use heddle_passes::{Boundary, ClipFormat, ColorFamily, Expression, Sample, ScriptTarget};
use vapoursynth_sys::*;

const DEFAULT_STREAMS: i64 = 8;
const MAX_STREAMS: i64 = 64;

pub struct Settings {
    pub inputs: Vec<VSVideoFormat>,
    pub output: VSVideoInfo,
    /// One for each plane.
    pub expressions: Vec<Expression>,
    pub boundary: Boundary,
    pub streams: usize,
    pub device: Option<usize>,
    pub dump: Option<String>,
}

impl Settings {
    pub fn new(api: Api, arguments: &Map, clips: &[Node]) -> Result<Self> {
        let infos = Vec::from_iter(clips.iter().map(Node::info));
        let shape = |it: &VSVideoInfo| {
            [
                it.width,
                it.height,
                it.format.numPlanes,
                it.format.subSamplingW,
                it.format.subSamplingH,
            ]
        };
        for (index, info) in infos.iter().enumerate() {
            ensure!(
                info.width > 0 && info.format.numPlanes > 0,
                "clip {index} must have a constant size and format"
            );
            ensure!(
                shape(info) == shape(&infos[0]),
                "clip {index} must have the size, planes and subsampling of the first"
            );
        }
        let mut output = *infos.first().context("there are no clips")?;
        if let Some(id) = arguments.integer(c"format") {
            let wanted =
                api.format(id).with_context(|| format!("`format` is {id}, which is no format"))?;
            ensure!(
                wanted.numPlanes == output.format.numPlanes,
                "`format` must have as many planes as the clips"
            );
            let VSVideoFormat { sampleType, bitsPerSample, bytesPerSample, .. } = wanted;
            output.format =
                VSVideoFormat { sampleType, bitsPerSample, bytesPerSample, ..output.format };
        }
        let boundary = match arguments.integer(c"boundary") {
            None | Some(0) => Boundary::Clamp,
            Some(1) => Boundary::Mirror,
            Some(other) => bail!("`boundary` is {other}, and must be 0 to clamp or 1 to mirror"),
        };
        let streams = arguments.integer(c"num_streams").unwrap_or(DEFAULT_STREAMS);
        ensure!(
            (1..=MAX_STREAMS).contains(&streams),
            "`num_streams` is {streams}, and must be from 1 to {MAX_STREAMS}"
        );
        let device = arguments.integer(c"device_id").and_then(|it| it.try_into().ok());
        let dump = texts(arguments, c"dump_glsl")?
            .into_iter()
            .find(|it| !it.is_empty())
            .map(str::to_owned);
        let inputs = Vec::from_iter(infos.iter().map(|it| it.format));
        let expressions = expressions(arguments, &inputs, &output)?;
        Ok(Settings {
            inputs,
            output,
            expressions,
            boundary,
            streams: streams as usize,
            device,
            dump,
        })
    }

    pub fn plane_size(&self, plane: usize) -> [u32; 2] {
        let VSVideoInfo { width, height, format, .. } = self.output;
        let [across, down] =
            if plane == 0 { [0; 2] } else { [format.subSamplingW, format.subSamplingH] };
        [width >> across, height >> down].map(|it| it as u32)
    }
}

pub fn sample(format: &VSVideoFormat) -> Sample {
    match (format.sampleType == VSSampleType_stFloat as i32, format.bytesPerSample) {
        (false, 1) => Sample::U8,
        (false, 2) => Sample::U16,
        (false, _) => Sample::U32,
        (true, 2) => Sample::F16,
        (true, _) => Sample::F32,
    }
}

fn texts<'a>(arguments: &'a Map, key: &'a std::ffi::CStr) -> Result<Vec<&'a str>> {
    arguments
        .data(key)
        .map(|it| str::from_utf8(it).with_context(|| format!("{key:?} must be UTF-8")))
        .collect()
}

/// The last one that is given repeats. A script is translated for each plane.
fn expressions(
    arguments: &Map,
    inputs: &[VSVideoFormat],
    output: &VSVideoInfo,
) -> Result<Vec<Expression>> {
    let (given, format) = (texts(arguments, c"expr")?, &output.format);
    let planes = format.numPlanes as usize;
    ensure!(
        (1..=planes).contains(&given.len()),
        "{} expressions are given, and the clips have {planes} planes",
        given.len()
    );
    let target = ScriptTarget::new(described(format), inputs.iter().map(described))
        .size([output.width as u32, output.height as u32])
        .subsampling([format.subSamplingW as u32, format.subSamplingH as u32]);
    let parse =
        |plane: usize| match (given[plane.min(given.len() - 1)], arguments.integer(c"infix")) {
            (text, None | Some(0)) => text.parse(),
            (text, _) => Expression::infix(text, &target.clone().plane(plane)),
        };
    (0..planes).map(|plane| parse(plane).with_context(|| format!("plane {plane}"))).collect()
}

fn described(format: &VSVideoFormat) -> ClipFormat {
    let families =
        [(VSColorFamily_cfGray, ColorFamily::Gray), (VSColorFamily_cfRGB, ColorFamily::Rgb)];
    let family = families
        .into_iter()
        .find(|it| it.0 as i32 == format.colorFamily)
        .map_or(ColorFamily::Yuv, |it| it.1);
    ClipFormat::new(family, sample(format)).bits(format.bitsPerSample as u32)
}
