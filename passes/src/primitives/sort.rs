use super::Scalar;
use super::kernel::{Count, THREADS, count_method, per_tile, shader};
use super::lengths::{Length, declared_bytes, words};
use crate::members::{Members, Recipe, dismiss, rebuild};
use bevy_ecs::component::Component;
use heddle::{Buffer, Dispatch, Entity, Params, Result, View, ViewInfo};

// As in `sort.wgsl`.
const DIGITS: usize = 256;
const TILE: u32 = THREADS * 14;
const MAX_SPANS: u32 = 512;

/// The rounds of `merge.wgsl`, each with how many runs it joins and the power of two that is their length. One round does for the
/// shortest inputs. A longer one takes three, since an odd number ends in the caller's buffers.
const ONE_MERGE: [[u32; 2]; 1] = [[16, 8]];
const THREE_MERGES: [[u32; 2]; 3] = [[8, 8], [8, 11], [4, 14]];

/// In a radix sort of up to this many tiles, each finds its own place sooner than another dispatch can.
const FEW_TILES: u64 = 80;

/// A pass that sorts a buffer in place, smallest first. The sort is stable: equal keys keep their
/// order.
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
///
/// Keys may have 32 or 64 bits, on any device. Floats are ordered as by [`f32::total_cmp`]: −NaN,
/// −∞, the negative numbers, −0, 0, the positive numbers, ∞, NaN. Sorting never changes a key's
/// bits.
///
/// See also the [rules that all primitives share](crate#parallel-primitives).
///
/// # Cost
///
/// The algorithm depends on the length of the buffer:
///
/// | Keys | Algorithm | Dispatches |
/// | --- | --- | --- |
/// | Up to 4,096 | Merge sort | 2 |
/// | Up to 65,536 | Merge sort | 4 |
/// | Up to 286,720 | Radix sort | 8 |
/// | More | Radix sort | 12 |
///
/// The radix sort handles one byte of the keys at a time. For each byte it counts the keys, works
/// out their places and moves them. With segments or 64-bit keys, the pass runs several such
/// sorts: it sorts the elements' indices by one 32-bit word at a time, and moves the elements at
/// the end.
///
/// Scratch memory is a copy of the keys and values, plus 7% of the keys' size, plus 1 MiB.
/// Segments or 64-bit keys add 16 bytes for each key.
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
    #[entities]
    segments: Option<View>,
}

impl Sort {
    /// Sorts `keys`, which may have 32 or 64 bits.
    pub fn new(scalar: Scalar, keys: impl Into<View>) -> Self {
        Sort { scalar, keys: keys.into(), values: None, count: None, segments: None }
    }

    /// Reorders `values` along with the keys. Values may be of any 32-bit type. To sort larger
    /// elements, use their indices as the values.
    ///
    /// There must be as many values as keys. With a [`count`](Self::count) there may be more, with
    /// one exception. If `values` declares no element type and its length is a whole multiple of
    /// the keys', the pass refuses it, because it may really hold wider elements.
    pub fn values(self, values: impl Into<View>) -> Self {
        Sort { values: Some(values.into()), ..self }
    }

    count_method!();

    /// Sorts each segment separately.
    ///
    /// `starts` is a buffer of `u32` that holds the index of each [segment](crate#segments)'s
    /// first element, in rising order. Any elements before the first segment are sorted as one
    /// more segment.
    pub fn segments(self, starts: impl Into<View>) -> Self {
        Self { segments: Some(starts.into()), ..self }
    }
}

impl Recipe for Sort {
    fn describe(&self, members: &mut Members) {
        let count = Count::fetch(members, self.count);
        let check = match (self.count.is_some(), self.scalar.is_wide()) {
            (false, false) => check::<false, false>,
            (false, true) => check::<false, true>,
            (true, false) => check::<true, false>,
            (true, true) => check::<true, true>,
        };
        let checked =
            |pass: Dispatch| pass.adapt([self.keys].into_iter().chain(self.values), check);
        let keys = members.own("keys", self.keys);
        let values = self.values.map(|values| members.own("values", values));
        if self.scalar.is_wide() || self.segments.is_some() {
            return self.by_columns(members, keys, values, count, checked);
        }
        Words::new(members, self.scalar, keys, values, count).sort(members, "", checked);
    }
}

