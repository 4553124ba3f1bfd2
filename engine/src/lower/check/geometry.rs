//! A draw's vertex, index and indirect buffers, and how much of them it draws.

use super::{Checker, Inputs};
use crate::Result;
use crate::capabilities::Capabilities;
use crate::components::{DrawSettings, Vertices, View};
use crate::error::{fault, list};
use crate::gpu::{Counts, DynamicState, Geometry, VertexLayout};
use crate::ir::Canvas;
use crate::ir::{Input, Region};
use crate::scene::{Node, ResourceDesc, Subrange};
use crate::shader::{Link, Varying};
use heddle_graph::{Effect, Usage};
use naga::ScalarKind;
use std::ops::Range;
use wgpu::{VertexFormat, VertexStepMode};

/// How far a draw's two ranges may reach. `None` where no buffer bounds one.
#[derive(Clone, Copy, Default)]
pub(super) struct Reach {
    /// Of the indices, or of the vertices where there are none.
    pub items: Option<u32>,
    pub instances: Option<u32>,
}

impl Checker<'_> {
    /// Adds the buffers to `inputs`, and names them by their indices there. Gives nothing if there is
    /// nothing to draw.
    pub(super) fn geometry(
        &mut self,
        node: &Node,
        draw: &DrawSettings,
        link: &Link,
        canvas: &Canvas,
        inputs: &mut Inputs,
        layouts: &mut Vec<VertexLayout>,
    ) -> Result<Option<Geometry<usize>>> {
        draw.meshes.iter().try_for_each(|_| self.check_mesh_draw(draw, canvas))?;
        check_supplied(&link.inputs, &draw.vertices)?;
        let (count, limit) = (draw.vertices.len(), self.caps.limits.max_vertex_buffers);
        if count > limit as usize {
            return Err(fault!(
                Limit,
                "it has {count} buffers of vertices, and the device's limit is {limit}"
            ));
        }
        let (mut reach, mut vertices, mut indices) =
            (Reach::default(), smallvec::SmallVec::new(), None);
        for buffer in &draw.vertices {
            let layout = layout(buffer, &link.inputs, self.caps)?;
            let (region, len) = self.elements(buffer.view, Usage::Vertex, layout.stride)?;
            let bound = if buffer.step == VertexStepMode::Vertex {
                &mut reach.items
            } else {
                &mut reach.instances
            };
            *bound = Some(bound.map_or(len, |bound| bound.min(len)));
            layouts.push(layout);
            vertices.push(self.add_geometry(link, inputs, region, Usage::Vertex)?);
        }
        if let Some((view, format)) = draw.indices {
            self.caps.check_indexed(draw.primitive.topology)?;
            let (region, len) = self.elements(view, Usage::Index, format.byte_size() as u64)?;
            if indices_that_must_start_a_buffer(self.caps, draw).is_some()
                && !matches!(region.subrange, Subrange::Bytes(Range { start: 0, .. }))
            {
                let error = fault!(
                    Unsupported,
                    "on GL and lavapipe 22, an indirect draw's indices must start their buffer"
                );
                return Err(error.help("bind all of it and set each draw's first index"));
            }
            reach.items = Some(len);
            indices = Some((self.add_geometry(link, inputs, region, Usage::Index)?, format));
        }
        let has_nothing = canvas.is_empty() || inputs.iter().any(Input::is_empty);
        let Some(state) =
            (!has_nothing).then(|| dynamic_state(draw, canvas)).transpose()?.flatten()
        else {
            return Ok(None);
        };
        let counts = match draw.indirect {
            _ if let Some(meshes) = &draw.meshes => {
                self.mesh_counts(node, meshes, &link.interface, inputs)?
            }
            Some(view) => self.guard_draws(node, draw, view, reach, &link.interface, inputs)?,
            None => {
                let base_vertex = draw.base_vertex;
                if base_vertex != 0 && indices.is_none() {
                    return Err(fault!(
                        Binding,
                        "it has a base vertex, and no indices to add that to"
                    )
                    .help("use `range`"));
                }
                self.require_flag(
                    base_vertex != 0,
                    wgpu::DownlevelFlags::BASE_VERTEX,
                    "base vertex",
                )?;
                let range = within(
                    &draw.range,
                    reach.items,
                    3,
                    if indices.is_some() { "indices" } else { "vertices" },
                )?;
                let instances = within(&draw.instances, reach.instances, 1, "instances")?;
                (!range.is_empty() && !instances.is_empty()).then_some(Counts::Direct {
                    range,
                    base_vertex,
                    instances,
                })
            }
        };
        Ok(counts.map(|counts| Geometry { vertices, indices, counts, state, query: None }))
    }

    /// A buffer, and how many whole elements of this size it holds.
    fn elements(&mut self, view: View, usage: Usage, stride: u64) -> Result<(Region, u32)> {
        let region = self.region(view)?;
        let (ResourceDesc::Buffer { element_bytes, .. }, Subrange::Bytes(range)) =
            (self.resource(&region).desc, &region.subrange)
        else {
            return Err(fault!(
                Binding,
                "{} is a texture, so it can't be a {usage} buffer",
                self.label(&region)
            ));
        };
        // Scalars may be grouped into vertices, and indices into triangles. Bytes say nothing.
        let agrees = match usage {
            Usage::Index => {
                element_bytes == 1
                    || element_bytes == stride
                    || element_bytes > 4 && element_bytes.is_multiple_of(stride)
            }
            _ => element_bytes <= 4 || stride.is_multiple_of(element_bytes),
        };
        if !agrees {
            let error = fault!(
                Binding,
                "the elements of {} are {element_bytes} bytes, and each {usage} is {stride}",
                self.label(&region)
            );
            return Err(error.help(match usage {
                Usage::Index => "`indices` takes `u32`, and `indices_u16` takes `u16`",
                _ => "name every field, or `skip` its bytes",
            }));
        }
        self.permit(&region, usage, Effect::Read, false)?;
        let len = u32::try_from((range.end - range.start) / stride).unwrap_or(u32::MAX);
        Ok((region, len))
    }

    fn add_geometry(
        &self,
        link: &Link,
        inputs: &mut Inputs,
        region: Region,
        usage: Usage,
    ) -> Result<usize> {
        self.check_not_writable(&region, "geometry", &link.interface, inputs)?;
        inputs.push(Input::Region(region, usage, Effect::Read));
        Ok(inputs.len() - 1)
    }
}

