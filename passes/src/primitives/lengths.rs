//! Counts the elements of a primitive's buffers when its graph runs, and refuses what it can't work on.

use heddle::{Error, ErrorKind, Result, ViewInfo};

/// The size of a buffer's elements, unless it declares none.
pub(super) fn declared_bytes(view: &ViewInfo) -> Option<u64> {
    Some(view.element_bytes).filter(|&bytes| bytes > 1)
}

/// How many 32-bit elements a view has. `role` is the name of the argument that it was given as.
pub(super) fn words(role: &str, view: &ViewInfo) -> Result<u64> {
    let ViewInfo { label, bytes, .. } = view;
    let message = match declared_bytes(view) {
        _ if view.format.is_some() => format!("`{role}` is {label}, which is not a buffer"),
        Some(size) if size % 4 != 0 => format!(
            "`{role}` is {label}, whose elements are {size} bytes, and they must be 4; \
             convert them to 32 bits first"
        ),
        Some(size @ 8..) => format!(
            "`{role}` is {label}, whose elements are {size} bytes, and they must be 4; \
             if it is meant as a list of 32-bit numbers, declare it as a buffer of those"
        ),
        _ if bytes % 4 != 0 => {
            format!(
                "`{role}` is {label}, whose {bytes} bytes are no whole number of 4-byte elements"
            )
        }
        _ => return Ok(bytes / 4),
    };
    Err(Error::new(ErrorKind::Binding, message))
}

/// A buffer's role in a primitive, and how many elements it has.
pub(super) struct Length<'a> {
    pub role: &'a str,
    pub view: &'a ViewInfo,
    pub elements: u64,
}

impl<'a> Length<'a> {
    pub fn in_words(role: &'a str, view: &'a ViewInfo) -> Result<Self> {
        Ok(Length { role, view, elements: words(role, view)? })
    }

    /// For 64-bit elements, which may be declared as two words each.
    pub fn in_pairs(role: &'a str, view: &'a ViewInfo) -> Result<Self> {
        if view.format.is_none()
            && view.bytes.is_multiple_of(8)
            && matches!(declared_bytes(view), None | Some(4 | 8))
        {
            return Ok(Length { role, view, elements: view.bytes / 8 });
        }
        Err(Error::new(
            ErrorKind::Binding,
            format!("`{role}` is {}, which is no buffer of 8-byte elements", view.label),
        ))
    }

    /// Requires an element for each of the other's, and no more unless it may be longer.
    pub fn check_against(&self, other: &Length, may_be_longer: bool) -> Result<()> {
        if self.elements == other.elements || may_be_longer && self.elements > other.elements {
            return Ok(());
        }
        let [this, other] = [self, other].map(|Length { role, view, elements }| {
            format!("`{role}` is {}, with {elements} elements", view.label)
        });
        let message =
            format!("{this}, and {other}; make them equally long, or pass a part of the longer");
        Err(Error::new(ErrorKind::Size, message))
    }
}
