//! A live plan under edits: the checker proves every repair, and repairs cost what they touch.

use fastrand::Rng;
use heddle_graph::*;

/// A live plan, and its steps in program order.
struct Edited {
    order: Order,
    plan: LivePlan,
    steps: Vec<StepHandle>,
    /// Steps that were removed, and may come back.
    removed: Vec<Step>,
    names: u64,
}

impl Edited {
    fn new(options: Options) -> Self {
        let (order, steps, removed, names) = Default::default();
        Edited { order, plan: LivePlan::new(options), steps, removed, names }
    }

    fn insert(&mut self, index: usize, mut step: Step) {
        let before = index.checked_sub(1).map(|it| self.plan.step(self.steps[it]).position);
        step.position = self.order.insert_after(before.unwrap_or(Position::START));
        self.steps.insert(index, self.plan.insert(&self.order, step));
    }

    fn add(&mut self, index: usize, lane: Lane, is_kept: bool, accesses: Accesses) {
        self.names += 1;
        let (position, name) = (Position::START, self.names);
        self.insert(index, Step { position, rank: 0, name, lane, is_kept, accesses });
    }

    fn remove(&mut self, index: usize) -> Step {
        let handle = self.steps.remove(index);
        let step = self.plan.step(handle).clone();
        self.plan.remove(&self.order, handle);
        self.order.remove(step.position);
        step
    }

    /// Updates, and compares with the checker and with the full planner.
    fn prove(&mut self, options: &Options, seed: u64) -> Option<Repairs> {
        let repairs = self.plan.update(&self.order).ok()?;
        let Snapshot { workload, plan: repaired, handles } = self.plan.snapshot(&self.order);
        assert_eq!(handles, self.steps, "seed {seed}");
        assert_eq!(check(&workload, &repaired), Ok(()), "seed {seed}");
        let fresh = plan(&workload, &Options { budget: None, ..*options }).unwrap();
        let [mut live, mut wanted] = [repaired.order.clone(), fresh.order];
        live.sort();
        wanted.sort();
        assert_eq!(live, wanted, "seed {seed}");
        assert_eq!(self.plan.culled().count() + live.len(), handles.len(), "seed {seed}");
        let memory = &repaired.memory;
        let bytes = [memory.packed_bytes(), memory.unaliased_bytes(), memory.lower_bound_bytes()];
        assert_eq!(self.plan.bytes(), bytes, "seed {seed}");
        assert_eq!(self.plan.wave_count(), repaired.waves.len(), "seed {seed}");
        assert!(bytes[0] <= options.budget.unwrap_or(u64::MAX), "seed {seed}");
        Some(repairs)
    }
}

fn random_resource(rng: &mut Rng) -> Resource {
    let class = rng.u32(0..2);
    let resource = match rng.u8(0..5) {
        0 => Resource::pooled(class, 4096 << class),
        1 => Resource::placed(rng.u64(8..5000), 256 << rng.u8(0..4)),
        _ => Resource::buffer(rng.u64(8..5000)),
    };
    if rng.u8(0..4) > 0 { resource.transient() } else { Resource::buffer(0) }
}

fn random_accesses(rng: &mut Rng, near: u32, resources: u32) -> Accesses {
    let access = |_| {
        let resource = ResourceId((near + rng.u32(0..4)) % resources);
        let start = rng.u64(0..8);
        let range = if rng.bool() { 0..8 } else { start..rng.u64(start + 1..=8) };
        let usage = [Usage::ShaderWrite, Usage::CopyTarget, rng.choice(Usage::ALL).unwrap()];
        let usage = rng.choice(usage).unwrap();
        let effect = match usage {
            Usage::ShaderWrite if start < 4 => Effect::Update,
            Usage::ShaderWrite => Effect::Write,
            Usage::CopyTarget => Effect::Overwrite,
            _ => Effect::Read,
        };
        Access::new(resource, range, usage, effect)
    };
    (0..1 + near % 3).map(access).collect()
}

