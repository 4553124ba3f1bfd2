//! Graphs that are edited in every frame: groups of chained passes are replaced, switched or resized.

mod plain_wgpu;
mod with_heddle;

use crate::device::Device;
use crate::measure::{Bench, Contender, entry, median};
use crate::results::Bound::AtMost;
use anyhow::Result;
use heddle::{Executor, Options};
use std::ops::Range;
use std::time::Instant;
use with_heddle::WithHeddle;

const MAX_WORDS: usize = 16_384;

/// Enough for the pools to have met every size.
const WARM_UP: usize = 200;

/// How many frames of single edits the long run has, for each timed frame that was asked for.
const LONG_RUN: usize = 167;

#[derive(Clone, Copy, PartialEq)]
enum Edit {
    /// This many chains are despawned, and as many others spawned.
    Replace(usize),
    /// A chain is switched off, and in the next frame on again.
    Switch,
    /// A chain's buffers and dispatches get new sizes.
    Resize,
    Nothing,
}

const SINGLE_EDITS: [(&str, Edit); 3] =
    [("replaced", Edit::Replace(1)), ("switched", Edit::Switch), ("resized", Edit::Resize)];

/// Gives every contender the same sequence of edits.
#[derive(Clone)]
struct Churn {
    chains: usize,
    steps: usize,
    edit: Edit,
    /// How long a chain's first output may be.
    words: Range<usize>,
    /// Whether the graph also has a pass that is at fault.
    has_fault: bool,
    rng: fastrand::Rng,
}

impl Churn {
    fn new(chains: usize, steps: usize, edit: Edit) -> Self {
        Churn {
            chains,
            steps,
            edit,
            words: 4096..MAX_WORDS,
            has_fault: false,
            rng: fastrand::Rng::with_seed(1),
        }
    }

    /// With buffers so small that 20,000 chains of them fit any GPU.
    fn small(self) -> Self {
        Churn { words: 300..1000, ..self }
    }

    fn victim(&mut self) -> usize {
        self.rng.usize(0..self.chains)
    }

    /// The length of each step's output. None is longer than its input.
    fn lengths(&mut self) -> Vec<usize> {
        let mut words = self.rng.usize(self.words.clone());
        (0..self.steps).map(|_| (words -= self.rng.usize(0..100), words).1).collect()
    }
}

/// `only` is a part of the names of the cases to run.
pub fn run(bench: &mut Bench, device: &Device, only: Option<&str>) -> Result<()> {
    let mut cases =
        vec![("25 passes respawned".to_owned(), Churn::new(1, 25, Edit::Replace(1)), 1.0)];
    cases
        .extend(SINGLE_EDITS.map(|(verb, edit)| {
            (format!("1 of 200 groups {verb}"), Churn::new(200, 3, edit), 0.1)
        }));
    cases.push((
        "200 of 2,000 groups replaced".to_owned(),
        Churn::new(2000, 3, Edit::Replace(200)),
        0.4,
    ));
    let is_wanted = |case: &str| only.is_none_or(|only| case.contains(only));
    for (case, churn, bound) in cases.into_iter().filter(|(case, ..)| is_wanted(case)) {
        against_wgpu(bench, device, &case, &churn, bound)?;
    }
    let sound = SINGLE_EDITS.map(|(verb, edit)| (verb, edit, false));
    for (verb, edit, has_fault) in
        sound.into_iter().chain([("replaced beside a fault", Edit::Replace(1), true)])
    {
        let case = format!("1 small group {verb}");
        if is_wanted(&case) {
            as_the_graph_grows(
                bench,
                device,
                &case,
                Churn { has_fault, ..Churn::new(0, 3, edit).small() },
            )?;
        }
    }
    if is_wanted("long run") {
        [true, false].into_iter().try_for_each(|fusion| long_run(bench, device, fusion))
    } else {
        Ok(())
    }
}

