//! GPUs with small heaps and low limits.

use crate::mock::{self, Gpu, state};
use ash::vk::MemoryPropertyFlags as Flags;
use heddle::{wgpu::TextureFormat::R32Uint, *};
use std::sync::PoisonError;

const MIB: u64 = 1 << 20;
/// A quarter of the usual size, and just enough for wgpu's first block.
const BAR_BYTES: u64 = 64 * MIB;
const LOCAL: Flags = Flags::DEVICE_LOCAL;
const MAPPED: Flags = Flags::from_raw(Flags::HOST_VISIBLE.as_raw() | Flags::HOST_COHERENT.as_raw());

fn on(gpu: Gpu, options: Options, test: impl FnOnce(&mut Engine)) {
    // The mock's state is global too, and no device may be destroyed while another is in use.
    let _alone = crate::ADAPTER.lock().unwrap_or_else(PoisonError::into_inner);
    let adapter = mock::adapter(gpu);
    let (device, queue) = open_device(&adapter).unwrap();
    test(&mut Engine::new(&adapter, &device, &queue, options.threads(1)).unwrap());
}

fn vulkan() -> Options {
    Options::default().executor(Executor::Vulkan)
}

/// A card that lists the small part of its memory that the host can map before the host's own.
fn with_small_bar() -> Gpu {
    Gpu {
        heaps: vec![4096 * MIB, BAR_BYTES, 4096 * MIB],
        types: vec![(LOCAL, 0), (LOCAL | MAPPED, 1), (MAPPED | Flags::HOST_CACHED, 2)],
        max_descriptors: None,
    }
}

/// Queues writes of this size to all of a buffer, and checks a word of every MiB of them.
fn round_trip(engine: &mut Engine, writes: u64, bytes: u64) {
    let buffer = engine.spawn(Buffer::new(writes * bytes));
    let mut data = vec![0u8; bytes as usize];
    for write in 0..writes {
        for (index, mib) in (write * bytes / MIB..).zip(data.chunks_mut(MIB as usize)) {
            mib[MIB as usize - 8..].copy_from_slice(&index.to_le_bytes());
        }
        engine.write(View::of(buffer).bytes(write * bytes..), &data).unwrap();
    }
    let read = engine.read::<u64>(buffer).unwrap();
    assert!(
        read.chunks(MIB as usize / 8).map(|mib| mib[mib.len() - 1]).eq(0..writes * bytes / MIB)
    );
    engine.world().despawn(buffer);
}

#[test]
fn uploads_may_be_larger_than_a_small_bar() {
    for executor in [Executor::Vulkan, Executor::Portable] {
        on(with_small_bar(), Options::default().executor(executor), |engine| {
            let by_wgpu = state().used_bytes(1);
            for (writes, bytes) in [(1, MIB), (1, BAR_BYTES + MIB), (5, 16 * MIB)] {
                round_trip(engine, writes, bytes);
                assert!(executor == Executor::Portable || state().used_bytes(1) == by_wgpu);
            }
        });
    }
}

#[test]
fn staging_moves_on_when_its_first_choice_is_full() {
    let cached = MAPPED | Flags::HOST_CACHED;
    let gpu = Gpu {
        heaps: vec![4096 * MIB, 16 * MIB],
        types: vec![(LOCAL, 0), (cached, 1), (LOCAL | MAPPED, 0)],
        max_descriptors: None,
    };
    on(gpu, vulkan(), |engine| round_trip(engine, 1, 20 * MIB));
}

/// A GPU whose own heap holds wgpu's first block and 32 MiB more. `overflow` is the first type outside it.
fn with_small_heap(overflow: Flags) -> Gpu {
    Gpu {
        heaps: vec![(WGPU_BLOCK + 32) * MIB, 256 * MIB, 4096 * MIB],
        types: vec![(LOCAL, 0), (overflow, 1), (Flags::empty(), 1), (MAPPED, 2)],
        max_descriptors: None,
    }
}

/// The size in MiB of the block that wgpu takes for itself.
const WGPU_BLOCK: u64 = 128;

#[test]
fn resources_overflow_into_the_hosts_memory() {
    // Textures can share a heap of transients in the first of these, and not in the second.
    for overflow in [Flags::empty(), MAPPED] {
        on(with_small_heap(overflow), vulkan(), |engine| {
            let by_wgpu = state().used_bytes(1);
            let last_word = |buffer| View::of(buffer).bytes(16 * MIB - 4..);
            let buffers = [1u32, 2, 3].map(|word| {
                let buffer = engine.spawn(Buffer::new(16 * MIB));
                engine.write(last_word(buffer), &[word]).unwrap();
                assert!(word > 1 || state().used_bytes(1) == by_wgpu);
                buffer
            });
            assert!(state().used_bytes(1) > by_wgpu);

            let texture = Texture::new(R32Uint, 2048, 2048);
            let (lasting, transient) =
                (engine.spawn(texture.clone()), engine.spawn(texture.transient()));
            let copies =
                passes![CopyPass::new(buffers[2], transient), CopyPass::new(transient, lasting)];
            let graph = engine.spawn((Graph, copies));
            engine.run(graph).unwrap();
            assert_eq!(buffers.map(|it| engine.read::<u32>(last_word(it)).unwrap()[0]), [1, 2, 3]);
            let last_texel = View::of(lasting).boxed([2047, 2047, 0], [1; 3]);
            assert_eq!(engine.read::<u32>(last_texel).unwrap(), [3]);
        });
    }
}

