//! What an outline says. The command's tests put its page in a browser.

use crate::support::*;
use heddle::*;

#[test]
fn edges_name_their_hazard_their_resource_and_its_part() {
    on_both(|engine| {
        let texture = Texture::new(wgpu::TextureFormat::R32Uint, 2, 2).mips(2).layers(3);
        let texture = View::of(engine.spawn((Name::new("texture"), texture)));
        let buffer = View::of(engine.spawn((Name::new("buffer"), Buffer::of::<u32>(4))));
        let unread = engine.spawn((Name::new("unread"), Buffer::of::<u32>(1).transient()));
        let graph = engine.spawn((
            Graph,
            passes![
                Clear::new(texture),
                Clear::new(buffer),
                Readback::new(buffer.bytes(4..12)),
                CopyPass::new(texture.mip(1).layers(1..3), buffer.bytes(8..16)),
                Readback::new(texture.mip(0)),
                (Name::new("needless"), Clear::new(unread)),
                (Name::new("faulty"), Clear::new(buffer.bytes(0..99))),
            ],
        ));
        let dot = engine.record_when_ready(graph, &[]).unwrap().outline().dot();
        let edges: Vec<_> =
            dot.lines().filter(|line| line.contains(" -> ")).map(str::trim).collect();
        assert_eq!(
            edges,
            [
                r#"step_1 -> step_2 [label="read after write: buffer, bytes 4..12", style=solid]"#,
                r#"step_0 -> step_3 [label="read after write: texture, mip 1, layers 1..3", style=solid]"#,
                r#"step_1 -> step_3 [label="write after write: buffer, bytes 8..16", style=solid]"#,
                r#"step_2 -> step_3 [label="write after read: buffer, bytes 8..12", style=dashed]"#,
                r#"step_0 -> step_4 [label="read after write: texture, mip 0", style=solid]"#,
            ]
        );
        assert!(
            dot.contains(r#""needless\nculled""#) && dot.contains(r#""faulty\nheld back""#),
            "{dot}"
        );
    });
}

#[test]
fn steps_say_what_they_test_and_when_they_run() {
    on_both(|engine| {
        let [wanted, again] =
            ["wanted", "again"].map(|it| engine.spawn((Name::new(it), Buffer::of::<u32>(1))));
        let step = (Name::new("step"), engine.increment(again));
        let inner = (Name::new("loop"), Group, While::new(again, 2), passes![step]);
        let graph = engine.spawn((Graph, If::new(wanted), passes![inner]));
        let outline = engine.record_when_ready(graph, &[]).unwrap().outline();
        let when = r#"if "wanted", and while "again", for up to 2 rounds"#;
        let text = outline.to_string();
        assert_eq!(text.matches(&format!(r#""step": dispatch 1×1×1 {when}"#)).count(), 2, "{text}");
        assert_eq!(text.matches(r#""loop": test "again" if "wanted""#).count(), 2, "{text}");
        assert!(outline.html().contains(&when.replace('"', "\\u0022")));
    });
}
