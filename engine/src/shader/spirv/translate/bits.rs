//! Moves numbers of any width into and out of 32-bit words.

use super::builder::{Builder, Id};
use naga::BinaryOperator::{And, InclusiveOr, NotEqual, ShiftLeft, ShiftRight};
use naga::{MathFunction, Scalar, ScalarKind};

impl Builder {
    /// The words of a scalar, low one first. A 16-bit one is the low half of its word.
    pub fn split_into_words(&self, value: Id) -> Vec<Id> {
        let word = |value| self.convert(value, Scalar::U32);
        match self.shape(value).0 {
            Scalar::BOOL => vec![word(value)],
            Scalar::F16 => {
                let wide = self.convert(value, Scalar::F32);
                let pair = self.vector(&[wide, self.number_like(wide, 0)]);
                vec![self.math(MathFunction::Pack2x16float, &[pair])]
            }
            Scalar { width: 8, .. } => {
                let bits = self.cast(value, ScalarKind::Uint);
                vec![word(bits), word(self.binary(ShiftRight, bits, self.word(32)))]
            }
            _ => vec![word(self.cast(value, ScalarKind::Uint))],
        }
    }

    /// The inverse of [`split_into_words`](Self::split_into_words). It ignores an unused high half.
    pub fn join_words(&self, words: &[Id], scalar: Scalar) -> Id {
        let unsigned = |word| self.convert(word, Scalar { kind: ScalarKind::Uint, ..scalar });
        match scalar {
            Scalar::BOOL => self.with(words[0], NotEqual, 0),
            Scalar::F16 => {
                let pair = self.math(MathFunction::Unpack2x16float, &words[..1]);
                self.convert(self.part(pair, 0), scalar)
            }
            Scalar { width: 8, kind } => {
                let high = self.binary(ShiftLeft, unsigned(words[1]), self.word(32));
                self.cast(self.binary(InclusiveOr, unsigned(words[0]), high), kind)
            }
            Scalar { kind, .. } => self.cast(unsigned(words[0]), kind),
        }
    }

    /// The same bits as scalars of another type, of which there may be more or fewer.
    pub fn reinterpret(&self, value: Id, to: Scalar) -> Id {
        let from = self.shape(value).0;
        if from.width == to.width {
            return self.cast(value, to.kind);
        }
        let lanes = self.lanes(value).into_iter();
        let mut words: Vec<_> = lanes.flat_map(|lane| self.split_into_words(lane)).collect();
        if from.width == 2 {
            let join = |it: &[Id]| self.binary(InclusiveOr, it[0], self.with(it[1], ShiftLeft, 16));
            words = words.chunks(2).map(join).collect();
        } else if to.width == 2 {
            let halves = |it| [self.with(it, And, 0xffff), self.with(it, ShiftRight, 16)];
            words = words.into_iter().flat_map(halves).collect();
        }
        let chunks = words.chunks(usize::from(to.width).div_ceil(4));
        self.vector(&chunks.map(|words| self.join_words(words, to)).collect::<Vec<_>>())
    }
}
