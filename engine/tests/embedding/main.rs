//! A host that mixes its own compute passes, draws and copies with Heddle's, on shared resources.
//!
//! Seeded random steps go before, in and after each frame, and a model on the CPU follows them.

mod host;

use fastrand::Rng;
use heddle::*;
use host::Host;

const SHADER: &str = include_str!("steps.wgsl");
const SIDE: u32 = 16;
const LEN: usize = (SIDE * SIDE) as usize;
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::R32Uint;
const POINTS: wgpu::PrimitiveTopology = wgpu::PrimitiveTopology::PointList;

const SEEDS: u64 = 4;
/// Enough for a raw run to be recorded whole, and then replayed.
const FRAMES: u32 = 24;

/// Resources are numbered, with buffers even and textures odd. Imports come first, then exports.
const IMPORTS: usize = 4;
const SHARED: usize = 8;
const RESOURCES: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Dispatch,
    Draw,
    Copy,
}

#[derive(Clone, Copy, Debug)]
struct Step {
    kind: Kind,
    from: usize,
    to: usize,
}

fn is_texture(resource: usize) -> bool {
    resource % 2 == 1
}

impl Step {
    fn random(rng: &mut Rng, among: std::ops::Range<usize>) -> Step {
        loop {
            let (from, to) = (rng.usize(among.clone()), rng.usize(among.clone()));
            let (kind, is_possible) = match rng.u8(..4) {
                0 => (Kind::Draw, is_texture(to)),
                1 => (Kind::Copy, is_texture(from) == is_texture(to)),
                _ => (Kind::Dispatch, true),
            };
            if is_possible && from != to {
                return Step { kind, from, to };
            }
        }
    }

    fn entry(self) -> &'static str {
        match (self.kind, is_texture(self.from), is_texture(self.to)) {
            (Kind::Draw, false, _) => "from_vertices",
            (Kind::Draw, true, _) => "from_texels",
            (_, false, false) => "buffer_to_buffer",
            (_, false, true) => "buffer_to_texture",
            (_, true, false) => "texture_to_buffer",
            (_, true, true) => "texture_to_texture",
        }
    }

    fn model(self, values: &mut [Vec<u32>]) {
        let (factor, term) = if self.kind == Kind::Copy { (1, 0) } else { (3, 1) };
        let next = |value: &u32| value.wrapping_mul(factor).wrapping_add(term);
        values[self.to] = values[self.from].iter().map(next).collect();
    }

    fn spawn(self, engine: &mut Engine, graph: Entity, shader: Entity, resources: &[Entity]) {
        let (from, to) = (resources[self.from], resources[self.to]);
        let source = if is_texture(self.from) { "from_texture" } else { "from_buffer" };
        let target = if is_texture(self.to) { "to_texture" } else { "to_buffer" };
        let mut pass = engine.world().spawn(PassOf(graph));
        match self.kind {
            Kind::Copy => pass.insert(CopyPass::new(from, to)),
            Kind::Dispatch => pass.insert(
                Dispatch::new(shader).entry(self.entry()).bind(source, from).bind(target, to),
            ),
            Kind::Draw => {
                let primitive = wgpu::PrimitiveState { topology: POINTS, ..Default::default() };
                let draw = Draw::new(shader).vertex_entry(self.entry()).primitive(primitive);
                let draw = match is_texture(self.from) {
                    true => draw.bind(source, from),
                    false => draw.vertices(
                        Vertices::new(from).attribute("value", wgpu::VertexFormat::Uint32),
                    ),
                };
                pass.insert((RenderPass::new().color(to), passes![draw.range(0..LEN as u32)]))
            }
        };
    }
}

fn declare(engine: &mut Engine, resource: usize) -> Entity {
    let (buffer, texture) = (Buffer::of::<u32>(LEN), Texture::new(FORMAT, SIDE, SIDE));
    match (resource, is_texture(resource)) {
        (..IMPORTS, _) => engine.spawn(Import),
        (..SHARED, false) => engine.spawn(buffer.exported()),
        (..SHARED, true) => engine.spawn(texture.exported()),
        (_, false) => engine.spawn(buffer.transient_zeroed()),
        (_, true) => engine.spawn(texture.transient_zeroed()),
    }
}

