//! Proves which elements of its bindings each of a kernel's threads touches, by following its calls.

use super::affine::{Affine, Value, unit};
use super::words;
use crate::shader::{Code, Interface, Parsed, Slot, SlotKind};
use naga::valid::FunctionInfo;
use naga::{
    AddressSpace, Binding, Block, BuiltIn, Expression, Function, GlobalVariable, Handle,
    ImageClass, Literal, ScalarKind, Statement, Type, TypeInner,
};

/// A kernel with more operations than this, once its calls are inlined, is not looked at.
const MAX_OPERATIONS: u32 = 1 << 16;

/// A phrase that can follow "the writer" or "the reader".
type Reason = &'static str;

/// What fusion knows of a kernel.
pub(crate) struct Elements {
    /// By slot.
    pub slots: Vec<SlotUse>,
    /// The one slot that it writes, if it is a producer.
    pub output: Result<usize, Reason>,
    pub operations: u32,
    pub has_loops: bool,
    /// Whether it asks how many workgroups there are.
    pub counts_groups: bool,
    /// Whether it makes floats of integers, and so perhaps of its position.
    pub(super) makes_floats: bool,
}

/// How a kernel uses a buffer or a texture.
#[derive(Clone, Copy)]
pub(crate) struct SlotUse {
    /// It is an error if a function couldn't stand in for the binding.
    pub reach: Result<Reach, Reason>,
    /// How many places touch an element, with each call counted.
    pub places: u32,
}

/// The elements that a thread touches.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reach {
    None,
    /// In a buffer, only the one whose index is the sum of the sides of its global position, each times this.
    Element([u32; 3]),
    /// In a texture with this many sides, only the one at its global position.
    Texel(usize),
    Any,
}

impl Reach {
    /// Whether each of so many threads has an element to itself, with no gaps between those.
    pub fn is_own(self, [x, y, z]: [u32; 3]) -> bool {
        match self {
            Reach::Element([along, down, deep]) => {
                along == 1
                    && (y == 1 || down == x)
                    && (z == 1 || Some(deep) == x.checked_mul(y))
                    && x.checked_mul(y).and_then(|it| it.checked_mul(z)).is_some()
            }
            Reach::Texel(sides) => [x, y, z][sides..].iter().all(|&it| it == 1),
            Reach::None | Reach::Any => false,
        }
    }

    /// Whether a thread touches only one element, which follows from its position.
    pub fn is_single(self) -> bool {
        matches!(self, Reach::Element(_) | Reach::Texel(_))
    }
}

struct Analysis<'a> {
    parsed: &'a Parsed,
    workgroup: [u32; 3],
    /// By global variable.
    uses: Vec<SlotUse>,
    /// Why it is no producer, whatever it writes.
    sharing: Option<Reason>,
    operations: u32,
    has_loops: bool,
    counts_groups: bool,
    makes_floats: bool,
}

/// One call of a function.
struct Frame<'a> {
    function: &'a Function,
    info: &'a FunctionInfo,
    arguments: Vec<Value>,
    /// By expression.
    values: Vec<Value>,
    /// By variable: its value if it is sure to have only one, and whether that is so.
    locals: Vec<(Value, bool)>,
    /// What all of its returns so far give.
    result: Option<Value>,
}

impl Elements {
    /// It is an error if the kernel can't be fused at all.
    pub fn of(interface: &Interface) -> Result<Elements, Reason> {
        let Code::Naga { parsed, .. } = &interface.stages[0].code else { return Err("is SPIR-V") };
        let (module, entry) = (&parsed.module, &parsed.module.entry_points[0]);
        if entry.stage != naga::ShaderStage::Compute {
            return Err("is no dispatch");
        }
        let is_special = |it: &Slot| it.element.is_some() || it.is_table;
        if interface.slots.iter().any(|it| is_special(it) || it.kind == SlotKind::Structure) {
            return Err("binds a table, an array of bindings or an acceleration structure");
        }
        let unused = |(_, it): (_, &GlobalVariable)| SlotUse {
            reach: check_kind(module, it).map(|()| Reach::None),
            places: 0,
        };
        let mut analysis = Analysis {
            parsed,
            workgroup: interface.workgroup,
            uses: module.global_variables.iter().map(unused).collect(),
            sharing: None,
            operations: 0,
            has_loops: false,
            counts_groups: false,
            makes_floats: false,
        };
        let arguments =
            entry.function.arguments.iter().map(|it| analysis.input(it.ty, &it.binding));
        let arguments = arguments.collect();
        analysis.call(&entry.function, parsed.info.get_entry_point(0), arguments);
        let Analysis { uses, sharing, operations, has_loops, counts_groups, makes_floats, .. } =
            analysis;
        if operations > MAX_OPERATIONS {
            return Err("is too long a shader");
        }
        let slots =
            Vec::from_iter(interface.slots.iter().map(|it| uses[global_of(parsed, it).index()]));
        let output = sharing.map_or_else(|| output_of(interface, &slots), Err);
        Ok(Elements { slots, output, operations, has_loops, counts_groups, makes_floats })
    }
}

