//! Writes a module as WGSL for a browser.
//!
//! naga's writer loses `@align`, `@size` and `diagnostic` filters, and garbles an array whose length is an override.
//! It starts a line for each struct, member and function, in the module's order, so the attributes are put back by line.

use crate::{Result, error::fault};
use naga::back::wgsl::{WriterFlags, write_string};
use naga::diagnostic_filter::{DiagnosticFilterNode, FilterableTriggeringRule as Rule, Severity};
use naga::{ArraySize, Handle, Module, TypeInner, proc::IndexableLength, valid::ModuleInfo};

pub(super) fn write(mut module: Module, info: &ModuleInfo) -> Result<String> {
    fix_lengths(&mut module);
    name_operations(&mut module);
    let module = &module;
    let plain = write_string(module, info, WriterFlags::empty())
        .map_err(|error| fault!(Unsupported, "a browser can't run the shader: {error}"))?;
    // In decimal the greatest float is rounded up, to a number that Chromium finds too great.
    let plain = plain.replace(&format!("{}f", f32::MAX), "0x1.fffffep127f");
    let global = module.diagnostic_filter_leaf;
    let mut text: String = filters(module, global, None).map(|it| it + ";\n").collect();
    let helpers = module.functions.iter().map(|(_, function)| function);
    let mut functions = helpers.chain(module.entry_points.iter().map(|it| &it.function));
    let (mut sizes, mut is_in_struct) = (member_sizes(module), false);
    for line in plain.split_inclusive('\n') {
        is_in_struct &= !line.starts_with('}');
        if is_in_struct {
            text.extend(sizes.next().flatten().map(|bytes| format!("@size({bytes})")));
        } else if line.starts_with("fn ") {
            let own = functions.next().and_then(|function| function.diagnostic_filter_leaf);
            text.extend(filters(module, own, global).map(|it| format!("@{it} ")));
        }
        is_in_struct |= line.starts_with("struct ");
        text += line;
    }
    Ok(text)
}

/// Gives arrays the lengths that their overrides have been set to.
fn fix_lengths(module: &mut Module) {
    for (handle, ty) in module.types.clone().iter() {
        if let TypeInner::Array { base, size: size @ ArraySize::Pending(_), stride } = ty.inner
            && let Ok(IndexableLength::Known(len)) = size.resolve(module.to_ctx())
            && let Some(len) = std::num::NonZero::new(len)
        {
            // The name keeps it apart from any type that is the same otherwise.
            let name = Some(format!("heddle array {}", handle.index()));
            let inner = TypeInner::Array { base, size: ArraySize::Constant(len), stride };
            module.types.replace(handle, naga::Type { name, inner });
        }
    }
}

/// Gives each operation a `let`. naga would bracket it, and a long sum would then nest deeper than browsers parse.
fn name_operations(module: &mut Module) {
    let helpers = module.functions.iter_mut().map(|(_, function)| function);
    for function in helpers.chain(module.entry_points.iter_mut().map(|it| &mut it.function)) {
        for (handle, expression) in function.expressions.iter() {
            if matches!(expression, naga::Expression::Binary { .. }) {
                function.named_expressions.entry(handle).or_insert_with(|| "op".to_owned());
            }
        }
    }
}

/// For each member of each struct that is written, the room that it takes if that is more than its type's.
fn member_sizes(module: &Module) -> impl Iterator<Item = Option<u32>> {
    let built_in = &module.special_types.predeclared_types;
    let structs = module.types.iter().filter_map(|(handle, ty)| match &ty.inner {
        TypeInner::Struct { members, span } if !built_in.values().any(|&it| it == handle) => {
            Some((members, *span))
        }
        _ => None,
    });
    structs.flat_map(move |(members, span)| {
        let ends = members.iter().skip(1).map(|next| next.offset).chain([span]);
        members.iter().zip(ends).map(|(member, end)| {
            let (ty, room) = (&module.types[member.ty].inner, end.saturating_sub(member.offset));
            let is_padded = room > ty.size(module.to_ctx());
            (is_padded && !ty.is_dynamically_sized(&module.types)).then_some(room)
        })
    })
}

type Leaf = Option<Handle<DiagnosticFilterNode>>;

/// The filters of a scope, without those that it inherits from the scope `outer`.
fn filters(module: &Module, scope: Leaf, outer: Leaf) -> impl Iterator<Item = String> {
    let nodes = &module.diagnostic_filters;
    let chain = std::iter::successors(scope, |&node| nodes[node].parent);
    chain.take_while(move |&node| Some(node) != outer).map(|node| {
        let severity = match nodes[node].inner.new_severity {
            Severity::Off => "off",
            Severity::Info => "info",
            Severity::Warning => "warning",
            Severity::Error => "error",
        };
        let rule = match &nodes[node].inner.triggering_rule {
            Rule::Standard(rule) => rule.to_wgsl_ident().to_owned(),
            Rule::Unknown(name) => name.to_string(),
            Rule::User(names) => names.join("."),
        };
        format!("diagnostic({severity}, {rule})")
    })
}
