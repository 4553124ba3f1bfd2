//! Shaders that must survive being written as WGSL again, and what only a browser refuses.

use crate::support::*;
use heddle::wgpu::TextureFormat::Rgba8Unorm;
use heddle::*;

#[test]
fn entry_points_may_have_names_that_naga_changes() {
    on_both(|engine| {
        for name in ["step", "pass1", "data_", "größe"] {
            let source = INCREMENT.replace("fn main", &format!("fn {name}"));
            let (shader, data) =
                (engine.spawn(Shader::wgsl(source)), engine.spawn(Buffer::of::<u32>(1)));
            let pass = Dispatch::new(shader).entry(name).bind("data", data).threads(1);
            let graph = engine.spawn((Graph, passes![pass]));
            engine.run(graph).unwrap();
            assert_eq!(engine.words(data), [1], "{name}");
        }
    });
}

#[test]
fn a_padded_struct_keeps_its_layout_beside_built_in_ones() {
    on_both(|engine| {
        let shader = engine.spawn(Shader::wgsl(
            "struct Unused { @size(64) a: u32 }
            struct Data { @size(8) fn_: u32, @align(32) struct_: atomic<u32>, rest: array<u32> }
            @group(0) @binding(0) var<storage, read_write> data: Data;
            @compute @workgroup_size(1) fn main() {
                data.fn_ = u32(frexp(f32(data.fn_)).exp);
                data.rest[0] = atomicCompareExchangeWeak(&data.struct_, 0u, 1u).old_value;
            }",
        ));
        let data = engine.spawn(Buffer::from_slice(&Vec::from_iter(4u32..20)));
        let graph = engine.spawn((Graph, passes![Dispatch::new(shader).bind("data", data)]));
        engine.run(graph).unwrap();
        assert_eq!([0, 8, 9].map(|word| engine.words(data)[word]), [3, 12, 12]);
    });
}

#[test]
fn the_greatest_float_is_a_literal() {
    on_both(|engine| {
        let shader = engine.spawn(Shader::wgsl(
            "@group(0) @binding(0) var<storage, read_write> data: vec2f;
            @compute @workgroup_size(1) fn main() { data = vec2f(0x1.fffffep127, -3.4028234e38); }",
        ));
        let data = engine.spawn(Buffer::of::<f32>(2));
        let graph = engine.spawn((Graph, passes![Dispatch::new(shader).bind("data", data)]));
        engine.run(graph).unwrap();
        assert_eq!(engine.read::<f32>(data).unwrap(), [f32::MAX, f32::MIN]);
    });
}

const OFF: &str = "diagnostic(off, derivative_uniformity)";

/// Takes a derivative where control flow may differ between pixels, as far as a compiler can tell.
/// The arguments go before the module, the helper and the entry point.
fn slope(engine: &mut Engine, [module, helper, entry]: [&str; 3]) -> [Entity; 2] {
    let shader = engine.spawn(Shader::wgsl(format!(
        "{module}
        fn plain(x: f32) -> f32 {{ return x; }}
        {helper} fn slope1(x: f32) -> f32 {{ if x > 0.0 {{ return dpdx(x); }} return 0.0; }}
        @vertex fn step(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {{
            return vec4f(vec2f(f32(index & 1u), f32(index >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
        }}
        {entry} @fragment fn pass2(@builtin(position) at: vec4f) -> @location(0) vec4f {{
            let red = slope1(plain(at.x));
            if at.y > 0.0 {{ return vec4f(red, dpdy(at.y), 0.0, 1.0); }}
            return vec4f();
        }}"
    )));
    let target = engine.spawn(Texture::new(Rgba8Unorm, 2, 2));
    let pass = (RenderPass::new().color(target), passes![Draw::new(shader)]);
    [target, engine.spawn((Graph, passes![pass]))]
}

#[test]
fn diagnostic_filters_reach_the_device() {
    let (directive, attribute) = (format!("{OFF};"), format!("@{OFF}"));
    on_both(|engine| {
        for filters in [[&*directive, "", ""], ["", &attribute, &attribute]] {
            let [target, graph] = slope(engine, filters);
            engine.run(graph).unwrap();
            assert_eq!(engine.read::<[u8; 4]>(target).unwrap(), [[255, 255, 0, 255]; 4]);
        }
    });
}

#[cfg(target_family = "wasm")]
mod refusals {
    use super::*;

    #[test]
    fn a_refused_shader_is_a_fault_of_its_pass_alone() {
        let engine = &mut engine(Options::default());
        let [_, graph] = slope(engine, ["", &format!("@{OFF}"), ""]);
        let data = engine.spawn(Buffer::from_slice(&[5u32]));
        let pass = engine.increment(data);
        engine.spawn((pass, PassOf(graph)));

        let first = engine.renderer().record(graph, &[]).unwrap().submit().unwrap();
        assert!(first.faults.is_empty() && !first.is_ready());
        let error = engine.run(graph).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Shader);
        assert!(
            error.pass().is_some() && error.to_string().contains("uniform control flow"),
            "{error}"
        );
        assert_eq!(engine.words(data), [6]);
    }

    #[test]
    fn reloading_a_shader_that_is_refused_loses_nothing() {
        let engine = &mut engine(Options::default());
        let (shader, data) =
            (engine.spawn(Shader::wgsl(INCREMENT)), engine.spawn(Buffer::of::<u32>(1)));
        let graph = engine.spawn((Graph, passes![Dispatch::new(shader).bind("data", data)]));
        engine.run(graph).unwrap();
        let refused = "if data[0] == 0u { workgroupBarrier(); } data[id.x] += 1u;";
        engine.insert(shader, Shader::wgsl(INCREMENT.replace("data[id.x] += 1u;", refused)));
        let mut frames = 1;
        let fault = loop {
            let report = engine.renderer().record(graph, &[]).unwrap().submit().unwrap();
            frames += u32::from(report.held_back.is_empty());
            if let Some(fault) = report.faults.first() {
                break fault.clone();
            }
            yield_now();
        };
        assert!(fault.to_string().contains("the browser refused the shader"), "{fault}");
        assert_eq!(engine.words(data), [frames]);
    }

    #[test]
    fn a_refused_frame_gives_no_results_and_the_same_device_starts_again() {
        let (adapter, device, queue) = open(adapter(), wgpu::Features::empty());
        let engine = &mut Engine::new(&adapter, &device, &queue, Options::default()).unwrap();
        let (data, import) = (engine.spawn(Buffer::from_slice(&[5u32])), engine.spawn(Import));
        let graph =
            engine.spawn((Graph, passes![CopyPass::new(data, import), Readback::new(data)]));
        let destroyed = host_buffer(engine, &[0]);
        destroyed.destroy();

        let ticket = engine.renderer().read(data).unwrap();
        engine
            .record_when_ready(graph, &[(import, (&destroyed).into())])
            .unwrap()
            .submit()
            .unwrap();
        for error in [engine.renderer().wait().unwrap_err(), ticket.wait().unwrap_err()] {
            assert_eq!(error.kind(), ErrorKind::DeviceLost);
            assert!(error.to_string().contains("destroyed"), "{error}");
        }
        block_on(engine.renderer().events().wait_async())
            .filter(|event| matches!(event, Event::Fault { .. }))
            .expect("the readback is a fault");

        assert_eq!(engine.renderer().replace_device(&adapter, &device, &queue).unwrap(), [data]);
        assert_eq!(engine.words(data), [5]);
    }
}
