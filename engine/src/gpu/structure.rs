//! Acceleration structures on the device, and the commands that build them.
//!
//! Each is built empty as soon as it is made, so that no frame can meet one that is undefined. A mesh's tree belongs to one
//! structure, and is only ever built again together with that.

use super::{Command, Gpu, GpuBuffer, HostUses, Slice, portable, vulkan};
use crate::Result;
use crate::components::Placement;
use crate::util::{Shared, lock};
use bevy_ecs::entity::Entity;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// A build takes three corners for each triangle, and each is a position and a word of padding.
pub(crate) const CORNER_BYTES: u64 = 16;

/// What decides the size of a mesh's tree.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct TreeShape {
    pub triangles: u32,
    pub is_opaque: bool,
}

/// What one pass builds. Its indices are of `trees`.
#[derive(Default)]
pub(crate) struct BuildPlan {
    /// Each with its mesh.
    pub trees: Vec<(Entity, TreeShape)>,
    pub built: Vec<usize>,
    pub placements: Vec<(usize, Placement)>,
    pub refits: bool,
}

/// The bottom level of an acceleration structure: one mesh's triangles.
pub(crate) struct Tree {
    pub(super) raw: Option<vulkan::Structure>,
    pub(super) tracked: Option<wgpu::Blas>,
    pub shape: TreeShape,
    /// Whether a frame that built all of its triangles has been submitted.
    pub(super) is_built: AtomicBool,
}

/// The top level.
pub(crate) struct GpuStructure {
    pub(super) raw: Option<vulkan::Structure>,
    pub(super) tracked: Option<wgpu::Tlas>,
    /// The trees of each build that may be the last to have run.
    placed: Mutex<Vec<Arc<[Arc<Tree>]>>>,
}

/// All that a build needs, but for its corners.
pub(crate) struct GpuBuild {
    /// There is none if it only gives new trees their first contents.
    pub(super) structure: Option<Arc<GpuStructure>>,
    pub(super) trees: Arc<[Arc<Tree>]>,
    pub(super) plan: Arc<BuildPlan>,
    /// For raw commands: the placements, and then scratch memory.
    pub(super) workspace: Option<Shared<GpuBuffer>>,
}

/// A build, with the corners for each tree that it builds.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct BuildCommand {
    pub build: Shared<GpuBuild>,
    pub corners: Vec<Slice>,
}

impl Gpu {
    /// Returns what passes bind, which is a buffer with the structure attached.
    pub fn create_structure(
        &self,
        queue: &wgpu::Queue,
        capacity: u32,
    ) -> Result<Shared<GpuBuffer>> {
        let raw = self.raw.as_ref().map(|raw| raw.create_structure(self, capacity)).transpose()?;
        let tracked = raw
            .is_none()
            .then(|| self.guarded(|| portable::create_structure(&self.device, capacity)))
            .transpose()?;
        let structure = Arc::new(GpuStructure { raw, tracked, placed: Mutex::default() });
        self.build_empty(queue, Some(structure.clone()), &[])?;
        let buffer = self.create_buffer(4, "acceleration structure")?;
        Ok(Shared::new(GpuBuffer { structure: Some(structure), ..buffer.alias() }))
    }

    pub fn create_trees(
        &self,
        queue: &wgpu::Queue,
        shapes: impl Iterator<Item = TreeShape>,
    ) -> Result<Vec<Arc<Tree>>> {
        let create = |shape| {
            let raw = self.raw.as_ref().map(|raw| raw.create_tree(self, shape)).transpose()?;
            let tracked = raw
                .is_none()
                .then(|| self.guarded(|| portable::create_tree(&self.device, shape)))
                .transpose()?;
            Ok(Arc::new(Tree { raw, tracked, shape, is_built: false.into() }))
        };
        let trees = shapes.map(create).collect::<Result<Vec<_>>>()?;
        if !trees.is_empty() {
            self.build_empty(queue, None, &trees)?;
        }
        Ok(trees)
    }

    /// `structure` is from [`create_structure`](Self::create_structure).
    pub fn create_build(
        &self,
        structure: &GpuBuffer,
        trees: Vec<Arc<Tree>>,
        plan: Arc<BuildPlan>,
    ) -> Result<GpuBuild> {
        self.with_workspace(GpuBuild {
            structure: structure.structure.clone(),
            trees: trees.into(),
            plan,
            workspace: None,
        })
    }

    /// A write that must come before the build runs.
    pub fn placements(&self, build: &GpuBuild) -> Option<(Slice, Vec<u8>)> {
        self.raw.as_ref()?.placements(build)
    }

    fn with_workspace(&self, build: GpuBuild) -> Result<GpuBuild> {
        let workspace =
            self.raw.as_ref().map(|raw| self.create_buffer(raw.workspace_bytes(&build), "build"));
        Ok(GpuBuild { workspace: workspace.transpose()?, ..build })
    }

    fn build_empty(
        &self,
        queue: &wgpu::Queue,
        structure: Option<Arc<GpuStructure>>,
        trees: &[Arc<Tree>],
    ) -> Result<()> {
        let plan =
            Arc::new(BuildPlan { built: (0..trees.len()).collect(), ..BuildPlan::default() });
        let build = Shared::new(self.with_workspace(GpuBuild {
            structure,
            trees: trees.into(),
            plan,
            workspace: None,
        })?);
        // Each gets a triangle with no area. On lavapipe, a tree with none at all hides the others in its structure.
        let nothing = Slice::whole(&self.create_buffer(3 * CORNER_BYTES, "corners")?);
        let zeros = nothing.buffer.wgpu.clone();
        let commands: Arc<[_]> = Arc::new([Command::Build(Box::new(BuildCommand {
            build,
            corners: vec![nothing; trees.len()],
        }))]);
        let buffers = match &self.raw {
            Some(raw) => vec![raw.run(&HostUses::default(), &[], |it| it.record(&commands))?],
            None => portable::Batch { commands: vec![commands.clone()], ..Default::default() }
                .record(self, &[])?,
        };
        self.guarded(|| {
            queue.write_buffer(&zeros, 0, &[0; 3 * CORNER_BYTES as usize]);
            queue.submit(buffers)
        })?;
        queue.on_submitted_work_done(move || drop(commands));
        Ok(())
    }
}

impl GpuBuild {
    /// The trees that it builds.
    pub(super) fn built(&self) -> impl Iterator<Item = &Tree> {
        self.plan.built.iter().map(|&it| &*self.trees[it])
    }

    /// It is in a raw frame that may be submitted.
    pub(super) fn note_recorded(&self) {
        for mut placed in self.structure.iter().map(|it| lock(&it.placed)) {
            if !placed.iter().any(|it| Arc::ptr_eq(it, &self.trees)) {
                placed.push(self.trees.clone());
            }
        }
    }

    /// That frame has been. Other trees go once the frames before it have finished.
    pub(super) fn note_submitted(&self, queue: &wgpu::Queue) {
        self.built().for_each(|tree| tree.is_built.store(true, Relaxed));
        if let Some(structure) = &self.structure {
            let old = std::mem::replace(&mut *lock(&structure.placed), vec![self.trees.clone()]);
            queue.on_submitted_work_done(move || drop(old));
        }
    }
}
