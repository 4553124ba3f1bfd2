//! The entry point. GLSL's inputs and outputs are private variables, which it fills from its
//! arguments before it calls `main`, and returns afterwards.

use super::Translator;
use super::builder::{Id, member};
use super::index::{Shape, Subject, id};
use super::subgroups::mask_below;
use crate::Result;
use naga::BinaryOperator::{Add, Equal, ExclusiveOr, Less};
use naga::{
    AddressSpace, Binding, BuiltIn, Expression, Interpolation, Sampling, Scalar, ScalarKind,
    ShaderStage, Statement,
};
use spirv::{Decoration, ExecutionMode, Op, StorageClass, Word};

/// A value that the translation needs, whether or not the shader declares it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Helper {
    /// The thread's place in its subgroup.
    Lane,
    /// The size of the subgroup.
    Lanes,
    /// It is false, which no compiler can know.
    Never,
}

/// One input or output as naga has them: a built-in, or a scalar or vector at a location.
struct Leaf {
    pointer: Id,
    ty: Word,
    name: String,
    /// The variable, and then each member on the way down to it. Their decorations all apply.
    subjects: Vec<Subject>,
    location: u32,
}

impl Translator<'_> {
    pub(super) fn helper(&mut self, helper: Helper) -> Id {
        let ir = self.ir;
        let known = self.helpers.iter().find(|it| it.0 == helper).map(|it| it.1);
        let global = known.unwrap_or_else(|| {
            let scalar = if helper == Helper::Never { Scalar::BOOL } else { Scalar::U32 };
            let global = ir.global(None, AddressSpace::Private, ir.numeric(scalar, 1));
            self.helpers.push((helper, global));
            global
        });
        ir.load(ir.add(Expression::GlobalVariable(global)))
    }

    pub(super) fn entry_point(&mut self) -> Result<()> {
        let (ir, module) = (self.ir, self.spirv.module);
        let mut early_depth_test = None;
        for mode in module.execution_modes.iter().map(|it| it.operands[1].unwrap_execution_mode()) {
            use ExecutionMode::*;
            match mode {
                EarlyFragmentTests => early_depth_test = Some(naga::EarlyDepthTest::Force),
                // The last three are promises that only allow optimizations.
                LocalSize | OriginUpperLeft | DepthReplacing | DepthGreater | DepthLess
                | DepthUnchanged => {}
                _ => return Err(self.unsupported(format_args!("the execution mode {mode:?}"))),
            }
        }
        let entry = &module.entry_points[0];
        let main = self.function(id(entry, 1), Vec::new())?;
        let function = ir.function(|| -> Result<()> {
            let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
            for variable in (3..entry.operands.len()).map(|position| id(entry, position)) {
                let is_located = !self.spirv.has((variable, None), Decoration::BuiltIn);
                let is_attribute = is_located && self.stage == ShaderStage::Vertex;
                match self.spirv.pointee(variable).0 {
                    StorageClass::Output => self.add_variable(variable, &mut outputs)?,
                    _ if is_attribute || self.variables.contains_key(&variable) => {
                        self.add_variable(variable, &mut inputs)?
                    }
                    _ => {}
                }
            }
            for input in inputs {
                ir.store(input.pointer, self.input(&input)?);
            }
            for &(helper, global) in &self.helpers {
                ir.store(ir.add(Expression::GlobalVariable(global)), self.helper_input(helper));
            }
            ir.push(Statement::Call { function: main, arguments: Vec::new(), result: None });
            self.return_outputs(outputs)
        })?;
        ir.module.borrow_mut().entry_points.push(naga::EntryPoint {
            name: "main".to_owned(),
            stage: self.stage,
            early_depth_test,
            workgroup_size: self.interface.workgroup,
            workgroup_size_overrides: None,
            function,
            mesh_info: None,
            task_payload: None,
            incoming_ray_payload: None,
        });
        Ok(())
    }

    fn add_variable(&mut self, variable: Word, leaves: &mut Vec<Leaf>) -> Result<()> {
        let (spirv, subject) = (self.spirv, (variable, None));
        let whole = Leaf {
            pointer: self.ir.add(Expression::GlobalVariable(self.variable(variable)?)),
            ty: spirv.pointee(variable).1,
            name: spirv.name(subject).unwrap_or("").to_owned(),
            subjects: vec![subject],
            location: spirv.number(subject, Decoration::Location).unwrap_or(0),
        };
        self.add_leaves(whole, leaves);
        Ok(())
    }

    /// Gives the location that follows the last one.
    fn add_leaves(&self, whole: Leaf, leaves: &mut Vec<Leaf>) -> u32 {
        let (spirv, mut location) = (self.spirv, whole.location);
        if self.built_in_of(&whole).is_some()
            || matches!(spirv.shape(whole.ty), Shape::Scalar(_) | Shape::Vector(..))
        {
            leaves.push(whole);
            return location + 1;
        }
        for index in 0..spirv.part_count(whole.ty) {
            let (mut subjects, subject) = (whole.subjects.clone(), (whole.ty, Some(index)));
            let mut name = format!("{}[{index}]", whole.name);
            if let Shape::Struct(_) = spirv.shape(whole.ty) {
                // glslang declares all of `gl_PerVertex`, and most of it needs features.
                if index > 0
                    && spirv.has(subject, Decoration::BuiltIn)
                    && !self.is_accessed(subjects[0].0, index)
                {
                    continue;
                }
                subjects.push(subject);
                name = spirv.name(subject).unwrap_or("").to_owned();
                location = spirv.number(subject, Decoration::Location).unwrap_or(location);
            }
            let (pointer, ty) = (self.ir.part(whole.pointer, index), spirv.part(whole.ty, index));
            location = self.add_leaves(Leaf { pointer, ty, name, subjects, location }, leaves);
        }
        location
    }

    fn is_accessed(&self, variable: Word, member: u32) -> bool {
        let code = self.spirv.module.functions.iter().flat_map(|it| it.all_inst_iter());
        let mut chains = code.filter(|it| it.class.opcode == Op::AccessChain);
        chains.any(|it| id(it, 0) == variable && self.spirv.fixed(id(it, 1)) == Some(member))
    }

    fn has(&self, leaf: &Leaf, which: Decoration) -> bool {
        leaf.subjects.iter().any(|&subject| self.spirv.has(subject, which))
    }

    fn built_in_of(&self, leaf: &Leaf) -> Option<spirv::BuiltIn> {
        let found =
            leaf.subjects.iter().find_map(|&it| self.spirv.decoration(it, Decoration::BuiltIn));
        found.map(|operands| operands[0].unwrap_built_in())
    }

    /// The entry point's argument for a built-in, which it may have only once.
    fn built_in(&self, which: BuiltIn, scalar: Scalar, lanes: u32) -> Id {
        let (ir, binding) = (self.ir, Some(Binding::BuiltIn(which)));
        match ir.edit_function(|it| it.arguments.iter().position(|it| it.binding == binding)) {
            Some(index) => ir.add(Expression::FunctionArgument(index as u32)),
            None => ir.argument(naga::FunctionArgument {
                name: None,
                ty: ir.numeric(scalar, lanes),
                binding,
            }),
        }
    }

    fn helper_input(&self, helper: Helper) -> Id {
        let ir = self.ir;
        match (helper, self.stage) {
            (Helper::Lane, _) => self.built_in(BuiltIn::SubgroupInvocationId, Scalar::U32, 1),
            (Helper::Lanes, _) => self.built_in(BuiltIn::SubgroupSize, Scalar::U32, 1),
            (_, ShaderStage::Vertex) => {
                ir.with(self.built_in(BuiltIn::VertexIndex, Scalar::U32, 1), Equal, u32::MAX)
            }
            (_, ShaderStage::Fragment) => {
                let x = ir
                    .part(self.built_in(BuiltIn::Position { invariant: false }, Scalar::F32, 4), 0);
                ir.binary(Less, x, ir.number_like(x, 0))
            }
            _ => {
                ir.with(ir.part(self.built_in(BuiltIn::NumWorkGroups, Scalar::U32, 3), 0), Equal, 0)
            }
        }
    }

    fn input(&mut self, leaf: &Leaf) -> Result<Id> {
        use spirv::BuiltIn::*;
        let (ir, ty, scalar) = (self.ir, self.ty(leaf.ty)?, self.scalar(leaf.ty)?);
        let below = |more| mask_below(ir, ir.with(self.helper_input(Helper::Lane), Add, more));
        let all = || mask_below(ir, self.helper_input(Helper::Lanes));
        Ok(match self.built_in_of(leaf) {
            Some(SubgroupLtMask) => below(0),
            Some(SubgroupLeMask) => below(1),
            Some(SubgroupEqMask) => ir.binary(ExclusiveOr, below(0), below(1)),
            Some(SubgroupGeMask) => ir.binary(ExclusiveOr, below(0), all()),
            Some(SubgroupGtMask) => ir.binary(ExclusiveOr, below(1), all()),
            _ => match self.binding(leaf, self.stage == ShaderStage::Fragment)? {
                Binding::BuiltIn(which) => {
                    // naga's integer built-ins are all unsigned, and its sample mask is no array.
                    let given = if scalar.kind == ScalarKind::Sint { Scalar::U32 } else { scalar };
                    let value = self.built_in(which, given, self.spirv.part_count(leaf.ty).max(1));
                    let value = ir.cast(value, scalar.kind);
                    if which == BuiltIn::SampleMask { ir.compose(ty, vec![value]) } else { value }
                }
                binding => ir.argument(naga::FunctionArgument {
                    name: Some(leaf.name.clone()),
                    ty,
                    binding: Some(binding),
                }),
            },
        })
    }

    fn return_outputs(&mut self, outputs: Vec<Leaf>) -> Result<()> {
        let (ir, mut members, mut values) = (self.ir, Vec::new(), Vec::new());
        let mut add = |name, binding, value| {
            members.push(naga::StructMember {
                name,
                binding: Some(binding),
                ..member(ir.type_of(value))
            });
            values.push(value);
        };
        let mut has_position = false;
        for leaf in outputs {
            let binding = self.binding(&leaf, self.stage == ShaderStage::Vertex)?;
            let mut value = ir.load(leaf.pointer);
            if binding == Binding::BuiltIn(BuiltIn::SampleMask) {
                value = ir.cast(ir.part(value, 0), ScalarKind::Uint);
            }
            has_position |= matches!(binding, Binding::BuiltIn(BuiltIn::Position { .. }));
            add(Some(leaf.name), binding, value);
        }
        if self.stage == ShaderStage::Vertex && !has_position {
            let nowhere = ir.add(Expression::ZeroValue(ir.numeric(Scalar::F32, 4)));
            add(None, Binding::BuiltIn(BuiltIn::Position { invariant: false }), nowhere);
        }
        let ty = (!members.is_empty()).then(|| ir.structure(members));
        ir.edit_function(|it| it.result = ty.map(|ty| naga::FunctionResult { ty, binding: None }));
        ir.push(Statement::Return { value: ty.map(|ty| ir.compose(ty, values)) });
        Ok(())
    }

    fn binding(&self, leaf: &Leaf, is_interpolated: bool) -> Result<Binding> {
        let has = |which| self.has(leaf, which);
        if let Some(which) = self.built_in_of(leaf) {
            let invariant = has(Decoration::Invariant) && self.stage == ShaderStage::Vertex;
            let unknown = || self.unsupported(format_args!("`{}`", leaf.name));
            return built_in(which, invariant).map(Binding::BuiltIn).ok_or_else(unknown);
        }
        for which in [Decoration::Component, Decoration::Index] {
            if leaf.subjects.iter().any(|&it| self.spirv.number(it, which).is_some_and(|it| it > 0))
            {
                return Err(self.unsupported(format_args!("a {which:?} for `{}`", leaf.name)));
            }
        }
        let (interpolation, sampling) = match self.scalar(leaf.ty)?.kind {
            _ if !is_interpolated => (None, None),
            _ if has(Decoration::PerVertexKHR) => (Some(Interpolation::PerVertex), None),
            ScalarKind::Float if !has(Decoration::Flat) => {
                let is_linear = has(Decoration::NoPerspective);
                let sampling = match (has(Decoration::Sample), has(Decoration::Centroid)) {
                    (true, _) => Sampling::Sample,
                    (_, true) => Sampling::Centroid,
                    _ => Sampling::Center,
                };
                (
                    Some(if is_linear {
                        Interpolation::Linear
                    } else {
                        Interpolation::Perspective
                    }),
                    Some(sampling),
                )
            }
            _ => (Some(Interpolation::Flat), None),
        };
        Ok(Binding::Location {
            location: leaf.location,
            interpolation,
            sampling,
            blend_src: None,
            per_primitive: false,
        })
    }
}

