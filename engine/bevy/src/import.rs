//! Bevy's assets and cameras as Heddle's resources.

use bevy::asset::{LoadState, UntypedAssetId};
use bevy::ecs::{lifecycle::HookContext, system::SystemParam, world::DeferredWorld};
use bevy::{platform::collections::HashMap, prelude::*, render::storage::ShaderBuffer};
use heddle::{ErrorKind, Import, Invalid, Loading, View};

/// Makes an entity stand for one of Bevy's images, buffers or meshes, or for part of a camera.
/// Passes bind the entity like any buffer or texture. Several entities may stand for the same
/// thing. A pass that uses an asset waits while the asset is loading.
///
/// # Cameras
///
/// Up to and including [`AfterTransparent`](crate::RunAt::AfterTransparent), a camera's colour and
/// depth are limited to its [viewport](heddle::HostObject::Viewport). Relative sizes follow the
/// viewport, and passes stay inside it. At later points a graph sees the whole target, as Bevy's
/// own effects do.
///
/// A pass can't both read and write a camera's colour. Write a transient whose size is relative to
/// the colour, and then draw that back with a [`Blit`](crate::Blit).
///
/// # Cost
///
/// Passes that use these imports are replayed like any others. Meshes and the view uniform are
/// bound in place, in Bevy's own buffers. A graph works on a copy of a mesh only if the device or
/// wgpu would otherwise refuse it, for example when Bevy has put the mesh at an offset that a
/// shader can't bind. [`HostObject::Range`](heddle::HostObject::Range) lists the cases.
#[derive(Component, Clone, Debug, PartialEq, Eq, Hash)]
#[component(immutable, on_insert = share, on_remove = leave)]
#[non_exhaustive]
pub enum BevyImport {
    /// An image's texture. To use it as a storage texture or a render target, add that usage to
    /// the image's `texture_descriptor`.
    Image(Handle<Image>),
    /// A storage buffer.
    Buffer(Handle<ShaderBuffer>),
    /// A mesh's vertices. All of its attributes are interleaved, in the order of their ids and
    /// with no padding. If a pass moves the vertices, Bevy still culls the mesh by the bounds that
    /// it had on the CPU.
    MeshVertices(Handle<Mesh>),
    /// A mesh's indices.
    MeshIndices(Handle<Mesh>),
    /// The colour texture of the camera that the graph runs for.
    ///
    /// Up to and including [`AfterTransparent`](crate::RunAt::AfterTransparent), this is the
    /// texture that Bevy's own draws go to, so it can share a render pass with the depth. Under
    /// MSAA it is then multisampled, and passes can only draw into it. The plugin resolves the
    /// samples afterwards.
    ///
    /// At later points it has one sample, and shaders can read it.
    CameraColor,
    /// The depth texture of the camera that the graph runs for. Depth is 1 at the near plane and 0
    /// far away, so test it with `CompareFunction::Greater`.
    ///
    /// Under MSAA, declare it in a shader as `texture_depth_multisampled_2d`. The depth of a 2D
    /// camera can't be bound to a shader.
    CameraDepth,
    /// The `bevy_render::view::View` uniform of the camera that the graph runs for.
    ViewUniform,
}

impl BevyImport {
    fn asset(&self) -> Option<UntypedAssetId> {
        match self {
            BevyImport::Image(image) => Some(image.into()),
            BevyImport::Buffer(buffer) => Some(buffer.into()),
            BevyImport::MeshVertices(mesh) | BevyImport::MeshIndices(mesh) => Some(mesh.into()),
            BevyImport::CameraColor | BevyImport::CameraDepth | BevyImport::ViewUniform => None,
        }
    }

    /// What errors call it.
    fn name(&self, sharer: Option<&Name>) -> Name {
        let (kind, path) = match self {
            BevyImport::Image(image) => ("Image", image.path()),
            BevyImport::Buffer(buffer) => ("Buffer", buffer.path()),
            BevyImport::MeshVertices(mesh) => ("MeshVertices", mesh.path()),
            BevyImport::MeshIndices(mesh) => ("MeshIndices", mesh.path()),
            camera => {
                return Name::new(format!("{camera:?} of the camera that the graph runs for"));
            }
        };
        let own = path.map(ToString::to_string).or(sharer.map(ToString::to_string));
        Name::new(own.map_or(kind.to_owned(), |own| format!("{kind} {own}")))
    }
}

/// The one `Import` of a thing. Heddle finds hazards by entity, so users' entities are views of it.
#[derive(Component)]
pub(crate) struct Shared(pub BevyImport);

#[derive(Resource, Default)]
pub(crate) struct Directory(HashMap<BevyImport, Entity>);

#[derive(Component)]
#[relationship(relationship_target = Sharers)]
pub(crate) struct Shares(Entity);

#[derive(Component)]
#[relationship_target(relationship = Shares)]
pub(crate) struct Sharers(Vec<Entity>);

fn share(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    world.commands().queue(move |world: &mut World| {
        let Some(source) = world.get::<BevyImport>(entity).cloned() else { return };
        let known = world.get_resource_or_init::<Directory>().0.get(&source).copied();
        let shared = known.filter(|&it| world.get::<Shared>(it).is_some()).unwrap_or_else(|| {
            let name = source.name(world.get(entity));
            let shared = world.spawn((name, Loading, Shared(source.clone()))).id();
            world.resource_mut::<Directory>().0.insert(source, shared);
            shared
        });
        world.entity_mut(entity).insert((Shares(shared), View::of(shared)));
    });
}

fn leave(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    world.commands().entity(entity).try_remove::<(Shares, View)>();
}

/// Lets go of the handles that no entity of the user's holds.
pub(crate) fn drop_unused(
    mut commands: Commands,
    mut directory: ResMut<Directory>,
    unused: Query<(Entity, &Shared), Without<Sharers>>,
) {
    for (entity, Shared(source)) in unused {
        directory.0.remove(source);
        commands.entity(entity).despawn();
    }
}

#[derive(SystemParam)]
pub(crate) struct Importable<'w> {
    images: Res<'w, Assets<Image>>,
    buffers: Res<'w, Assets<ShaderBuffer>>,
    meshes: Res<'w, Assets<Mesh>>,
}

impl Importable<'_> {
    fn has(&self, source: &BevyImport) -> bool {
        match source {
            BevyImport::Image(image) => self.images.contains(image),
            BevyImport::Buffer(buffer) => self.buffers.contains(buffer),
            BevyImport::MeshVertices(mesh) | BevyImport::MeshIndices(mesh) => {
                self.meshes.contains(mesh)
            }
            BevyImport::CameraColor | BevyImport::CameraDepth | BevyImport::ViewUniform => true,
        }
    }
}

pub(crate) fn follow_assets(
    mut commands: Commands,
    absent: Query<(Entity, &Shared, Has<Loading>), Without<Import>>,
    assets: Importable,
    server: Res<AssetServer>,
) {
    for (entity, Shared(source), is_loading) in absent {
        let mut entity = commands.entity(entity);
        if assets.has(source) {
            entity.try_remove::<(Loading, Invalid)>().try_insert(Import);
        } else if is_loading
            && let Some(LoadState::Failed(error)) = source.asset().map(|id| server.load_state(id))
        {
            entity
                .try_remove::<Loading>()
                .try_insert(Invalid::new(heddle::Error::new(ErrorKind::Import, error.to_string())));
        }
    }
}
