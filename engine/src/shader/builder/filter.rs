//! The ready-made shapes of picture filter. Each plane is a dispatch of its own, so planes may differ
//! in size and format, and the device needs no feature.

use super::binding::Texel;
use super::{Binding, Dialect, ShaderBuilder, glsl, wgsl};
use crate::error::fault;
use crate::{Dispatch, Group, Name, Params, PassOf, Result, Shader, Texture, View};
use bevy_ecs::{entity::Entity, hierarchy::ChildOf, world::World};
use wgpu::TextureFormat;

/// As many sampled textures as every device allows.
const MAX_INPUTS: usize = 16;
impl ShaderBuilder {
    /// Spawns an image filter that reads the picture `src` and writes the picture `dst`. It
    /// returns the filter's [`Group`], which you add to a graph with [`PassOf`]. Despawning the
    /// group despawns everything that was made for it.
    ///
    /// A picture is a list of planes, such as Y, U and V. Each plane is a 2D texture, a view
    /// entity or an import. An import is assumed to hold floats. Each plane gets its own dispatch,
    /// so planes may differ in size and format, and the device needs no feature.
    ///
    /// The builder's body runs once for each pixel of `dst`, and returns that pixel as a vector of
    /// four components. It can use these names:
    ///
    /// | Name | Meaning |
    /// | --- | --- |
    /// | `pos`, `size` | The pixel's position and the plane's size, as signed vectors. |
    /// | `load(pos)` | A texel from the same plane of the input. Positions clamp at the edges. |
    /// | `src0` | The texture that `load` reads. |
    /// | `PLANE` | The index of the plane. |
    /// | `params` | The builder's parameters. Each pass gets its own copy of the [`Params`]. |
    ///
    /// ```
    /// # use heddle::{*, wgpu::TextureFormat::R32Float};
    /// # let world = &mut bevy_ecs::world::World::new();
    /// # let [y, u, y2, u2] = [8, 4, 8, 4].map(|side| world.spawn(Texture::new(R32Float, side, side)).id());
    /// # let graph = world.spawn(Graph).id();
    /// let brighten = ShaderBuilder::wgsl("brighten")
    ///     .param("lift", ValueType::F32)
    ///     .body("return load(pos) + select(0.0, params.lift, PLANE == 0);")
    ///     .filter(world, &[y, u], &[y2, u2], &Params::new().with("lift", 0.1))?;
    /// world.entity_mut(brighten).insert(PassOf(graph));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`build`](Self::build). It is also an error if the builder has bindings, or if the
    /// pictures have no planes or different numbers of planes. After an error, nothing has been
    /// spawned.
    pub fn filter(
        &self,
        world: &mut World,
        src: &[Entity],
        dst: &[Entity],
        params: &Params,
    ) -> Result<Entity> {
        self.filter_many(world, &[src], dst, params)
    }

    /// Like [`filter`](Self::filter), with 1 to 16 input pictures. The body can also use `INPUTS`,
    /// which is the number of inputs, and `load_from(index, pos)`, which reads one of them and
    /// clamps at the edges. Their textures are `src0`, `src1` and so on.
    ///
    /// # Errors
    /// As for [`filter`](Self::filter), and if there are no inputs or more than 16.
    pub fn filter_many(
        &self,
        world: &mut World,
        inputs: &[impl AsRef<[Entity]>],
        dst: &[Entity],
        params: &Params,
    ) -> Result<Entity> {
        self.check_filter(inputs, dst)?;
        let sources = |plane: usize| inputs.iter().map(move |input| input.as_ref()[plane]);
        let shaders = (0..dst.len()).map(|plane| {
            let from = texel_of(world, inputs[0].as_ref()[plane]);
            self.stage(&self.body, plane, inputs.len(), [from, texel_of(world, dst[plane])])
        });
        let shaders = shaders.collect::<Result<Vec<_>>>()?;
        let group = world.spawn((Group, Name::new(self.name.clone()))).id();
        for (plane, shader) in shaders.into_iter().enumerate() {
            let pass = dispatch(world, group, shader, sources(plane), dst[plane]);
            let name = Name::new(format!("{}, plane {plane}", self.name));
            world.spawn((pass, params.clone(), name, PassOf(group)));
        }
        Ok(group)
    }

