//! Passes, and the views that they bind.

use super::document::{Item, flag, members_of, unknown};
use super::specialization::specialized;
use super::{Kind, Loader, Position, Resource, ops};
use anyhow::Result;
use heddle::bevy_ecs::bundle::Bundle;
use heddle::{Dispatch, Entity, Name, Number, Params, PassOf, View};
use toml::de::DeValue;

impl Loader<'_> {
    pub(super) fn pass(&mut self, number: usize, item: Item) -> Result<(Entity, Position)> {
        let [
            name,
            once,
            optional,
            bind,
            params,
            planes,
            op,
            shader,
            entry,
            arguments,
            constants,
            workgroup_size,
            shared,
            subgroup_size,
            sizes @ ..,
        ] = item.fields([
            "name",
            "once",
            "optional",
            "bind",
            "params",
            "planes",
            "op",
            "shader",
            "entry",
            "arguments",
            "constants",
            "workgroup_size",
            "shared",
            "subgroup_size",
            "threads",
            "groups",
            "indirect",
            "indirect_threads",
        ])?;
        let unnamed = || Ok(format!("{} #{number}", op.or(shader).map_or(Ok(""), Item::text)?));
        self.pass_name = name.map_or_else(unnamed, |name| name.text().map(str::to_owned))?;
        let special = [constants, workgroup_size, shared, subgroup_size];
        let entity = match (op, shader) {
            (None, Some(_)) if let Some(planes) = planes => {
                return Err(planes.error("only an op takes `planes`"));
            }
            (None, Some(shader)) => {
                let dispatch = self.dispatch(shader, entry, bind, arguments)?;
                let dispatch = self.sized(specialized(dispatch, special)?, item, sizes)?;
                self.spawn_pass((dispatch, parameters(params)?))
            }
            (Some(op), None) => {
                let spawn = op.choice(&ops::all())?;
                ops::refuse(
                    op.text()?,
                    sizes.into_iter().chain([entry, arguments]).chain(special).flatten(),
                )?;
                self.op((op.text()?, spawn), [item, item.require(bind, "bind")?], params, planes)?
            }
            _ => return Err(item.error("a pass needs either `shader` or `op`")),
        };
        let is_optional = self.set_flags(entity, once, optional)?;
        let bindings =
            members_of(bind)?.iter().map(|binding| (binding.key.to_owned(), binding.at)).collect();
        let params = params.map(|params| params.at);
        let is_expression = op.is_some_and(|it| it.value.as_str() == Some("expr"));
        Ok((entity, Position { pass: item.at, params, bindings, is_optional, is_expression }))
    }

    /// An op's members take their names from the one that it is spawned with.
    pub(super) fn spawn_pass(&mut self, pass: impl Bundle) -> Entity {
        self.engine.spawn((pass, Name::new(self.pass_name.clone()), PassOf(self.graph)))
    }

    fn dispatch(
        &self,
        shader: Item,
        entry: Option<Item>,
        bind: Option<Item>,
        arguments: Option<Item>,
    ) -> Result<Dispatch> {
        let name = shader.text()?;
        let missing = || shader.error(unknown("shader", name, self.shaders.keys().copied()));
        let mut dispatch = Dispatch::new(*self.shaders.get(name).ok_or_else(missing)?);
        if let Some(entry) = entry {
            dispatch = dispatch.entry(entry.text()?.to_owned());
        }
        let views = |list: Item| -> Result<Vec<_>> {
            list.elements()?.into_iter().map(|element| self.view(element)).collect()
        };
        for (position, view) in arguments.map_or(Ok(Vec::new()), views)?.into_iter().enumerate() {
            dispatch = dispatch.argument(position, view);
        }
        let bind_one = |dispatch: Dispatch, binding: Item| {
            if binding.value.is_array() {
                return Ok(dispatch.bind_array(binding.key, views(binding)?));
            }
            Ok(dispatch.bind(binding.key.to_owned(), self.view(binding)?))
        };
        members_of(bind)?.into_iter().try_fold(dispatch, bind_one)
    }

    fn sized(&self, dispatch: Dispatch, pass: Item, sizes: [Option<Item>; 4]) -> Result<Dispatch> {
        Ok(match sizes {
            [Some(threads), None, None, None] if threads.value.is_table() => {
                let [per] = threads.fields(["per"])?;
                dispatch.thread_per(threads.require(per, "per")?.text()?.to_owned())
            }
            [Some(threads), None, None, None] => dispatch.threads_xyz(threads.counts()?),
            [None, Some(groups), None, None] => dispatch.groups(groups.counts()?),
            [None, None, Some(counts), None] => dispatch.indirect(self.view(counts)?),
            [None, None, None, Some(count)] => dispatch.indirect_threads(self.view(count)?),
            _ => return Err(pass.error("a shader's pass needs one of `threads`, `groups`, `indirect` and `indirect_threads`")),
        })
    }

    pub(super) fn view(&self, item: Item) -> Result<View> {
        if item.value.is_str() {
            return self.resource(item, "resource", |_| true).map(View::of);
        }
        let members = item.members().map_err(|_| item.expected("a resource's name, or a table"))?;
        let is_texture =
            members.iter().any(|member| ["texture", "mip", "layer"].contains(&member.key));
        let (view, previous) = if is_texture {
            let [texture, mip, layer, previous] =
                item.fields(["texture", "mip", "layer", "previous"])?;
            let view = self
                .resource(item.require(texture, "texture")?, "texture", |it| {
                    matches!(it, Kind::Texture { .. })
                })
                .map(View::of)?;
            let view = mip.map(Item::integer).transpose()?.map_or(view, |mip| view.mip(mip));
            (
                layer.map(Item::integer).transpose()?.map_or(view, |layer| view.layer(layer)),
                previous,
            )
        } else {
            let [buffer, offset, bytes, previous, _] =
                item.fields(["buffer", "offset", "bytes", "previous", "texture"])?;
            let view = self
                .resource(item.require(buffer, "buffer")?, "buffer", |it| {
                    matches!(it, Kind::Buffer(_))
                })
                .map(View::of)?;
            let offset: u64 = offset.map_or(Ok(0), Item::integer)?;
            let bytes = bytes.map(Item::integer::<u64>).transpose()?;
            (
                bytes.map_or(view.bytes(offset..), |bytes| view.bytes(offset..offset + bytes)),
                previous,
            )
        };
        Ok(if flag(previous)? { view.previous() } else { view })
    }

    /// A frame's name stands for the plane that an op is being loaded for.
    pub(super) fn named(&self, name: &str) -> Option<&Resource> {
        match self.plane.as_ref().filter(|_| self.frames.contains_key(name)) {
            Some(plane) => self.resources.get(&format!("{name}.{}", plane.index)),
            None => self.resources.get(name),
        }
    }

    pub(super) fn resource(
        &self,
        item: Item,
        what: &str,
        suits: fn(&Kind) -> bool,
    ) -> Result<Entity> {
        let name = item.text()?;
        if self.plane.is_none() && self.frames.contains_key(name) {
            return Err(item.error(format_args!(
                "`{name}` is a frame; bind one of its planes, such as `{name}.0`"
            )));
        }
        let suitable = self
            .resources
            .iter()
            .filter(|(_, resource)| suits(&resource.kind))
            .map(|(name, _)| name);
        let suitable = suitable.chain(self.frames.keys()).map(String::as_str);
        let found = self.named(name).filter(|resource| suits(&resource.kind));
        Ok(found.ok_or_else(|| item.error(unknown(what, name, suitable)))?.entity)
    }
}

fn parameters(table: Option<Item>) -> Result<Params> {
    members_of(table)?.into_iter().try_fold(Params::new(), |params, field| {
        let mut numbers = Vec::new();
        flatten(field, &mut numbers)?;
        Ok(params.with(field.key, &numbers[..]))
    })
}

fn flatten(item: Item, numbers: &mut Vec<Number>) -> Result<()> {
    let number = match item.value {
        DeValue::Array(_) => {
            return item.elements()?.into_iter().try_for_each(|element| flatten(element, numbers));
        }
        &DeValue::Boolean(flag) => Number::Unsigned(flag.into()),
        DeValue::Float(_) => Number::Double(item.real()?),
        DeValue::Integer(_) => {
            let whole: i64 = item.integer()?;
            let (unsigned, signed) = (whole.try_into(), whole.try_into());
            // One that fits neither can still suit a float.
            let number = unsigned.map(Number::Unsigned).or(signed.map(Number::Signed));
            number.unwrap_or(Number::Double(whole as f64))
        }
        _ => return Err(item.expected("a number, or an array of numbers")),
    };
    numbers.push(number);
    Ok(())
}
