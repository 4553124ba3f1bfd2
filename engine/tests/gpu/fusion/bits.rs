//! A fused kernel gives the very bits that its passes would.

use crate::support::*;
use heddle::wgpu::{TextureFormat, TextureSampleType};
use heddle::*;

/// Runs a graph with fusion and without, on each executor. `build` returns its result. Returns the bits.
#[track_caller]
fn assert_same_bits(fused: usize, build: impl Fn(&mut Engine, Entity) -> Entity) -> Vec<u32> {
    let run = |executor, is_on: bool| {
        let engine = &mut featured_engine(Options::default().executor(executor).fusion(is_on));
        let graph = engine.spawn(Graph);
        let result = build(engine, graph);
        assert_eq!(engine.run(graph).unwrap().fused, if is_on { fused } else { 0 });
        engine.words(result)
    };
    let compare = |executor| {
        let [with, without] = [true, false].map(|it| run(executor, it));
        let first = with.iter().zip(&without).enumerate().find(|(_, (a, b))| a != b);
        assert_eq!(first, None, "on the {executor} executor");
        with
    };
    Vec::from_iter(executors().into_iter().map(compare)).remove(0)
}

/// Ordinary floats of many sizes, after some that are not.
fn floats(len: usize) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(3);
    let special =
        [0.0, -0.0, 1.0, -1.0, 0.5, 1e-6, 6e-8, 1e-40, 65519.0, 7e4, f32::INFINITY, f32::NAN];
    let random = std::iter::repeat_with(|| {
        (rng.f32() * 2.2 - 1.1) * rng.choice([1.0, 1.0, 1e-3, 300.0]).unwrap()
    });
    special.into_iter().chain(random).take(len).collect()
}

#[test]
fn arithmetic_is_not_merged_across_the_join() {
    // A driver that saw two of these together would contract, reorder or fold them.
    let steps = [
        "x * 1.7",
        "x + 0.3",
        "x + 1e3",
        "x - 1e3",
        "x * 0.37",
        "x * 3.1 + f32(id.x) * 0.1",
        "f32(id.x) * 0.1 - x",
        "sin(x)",
    ];
    let bits = assert_same_bits(steps.len() - 1, |engine, graph| {
        let first = engine.spawn(Buffer::from_slice(&floats(4000)));
        steps.iter().enumerate().fold(first, |src, (index, step)| {
            let shader = engine.spawn(Shader::wgsl(format!(
                "@group(0) @binding(0) var<storage, read> src: array<f32>;
                @group(0) @binding(1) var<storage, read_write> dst: array<f32>;
                @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {{
                    if id.x < arrayLength(&dst) {{ let x = src[id.x]; dst[id.x] = {step}; }}
                }}"
            )));
            let buffer = Buffer::of::<f32>(4000);
            let dst =
                engine.spawn(if index + 1 < steps.len() { buffer.transient() } else { buffer });
            engine.spawn((
                Dispatch::new(shader).bind("src", src).bind("dst", dst).thread_per("dst"),
                PassOf(graph),
            ));
            dst
        })
    });
    assert_ne!(bits[100], bits[101]);
}

#[test]
fn a_struct_on_a_grid_is_read_as_the_words_that_memory_would_hold() {
    let source = "
        struct Particle { place: vec3f, turn: mat2x2f, ids: array<i32, 2> }
        struct Particles { all: array<Particle> }
        @group(0) @binding(0) var<storage, read_write> particles: Particles;
        @group(0) @binding(1) var<storage, read> rows: array<array<vec4u, 3>>;
        @group(0) @binding(2) var<storage, read_write> dst: array<array<vec4u, 3>>;
        struct Thread { @builtin(global_invocation_id) id: vec3u }
        @compute @workgroup_size(4, 4) fn make(thread: Thread) {
            let id = thread.id;
            let particle = &particles.all[id.y * 8u + id.x];
            (*particle).place = vec3f(id) + 0.5;
            (*particle).turn[1].x = modf(f32(id.x) * 1.25).whole;
            (*particle).ids[id.x % 2u] = -i32(id.y);
        }
        @compute @workgroup_size(32) fn show(thread: Thread) { dst[thread.id.x] = rows[thread.id.x]; }";
    let bits = assert_same_bits(1, |engine, graph| {
        let (shader, buffer) = (engine.spawn(Shader::wgsl(source)), Buffer::of::<[u32; 12]>(64));
        let [between, dst] = [buffer.clone().transient_zeroed(), buffer].map(|it| engine.spawn(it));
        let make =
            Dispatch::new(shader).entry("make").bind("particles", between).threads_xyz([8, 4, 1]);
        let show = Dispatch::new(shader)
            .entry("show")
            .bind("rows", between)
            .bind("dst", dst)
            .thread_per("dst");
        [make, show].into_iter().for_each(|pass| _ = engine.spawn((pass, PassOf(graph))));
        dst
    });
    let [x, y, z, whole] = [5.5f32, 2.5, 0.5, 6.0].map(f32::to_bits);
    assert_eq!(bits[12 * 21..][..12], [x, y, z, 0, 0, 0, whole, 0, 0, !1, 0, 0]);
    assert_eq!(bits[12 * 32..], [0; 12 * 32]);
}

