//! Parameters land where the shader's layout says, or are refused.

use crate::support::*;
use heddle::*;

const SHADER: &str = "
    struct Inner { count: u32, bias: i32 }
    struct Settings { gain: f32, tint: vec3f, turn: mat3x3f, _spare: f32, @align(16) inner: Inner, @align(16) taps: array<vec4f, 2> }
    @group(0) @binding(0) var<uniform> settings: Settings;
    @group(0) @binding(1) var<storage, read_write> out: array<f32, 7>;
    @compute @workgroup_size(1) fn main() {
        let s = settings;
        out = array(s.gain, s.tint.z, s.turn[2].y, s._spare, f32(s.inner.count), f32(s.inner.bias), s.taps[1].x);
    }";

fn valid() -> Params {
    Params::new()
        .with("taps", [[0.0; 4], [0.25; 4]])
        .with("gain", 3)
        .with("tint", [0.1, 0.2, 0.5])
        .with("turn", [[1, 2, 3], [4, 5, 6], [7, 8, 9]])
        .with("inner", (12u32, -4))
}

fn dispatch(engine: &mut Engine) -> (Dispatch, Entity) {
    let out = engine.spawn(Buffer::of::<f32>(7));
    (Dispatch::new(engine.spawn(Shader::wgsl(SHADER))).bind("out", out), out)
}

#[test]
fn values_skip_the_layouts_padding() {
    on_both(|engine| {
        let (dispatch, out) = dispatch(engine);
        let graph = engine.spawn((Graph, passes![(dispatch, valid())]));
        engine.run(graph).unwrap();
        assert_eq!(engine.read::<f32>(out).unwrap(), [3.0, 0.5, 8.0, 0.0, 12.0, -4.0, 0.25]);
    });
}

#[test]
fn values_that_do_not_fit_are_refused() {
    on_both(|engine| {
        let (dispatch, out) = dispatch(engine);
        for (params, mention) in [
            (valid().with("gian", 1), "no field `gian`"),
            (valid().with("tint", [1, 2]), "takes 3 numbers, and was given 2"),
            (valid().with("inner", (-1, 0)), "u32, which can't hold -1"),
            (valid().with("inner", (0, u32::MAX)), "i32, which can't hold 4294967295"),
            (valid().with("inner", (0.5, 0)), "can't hold the float 0.5"),
            (Params::new().with("gain", 1), "no value for `tint`, `turn`, `inner`, `taps`"),
        ] {
            engine.refuses((dispatch.clone(), params), ErrorKind::Params, &[mention]);
        }
        let add = engine.increment(out);
        engine.refuses((add, valid()), ErrorKind::Params, &["no unbound uniform"]);
    });
}

#[test]
fn a_bad_value_holds_a_running_pass_back_until_it_is_mended() {
    on_both(|engine| {
        let (dispatch, out) = dispatch(engine);
        let graph = engine.spawn(Graph);
        let pass = engine.spawn((dispatch, valid(), PassOf(graph)));
        engine.run(graph).unwrap();

        engine.world().get_mut::<Params>(pass).unwrap().set("gain", [5, 5]);
        assert_eq!(engine.run(graph).unwrap_err().kind(), ErrorKind::Params);
        assert_eq!(engine.read::<f32>(out).unwrap()[0], 3.0);
        engine.world().get_mut::<Params>(pass).unwrap().set("gain", 6);
        engine.run(graph).unwrap();
        assert_eq!(engine.read::<f32>(out).unwrap()[0], 6.0);
        engine.world().entity_mut(pass).remove::<Params>();
        assert_eq!(engine.run(graph).unwrap_err().kind(), ErrorKind::Params);
    });
}

#[test]
fn a_users_system_changes_params_through_a_query() {
    use bevy_ecs::{prelude::*, system::RunSystemOnce};
    on_both(|engine| {
        let (dispatch, out) = dispatch(engine);
        let graph = engine.spawn((Graph, passes![(dispatch, valid())]));
        for gain in [1.5, 2.5, 3.5] {
            let system = move |mut all: Query<&mut Params>| {
                all.iter_mut().for_each(|mut it| it.set("gain", gain))
            };
            engine.world().run_system_once(system).unwrap();
            engine.run(graph).unwrap();
            assert_eq!(engine.read::<f32>(out).unwrap()[0], gain);
        }
    });
}

