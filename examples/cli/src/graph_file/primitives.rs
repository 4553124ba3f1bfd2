//! The ops of the parallel primitives.

use super::document::{Item, flag};
use super::ops::{Builder, Op, fields};
use super::{Kind, Loader};
use crate::data::Element;
use anyhow::Result;
use heddle::{Buffer, Entity, View};
use heddle_passes::{Compact, Histogram, Reduce, Reduction, Scalar, Scan, Sort};

pub(super) const OPS: [(&str, Op); 5] = [
    ("reduce", reduce),
    ("scan", scan),
    ("sort", sort),
    ("compact", compact),
    ("histogram", histogram),
];

fn reduce(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let [src, dst, count, segments] = bind.fields(["src", "dst", "count", "segments"])?;
    let [ty, with] = fields(params, ["type", "with"])?;
    let view = |field, key| loader.view(bind.require(field, key)?);
    let reductions = [("sum", Reduction::Sum), ("min", Reduction::Min), ("max", Reduction::Max)];
    let reduce = Reduce::new(scalar(ty)?, view(src, "src")?, view(dst, "dst")?)
        .set(with, |it| it.choice(&reductions), Reduce::reduction)?
        .set(count, |it| loader.view(it), Reduce::count)?
        .set(segments, |it| loader.view(it), Reduce::segments)?;
    Ok(loader.spawn_pass(reduce))
}

fn scan(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let [src, dst, count, segments] = bind.fields(["src", "dst", "count", "segments"])?;
    let [ty, inclusive] = fields(params, ["type", "inclusive"])?;
    let view = |field, key| loader.view(bind.require(field, key)?);
    let new: fn(Scalar, View, View) -> Scan =
        if flag(inclusive)? { Scan::inclusive } else { Scan::exclusive };
    let scan = new(scalar(ty)?, view(src, "src")?, view(dst, "dst")?);
    let scan = scan.set(count, |it| loader.view(it), Scan::count)?.set(
        segments,
        |it| loader.view(it),
        Scan::segments,
    )?;
    check_covers(loader, dst, src)?;
    Ok(loader.spawn_pass(scan))
}

fn sort(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let [keys, values, count, segments] = bind.fields(["keys", "values", "count", "segments"])?;
    let [ty] = fields(params, ["type"])?;
    let scalar = key(ty)?;
    let sort = Sort::new(scalar, loader.view(bind.require(keys, "keys")?)?)
        .set(values, |it| loader.view(it), Sort::values)?
        .set(count, |it| loader.view(it), Sort::count)?
        .set(segments, |it| loader.view(it), Sort::segments)?;
    if matches!(scalar, Scalar::U32 | Scalar::I32 | Scalar::F32) {
        check_covers(loader, values, keys)?;
    }
    Ok(loader.spawn_pass(sort))
}

fn compact(loader: &mut Loader, pass: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let [src, flags, dst, kept, arguments, count] =
        bind.fields(["src", "flags", "dst", "kept", "arguments", "count"])?;
    let [threads, truncate] = fields(params, ["threads_per_group", "truncate"])?;
    let view = |field, key| loader.view(bind.require(field, key)?);
    let compact = match src {
        Some(src) => Compact::new(loader.view(src)?, view(flags, "flags")?, view(dst, "dst")?),
        None => Compact::indices(view(flags, "flags")?, view(dst, "dst")?),
    };
    let mut compact = compact.set(kept, |it| loader.view(it), Compact::kept)?.set(
        count,
        |it| loader.view(it),
        Compact::count,
    )?;
    if arguments.or(threads).is_some() {
        let threads = params.unwrap_or(pass).require(threads, "threads_per_group")?.integer()?;
        compact = compact.arguments(view(arguments, "arguments")?, threads);
    }
    check_flags(loader, flags, src)?;
    Ok(loader.spawn_pass(compact.truncate(flag(truncate)?)))
}

