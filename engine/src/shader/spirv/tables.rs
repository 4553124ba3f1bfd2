//! Makes a foreign module look each index into a table up in [that table's directory](crate::shader::tables).

use super::edit::Editor;
use super::{Specialized, constants, definition, ids};
use crate::capabilities::TableLayout;
use rspirv::dr::{Instruction, Operand, Operand::IdRef};
use rustc_hash::FxHashMap;
use spirv::{Capability, Decoration, Op, StorageClass, Word};

impl Specialized {
    /// Each table comes with its slot, which then takes the directory.
    pub fn with_tables(&self, tables: &[(usize, TableLayout)]) -> Specialized {
        let mut new = self.clone();
        let types: FxHashMap<_, _> = self
            .module
            .all_inst_iter()
            .filter_map(|it| Some((it.result_id?, it.result_type?)))
            .collect();
        let (mut editor, mut directories) = (Editor(&mut new.module), FxHashMap::default());
        let class = if editor.version() < (1, 3) {
            StorageClass::Uniform
        } else {
            StorageClass::StorageBuffer
        };
        let block = directory_type(&mut editor, class);
        for (number, &(slot, layout)) in (0..).zip(tables) {
            // Two variables may be views of one table.
            let arrays =
                Vec::from_iter(new.variables.extract_if(.., |it| it.1 == slot).map(|it| it.0));
            let Some(&first) = arrays.first() else { continue };
            let directory = editor.binding(class, block, first, [0, 0]);
            new.variables.push((directory, slot));
            for array in arrays {
                let held = constants::pointee(editor.0, types[&array])
                    .and_then(|it| definition(editor.0, it));
                let (element, len) = (
                    held.and_then(|it| ids(it).next()).unwrap_or(0),
                    editor.word(layout.descriptors),
                );
                let sized = editor.declare_new(Op::TypeArray, None, [IdRef(element), IdRef(len)]);
                editor.retype(array, sized);
                directories.insert(array, directory);
                new.tables.push((array, number));
            }
        }
        // For each pointer to a member, its descriptor.
        let mut members = FxHashMap::default();
        editor.rewrite_code(|editor, mut instruction, code| {
            if let (Op::AccessChain | Op::InBoundsAccessChain, [IdRef(base), IdRef(index), ..]) =
                (instruction.class.opcode, &mut instruction.operands[..])
                && let Some(&directory) = directories.get(base)
            {
                let is_word =
                    constants::scalar(editor.0, types[index]).is_some_and(|it| it.width == 4);
                *index = look_up(editor, (directory, class), (*index, is_word), code);
                members.insert(instruction.result_id, *index);
            }
            let member = members.get(&ids(&instruction).next()).copied();
            match (instruction.class.opcode, member) {
                (Op::CopyObject, Some(descriptor)) => {
                    _ = members.insert(instruction.result_id, descriptor)
                }
                (Op::ArrayLength, Some(descriptor)) => {
                    instruction = zero_if_vacant(editor, instruction, descriptor, code)
                }
                _ => {}
            }
            code.push(instruction);
        });
        new
    }

    /// Gives a length to the arrays with none that the entry point doesn't use, and drops the capability for such arrays.
    /// Those that it does use get the lengths of their tables.
    pub(super) fn size_unused_arrays(&mut self) {
        let (mut editor, is_used) =
            (Editor(&mut self.module), |id| self.variables.iter().any(|it| it.0 == id));
        let variables =
            editor.0.types_global_values.iter().filter(|it| it.class.opcode == Op::Variable);
        let unsized_arrays = Vec::from_iter(variables.filter_map(|it| {
            let held = definition(editor.0, constants::pointee(editor.0, it.result_type?)?)?;
            (held.class.opcode == Op::TypeRuntimeArray)
                .then_some((it.result_id?, ids(held).next()?))
        }));
        for (variable, element) in unsized_arrays.into_iter().filter(|it| !is_used(it.0)) {
            let len = editor.word(1);
            let sized = editor.declare_new(Op::TypeArray, None, [IdRef(element), IdRef(len)]);
            editor.retype(variable, sized);
        }
        self.module
            .capabilities
            .retain(|it| it.operands != [Capability::RuntimeDescriptorArray.into()]);
    }
}

fn directory_type(editor: &mut Editor, class: StorageClass) -> Word {
    let word = editor.word_type();
    let entry = editor.declare(Op::TypeVector, None, [IdRef(word), Operand::LiteralBit32(2)]);
    let words = editor.declare_new(Op::TypeRuntimeArray, None, [IdRef(entry)]);
    let block = editor.declare_new(Op::TypeStruct, None, [IdRef(words)]);
    editor.decorate(words, Decoration::ArrayStride, Some(8));
    editor.decorate(
        block,
        if class == StorageClass::Uniform { Decoration::BufferBlock } else { Decoration::Block },
        None,
    );
    for (decoration, value) in [(Decoration::Offset, Some(0)), (Decoration::NonWritable, None)] {
        let operands = [IdRef(block), Operand::LiteralBit32(0), decoration.into()]
            .into_iter()
            .chain(value.map(Operand::LiteralBit32));
        editor.0.annotations.push(Instruction::new(
            Op::MemberDecorate,
            None,
            None,
            operands.collect(),
        ));
    }
    block
}

/// Adds a measuring of an array, and returns what takes its place. The first descriptor is of a long array of zeros.
fn zero_if_vacant(
    editor: &mut Editor,
    length: Instruction,
    descriptor: Word,
    code: &mut Vec<Instruction>,
) -> Instruction {
    let (flag, zero, measured) =
        (editor.declare(Op::TypeBool, None, []), editor.word(0), editor.id());
    let is_vacant = editor.instruction(Op::IEqual, Some(flag), [IdRef(descriptor), IdRef(zero)]);
    let operands = [is_vacant.result_id.unwrap_or(0), zero, measured].map(IdRef).into();
    code.extend([Instruction { result_id: Some(measured), ..length.clone() }, is_vacant]);
    Instruction::new(Op::Select, length.result_type, length.result_id, operands)
}

/// Adds the code that finds an index's descriptor.
fn look_up(
    editor: &mut Editor,
    (directory, class): (Word, StorageClass),
    (index, is_word): (Word, bool),
    code: &mut Vec<Instruction>,
) -> Word {
    let (word, flag) = (editor.word_type(), editor.declare(Op::TypeBool, None, []));
    let (pointer, [zero, one]) =
        (editor.pointer_type(class, word), [0, 1].map(|it| IdRef(editor.word(it))));
    let mut add = |opcode, ty, operands: &[Operand]| {
        code.push(editor.instruction(opcode, Some(ty), operands.iter().cloned()));
        IdRef(code[code.len() - 1].result_id.unwrap_or(0))
    };
    let index = if is_word {
        add(Op::IAdd, word, &[IdRef(index), zero.clone()])
    } else {
        add(Op::UConvert, word, &[IdRef(index)])
    };
    let len = add(Op::ArrayLength, word, &[IdRef(directory), Operand::LiteralBit32(0)]);
    let last = add(Op::ISub, word, &[len, one]);
    let is_inside = add(Op::ULessThan, flag, &[index.clone(), last.clone()]);
    let index = add(Op::Select, word, &[is_inside, index, last]);
    let entry = add(Op::AccessChain, pointer, &[IdRef(directory), zero.clone(), index, zero]);
    add(Op::Load, word, &[entry]).unwrap_id_ref()
}
