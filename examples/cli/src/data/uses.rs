//! The types that passes take a buffer's bytes for, and whether an array suits them.

use super::array::{Array, Element};
use anyhow::{Context, Result, bail};
use heddle::wgpu::naga::{Scalar, ScalarKind};

/// One binding of a buffer.
#[derive(Clone)]
pub struct Use {
    /// What errors call its pass.
    pub user: String,
    /// The types that suit it. There is at least one.
    pub elements: Vec<Element>,
    pub layout: Layout,
    /// Whether it is of a range, so that the rest of the buffer may hold another type.
    pub is_partial: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// Numbers of one type.
    Numbers,
    /// A shader's 32-bit integers, which may also stand for the bits of floats or of packed numbers.
    Words,
    /// Structs with numbers of several types, which no conversion can give.
    Records,
    /// Bytes that are copied on, to a texture or to a buffer with a `type`.
    Copied,
}

impl Use {
    pub fn new(user: String, elements: &[Element], layout: Layout) -> Self {
        Use { user, elements: elements.to_vec(), layout, is_partial: false }
    }

    /// That of a shader's variable with these types of number in it, unless it has none.
    pub fn of_shader(user: String, scalars: &[Scalar]) -> Option<Self> {
        let elements = scalars.iter().flat_map(|&Scalar { kind, width }| {
            let kinds: &[fn(usize) -> Element] = match kind {
                ScalarKind::Float => &[Element::Float],
                ScalarKind::Sint => &[Element::Signed],
                ScalarKind::Uint => &[Element::Unsigned],
                _ => &[Element::Unsigned, Element::Signed],
            };
            kinds.iter().map(move |of_width| of_width(width.into()))
        });
        let elements: Vec<_> = elements.filter(|it| Element::ALL.contains(it)).collect();
        let layout = match *elements.first()? {
            _ if scalars.len() > 1 => Layout::Records,
            Element::Unsigned(4) | Element::Signed(4) => Layout::Words,
            _ => Layout::Numbers,
        };
        Some(Use::new(user, &elements, layout))
    }

    pub fn accepts(&self, element: Element) -> bool {
        self.elements.contains(&element)
            || self.layout == Layout::Records && element == Element::Unsigned(1)
    }

    /// The types that an array may be converted to for it, the most alike first.
    pub fn conversions(&self, stored: Element) -> Vec<Element> {
        // Narrow numbers may be meant one to a word, or packed into words.
        if self.layout == Layout::Records || self.layout == Layout::Words && stored.width() < 4 {
            return Vec::new();
        }
        let mut elements = self.elements.clone();
        elements.retain(|it| self.elements.len() == 1 || it.is_float() == stored.is_float());
        if elements.is_empty() {
            elements.clone_from(&self.elements);
        }
        elements.sort_by_key(|it| it.letter() != stored.letter());
        elements
    }

    /// Fails if it would take the array's bytes for other numbers. `is_meant` says that the buffer's
    /// `type` or another pass shows the array's type to be the intended one.
    pub fn check(&self, array: &Array, is_meant: bool) -> Result<()> {
        let element = array.element;
        if self.accepts(element) || is_meant && (self.is_partial || self.layout != Layout::Numbers)
        {
            return Ok(());
        }
        // Integers of one width have the same bytes for the values that they share.
        let is_twin =
            |it: &&Element| it.width() == element.width() && !it.is_float() && !element.is_float();
        match self.elements.iter().find(is_twin) {
            Some(&twin) => array.check_fits(twin).with_context(|| self.mismatch(element)),
            None if self.layout == Layout::Numbers => bail!(self.mismatch(element)),
            None => bail!(
                "{}\n  help: save it in that type, or as a .bin file to pass its bytes as they are; \
                 in a graph file, the buffer's `type` can say which is meant",
                self.mismatch(element)
            ),
        }
    }

    pub fn mismatch(&self, element: Element) -> String {
        let names: Vec<_> = self.elements.iter().map(Element::to_string).collect();
        let wanted = match self.layout {
            Layout::Records => format!("structs of {}", names.join(", ")),
            _ => names.join(" or "),
        };
        format!("it holds {element}, and {} takes it as {wanted}", self.user)
    }
}
