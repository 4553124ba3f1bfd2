//! egui, whose commands go before and after Heddle's.

use crate::Gpu;
use anyhow::{Result, bail};
use egui::load::SizedTexture;
use heddle::{HostObject, wgpu};
use std::sync::Arc;
use winit::{event::WindowEvent, window::Window};

pub struct Overlay {
    input: egui_winit::State,
    painter: egui_wgpu::Renderer,
    /// The export that egui knows, and its name there.
    adopted: Option<(wgpu::Texture, egui::TextureId)>,
    /// What the last frame's commands still needed when they were recorded.
    spent: Vec<egui::TextureId>,
    gpu: Gpu,
    window: Arc<Window>,
}

impl Overlay {
    pub fn new(gpu: &Gpu, window: &Arc<Window>, format: wgpu::TextureFormat) -> Self {
        let (context, scale) = (egui::Context::default(), Some(window.scale_factor() as f32));
        context.set_theme(egui::Theme::Dark);
        Overlay {
            input: egui_winit::State::new(
                context,
                egui::ViewportId::ROOT,
                window,
                scale,
                None,
                None,
            ),
            painter: egui_wgpu::Renderer::new(&gpu.device, format, Default::default()),
            adopted: None,
            spent: Vec::new(),
            gpu: gpu.clone(),
            window: window.clone(),
        }
    }

    pub fn notice(&mut self, event: &WindowEvent) {
        let _ = self.input.on_window_event(&self.window, event);
    }

    /// Lets egui draw one of Heddle's exports, which may have been replaced since the last frame.
    pub fn adopt(&mut self, export: HostObject) -> Result<SizedTexture> {
        let HostObject::Texture(texture) = export else { bail!("the inset is not a texture") };
        self.spent.extend(self.adopted.take_if(|(known, _)| *known != texture).map(|(_, id)| id));
        let (texture, id) = self.adopted.get_or_insert_with(|| {
            let (view, filter) =
                (texture.create_view(&Default::default()), wgpu::FilterMode::Linear);
            (texture, self.painter.register_native_texture(&self.gpu.device, &view, filter))
        });
        Ok(SizedTexture::new(*id, [texture.width() as f32, texture.height() as f32]))
    }

    /// Returns the commands that upload the interface, and those that draw it over `screen`.
    pub fn record(
        &mut self,
        screen: &wgpu::Texture,
        build: impl FnMut(&mut egui::Ui),
    ) -> (Vec<wgpu::CommandBuffer>, wgpu::CommandBuffer) {
        let (Gpu { device, queue, .. }, context) = (&self.gpu, self.input.egui_ctx().clone());
        let mut output = context.run_ui(self.input.take_egui_input(&self.window), build);
        self.input.handle_platform_output(&self.window, output.platform_output);
        self.spent.drain(..).for_each(|id| self.painter.free_texture(&id));
        self.spent.extend(output.textures_delta.free.drain());
        for (id, deltas) in output.textures_delta.set.drain() {
            deltas.iter().for_each(|delta| self.painter.update_texture(device, queue, id, delta));
        }

        let meshes = context.tessellate(output.shapes, output.pixels_per_point);
        let target = egui_wgpu::ScreenDescriptor {
            size_in_pixels: [screen.width(), screen.height()],
            pixels_per_point: output.pixels_per_point,
        };
        let [mut upload, mut draw] =
            [(); 2].map(|()| device.create_command_encoder(&Default::default()));
        let mut before = self.painter.update_buffers(device, queue, &mut upload, &meshes, &target);
        before.push(upload.finish());

        let pass = draw.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("egui"),
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &screen.create_view(&Default::default()),
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Store },
            })],
            ..Default::default()
        });
        self.painter.render(&mut pass.forget_lifetime(), &meshes, &target);
        (before, draw.finish())
    }
}
