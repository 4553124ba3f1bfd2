//! Pictures on the CPU, in double precision.

use std::array::from_fn;

pub type Texel = [f64; 4];
pub type Size = [u32; 2];

#[derive(Clone)]
pub struct Picture {
    pub size: Size,
    pub texels: Vec<Texel>,
}

impl Picture {
    pub fn from_fn(size: Size, mut texel: impl FnMut(i32, i32) -> Texel) -> Self {
        let places = (0..size[1] as i32).flat_map(|y| (0..size[0] as i32).map(move |x| (x, y)));
        Picture { size, texels: places.map(|(x, y)| texel(x, y)).collect() }
    }

    /// Values from 0 to 1, which a half float holds exactly.
    pub fn noise(size: Size, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        Picture::from_fn(size, |_, _| from_fn(|_| f64::from(random.u32(0..=1024)) / 1024.0))
    }

    /// Edges clamp.
    pub fn at(&self, x: i32, y: i32) -> Texel {
        let [width, height] = self.size.map(|side| side as i32);
        self.texels[(y.clamp(0, height - 1) * width + x.clamp(0, width - 1)) as usize]
    }

    /// Texel centres are at whole numbers.
    pub fn bilinear(&self, x: f64, y: f64) -> Texel {
        let (left, top) = (x.floor() as i32, y.floor() as i32);
        let row = |y| mix(self.at(left, y), self.at(left + 1, y), x - x.floor());
        mix(row(top), row(top + 1), y - y.floor())
    }

    pub fn map(&self, map: impl Fn(Texel) -> Texel) -> Self {
        Picture { size: self.size, texels: self.texels.iter().copied().map(map).collect() }
    }

    pub fn mean(&self) -> Texel {
        weighted_mean(self.texels.iter().map(|&texel| (texel, 1.0)))
    }

    /// Filters each axis in turn. `taps(axis, index)` lists the texels of a result, with weights.
    pub fn filtered(&self, size: Size, taps: impl Fn(usize, i32) -> Vec<(i32, f64)>) -> Self {
        if self.texels.is_empty() {
            return Picture::from_fn(size, |_, _| [0.0; 4]);
        }
        let [columns, rows] =
            [0, 1].map(|axis| Vec::from_iter((0..size[axis] as i32).map(|at| taps(axis, at))));
        let across = Picture::from_fn([size[0], self.size[1]], |x, y| {
            weighted_mean(columns[x as usize].iter().map(|&(x, weight)| (self.at(x, y), weight)))
        });
        Picture::from_fn(size, |x, y| {
            weighted_mean(rows[y as usize].iter().map(|&(y, weight)| (across.at(x, y), weight)))
        })
    }

    /// The next mip level: the mean of the area under each texel.
    pub fn halved(&self) -> Self {
        let size = self.size.map(|side| (side / 2).max(side.min(1)));
        self.filtered(size, |axis, index| {
            let ratio = f64::from(self.size[axis]) / f64::from(size[axis]);
            overlaps(f64::from(index) * ratio, f64::from(index + 1) * ratio)
        })
    }

    /// Applies a filter with each colour weighted by its alpha, or unweighted where no alpha reaches.
    pub fn by_alpha(&self, filter: impl Fn(&Picture) -> Picture) -> Self {
        let (plain, weighted) = (filter(self), filter(&self.map(premultiplied)));
        Picture::from_fn(plain.size, |x, y| match weighted.at(x, y) {
            [.., 0.0] => plain.at(x, y),
            [r, g, b, a] => [r / a, g / a, b / a, a],
        })
    }

    /// The tolerance is absolute up to 1, and relative above.
    #[track_caller]
    pub fn assert_near(&self, expected: &Picture, tolerance: f64) {
        assert_eq!(self.texels.len(), expected.texels.len(), "at {:?}", expected.size);
        for (index, (found, wanted)) in (0..).zip(self.texels.iter().zip(&expected.texels)) {
            let is_near = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * b.abs().max(1.0);
            let size @ [width, _] = expected.size;
            let place = [index % width, index / width];
            assert!(
                found.iter().zip(wanted).all(is_near),
                "texel {place:?} of {size:?} is {found:?} and not {wanted:?}"
            );
        }
    }
}

pub fn premultiplied([r, g, b, a]: Texel) -> Texel {
    [r * a, g * a, b * a, a]
}

pub fn srgb(light: f64) -> f64 {
    if light <= 0.0031308 { 12.92 * light } else { 1.055 * light.powf(1.0 / 2.4) - 0.055 }
}

pub fn mix(a: Texel, b: Texel, share: f64) -> Texel {
    from_fn(|channel| a[channel] * (1.0 - share) + b[channel] * share)
}

pub fn weighted_mean(texels: impl Iterator<Item = (Texel, f64)>) -> Texel {
    let (mut sum, mut total) = ([0.0; 4], 0.0);
    for ([r, g, b, a], weight) in texels {
        sum = [sum[0] + r * weight, sum[1] + g * weight, sum[2] + b * weight, sum[3] + a * weight];
        total += weight;
    }
    sum.map(|sum| sum / total)
}

/// How much of each texel lies between two edges.
pub fn overlaps(start: f64, end: f64) -> Vec<(i32, f64)> {
    let overlap = |at: i32| (at, end.min(f64::from(at + 1)) - start.max(f64::from(at)));
    (start.floor() as i32..end.ceil() as i32).map(overlap).collect()
}
