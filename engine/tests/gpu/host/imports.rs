//! Imports in replayed commands, while the host destroys, discards and swaps them.

use super::exports::discard;
use crate::support::*;
use heddle::{wgpu::TextureFormat::R32Uint, *};

/// A graph that uses an import in each way that raw commands can. It draws `10 * word + texel + vertex + 1`
/// into the first texel of the target, and leaves the second alone.
struct Scene {
    graph: Entity,
    imports: [Entity; 5],
    copy: Entity,
}

impl Scene {
    fn new(engine: &mut Engine) -> Self {
        let imports @ [target, sampled, storage, vertices, indices] =
            [(); 5].map(|()| engine.spawn(Import));
        let shader = engine.spawn(Shader::wgsl(
            "@group(0) @binding(0) var sampled: texture_2d<u32>;
            @group(0) @binding(1) var<storage> word: u32;
            struct Point { @builtin(position) at: vec4f, @location(0) @interpolate(flat) value: u32 }
            @vertex fn v(@location(0) value: u32) -> Point { return Point(vec4f(-0.5, 0, 0, 1), value); }
            @fragment fn f(it: Point) -> @location(0) u32 { return word + textureLoad(sampled, vec2u(), 0).x + it.value; }",
        ));
        let copy = engine.spawn(Buffer::of::<u32>(1));
        let points = wgpu::PrimitiveState {
            topology: wgpu::PrimitiveTopology::PointList,
            ..Default::default()
        };
        let draw = Draw::new(shader)
            .primitive(points)
            .bind("sampled", sampled)
            .bind("word", copy)
            .indices(indices);
        let draw =
            draw.vertices(Vertices::new(vertices).attribute("value", wgpu::VertexFormat::Uint32));
        let scale = engine.affine(storage, 10, 1, copy);
        Scene {
            graph: engine
                .spawn((Graph, passes![scale, (RenderPass::new().color(target), passes![draw])])),
            imports,
            copy,
        }
    }

    fn record<'a>(&self, engine: &'a mut Engine, objects: &[HostObject; 5]) -> Result<Frame<'a>> {
        engine.record_when_ready(
            self.graph,
            &Vec::from_iter(self.imports.into_iter().zip(objects.clone())),
        )
    }

    /// The target's texels, if the frame ran whole.
    fn run(&self, engine: &mut Engine, objects: &[HostObject; 5]) -> Option<Vec<u32>> {
        let report = self.record(engine, objects).and_then(Frame::submit).ok()?;
        report.faults.is_empty().then(|| host_texels(engine, texture(&objects[0])))
    }
}

fn texture(object: &HostObject) -> &wgpu::Texture {
    let HostObject::Texture(texture) = object else { panic!("it is no texture") };
    texture
}

/// Objects whose words are all this one, but for the index. With none, they are left for wgpu to zero.
fn objects(engine: &mut Engine, word: Option<u32>) -> [HostObject; 5] {
    let texels = Vec::from_iter(word.into_iter().flat_map(|it| [it; 3]));
    std::array::from_fn(|index| match index {
        0 => {
            (&host_texture(engine, &host_descriptor(R32Uint, 2, 1), bytemuck::cast_slice(&texels)))
                .into()
        }
        // wgpu tracks each of its two levels apart.
        1 => {
            let descriptor =
                wgpu::TextureDescriptor { mip_level_count: 2, ..host_descriptor(R32Uint, 2, 1) };
            (&host_texture(engine, &descriptor, bytemuck::cast_slice(&texels))).into()
        }
        _ => {
            let filled = host_buffer(engine, &[word.filter(|_| index < 4).unwrap_or(0)]);
            let blank =
                engine.renderer().device().create_buffer(&super::describe(4, filled.usage()));
            (if word.is_some() { &filled } else { &blank }).into()
        }
    })
}

fn destroy(object: &HostObject) {
    match object {
        HostObject::Buffer(buffer) => buffer.destroy(),
        other => texture(other).destroy(),
    }
}