#[test]
fn a_change_is_seen_even_if_the_pass_then_moves_to_another_table() {
    #[derive(bevy_ecs::component::Component)]
    struct Tag;
    on_both(|engine| {
        let (dispatch, out) = dispatch(engine);
        let graph = engine.spawn(Graph);
        let pass = engine.spawn((dispatch, valid(), Tag, PassOf(graph)));
        engine.world().entity_mut(pass).remove::<Tag>();
        engine.run(graph).unwrap();
        engine.world().get_mut::<Params>(pass).unwrap().set("gain", 9);
        engine.insert(pass, Tag);
        engine.run(graph).unwrap();
        assert_eq!(engine.read::<f32>(out).unwrap()[0], 9.0);
    });
}

#[test]
fn floats_are_rounded_once_and_never_overflow() {
    on_both_featured(|engine| {
        let shader = engine.spawn(Shader::wgsl(
            "enable f16;
            struct Numbers { wide: f64, single: f32, narrow: f16 }
            @group(0) @binding(0) var<uniform> given: Numbers;
            @group(0) @binding(1) var<storage, read_write> out: Numbers;
            @compute @workgroup_size(1) fn main() { out = given; }",
        ));
        let out = engine.spawn(Buffer::new(16));
        let copy = Dispatch::new(shader).bind("out", out);
        let valid = Params::new().with("wide", 0.1).with("single", 0.1).with("narrow", 65504.0);
        let wanted = wgpu::Features::SHADER_F16 | wgpu::Features::SHADER_F64;
        if !engine.renderer().device().features().contains(wanted) {
            return engine.refuses((copy, valid), ErrorKind::Unsupported, &["SHADER_F"]);
        }
        let graph = engine.spawn((Graph, passes![(copy.clone(), valid.clone())]));
        engine.run(graph).unwrap();
        let words = engine.words(out);
        assert_eq!(u64::from(words[1]) << 32 | u64::from(words[0]), 0.1f64.to_bits());
        assert_eq!((words[2], words[3] as u16), (0.1f32.to_bits(), 0x7BFF));
        // This is just over halfway from 1 to the next `f16`, and an `f32` would round it to halfway.
        let graph = engine.spawn((
            Graph,
            passes![(copy.clone(), valid.clone().with("narrow", 1.000_488_281_26))],
        ));
        engine.run(graph).unwrap();
        assert_eq!(engine.read::<u32>(out).unwrap()[3] as u16, 0x3C01);

        for (params, mention) in [
            (valid.clone().with("narrow", 70_000.0), "`narrow` is of type f16, which can't hold"),
            (valid.clone().with("narrow", 70_000f32), "the float 70000.0"),
            (valid.clone().with("narrow", 2049), "can't hold 2049"),
            (valid.clone().with("single", 1e39), "`single` is of type f32"),
        ] {
            engine.refuses((copy.clone(), params), ErrorKind::Params, &[mention]);
        }
    });
}

#[test]
fn a_forgotten_binding_is_not_blamed_on_the_params() {
    on_both(|engine| {
        let shader = engine.spawn(Shader::wgsl(
            "struct Camera { zoom: f32 } struct Object { size: f32 }
            @group(0) @binding(0) var<uniform> camera: Camera;
            @group(0) @binding(1) var<uniform> object: Object;
            @group(0) @binding(2) var<storage, read_write> out: f32;
            @compute @workgroup_size(1) fn main() { out = camera.zoom * object.size; }",
        ));
        let [out, buffer] = [(); 2].map(|()| engine.spawn(Buffer::new(16)));
        let pass = Dispatch::new(shader).bind("out", out);
        for (field, forgotten) in [("size", "`camera`"), ("zoom", "`object`")] {
            let pass = (pass.clone(), Params::new().with(field, 1.0));
            engine.refuses(pass, ErrorKind::Binding, &[&format!("{forgotten}: nothing is bound")]);
        }
        let mentions = ["nothing is bound to the uniform `camera`"];
        engine.refuses(pass.bind("object", buffer), ErrorKind::Params, &mentions);
    });
}
