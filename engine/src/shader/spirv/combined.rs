//! Splits each combined image sampler of a foreign module, which wgpu lacks, into an image and a sampler.

use super::edit::Editor;
use super::reflect::is_combined;
use super::{Specialized, constants, definition, ids};
use crate::Result;
use crate::shader::{Interface, Slot, SlotKind};
use rspirv::dr::{Instruction, Module, Operand, Operand::IdRef};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, Op, StorageClass::UniformConstant, Word};

/// What a pass calls the sampler of a combined one.
pub(super) fn sampler_name(image: &str) -> String {
    format!("{image}.sampler")
}

/// The state of splitting.
#[derive(Default)]
struct Split {
    /// For each pointer to an image that was combined, the pointer to its sampler, and whether that is an array.
    samplers: FxHashMap<Word, (Word, bool)>,
    /// For each combined value, its type, its image and its sampler.
    values: FxHashMap<Word, [Word; 3]>,
}

impl Specialized {
    /// Adds a slot for each sampler. A table of images has one sampler for them all.
    pub(super) fn split_combined(&mut self, interface: &mut Interface) -> Result<()> {
        let variables =
            self.module.types_global_values.iter().filter(|it| it.class.opcode == Op::Variable);
        let combined = Vec::from_iter(
            variables.filter_map(|it| it.result_id).filter(|&it| is_combined(&self.module, it)),
        );
        if combined.is_empty() {
            return Ok(());
        }
        let (mut editor, mut split) = (Editor(&mut self.module), Split::default());
        for variable in combined {
            let held = definition(editor.0, variable)
                .and_then(|it| constants::pointee(editor.0, it.result_type?));
            let Some((image, sampler, is_array)) = held.and_then(|it| halves(&mut editor, it))
            else {
                continue;
            };
            editor.retype(variable, image);
            let at = naga::ResourceBinding {
                group: u32::MAX - 1,
                binding: interface.slots.len() as u32,
            };
            let sampler = editor.binding(UniformConstant, sampler, variable, [0, 0]);
            split.samplers.insert(variable, (sampler, is_array));
            let Some(&(_, slot)) = self.variables.iter().find(|it| it.0 == variable) else {
                continue;
            };
            let (image, first) = (interface.slots[slot].clone(), interface.slots.len());
            let comparison = matches!(
                image.kind,
                SlotKind::Sampled { sample_type: wgpu::TextureSampleType::Depth, .. }
            );
            let name = sampler_name(image.name.split('[').next().unwrap_or(""));
            let len = image.element.map(|(_, len)| len);
            interface.add(
                Slot {
                    name,
                    at,
                    kind: SlotKind::Sampler { comparison },
                    is_table: false,
                    is_measured: false,
                    ..image
                },
                len,
            )?;
            interface
                .declared
                .names
                .extend(interface.slots[first..].iter().map(|it| it.name.clone()));
            interface
                .samplings
                .retain(|it| !(slot..slot + len.unwrap_or(1) as usize).contains(&it.0));
            interface.samplings.extend((slot..).zip(first..interface.slots.len()));
            self.variables.push((sampler, first));
        }
        split.parameters(&mut editor);
        let is_non_uniform =
            |it: &&Instruction| it.operands.get(1) == Some(&Decoration::NonUniform.into());
        let non_uniform: FxHashSet<_> = editor
            .0
            .annotations
            .iter()
            .filter(is_non_uniform)
            .filter_map(|it| ids(it).next())
            .collect();
        editor.rewrite_code(|editor, instruction, code| {
            let (first, varies) = (
                code.len(),
                instruction
                    .result_id
                    .into_iter()
                    .chain(ids(&instruction))
                    .any(|it| non_uniform.contains(&it)),
            );
            split.instruction(editor, instruction, code);
            let is_new = |it: &&Instruction| {
                matches!(it.class.opcode, Op::Load | Op::AccessChain | Op::SampledImage)
                    && code.len() > first + 1
            };
            for id in code[first..]
                .iter()
                .filter(is_new)
                .filter_map(|it| it.result_id)
                .filter(|it| varies && !non_uniform.contains(it))
            {
                editor.decorate(id, Decoration::NonUniform, None);
            }
        });
        Ok(())
    }
}

/// For a combined type or an array of one, the types of its image and its sampler, and whether the second is an array.
fn halves(editor: &mut Editor, ty: Word) -> Option<(Word, Word, bool)> {
    let Instruction { class, operands, .. } = definition(editor.0, ty)?.clone();
    let inner = operands.first()?.id_ref_any()?;
    match class.opcode {
        Op::TypeSampledImage => Some((inner, editor.declare(Op::TypeSampler, None, []), false)),
        Op::TypeRuntimeArray => {
            let (image, sampler, _) = halves(editor, inner)?;
            Some((editor.declare(Op::TypeRuntimeArray, None, [IdRef(image)]), sampler, false))
        }
        Op::TypeArray => {
            let (image, sampler, _) = halves(editor, inner)?;
            let [image, sampler] = [image, sampler]
                .map(|it| editor.declare(Op::TypeArray, None, [IdRef(it), operands[1].clone()]));
            Some((image, sampler, true))
        }
        _ => None,
    }
}

