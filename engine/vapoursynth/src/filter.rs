//! One use of `Expr`: a pass for each plane, between one buffer of inputs and one of outputs.

use crate::api::{Api, Frame, Map, NewFrame, Node};
use crate::device::Device;
use crate::line::Line;
use crate::settings::{Settings, sample};
use anyhow::{Context, Result};
use heddle::{Buffer, Conveyor, Engine, Entity, Graph, Inputs, Name, Outputs, PassOf, View};
use heddle_passes::{Expr, Plane};
use std::collections::BTreeSet;
use std::ffi::CString;
use std::ops::Range;
use std::sync::Arc;
use vapoursynth_sys::{VSFilterDependency, VSVideoFormat, VSVideoInfo};

/// Every device can bind a buffer from a multiple of this.
const ALIGNMENT: usize = 256;

pub struct Filter {
    pub clips: Vec<Node>,
    pub info: VSVideoInfo,
    api: Api,
    /// A plane that has none is the first clip's.
    planes: Vec<Option<Pass>>,
    /// There is none if no plane needs the GPU.
    line: Option<(Line, Arc<Device>)>,
}

struct Pass {
    entity: Entity,
    expr: Expr,
    /// The clips whose pixels it reads, each with its place among the inputs.
    sources: Vec<(usize, Range<usize>)>,
    result: Range<usize>,
    /// Each with its clip.
    properties: BTreeSet<(usize, CString)>,
}

/// A buffer of planes, as it is laid out.
struct Packing {
    buffer: Entity,
    bytes: usize,
}

impl Filter {
    pub fn new(api: Api, arguments: &Map) -> Result<Self> {
        let clips = arguments.nodes(c"clips");
        let settings = Settings::new(api, arguments, &clips)?;
        let (info, count) = (settings.output, settings.expressions.len());
        let mut filter =
            Filter { clips, info, api, planes: (0..count).map(|_| None).collect(), line: None };
        let [first, last] =
            [settings.inputs[0], info.format].map(|it| (it.sampleType, it.bitsPerSample));
        let is_shared = |plane: usize| settings.expressions[plane].is_empty() && first == last;
        if (0..count).all(is_shared) {
            return Ok(filter);
        }

        let device = Device::open(settings.device)?;
        let mut engine = device.engine(settings.streams)?;
        let graph = engine.spawn(Graph);
        let mut sides =
            ["clips", "result"].map(|it| Packing { buffer: engine.spawn(Name::new(it)), bytes: 0 });
        for plane in (0..count).filter(|&it| !is_shared(it)) {
            let entity = engine.spawn((Name::new(format!("plane {plane}")), PassOf(graph)));
            let pass = Pass::new(&settings, plane, entity, &mut sides)
                .with_context(|| format!("plane {plane}"))?;
            engine.world().entity_mut(entity).insert(pass.expr.clone());
            filter.planes[plane] = Some(pass);
        }
        sides.iter().for_each(|it| {
            _ = engine.world().entity_mut(it.buffer).insert(Buffer::new(it.bytes as u64))
        });
        if let Some(path) = &settings.dump {
            let shaders = Vec::from_iter(filter.passes().flat_map(|it| it.1.expr.shaders()));
            std::fs::write(path, shaders.join("\n"))
                .with_context(|| format!("can't write {path}"))?;
        }
        // Whatever the device refuses is an error of the script, and not of its first frame.
        engine
            .record_when_ready(graph, &[])?
            .report()
            .faults
            .first()
            .cloned()
            .map_or(Ok(()), Err)?;
        let (conveyor, deliveries) = Conveyor::new(graph);
        let conveyor = conveyor.input(sides[0].buffer).output(sides[1].buffer);
        Ok(Filter {
            line: Some((Line::new(engine, (conveyor, deliveries), settings.streams), device)),
            ..filter
        })
    }

    pub fn dependencies(&self) -> Vec<VSFilterDependency> {
        self.clips.iter().map(|it| it.dependency(self.info.numFrames)).collect()
    }

    pub fn frame(&self, number: i32, sources: &[Frame]) -> Result<NewFrame> {
        let is_own = self.planes.iter().map(Option::is_some).collect();
        let mut result = self.api.new_frame(&self.info, &sources[0], is_own);
        let Some((line, _)) = &self.line else { return Ok(result) };
        let edits =
            Vec::from_iter(self.passes().map(|(_, it)| (it.entity, it.for_frame(number, sources))));
        let prepare = |engine: &mut Engine| engine.world().insert_batch(edits);
        let read = |outputs: &Outputs| {
            for bytes in outputs.runs(0)? {
                self.passes().for_each(|(plane, it)| result.fill(plane, &bytes[it.result.clone()]));
            }
            Ok(())
        };
        line.run(|inputs| self.fill(inputs, sources), prepare, read)?;
        Ok(result)
    }

    fn passes(&self) -> impl Iterator<Item = (usize, &Pass)> {
        self.planes.iter().enumerate().filter_map(|(plane, it)| Some((plane, it.as_ref()?)))
    }

    fn fill(&self, inputs: &mut Inputs, sources: &[Frame]) -> Result<()> {
        for mut memory in inputs.runs(0)? {
            for (plane, pass) in self.passes() {
                for (clip, place) in &pass.sources {
                    sources[*clip].rows(plane).fold(place.start, |start, row| {
                        memory.slice(start..start + row.len()).copy_from_slice(row);
                        start + row.len()
                    });
                }
            }
        }
        Ok(())
    }
}

impl Pass {
    fn new(
        settings: &Settings,
        plane: usize,
        entity: Entity,
        [inputs, outputs]: &mut [Packing; 2],
    ) -> Result<Self> {
        let (expression, size, mut sources) =
            (&settings.expressions[plane], settings.plane_size(plane), Vec::new());
        let input = |(clip, format)| {
            // A plane that is never read takes no room, and is not sent.
            let (range, plane) = inputs.add(format, size, expression.reads(clip));
            sources.extend((!range.is_empty()).then_some((clip, range)));
            plane
        };
        let planes = Vec::from_iter(settings.inputs.iter().enumerate().map(input));
        let (result, target) = outputs.add(&settings.output.format, size, true);
        let expr = Expr::new(expression, planes, target)?.boundary(settings.boundary);
        let properties = expression
            .properties()
            .filter_map(|it| Some((it.input, CString::new(it.name).ok()?)))
            .collect();
        Ok(Pass { entity, expr, sources, result, properties })
    }

    fn for_frame(&self, number: i32, sources: &[Frame]) -> Expr {
        self.properties.iter().fold(self.expr.clone().frame(number as u64), |expr, (clip, name)| {
            expr.property(*clip, &name.to_string_lossy(), sources[*clip].number(name))
        })
    }
}

impl Packing {
    fn add(
        &mut self,
        format: &VSVideoFormat,
        size: [u32; 2],
        is_needed: bool,
    ) -> (Range<usize>, Plane) {
        let bytes = size[0] as usize
            * size[1] as usize
            * format.bytesPerSample as usize
            * usize::from(is_needed);
        let start = self.bytes;
        self.bytes += bytes.next_multiple_of(ALIGNMENT);
        let view = View::of(self.buffer).bytes(start as u64..self.bytes as u64);
        (
            start..start + bytes,
            Plane::buffer(view, sample(format), size).bits(format.bitsPerSample as u32),
        )
    }
}
