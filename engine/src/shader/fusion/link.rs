//! Makes one kernel of several, in which each producer is a function from a position to an element.

use super::analysis::{Elements, Reach, global_of};
use super::import::Import;
use super::substitute::{self, Replacement, Storage, Substitute};
use super::{rounding, words};
use crate::Result;
use crate::capabilities::Capabilities;
use crate::error::fault;
use crate::shader::edit::{self, Builder, Id};
use crate::shader::{Code, Interface, Parsed, Slot, fingerprint, front, limits};
use naga::BinaryOperator::{
    Add, And, Divide, GreaterEqual, Less, LogicalAnd, Modulo, Multiply, Subtract,
};
use naga::{
    AddressSpace, Binding, BuiltIn, Expression, Function, GlobalVariable, Handle, Module,
    ResourceBinding, Scalar, Span, Statement, Type, TypeInner, VectorSize,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use wgpu::TextureFormat;

/// How to join some kernels. The result's slots are those that its parts [bind](Source::Bound), in order, and then a
/// uniform of four words for each extent.
#[derive(Clone, Hash)]
pub(crate) struct Recipe {
    /// Each producer comes before the part that reads it. The last part is the one that is launched.
    pub parts: Vec<Part>,
    /// How many extents the parts' outputs name.
    pub extents: usize,
}

#[derive(Clone)]
pub(crate) struct Part {
    pub interface: Arc<Interface>,
    /// By slot.
    pub sources: SmallVec<[Source; 4]>,
    /// The last part has none.
    pub output: Option<Output>,
}

/// What is behind one of a part's slots.
#[derive(Clone, Copy, Hash, PartialEq)]
pub(crate) enum Source {
    /// Memory. With a format, its texels are rounded to that.
    Bound(Option<TextureFormat>),
    /// The output of the part with this index.
    Part(usize),
    Output,
}

/// What a producer would have written. Sizes are extents, by index, so that a resize compiles nothing.
#[derive(Clone, Copy, Hash)]
pub(crate) struct Output {
    pub format: Option<TextureFormat>,
    pub size: usize,
    /// How much of it has threads. The rest is zero.
    pub covered: usize,
    /// The producer's workgroups and threads, if it needs to know them.
    pub groups: Option<usize>,
    pub threads: Option<usize>,
}

impl Hash for Part {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.interface.fingerprint, &self.sources, self.output).hash(state);
    }
}

struct Linker<'a> {
    caps: &'a Capabilities,
    recipe: &'a Recipe,
    module: Module,
    /// `vec3u`.
    position: Handle<Type>,
    /// It holds a zero that the driver can't know.
    zero: Handle<GlobalVariable>,
    extents: Vec<Handle<GlobalVariable>>,
    rounders: FxHashMap<TextureFormat, Handle<Function>>,
    interface: Interface,
    /// By part, until its reader takes it.
    producers: Vec<Option<Body>>,
}

/// A part's entry point, with its bindings replaced.
struct Body {
    function: Function,
    /// Each variable that must first get an element, with the function that gives that and the way to find it.
    inputs: Vec<(Handle<GlobalVariable>, Handle<Function>, Reach)>,
    /// The variables that each call must find fresh.
    privates: Vec<Handle<GlobalVariable>>,
    /// The one that it leaves its element in.
    result: Option<Handle<GlobalVariable>>,
}

impl Recipe {
    pub fn fingerprint(&self) -> u64 {
        fingerprint(self)
    }

    pub fn link(&self, caps: &Capabilities) -> Result<Interface> {
        puffin::profile_function!();
        let root = &self.parts[self.parts.len() - 1].interface;
        let mut linker = Linker::new(caps, self, root);
        for index in 0..self.parts.len() {
            let body = linker.body(index);
            linker.producers.push(Some(body));
        }
        let body = linker.producers.pop().flatten().expect("it was just made");
        let function = linker.entry_point(body);
        let Linker { mut module, mut interface, extents, .. } = linker;
        for extent in extents {
            let at = ResourceBinding { group: 0, binding: interface.slots.len() as u32 };
            module.global_variables[extent].binding = Some(at);
            interface.slots.push(Slot::words("(size)", at, wgpu::ShaderStages::COMPUTE, 16));
        }
        let entry = root.stages[0].entry_point().expect("it was analysed").clone();
        module.entry_points.push(naga::EntryPoint { function, ..entry });

        let validate = |module| {
            let invalid = |it: Box<naga::WithSpan<_>>| {
                fault!(Shader, "it can't be fused: {}", front::explain(it.as_inner()))
            };
            front::validate(caps, module).map_err(invalid)
        };
        let mut module = validate(module)?.module;
        naga::compact::compact(&mut module, naga::compact::KeepUnused::No);
        let parsed = validate(module)?;
        limits::check_module(&parsed.module, &parsed.info)?;
        let is_checked =
            |it: &Part| matches!(it.interface.stages[0].code, Code::Naga { checked: true, .. });
        let (parsed, checked) = (Arc::new(parsed), self.parts.iter().any(is_checked));
        interface.set_code(naga::ShaderStage::Compute, Code::Naga { parsed, checked });
        limits::check(&interface, caps).map(|()| interface)
    }
}

