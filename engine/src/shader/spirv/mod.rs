//! SPIR-V from other compilers. It is read and reflected, and goes to the driver as it is. Only what
//! glslang has just made from GLSL is translated.

mod combined;
mod constants;
mod cost;
mod describe;
mod edit;
mod evaluate;
#[cfg(test)]
mod fuzz;
mod load;
mod mend;
#[cfg(vulkan)]
mod non_uniform;
mod pointers;
mod reflect;
mod stage;
mod tables;
#[cfg(glslang)]
mod translate;
mod types;
mod uses;

#[cfg(vulkan)]
pub(crate) use non_uniform::mark_measured_buffers;

use super::halide;
use naga::ShaderStage;
use rspirv::binary::Assemble;
use rspirv::dr::{Instruction, Module, Operand};
use rustc_hash::FxHashSet;
use spirv::{Decoration, ExecutionModel, Op, Word};

/// The largest bound on ids that every driver must take.
const MAX_IDS: u32 = 4_194_303;

const PANICKED: &str = "it breaks a rule of the format";

/// A well-formed module.
pub(crate) struct Binary {
    module: Module,
    /// What Halide's container says of each entry point.
    described: Vec<halide::Entry>,
    /// The stage whose entry points it offers.
    pub stage: ShaderStage,
}

/// A module with its constants set, for one entry point.
#[derive(Clone)]
pub(crate) struct Specialized {
    module: Module,
    /// The entry point's.
    function: Word,
    /// Each variable that the entry point binds, and its first slot.
    variables: Vec<(Word, usize)>,
    /// Each that is a table's array, once it has been made for its tables, and the number of that table.
    tables: Vec<(Word, u32)>,
}

impl Binary {
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, String> {
        let (words, rest) = bytes.as_chunks::<4>();
        let from_bytes = match words.first().map(|&first| u32::from_le_bytes(first)) {
            Some(spirv::MAGIC_NUMBER) => u32::from_le_bytes,
            Some(other) if other.swap_bytes() == spirv::MAGIC_NUMBER => u32::from_be_bytes,
            None => return Err("it has no whole word, so it is cut short".to_owned()),
            _ => return Err("it doesn't start as SPIR-V does".to_owned()),
        };
        if !rest.is_empty() {
            return Err("its SPIR-V ends within a word, so it is cut short".to_owned());
        }
        Binary::from_words(&words.iter().copied().map(from_bytes).collect::<Vec<_>>())
    }

    pub fn from_halide(kernel: halide::Kernel) -> Result<Self, String> {
        let binary = Binary::from_words(&kernel.spirv)
            .map_err(|why| format!("in its kernel `{}`, {why}", kernel.name))?;
        Ok(Binary { described: kernel.entries, ..binary })
    }

    pub fn from_words(words: &[Word]) -> Result<Self, String> {
        check_framing(words)?;
        let module = without_panic(|| load::load(words))
            .map_err(|why| format!("its SPIR-V is malformed or cut short: {why}"))?;
        check_whole(&module, words[3])?;
        Ok(Binary { module, described: Vec::new(), stage: ShaderStage::Compute })
    }

    #[cfg(glslang)]
    pub fn for_stage(self, stage: ShaderStage) -> Self {
        Binary { stage, ..self }
    }

    /// One for each stage that it has entry points for.
    pub fn by_stage(self) -> Vec<Self> {
        let of_draws = [ShaderStage::Vertex, ShaderStage::Fragment]
            .into_iter()
            .filter(|&stage| self.entry_points_of(stage).next().is_some());
        let mut all = Vec::from_iter(of_draws.map(|stage| Binary {
            module: self.module.clone(),
            described: Vec::new(),
            stage,
        }));
        all.push(self);
        all
    }

    pub fn entry_names(&self) -> impl Iterator<Item = &str> {
        self.entry_points().map(|(name, _)| name)
    }

    pub fn has_constant(&self, name: &str) -> bool {
        self.entry_points().any(|(entry, function)| self.knobs(entry, function).has_constant(name))
    }

    fn entry_points(&self) -> impl Iterator<Item = (&str, Word)> {
        self.entry_points_of(self.stage)
    }

    fn entry_points_of(&self, stage: ShaderStage) -> impl Iterator<Item = (&str, Word)> {
        let wanted = match stage {
            ShaderStage::Vertex => ExecutionModel::Vertex,
            ShaderStage::Fragment => ExecutionModel::Fragment,
            _ => ExecutionModel::GLCompute,
        };
        self.module.entry_points.iter().filter_map(move |it| match &it.operands[..] {
            [
                Operand::ExecutionModel(model),
                Operand::IdRef(function),
                Operand::LiteralString(name),
                ..,
            ] if *model == wanted => Some((name.as_str(), *function)),
            _ => None,
        })
    }
}

