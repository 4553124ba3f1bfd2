//! What the rewrites of a foreign module share: new ids, types and variables.

use rspirv::dr::{Instruction, Module, Operand};
use spirv::{Decoration, Op, StorageClass, Word};

/// A module that is being added to. New declarations go last, so they may name any old one.
pub(super) struct Editor<'a>(pub &'a mut Module);

impl Editor<'_> {
    pub fn id(&mut self) -> Word {
        let header = self.0.header.as_mut().expect("a module that was loaded has one");
        header.bound += 1;
        header.bound - 1
    }

    pub fn version(&self) -> (u8, u8) {
        self.0.header.as_ref().map_or((1, 0), |header| header.version())
    }

    /// An instruction with a new id for its result.
    pub fn instruction(
        &mut self,
        opcode: Op,
        ty: Option<Word>,
        operands: impl IntoIterator<Item = Operand>,
    ) -> Instruction {
        Instruction::new(opcode, ty, Some(self.id()), operands.into_iter().collect())
    }

    /// A declaration that is its own, as a variable or a type with decorations must be.
    pub fn declare_new(
        &mut self,
        opcode: Op,
        ty: Option<Word>,
        operands: impl IntoIterator<Item = Operand>,
    ) -> Word {
        let new = self.instruction(opcode, ty, operands);
        let id = new.result_id.unwrap_or(0);
        self.0.types_global_values.push(new);
        id
    }

    /// A type or a constant, which is the one that the module has already if there is one.
    pub fn declare<const N: usize>(
        &mut self,
        opcode: Op,
        ty: Option<Word>,
        operands: [Operand; N],
    ) -> Word {
        let mut known = self.0.types_global_values.iter();
        let known = known.find(|it| {
            (it.class.opcode, it.result_type, &it.operands[..]) == (opcode, ty, &operands[..])
        });
        known.and_then(|it| it.result_id).unwrap_or_else(|| self.declare_new(opcode, ty, operands))
    }

    pub fn word_type(&mut self) -> Word {
        self.declare(Op::TypeInt, None, [32, 0].map(Operand::LiteralBit32))
    }

    pub fn word(&mut self, value: u32) -> Word {
        let ty = self.word_type();
        self.declare(Op::Constant, Some(ty), [Operand::LiteralBit32(value)])
    }

    pub fn pointer_type(&mut self, class: StorageClass, to: Word) -> Word {
        self.declare(Op::TypePointer, None, [class.into(), Operand::IdRef(to)])
    }

    pub fn decorate(&mut self, id: Word, decoration: Decoration, value: Option<u32>) {
        let operands = [Operand::IdRef(id), decoration.into()]
            .into_iter()
            .chain(value.map(Operand::LiteralBit32));
        self.0.annotations.push(Instruction::new(Op::Decorate, None, None, operands.collect()));
    }

    /// A variable with a binding, in each entry point that lists the variable `beside`.
    pub fn binding(
        &mut self,
        class: StorageClass,
        ty: Word,
        beside: Word,
        [set, binding]: [u32; 2],
    ) -> Word {
        let pointer = self.pointer_type(class, ty);
        let variable = self.declare_new(Op::Variable, Some(pointer), [class.into()]);
        self.decorate(variable, Decoration::DescriptorSet, Some(set));
        self.decorate(variable, Decoration::Binding, Some(binding));
        for entry in self
            .0
            .entry_points
            .iter_mut()
            .filter(|it| it.operands[3..].contains(&Operand::IdRef(beside)))
        {
            entry.operands.push(Operand::IdRef(variable));
        }
        variable
    }

    /// Gives a variable another type. It moves to the end of the declarations, after that type.
    pub fn retype(&mut self, variable: Word, to: Word) {
        let Some(index) =
            self.0.types_global_values.iter().position(|it| it.result_id == Some(variable))
        else {
            return;
        };
        let mut declaration = self.0.types_global_values.remove(index);
        declaration.result_type =
            Some(self.pointer_type(declaration.operands[0].unwrap_storage_class(), to));
        self.0.types_global_values.push(declaration);
    }

    /// Lets `rewrite` replace each instruction of each block with any number.
    pub fn rewrite_code(
        &mut self,
        mut rewrite: impl FnMut(&mut Self, Instruction, &mut Vec<Instruction>),
    ) {
        let mut functions = std::mem::take(&mut self.0.functions);
        for block in functions.iter_mut().flat_map(|it| &mut it.blocks) {
            for instruction in std::mem::take(&mut block.instructions) {
                rewrite(self, instruction, &mut block.instructions);
            }
        }
        self.0.functions = functions;
    }
}