impl Interface {
    /// The same, with the texels of these slots rounded to these formats.
    pub fn with_rounding(
        self: Arc<Self>,
        caps: &Capabilities,
        rounded: &[(usize, TextureFormat)],
    ) -> Result<Interface> {
        let source = |slot| Source::Bound(rounded.iter().find(|it| it.0 == slot).map(|it| it.1));
        let sources = (0..self.slots.len()).map(source).collect();
        Recipe { parts: vec![Part { interface: self, sources, output: None }], extents: 0 }
            .link(caps)
    }
}

impl Part {
    fn parsed(&self) -> &Parsed {
        let Code::Naga { parsed, .. } = &self.interface.stages[0].code else {
            unreachable!("it was analysed")
        };
        parsed
    }

    fn elements(&self) -> &Elements {
        self.interface.elements().expect("only such kernels are parts")
    }

    /// How a producer finds the element that it writes.
    fn reach(&self) -> Reach {
        let elements = self.elements();
        elements.output.and_then(|it| elements.slots[it].reach).expect("it is a producer")
    }
}

impl<'a> Linker<'a> {
    fn new(caps: &'a Capabilities, recipe: &'a Recipe, root: &Interface) -> Self {
        let mut module = Module::default();
        let mut words = |size| {
            edit::unnamed(&mut module.types, TypeInner::Vector { size, scalar: Scalar::U32 })
        };
        let (position, extent) = (words(VectorSize::Tri), words(VectorSize::Quad));
        let word = edit::unnamed(&mut module.types, TypeInner::Scalar(Scalar::U32));
        let zero = edit::variable(&mut module, "heddle_zero", AddressSpace::Private, word);
        let extents = (0..recipe.extents)
            .map(|_| edit::variable(&mut module, "heddle_size", AddressSpace::Uniform, extent))
            .collect();
        let (slots, samplings, rounders, producers) = Default::default();
        let (fingerprint, elements) = (recipe.fingerprint(), Arc::new(Err("is fused already")));
        let interface = Interface { slots, samplings, fingerprint, elements, ..root.clone() };
        Linker { caps, recipe, module, position, zero, extents, rounders, interface, producers }
    }

