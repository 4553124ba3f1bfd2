//! Looks up what a SPIR-V module says about an id.

use crate::shader::spirv::evaluate::Values;
use naga::{Scalar, ScalarKind};
use rspirv::dr::{Function, Instruction, Module, Operand};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, Op, StorageClass, Word};

/// An id, or a member of the struct that it is.
pub(super) type Subject = (Word, Option<u32>);

/// Tables over one module.
pub(super) struct Index<'a> {
    pub module: &'a Module,
    /// Each variable that is bound, and its first slot.
    pub slots: &'a [(Word, usize)],
    pub integers: Values,
    pub functions: FxHashMap<Word, &'a Function>,
    /// The ids that any code uses.
    pub referenced: FxHashSet<Word>,
    /// The variables on which any code does an atomic operation.
    pub atomic: FxHashSet<Word>,
    definitions: FxHashMap<Word, &'a Instruction>,
    decorations: FxHashMap<(Subject, Decoration), &'a [Operand]>,
    names: FxHashMap<Subject, &'a str>,
}

/// What a type is made of.
#[derive(Clone, Copy)]
pub(super) enum Shape<'a> {
    Scalar(Scalar),
    Vector(Word, u32),
    Matrix(Word, u32),
    /// It has no length if it is sized at run time.
    Array(Word, Option<u32>),
    Struct(&'a [Operand]),
    Other,
}

