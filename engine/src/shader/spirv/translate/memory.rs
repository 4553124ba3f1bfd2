//! Reads and writes blocks: buffers, uniforms, push constants, and shared variables with atomics.
//!
//! GLSL has layouts that naga's types can't express, and not every back end heeds the offsets of
//! those that they can. So a block becomes a flat array of cells, and each access works out its own
//! address from the offsets and strides that glslang gave.

use super::builder::{Builder, Id, member};
use super::index::{Index, Shape, id, literal};
use super::resources::Resource;
use super::{Translator, Value};
use crate::Result;
use crate::shader::{BufferSlot, Interface, ParamLayout, SlotKind};
use heddle_graph::Usage;
use naga::BinaryOperator::{Add, Divide, Equal, Modulo, Multiply, ShiftLeft, ShiftRight, Subtract};
use naga::{AddressSpace, AtomicFunction, Expression, GlobalVariable, Handle, MathFunction};
use naga::{MemoryDecorations, Scalar, StorageAccess, TypeInner};
use rspirv::dr::Instruction;
use spirv::{Decoration, Op, StorageClass, Word};
use std::sync::Arc;

/// The variable that holds a block. It is a struct of one array, unless it has `members`.
#[derive(Clone, Copy)]
pub(super) struct Memory {
    global: Handle<GlobalVariable>,
    /// The type of all of the block's numbers if they have one, or else `u32`.
    pub cell: Scalar,
    /// Whether the array's elements are vectors of four cells.
    has_quads: bool,
    /// How many cells it has as members. A uniform's arrays can hold only quads, so one whose size
    /// isn't a whole number of them has no array.
    members: Option<u32>,
}

/// A place in a block, and the type of what is there.
#[derive(Clone)]
pub(super) struct Address {
    block: Resource,
    pub ty: Word,
    offset: u32,
    /// Indices that are known only at run time, each with its stride.
    terms: Vec<(Id, u32)>,
    /// The stride of the matrices here, and whether it is between rows.
    matrix: Option<(u32, bool)>,
}

/// A number that may be known already.
#[derive(Clone, Copy)]
enum Count {
    Known(u32),
    Computed(Id),
}

impl Count {
    fn value(self, ir: &Builder) -> Id {
        match self {
            Count::Known(count) => ir.word(count),
            Count::Computed(count) => count,
        }
    }

    fn index(self, ir: &Builder, base: Id) -> Id {
        match self {
            Count::Known(count) => ir.part(base, count),
            Count::Computed(count) => ir.element(base, count),
        }
    }
}

impl Address {
    fn is_aligned(&self, unit: u32) -> bool {
        self.terms.iter().all(|(_, stride)| stride.is_multiple_of(unit))
    }

    /// How many whole units of this size come before it.
    fn quotient(&self, ir: &Builder, unit: u32) -> Count {
        if !self.is_aligned(unit) {
            return Count::Computed(ir.with(self.quotient(ir, 1).value(ir), Divide, unit));
        }
        let add = |sum: Count, &(index, stride): &(Id, u32)| {
            let term = if stride == unit { index } else { ir.with(index, Multiply, stride / unit) };
            Count::Computed(if let Count::Known(0) = sum {
                term
            } else {
                ir.binary(Add, sum.value(ir), term)
            })
        };
        self.terms.iter().fold(Count::Known(self.offset / unit), add)
    }

    /// How many units of size `small` come before it, within its unit of size `large`.
    fn remainder(&self, ir: &Builder, large: u32, small: u32) -> Count {
        match self.is_aligned(large) {
            true => Count::Known(self.offset % large / small),
            false => {
                Count::Computed(ir.with(self.quotient(ir, small).value(ir), Modulo, large / small))
            }
        }
    }

    fn plus(&self, bytes: u32) -> Address {
        Address { offset: self.offset.saturating_add(bytes), ..self.clone() }
    }

    /// The bytes between the parts of the array, matrix or vector here.
    fn stride(&self, spirv: &Index) -> u32 {
        let part = spirv.part(self.ty, 0);
        let width = || spirv.scalar(part).map_or(4, cell_bytes);
        let given = match (spirv.shape(self.ty), self.matrix) {
            (Shape::Matrix(..), Some((stride, false)))
            | (Shape::Vector(..), Some((stride, true))) => Some(stride),
            (Shape::Matrix(..), Some(_)) | (Shape::Vector(..), _) => Some(width()),
            _ => spirv.number((self.ty, None), Decoration::ArrayStride),
        };
        given.unwrap_or_else(|| packed_bytes(spirv, part))
    }

