//! The interval packer alone, on one core.

#[path = "../../graph/tests/instances/mod.rs"]
mod instances;

use crate::measure::{Bench, Contender, entry};
use crate::results::Bound::AtMost;
use anyhow::{Context, Result, anyhow, ensure};
use fastrand::Rng;
use heddle_graph::interval_packing::{Effort, Item, lower_bound, pack};
use instances::{CAPACITY, check, largest_first, perfect, render_targets, workload};
use std::path::Path;
use std::time::{Duration, Instant};

const SEARCH: Effort = Effort::Time(Duration::from_secs(2));

/// About 2 ms.
const SHORT_SEARCH: Effort = Effort::Steps(1_000_000);

pub fn run(bench: &mut Bench, folder: Option<&Path>) -> Result<()> {
    let problems = folder.map_or_else(|| Ok(generated()), read_folder)?;
    tight_problems(bench, &problems)?;
    quick_frames(bench)?;
    short_searches(bench)
}

fn tight_problems(bench: &mut Bench, problems: &[(String, Vec<Item>)]) -> Result<()> {
    println!("\npacking, over the lower bound  items  largest first   quick  2 s search   took ms");
    for (name, items) in problems {
        let start = Instant::now();
        let searched = excess(items, SEARCH).context(name.clone())?;
        let took = start.elapsed().as_secs_f64() * 1e3;
        let (count, quick) = (items.len(), excess(items, Effort::Quick)?);
        let plain = over_lower_bound(items, largest_first(items));
        println!("  {name:<28} {count:>5} {plain:>14.3} {quick:>7.3} {searched:>11.3} {took:>9.0}");
        let what = format!("packing {name}: 2 s search over the lower bound");
        bench.results.target(what, searched, AtMost(1.05));
    }
    Ok(())
}

fn quick_frames(bench: &mut Bench) -> Result<()> {
    for (name, usual_lifetime) in [("narrow frame", 8), ("wide frame", 500)] {
        let items = |count| workload(count, usual_lifetime, &mut Rng::with_seed(1));
        let sized = |count| entry(format!("heddle, {count} items"), QuickPacker(items(count)));
        let entries = [30, 10_000, 100_000].map(sized).into();
        let figures = bench.compare(&format!("packing a {name}"), 1, entries)?;
        let what = format!("packing a {name}: ms for 10,000 items");
        bench.results.target(what, figures[1].cpu_us / 1e3, AtMost(10.0));

        let frames = (0..8).map(|seed| workload(10_000, usual_lifetime, &mut Rng::with_seed(seed)));
        let (mut quick, mut plain) = (0.0, 0.0);
        for items in frames {
            quick += excess(&items, Effort::Quick)? / 8.0;
            plain += over_lower_bound(&items, largest_first(&items)) / 8.0;
        }
        let what = format!("packing a {name}: mean % over the lower bound, against largest first");
        bench.results.target(what, percent(quick), AtMost(percent(plain)));
    }
    Ok(())
}

fn short_searches(bench: &mut Bench) -> Result<()> {
    let (mut worst, mut worst_plain) = (1.0, 1.0);
    for count in 20..=100 {
        let items = render_targets(count, &mut Rng::with_seed(count));
        worst = excess(&items, SHORT_SEARCH)?.max(worst);
        worst_plain = over_lower_bound(&items, largest_first(&items)).max(worst_plain);
    }
    let what = format!(
        "packing 20 to 100 render targets: worst % over the lower bound (largest first: {:.0})",
        percent(worst_plain)
    );
    bench.results.target(what, percent(worst), AtMost(2.0));
    Ok(())
}

/// Packs and checks `items`, and returns their size as a multiple of the lower bound.
fn excess(items: &[Item], effort: Effort) -> Result<f64> {
    let packing = pack(items, effort);
    check(items, &packing).map_err(|fault| anyhow!(fault))?;
    Ok(over_lower_bound(items, packing.bytes))
}

fn over_lower_bound(items: &[Item], bytes: u64) -> f64 {
    bytes.max(1) as f64 / lower_bound(items).max(1) as f64
}

fn percent(multiple: f64) -> f64 {
    100.0 * (multiple - 1.0)
}

struct QuickPacker(Vec<Item>);

impl Contender for QuickPacker {
    fn frame(&mut self) -> Result<()> {
        std::hint::black_box(pack(&self.0, Effort::Quick));
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        Ok(())
    }

    fn check(&mut self) -> Result<()> {
        excess(&self.0, Effort::Quick).map(drop)
    }
}

/// Perfect packings cut up at random, and then spoiled in several ways.
fn generated() -> Vec<(String, Vec<Item>)> {
    type Spoil = fn(Item, &mut Rng) -> Option<Item>;
    let kinds: [(&str, Spoil); 4] = [
        ("perfect", |item, _| Some(item)),
        ("a tenth dropped", |item, rng| (rng.u8(..10) > 0).then_some(item)),
        ("odd sizes", |item, rng| Some(Item { bytes: item.bytes - rng.u64(..1000), ..item })),
        ("mixed alignments", |item, rng| {
            Some(Item { alignment: CAPACITY >> rng.u32(9..=20), ..item })
        }),
    ];
    let mut rng = Rng::with_seed(1);
    let problem = |(name, spoil): (&str, Spoil)| {
        let items = perfect(300, &mut rng).into_iter();
        (name.to_owned(), items.filter_map(|item| spoil(item, &mut rng)).collect())
    };
    kinds.map(problem).into()
}

fn read_folder(folder: &Path) -> Result<Vec<(String, Vec<Item>)>> {
    let mut problems = Vec::new();
    for file in folder.read_dir().with_context(|| folder.display().to_string())? {
        let (name, path) = file.map(|file| (file.file_name(), file.path()))?;
        if path.extension().is_some_and(|extension| extension == "csv") {
            let items = read_file(&path).with_context(|| path.display().to_string())?;
            problems.push((name.display().to_string(), items));
        }
    }
    ensure!(!problems.is_empty(), "{} has no .csv files", folder.display());
    problems.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(problems)
}

fn read_file(path: &Path) -> Result<Vec<Item>> {
    #[derive(serde::Deserialize)]
    struct Row {
        lower: u64,
        upper: u64,
        size: u64,
        alignment: Option<std::num::NonZeroU64>,
    }
    let item = |Row { lower, upper, size, alignment }| Item {
        lifetime: lower..upper,
        bytes: size,
        alignment: alignment.map_or(1, u64::from),
    };
    let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).from_path(path)?;
    reader.deserialize().map(|row| Ok(item(row?))).collect()
}