#[test]
fn imports_that_are_swapped_or_never_written_give_their_own_contents() {
    on_both(|engine| {
        let (scene, sets) =
            (Scene::new(engine), [1, 2].map(|word| (word, objects(engine, Some(word)))));
        for frame in 0..16 {
            let (word, objects) = &sets[frame / 3 % 2];
            assert_eq!(scene.run(engine, objects).unwrap(), [12 * word + 1, *word]);
            // The memory of these is then free for the blank ones to get.
            self::objects(engine, Some(77)).iter().for_each(destroy);
            engine.renderer().wait().unwrap();
            let blank = self::objects(engine, None);
            if frame % 2 == 0 {
                drop(scene.record(engine, &blank).unwrap());
            }
            assert_eq!(scene.run(engine, &blank).unwrap(), [1, 0]);
        }
    });
}

#[test]
fn a_texture_that_is_discarded_at_any_point_is_zero_in_the_next_frame() {
    on_both(|engine| {
        for (index, expected) in [(0, [37, 0]), (1, [34, 3])] {
            let (scene, objects) = (Scene::new(engine), objects(engine, Some(3)));
            (0..8).for_each(|_| assert_eq!(scene.run(engine, &objects).unwrap(), [37, 3]));
            let (queue, device) =
                (engine.renderer().queue().clone(), engine.renderer().device().clone());
            let discarding = || {
                let mut encoder = device.create_command_encoder(&Default::default());
                discard(&mut encoder, texture(&objects[index]));
                encoder.finish()
            };
            for point in 0..4 {
                // wgpu doesn't show a discard to commands that were recorded before it was submitted.
                let frame = scene.record(engine, &objects).unwrap();
                queue.submit((point == 0).then(discarding));
                frame
                    .submit_between((point == 1).then(discarding), (point == 2).then(discarding))
                    .unwrap();
                queue.submit((point == 3).then(discarding));
                assert_eq!(scene.run(engine, &objects).unwrap(), expected, "at {point}");
                let size = texture(&objects[index]).size();
                queue.write_texture(
                    texture(&objects[index]).as_image_copy(),
                    bytemuck::bytes_of(&[3u32; 2]),
                    Default::default(),
                    size,
                );
                assert_eq!(scene.run(engine, &objects).unwrap(), [37, 3]);
            }
        }
    });
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn an_import_that_is_destroyed_at_any_point_spoils_only_the_frames_that_have_it() {
    on_both(|engine| {
        let (scene, sound) = (Scene::new(engine), objects(engine, Some(1)));
        for (index, frames_before, point) in
            (0..45).map(|it| (it % 5, [0, 1, 8][it / 5 % 3], it / 15))
        {
            let objects = objects(engine, Some(2));
            (0..frames_before)
                .for_each(|_| assert_eq!(scene.run(engine, &objects).unwrap(), [25, 2]));
            match point {
                0 => destroy(&objects[index]),
                1 => {
                    let frame = scene.record(engine, &objects).unwrap();
                    destroy(&objects[index]);
                    assert_eq!(frame.submit().unwrap_err().kind(), ErrorKind::Device);
                }
                _ => {
                    scene.record(engine, &objects).unwrap().submit().unwrap();
                    destroy(&objects[index]);
                    assert_eq!(engine.words(scene.copy), [21]);
                }
            }
            assert_eq!(scene.run(engine, &objects), None, "import {index}, at {point}");
            assert_eq!(scene.run(engine, &sound).unwrap(), [13, 1]);
        }
    });
}

#[test]
fn another_thread_may_destroy_imports_while_frames_are_recorded() {
    if !has_vulkan() {
        return;
    }
    let engine = &mut engine(Options::default());
    let (scene, (send, doomed)) =
        (Scene::new(engine), std::sync::mpsc::channel::<(HostObject, u32)>());
    std::thread::scope(|scope| {
        scope.spawn(move || {
            for (object, spins) in doomed {
                (0..spins).for_each(|_| std::thread::yield_now());
                destroy(&object);
            }
        });
        for frame in 0..150 {
            let objects = objects(engine, Some(frame));
            send.send((objects[frame as usize % 5].clone(), 20 * frame)).unwrap();
            if scene
                .record(engine, &objects)
                .and_then(Frame::submit)
                .is_ok_and(|it| it.faults.is_empty())
            {
                assert_eq!(engine.words(scene.copy), [10 * frame + 1]);
            }
        }
        drop(send);
    });
    let sound = objects(engine, Some(1));
    assert_eq!(scene.run(engine, &sound).unwrap(), [13, 1]);
}

#[test]
fn an_import_that_has_stopped_coming_round_is_let_go() {
    on_both(|engine| {
        let (import, graph) = (engine.spawn(Import), engine.spawn(Graph));
        let add = engine.increment(import);
        engine.spawn((add, PassOf(graph)));
        let buffers = [(); 3].map(|()| host_buffer(engine, &[0]));
        let mut run = |turns: &[usize], frames| {
            for &turn in turns.iter().cycle().take(frames) {
                engine
                    .record_when_ready(graph, &[(import, (&buffers[turn]).into())])
                    .unwrap()
                    .submit()
                    .unwrap();
                engine.renderer().wait().unwrap();
            }
            engine.counters().cached_objects
        };
        let [with_one, with_two] = [run(&[0], 100), run(&[1, 0], 100)];
        assert!(with_one < with_two && with_two < run(&[2], 1));
        assert_eq!(run(&[1, 0], 100), with_two);
        run(&[2], 1);
        assert_eq!(run(&[0], 100), with_one);
        assert_eq!(buffers.map(|it| host_read(engine, &it)[0]), [300, 100, 2]);
    });
}

/// A texture whose memory wgpu knows to be another's, as a swapchain's is.
#[cfg(not(target_family = "wasm"))]
fn as_if_of_a_surface(engine: &mut Engine) -> wgpu::Texture {
    use wgpu::hal::{self, api::Vulkan};
    let descriptor = host_descriptor(R32Uint, 2, 1);
    let (owner, device) =
        (host_texture(engine, &descriptor, &[0; 8]), engine.renderer().device().clone());
    host_texels(engine, &owner);
    let described = hal::TextureDescriptor {
        label: None,
        size: descriptor.size,
        mip_level_count: 1,
        sample_count: 1,
        dimension: descriptor.dimension,
        format: R32Uint,
        usage: wgpu::TextureUses::COLOR_TARGET
            | wgpu::TextureUses::RESOURCE
            | wgpu::TextureUses::COPY_SRC,
        memory_flags: hal::MemoryFlags::empty(),
        view_formats: Vec::new(),
    };
    // SAFETY: the image is as described, and was last copied from. Its owner is used no more, and outlives the test.
    unsafe {
        let image = owner.as_hal::<Vulkan>().unwrap().raw_handle();
        std::mem::forget(owner);
        let memory = hal::vulkan::TextureMemory::External;
        let wrapped = device.as_hal::<Vulkan>().unwrap().texture_from_raw(
            image,
            &described,
            Some(Box::new(|| ())),
            memory,
        );
        device.create_texture_from_hal::<Vulkan>(wrapped, &descriptor, wgpu::TextureUses::COPY_SRC)
    }
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn a_texture_that_may_be_presented_is_drawn_into_and_sampled() {
    if !has_vulkan() {
        return;
    }
    let engine = &mut featured_engine(Options::default());
    let (scene, mut objects) = (Scene::new(engine), objects(engine, Some(1)));
    (objects[0], objects[1]) =
        ((&as_if_of_a_surface(engine)).into(), (&as_if_of_a_surface(engine)).into());
    for frame in 1..10 {
        assert_eq!(scene.run(engine, &objects).unwrap(), [12 * frame, 0]);
        objects.swap(0, 1);
    }
}