/// Gives nothing if the viewport or the scissor leaves nothing to draw into.
fn dynamic_state(draw: &DrawSettings, canvas: &Canvas) -> Result<Option<DynamicState>> {
    let ([width, height], [left, top]) = (canvas.size, canvas.origin);
    let viewport @ [x, y, across, down] = draw.viewport.unwrap_or([0, 0, width, height]);
    if across == 0 || down == 0 {
        return Ok(None);
    }
    if x.saturating_add(across) > width || y.saturating_add(down) > height {
        return Err(fault!(
            Size,
            "its viewport of {across}×{down} at ({x}, {y}) is outside the targets, which are {width}×{height}"
        ));
    }
    let depth_range @ [near, far] = draw.depth_range;
    if !(0.0 <= near && near <= far && far <= 1.0) {
        return Err(fault!(
            Size,
            "its depths run from {near} to {far}, and must rise within 0 to 1"
        ));
    }
    // A scissor is cut to the viewport, as a window's clipping rectangles often reach past its edge.
    let scissor = draw.scissor.unwrap_or(viewport);
    let [start, end] = [0, 1].map(|side| {
        let edge = |it: [u32; 4], axis: usize| it[axis].saturating_add(side * it[axis + 2]);
        [0, 1].map(|axis| {
            edge(scissor, axis).clamp(viewport[axis], viewport[axis] + viewport[axis + 2])
        })
    });
    Ok((start[0] < end[0] && start[1] < end[1]).then(|| DynamicState {
        viewport: [left + x, top + y, across, down],
        scissor: [left + start[0], top + start[1], end[0] - start[0], end[1] - start[1]],
        depth_range,
        stencil_reference: draw.stencil.needs_ref_value().then_some(draw.stencil_reference),
        blend_constant: draw.blend_constant,
    }))
}

