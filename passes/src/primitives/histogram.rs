use super::Scalar;
use super::kernel::{Count, count_method, shader};
use super::lengths::words;
use crate::members::{Members, Recipe, dismiss, rebuild};
use crate::settings::refuse;
use bevy_ecs::component::Component;
use heddle::{Clear, Dispatch, Params, View};

/// Enough to fill a large GPU. Each adds its own counts to the result, so more would cost time.
const GROUPS: u32 = 1024;

/// A pass that counts the elements of a buffer into bins of equal width.
///
/// ```
/// # use heddle::*;
/// # use heddle_passes::*;
/// let mut engine = Engine::headless()?;
/// let samples = engine.spawn(Buffer::from_slice(&[-0.9f32, 0.1, 0.3, 7.0]));
/// let counts = engine.spawn(Buffer::of::<u32>(4));
/// let histogram = Histogram::new(Scalar::F32, samples, counts).bins(-1.0, 0.5);
/// let graph = engine.spawn((Graph, passes![histogram]));
/// engine.run(graph)?;
/// assert_eq!(engine.read::<u32>(counts)?, [1, 0, 2, 0]);
/// # Ok::<(), Error>(())
/// ```
///
/// `dst` has one `u32` for each bin, so its length sets the number of bins. NaNs and elements
/// outside all bins are not counted. Counting is fastest in the first 2,048 bins.
///
/// See also the [rules that all primitives share](crate#parallel-primitives).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct Histogram {
    scalar: Scalar,
    #[entities]
    src: View,
    #[entities]
    dst: View,
    start: f64,
    width: f64,
    #[entities]
    count: Option<View>,
}

impl Histogram {
    /// Counts `src` into `dst`, with bins that start at 0 and are 1 wide.
    pub fn new(scalar: Scalar, src: impl Into<View>, dst: impl Into<View>) -> Self {
        Histogram { scalar, src: src.into(), dst: dst.into(), start: 0.0, width: 1.0, count: None }
    }

    /// Sets the range of the bins. Bin `i` counts the elements that are at least
    /// `start + i * width` and less than the next bin's start. For integer elements, `start` and
    /// `width` must be whole numbers.
    pub fn bins(self, start: impl Into<f64>, width: impl Into<f64>) -> Self {
        Histogram { start: start.into(), width: width.into(), ..self }
    }

    count_method!();

    /// The bits of the start and of the width, or the rule that they break.
    fn encoded_bins(&self) -> Result<[u32; 2], &'static str> {
        let Histogram { start, width, .. } = *self;
        let has_whole_width = width >= 1.0 && f64::from(width as u32) == width;
        match self.scalar {
            Scalar::F32
                if (start as f32).is_finite() && width > 0.0 && (width as f32).is_normal() =>
            {
                Ok([start as f32, width as f32].map(f32::to_bits))
            }
            Scalar::F32 => Err("both must be finite as `f32`, and the width above 0"),
            _ if !has_whole_width => Err("the width must be a `u32` above 0"),
            Scalar::U32 if f64::from(start as u32) == start => Ok([start as u32, width as u32]),
            Scalar::I32 if f64::from(start as i32) == start => {
                Ok([start as i32 as u32, width as u32])
            }
            _ => Err("the start must be a value of the elements' type"),
        }
    }
}

impl Recipe for Histogram {
    fn describe(&self, members: &mut Members) {
        self.scalar.refuse_if_wide(members);
        let [start, width] = self.encoded_bins().unwrap_or_else(|rule| {
            let Histogram { start, width, .. } = self;
            refuse(members, format!("its bins start at {start} and are {width} wide, but {rule}"));
            [0; 2]
        });
        let count = Count::fetch(members, self.count);
        let shader = shader(include_str!("histogram.wgsl"), self.scalar, count);
        let shader = members.own("histogram.wgsl", shader);
        let dispatch =
            Dispatch::new(shader).bind("src", self.src).reads_once("src").bind("dst", self.dst);
        let dispatch = dispatch.adapt([self.src, self.dst], |pass, views| {
            words("src", &views[0]).and(words("dst", &views[1])).and(Ok(pass))
        });
        let params = Params::new().with("start", start).with("width", width);
        members.pass("clear", Clear::new(self.dst));
        members.pass("count", (count.bind(dispatch).groups([GROUPS, 1, 1]), params));
    }
}