pub(super) fn global_of(parsed: &Parsed, slot: &Slot) -> Handle<GlobalVariable> {
    let (mut globals, uses) =
        (parsed.module.global_variables.iter(), parsed.info.get_entry_point(0));
    let found =
        globals.find(|&(handle, it)| it.binding == Some(slot.at) && !uses[handle].is_empty());
    found.expect("a slot is a variable that is in use").0
}

fn output_of(interface: &Interface, slots: &[SlotUse]) -> Result<usize, Reason> {
    let mut written = (0..slots.len()).filter(|&slot| interface.slots[slot].effect.writes());
    match (written.next(), written.next()) {
        _ if interface.shared_bytes > 0 => Err("uses workgroup memory"),
        _ if interface.immediates.is_some() => Err("has immediates"),
        (Some(slot), None) if slots[slot].reach?.is_single() => Ok(slot),
        (Some(_), None) => Err("may write another element than its thread's own"),
        _ => Err("has more than one output"),
    }
}

fn check_kind(module: &naga::Module, global: &GlobalVariable) -> Result<(), Reason> {
    match (&module.types[global.ty].inner, global.space) {
        (_, AddressSpace::Storage { .. }) => words::element_of(module, global.ty).map(drop).ok_or(
            "doesn't see it as a plain array of 32-bit numbers, or of small structs of those",
        ),
        (
            TypeInner::Image {
                arrayed: false,
                dim,
                class: ImageClass::Sampled { multi: false, .. } | ImageClass::Storage { .. },
            },
            _,
        ) if *dim != naga::ImageDimension::Cube => Ok(()),
        _ => Err("binds it as a uniform, or as a texture with layers, samples or depth"),
    }
}

impl<'a> Analysis<'a> {
    /// The value of one of the entry point's arguments.
    fn input(&mut self, ty: Handle<Type>, binding: &Option<Binding>) -> Value {
        let size @ [width, height, _] = self.workgroup;
        match (binding, &self.parsed.module.types[ty].inner) {
            (None, TypeInner::Struct { members, .. }) => {
                Value::Parts(members.iter().map(|it| self.input(it.ty, &it.binding)).collect())
            }
            (Some(Binding::BuiltIn(BuiltIn::GlobalInvocationId)), _) => {
                Value::vector(|axis| Affine::global(axis, size))
            }
            (Some(Binding::BuiltIn(BuiltIn::LocalInvocationId)), _) => {
                Value::vector(|axis| Affine::local(axis, size))
            }
            (Some(Binding::BuiltIn(BuiltIn::WorkGroupId)), _) => Value::vector(Affine::group),
            (Some(Binding::BuiltIn(BuiltIn::LocalInvocationIndex)), _) => {
                let strides = [1, width, width.wrapping_mul(height)];
                let terms = (0..3).map(|axis| Affine::local(axis, size).times(strides[axis]));
                Value::Integer(terms.fold(Affine::default(), Affine::plus))
            }
            (Some(Binding::BuiltIn(BuiltIn::NumWorkGroups)), _) => {
                self.counts_groups = true;
                Value::Unknown
            }
            _ => {
                self.sharing = Some("uses subgroups");
                Value::Unknown
            }
        }
    }

    fn call(
        &mut self,
        function: &'a Function,
        info: &'a FunctionInfo,
        arguments: Vec<Value>,
    ) -> Value {
        self.operations = self.operations.saturating_add(1 + function.expressions.len() as u32);
        if self.operations > MAX_OPERATIONS {
            return Value::Unknown;
        }
        let values = vec![Value::Unknown; function.expressions.len()];
        let locals = assigned_once(function, info).map(|it| (Value::Unknown, it)).collect();
        let mut frame = Frame { function, info, arguments, values, locals, result: None };
        for (handle, _) in function.expressions.iter().filter(|it| it.1.needs_pre_emit()) {
            frame.values[handle.index()] = self.evaluate(&frame, handle);
        }
        self.block(&mut frame, &function.body, true);
        frame.result.unwrap_or_default()
    }

