//! One graph that runs for several cameras.

use crate::support::*;
use heddle::*;

/// A graph that adds its input to a history, and copies that out.
struct Accumulator {
    graph: Entity,
    input: Entity,
    output: Entity,
    history: Entity,
}

/// A camera's number, and its two buffers.
type Camera = (u64, [wgpu::Buffer; 2]);

fn accumulator(engine: &mut Engine, history: impl FnOnce(Entity) -> Buffer) -> Accumulator {
    let shader = engine.spawn(Shader::wgsl(
        "@group(0) @binding(0) var<storage, read> input: array<u32>;
        @group(0) @binding(1) var<storage, read> before: array<u32>;
        @group(0) @binding(2) var<storage, read_write> sums: array<u32>;
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
            sums[id.x] = before[id.x] + input[id.x]; }",
    ));
    let [input, output] = [(); 2].map(|()| engine.spawn(Import));
    let history = engine.spawn(history(input).history());
    let add =
        Dispatch::new(shader).bind("input", input).bind("before", View::of(history).previous());
    let add = add.bind("sums", history).thread_per("sums");
    let graph = engine.spawn((Graph, passes![add, CopyPass::new(history, output)]));
    Accumulator { graph, input, output, history }
}

fn camera(engine: &mut Engine, number: u64, input: &[u32]) -> Camera {
    (number, [(); 2].map(|()| host_buffer(engine, input)))
}

impl Accumulator {
    /// Runs a graph for a camera, and returns what that left in its output.
    fn run(
        &self,
        engine: &mut Engine,
        graph: Entity,
        (number, [input, output]): &Camera,
    ) -> Vec<u32> {
        let imports = [(self.input, input.into()), (self.output, output.into())];
        let frame = engine.record_when_ready(Instance::new(graph, *number), &imports).unwrap();
        assert_eq!(*frame.submit().unwrap().faults, []);
        host_read(engine, output)
    }
}

#[test]
fn cameras_of_two_sizes_keep_their_own_history_and_a_steady_frame_redoes_nothing() {
    on_both(|engine| {
        let it = accumulator(engine, |input| Buffer::relative::<u32>(input, 1.0));
        let cameras = [camera(engine, 0, &[1, 2]), camera(engine, 1, &[10, 20, 30])];
        let work =
            |it: Counters| [it.passes_checked, it.steps_planned, it.bind_groups, it.recordings];
        let mut warm = [0; 4];
        for frame in 1..=6 {
            assert_eq!(it.run(engine, it.graph, &cameras[0]), [frame, 2 * frame]);
            assert_eq!(it.run(engine, it.graph, &cameras[1]), [10, 20, 30].map(|it| it * frame));
            if frame == 3 {
                warm = work(engine.counters());
            }
        }
        assert_eq!(work(engine.counters()), warm);
        assert_eq!(engine.words(it.history), [60, 120, 180]);
    });
}

#[test]
fn cameras_of_one_size_share_no_history_but_a_cameras_graphs_do() {
    on_both(|engine| {
        let it = accumulator(engine, |_| Buffer::of::<u32>(1));
        let reader = engine.spawn((Graph, passes![CopyPass::new(it.history, it.output)]));
        let cameras = [camera(engine, 7, &[1]), camera(engine, 8, &[100])];
        for frame in 1..=3 {
            let written = cameras.each_ref().map(|camera| it.run(engine, it.graph, camera)[0]);
            let read = cameras.each_ref().map(|camera| it.run(engine, reader, camera)[0]);
            assert_eq!([written, read], [[frame, 100 * frame]; 2]);
        }
        engine.renderer().forget_camera(8);
        assert_eq!(cameras.each_ref().map(|camera| it.run(engine, it.graph, camera)[0]), [4, 100]);
    });
}

#[test]
fn history_that_no_camera_writes_is_shared_by_all() {
    on_both(|engine| {
        let it = accumulator(engine, |_| Buffer::of::<u32>(1));
        let reader = engine.spawn((Graph, passes![CopyPass::new(it.history, it.output)]));
        let cameras = [camera(engine, 0, &[5]), camera(engine, 1, &[0])];
        for frame in 1..=3 {
            let imports =
                [(it.input, (&cameras[0].1[0]).into()), (it.output, (&cameras[0].1[1]).into())];
            engine.record_when_ready(it.graph, &imports).unwrap().submit().unwrap();
            assert_eq!(
                cameras.each_ref().map(|camera| it.run(engine, reader, camera)[0]),
                [5 * frame; 2]
            );
        }
    });
}

#[test]
fn an_edit_and_new_params_reach_every_camera() {
    on_both(|engine| {
        let [input, output] = [(); 2].map(|()| engine.spawn(Import));
        let graph = engine.spawn(Graph);
        let it = Accumulator { graph, input, output, history: graph };
        let (dispatch, params) = engine.affine(input, 2, 0, output);
        let pass = engine.spawn((dispatch, params, PassOf(graph)));
        let cameras = [camera(engine, 0, &[1]), camera(engine, 1, &[10, 20])];
        let run =
            |engine: &mut Engine| cameras.each_ref().map(|camera| it.run(engine, graph, camera)[0]);
        assert_eq!(run(engine), [2, 20]);
        engine.world().get_mut::<Params>(pass).unwrap().set("c", 5);
        assert_eq!(run(engine), [7, 25]);
        engine.spawn((Clear::new(output), PassOf(graph)));
        assert_eq!(run(engine), [0, 0]);
    });
}
