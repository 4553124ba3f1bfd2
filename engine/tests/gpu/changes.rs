//! Each kind of change redoes only what it must.

use crate::support::*;
use heddle::*;

const STEPS: usize = 1200;

/// An upload, then a chain of passes that each add one, long enough to be several recordings.
struct Chain {
    graph: Entity,
    upload: Entity,
    input: Entity,
    output: Entity,
    last_link: Entity,
    last: Entity,
}

fn chain(engine: &mut Engine) -> Chain {
    let graph = engine.spawn(Graph);
    let (input, output) =
        (engine.spawn(Buffer::of::<u32>(128).transient()), engine.spawn(Buffer::of::<u32>(128)));
    let upload = engine.spawn((Upload::new(input, &[0u32; 128]), PassOf(graph)));
    let (mut link, mut last_link, mut last) = (input, input, upload);
    for step in 1..=STEPS {
        let next =
            if step < STEPS { engine.spawn(Buffer::of::<u32>(128).transient()) } else { output };
        let (dispatch, params) = engine.affine(link, 1, 1, next);
        last = engine.spawn((dispatch, params, PassOf(graph)));
        (last_link, link) = (link, next);
    }
    engine.run(graph).unwrap();
    Chain { graph, upload, input, output, last_link, last }
}

/// Runs a frame, and returns its new plans, pipelines, bind groups and recordings.
fn cost(engine: &mut Engine, graph: Entity) -> [u64; 4] {
    let work = |it: Counters| [it.plans, it.pipelines, it.bind_groups, it.recordings];
    let before = work(engine.counters());
    engine.run(graph).unwrap();
    let after = work(engine.counters());
    std::array::from_fn(|index| after[index] - before[index])
}

#[test]
fn a_wave_of_many_shaders_is_recorded_in_parts_and_a_reload_records_only_one() {
    on_both(|engine| {
        let adding = |amount| Shader::wgsl(INCREMENT.replace("+= 1u", &format!("+= {amount}u")));
        let graph = engine.spawn(Graph);
        let effects: Vec<_> = (0..30u32)
            .map(|amount| {
                let (shader, data) =
                    (engine.spawn(adding(amount)), engine.spawn(Buffer::of::<u32>(1)));
                engine.spawn((Dispatch::new(shader).bind("data", data), PassOf(graph)));
                (shader, data)
            })
            .collect();
        let one_recording = u64::from(engine.renderer().executor() == Executor::Vulkan);
        assert_eq!(cost(engine, graph)[2..], [30, 3 * one_recording]);
        engine.insert(effects[20].0, adding(100));
        assert_eq!(cost(engine, graph)[2..], [1, one_recording]);
        for (amount, (_, data)) in (0..).zip(effects) {
            assert_eq!(engine.words(data), [if amount == 20 { 120 } else { 2 * amount }]);
        }
    });
}

#[test]
fn each_level_of_change_costs_what_it_should() {
    on_both_with(Options::default().fusion(false), |engine| {
        let Chain { graph, upload, input, output, last_link, last } = chain(engine);
        let one_recording = u64::from(engine.renderer().executor() == Executor::Vulkan);
        let total = STEPS as u32;
        assert_eq!(cost(engine, graph), [0; 4]);

        engine.world().get_mut::<Params>(last).unwrap().set("c", 101);
        engine.insert(upload, Upload::new(input, &[1000u32; 128]));
        assert_eq!(cost(engine, graph), [0; 4]);
        assert_eq!(engine.words(output), [total + 1100; 128]);

        let dispatch = engine.world().get::<Dispatch>(last).unwrap().clone();
        engine.write(output, &[0u32; 128]).unwrap();
        engine.insert(last, dispatch.clone().threads(64));
        assert_eq!(cost(engine, graph), [0, 0, 0, one_recording]);
        assert_eq!(engine.words(output), [[total + 1100; 64], [0; 64]].concat());

        let negated = engine.spawn(Shader::wgsl(AFFINE.replace("+ step.c", "- step.c")));
        engine.insert(
            last,
            Dispatch::new(negated).bind("src", last_link).bind("dst", output).threads(128),
        );
        assert_eq!(cost(engine, graph), [0, 1, 1, one_recording]);
        assert_eq!(engine.words(output), [total + 898; 128]);

        let add = engine.increment(output);
        let added = engine.spawn((add, PassOf(graph)));
        assert_eq!(cost(engine, graph), [0, 1, 1, one_recording]);
        engine.world().despawn(added);
        assert_eq!(cost(engine, graph), [0; 4]);
        assert_eq!(engine.words(output), [total + 898; 128]);
    });
}

