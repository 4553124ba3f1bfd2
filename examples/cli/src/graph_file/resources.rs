//! Buffers and samplers, and what all resources have in common.

use super::document::{Item, flag};
use super::element_types::{self, ElementTypes};
use super::{Kind, Loader, Resource};
use crate::data::BufferData;
use anyhow::{Context, Result, ensure};
use heddle::bevy_ecs::bundle::Bundle;
use heddle::{Buffer, Clear, Entity, Name, PassOf, Sampler, wgpu::AddressMode};
use std::path::Path;

#[derive(Clone, Copy, PartialEq)]
pub enum Lifetime {
    Transient,
    Zeroed,
    Persistent,
    /// Persistent, so that it can be saved, but cleared by a pass at the start of each frame.
    Cleared,
    History,
}

/// Gives a `Buffer` or a `Texture` a [`Lifetime`].
macro_rules! living {
    ($resource:expr, $lifetime:expr) => {
        match $lifetime {
            Lifetime::Transient => $resource.transient(),
            Lifetime::Zeroed => $resource.transient_zeroed(),
            Lifetime::Persistent | Lifetime::Cleared => $resource,
            Lifetime::History => $resource.history(),
        }
    };
}
pub(super) use living;

impl Loader<'_> {
    pub(super) fn buffer(&mut self, item: Item, types: &ElementTypes) -> Result<()> {
        let [bytes, element, persistent, zeroed, history] =
            item.fields(["bytes", "type", "persistent", "zeroed", "history"])?;
        let lifetime = self.lifetime(item, [persistent, zeroed, history])?;
        let mut data = BufferData::default();
        data.declared = element.map(element_types::named).transpose()?;
        data.bound = types.saved_as(item.key);
        self.check_outputs(item, BufferData::check_output)?;

        let name = item.key;
        let declared = bytes.map(Item::integer::<u64>).transpose()?;
        let (limits, place) = (self.limits, bytes.unwrap_or(item).place());
        let check_size = |given: u64, source: &str| {
            let wanted = declared.unwrap_or(given);
            ensure!(
                wanted == given,
                "{place}: `{name}` has {wanted} bytes, and {source} gives {given}"
            );
            limits.check_buffer(given, types.is_bound_whole(name))
        };
        let buffer = match (self.videos.format_of(name), self.inputs.remove(name)) {
            (Some(format), _) => {
                check_size(format.frame_bytes(), &format!("a frame of {format}"))
                    .with_context(|| format!("can't load `{name}`"))?;
                Buffer::new(format.frame_bytes())
            }
            (None, Some(file)) => {
                let path = file.path.display().to_string();
                let contents = data.load(file, &types.uses(name), |len| check_size(len, &path));
                Buffer::from_slice(
                    &contents.with_context(|| format!("can't load `{name}` from {path}"))?,
                )
            }
            (None, None) => {
                let lacking =
                    || item.error(format_args!("`{name}` needs `bytes`, or --in {name}=FILE"));
                Buffer::new(declared.ok_or_else(lacking)?)
            }
        };
        self.add(item, name, living!(buffer, lifetime), Kind::Buffer(data), lifetime).map(drop)
    }

    pub(super) fn sampler(&mut self, item: Item) -> Result<()> {
        let [filter, address] = item.fields(["filter", "address"])?;
        let filters = [("linear", Sampler::linear()), ("nearest", Sampler::nearest())];
        let modes = [
            ("clamp-to-edge", AddressMode::ClampToEdge),
            ("repeat", AddressMode::Repeat),
            ("mirror-repeat", AddressMode::MirrorRepeat),
        ];
        let sampler = filter.map_or(Ok(Sampler::linear()), |it| it.choice(&filters))?;
        let sampler =
            sampler.address(address.map_or(Ok(AddressMode::ClampToEdge), |it| it.choice(&modes))?);
        self.add(item, item.key, sampler, Kind::Sampler, Lifetime::Persistent).map(drop)
    }

    pub(super) fn lifetime(
        &self,
        item: Item,
        [persistent, zeroed, history]: [Option<Item>; 3],
    ) -> Result<Lifetime> {
        let is_input =
            self.inputs.contains_key(item.key) || self.videos.format_of(item.key).is_some();
        let lasts = flag(persistent)?
            || is_input
            || self.outputs.iter().any(|output| output.name == item.key);
        Ok(match (flag(zeroed)?, flag(history)?, lasts) {
            (true, history, _) if history || is_input => {
                let message =
                    "is zeroed in each frame, so it can't have history or be loaded with --in";
                return Err(item.error(format_args!("`{}` {message}", item.key)));
            }
            (_, true, _) => Lifetime::History,
            (true, _, true) => Lifetime::Cleared,
            (true, _, false) => Lifetime::Zeroed,
            (false, _, true) => Lifetime::Persistent,
            (false, _, false) => Lifetime::Transient,
        })
    }

    /// Finds out before anything runs that a resource can't be saved as asked.
    pub(super) fn check_outputs(
        &self,
        item: Item,
        check: impl Fn(&Path) -> Result<()>,
    ) -> Result<()> {
        let files = self.outputs.iter().filter(|output| !crate::video::is_named(&output.path));
        files.filter(|output| output.name == item.key).try_for_each(|output| {
            check(&output.path)
                .with_context(|| format!("can't save `{}` as {}", item.key, output.path.display()))
        })
    }

    pub(super) fn add(
        &mut self,
        item: Item,
        name: &str,
        component: impl Bundle,
        kind: Kind,
        lifetime: Lifetime,
    ) -> Result<Entity> {
        let entity = self.engine.spawn((component, Name::new(name.to_owned())));
        if self.resources.insert(name.to_owned(), Resource { entity, kind }).is_some()
            || self.frames.contains_key(name)
        {
            return Err(item.error(format_args!("two resources are called `{name}`")));
        }
        if lifetime == Lifetime::Cleared {
            self.engine.spawn((
                Clear::new(entity),
                Name::new(format!("zero {name}")),
                PassOf(self.graph),
            ));
            self.implied_passes += 1;
        }
        Ok(entity)
    }
}
