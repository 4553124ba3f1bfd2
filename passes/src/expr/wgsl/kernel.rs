//! Writes one dispatch's shader.

use super::{Job, Kernel, Node, Program, entry, library, planes, srgb_constant, stage, variable};
use crate::expr::plane::Layout;
use crate::expr::token::Source;
use heddle::Shader;
use std::{collections::BTreeSet, sync::Arc};

/// What the stages of one shader share, and what they turn out to need.
pub(super) struct Scope<'a> {
    pub job: &'a Job,
    pub nodes: &'a [Node<'a>],
    pub program: &'a mut Program,
    pub sources: BTreeSet<Source>,
    /// Those that are read at the thread's own pixel, and those that are read at any other.
    pub read_in_place: BTreeSet<Source>,
    pub read_elsewhere: BTreeSet<Source>,
    pub has_loops: bool,
}

impl Scope<'_> {
    pub fn layout(&self, source: Source) -> Layout {
        match source {
            Source::Input(input) => self.job.inputs[input],
            Source::Stage(_) => self.job.output.of_stage(),
        }
    }

    /// The stages that one stage reads, and that its shader must compute.
    pub fn fused_into(&self, index: usize) -> BTreeSet<usize> {
        let read = self.nodes[index].stages_read().map(|(stage, _)| stage);
        read.filter(|&stage| !self.nodes[stage].is_stored).collect()
    }
}

/// The shader that stores a stage, or else the one that writes each channel's stage of `results`.
pub(super) fn write(
    job: &Job,
    nodes: &[Node],
    program: &mut Program,
    stored: Option<usize>,
    results: &[usize],
) -> Kernel {
    let (sources, read_in_place, read_elsewhere, has_loops) = Default::default();
    let mut scope =
        Scope { job, nodes, program, sources, read_in_place, read_elsewhere, has_loops };
    let results = if stored.is_some() { stored.as_slice() } else { results };
    let is_computed = |&stage: &usize| stored == Some(stage) || !nodes[stage].is_stored;
    let mut computed: BTreeSet<_> = results.iter().copied().filter(is_computed).collect();
    for index in (0..nodes.len()).rev() {
        if computed.contains(&index) {
            computed.extend(scope.fused_into(index));
        }
    }

    let (mut functions, mut calls) = (String::new(), String::new());
    for &index in &computed {
        functions += &stage::function(&mut scope, index);
        let arguments: String =
            scope.fused_into(index).iter().map(|it| format!(", result{it}")).collect();
        calls += &format!("    let result{index} = stage{index}(at, index{arguments});\n");
    }
    for &index in results.iter().filter(|it| !is_computed(it)) {
        let source = Source::Stage(index);
        scope.sources.insert(source);
        scope.read_in_place.insert(source);
        let read = planes::read_own(&variable(source), 0);
        calls += &format!("    let result{index} = {read};\n");
    }
    let channels =
        Vec::from_iter((0..4).map(|it| format!("result{}", results[it % results.len()])));

    let dst = if stored.is_some() { job.output.of_stage() } else { job.output };
    let scatters = stored.is_some_and(|stage| nodes[stage].scatters);
    let (mut by_thread, mut by_pixel, mut read_once) = (String::new(), String::new(), Vec::new());
    for &source in &scope.read_in_place {
        let (name, layout) = (variable(source), scope.layout(source));
        let lanes = layout.words().map_or(1, |_| planes::lanes(&layout));
        // A thread that writes a whole word then loads only its own, which lets the two passes be fused.
        if lanes > 1 && lanes == planes::lanes(&dst) && !scope.has_loops {
            by_thread += &format!("own_{name} = {name}[id.x];\n    ");
        } else {
            by_pixel += &format!("    {}\n", planes::load_own(&name, &layout));
        }
        read_once.extend((lanes == 1 && !scope.read_elsewhere.contains(&source)).then_some(source));
    }
    let entry = entry::write(&dst, scatters, scope.has_loops, &by_thread);
    let inputs = scope.sources.iter().filter_map(|source| match *source {
        Source::Input(input) => job.inputs[input].may_be_srgb().then_some(Some(input)),
        Source::Stage(_) => None,
    });
    let may_be_srgb = Vec::from_iter(inputs.chain(dst.may_be_srgb().then_some(None)));
    let text = format!(
        "{}{}{functions}fn pixel(at: vec2i, index: u32) -> vec4u {{\n{by_pixel}{calls}    return vec4u({});\n}}\n\n{}",
        declarations(&scope, &dst, scatters),
        srgb_declarations(&may_be_srgb),
        channels.join(", "),
        entry.text,
    );
    let text: Arc<str> = library::append_to(text).into();
    let Scope { sources, has_loops, .. } = scope;
    let shader = Shader::wgsl(text.clone());
    Kernel {
        stage: stored,
        scatters,
        has_loops,
        tile: entry.tile,
        sources,
        read_once,
        may_be_srgb,
        text,
        shader,
    }
}

fn declarations(scope: &Scope, dst: &Layout, scatters: bool) -> String {
    let properties = match scope.program.properties.len() {
        0 => String::new(),
        len => format!(", properties: array<vec4u, {len}>"),
    };
    let mut text = format!(
        "// Each value is the bits of an f32.\n\n\
         struct Params {{ zero: u32, frame: u32{properties} }}\n\
         @group(0) @binding(0) var<uniform> params: Params;\n\
         var<private> zero: u32;\n"
    );
    if scope.has_loops {
        text += "@group(0) @binding(1) var<storage, read_write> status: atomic<u32>;\n";
    }
    text += &planes::output(2, dst, scatters);
    for (binding, &source) in (3..).zip(&scope.sources) {
        text += &planes::input(binding, &variable(source), &scope.layout(source));
    }
    text + "\n"
}

/// Declares `NAME_is_srgb()` for each of these planes.
fn srgb_declarations(planes: &[Option<usize>]) -> String {
    let declare = |(index, plane): (usize, &Option<usize>)| {
        let name = plane.map_or("dst".to_owned(), |input| variable(Source::Input(input)));
        let constant = srgb_constant(index);
        format!(
            "override {constant} = false;\nfn {name}_is_srgb() -> bool {{ return {constant}; }}\n\n"
        )
    };
    planes.iter().enumerate().map(declare).collect()
}
