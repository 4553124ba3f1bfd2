//! Readies wgpu's own objects for raw commands, which it can't see.
//!
//! wgpu zeroes an object only when it first sees it used, and again after the host has discarded it. So
//! it is shown a *primer*: a use of the same part that does nothing. Then a transition puts the object
//! at rest, and has wgpu check it and keep it alive.

use super::render::begin;
use crate::Result;
use crate::gpu::{Attachment, Gpu, GpuTexture, HostUse, HostUses, Place, Role, Stencil, Targets};
use crate::gpu::{Texels, resting_state};
use crate::util::{Shared, lock};
use rustc_hash::FxHashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use wgpu::TextureUsages;

/// For each type of binding, a pipeline that binds one and does nothing.
pub(in crate::gpu) type Primers =
    Mutex<FxHashMap<wgpu::BindingType, (wgpu::BindGroupLayout, wgpu::ComputePipeline)>>;

/// What it takes to show wgpu one use.
pub(in crate::gpu) struct Primer {
    means: Means,
    /// Only a texture that can be drawn into can be discarded. Anything else stays initialized.
    lasts: bool,
    is_done: AtomicBool,
}

enum Means {
    Pass(Targets<wgpu::TextureView>, u32),
    Dispatch(wgpu::ComputePipeline, wgpu::BindGroup),
    /// A render pass into this binds the buffer.
    Geometry(wgpu::TextureView),
}

impl Primer {
    /// Has wgpu check that the object is this device's, and can be viewed in this way.
    pub fn new(gpu: &Gpu, HostUse { place, role }: &HostUse) -> Result<Self> {
        let device = &gpu.device;
        let means = gpu.guarded(|| {
            if !matches!(role, Role::Binding(_)) {
                let mut encoder = device.create_command_encoder(&Default::default());
                transition(&mut encoder, [place].into_iter());
                encoder.finish();
            }
            match (role, place) {
                (Role::Binding(ty), _) => binding(gpu, *ty, place),
                (_, Place::Texture(texels)) => {
                    Means::Pass(loading(texels), texels.layers.len() as u32)
                }
                (_, Place::Buffer(_)) => Means::Geometry(one_texel(device)),
            }
        })?;
        let can_be_discarded = matches!(place, Place::Texture(it)
            if it.texture.wgpu.usage().contains(TextureUsages::RENDER_ATTACHMENT));
        Ok(Primer { means, lasts: !can_be_discarded, is_done: false.into() })
    }

    /// A frame that showed it to wgpu has been submitted.
    pub fn note_submitted(&self) {
        self.is_done.store(self.lasts, Relaxed);
    }

    pub fn is_due(&self) -> bool {
        !self.is_done.load(Relaxed)
    }
}

/// The primers of vertices and indices that are due, which go before [`hand_over`].
///
/// wgpu 30 panics if a destroyed object needs a barrier, and neither these nor transitions look whether it is
/// destroyed first. So these have a command buffer to themselves, where nothing needs one.
pub(super) fn prime_geometry(
    device: &wgpu::Device,
    uses: &HostUses,
) -> Option<wgpu::CommandBuffer> {
    let due = uses.iter().filter_map(|(it, primer)| match (&primer.means, &it.place) {
        (Means::Geometry(view), Place::Buffer(slice)) if primer.is_due() => {
            Some((view, slice, it.role))
        }
        _ => None,
    });
    let targets =
        Targets { colors: vec![Attachment::new(due.clone().next()?.0.clone(), None)], depth: None };
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = begin(&mut encoder, &targets, 1, None, None);
    for (_, slice, role) in due {
        match role {
            Role::Indices => pass.set_index_buffer(slice.wgpu(), wgpu::IndexFormat::Uint16),
            _ => pass.set_vertex_buffer(0, slice.wgpu()),
        }
    }
    drop(pass);
    Some(encoder.finish())
}

/// Records what must come just before a raw run with these uses.
pub(super) fn hand_over(encoder: &mut wgpu::CommandEncoder, uses: &HostUses) {
    let due = uses.iter().filter(|(_, primer)| primer.is_due());
    let dispatches = due.clone().filter_map(|(it, primer)| match &primer.means {
        Means::Dispatch(pipeline, group) => Some((&it.place, pipeline, group)),
        _ => None,
    });
    if dispatches.clone().next().is_some() {
        // As for any dispatch, wgpu must first have seen the whole of each texture.
        transition(
            encoder,
            dispatches.clone().map(|it| it.0).filter(|it| matches!(it, Place::Texture(_))),
        );
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for (_, pipeline, group) in dispatches {
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, group, &[]);
            pass.dispatch_workgroups(0, 0, 0);
        }
    }
    for (_, primer) in due {
        if let Means::Pass(targets, views) = &primer.means {
            begin(encoder, targets, *views, None, None);
        }
    }
    transition(encoder, uses.iter().map(|(it, _)| &it.place));
}