    fn part(&self, spirv: &Index, index: u32) -> Address {
        let ty = spirv.part(self.ty, index);
        let Shape::Struct(_) = spirv.shape(self.ty) else {
            return Address { ty, ..self.plus(self.stride(spirv).saturating_mul(index)) };
        };
        let subject = (self.ty, Some(index));
        let packed = || (0..index).map(|it| packed_bytes(spirv, spirv.part(self.ty, it))).sum();
        let offset = spirv.number(subject, Decoration::Offset).unwrap_or_else(packed);
        let stride = spirv.number(subject, Decoration::MatrixStride);
        let matrix = stride.map(|stride| (stride, spirv.has(subject, Decoration::RowMajor)));
        Address { ty, matrix, ..self.plus(offset) }
    }
}

fn cell_bytes(scalar: Scalar) -> u32 {
    if scalar == Scalar::BOOL { 4 } else { scalar.width.into() }
}

/// The size of a type in shared memory, for which glslang gives no layout.
fn packed_bytes(spirv: &Index, ty: Word) -> u32 {
    let part = |index| packed_bytes(spirv, spirv.part(ty, index));
    match spirv.shape(ty) {
        Shape::Scalar(scalar) => cell_bytes(scalar).max(4),
        Shape::Struct(_) => (0..spirv.part_count(ty)).map(part).fold(0, u32::saturating_add),
        _ => part(0).saturating_mul(spirv.part_count(ty)),
    }
}

