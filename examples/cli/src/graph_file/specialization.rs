//! The keys of a pass that give it a pipeline of its own.

use super::document::{Item, members_of};
use anyhow::Result;
use heddle::Dispatch;

pub(super) fn specialized(mut dispatch: Dispatch, keys: [Option<Item>; 4]) -> Result<Dispatch> {
    let [constants, workgroup_size, shared, subgroup_size] = keys;
    for constant in members_of(constants)? {
        let value = constant.value.as_bool().map_or_else(|| constant.real(), |it| Ok(it.into()))?;
        dispatch = dispatch.constant(constant.key.to_owned(), value);
    }
    for array in members_of(shared)? {
        dispatch = dispatch.shared_length(array.key.to_owned(), array.integer()?);
    }
    if let Some(size) = workgroup_size {
        dispatch = dispatch.workgroup_size(size.counts()?);
    }
    if let Some(size) = subgroup_size {
        dispatch = dispatch.subgroup_size(size.integer()?);
    }
    Ok(dispatch)
}