#[test]
fn with_replay_off_every_frame_is_recorded() {
    if !has_vulkan() {
        return;
    }
    for threads in [1, 4] {
        let engine = &mut engine(
            Options::default().executor(Executor::Vulkan).replay(false).threads(threads),
        );
        let Chain { graph, output, .. } = chain(engine);
        let first = cost(engine, graph)[3];
        assert!(first > 1);
        assert_eq!(cost(engine, graph), [0, 0, 0, first]);
        assert_eq!(engine.words(output), [STEPS as u32; 128]);
    }
}

#[test]
fn respawning_passes_and_buffers_allocates_nothing_once_warm() {
    on_both(|engine| {
        let graph = engine.spawn(Graph);
        let mut warm = 0;
        for frame in 0..60 {
            let len = 1100 + frame * 7;
            let buffers = [Buffer::of::<u32>(len).transient_zeroed(), Buffer::of::<u32>(len)]
                .map(|it| engine.spawn(it));
            let (add, save) = (
                engine.increment(buffers[1]),
                engine.affine(buffers[0], 1, frame as u32, buffers[1]),
            );
            let group = engine.spawn((Group, PassOf(graph), passes![save, add]));
            engine.run(graph).unwrap();
            assert_eq!(engine.words(buffers[1]), vec![frame as u32 + 1; len]);
            for entity in [group, buffers[0], buffers[1]] {
                engine.world().despawn(entity);
            }
            if frame == 5 {
                warm = engine.counters().allocations;
            }
        }
        assert_eq!(engine.counters().allocations, warm);
    });
}

#[test]
fn a_recycled_buffer_starts_at_zero() {
    on_both(|engine| {
        let old = engine.spawn(Buffer::from_slice(&[7u32; 60]));
        let ticket = engine.renderer().read(old).unwrap();
        engine.world().despawn(old);
        let new = engine.spawn(Buffer::of::<u32>(64));
        assert_eq!(engine.words(new), [0; 64]);
        assert_eq!(ticket.try_take().unwrap().unwrap().elements::<u32>().unwrap(), [7; 60]);
    });
}

#[test]
fn replacing_a_view_retargets_its_passes() {
    on_both(|engine| {
        let data = engine.spawn(Buffer::of::<u32>(256));
        let window = engine.spawn(View::of(data).bytes(256..));
        let add = engine.increment(View::of(window).bytes(256..260));
        let graph = engine.spawn((Graph, passes![add]));
        engine.run(graph).unwrap();
        engine.insert(window, View::of(data).bytes(512..));
        engine.run(graph).unwrap();
        let words = engine.words(data);
        assert_eq!((words[128], words[192], words.iter().sum::<u32>()), (1, 1, 2));
    });
}

#[test]
fn a_change_to_one_graph_leaves_another_alone() {
    on_both(|engine| {
        let Chain { graph, output, .. } = chain(engine);
        for _ in 0..40 {
            let add = engine.increment(output);
            let job = engine.spawn((Graph, passes![add]));
            engine.run(job).unwrap();
            engine.world().despawn(job);
        }
        assert_eq!(engine.words(output), [STEPS as u32 + 40; 128]);
        assert_eq!(cost(engine, graph), [0; 4]);
    });
}

#[test]
fn passes_beside_an_edit_still_see_changes_to_what_they_name() {
    on_both(|engine| {
        let Chain { graph, output, last, .. } = chain(engine);
        let shader = engine.spawn(Shader::wgsl(INCREMENT));
        let (tally, window) = (engine.spawn(Buffer::of::<u32>(65)), engine.spawn(()));
        engine.insert(window, View::of(tally).bytes(..4));
        let add = |view: Entity| {
            (Dispatch::new(shader).bind("data", view).thread_per("data"), PassOf(graph))
        };
        engine.spawn(add(window));
        engine.spawn(add(tally));
        let ends = |engine: &mut Engine| {
            let edit = Name::new(engine.counters().frames.to_string());
            engine.insert(last, edit);
            engine.run(graph).unwrap();
            let words = engine.words(tally);
            [words[0], words[64], words[words.len() - 1]]
        };
        assert_eq!(ends(engine), [2, 1, 1]);
        engine.insert(window, View::of(tally).bytes(256..260));
        assert_eq!(ends(engine), [3, 3, 3]);
        engine.insert(tally, Buffer::of::<u32>(200));
        assert_eq!(ends(engine), [4, 5, 1]);
        engine.insert(shader, Shader::wgsl(INCREMENT.replace("1u", "10u")));
        assert_eq!(ends(engine), [14, 25, 11]);
        assert_eq!(engine.words(output), [STEPS as u32; 128]);
    });
}
