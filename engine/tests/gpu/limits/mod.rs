//! The limits on passes, nesting and includes. `loading` tests those on a shader's files.

mod shaders;

use crate::loading::{Folder, output_of, writing};
use crate::support::*;
use heddle::*;

#[track_caller]
fn assert_over_limit(error: Error, mention: &str) {
    assert!(error.kind() == ErrorKind::Limit && error.to_string().contains(mention), "{error}");
}

#[test]
fn too_many_rounds_are_refused_and_fewer_then_run() {
    on_both(|engine| {
        let data = engine.spawn(Buffer::of::<u32>(1));
        let (graph, add) = (engine.spawn(Graph), engine.increment(data));
        let outer = engine.spawn((Group, Repeat(2000), Name::new("outer"), PassOf(graph)));
        let inner = engine.spawn((add, Repeat(1000), PassOf(outer)));
        let error = engine.run(graph).unwrap_err();
        assert_over_limit(error, "at \"outer\", the graph has more than 2000000 passes");
        engine.insert(outer, Repeat(2));
        engine.insert(inner, Repeat(3));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(data), [6]);
    });
}

#[test]
fn groups_nest_64_deep() {
    on_both(|engine| {
        let data = engine.spawn(Buffer::of::<u32>(1));
        let mut run = |depth| {
            let (graph, add) = (engine.spawn(Graph), engine.increment(data));
            let group = (0..depth).fold(graph, |outer, _| engine.spawn((Group, PassOf(outer))));
            engine.spawn((add, PassOf(group)));
            engine.run(graph)
        };
        for depth in [65, 10_000] {
            assert_over_limit(run(depth).unwrap_err(), "groups nest more than 64 deep");
        }
        run(64).unwrap();
        assert_eq!(engine.words(data), [1]);
    });
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn the_longest_chain_of_imports_compiles() {
    let folder = Folder::new();
    for index in 1..1023 {
        let text = format!("const x = package::m{}::x + 1;", index + 1);
        folder.write(&format!("m{index}.wesl"), text);
    }
    folder.write("m1023.wesl", "const x = 1u;");
    let shader = Shader::load(folder.write("main.wesl", writing("package::m1::x"))).unwrap();
    let engine = &mut engine(Options::default());
    let shader = engine.spawn(shader);
    assert_eq!(output_of(engine, shader), Ok(1023));
}

#[cfg(glslang)]
#[test]
fn includes_that_never_end_are_refused() {
    // SAFETY: it does nothing.
    let main = unsafe { Shader::glslang("#version 450\n#include \"0\"\nvoid main() {}") };
    let including = |next: u32| format!("#include \"{next}\"\n");
    let chain = |len: u32, times| {
        let add =
            |shader: Shader, n: u32| shader.module(n.to_string(), including(n + 1).repeat(times));
        (0..len - 1).fold(main.clone(), add).module((len - 1).to_string(), "\n")
    };
    on_both_with_spirv(|engine| {
        let deepest = engine.spawn(chain(64, 1));
        let graph = engine.spawn((Graph, passes![Dispatch::new(deepest)]));
        engine.run(graph).unwrap();
        for shader in [main.clone().module("0", including(0)), chain(65, 1), chain(60, 2)] {
            let pass = Dispatch::new(engine.spawn(shader));
            engine.refuses(pass, ErrorKind::Limit, &["64 deep and 65536 in all"]);
        }
    });
}
