//! The op of pixel expressions.

use super::document::{Item, members_of};
use super::ops::{Builder, fields};
use super::{Kind, Loader};
use crate::{data::Element, properties};
use anyhow::Result;
use heddle::{Entity, Texture};
use heddle_passes::{Boundary, Expr, Expression, Plane, Sample};

pub(super) fn expr(
    loader: &mut Loader,
    pass: Item,
    bind: Item,
    params: Option<Item>,
) -> Result<Entity> {
    let [src, dst] = bind.fields(["src", "dst"])?;
    let [text, boundary, given, size, bits] =
        fields(params, ["expression", "boundary", "properties", "size", "bits"])?;
    let text = params.unwrap_or(pass).require(text, "expression")?;
    let parse = |item: Item| item.text()?.parse::<Expression>().map_err(|error| item.error(error));
    let expressions = one_or_many(text)?.into_iter().map(parse).collect::<Result<Vec<_>>>()?;

    let own = match &loader.plane {
        Some(plane) => expressions
            .get(plane.index)
            .or(expressions.last())
            .map_or(&[][..], std::slice::from_ref),
        None => &expressions,
    };

    let mut plane_of = |binding| plane(loader, binding, size, bits);
    let inputs = src.map_or(Ok(Vec::new()), one_or_many)?;
    let planes = inputs.iter().map(|&input| plane_of(input)).collect::<Result<Vec<_>>>()?;
    let boundaries = [("clamp", Boundary::Clamp), ("mirror", Boundary::Mirror)];
    let mut expr = Expr::per_channel(own, planes, plane_of(bind.require(dst, "dst")?)?)
        .map_err(|error| text.error(error))?
        .set(boundary, |it| it.choice(&boundaries), Expr::boundary)?;
    let tables = given.map_or(Ok(Vec::new()), one_or_many)?;
    for (input, &table) in tables.iter().enumerate() {
        if input >= inputs.len() {
            return Err(table.error("`properties` has more tables than `src` has inputs"));
        }
        for property in members_of(Some(table))? {
            expr = expr.property(input, property.key, property.real()? as f32);
        }
    }
    for (expression, parsed) in one_or_many(text)?.into_iter().zip(&expressions) {
        for property in properties::required(parsed) {
            let given = members_of(tables.get(property.input).copied())?;
            let input = format!("`{}`", inputs[property.input].resource_name()?);
            (property.check(input, given.iter().map(|it| it.key), "`properties`"))
                .map_err(|error| expression.error(error))?;
        }
    }
    Ok(loader.spawn_pass(expr))
}

fn one_or_many(item: Item) -> Result<Vec<Item>> {
    if item.value.is_array() { item.elements() } else { Ok(vec![item]) }
}

fn plane(
    loader: &mut Loader,
    binding: Item,
    size: Option<Item>,
    bits: Option<Item>,
) -> Result<Plane> {
    let view = loader.view(binding)?;
    let name = binding.resource_name()?;
    let entity = loader.named(name).expect("it has a view").entity;
    let texture = loader.engine.world().get::<Texture>(entity).map(Texture::format);
    let (plane, has_16_bits) = match (&loader.named(name).expect("it has a view").kind, texture) {
        (Kind::Buffer(data), _) => {
            let lacks = |what| binding.error(format_args!("`{name}` is a buffer, so {what}"));
            let sample = match data.declared {
                Some(Element::Unsigned(1)) => Sample::U8,
                Some(Element::Unsigned(2)) => Sample::U16,
                Some(Element::Unsigned(4)) => Sample::U32,
                Some(Element::Float(2)) => Sample::F16,
                Some(Element::Float(4)) => Sample::F32,
                _ => return Err(lacks("it needs a `type` of u8, u16, u32, f16 or f32")),
            };
            let size = size.ok_or_else(|| lacks("the pass needs a `size` in its `params`"))?;
            let [width, height, 1] = size.counts()? else {
                return Err(size.expected("[width, height]"));
            };
            (Plane::buffer(view, sample, [width, height]), sample == Sample::U16)
        }
        (Kind::Texture { format, .. }, Some(texture)) => {
            (Plane::texture(view, texture), format.contains("16u"))
        }
        _ => return Err(binding.expected("a buffer or a texture")),
    };
    if let Some(frame) = loader.frame_with(entity) {
        return Ok(plane.stretched_bits(frame.header.format.bits));
    }
    plane.set(bits.filter(|_| has_16_bits), Item::integer, Plane::bits)
}