/// The same for a pointer to one.
fn pointer_halves(editor: &mut Editor, pointer: Word) -> Option<(Word, Word, bool)> {
    let (image, sampler, is_array) = halves(editor, pointee(editor.0, pointer)?)?;
    Some((
        editor.pointer_type(UniformConstant, image),
        editor.pointer_type(UniformConstant, sampler),
        is_array,
    ))
}

fn pointee(module: &Module, ty: Word) -> Option<Word> {
    definition(module, ty)
        .filter(|it| it.class.opcode == Op::TypePointer)
        .and_then(|it| ids(it).next())
}

impl Split {
    /// A function that takes a pointer to a combined one then takes that of its sampler too, after its own parameters.
    fn parameters(&mut self, editor: &mut Editor) {
        let mut functions = std::mem::take(&mut editor.0.functions);
        for function in &mut functions {
            let mut added = Vec::new();
            for parameter in &mut function.parameters {
                let Some((image, sampler, is_array)) =
                    parameter.result_type.and_then(|it| pointer_halves(editor, it))
                else {
                    continue;
                };
                parameter.result_type = Some(image);
                added.push(editor.instruction(Op::FunctionParameter, Some(sampler), []));
                self.samplers.extend(
                    parameter
                        .result_id
                        .zip(added[added.len() - 1].result_id.map(|it| (it, is_array))),
                );
            }
            let Some(head) = function.def.as_mut().filter(|_| !added.is_empty()) else { continue };
            function.parameters.append(&mut added);
            let types = Vec::from_iter(
                head.result_type
                    .into_iter()
                    .chain(function.parameters.iter().filter_map(|it| it.result_type))
                    .map(IdRef),
            );
            let mut known = editor
                .0
                .types_global_values
                .iter()
                .filter(|it| it.class.opcode == Op::TypeFunction);
            let known = known.find(|it| it.operands == types).and_then(|it| it.result_id);
            head.operands[1] =
                IdRef(known.unwrap_or_else(|| editor.declare_new(Op::TypeFunction, None, types)));
        }
        editor.0.functions = functions;
    }

    fn instruction(
        &mut self,
        editor: &mut Editor,
        mut it: Instruction,
        code: &mut Vec<Instruction>,
    ) {
        let (id, ty, first) =
            (it.result_id.unwrap_or(0), it.result_type.unwrap_or(0), ids(&it).next().unwrap_or(0));
        let mut add = |editor: &mut Editor, opcode, ty, operands: Vec<Operand>| {
            code.push(editor.instruction(opcode, Some(ty), operands));
            code[code.len() - 1].result_id.unwrap_or(0)
        };
        match (it.class.opcode, self.samplers.get(&first).copied()) {
            (
                Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject,
                Some((mut sampler, is_array)),
            ) => {
                let Some((image_type, sampler_type, is_still_array)) = pointer_halves(editor, ty)
                else {
                    return code.push(it);
                };
                if is_array && !is_still_array {
                    sampler = add(
                        editor,
                        Op::AccessChain,
                        sampler_type,
                        [&[IdRef(sampler)], &it.operands[1..]].concat(),
                    );
                }
                self.samplers.insert(id, (sampler, is_still_array));
                it.result_type = Some(image_type);
            }
            (Op::Load, Some((sampler, _))) => {
                let Some((image_type, sampler_type, _)) = halves(editor, ty) else {
                    return code.push(it);
                };
                self.values.insert(
                    id,
                    [ty, id, add(editor, Op::Load, sampler_type, vec![IdRef(sampler)])],
                );
                it.result_type = Some(image_type);
            }
            (Op::CopyObject, _) if let Some(&[combined, _, sampler]) = self.values.get(&first) => {
                self.values.insert(id, [combined, id, sampler]);
                it.result_type = halves(editor, combined).map(|it| it.0);
            }
            (opcode, _) => {
                let passed = ids(&it)
                    .filter(|_| opcode == Op::FunctionCall)
                    .filter_map(|it| self.samplers.get(&it));
                let passed = Vec::from_iter(passed.map(|it| IdRef(it.0)));
                // The two must be combined in the block that uses them.
                for operand in &mut it.operands {
                    if let Some(&[ty, image, sampler]) =
                        operand.id_ref_any().and_then(|it| self.values.get(&it))
                    {
                        *operand = IdRef(add(
                            editor,
                            Op::SampledImage,
                            ty,
                            vec![IdRef(image), IdRef(sampler)],
                        ));
                    }
                }
                it.operands.extend(passed);
            }
        }
        code.push(it);
    }
}
