//! The filters for video, against their definitions. The command's tests compare them with FFmpeg's.

use crate::support::*;

fn denoised(picture: &Picture, strength: f64, [radius, reach]: [i32; 2]) -> Picture {
    let square =
        |side: i32| (-side..=side).flat_map(move |dy| (-side..=side).map(move |dx| (dx, dy)));
    let is_inside = |x: i32, y: i32| (x as u32) < picture.size[0] && (y as u32) < picture.size[1];
    let channel = |x: i32, y: i32, channel: usize| {
        let at = |dx, dy| picture.at(x + dx, y + dy)[channel];
        let (mut sum, mut weights) = (0.0, 0.0);
        for (dx, dy) in square(reach).filter(|&(dx, dy)| is_inside(x + dx, y + dy)) {
            let distance: f64 =
                square(radius).map(|(px, py)| (at(px, py) - at(px + dx, py + dy)).powi(2)).sum();
            let weight = (-distance * (25.5 / strength).powi(2)).exp();
            (sum, weights) = (sum + weight * at(dx, dy), weights + weight);
        }
        sum / weights
    };
    Picture::from_fn(picture.size, |x, y| [0, 1, 2, 3].map(|it| channel(x, y, it)))
}

#[test]
fn non_local_means_match_on_both_sides_of_a_tile() {
    for (size, radii @ [radius, reach]) in
        [([1, 1], [1, 1]), ([131, 18], [1, 2]), ([9, 35], [3, 1]), ([5, 4], [0, 3])]
    {
        let picture = Picture::noise(size, 40);
        let expected = denoised(&picture, 30.0, radii);
        let pass = |src, dst| {
            NlMeans::new(src, dst)
                .strength(30.0)
                .patch(2 * radius as u32 + 1)
                .window(2 * reach as u32 + 1)
        };
        on_both(|engine| {
            engine.apply(&picture, size, pass).assert_near(&expected, 1e-3);
            let (src, dst) =
                (engine.upload_as(&picture, R32Float), engine.upload_as(&picture, R32Float));
            engine.run_alone(pass(src, dst));
            engine.download(dst, 0).assert_near(&expected.map(|it| [it[0], 0.0, 0.0, 1.0]), 1e-3);
        });
    }
}

#[test]
fn a_nan_or_a_huge_texel_spoils_no_other_in_denoising() {
    let odd = |x, y| [f64::NAN, 1e30].into_iter().zip([(2, 1), (6, 2)]).find(|it| it.1 == (x, y));
    let picture = Picture::from_fn([9, 16], |x, y| [odd(x, y).map_or(0.5, |it| it.0); 4]);
    on_both(|engine| {
        let found = engine
            .apply(&picture, picture.size, |src, dst| NlMeans::new(src, dst).patch(3).window(3));
        assert_eq!(found.texels.iter().filter(|it| (it[0] - 0.5).abs() < 1e-6).count(), 9 * 16 - 2);
    });
}

#[test]
fn every_transition_goes_from_one_picture_to_the_other() {
    use TransitionKind::*;
    let [first, second] = [1, 2].map(|seed| Picture::noise([33, 17], seed));
    let kinds = [
        Fade,
        WipeLeft,
        WipeRight,
        WipeUp,
        WipeDown,
        WipeTopLeft,
        WipeTopRight,
        WipeBottomLeft,
        WipeBottomRight,
        SlideLeft,
        SlideRight,
        SlideUp,
        SlideDown,
        CircleOpen,
        CircleClose,
        Dissolve,
        Pixelize,
    ];
    on_both(|engine| {
        let to = engine.upload(&second);
        let mut at = |kind, progress| {
            engine.apply(&first, first.size, |from, dst| {
                Transition::new(from, to, dst).kind(kind).progress(progress)
            })
        };
        for kind in kinds {
            at(kind, 0.0).assert_near(&first, 1e-7);
            at(kind, 1.0).assert_near(&second, 1e-7);
        }
        let slid = Picture::from_fn(first.size, |x, y| {
            if x < 22 { first.at(x + 11, y) } else { second.at(x - 22, y) }
        });
        at(SlideLeft, 1.0 / 3.0).assert_near(&slid, 1e-7);
        let changed = at(Dissolve, 0.3)
            .texels
            .iter()
            .zip(&first.texels)
            .filter(|(a, b)| (a[0] - b[0]).abs() > 1e-7)
            .count();
        assert!((130..210).contains(&changed), "{changed}");
    });
}

