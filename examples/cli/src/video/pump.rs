//! Moves frames from readers, through a graph, to writers. One thread reads and submits while another
//! writes, so a stalled input doesn't hold back finished frames.

use super::header::{Header, MAGIC, Tags};
use super::progress::Progress;
use super::reader::{Next, Reader};
use crate::output::{self, Outputs};
use anyhow::{Context, Error, Result, anyhow, bail};
use heddle::wgpu::WriteOnly;
use heddle::{Buffer, Check, Conveyor, Deliveries, Engine, Entity, Event, Inputs, Report};
use std::io::Write;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender, channel};

/// A video, and where its frames go.
pub struct Feed {
    reader: Reader,
    intake: Intake,
    /// If it is read ahead, what was read last, until that has had its turn.
    ahead: Next,
}

#[derive(Clone)]
pub struct Intake {
    /// They take each frame's bytes in turn.
    pub buffers: Vec<Entity>,
    /// Lists like that one, which the graph moves frames on to. If there are any, the video is read a frame ahead, and all start with its first frame.
    pub behind: Vec<Vec<Entity>>,
}

impl From<Vec<Entity>> for Intake {
    fn from(buffers: Vec<Entity>) -> Self {
        Intake { buffers, behind: Vec::new() }
    }
}

/// A video to write, and the buffers that give each frame's bytes in turn.
#[derive(Clone)]
pub struct Sink {
    pub path: PathBuf,
    pub header: Header,
    pub buffers: Vec<Entity>,
}

/// What a command adds to the running of its graph.
pub trait Filter {
    /// Comes before each frame is submitted, with each feed's tags for it.
    fn prepare(&self, engine: &mut Engine, frame: u64, tags: &[Tags]) -> Result<()>;

    fn explain(&self, fault: &heddle::Error) -> Error {
        fault.clone().into()
    }

    /// Fails if a frame that has finished did.
    fn check_events(&self, engine: &mut Engine) -> Result<()> {
        engine.poll().into_iter().try_for_each(|event| match event {
            Event::Fault { error, .. } => Err(self.explain(&error)),
            _ => Ok(()),
        })
    }
}

pub struct Pump {
    pub graph: Entity,
    /// The first sets the length. Others that end sooner keep their last frame.
    pub feeds: Vec<Feed>,
    pub sinks: Vec<Sink>,
    pub slots: u8,
    pub max_frames: u64,
}

