//! The expressions, the frames that they run on, and their right results.

use heddle_passes::Sample;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

pub const PLANES: [[usize; 2]; 3] = [[1920, 1080], [960, 540], [960, 540]];
const SAMPLES: usize = 1920 * 1080 * 3 / 2;
/// It shares no factor with the number of slots, so a stale slot gives a wrong frame.
const FRAMES: usize = 7;

#[derive(Clone, Copy, PartialEq)]
pub enum Case {
    Average8,
    AverageF32,
    Median,
    Warp,
}

/// A few frames of noise, which repeat. Input `i` of frame `n` is frame `n + i`.
pub struct Clip {
    pub case: Case,
    pub frames: Vec<Vec<u8>>,
}

impl Case {
    pub fn expression(self) -> String {
        match self {
            Case::Average8 | Case::AverageF32 => "x y + 2 /".to_owned(),
            Case::Median => {
                let taps = (0..25).map(|tap| format!("x[{},{}] ", tap % 5 - 2, tap / 5 - 2));
                taps.collect::<String>() + "sort25 drop12 swap12 drop12"
            }
            Case::Warp => "X Y 0.05 * sin 12 * + Y X 0.04 * cos 12 * + x[]".to_owned(),
        }
    }

    pub fn inputs(self) -> usize {
        if matches!(self, Case::Average8 | Case::AverageF32) { 2 } else { 1 }
    }

    pub fn sample(self) -> Sample {
        if self == Case::AverageF32 { Sample::F32 } else { Sample::U8 }
    }

    /// Where each plane is in a frame's bytes.
    pub fn planes(self) -> [Range<usize>; 3] {
        let mut end = 0;
        PLANES.map(|[width, height]| {
            let start = end;
            end += width * height * self.sample().bytes() as usize;
            start..end
        })
    }
}

impl std::fmt::Display for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Case::Average8 => "1080p average, 8 bits",
            Case::AverageF32 => "1080p average, f32",
            Case::Median => "1080p 5×5 median",
            Case::Warp => "1080p warp",
        })
    }
}

impl Clip {
    pub fn new(case: Case) -> Self {
        let mut random = fastrand::Rng::with_seed(7);
        let frame = |_| {
            let mut bytes = vec![0; SAMPLES];
            random.fill(&mut bytes);
            match case.sample() {
                Sample::F32 => bytes.iter().flat_map(|&it| f32::from(it).to_le_bytes()).collect(),
                _ => bytes,
            }
        };
        Clip { case, frames: (0..FRAMES).map(frame).collect() }
    }

    pub fn input(&self, frame: usize, input: usize) -> &[u8] {
        &self.frames[(frame + input) % FRAMES]
    }

    /// Compares samples spread over every plane with the CPU's.
    pub fn is_right(&self, frame: usize, result: &[u8]) -> bool {
        let (mut checked, mut wrong) = (0, 0);
        for (plane, [width, height]) in self.case.planes().into_iter().zip(PLANES) {
            let [x, y] = [0, 1].map(|input| &self.input(frame, input)[plane.clone()]);
            for index in (0..width * height).step_by(997).chain([width * height - 1]) {
                let at = [index % width, index / width];
                let expected = self.case.pixel(x, y, [width, height], at);
                checked += 1;
                wrong += usize::from(self.case.read(&result[plane.clone()], index) != expected);
            }
        }
        // Where a position is within a rounding error of half a pixel, either neighbour is right.
        wrong <= if self.case == Case::Warp { checked / 100 } else { 0 }
    }
}

impl Case {
    fn read(self, plane: &[u8], index: usize) -> f32 {
        match self {
            Case::AverageF32 => bytemuck::pod_read_unaligned(&plane[index * 4..][..4]),
            _ => plane[index].into(),
        }
    }

    fn pixel(self, x: &[u8], y: &[u8], [width, height]: [usize; 2], at: [usize; 2]) -> f32 {
        let tap = |column: isize, row: isize| {
            let inside = |at: isize, side: usize| at.clamp(0, side as isize - 1) as usize;
            x[inside(row, height) * width + inside(column, width)]
        };
        let index = at[1] * width + at[0];
        let average = || (self.read(x, index) + self.read(y, index)) / 2.0;
        match self {
            Case::Average8 => average().round_ties_even(),
            Case::AverageF32 => average(),
            Case::Median => {
                let [column, row] = at.map(|it| it as isize - 2);
                let mut taps: [u8; 25] =
                    std::array::from_fn(|it| tap(column + it as isize % 5, row + it as isize / 5));
                (*taps.select_nth_unstable(12).1).into()
            }
            Case::Warp => {
                let [column, row] = at.map(|it| it as f32);
                let from = [column + (row * 0.05).sin() * 12.0, row + (column * 0.04).cos() * 12.0];
                let [column, row] = from.map(|it| it.round_ties_even() as isize);
                tap(column, row).into()
            }
        }
    }
}

/// Frames a second of the scalar code above, with a frame on each core at a time.
pub fn plain_rate(case: Case, clip: &Clip) -> f64 {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let (start, frames) = (Instant::now(), AtomicUsize::new(0));
    let work = || {
        let mut result = Vec::with_capacity(SAMPLES);
        while start.elapsed().as_secs_f64() < 0.5 {
            let frame = clip.input(frames.fetch_add(1, Relaxed), 0);
            result.clear();
            for (plane, size @ [width, height]) in case.planes().into_iter().zip(PLANES) {
                let (x, all) = (&frame[plane], 0..width * height);
                result.extend(all.map(|at| case.pixel(x, x, size, [at % width, at / width]) as u8));
            }
            std::hint::black_box(&result);
        }
    };
    std::thread::scope(|scope| (0..cores).for_each(|_| drop(scope.spawn(work))));
    frames.into_inner() as f64 / start.elapsed().as_secs_f64()
}
