//! Reading intermediates back by name.

use crate::support::*;
use heddle::*;

/// `input → "doubled" → "tripled" → output`, and a culled `"doubled" → "unread"`.
fn chain(engine: &mut Engine, input: u32) -> (Entity, Entity) {
    let [doubled, tripled, unread] = ["doubled", "tripled", "unread"]
        .map(|name| engine.spawn((Name::new(name), Buffer::of::<u32>(2).transient())));
    let (input, output) =
        (engine.spawn(Buffer::from_slice(&[input; 2])), engine.spawn(Buffer::of::<u32>(2)));
    let graph = engine.spawn(Graph);
    for (src, gain, dst) in
        [(input, 2, doubled), (doubled, 7, unread), (doubled, 3, tripled), (tripled, 5, output)]
    {
        let pass = engine.affine(src, gain, 0, dst);
        engine.spawn((pass, PassOf(graph)));
    }
    (graph, output)
}

#[test]
fn transients_are_read_even_if_culled_or_overlaid_and_the_graph_is_left_as_it_was() {
    on_both_with(Options::default().poison(true), |engine| {
        let (graph, output) = chain(engine, 1);
        let before = engine.record_when_ready(graph, &[]).unwrap().outline().to_string();
        let captured = ["doubled", "tripled", "unread"]
            .map(|name| engine.capture::<u32>(graph, &[], name).unwrap());
        assert_eq!(captured, [[2; 2], [6; 2], [14; 2]]);
        assert_eq!(engine.capture::<u32>(graph, &[], &output.to_string()).unwrap(), [30; 2]);
        assert_eq!(engine.record_when_ready(graph, &[]).unwrap().outline().to_string(), before);
        assert!(engine.poll().is_empty());
    });
}

#[test]
fn textures_views_and_swapped_buffers_are_read_and_other_readbacks_still_arrive() {
    on_both(|engine| {
        let texture = Texture::new(wgpu::TextureFormat::R32Uint, 2, 2).mips(2).transient_zeroed();
        let texture = engine.spawn((Name::new("texture"), texture));
        let top = engine.spawn((Name::new("top"), View::of(texture).mip(1)));
        let [ping, pong] = ["ping", "pong"]
            .map(|name| engine.spawn((Name::new(name), Buffer::of::<u32>(1).transient_zeroed())));
        engine.spawn((Name::new("nothing"), Buffer::of::<u32>(0).transient()));
        let step = engine.affine(ping, 2, 1, pong);
        let rounds = (Group, Repeat(3), passes![step, Swap::new(ping, pong)]);
        let graph = engine.spawn((Graph, passes![Upload::new(top, &[9u32]), rounds]));
        let readback = engine.spawn((Readback::new(top), PassOf(graph)));

        let expected: [(_, &[u32]); 4] =
            [("texture", &[0, 0, 0, 0, 9]), ("top", &[9]), ("ping", &[7]), ("nothing", &[])];
        for (frame, (name, words)) in (0..).zip(expected) {
            assert_eq!(engine.capture::<u32>(graph, &[], name).unwrap(), words);
            assert_eq!(engine.readbacks(), [(frame, readback, vec![9])]);
        }
    });
}

#[test]
fn a_shared_name_means_the_graphs_own_and_a_doubtful_one_is_refused() {
    on_both(|engine| {
        let [one, ten] = [1, 10].map(|input| chain(engine, input).0);
        assert_eq!(
            [one, ten].map(|graph| engine.capture::<u32>(graph, &[], "doubled").unwrap()[0]),
            [2, 20]
        );

        let (empty, off) = (engine.spawn(Graph), engine.spawn((Graph, Off)));
        engine.spawn((Name::new("unwritten"), Buffer::of::<u32>(1).transient()));
        for (graph, name, kind, mention) in [
            (empty, "doubled", ErrorKind::WrongEntity, "2 resources are named \"doubled\""),
            (one, "trippled", ErrorKind::WrongEntity, "did you mean `tripled`?"),
            (one, "unwritten", ErrorKind::Uninitialized, "no earlier pass writes it"),
            (off, "unwritten", ErrorKind::WrongEntity, "the graph is off"),
        ] {
            let error = engine.capture::<u32>(graph, &[], name).unwrap_err();
            assert!(error.kind() == kind && error.to_string().contains(mention), "{error}");
        }
        engine.run(one).unwrap();
    });
}
