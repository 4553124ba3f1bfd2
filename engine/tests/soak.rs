//! Frame after frame of random spawns, despawns, resizes and reloads, with every result checked and
//! memory measured. `HEDDLE_SOAK_FRAMES` sets how many frames each executor runs.

use heddle::wgpu::TextureFormat::R32Uint;
use heddle::{bevy_ecs::hierarchy::ChildOf, *};
use std::alloc::{GlobalAlloc, Layout, System};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const DEFAULT_FRAMES: u64 = 1500;
const MAX_EMITTERS: usize = 12;

static HOST_BYTES: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: it passes each call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HOST_BYTES.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller's promises hold for the system's allocator too.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HOST_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Each frame, `state[i] = state[i] * 3 + gain + version`, by way of a transient texture.
fn shader(version: u32) -> Shader {
    Shader::wgsl(format!(
        "struct Settings {{ gain: u32 }}
        @group(0) @binding(0) var<storage, read_write> state: array<u32>;
        @group(0) @binding(1) var canvas: texture_storage_2d<r32uint, write>;
        @group(0) @binding(2) var picture: texture_2d<u32>;
        @group(0) @binding(3) var<uniform> settings: Settings;
        @compute @workgroup_size(64) fn spread(@builtin(global_invocation_id) id: vec3u) {{
            let texel = vec2u(id.x % 64, id.x / 64);
            if id.x < arrayLength(&state) {{ textureStore(canvas, texel, vec4u(state[id.x] * 3)); }}
        }}
        @compute @workgroup_size(64) fn gather(@builtin(global_invocation_id) id: vec3u) {{
            let texel = textureLoad(picture, vec2u(id.x % 64, id.x / 64), 0).x;
            if id.x < arrayLength(&state) {{ state[id.x] = texel + settings.gain + {version}u; }}
        }}"
    ))
}

struct Emitter {
    owner: Entity,
    state: Entity,
    picture: Entity,
    gather: Entity,
    readback: Entity,
    gain: u32,
    model: Vec<u32>,
}

struct Soak {
    engine: Engine,
    random: fastrand::Rng,
    graph: Entity,
    shader: Entity,
    version: u32,
    emitters: Vec<Emitter>,
    /// The frame, the pass and the words of each readback that is still to come.
    expected: VecDeque<(u64, Entity, Vec<u32>)>,
}

impl Soak {
    fn spawn(&mut self) {
        let engine = &mut self.engine;
        let owner = engine.spawn(());
        let [state, picture] = [(); 2].map(|()| engine.spawn(ChildOf(owner)));
        let group = engine.spawn((Group, PassOf(self.graph), ChildOf(owner)));
        let kernel = |entry| {
            Dispatch::new(self.shader).entry(entry).bind("state", state).thread_per("state")
        };
        engine.spawn((kernel("spread").bind("canvas", picture), PassOf(group)));
        let params = Params::new().with("gain", 0u32);
        let gather =
            engine.spawn((kernel("gather").bind("picture", picture), params, PassOf(group)));
        let readback = engine.spawn((Readback::new(state), PassOf(group)));
        let model = Vec::new();
        self.emitters.push(Emitter { owner, state, picture, gather, readback, gain: 0, model });
        self.resize(self.emitters.len() - 1);
    }

    fn resize(&mut self, index: usize) {
        let (emitter, world) = (&mut self.emitters[index], self.engine.world());
        let (len, spare_rows) = (self.random.u32(1..4000), self.random.u32(..500));
        emitter.model.resize(len as usize, 0);
        world.entity_mut(emitter.state).insert(Buffer::of::<u32>(len as usize));
        let picture = Texture::new(R32Uint, 64, len.div_ceil(64) + spare_rows);
        world.entity_mut(emitter.picture).insert(picture.transient());
    }

