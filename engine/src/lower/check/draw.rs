//! Checks a draw: links its shaders, binds by name, and picks its pipeline.

use super::Checker;
use crate::Result;
use crate::components::{DrawSettings, Specialization, View};
use crate::error::fault;
use crate::gpu::QUERY_BYTES;
use crate::ir::{Call, Canvas, DrawCall, Input, Op, PipelineRef, Region, Source};
use crate::pipelines::Linked;
use crate::scene::{Node, Subrange};
use crate::shader::{EntryKey, Link};
use heddle_graph::{Effect, Usage};
use naga::ShaderStage;
use std::sync::Arc;

impl Checker<'_> {
    pub(super) fn draw(&mut self, node: &Node, draw: &DrawSettings, canvas: &Canvas) -> Result<()> {
        let linked = self.link(draw)?;
        let link = &linked.link;
        let interface = &link.interface;
        let mut inputs = self.bind_all(&draw.bindings, interface, None)?;
        self.check_aliases(&interface.slots, &inputs)?;
        let reached = self.reached(interface, &draw.bindings, &draw.reached)?;
        self.check_feedback(link, &inputs, canvas)?;
        let mut state = self.render_state(draw, link, canvas)?;
        state.unfiltered = self.unfiltered(interface, &inputs)?;
        state.tables = self.table_layouts(interface, &inputs)?;
        self.out.tests_depth &= state.depth.as_ref().is_some_and(|it| it.format.has_depth_aspect());
        let result =
            draw.occlusion.map(|view| self.query_result(view, canvas)).transpose()?.flatten();
        let Some(empty) = self.replace_empty_lists(node, interface, &mut inputs)? else {
            self.skip(reached.after(inputs));
            return Ok(());
        };
        let bindings = inputs.len();
        let Some(mut geometry) =
            self.geometry(node, draw, link, canvas, &mut inputs, &mut state.buffers)?
        else {
            inputs.truncate(bindings);
            self.idle(reached.after(inputs));
            // No sample of it passes.
            result.into_iter().for_each(|target| self.push(Op::Fill { target, word: 0 }));
            return Ok(());
        };
        self.stand_in_for_bindings(node, interface, &mut inputs, Some(canvas))?;
        state.is_gated = self.gate_draw(node, interface, &mut inputs, &mut geometry)?;
        self.separate_reads(node, &mut inputs)?;
        if let Some(result) = result {
            if inputs.iter().filter_map(Input::region).any(|it| it.overlaps(&result)) {
                return Err(fault!(
                    Conflict,
                    "it both uses {} and counts its samples there",
                    self.label(&result)
                ));
            }
            geometry.query = Some(inputs.len());
            inputs.push(Input::Region(result, Usage::CopyTarget, Effect::Overwrite));
        }
        let (immediates, inputs) = (self.immediates(interface)?, inputs.into_boxed_slice());
        let pipeline = PipelineRef::Render(linked, Box::new(state), empty);
        let mut call = Call::new(pipeline, inputs, immediates);
        reached.add_to(&mut call);
        self.push(Op::Draw(DrawCall::new(node.entity, call, geometry)));
        Ok(())
    }

    pub(super) fn link(&mut self, draw: &DrawSettings) -> Result<Arc<Linked>> {
        self.require(
            draw.meshes.is_some(),
            wgpu::Features::EXPERIMENTAL_MESH_SHADER,
            "a mesh shader",
        )?;
        let [vertex_special, fragment_special] = self.constants_by_stage(draw)?;
        let key = |stage, name: &Option<_>, special| EntryKey {
            stage,
            name: name.clone(),
            special,
            folded: false,
        };
        // Both are asked for before either is needed, so that they compile side by side.
        let vertex_key = key(
            if draw.meshes.is_some() { ShaderStage::Mesh } else { ShaderStage::Vertex },
            &draw.vertex.entry,
            vertex_special.clone(),
        );
        let vertex = self.entry(draw.vertex.shader, &vertex_key);
        let fragment = match &draw.fragment {
            Some(it)
                if it.entry.is_some()
                    || it.shader != draw.vertex.shader
                    || self.module(it.shader)?.has(ShaderStage::Fragment) =>
            {
                Some(
                    self.entry(it.shader, &key(ShaderStage::Fragment, &it.entry, fragment_special)),
                )
            }
            _ => None,
        };
        let vertex = vertex?;
        let task = draw.meshes.as_ref().filter(|_| vertex.interface.payload_bytes().is_some());
        let task = task.map(|it| {
            self.entry(draw.vertex.shader, &key(ShaderStage::Task, &it.task_entry, vertex_special))
        });
        vertex.link(self.caps, [task.transpose()?.as_ref(), fragment.transpose()?.as_ref()])
    }

    /// Each stage goes without the constants that only the other stage's shader has.
    fn constants_by_stage(
        &mut self,
        draw: &DrawSettings,
    ) -> Result<[Option<Arc<Specialization>>; 2]> {
        let fragment = draw.fragment.as_ref().filter(|it| it.shader != draw.vertex.shader);
        let (Some(special), Some(fragment)) = (&draw.special, fragment) else {
            return Ok([draw.special.clone(), draw.special.clone()]);
        };
        let [vertex, fragment] = [draw.vertex.shader, fragment.shader].map(|it| self.module(it));
        let (vertex, fragment) = (vertex?, fragment?);
        Ok([(&vertex, &fragment), (&fragment, &vertex)].map(|(own, other)| {
            let mut special = Specialization::clone(special);
            special.constants.retain(|name, _| own.has_constant(name) || !other.has_constant(name));
            Some(Arc::new(special)).filter(|it| **it != Specialization::default())
        }))
    }

    /// Refuses a binding of what is being drawn into.
    fn check_feedback(&self, link: &Link, inputs: &[Input], canvas: &Canvas) -> Result<()> {
        let mut result = Ok(());
        canvas.targets.each_access(|target, effect| {
            let overlaps = |input: &Input| input.region().is_some_and(|it| it.overlaps(target));
            let Some(index) = inputs.iter().position(overlaps).or(self.table_with(target, inputs)).filter(|_| result.is_ok()) else { return };
            if !effect.writes() {
                result = self.caps.check_bound_target(self.label(target), self.format(target));
            } else {
                let help = match self.format(target).is_depth_stencil_format() {
                    _ if self.table_with(target, inputs) == Some(index) => "keep a target in a table that its own draws don't bind",
                    true => "attach it with `read_only_depth`, or copy it before the pass and bind the copy",
                    false => "copy it before the pass, and bind the copy",
                };
                let error =
                    fault!(Conflict, "{} is also a target of the render pass", self.label(target));
                result = Err(error
                    .at_binding(&link.interface.slots[index].name)
                    .help(help));
            }
        });
        result
    }

    /// Where an occlusion query's result goes, unless that is empty.
    fn query_result(&mut self, view: View, canvas: &Canvas) -> Result<Option<Region>> {
        let result = self.transferable(view, Usage::CopyTarget)?;
        let name = || self.label(&result);
        match &result.subrange {
            _ if self.gate.is_some() => {
                Err(fault!(Unsupported, "a draw in a conditional group can't count its samples"))
            }
            _ if canvas.views > 1 => {
                Err(fault!(Unsupported, "a draw into several layers can't count its samples"))
            }
            _ if self.resource(&result).source == Source::Import => {
                let error = fault!(
                    Import,
                    "{} is an import, so it can't get the result of a query",
                    name()
                );
                Err(error.help("count into one of Heddle's buffers, and copy that"))
            }
            subrange if subrange.is_empty() => Ok(None),
            Subrange::Bytes(range)
                if range.end - range.start == QUERY_BYTES
                    && range.start.is_multiple_of(QUERY_BYTES) =>
            {
                match self.caps.lacks_occlusion_queries {
                    true => Err(fault!(Unsupported, "wgpu has no occlusion queries in a browser")),
                    false => Ok(Some(result)),
                }
            }
            _ => {
                let error = fault!(
                    Size,
                    "a query's result is one `u64`, which that part of {} is not",
                    name()
                );
                Err(error.help("name 8 bytes of a buffer, from a multiple of 8"))
            }
        }
    }
}
