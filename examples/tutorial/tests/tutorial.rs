//! Runs the steps that need no window, and holds `docs/tutorial.md` to what they are and do.

use heddle::*;
use heddle_tutorial::{COUNT, Particle, add_drawing, spawn_galaxy};
use std::{collections::BTreeMap, fs, path::Path, process::Command, sync::LazyLock};

const PAGE: &str = include_str!("../../../docs/tutorial.md");

/// The tests share a device, since a driver can deadlock if one is destroyed beside others.
fn engine() -> Result<Engine> {
    static GPU: LazyLock<(wgpu::Adapter, wgpu::Device, wgpu::Queue)> =
        LazyLock::new(|| headless_device().unwrap());
    Engine::new(&GPU.0, &GPU.1, &GPU.2, Options::default())
}

/// A fenced block of the page.
struct Block {
    language: &'static str,
    /// The paragraph before it.
    caption: &'static str,
    text: &'static str,
}

fn blocks() -> Vec<Block> {
    let parts: Vec<_> = PAGE.split("```").collect();
    let block = |&[prose, fenced]: &[&'static str; 2]| {
        let (language, text) = fenced.split_once('\n').unwrap();
        Block { language, caption: prose.trim_end().rsplit("\n\n").next().unwrap(), text }
    };
    parts.as_chunks().0.iter().map(block).collect()
}

#[track_caller]
fn assert_quoted(output: &str) {
    let words = |text: &str| -> Vec<String> {
        let words = text.split(|it: char| it.is_whitespace() || "(),".contains(it));
        words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
    };
    // Another GPU may round a number's last digit the other way.
    let agree = |(a, b): (&String, &String)| match (a.parse::<f32>(), b.parse::<f32>()) {
        (Ok(a), Ok(b)) => (a - b).abs() < 0.015,
        _ => a == b,
    };
    let printed = words(output);
    let mut quotes = blocks().into_iter().map(|block| words(block.text));
    let is_quoted =
        quotes.any(|it| it.len() == printed.len() && it.iter().zip(&printed).all(agree));
    assert!(is_quoted, "the page doesn't quote this:\n{output}");
}

