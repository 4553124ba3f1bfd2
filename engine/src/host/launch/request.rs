//! What a caller asks of one launch.

use crate::components::Specialization;
use crate::shader::EntryKey;
use crate::{Params, Result, error::fault, gpu::Gpu};
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use std::borrow::Cow;

/// The workgroups, arguments and specialization of one [launch](crate::Launcher::launch).
///
/// Each argument fills the kernel's next binding, in order of set and binding number, and that
/// binding must be a buffer. Every binding needs an argument, even if the kernel doesn't use it.
/// So does each element of an array of bindings.
///
/// An argument is an [`Array`](crate::Array) or any slice of plain data, such as `f32`,
/// `half::f16` or integers. Its size is checked against the binding. Its element type is not,
/// because MLIR may declare an array of bytes as an array of words.
#[must_use]
pub struct Launch<'a> {
    pub(super) groups: [u32; 3],
    pub(super) key: EntryKey,
    pub(super) params: Params,
    pub(super) arguments: Vec<Argument<'a>>,
}

pub(super) enum Argument<'a> {
    Input(&'a [u8]),
    Output(&'a mut [u8]),
    InOut(&'a mut [u8]),
}

/// What a prepared launch rests on, of an argument.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Signature {
    pub bytes: u64,
    pub uploads: bool,
    pub downloads: bool,
}

impl<'a> Launch<'a> {
    /// A launch of this many workgroups, up to the device's limit along each axis.
    pub fn new(groups: [u32; 3]) -> Self {
        let key = EntryKey {
            stage: naga::ShaderStage::Compute,
            name: None,
            special: None,
            folded: false,
        };
        Launch { groups, key, params: Params::new(), arguments: Vec::new() }
    }

    /// Picks the entry point, where the shader has several.
    pub fn entry(mut self, name: impl Into<Cow<'static, str>>) -> Self {
        self.key.name = Some(name.into());
        self
    }

    /// Adds an argument that is uploaded, and isn't read back.
    pub fn input<T: Pod>(self, array: &'a [T]) -> Self {
        self.with(Argument::Input(cast_slice(array)))
    }

    /// Adds an argument that starts at zero, and is read back.
    pub fn output<T: Pod>(self, array: &'a mut [T]) -> Self {
        self.with(Argument::Output(cast_slice_mut(array)))
    }

    /// Adds an argument that is uploaded, and read back.
    pub fn in_out<T: Pod>(self, array: &'a mut [T]) -> Self {
        self.with(Argument::InOut(cast_slice_mut(array)))
    }

    /// Sets the values of the kernel's immediates (push constants). If the kernel has none, the
    /// values fill the first uniform that it uses, and that uniform takes no argument. Fields that
    /// have no names go by position: `"0"`, `"1"` and so on.
    pub fn params(self, params: Params) -> Self {
        Launch { params, ..self }
    }

    /// As [`Dispatch::constant`](crate::Dispatch::constant).
    pub fn constant(mut self, name: impl Into<Cow<'static, str>>, value: impl Into<f64>) -> Self {
        self.special().constants.insert(name.into(), value.into().to_bits());
        self
    }

    /// As [`Dispatch::workgroup_size`](crate::Dispatch::workgroup_size).
    pub fn workgroup_size(mut self, size: [u32; 3]) -> Self {
        self.special().workgroup_size = Some(size);
        self
    }

    /// As [`Dispatch::shared_length`](crate::Dispatch::shared_length).
    pub fn shared_length(mut self, array: impl Into<Cow<'static, str>>, len: u32) -> Self {
        self.special().shared_lengths.insert(array.into(), len);
        self
    }

    /// As [`Dispatch::subgroup_size`](crate::Dispatch::subgroup_size).
    pub fn subgroup_size(mut self, threads: u32) -> Self {
        self.special().subgroup_size = Some(threads);
        self
    }

    /// Refuses what no kernel could take.
    pub(super) fn check(&self, gpu: &Gpu) -> Result<()> {
        let (groups, limit) = (self.groups, gpu.caps.max_groups());
        if groups.iter().any(|&count| count > limit) {
            let error = fault!(Limit, "{groups:?} workgroups are more than {limit} along an axis");
            return Err(error.help("spread the workgroups over two axes"));
        }
        match self.signatures().position(|it| it.bytes == 0) {
            Some(position) => Err(fault!(Size, "argument {position} is empty")),
            None => Ok(()),
        }
    }

    pub(super) fn signatures(&self) -> impl Iterator<Item = Signature> {
        self.arguments.iter().map(|argument| {
            let (bytes, uploads, downloads) = match argument {
                Argument::Input(bytes) => (bytes.len(), true, false),
                Argument::Output(bytes) => (bytes.len(), false, true),
                Argument::InOut(bytes) => (bytes.len(), true, true),
            };
            Signature { bytes: bytes as u64, uploads, downloads }
        })
    }

    /// Each argument has a buffer, and room in the staging memory of each way that it travels.
    pub(super) fn gpu_bytes(&self) -> u64 {
        let copies = |it: Signature| 1 + u64::from(it.uploads) + u64::from(it.downloads);
        self.signatures().map(|it| it.bytes * copies(it)).sum()
    }

    fn with(mut self, argument: Argument<'a>) -> Self {
        self.arguments.push(argument);
        self
    }

    fn special(&mut self) -> &mut Specialization {
        Specialization::of(&mut self.key.special)
    }
}
