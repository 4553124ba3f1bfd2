//! An outline as one page. Names reach it only as JSON, which its script puts in text nodes.

use super::json::{Json, array, object};
use super::text::{kind, lane};
use super::{Absent, Kind, Outline, Resource, Step};
use heddle_graph::{Effect, Placement};
use std::time::Duration;

const SCRIPT: &str = concat!(
    include_str!("page/model.js"),
    include_str!("page/address.js"),
    include_str!("page/reasons.js"),
    include_str!("page/graph.js"),
    include_str!("page/memory.js"),
    include_str!("page/details.js"),
    include_str!("page/main.js"),
);

impl Outline {
    /// The inspector: a page that needs nothing else, with the graph by waves, the reasons for each
    /// edge, what doesn't run, the transients' memory over time, and GPU times where known.
    pub fn html(&self) -> String {
        format!(
            include_str!("page/page.html"),
            style = include_str!("page/page.css"),
            data = self.json().0,
            script = SCRIPT
        )
    }

    fn json(&self) -> Json {
        let (plan, memory) = (&self.plan, &self.plan.memory);
        // The page has only the steps that run, in that order.
        let mut positions = vec![0; self.steps.len()];
        plan.order
            .iter()
            .enumerate()
            .for_each(|(position, step)| positions[step.index()] = position);
        let waves = plan.waves.iter().zip(&self.wave_times).map(|(wave, &time)| {
            object! {
                "lane": lane(wave.lane),
                "barrier": wave.barrier.map(|it| format!("{} → {}", it.before, it.after)),
                "time": nanoseconds(time),
                "steps": Json::from_iter(plan.passes(wave).iter().map(|&it| step(self.step(it)))),
            }
        });
        let reasons = self.dependencies().into_iter().map(|it| {
            let (before, after) = (positions[it.before.index()], positions[it.after.index()]);
            let part = self.resources[it.resource.index()].part(&it.range);
            array![before, after, it.kind as u32, it.resource.0, part]
        });
        let resources = self.resources.iter().zip(&memory.placements);
        let blocks =
            memory.blocks.iter().map(|it| object! { "kind": kind(it.shape), "bytes": it.bytes });
        object! {
            "graph": &self.graph,
            "device": &self.device,
            "passes": self.passes,
            "waves": Json::from_iter(waves),
            "reasons": Json::from_iter(reasons),
            "resources": Json::from_iter(resources.map(|(it, at)| resource(it, at.as_ref()))),
            "blocks": Json::from_iter(blocks),
            "culled": Json::from_iter(self.culled.iter().map(absent)),
            "heldBack": Json::from_iter(self.held_back.iter().map(absent)),
            "off": Json::from_iter(self.off.iter().map(absent)),
            "packedBytes": memory.packed_bytes(),
            "unaliasedBytes": memory.unaliased_bytes(),
            "lowerBoundBytes": memory.lower_bound_bytes(),
        }
    }
}

fn verb(effect: Effect) -> &'static str {
    match effect {
        Effect::Read => "reads",
        Effect::Write => "writes",
        Effect::Update => "updates",
        Effect::Overwrite => "replaces",
    }
}

fn absent(absent: &Absent) -> Json {
    let uses = absent.uses.iter().map(|&(resource, effect, is_whole)| {
        array![resource, verb(effect), "", if is_whole { "" } else { "part" }]
    });
    object! {
        "name": &absent.pass.title,
        "id": absent.pass.entity.to_string(),
        "groups": Json::from_iter(&absent.groups),
        "order": absent.order,
        "reason": &absent.reason,
        "uses": Json::from_iter(uses),
    }
}

fn step(step: &Step) -> Json {
    let uses = step
        .uses
        .iter()
        .map(|it| array![it.resource, verb(it.effect), it.usage.to_string(), &it.part]);
    object! {
        "name": &step.pass.title,
        "id": step.pass.entity.to_string(),
        "groups": Json::from_iter(&step.groups),
        "conditions": &step.conditions,
        "order": step.order,
        "kind": match step.kind {
            Kind::Dispatch => "dispatch",
            Kind::Check => "check",
            Kind::Render => "render",
            Kind::Transfer => "transfer",
            Kind::Host => "host",
            Kind::Idle => "idle",
        },
        "work": &step.work,
        "draws": Json::from_iter(&step.draws),
        "fused": Json::from_iter(step.fused.iter().map(|it| &it.title)),
        "apart": Json::from_iter(step.apart.iter().map(|(writer, why)| array![&writer.title, why])),
        "uses": Json::from_iter(uses),
        "time": nanoseconds(step.time),
    }
}

fn resource(resource: &Resource, at: Option<&Placement>) -> Json {
    let format = resource.texture.map(|shape| {
        let wgpu::Extent3d { width, height, depth_or_array_layers: depth } = shape.size;
        let mut text = format!("{:?}, {width}×{height}", shape.format);
        text.extend((depth > 1).then(|| format!("×{depth}")));
        text.extend((shape.mips > 1).then(|| format!(", {} mips", shape.mips)));
        text.extend((shape.samples > 1).then(|| format!(", {} samples", shape.samples)));
        text
    });
    object! {
        "name": &resource.name.title,
        "id": resource.name.entity.to_string(),
        "lifetime": resource.lifetime,
        "bytes": resource.bytes,
        "format": format,
        "at": at.map(|at| object! {
            "block": at.block,
            "offset": at.offset,
            "bytes": at.bytes,
            "first": *at.waves.start(),
            "last": *at.waves.end(),
        }),
    }
}

fn nanoseconds(time: Option<Duration>) -> Option<u128> {
    time.map(|time| time.as_nanos())
}