fn within(
    range: &Option<Range<u32>>,
    len: Option<u32>,
    default: u32,
    what: &str,
) -> Result<Range<u32>> {
    match (range.clone(), len) {
        (Some(range), Some(len)) if range.end > len => {
            Err(fault!(Size, "it draws {what} {range:?}, and its buffers hold {len}"))
        }
        (range, len) => Ok(range.unwrap_or(0..len.unwrap_or(default))),
    }
}

fn check_supplied(wanted: &[Varying], buffers: &[Vertices]) -> Result<()> {
    let names = buffers.iter().flat_map(|buffer| &buffer.attributes).map(|(name, ..)| &**name);
    for Varying { name, .. } in wanted {
        match names.clone().filter(|given| given == name).count() {
            1 => {}
            0 => {
                let error =
                    fault!(Binding, "the vertex shader takes it, and no buffer of vertices has it");
                let help = format!(
                    "attributes go by the shader's names, and the draw has {}",
                    list(names)
                );
                return Err(error.at_binding(name).help(help));
            }
            _ => return Err(fault!(Binding, "two attributes have this name").at_binding(name)),
        }
    }
    Ok(())
}

fn layout(buffer: &Vertices, wanted: &[Varying], caps: &Capabilities) -> Result<VertexLayout> {
    let stride = buffer.stride;
    if stride == 0 || !stride.is_multiple_of(wgpu::VERTEX_ALIGNMENT) {
        let error =
            fault!(Size, "a vertex has {stride} bytes, and must have a positive multiple of 4");
        return Err(error.help("pad it, and `skip` the padding"));
    }
    if stride > caps.limits.max_vertex_buffer_array_stride.into() {
        let limit = caps.limits.max_vertex_buffer_array_stride;
        return Err(fault!(
            Limit,
            "a vertex has {stride} bytes, and the device's limit is {limit}"
        ));
    }
    let mut attributes = Vec::new();
    for &(ref name, format, offset) in &buffer.attributes {
        let Some(input) = wanted.iter().find(|input| input.name == *name) else { continue };
        if kind_of(format) != input.kind {
            return Err(fault!(
                Binding,
                "the shader wants {:?} numbers, and the attribute is {format:?}",
                input.kind
            )
            .at_binding(name));
        }
        let (alignment, limit) = (format.size().min(4), caps.limits.max_vertex_attributes);
        if !offset.is_multiple_of(alignment) {
            let error = fault!(
                Size,
                "it starts at byte {offset} of a vertex, which is no multiple of {alignment}"
            );
            return Err(error
                .at_binding(name)
                .help("pad the field before it, and `skip` the padding"));
        }
        if input.location >= limit {
            let error = fault!(
                Limit,
                "it is at location {}, and the device has {limit} attributes",
                input.location
            );
            return Err(error.at_binding(name));
        }
        use VertexFormat::{Float64, Float64x2, Float64x3, Float64x4};
        let is_double = matches!(format, Float64 | Float64x2 | Float64x3 | Float64x4);
        if is_double && !caps.features.contains(wgpu::Features::VERTEX_ATTRIBUTE_64BIT) {
            return Err(fault!(
                Unsupported,
                "{format:?} needs the device feature VERTEX_ATTRIBUTE_64BIT"
            )
            .at_binding(name));
        }
        attributes.push(wgpu::VertexAttribute { format, offset, shader_location: input.location });
    }
    Ok(VertexLayout { stride, step: buffer.step, attributes })
}

fn kind_of(format: VertexFormat) -> ScalarKind {
    use VertexFormat::*;
    match format {
        Uint8 | Uint8x2 | Uint8x4 | Uint16 | Uint16x2 | Uint16x4 | Uint32 | Uint32x2 | Uint32x3
        | Uint32x4 => ScalarKind::Uint,
        Sint8 | Sint8x2 | Sint8x4 | Sint16 | Sint16x2 | Sint16x4 | Sint32 | Sint32x2 | Sint32x3
        | Sint32x4 => ScalarKind::Sint,
        _ => ScalarKind::Float,
    }
}

/// Some drivers ignore the offset of an indirect draw's indices.
pub(in crate::lower) fn indices_that_must_start_a_buffer(
    caps: &Capabilities,
    draw: &DrawSettings,
) -> Option<View> {
    let is_affected = caps.ignores_index_offset && draw.indirect.is_some();
    draw.indices.filter(|_| is_affected).map(|(view, _)| view)
}
