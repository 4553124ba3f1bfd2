//! Seeded random frames: the checker accepts their plans, and rejects them once damaged.

use fastrand::Rng;
use heddle_graph::*;

fn random_frame(rng: &mut Rng) -> Workload {
    let mut workload = Workload::default();
    let resources = rng.u32(2..30);
    let places = rng.bool();
    for _ in 0..resources {
        let class = rng.u32(0..2);
        let resource = match rng.u8(0..4) {
            0 => Resource::pooled(class, 4096 << class),
            1 if places => Resource::placed(rng.u64(8..5000), 256 << rng.u8(0..4)),
            _ => Resource::buffer(rng.u64(8..5000)),
        };
        workload.add_resource(if rng.u8(0..4) > 0 { resource.transient() } else { resource });
    }
    let tracked_share = rng.f32();
    for position in 0..rng.u32(1..80) {
        let lane = if rng.f32() < tracked_share { Lane::Tracked } else { Lane::Raw };
        let accesses: Vec<_> = (0..rng.u8(1..4))
            .map(|_| {
                // A sliding window of resources, so that lifetimes end and memory is reused.
                let resource = ResourceId((position / 3 + rng.u32(0..4)) % resources);
                let start = rng.u64(0..8);
                let range = if rng.bool() { 0..8 } else { start..rng.u64(start + 1..=8) };
                let usage = rng.choice(Usage::ALL).unwrap();
                let effect = match usage {
                    Usage::ShaderWrite if start < 4 => Effect::Update,
                    Usage::ShaderWrite => Effect::Write,
                    Usage::CopyTarget => Effect::Overwrite,
                    _ => Effect::Read,
                };
                Access::new(resource, range, usage, effect)
            })
            .collect();
        let pass = workload.add_pass(lane, accesses);
        if rng.u8(0..8) == 0 {
            workload.keep(pass);
        }
    }
    workload
}

fn for_each_plan(mut test: impl FnMut(u64, &Workload, Plan)) {
    for seed in 0..1500 {
        let mut rng = Rng::with_seed(seed);
        let workload = random_frame(&mut rng);
        let options = Options {
            reorder: rng.u8(0..8) > 0,
            alias: rng.u8(0..8) > 0,
            budget: rng.bool().then(|| rng.u64(10_000..60_000)),
            max_block_bytes: rng.u64(5120..40_000),
            search: None,
        };
        match plan(&workload, &options) {
            Ok(plan) => {
                assert!(plan.memory.packed_bytes() <= options.budget.unwrap_or(u64::MAX));
                test(seed, &workload, plan);
            }
            Err(refusal) => {
                assert!(refusal.least > options.budget.unwrap(), "seed {seed}");
                assert!(
                    plan(&workload, &Options { budget: Some(refusal.least), ..options }).is_ok(),
                    "seed {seed}"
                );
            }
        }
    }
}

#[test]
fn every_plan_passes_the_checker() {
    for_each_plan(|seed, workload, plan| {
        assert_eq!(check(workload, &plan), Ok(()), "seed {seed}");
        assert!(plan.memory.lower_bound_bytes() <= plan.memory.packed_bytes(), "seed {seed}");
        let padding = plan.memory.claims.len() as u64 * 2048;
        assert!(
            plan.memory.packed_bytes() <= plan.memory.unaliased_bytes() + padding,
            "seed {seed}"
        );
    });
}

#[test]
fn overlapping_two_live_transients_is_rejected() {
    let mut tried = 0;
    for_each_plan(|seed, workload, mut plan| {
        let buffers: Vec<_> = (plan.memory.placements.iter().enumerate())
            .filter(|(id, _)| workload.resources()[*id].shape == Sharing::Buffer)
            .filter_map(|(id, at)| Some((id, at.clone()?)))
            .collect();
        let pair = buffers.windows(2).find(|pair| pair[0].1.waves.contains(pair[1].1.waves.end()));
        let Some(pair) = pair else { return };
        // In a block of their own, so that nothing else is wrong with the plan.
        let block = plan.memory.blocks.len() as u32;
        plan.memory.blocks.push(plan.memory.blocks[pair[0].1.block as usize]);
        for (id, _) in pair {
            let moved = plan.memory.placements[*id].as_mut().unwrap();
            (moved.block, moved.offset) = (block, 0);
            plan.memory.blocks[block as usize].bytes += moved.bytes;
        }
        assert!(matches!(check(workload, &plan), Err(Violation::Overlap(..))), "seed {seed}");
        tried += 1;
    });
    assert!(tried > 500, "only {tried} plans had two live buffers");
}

#[test]
fn dropping_the_last_pass_of_any_wave_is_rejected() {
    for_each_plan(|seed, workload, plan| {
        for wave in 0..plan.waves.len().min(4) {
            let mut broken = plan.clone();
            broken.waves[wave].passes.end -= 1;
            let verdict = check(workload, &broken);
            assert!(matches!(verdict, Err(Violation::NeededPassCulled(_))), "seed {seed}");
        }
    });
}

#[test]
fn the_explanation_has_exactly_the_hazards_of_each_byte() {
    use HazardKind::*;
    use std::collections::BTreeSet;
    for_each_plan(|seed, workload, plan| {
        let mut live = plan.order.clone();
        live.sort_unstable();
        let mut expected = BTreeSet::new();
        for resource in (0..workload.resources().len() as u32).map(ResourceId) {
            for byte in 0..8 {
                let (mut writer, mut readers) = (None, Vec::new());
                for &pass in &live {
                    let does = |reads: bool| {
                        workload.accesses(pass).iter().any(|it| {
                            it.resource == resource
                                && it.range.contains(&byte)
                                && (it.effect == Effect::Read) == reads
                        })
                    };
                    let follows = |kind| move |before| (before, pass, resource, byte, kind);
                    if does(true) {
                        expected.extend(writer.map(follows(ReadAfterWrite)));
                    }
                    if does(false) {
                        expected.extend(writer.replace(pass).map(follows(WriteAfterWrite)));
                        expected.extend(readers.drain(..).map(follows(WriteAfterRead)));
                    } else if does(true) {
                        readers.push(pass);
                    }
                }
            }
        }

        let wave = |pass| plan.waves.iter().position(|wave| plan.passes(wave).contains(&pass));
        let mut explained = BTreeSet::new();
        for it in explain(workload, &plan) {
            assert!(wave(it.before) < wave(it.after), "seed {seed}: {it:?}");
            for byte in it.range.clone() {
                let is_new = explained.insert((it.before, it.after, it.resource, byte, it.kind));
                assert!(is_new, "seed {seed}: {it:?}");
            }
        }
        assert_eq!(explained, expected, "seed {seed}");
    });
}
