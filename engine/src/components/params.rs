use bevy_ecs::component::Component;
use smallvec::SmallVec;
use std::{borrow::Cow, ops::Range, sync::Arc};

/// Values for the fields of the uniform that a pass leaves unbound, checked against its layout.
///
/// Change them in place as often as you like: that plans and records nothing. Every field needs
/// a value, except those whose names start with `_`. A vector, matrix, array or nested struct
/// takes its numbers in order, with no padding. An integer suits any field that can hold it.
///
/// ```
/// let mut params = heddle::Params::new().with("gain", 2.0).with("tint", [1.0, 0.9, 0.8]);
/// params.set("gain", 2.5);
/// ```
#[derive(Component, Clone, Debug, Default, PartialEq)]
#[component(summary_tick, on_remove = crate::sync::annotated)]
#[must_use]
pub struct Params {
    /// Each name and how many numbers it has. Shared, so that a copy for the renderer is cheap.
    fields: Arc<Vec<(Cow<'static, str>, usize)>>,
    numbers: SmallVec<[Number; 4]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Float(f32),
    Signed(i32),
    Unsigned(u32),
}

impl Params {
    /// No values yet.
    pub fn new() -> Self {
        Params::default()
    }

    /// Adds or replaces a value.
    pub fn with(mut self, name: impl Into<Cow<'static, str>>, value: impl Param) -> Self {
        self.set(name, value);
        self
    }

    /// Adds or replaces a value.
    pub fn set(&mut self, name: impl Into<Cow<'static, str>>, value: impl Param) {
        let name = name.into();
        let mut numbers = SmallVec::<[Number; 16]>::new();
        value.each(&mut |number| numbers.push(number));

        let found = self.ranges().enumerate().find(|(_, (field, _))| *field == name);
        match found.map(|(index, (_, range))| (index, range)) {
            Some((_, range)) if range.len() == numbers.len() => {
                self.numbers[range].copy_from_slice(&numbers);
            }
            stale => {
                let fields = Arc::make_mut(&mut self.fields);
                if let Some((index, range)) = stale {
                    fields.remove(index);
                    self.numbers.drain(range);
                }
                fields.push((name, numbers.len()));
                self.numbers.extend_from_slice(&numbers);
            }
        }
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = (&str, &[Number])> {
        self.ranges().map(|(name, range)| (name, &self.numbers[range]))
    }

    fn ranges(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        self.fields.iter().scan(0, |end, (name, len)| {
            *end += len;
            Some((&**name, *end - len..*end))
        })
    }
}

/// A number, or an array, slice or pair of such: what [`Params`] can hold.
pub trait Param {
    #[doc(hidden)]
    fn each(&self, visit: &mut impl FnMut(Number));
}

macro_rules! scalar_params {
    ($($scalar:ty => $variant:ident),*) => {$(
        impl Param for $scalar {
            fn each(&self, visit: &mut impl FnMut(Number)) {
                visit(Number::$variant(*self as _));
            }
        }
    )*};
}
scalar_params!(f32 => Float, f64 => Float, i32 => Signed, u32 => Unsigned, bool => Unsigned);

impl<T: Param> Param for &[T] {
    fn each(&self, visit: &mut impl FnMut(Number)) {
        self.iter().for_each(|element| element.each(visit));
    }
}

impl<T: Param, const N: usize> Param for [T; N] {
    fn each(&self, visit: &mut impl FnMut(Number)) {
        self.as_slice().each(visit);
    }
}

impl<A: Param, B: Param> Param for (A, B) {
    fn each(&self, visit: &mut impl FnMut(Number)) {
        self.0.each(visit);
        self.1.each(visit);
    }
}