    /// Like [`filter`](Self::filter), in two passes. The builder's body writes a transient texture
    /// that has the format `temporary` and the size of `dst`. `second_body` then loads from that
    /// texture and writes `dst`. Since the second pass doesn't read `src`, `dst` may be the same
    /// picture as `src`.
    ///
    /// # Errors
    /// As for [`filter`](Self::filter).
    pub fn filter_two_pass(
        &self,
        world: &mut World,
        src: &[Entity],
        temporary: TextureFormat,
        second_body: &str,
        dst: &[Entity],
        params: &Params,
    ) -> Result<Entity> {
        self.check_filter(&[src], dst)?;
        let between = Texel::of(temporary);
        let shaders = (0..dst.len()).map(|plane| {
            let first = self.stage(&self.body, plane, 1, [texel_of(world, src[plane]), between])?;
            Ok([first, self.stage(second_body, plane, 1, [between, texel_of(world, dst[plane])])?])
        });
        let shaders = shaders.collect::<Result<Vec<_>>>()?;
        let group = world.spawn((Group, Name::new(self.name.clone()))).id();
        for (plane, [first, second]) in shaders.into_iter().enumerate() {
            let name = |part| Name::new(format!("{}, plane {plane}, {part}", self.name));
            let texture = Texture::relative(temporary, dst[plane], 1.0).transient();
            let middle = world.spawn((texture, name("temporary"), ChildOf(group))).id();
            for (part, shader, from, to) in
                [("first", first, src[plane], middle), ("second", second, middle, dst[plane])]
            {
                let pass = dispatch(world, group, shader, [from], to);
                world.spawn((pass, params.clone(), name(part), PassOf(group)));
            }
        }
        Ok(group)
    }

    fn check_filter(&self, inputs: &[impl AsRef<[Entity]>], dst: &[Entity]) -> Result<()> {
        let (name, count, planes) = (&self.name, inputs.len(), dst.len());
        if let Some(declared) = self.all_bindings().next() {
            return Err(fault!(Binding, "the filter `{name}` can't bind `{}`", declared.name)
                .help("use parameters or more inputs, or `build` a shader and dispatch it"));
        }
        if !(1..=MAX_INPUTS).contains(&count) {
            return Err(fault!(
                Limit,
                "the filter `{name}` has {count} inputs, not 1 to {MAX_INPUTS}"
            ));
        }
        match inputs.iter().map(|it| it.as_ref().len()).enumerate().find(|(_, it)| *it != planes) {
            Some((index, len)) => Err(fault!(
                Size,
                "the filter `{name}` has {planes} planes in its output, but {len} in input {index}"
            )),
            None if planes == 0 => Err(fault!(Size, "the filter `{name}` has no planes")),
            None => Ok(()),
        }
    }

    /// The shader of one pass over one plane.
    fn stage(&self, body: &str, plane: usize, inputs: usize, texels: [Texel; 2]) -> Result<Shader> {
        let [from, to] = texels;
        let (prelude, pixel, main) = match self.dialect {
            Dialect::Wgsl => (
                wgsl::filter_prelude(plane, inputs, from),
                wgsl::filter_pixel(body, to),
                wgsl::FILTER_BODY,
            ),
            Dialect::Glsl => (
                glsl::filter_prelude(plane, inputs, from),
                glsl::filter_pixel(body, to),
                glsl::FILTER_BODY,
            ),
        };
        // A storage texture takes the format of what is bound to it.
        let [from, to] = texels.map(|texel| match texel {
            Texel::Float => TextureFormat::Rgba32Float,
            Texel::Signed => TextureFormat::Rgba32Sint,
            Texel::Unsigned => TextureFormat::Rgba32Uint,
        });
        let sources = (0..inputs).map(|index| Binding::texture(format!("src{index}"), from));
        ShaderBuilder { sets: Vec::new(), helpers: prelude, body: String::new(), ..self.clone() }
            .bind_group(sources.chain([Binding::storage_texture("dst", to)]))
            .helpers(&self.helpers)
            .helpers(pixel)
            .body(main)
            .build()
    }
}

fn dispatch(
    world: &mut World,
    group: Entity,
    shader: Shader,
    sources: impl IntoIterator<Item = Entity>,
    dst: Entity,
) -> Dispatch {
    let pass = Dispatch::new(world.spawn((shader, ChildOf(group))).id());
    let pass =
        (0..).zip(sources).fold(pass, |pass, (index, it)| pass.bind(format!("src{index}"), it));
    pass.overwrite("dst", dst).thread_per("dst")
}

fn texel_of(world: &World, plane: Entity) -> Texel {
    std::iter::successors(Some(plane), |&entity| Some(world.get::<View>(entity)?.entity))
        .take(crate::components::MAX_DEPTH + 1)
        .find_map(|entity| world.get::<Texture>(entity))
        .map_or(Texel::Float, |texture| Texel::of(texture.format()))
}
