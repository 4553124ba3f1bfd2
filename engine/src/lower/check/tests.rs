//! Checks passes against WebGPU's least capabilities, with no device.

use super::*;
use crate::ir::{DispatchSize, Want};
use crate::pipelines::Entry;
use crate::scene::Reads;
use crate::shader::{EntryKey, Module};
use crate::*;
use bevy_ecs::{bundle::Bundle, world::World};
use heddle_graph::Effect;

const SCALE: &str = "
    @group(0) @binding(0) var<uniform> factor: f32;
    @group(0) @binding(1) var<storage, read> src: array<f32>;
    @group(0) @binding(2) var<storage, read_write> dst: array<f32>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
        dst[id.x] = factor * src[id.x]; }";

/// Compiles whatever it is asked for, at once.
struct Immediate(Capabilities);

impl Shaders for Immediate {
    fn module(&mut self, node: &Node) -> Result<Arc<Module>> {
        let Definition::Shader(shader) = &node.definition else {
            return Err(node.is_not("a shader"));
        };
        Module::new(&self.0, shader, "shader").map(Arc::new)
    }

    fn entry(&mut self, shader: &Node, key: &EntryKey) -> Result<Arc<Entry>> {
        self.module(shader)?.reflect(&self.0, key).map(Entry::new)
    }

    fn built_in(&mut self, _: &Node, source: &str, key: &EntryKey) -> Result<Arc<Entry>> {
        Module::new(&self.0, &Shader::wgsl(source.to_owned()), "built-in")?
            .reflect(&self.0, key)
            .map(Entry::new)
    }

    fn is_reloading(&self, _: Entity) -> bool {
        false
    }

    fn read_only(&mut self, _: &Node) -> Arc<[String]> {
        Arc::default()
    }
}

/// Checks one new pass. Returns the result, the entities that it read, and its resources.
fn check_new(world: &mut World, pass: impl Bundle) -> (Checked, EntityHashSet, ResourceTable) {
    let (pass, mut scene) = (world.spawn(pass).id(), Scene::default());
    for (entity, definition) in sync(world).definitions {
        scene.insert(entity, definition.unwrap());
    }
    let (mut reads, mut resources) = (Reads::default(), ResourceTable::default());
    let setting = Setting {
        scene: &scene,
        caps: &Capabilities::default(),
        watcher: reads.watcher(),
        imports: &Default::default(),
        dedicated: &EntityHashSet::new(),
        params: world.get::<Params>(pass),
        inherited: None,
        is_once: false,
        within: None,
        conditional: None,
        is_group: false,
    };
    let shaders = &mut Immediate(Capabilities::default());
    let checked = check(scene.get(pass).unwrap(), setting, None, shaders, &mut resources);
    (checked, reads.take().into_iter().collect(), resources)
}

fn accesses(checked: &Checked, resources: &ResourceTable) -> Vec<(Entity, Effect)> {
    let mut all = Vec::new();
    for step in &checked.steps {
        step.op
            .each_access(|region, _, effect| all.push((resources[region.resource].entity, effect)));
    }
    all
}

#[test]
fn a_dispatch_notes_its_shader_views_resources_and_their_bases() {
    let world = &mut World::new();
    let [shader, base] =
        [world.spawn(Shader::wgsl(SCALE)).id(), world.spawn(Buffer::of::<f32>(1000)).id()];
    let (src, dst) = (
        world.spawn(Buffer::of::<f32>(500)).id(),
        world.spawn(Buffer::relative::<f32>(base, 0.5)).id(),
    );
    let view = world.spawn(View::of(src)).id();
    world.spawn(Buffer::of::<f32>(1));
    let dispatch = Dispatch::new(shader).bind("src", view).bind("dst", dst).thread_per("dst");
    let (checked, reads, resources) =
        check_new(world, (dispatch, Params::new().with("factor", 2.0)));

    assert_eq!(reads, [shader, view, src, dst, base].into_iter().collect());
    assert_eq!(accesses(&checked, &resources), [(src, Effect::Read), (dst, Effect::Write)]);
    let Some(Op::Dispatch(call, DispatchSize::Direct([8, 1, 1]))) = checked.only_op() else {
        panic!()
    };
    assert!(matches!(call.inputs[0], Input::Wanted(Want::Params(..))));
    assert!(resources.all().iter().all(|it| it.object.is_none()));
}

#[test]
fn an_indirect_dispatch_gets_a_guard_and_scratch_of_its_own() {
    let world = &mut World::new();
    let shader = world.spawn(Shader::wgsl(SCALE)).id();
    let [src, dst, counts] = [(); 3].map(|()| world.spawn(Buffer::of::<u32>(4)).id());
    let dispatch = Dispatch::new(shader).bind("src", src).bind("dst", dst).indirect(counts);
    let (checked, ..) = check_new(world, (dispatch, Params::new().with("factor", 2.0)));
    let [guard, dispatch] = &checked.steps[..] else { panic!("{:?}", checked.fault) };
    assert!(matches!(guard.op, Op::Dispatch(_, DispatchSize::Guard(_))) && checked.has_scratch);
    assert!(matches!(dispatch.op, Op::Dispatch(_, DispatchSize::Indirect(_))));
}

#[test]
fn a_faulty_pass_says_what_it_would_have_touched_and_watches_what_is_missing() {
    let world = &mut World::new();
    let (target, missing) = (world.spawn(Buffer::of::<u32>(4)).id(), world.spawn_empty().id());
    let (checked, reads, resources) = check_new(world, CopyPass::new(missing, target));
    assert_eq!(checked.fault.as_ref().map(Error::kind), Some(ErrorKind::WrongEntity));
    assert!(checked.is_idle() && reads.contains(&missing));
    assert_eq!(accesses(&checked, &resources), [(target, Effect::Write)]);
}
