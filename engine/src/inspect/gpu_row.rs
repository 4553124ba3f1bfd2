//! Shows GPU times in puffin, as the scopes of a thread named "GPU".

use crate::GpuTimes;
use puffin::{GlobalProfiler, NanoSecond, ScopeDetails, ScopeId, Stream, StreamInfo, ThreadInfo};
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::{sync::LazyLock, time::Duration};

static SCOPES: LazyLock<Vec<ScopeId>> = LazyLock::new(|| {
    let names = ["GPU frame", "GPU wave", "GPU pass"];
    GlobalProfiler::lock().register_user_scopes(&names.map(ScopeDetails::from_scope_name))
});

/// Where the row's last frame ended. It changes only under puffin's lock.
static ROW_END: AtomicI64 = AtomicI64::new(0);

/// The GPU's clock is not the CPU's, so a frame is drawn as if it had just ended.
pub(crate) fn report(graph: &str, times: &GpuTimes) {
    let Some(total) = times.total().filter(|_| puffin::are_scopes_on()) else { return };
    let [frame_scope, wave_scope, pass_scope] = [0, 1, 2].map(|index| SCOPES[index]);
    let mut profiler = GlobalProfiler::lock();
    let mut now = ROW_END.load(Relaxed).max(puffin::now_ns() - nanoseconds(total));

    let mut stream = Stream::default();
    let (frame, _) = stream.begin_scope(|| now, frame_scope, graph);
    for (index, time) in times.waves().iter().enumerate() {
        let Some(time) = *time else { continue };
        let end = now + nanoseconds(time);
        let (wave, _) = stream.begin_scope(|| now, wave_scope, &index.to_string());
        for (step, time) in times.steps_of(index) {
            let (pass, _) = stream.begin_scope(|| now, pass_scope, &step.name);
            now = end.min(now + nanoseconds(time));
            stream.end_scope(pass, now);
        }
        stream.end_scope(wave, end);
        now = end;
    }
    stream.end_scope(frame, now);
    ROW_END.store(now, Relaxed);

    let row = ThreadInfo { start_time_ns: None, name: "GPU".to_owned() };
    let scopes = StreamInfo::parse(stream).expect("every scope was ended");
    profiler.report_user_scopes(row, &scopes.as_stream_into_ref());
}

fn nanoseconds(time: Duration) -> NanoSecond {
    time.as_nanos() as NanoSecond
}
