//! Recent measurements, for plots and percentiles.

use std::collections::VecDeque;

/// The latest values of something that is measured again and again.
pub struct Series {
    values: VecDeque<f32>,
    capacity: usize,
}

impl Series {
    /// A series that keeps this many values.
    pub fn keeping(capacity: usize) -> Self {
        Series { values: VecDeque::new(), capacity }
    }

    /// Adds a value, and forgets the oldest if there is no room.
    pub fn push(&mut self, value: f32) {
        if self.values.len() >= self.capacity {
            self.values.pop_front();
        }
        self.values.push_back(value);
    }

    /// The newest value, or zero.
    pub fn latest(&self) -> f32 {
        self.values.back().copied().unwrap_or_default()
    }

    /// The least value that this percentage of all values don't exceed, or zero.
    pub fn percentile(&self, percent: usize) -> f32 {
        let mut sorted = Vec::from(self.values.clone());
        sorted.sort_by(f32::total_cmp);
        let rank = (sorted.len() * percent).div_ceil(100);
        sorted.get(rank.saturating_sub(1)).copied().unwrap_or_default()
    }

    /// Adds a titled plot to a panel.
    #[cfg(feature = "window")]
    pub fn plot(&self, ui: &mut egui::Ui, title: &str, colour: egui::Color32) {
        use egui_plot::{Line, Plot, PlotPoints};
        let points = self.values.iter().enumerate().map(|(x, &y)| [x as f64, y.into()]);
        let line = Line::new(title, points.collect::<PlotPoints>()).color(colour).fill(0.0_f32);
        ui.small(format!("{title}, from 0 to {:.3}", self.percentile(100)));
        Plot::new(title)
            .height(56.0)
            .include_y(0.0)
            .show_axes(false)
            .show_grid(false)
            .allow_drag(false)
            .allow_zoom(false)
            .allow_scroll(false)
            .allow_boxed_zoom(false)
            .show(ui, |plot| plot.line(line));
    }
}

#[cfg(test)]
mod tests {
    use super::Series;

    #[test]
    fn percentiles_go_by_rank_among_the_values_kept() {
        let mut series = Series::keeping(200);
        assert_eq!(series.percentile(99), 0.0);
        (1..=300).rev().for_each(|value| series.push(value as f32));
        assert_eq!([0, 50, 99, 100].map(|it| series.percentile(it)), [1.0, 100.0, 198.0, 200.0]);
    }
}
