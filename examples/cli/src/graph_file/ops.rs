//! The table of passes that need no shader.

use super::document::{Item, members_of};
use super::{Loader, expr, filters, images, primitives};
use anyhow::Result;
use heddle::{Clear, CopyPass, Entity, Swap};

/// Spawns a pass from its table, its `bind` and its `params`.
pub(super) type Op = fn(&mut Loader, Item, Item, Option<Item>) -> Result<Entity>;

pub(super) fn all() -> Vec<(&'static str, Op)> {
    let own = [("copy", copy as Op), ("clear", clear), ("swap", swap), ("expr", expr::expr)];
    [&own[..], &primitives::OPS, &images::OPS, &filters::OPS].concat()
}

fn copy(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    refuse("copy", members_of(params)?)?;
    let [src, dst] = bind.fields(["src", "dst"])?;
    let view = |field, key| loader.view(bind.require(field, key)?);
    let copy = CopyPass::new(view(src, "src")?, view(dst, "dst")?);
    Ok(loader.spawn_pass(copy))
}

fn clear(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    refuse("clear", members_of(params)?)?;
    let [dst] = bind.fields(["dst"])?;
    let clear = Clear::new(loader.view(bind.require(dst, "dst")?)?);
    Ok(loader.spawn_pass(clear))
}

fn swap(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    refuse("swap", members_of(params)?)?;
    let [first, second] = bind.fields(["first", "second"])?;
    let whole = |field, key| loader.resource(bind.require(field, key)?, "resource", |_| true);
    let swap = Swap::new(whole(first, "first")?, whole(second, "second")?);
    Ok(loader.spawn_pass(swap))
}

pub(super) fn refuse<'a>(op: &str, extras: impl IntoIterator<Item = Item<'a>>) -> Result<()> {
    let refusal = |extra: Item| extra.error(format_args!("the op `{op}` takes no `{}`", extra.key));
    extras.into_iter().next().map(refusal).map_or(Ok(()), Err)
}

pub(super) fn fields<'a, const N: usize>(
    params: Option<Item<'a>>,
    keys: [&str; N],
) -> Result<[Option<Item<'a>>; N]> {
    params.map_or(Ok([None; N]), |params| params.fields(keys))
}

pub(super) trait Builder: Sized {
    /// Applies a setting, if the file gives it.
    fn set<'a, T>(
        self,
        field: Option<Item<'a>>,
        read: impl FnOnce(Item<'a>) -> Result<T>,
        apply: impl FnOnce(Self, T) -> Self,
    ) -> Result<Self> {
        Ok(match field {
            Some(field) => apply(self, read(field)?),
            None => self,
        })
    }
}

impl<P> Builder for P {}