#[test]
fn a_still_picture_comes_through_weaving_and_deinterlacing_whole() {
    for size in [[1, 1], [3, 2], [33, 17]] {
        let [still, other] = [3, 4].map(|seed| Picture::noise(size, seed));
        on_both(|engine| {
            let bottom = engine.upload(&other);
            let woven = engine.apply(&still, size, |top, dst| {
                Interlace::new(top, bottom, dst).low_pass(LowPass::Off)
            });
            woven.assert_near(
                &Picture::from_fn(size, |x, y| [&still, &other][y as usize % 2].at(x, y)),
                1e-7,
            );
            for (is_top_first, is_second) in [(true, false), (false, false), (true, true)] {
                let pass = |src, dst| {
                    Deinterlace::new([src; 3], dst)
                        .top_field_first(is_top_first)
                        .second_field(is_second)
                };
                engine.apply(&still, size, pass).assert_near(&still, 1e-6);
            }
        });
    }
}

#[test]
fn each_projection_leads_back_to_the_panorama() {
    // Each texel has its own direction.
    let panorama = Picture::from_fn([128, 64], |x, y| {
        let [across, down] =
            [f64::from(x) - 63.5, f64::from(y) - 31.5].map(|it| it / 64.0 * std::f64::consts::PI);
        [down.cos() * across.sin(), down.sin(), down.cos() * across.cos(), 1.0]
    });
    let (whole, fov) = (Projection::Equirectangular, [120.0; 2]);
    let lenses =
        [Projection::Flat { fov }, Projection::Stereographic { fov }, Projection::Fisheye { fov }];
    on_both(|engine| {
        for lens in lenses.into_iter().chain([Projection::DualFisheye { fov: [200.0; 2] }]) {
            let seen = engine.apply(&panorama, [129, 65], |src, dst| {
                Reproject::new(src, whole, dst, lens).yaw(90.0).pitch(30.0)
            });
            if lenses.contains(&lens) {
                let [x, y, z, _] = seen.at(64, 32);
                assert!(
                    (x - 0.866).abs() + (y + 0.5).abs() + z.abs() < 0.01,
                    "{lens:?} looks at {x}, {y}, {z}"
                );
            }
            let back = engine.apply(&seen, panorama.size, |src, dst| {
                Reproject::new(src, lens, dst, whole).pitch(-30.0).yaw(-90.0)
            });
            let shown =
                Vec::from_iter(back.texels.iter().zip(&panorama.texels).filter(|it| it.0[3] > 0.0));
            assert!(
                shown.iter().all(|(a, b)| (0..3).all(|it| (a[it] - b[it]).abs() < 0.06)),
                "{lens:?}"
            );
            assert!(
                shown.len() > 1000 && (shown.len() < 4000) == lenses.contains(&lens),
                "{lens:?}: {}",
                shown.len()
            );
        }
    });
}

#[test]
fn a_cut_scores_high_and_steady_change_does_not() {
    on_both(|engine| {
        // Their sum doesn't fit 32 bits.
        let [previous, frame] = [(); 2].map(|()| engine.spawn(Texture::new(R32Float, 500, 300)));
        let [scores, shares] = [(); 2].map(|()| engine.spawn(Buffer::of::<f32>(4)));
        let graph = engine.spawn(Graph);
        let [paint, score, share] = [(); 3].map(|()| engine.spawn(PassOf(graph)));
        engine.spawn((CopyPass::new(frame, previous), PassOf(graph)));
        for (index, shade) in (0..).zip([0.1, 0.15, 0.2, 1.0, 0.0]) {
            engine.world().entity_mut(paint).insert(Fill::new(frame, [shade; 4]));
            engine
                .world()
                .entity_mut(score)
                .insert(SceneChange::new(previous, frame, scores).index(index));
            engine
                .world()
                .entity_mut(share)
                .insert(BlackShare::new(frame, shares, 0.16).index(index));
            engine.run(graph).unwrap();
        }
        let [scores, shares] = [scores, shares].map(|it| engine.read::<f32>(it).unwrap());
        assert_eq!(
            Vec::from_iter(scores.iter().map(|it| (it * 10.0).round())),
            [0.0, 50.0, 0.0, 750.0]
        );
        assert_eq!(
            Vec::from_iter(shares.iter().map(|it| (it * 1e5).round())),
            [1e5, 1e5, 0.0, 0.0]
        );
    });
}

#[test]
fn settings_out_of_range_are_named() {
    let mut engine = engine(Options::default());
    let [src, dst] = [(); 2].map(|()| engine.target([2, 2]));
    let graphs = [
        ("`patch`", engine.spawn((Graph, passes![NlMeans::new(src, dst).patch(4)]))),
        ("`window`", engine.spawn((Graph, passes![NlMeans::new(src, dst).window(u32::MAX)]))),
        (
            "`progress`",
            engine.spawn((Graph, passes![Transition::new(src, src, dst).progress(1.5)])),
        ),
        (
            "`fov`",
            engine.spawn((
                Graph,
                passes![Reproject::new(
                    src,
                    Projection::Flat { fov: [180.0; 2] },
                    dst,
                    Projection::Equirectangular
                )],
            )),
        ),
    ];
    for (setting, graph) in graphs {
        let error = engine.run(graph).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Params && error.to_string().contains(setting),
            "{error}"
        );
    }
}
