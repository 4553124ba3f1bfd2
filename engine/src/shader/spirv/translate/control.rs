//! Functions, calls, and the statements that SPIR-V's blocks stand for.

use super::builder::Id;
use super::index::{id, literal};
use super::resources::{Element, Key, Resource};
use super::{Translator, Value};
use crate::shader::limits::MAX_DEPTH;
use crate::{Result, error::fault};
use naga::{
    AddressSpace, Block, Expression, Function, Handle, Scalar, Statement, SwitchCase, SwitchValue,
    TypeInner,
};
use rspirv::dr::{self, Instruction};
use rustc_hash::FxHashMap;
use spirv::{Op, StorageClass, Word};

/// Copying a large array out of a block takes several expressions for each number in it.
const MAX_EXPRESSIONS: usize = 1 << 22;

/// The state of translating one function.
#[derive(Default)]
pub(super) struct Frame<'a> {
    pub values: FxHashMap<Word, Value>,
    /// The variable that stands for each `OpPhi`.
    pub phis: FxHashMap<Word, Id>,
    /// By block: the variables of the `OpPhi` that follow it, each with its value from that block.
    phi_values: FxHashMap<Word, Vec<(Id, Word)>>,
    blocks: FxHashMap<Word, &'a dr::Block>,
}

/// The blocks at which a run of statements ends.
#[derive(Clone, Copy, Default)]
struct Exits<'a> {
    /// Reaching one of these ends the run with no statement.
    ends: &'a [Word],
    break_to: Option<Word>,
    continue_to: Option<Word>,
}

/// How a run of statements ended.
enum End {
    /// With a statement that jumps.
    Jump,
    At(Word),
    /// With the test of a `do` loop, which goes on while this holds.
    While(Id),
}

