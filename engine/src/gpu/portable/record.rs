//! Records commands into wgpu command buffers.

use super::hand_over::{hand_over, prime_geometry, rest};
use super::pipeline::Handle;
use super::render;
use super::transfer::LayerByLayer;
use crate::Result;
use crate::gpu::Gpu;
use crate::gpu::*;
use crate::util::Shared;
use std::sync::Arc;

/// The work of one command buffer, or more if it has callbacks. It owns its inputs, so that any thread can record it.
#[derive(Default)]
pub(crate) struct Batch {
    pub commands: Vec<Arc<[Command]>>,
    /// What the raw run that follows does with wgpu's own objects.
    pub(in crate::gpu) host_uses: HostUses,
    /// The textures of Heddle's that the host may have used since the last run.
    pub lent: Vec<Shared<GpuTexture>>,
}

impl Batch {
    pub fn len(&self) -> usize {
        self.commands.iter().map(|commands| commands.len()).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.commands.is_empty() && self.host_uses.is_empty() && self.lent.is_empty()
    }

    pub fn record(&self, gpu: &Gpu, downloads: &[Slice]) -> Result<Vec<wgpu::CommandBuffer>> {
        puffin::profile_function!();
        let (device, is_gl) = (&gpu.device, gpu.caps.is_gl);
        let mut commands = self.commands.iter().flat_map(|commands| commands.iter()).peekable();
        let mut buffers = Vec::new();
        if !self.host_uses.is_empty() {
            buffers.extend(gpu.guarded(|| prime_geometry(device, &self.host_uses))?);
        }
        loop {
            while let Some(Command::Callback(callback)) =
                commands.next_if(|it| matches!(it, Command::Callback(_)))
            {
                buffers.push(callback.record(gpu)?);
            }
            buffers.push(gpu.guarded(|| {
                let encoder = device.create_command_encoder(&Default::default());
                let mut recorder = Recorder {
                    pass: None,
                    encoder,
                    known: Default::default(),
                    device,
                    is_gl,
                    disturbed: Vec::new(),
                };
                while let Some(command) = commands.next_if(|it| !matches!(it, Command::Callback(_)))
                {
                    recorder.record(command, downloads);
                }
                recorder.pass = None;
                let disturbed = std::mem::take(&mut recorder.disturbed);
                recorder.rest(&disturbed);
                if commands.peek().is_none() && !(self.lent.is_empty() && self.host_uses.is_empty())
                {
                    recorder.rest(&self.lent);
                    hand_over(&mut recorder.encoder, &self.host_uses);
                }
                puffin::profile_scope!("finish");
                recorder.encoder.finish()
            })?);
            if commands.peek().is_none() {
                return Ok(buffers);
            }
        }
    }
}

struct Recorder<'a> {
    /// The open compute pass, and its pipeline.
    pass: Option<(wgpu::ComputePass<'static>, &'a wgpu::ComputePipeline)>,
    encoder: wgpu::CommandEncoder,
    /// The textures whose every subresource the encoder knows the state of, by address.
    known: rustc_hash::FxHashSet<u64>,
    /// The raw textures that transfers have taken out of rest.
    disturbed: Vec<Shared<GpuTexture>>,
    device: &'a wgpu::Device,
    is_gl: bool,
}

