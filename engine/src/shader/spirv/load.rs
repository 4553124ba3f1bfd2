//! rspirv's loader, with the two instructions outside functions that it has no place for.

use rspirv::binary::{Consumer, ParseAction, ParseState, parse_words};
use rspirv::dr::{Instruction, Loader, Module, ModuleHeader};
use spirv::{Op, Word};

#[derive(Default)]
struct Lenient {
    loader: Loader,
    modes_by_id: Vec<Instruction>,
    has_met_function: bool,
}

pub(super) fn load(words: &[Word]) -> Result<Module, ParseState> {
    let mut lenient = Lenient::default();
    parse_words(words, &mut lenient)?;
    let mut module = lenient.loader.module();
    module.execution_modes.append(&mut lenient.modes_by_id);
    for it in &mut module.types_global_values {
        if it.class.opcode == Op::Undef && !it.operands.is_empty() {
            set_opcode(it, Op::ExtInst);
        }
    }
    Ok(module)
}

fn set_opcode(it: &mut Instruction, opcode: Op) {
    *it = Instruction::new(opcode, it.result_type, it.result_id, std::mem::take(&mut it.operands));
}

impl Consumer for Lenient {
    fn initialize(&mut self) -> ParseAction {
        self.loader.initialize()
    }

    fn finalize(&mut self) -> ParseAction {
        self.loader.finalize()
    }

    fn consume_header(&mut self, header: ModuleHeader) -> ParseAction {
        self.loader.consume_header(header)
    }

    fn consume_instruction(&mut self, mut instruction: Instruction) -> ParseAction {
        match instruction.class.opcode {
            Op::ExecutionModeId => {
                self.modes_by_id.push(instruction);
                return ParseAction::Continue;
            }
            // Debug information. It keeps its place among the declarations by passing for one.
            Op::ExtInst if !self.has_met_function => set_opcode(&mut instruction, Op::Undef),
            Op::Function => self.has_met_function = true,
            _ => {}
        }
        self.loader.consume_instruction(instruction)
    }
}
