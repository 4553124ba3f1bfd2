//! Writes and reads from other threads, and of boxes.

use crate::support::*;
use heddle::wgpu::TextureFormat;
use heddle::*;

#[cfg(not(target_family = "wasm"))]
#[test]
fn several_threads_stream_far_more_than_fits_while_frames_run() {
    const PIECE: usize = 4096;
    const PIECES: usize = 64;
    on_both_with(Options::default().staging_bytes(64 << 10), |engine| {
        let data = engine.spawn(Buffer::of::<u32>(4 * PIECES * PIECE));
        let (graph, stream) = (engine.spawn(Graph), engine.renderer().stream());
        engine.run(graph).unwrap();
        let load = |thread: usize| {
            let stream = stream.clone();
            std::thread::spawn(move || {
                let reads: Vec<_> = (thread * PIECES..(thread + 1) * PIECES)
                    .map(|piece| {
                        let part = View::of(data)
                            .bytes((piece * PIECE * 4) as u64..((piece + 1) * PIECE * 4) as u64);
                        (piece, stream.write(part, &[piece as u32; PIECE]), stream.read(part))
                    })
                    .collect();
                for (piece, written, read) in reads {
                    written.wait().unwrap();
                    assert!(
                        read.wait().unwrap().elements::<u32>().unwrap() == [piece as u32; PIECE]
                    );
                }
            })
        };
        let (loaders, mut most) = ([0, 1, 2, 3].map(load), 0);
        while !loaders.iter().all(|loader| loader.is_finished()) {
            engine.record_when_ready(graph, &[]).unwrap().submit().unwrap();
            most = most.max(engine.counters().gpu_bytes);
        }
        loaders.into_iter().for_each(|loader| loader.join().unwrap());
        // The buffer itself, the pattern that zeroed it, and staging.
        assert!(most < (4 + 1 + 1) << 20, "{most} bytes");
        assert_eq!(engine.counters().plans, 1);
    });
}

#[test]
fn room_returns_only_when_a_frame_that_carried_the_data_has_finished() {
    on_both_with(Options::default().staging_bytes(1024), |engine| {
        let (data, graph) = (engine.spawn(Buffer::of::<u32>(1024)), engine.spawn(Graph));
        let stream = engine.renderer().stream();
        let larger_than_the_limit = stream.try_write(data, &[7u32; 1024]).unwrap();
        drop(engine.record_when_ready(graph, &[]).unwrap());
        engine.renderer().wait().unwrap();
        assert!(stream.try_write(data, &[8u32]).is_none() && stream.try_read(data).is_none());
        assert!(larger_than_the_limit.try_take().is_none());
        engine.run(graph).unwrap();
        assert_eq!(larger_than_the_limit.try_take(), Some(Ok(())));
        stream.try_write(data, &[8u32]).unwrap();
        assert_eq!(engine.words(data)[..2], [8, 7]);
    });
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn a_mistake_or_a_dropped_renderer_arrives_through_the_ticket() {
    for executor in executors() {
        let mut engine = engine(Options::default().executor(executor).staging_bytes(1024));
        let (data, graph) = (engine.spawn(Buffer::of::<u32>(1)), engine.spawn(Graph));
        let stream = engine.renderer().stream();
        let (too_long, no_resource) = (stream.write(data, &[0u32; 2]), stream.read(graph));
        engine.run(graph).unwrap();
        assert_eq!(too_long.wait().unwrap_err().kind(), ErrorKind::Size);
        assert_eq!(no_resource.wait().unwrap_err().kind(), ErrorKind::WrongEntity);

        let queued = stream.write(data, &[0u8; 1024]);
        let blocked = std::thread::spawn(move || stream.write(data, &[0u32]).wait());
        drop(engine);
        for outcome in [queued.wait(), blocked.join().unwrap()] {
            assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Device);
        }
    }
}

#[test]
fn a_box_reaches_only_its_own_texels() {
    on_both(|engine| {
        let flat = Texture::new(TextureFormat::R16Uint, 10, 8).mips(2);
        let (volume, array) = (engine.spawn(flat.clone().depth(6)), engine.spawn(flat.layers(4)));
        for level in [View::of(volume).mip(1), View::of(array).mip(1).layers(1..)] {
            let brick: Vec<u16> = (1..=12).collect();
            engine.write(level.boxed([2, 1, 1], [3, 2, 2]), &brick).unwrap();
            let mut expected = [[[0; 5]; 4]; 3];
            for (index, &value) in brick.iter().enumerate() {
                expected[1 + index / 6][1 + index / 3 % 2][2 + index % 3] = value;
            }
            assert_eq!(engine.read::<[[u16; 5]; 4]>(level).unwrap(), expected);
            assert_eq!(engine.read::<u16>(level.boxed([4, 2, 0], [1, 1, 3])).unwrap(), [0, 6, 12]);
            assert_eq!(engine.read::<u16>(level.boxed([5, 0, 0], [0, 1, 1])).unwrap(), [0u16; 0]);
            for bad in [level.boxed([3, 1, 1], [3, 2, 2]), level.boxed([0; 3], [2; 3])] {
                assert_eq!(engine.write(bad, &brick).unwrap_err().kind(), ErrorKind::Size);
            }
        }
        assert_eq!(engine.read::<u16>(View::of(array).layer(0)).unwrap(), [0; 100]);
    });
}

#[test]
fn a_direct_write_never_overtakes_a_streamed_one_behind_waiting_reads() {
    on_both_with(Options::default().staging_bytes(4096), |engine| {
        let (data, stream) = (engine.spawn(Buffer::of::<u32>(1024)), engine.renderer().stream());
        let _tickets = (stream.read(data), stream.read(data), stream.write(data, &[1u32]));
        engine.write(data, &[2u32]).unwrap();
        assert_eq!([engine.words(data)[0], engine.words(data)[0]], [2; 2]);
    });
}