impl Sort {
    /// See `columns.wgsl`.
    fn by_columns(
        &self,
        members: &mut Members,
        keys: Entity,
        values: Option<Entity>,
        count: Count,
        checked: impl Fn(Dispatch) -> Dispatch,
    ) {
        let is_wide = self.scalar.is_wide();
        let shader = shader(include_str!("columns.wgsl"), self.scalar, count)
            .define("PAIRS", values.is_some())
            .define("WIDE", is_wide);
        let shader = members.own("columns.wgsl", shader);
        let mut scratch =
            |name, scale| members.own(name, Buffer::relative::<u32>(keys, scale).transient());
        let a_word_each = if is_wide { 0.5 } else { 1.0 };
        let (column, order) = (scratch("column", a_word_each), scratch("order", a_word_each));
        let mut step = Dispatch::new(shader)
            .bind("keys", keys)
            .bind("spare_keys", scratch("keys set aside", 1.0));
        if let Some(values) = values {
            step = step
                .bind("values", values)
                .bind("spare_values", scratch("values set aside", a_word_each));
        }
        let step = count.bind(step.bind("column", column).bind("order", order).thread_per("order"));
        let by_segment = self.segments.map(|starts| {
            let pass = step.clone().bind("starts", starts);
            (
                "by_segment",
                pass.adapt([starts], |pass, views| words("segments", &views[0]).and(Ok(pass))),
            )
        });
        let columns = [
            Some(("by_low_word", checked(step.clone()))),
            is_wide.then(|| ("by_high_word", step.clone())),
            by_segment,
        ];
        let sorter = Words::new(members, Scalar::U32, column, Some(order), count);
        for (entry, pass) in columns.into_iter().flatten() {
            members.pass(entry, pass.entry(entry));
            sorter.sort(members, &format!("{entry}: "), |pass| pass);
        }
        members.pass("arrange", step.entry("arrange"));
    }
}

type IsNeeded = fn(&[ViewInfo]) -> bool;

/// A sort of 32-bit keys, with its scratch.
struct Words {
    /// Each has the bindings that all of its rounds do.
    radix: Dispatch,
    merge: Dispatch,
    tiles: Entity,
    /// Each is the buffer to sort, and a spare.
    keys: [Entity; 2],
    values: Option<[Entity; 2]>,
}

impl Words {
    fn new(
        members: &mut Members,
        scalar: Scalar,
        keys: Entity,
        values: Option<Entity>,
        count: Count,
    ) -> Self {
        let mut dispatch = |name, source| {
            let shader = shader(source, scalar, count).define("PAIRS", values.is_some());
            count.bind(Dispatch::new(members.own(name, shader)))
        };
        let (radix, merge) = (
            dispatch("sort.wgsl", include_str!("sort.wgsl")),
            dispatch("merge.wgsl", include_str!("merge.wgsl")),
        );
        let mut with_spare =
            |name, own| [own, members.own(name, Buffer::relative::<u32>(own, 1.0).transient())];
        let (keys, values) =
            (with_spare("spare keys", keys), values.map(|it| with_spare("spare values", it)));
        let tiles = members.own("tiles", per_tile::<[u32; DIGITS]>(keys[0], TILE));
        let spans =
            members.own("spans", Buffer::of::<[[u32; 2]; DIGITS]>(MAX_SPANS as usize).transient());
        Words { radix: radix.bind("tiles", tiles).bind("spans", spans), merge, tiles, keys, values }
    }

