//! Rewrites a shader so that GL finds each value in a buffer where the source put it.
//!
//! naga's GLSL has no offsets or strides, so GL lays a block out by its own rules: std140 for uniforms,
//! and std430 for the rest. Those know nothing of `@align` and `@size`, and std140 gives the columns of a
//! two-row matrix 16 bytes each. Structs are padded first. A uniform that still differs is read word by
//! word, and any other block that does is refused.

mod pad;
mod unpack;

use crate::{Result, error::fault, shader::Parsed};
use naga::{AddressSpace, ArraySize, Handle, Module, Type, TypeInner, UniqueArena, VectorSize};

/// Each invocation gets a copy of a uniform that is read word by word, so it must be small.
const MAX_UNPACKED_BYTES: u32 = 4096;

pub(super) fn rewrite(stage: &Parsed) -> Result<Module> {
    let mut module = stage.module.clone();
    let blocks: Vec<_> = (stage.module.global_variables.iter())
        .filter(|(handle, _)| !stage.info.get_entry_point(0)[*handle].is_empty())
        .filter_map(|(handle, global)| Some((handle, global, Rules::of(global.space)?)))
        .collect();
    let types = &stage.module.types;
    let misplaced =
        blocks.iter().filter(|(_, global, rules)| rules.layout(types, global.ty).is_none());
    pad::structs(&mut module, &stage.info, misplaced.map(|(_, global, _)| global.ty));
    for (handle, global, rules) in blocks {
        if rules.layout(&module.types, global.ty).is_some() {
            continue;
        }
        let bytes = module.types[global.ty].inner.size(module.to_ctx());
        let is_storage = matches!(global.space, AddressSpace::Storage { .. });
        if is_storage || bytes > MAX_UNPACKED_BYTES || unpack::block(&mut module, handle).is_none()
        {
            let name = global.name.as_deref().unwrap_or("a block");
            let error = fault!(Unsupported, "GL can't lay out `{name}` as the shader declares it");
            return Err(error.help(
                "pad with fields in place of `@align` and `@size`, and keep large uniforms free of two-row matrices",
            ));
        }
    }
    Ok(module)
}

/// One of GL's two ways to lay out a block.
#[derive(Clone, Copy, PartialEq)]
enum Rules {
    Std140,
    Std430,
}

/// The room that GL gives a type.
#[derive(Clone, Copy)]
struct Layout {
    bytes: u32,
    alignment: u32,
}

impl Rules {
    fn of(space: AddressSpace) -> Option<Rules> {
        match space {
            AddressSpace::Uniform => Some(Rules::Std140),
            AddressSpace::Storage { .. } | AddressSpace::Immediate => Some(Rules::Std430),
            _ => None,
        }
    }

    /// Gives nothing if GL would put any part of the type elsewhere than the module does.
    fn layout(self, types: &UniqueArena<Type>, ty: Handle<Type>) -> Option<Layout> {
        let least_alignment = if self == Rules::Std140 { 16 } else { 1 };
        let array = |element: Layout, len: u32, stride: u32| {
            let alignment = element.alignment.max(least_alignment);
            (element.bytes.next_multiple_of(alignment) == stride)
                .then_some(Layout { bytes: len * stride, alignment })
        };
        match types[ty].inner {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => {
                Some(Layout { bytes: scalar.width.into(), alignment: scalar.width.into() })
            }
            TypeInner::Vector { size, scalar } => Some(vector(size, scalar)),
            TypeInner::Matrix { columns, rows, scalar } => {
                let column = vector(rows, scalar);
                array(column, columns as u32, column.alignment)
            }
            TypeInner::Array { base, size, stride } => {
                let len = if let ArraySize::Constant(len) = size { len.get() } else { 1 };
                array(self.layout(types, base)?, len, stride)
            }
            TypeInner::Struct { ref members, .. } => {
                let (mut end, mut alignment) = (0u32, least_alignment);
                for member in members {
                    let layout = self.layout(types, member.ty)?;
                    if end.next_multiple_of(layout.alignment) != member.offset {
                        return None;
                    }
                    end = member.offset + layout.bytes;
                    alignment = alignment.max(layout.alignment);
                }
                Some(Layout { bytes: end.next_multiple_of(alignment), alignment })
            }
            _ => None,
        }
    }
}

fn vector(size: VectorSize, scalar: naga::Scalar) -> Layout {
    let bytes = size as u32 * u32::from(scalar.width);
    Layout { bytes, alignment: bytes.next_power_of_two() }
}
