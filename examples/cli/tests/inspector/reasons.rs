//! What the page says of passes that are slow, late or absent.

use crate::*;
use heddle::{Buffer, Clear, CopyPass, Engine, Graph, Name, Off, Readback, passes};

/// Two chains that share nothing, each through a transient.
fn two_chains() -> Folder {
    let chain = |[start, middle, end]: [&str; 3]| {
        let buffers = buffer(start, true) + &buffer(middle, false) + &buffer(end, true);
        buffers + &copy(middle, start, middle) + &copy(end, middle, end)
    };
    Folder::with_graph(&format!(
        "version = 1\n{}{}",
        chain(["a", "b", "c"]),
        chain(["x", "y", "z"])
    ))
}

#[test]
#[ignore = "needs Chromium: run `./dev test --validate`"]
fn passes_that_share_a_timed_wave_are_among_the_slowest() {
    let folder = two_chains();
    folder.plan("--html p.html --executor vulkan --time waves");
    let mut page = Browser::new(&folder);
    let listed = "[...named('h3', 'Slowest passes2').nextSibling.querySelectorAll('a')]";
    assert_eq!(
        page.get(&format!("{listed}.map((it) => it.textContent).sort()")),
        json!(["Wave 0: 2 passes together", "Wave 1: 2 passes together", "b", "c", "y", "z"])
    );
    page.click("named('#details .why a', 'y')");
    let facts = page.texts("#details dd").to_string();
    assert!(facts.contains("for the 2 passes of its wave"), "{facts}");
}

#[test]
#[ignore = "needs Chromium: run `./dev test --validate`"]
fn a_pass_that_runs_late_says_why() {
    let folder = two_chains();
    folder.plan("--html p.html");
    let mut page = Browser::new(&folder);
    for (arguments, cause) in [
        ("", None),
        (
            "--no-reordering --no-aliasing",
            Some("the passes run one at a time, in the order written"),
        ),
        ("--budget 1024", Some("the memory that it needs is still in use")),
    ] {
        folder.plan(&format!("--html p.html --executor vulkan {arguments}"));
        page.open("#pass=y");
        let expected = cause.map(|cause| format!("Its edges allow wave 0, but {cause}."));
        assert_eq!(page.get("named('dt', 'Waits')?.nextSibling.textContent"), json!(expected));
    }
    assert_eq!(
        page.texts(".why")[0],
        "y takes the memory of b, which this pass is the last to use"
    );
    assert_eq!(page.texts(".node.related"), json!(["c", "y", "z"]));
    page.click("all('#details .mention')[0]");
    assert_eq!(page.texts(".node.selected"), json!(["c"]));
}

#[test]
#[ignore = "needs Chromium: run `./dev test --validate`"]
fn a_culled_pass_leads_to_the_readers_that_are_absent() {
    let mut engine = Engine::headless().unwrap();
    let [a, b, c, d] = ["a", "b", "c", "d"]
        .map(|name| engine.spawn((Name::new(name), Buffer::new(16).transient())));
    let small = engine.spawn(Buffer::new(4));
    let graph = engine.spawn((
        Graph,
        passes![
            (Name::new("first"), Clear::new(a)),
            (Name::new("second"), CopyPass::new(a, b)),
            (Name::new("switched"), Readback::new(b), Off),
            (Name::new("feeder"), Clear::new(c)),
            (Name::new("faulty"), CopyPass::new(c, small)),
            (Name::new("early"), Clear::new(d)),
            (Name::new("late"), Clear::new(d)),
            Readback::new(d),
        ],
    ));
    let folder = Folder::with_graph("");
    let html = engine.record_when_ready(graph, &[]).unwrap().outline().html();
    fs::write(folder.0.path().join("p.html"), html).unwrap();

    let mut page = Browser::new(&folder);
    for (name, mentions) in [
        ("early", json!(["late", "wave 0", "d", "replaces"])),
        ("feeder", json!(["faulty", "held back", "c", "replaces"])),
        ("first", json!(["second", "culled", "switched", "off", "a", "replaces"])),
    ] {
        page.press("\x1b");
        page.click(&format!("named('#details a', '{name}')"));
        assert_eq!(page.texts("#details .line > *"), mentions);
    }
    page.click("named('#details a', 'second')");
    page.click("named('#details a', 'switched')");
    assert_eq!(page.texts("h2, .subtitle"), json!(["switched", "off"]));
    assert_eq!(page.texts("#details dd")[0], "it is switched off");
}

/// Two flips and a blur. Only the first flip is read texel by texel.
fn flips_and_a_blur() -> Folder {
    let texture = |name: &str| {
        let is_persistent = matches!(name, "a" | "d");
        format!(
            "[texture.{name}]\nformat = 'rgba16float'\nsize = [32, 32]\npersistent = {is_persistent}\n"
        )
    };
    let pass = |name: &str, op: &str, params: &str, [src, dst]: [&str; 2]| {
        format!(
            "[[pass]]\nname = '{name}'\nop = '{op}'\nparams = {{ {params} }}\nbind = {{ src = '{src}', dst = '{dst}' }}\n"
        )
    };
    let parts = [
        "version = 1\n".to_owned() + &["a", "b", "c", "d"].map(texture).concat(),
        pass("first", "flip", "direction = 'vertical'", ["a", "b"]),
        pass("second", "flip", "direction = 'horizontal'", ["b", "c"]),
        pass("blur", "box_blur", "radius = 2", ["c", "d"]),
    ];
    Folder::with_graph(&parts.concat())
}

#[test]
fn the_plan_and_the_stats_are_of_the_fused_frame() {
    let folder = flips_and_a_blur();
    let plan = folder.plan("");
    for mention in [
        ", 1 fused, ",
        "\n    fused: \"first: orient\"",
        "\n    not fused: \"second: orient\", since the reader",
    ] {
        assert!(plan.contains(mention), "{plan}");
    }
    let stats = |flag: &str| {
        let arguments = format!("run g.toml --stats s.json {flag}");
        succeeds(&mut folder.command(env!("CARGO_BIN_EXE_heddle"), &arguments));
        let stats = fs::read(folder.0.path().join("s.json")).unwrap();
        let stats: Value = serde_json::from_slice(&stats).unwrap();
        ["fused", "waves"].map(|key| stats[key].as_u64().unwrap())
    };
    let [fused, apart] = ["", "--no-fusion"].map(stats);
    assert_eq!([fused[0], apart[0], apart[1]], [1, 0, fused[1] + 1]);
}

#[test]
#[ignore = "needs Chromium: run `./dev test --validate`"]
fn a_dispatch_says_what_was_fused_into_it_and_why_the_rest_was_not() {
    let folder = flips_and_a_blur();
    folder.plan("--html p.html");
    let mut page = Browser::new(&folder);
    let section = |title: &str| format!("named('h3', '{title}1').nextSibling.textContent");
    page.press("/first\r");
    assert_eq!(page.texts(".node.selected"), json!(["second: orient"]));
    assert_eq!(page.get(&section("Fused into it")), "first: orient");
    page.click("all('#details .mention')[0]");
    let apart = page.get(&section("Not fused into it")).to_string();
    assert!(apart.contains("second") && apart.contains("own element"), "{apart}");
}