impl<'a> Recorder<'a> {
    fn record(&mut self, command: &'a Command, downloads: &[Slice]) {
        match command {
            // wgpu places its own barriers.
            Command::Barrier(_) | Command::Claim(_) | Command::Nothing => {}
            Command::ToHost(sealed) => {
                let (words, rings) = &**sealed;
                self.pass = None;
                for word in words {
                    self.encoder.clear_buffer(&word.buffer.wgpu, word.offset, Some(word.bytes));
                }
                let transitions = rings.iter().map(|ring| wgpu::BufferTransition {
                    buffer: &ring.wgpu,
                    state: wgpu::BufferUses::MAP_READ,
                });
                self.encoder.transition_resources(transitions, std::iter::empty());
            }
            Command::NewPass => self.pass = None,
            Command::Build(command) => {
                self.pass = None;
                super::structure::record(&mut self.encoder, command);
            }
            Command::Render(command) => {
                self.pass = None;
                render::record(self.device, &mut self.encoder, command);
                if self.is_gl {
                    render::fence_storage_reads(&mut self.encoder, command);
                }
            }
            Command::Callback(_) => unreachable!("each has a command buffer of its own"),
            Command::Dispatch(descriptors, immediates, workgroups) => {
                self.dispatch(descriptors, immediates, workgroups, None)
            }
            Command::Labelled(labelled) => match &**labelled {
                (label, Command::Dispatch(descriptors, immediates, workgroups)) => {
                    self.dispatch(descriptors, immediates, workgroups, Some(label))
                }
                (label, transfer) => {
                    self.pass = None;
                    self.encoder.push_debug_group(label);
                    self.record(transfer, downloads);
                    self.encoder.pop_debug_group();
                }
            },
            Command::Stamp(page, index) => self.stamp(page, *index),
            Command::Resolve(page, count) => {
                self.pass = None;
                self.encoder.resolve_query_set(queries(page).0, 0..*count, &page.ticks.wgpu, 0);
            }
            Command::Transfer(transfer) => self.transfer(transfer),
            Command::Download(source, index) => {
                let to = Place::Buffer(downloads[*index].clone());
                let from = (**source).clone();
                self.transfer(&Transfer::Copy { from, to, pitch: Pitch::Aligned });
            }
        }
    }

    fn transfer(&mut self, transfer: &Transfer) {
        self.pass = None;
        for place in transfer.places() {
            if let Place::Texture(Texels { texture, .. }) = place
                && texture.raw.is_some()
            {
                self.disturbed.push(texture.clone());
            }
        }
        match self.is_gl {
            true => transfer.encode(&mut LayerByLayer(&mut self.encoder)),
            false => transfer.encode(&mut self.encoder),
        }
    }

    fn stamp(&mut self, page: &StampPage, index: u32) {
        self.pass = None;
        let (query_set, in_encoders) = queries(page);
        if in_encoders {
            return self.encoder.write_timestamp(query_set, index);
        }
        let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: None,
            end_of_pass_write_index: Some(index),
        });
        self.encoder
            .begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
    }

    fn rest(&mut self, textures: &[Shared<GpuTexture>]) {
        if textures.is_empty() {
            return;
        }
        self.pass = None;
        rest(&mut self.encoder, textures.iter());
        self.known.extend(textures.iter().map(Shared::address));
    }

    fn dispatch(
        &mut self,
        descriptors: &'a Descriptors,
        immediates: &[u32],
        workgroups: &Workgroups,
        label: Option<&str>,
    ) {
        let bound = descriptors.tracked.as_ref().expect("a tracked wave has tracked kernels");
        let Handle::Compute(wanted) = &bound.pipeline else {
            unreachable!("a dispatch has a compute kernel")
        };
        // Where an encoder has seen only some of a texture, wgpu 30 takes the state that a compute pass
        // leaves another part in for the one that it needs first. So show it all of the texture.
        if bound.layered.iter().any(|texture| !self.known.contains(&texture.address())) {
            self.rest(&bound.layered);
        }
        let (pass, pipeline) = self.pass.get_or_insert_with(|| {
            let mut pass = self.encoder.begin_compute_pass(&Default::default()).forget_lifetime();
            pass.set_pipeline(wanted);
            (pass, wanted)
        });
        label.iter().for_each(|label| pass.push_debug_group(label));
        if std::mem::replace(pipeline, wanted) != wanted {
            pass.set_pipeline(pipeline);
        }
        for (index, group) in &bound.groups {
            pass.set_bind_group(*index, group, &[]);
        }
        if !immediates.is_empty() {
            pass.set_immediates(0, bytemuck::cast_slice(immediates));
        }
        match workgroups {
            &Workgroups::Direct([x, y, z]) => pass.dispatch_workgroups(x, y, z),
            Workgroups::Indirect(at) => {
                pass.dispatch_workgroups_indirect(&at.buffer.wgpu, at.offset)
            }
        }
        label.iter().for_each(|_| pass.pop_debug_group());
    }
}

fn queries(page: &StampPage) -> (&wgpu::QuerySet, bool) {
    match &page.queries {
        Queries::Tracked(set, in_encoders) => (set, *in_encoders),
        Queries::Raw(_) => unreachable!("each lane has its own pages"),
    }
}