/// Has wgpu put textures in the state that raw commands expect.
pub(super) fn rest<'a>(
    encoder: &mut wgpu::CommandEncoder,
    textures: impl Iterator<Item = &'a Shared<GpuTexture>>,
) {
    encoder.transition_resources(std::iter::empty(), textures.map(at_rest));
}

fn at_rest(texture: &Shared<GpuTexture>) -> wgpu::TextureTransition<&wgpu::Texture> {
    let state = match texture.host.as_ref().is_some_and(|it| it.is_presentable) {
        true => wgpu::TextureUses::PRESENT,
        false => resting_state(texture.shape.format),
    };
    wgpu::TextureTransition { texture: &texture.wgpu, selector: None, state }
}

/// A run has full barriers at its ends, so any state suits a buffer.
fn transition<'a>(
    encoder: &mut wgpu::CommandEncoder,
    places: impl Iterator<Item = &'a Place> + Clone,
) {
    let buffers = places.clone().filter_map(|place| match place {
        Place::Buffer(slice) => Some(wgpu::BufferTransition {
            buffer: &slice.buffer.wgpu,
            state: wgpu::BufferUses::STORAGE_READ_ONLY,
        }),
        Place::Texture(_) => None,
    });
    let textures = places.filter_map(|place| match place {
        Place::Texture(texels) => Some(at_rest(&texels.texture)),
        Place::Buffer(_) => None,
    });
    encoder.transition_resources(buffers, textures);
}

fn loading(texels: &Texels) -> Targets<wgpu::TextureView> {
    let (format, mut attachment) = (texels.format(), Attachment::new(texels.view(None), None));
    attachment.stencil =
        if format.has_stencil_aspect() { Stencil::Loaded } else { Stencil::Absent };
    match format.is_depth_stencil_format() {
        true => Targets { colors: Vec::new(), depth: Some(attachment) },
        false => Targets { colors: vec![attachment], depth: None },
    }
}

fn binding(gpu: &Gpu, mut ty: wgpu::BindingType, place: &Place) -> Means {
    use wgpu::BindingType::{Buffer, StorageTexture, Texture};
    let dimension = match &mut ty {
        Texture { view_dimension, .. } | StorageTexture { view_dimension, .. } => {
            Some(*view_dimension)
        }
        Buffer { min_binding_size, .. } => min_binding_size.take().and(None),
        _ => None,
    };
    let (layout, pipeline) = idle_pipeline(gpu, ty);
    let view;
    let resource = match place {
        Place::Buffer(slice) => slice.wgpu().try_into().expect("what is bound is not empty"),
        Place::Texture(texels) => {
            view = texels.view(dimension);
            wgpu::BindingResource::TextureView(&view)
        }
    };
    let entries = &[wgpu::BindGroupEntry { binding: 0, resource }];
    let group = wgpu::BindGroupDescriptor { label: None, layout: &layout, entries };
    Means::Dispatch(pipeline, gpu.device.create_bind_group(&group))
}

fn idle_pipeline(
    gpu: &Gpu,
    ty: wgpu::BindingType,
) -> (wgpu::BindGroupLayout, wgpu::ComputePipeline) {
    let (device, label) = (&gpu.device, Some("hand over"));
    let create = || {
        let visibility = wgpu::ShaderStages::COMPUTE;
        let entries = &[wgpu::BindGroupLayoutEntry { binding: 0, visibility, ty, count: None }];
        let group =
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries });
        let layout = wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &[Some(&group)],
            immediate_size: 0,
        };
        let source = wgpu::ShaderSource::Wgsl("@compute @workgroup_size(1) fn nothing() {}".into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&device.create_pipeline_layout(&layout)),
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        (group, pipeline)
    };
    lock(&gpu.primers).entry(ty).or_insert_with(create).clone()
}

fn one_texel(device: &wgpu::Device) -> wgpu::TextureView {
    let texture = device.create_texture(&wgpu::TextureDescriptor {
        label: Some("hand over"),
        size: Default::default(),
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::R8Unorm,
        usage: TextureUsages::RENDER_ATTACHMENT,
        view_formats: &[],
    });
    texture.create_view(&Default::default())
}
