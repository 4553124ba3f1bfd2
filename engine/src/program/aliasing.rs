//! The commands that pass memory from one placed texture to the next.
//!
//! Between its lifetimes, wgpu believes a placed texture to be at rest. A claim makes that true
//! again with a raw barrier, so wgpu never changes the layout of a texture that has no memory.

use super::Allocation;
use crate::gpu::{Command, GpuTexture, Object};
use crate::ir::Lowered;
use crate::util::Shared;
use heddle_graph::{Claim, Lane, Plan, ResourceId};

pub(super) struct Aliasing<'a> {
    allocations: &'a [Allocation],
    claims: &'a [Claim],
    /// Each placed texture that wgpu sees, after the last wave in which it does. The latest is first.
    last_seen: Vec<(usize, ResourceId)>,
}

impl<'a> Aliasing<'a> {
    pub fn new(lowered: &Lowered, plan: &'a Plan, allocations: &'a [Allocation]) -> Self {
        let claims = &plan.memory.claims[..];
        let mut unseen: rustc_hash::FxHashSet<_> =
            claims.iter().map(|claim| claim.resource).collect();
        let mut last_seen = Vec::new();
        let tracked =
            plan.waves.iter().enumerate().rev().filter(|(_, wave)| wave.lane == Lane::Tracked);
        for (index, wave) in tracked.take_while(|_| !claims.is_empty()) {
            for step in plan.passes(wave) {
                lowered.steps[step.index()].op.each_access(&lowered.inputs, |region, _, _| {
                    last_seen
                        .extend(unseen.take(&region.resource).map(|resource| (index, resource)));
                });
            }
        }
        Aliasing { allocations, claims, last_seen }
    }

    /// The raw command in front of a wave, if any. Call it for each wave in turn.
    pub fn claim(&mut self, wave: usize) -> Option<Command> {
        let now;
        (now, self.claims) =
            self.claims.split_at(self.claims.partition_point(|it| it.wave as usize <= wave));
        (!now.is_empty())
            .then(|| Command::Claim(now.iter().map(|claim| self.texture(claim.resource)).collect()))
    }

    /// The tracked command, if any, that must come before raw commands in front of this wave.
    pub fn rest(&mut self, wave: usize) -> Option<Command> {
        let done =
            self.last_seen.split_off(self.last_seen.partition_point(|&(last, _)| last >= wave));
        (!done.is_empty()).then(|| {
            Command::Rest(done.iter().map(|&(_, resource)| self.texture(resource)).collect())
        })
    }

    fn texture(&self, resource: ResourceId) -> Shared<GpuTexture> {
        match &self.allocations[resource.index()] {
            Some((Object::Texture(texture), _)) => texture.clone(),
            _ => unreachable!("only placed textures are claimed"),
        }
    }
}