fn mix(host: &Host, engine: &mut Engine, seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let resources: Vec<_> = (0..RESOURCES).map(|resource| declare(engine, resource)).collect();
    let (shader, graph) = (engine.spawn(Shader::wgsl(SHADER)), engine.spawn(Graph));
    // Every other graph is one raw run, so that the host's commands lie right against raw ones.
    let is_raw = seed.is_multiple_of(2);
    let among = if is_raw { IMPORTS..RESOURCES } else { 0..RESOURCES };
    let steps = std::iter::repeat_with(|| Step::random(rng, among.clone()));
    let is_wgpus = |resource| resource < SHARED && is_texture(resource);
    let needs_wgpu =
        |step: &Step| step.kind == Kind::Draw || is_wgpus(step.from) || is_wgpus(step.to);
    let ours: Vec<_> = steps.filter(|step| !is_raw || !needs_wgpu(step)).take(14).collect();
    ours.iter().for_each(|step| step.spawn(engine, graph, shader, &resources));

    let mut objects: Vec<_> = (0..IMPORTS).map(|resource| host.create(resource)).collect();
    objects
        .extend(resources[IMPORTS..SHARED].iter().map(|&it| engine.renderer().export(it).unwrap()));
    let (mut values, mut snapshots) = (vec![vec![0; LEN]; RESOURCES], Vec::new());

    for frame in 0..FRAMES {
        // As a swapchain does.
        let replaced = rng.usize(..IMPORTS);
        (objects[replaced], values[replaced]) = (host.create(replaced), vec![0; LEN]);
        for written in [(); 3].map(|()| rng.usize(..SHARED)) {
            values[written].fill_with(|| rng.u32(..));
            host.write(&objects[written], &values[written]);
        }
        let [before, after] = [(); 2].map(|()| [(); 4].map(|()| Step::random(rng, 0..SHARED)));
        values[SHARED..].fill(vec![0; LEN]);
        before.iter().chain(&ours).chain(&after).for_each(|step| step.model(&mut values));

        let record = |step: Step| host.record(step, &objects[step.from], &objects[step.to]);
        let (before, mut after) = (before.map(record), Vec::from(after.map(record)));
        // Looking at all of them would leave them all in one state for the next frame.
        for from in (0..SHARED).filter(|_| rng.bool()) {
            let (step, snapshot) = (Step { kind: Kind::Dispatch, from, to: 0 }, host.create(0));
            after.push(host.record(step, &objects[from], &snapshot));
            let mut expected = values.clone();
            step.model(&mut expected);
            snapshots.push((frame, from, snapshot, expected.swap_remove(0)));
        }
        let imports: Vec<_> = resources.iter().copied().zip(objects[..IMPORTS].to_vec()).collect();
        let report = engine
            .record_when_ready(graph, &imports)
            .unwrap()
            .submit_between(before, after)
            .unwrap();
        assert!(report.faults.is_empty(), "{}", report.faults[0]);
    }
    for (frame, resource, snapshot, expected) in snapshots {
        assert!(
            host.read(&snapshot) == expected,
            "seed {seed}, frame {frame}, resource {resource}"
        );
    }
    assert_eq!(engine.renderer().counters().plans, 1);
}

fn mix_on((adapter, device, queue): (wgpu::Adapter, wgpu::Device, wgpu::Queue), first_seed: u64) {
    // NVIDIA's driver can deadlock when one thread destroys a device while others use theirs.
    std::mem::forget((device.clone(), queue.clone()));
    let host = Host::new(&device, &queue);
    for executor in [Executor::Vulkan, Executor::Portable] {
        eprintln!("executor: {executor}");
        for seed in first_seed..first_seed + SEEDS {
            let options = Options::default().executor(executor);
            mix(&host, &mut Engine::new(&adapter, &device, &queue, options).unwrap(), seed);
        }
    }
}

#[test]
fn a_host_with_the_optional_features_shares_resources_both_ways() {
    mix_on(headless_device().unwrap(), 0);
}

#[test]
fn a_host_with_no_features_and_default_limits_does_too() {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
    mix_on((adapter, device, queue), SEEDS);
}