impl Translator<'_> {
    pub(super) fn start_of(&self, block: Resource, ty: Word) -> Value {
        Value::Address(Address { block, ty, offset: 0, terms: Vec::new(), matrix: None })
    }

    /// The address of a part. An index is clamped, so that it neither leaves its array nor wraps.
    pub(super) fn step(&mut self, address: Address, index: Word) -> Result<Address> {
        let (ir, spirv) = (self.ir, self.spirv);
        if let Some(index) = spirv.fixed(index) {
            return Ok(address.part(spirv, index));
        }
        let (stride, mut part) = (address.stride(spirv), address.part(spirv, 0));
        let len = match spirv.part_count(address.ty) {
            0 => (u32::MAX - address.offset) / stride,
            len => len,
        };
        let index =
            ir.math(MathFunction::Min, &[self.index(index)?, ir.word(len.saturating_sub(1))]);
        part.terms.push((index, stride));
        Ok(part)
    }

    pub(super) fn memory(&mut self, address: &Address) -> Memory {
        let (spirv, variable) = (self.spirv, address.block.variable);
        // Several blocks may be views of one binding.
        let slot = spirv.slot(variable);
        let mut views: Vec<_> =
            spirv.slots.iter().filter(|it| Some(it.1) == slot).map(|it| it.0).collect();
        views.extend(slot.is_none().then_some(variable));
        if let Some(&known) = self.memories.get(&views[0]) {
            return known;
        }
        let memory = self.new_memory(&views, slot);
        self.memories.insert(views[0], memory);
        memory
    }

    fn new_memory(&self, views: &[Word], slot: Option<usize>) -> Memory {
        let (ir, spirv, (class, ty)) = (self.ir, self.spirv, self.spirv.pointee(views[0]));
        let slot = slot.map(|slot| &self.interface.slots[slot]);
        let buffer =
            slot.and_then(|it| if let SlotKind::Buffer(it) = &it.kind { Some(it) } else { None });
        let mut scalars = Vec::new();
        views.iter().for_each(|&view| spirv.add_scalars(spirv.pointee(view).1, &mut scalars));
        let space = match (class, slot.map(|it| it.usage)) {
            (StorageClass::Workgroup, _) => AddressSpace::WorkGroup,
            (_, None) => AddressSpace::Immediate,
            (_, Some(Usage::Uniform)) => AddressSpace::Uniform,
            (_, Some(Usage::ShaderRead)) => AddressSpace::Storage { access: StorageAccess::LOAD },
            _ => AddressSpace::Storage { access: StorageAccess::LOAD | StorageAccess::STORE },
        };
        let bytes =
            buffer.map_or(self.interface.immediate_bytes(), |it| it.min_bytes.min(1 << 30) as u32);
        let is_fixed = matches!(space, AddressSpace::Uniform | AddressSpace::Immediate);
        let members = (is_fixed && !bytes.is_multiple_of(16)).then_some(bytes / 4);
        let cell = match scalars[..] {
            [only] if only.width > 1 && !is_fixed => only,
            _ => Scalar::U32,
        };
        // Half of a word can be written only atomically, since another thread may write the other.
        let writes_halves = cell.width == 4
            && scalars.iter().any(|it| it.width == 2)
            && slot.is_some_and(|it| it.effect != heddle_graph::Effect::Read);
        let is_atomic = writes_halves || views.iter().any(|view| spirv.atomic.contains(view));
        let ends_in_quads = |it: &BufferSlot| {
            it.min_bytes.is_multiple_of(16)
                && it.array.is_none_or(|it| (it.offset | it.stride).is_multiple_of(16))
        };
        let has_quads = match is_fixed {
            true => members.is_none(),
            false => {
                views.len() == 1
                    && cell.width == 4
                    && !is_atomic
                    && buffer.is_some_and(ends_in_quads)
            }
        };
        let element = match is_atomic {
            true => ir.ty(TypeInner::Atomic(cell)),
            false => ir.numeric(cell, if has_quads { 4 } else { 1 }),
        };
        let len = match space {
            AddressSpace::Storage { .. } => None,
            AddressSpace::WorkGroup => {
                Some((packed_bytes(spirv, ty) / u32::from(cell.width)).min(1 << 26))
            }
            _ => Some(bytes / 16),
        };
        let whole = ir.structure(match members {
            Some(cells) => vec![member(element); cells as usize],
            None => vec![member(ir.array(element, len))],
        });
        let whole = self.as_bound(whole, slot);
        let name =
            slot.map_or(spirv.name((views[0], None)), |it| Some(super::resources::array_name(it)));
        let global = ir.global(name, space, whole);
        let variable = &mut ir.module.borrow_mut().global_variables[global];
        variable.binding = slot.map(|it| it.at);
        if matches!(space, AddressSpace::Storage { .. }) {
            for (which, flag) in [
                (Decoration::Coherent, MemoryDecorations::COHERENT),
                (Decoration::Volatile, MemoryDecorations::VOLATILE),
            ] {
                variable
                    .memory_decorations
                    .set(flag, views.iter().any(|&view| self.is_qualified(view, which)));
            }
        }
        Memory { global, cell, has_quads, members }
    }

    /// Whether a block or any of its members has a memory qualifier.
    fn is_qualified(&self, variable: Word, which: Decoration) -> bool {
        let (spirv, mut ty) = (self.spirv, self.spirv.pointee(variable).1);
        if let Shape::Array(block, _) = spirv.shape(ty) {
            ty = block;
        }
        spirv.has((variable, None), which)
            || (0..spirv.part_count(ty)).any(|it| spirv.has((ty, Some(it)), which))
    }

    /// A pointer to the element of the array that holds an address.
    fn element_at(&self, memory: Memory, address: &Address) -> Id {
        let bytes = if memory.has_quads { 16 } else { memory.cell.width.into() };
        let array = self.ir.part(self.bound(memory.global, address.block), 0);
        address.quotient(self.ir, bytes).index(self.ir, array)
    }

    /// A pointer to the cell that holds an address, in a block that has an array.
    pub(super) fn cell_at(&self, memory: Memory, address: &Address) -> Id {
        let element = self.element_at(memory, address);
        if memory.has_quads {
            address.remainder(self.ir, 16, 4).index(self.ir, element)
        } else {
            element
        }
    }

    fn read_cell(&self, memory: Memory, address: &Address) -> Id {
        let ir = self.ir;
        let Some(cells) = memory.members else { return ir.load(self.cell_at(memory, address)) };
        let read = |cell| ir.load(ir.part(self.bound(memory.global, address.block), cell));
        match address.quotient(ir, 4) {
            Count::Known(cell) => read(cell),
            // Such a block has no arrays, so this indexes a vector or a matrix, which starts here.
            Count::Computed(wanted) => {
                let first = address.offset / 4;
                let reach: u32 = address.terms.iter().map(|(_, stride)| 3 * stride / 4).sum();
                let choose =
                    |other, cell| ir.select(ir.with(wanted, Equal, cell), read(cell), other);
                (first + 1..cells.min(first + reach + 2)).fold(read(first), choose)
            }
        }
    }

    /// Whether an address is that of a vector which is one whole element.
    fn is_quad(&self, memory: Memory, address: &Address) -> bool {
        let spirv = self.spirv;
        matches!(spirv.shape(address.ty), Shape::Vector(_, 4))
            && spirv.scalar(address.ty).is_some_and(|it| it.width == 4)
            && (memory.has_quads, address.stride(spirv), address.offset % 16) == (true, 4, 0)
            && address.is_aligned(16)
    }

    pub(super) fn read(&mut self, address: &Address) -> Result<Id> {
        let (ir, spirv, memory) = (self.ir, self.spirv, self.memory(address));
        if self.is_quad(memory, address) {
            return Ok(
                ir.cast(ir.load(self.element_at(memory, address)), self.scalar(address.ty)?.kind)
            );
        }
        let Shape::Scalar(_) = spirv.shape(address.ty) else {
            let (ty, parts) = (self.ty(address.ty)?, 0..spirv.part_count(address.ty));
            let parts = parts.map(|it| self.nested(|this| this.read(&address.part(spirv, it))));
            return Ok(ir.compose(ty, parts.collect::<Result<_>>()?));
        };
        let (scalar, first) = (self.scalar(address.ty)?, self.read_cell(memory, address));
        Ok(match scalar.width {
            _ if scalar == memory.cell => first,
            2 => ir.join_words(&[ir.binary(ShiftRight, first, half_shift(ir, address))], scalar),
            8 => ir.join_words(&[first, self.read_cell(memory, &address.plus(4))], scalar),
            _ => ir.join_words(&[first], scalar),
        })
    }

    pub(super) fn write(&mut self, address: &Address, value: Id) -> Result<()> {
        let (ir, spirv, memory) = (self.ir, self.spirv, self.memory(address));
        if self.is_quad(memory, address) {
            ir.store(self.element_at(memory, address), ir.cast(value, memory.cell.kind));
            return Ok(());
        }
        let Shape::Scalar(_) = spirv.shape(address.ty) else {
            return (0..spirv.part_count(address.ty)).try_for_each(|it| {
                self.nested(|this| this.write(&address.part(spirv, it), ir.part(value, it)))
            });
        };
        let scalar = self.scalar(address.ty)?;
        if scalar == memory.cell {
            ir.store(self.cell_at(memory, address), value);
        } else if scalar.width == 2 {
            let (pointer, shift) = (self.cell_at(memory, address), half_shift(ir, address));
            let keep = ir.not(ir.binary(ShiftLeft, ir.word(0xffff), shift));
            let bits = ir.binary(ShiftLeft, ir.split_into_words(value)[0], shift);
            for (fun, value) in [(AtomicFunction::And, keep), (AtomicFunction::InclusiveOr, bits)] {
                ir.push(naga::Statement::Atomic { pointer, fun, value, result: None });
            }
        } else {
            for (offset, word) in (0..).step_by(4).zip(ir.split_into_words(value)) {
                ir.store(self.cell_at(memory, &address.plus(offset)), word);
            }
        }
        Ok(())
    }

    pub(super) fn array_length(&mut self, it: &Instruction) -> Result<Id> {
        let Value::Address(block) = self.value(id(it, 0))? else {
            return Err(self.unsupported("the length of an array of bindings"));
        };
        let (ir, memory, array) =
            (self.ir, self.memory(&block), block.part(self.spirv, literal(it, 1)));
        let elements =
            ir.add(Expression::ArrayLength(ir.part(self.bound(memory.global, block.block), 0)));
        let bytes = ir.with(
            elements,
            Multiply,
            if memory.has_quads { 16 } else { memory.cell.width.into() },
        );
        // An empty buffer has no bytes, not even those before the array.
        let bytes = ir.math(MathFunction::Max, &[bytes, ir.word(array.offset)]);
        Ok(ir.with(ir.with(bytes, Subtract, array.offset), Divide, array.stride(self.spirv)))
    }
}

