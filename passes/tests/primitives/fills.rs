//! A ready-made pass has no fills but those that it needs.

use crate::support::*;
use heddle::{bevy_ecs::bundle::Bundle, wgpu::TextureFormat::Rgba16Float, *};
use heddle_passes::{Scalar::U32, *};

/// The pass gets a persistent source and a transient destination, which is then read.
fn fills<R: Bundle + Clone, P: Bundle>(
    src: R,
    dst: R,
    pass: impl FnOnce(Entity, Entity) -> P,
) -> usize {
    let (adapter, device, queue) = &*DEVICE;
    let mut engine = Engine::new(adapter, device, queue, Options::default()).unwrap();
    let (src, dst) = (engine.spawn(src), engine.spawn(dst));
    let graph = engine.spawn((Graph, passes![pass(src, dst), Readback::new(dst)]));
    let outline = engine.record_when_ready(graph, &[]).unwrap().outline();
    outline.to_string().matches("fill ").count()
}

#[test]
fn scratch_and_results_are_not_zeroed_for_nothing() {
    let buffer = Buffer::of::<u32>(9001);
    let (src, dst) = (|| buffer.clone(), || buffer.clone().transient());
    assert_eq!(
        fills(src(), Buffer::of::<u32>(1).transient(), |src, dst| Reduce::new(U32, src, dst)),
        0
    );
    assert_eq!(fills(src(), src(), |keys, values| Sort::new(U32, keys).values(values)), 0);
    assert_eq!(fills(src(), dst(), |src, dst| Scan::inclusive(U32, src, dst)), 0);
    // The count, and the bins.
    assert_eq!(fills(src(), dst(), |src, dst| Compact::new(src, src, dst)), 1);
    assert_eq!(fills(src(), dst(), |src, dst| Histogram::new(U32, src, dst)), 1);

    let texture = Texture::new(Rgba16Float, 16, 16);
    let (src, dst) = (|| texture.clone(), || texture.clone().transient());
    assert_eq!(fills(src(), dst(), |src, dst| BoxBlur::new(src, dst, 17)), 0);
    assert_eq!(fills(src(), dst(), Scale::new), 0);
    assert_eq!(fills(src(), dst(), Bloom::new), 0);
    assert_eq!(fills(src(), dst(), ToneMap::new), 0);
}
