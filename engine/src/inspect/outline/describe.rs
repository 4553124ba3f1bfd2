//! Copies what an outline shows out of a lowered graph.

use super::absent::Absences;
use super::{Kind, Named, Outline, Resource, Step, Use, subresources};
use crate::components::{Condition, Start};
use crate::ir::{DispatchSize, Op, Region, Snapshot, Source, StepSnapshot};
use crate::scene::{ResourceDesc, Runs, Scene, Subrange};
use crate::{GpuTimes, ir};
use bevy_ecs::entity::{Entity, EntityHashMap};
use heddle_graph::{Access, Workload};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// A frame, as an outline is made from it.
pub(crate) struct Subject<'a> {
    pub graph: Entity,
    pub device: String,
    pub scene: &'a Scene,
    pub lowered: Snapshot,
    /// Of this very plan.
    pub times: Option<GpuTimes>,
}

/// Where a pass or group is written in its graph.
#[derive(Clone, Default)]
pub(super) struct Place {
    /// The named groups around it, outermost first.
    pub groups: Vec<String>,
    /// What each conditional group around it tests, in the same order.
    pub conditions: Vec<String>,
    /// Its position in program order.
    pub order: usize,
    /// Why the frame leaves it out, if it or a group around it is off.
    pub why_off: Option<&'static str>,
}