    /// Adds the passes of every method, with `prefix` before their names. The first of each goes through `checked`.
    fn sort(&self, members: &mut Members, prefix: &str, checked: impl Fn(Dispatch) -> Dispatch) {
        let merging = |round, is_needed| {
            self.in_round(&self.merge, round).only_if([self.keys[0]], is_needed).thread_per("src")
        };
        let runs = merging(0, |views| is_within(views, &THREE_MERGES)).entry("sort_runs");
        members.pass(&format!("{prefix}sort runs"), checked(runs));
        let methods: [(&[_], IsNeeded); 2] = [
            (&ONE_MERGE, |views| is_within(views, &ONE_MERGE)),
            (&THREE_MERGES, |views| {
                !is_within(views, &ONE_MERGE) && is_within(views, &THREE_MERGES)
            }),
        ];
        for (rounds, is_needed) in methods {
            for (round, &[ways, power]) in (1..).zip(rounds) {
                let merge = merging(round, is_needed)
                    .entry("merge")
                    .constant("is_last", round == rounds.len());
                let name = format!("{prefix}merge runs of {} by {ways}", 1 << power);
                members.pass(&name, merge.constant("ways", ways).constant("run_power", power));
            }
        }

        // An even number of rounds ends in the caller's buffers.
        for byte in 0..4 {
            let step = self
                .in_round(&self.radix, byte)
                .only_if([self.keys[0]], |views| !is_within(views, &THREE_MERGES));
            let first = if byte == 0 { checked(step.clone()) } else { step.clone() };
            let count = first.adapt([self.tiles], |pass, views| {
                Ok(pass.groups([tile_count(views).min(MAX_SPANS.into()) as u32, 1, 1]))
            });
            let place = step.clone().only_if([self.tiles], |views| tile_count(views) > FEW_TILES);
            let scatter = step.adapt([self.tiles], |pass, views| {
                Ok(if tile_count(views) > FEW_TILES {
                    pass
                } else {
                    pass.entry("place_and_scatter")
                })
            });
            for (entry, step) in [
                ("count_digits", count),
                ("place_spans", place.groups([DIGITS as u32, 1, 1])),
                ("scatter", scatter.group_per_tile("src", [TILE, 1])),
            ] {
                let params = Params::new().with("shift", 8 * byte as u32);
                members.pass(&format!("{prefix}{entry}, byte {byte}"), (step.entry(entry), params));
            }
        }
    }

    /// Even rounds read the caller's buffers, and odd ones write them.
    fn in_round(&self, step: &Dispatch, round: usize) -> Dispatch {
        let (from, to) = (round % 2, 1 - round % 2);
        let step = step.clone().bind("src", self.keys[from]).bind("dst", self.keys[to]);
        self.values
            .iter()
            .fold(step, |step, it| step.bind("src_values", it[from]).bind("dst_values", it[to]))
    }
}

/// The view is of a sort's `tiles`.
fn tile_count(views: &[ViewInfo]) -> u64 {
    views[0].bytes / size_of::<[u32; DIGITS]>() as u64
}

/// Whether these rounds of merging make one run of all the keys.
fn is_within(keys: &[ViewInfo], rounds: &[[u32; 2]]) -> bool {
    rounds.last().is_some_and(|&[ways, power]| keys[0].bytes / 4 <= u64::from(ways) << power)
}

/// The views are the keys and any values.
fn check<const COUNTED: bool, const WIDE: bool>(
    pass: Dispatch,
    views: &[ViewInfo],
) -> Result<Dispatch> {
    let keys = if WIDE {
        Length::in_pairs("keys", &views[0])
    } else {
        Length::in_words("keys", &views[0])
    }?;
    if let Some(view) = views.get(1) {
        let values = Length::in_words("values", view)?;
        let may_be_wide =
            declared_bytes(view).is_none() && values.elements.is_multiple_of(keys.elements);
        values.check_against(&keys, COUNTED && !may_be_wide)?;
    }
    Ok(pass)
}
