//! A plan as text.

use crate::lower::{Launch, Lowered, Op, Step};
use crate::scene::Scene;
use heddle_graph::{Lane, Plan, Shape};
use std::fmt;

/// A frame's waves, barriers and memory, by name. Print it; its wording may change.
#[derive(Clone, Debug, Default)]
pub struct Outline(Vec<String>);

impl Outline {
    pub(crate) fn new(scene: &Scene, lowered: &Lowered, plan: &Plan) -> Self {
        let mut lines = Vec::new();
        for (index, wave) in plan.waves.iter().enumerate() {
            lines.extend(wave.barrier.map(|it| format!("barrier: {} -> {}", it.before, it.after)));
            lines.push(format!(
                "wave {index} ({})",
                if wave.lane == Lane::Raw { "raw" } else { "wgpu" }
            ));
            let steps = plan.passes(wave).iter().map(|step| &lowered.steps[step.index()]);
            lines.extend(steps.map(|step| format!("  {}", describe(scene, lowered, step))));
        }
        lines.extend(lowered.culled(plan).map(|pass| format!("culled: {}", scene.label(pass))));

        let placed = plan.memory.placements.iter().zip(&lowered.resources);
        let mut placed: Vec<_> =
            placed.filter_map(|(at, resource)| Some((at.as_ref()?, resource))).collect();
        placed.sort_by_key(|(at, _)| (at.block, *at.waves.start(), at.offset));
        for tenants in placed.chunk_by(|a, b| a.0.block == b.0.block) {
            let index = tenants[0].0.block;
            let block = plan.memory.blocks[index as usize];
            let kind = match block.shape {
                Shape::Buffer => "buffer",
                Shape::Pooled { .. } => "pooled object",
                Shape::Placed { .. } => "heap",
            };
            lines.push(format!("memory block {index}: {kind} of {} bytes", block.bytes));
            lines.extend(tenants.iter().map(|(at, resource)| {
                let (name, first, last) =
                    (scene.label(resource.entity), at.waves.start(), at.waves.end());
                format!(
                    "  {name}: bytes {}..{}, waves {first} to {last}",
                    at.offset,
                    at.offset + at.bytes
                )
            }));
        }
        Outline(lines)
    }
}

fn describe(scene: &Scene, lowered: &Lowered, step: &Step) -> String {
    let name = |region: &crate::lower::Region| {
        scene.label(lowered.resources[region.resource.index()].entity)
    };
    let work = match &step.op {
        Op::Dispatch { launch: Launch::Direct([x, y, z]), .. } => format!("dispatch {x}×{y}×{z}"),
        Op::Dispatch { launch: Launch::Indirect(_), .. } => "indirect dispatch".to_owned(),
        Op::Dispatch { launch: Launch::Guard(_), .. } => "check indirect counts".to_owned(),
        Op::Copy { to, .. } => format!("copy to {}", name(to)),
        Op::Fill { target, .. } => format!("fill {}", name(target)),
        Op::Download(source) => format!("read back {}", name(source)),
        Op::Render(render) => format!("render {} draws", render.draws.len()),
        Op::Callback { .. } => "call the host".to_owned(),
        Op::Idle { .. } | Op::Draw(_) | Op::Swap(_) => "nothing to do".to_owned(),
    };
    format!("{}: {work}", scene.label(lowered.passes[step.pass as usize].entity))
}

impl fmt::Display for Outline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}
