//! The commands in front of each wave: its barrier, and the claims of the placed textures that start there.
//!
//! Between its lifetimes, wgpu believes a placed texture to be at rest. A claim makes that true
//! again with a raw barrier, so wgpu never changes the layout of a texture that has no memory.

use super::Allocation;
use super::sequence::{Item, Stage};
use crate::gpu::{Command, GpuTexture, Object, WIDE_WAVE};
use crate::util::Shared;
use heddle_graph::{Lane, LivePlan, ResourceId, Time};

/// Those of every wave, in order.
pub(super) fn prologues(plan: &LivePlan, allocations: &[Allocation]) -> Vec<Item> {
    puffin::profile_function!();
    let textures = |ids: &mut dyn Iterator<Item = ResourceId>| {
        let texture = |id: ResourceId| match &allocations[id.index()] {
            Some((Object::Texture(texture), _)) => texture.clone(),
            _ => unreachable!("only placed textures are claimed"),
        };
        let mut textures: Box<[Shared<GpuTexture>]> = ids.map(texture).collect();
        textures.sort_unstable_by_key(Shared::address);
        Some(textures).filter(|it| !it.is_empty())
    };
    let (mut items, mut claims, mut last_lane) = (Vec::new(), plan.claims().peekable(), None);
    let has_claims = claims.peek().is_some();
    for wave in plan.waves() {
        let item =
            |stage, lane, command| Item { time: wave.time, stage, step: None, lane, command };
        let claimed = textures(
            &mut std::iter::from_fn(|| claims.next_if(|it| it.0 <= wave.time)).map(|it| it.1),
        );
        // A run starts with a full barrier anyway, and a claim is one.
        let has_barrier = last_lane.replace(wave.lane) != Some(wave.lane) || claimed.is_some();
        items.extend(
            claimed.map(|textures| item(Stage::Claim, Lane::Raw, Command::Claim(textures))),
        );
        let barrier = match wave.lane {
            Lane::Raw => wave.barrier.filter(|_| !has_barrier).map(Command::Barrier),
            Lane::Tracked => (wave.steps >= WIDE_WAVE).then_some(Command::NewPass),
        };
        #[cfg(all(test, vulkan))]
        let barrier = barrier.filter(|_| !super::sabotage::is_armed());
        items.extend(barrier.map(|command| item(Stage::Barrier, wave.lane, command)));
    }
    if last_lane == Some(Lane::Tracked) && has_claims {
        // Another graph may have wgpu write the heap next, which knows nothing of its textures.
        items.push(Item {
            time: Time::END,
            stage: Stage::Claim,
            step: None,
            lane: Lane::Raw,
            command: Command::Nothing,
        });
    }
    items
}
