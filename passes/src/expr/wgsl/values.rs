//! Writes statements, and keeps track of what is known about the values that they name.

use std::fmt::{self, Display};

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Value {
    pub name: Name,
    /// Whether it is neither NaN nor signed. Such values are in the order of their bits.
    pub is_unsigned: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Name {
    Constant(f32),
    /// A `let`, which never changes.
    Computed(usize),
    /// A place on the stack, which changes only at the end of a block.
    Slot(usize),
}

impl Value {
    pub fn constant(value: f32) -> Self {
        Value {
            name: Name::Constant(value),
            is_unsigned: value.is_sign_positive() && !value.is_nan(),
        }
    }

    pub fn slot(place: usize) -> Self {
        Value { name: Name::Slot(place), is_unsigned: false }
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name {
            Name::Constant(value) if value.is_normal() => write!(f, "seal({value:?}f)"),
            Name::Constant(value) => write!(f, "hide({:#x}u)", value.to_bits()),
            Name::Computed(number) => write!(f, "v{number}"),
            Name::Slot(place) => write!(f, "stack{place}"),
        }
    }
}

/// The statements of a function.
#[derive(Default)]
pub(super) struct Body {
    pub text: String,
    depth: usize,
    computed: usize,
}

impl Body {
    pub fn line(&mut self, statement: impl Display) {
        self.text += &format!("{:1$}{statement}\n", "", 4 * (self.depth + 1));
    }

    pub fn open(&mut self, head: impl Display) {
        self.line(format_args!("{head} {{"));
        self.depth += 1;
    }

    pub fn close(&mut self) {
        self.depth -= 1;
        self.line("}");
    }

    pub fn define(&mut self, expression: impl Display) -> Value {
        let value = Value { name: Name::Computed(self.computed), is_unsigned: false };
        self.computed += 1;
        self.line(format_args!("let {value} = {expression};"));
        value
    }

    /// Calls a function of the library, or does something quicker that has the same result.
    pub fn apply(&mut self, function: &str, operands: &[Value]) -> Value {
        let is_unsigned = operands.iter().all(|it| it.is_unsigned);
        match (function, operands) {
            ("divide", &[a, Value { name: Name::Constant(b), .. }]) if has_exact_inverse(b) => {
                self.apply("multiply", &[a, Value::constant(1.0 / b)])
            }
            ("power", &[a, Value { name: Name::Constant(2.0), .. }]) => {
                self.apply("multiply", &[a, a])
            }
            ("minimum" | "maximum", [a, b]) if is_unsigned => {
                Value { is_unsigned, ..self.define(format_args!("{}({a}, {b})", &function[..3])) }
            }
            _ => {
                let operands = Vec::from_iter(operands.iter().map(Value::to_string));
                self.define(format_args!("{function}({})", operands.join(", ")))
            }
        }
    }
}

fn has_exact_inverse(value: f32) -> bool {
    value.is_normal() && value.recip().is_normal() && value.to_bits().trailing_zeros() >= 23
}
