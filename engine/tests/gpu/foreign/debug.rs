//! Modules with what compilers add beside the code: debug information, and capabilities of Vulkan 1.3.

use crate::support::*;
use heddle::*;
use spirv::{Capability, Op};

fn op(opcode: Op, operands: &[u32]) -> Vec<u32> {
    [&[(operands.len() as u32 + 1) << 16 | opcode as u32], operands].concat()
}

/// An instruction that ends in a text.
fn with_text(opcode: Op, operands: &[u32], text: &[u8]) -> Vec<u32> {
    let mut bytes = text.to_vec();
    bytes.resize((text.len() + 1).next_multiple_of(4), 0);
    op(opcode, &[operands, &bytemuck::pod_collect_to_vec(&bytes)].concat())
}

/// Runs a kernel that writes 7, with a debug note wherever one may be if it `has_notes`.
fn run(
    engine: &mut Engine,
    capabilities: &[Capability],
    source: &[u8],
    has_notes: bool,
) -> Result<u32> {
    let [void, signature, word, block, block_pointer, word_pointer, result, zero, seven] =
        [1, 2, 3, 4, 5, 6, 7, 8, 9];
    let [main, label, pointer, notes, file] = [10, 11, 12, 13, 14];
    let note = |id| match has_notes {
        true => [op(Op::Line, &[file, 1, 1]), op(Op::ExtInst, &[void, id, notes, 1])].concat(),
        false => Vec::new(),
    };
    let capabilities = [Capability::Shader].iter().chain(capabilities);
    let words = [
        vec![spirv::MAGIC_NUMBER, 0x0001_0300, 0, 30, 0],
        capabilities.flat_map(|&it| op(Op::Capability, &[it as u32])).collect(),
        with_text(Op::Extension, &[], b"SPV_KHR_non_semantic_info"),
        with_text(Op::ExtInstImport, &[notes], b"NonSemantic.Notes"),
        op(Op::MemoryModel, &[0, 1]),
        with_text(Op::EntryPoint, &[5, main], b"main"),
        op(Op::ExecutionMode, &[main, 17, 1, 1, 1]),
        with_text(Op::String, &[file], source),
        with_text(Op::Source, &[2, 450, file], source),
        with_text(Op::SourceContinued, &[], source),
        op(Op::Decorate, &[block, 2]),
        op(Op::MemberDecorate, &[block, 0, 35, 0]),
        op(Op::Decorate, &[result, 33, 0]),
        op(Op::Decorate, &[result, 34, 0]),
        op(Op::TypeVoid, &[void]),
        note(20),
        op(Op::TypeFunction, &[signature, void]),
        op(Op::TypeInt, &[word, 32, 0]),
        op(Op::TypeStruct, &[block, word]),
        op(Op::TypePointer, &[block_pointer, 12, block]),
        op(Op::TypePointer, &[word_pointer, 12, word]),
        op(Op::Variable, &[block_pointer, result, 12]),
        op(Op::Constant, &[word, zero, 0]),
        op(Op::Constant, &[word, seven, 7]),
        op(Op::Function, &[void, main, 0, signature]),
        note(21),
        op(Op::Label, &[label]),
        note(22),
        op(Op::AccessChain, &[word_pointer, pointer, result, zero]),
        op(Op::Store, &[pointer, seven]),
        op(Op::Return, &[]),
        note(23),
        op(Op::FunctionEnd, &[]),
        note(24),
    ];
    // SAFETY: it writes one word of a buffer that has one.
    let shader = engine.spawn(unsafe { Shader::spirv(bytemuck::cast_slice(&words.concat())) });
    let result = engine.spawn(Buffer::of::<u32>(1));
    let graph = engine.spawn((Graph, passes![Dispatch::new(shader).argument(0, result)]));
    engine.run(graph)?;
    Ok(engine.words(result)[0])
}

#[test]
fn debug_information_may_be_anywhere_and_in_any_encoding() {
    on_both_with_spirv(|engine| {
        assert_eq!(run(engine, &[], "größe".as_bytes(), true), Ok(7));
        assert_eq!(run(engine, &[], b"gr\xf6\xdfe \xc3", false), Ok(7));
    });
}

#[test]
fn what_every_vulkan_1_3_device_can_do_is_allowed() {
    use Capability::*;
    let capabilities = [
        StorageImageReadWithoutFormat,
        StorageImageWriteWithoutFormat,
        DerivativeControl,
        ImageBuffer,
    ];
    on_both_with_spirv(|engine| assert_eq!(run(engine, &capabilities, b"", false), Ok(7)));
}
