//! An outline as lines of text.

use super::Outline;
use heddle_graph::{Lane, Sharing};
use std::{fmt, time::Duration};

impl fmt::Display for Outline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plan = &self.plan;
        for (index, wave) in plan.waves.iter().enumerate() {
            if let Some(barrier) = wave.barrier {
                writeln!(f, "barrier: {} -> {}", barrier.before, barrier.after)?;
            }
            writeln!(f, "wave {index} ({}){}", lane(wave.lane), took(self.wave_times[index]))?;
            for step in plan.passes(wave).iter().map(|&step| self.step(step)) {
                writeln!(f, "  {}: {}", step.pass.label, step.summary())?;
                step.fused.iter().try_for_each(|it| writeln!(f, "    fused: {}", it.label))?;
                for (writer, why) in &step.apart {
                    writeln!(f, "    not fused: {}, since {why}", writer.label)?;
                }
            }
        }
        self.culled.iter().try_for_each(|it| writeln!(f, "culled: {}", it.pass.label))?;
        self.held_back.iter().try_for_each(|it| writeln!(f, "held back: {}", it.pass.label))?;

        let placed = plan.memory.placements.iter().zip(&self.resources);
        let mut placed: Vec<_> =
            placed.filter_map(|(at, resource)| Some((at.as_ref()?, resource))).collect();
        placed.sort_by_key(|(at, _)| (at.block, *at.waves.start(), at.offset));
        for tenants in placed.chunk_by(|a, b| a.0.block == b.0.block) {
            let index = tenants[0].0.block;
            let block = plan.memory.blocks[index as usize];
            writeln!(f, "memory block {index}: {} of {} bytes", kind(block.shape), block.bytes)?;
            for (at, resource) in tenants {
                let (name, bytes) = (&resource.name.label, at.offset..at.offset + at.bytes);
                writeln!(
                    f,
                    "  {name}: bytes {bytes:?}, waves {} to {}",
                    at.waves.start(),
                    at.waves.end()
                )?;
            }
        }
        Ok(())
    }
}

pub(super) fn lane(lane: Lane) -> &'static str {
    if lane == Lane::Raw { "raw" } else { "wgpu" }
}

pub(super) fn kind(block: Sharing) -> &'static str {
    match block {
        Sharing::Buffer => "buffer",
        Sharing::Pooled { .. } => "pooled object",
        Sharing::Placed { .. } => "heap",
    }
}

pub(super) fn took(time: Option<Duration>) -> String {
    time.map(|time| format!(", {time:.1?}")).unwrap_or_default()
}