impl Subject<'_> {
    pub fn outline(self) -> Outline {
        let (lowered, plan) = (&self.lowered, &self.lowered.plan);
        let places = self.places();
        let resources: Vec<_> = lowered.resources.iter().map(|it| self.resource(it)).collect();
        let mut steps: Vec<_> =
            lowered.steps.iter().map(|step| self.step(step, &resources, &places)).collect();
        let mut wave_times = vec![None; plan.waves.len()];
        if let Some(times) = &self.times {
            wave_times = times.waves().to_vec();
            let indices: FxHashMap<_, usize> =
                lowered.steps.iter().map(|it| it.handle).zip(0..).collect();
            for (timed, time) in (0..plan.waves.len()).flat_map(|wave| times.steps_of(wave)) {
                steps[indices[&timed.step]].time = Some(time);
            }
        }
        let absences = Absences::new(&self, &resources, &places);
        Outline {
            graph: self.scene.get(self.graph).map_or("", |node| node.name()).to_owned(),
            accesses: self.accesses(),
            plan: Arc::new(plan.clone()),
            passes: lowered.passes.len(),
            culled: absences.culled(&steps),
            held_back: absences.held_back(),
            off: absences.off(),
            device: self.device,
            steps,
            resources,
            wave_times,
        }
    }

    pub(super) fn named(&self, entity: Entity) -> Named {
        Named { entity, label: self.scene.label(entity), title: self.scene.title(entity) }
    }

    fn places(&self) -> EntityHashMap<Place> {
        let (mut places, mut open) = (EntityHashMap::new(), vec![(self.graph, Place::default())]);
        while let Some((entity, mut place)) = open.pop() {
            let Some(node) = self.scene.get(entity).filter(|_| !places.contains_key(&entity))
            else {
                continue;
            };
            place.order = places.len();
            place.why_off = place.why_off.or(match node.runs {
                _ if node.rounds == 0 => Some("it is switched off"),
                Runs::NoMore => Some("it runs once, and has run"),
                _ => None,
            });
            places.insert(entity, place.clone());
            place.conditions.extend(node.condition.as_deref().map(|it| self.condition(it)));
            let name = node.name.as_ref().filter(|_| entity != self.graph);
            place.groups.extend(name.map(|it| it.to_string()));
            open.extend(node.passes.iter().rev().map(|&member| (member, place.clone())));
        }
        places
    }

    fn condition(&self, condition: &Condition) -> String {
        let value = self.scene.label(condition.value.entity);
        match condition.bound {
            Some(bound) => format!("while {value}, for up to {bound} rounds"),
            None => format!("if {value}"),
        }
    }

    fn resource(&self, resource: &ir::Resource) -> Resource {
        let mut name = self.named(resource.entity);
        match resource.source {
            _ if resource.is_gate => name.title += " (condition)",
            _ if resource.is_private => name.title += " (internal)",
            Source::History { previous: true } => name.title += " (previous)",
            _ => {}
        }
        let lifetime = match resource.source {
            Source::Transient(Start::Zeroed) => "zeroed transient",
            Source::Transient(_) => "transient",
            Source::Persistent | Source::Exported | Source::Upload | Source::Zeros => "persistent",
            Source::History { .. } => "history",
            Source::Import => "imported",
            Source::Table(_) => "table",
            Source::Structure(_) => "acceleration structure",
            Source::Empty => "empty",
        };
        let texture = match resource.desc {
            ResourceDesc::Texture { shape, .. } => Some(shape),
            ResourceDesc::Buffer { .. } => None,
        };
        Resource { name, lifetime, bytes: resource.desc.bytes(), texture }
    }

    fn step(
        &self,
        step: &StepSnapshot,
        resources: &[Resource],
        places: &EntityHashMap<Place>,
    ) -> Step {
        let entity = |pass: usize| self.lowered.passes[pass].entity;
        let (mut uses, mut seen) = (Vec::new(), FxHashSet::default());
        step.op.each_access(|region, usage, effect| {
            let resource = region.resource.index();
            let part = part(&resources[resource], &region.subrange);
            // Most of a render pass's draws share what they use.
            if seen.insert((resource, part.clone(), usage, effect)) {
                uses.push(Use { resource, part, usage, effect });
            }
        });
        let (mut kind, mut work) = self.work(&step.op);
        let writes_gate =
            |it: &Use| it.effect.writes() && self.lowered.resources[it.resource].is_gate;
        let group = self.scene.get(entity(step.pass)).filter(|_| uses.iter().any(writes_gate));
        if let Some(condition) = group.and_then(|it| it.condition.as_deref()) {
            (kind, work) =
                (Kind::Check, format!("test {}", self.scene.label(condition.value.entity)));
        }
        if !step.fused.is_empty() {
            work += &format!(" of {} fused passes", step.fused.len() + 1);
        }
        let apart = |it: &ir::Apart| {
            let name = it.about.map(|it| format!(" {}", self.scene.label(it)));
            (self.named(it.writer), it.why.clone() + &name.unwrap_or_default())
        };
        let place = places.get(&entity(step.pass)).cloned().unwrap_or_default();
        Step {
            pass: self.named(entity(step.pass)),
            groups: place.groups,
            conditions: place.conditions.join(", and "),
            order: place.order,
            draws: step.draws.iter().map(|&draw| self.scene.title(entity(draw))).collect(),
            fused: step.fused.iter().map(|&pass| self.named(entity(pass))).collect(),
            apart: step.apart.iter().map(apart).collect(),
            time: None,
            kind,
            work,
            uses,
        }
    }

    fn work(&self, op: &Op) -> (Kind, String) {
        let name = |region: &Region| {
            self.scene.label(self.lowered.resources[region.resource.index()].entity)
        };
        let (kind, work) = match op {
            Op::Dispatch(_, DispatchSize::Direct([x, y, z])) => {
                (Kind::Dispatch, format!("dispatch {x}×{y}×{z}"))
            }
            Op::Dispatch(_, DispatchSize::Indirect(_)) => {
                (Kind::Dispatch, "indirect dispatch".to_owned())
            }
            Op::Dispatch(_, DispatchSize::Guard(_)) => {
                (Kind::Check, "check indirect counts".to_owned())
            }
            Op::Copy { to, .. } => (Kind::Transfer, format!("copy to {}", name(to))),
            Op::Fill { target, .. } => (Kind::Transfer, format!("fill {}", name(target))),
            Op::Download(source) => (Kind::Host, format!("read back {}", name(source))),
            Op::Render(render) => {
                (Kind::Render, format!("render {} draws", render.draws().count()))
            }
            Op::Build(_, inputs) => (Kind::Dispatch, format!("build {} meshes", inputs.len() - 1)),
            Op::Callback(..) => (Kind::Host, "call the host".to_owned()),
            Op::Idle(_) | Op::Draw(_) | Op::Swap(_) => (Kind::Idle, "nothing to do".to_owned()),
        };
        (if op.does_nothing() { Kind::Idle } else { kind }, work)
    }

    /// As much of the planner's workload as says what depends on what.
    fn accesses(&self) -> Workload {
        let (lowered, mut frame) = (&self.lowered, Workload::default());
        for _ in &lowered.resources {
            frame.add_resource(heddle_graph::Resource::buffer(0));
        }
        for step in &lowered.steps {
            let mut accesses = FxHashSet::default();
            step.op.each_access_with_tables(&lowered.resources, |region, usage, effect| {
                lowered.resources[region.resource.index()].desc.each_range(
                    &region.subrange,
                    |range| {
                        accesses.insert(Access::new(region.resource, range, usage, effect));
                    },
                );
            });
            frame.add_pass(step.lane, accesses);
        }
        frame
    }
}

fn part(resource: &Resource, subrange: &Subrange) -> String {
    let wide = |range: &std::ops::Range<u32>| range.start.into()..range.end.into();
    match (subrange, resource.texture) {
        (Subrange::Texels { mips, layers, .. }, Some(shape)) => {
            subresources(wide(mips), shape.mips.into(), wide(layers), shape.layers().into())
        }
        (Subrange::Bytes(range), _) => resource.part(range),
        (Subrange::Texels { .. }, None) => unreachable!("a subrange is of its resource's kind"),
    }
}
