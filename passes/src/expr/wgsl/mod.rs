//! Decides which stages share a dispatch, and writes each dispatch's shader.
//!
//! No text of the user's reaches a shader: names are numbered, and numbers are printed afresh.

mod entry;
mod kernel;
mod library;
mod planes;
mod sorting;
mod stage;
mod values;

use super::flow::Stage;
use super::plane::Layout;
use super::token::{Op, Position, Property, Source};
use super::{Boundary, Expression};
use heddle::Shader;
use std::{collections::BTreeSet, ops::Range, sync::Arc};

/// Says that a loop ended short of the limit, as older lavapipe makes it after 65,535 rounds.
pub(super) const STOPPED_BY_DRIVER: u32 = 1 << 31;

/// All that the shaders depend on.
#[derive(Clone, Debug)]
pub(super) struct Job {
    /// One for each channel of the output.
    pub channels: Arc<[Expression]>,
    pub inputs: Arc<[Layout]>,
    pub output: Layout,
    pub boundary: Boundary,
}

#[derive(Debug, Default)]
pub(super) struct Program {
    pub kernels: Vec<Kernel>,
    /// In the order of their slots in the parameters.
    pub properties: Vec<Property>,
    /// A shader reports one as its index plus 1, perhaps with [`STOPPED_BY_DRIVER`].
    pub backward_jumps: Vec<(Expression, Range<usize>)>,
}

#[derive(Debug)]
pub(super) struct Kernel {
    /// The stage whose transient it writes, unless it writes the output.
    pub stage: Option<usize>,
    pub scatters: bool,
    pub has_loops: bool,
    /// The words or texels of `dst` that a workgroup covers.
    pub tile: [u32; 2],
    pub sources: BTreeSet<Source>,
    /// Those of them whose words or texels are each loaded once.
    pub read_once: Vec<Source>,
    /// The inputs that have a [`srgb_constant`], in the order of those. `None` is the output.
    pub may_be_srgb: Vec<Option<usize>>,
    pub text: Arc<str>,
    pub shader: Shader,
}

/// A stage, in the list of all channels' stages.
struct Node<'a> {
    stage: &'a Stage,
    expression: &'a Expression,
    channel: usize,
    /// Where its channel's `buf0` is in the list.
    first: usize,
    scatters: bool,
    /// Whether it has a dispatch and a transient of its own. If not, each reader computes it.
    is_stored: bool,
}

impl Node<'_> {
    fn stages_read(&self) -> impl Iterator<Item = (usize, Position)> {
        self.stage.ops().filter_map(|op| match *op {
            Op::Read(Source::Stage(stage), position, _) => Some((self.first + stage, position)),
            _ => None,
        })
    }
}

/// The name that a source is bound by.
pub(super) fn variable(source: Source) -> String {
    match source {
        Source::Input(input) => format!("src{input}"),
        Source::Stage(stage) => format!("buf{stage}"),
    }
}

/// The constant that says whether one of a kernel's textures is sRGB.
pub(super) fn srgb_constant(index: usize) -> String {
    format!("is_srgb{index}")
}

pub(super) fn compile(job: &Job) -> Program {
    let (mut nodes, mut results) = (Vec::new(), Vec::new());
    for (channel, expression) in job.channels.iter().enumerate() {
        let first = nodes.len();
        nodes.extend(expression.stages.iter().map(|stage| {
            let scatters = stage.ops().any(|op| *op == Op::Scatter);
            Node { stage, expression, channel, first, scatters, is_stored: scatters }
        }));
        results.push(nodes.len() - 1);
    }
    let mut live = BTreeSet::from_iter(results.iter().copied());
    for index in (0..nodes.len()).rev() {
        if live.contains(&index) {
            for (read, position) in Vec::from_iter(nodes[index].stages_read()) {
                live.insert(read);
                nodes[read].is_stored |= position != Position::OWN;
            }
        }
    }

    let mut program = Program::default();
    for op in live.iter().flat_map(|&index| nodes[index].stage.ops()) {
        if let Op::Property(property) | Op::HasProperty(property) = op
            && !program.properties.contains(property)
        {
            program.properties.push(property.clone());
        }
    }
    let stored = live.iter().copied().filter(|&index| nodes[index].is_stored);
    for stage in stored.map(Some).chain([None]) {
        let kernel = kernel::write(job, &nodes, &mut program, stage, &results);
        program.kernels.push(kernel);
    }
    program
}
