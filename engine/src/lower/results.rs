//! What a graph that runs on copies of its resources must keep to, and what has to be copied back.

use super::Lowering;
use super::coverage::Coverage;
use crate::Result;
use crate::error::fault;
use crate::ir::{Op, Source};
use crate::scene::{Scene, Subrange, Watcher};
use bevy_ecs::entity::{Entity, EntityHashSet};
use heddle_graph::ResourceId;

impl Lowering {
    /// Refuses what would reach beyond the copies, or find nothing in them.
    pub fn check_self_contained(&self, scene: &Scene) -> Result<()> {
        let (out, mut refusal) = (&self.out, None);
        for step in out.steps.iter().flatten() {
            let mut refuse = |error| refusal = refusal.take().or(Some((step.pass, error)));
            if matches!(&step.op, Op::Dispatch(call, _) if call.addresses.contains(&None)) {
                refuse(fault!(
                    Unsupported,
                    "it finds addresses in its data, and a job works on copies that lie elsewhere"
                ));
            }
            step.op.each_access(|region, _, _| {
                let resource = &out.resources[region.resource];
                if matches!(resource.source, Source::Structure(_))
                    && out.plan.writers(region.resource).next().is_none()
                {
                    let error = fault!(
                        Unsupported,
                        "a job has its own copy of {}, which starts empty",
                        scene.label(resource.entity)
                    );
                    refuse(error.help("give the graph a `Build` pass for it"));
                }
            });
        }
        refusal.map_or(Ok(()), |(pass, error)| {
            Err(error.in_pass(pass, scene.watch(pass, Watcher::NOBODY)?))
        })
    }

    /// The parts of lasting resources that a frame may change.
    pub fn written(&self) -> Vec<(Entity, Subrange)> {
        let (out, mut all) = (&self.out, Vec::new());
        let replaced = EntityHashSet::from_iter(
            self.moves().map(|[to, _]| to).chain(self.advancing_history()),
        );
        for (id, resource) in (0..).map(ResourceId).zip(out.resources.all()) {
            let (desc, entity) = (&resource.desc, resource.entity);
            if !matches!(
                resource.source,
                Source::Persistent | Source::Exported | Source::History { previous: false }
            ) {
                continue;
            }
            let mut written = Coverage::new(desc, replaced.contains(&entity));
            for step in
                out.plan.writers(id).map(|it| &out.step(it).op).filter(|it| !it.does_nothing())
            {
                step.each_access(|region, _, effect| {
                    if region.resource == id && effect.writes() {
                        desc.each_span(&region.subrange, |span| written.set(span, true));
                    }
                });
            }
            desc.each_span(&desc.whole(), |whole| {
                let spans = written.pieces(&whole).filter(|it| it.1);
                spans.for_each(|(span, _)| {
                    desc.each_subrange(span, |part| all.push((entity, part)))
                });
            });
        }
        all
    }
}