    fn change_something(&mut self) {
        let index = self.random.usize(..self.emitters.len());
        match self.random.u32(..100) {
            0..15 if self.emitters.len() < MAX_EMITTERS => self.spawn(),
            15..30 if self.emitters.len() > 1 => {
                self.engine.world().despawn(self.emitters.swap_remove(index).owner);
            }
            30..50 => self.resize(index),
            50..70 => {
                let emitter = &mut self.emitters[index];
                emitter.gain = self.random.u32(..);
                let params = self.engine.world().get_mut::<Params>(emitter.gather);
                params.unwrap().set("gain", emitter.gain);
            }
            70..74 => {
                self.version += 1;
                self.engine.world().entity_mut(self.shader).insert(shader(self.version));
            }
            _ => {}
        }
    }

    fn frame(&mut self) {
        let frame = self.engine.record_when_ready(self.graph, &[]).unwrap();
        for emitter in &mut self.emitters {
            let step = emitter.gain.wrapping_add(self.version);
            emitter.model.iter_mut().for_each(|it| *it = it.wrapping_mul(3).wrapping_add(step));
            self.expected.push_back((frame.number(), emitter.readback, emitter.model.clone()));
        }
        assert_eq!(frame.submit().unwrap().faults[..], []);
        self.check_arrivals();
    }

    fn check_arrivals(&mut self) {
        for event in self.engine.poll() {
            let Event::Readback { frame, pass, data, .. } = event else { panic!("{event:?}") };
            let index = self.expected.iter().position(|it| (it.0, it.1) == (frame, pass)).unwrap();
            let (.., words) = self.expected.remove(index).unwrap();
            assert!(data.elements::<u32>().unwrap() == words, "frame {frame} is wrong");
        }
    }

    /// Runs this many frames, and returns the most host and GPU bytes that were held between them.
    fn run(&mut self, frames: u64) -> [u64; 2] {
        let mut peaks = [0; 2];
        for frame in 0..frames {
            // The calm stretches let runs settle, and sweeps find things unused.
            if frame % 100 < 80 {
                self.change_something();
            }
            self.frame();
            let counters = self.engine.renderer().counters();
            let gpu = counters.gpu_bytes.max(counters.pool.reserved_bytes);
            peaks = [peaks[0].max(HOST_BYTES.load(Relaxed) as u64), peaks[1].max(gpu)];
        }
        peaks
    }
}

#[test]
fn results_stay_right_and_memory_stays_flat_on_the_best_executor() {
    soak(Executor::best_for);
}

#[test]
fn results_stay_right_and_memory_stays_flat_on_the_portable_executor() {
    soak(|_| Executor::Portable);
}

fn soak(executor: fn(&wgpu::Adapter) -> Executor) {
    // Host memory is counted for the whole process.
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = TURN.lock();
    let frames =
        std::env::var("HEDDLE_SOAK_FRAMES").map_or(DEFAULT_FRAMES, |it| it.parse().unwrap());
    let (adapter, device, queue) = headless_device().unwrap();
    let executor = executor(&adapter);
    // A cache of the default size would take 30,000 frames to fill.
    let options = Options::default().shader_cache(ShaderCache::with_capacity(4));
    let mut engine = Engine::new(&adapter, &device, &queue, options.executor(executor)).unwrap();
    let mut soak = Soak {
        graph: engine.spawn(Graph),
        shader: engine.spawn(shader(0)),
        engine,
        random: fastrand::Rng::with_seed(8),
        version: 0,
        emitters: Vec::new(),
        expected: VecDeque::new(),
    };
    (0..MAX_EMITTERS).for_each(|_| soak.spawn());
    let [first, second] = [(); 2].map(|()| soak.run(frames / 2));
    soak.engine.renderer().wait().unwrap();
    soak.check_arrivals();
    assert!(soak.expected.is_empty());

    let name = adapter.get_info().name;
    println!("{name}, {executor}: host and GPU peaks of {first:?} and then {second:?} bytes");
    assert!((0..2).all(|kind| second[kind] <= first[kind] + first[kind] / 4));
}
