//! Takes a buffer's element apart into 32-bit words, and makes one of another type from those, as memory would.

use crate::shader::edit::{Builder, Id};
use naga::{
    ArraySize, Expression, Handle, Module, Scalar, ScalarKind, Type, TypeInner, UniqueArena,
};

/// Larger elements wouldn't stay in registers.
const MAX_ELEMENT_BYTES: u32 = 256;

/// The type of the elements of a buffer that is only an array, if they are small and made of words.
pub(super) fn element_of(module: &Module, buffer: Handle<Type>) -> Option<Handle<Type>> {
    let array = match &module.types[buffer].inner {
        TypeInner::Struct { members, .. } if members.len() == 1 => {
            &module.types[members[0].ty].inner
        }
        other => other,
    };
    let &TypeInner::Array { base, stride, .. } = array else { return None };
    (stride <= MAX_ELEMENT_BYTES && is_words(module, base)).then_some(base)
}

fn is_words(module: &Module, ty: Handle<Type>) -> bool {
    match module.types[ty].inner {
        TypeInner::Scalar(scalar)
        | TypeInner::Vector { scalar, .. }
        | TypeInner::Matrix { scalar, .. } => scalar.width == 4,
        TypeInner::Array { base, .. } => is_words(module, base),
        TypeInner::Struct { ref members, .. } => members.iter().all(|it| is_words(module, it.ty)),
        _ => false,
    }
}

/// The offset and the type of each of its direct parts. A scalar has none.
fn parts(types: &mut UniqueArena<Type>, ty: Handle<Type>) -> Vec<(u32, Handle<Type>)> {
    let inner = types[ty].inner.clone();
    let mut unnamed = |inner| crate::shader::edit::unnamed(types, inner);
    let (count, stride, part) = match inner {
        TypeInner::Struct { members, .. } => {
            return members.iter().map(|it| (it.offset, it.ty)).collect();
        }
        TypeInner::Vector { size, scalar } => (size as u32, 4, unnamed(TypeInner::Scalar(scalar))),
        TypeInner::Matrix { columns, rows: size, scalar } => {
            let stride = 4 * (size as u32).next_power_of_two();
            (columns as u32, stride, unnamed(TypeInner::Vector { size, scalar }))
        }
        TypeInner::Array { base, size: ArraySize::Constant(len), stride } => {
            (len.get(), stride, base)
        }
        _ => return Vec::new(),
    };
    (0..count).map(|index| (index * stride, part)).collect()
}

/// Each word of a value, as a `u32`, with its offset.
pub(super) fn split(
    code: &mut Builder,
    types: &mut UniqueArena<Type>,
    (offset, ty): (u32, Handle<Type>),
    value: Id,
) -> Vec<(u32, Id)> {
    if let TypeInner::Scalar(_) = types[ty].inner {
        let word = Expression::As { expr: value, kind: ScalarKind::Uint, convert: None };
        return vec![(offset, code.add(word))];
    }
    let all = parts(types, ty);
    let of_part = |(index, (within, part)): (u32, (u32, _))| {
        let value = code.add(Expression::AccessIndex { base: value, index });
        split(code, types, (offset + within, part), value)
    };
    (0..).zip(all).flat_map(of_part).collect()
}

/// A value made of the word that `word` gives for each offset.
pub(super) fn join(
    code: &mut Builder,
    types: &mut UniqueArena<Type>,
    (offset, ty): (u32, Handle<Type>),
    word: &impl Fn(&mut Builder, u32) -> Id,
) -> Id {
    if let TypeInner::Scalar(Scalar { kind, .. }) = types[ty].inner {
        let expr = word(code, offset);
        return code.add(Expression::As { expr, kind, convert: None });
    }
    let all = parts(types, ty).into_iter();
    let components =
        all.map(|(within, part)| join(code, types, (offset + within, part), word)).collect();
    code.add(Expression::Compose { ty, components })
}
