//! The passes as part of a program: other formats, imports, changes and mistakes.

use crate::support::*;
use bevy_ecs::bundle::Bundle;

#[test]
fn any_storable_format_can_be_written() {
    let picture = Picture::noise([37, 19], 23);
    on_both(|engine| {
        let src = engine.upload_as(&picture, Rgba16Float);
        let exact =
            engine.apply(&picture, picture.size, |src, dst| GaussianBlur::new(src, dst, 6.0));
        for format in [Rgba8Unorm, Rgba16Float, R32Float, Rg32Float] {
            let dst = engine.spawn(Texture::new(format, 37, 19));
            engine.run_alone(GaussianBlur::new(src, dst, 6.0));
            let expected = decode(&encode(&exact, format), format, exact.size);
            engine.download(dst, 0).assert_near(&expected, 1.01 / 255.0);
        }
    });
}

fn host_texture(engine: &mut Engine, [width, height]: Size, mip_level_count: u32) -> HostObject {
    use wgpu::TextureUsages as Usage;
    HostObject::Texture(engine.renderer().device().create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: Rgba32Float,
        usage: Usage::TEXTURE_BINDING | Usage::STORAGE_BINDING | Usage::COPY_SRC,
        view_formats: &[],
    }))
}

#[test]
fn passes_follow_an_import_that_changes_its_size_and_levels() {
    let picture = Picture::noise([50, 40], 24);
    on_both(|engine| {
        let (src, screen) = (engine.upload(&picture), engine.spawn(Import));
        let second = View::of(screen).mip(1);
        let scale = Scale::new(src, View::of(screen).mip(0));
        let graph =
            engine.spawn((Graph, passes![scale, MipChain::new(screen), Readback::new(second)]));
        for (size, levels) in [([21, 9], 2), ([21, 9], 5), ([70, 33], 7)] {
            let expected = engine.apply(&picture, size, Scale::new).by_alpha(Picture::halved);
            let imports = [(screen, host_texture(engine, size, levels))];
            let report = engine.record_when_ready(graph, &imports).unwrap().submit().unwrap();
            assert!(report.faults.is_empty(), "{}", report.faults[0]);
            engine.renderer().wait().unwrap();
            // Another test's thread may be the one that delivers it.
            let event = block_on(engine.renderer().events().wait_async());
            let Some(Event::Readback { data, .. }) = event else { panic!("{event:?}") };
            decode(&data.elements().unwrap(), Rgba32Float, expected.size)
                .assert_near(&expected, CLOSE);
        }
    });
}

#[test]
fn new_settings_plan_and_record_nothing() {
    let picture = Picture::noise([37, 19], 25);
    on_both(|engine| {
        let (src, dst) = (engine.upload(&picture), engine.target(picture.size));
        let [blurred, glowing] =
            [(); 2].map(|()| engine.spawn(Texture::relative(Rgba32Float, src, 1.0).transient()));
        let graph = engine.spawn(Graph);
        let [blur, bloom, map] = [(); 3].map(|()| engine.spawn(PassOf(graph)));
        let mut frame = |amount: f32| {
            engine
                .world()
                .entity_mut(blur)
                .insert(GaussianBlur::new(src, blurred, 5.0 * amount).radius(12));
            engine.world().entity_mut(bloom).insert(Bloom::new(blurred, glowing).intensity(amount));
            engine.world().entity_mut(map).insert(ToneMap::new(glowing, dst).exposure(amount));
            engine.run(graph).unwrap();
            let counters = engine.renderer().counters();
            (
                [counters.plans, counters.pipelines, counters.bind_groups],
                engine.download(dst, 0).texels,
            )
        };
        let [first, second, third] = [0.2, 0.9, 0.2].map(&mut frame);
        assert_eq!(first.0, third.0);
        assert!(first.1 != second.1 && first.1 == third.1);
    });
}

#[track_caller]
fn refuses<P: Bundle>(engine: &mut Engine, setting: &str, pass: impl FnOnce(Entity, Entity) -> P) {
    let src = engine.upload(&Picture::noise([3, 2], 26));
    let dst = engine.spawn(Texture::new(Rgba32Float, 3, 2));
    let graph = engine.spawn(Graph);
    engine.spawn((Name::new("culprit"), pass(src, dst), PassOf(graph)));
    let error = engine.run(graph).unwrap_err();
    let message = error.to_string();
    assert_eq!(error.kind(), ErrorKind::Params, "{message}");
    assert!(message.contains("culprit") && message.contains(&format!("`{setting}`")), "{message}");
    assert_eq!(engine.read::<u32>(dst).unwrap(), [0; 24]);
}

#[test]
fn bad_settings_are_refused_and_nothing_is_written() {
    on_both(|engine| {
        for bad in [-2.0, f32::NAN, f32::INFINITY] {
            refuses(engine, "sigma", |src, dst| GaussianBlur::new(src, dst, 1.0).vertical(bad));
            refuses(engine, "opacity", |src, dst| Blend::new(src, src, dst).opacity(bad));
            refuses(engine, "opacity", |src, dst| Overlay::new(src, src, dst).opacity(bad));
            refuses(engine, "amount", |src, dst| ChromaticAberration::new(src, dst, bad));
            refuses(engine, "exposure", |src, dst| ToneMap::new(src, dst).exposure(bad));
            refuses(engine, "threshold", |src, dst| Bloom::new(src, dst).threshold(bad));
            let out = engine.spawn(Buffer::of::<f32>(1));
            refuses(engine, "ignore", |src, _| AutoExposure::new(src, out).ignore(0.5, bad));
            refuses(engine, "limits", |src, _| AutoExposure::new(src, out).limits(1.0, bad));
        }
        refuses(engine, "radius", |src, dst| BoxBlur::new(src, dst, u32::MAX));
        refuses(engine, "levels", |src, dst| Bloom::new(src, dst).levels(0));
        refuses(engine, "intensity", |src, dst| Bloom::new(src, dst).intensity(2.0));
        refuses(engine, "bits", |src, dst| RgbToYuv::new(src, Yuv::packed(dst).bits(0)));
        refuses(engine, "bits", |src, dst| YuvToRgb::new(Yuv::packed(src).bits(u32::MAX), dst));
    });
}
