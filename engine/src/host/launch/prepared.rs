//! Matches a launch's arguments to its kernel, and makes all that launches like it can share.

use super::request::{Launch, Signature};
use super::run::TRAILER_BYTES;
use crate::components::ParamShape;
use crate::gpu::*;
use crate::pipelines::{Compiler, ModuleJob};
use crate::shader::{BufferSlot, EntryKey, Interface, ParamLayout, ParamMap, Slot, SlotKind};
use crate::{Result, Shader, error::fault, util::Shared};
use heddle_graph::Usage;
use std::sync::Arc;
use wgpu::MapMode;

/// The pipeline, buffers and commands for launches of one kernel on arguments of the same sizes.
pub(super) struct Prepared {
    hold: ModuleJob,
    key: EntryKey,
    signatures: Vec<Signature>,
    shape: &'static ParamShape,
    /// Where the params go in `words`, which are the kernel's immediates or else a uniform.
    pub params: Option<ParamMap>,
    pub words: Vec<u32>,
    pub descriptors: Shared<Descriptors>,
    /// Both have the arguments in order, each padded to whole words. A uniform of params is last.
    pub upload: StagingBuffer,
    pub download: StagingBuffer,
    pub before: Vec<Transfer>,
    pub after: Vec<Transfer>,
    /// The last dispatch, and all of the commands around it.
    pub runs: Option<(Command, Arc<[Shared<Chunk>]>)>,
    /// Two timestamps and the nanoseconds in a tick, if the device has a clock.
    pub clock: Option<(Shared<StampPage>, f32)>,
}

impl Prepared {
    pub fn new(
        gpu: &Gpu,
        queue: &wgpu::Queue,
        compiler: &mut Compiler,
        shader: &Shader,
        launch: &Launch,
    ) -> Result<Self> {
        puffin::profile_function!();
        let (hold, entry) = compiler.entry_now(shader, &launch.key)?;
        let (interface, shape) = (&entry.interface, launch.params.shape);
        if interface.uses_addresses {
            return Err(fault!(
                Unsupported,
                "the kernel uses addresses, and a launch has none to give"
            )
            .help("run the kernel as a pass in a graph"));
        }
        let uniform = params_uniform(interface, shape)?;
        let layout = interface.immediates.as_deref().or(uniform.map(|(_, layout)| layout));
        layout
            .iter()
            .try_for_each(|it| it.check_size(gpu.caps.limits.max_uniform_buffer_binding_size))?;
        let params = layout.map(|layout| layout.map((&launch.params).into())).transpose()?;
        let words = vec![0; layout.map_or(0, |layout| layout.bytes.div_ceil(4)) as usize];

        let signatures: Vec<_> = launch.signatures().collect();
        let positions = positions(interface, signatures.len(), uniform.map(|(slot, _)| slot))?;
        let of_params =
            Signature { bytes: 4 * words.len() as u64, uploads: true, downloads: false };
        let all: Vec<_> = signatures.iter().copied().chain(uniform.map(|_| of_params)).collect();
        for (slot, &position) in interface.slots.iter().zip(&positions) {
            check_size(gpu, slot, position, all[position].bytes)?;
        }

        let lane = gpu.caps.lane;
        let pipeline = compiler.pipeline(&entry, Variant::plain(lane))?;
        let total = |travels: fn(&&Signature) -> bool| {
            all.iter().filter(travels).map(|it| it.bytes.next_multiple_of(4)).sum()
        };
        let upload = staging(gpu, total(|it| it.uploads), MapMode::Write)?;
        let download = staging(gpu, total(|it| it.downloads), MapMode::Read)?;
        let buffers = all.iter().map(|it| {
            let buffer = gpu.create_buffer(it.bytes.next_multiple_of(4), "argument")?;
            Ok(Slice::new(&buffer, 0, it.bytes))
        });
        let buffers: Vec<_> = buffers.collect::<Result<_>>()?;
        let (before, after) = transfers(&all, &buffers, &upload, &download);
        let bound = positions.iter().map(|&at| Bound::Place(Place::Buffer(buffers[at].clone())));
        let clock = (gpu.timestamp_period(lane, queue))
            .map(|period| gpu.create_stamp_page(lane, 2).map(|page| (Shared::new(page), period)));
        Ok(Prepared {
            descriptors: Shared::new(Descriptors::new(gpu, &pipeline, bound.collect())?),
            clock: clock.transpose()?,
            key: launch.key.clone(),
            runs: None,
            hold,
            signatures,
            shape,
            params,
            words,
            upload,
            download,
            before,
            after,
        })
    }

    pub fn suits(&self, shader: &Shader, launch: &Launch) -> bool {
        launch.signatures().eq(self.signatures.iter().copied())
            && std::ptr::eq(self.shape, launch.params.shape)
            && self.key == launch.key
            && self.hold.shader() == shader
    }
}