/// Stores these texels in a transient of this format, and returns what loads then give.
fn through(format: TextureFormat, texels: &[u32]) -> Vec<u32> {
    let (scalar, declared) = match format.sample_type(None, None) {
        Some(TextureSampleType::Uint) => ("u32", "rgba32uint"),
        Some(TextureSampleType::Sint) => ("i32", "rgba32sint"),
        _ => ("f32", "rgba32float"),
    };
    let source = format!(
        "@group(0) @binding(0) var<storage, read_write> list: array<vec4<{scalar}>>;
        @group(0) @binding(1) var stored: texture_storage_2d<{declared}, write>;
        @group(0) @binding(2) var loaded: texture_2d<{scalar}>;
        fn get_from(picture: texture_2d<{scalar}>, at: vec2i) -> vec4<{scalar}> {{ return textureLoad(picture, at, 0); }}
        @compute @workgroup_size(8, 8) fn store(@builtin(global_invocation_id) id: vec3u) {{
            if all(id.xy < textureDimensions(stored)) {{ textureStore(stored, id.xy, list[id.y * 30u + id.x]); }}
        }}
        @compute @workgroup_size(16, 2) fn load(@builtin(global_invocation_id) id: vec3u) {{
            let size = textureDimensions(loaded);
            if all(id.xy < size) {{ list[id.y * size.x + id.x] = get_from(loaded, vec2i(id.xy)); }}
        }}"
    );
    assert_same_bits(1, |engine, graph| {
        let (shader, between) =
            (Shader::wgsl(source.clone()), Texture::new(format, 30, texels.len() as u32 / 120));
        let (shader, between) = (engine.spawn(shader), engine.spawn(between.transient()));
        let [src, dst] = [Buffer::from_slice(texels), Buffer::of::<u32>(texels.len())]
            .map(|it| engine.spawn(it));
        for (entry, texture, list) in [("store", "stored", src), ("load", "loaded", dst)] {
            let pass = Dispatch::new(shader).entry(entry).bind(texture, between).bind("list", list);
            engine.spawn((pass.thread_per(texture), PassOf(graph)));
        }
        dst
    })
}

#[test]
fn a_texel_is_rounded_as_its_format_holds_it() {
    use TextureFormat::*;
    let (mut given, (adapter, device, _)) = (floats(2400), featured_device());
    if is_on_swiftshader() {
        given.iter_mut().filter(|it| **it >= 65520.0).for_each(|it| *it = 6e4);
    }
    let can_store = |format: &TextureFormat| {
        let flags = adapter.get_texture_format_features(*format).flags;
        device.features().contains(format.required_features())
            && flags.contains(wgpu::TextureFormatFeatureFlags::STORAGE_WRITE_ONLY)
    };
    // Each has the range of its channels, and the gap between its values near 1.
    let formats = [
        (Rgba32Float, -1e9..1e9, 0.0),
        (R32Float, -1e9..1e9, 0.0),
        (Rgba16Float, -1e9..1e9, 1e-3),
        (Rg16Float, -1e9..1e9, 1e-3),
        (Rg11b10Ufloat, 0.0..1e9, 0.07),
        (Rgba8Unorm, 0.0..1.0, 1.0 / 255.0),
        (R8Unorm, 0.0..1.0, 1.0 / 255.0),
        (Rgba8Snorm, -1.0..1.0, 1.0 / 127.0),
        (Rgba16Unorm, 0.0..1.0, 1.0 / 65535.0),
        (Rg16Snorm, -1.0..1.0, 1.0 / 32767.0),
        (Rgb10a2Unorm, 0.0..1.0, 1.0 / 3.0),
    ];
    let formats = Vec::from_iter(formats.into_iter().filter(|it| can_store(&it.0)));
    assert!(formats.len() >= 5);
    for (format, range, gap) in formats {
        eprintln!("{format:?}");
        let found = through(format, bytemuck::cast_slice(&given));
        for (index, (found, given)) in
            found.into_iter().map(f32::from_bits).zip(&given).enumerate().skip(12)
        {
            let is_present = index % 4 < usize::from(format.components());
            let wanted = if is_present {
                given.clamp(range.start, range.end)
            } else {
                f32::from(index % 4 == 3)
            };
            let most = if range.end == 1.0 { 0.51 * gap } else { gap * wanted.abs().max(1e-3) };
            assert!((found - wanted).abs() <= most, "{given} became {found}");
        }
    }
    let given = Vec::from_iter((-600..600).map(|it: i32| it.cast_unsigned()));
    assert_eq!(through(Rgba8Uint, &given), Vec::from_iter(given.iter().map(|it| *it.min(&255))));
    let clamped = given.iter().map(|it| it.cast_signed().clamp(-128, 127).cast_unsigned());
    assert_eq!(through(Rgba8Sint, &given), Vec::from_iter(clamped));
}