fn random_edit(edited: &mut Edited, rng: &mut Rng, resources: u32, tracked_share: f32) {
    let index = rng.usize(0..=edited.steps.len());
    match rng.u8(0..11) {
        8.. if let Some(&step) = edited.steps.get(index) => {
            let accesses = &edited.plan.step(step).accesses;
            let is_read = |it: &Access| it.effect == Effect::Read;
            match accesses.iter().position(is_read).filter(|_| rng.bool()) {
                Some(read) => edited.plan.swap_remove_read(&edited.order, step, read),
                None => {
                    let near = random_accesses(rng, index as u32 / 3, resources).remove(0);
                    let read = Access { usage: Usage::Vertex, effect: Effect::Read, ..near };
                    edited.plan.push_read(&edited.order, step, read);
                }
            }
        }
        0..3 if index < edited.steps.len() => {
            let step = edited.remove(index);
            edited.removed.push(step);
        }
        3..5 if let Some(step) = edited.removed.pop() => edited.insert(index, step),
        5 => {
            let id = ResourceId(rng.u32(0..resources));
            let uses_it = |step: &Step| step.accesses.iter().any(|it| it.resource == id);
            let users = (0..edited.steps.len()).rev();
            let users: Vec<_> =
                users.filter(|&it| uses_it(edited.plan.step(edited.steps[it]))).collect();
            let users: Vec<_> = users.into_iter().map(|it| (it, edited.remove(it))).collect();
            edited.plan.set_resource(id, random_resource(rng));
            users.into_iter().rev().for_each(|(index, step)| edited.insert(index, step));
        }
        _ => {
            let lane = if rng.f32() < tracked_share { Lane::Tracked } else { Lane::Raw };
            let accesses = random_accesses(rng, index as u32 / 3, resources);
            edited.add(index, lane, rng.u8(0..8) == 0, accesses);
        }
    }
}

#[test]
fn every_repair_passes_the_checker_and_culls_as_a_full_plan_does() {
    let (mut repaired, mut accepted) = (0, 0);
    for seed in 0..120 {
        let mut rng = Rng::with_seed(seed);
        let budget = (seed % 8 == 0).then(|| rng.u64(20_000..200_000));
        let options =
            Options { budget, max_block_bytes: rng.u64(5120..40_000), ..Options::default() };
        let (mut edited, tracked_share) = (Edited::new(options), rng.f32() * 1.5 - 0.25);
        // Only a plan of many steps is repaired at any price.
        let (len, resources) = if seed % 2 == 0 { (300, rng.u32(20..120)) } else { (30, 12) };
        (0..resources)
            .for_each(|id| edited.plan.set_resource(ResourceId(id), random_resource(&mut rng)));
        while edited.steps.len() < len {
            let lane = if rng.f32() < tracked_share { Lane::Tracked } else { Lane::Raw };
            let accesses = random_accesses(&mut rng, edited.steps.len() as u32 / 3, resources);
            edited.add(edited.steps.len(), lane, rng.u8(0..8) == 0, accesses);
        }
        let mut draft = None;
        for round in 0..30 {
            let Some(repairs) = edited.prove(&options, seed) else {
                edited.remove(0);
                continue;
            };
            repaired += usize::from(!repairs.is_new);
            if round % 10 == 4 {
                draft = Some(edited.plan.draft(&edited.order));
            } else if let Some(mut draft) = draft.take_if(|_| round % 10 == 8) {
                draft.plan();
                edited.plan.accept(&edited.order, draft);
                accepted += usize::from(edited.prove(&options, seed).is_some_and(|it| it.is_new));
            }
            (0..rng.u8(1..5))
                .for_each(|_| random_edit(&mut edited, &mut rng, resources, tracked_share));
        }
    }
    assert!(repaired > 2000 && accepted > 50, "{repaired} repaired, {accepted} accepted");
}

#[test]
fn repairs_list_every_step_and_transient_that_they_move() {
    for seed in 0..30 {
        let (mut rng, options) = (Rng::with_seed(seed), Options::default());
        let mut edited = Edited::new(options);
        (0..40).for_each(|id| edited.plan.set_resource(ResourceId(id), random_resource(&mut rng)));
        while edited.steps.len() < 280 {
            let accesses = random_accesses(&mut rng, edited.steps.len() as u32 / 7, 40);
            edited.add(
                edited.steps.len(),
                [Lane::Raw, Lane::Tracked][rng.usize(0..2)],
                true,
                accesses,
            );
        }
        edited.plan.update(&edited.order).unwrap();
        for _ in 0..20 {
            let plan = &edited.plan;
            let waves: Vec<_> = edited.steps.iter().map(|&it| (it, plan.wave_of(it))).collect();
            let places: Vec<_> = (0..40).map(|id| plan.place_of(ResourceId(id))).collect();
            let last_users = |edited: &Edited| {
                Vec::from_iter(
                    (0..40).map(|id| edited.plan.last_user(&edited.order, ResourceId(id))),
                )
            };
            let users_before = last_users(&edited);
            let outline = |plan: &LivePlan| {
                let waves = plan.waves().map(|it| (it.time, it.lane, it.barrier));
                (Vec::from_iter(waves), Vec::from_iter(plan.claims()))
            };
            let (before, blocks) =
                (outline(plan), plan.blocks().iter().map(|it| it.bytes).sum::<u64>());
            random_edit(&mut edited, &mut rng, 40, 0.5);
            let (repairs, plan) = (edited.plan.update(&edited.order).unwrap(), &edited.plan);
            if repairs.is_new {
                continue;
            }
            assert!(
                waves
                    .iter()
                    .all(|&(it, wave)| plan.wave_of(it) == wave || repairs.steps.contains(&it))
            );
            for (id, place) in (0..).map(ResourceId).zip(places) {
                assert!(
                    plan.place_of(id) == place || repairs.resources.contains(&id),
                    "seed {seed}"
                );
            }
            for (id, (old, new)) in
                (0..).map(ResourceId).zip(users_before.iter().zip(last_users(&edited)))
            {
                let is_transient = plan.place_of(id).is_some();
                assert!(*old == new || !is_transient || repairs.used.contains(&id), "seed {seed}");
            }
            assert!(repairs.waves || outline(plan) == before, "seed {seed}");
            assert!(repairs.blocks || plan.bytes()[0] == blocks, "seed {seed}");
        }
    }
}