    /// All that follows a statement of the outermost block runs after it, and only once it has.
    fn block(&mut self, frame: &mut Frame<'a>, block: &'a Block, is_outermost: bool) {
        let Parsed { module, info } = self.parsed;
        for statement in block {
            let value = |it: Handle<Expression>| frame.values[it.index()].clone();
            match *statement {
                Statement::Emit(ref range) => {
                    range.clone().for_each(|it| frame.values[it.index()] = self.evaluate(frame, it))
                }
                Statement::Block(ref inner) => self.block(frame, inner, is_outermost),
                Statement::If { ref accept, ref reject, .. } => {
                    [accept, reject].into_iter().for_each(|it| self.block(frame, it, false))
                }
                Statement::Loop { ref body, ref continuing, .. } => {
                    self.has_loops = true;
                    [body, continuing].into_iter().for_each(|it| self.block(frame, it, false))
                }
                Statement::Switch { ref cases, .. } => {
                    cases.iter().for_each(|it| self.block(frame, &it.body, false))
                }
                Statement::Return { value: returned } => {
                    let new = returned.map(value).unwrap_or_default();
                    let agrees = frame.result.as_ref().is_none_or(|old| *old == new);
                    frame.result = Some(if agrees { new } else { Value::Unknown });
                }
                Statement::Store { pointer, value: stored } => match value(pointer) {
                    Value::Local(local) if is_outermost && frame.locals[local.index()].1 => {
                        frame.locals[local.index()].0 = value(stored)
                    }
                    other => self.use_whole(&other),
                },
                Statement::ImageStore { image, coordinate, .. } => {
                    self.touch_texel(&value(image), &value(coordinate))
                }
                Statement::Call { function, ref arguments, result } => {
                    let arguments = Vec::from_iter(arguments.iter().copied().map(value));
                    for argument in &arguments {
                        if !matches!(*argument, Value::Binding(it) if module.global_variables[it].space == AddressSpace::Handle)
                        {
                            self.use_whole(argument);
                        }
                    }
                    // A pointer to the caller's variable means nothing to the callee.
                    let passed = |it| if let Value::Local(_) = it { Value::Unknown } else { it };
                    let arguments = arguments.into_iter().map(passed).collect();
                    let returned =
                        self.call(&module.functions[function], &info[function], arguments);
                    result.into_iter().for_each(|it| frame.values[it.index()] = returned.clone());
                }
                Statement::Break | Statement::Continue => {}
                Statement::Atomic { .. } => self.sharing = Some("uses atomics"),
                Statement::ImageAtomic { image, .. } => {
                    self.use_whole(&value(image));
                    self.sharing = Some("uses atomics");
                }
                Statement::ControlBarrier(_)
                | Statement::MemoryBarrier(_)
                | Statement::WorkGroupUniformLoad { .. } => self.sharing = Some("has a barrier"),
                _ => self.sharing = Some("uses subgroups"),
            }
        }
    }

    fn evaluate(&mut self, frame: &Frame, handle: Handle<Expression>) -> Value {
        let module = &self.parsed.module;
        let value = |it: Handle<Expression>| &frame.values[it.index()];
        let type_of = |it: Handle<Expression>| frame.info[it].ty.inner_with(&module.types);
        match frame.function.expressions[handle] {
            Expression::Literal(literal) => of_literal(literal),
            Expression::Constant(it) => self.constant(module.constants[it].init),
            Expression::FunctionArgument(index) => frame.arguments[index as usize].clone(),
            Expression::LocalVariable(local) => Value::Local(local),
            Expression::GlobalVariable(global) => {
                match module.types[module.global_variables[global].ty].inner {
                    TypeInner::Array { .. } => Value::Array(global),
                    _ => Value::Binding(global),
                }
            }
            Expression::Load { pointer } => match *value(pointer) {
                Value::Local(local) => frame.locals[local.index()].0.clone(),
                ref other => {
                    self.use_whole(other);
                    Value::Unknown
                }
            },
            Expression::Access { base, index } => {
                self.touch_element(value(base), value(index));
                Value::Unknown
            }
            Expression::AccessIndex { base, index } => match *value(base) {
                Value::Binding(global) => Value::Array(global),
                ref base => {
                    self.touch_element(base, &Value::Unknown);
                    base.part(index as usize)
                }
            },
            Expression::Splat { size, value: it } => {
                Value::Parts(vec![value(it).clone(); size as usize].into())
            }
            Expression::Swizzle { size, vector, pattern } => Value::Parts(
                pattern[..size as usize]
                    .iter()
                    .map(|&it| value(vector).part(it as usize))
                    .collect(),
            ),
            Expression::Compose { ref components, .. } => {
                let is_vector = matches!(type_of(handle), TypeInner::Vector { .. });
                let parts = components.iter().flat_map(|&it| match *type_of(it) {
                    TypeInner::Vector { size, .. } if is_vector => {
                        (0..size as usize).map(|side| value(it).part(side)).collect()
                    }
                    _ => vec![value(it).clone()],
                });
                Value::Parts(parts.collect())
            }
            Expression::Select { condition, accept, reject } => match value(condition) {
                it if *it == of_literal(Literal::Bool(true)) => value(accept).clone(),
                it if *it == of_literal(Literal::Bool(false)) => value(reject).clone(),
                _ => Value::Unknown,
            },
            Expression::Binary { op, left, right } => value(left).apply(op, value(right)),
            Expression::As {
                expr,
                kind: ScalarKind::Uint | ScalarKind::Sint,
                convert: None | Some(4),
            } => value(expr).clone(),
            Expression::As { kind, .. } => {
                self.makes_floats |= kind == ScalarKind::Float;
                Value::Unknown
            }
            Expression::ImageLoad { image, coordinate, .. } => {
                self.touch_texel(value(image), value(coordinate));
                Value::Unknown
            }
            Expression::ImageSample { image, .. } => {
                if let Value::Binding(global) = *value(image) {
                    self.uses[global.index()].reach = Err("reads it through a sampler");
                }
                Value::Unknown
            }
            Expression::CooperativeLoad { .. } | Expression::CooperativeMultiplyAdd { .. } => {
                self.uses.iter_mut().for_each(|it| it.reach = Err("uses cooperative matrices"));
                Value::Unknown
            }
            _ => Value::Unknown,
        }
    }