impl Specialized {
    /// `position` gives a slot's set and binding. Tables have the sets from `first_table` on.
    pub fn assemble(
        &self,
        position: impl Fn(usize) -> naga::ResourceBinding,
        first_table: u32,
    ) -> Vec<Word> {
        let mut module = self.module.clone();
        renumber(&mut module, |id| {
            let table = self.tables.iter().find(|it| it.0 == id);
            let table =
                table.map(|it| naga::ResourceBinding { group: first_table + it.1, binding: 0 });
            table.or_else(|| self.variables.iter().find(|it| it.0 == id).map(|it| position(it.1)))
        });
        module.assemble()
    }
}

fn renumber(module: &mut Module, position: impl Fn(Word) -> Option<naga::ResourceBinding>) {
    for annotation in &mut module.annotations {
        if let [Operand::IdRef(id), Operand::Decoration(which), Operand::LiteralBit32(number)] =
            &mut annotation.operands[..]
        {
            match (which, position(*id)) {
                (Decoration::DescriptorSet, Some(at)) => *number = at.group,
                (Decoration::Binding, Some(at)) => *number = at.binding,
                _ => {}
            }
        }
    }
}

/// The operand of an id's decoration of this kind.
fn decoration(module: &Module, id: Word, wanted: Decoration) -> Option<&Operand> {
    module.annotations.iter().filter(|it| it.class.opcode == Op::Decorate).find_map(|it| match &it
        .operands[..]
    {
        [Operand::IdRef(target), Operand::Decoration(which), operand, ..]
            if (*target, *which) == (id, wanted) =>
        {
            Some(operand)
        }
        _ => None,
    })
}

fn number(module: &Module, id: Word, wanted: Decoration) -> Option<u32> {
    match decoration(module, id, wanted)? {
        &Operand::LiteralBit32(number) => Some(number),
        _ => None,
    }
}

fn name(module: &Module, id: Word) -> Option<&str> {
    module.debug_names.iter().find_map(|it| match &it.operands[..] {
        [Operand::IdRef(target), Operand::LiteralString(name)]
            if *target == id && !name.is_empty() =>
        {
            Some(name.as_str())
        }
        _ => None,
    })
}

fn definition(module: &Module, id: Word) -> Option<&Instruction> {
    module.types_global_values.iter().find(|it| it.result_id == Some(id))
}

fn ids(instruction: &Instruction) -> impl Iterator<Item = Word> {
    instruction.operands.iter().filter_map(Operand::id_ref_any).chain(instruction.result_type)
}

/// Each instruction must say how long it is, and the last must end where the module does.
fn check_framing(words: &[Word]) -> Result<(), String> {
    let mut at = 5;
    while let Some(first) = words.get(at) {
        if first >> 16 == 0 {
            return Err(format!(
                "its SPIR-V is malformed: the instruction at word {at} has no length"
            ));
        }
        // The parser panics on these.
        let nests = [Op::Constant, Op::SpecConstant, Op::SpecConstantOp, Op::Switch];
        if *first as u16 == Op::SpecConstantOp as u16
            && nests.iter().any(|&op| words.get(at + 3) == Some(&(op as u32)))
        {
            return Err(format!(
                "its SPIR-V is malformed: the constant at word {at} is no operation"
            ));
        }
        at += *first as usize >> 16;
    }
    if at > words.len() {
        return Err("its SPIR-V ends within an instruction, so it is cut short".to_owned());
    }
    Ok(())
}

/// Catches a module that was cut between two instructions.
fn check_whole(module: &Module, bound: Word) -> Result<(), String> {
    let mut defined = FxHashSet::default();
    for id in module.all_inst_iter().filter_map(|it| it.result_id) {
        if !(1..bound.min(MAX_IDS)).contains(&id) || !defined.insert(id) {
            return Err(format!(
                "its SPIR-V is malformed: %{id} is out of bounds, or is defined twice"
            ));
        }
    }
    if let Some(id) = module.all_inst_iter().flat_map(ids).find(|id| !defined.contains(id)) {
        return Err(format!("its SPIR-V uses %{id} and never defines it, so it may be cut short"));
    }
    if module.memory_model.is_none() || module.functions.is_empty() {
        return Err("its SPIR-V has no code, so it may be cut short".to_owned());
    }
    Ok(())
}

/// A last resort: what is known to make either library panic is refused before it gets there.
fn without_panic<T, E: std::fmt::Display>(
    read: impl FnOnce() -> Result<T, E>,
) -> Result<T, String> {
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(read)) {
        Ok(result) => result.map_err(|error| error.to_string()),
        Err(_) => Err(PANICKED.to_owned()),
    }
}
