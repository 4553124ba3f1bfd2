//! What a pass can fix in its shader, and the kinds of binding that need device features.

use crate::support::*;
use heddle::wgpu::TextureFormat;
use heddle::*;

/// Each workgroup sums a tile of `offset + index`, where it is `enabled`.
const TILES: &str = "
    override threads = 2u;
    override tile_length = 2u;
    @id(7) override offset: i32;
    override enabled = true;
    var<workgroup> tile: array<i32, tile_length>;
    var<workgroup> fixed: array<i32, 2>;
    @group(0) @binding(0) var<storage, read_write> sums: array<i32>;
    @compute @workgroup_size(threads, 1)
    fn main(@builtin(local_invocation_index) index: u32, @builtin(workgroup_id) group: vec3u) {
        for (var at = index; at < tile_length; at += threads) { tile[at] = offset + i32(at); }
        workgroupBarrier();
        if index == threads - 1u && enabled && group.x < arrayLength(&sums) {
            for (var at = 0u; at < tile_length; at++) { sums[group.x] += tile[at] + fixed[0]; }
        }
    }";

#[test]
fn constants_workgroups_and_shared_lengths_are_set_per_dispatch_and_cached_per_value() {
    on_both(|engine| {
        let (shader, sums) =
            (engine.spawn(Shader::wgsl(TILES)), engine.spawn(Buffer::of::<i32>(3)));
        let base = Dispatch::new(shader).bind("sums", sums).threads(6);
        let graph = engine.spawn((Graph, passes![Clear::new(sums)]));
        let pass = engine.spawn(PassOf(graph));
        let cases = [
            (base.clone().constant("offset", -3), [-5, -5, -5]),
            (
                base.clone().constant("7", 10).workgroup_size([3, 1, 1]).shared_length("tile", 100),
                [5950, 5950, 0],
            ),
            (base.clone().constant("offset", 1).constant("enabled", false), [0; 3]),
        ];
        for (dispatch, expected) in cases.iter().chain(&cases) {
            engine.insert(pass, dispatch.clone());
            engine.run(graph).unwrap();
            assert_eq!(engine.read::<i32>(sums).unwrap(), expected);
        }
        assert_eq!(engine.counters().pipelines, 3);
        engine.insert(
            pass,
            base.clone().constant("offset", 1).workgroup_size([1; 3]).threads(70_000),
        );
        engine.run(graph).unwrap();
        assert_eq!(engine.read::<i32>(sums).unwrap(), [3; 3]);

        let set = base.clone().constant("offset", 0);
        let refusals = [
            (base, ErrorKind::Shader, "no default"),
            (set.clone().constant("ofset", 1), ErrorKind::Params, "did you mean `offset`"),
            (set.clone().constant("threads", -1), ErrorKind::Params, "can't hold -1"),
            (set.clone().constant("offset", 0.5), ErrorKind::Params, "can't hold 0.5"),
            (
                set.clone().constant("threads", 4).workgroup_size([8, 1, 1]),
                ErrorKind::Params,
                "two different",
            ),
            (set.clone().workgroup_size([2, 2, 1]), ErrorKind::Params, "along y"),
            (set.clone().workgroup_size([2000, 1, 1]), ErrorKind::Limit, "2000 threads"),
            (set.clone().shared_length("tile", 1 << 20), ErrorKind::Limit, "workgroup memory"),
            (set.clone().shared_length("tile", 0), ErrorKind::Size, "can't be empty"),
            (set.shared_length("fixed", 4), ErrorKind::Params, "not a constant"),
        ];
        for (dispatch, kind, mention) in refusals {
            engine.refuses(dispatch, kind, &[mention]);
        }
    });
}

#[test]
fn a_subgroup_size_is_honoured_or_refused_by_name() {
    on_both_featured(|engine| {
        let shader = engine.spawn(Shader::wgsl(
            "@group(0) @binding(0) var<storage, read_write> seen: u32;
             @compute @workgroup_size(64) fn main(@builtin(subgroup_size) size: u32) { seen = size; }",
        ));
        let (seen, info) =
            (engine.spawn(Buffer::of::<u32>(1)), engine.renderer().device().adapter_info());
        let pass = |size| Dispatch::new(shader).bind("seen", seen).subgroup_size(size);
        if !is_on_vulkan() {
            return engine.refuses(pass(4), ErrorKind::Unsupported, &["needs SUBGROUP, which"]);
        }
        for size in [info.subgroup_min_size, info.subgroup_max_size] {
            if engine.renderer().executor() == Executor::Portable
                && info.subgroup_min_size != info.subgroup_max_size
            {
                engine.refuses(pass(size), ErrorKind::Unsupported, &["subgroup size"]);
                continue;
            }
            let graph = engine.spawn((Graph, passes![pass(size)]));
            engine.run(graph).unwrap();
            assert_eq!(engine.words(seen), [size]);
        }
        engine.refuses(pass(256), ErrorKind::Unsupported, &["subgroup size of 256"]);
    });
}

