//! A clone of an image pass names the textures that were cloned with it.

use crate::support::*;
use bevy_ecs::hierarchy::{ChildOf, Children};
use bevy_ecs::{component::Component, world::World};
use std::fmt::Debug;

#[track_caller]
fn follows_its_textures<P: Component + Debug>(pass: impl Fn([Entity; 4]) -> P) {
    let mut world = World::new();
    let owner = world.spawn_empty().id();
    let textures =
        [(); 4].map(|()| world.spawn((Texture::new(Rgba8Unorm, 1, 1), ChildOf(owner))).id());
    world.spawn((pass(textures), ChildOf(owner)));
    let copy = world.entity_mut(owner).clone_and_spawn_with_opt_out(|cloner| {
        cloner.linked_cloning(true);
    });
    let copies = world.get::<Children>(copy).unwrap();
    let expected = pass(copies[..4].try_into().unwrap());
    assert_eq!(format!("{:?}", world.get::<P>(copies[4]).unwrap()), format!("{expected:?}"));
}

#[test]
fn every_view_of_every_pass_is_mapped() {
    follows_its_textures(|[a, b, ..]| GaussianBlur::new(a, b, 1.0));
    follows_its_textures(|[a, b, ..]| BoxBlur::new(a, b, 1));
    follows_its_textures(|[a, b, ..]| Scale::new(a, b));
    follows_its_textures(|[a, b, ..]| Flip::both(a, b));
    follows_its_textures(|[a, b, ..]| Transpose::new(a, b));
    follows_its_textures(|[a, b, c, _]| Blend::new(a, b, c));
    follows_its_textures(|[a, b, c, _]| Overlay::new(a, b, c));
    follows_its_textures(|[a, b, ..]| ChromaticAberration::new(a, b, 0.1));
    follows_its_textures(|[a, b, c, d]| YuvToRgb::new(Yuv::planar(a, b, c), d));
    follows_its_textures(|[a, b, c, _]| RgbToYuv::new(a, Yuv::semi_planar(b, c)));
    follows_its_textures(|[a, b, ..]| RgbToYuv::new(a, Yuv::packed(b)));
    follows_its_textures(|[a, ..]| Fill::new(a, [0.0; 4]));
    follows_its_textures(|[a, b, c, _]| Transition::new(a, b, c));
    follows_its_textures(|[a, b, c, _]| Interlace::new(a, b, c));
    follows_its_textures(|[a, b, c, d]| Deinterlace::new([a, b, c], d));
    follows_its_textures(|[a, b, ..]| NlMeans::new(a, b));
    follows_its_textures(|[a, b, ..]| {
        Reproject::new(a, Projection::Equirectangular, b, Projection::Equirectangular)
    });
    follows_its_textures(|[a, b, c, _]| SceneChange::new(a, b, c));
    follows_its_textures(|[a, b, ..]| BlackShare::new(a, b, 0.1));
    follows_its_textures(|[a, ..]| MipChain::new(a));
    follows_its_textures(|[a, b, ..]| DepthPyramid::max(a, b));
    follows_its_textures(|[a, b, ..]| Bloom::new(a, b));
    follows_its_textures(|[a, b, ..]| AutoExposure::new(a, b));
    follows_its_textures(|[a, b, c, _]| ToneMap::new(a, b).exposure_from(c));
}
