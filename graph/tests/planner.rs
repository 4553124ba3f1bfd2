//! The planner's choices on frames small enough to work out by hand.

use heddle_graph::*;
use std::ops::Range;

const KIB: u64 = 1024;

fn read(resource: ResourceId, range: Range<u64>) -> Access {
    Access::new(resource, range, Usage::ShaderRead, Effect::Read)
}

fn write(resource: ResourceId, range: Range<u64>) -> Access {
    Access::new(resource, range, Usage::ShaderWrite, Effect::Write)
}

fn clear(resource: ResourceId, range: Range<u64>) -> Access {
    Access::new(resource, range, Usage::CopyTarget, Effect::Overwrite)
}

fn checked(workload: &Workload, options: Options) -> Plan {
    let plan = plan(workload, &options).unwrap();
    assert_eq!(check(workload, &plan), Ok(()));
    plan
}

fn waves(workload: &Workload) -> Vec<Vec<u32>> {
    let plan = checked(workload, Options::default());
    let ids = |wave| plan.passes(wave).iter().map(|pass| pass.0).collect();
    plan.waves.iter().map(ids).collect()
}

fn chains(lane: Lane, count: usize, steps: usize, link: Resource) -> Workload {
    let mut workload = Workload::default();
    for _ in 0..count {
        let lasting = Resource::buffer(link.bytes);
        let mut source = workload.add_resource(lasting);
        for step in 1..=steps {
            let target =
                workload.add_resource(if step < steps { link.transient() } else { lasting });
            workload.add_pass(lane, [read(source, 0..1), write(target, 0..1)]);
            source = target;
        }
    }
    workload
}

#[test]
fn only_overlapping_ranges_are_ordered() {
    let mut workload = Workload::default();
    let [data, out] = [(); 2].map(|()| workload.add_resource(Resource::buffer(KIB)));
    workload.add_pass(Lane::Raw, [write(data, 0..512)]);
    workload.add_pass(Lane::Raw, [write(data, 512..KIB)]);
    workload.add_pass(Lane::Raw, [read(data, 511..513), write(out, 0..4)]);
    workload.add_pass(Lane::Raw, [read(data, 0..KIB), write(out, 4..8)]);
    workload.add_pass(Lane::Raw, [write(data, 1000..1004)]);
    assert_eq!(waves(&workload), [vec![0, 1], vec![2, 3], vec![4]]);
}

#[test]
fn a_write_is_culled_only_when_unread_or_wholly_covered() {
    let mut workload = Workload::default();
    let out = workload.add_resource(Resource::buffer(KIB));
    let unread = workload.add_resource(Resource::buffer(KIB).transient());
    workload.add_pass(Lane::Raw, [write(unread, 0..KIB)]);
    workload.add_pass(Lane::Raw, [write(out, 0..512)]);
    workload.add_pass(Lane::Raw, [write(out, 512..KIB)]);
    workload.add_pass(Lane::Raw, [clear(out, 0..1000)]);
    workload.add_pass(Lane::Raw, [write(out, 0..KIB)]);
    assert_eq!(waves(&workload), [[2], [3], [4]]);
}

#[test]
fn an_order_that_ran_through_a_culled_pass_survives() {
    let mut workload = Workload::default();
    let [counter, out] = [(); 2].map(|()| workload.add_resource(Resource::buffer(4)));
    workload.add_pass(Lane::Raw, [read(counter, 0..4), write(out, 0..4)]);
    workload.add_pass(Lane::Raw, [write(counter, 0..4)]);
    workload.add_pass(Lane::Raw, [clear(counter, 0..4)]);
    assert_eq!(waves(&workload), [[0], [2]]);
}

#[test]
fn chains_share_waves_and_two_links_of_memory_each() {
    for link in [
        Resource::buffer(16 * KIB),
        Resource::pooled(0, 16 * KIB),
        Resource::placed(16 * KIB, 4 * KIB),
    ] {
        for lane in [Lane::Raw, Lane::Tracked] {
            let plan = checked(&chains(lane, 20, 10, link), Options::default());
            assert_eq!(plan.waves.len(), 10);
            assert_eq!(plan.memory.unaliased_bytes(), 20 * 9 * 16 * KIB);
            assert_eq!(plan.memory.packed_bytes(), 20 * 2 * 16 * KIB);
            assert_eq!(plan.memory.lower_bound_bytes(), 20 * 2 * 16 * KIB);
        }
    }
}

#[test]
fn writers_in_one_tracked_wave_get_blocks_of_their_own() {
    let blocks = |lane| {
        checked(&chains(lane, 5, 4, Resource::buffer(KIB)), Options::default()).memory.blocks.len()
    };
    assert_eq!((blocks(Lane::Raw), blocks(Lane::Tracked)), (1, 10));
}

#[test]
fn switches_turn_off_reordering_and_aliasing() {
    let workload = chains(Lane::Raw, 3, 5, Resource::buffer(KIB));
    let plan = checked(&workload, Options { reorder: false, alias: false, ..Options::default() });
    assert_eq!(plan.order, workload.passes().collect::<Vec<_>>());
    assert_eq!(plan.waves.len(), 15);
    assert_eq!(plan.memory.packed_bytes(), 12 * KIB);
}

#[test]
fn a_producer_waits_until_just_before_its_consumer() {
    let mut workload = Workload::default();
    let out = workload.add_resource(Resource::buffer(4));
    let late = workload.add_resource(Resource::buffer(KIB).transient());
    workload.add_pass(Lane::Raw, [clear(late, 0..KIB)]);
    workload.add_pass(Lane::Raw, [write(out, 0..4)]);
    workload.add_pass(Lane::Raw, [write(out, 0..4)]);
    workload.add_pass(Lane::Raw, [read(late, 0..KIB), write(out, 0..4)]);
    assert_eq!(waves(&workload), [vec![1], vec![0, 2], vec![3]]);
}

