//! Bevy's shader assets as Heddle's shaders.

use bevy::asset::{AssetPath, LoadState};
use bevy::ecs::{lifecycle::HookContext, world::DeferredWorld};
use bevy::platform::collections::{HashMap, HashSet};
use bevy::prelude::*;
use bevy::shader::{ShaderDefVal, ShaderImport, Source};
use heddle::{ErrorKind, Invalid, Loading};

/// Gives an entity a [`heddle::Shader`] from a WGSL or WESL asset, and updates that shader
/// whenever the asset or its imports change. The asset can import other assets and Bevy's own
/// modules.
///
/// Passes wait until the shader has loaded. If a later version doesn't compile, they keep running
/// the last one that did.
#[derive(Component, Clone, Debug)]
#[component(immutable, on_insert = await_first)]
#[must_use]
pub struct ShaderAsset {
    handle: Handle<Shader>,
    defines: Vec<ShaderDefVal>,
}

impl ShaderAsset {
    /// A shader that comes from this asset.
    pub fn new(handle: Handle<Shader>) -> Self {
        ShaderAsset { handle, defines: Vec::new() }
    }

    /// Sets a shader def, as for Bevy's own pipelines. A def is either a flag for `@if`, or a
    /// number that the shader finds in the module `constants`.
    pub fn define(mut self, define: impl Into<ShaderDefVal>) -> Self {
        self.defines.push(define.into());
        self
    }
}

/// The entity's shader is behind its asset.
#[derive(Component)]
pub(crate) struct Behind;

fn await_first(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let has_shader = world.get::<heddle::Shader>(entity).is_some();
    let mut commands = world.commands();
    commands
        .entity(entity)
        .try_insert(Behind)
        .try_remove::<Invalid>()
        .try_insert_if(Loading, || !has_shader);
}

pub(crate) fn follow_assets(
    mut commands: Commands,
    mut events: MessageReader<AssetEvent<Shader>>,
    all: Query<(Entity, &ShaderAsset, Option<&heddle::Shader>)>,
    behind: Query<Entity, With<Behind>>,
    shaders: Res<Assets<Shader>>,
    server: Res<AssetServer>,
) {
    let due: Vec<_> = match events.read().count() {
        0 => behind.iter().filter_map(|entity| all.get(entity).ok()).collect(),
        _ => all.iter().collect(),
    };
    if due.is_empty() {
        return;
    }
    let by_name = shaders.iter().map(|(_, shader)| (&shader.import_path, shader)).collect();
    let library = Library { by_name, server: &server };
    for (entity, asset, old) in due {
        let mut entity = commands.entity(entity);
        let outcome = match (shaders.get(&asset.handle), server.load_state(&asset.handle)) {
            (Some(root), _) => library.assemble(root, &asset.defines),
            (None, LoadState::Failed(error)) => Err(Hitch::Failed(error.to_string())),
            (None, _) => Err(Hitch::Loading),
        };
        match outcome {
            Err(Hitch::Loading) => _ = entity.try_insert(Behind),
            Ok(new) if old == Some(&new) => _ = entity.try_remove::<Behind>(),
            Ok(new) => _ = entity.try_remove::<(Behind, Loading, Invalid)>().try_insert(new),
            Err(Hitch::Failed(why)) => {
                entity.try_remove::<(Behind, Loading, heddle::Shader)>();
                entity.try_insert(Invalid::new(heddle::Error::new(ErrorKind::Shader, why)));
            }
        }
    }
}

enum Hitch {
    Loading,
    Failed(String),
}

struct Library<'a> {
    by_name: HashMap<&'a ShaderImport, &'a Shader>,
    server: &'a AssetServer,
}

impl<'a> Library<'a> {
    fn assemble(
        &self,
        root: &'a Shader,
        defines: &[ShaderDefVal],
    ) -> Result<heddle::Shader, Hitch> {
        let mut shader = heddle::Shader::wgsl(text(root)?).path(&root.path);
        if let Source::Wgsl(_) = root.source {
            return Ok(with_defines(shader, defines.iter()));
        }
        let modules = self.reachable(root)?;
        for module in &modules {
            let name = module_name(&module.import_path);
            // To an embedded shader, `package::` means its own crate.
            if let Some(within) =
                crate_of(root).and_then(|own| name.strip_prefix(own)?.strip_prefix("::"))
            {
                shader = shader.module_at(within, &module.path, text(module)?);
            } else {
                shader = shader.module_at(name, &module.path, text(module)?);
            }
        }
        let inherited = modules.iter().rev().flat_map(|module| &module.shader_defs);
        Ok(with_defines(shader, inherited.chain(defines)))
    }

    /// The root, and then all that it may import. Bevy lists guesses, so some are never found.
    fn reachable(&self, root: &'a Shader) -> Result<Vec<&'a Shader>, Hitch> {
        let (mut found, mut seen, mut next) = (vec![root], HashSet::from([&root.import_path]), 0);
        while let Some(&importer) = found.get(next) {
            for import in importer.imports.iter().filter(|&import| seen.insert(import)) {
                match self.by_name.get(import) {
                    Some(module) => found.push(module),
                    None if self.is_on_its_way(import) => return Err(Hitch::Loading),
                    None => {}
                }
            }
            next += 1;
        }
        Ok(found)
    }

    fn is_on_its_way(&self, import: &ShaderImport) -> bool {
        let path = match import {
            ShaderImport::AssetPath(path) => format!("{}.wesl", path.trim_start_matches('/')),
            ShaderImport::Custom(name) => format!("embedded://{}.wesl", name.replace("::", "/")),
        };
        let id = AssetPath::try_parse(&path).ok().and_then(|path| self.server.get_path_id(path));
        id.is_some_and(|id| self.server.load_state(id).is_loading())
    }
}

fn text(shader: &Shader) -> Result<&str, Hitch> {
    match &shader.source {
        Source::Wgsl(text) | Source::Wesl(text) => Ok(text),
        Source::SpirV(_) => Err(Hitch::Failed(format!(
            "{} is SPIR-V, which can't be checked; if you trust it, use `heddle::Shader::spirv`",
            shader.path
        ))),
    }
}

fn crate_of(shader: &Shader) -> Option<&str> {
    match &shader.import_path {
        ShaderImport::Custom(name) => name.split("::").next(),
        ShaderImport::AssetPath(_) => None,
    }
}

fn module_name(import: &ShaderImport) -> String {
    match import {
        ShaderImport::AssetPath(path) => path.trim_start_matches('/').replace('/', "::"),
        ShaderImport::Custom(name) => name.clone(),
    }
}

/// Of two with one name, the later counts.
fn with_defines<'a>(
    mut shader: heddle::Shader,
    defines: impl Iterator<Item = &'a ShaderDefVal>,
) -> heddle::Shader {
    let mut numbers = std::collections::BTreeMap::new();
    for define in defines {
        shader = match define {
            ShaderDefVal::Bool(name, is_on) => shader.define(&**name, is_on),
            ShaderDefVal::Int(name, _) | ShaderDefVal::UInt(name, _) => {
                numbers.insert(name, define.value_as_string());
                shader.define(&**name, true)
            }
        };
    }
    if numbers.is_empty() {
        return shader;
    }
    let constants = numbers.iter().map(|(name, value)| format!("const {name} = {value};\n"));
    shader.module("constants", constants.collect::<String>())
}
