//! A scene of many small draws, as it stands still and as it is edited in every frame.

mod plain_wgpu;
mod scene;
mod with_heddle;

use crate::device::Device;
use crate::measure::{Bench, entry};
use crate::results::Bound::AtMost;
use anyhow::Result;
use heddle::{Executor, Options};
use plain_wgpu::Plain;
use scene::{Edit, Scene};
use with_heddle::WithHeddle;

const DRAWS: usize = 10_000;
const WARM_UP: usize = 24;

/// `only` is a part of the names of the cases to run.
pub fn run(bench: &mut Bench, device: &Device, only: Option<&str>) -> Result<()> {
    let cases = [
        ("unchanged", Edit::Nothing, 0.05),
        ("one switched", Edit::Switch(1), 0.1),
        ("one replaced", Edit::Replace, 0.1),
        ("one added", Edit::Add, 0.1),
        ("all moved", Edit::MoveAll, 0.6),
        ("a tenth switched", Edit::Switch(DRAWS / 10), 0.6),
    ];
    for (name, edit, bound) in
        cases.into_iter().filter(|it| only.is_none_or(|only| it.0.contains(only)))
    {
        let (case, scene) = (format!("10,000 draws, {name}"), || Scene::new(device, DRAWS, edit));
        let heddle =
            |executor| WithHeddle::new(device, scene(), Options::default().executor(executor));
        let mut entries = vec![
            entry("heddle", heddle(Executor::Vulkan)?),
            entry("heddle portable", heddle(Executor::Portable)?),
            entry("wgpu", Plain::new(device, scene(), false)),
        ];
        // Any other edit would have the bundle made again in every frame.
        let keeps_its_draws = matches!(edit, Edit::Nothing | Edit::MoveAll);
        entries.extend(
            keeps_its_draws.then(|| entry("wgpu with a bundle", Plain::new(device, scene(), true))),
        );
        let figures = bench.compare(&case, WARM_UP.min(bench.frames * 4), entries)?;
        let wgpu = figures[2..].iter().map(|it| it.cpu_us).fold(f64::INFINITY, f64::min);
        let what = format!("{case}: CPU time over hand-written wgpu's");
        bench.results.target(&what, figures[0].cpu_us / wgpu, AtMost(bound));
        if edit == Edit::Nothing {
            bench.results.target(
                format!("{what}, portable"),
                figures[1].cpu_us / wgpu,
                AtMost(1.1),
            );
        }
    }
    Ok(())
}
