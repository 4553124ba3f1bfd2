//! Long lists of draws, under edits and with targets that change.

use crate::support::*;
use fastrand::Rng;
use heddle::{wgpu::TextureFormat::R32Uint, *};

const TEXELS: u32 = 1024;

/// Writes `value + base` to the texel at `x`.
const POINT: &str = "
    struct Point { x: u32, value: u32 }
    @group(0) @binding(0) var<uniform> point: Point;
    @group(0) @binding(1) var<storage> base: u32;
    @vertex fn v() -> @builtin(position) vec4f { return vec4f((f32(point.x) + 0.5) / 512 - 1, 0, 0, 1); }
    @fragment fn f() -> @location(0) u32 { return point.value + base; }";

#[derive(Clone, Copy)]
struct Point {
    entity: Entity,
    x: u32,
    value: u32,
    base: usize,
    is_on: bool,
}

impl Point {
    fn params(&self) -> Params {
        Params::new().with("x", self.x).with("value", self.value)
    }
}

fn point(shader: Entity, base: impl Into<View>) -> Draw {
    let topology = wgpu::PrimitiveTopology::PointList;
    Draw::new(shader)
        .range(0..1)
        .primitive(wgpu::PrimitiveState { topology, ..Default::default() })
        .bind("base", base)
}

#[test]
fn random_edits_among_thousands_of_draws_give_the_picture_of_the_list() {
    on_both(|engine| {
        let (rng, shader) = (&mut Rng::with_seed(7), engine.spawn(Shader::wgsl(POINT)));
        let (graph, target) = (engine.spawn(Graph), engine.spawn(Texture::new(R32Uint, TEXELS, 1)));
        // A persistent buffer, a transient that is made from it, and an import.
        let bases = [
            engine.spawn(Buffer::from_slice(&[5u32])),
            engine.spawn(Buffer::of::<u32>(1).transient()),
            engine.spawn(Import),
        ];
        let maker = engine.affine(bases[0], 1000, 0, bases[1]);
        engine.spawn((maker, PassOf(graph)));
        let pass = engine.spawn((RenderPass::new().clear_color(target, [0.0; 4]), PassOf(graph)));
        let hosts = [70, 80].map(|word| (word, host_buffer(engine, &[word])));
        let (mut points, mut first) = (Vec::<Point>::new(), 5);
        let new = |engine: &mut Engine, rng: &mut Rng| {
            // Few read the transient, so that at times none does.
            let base = if rng.u32(..1000) == 0 { 1 } else { 2 * rng.usize(..2) };
            let entity = engine.spawn((point(shader, bases[base]), PassOf(pass)));
            let new = Point {
                entity,
                x: rng.u32(..TEXELS),
                value: rng.u32(1..1 << 20),
                base,
                is_on: true,
            };
            engine.insert(entity, new.params());
            new
        };
        points.extend((0..2000).map(|_| new(engine, rng)));

        let broken =
            engine.spawn((Draw::new(shader).bind("base", bases[0]), After(points[1000].entity)));

        for frame in 0..40 {
            let has_broken = frame % 20 >= 10;
            engine.insert(broken, Repeat(has_broken.into()));
            let (kind, start) = (rng.u8(..9), rng.usize(..points.len()));
            for step in 0..[1, 5, 600][rng.usize(..3)] {
                let index = if frame % 2 == 0 {
                    (start + step) % points.len()
                } else {
                    rng.usize(..points.len())
                };
                let it = &mut points[index];
                match if step % 4 == 3 { rng.u8(..9) } else { kind } {
                    0..3 if std::mem::take(&mut it.is_on) => engine.insert(it.entity, Off),
                    0..3 => it.is_on = engine.world().entity_mut(it.entity).take::<Off>().is_some(),
                    3 => {
                        it.base = 2 * rng.usize(..2);
                        engine.insert(it.entity, point(shader, bases[it.base]));
                    }
                    4 => {
                        it.value = rng.u32(1..1 << 20);
                        engine.insert(it.entity, it.params());
                    }
                    5 if points.len() > 1200 => {
                        _ = engine.world().despawn(points.remove(index).entity)
                    }
                    5 | 6 => {
                        points.insert(index, new(engine, rng));
                        engine.insert(points[index].entity, Before(points[index + 1].entity));
                    }
                    7 if step == 0 => {
                        first = rng.u32(..100);
                        engine.insert(bases[0], Buffer::of::<u32>(1 + frame));
                        engine.insert(bases[1], Buffer::of::<u32>(1 + frame).transient());
                        engine.write(bases[0], &[first]).unwrap();
                    }
                    _ => {
                        for it in
                            points.iter_mut().filter(|it| it.base == 1 && it.is_on && step == 0)
                        {
                            it.is_on = false;
                            engine.insert(it.entity, Off);
                        }
                    }
                }
            }
            let (word, host) = &hosts[rng.usize(..2)];
            let report = engine
                .record_when_ready(graph, &[(bases[2], host.into())])
                .unwrap()
                .submit()
                .unwrap();
            let (on, mut expected) =
                (points.iter().filter(|it| it.is_on), vec![0; TEXELS as usize]);
            on.clone().for_each(|it| {
                expected[it.x as usize] = it.value + [first, 1000 * first, *word][it.base]
            });
            assert_eq!(*report.held_back, Vec::from_iter(has_broken.then_some(broken)));
            assert_eq!(
                report.culled,
                usize::from(on.clone().all(|it| it.base != 1)),
                "frame {frame}"
            );
            assert_eq!(report.passes, 2 + usize::from(has_broken) + on.count(), "frame {frame}");
            assert!(engine.words(target) == expected, "frame {frame}");
        }
    });
}

