//! Lets an image op take textures of different sizes, which the library's passes refuse. In a graph
//! file the destination's size decides what is written, and reads beyond an edge take the nearest texel.

use super::{Loader, document::Item};
use anyhow::Result;
use heddle::bevy_ecs::bundle::Bundle;
use heddle::wgpu::TextureFormat;
use heddle::{Dispatch, Entity, Group, Name, PassOf, Shader, Texture, View};

/// The size that a pass works at. Sources are fitted to it, and the result to the destination.
#[derive(Clone, Copy)]
pub(super) enum WorkingSize {
    Destination,
    Source,
    /// The source's, with its sides exchanged.
    Turned,
    /// On each axis, the larger of the source's and the destination's.
    Largest,
}

/// A binding, with its size and format unless it is no texture.
#[derive(Clone, Copy)]
struct Picture {
    view: View,
    form: Option<([u32; 2], TextureFormat)>,
}

impl Loader<'_> {
    /// Spawns the pass that `make` gives for some sources and a destination, in a group with any that
    /// fit them to it.
    pub(super) fn spawn_fitted<const N: usize, P: Bundle>(
        &mut self,
        (sources, dst): ([Item; N], Item),
        working: WorkingSize,
        make: impl FnOnce([View; N], View) -> Result<P>,
    ) -> Result<Entity> {
        let sources = sources.iter().map(|&it| self.picture(it)).collect::<Result<Vec<_>>>()?;
        let (dst, mut views) = (self.picture(dst)?, std::array::from_fn(|at| sources[at].view));
        let (Some(([width, height], _)), Some((dst_size, dst_format))) =
            (sources[0].form, dst.form)
        else {
            return Ok(self.spawn_pass(make(views, dst.view)?));
        };
        let (size_in, size_out) = match working {
            WorkingSize::Destination => (dst_size, dst_size),
            WorkingSize::Source => ([width, height], [width, height]),
            WorkingSize::Turned => ([width, height], [height, width]),
            WorkingSize::Largest => [[width.max(dst_size[0]), height.max(dst_size[1])]; 2].into(),
        };
        let misfit = |source: &Picture| source.form.filter(|(size, _)| *size != size_in);
        if size_out == dst_size && sources.iter().all(|it| misfit(it).is_none()) {
            return Ok(self.spawn_pass(make(views, dst.view)?));
        }

        let group = self.spawn_pass(Group);
        for (view, source) in views.iter_mut().zip(&sources) {
            if let Some((_, format)) = misfit(source) {
                // The YUV passes must still see that it is sRGB.
                let format = if format.is_srgb() { format } else { TextureFormat::Rgba32Float };
                *view = self.spawn_between(format, size_in);
                self.spawn_fit(group, source.view, *view);
            }
        }
        let result = (size_out != dst_size).then(|| self.spawn_between(dst_format, size_out));
        let pass = make(views, result.unwrap_or(dst.view))?;
        self.engine.spawn((pass, Name::new(self.pass_name.clone()), PassOf(group)));
        result.into_iter().for_each(|result| self.spawn_fit(group, result, dst.view));
        Ok(group)
    }

    /// Whether a binding is a texture with no fourth channel.
    pub(super) fn lacks_alpha(&mut self, binding: Item) -> Result<bool> {
        Ok(self.picture(binding)?.form.is_some_and(|(_, format)| format.components() < 4))
    }

    fn picture(&mut self, binding: Item) -> Result<Picture> {
        let view = self.view(binding)?;
        let resource = &self.resources[binding.resource_name()?];
        let (super::Kind::Texture { size, .. }, Some(texture)) =
            (&resource.kind, self.engine.world().get::<Texture>(resource.entity))
        else {
            return Ok(Picture { view, form: None });
        };
        let mip = binding.member("mip").map_or(Ok(0), Item::integer)?;
        let sides = [size[0], size[1]].map(|side| side.unbounded_shr(mip).max(1));
        Ok(Picture { view, form: (!size.contains(&0)).then_some((sides, texture.format())) })
    }

    fn spawn_between(&mut self, format: TextureFormat, [width, height]: [u32; 2]) -> View {
        let name = Name::new(format!("{}: fitted", self.pass_name));
        self.engine.spawn((Texture::new(format, width, height).transient(), name)).into()
    }

    fn spawn_fit(&mut self, group: Entity, src: View, dst: View) {
        let shader = self.engine.spawn(Shader::wgsl(include_str!("fit.wgsl")));
        let fit = Dispatch::new(shader).bind("src", src).overwrite("dst", dst).thread_per("dst");
        self.engine.spawn((fit, Name::new(format!("{}: fit", self.pass_name)), PassOf(group)));
        self.implied_passes += 1;
    }
}