impl<'a> Translator<'a> {
    /// Counts a level of recursion.
    pub(super) fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth > MAX_DEPTH || self.ir.expressions.get() > MAX_EXPRESSIONS {
            return Err(fault!(
                Limit,
                "{} is over the limit of {MAX_DEPTH} levels and {MAX_EXPRESSIONS} expressions once it is checked",
                self.paths[0]
            ));
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    /// `keys` has one entry for each parameter that is an image or a sampler.
    pub(super) fn function(&mut self, word: Word, keys: Vec<Key>) -> Result<Handle<Function>> {
        let signature = (word, keys);
        if let Some(&known) = self.functions.get(&signature) {
            return Ok(known);
        }
        let (ir, outer) = (self.ir, std::mem::take(&mut self.frame));
        let function = ir.function(|| self.function_body(word, &signature.1))?;
        self.frame = outer;
        let handle = ir.module.borrow_mut().functions.append(function, naga::Span::UNDEFINED);
        self.functions.insert(signature, handle);
        Ok(handle)
    }

    fn function_body(&mut self, word: Word, keys: &[Key]) -> Result<()> {
        let (ir, spirv, mut keys) = (self.ir, self.spirv, keys.iter());
        let (function, returned) = (spirv.functions[&word], spirv.type_of(word));
        let argument = |ty| ir.argument(naga::FunctionArgument { name: None, ty, binding: None });
        for parameter in function.parameters.iter().filter_map(|it| it.result_id) {
            let ty = spirv.type_of(parameter);
            let is_pointer = spirv.get(ty).class.opcode == Op::TypePointer;
            let value = if self.is_resource(parameter) {
                let Key { variable, element } = *keys.next().expect("the call has one for each");
                let chosen = || Element::Chosen(argument(ir.numeric(Scalar::U32, 1)));
                let element = element.map(|fixed| fixed.map_or_else(chosen, Element::Fixed));
                Value::Resource(Resource { variable, element })
            } else if is_pointer {
                let base = self.ty(spirv.pointee(parameter).1)?;
                Value::Plain(argument(
                    ir.ty(TypeInner::Pointer { base, space: AddressSpace::Function }),
                ))
            } else {
                Value::Plain(argument(self.ty(ty)?))
            };
            self.frame.values.insert(parameter, value);
        }
        let returns = spirv.get(returned).class.opcode != Op::TypeVoid;
        let result = returns.then(|| self.ty(returned)).transpose()?;
        let name = spirv.name((word, None)).and_then(|name| name.split('(').next());
        ir.edit_function(|function| {
            function.name = name.map(str::to_owned);
            function.result = result.map(|ty| naga::FunctionResult { ty, binding: None });
        });
        for phi in function.all_inst_iter().filter(|it| it.class.opcode == Op::Phi) {
            let variable = ir.local(self.ty(phi.result_type.unwrap_or(0))?);
            self.frame.phis.insert(phi.result_id.unwrap_or(0), variable);
            for position in (0..phi.operands.len()).step_by(2) {
                let values = self.frame.phi_values.entry(id(phi, position + 1)).or_default();
                values.push((variable, id(phi, position)));
            }
        }
        let blocks = function.blocks.iter().filter_map(|it| Some((it.label_id()?, it)));
        self.frame.blocks = blocks.collect();
        let first = function.blocks[0].label_id().unwrap_or(0);
        self.nested(|this| this.run(first, Exits::default(), false)).map(drop)
    }

    /// Whether a parameter is an image or a sampler, or an array of them.
    fn is_resource(&self, parameter: Word) -> bool {
        match self.spirv.get(self.spirv.type_of(parameter)).class.opcode {
            Op::TypePointer => self.spirv.pointee(parameter).0 == StorageClass::UniformConstant,
            opcode => matches!(opcode, Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage),
        }
    }

    pub(super) fn call(&mut self, it: &Instruction) -> Result<Option<Id>> {
        let (ir, mut keys, mut arguments) = (self.ir, Vec::new(), Vec::new());
        for argument in (1..it.operands.len()).map(|position| id(it, position)) {
            let Value::Resource(Resource { variable, element }) = self.value(argument)? else {
                arguments.push(self.plain(argument)?);
                continue;
            };
            let element = element.map(|element| match element {
                Element::Fixed(index) => Some(index),
                Element::Chosen(index) => {
                    arguments.push(index);
                    None
                }
            });
            keys.push(Key { variable, element });
        }
        let function = self.function(id(it, 0), keys)?;
        let returns = ir.module.borrow().functions[function].result.is_some();
        let result = returns.then(|| ir.declare(Expression::CallResult(function)));
        ir.push(Statement::Call { function, arguments, result });
        Ok(result)
    }

    fn run_in_block(
        &mut self,
        label: Word,
        exits: Exits,
        is_entered: bool,
    ) -> Result<(Block, End)> {
        let ir = self.ir;
        let (block, end) = ir.block(|| self.nested(|this| this.run(label, exits, is_entered)));
        Ok((block, end?))
    }

    /// Translates blocks until one of `exits`. If the first `is_entered`, it is the start of the loop
    /// or the case that is being translated.
    fn run(&mut self, mut label: Word, exits: Exits, mut is_entered: bool) -> Result<End> {
        let ir = self.ir;
        let jump = |statement| {
            ir.push(statement);
            Ok(End::Jump)
        };
        loop {
            let block = self.frame.blocks[&label];
            let (last, code) = block.instructions.split_last().expect("a block ends in a jump");
            let merge = code.iter().rfind(|it| it.class.opname.ends_with("Merge"));
            let loop_merge = merge.filter(|it| it.class.opcode == Op::LoopMerge);
            match Some(label) {
                _ if std::mem::take(&mut is_entered) => {}
                _ if exits.ends.contains(&label) => return Ok(End::At(label)),
                to if to == exits.break_to => return jump(Statement::Break),
                to if to == exits.continue_to => return jump(Statement::Continue),
                _ if let Some(merge) = loop_merge => {
                    self.add_loop(label, id(merge, 0), id(merge, 1))?;
                    label = id(merge, 0);
                    continue;
                }
                _ => {}
            }
            for it in code.iter().filter(|it| !it.class.opname.ends_with("Merge")) {
                self.instruction(it)?;
            }
            for (variable, value) in self.frame.phi_values.remove(&label).unwrap_or_default() {
                ir.store(variable, self.plain(value)?);
            }
            let merge = merge.filter(|_| loop_merge.is_none()).map(|it| id(it, 0));
            label = match (last.class.opcode, merge) {
                (Op::Branch, _) => id(last, 0),
                (Op::BranchConditional, Some(merge)) => {
                    let (condition, exits) =
                        (self.plain(id(last, 0))?, Exits { ends: &[merge], ..exits });
                    let accept = self.run_in_block(id(last, 1), exits, false)?.0;
                    let reject = self.run_in_block(id(last, 2), exits, false)?.0;
                    ir.push(Statement::If { condition, accept, reject });
                    merge
                }
                (Op::BranchConditional, None) if Some(id(last, 2)) == exits.break_to => {
                    let condition = self.plain(id(last, 0))?;
                    if exits.continue_to.is_none() {
                        return Ok(End::While(condition));
                    }
                    let reject = Block::from_vec(vec![Statement::Break]);
                    ir.push(Statement::If { condition, accept: Block::new(), reject });
                    id(last, 1)
                }
                (Op::Switch, Some(merge)) => self.add_switch(last, merge, exits).map(|()| merge)?,
                (Op::Return, _) => return jump(Statement::Return { value: None }),
                (Op::ReturnValue, _) => {
                    return jump(Statement::Return { value: Some(self.plain(id(last, 0))?) });
                }
                (Op::Kill | Op::TerminateInvocation, _) => return jump(Statement::Kill),
                (Op::Unreachable, _) => return self.end_unreachable(exits),
                _ => return Err(self.unsupported(format_args!("this Op{}", last.class.opname))),
            };
        }
    }

    /// naga wants a function that has a result to end in a `return`, even where nothing arrives.
    fn end_unreachable(&self, exits: Exits) -> Result<End> {
        let (ir, is_outermost) = (self.ir, exits.ends.is_empty());
        let ty = ir.edit_function(|function| function.result.as_ref().map(|it| it.ty));
        if let Some(ty) = ty.filter(|_| is_outermost) {
            ir.push(Statement::Return { value: Some(ir.add(Expression::ZeroValue(ty))) });
        }
        Ok(End::Jump)
    }

    fn add_loop(&mut self, header: Word, merge: Word, step: Word) -> Result<()> {
        let ir = self.ir;
        let exits = Exits { ends: &[step], break_to: Some(merge), continue_to: Some(step) };
        let body = self.run_in_block(header, exits, true)?.0;
        let exits = Exits { ends: &[header], break_to: Some(merge), continue_to: None };
        let (continuing, break_if) = ir.block(|| {
            let end = self.nested(|this| this.run(step, exits, false));
            end.map(|end| if let End::While(goes_on) = end { Some(ir.not(goes_on)) } else { None })
        });
        ir.push(Statement::Loop { body, continuing, break_if: break_if? });
        Ok(())
    }

    fn add_switch(&mut self, it: &Instruction, merge: Word, exits: Exits) -> Result<()> {
        let selector = self.plain(id(it, 0))?;
        if self.ir.shape(selector).0.width != 4 {
            return Err(self.unsupported("a `switch` on an integer that isn't 32 bits wide"));
        }
        let selector = self.ir.cast(selector, naga::ScalarKind::Uint);
        let numbered = (2..it.operands.len()).step_by(2);
        let numbered = numbered.map(|at| (SwitchValue::U32(literal(it, at)), id(it, at + 1)));
        let (mut values, mut starts) = (FxHashMap::<Word, Vec<_>>::default(), Vec::new());
        for (value, start) in numbered.chain([(SwitchValue::Default, id(it, 1))]) {
            let values = values.entry(start).or_default();
            starts.extend(values.is_empty().then_some(start));
            values.push(value);
        }
        let ends: Vec<_> = starts.iter().copied().filter(|&start| start != merge).collect();
        let exits = Exits { ends: &ends, break_to: Some(merge), ..exits };
        // Each case's statements, and the case that it falls into.
        let mut bodies = FxHashMap::default();
        for &start in &starts {
            let (body, end) = self.run_in_block(start, exits, start != merge)?;
            bodies.insert(start, (body, if let End::At(next) = end { Some(next) } else { None }));
        }
        let followers: rustc_hash::FxHashSet<_> = bodies.values().filter_map(|it| it.1).collect();
        let mut cases = Vec::new();
        for first in starts.into_iter().filter(|start| !followers.contains(start)) {
            let mut next = Some(first);
            while let Some((start, (body, follower))) = next.and_then(|it| bodies.remove_entry(&it))
            {
                let shared = |&value| SwitchCase { value, body: Block::new(), fall_through: true };
                let (&value, others) = values[&start].split_last().expect("a value leads to it");
                cases.extend(others.iter().map(shared));
                cases.push(SwitchCase { value, body, fall_through: follower.is_some() });
                next = follower;
            }
        }
        // naga's SPIR-V back end miscounts the cases after an empty one, and falls into the wrong one.
        for case in cases.iter_mut().filter(|it| it.body.is_empty() && !followers.is_empty()) {
            case.body.push(Statement::Block(Block::new()), naga::Span::UNDEFINED);
        }
        self.ir.push(Statement::Switch { selector, cases });
        Ok(())
    }
}
