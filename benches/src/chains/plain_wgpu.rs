//! The chains in hand-written wgpu, in each way that might be fastest. All bind groups are prebuilt.

use super::shape::{self, BUFFERS, OUTPUT, Shape};
use crate::threads::{self, THREADS};
use crate::{device::Device, measure::Contender};
use anyhow::Result;
use std::{ops::Range, sync::Arc};

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    AsWritten,
    WaveOrder,
    Transitions,
    SharedBuffer,
    PassPerWave,
}

#[derive(Clone, Copy)]
pub struct Variant {
    style: Style,
    threaded: bool,
}

pub const VARIANTS: [(&str, Variant); 7] = [
    ("wgpu, one pass, as written", Variant { style: Style::AsWritten, threaded: false }),
    ("wgpu, one pass, wave order", Variant { style: Style::WaveOrder, threaded: false }),
    (
        "wgpu, the same with transition_resources",
        Variant { style: Style::Transitions, threaded: false },
    ),
    ("wgpu, one pass, one shared buffer", Variant { style: Style::SharedBuffer, threaded: false }),
    ("wgpu, wave order, 8 threads", Variant { style: Style::WaveOrder, threaded: true }),
    ("wgpu, a pass per wave", Variant { style: Style::PassPerWave, threaded: false }),
    ("wgpu, a pass per wave, 8 threads", Variant { style: Style::PassPerWave, threaded: true }),
];

pub struct Plain(Arc<Chains>);

struct Chains {
    device: Device,
    shape: Shape,
    variant: Variant,
    /// One for each chain, or one for all.
    pipelines: Vec<wgpu::ComputePipeline>,
    buffers: Vec<wgpu::Buffer>,
    /// By chain, then by step.
    bind_groups: Vec<Vec<wgpu::BindGroup>>,
}

impl Plain {
    pub fn new(device: &Device, shape: Shape, variant: Variant) -> Self {
        let contents = (0..shape.chains * BUFFERS)
            .map(|index| shape.contents(index / BUFFERS, index % BUFFERS));
        let (access, buffers) = match variant.style {
            // wgpu allows two ranges of one buffer only if both are writable.
            Style::SharedBuffer => {
                ("storage, read_write>", vec![device.buffer(&Vec::from_iter(contents.flatten()))])
            }
            _ => ("storage, read>", contents.map(|words| device.buffer(&words)).collect()),
        };
        let pipelines = shape
            .kernels()
            .iter()
            .map(|it| device.pipeline(&it.replace("storage, read>", access)))
            .collect();
        let mut chains = Chains {
            device: device.clone(),
            shape,
            variant,
            pipelines,
            buffers,
            bind_groups: Vec::new(),
        };
        for chain in 0..shape.chains {
            let layout = chains.pipelines[chain % chains.pipelines.len()].get_bind_group_layout(0);
            let bind = |link: [usize; 2]| {
                (link, device.bind(&layout, link.map(|buffer| chains.slice(chain, buffer))))
            };
            let groups: std::collections::HashMap<_, _> =
                shape.links().into_iter().map(bind).collect();
            chains
                .bind_groups
                .push((0..shape.steps).map(|step| groups[&shape.link(step)].clone()).collect());
        }
        Plain(Arc::new(chains))
    }
}

impl Chains {
    fn slice(&self, chain: usize, buffer: usize) -> wgpu::BufferSlice<'_> {
        let (index, bytes) = (chain * BUFFERS + buffer, self.shape.bytes());
        match self.variant.style {
            Style::SharedBuffer => {
                self.buffers[0].slice(index as u64 * bytes..(index as u64 + 1) * bytes)
            }
            _ => self.buffers[index].slice(..),
        }
    }

    fn record(&self, steps: Range<usize>) -> wgpu::CommandBuffer {
        let mut encoder = self.device.wgpu.create_command_encoder(&Default::default());
        let (style, chains) = (self.variant.style, 0..self.shape.chains);
        let steps_per_pass = if style == Style::PassPerWave { 1 } else { steps.len() };
        for first in steps.step_by(steps_per_pass) {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            let mut current = None;
            let mut dispatch = |pass: &mut wgpu::ComputePass, chain: usize, step: usize| {
                let kernel = chain % self.pipelines.len();
                if current.replace(kernel) != Some(kernel) {
                    pass.set_pipeline(&self.pipelines[kernel]);
                }
                pass.set_bind_group(0, &self.bind_groups[chain][step], &[]);
                pass.dispatch_workgroups(self.shape.groups(), 1, 1);
            };
            let steps = first..first + steps_per_pass;
            if style == Style::AsWritten {
                chains.clone().for_each(|chain| {
                    steps.clone().for_each(|step| dispatch(&mut pass, chain, step))
                });
                continue;
            }
            for step in steps {
                if style == Style::Transitions {
                    pass.transition_resources(self.transitions(step), std::iter::empty());
                }
                chains.clone().for_each(|chain| dispatch(&mut pass, chain, step));
            }
        }
        encoder.finish()
    }

    fn transitions(
        &self,
        step: usize,
    ) -> impl Iterator<Item = wgpu::BufferTransition<&wgpu::Buffer>> {
        let states = [wgpu::BufferUses::STORAGE_READ_ONLY, wgpu::BufferUses::STORAGE_READ_WRITE];
        (0..self.shape.chains).flat_map(move |chain| {
            let buffers =
                self.shape.link(step).map(|buffer| &self.buffers[chain * BUFFERS + buffer]);
            buffers
                .into_iter()
                .zip(states)
                .map(|(buffer, state)| wgpu::BufferTransition { buffer, state })
        })
    }
}

impl Contender for Plain {
    fn frame(&mut self) -> Result<()> {
        let (chains, steps) = (self.0.clone(), self.0.shape.steps);
        let buffers = match chains.variant.threaded {
            true => threads::on_each(move |part| {
                chains.record(steps * part / THREADS..steps * (part + 1) / THREADS)
            }),
            false => vec![chains.record(0..steps)],
        };
        self.0.device.queue.submit(buffers);
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        self.0.device.wait()
    }

    fn check(&mut self) -> Result<()> {
        let chains = self.0.clone();
        for output in (0..chains.shape.chains).map(|chain| chains.slice(chain, OUTPUT)) {
            chains.device.queue.write_buffer(
                output.buffer(),
                output.offset(),
                &vec![0; output.size() as usize],
            );
        }
        self.frame()?;
        chains.shape.check(shape::C, |chain| chains.device.read(chains.slice(chain, OUTPUT)))
    }
}
