//! Mends naga's SPIR-V for shaders that index arrays of buffers.

use super::edit::Editor;
use super::ids;
use rspirv::binary::Assemble;
use rustc_hash::FxHashSet;
use spirv::{Capability, Decoration, Op, Word};

/// naga doesn't tell the driver that a buffer which it measures, to check an index, may differ between threads.
pub(crate) fn mark_measured_buffers(words: Vec<Word>) -> Vec<Word> {
    let mut module = rspirv::dr::load_words(&words).expect("naga wrote it");
    if !module.capabilities.iter().any(|it| it.operands == [Capability::ShaderNonUniform.into()]) {
        return words;
    }
    let all = |opcode| module.all_inst_iter().filter(move |it| it.class.opcode == opcode);
    let elements = FxHashSet::from_iter(all(Op::AccessChain).filter_map(|it| it.result_id));
    let measured = Vec::from_iter(
        all(Op::ArrayLength).filter_map(|it| ids(it).next()).filter(|it| elements.contains(it)),
    );
    measured
        .into_iter()
        .for_each(|id| Editor(&mut module).decorate(id, Decoration::NonUniform, None));
    module.assemble()
}
