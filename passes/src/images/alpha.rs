//! Makes a filter weight colour by alpha, so that invisible texels leave no fringe.

use heddle::Dispatch;

/// What one of a filter's dispatches does about alpha, through `alpha.wgsl`.
#[derive(Clone, Copy)]
pub(super) struct Weighting {
    multiplies_source: bool,
    divides_result: bool,
}

impl Weighting {
    /// For a filter that is one dispatch.
    pub fn new(is_premultiplied: bool) -> Self {
        Weighting { multiplies_source: !is_premultiplied, divides_result: !is_premultiplied }
    }

    /// For each of two dispatches, between which the picture stays premultiplied.
    pub fn split(self) -> [Self; 2] {
        [
            Weighting { divides_result: false, ..self },
            Weighting { multiplies_source: false, ..self },
        ]
    }

    pub fn apply(self, dispatch: Dispatch) -> Dispatch {
        dispatch
            .constant("multiplies_source", self.multiplies_source)
            .constant("divides_result", self.divides_result)
    }
}

/// The builder method of every filter that averages texels.
macro_rules! premultiplied_method {
    () => {
        /// If true, all four channels are filtered alike. Use this when the colours are already
        /// multiplied by alpha, or when the fourth channel holds something else, such as
        /// roughness.
        ///
        /// By default, each texel's colour is weighted by its alpha, so invisible texels leave no
        /// coloured fringe. Where all of the texels have an alpha of 0, the colour is their plain
        /// mean.
        pub fn premultiplied(self, is_premultiplied: bool) -> Self {
            Self { is_premultiplied, ..self }
        }
    };
}
pub(super) use premultiplied_method;
