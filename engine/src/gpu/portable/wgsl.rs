//! Writes a module as WGSL for a browser, with the `diagnostic` filters that naga's writer leaves out.

use crate::{Result, error::fault};
use naga::back::wgsl::{WriterFlags, write_string};
use naga::diagnostic_filter::{DiagnosticFilterNode, FilterableTriggeringRule as Rule, Severity};
use naga::{Handle, Module, valid::ModuleInfo};

pub(super) fn write(module: &Module, info: &ModuleInfo) -> Result<String> {
    let plain = write_string(module, info, WriterFlags::empty())
        .map_err(|error| fault!(Unsupported, "a browser can't run the shader: {error}"))?;
    let global = module.diagnostic_filter_leaf;
    let mut text: String = filters(module, global, None).map(|it| it + ";\n").collect();
    // naga writes the functions in order, and then the entry points.
    let helpers = module.functions.iter().map(|(_, function)| function);
    let mut functions = helpers.chain(module.entry_points.iter().map(|it| &it.function));
    for line in plain.split_inclusive('\n') {
        if line.starts_with("fn ") {
            let own = functions.next().and_then(|function| function.diagnostic_filter_leaf);
            text.extend(filters(module, own, global).map(|it| format!("@{it} ")));
        }
        text += line;
    }
    Ok(text)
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
