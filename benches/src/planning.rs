//! The planner alone, on one core.

use crate::measure::{Bench, Contender, entry};
use crate::results::Bound::AtMost;
use anyhow::Result;
use heddle_graph::*;

pub fn run(bench: &mut Bench) -> Result<()> {
    type Make = fn(usize, Lane) -> Workload;
    let kinds: [(&str, Make, Lane); 4] = [
        ("chains", chains, Lane::Raw),
        ("chains for wgpu", chains, Lane::Tracked),
        ("tangle", tangle, Lane::Raw),
        ("tangle for wgpu", tangle, Lane::Tracked),
    ];
    for (name, make, lane) in kinds {
        let sized = |passes| entry(format!("heddle, {passes} passes"), Planner(make(passes, lane)));
        let figures =
            bench.compare(&format!("planning {name}"), 1, vec![sized(10_000), sized(100_000)])?;
        let (small, large) = (figures[0].cpu_us, figures[1].cpu_us);
        bench.results.target(
            format!("planning {name}: ms for 10,000 passes"),
            small / 1e3,
            AtMost(10.0),
        );
        bench.results.target(
            format!("planning {name}: 100,000 passes over 10,000"),
            large / small,
            AtMost(15.0),
        );
    }
    Ok(())
}

struct Planner(Workload);

impl Contender for Planner {
    fn frame(&mut self) -> Result<()> {
        std::hint::black_box(plan(&self.0, &Options::default())?);
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        Ok(())
    }

    fn check(&mut self) -> Result<()> {
        Ok(check(&self.0, &plan(&self.0, &Options::default())?)?)
    }
}

fn read(workload: &Workload, resource: ResourceId) -> Access {
    Access::new(resource, 0..workload.resource(resource).bytes, Usage::ShaderRead, Effect::Read)
}

fn write(resource: ResourceId, bytes: u64) -> Access {
    Access::new(resource, 0..bytes, Usage::ShaderWrite, Effect::Write)
}

/// Chains of 100 steps, each link its own transient.
fn chains(passes: usize, lane: Lane) -> Workload {
    let (mut workload, link) = (Workload::default(), Resource::buffer(16 << 10));
    for _ in 0..passes / 100 {
        (1..=100).fold(workload.add_resource(link), |source, step| {
            let target = workload.add_resource(if step < 100 { link.transient() } else { link });
            workload.add_pass(lane, [read(&workload, source), write(target, link.bytes)]);
            target
        });
    }
    workload
}

/// Each pass reads two of the last 200 results, and writes one of 256 bytes to 1 MiB. One result
/// in five leaves the frame, and what doesn't lead to one is culled.
fn tangle(passes: usize, lane: Lane) -> Workload {
    let (mut workload, mut rng) = (Workload::default(), fastrand::Rng::with_seed(1));
    workload.add_resource(Resource::buffer(256));
    for made in 1..=passes as u32 {
        let [first, second] =
            [(); 2].map(|()| read(&workload, ResourceId(rng.u32(made.saturating_sub(200)..made))));
        let result = Resource::buffer((256.0 * 4096f64.powf(rng.f64())) as u64);
        let target =
            workload.add_resource(if rng.u8(0..5) == 0 { result } else { result.transient() });
        workload.add_pass(lane, [first, second, write(target, result.bytes)]);
    }
    workload
}