fn against_wgpu(
    bench: &mut Bench,
    device: &Device,
    case: &str,
    churn: &Churn,
    bound: f64,
) -> Result<()> {
    let heddle = |options| WithHeddle::new(device, churn.clone(), options);
    let plain = |by_waves| plain_wgpu::Plain::new(device, churn.clone(), by_waves);
    let entries = vec![
        entry("heddle", heddle(Options::default())?),
        entry("heddle portable", heddle(Options::default().executor(Executor::Portable))?),
        entry("wgpu with a buffer pool, one pass", plain(false)),
        entry("wgpu with a buffer pool, a pass per wave", plain(true)),
    ];
    let warm_up = WARM_UP.min(bench.frames * 4) / churn.chains.div_ceil(200);
    let figures = bench.compare(case, warm_up, entries)?;
    let ratio = figures[0].cpu_us / figures[2].cpu_us.min(figures[3].cpu_us);
    bench.results.target(
        format!("{case}: CPU time over hand-written wgpu's"),
        ratio,
        AtMost(bound),
    );
    if churn.chains == 1 {
        let allocations = figures[0].gpu_allocations as f64;
        bench.results.target(
            format!("{case}: GPU allocations once warm"),
            allocations,
            AtMost(0.0),
        );
    }
    Ok(())
}

fn as_the_graph_grows(bench: &mut Bench, device: &Device, case: &str, churn: Churn) -> Result<()> {
    let contender = |chains| {
        let heddle =
            WithHeddle::new(device, Churn { chains, ..churn.clone() }, Options::default())?;
        Ok(entry(format!("heddle, among {chains}"), heddle))
    };
    let entries = [200, 2000, 20_000].into_iter().map(contender).collect::<Result<_>>()?;
    let figures = bench.compare(case, bench.frames, entries)?;
    for (figure, among, bound) in [(&figures[1], "2,000", 1.5), (&figures[2], "20,000", 2.0)] {
        let what = format!("{case}: CPU time among {among} over that among 200");
        bench.results.target(what, figure.cpu_us / figures[0].cpu_us, AtMost(bound));
    }
    Ok(())
}

/// Makes many single edits of every kind, and then compares the plan that they leave with a fresh one.
fn long_run(bench: &mut Bench, device: &Device, fusion: bool) -> Result<()> {
    let options = Options::default().fusion(fusion);
    let mut edited =
        WithHeddle::new(device, Churn::new(200, 3, Edit::Replace(1)), options.clone())?;
    let (frames, mut times) = (bench.frames * LONG_RUN, Vec::new());
    for frame in 0..WARM_UP + frames {
        edited.churn.edit = [Edit::Replace(1), Edit::Resize, Edit::Switch, Edit::Switch][frame % 4];
        let start = Instant::now();
        edited.frame()?;
        times.extend((frame >= WARM_UP).then(|| start.elapsed().as_secs_f64() * 1e6));
        edited.wait()?;
    }
    times.sort_by(f64::total_cmp);
    let edits =
        format!("{frames} frames of single edits{}", if fusion { "" } else { ", no fusion" });
    let (slow, slowest) = (times[frames * 99 / 100], times[frames - 1]);
    let middle = median(times);
    for (which, time) in [("median", middle), ("99th percentile", slow), ("slowest", slowest)] {
        bench.results.note(format!("{edits}: {which} CPU µs"), time);
    }
    let what = format!("{edits}: 99th percentile over the median");
    bench.results.target(what, slow / middle, AtMost(3.0));

    let mut fresh = edited.afresh(device, options)?;
    let bytes = edited.stop_editing()? as f64 / fresh.stop_editing()? as f64;
    let case = format!("unchanged, after {edits}");
    let entries = vec![entry("heddle, repaired", edited), entry("heddle, fresh", fresh)];
    let figures = bench.compare(&case, WARM_UP, entries)?;
    let [repaired, fresh] = [0, 1].map(|index| figures[index].total_us - figures[index].cpu_us);
    bench.results.target(
        format!("{case}: GPU time over a fresh plan's"),
        repaired / fresh,
        AtMost(1.1),
    );
    // Fused, the chains have no transients.
    if !fusion {
        let what = format!("{case}: transient memory over a fresh plan's");
        bench.results.target(what, bytes, AtMost(1.2));
    }
    Ok(())
}