fn built_in(which: spirv::BuiltIn, invariant: bool) -> Option<BuiltIn> {
    use spirv::BuiltIn::*;
    Some(match which {
        Position | FragCoord => BuiltIn::Position { invariant },
        PointSize => BuiltIn::PointSize,
        ClipDistance => BuiltIn::ClipDistances,
        VertexIndex => BuiltIn::VertexIndex,
        InstanceIndex => BuiltIn::InstanceIndex,
        DrawIndex => BuiltIn::DrawIndex,
        ViewIndex => BuiltIn::ViewIndex,
        PrimitiveId => BuiltIn::PrimitiveIndex,
        PointCoord => BuiltIn::PointCoord,
        FrontFacing => BuiltIn::FrontFacing,
        FragDepth => BuiltIn::FragDepth,
        SampleId => BuiltIn::SampleIndex,
        SampleMask => BuiltIn::SampleMask,
        BaryCoordKHR => BuiltIn::Barycentric { perspective: true },
        BaryCoordNoPerspKHR => BuiltIn::Barycentric { perspective: false },
        GlobalInvocationId => BuiltIn::GlobalInvocationId,
        LocalInvocationId => BuiltIn::LocalInvocationId,
        LocalInvocationIndex => BuiltIn::LocalInvocationIndex,
        WorkgroupId => BuiltIn::WorkGroupId,
        NumWorkgroups => BuiltIn::NumWorkGroups,
        NumSubgroups => BuiltIn::NumSubgroups,
        SubgroupId => BuiltIn::SubgroupId,
        SubgroupSize => BuiltIn::SubgroupSize,
        SubgroupLocalInvocationId => BuiltIn::SubgroupInvocationId,
        _ => return None,
    })
}
