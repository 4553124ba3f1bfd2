//! Passes of the host's own wgpu commands.

use crate::support::*;
use heddle::wgpu::TextureFormat;
use heddle::*;

fn copy() -> Callback {
    Callback::new(|encoder, lent| {
        let (from, to) = (lent.buffer("from")?, lent.buffer("to")?);
        encoder.copy_buffer_to_buffer(
            from.buffer(),
            from.offset(),
            to.buffer(),
            to.offset(),
            from.size(),
        );
        Ok(())
    })
}

#[test]
fn a_callback_runs_at_its_place_on_transients() {
    on_both_with(Options::default().poison(true), |engine| {
        let data = engine.spawn(Buffer::from_slice(&[1u32; 64]));
        let [first, second] = [(); 2].map(|()| engine.spawn(Buffer::of::<u32>(128).transient()));
        let (low, high) = (View::of(first).bytes(..256), View::of(second).bytes(256..));
        let (before, after) = (engine.affine(data, 2, 0, low), engine.affine(high, 1, 1, data));
        let graph = engine
            .spawn((Graph, passes![before, copy().read("from", low).overwrite("to", high), after]));
        (0..8).for_each(|_| drop(engine.run(graph).unwrap()));
        assert_eq!(engine.words(data), [511; 64]);
    });
}

#[test]
fn a_callback_may_draw_into_a_transient_and_discard_another() {
    on_both(|engine| {
        let paint = Callback::new(|encoder, lent| {
            use wgpu::{LoadOp::Clear, Operations, StoreOp};
            encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                    view: &lent.view("color")?,
                    depth_slice: None,
                    resolve_target: None,
                    ops: Operations { load: Clear(wgpu::Color::WHITE), store: StoreOp::Store },
                })],
                depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                    view: &lent.view("depth")?,
                    depth_ops: Some(Operations {
                        load: wgpu::LoadOp::Load,
                        store: StoreOp::Discard,
                    }),
                    stencil_ops: None,
                }),
                ..Default::default()
            });
            Ok(())
        });
        let [color, other] = [(); 2]
            .map(|()| engine.spawn(Texture::new(TextureFormat::Rgba8Unorm, 4, 4).transient()));
        let depth =
            engine.spawn(Texture::relative(TextureFormat::Depth32Float, color, 1.0).transient());
        let result = engine.spawn(Buffer::of::<u32>(16));
        let paint = paint.overwrite("color", color).write("depth", depth);
        let graph = engine
            .spawn((Graph, passes![paint, Swap::new(color, other), CopyPass::new(other, result)]));
        for _ in 0..3 {
            engine.write(result, &[0u32; 16]).unwrap();
            engine.run(graph).unwrap();
            assert_eq!(engine.words(result), [u32::MAX; 16]);
        }
    });
}

#[test]
fn a_callback_that_fails_is_named_and_the_next_frame_runs() {
    on_both(|engine| {
        let [long, short] =
            [4, 2].map(|len| engine.spawn(Buffer::from_slice(&vec![len; len as usize]).exported()));
        let graph = engine.spawn(Graph);
        let pass = engine.spawn((Name::new("host"), PassOf(graph)));
        let faults = [
            (copy().read("form", long).write("to", short), "did you mean `form`"),
            (copy().read("from", long).write("to", short), "wgpu refused"),
        ];
        // A browser refuses commands too late for that to be the fault of one pass.
        for (callback, mention) in faults.into_iter().take(if IS_IN_BROWSER { 1 } else { 2 }) {
            engine.insert(pass, callback);
            let error = engine.run(graph).unwrap_err();
            assert!(error.pass() == Some(pass) && error.to_string().contains(mention), "{error}");
        }
        engine.insert(pass, copy().read("from", short).write("to", long));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(long), [2u32, 2, 4, 4]);
    });
}

#[test]
fn a_skipped_callback_hides_no_earlier_write() {
    on_both(|engine| {
        let [empty, out] = [0, 1].map(|len| engine.spawn(Buffer::of::<u32>(len)));
        let graph = engine.spawn((
            Graph,
            passes![Upload::new(out, &[7u32]), copy().read("from", empty).overwrite("to", out)],
        ));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(out), [7]);
    });
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn a_callback_that_panics_cancels_its_frame_and_wedges_no_worker() {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
    static PANICS: AtomicBool = AtomicBool::new(false);
    on_both_with(Options::default().threads(4), |engine| {
        let (graph, total) = (engine.spawn(Graph), engine.spawn(Buffer::of::<u32>(1)));
        // Enough of them to be shared among the workers.
        for _ in 0..500 {
            let callback = Callback::new(|_, _| {
                assert!(!PANICS.load(Relaxed), "the user's own mistake");
                Ok(())
            });
            let data = engine.spawn(Buffer::new(4));
            engine.spawn((callback.overwrite("data", data), PassOf(graph)));
        }
        let add = engine.increment(total);
        engine.spawn((add, PassOf(graph)));
        for frames in 1..3 {
            PANICS.store(true, Relaxed);
            let run = std::panic::AssertUnwindSafe(|| engine.run(graph));
            let panic = std::panic::catch_unwind(run).unwrap_err();
            assert_eq!(panic.downcast_ref(), Some(&"the user's own mistake"));
            PANICS.store(false, Relaxed);
            engine.run(graph).unwrap();
            assert_eq!(engine.words(total), [frames]);
        }
    });
}