impl<'a> Index<'a> {
    pub fn new(module: &'a Module, slots: &'a [(Word, usize)]) -> Self {
        let with_subject = |it: &'a Instruction| match (it.class.opcode, &it.operands[..]) {
            (Op::MemberDecorate | Op::MemberName, [_, _, rest @ ..]) => {
                ((id(it, 0), Some(literal(it, 1))), rest)
            }
            (_, operands) => ((id(it, 0), None), &operands[1..]),
        };
        let decorations = module.annotations.iter().map(with_subject);
        let names = module.debug_names.iter().map(with_subject);
        let code = || module.functions.iter().flat_map(|function| function.all_inst_iter());
        let mut index = Index {
            module,
            slots,
            integers: Values::of(module),
            functions: module.functions.iter().filter_map(|it| Some((it.def_id()?, it))).collect(),
            referenced: code()
                .flat_map(|it| &it.operands)
                .filter_map(Operand::id_ref_any)
                .collect(),
            atomic: FxHashSet::default(),
            definitions: module
                .all_inst_iter()
                .filter_map(|it| Some((it.result_id?, it)))
                .collect(),
            decorations: decorations
                .map(|(subject, rest)| ((subject, rest[0].unwrap_decoration()), &rest[1..]))
                .collect(),
            names: names
                .map(|(subject, rest)| (subject, rest[0].unwrap_literal_string()))
                .collect(),
        };
        for it in code().filter(|it| it.class.opname.starts_with("Atomic")) {
            let mut pointer = id(it, 0);
            while index.get(pointer).class.opcode == Op::AccessChain {
                pointer = id(index.get(pointer), 0);
            }
            index.atomic.insert(pointer);
        }
        index
    }

    pub fn get(&self, id: Word) -> &'a Instruction {
        self.definitions[&id]
    }

    pub fn string(&self, id: Word) -> &'a str {
        self.get(id).operands[0].unwrap_literal_string()
    }

    pub fn name(&self, subject: Subject) -> Option<&'a str> {
        self.names.get(&subject).copied().filter(|name| !name.is_empty())
    }

    pub fn decoration(&self, subject: Subject, which: Decoration) -> Option<&'a [Operand]> {
        self.decorations.get(&(subject, which)).copied()
    }

    pub fn has(&self, subject: Subject, which: Decoration) -> bool {
        self.decoration(subject, which).is_some()
    }

    pub fn number(&self, subject: Subject, which: Decoration) -> Option<u32> {
        self.decoration(subject, which).map(|operands| operands[0].unwrap_literal_bit32())
    }

    pub fn type_of(&self, value: Word) -> Word {
        self.get(value).result_type.unwrap_or(0)
    }

    /// The storage class of a pointer, and the type that it points to.
    pub fn pointee(&self, pointer: Word) -> (StorageClass, Word) {
        let ty = self.get(self.type_of(pointer));
        (ty.operands[0].unwrap_storage_class(), id(ty, 1))
    }

    pub fn slot(&self, variable: Word) -> Option<usize> {
        self.slots.iter().find(|it| it.0 == variable).map(|it| it.1)
    }

    /// The value of an integer that glslang has seen to be constant, and has checked as one.
    pub fn fixed(&self, value: Word) -> Option<u32> {
        self.integers.count(value).filter(|_| self.get(value).class.opcode == Op::Constant)
    }

    pub fn is_zero(&self, value: Word) -> bool {
        let it = self.get(value);
        match it.class.opcode {
            Op::Constant => it.operands == [Operand::LiteralBit32(0)],
            Op::ConstantComposite => (0..it.operands.len()).all(|n| self.is_zero(id(it, n))),
            opcode => opcode == Op::ConstantNull,
        }
    }

    pub fn shape(&self, ty: Word) -> Shape<'a> {
        let it = self.get(ty);
        let scalar = |kind| Shape::Scalar(Scalar { kind, width: (literal(it, 0) / 8) as u8 });
        match it.class.opcode {
            Op::TypeBool => Shape::Scalar(Scalar::BOOL),
            // A second operand is an encoding other than IEEE's.
            Op::TypeFloat if it.operands.len() == 1 => scalar(ScalarKind::Float),
            Op::TypeInt if literal(it, 1) == 0 => scalar(ScalarKind::Uint),
            Op::TypeInt => scalar(ScalarKind::Sint),
            Op::TypeVector => Shape::Vector(id(it, 0), literal(it, 1)),
            Op::TypeMatrix => Shape::Matrix(id(it, 0), literal(it, 1)),
            Op::TypeArray => Shape::Array(id(it, 0), self.integers.count(id(it, 1))),
            Op::TypeRuntimeArray => Shape::Array(id(it, 0), None),
            Op::TypeStruct => Shape::Struct(&it.operands),
            _ => Shape::Other,
        }
    }

    /// How many parts a type has, which is none for a scalar or an array that is sized at run time.
    pub fn part_count(&self, ty: Word) -> u32 {
        match self.shape(ty) {
            Shape::Vector(_, len) | Shape::Matrix(_, len) | Shape::Array(_, Some(len)) => len,
            Shape::Struct(members) => members.len() as u32,
            _ => 0,
        }
    }

    /// The type of a part of a composite type.
    pub fn part(&self, ty: Word, index: u32) -> Word {
        match self.shape(ty) {
            Shape::Struct(_) => id(self.get(ty), index as usize),
            _ => id(self.get(ty), 0),
        }
    }

    /// Adds each scalar type within a type, once.
    pub fn add_scalars(&self, ty: Word, found: &mut Vec<Scalar>) {
        match self.shape(ty) {
            Shape::Scalar(scalar) if !found.contains(&scalar) => found.push(scalar),
            Shape::Vector(part, _) | Shape::Matrix(part, _) | Shape::Array(part, _) => {
                self.add_scalars(part, found)
            }
            Shape::Struct(members) => {
                members.iter().for_each(|member| self.add_scalars(member.unwrap_id_ref(), found))
            }
            _ => {}
        }
    }

    /// The first scalar type within a type.
    pub fn scalar(&self, ty: Word) -> Option<Scalar> {
        match self.shape(ty) {
            Shape::Scalar(scalar) => Some(scalar),
            Shape::Other => None,
            _ => self.scalar(self.part(ty, 0)),
        }
    }
}

/// An operand that is an id.
pub(super) fn id(it: &Instruction, position: usize) -> Word {
    it.operands[position].id_ref_any().expect("glslang's output is valid")
}

/// An operand that is a number.
pub(super) fn literal(it: &Instruction, position: usize) -> u32 {
    it.operands[position].unwrap_literal_bit32()
}
