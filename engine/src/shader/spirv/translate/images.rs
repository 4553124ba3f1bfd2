//! Sampling, reading, writing and measuring images.

use super::builder::Id;
use super::resources::Resource;
use super::{Translator, Value, index::id};
use crate::Result;
use naga::{BinaryOperator, Expression, ImageClass, ImageDimension, ImageQuery, MathFunction};
use naga::{SampleLevel, Scalar, Statement, StorageAccess, SwizzleComponent, TypeInner};
use rspirv::dr::{Instruction, Operand};
use spirv::{Decoration, ImageOperands, Op, Word};

/// An image that an instruction uses.
struct Image {
    handle: Id,
    /// How many coordinates it has, apart from the layer.
    axes: usize,
    is_layered: bool,
    class: ImageClass,
}

/// The optional operands of an instruction on an image.
#[derive(Default)]
struct Options {
    bias: Option<Word>,
    level: Option<Word>,
    gradients: Option<(Word, Word)>,
    offset: Option<Word>,
    sample: Option<Word>,
}

impl Translator<'_> {
    fn image(&mut self, resource: Resource, access: StorageAccess) -> Result<Image> {
        let slot = self.slot_of(resource);
        self.image_uses[slot].access |= access;
        let TypeInner::Image { dim, arrayed, class } = self.handle_type(slot, false) else {
            return Err(self.unsupported("a sampler and an image at one binding"));
        };
        let is_shared = self.spirv.has((resource.variable, None), Decoration::Coherent);
        if is_shared
            && access == StorageAccess::LOAD
            && self.image_uses[slot].access.contains(StorageAccess::STORE)
        {
            return Err(self.unsupported("a `coherent` image that it both reads and writes"));
        }
        let axes = match dim {
            ImageDimension::D1 => 1,
            ImageDimension::D2 => 2,
            ImageDimension::D3 | ImageDimension::Cube => 3,
        };
        Ok(Image { handle: self.handle(resource, false), axes, is_layered: arrayed, class })
    }

    fn options(&self, it: &Instruction) -> Result<Options> {
        let mask = it.operands.iter().position(|it| matches!(it, Operand::ImageOperands(_)));
        let (mut options, Some(mask)) = (Options::default(), mask) else {
            return Ok(Options::default());
        };
        let mut ids = (mask + 1..).map(|position| id(it, position));
        for flag in it.operands[mask].unwrap_image_operands() {
            match flag {
                ImageOperands::BIAS => options.bias = ids.next(),
                ImageOperands::LOD => options.level = ids.next(),
                ImageOperands::GRAD => options.gradients = ids.next().zip(ids.next()),
                ImageOperands::CONST_OFFSET | ImageOperands::OFFSET => options.offset = ids.next(),
                ImageOperands::SAMPLE => options.sample = ids.next(),
                _ => return Err(self.unsupported(format_args!("an image with {flag:?}"))),
            }
        }
        Ok(options)
    }

    fn optional(&mut self, word: Option<Word>) -> Result<Option<Id>> {
        word.map(|word| self.plain(word)).transpose()
    }

    /// A coordinate without its layer, and the component that follows it.
    fn split(&self, image: &Image, coordinate: Id) -> (Id, Option<Id>) {
        if self.ir.shape(coordinate).1 as usize == image.axes {
            return (coordinate, None);
        }
        let lanes = self.ir.lanes(coordinate);
        (self.ir.vector(&lanes[..image.axes]), lanes.get(image.axes).copied())
    }

    pub(super) fn image_operation(&mut self, it: &Instruction) -> Result<Id> {
        let (ir, name, resource) = (self.ir, it.class.opname, self.resource(id(it, 0))?);
        let query =
            |image: &Image, query| ir.add(Expression::ImageQuery { image: image.handle, query });
        let none = StorageAccess::empty();
        Ok(match it.class.opcode {
            Op::ImageQueryLevels => query(&self.image(resource, none)?, ImageQuery::NumLevels),
            Op::ImageQuerySamples => query(&self.image(resource, none)?, ImageQuery::NumSamples),
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let (image, level) = (self.image(resource, none)?, self.operands(it, 1)?.pop());
                let mut size = ir.lanes(query(&image, ImageQuery::Size { level }));
                size.extend(image.is_layered.then(|| query(&image, ImageQuery::NumLayers)));
                ir.vector(&size)
            }
            Op::ImageFetch | Op::ImageRead => {
                let (image, options) =
                    (self.image(resource, StorageAccess::LOAD)?, self.options(it)?);
                let at = self.plain(id(it, 1))?;
                let (mut coordinate, array_index) = self.split(&image, at);
                if let Some(offset) = self.optional(options.offset)? {
                    coordinate = ir.binary(BinaryOperator::Add, coordinate, offset);
                }
                let (sample, level) =
                    (self.optional(options.sample)?, self.optional(options.level)?);
                self.widen(ir.add(Expression::ImageLoad {
                    image: image.handle,
                    coordinate,
                    array_index,
                    sample,
                    level,
                }))
            }
            Op::ImageGather | Op::ImageDrefGather => self.sample(it, resource)?,
            _ if name.starts_with("ImageSample") && name.ends_with("Lod") => {
                self.sample(it, resource)?
            }
            _ => return Err(self.unsupported(format_args!("Op{name}"))),
        })
    }

    /// A texel of a depth image as the four components that GLSL gives it.
    fn widen(&self, texel: Id) -> Id {
        let number = |value| self.ir.number_like(texel, value);
        if self.ir.shape(texel).1 == 1 {
            self.ir.vector(&[texel, number(0), number(0), number(1)])
        } else {
            texel
        }
    }

    fn sample(&mut self, it: &Instruction, resource: Resource) -> Result<Id> {
        let (ir, spirv, name) = (self.ir, self.spirv, it.class.opname);
        let sampler =
            if let Value::Pair(_, sampler) = self.value(id(it, 0))? { sampler } else { resource };
        let compares = name.contains("Dref");
        for slot in [resource, sampler].map(|it| self.slot_of(it)) {
            self.image_uses[slot].compares |= compares;
        }
        let (image, options) = (self.image(resource, StorageAccess::LOAD)?, self.options(it)?);
        let at = self.plain(id(it, 1))?;
        let (mut coordinate, last) = self.split(&image, at);
        let mut depth_ref = self.optional(compares.then(|| id(it, 2)))?;
        if let Some(divisor) = last.filter(|_| name.contains("Proj")) {
            coordinate =
                ir.binary(BinaryOperator::Divide, coordinate, ir.splat(divisor, image.axes as u32));
            depth_ref = depth_ref.map(|depth| ir.binary(BinaryOperator::Divide, depth, divisor));
        }
        let nearest = |value| ir.convert(ir.math(MathFunction::Round, &[value]), Scalar::I32);
        let array_index = last.filter(|_| image.is_layered).map(nearest);
        let gather = match it.class.opcode {
            Op::ImageGather => spirv.integers.count(id(it, 2)).map(SwizzleComponent::from_index),
            opcode => (opcode == Op::ImageDrefGather).then_some(SwizzleComponent::X),
        };
        let level = match options {
            Options { level: Some(level), .. } if spirv.is_zero(level) => SampleLevel::Zero,
            Options { level: Some(level), .. } if image.class.is_depth() => {
                SampleLevel::Exact(nearest(self.plain(level)?))
            }
            Options { level: Some(level), .. } => SampleLevel::Exact(self.plain(level)?),
            Options { gradients: Some((x, y)), .. } if spirv.is_zero(x) && spirv.is_zero(y) => {
                SampleLevel::Zero
            }
            Options { gradients: Some((x, y)), .. } => {
                SampleLevel::Gradient { x: self.plain(x)?, y: self.plain(y)? }
            }
            Options { bias: Some(bias), .. } => SampleLevel::Bias(self.plain(bias)?),
            _ if gather.is_some() => SampleLevel::Zero,
            _ => SampleLevel::Auto,
        };
        let (offset, sampler) = (self.optional(options.offset)?, self.handle(sampler, true));
        let texel = ir.add(Expression::ImageSample {
            image: image.handle,
            sampler,
            gather,
            coordinate,
            array_index,
            offset,
            level,
            depth_ref,
            clamp_to_edge: false,
        });
        Ok(if compares { texel } else { self.widen(texel) })
    }

    pub(super) fn write_image(&mut self, it: &Instruction) -> Result<()> {
        let resource = self.resource(id(it, 0))?;
        let (image, _) = (self.image(resource, StorageAccess::STORE)?, self.options(it)?);
        let (at, value) = (self.plain(id(it, 1))?, self.plain(id(it, 2))?);
        let (coordinate, array_index) = self.split(&image, at);
        self.ir.push(Statement::ImageStore { image: image.handle, coordinate, array_index, value });
        Ok(())
    }

    pub(super) fn image_atomic(
        &mut self,
        resource: Resource,
        at: Id,
        fun: naga::AtomicFunction,
        value: Id,
    ) -> Result<()> {
        let image = self.image(resource, StorageAccess::all())?;
        let (coordinate, array_index) = self.split(&image, at);
        self.ir.push(Statement::ImageAtomic {
            image: image.handle,
            coordinate,
            array_index,
            fun,
            value,
        });
        Ok(())
    }
}