    fn body(&mut self, index: usize) -> Body {
        let part = &self.recipe.parts[index];
        let (parsed, slots) = (part.parsed(), &part.interface.slots);
        let mut import = Import::new(&mut self.module, &parsed.module);
        let is_private = |it: &Handle<GlobalVariable>| {
            self.module.global_variables[*it].space == AddressSpace::Private
        };
        let privates = import.globals.iter().copied().filter(is_private).collect();
        let mut body =
            Body { function: Function::default(), inputs: Vec::new(), privates, result: None };
        // A variable that is replaced keeps a binding until nothing names it.
        for &global in &import.globals {
            let binding = &mut self.module.global_variables[global].binding;
            *binding =
                binding.and(Some(ResourceBinding { group: 1, binding: global.index() as u32 }));
        }

        let (mut substitutes, mut moved) = (Vec::new(), vec![0; slots.len()]);
        for (slot, &source) in part.sources.iter().enumerate() {
            let global = import.globals[global_of(parsed, &slots[slot]).index()];
            let substitute = match source {
                Source::Bound(format) => {
                    moved[slot] = self.interface.slots.len();
                    let at = ResourceBinding { group: 0, binding: moved[slot] as u32 };
                    self.module.global_variables[global].binding = Some(at);
                    self.interface.slots.push(Slot { at, ..slots[slot].clone() });
                    let Some(format) = format else { continue };
                    Substitute::Rounded(self.rounder(format))
                }
                Source::Output => {
                    let output = part.output.expect("it is a producer");
                    let round = output.format.map(|it| self.rounder(it));
                    Substitute::Replaced(self.replacement(global, output, |this, element| {
                        let result = *body.result.insert(this.private(element));
                        body.privates.push(result);
                        Storage::Variable(result, round)
                    }))
                }
                Source::Part(producer) => {
                    let output = self.recipe.parts[producer].output.expect("it is a producer");
                    let reach = part.elements().slots[slot].reach.expect("it can be replaced");
                    // A producer runs only where it has threads, and there its input may be sure to have them too.
                    let is_inside = part.output.is_some_and(|it| it.covered == output.covered)
                        && reach == part.reach();
                    Substitute::Replaced(self.replacement(global, output, |this, element| {
                        let function = this.producer(producer, element, is_inside);
                        if !reach.is_single() {
                            return Storage::Computed(function);
                        }
                        let variable = this.private(element);
                        body.inputs.push((variable, function, reach));
                        Storage::Variable(variable, None)
                    }))
                }
            };
            substitutes.push((global, substitute));
        }
        let samplings = part.interface.samplings.iter();
        self.interface
            .samplings
            .extend(samplings.map(|&(texture, sampler)| (moved[texture], moved[sampler])));

        let first = self.module.functions.len();
        body.function =
            import.function(&mut self.module, &parsed.module.entry_points[0].function, &Vec::new());
        let callees = self.module.functions.iter_mut().skip(first).map(|(_, it)| it);
        callees
            .chain([&mut body.function])
            .for_each(|it| substitute::apply(it, &substitutes, self.position));
        body
    }

    /// `by` gets the type of an element.
    fn replacement(
        &mut self,
        binding: Handle<GlobalVariable>,
        output: Output,
        by: impl FnOnce(&mut Self, Handle<Type>) -> Storage,
    ) -> Replacement {
        let ty = self.module.global_variables[binding].ty;
        let (element, sides) = match self.module.types[ty].inner {
            TypeInner::Image { dim, class, .. } => {
                let scalar = match class {
                    naga::ImageClass::Storage { format, .. } => format.into(),
                    naga::ImageClass::Sampled { kind, .. } => Scalar { kind, width: 4 },
                    _ => unreachable!("no other is replaced"),
                };
                let texel = TypeInner::Vector { size: VectorSize::Quad, scalar };
                let sides = match dim {
                    naga::ImageDimension::D1 => 1,
                    naga::ImageDimension::D2 => 2,
                    _ => 3,
                };
                (edit::unnamed(&mut self.module.types, texel), sides)
            }
            _ => (words::element_of(&self.module, ty).expect("it can be replaced"), 1),
        };
        let is_wrapped = matches!(self.module.types[ty].inner, TypeInner::Struct { .. });
        Replacement {
            by: by(self, element),
            size: self.extents[output.size],
            element,
            sides,
            is_wrapped,
        }
    }