/// Adds a chain of steps from a shared input, through transients, to a result of its own.
fn add_chain(edited: &mut Edited, rng: &mut Rng, first_id: u32, len: u32) {
    let (mut source, bytes) = (ResourceId(0), rng.u64(16_000..64_000));
    for step in 0..len {
        let (target, buffer) = (ResourceId(first_id + step), Resource::buffer(bytes));
        edited.plan.set_resource(target, if step + 1 < len { buffer.transient() } else { buffer });
        let read = Access::new(source, 0..bytes, Usage::ShaderRead, Effect::Read);
        let write = Access::new(target, 0..bytes, Usage::ShaderWrite, Effect::Write);
        edited.add(edited.steps.len(), Lane::Raw, false, [read, write].into_iter().collect());
        source = target;
    }
}

#[test]
fn replacing_a_chain_plans_only_its_steps_and_stays_near_a_full_plan() {
    for (chains, len) in [(200, 3), (40, 12)] {
        let (mut rng, options) = (Rng::with_seed(1), Options::default());
        let mut edited = Edited::new(options);
        edited.plan.set_resource(ResourceId(0), Resource::buffer(0));
        (0..chains).for_each(|chain| add_chain(&mut edited, &mut rng, 1 + chain * len, len));
        edited.plan.update(&edited.order).unwrap();
        for _ in 0..600 {
            let (victim, (_, planned)) = (rng.u32(0..chains) * len, edited.plan.totals());
            let steps: Vec<_> = (0..len).map(|_| edited.remove(victim as usize)).collect();
            add_chain(&mut edited, &mut rng, steps[0].accesses[1].resource.0, len);
            assert!(!edited.plan.update(&edited.order).unwrap().is_new);
            assert_eq!(edited.plan.totals().1, planned + u64::from(len));
            if edited.plan.is_wasteful() {
                let mut draft = edited.plan.draft(&edited.order);
                draft.plan();
                edited.plan.accept(&edited.order, draft);
                edited.plan.update(&edited.order).unwrap();
            }
            let [packed, _, lower_bound] = edited.plan.bytes();
            assert!(packed <= lower_bound * 6 / 5, "{packed} against {lower_bound}");
            assert_eq!(edited.plan.wave_count(), len as usize);
        }
        let (plans, _) = edited.plan.totals();
        assert!(plans <= if len == 3 { 6 } else { 200 }, "{plans} full plans for chains of {len}");
    }
}

#[test]
fn large_transients_that_come_one_by_one_share_memory_as_in_a_full_plan() {
    let mut edited = Edited::new(Options::default());
    edited.plan.set_resource(ResourceId(0), Resource::buffer(0));
    // Enough steps that a full plan is never made just because it is cheap.
    (0..100).for_each(|chain| add_chain(&mut edited, &mut Rng::with_seed(1), 1 + chain * 3, 3));
    edited.plan.update(&edited.order).unwrap();
    for job in 0..60 {
        let (scratch, bytes) = (ResourceId(301 + job), 32 << 20);
        edited.plan.set_resource(scratch, Resource::buffer(bytes).transient());
        for (usage, effect) in
            [(Usage::ShaderWrite, Effect::Write), (Usage::ShaderRead, Effect::Read)]
        {
            let accesses = [Access::new(scratch, 0..bytes, usage, effect)].into_iter().collect();
            edited.add(edited.steps.len(), Lane::Raw, true, accesses);
        }
        edited.plan.update(&edited.order).unwrap();
        let workload = edited.plan.snapshot(&edited.order).workload;
        let fresh = plan(&workload, &Options::default()).unwrap().memory.packed_bytes();
        let [packed, ..] = edited.plan.bytes();
        assert!(packed <= fresh * 3 / 2 + (64 << 20), "{packed} against {fresh} with {job} jobs");
    }
}
