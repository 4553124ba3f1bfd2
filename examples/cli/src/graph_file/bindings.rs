//! What a pass binds, read before anything is loaded. Mistakes are passed over here, and loading
//! the pass reports them.

use super::document::{Item, members_of};

pub(super) struct Binding<'a> {
    pub variable: Variable<'a>,
    pub resource: &'a str,
    /// Whether it is of a range of a buffer.
    pub is_partial: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Variable<'a> {
    /// A key of `bind`, with an index if that has a list.
    Named(&'a str, Option<usize>),
    /// A place in `arguments`.
    Argument(usize),
    /// The counts of an indirect dispatch.
    Counts,
}

pub(super) fn of(pass: Item<'_>) -> Vec<Binding<'_>> {
    let mut found = Vec::new();
    for item in members_of(pass.member("bind")).unwrap_or_default() {
        match item.value.is_array() {
            true => {
                found.extend(listed(item).map(|(at, it)| (Variable::Named(item.key, Some(at)), it)))
            }
            false => found.push((Variable::Named(item.key, None), item)),
        }
    }
    let arguments = pass.member("arguments").into_iter().flat_map(listed);
    found.extend(arguments.map(|(at, it)| (Variable::Argument(at), it)));
    let counts = pass.member("indirect").or(pass.member("indirect_threads"));
    found.extend(counts.map(|it| (Variable::Counts, it)));

    let found = found.into_iter().filter_map(|(variable, item)| {
        let is_partial = item.member("offset").or(item.member("bytes")).is_some();
        Some(Binding { variable, resource: item.resource_name().ok()?, is_partial })
    });
    found.collect()
}

fn listed(list: Item<'_>) -> impl Iterator<Item = (usize, Item<'_>)> {
    list.elements().unwrap_or_default().into_iter().enumerate()
}
