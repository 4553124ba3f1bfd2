//! Textures, whose sizes may come from files or from each other.

use super::document::{Item, flag, unknown};
use super::resources::{Lifetime, living};
use super::{Kind, Loader, Resource};
use crate::data::{TexelFormat, TextureData, TextureFile};
use anyhow::{Context, Result};
use heddle::{Texture, wgpu::TextureFormat};
use std::collections::HashMap;

impl Loader<'_> {
    pub(super) fn textures(&mut self, all: &[Item]) -> Result<()> {
        let mut waiting: HashMap<_, _> = all.iter().map(|&item| (item.key, item)).collect();
        for first in all {
            // The size of each rests on the next.
            let mut chain = Vec::from_iter(waiting.remove(first.key));
            while let Some(base) = chain.last().and_then(|it| it.member("size")?.member("of")) {
                let name = base.text()?;
                match waiting.remove(name) {
                    Some(item) => chain.push(item),
                    None if self.resources.contains_key(name) || self.frames.contains_key(name) => {
                        break;
                    }
                    None if chain.iter().any(|item| item.key == name) => {
                        let circle = format!("the size of `{name}` rests on a circle of sizes");
                        return Err(base.error(circle));
                    }
                    None => {
                        let names = all.iter().map(|item| item.key);
                        return Err(base.error(unknown("texture", name, names)));
                    }
                }
            }
            chain.into_iter().rev().try_for_each(|item| self.texture(item))?;
        }
        Ok(())
    }

    fn texture(&mut self, item: Item) -> Result<()> {
        let [format, size, layers, mips, persistent, zeroed, history] =
            item.fields(["format", "size", "layers", "mips", "persistent", "zeroed", "history"])?;
        let lifetime = self.lifetime(item, [persistent, zeroed, history])?;
        let format = item.require(format, "format")?;
        let (name, format) = (format.text()?, parse_format(format)?);
        let is_volume =
            size.is_some_and(|size| size.value.as_array().is_some_and(|sides| sides.len() == 3));
        if let Some(layers) = layers.filter(|_| is_volume) {
            return Err(layers.error("a 3D texture has no layers"));
        }
        let (layers, is_stack) =
            (layers.map(Item::integer).transpose()?, is_volume || layers.is_some());
        let declared = size.map(|size| self.size(size)).transpose()?;
        let declared =
            declared.map(|[width, height, depth]| [width, height, layers.unwrap_or(depth)]);
        self.check_outputs(item, |path| {
            TexelFormat::named(name).and(TextureData::check_output(path, is_stack))
        })?;

        let (video, mut profiles) = (self.videos.format_of(item.key), Vec::new());
        let (size, contents) = match (self.inputs.remove(item.key), declared) {
            _ if let Some(format) = video => {
                let size = declared.unwrap_or([format.size[0], format.size[1], 1]);
                if size[..2] != format.size {
                    let (name, size) = (item.key, &size[..2]);
                    return Err(
                        item.error(format_args!("`{name}` is {size:?}, and its video is {format}"))
                    );
                }
                (self.limits.check_texture(size, is_volume, 1))
                    .with_context(|| format!("can't load `{}`", item.key))?;
                (size, None)
            }
            (None, None) => {
                return Err(
                    item.error(format_args!("`{0}` needs `size`, or --in {0}=FILE", item.key))
                );
            }
            (None, Some(size)) => (size, None),
            (Some(file), _) => {
                let path = file.path.display().to_string();
                let unloadable = || format!("can't load `{}` from {path}", item.key);
                let texel = TexelFormat::named(name).with_context(unloadable)?;
                let file = TextureFile::open(file, is_stack).with_context(unloadable)?;
                let size = file.size;
                let wanted = declared.unwrap_or([size[0], size[1], layers.unwrap_or(1)]);
                if wanted != size {
                    return Err(item.error(format_args!(
                        "`{}` is {wanted:?}, and {path} is {size:?}",
                        item.key
                    )));
                }
                profiles.extend(file.profile());
                let fits = self.limits.check_texture(size, is_volume, texel.bytes() as u64);
                (size, Some(fits.and_then(|()| file.read(texel)).with_context(unloadable)?))
            }
        };
        let texture =
            Texture::new(format, size[0], size[1]).mips(mips.map_or(Ok(1), Item::integer)?);
        let texture = if is_volume { texture.depth(size[2]) } else { texture.layers(size[2]) };
        let texture = contents.iter().fold(texture, |texture, bytes| texture.with_contents(bytes));
        self.add(
            item,
            item.key,
            living!(texture, lifetime),
            Kind::Texture { format: name.to_owned(), size, is_stack, profiles },
            lifetime,
        )
        .map(drop)
    }

    fn size(&self, item: Item) -> Result<[u32; 3]> {
        if !item.value.is_table() {
            let is_plain = item.value.as_array().is_some_and(|sides| sides.len() > 1);
            return if is_plain {
                item.counts()
            } else {
                Err(item.expected("[width, height], or { of = NAME, scale = S }"))
            };
        }
        let [of, scale, round_up] = item.fields(["of", "scale", "round_up"])?;
        let base = item.require(of, "of")?.text()?;
        let Some(Resource { kind: Kind::Texture { size, .. }, .. }) =
            self.resources.get(base).or_else(|| self.resources.get(&format!("{base}.0")))
        else {
            return Err(item.expected("that of a texture"));
        };
        let factor = scale.map_or(Ok(1.0), Item::real)?;
        if let Some(scale) = scale.filter(|_| factor.is_nan() || factor <= 0.0) {
            return Err(scale.expected("above zero"));
        }
        // The nudges keep 0.29 of 100 from rounding down to 28, and 0.07 of it up to 8.
        let round: fn(f64) -> f64 =
            if flag(round_up)? { |it| (it - 1e-6).ceil() } else { |it| (it + 1e-6).floor() };
        let scaled = |side: u32| (round(f64::from(side) * factor) as u32).max(side.min(1));
        Ok([scaled(size[0]), scaled(size[1]), 1])
    }
}

fn parse_format(item: Item) -> Result<TextureFormat> {
    let parse = |name: &str| serde_json::from_value::<TextureFormat>(name.into()).ok();
    let name = item.text()?;
    parse(name).ok_or_else(|| {
        let starts = ["r", "rg", "rgba", "bgra"]
            .into_iter()
            .flat_map(|it| [8, 16, 32].map(|bits| format!("{it}{bits}")));
        let ends = ["unorm", "unorm-srgb", "snorm", "uint", "sint", "float"];
        let names: Vec<_> =
            starts.flat_map(|start| ends.map(|end| format!("{start}{end}"))).collect();
        let known = names.iter().map(String::as_str).filter(|name| parse(name).is_some());
        item.error(unknown("format", name, known))
    })
}
