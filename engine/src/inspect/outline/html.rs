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
    /// The inspector: one HTML page that shows the frame, and loads no other file.
    ///
    /// Time runs down the page, with a row for each wave. A wave is a set of passes that don't
    /// depend on each other.
    ///
    /// # The parts of the page
    ///
    /// - A **pass** is coloured by its kind. A *check* is work that Heddle adds, such as checking
    ///   the counts of an indirect dispatch or draw. Select a pass to see each pass that it must
    ///   follow or precede, with the hazard, the resource and the range. If it runs later than
    ///   those require, the page says why, and whose memory it waits for. For a dispatch, the page
    ///   also lists the passes that are fused into it, and says why the other passes that write
    ///   its inputs are not.
    /// - A **wave** shows its GPU time, and its lane, which says whether it is recorded directly
    ///   on Vulkan or through wgpu. Select a wave to see its barrier and the transients that are
    ///   live during it.
    /// - The **memory map** shows each transient's bytes from left to right, over the waves in
    ///   which it is live. Select a transient to highlight the passes that use it, and the
    ///   transients that have its memory at other times.
    /// - With nothing selected, the **side panel** lists the slowest passes, the resources, and
    ///   the passes that are culled, held back or off. Select a culled pass to see its readers and
    ///   why they don't run, or the pass that overwrites its result before anything reads it.
    ///
    /// # Searching and linking
    ///
    /// Press `/` to find a pass, group or resource by name. Enter selects the first match, and
    /// Escape clears the search and the selection.
    ///
    /// The selection and the search are stored in the page's address, so the Back button works. A
    /// link such as `#pass=blur` refers to the pass by name, and keeps working after the graph is
    /// edited. A link to a pass that has no name of its own identifies it by the resources that it
    /// uses.
    ///
    /// # Large graphs
    ///
    /// - A wave with many passes shrinks to tiles, shaded by GPU time, unless you untick that
    ///   option. Where a wave has several lines of tiles, or the graph has over 20,000 edges, only
    ///   the selection's edges are drawn.
    /// - If only waves were timed, the list of the slowest passes shows a wave's passes together.
    /// - Every transient is drawn wide enough to click. A map with many small transients is
    ///   therefore not to scale, and scrolls sideways.
    /// - A name that is cut short appears in full in its tooltip and in the side panel.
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
