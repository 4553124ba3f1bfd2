//! The ways in which the GPU touches memory, which decide a barrier's scope.

use std::{fmt, ops};

/// The part of the GPU that makes an access, and how the resource is bound to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Usage {
    /// Bound as a uniform buffer.
    Uniform,
    /// Bound to a shader as read-only storage or as a sampled texture.
    ShaderRead,
    /// Bound to a shader as writable storage, whether or not the shader writes it.
    ShaderWrite,
    /// Read as the counts of a dispatch or a draw.
    Indirect,
    /// Read by a copy.
    CopySource,
    /// Written by a copy or a clear.
    CopyTarget,
    /// Read as a draw's vertices or instances.
    Vertex,
    /// Read as a draw's indices.
    Index,
    /// Drawn into, tested against or resolved into.
    Attachment,
}

impl Usage {
    /// Every usage, in the order of their discriminants.
    pub const ALL: [Usage; 9] = [
        Usage::Uniform,
        Usage::ShaderRead,
        Usage::ShaderWrite,
        Usage::Indirect,
        Usage::CopySource,
        Usage::CopyTarget,
        Usage::Vertex,
        Usage::Index,
        Usage::Attachment,
    ];

    /// Whether wgpu refuses to combine it with another usage of the same buffer.
    pub fn is_exclusive(self) -> bool {
        matches!(self, Usage::ShaderWrite | Usage::CopyTarget)
    }
}

/// A set of [`Usage`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Usages(u16);

impl Usages {
    /// Whether `usage` is in the set.
    pub fn contains(self, usage: Usage) -> bool {
        self.0 & Usages::from(usage).0 != 0
    }

    /// The members of the set.
    pub fn iter(self) -> impl Iterator<Item = Usage> {
        Usage::ALL.into_iter().filter(move |&usage| self.contains(usage))
    }
}

impl From<Usage> for Usages {
    fn from(usage: Usage) -> Self {
        Usages(1 << usage as u8)
    }
}

impl FromIterator<Usage> for Usages {
    fn from_iter<I: IntoIterator<Item = Usage>>(usages: I) -> Self {
        Usages(usages.into_iter().fold(0, |bits, usage| bits | Usages::from(usage).0))
    }
}

impl ops::BitOrAssign for Usages {
    fn bitor_assign(&mut self, other: Usages) {
        self.0 |= other.0;
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Usage::Uniform => "uniform",
            Usage::ShaderRead => "shader read",
            Usage::ShaderWrite => "shader write",
            Usage::Indirect => "indirect",
            Usage::CopySource => "copy source",
            Usage::CopyTarget => "copy target",
            Usage::Vertex => "vertex",
            Usage::Index => "index",
            Usage::Attachment => "attachment",
        })
    }
}

impl fmt::Display for Usages {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(|usage| usage.to_string()).collect::<Vec<_>>().join(", "))
    }
}
