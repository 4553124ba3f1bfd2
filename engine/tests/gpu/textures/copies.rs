//! Copies of boxes, of padded rows, of depth and of large textures.

use crate::support::*;
use heddle::{wgpu::TextureFormat::*, *};

fn run(engine: &mut Engine, passes: impl bevy_ecs::bundle::Bundle) {
    let graph = engine.spawn((Graph, passes));
    engine.run(graph).unwrap();
}

#[test]
fn large_textures_are_copied_and_cleared_bit_for_bit() {
    const SIDE: usize = 300;
    on_both(|engine| {
        for format in
            [R8Snorm, R16Float, Rgba8UnormSrgb, Bgra8Unorm, Rgb9e5Ufloat, Rgba16Float, Rgba32Float]
        {
            // GL reads back only what it can draw into.
            if is_on_gl() && matches!(format, R8Snorm | Rgb9e5Ufloat) {
                continue;
            }
            let (rng, texel) =
                (&mut fastrand::Rng::with_seed(1), format.block_copy_size(None).unwrap() as usize);
            let mut data = vec![0; 2 * SIDE * SIDE * texel];
            rng.fill(&mut data);
            if is_on_gl() {
                // It also converts floats as it reads them, so these have no NaNs.
                data.iter_mut().for_each(|byte| *byte = *byte & 0x3f | 0x08);
            }
            let texture = Texture::new(format, SIDE as u32, SIDE as u32).layers(2);
            let [source, between, target] =
                [texture.clone().with_contents(&data), texture.clone().transient(), texture]
                    .map(|it| engine.spawn(it));
            let corner = |texture, origin| View::of(texture).boxed(origin, [290, 280, 1]);
            run(
                engine,
                passes![
                    CopyPass::new(source, between),
                    CopyPass::new(between, target),
                    Clear::new(View::of(target).layer(1)),
                    CopyPass::new(corner(between, [10, 0, 0]), corner(target, [3, 20, 1])),
                ],
            );
            let mut expected = data.clone();
            expected[SIDE * SIDE * texel..].fill(0);
            for y in 0..280 {
                let [from, to] = [y * SIDE + 10, (SIDE + y + 20) * SIDE + 3].map(|it| it * texel);
                expected[to..][..290 * texel].copy_from_slice(&data[from..][..290 * texel]);
            }
            assert!(engine.read::<u8>(target).unwrap() == expected, "{format:?}");
        }
    });
}

/// Kernels do these, by views of their bits or in their own formats, and leave the rest to the driver.
#[test]
fn large_copies_with_buffers_and_exports_keep_every_bit() {
    const SIZE: [usize; 2] = [1028, 260];
    let formats = [
        R8Unorm,
        R8Snorm,
        Rg8Sint,
        R16Float,
        Rgba8Unorm,
        Bgra8Unorm,
        Rgba8UnormSrgb,
        Rgba8Sint,
        Rg16Uint,
        R32Float,
        Rgb10a2Unorm,
        Rgba16Sint,
        Rgba16Float,
        Rg32Uint,
        Rgba32Float,
    ];
    on_both_featured(|engine| {
        // GL converts what it reads back.
        for format in formats.into_iter().filter(|it| !is_on_gl() || *it == Rgba8Unorm) {
            let row = SIZE[0] * format.block_copy_size(None).unwrap() as usize;
            let mut data = vec![0; row * SIZE[1]];
            fastrand::Rng::with_seed(1).fill(&mut data);
            let texture = Texture::new(format, SIZE[0] as u32, SIZE[1] as u32);
            let [own, exported, other] =
                [texture.clone().transient(), texture.clone().exported(), texture.exported()]
                    .map(|it| engine.spawn(it));
            let padded = Buffer::from_slice(&vec![7u8; (row + 16) * SIZE[1]]);
            let [source, between, twin, padded] = [
                Buffer::from_slice(&data),
                Buffer::new(data.len() as u64).transient(),
                Buffer::new(data.len() as u64).transient(),
                padded,
            ]
            .map(|it| engine.spawn(it));
            run(
                engine,
                passes![
                    CopyPass::new(source, own),
                    CopyPass::new(own, between),
                    CopyPass::new(between, twin),
                    CopyPass::new(twin, exported),
                    CopyPass::new(exported, own),
                    CopyPass::new(own, other),
                    CopyPass::new(other, padded).row_bytes(row as u32 + 16),
                    Clear::new(exported),
                ],
            );
            let expected = data.chunks(row).flat_map(|row| row.iter().chain(&[7; 16]));
            assert!(engine.read::<u8>(padded).unwrap().iter().eq(expected), "{format:?}");
            assert!(engine.read::<u8>(exported).unwrap().iter().all(|&it| it == 0), "{format:?}");
        }
    });
}

#[test]
fn a_large_transient_is_zeroed_in_every_frame() {
    on_both(|engine| {
        let texture = Texture::new(Rgba16Float, 300, 300).mips(2);
        let ones = vec![0x3C00u16; 4 * (300 * 300 + 150 * 150)];
        let [source, zeroed, first, second] = [
            texture.clone().with_contents(&ones),
            texture.clone().transient_zeroed(),
            texture.clone(),
            texture,
        ]
        .map(|it| engine.spawn(it));
        let copies = [(zeroed, first), (source, zeroed), (zeroed, second)]
            .map(|it| CopyPass::new(it.0, it.1));
        let graph = engine.spawn(Graph);
        copies.into_iter().for_each(|copy| _ = engine.spawn((copy, PassOf(graph))));
        (0..2).for_each(|_| _ = engine.run(graph).unwrap());
        assert!(engine.read::<u16>(first).unwrap().iter().all(|&it| it == 0));
        assert!(engine.read::<u16>(second).unwrap() == ones);
    });
}

