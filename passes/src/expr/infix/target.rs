//! The formats that a script is translated for.

use crate::expr::Sample;

/// What the planes of a *clip* hold. A clip is an input or the output of an infix script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ColorFamily {
    /// One plane of brightness.
    Gray = 1,
    /// Red, green and blue.
    Rgb = 2,
    /// Luma, and two planes of chroma.
    Yuv = 3,
}

/// The format of an input or of the output, as an [infix script](crate::Expression::infix) sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct ClipFormat {
    pub(super) family: ColorFamily,
    pub(super) is_float: bool,
    pub(super) bits: u32,
    pub(super) planes: u32,
}

/// The formats and the size that an [infix script](crate::Expression::infix) is translated for.
/// They give the predefined macros, such as `__WIDTH__`, their values.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct ScriptTarget {
    pub(super) inputs: Vec<ClipFormat>,
    output: ClipFormat,
    size: Option<[u32; 2]>,
    subsampling: [u32; 2],
    plane: usize,
}

impl ClipFormat {
    /// Describes a clip that uses all the bits of its samples. It has one plane if it is grey, and
    /// otherwise three.
    pub fn new(family: ColorFamily, sample: Sample) -> Self {
        let planes = if family == ColorFamily::Gray { 1 } else { 3 };
        ClipFormat { family, is_float: !sample.is_integer(), bits: 8 * sample.bytes(), planes }
    }

    /// Sets how many bits of a sample are used.
    pub fn bits(self, bits: u32) -> Self {
        ClipFormat { bits, ..self }
    }

    /// Sets the number of planes, as for a clip with alpha.
    pub fn planes(self, planes: u32) -> Self {
        ClipFormat { planes, ..self }
    }

    /// Each fact, with its name among the macros.
    pub(super) fn facts(&self) -> [(&'static str, u32); 3] {
        [
            ("BITDEPTH", self.bits),
            ("SAMPLETYPE", self.is_float.into()),
            ("COLORFAMILY", self.family as u32),
        ]
    }
}

impl ScriptTarget {
    /// Makes a target for the first plane of an output that has no chroma subsampling.
    pub fn new(output: ClipFormat, inputs: impl IntoIterator<Item = ClipFormat>) -> Self {
        let inputs = inputs.into_iter().collect();
        ScriptTarget { inputs, output, size: None, subsampling: [0; 2], plane: 0 }
    }

    /// Sets the size of the output's first plane. Without it, `__WIDTH__` and `__HEIGHT__` are not
    /// defined.
    pub fn size(self, size: [u32; 2]) -> Self {
        ScriptTarget { size: Some(size), ..self }
    }

    /// Sets how many times the output's chroma is halved, across and down.
    pub fn subsampling(self, subsampling: [u32; 2]) -> Self {
        ScriptTarget { subsampling, ..self }
    }

    /// Sets which plane of the output the script makes, from 0.
    pub fn plane(self, plane: usize) -> Self {
        ScriptTarget { plane, ..self }
    }

    /// Each predefined macro's name and text.
    pub(super) fn macros(&self) -> Vec<(String, String)> {
        let mut numbers = vec![
            ("SUBSAMPLE_W".to_owned(), self.subsampling[0]),
            ("SUBSAMPLE_H".to_owned(), self.subsampling[1]),
            ("PLANE_NO".to_owned(), self.plane as u32),
            ("NUM_PLANES".to_owned(), self.output.planes),
            ("INPUT_NUM".to_owned(), self.inputs.len() as u32),
        ];
        numbers.extend(
            ["WIDTH", "HEIGHT"].map(str::to_owned).into_iter().zip(self.size.into_iter().flatten()),
        );
        numbers.extend(self.output.facts().map(|(fact, value)| (format!("OUTPUT_{fact}"), value)));
        for (index, input) in self.inputs.iter().enumerate() {
            let facts = input.facts().into_iter().chain([("NUM_PLANES", input.planes)]);
            numbers.extend(facts.map(|(fact, value)| (format!("INPUT_{fact}_{index}"), value)));
        }
        let numbers =
            numbers.into_iter().map(|(name, value)| (format!("__{name}__"), value.to_string()));
        numbers.chain(["__EXPR__", "__GPU__"].map(|it| (it.to_owned(), String::new()))).collect()
    }

    /// The length of each of the output's planes along an axis.
    pub(super) fn sides(&self, axis: usize) -> Option<Vec<u32>> {
        let full = self.size?[axis];
        let chroma = full.div_ceil(1 << self.subsampling[axis].min(31));
        Some([full, chroma, chroma, full].into_iter().take(self.output.planes as usize).collect())
    }
}
