//! Independent chains of `dst[i] = src[i] * a + c`, and their right answers.

use anyhow::{Result, ensure};

pub const SHADER: &str = include_str!("step.wgsl");
pub const WORKGROUP: u32 = 256;
const A: u32 = 1_664_525;
pub const C: u32 = 1_013_904_223;

#[derive(Clone, Copy)]
pub struct Shape {
    pub name: &'static str,
    pub chains: usize,
    pub steps: usize,
    pub words: usize,
    /// How many times faster than the best plain wgpu an unchanged frame should be.
    pub target: f64,
    /// Whether each chain has a kernel of its own, which reads the next word. No two steps can then become one dispatch.
    pub is_mixed: bool,
}

pub const LARGEST: Shape =
    Shape { name: "100x100", chains: 100, steps: 100, words: 4096, target: 4.0, is_mixed: false };

pub const MIXED: Shape = Shape { name: "100x100-mixed", is_mixed: true, ..LARGEST };

pub const SHAPES: [Shape; 6] = [
    Shape { name: "1x1024", chains: 1, steps: 1024, words: 4096, target: 1.2, is_mixed: false },
    Shape { name: "4x16", chains: 4, steps: 16, words: 4096, target: 2.0, is_mixed: false },
    Shape { name: "16x64", chains: 16, steps: 64, words: 4096, target: 4.0, is_mixed: false },
    Shape { name: "64x16", chains: 64, steps: 16, words: 4096, target: 4.0, is_mixed: false },
    LARGEST,
    Shape {
        name: "16x64-1MiB",
        chains: 16,
        steps: 64,
        words: 1 << 18,
        target: 2.0,
        is_mixed: false,
    },
];

/// A hand-written chain has four buffers: its input, two that it alternates between, its output.
pub const BUFFERS: usize = 4;
pub const OUTPUT: usize = 3;

impl Shape {
    /// The same work as one chain over all of the words, as a user who batches by hand would have it.
    pub fn batched(self) -> Shape {
        Shape { chains: 1, words: self.chains * self.words, ..self }
    }

    /// The kernel of each chain, or the one that they share.
    pub fn kernels(&self) -> Vec<String> {
        let own = |chain| {
            SHADER.replace(
                "src[id.x] * a + c",
                &format!("src[(id.x + 1u) % {}u] * a + c + {chain}u", self.words),
            )
        };
        if self.is_mixed { (0..self.chains).map(own).collect() } else { vec![SHADER.to_owned()] }
    }

    pub fn bytes(&self) -> u64 {
        self.words as u64 * 4
    }

    pub fn groups(&self) -> u32 {
        (self.words as u32).div_ceil(WORKGROUP)
    }

    /// What a hand-written chain's buffer holds at first.
    pub fn contents(&self, chain: usize, buffer: usize) -> Vec<u32> {
        if buffer == 0 { input(chain, self.words) } else { vec![0; self.words] }
    }

    /// The buffers that a step of a hand-written chain reads and writes.
    pub fn link(&self, step: usize) -> [usize; 2] {
        [step, step + 1].map(|at| match at {
            0 => 0,
            _ if at == self.steps => OUTPUT,
            _ => 1 + at % 2,
        })
    }

    /// The links that there are, so that each needs binding only once.
    pub fn links(&self) -> std::collections::BTreeSet<[usize; 2]> {
        (0..self.steps).map(|step| self.link(step)).collect()
    }

    pub fn check(&self, c: u32, mut output: impl FnMut(usize) -> Result<Vec<u32>>) -> Result<()> {
        (0..self.chains).try_for_each(|chain| {
            let (mut output, own) = (output(chain)?, if self.is_mixed { chain as u32 } else { 0 });
            output.rotate_right(if self.is_mixed { self.steps % self.words } else { 0 });
            check(&output, chain, self.words, self.steps, c + own)
        })
    }
}

pub fn input(chain: usize, words: usize) -> Vec<u32> {
    (0..words).map(|index| (chain << 20 | index) as u32).collect()
}

pub fn check(output: &[u32], chain: usize, words: usize, steps: usize, c: u32) -> Result<()> {
    let compose = |(scale, offset): (u32, u32), _| {
        (scale.wrapping_mul(A), offset.wrapping_mul(A).wrapping_add(c))
    };
    let (scale, offset) = (0..steps).fold((1, 0), compose);
    let expected =
        input(chain, words).into_iter().map(|word| word.wrapping_mul(scale).wrapping_add(offset));
    ensure!(output.iter().copied().eq(expected), "chain {chain} has the wrong result");
    Ok(())
}
