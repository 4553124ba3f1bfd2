//! Refuses settings that are out of range.

use crate::members::Members;
use heddle::{Error, ErrorKind, Invalid};
use std::{fmt::Debug, ops::RangeInclusive};

/// Holds the group back. Describe its passes all the same, so that whatever needs their results is
/// held back too.
pub(crate) fn refuse(members: &mut Members, fault: String) {
    members.pass("settings", Invalid::new(Error::new(ErrorKind::Params, fault)));
}

pub(crate) fn require(members: &mut Members, is_met: bool, fault: impl FnOnce() -> String) {
    if !is_met {
        refuse(members, fault());
    }
}

pub(crate) fn require_within<T: PartialOrd + Debug>(
    members: &mut Members,
    name: &str,
    value: T,
    range: RangeInclusive<T>,
) {
    require(members, range.contains(&value), || {
        format!("`{name}` is {value:?}, and must be from {:?} to {:?}", range.start(), range.end())
    });
}

pub(crate) fn require_not_negative(members: &mut Members, name: &str, value: f32) {
    require(members, value.is_finite() && value >= 0.0, || {
        format!("`{name}` is {value:?}, and must be finite and at least 0")
    });
}
