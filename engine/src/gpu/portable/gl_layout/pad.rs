//! Fills the gaps that `@align` and `@size` leave in structs with unused members.
//!
//! Each is a repeat of one of the struct's own scalars or vectors. A constructor can then pass that
//! argument again, so no type or expression has to be inserted in front of others.

use super::{Layout, Rules};
use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{Arena, Expression, Handle, Module, StructMember, Type, TypeInner, UniqueArena};
use rustc_hash::FxHashMap;

/// How the members of a padded struct relate to the declared ones.
#[derive(Default)]
struct Padding {
    /// For each member now, the declared one that it is or repeats.
    sources: Vec<usize>,
    /// For each declared member, its index now.
    indices: Vec<u32>,
}

/// The types that have been looked at, each with its padding if it got any.
type Paddings = FxHashMap<Handle<Type>, Option<Padding>>;

/// Pads the structs within these types, where it can. `info` is the module's, as it was.
pub(super) fn structs(
    module: &mut Module,
    info: &ModuleInfo,
    roots: impl Iterator<Item = Handle<Type>>,
) {
    let mut paddings = Paddings::default();
    roots.for_each(|ty| visit(&mut module.types, ty, &mut paddings));
    let update = |expressions, info| update(expressions, info, &module.types, &paddings);
    update(&mut module.global_expressions, None);
    for (handle, function) in module.functions.iter_mut() {
        update(&mut function.expressions, Some(&info[handle]));
    }
    for (index, entry) in module.entry_points.iter_mut().enumerate() {
        update(&mut entry.function.expressions, Some(info.get_entry_point(index)));
    }
}

fn visit(types: &mut UniqueArena<Type>, ty: Handle<Type>, paddings: &mut Paddings) {
    if paddings.contains_key(&ty) {
        return;
    }
    paddings.insert(ty, None);
    match types[ty].inner.clone() {
        TypeInner::Array { base, .. } => visit(types, base, paddings),
        // A stage's inputs and outputs can have no members without a location.
        TypeInner::Struct { members, span } if members.iter().all(|it| it.binding.is_none()) => {
            members.iter().for_each(|member| visit(types, member.ty, paddings));
            if let Some((padded, padding)) = pad(types, &members, span)
                && padded.len() > members.len()
            {
                let inner = TypeInner::Struct { members: padded, span };
                types.replace(ty, Type { name: types[ty].name.clone(), inner });
                paddings.insert(ty, Some(padding));
            }
        }
        _ => {}
    }
}

/// Members that std430 puts at the declared offsets, unless there is a gap that none of them fits.
fn pad(
    types: &UniqueArena<Type>,
    members: &[StructMember],
    span: u32,
) -> Option<(Vec<StructMember>, Padding)> {
    let layouts = members.iter().map(|member| Rules::Std430.layout(types, member.ty));
    let layouts: Vec<Layout> = layouts.collect::<Option<_>>()?;
    let is_plain = |&index: &usize| {
        use TypeInner::{Atomic, Scalar, Vector};
        matches!(types[members[index].ty].inner, Scalar(_) | Atomic(_) | Vector { .. })
    };
    // The struct's end is placed as a member of no size would be.
    let alignment = layouts.iter().map(|layout| layout.alignment).max()?;
    let stops = members.iter().zip(&layouts).map(|(member, &layout)| (member.offset, layout));
    let stops = stops.chain([(span, Layout { bytes: 0, alignment })]);

    let (mut padded, mut padding, mut end) = (Vec::new(), Padding::default(), 0u32);
    for (index, (stop, layout)) in stops.enumerate() {
        let is_open_ended = |it: &StructMember| types[it.ty].inner.is_dynamically_sized(types);
        while end.next_multiple_of(layout.alignment) < stop
            && !padded.last().is_some_and(is_open_ended)
        {
            let start = |filler: usize| end.next_multiple_of(layouts[filler].alignment);
            let reach = |&filler: &usize| start(filler) + layouts[filler].bytes;
            let fillers = (0..members.len()).filter(is_plain);
            let filler = fillers.filter(|it| reach(it) <= stop).max_by_key(reach)?;
            let (ty, offset) = (members[filler].ty, start(filler));
            padded.push(StructMember { name: Some("padding".into()), ty, binding: None, offset });
            padding.sources.push(filler);
            end = offset + layouts[filler].bytes;
        }
        if let Some(member) = members.get(index) {
            padding.indices.push(padded.len() as u32);
            padding.sources.push(index);
            padded.push(member.clone());
            end = stop + layout.bytes;
        }
    }
    Some((padded, padding))
}

/// Makes constructors and accesses follow the padding. Global expressions have no accesses and no `info`.
fn update(
    expressions: &mut Arena<Expression>,
    info: Option<&FunctionInfo>,
    types: &UniqueArena<Type>,
    paddings: &Paddings,
) {
    let padding_of = |ty| paddings.get(&ty)?.as_ref();
    for (_, expression) in expressions.iter_mut() {
        match (expression, info) {
            (Expression::Compose { ty, components }, _) => {
                if let Some(padding) = padding_of(*ty) {
                    *components = padding.sources.iter().map(|&it| components[it]).collect();
                }
            }
            (Expression::AccessIndex { base, index }, Some(info)) => {
                let base = &info[*base].ty;
                let ty = match base.inner_with(types) {
                    &TypeInner::Pointer { base, .. } => Some(base),
                    _ => base.handle(),
                };
                if let Some(padding) = ty.and_then(padding_of) {
                    *index = padding.indices[*index as usize];
                }
            }
            _ => {}
        }
    }
}