#[test]
fn what_no_heap_has_room_for_is_out_of_memory() {
    let gpu =
        Gpu { heaps: vec![200 * MIB], types: vec![(LOCAL, 0), (MAPPED, 0)], max_descriptors: None };
    on(gpu, vulkan(), |engine| {
        for bytes in [100 * MIB, 201 * MIB] {
            let buffer = engine.spawn(Buffer::new(bytes));
            assert_eq!(engine.write(buffer, &[0u32]).unwrap_err().kind(), ErrorKind::OutOfMemory);
        }
    });
}

#[test]
fn the_pools_limit_is_no_reason_to_overflow() {
    let options = vulkan().pool(PoolConfig::default().max_bytes(8 * MIB));
    on(with_small_heap(MAPPED), options, |engine| {
        let [first, second] = [(); 2].map(|()| engine.spawn(Buffer::new(4 * MIB)));
        engine.write(first, &[0u32]).unwrap();
        assert_eq!(engine.write(second, &[0u32]).unwrap_err().kind(), ErrorKind::Limit);
    });
}

const MAX_DESCRIPTORS: u32 = 10;

fn with_low_limits() -> Gpu {
    Gpu { max_descriptors: Some(MAX_DESCRIPTORS), ..with_small_bar() }
}

fn has_arrays(engine: &mut Engine) -> bool {
    engine.renderer().device().features().contains(wgpu::Features::STORAGE_RESOURCE_BINDING_ARRAY)
}

#[test]
fn arrays_of_bindings_count_against_the_limits_of_a_stage() {
    let kinds = [
        ("storage buffers", "var<storage>", "Word", "items[1].value", MAX_DESCRIPTORS - 1),
        (
            "sampled textures",
            "var",
            "texture_2d<u32>",
            "textureLoad(items[1], vec2u(), 0).x",
            MAX_DESCRIPTORS,
        ),
        (
            "storage textures",
            "var",
            "texture_storage_2d<r32uint, read>",
            "textureLoad(items[1], vec2u()).x",
            MAX_DESCRIPTORS,
        ),
    ];
    on(with_low_limits(), vulkan(), |engine| {
        for (kind, var, ty, value, longest) in kinds {
            let mut run = |len| {
                let shader = engine.spawn(Shader::wgsl(format!(
                    "enable wgpu_binding_array;
                    struct Word {{ value: u32 }}
                    @group(0) @binding(0) {var} items: binding_array<{ty}, {len}>;
                    @group(0) @binding(1) var<storage, read_write> out: u32;
                    @compute @workgroup_size(1) fn main() {{ out = {value}; }}"
                )));
                let item = match ty {
                    "Word" => engine.spawn(Buffer::from_slice(&[9u32])),
                    _ => engine.spawn(Texture::new(R32Uint, 1, 1).with_contents(&[9u32])),
                };
                let out = engine.spawn(Buffer::of::<u32>(1));
                let pass = Dispatch::new(shader).bind_array("items", vec![item; len as usize]);
                let graph = engine.spawn((Graph, passes![pass.bind("out", out)]));
                engine.run(graph).and_then(|_| engine.read::<u32>(out))
            };
            let (within, beyond) = (run(longest), run(longest + 1).unwrap_err());
            if has_arrays(engine) {
                assert_eq!(within, Ok(vec![9]));
                assert_eq!(beyond.kind(), ErrorKind::Limit, "{beyond}");
                assert!(beyond.to_string().contains(&format!("needs 11 {kind}")), "{beyond}");
            }
        }
        assert!(state().most_storage_buffers <= MAX_DESCRIPTORS);
    });
}

#[test]
fn batched_dispatches_keep_within_the_limits_of_a_stage() {
    on(with_low_limits(), vulkan(), |engine| {
        let shader = engine.spawn(Shader::wgsl(
            "@group(0) @binding(0) var<storage> step: u32;
            @group(0) @binding(1) var<storage, read_write> total: u32;
            @compute @workgroup_size(1) fn main() { total += step; }",
        ));
        let (graph, step) = (engine.spawn(Graph), engine.spawn(Buffer::from_slice(&[2u32])));
        let totals = [(); 15].map(|()| engine.spawn(Buffer::of::<u32>(1)));
        for total in totals {
            engine.spawn((
                Dispatch::new(shader).bind("step", step).bind("total", total),
                PassOf(graph),
            ));
        }
        (0..8).for_each(|_| drop(engine.run(graph).unwrap()));
        assert_eq!(totals.map(|total| engine.read::<u32>(total).unwrap()[0]), [16; 15]);
        let expected = if has_arrays(engine) { (15, MAX_DESCRIPTORS) } else { (0, 2) };
        let batched = engine.renderer().counters().batched_dispatches;
        assert_eq!((batched, state().most_storage_buffers), expected);
    });
}