/// The pass shares its source's bytes among the flags, which must not join an array's numbers or split them.
fn check_flags(loader: &mut Loader, flags: Option<Item>, src: Option<Item>) -> Result<()> {
    let Some((flags, src)) = flags.zip(src.filter(|it| it.value.is_str())) else { return Ok(()) };
    let count = bytes_of(loader, flags).unwrap_or(0) / 4;
    let Kind::Buffer(data) = &loader.resources[src.text()?].kind else { return Ok(()) };
    let has_rows = |shape: &[u64]| {
        (0..=shape.len()).any(|axes| count == shape[..axes].iter().product::<u64>())
    };
    match data.shape().filter(|shape| !has_rows(shape)) {
        Some(shape) => Err(flags.error(format_args!(
            "there are {count} flags, and `src` is an array of shape {shape:?}; give one for each number or row"
        ))),
        None => Ok(()),
    }
}

fn histogram(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let [src, dst, count] = bind.fields(["src", "dst", "count"])?;
    let [ty, start, width] = fields(params, ["type", "start", "width"])?;
    let view = |field, key| loader.view(bind.require(field, key)?);
    let histogram = Histogram::new(scalar(ty)?, view(src, "src")?, view(dst, "dst")?)
        .bins(start.map_or(Ok(0.0), Item::real)?, width.map_or(Ok(1.0), Item::real)?)
        .set(count, |it| loader.view(it), Histogram::count)?;
    Ok(loader.spawn_pass(histogram))
}

/// The last three are only for sorts.
const SCALARS: [(&str, Scalar); 6] = [
    ("u32", Scalar::U32),
    ("i32", Scalar::I32),
    ("f32", Scalar::F32),
    ("u64", Scalar::U64),
    ("i64", Scalar::I64),
    ("f64", Scalar::F64),
];

fn scalar(ty: Option<Item>) -> Result<Scalar> {
    ty.map_or(Ok(Scalar::U32), |ty| ty.choice(&SCALARS[..3]))
}

fn key(ty: Option<Item>) -> Result<Scalar> {
    ty.map_or(Ok(Scalar::U32), |ty| ty.choice(&SCALARS))
}

/// The types of number that an op can read or write through a binding. None if it doesn't mind.
pub(super) fn elements(pass: Item, binding: &str) -> Option<&'static [Element]> {
    const U32: Element = Element::Unsigned(4);
    const I32: Element = Element::Signed(4);
    const F32: Element = Element::Float(4);
    let op = pass.member("op")?.text().ok()?;
    Some(match (op, binding) {
        ("reduce" | "scan", "src" | "dst") | ("sort", "keys") | ("histogram", "src") => {
            match key(pass.member("params").and_then(|params| params.member("type"))).ok()? {
                Scalar::I32 => &[I32],
                Scalar::F32 => &[F32],
                Scalar::U64 => &[Element::Unsigned(8)],
                Scalar::I64 => &[Element::Signed(8)],
                Scalar::F64 => &[Element::Float(8)],
                _ => &[U32],
            }
        }
        ("auto_exposure", "dst") | ("tone_map", "exposure") => &[F32],
        ("compact", "dst") if pass.member("bind")?.member("src").is_none() => &[U32],
        ("compact", "src" | "dst") => return None,
        ("compact", "flags") => &[U32, I32],
        ("sort", "values") => &[U32, I32, F32],
        _ => OPS.iter().any(|(name, _)| *name == op).then_some(&[U32])?,
    })
}

/// The pass would refuse this too, but without the binding's line.
fn check_covers(loader: &mut Loader, follower: Option<Item>, leader: Option<Item>) -> Result<()> {
    let Some((follower, leader)) = follower.zip(leader) else { return Ok(()) };
    match (bytes_of(loader, follower), bytes_of(loader, leader)) {
        (Some(has), Some(needs)) if has < needs => Err(follower.error(format_args!(
            "`{}` has {has} bytes, and needs as many as `{}`, which has {needs}",
            follower.key, leader.key
        ))),
        _ => Ok(()),
    }
}

fn bytes_of(loader: &mut Loader, binding: Item) -> Option<u64> {
    let number = |key| binding.member(key)?.integer::<u64>().ok();
    let name = binding.resource_name().ok()?;
    let whole = loader.engine.world().get::<Buffer>(loader.resources.get(name)?.entity)?.bytes();
    number("bytes").or(whole.checked_sub(number("offset").unwrap_or(0)))
}
