//! A module's specialization constants, and the sizes that rest on them.

use super::{Binary, decoration, definition, evaluate::Values, name, number};
use crate::shader::specialize::{Constant, Knobs};
use naga::{Scalar, ScalarKind};
use rspirv::dr::{Instruction, Module, Operand};
use spirv::{BuiltIn, Decoration, ExecutionMode, Op, StorageClass, Word};

/// One side of a workgroup.
#[derive(Clone, Copy)]
enum Side {
    Literal(u32),
    Constant(Word),
}

impl Binary {
    /// Constants go by their result ids.
    pub(super) fn knobs(&self, entry: &str, function: Word) -> Knobs<Word> {
        let (module, described) = (&self.module, self.described.iter().find(|it| it.name == entry));
        let spec_id = |id| number(module, id, Decoration::SpecId);
        let with_spec_id = |wanted| {
            module
                .types_global_values
                .iter()
                .filter_map(|it| it.result_id)
                .find(|&id| spec_id(id) == Some(wanted))
        };
        let constants = module.types_global_values.iter().filter_map(|it| {
            let (key, spec_id) = (it.result_id?, spec_id(it.result_id?)?);
            let given = described
                .iter()
                .flat_map(|it| &it.constants)
                .filter(|(_, id)| *id == spec_id)
                .map(|(name, _)| name.clone());
            let names = name(module, key)
                .map(str::to_owned)
                .into_iter()
                .chain(given)
                .chain([spec_id.to_string()])
                .collect();
            Some(Constant { key, names, scalar: scalar(module, it.result_type?)? })
        });
        let shared = shared_variables(module).filter_map(|(variable, ty)| {
            let array = definition(module, ty).filter(|it| it.class.opcode == Op::TypeArray);
            let length = array
                .and_then(|it| it.operands.get(1)?.id_ref_any())
                .filter(|&id| spec_id(id).is_some());
            Some((name(module, variable)?.to_owned(), length))
        });
        let given = described
            .iter()
            .flat_map(|it| &it.shared)
            .map(|it| (it.name.clone(), it.length_id.and_then(with_spec_id)));
        let values = Values::of(module);
        let mut workgroup = sides(module, function).map(|side| match side {
            Side::Constant(id) if spec_id(id).is_some() => Ok(id),
            side => Err(side.value(&values)),
        });
        for (side, id) in workgroup.iter_mut().zip(described.iter().flat_map(|it| it.workgroup_ids))
        {
            *side = id.and_then(with_spec_id).map_or(*side, Ok);
        }
        Knobs {
            constants: constants.collect(),
            shared: given.chain(shared).collect(),
            workgroup,
            ignored: Vec::new(),
        }
    }
}

/// Changes a constant's default, which is all that specializing it at the driver would do. wgpu
/// can't pass a driver any other way.
pub(super) fn set(module: &mut Module, constant: &Constant<Word>, value: f64) {
    let Some(it) =
        module.types_global_values.iter_mut().find(|it| it.result_id == Some(constant.key))
    else {
        return;
    };
    let Scalar { kind, width } = constant.scalar;
    let (op, operands) = match (kind, width) {
        (ScalarKind::Bool, _) => {
            (if value == 0.0 { Op::SpecConstantFalse } else { Op::SpecConstantTrue }, None)
        }
        (ScalarKind::Float, 2) => (
            Op::SpecConstant,
            Some(Operand::LiteralBit32(crate::util::nearest_f16(value).to_bits().into())),
        ),
        (ScalarKind::Float, 4) => {
            (Op::SpecConstant, Some(Operand::LiteralBit32((value as f32).to_bits())))
        }
        (ScalarKind::Float, _) => (Op::SpecConstant, Some(Operand::LiteralBit64(value.to_bits()))),
        (_, 8) => (Op::SpecConstant, Some(Operand::LiteralBit64(value as i128 as u64))),
        _ => (Op::SpecConstant, Some(Operand::LiteralBit32(value as i64 as u32))),
    };
    *it = Instruction::new(op, it.result_type, it.result_id, operands.into_iter().collect());
}

/// A side that can't be worked out is 0.
pub(super) fn workgroup_size(module: &Module, function: Word) -> [u32; 3] {
    let values = Values::of(module);
    sides(module, function).map(|side| side.value(&values))
}

/// Each workgroup variable, and the type that it holds.
pub(super) fn shared_variables(module: &Module) -> impl Iterator<Item = (Word, Word)> {
    let is_shared = |it: &&Instruction| {
        it.class.opcode == Op::Variable
            && it.operands.first() == Some(&Operand::StorageClass(StorageClass::Workgroup))
    };
    module
        .types_global_values
        .iter()
        .filter(is_shared)
        .filter_map(|it| Some((it.result_id?, pointee(module, it.result_type?)?)))
}

pub(super) fn pointee(module: &Module, pointer: Word) -> Option<Word> {
    definition(module, pointer)?.operands.get(1)?.id_ref_any()
}

pub(super) fn scalar(module: &Module, ty: Word) -> Option<Scalar> {
    let ty = definition(module, ty)?;
    let (kind, bits) = match (ty.class.opcode, &ty.operands[..]) {
        (Op::TypeBool, _) => return Some(Scalar::BOOL),
        (Op::TypeFloat, &[Operand::LiteralBit32(bits), ..]) => (ScalarKind::Float, bits),
        (Op::TypeInt, &[Operand::LiteralBit32(bits), Operand::LiteralBit32(0)]) => {
            (ScalarKind::Uint, bits)
        }
        (Op::TypeInt, &[Operand::LiteralBit32(bits), _]) => (ScalarKind::Sint, bits),
        _ => return None,
    };
    matches!(bits, 8 | 16 | 32 | 64).then_some(Scalar { kind, width: (bits / 8) as u8 })
}

/// A constant that is decorated as the workgroup's size overrides the execution mode.
fn sides(module: &Module, function: Word) -> [Side; 3] {
    let is_size = |id| {
        decoration(module, id, Decoration::BuiltIn)
            == Some(&Operand::BuiltIn(BuiltIn::WorkgroupSize))
    };
    let decorated = module
        .types_global_values
        .iter()
        .find(|it| it.class.opcode != Op::Variable && it.result_id.is_some_and(is_size));
    let mode = module.execution_modes.iter().find_map(|it| match &it.operands[..] {
        [
            Operand::IdRef(of),
            Operand::ExecutionMode(ExecutionMode::LocalSize | ExecutionMode::LocalSizeId),
            sides @ ..,
        ] if *of == function => Some(sides),
        _ => None,
    });
    let sides = decorated.map(|it| &it.operands[..]).or(mode).unwrap_or_default();
    [0, 1, 2].map(|axis| match sides.get(axis) {
        Some(&Operand::LiteralBit32(side)) => Side::Literal(side),
        other => other.and_then(Operand::id_ref_any).map_or(Side::Literal(0), Side::Constant),
    })
}

impl Side {
    fn value(self, values: &Values) -> u32 {
        match self {
            Side::Literal(value) => value,
            Side::Constant(id) => values.count(id).unwrap_or(0),
        }
    }
}