const IMMEDIATE: &str = "
    struct Step { gain: u32, bias: vec2u }
    var<immediate> step: Step;
    @group(2) @binding(9) var<storage, read_write> data: u32;
    @compute @workgroup_size(1) fn main() { data = data * step.gain + step.bias.y; }
    @vertex fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
        return vec4f(vec2f(f32(index & 1u), f32(index >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
    }
    @fragment fn fragment() -> @location(0) u32 { return step.gain + step.bias.y; }";

#[test]
fn immediates_take_a_passs_params_and_change_with_no_new_plan() {
    on_both_with_immediates(|engine| {
        let (shader, data) =
            (engine.spawn(Shader::wgsl(IMMEDIATE)), engine.spawn(Buffer::of::<u32>(1)));
        let target = engine.spawn(Texture::new(TextureFormat::R32Uint, 1, 1));
        let params =
            |gain: u32, bias: u32| Params::new().with("gain", gain).with("bias", [0, bias]);
        let graph = engine.spawn((Graph, passes![Clear::new(data)]));
        let passes = [3, 5].map(|bias| {
            engine.spawn((
                Dispatch::new(shader).bind("data", data),
                params(10, bias),
                PassOf(graph),
            ))
        });
        engine.spawn((
            RenderPass::new().color(target),
            passes![(Draw::new(shader), params(1, 2))],
            PassOf(graph),
        ));
        (0..8).for_each(|_| drop(engine.run(graph).unwrap()));
        assert_eq!([engine.words(data), engine.words(target)], [[35], [3]]);
        engine.world().get_mut::<Params>(passes[1]).unwrap().set("gain", 100u32);
        engine.run(graph).unwrap();
        assert_eq!((engine.words(data)[0], engine.counters().plans), (305, 1));
        engine.refuses(Dispatch::new(shader).bind("data", data), ErrorKind::Params, &["`gain`"]);
    });
    on_both(|engine| {
        let shader = engine.spawn(Shader::wgsl(IMMEDIATE));
        engine.refuses(Dispatch::new(shader), ErrorKind::Unsupported, &["IMMEDIATES"]);
    });
}

const PLANES: &str = "enable wgpu_binding_array;
    @group(0) @binding(0) var<uniform> gain: u32;
    @group(0) @binding(1) var planes: binding_array<texture_2d<u32>, 3>;
    @group(1) @binding(0) var<storage, read_write> sum: u32;
    @compute @workgroup_size(1) fn main() {
        sum = textureLoad(planes[0], vec2u(), 0).r + gain * textureLoad(planes[1], vec2u(), 0).r
            + gain * gain * textureLoad(planes[2], vec2u(), 0).r;
    }";

#[test]
#[ignore = "needs a driver with binding arrays: run `./dev test --validate`"]
fn an_array_of_bindings_takes_an_element_for_each_plane() {
    on_both_featured(|engine| {
        let planes = [1u32, 2, 3].map(|value| {
            engine.spawn(Texture::new(TextureFormat::R32Uint, 1, 1).with_contents(&[value]))
        });
        let (shader, sum) =
            (engine.spawn(Shader::wgsl(PLANES)), engine.spawn(Buffer::of::<u32>(1)));
        let (pass, gain) = (Dispatch::new(shader).argument(4, sum), Params::new().with("gain", 10));
        let graph = engine
            .spawn((Graph, passes![(pass.clone().bind_array("planes", planes), gain.clone())]));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(sum), [321]);
        engine.refuses(
            (pass.clone().bind_array("planes", [planes[0]; 2]), gain.clone()),
            ErrorKind::Binding,
            &["`planes[2]`"],
        );
        engine.refuses((pass.argument(5, sum), gain), ErrorKind::Binding, &["only 5 bindings"]);

        let indexed = engine.spawn(Shader::wgsl(PLANES.replace("planes[0]", "planes[gain]")));
        let pass = (
            Dispatch::new(indexed).bind("sum", sum).bind_array("planes", planes),
            Params::new().with("gain", 10),
        );
        if engine.renderer().executor() == Executor::Portable {
            return engine.refuses(pass, ErrorKind::Unsupported, &["`planes` is indexed"]);
        }
        let graph = engine.spawn((Graph, passes![pass]));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(sum), [323]);
    });
    on_both(|engine| {
        let shader = engine.spawn(Shader::wgsl(PLANES));
        engine.refuses(Dispatch::new(shader), ErrorKind::Unsupported, &["BINDING_ARRAY"]);
    });
}

#[test]
fn a_storage_texture_takes_the_format_that_is_bound() {
    on_both(|engine| {
        let paint = engine.spawn(Shader::wgsl(
            "@group(0) @binding(0) var first: texture_storage_2d<rgba16float, write>;
             @group(0) @binding(1) var second: texture_storage_2d<rgba16float, write>;
             @compute @workgroup_size(1) fn main() {
                 textureStore(first, vec2u(), vec4f(0.2));
                 textureStore(second, vec2u(), vec4f(0.3));
             }",
        ));
        let [bytes, float, integer] =
            [TextureFormat::Rgba8Unorm, TextureFormat::R32Float, TextureFormat::R32Uint]
                .map(|format| engine.spawn(Texture::new(format, 1, 1)));
        let pass = Dispatch::new(paint).bind("first", bytes);
        let graph = engine.spawn((Graph, passes![pass.clone().bind("second", float)]));
        engine.run(graph).unwrap();
        assert_eq!([engine.words(bytes), engine.words(float)], [[0x3333_3333], [0.3f32.to_bits()]]);
        engine.refuses(
            pass.bind("second", integer),
            ErrorKind::Binding,
            &["Rgba16Float", "R32Uint"],
        );
    });
}