/// Runs a step in a folder, and returns what it printed.
fn run(program: &str, folder: &Path) -> String {
    let output = Command::new(program).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// A block belongs to the last file that its caption names. Joined, a file's blocks are that file.
#[test]
fn the_page_has_every_source_file_whole() {
    let mut on_page = BTreeMap::<String, Vec<&str>>::new();
    for block in blocks().iter().filter(|it| !["sh", "toml", "text"].contains(&it.language)) {
        let mut words = block.caption.split('`');
        let file = words.rfind(|it| it.ends_with(".rs") || it.ends_with(".wgsl"));
        let file = file.unwrap_or_else(|| panic!("this names no file: {}", block.caption));
        on_page.entry(file.to_owned()).or_default().push(block.text);
    }
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    for folder in ["shaders", "src", "src/bin"] {
        let paths = root.join(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
        for path in paths.filter(|path| path.is_file()) {
            let file = format!("{folder}/{}", path.file_name().unwrap().display());
            let parts = on_page.remove(&file).unwrap_or_default();
            assert_eq!(parts.join("\n"), fs::read_to_string(path).unwrap(), "{file} differs");
        }
    }
    assert!(on_page.is_empty(), "the crate lacks {:?}", on_page.keys());
}

#[test]
fn the_page_lists_the_dependencies_that_the_steps_are_built_with() {
    let dependencies = |manifest: &'static str| {
        let table = manifest.split_once("[dependencies]\n").unwrap().1;
        table.lines().take_while(|line| !line.is_empty()).collect::<Vec<_>>()
    };
    let listed = dependencies(blocks().iter().find(|it| it.language == "toml").unwrap().text);
    let built = dependencies(include_str!("../Cargo.toml")).into_iter().map(|line| {
        match line.strip_suffix(".workspace = true") {
            Some("heddle") => r#"heddle = { path = "../heddle/engine" }"#,
            Some(name) => include_str!("../../../Cargo.toml")
                .lines()
                .find(|line| line.starts_with(&format!("{name} = ")))
                .unwrap(),
            None => line,
        }
    });
    assert_eq!(listed, Vec::from_iter(built));
}

#[test]
fn the_first_two_steps_print_what_the_page_says() {
    assert_quoted(&run(env!("CARGO_BIN_EXE_step1"), Path::new(".")));
    assert_quoted(&run(env!("CARGO_BIN_EXE_step2"), Path::new(".")));
}

#[test]
fn a_misspelled_binding_gives_the_error_on_the_page() -> Result<()> {
    let mut engine = engine()?;
    let galaxy = spawn_galaxy(&mut engine);
    let shader = engine.spawn(Shader::wgsl(include_str!("../shaders/orbit.wgsl")));
    let misspelled = Dispatch::new(shader).bind("particle", galaxy.particles);
    engine.world().entity_mut(galaxy.orbit).insert(misspelled.thread_per("particles"));
    assert_quoted(&format!("Error: {:?}", engine.run(galaxy.graph).unwrap_err()));
    Ok(())
}

#[test]
fn every_particle_follows_its_ellipse() -> Result<()> {
    let mut engine = engine()?;
    let galaxy = spawn_galaxy(&mut engine);
    engine.run(galaxy.graph)?;
    let start = engine.read::<Particle>(galaxy.particles)?;
    for _ in 0..100 {
        engine.run(galaxy.graph)?;
    }
    let end = engine.read::<Particle>(galaxy.particles)?;

    assert_eq!(end.len(), COUNT as usize);
    let (sin, cos) = 1f32.sin_cos();
    for (start, end) in start.iter().zip(end) {
        assert_ne!(start.velocity, [0.0; 2]);
        for axis in 0..2 {
            let exact = start.position[axis] * cos + start.velocity[axis] * sin;
            assert!((end.position[axis] - exact).abs() < 0.01);
        }
    }
    Ok(())
}

#[test]
fn the_picture_is_lit_where_the_particles_are_and_nowhere_else() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    run(env!("CARGO_BIN_EXE_step3"), folder.path());
    let picture = image::open(folder.path().join("galaxy.png")).unwrap().into_rgb8();
    assert_eq!(picture.dimensions(), (960, 540));
    let sky = *picture.get_pixel(0, 0);

    let mut engine = engine()?;
    let galaxy = spawn_galaxy(&mut engine);
    engine.run(galaxy.graph)?;
    let mut unexplained = picture.clone();
    for Particle { position: [x, y], .. } in engine.read(galaxy.particles)? {
        let (column, row) = ((480.0 + 270.0 * 1.1 * x) as u32, (270.0 - 270.0 * 0.6 * y) as u32);
        assert!(picture.get_pixel(column, row)[2] > sky[2], "no light at {column}, {row}");
        // A spot's radius is about two pixels.
        for near in 0..49 {
            unexplained.put_pixel(column + near % 7 - 3, row + near / 7 - 3, sky);
        }
    }
    assert!(unexplained.pixels().all(|&pixel| pixel == sky));
    Ok(())
}

/// The edits of the window's step, with a texture in place of the swapchain.
#[test]
fn a_frame_redoes_only_what_the_page_says() -> Result<()> {
    let mut engine = engine()?;
    let galaxy = spawn_galaxy(&mut engine);
    let texture = |side| Texture::new(wgpu::TextureFormat::Rgba8UnormSrgb, side, side);
    let target = engine.spawn(texture(32));
    add_drawing(&mut engine, &galaxy, target);
    // Gives the passes checked, the pipelines compiled, and whether the particles moved.
    let frame = |engine: &mut Engine| -> Result<_> {
        let position = |engine: &mut Engine| {
            engine.read::<Particle>(galaxy.particles).map(|all| all[0].position)
        };
        let (start, before) = (position(engine)?, engine.renderer().counters());
        engine.run(galaxy.graph)?;
        let after = engine.renderer().counters();
        let checked = after.passes_checked - before.passes_checked;
        Ok((checked, after.pipelines - before.pipelines, position(engine)? != start))
    };
    assert_eq!(frame(&mut engine)?.1, 4);
    engine.world().get_mut::<Params>(galaxy.orbit).unwrap().set("seconds", 0.03);
    frame(&mut engine)?;

    engine.world().get_mut::<Params>(galaxy.orbit).unwrap().set("seconds", 0.02);
    assert_eq!(frame(&mut engine)?, (0, 0, true));
    engine.world().entity_mut(galaxy.orbit).insert(Off);
    assert_eq!(frame(&mut engine)?, (0, 0, false));
    engine.world().entity_mut(galaxy.orbit).remove::<Off>();
    assert_eq!(frame(&mut engine)?, (0, 0, true));
    engine.world().entity_mut(target).insert(texture(48));
    assert_eq!(frame(&mut engine)?, (4, 0, true));
    Ok(())
}
