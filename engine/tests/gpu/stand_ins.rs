//! What a host needs to feed Heddle from its own assets and cameras.

use crate::support::*;
use heddle::*;

#[test]
fn passes_wait_for_what_is_loading_and_run_once_it_is_there() {
    on_both(|engine| {
        let [shader, data] = [(); 2].map(|()| engine.spawn(Loading));
        let graph = engine.spawn(Graph);
        let increment = Dispatch::new(shader).bind("data", data);
        let pass = engine.spawn((increment, Once, PassOf(graph)));
        assert_eq!(*engine.run(graph).unwrap().waiting, [pass]);

        engine.world().entity_mut(shader).remove::<Loading>().insert(Shader::wgsl(INCREMENT));
        assert_eq!(*engine.run(graph).unwrap().waiting, [pass]);
        let error = engine.read::<u32>(data).unwrap_err();
        assert!(error.to_string().contains("still loading"), "{error}");

        engine.world().entity_mut(data).remove::<Loading>().insert(Buffer::from_slice(&[4u32]));
        for _ in 0..2 {
            assert!(engine.run(graph).unwrap().is_ready());
        }
        assert_eq!(engine.words(data), [5]);
    });
}

#[test]
fn an_invalid_shader_gives_its_own_message_to_its_passes() {
    on_both(|engine| {
        let shader =
            engine.spawn(Invalid::new(Error::new(ErrorKind::Shader, "the file is missing")));
        engine.refuses(Dispatch::new(shader), ErrorKind::Shader, &["the file is missing"]);
    });
}

#[test]
fn a_frame_says_which_imports_it_really_uses() {
    on_both(|engine| {
        let entities @ [read, written, culled, held] = [(); 4].map(|()| engine.spawn(Import));
        let imports = entities.map(|it| (it, HostObject::from(&host_buffer(engine, &[1]))));
        let (unread, loading) = (Buffer::of::<u32>(1).transient(), engine.spawn(Loading));
        let unread = engine.spawn(unread);
        let graph = engine.spawn((
            Graph,
            passes![
                CopyPass::new(read, written),
                CopyPass::new(culled, unread),
                Dispatch::new(loading).bind("data", held)
            ],
        ));
        let frame = engine.record_when_ready(graph, &imports).unwrap();
        assert_eq!(frame.imports_used(), [read, written].into_iter().collect());
        assert_eq!(frame.imports_written(), [written].into_iter().collect());
    });
}

#[test]
fn a_shader_deep_in_a_package_imports_from_beside_it_and_from_other_packages() {
    on_both(|engine| {
        let text = "import super::near::f;
            @group(0) @binding(0) var<storage, read_write> data: u32;
            @compute @workgroup_size(1) fn main() { data = f(); }";
        let shader = Shader::wgsl(text)
            .path("a/b/main.wesl")
            .module_at("a::b::main", "a/b/main.wesl", text)
            .module("a::b::near", "import one::x::g; fn f() -> u32 { return g() + 1; }")
            .module("one::x", "import two::y::h; fn g() -> u32 { return h() + package::z::K; }")
            .module("one::z", "const K = 10u;")
            .module("two::y", "fn h() -> u32 { return 100; }");
        let (shader, data) = (engine.spawn(shader), engine.spawn(Buffer::of::<u32>(1)));
        let graph = engine.spawn((Graph, passes![Dispatch::new(shader).bind("data", data)]));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(data), [111]);
    });
}