/// Room for the arguments of one direction. The trailer follows them, so it is never empty.
fn staging(gpu: &Gpu, bytes: u64, mode: MapMode) -> Result<StagingBuffer> {
    let limit = gpu.caps.max_resource_bytes.min(gpu.caps.max_buffer_bytes() - TRAILER_BYTES);
    if bytes > limit {
        let which = if mode == MapMode::Write { "inputs" } else { "outputs" };
        return Err(fault!(Limit, "the {which} have {bytes} bytes, and the limit is {limit}"));
    }
    StagingBuffer::new(gpu, bytes + TRAILER_BYTES, mode, gpu.caps.lane)
}

/// The uniform that takes the params, if there are any and they aren't immediates.
fn params_uniform<'a>(
    interface: &'a Interface,
    shape: &ParamShape,
) -> Result<Option<(&'a Slot, &'a ParamLayout)>> {
    let Some((name, _)) = shape.0.first().filter(|_| interface.immediates.is_none()) else {
        return Ok(None);
    };
    let uniforms = interface.slots.iter().filter_map(|slot| match &slot.kind {
        SlotKind::Buffer(BufferSlot { params: Some(layout), .. }) if slot.element.is_none() => {
            Some((slot, &**layout))
        }
        _ => None,
    });
    let nowhere = || fault!(Params, "`{name}` has nowhere to go: the kernel uses no uniform");
    uniforms.min_by_key(|(slot, _)| slot.at).map(Some).ok_or_else(nowhere)
}

/// Which argument each slot gets. The uniform of params counts as one after the last.
fn positions(interface: &Interface, given: usize, uniform: Option<&Slot>) -> Result<Vec<usize>> {
    let declared = &interface.declared.arguments;
    let wanted = declared.len() - usize::from(uniform.is_some());
    if given != wanted {
        let (entry, plural) = (&interface.entry_name, if wanted == 1 { "" } else { "s" });
        let error =
            fault!(Binding, "`{entry}` takes {wanted} argument{plural}, and was given {given}");
        let has_uniform = interface.slots.iter().any(|slot| slot.usage == Usage::Uniform);
        return Err(error.help(match (uniform, has_uniform) {
            (Some(_), _) => "give one for each binding, but for the uniform that the params fill",
            (None, true) => "give one for each binding; params can fill a uniform instead",
            (None, false) => "give one for each binding, even if it is unused",
        }));
    }
    let position = |slot: &Slot| {
        let element = slot.element.map_or(0, |(index, _)| index as usize);
        let position = declared.partition_point(|&at| at < slot.at) + element;
        match uniform {
            Some(uniform) if uniform.at == slot.at => given,
            Some(uniform) if uniform.at < slot.at => position - 1,
            _ => position,
        }
    };
    let positions: Vec<_> = interface.slots.iter().map(position).collect();
    if positions.iter().any(|&position| position >= declared.len()) {
        return Err(fault!(Binding, "the shader has arrays of different lengths at one binding"));
    }
    Ok(positions)
}

fn check_size(gpu: &Gpu, slot: &Slot, position: usize, bytes: u64) -> Result<()> {
    let name = &slot.name;
    let (SlotKind::Buffer(BufferSlot { min_bytes, .. }), false) = (&slot.kind, slot.is_table)
    else {
        let error = fault!(Unsupported, "`{name}` is no buffer, and a launch binds only buffers");
        return Err(error.at_binding(name).help("run the kernel as a pass in a graph"));
    };
    let limit = match slot.usage {
        Usage::Uniform => gpu.caps.limits.max_uniform_buffer_binding_size,
        _ => gpu.caps.limits.max_storage_buffer_binding_size,
    };
    let error = match bytes.next_multiple_of(4) {
        padded if padded < *min_bytes => {
            fault!(Size, "argument {position} has {bytes} bytes, and `{name}` needs {min_bytes}")
        }
        padded if padded > limit => {
            fault!(Limit, "argument {position} has {bytes} bytes, and the device binds {limit}")
        }
        _ => return Ok(()),
    };
    Err(error.at_binding(name))
}

/// What comes before the kernel, and what comes after it.
fn transfers(
    signatures: &[Signature],
    buffers: &[Slice],
    upload: &StagingBuffer,
    download: &StagingBuffer,
) -> (Vec<Transfer>, Vec<Transfer>) {
    let copy = |from, to| Transfer::Copy { from, to, pitch: Pitch::Tight };
    let (mut before, mut after, mut uploaded, mut downloaded) = (Vec::new(), Vec::new(), 0, 0);
    for (signature, slice) in signatures.iter().zip(buffers) {
        let next = |staging: &StagingBuffer, end: &mut u64| {
            let start = std::mem::replace(end, *end + slice.padded_bytes());
            Place::Buffer(staging.slice(start, slice.bytes))
        };
        let place = Place::Buffer(slice.clone());
        if signature.downloads {
            after.push(copy(place.clone(), next(download, &mut downloaded)));
        }
        before.push(if signature.uploads {
            copy(next(upload, &mut uploaded), place)
        } else {
            // Both executors zero a buffer directly, so the source is never read.
            let pattern = Pattern { word: 0, source: slice.buffer.clone() };
            Transfer::Fill { target: place, pattern }
        });
    }
    (before, after)
}
