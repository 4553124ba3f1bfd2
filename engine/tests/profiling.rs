//! Heddle under puffin, which is global and so needs a process of its own.

use heddle::puffin::{FrameView, Reader};
use heddle::*;
use std::collections::BTreeSet;
use std::net::{Ipv4Addr, TcpListener, TcpStream};

/// Each scope as `thread/outer/inner`, with its data in brackets.
fn scopes(frames: &FrameView) -> Vec<BTreeSet<String>> {
    fn walk(
        stream: &puffin::Stream,
        at: u64,
        path: &str,
        frames: &FrameView,
        all: &mut BTreeSet<String>,
    ) {
        for scope in Reader::with_offset(stream, at).unwrap().map(Result::unwrap) {
            let name = frames.scope_collection().fetch_by_id(&scope.id).unwrap().name();
            let path = format!("{path}/{name}[{}]", scope.record.data);
            walk(stream, scope.child_begin_position, &path, frames, all);
            all.insert(path);
        }
    }
    let of_frame = |frame: &std::sync::Arc<puffin::FrameData>| {
        let mut all = BTreeSet::new();
        for (thread, scopes) in &frame.unpacked().unwrap().thread_streams {
            walk(&scopes.stream, 0, &thread.name, frames, &mut all);
        }
        all
    };
    frames.recent_frames().map(of_frame).collect()
}

fn profile(engine: &mut Engine) -> [FrameView; 2] {
    let shader = engine.spawn(Shader::wgsl(
        "@group(0) @binding(0) var<storage, read_write> count: u32;
        @compute @workgroup_size(1) fn main() { count += 1u; }",
    ));
    let (count, empty) = (engine.spawn(Buffer::of::<u32>(1)), engine.spawn(Buffer::of::<u32>(0)));
    let pass = |name, count| (Name::new(name), Dispatch::new(shader).bind("count", count));
    let passes = passes![(pass("add", count), Repeat(400)), pass("skipped", empty)];
    let graph = engine.spawn((Name::new("counting"), Graph, passes));

    let mut profiler = Profiler::start();
    let holder = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let address = holder.local_addr().unwrap();
    let refusal = profiler.serve(address.port()).unwrap_err().to_string();
    assert!(refusal.starts_with(&format!("can't listen on {address}")), "{refusal}");
    drop(holder);
    profiler.serve(address.port()).unwrap();
    let mut viewer = TcpStream::connect(address).unwrap();

    engine.renderer().set_gpu_timing(GpuTiming::Passes);
    let mut live = FrameView::default();
    for _ in 0..3 {
        engine.run(graph).unwrap();
        profiler.end_frame();
        // Each message is the protocol's version and a frame.
        std::io::Read::read_exact(&mut viewer, &mut [0; 2]).unwrap();
        live.add_frame(puffin::FrameData::read_next(&mut viewer).unwrap().unwrap().into());
    }
    let mut file = Vec::new();
    profiler.save(&mut file).unwrap();
    [live, FrameView::read(&mut &file[..]).unwrap()]
}

#[test]
fn cpu_and_gpu_scopes_share_frames_both_live_and_saved() {
    let (adapter, device, queue) = headless_device().unwrap();
    for executor in [Executor::Vulkan, Executor::Portable] {
        let options = Options::default().executor(executor).threads(3);
        let views = profile(&mut Engine::new(&adapter, &device, &queue, options).unwrap());
        assert!(!puffin::are_scopes_on());
        for frames in views.iter().map(scopes) {
            assert_eq!(frames.len(), 3);
            for scopes in &frames {
                assert!(scopes.contains("GPU/GPU frame[counting]/GPU wave[399]/GPU pass[add]"));
                assert!(scopes.iter().any(|scope| scope.contains("/record[]/")));
                assert!(!scopes.iter().any(|scope| scope.contains("skipped")));
            }
            for part in
                ["heddle compiler", "heddle worker", "sync", "lower", "plan", "encode", "submit"]
            {
                assert!(
                    frames.iter().flatten().any(|scope| scope.contains(part)),
                    "{executor}: {part}"
                );
            }
        }
    }
}
