//! Rewrites naga's SPIR-V so that one dispatch does the work of many.
//!
//! Each buffer binding becomes an array of bindings, indexed by the workgroup's z. The built-ins
//! hide that axis, so each slice of the dispatch sees exactly what its own dispatch would have.

use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Capability, Decoration, Op, StorageClass};

const HEADER_WORDS: usize = 5;
const BOUND: usize = 3;

struct Instruction<'a> {
    op: Op,
    operands: &'a [u32],
}

/// For a shader that binds only buffers and whose workgroups are flat. Gives nothing if the
/// module uses a binding or a built-in in a way that isn't known here.
pub(super) fn rewrite(code: &[u32], width: u32) -> Option<Vec<u32>> {
    let instructions = parse(code)?;
    let first_function = instructions.iter().position(|it| it.op == Op::Function)?;
    let (declarations, functions) = instructions.split_at(first_function);
    let mut module = Rewriter::new(code, declarations);
    module.declare(declarations, width)?;
    functions.iter().try_for_each(|instruction| module.translate(instruction))?;
    Some(module.out)
}

fn parse(code: &[u32]) -> Option<Vec<Instruction<'_>>> {
    let (mut rest, mut instructions) = (code.get(HEADER_WORDS..)?, Vec::new());
    while let Some(&first) = rest.first() {
        let (words, after) = rest.split_at_checked(first as usize >> 16)?;
        instructions
            .push(Instruction { op: Op::from_u32(first & 0xFFFF)?, operands: words.get(1..)? });
        rest = after;
    }
    Some(instructions)
}

#[derive(Default)]
struct Rewriter {
    out: Vec<u32>,
    /// Each buffer variable's original pointer type.
    buffers: FxHashMap<u32, u32>,
    /// Each built-in variable that shows the z axis, and the value that its z must seem to have.
    built_ins: FxHashMap<u32, u32>,
    uint: u32,
    uint3: u32,
    /// The constants 0 and 1.
    constants: [u32; 2],
    workgroup_id: Option<u32>,
}

impl Rewriter {
    fn new(code: &[u32], declarations: &[Instruction]) -> Self {
        const BUILT_IN: u32 = Decoration::BuiltIn as u32;
        let mut module = Rewriter { out: code[..HEADER_WORDS].to_vec(), ..Rewriter::default() };
        for Instruction { op, operands } in declarations {
            match (op, *operands) {
                (Op::TypeInt, &[id, 32, 0]) => module.uint = id,
                (Op::TypeVector, &[id, scalar, 3]) if scalar == module.uint => module.uint3 = id,
                (Op::Variable, &[pointer, id, class, ..]) if is_buffer(class) => {
                    _ = module.buffers.insert(id, pointer)
                }
                (Op::Decorate, &[id, BUILT_IN, which]) => match BuiltIn::from_u32(which) {
                    Some(BuiltIn::WorkgroupId) => {
                        module.workgroup_id = Some(id);
                        module.built_ins.insert(id, 0);
                    }
                    Some(BuiltIn::GlobalInvocationId) => _ = module.built_ins.insert(id, 0),
                    Some(BuiltIn::NumWorkgroups) => _ = module.built_ins.insert(id, 1),
                    _ => {}
                },
                _ => {}
            }
        }
        module
    }