#[test]
fn a_new_target_records_no_draws_and_an_edit_records_one_chunk() {
    if !has_vulkan() {
        return;
    }
    let engine = &mut engine(Options::default());
    let (shader, base) =
        (engine.spawn(Shader::wgsl(POINT)), engine.spawn(Buffer::from_slice(&[0u32])));
    let (graph, screen) = (engine.spawn(Graph), engine.spawn(Import));
    let history = engine.spawn(Texture::new(R32Uint, TEXELS, 1).history());
    let mut last = Entity::PLACEHOLDER;
    for target in [history, screen] {
        let pass = engine.spawn((RenderPass::new().clear_color(target, [0.0; 4]), PassOf(graph)));
        for n in 0..2 * TEXELS {
            last = engine.spawn((
                point(shader, base),
                Params::new().with("x", n % TEXELS).with("value", n),
                PassOf(pass),
            ));
        }
    }
    let recordings = |engine: &mut Engine, last_value: u32| {
        let (image, before) =
            (host_texture(engine, &host_descriptor(R32Uint, TEXELS, 1), &[]), engine.counters());
        engine.record_when_ready(graph, &[(screen, (&image).into())]).unwrap().submit().unwrap();
        assert_eq!(
            host_texels(engine, &image),
            Vec::from_iter((TEXELS..2 * TEXELS - 1).chain([last_value]))
        );
        assert_eq!(engine.words(history), Vec::from_iter(TEXELS..2 * TEXELS));
        engine.counters().recordings - before.recordings
    };
    assert!(recordings(engine, 2 * TEXELS - 1) >= 6);
    assert_eq!([(); 3].map(|()| recordings(engine, 2 * TEXELS - 1)), [0; 3]);
    engine.insert(last, Off);
    assert_eq!(recordings(engine, TEXELS - 1), 1);
}

#[test]
fn a_draw_that_is_switched_off_leaves_no_trace_and_costs_no_check() {
    on_both(|engine| {
        let (shader, target) =
            (engine.spawn(Shader::wgsl(POINT)), engine.spawn(Texture::new(R32Uint, TEXELS, 1)));
        let [base, own] = [10u32, 20]
            .map(|it| engine.spawn((Buffer::from_slice(&[it]), Name::new(format!("base {it}")))));
        let graph = engine.spawn(Graph);
        let pass = engine.spawn((RenderPass::new().clear_color(target, [0.0; 4]), PassOf(graph)));
        let [first, second] = [(0u32, base), (1, own)].map(|(x, base)| {
            engine.spawn((
                point(shader, base),
                Params::new().with("x", x).with("value", 1u32),
                PassOf(pass),
            ))
        });
        let shows = |engine: &mut Engine, expected: [u32; 2]| {
            let report = engine.run(graph).unwrap();
            assert_eq!((&engine.words(target)[..2], &*report.held_back), (&expected[..], &[][..]));
        };
        shows(engine, [11, 21]);
        let before = engine.counters();
        engine.insert(second, Off);
        shows(engine, [11, 0]);
        let page = engine.record_when_ready(graph, &[]).unwrap().outline().html();
        assert!(page.contains("render 1 draws") && !page.contains("base 20"));
        engine.insert(first, Off);
        shows(engine, [0, 0]);
        engine.world().entity_mut(first).remove::<Off>();
        shows(engine, [11, 0]);
        let after = engine.counters();
        assert_eq!(
            (after.passes_checked, after.steps_planned),
            (before.passes_checked, before.steps_planned)
        );

        // Neither a faulty writer of what it reads, nor the loss of that, is then any of its business.
        let faulty = (Dispatch::new(engine.spawn(Loading)).bind("data", own), Before(pass));
        let faulty = engine.spawn(faulty);
        assert_eq!(*engine.run(graph).unwrap().held_back, [faulty]);
        engine.world().despawn(faulty);
        engine.world().entity_mut(second).remove::<Off>();
        shows(engine, [11, 21]);
        engine.insert(second, Off);
        shows(engine, [11, 0]);
        engine.world().despawn(own);
        shows(engine, [11, 0]);
    });
}
