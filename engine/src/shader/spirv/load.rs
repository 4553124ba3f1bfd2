//! rspirv's loader, with the debug information and the execution modes that it has no place for.

use rspirv::binary::{Consumer, ParseAction, ParseState, parse_words};
use rspirv::dr::{Instruction, Loader, Module, ModuleHeader};
use rspirv::grammar::reflect::is_block_terminator;
use spirv::{Op, Word};

/// A loader that deals with some instructions before rspirv's sees them.
#[derive(Default)]
struct Lenient {
    loader: Loader,
    modes_by_id: Vec<Instruction>,
    /// The declarations that rspirv doesn't know as such. An `OpUndef` keeps the place of each.
    declared: Vec<Instruction>,
    has_met_function: bool,
    is_in_block: bool,
}

/// The module's instructions must have been seen to end where it does.
pub(super) fn load(words: &[Word]) -> Result<Module, ParseState> {
    let mut lenient = Lenient::default();
    parse_words(with_readable_source(words), &mut lenient)?;
    let mut module = lenient.loader.module();
    module.execution_modes.append(&mut lenient.modes_by_id);
    let is_kept_place =
        |it: &&mut Instruction| it.class.opcode == Op::Undef && it.result_id.is_none();
    let places = module.types_global_values.iter_mut().filter(is_kept_place);
    places.zip(lenient.declared).for_each(|(place, it)| *place = it);
    Ok(module)
}

/// Compilers embed a source file in whatever encoding it has, and cut a long one within a character.
/// In a text that isn't UTF-8, each byte outside ASCII becomes `?`.
fn with_readable_source(words: &[Word]) -> Vec<Word> {
    let (mut words, mut at) = (words.to_vec(), 5);
    while let Some(&first) = words.get(at) {
        let end = at + (first >> 16) as usize;
        let start = match Op::from_u32(first & 0xffff) {
            Some(Op::SourceContinued) => at + 1,
            Some(Op::String) => at + 2,
            Some(Op::Source) => at + 4,
            _ => end,
        };
        let text = &mut words[start.min(end)..end];
        if String::from_utf8(text.iter().flat_map(|it| it.to_le_bytes()).collect()).is_err() {
            let readable = |byte: u8| if byte.is_ascii() { byte } else { b'?' };
            text.iter_mut()
                .for_each(|it| *it = Word::from_le_bytes(it.to_le_bytes().map(readable)));
        }
        at = end;
    }
    words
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
        let opcode = instruction.class.opcode;
        let is_extended = matches!(opcode, Op::ExtInst | Op::ExtInstWithForwardRefsKHR);
        match opcode {
            Op::ExecutionModeId => {
                self.modes_by_id.push(instruction);
                return ParseAction::Continue;
            }
            Op::Function => self.has_met_function = true,
            Op::Label => self.is_in_block = true,
            _ if is_block_terminator(opcode) => self.is_in_block = false,
            _ if (is_extended || opcode == Op::UntypedVariableKHR) && !self.has_met_function => {
                let place = Instruction::new(Op::Undef, None, None, Vec::new());
                self.declared.push(std::mem::replace(&mut instruction, place));
            }
            // Between blocks and between functions, these can only be debug information.
            _ if self.has_met_function
                && !self.is_in_block
                && (is_extended || matches!(opcode, Op::Line | Op::NoLine)) =>
            {
                return ParseAction::Continue;
            }
            _ => {}
        }
        self.loader.consume_instruction(instruction)
    }
}