impl Pump {
    /// Returns how many frames ran, and the first one's report. It fails unless every frame was read
    /// and written whole.
    pub fn run(
        mut self,
        engine: &mut Engine,
        filter: &impl Filter,
        outputs: &mut Outputs,
    ) -> Result<(u64, Report)> {
        let (mut conveyor, deliveries) = Conveyor::new(self.graph);
        conveyor = conveyor.slots(self.slots.into());
        let inputs = self.feeds.iter().flat_map(|feed| feed.intake.buffers.clone());
        conveyor = inputs.fold(conveyor, Conveyor::input);
        let sinks = std::mem::take(&mut self.sinks);
        let sources = sinks.iter().flat_map(|sink| sink.buffers.clone());
        conveyor = sources.fold(conveyor, Conveyor::output);
        let writers = sinks.into_iter().map(|sink| Ok((outputs.open(&sink.path)?, sink)));
        let writers: Vec<_> = writers.collect::<Result<_>>()?;

        let (send_tags, tags) = channel();
        let (fed, written) = std::thread::scope(|scope| {
            let writer = scope.spawn(|| write(deliveries, tags, writers));
            let fed = self.feed(engine, filter, conveyor, send_tags);
            (fed, writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let result = fed?;
        written?;
        engine.renderer().wait()?;
        filter.check_events(engine)?;
        Ok(result)
    }

    /// It stops early if the writer has.
    fn feed(
        &mut self,
        engine: &mut Engine,
        filter: &impl Filter,
        mut conveyor: Conveyor,
        writer: Sender<Tags>,
    ) -> Result<(u64, Report)> {
        let (mut first, mut tags) = (None, vec![Tags::default(); self.feeds.len()]);
        // A check's fault shows only once its frame has finished, and a pipe can't take a frame back.
        let world = engine.world();
        let has_checks = world.query::<&Check>().iter(world).next().is_some();
        for frame in 0..self.max_frames {
            let mut inputs = conveyor.stage(engine.renderer())?;
            let mut next_input = 0;
            for (index, feed) in self.feeds.iter_mut().enumerate() {
                let next = feed.advance(engine, &mut inputs, next_input)?;
                let name = || super::input_name(&feed.reader.path);
                match next {
                    Next::Frame(its) => tags[index] = its,
                    Next::End if frame == 0 => bail!("{} has no frames", name()),
                    Next::End if index == 0 => return Ok((frame, first.unwrap_or_default())),
                    Next::End => {}
                    Next::Truncated => return Err(truncated(&name(), frame)),
                }
                next_input += feed.intake.buffers.len();
            }
            filter.prepare(engine, frame, &tags)?;
            let report = conveyor.submit(engine.renderer(), inputs, &[]);
            first.get_or_insert(report.map_err(|fault| filter.explain(&fault))?);
            if has_checks {
                engine.renderer().wait()?;
            }
            filter.check_events(engine)?;
            // The writer waits for this before it writes the frame.
            if writer.send(tags.first().cloned().unwrap_or_default()).is_err() {
                return Ok((frame, first.unwrap_or_default()));
            }
        }
        Ok((self.max_frames, first.unwrap_or_default()))
    }
}

fn truncated(name: &str, whole_frames: u64) -> Error {
    match whole_frames {
        0 => anyhow!("{name} ends within a frame, and has no whole one"),
        frames => anyhow!(
            "{name} ends within a frame\n  help: `--frames {frames}` takes the whole frames before it"
        ),
    }
}

impl Feed {
    pub fn new(reader: Reader, intake: Intake) -> Self {
        Feed { reader, intake, ahead: Next::End }
    }

    /// Fills the inputs from `first` on, and says what the graph's frame is.
    fn advance(&mut self, engine: &mut Engine, inputs: &mut Inputs, first: usize) -> Result<Next> {
        if self.intake.behind.is_empty() {
            return self.read(inputs, first);
        }
        if self.reader.frames == 0 {
            let planes = self.read_ahead(engine)?;
            for list in self.intake.behind.iter().chain([&self.intake.buffers]) {
                list.iter()
                    .zip(&planes)
                    .try_for_each(|(&buffer, bytes)| engine.write(buffer, bytes))?;
            }
        }
        let due = std::mem::replace(&mut self.ahead, Next::End);
        if let Next::Frame(_) = due {
            (first..)
                .zip(self.read_ahead(engine)?)
                .try_for_each(|(input, bytes)| inputs.write(input, &bytes))?;
        }
        Ok(due)
    }

    /// Returns the bytes for each buffer, or nothing unless there is a whole frame.
    fn read_ahead(&mut self, engine: &mut Engine) -> Result<Vec<Vec<u8>>> {
        self.ahead = self.reader.next()?;
        let mut planes = Vec::new();
        for &buffer in self.intake.buffers.iter().filter(|_| matches!(self.ahead, Next::Frame(_))) {
            planes.push(vec![
                0;
                engine.world().get::<Buffer>(buffer).map_or(0, Buffer::bytes) as usize
            ]);
        }
        for bytes in &mut planes {
            if !self.reader.fill(WriteOnly::from_mut(bytes))? {
                self.ahead = Next::Truncated;
                return Ok(Vec::new());
            }
        }
        Ok(planes)
    }

    fn read(&mut self, inputs: &mut Inputs, first: usize) -> Result<Next> {
        let next = self.reader.next()?;
        if let Next::Frame(_) = next {
            for input in first..first + self.intake.buffers.len() {
                for run in inputs.runs(input)? {
                    if !self.reader.fill(run)? {
                        return Ok(Next::Truncated);
                    }
                }
            }
        }
        Ok(next)
    }
}

fn write(
    deliveries: Deliveries,
    tags: Receiver<Tags>,
    mut writers: Vec<(output::Writer, Sink)>,
) -> Result<()> {
    let mut progress = Progress::start();
    let mut headers: Vec<_> = writers.iter().map(|(_, it)| it.header.tags.line(MAGIC)).collect();
    for (outputs, tags) in deliveries.zip(tags) {
        let (outputs, line, mut next_output) = (outputs?, tags.line("FRAME"), 0);
        for ((writer, sink), header) in writers.iter_mut().zip(&mut headers) {
            // The header waits for a frame, so that a graph that can't run writes nothing.
            let lines = [std::mem::take(header), line.clone()].concat();
            let mut parts = vec![&lines[..]];
            for output in next_output..next_output + sink.buffers.len() {
                parts.extend(outputs.runs(output)?);
            }
            next_output += sink.buffers.len();
            sink.write(writer, &parts)?;
        }
        progress.advance();
    }
    Ok(())
}

impl Sink {
    fn write(&self, writer: &mut output::Writer, parts: &[&[u8]]) -> Result<()> {
        let written = parts.iter().try_for_each(|part| writer.write_all(part));
        written.and_then(|()| writer.flush()).with_context(|| output::unwritable(&self.path))
    }
}