    fn constant(&self, init: Handle<Expression>) -> Value {
        let module = &self.parsed.module;
        match module.global_expressions[init] {
            Expression::Literal(literal) => of_literal(literal),
            Expression::Constant(it) => self.constant(module.constants[it].init),
            Expression::Splat { size, value } => {
                Value::Parts(vec![self.constant(value); size as usize].into())
            }
            Expression::Compose { ty, ref components } if matches!(module.types[ty].inner, TypeInner::Vector { size, .. } if size as usize == components.len()) => {
                Value::Parts(components.iter().map(|&it| self.constant(it)).collect())
            }
            _ => Value::Unknown,
        }
    }

    fn use_whole(&mut self, pointer: &Value) {
        if let Value::Binding(global) | Value::Array(global) = *pointer {
            let reach = &mut self.uses[global.index()].reach;
            *reach = reach.and(Err("uses it as a whole"));
        }
    }

    fn touch_element(&mut self, array: &Value, index: &Value) {
        let Value::Array(global) = *array else { return };
        self.touch(global, self.strides(index).map_or(Reach::Any, Reach::Element));
    }

    fn touch_texel(&mut self, image: &Value, position: &Value) {
        let Value::Binding(global) = *image else { return };
        let sides = if let Value::Parts(parts) = position { parts.len() } else { 1 };
        let is_own = (0..sides).all(|it| self.strides(&position.part(it)) == Some(unit(it)));
        self.touch(global, if is_own { Reach::Texel(sides) } else { Reach::Any });
    }

    fn strides(&self, index: &Value) -> Option<[u32; 3]> {
        if let Value::Integer(index) = index { index.strides(self.workgroup) } else { None }
    }

    fn touch(&mut self, global: Handle<GlobalVariable>, new: Reach) {
        let SlotUse { reach, places } = &mut self.uses[global.index()];
        *reach = reach.map(|old| if old == Reach::None || old == new { new } else { Reach::Any });
        *places += 1;
    }
}

fn of_literal(literal: Literal) -> Value {
    match literal {
        Literal::U32(value) => Value::Integer(Affine::constant(value)),
        Literal::Bool(value) => Value::Integer(Affine::constant(value.into())),
        Literal::I32(value) => Value::Integer(Affine::constant(value.cast_unsigned())),
        _ => Value::Unknown,
    }
}

/// For each variable, whether just one use of it is anything but a load of all of it.
fn assigned_once(function: &Function, info: &FunctionInfo) -> impl Iterator<Item = bool> + use<> {
    let mut others = vec![0isize; function.local_variables.len()];
    for (handle, expression) in function.expressions.iter() {
        match *expression {
            Expression::LocalVariable(it) => others[it.index()] += info[handle].ref_count as isize,
            Expression::Load { pointer } => {
                if let Expression::LocalVariable(it) = function.expressions[pointer] {
                    others[it.index()] -= 1;
                }
            }
            _ => {}
        }
    }
    others.into_iter().map(|count| count == 1)
}
