//! Returns a chain's buffers to a pool, and makes bind groups for the new chain alone.

use super::{Churn, Edit, MAX_WORDS};
use crate::chains::shape::{self, SHADER, WORKGROUP};
use crate::{device::Device, measure::Contender};
use anyhow::Result;
use std::collections::HashMap;

struct Step {
    output: wgpu::Buffer,
    words: usize,
    bind_group: wgpu::BindGroup,
}

pub struct Plain {
    device: Device,
    churn: Churn,
    by_waves: bool,
    pipeline: wgpu::ComputePipeline,
    layout: wgpu::BindGroupLayout,
    input: wgpu::Buffer,
    /// By size, which is a power of two.
    pool: HashMap<u64, Vec<wgpu::Buffer>>,
    chains: Vec<Vec<Step>>,
    switched_off: Option<usize>,
}

impl Plain {
    pub(super) fn new(device: &Device, churn: Churn, by_waves: bool) -> Self {
        let (pipeline, input) =
            (device.pipeline(SHADER), device.buffer(&shape::input(0, MAX_WORDS)));
        let (layout, pool, chains) =
            (pipeline.get_bind_group_layout(0), HashMap::new(), Vec::new());
        let mut this = Plain {
            device: device.clone(),
            churn,
            by_waves,
            pipeline,
            layout,
            input,
            pool,
            chains,
            switched_off: None,
        };
        this.chains = (0..this.churn.chains).map(|_| this.new_chain()).collect();
        this
    }

    fn new_chain(&mut self) -> Vec<Step> {
        let mut steps = Vec::<Step>::with_capacity(self.churn.steps);
        for words in self.churn.lengths() {
            let (bytes, class) = (words as u64 * 4, words.next_power_of_two());
            let pooled = self.pool.get_mut(&(class as u64 * 4)).and_then(Vec::pop);
            let output = pooled.unwrap_or_else(|| self.device.buffer(&vec![0; class]));
            let source = steps.last().map_or(&self.input, |step| &step.output);
            let bind_group =
                self.device.bind(&self.layout, [source.slice(..bytes), output.slice(..bytes)]);
            steps.push(Step { output, words, bind_group });
        }
        steps
    }

    fn record<'a>(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        steps: impl Iterator<Item = &'a Step>,
    ) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        for step in steps {
            pass.set_bind_group(0, &step.bind_group, &[]);
            pass.dispatch_workgroups((step.words as u32).div_ceil(WORKGROUP), 1, 1);
        }
    }

    fn replace(&mut self) {
        for step in self.chains.swap_remove(self.churn.victim()) {
            self.pool.entry(step.output.size()).or_default().push(step.output);
        }
        let new = self.new_chain();
        self.chains.push(new);
    }

    fn submit(&self) {
        let chains = self
            .chains
            .iter()
            .enumerate()
            .filter(|it| Some(it.0) != self.switched_off)
            .map(|it| it.1);
        let mut encoder = self.device.wgpu.create_command_encoder(&Default::default());
        if self.by_waves {
            (0..self.churn.steps).for_each(|step| {
                self.record(&mut encoder, chains.clone().map(|chain| &chain[step]))
            });
        } else {
            self.record(&mut encoder, chains.flatten());
        }
        self.device.queue.submit([encoder.finish()]);
    }
}

impl Contender for Plain {
    fn frame(&mut self) -> Result<()> {
        match self.churn.edit {
            Edit::Replace(count) => (0..count).for_each(|_| self.replace()),
            Edit::Resize => self.replace(),
            Edit::Switch => {
                self.switched_off = self.switched_off.xor(Some(0)).map(|_| self.churn.victim())
            }
            Edit::Nothing => {}
        }
        self.submit();
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        self.device.wait()
    }

    fn check(&mut self) -> Result<()> {
        for buffer in self
            .chains
            .iter()
            .flatten()
            .map(|step| &step.output)
            .chain(self.pool.values().flatten())
        {
            self.device.queue.write_buffer(buffer, 0, &vec![0; buffer.size() as usize]);
        }
        self.switched_off = None;
        self.submit();
        self.chains.iter().filter_map(|chain| chain.last()).try_for_each(|last| {
            let output = self.device.read(last.output.slice(..last.words as u64 * 4))?;
            shape::check(&output, 0, last.words, self.churn.steps, shape::C)
        })
    }
}
