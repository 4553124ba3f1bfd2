//! What enters and leaves a foreign vertex or fragment shader, and fitting it beside another stage.

use super::evaluate::Values;
use super::pointers::{member_decoration, member_name, push_constant_blocks};
use super::{Specialized, constants, decoration, definition, ids, name, number};
use crate::Result;
use crate::error::fault;
use crate::shader::boundary::{Boundary, Varying};
use rspirv::dr::{Module, Operand};
use spirv::{BuiltIn, Decoration, Op, StorageClass, Word};

/// No device has more.
const MAX_LOCATIONS: usize = 256;

/// The state of listing a boundary's values.
struct Lister<'a> {
    module: &'a Module,
    values: Values,
    found: Boundary,
    next_location: u32,
    is_second_source: bool,
}

impl Specialized {
    /// Its inputs, and its outputs.
    pub fn boundaries(&self) -> Result<[Boundary; 2]> {
        let module = &self.module;
        let entry = module
            .entry_points
            .iter()
            .find(|it| it.operands.get(1) == Some(&Operand::IdRef(self.function)));
        let of_class = |class: StorageClass| {
            let mut lister = Lister {
                module,
                values: Values::of(module),
                found: Boundary::default(),
                next_location: 0,
                is_second_source: false,
            };
            for variable in
                entry.into_iter().flat_map(ids).skip(1).filter_map(|it| definition(module, it))
            {
                if let (Some(id), Some(pointer), true) = (
                    variable.result_id,
                    variable.result_type,
                    variable.operands.first() == Some(&class.into()),
                ) {
                    let name = name(module, id).map_or_else(
                        || number(module, id, Decoration::Location).unwrap_or(0).to_string(),
                        str::to_owned,
                    );
                    lister.variable(id, constants::pointee(module, pointer).unwrap_or(0), &name).ok_or_else(|| {
                        fault!(Unsupported, "`{name}` shares a location, or has a type that no draw can pass between stages")
                    })?;
                }
            }
            Ok(lister.found)
        };
        Ok([of_class(StorageClass::Input)?, of_class(StorageClass::Output)?])
    }

    /// Whether it stores to the built-in that points need.
    pub fn writes_point_size(&self) -> bool {
        let (module, size) = (&self.module, Operand::BuiltIn(BuiltIn::PointSize));
        let values = Values::of(module);
        let is_size = |pointer: Word| {
            let chain = module
                .all_inst_iter()
                .find(|it| it.result_id == Some(pointer) && it.class.opcode == Op::AccessChain);
            let Some([block, member]) =
                chain.and_then(|it| <[_; 2]>::try_from(Vec::from_iter(ids(it))).ok())
            else {
                return Some(decoration(module, pointer, Decoration::BuiltIn)? == &size);
            };
            let member = (
                constants::pointee(module, definition(module, block)?.result_type?)?,
                values.count(member)?,
            );
            Some(member_decoration(module, member, Decoration::BuiltIn)?.first()? == &size)
        };
        module
            .all_inst_iter()
            .filter(|it| it.class.opcode == Op::Store)
            .any(|it| ids(it).next().and_then(is_size) == Some(true))
    }

    /// The same, as a later stage of a draw: with the draw's slots, and its push constants `shift` bytes further on.
    pub fn joined(&self, slots: &[usize], shift: u32) -> Specialized {
        let mut new = self.clone();
        new.variables.iter_mut().for_each(|it| it.1 = slots[it.1]);
        let blocks = Vec::from_iter(push_constant_blocks(&self.module, |_| true));
        for annotation in &mut new.module.annotations {
            if let [
                Operand::IdRef(block),
                _,
                Operand::Decoration(Decoration::Offset),
                Operand::LiteralBit32(offset),
            ] = &mut annotation.operands[..]
                && blocks.contains(block)
            {
                *offset += shift;
            }
        }
        new
    }
}

impl Lister<'_> {
    fn variable(&mut self, id: Word, ty: Word, name: &str) -> Option<()> {
        if let Some(Operand::BuiltIn(which)) = decoration(self.module, id, Decoration::BuiltIn) {
            let counted = match which {
                BuiltIn::FragDepth => Some(naga::BuiltIn::FragDepth),
                BuiltIn::FrontFacing => Some(naga::BuiltIn::FrontFacing),
                BuiltIn::SampleId => Some(naga::BuiltIn::SampleIndex),
                BuiltIn::SampleMask => Some(naga::BuiltIn::SampleMask),
                BuiltIn::PrimitiveId => Some(naga::BuiltIn::PrimitiveIndex),
                _ => None,
            };
            self.found.built_ins.extend(counted.map(|it| (it, 0)));
            return Some(());
        }
        self.next_location = number(self.module, id, Decoration::Location).unwrap_or(0);
        self.is_second_source = number(self.module, id, Decoration::Index) == Some(1);
        number(self.module, id, Decoration::Component).is_none_or(|it| it == 0).then_some(())?;
        self.value(ty, name, 0)
    }

    /// A matrix or an array has a value for each column or element.
    fn value(&mut self, ty: Word, name: &str, depth: usize) -> Option<()> {
        let (module, declared) = (self.module, definition(self.module, ty)?);
        (depth < 8 && self.found.varyings.len() < MAX_LOCATIONS).then_some(())?;
        let (element, count) = match (declared.class.opcode, &declared.operands[..]) {
            (Op::TypeStruct, _) => {
                let members = (0..).zip(ids(declared)).filter(|it| {
                    member_decoration(module, (ty, it.0), Decoration::BuiltIn).is_none()
                });
                return members.into_iter().try_for_each(|(at, member)| {
                    if let Some(&[Operand::LiteralBit32(location)]) =
                        member_decoration(module, (ty, at), Decoration::Location)
                    {
                        self.next_location = location;
                    }
                    self.value(member, member_name(module, (ty, at)).unwrap_or(name), depth + 1)
                });
            }
            (Op::TypeArray, &[Operand::IdRef(element), Operand::IdRef(len)]) => {
                (element, self.values.count(len)?)
            }
            (
                Op::TypeMatrix | Op::TypeVector,
                &[Operand::IdRef(element), Operand::LiteralBit32(count)],
            ) => (element, count),
            _ => (ty, 1),
        };
        if matches!(declared.class.opcode, Op::TypeArray | Op::TypeMatrix) {
            return (0..count.min(MAX_LOCATIONS as u32 + 1))
                .try_for_each(|at| self.value(element, &format!("{name}[{at}]"), depth + 1));
        }
        let kind = constants::scalar(module, element).filter(|it| it.width == 4)?.kind;
        let (location, components, is_second_source) =
            (self.next_location, count as u8, self.is_second_source);
        self.found.varyings.push(Varying {
            name: name.to_owned(),
            location,
            kind,
            components,
            interpolation: None,
            is_per_primitive: false,
            is_second_source,
        });
        self.next_location = location.saturating_add(1);
        Some(())
    }
}
