//! What is known of a value in every thread: for an integer, how it follows from the thread's position.

use naga::{BinaryOperator, GlobalVariable, Handle, LocalVariable};
use std::rc::Rc;

/// A constant, plus a multiple of each side of the workgroup's position and of the thread's within that.
/// It wraps, as 32-bit integers do.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Affine {
    constant: u32,
    group: [u32; 3],
    local: [u32; 3],
}

#[derive(Clone, Default, PartialEq)]
pub(super) enum Value {
    #[default]
    Unknown,
    Integer(Affine),
    /// A vector or a struct.
    Parts(Rc<[Value]>),
    /// A texture, or a pointer to all of a buffer.
    Binding(Handle<GlobalVariable>),
    /// A pointer to the array that a buffer is.
    Array(Handle<GlobalVariable>),
    /// A pointer to one of the function's variables.
    Local(Handle<LocalVariable>),
}

impl Affine {
    pub fn constant(constant: u32) -> Self {
        Affine { constant, ..Affine::default() }
    }

    pub fn group(axis: usize) -> Self {
        Affine { group: unit(axis), ..Affine::default() }
    }

    pub fn local(axis: usize, workgroup: [u32; 3]) -> Self {
        Affine { local: if workgroup[axis] > 1 { unit(axis) } else { [0; 3] }, ..Affine::default() }
    }

    pub fn global(axis: usize, workgroup: [u32; 3]) -> Self {
        Affine::group(axis).times(workgroup[axis]).plus(Affine::local(axis, workgroup))
    }

    /// The multiple of each side of the thread's global position, if it is only those.
    pub fn strides(self, workgroup: [u32; 3]) -> Option<[u32; 3]> {
        let strides = [0, 1, 2].map(|axis| self.group[axis] / workgroup[axis]);
        let terms = (0..3).map(|axis| Affine::global(axis, workgroup).times(strides[axis]));
        (terms.fold(Affine::default(), Affine::plus) == self).then_some(strides)
    }

    pub fn plus(self, other: Self) -> Self {
        let add = |a: [u32; 3], b: [u32; 3]| [0, 1, 2].map(|it| a[it].wrapping_add(b[it]));
        Affine {
            constant: self.constant.wrapping_add(other.constant),
            group: add(self.group, other.group),
            local: add(self.local, other.local),
        }
    }

    pub fn times(self, factor: u32) -> Self {
        let scale = |it: u32| it.wrapping_mul(factor);
        Affine {
            constant: scale(self.constant),
            group: self.group.map(scale),
            local: self.local.map(scale),
        }
    }

    fn as_constant(self) -> Option<u32> {
        (self == Affine::constant(self.constant)).then_some(self.constant)
    }

    fn apply(self, op: BinaryOperator, other: Self) -> Option<Self> {
        match (op, self.as_constant(), other.as_constant()) {
            (BinaryOperator::Add, ..) => Some(self.plus(other)),
            (BinaryOperator::Subtract, ..) => Some(self.plus(other.times(u32::MAX))),
            (BinaryOperator::Multiply, _, Some(factor)) => Some(self.times(factor)),
            (BinaryOperator::Multiply, Some(factor), _) => Some(other.times(factor)),
            (BinaryOperator::ShiftLeft, _, Some(bits @ ..32)) => Some(self.times(1 << bits)),
            _ => None,
        }
    }
}

pub(super) fn unit(axis: usize) -> [u32; 3] {
    [0, 1, 2].map(|it| u32::from(it == axis))
}

impl Value {
    pub fn vector(side: impl Fn(usize) -> Affine) -> Value {
        Value::Parts([0, 1, 2].map(|axis| Value::Integer(side(axis))).into())
    }

    /// A scalar stands for each of its parts.
    pub fn part(&self, index: usize) -> Value {
        match self {
            Value::Parts(parts) => parts.get(index).cloned().unwrap_or_default(),
            Value::Integer(_) => self.clone(),
            _ => Value::Unknown,
        }
    }

    pub fn apply(&self, op: BinaryOperator, other: &Value) -> Value {
        match (self, other) {
            (Value::Integer(left), Value::Integer(right)) => {
                left.apply(op, *right).map_or(Value::Unknown, Value::Integer)
            }
            (Value::Parts(parts), _) | (_, Value::Parts(parts)) => Value::Parts(
                (0..parts.len()).map(|it| self.part(it).apply(op, &other.part(it))).collect(),
            ),
            _ => Value::Unknown,
        }
    }
}
