//! Figures and targets, as text and as JSON.

use serde::Serialize;

/// One contender's medians in one case.
#[derive(Clone, Serialize)]
pub struct Figure {
    pub contender: String,
    /// From the start of the frame's CPU work until the GPU has finished.
    pub total_us: f64,
    /// From the same start until the submit call has returned.
    pub cpu_us: f64,
    /// In one frame.
    pub heap_allocations: u64,
    /// In all timed frames.
    pub gpu_allocations: u64,
    pub scopes: Vec<(String, f64)>,
}

#[derive(Serialize)]
struct Target {
    what: String,
    measured: f64,
    bound: Bound,
    met: bool,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    AtLeast(f64),
    AtMost(f64),
}

#[derive(Serialize)]
pub struct Results {
    adapter: String,
    cases: Vec<(String, Vec<Figure>)>,
    /// Measurements that are neither times nor targets.
    notes: Vec<(String, f64)>,
    targets: Vec<Target>,
    #[serde(skip)]
    pub prints_scopes: bool,
}

impl Results {
    pub fn new(info: &wgpu::AdapterInfo, prints_scopes: bool) -> Self {
        let adapter = format!("{} ({} {})", info.name, info.driver, info.driver_info);
        println!("{adapter}");
        Results {
            adapter,
            cases: Vec::new(),
            notes: Vec::new(),
            targets: Vec::new(),
            prints_scopes,
        }
    }

    pub fn add_case(&mut self, case: &str, figures: &[Figure]) {
        println!("\n{case:<44} {:>10} {:>10}", "total µs", "CPU µs");
        for figure in figures {
            println!(
                "  {:<42} {:>10.0} {:>10.0}",
                figure.contender, figure.total_us, figure.cpu_us
            );
            for (scope, time) in figure.scopes.iter().filter(|_| self.prints_scopes) {
                println!("      {scope:<49} {time:>10.1}");
            }
        }
        self.cases.push((case.to_owned(), figures.to_vec()));
    }

    pub fn note(&mut self, what: impl Into<String>, measured: f64) {
        let what = what.into();
        println!("{what}: {measured:.1}");
        self.notes.push((what, measured));
    }

    pub fn target(&mut self, what: impl Into<String>, measured: f64, bound: Bound) {
        let met = match bound {
            Bound::AtLeast(least) => measured >= least,
            Bound::AtMost(most) => measured <= most,
        };
        self.targets.push(Target { what: what.into(), measured, bound, met });
    }

    pub fn print_targets(&self) {
        println!("\ntargets");
        for Target { what, measured, bound, met } in &self.targets {
            let (Bound::AtLeast(limit) | Bound::AtMost(limit)) = bound;
            let sign = if matches!(bound, Bound::AtLeast(_)) { '≥' } else { '≤' };
            println!(
                "  {:<6} {what}: {measured:.2} ({sign} {limit:.2})",
                if *met { "met" } else { "MISSED" }
            );
        }
    }
}