    fn declare(&mut self, declarations: &[Instruction], width: u32) -> Option<()> {
        let variables =
            declarations.iter().filter(|it| it.op == Op::Variable && is_buffer(it.operands[2]));
        for variable in variables.clone() {
            let capability = match StorageClass::from_u32(variable.operands[2])? {
                StorageClass::Uniform => Capability::UniformBufferArrayDynamicIndexing,
                _ => Capability::StorageBufferArrayDynamicIndexing,
            };
            self.emit(Op::Capability, &[capability as u32]);
        }
        let added_input = self.workgroup_id.is_none().then(|| self.new_id());
        self.workgroup_id = self.workgroup_id.or(added_input);

        let last_decoration = declarations.iter().rposition(|it| it.op == Op::Decorate)?;
        for (index, &Instruction { op, operands }) in declarations.iter().enumerate() {
            match op {
                Op::Variable if is_buffer(operands[2]) => {}
                Op::EntryPoint => self.emit(op, &[operands, added_input.as_slice()].concat()),
                _ => self.emit(op, operands),
            }
            if let Some(id) = added_input.filter(|_| index == last_decoration) {
                self.emit(
                    Op::Decorate,
                    &[id, Decoration::BuiltIn as u32, BuiltIn::WorkgroupId as u32],
                );
            }
        }

        if self.uint == 0 {
            self.uint = self.add_type(Op::TypeInt, &[32, 0]);
        }
        if self.uint3 == 0 {
            self.uint3 = self.add_type(Op::TypeVector, &[self.uint, 3]);
        }
        self.constants = [0, 1].map(|value| self.add_value(Op::Constant, self.uint, &[value]));
        if let Some(id) = added_input {
            let pointer = self.add_type(Op::TypePointer, &[StorageClass::Input as u32, self.uint3]);
            self.emit(Op::Variable, &[pointer, id, StorageClass::Input as u32]);
        }
        let width = self.add_value(Op::Constant, self.uint, &[width]);
        for variable in variables {
            let &[pointer, id, class] = variable.operands else { return None };
            let pointer = declarations
                .iter()
                .find(|it| it.op == Op::TypePointer && it.operands[0] == pointer)?;
            let array = self.add_type(Op::TypeArray, &[pointer.operands[2], width]);
            let pointer = self.add_type(Op::TypePointer, &[class, array]);
            self.emit(Op::Variable, &[pointer, id, class]);
        }
        Some(())
    }

    fn translate(&mut self, &Instruction { op, operands }: &Instruction) -> Option<()> {
        let mut operands = operands.to_vec();
        match op {
            Op::Load if self.built_ins.contains_key(&operands[2]) => {
                let real = self.add_value(Op::Load, operands[0], &operands[2..]);
                let z = self.constants[self.built_ins[&operands[2]] as usize];
                self.emit(Op::CompositeInsert, &[operands[0], operands[1], z, real, 2]);
                return Some(());
            }
            Op::AccessChain | Op::ArrayLength | Op::Load
                if self.buffers.contains_key(&operands[2]) =>
            {
                let workgroup = self.add_value(Op::Load, self.uint3, &[self.workgroup_id?]);
                let z = self.add_value(Op::CompositeExtract, self.uint, &[workgroup, 2]);
                operands[2] =
                    self.add_value(Op::AccessChain, self.buffers[&operands[2]], &[operands[2], z]);
            }
            // These take no such pointer, but have literals that could be mistaken for one.
            Op::ExtInst
            | Op::CompositeExtract
            | Op::CompositeInsert
            | Op::VectorShuffle
            | Op::Switch
            | Op::Variable => {}
            _ if operands
                .iter()
                .any(|id| self.buffers.contains_key(id) || self.built_ins.contains_key(id)) =>
            {
                return None;
            }
            _ => {}
        }
        self.emit(op, &operands);
        Some(())
    }

    fn new_id(&mut self) -> u32 {
        self.out[BOUND] += 1;
        self.out[BOUND] - 1
    }

    fn add_type(&mut self, op: Op, operands: &[u32]) -> u32 {
        let id = self.new_id();
        self.emit(op, &[&[id], operands].concat());
        id
    }

    fn add_value(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.new_id();
        self.emit(op, &[&[ty, id], operands].concat());
        id
    }

    fn emit(&mut self, op: Op, operands: &[u32]) {
        self.out.push((operands.len() as u32 + 1) << 16 | op as u32);
        self.out.extend_from_slice(operands);
    }
}

fn is_buffer(class: u32) -> bool {
    [StorageClass::Uniform as u32, StorageClass::StorageBuffer as u32].contains(&class)
}
