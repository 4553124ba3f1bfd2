//! How many workgroups a draw with a mesh shader runs.

use super::guard::Counted;
use super::{Checker, Inputs};
use crate::Result;
use crate::components::{DrawSettings, Meshes, Size};
use crate::error::fault;
use crate::gpu::Counts;
use crate::ir::{Canvas, DispatchSize, Input};
use crate::scene::Node;
use crate::shader::Interface;
use heddle_graph::{Effect, Usage};

impl Checker<'_> {
    /// Adds any buffer of counts to `inputs`. Gives nothing if there is nothing to draw.
    pub(super) fn mesh_counts(
        &mut self,
        node: &Node,
        meshes: &Meshes,
        interface: &Interface,
        inputs: &mut Inputs,
    ) -> Result<Option<Counts<usize>>> {
        let limits = &self.caps.limits;
        let (side, total) = match interface.stage(naga::ShaderStage::Task) {
            Some(_) => {
                (limits.max_task_workgroups_per_dimension, limits.max_task_workgroup_total_count)
            }
            None => {
                (limits.max_mesh_workgroups_per_dimension, limits.max_mesh_workgroup_total_count)
            }
        };
        let side = side.min(crate::capabilities::MAX_GROUPS_PER_AXIS);
        let groups @ [x, y, z] = match meshes.size {
            Size::Groups(groups) => groups,
            Size::IndirectGroups(counts) => {
                let guarded = self.guard(
                    node,
                    counts,
                    Counted::MeshGroups([side, total.max(1)]),
                    interface,
                    inputs,
                )?;
                let Some((DispatchSize::Indirect(checked), _)) = guarded else { return Ok(None) };
                inputs.push(Input::Region(checked, Usage::Indirect, Effect::Read));
                return Ok(Some(Counts::IndirectMeshes(inputs.len() - 1)));
            }
            _ => {
                return Err(
                    fault!(Size, "it has no size").help("give it `mesh_groups` or `mesh_indirect`")
                );
            }
        };
        if groups.iter().any(|&it| it > side)
            || groups.map(u64::from).iter().product::<u64>() > total.into()
        {
            return Err(fault!(
                Limit,
                "it has {x}×{y}×{z} workgroups, and the limits are {side} a side and {total} in all"
            ));
        }
        Ok((!groups.contains(&0)).then_some(Counts::Meshes(groups)))
    }

    pub(super) fn check_mesh_draw(&self, draw: &DrawSettings, canvas: &Canvas) -> Result<()> {
        let has_ranges = draw.range.is_some()
            || draw.instances.is_some()
            || draw.indirect.is_some()
            || draw.base_vertex != 0;
        if has_ranges || !draw.vertices.is_empty() || draw.indices.is_some() {
            return Err(fault!(
                Binding,
                "it has a mesh shader, so it takes no vertices, indices or instances"
            )
            .help("bind its buffers as storage"));
        }
        self.require(
            canvas.views > 1,
            wgpu::Features::EXPERIMENTAL_MESH_SHADER_MULTIVIEW,
            "a mesh shader that draws into several layers",
        )?;
        match self.caps.limits.max_mesh_multiview_view_count.max(1) {
            limit if canvas.views > limit => Err(fault!(
                Limit,
                "it draws into {} layers, and a mesh shader's limit is {limit}",
                canvas.views
            )),
            _ => Ok(()),
        }
    }
}
