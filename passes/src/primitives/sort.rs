use super::Scalar;
use super::kernel::{Count, THREADS, count_method, per_tile, shader};
use super::lengths::{Length, declared_bytes};
use crate::members::{Members, Recipe, dismiss, rebuild};
use bevy_ecs::component::Component;
use heddle::{Buffer, Dispatch, Params, Result, View, ViewInfo};

// As in `sort.wgsl`.
const DIGITS: usize = 256;
const TILE: u32 = THREADS * 14;
const MAX_SPANS: u32 = 512;

/// A pass that sorts a buffer in place, smallest first. Equal keys keep their order.
///
/// Floats are ordered as by [`f32::total_cmp`]: −0 comes before 0, and a NaN goes to the end that
/// its sign says. Every key keeps its bits.
///
/// ```
/// # use heddle::*;
/// # use heddle_passes::*;
/// let mut engine = Engine::headless()?;
/// let depths = engine.spawn(Buffer::from_slice(&[2.5f32, -1.0, 2.5, 0.0]));
/// let objects = engine.spawn(Buffer::from_slice(&[0u32, 1, 2, 3]));
/// let graph = engine.spawn((Graph, passes![Sort::new(Scalar::F32, depths).values(objects)]));
/// engine.run(graph)?;
/// assert_eq!(engine.read::<u32>(objects)?, [1, 3, 0, 2]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct Sort {
    scalar: Scalar,
    #[entities]
    keys: View,
    #[entities]
    values: Option<View>,
    #[entities]
    count: Option<View>,
}

impl Sort {
    /// Sorts `keys`.
    pub fn new(scalar: Scalar, keys: impl Into<View>) -> Self {
        Sort { scalar, keys: keys.into(), values: None, count: None }
    }

    /// Moves a value of any 32-bit type with each key. There must be as many values as keys, or with
    /// a [`count`](Self::count) at least as many. To sort larger elements, sort their indices.
    pub fn values(self, values: impl Into<View>) -> Self {
        Sort { values: Some(values.into()), ..self }
    }

    count_method!();
}

impl Recipe for Sort {
    fn describe(&self, members: &mut Members) {
        let count = Count::fetch(members, self.count);
        let shader = shader(include_str!("sort.wgsl"), self.scalar, count)
            .define("PAIRS", self.values.is_some());
        let shader = members.own("sort.wgsl", shader);
        let mut with_spare = |name: &str, view: View| {
            let own = members.own(name, view);
            let spare = Buffer::relative::<u32>(own, 1.0).transient();
            [own, members.own(&format!("spare {name}"), spare)]
        };
        let keys = with_spare("keys", self.keys);
        let values = self.values.map(|values| with_spare("values", values));
        let tiles = members.own("tiles", per_tile::<[u32; DIGITS]>(keys[0], TILE));
        let spans = Buffer::of::<[[u32; 2]; DIGITS]>(MAX_SPANS as usize).transient();
        let spans = members.own("spans", spans);

        // An even number of rounds ends in the caller's buffers.
        for byte in 0..4 {
            let (from, to) = (byte % 2, 1 - byte % 2);
            let mut step =
                count.bind(Dispatch::new(shader).bind("tiles", tiles).bind("spans", spans));
            step = step.bind("src", keys[from]).bind("dst", keys[to]);
            if let Some(values) = values {
                step = step.bind("src_values", values[from]).bind("dst_values", values[to]);
            }
            let mut first = step.clone();
            if byte == 0 {
                let check = if self.count.is_some() { check::<true> } else { check::<false> };
                first = first.adapt([self.keys].into_iter().chain(self.values), check);
            }
            for (entry, step) in [
                ("count_digits", first.groups([MAX_SPANS, 1, 1])),
                ("place_spans", step.clone().groups([DIGITS as u32, 1, 1])),
                ("scatter", step.group_per_tile("src", [TILE, 1])),
            ] {
                let params = Params::new().with("shift", 8 * byte as u32);
                members.pass(&format!("{entry}, byte {byte}"), (step.entry(entry), params));
            }
        }
    }
}

/// The views are the keys and any values.
fn check<const COUNTED: bool>(pass: Dispatch, views: &[ViewInfo]) -> Result<Dispatch> {
    let keys = Length::in_words("keys", &views[0])?;
    if let Some(view) = views.get(1) {
        let values = Length::in_words("values", view)?;
        let may_be_wide =
            declared_bytes(view).is_none() && values.elements.is_multiple_of(keys.elements);
        values.check_against(&keys, COUNTED && !may_be_wide)?;
    }
    Ok(pass)
}