/// How far up its word a 16-bit number lies, in bits.
fn half_shift(ir: &Builder, address: &Address) -> Id {
    ir.with(address.remainder(ir, 4, 2).value(ir), Multiply, 16)
}

/// Rounds each uniform that has an array up to whole quads, as `std140` does, and push constants too.
pub(super) fn round_up_arrays(interface: &mut Interface, spirv: &Index) {
    fn has_array(spirv: &Index, ty: Word) -> bool {
        match spirv.shape(ty) {
            Shape::Struct(members) => members.iter().any(|it| has_array(spirv, it.unwrap_id_ref())),
            shape => matches!(shape, Shape::Array(..)),
        }
    }
    let round_up = |layout: &mut Arc<ParamLayout>| {
        Arc::make_mut(layout).bytes = layout.bytes.saturating_add(15) & !15
    };
    let variables =
        spirv.module.types_global_values.iter().filter(|it| it.class.opcode == Op::Variable);
    for variable in variables.filter_map(|it| it.result_id) {
        let (class, mut ty) = spirv.pointee(variable);
        if let Shape::Array(block, _) = spirv.shape(ty) {
            ty = block;
        }
        if class == StorageClass::PushConstant && has_array(spirv, ty) {
            interface.immediates.iter_mut().for_each(round_up);
        }
        let at = spirv.slot(variable).map(|slot| interface.slots[slot].at);
        for slot in interface.slots.iter_mut().filter(|slot| Some(slot.at) == at) {
            if let SlotKind::Buffer(BufferSlot { min_bytes, params: Some(layout), .. }) =
                &mut slot.kind
                && has_array(spirv, ty)
            {
                *min_bytes = min_bytes.saturating_add(15) & !15;
                round_up(layout);
            }
        }
    }
}