#[test]
fn lanes_change_as_seldom_as_dependencies_allow() {
    let mut workload = Workload::default();
    for _ in 0..3 {
        let data = workload.add_resource(Resource::buffer(4));
        workload.add_pass(Lane::Raw, [write(data, 0..4)]);
        let readback = workload.add_pass(Lane::Tracked, [read(data, 0..4)]);
        workload.keep(readback);
    }
    assert_eq!(waves(&workload), [[0, 2, 4], [1, 3, 5]]);
}

#[test]
fn the_default_budget_narrows_waves_of_large_transients() {
    let plan = checked(&chains(Lane::Raw, 30, 4, Resource::buffer(32 << 20)), Options::default());
    assert!(plan.memory.lower_bound_bytes() <= (64 + 128) << 20);
    assert!(plan.waves.len() < 60, "{} waves", plan.waves.len());
}

#[test]
fn a_budget_is_met_or_refused_with_the_least_found() {
    let workload = chains(Lane::Raw, 8, 4, Resource::buffer(KIB));
    let within = |budget| Options { budget: Some(budget), ..Options::default() };
    for budget in (2..=16).map(|links| links * KIB) {
        assert!(checked(&workload, within(budget)).memory.packed_bytes() <= budget);
    }
    let refusal = plan(&workload, &within(2 * KIB - 1)).unwrap_err();
    assert_eq!(refusal.least, 2 * KIB);
    assert_eq!(refusal.live_at_peak, [ResourceId(1), ResourceId(2)]);
}

#[test]
fn the_checker_rejects_every_removed_or_narrowed_barrier() {
    let workload = chains(Lane::Raw, 3, 6, Resource::buffer(KIB));
    let plan = checked(&workload, Options::default());
    let narrow = Barrier { before: Usage::ShaderWrite.into(), after: Usage::Indirect.into() };
    for wave in 1..plan.waves.len() {
        for barrier in [None, Some(narrow)] {
            let mut broken = plan.clone();
            broken.waves[wave].barrier = barrier;
            assert!(matches!(check(&workload, &broken), Err(Violation::Unordered { .. })));
        }
    }
}

#[test]
fn the_checker_rejects_memory_reused_without_a_barrier() {
    let workload = chains(Lane::Raw, 2, 2, Resource::buffer(KIB));
    let mut plan = checked(&workload, Options { reorder: false, ..Options::default() });
    plan.waves[2].barrier = None;
    let (earlier, later) = (ResourceId(1), ResourceId(4));
    assert_eq!(check(&workload, &plan), Err(Violation::UnorderedReuse { earlier, later }));
}

#[test]
fn the_checker_rejects_a_block_that_wgpu_would_refuse() {
    let workload = chains(Lane::Tracked, 1, 3, Resource::buffer(KIB));
    let mut plan = checked(&workload, Options::default());
    plan.memory.blocks[0].bytes = 2 * KIB;
    let second = plan.memory.placements[2].as_mut().unwrap();
    (second.block, second.offset) = (0, KIB);
    assert_eq!(check(&workload, &plan), Err(Violation::BlockConflict(StepId(1))));
}

/// Each pass draws into a texture of the next size, from the one before.
fn post_chain(sizes: &[u64]) -> Workload {
    let mut workload = Workload::default();
    let textures =
        sizes.iter().map(|&size| Resource::placed(size, KIB)).chain([Resource::buffer(1)]);
    textures.fold(None, |source, texture| {
        let target = workload.add_resource(texture);
        workload.add_pass(
            Lane::Tracked,
            source.map(|it| read(it, 0..1)).into_iter().chain([write(target, 0..1)]),
        );
        Some(target)
    });
    workload
}

#[test]
fn textures_of_any_size_and_buffers_take_turns_in_one_block() {
    let mut workload = post_chain(&[8 * KIB, 2 * KIB, 3 * KIB, 7 * KIB]);
    let (scratch, out) =
        (workload.add_resource(Resource::buffer(10 * KIB).transient()), ResourceId(4));
    workload.add_pass(Lane::Raw, [read(out, 0..1), write(scratch, 0..1)]);
    workload.add_pass(Lane::Raw, [read(scratch, 0..1), write(out, 0..1)]);
    let memory = checked(&workload, Options::default()).memory;
    assert_eq!((memory.blocks.len(), memory.packed_bytes()), (1, 10 * KIB));
}

#[test]
fn tracked_waves_are_cut_only_where_memory_changes_hands() {
    let workload = post_chain(&[KIB; 4]);
    let claims = |alias| {
        let plan = checked(&workload, Options { alias, ..Options::default() });
        plan.memory.claims.iter().map(|claim| claim.wave).collect::<Vec<_>>()
    };
    assert_eq!((claims(true), claims(false)), (vec![0, 0, 2, 3], vec![0; 4]));
}

#[test]
fn the_checker_rejects_a_claim_that_is_early_late_or_missing() {
    let workload = post_chain(&[KIB; 3]);
    let plan = checked(&workload, Options::default());
    let verdict = |wave: Option<u32>| {
        let mut broken = plan.clone();
        let claim = broken.memory.claims.pop().unwrap();
        broken.memory.claims.extend(wave.map(|wave| Claim { wave, ..claim }));
        check(&workload, &broken)
    };
    let [first, last] = [ResourceId(0), ResourceId(2)];
    assert_eq!(verdict(Some(1)), Err(Violation::Overlap(first, last)));
    assert_eq!(
        [verdict(Some(3)), verdict(None)],
        [(); 2].map(|()| Err(Violation::Unclaimed(last)))
    );
}