#[test]
fn a_large_copy_does_not_wait_for_its_kernel() {
    on_both_with(Options::default().threads(4), |engine| {
        let [from, to] = [(); 2].map(|()| engine.spawn(Texture::new(R32Uint, 512, 512)));
        let graph = engine.spawn((Graph, passes![CopyPass::new(from, to), Clear::new(from)]));
        assert!(engine.renderer().is_ready(graph, &[]).unwrap());
    });
}

#[test]
fn a_box_goes_to_and_from_rows_of_a_given_length() {
    on_both(|engine| {
        let source =
            engine.spawn(Texture::new(R32Uint, 4, 3).with_contents(&Vec::from_iter(0..12u32)));
        let (rows, target) = (
            engine.spawn(Buffer::from_slice(&[99u32; 6])),
            engine.spawn(Texture::new(R32Uint, 3, 2)),
        );
        run(
            engine,
            passes![
                CopyPass::new(View::of(source).boxed([1, 1, 0], [2, 2, 1]), rows).row_bytes(12),
                CopyPass::new(rows, View::of(target).boxed([1, 0, 0], [2, 2, 1])).row_bytes(12),
                CopyPass::new(
                    View::of(source).boxed([0; 3], [3, 1, 1]),
                    View::of(source).boxed([1, 0, 0], [3, 1, 1])
                ),
            ],
        );
        assert_eq!(engine.words(rows), [5, 6, 99, 9, 10, 99]);
        assert_eq!(engine.words(target), [0, 5, 6, 0, 9, 10]);
        assert_eq!(engine.words(source)[..5], [0, 0, 1, 2, 4]);
        engine.refuses(
            CopyPass::new(source, rows).row_bytes(12),
            ErrorKind::Size,
            &["at least 16"],
        );
        engine.refuses(
            CopyPass::new(source, rows).row_bytes(16),
            ErrorKind::Size,
            &["take 48 bytes"],
        );
        engine.refuses(
            CopyPass::new(View::of(source).boxed([3, 0, 0], [2, 1, 1]), rows),
            ErrorKind::Size,
            &[],
        );
    });
}

#[test]
fn depth_and_stencil_go_to_and_from_buffers() {
    on_both(|engine| {
        let (depths, stencils) = ([1u16, 200, 30_000, 65_535, 5, 6], [1u8, 2, 3, 4, 5, 6, 7, 8]);
        let [depth, both] =
            [Texture::new(Depth16Unorm, 3, 2), Texture::new(Depth24PlusStencil8, 4, 2)]
                .map(|it| engine.spawn(it));
        let buffers = [
            Buffer::from_slice(&depths),
            Buffer::from_slice(&stencils),
            Buffer::of::<u16>(6),
            Buffer::of::<u8>(8),
        ];
        let ([depth_in, stencil_in, depth_out, stencil_out], stencil) =
            (buffers.map(|it| engine.spawn(it)), View::of(both).stencil());
        let copies = passes![
            CopyPass::new(depth_in, depth),
            CopyPass::new(stencil_in, stencil),
            CopyPass::new(depth, depth_out),
            CopyPass::new(stencil, stencil_out),
        ];
        let graph = engine.spawn((Graph, copies));
        if unless_on_gl(engine.run(graph), "copy bytes into a depth texture").is_some() {
            assert_eq!(engine.read::<u16>(depth_out).unwrap(), depths);
            assert_eq!(engine.read::<u8>(stencil_out).unwrap(), stencils);
            engine.refuses(CopyPass::new(both, stencil_out), ErrorKind::Unsupported, &["stencil"]);
        }
        let filled = engine.spawn(Texture::new(Depth16Unorm, 3, 2).with_contents(&depths));
        let graph = engine.spawn((Graph, passes![Upload::new(depth, &[9u16; 6])]));
        let writes = [
            engine.run(graph).map(drop),
            engine.write(stencil, &[7u8; 8]),
            engine.write(View::of(filled), &[8u16; 6]),
        ];
        if writes.map(|it| unless_on_gl(it, "copy bytes into a depth texture")) == [Some(()); 3] {
            assert_eq!([depth, filled].map(|it| engine.read::<u16>(it).unwrap()), [[9; 6], [8; 6]]);
            assert_eq!(engine.read::<u8>(stencil).unwrap(), [7; 8]);
        }
    });
}

#[test]
fn a_layer_is_copied_to_a_box_of_its_own_texture() {
    on_both(|engine| {
        let texture = engine
            .spawn(Texture::new(R32Uint, 2, 1).layers(3).with_contents(&[1u32, 2, 3, 4, 5, 6]));
        let (view, layer) = (View::of(texture), |z| View::of(texture).boxed([0, 0, z], [2, 1, 1]));
        run(
            engine,
            passes![CopyPass::new(view.layer(0), layer(1)), CopyPass::new(layer(2), view.layer(0))],
        );
        assert_eq!(engine.words(texture), [5, 6, 1, 2, 5, 6]);
    });
}
