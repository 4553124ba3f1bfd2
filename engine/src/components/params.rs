use bevy_ecs::component::Component;
use rustc_hash::FxHashSet;

use std::sync::{LazyLock, Mutex, PoisonError};

/// Values for the fields of the uniform that a pass leaves unbound. Heddle matches them to the
/// fields by name, and checks them against the uniform's layout.
///
/// You can change the values in place as often as you like. Heddle uploads them, and doesn't plan
/// or record the frame again.
///
/// ```
/// let mut params = heddle::Params::new().with("gain", 2.0).with("tint", [1.0, 0.9, 0.8]);
/// params.set("gain", 2.5);
/// ```
///
/// # Rules
///
/// - Every field needs a value, except those whose names start with `_`.
/// - For a vector, matrix, array or nested struct, give its numbers in order, with no padding.
/// - An integer can fill any field that holds it exactly. A float is rounded once, to its field's
///   type, and it is an error if the float is too large for that type.
/// - One pass may have up to 64 KiB of parameters.
/// - A [`Draw`](crate::Draw) takes any field that its own `Params` lack from the `Params` of its
///   render pass. A uniform that gets all of its values from the render pass is stored once for
///   all of the draws.
/// - `Params` can fill a shader's immediates instead of a uniform. Changing those values does
///   record the pass's commands again.
#[derive(Component, Clone, Debug, PartialEq)]
#[component(summary_tick, on_remove = crate::components::hooks::annotated)]
#[must_use]
pub struct Params {
    pub(crate) shape: &'static ParamShape,
    /// Every field's numbers in turn.
    words: Words,
}

/// A few words are kept inline, and copy as plain bytes.
#[derive(Clone, Debug, PartialEq)]
enum Words {
    Few([u32; 5]),
    Many(Box<[u32]>),
}

impl Words {
    fn new(words: Vec<u32>) -> Self {
        let mut few = [0; _];
        match few.get_mut(..words.len()) {
            Some(used) => used.copy_from_slice(&words),
            None => return Words::Many(words.into()),
        }
        Words::Few(few)
    }
}

/// Each name, and the type of each of its words. Programs use few shapes, so each is kept for good.
/// That leaves [`Params`] small and plain, and several times quicker to change and to copy.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct ParamShape(pub Vec<(String, Vec<NumberType>)>);

/// What one word of [`Params`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NumberType {
    Float,
    /// The low half of an `f64`.
    Double,
    /// The high half of the `f64` that the word before starts.
    HighHalf,
    Signed,
    Unsigned,
}

impl ParamShape {
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(known, _)| known == name)
    }

    fn intern(self) -> &'static ParamShape {
        static KNOWN: LazyLock<Mutex<FxHashSet<&ParamShape>>> = LazyLock::new(Mutex::default);
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        known.get(&self).copied().unwrap_or_else(|| {
            let shape = &*Box::leak(Box::new(self));
            known.insert(shape);
            shape
        })
    }
}

impl Params {
    /// No values yet.
    pub fn new() -> Self {
        Params::none().clone()
    }

    pub(crate) fn none() -> &'static Params {
        static EMPTY: ParamShape = ParamShape(Vec::new());
        static NONE: Params = Params { shape: &EMPTY, words: Words::Few([0; _]) };
        &NONE
    }

    /// Adds or replaces a value.
    pub fn with(mut self, name: &str, value: impl Param) -> Self {
        self.set(name, value);
        self
    }

    /// Adds or replaces a value.
    pub fn set(&mut self, name: &str, value: impl Param) {
        let words = match &mut self.words {
            Words::Few(words) => &mut words[..],
            Words::Many(words) => words,
        };
        let mut start = 0;
        for (field, types) in &self.shape.0 {
            if field == name {
                let (mut slots, mut fits) = (types.iter().zip(&mut words[start..]), true);
                value.each(&mut |number_type, bits| match slots.next() {
                    Some((&known, word)) if known == number_type => *word = bits,
                    _ => fits = false,
                });
                if fits && slots.next().is_none() {
                    return;
                }
            }
            start += types.len();
        }
        self.reshape(name, &value);
    }

    /// There may be unused words at the end.
    pub(crate) fn words(&self) -> &[u32] {
        match &self.words {
            Words::Few(words) => words,
            Words::Many(words) => words,
        }
    }

    /// Drops any field of this name, and adds a new one at the end.
    #[cold]
    fn reshape(&mut self, name: &str, value: &impl Param) {
        let (mut fields, mut words, mut rest) = (Vec::new(), Vec::new(), self.words());
        for field in &self.shape.0 {
            let its_words;
            (its_words, rest) = rest.split_at(field.1.len());
            if field.0 != name {
                fields.push(field.clone());
                words.extend_from_slice(its_words);
            }
        }
        let mut types = Vec::new();
        value.each(&mut |number_type, bits| {
            types.push(number_type);
            words.push(bits);
        });
        fields.push((name.to_owned(), types));
        *self = Params { shape: ParamShape(fields).intern(), words: Words::new(words) };
    }
}

impl Default for Params {
    fn default() -> Self {
        Params::new()
    }
}

/// A number, or an array, slice or pair of such: what [`Params`] can hold. It is sealed.
pub trait Param {
    #[doc(hidden)]
    fn each(&self, visit: &mut impl FnMut(NumberType, u32));
}

macro_rules! scalar_params {
    ($($scalar:ty: $number_type:ident $bits:expr;)*) => {$(
        impl Param for $scalar {
            fn each(&self, visit: &mut impl FnMut(NumberType, u32)) {
                visit(NumberType::$number_type, $bits(*self));
            }
        }
    )*};
}

scalar_params! {
    f32: Float f32::to_bits;
    i32: Signed i32::cast_unsigned;
    u32: Unsigned u32::from;
    bool: Unsigned u32::from;
}

impl Param for f64 {
    fn each(&self, visit: &mut impl FnMut(NumberType, u32)) {
        visit(NumberType::Double, self.to_bits() as u32);
        visit(NumberType::HighHalf, (self.to_bits() >> 32) as u32);
    }
}

impl<T: Param> Param for &[T] {
    fn each(&self, visit: &mut impl FnMut(NumberType, u32)) {
        self.iter().for_each(|element| element.each(visit));
    }
}

impl<T: Param, const N: usize> Param for [T; N] {
    fn each(&self, visit: &mut impl FnMut(NumberType, u32)) {
        self.as_slice().each(visit);
    }
}

impl<A: Param, B: Param> Param for (A, B) {
    fn each(&self, visit: &mut impl FnMut(NumberType, u32)) {
        self.0.each(visit);
        self.1.each(visit);
    }
}

/// Lets a caller that learns types at run time mix them in one slice.
impl Param for Number {
    fn each(&self, visit: &mut impl FnMut(NumberType, u32)) {
        match *self {
            Number::Float(value) => value.each(visit),
            Number::Double(value) => value.each(visit),
            Number::Signed(value) => value.each(visit),
            Number::Unsigned(value) => value.each(visit),
        }
    }
}

/// One number of any type that [`Params`] can hold.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Number {
    /// An `f32`.
    Float(f32),
    /// An `f64`.
    Double(f64),
    /// An `i32`.
    Signed(i32),
    /// A `u32`.
    Unsigned(u32),
}