    /// The function that gives a producer's element at a position, as its reader's type. If that is sure to be
    /// `inside` what the producer covers, it doesn't look.
    fn producer(
        &mut self,
        index: usize,
        wanted: Handle<Type>,
        is_inside: bool,
    ) -> Handle<Function> {
        let (part, body) = (&self.recipe.parts[index], self.producers[index].take());
        let Body { function: mut run, inputs, privates, result } = body.expect("it has one reader");
        let (output, result) = part.output.zip(result).expect("it is a producer");
        let arguments = run.arguments.clone();
        run.arguments.iter_mut().for_each(|it| it.binding = None);
        let run = self.module.functions.append(run, Span::UNDEFINED);
        let round = output.format.map(|it| self.rounder(it));

        let mut function = Function {
            name: Some("heddle_element".to_owned()),
            arguments: vec![naga::FunctionArgument {
                name: None,
                ty: self.position,
                binding: None,
            }],
            result: Some(naga::FunctionResult { ty: wanted, binding: None }),
            ..Function::default()
        };
        edit::prepend(&mut function, |code| {
            let (thread, inside) = self.thread(code, index, is_inside);
            privates.iter().for_each(|&it| self.reset(code, it));
            self.fetch(code, &inputs, thread);
            let arguments =
                arguments.iter().map(|it| self.built_in(code, part, thread, it.ty, &it.binding));
            let arguments = arguments.collect();
            code.push(Statement::Call { function: run, arguments, result: None });

            let (value, own) = (code.load(result), self.module.global_variables[result].ty);
            let unless_outside = |code: &mut Builder, accept, reject| match inside {
                Some(condition) => code.add(Expression::Select { condition, accept, reject }),
                None => accept,
            };
            let value = match round {
                Some(round) => {
                    let nothing = code.add(Expression::ZeroValue(own));
                    let value = unless_outside(code, value, nothing);
                    code.call(round, vec![value])
                }
                None => {
                    // The driver can't know this mask, so it can't merge the arithmetic on its two sides.
                    let zero = code.load(self.zero);
                    let all = code
                        .add(Expression::Unary { op: naga::UnaryOperator::BitwiseNot, expr: zero });
                    let mask = unless_outside(code, all, zero);
                    let written = words::split(code, &mut self.module.types, (0, own), value);
                    words::join(code, &mut self.module.types, (0, wanted), &|code, offset| {
                        let word = written.iter().find(|it| it.0 == offset);
                        word.map_or(zero, |it| code.binary(And, it.1, mask))
                    })
                }
            };
            code.push(Statement::Return { value: Some(value) });
        });
        self.module.functions.append(function, Span::UNDEFINED)
    }

    /// The global position of the producer's thread that writes the element at the function's argument, and whether
    /// there is one. If not, the nearest runs in its place, since a branch would keep loads from overlapping.
    fn thread(&self, code: &mut Builder, index: usize, is_inside: bool) -> (Id, Option<Id>) {
        let part = &self.recipe.parts[index];
        let (output, reach) = (part.output.expect("it is a producer"), part.reach());
        let (at, covered) =
            (code.add(Expression::FunctionArgument(0)), code.load(self.extents[output.covered]));
        let (mut sides, mut inside) = ([code.word(0); 3], None);
        for (axis, side) in
            (0..).zip(&mut sides).take(if let Reach::Texel(sides) = reach { sides } else { 1 })
        {
            *side = code.part(at, axis);
            if !is_inside {
                let (end, one) = (code.part(covered, axis), code.word(1));
                let (is_less, last) =
                    (code.binary(Less, *side, end), code.binary(Subtract, end, one));
                inside = Some(inside.map_or(is_less, |it| code.binary(LogicalAnd, it, is_less)));
                *side = code.min(*side, last);
            }
            // Two parts would otherwise share their arithmetic on it, which changes how a driver contracts that.
            if part.elements().makes_floats {
                let (zero, own) = (code.load(self.zero), code.word(index as u32 + 1));
                let nothing = code.binary(Multiply, zero, own);
                *side = code.binary(Add, *side, nothing);
            }
        }
        if let Some(threads) = output.threads {
            let threads = code.load(self.extents[threads]);
            let [width, height] = [0, 1].map(|axis| code.part(threads, axis));
            let row = code.binary(Divide, sides[0], width);
            sides = [(Modulo, sides[0], width), (Modulo, row, height), (Divide, row, height)]
                .map(|(op, left, right)| code.binary(op, left, right));
        }
        (code.add(Expression::Compose { ty: self.position, components: sides.into() }), inside)
    }

    /// What one of a producer's arguments is in the thread at a global position.
    fn built_in(
        &self,
        code: &mut Builder,
        part: &Part,
        thread: Id,
        ty: Handle<Type>,
        binding: &Option<Binding>,
    ) -> Id {
        let size @ [width, height, _] = part.interface.workgroup;
        let components = size.map(|it| code.word(it)).into();
        let size = code.add(Expression::Compose { ty: self.position, components });
        match (binding, &self.module.types[ty].inner) {
            (None, TypeInner::Struct { members, .. }) => {
                let components =
                    members.iter().map(|it| self.built_in(code, part, thread, it.ty, &it.binding));
                let components = components.collect();
                code.add(Expression::Compose { ty, components })
            }
            (Some(Binding::BuiltIn(BuiltIn::GlobalInvocationId)), _) => thread,
            (Some(Binding::BuiltIn(BuiltIn::WorkGroupId)), _) => code.binary(Divide, thread, size),
            (Some(Binding::BuiltIn(BuiltIn::LocalInvocationId)), _) => {
                code.binary(Modulo, thread, size)
            }
            (Some(Binding::BuiltIn(BuiltIn::LocalInvocationIndex)), _) => {
                let local = code.binary(Modulo, thread, size);
                weighted(code, local, [1, width, width * height])
            }
            _ => {
                let groups =
                    part.output.and_then(|it| it.groups).expect("no other is in a producer");
                let groups = code.load(self.extents[groups]);
                code.first_sides(groups, 3)
            }
        }
    }

    fn entry_point(&mut self, Body { mut function, inputs, .. }: Body) -> Function {
        let wanted = [BuiltIn::WorkGroupId, BuiltIn::NumWorkGroups, BuiltIn::GlobalInvocationId];
        let places = wanted.map(|it| self.argument(&mut function, it));
        edit::prepend(&mut function, |code| {
            let [group, groups, thread] = places.map(|(argument, member)| {
                let argument = code.add(Expression::FunctionArgument(argument));
                member.map_or(argument, |it| code.part(argument, it))
            });
            let [group, groups] = [group, groups].map(|it| code.part(it, 0));
            let never = code.binary(GreaterEqual, group, groups);
            let value = code.add(Expression::As {
                expr: never,
                kind: naga::ScalarKind::Uint,
                convert: Some(4),
            });
            code.store(self.zero, value);
            self.fetch(code, &inputs, thread);
        });
        function
    }

    /// The entry point's argument for a built-in, and its member if that is a struct. One is added if need be.
    fn argument(&self, entry: &mut Function, built_in: BuiltIn) -> (u32, Option<u32>) {
        let binding = Some(Binding::BuiltIn(built_in));
        let found = (0..).zip(&entry.arguments).find_map(|(index, it)| {
            match &self.module.types[it.ty].inner {
                TypeInner::Struct { members, .. } => (0..)
                    .zip(members)
                    .find(|it| it.1.binding == binding)
                    .map(|it| (index, Some(it.0))),
                _ => (it.binding == binding).then_some((index, None)),
            }
        });
        found.unwrap_or_else(|| {
            entry.arguments.push(naga::FunctionArgument { name: None, ty: self.position, binding });
            (entry.arguments.len() as u32 - 1, None)
        })
    }

    /// Gives a thread the one element that it reads of each input.
    fn fetch(
        &self,
        code: &mut Builder,
        inputs: &[(Handle<GlobalVariable>, Handle<Function>, Reach)],
        thread: Id,
    ) {
        for &(variable, function, reach) in inputs {
            let at = match reach {
                Reach::Element(strides) => {
                    let value = weighted(code, thread, strides);
                    code.add(Expression::Splat { size: VectorSize::Tri, value })
                }
                _ => thread,
            };
            let value = code.call(function, vec![at]);
            code.store(variable, value);
        }
    }

    fn reset(&mut self, code: &mut Builder, private: Handle<GlobalVariable>) {
        let GlobalVariable { ty, init, .. } = self.module.global_variables[private];
        let constant = |init| {
            self.module.constants.append(naga::Constant { name: None, ty, init }, Span::UNDEFINED)
        };
        let value =
            code.add(init.map(constant).map_or(Expression::ZeroValue(ty), Expression::Constant));
        code.store(private, value);
    }

    fn private(&mut self, ty: Handle<Type>) -> Handle<GlobalVariable> {
        edit::variable(&mut self.module, "heddle_own", AddressSpace::Private, ty)
    }

    fn rounder(&mut self, format: TextureFormat) -> Handle<Function> {
        *self.rounders.entry(format).or_insert_with(|| {
            let library = rounding::module(format, self.caps);
            let mut import = Import::new(&mut self.module, &library);
            import.globals[0] = self.zero;
            let (last, _) = library.functions.iter().next_back().expect("it has some");
            import.callee(&mut self.module, last, Vec::new())
        })
    }
}

/// The sum of a position's sides, each times its stride.
fn weighted(code: &mut Builder, position: Id, strides: [u32; 3]) -> Id {
    let start = code.word(0);
    (0..).zip(strides).fold(start, |sum, (axis, stride)| {
        let (side, stride) = (code.part(position, axis), code.word(stride));
        let term = code.binary(Multiply, side, stride);
        code.binary(Add, sum, term)
    })
}
