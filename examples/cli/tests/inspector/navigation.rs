//! The search box, the history, links, and what is in reach of the eye and the pointer.

use crate::*;

const SEARCH: &str = "document.querySelector('#search')";

#[test]
#[ignore = "needs Chromium: run `./dev test --validate`"]
fn the_search_box_takes_every_key() {
    let folder = Folder::with_graph(&round_trip(&["near/far", "nearly", "other"]));
    folder.plan("--html p.html");
    let mut page = Browser::new(&folder);
    page.press("/nez\x08ar");
    assert_eq!(page.texts("#details h2, .node.related"), json!(["near/far", "nearly", "“near”"]));
    page.press("/f\r");
    assert_eq!(page.get(&format!("{SEARCH}.value")), "near/f");
    assert_eq!(page.texts(".node.selected"), json!(["near/far"]));

    page.click(SEARCH);
    assert_eq!(page.get("document.activeElement.id"), "search");
    page.press("\t");
    assert_eq!(page.get("document.activeElement.tagName"), "A");
    page.press("\x1b");
    assert_eq!(page.get(&format!("[{SEARCH}.value, ...texts('h2')]")), json!(["", "This frame"]));
}

#[test]
#[ignore = "needs Chromium: run `./dev test --validate`"]
fn a_search_is_one_step_in_the_history() {
    let folder = Folder::with_graph(&round_trip(&["first", "second"]));
    folder.plan("--html p.html");
    let mut page = Browser::new(&folder);
    page.click("named('.node', 'first')");
    page.press("/sec\r");
    assert_eq!(page.texts("h2"), json!(["second"]));
    page.press("\x1b");
    for heading in ["second", "“sec”", "first", "This frame"] {
        page.go_back();
        assert_eq!(page.texts("h2"), json!([heading]));
    }
}

#[test]
#[ignore = "needs Chromium: run `./dev test --validate`"]
fn a_link_outlasts_edits_to_the_graph() {
    // The pass that writes `b` has no name but for its number.
    let graph = |names: &[&str]| round_trip(names).replace("name = \"b\"\n", "");
    let folder = Folder::with_graph(&graph(&["a", "b", "c & d=é#", "gone"]));
    folder.plan("--html p.html");
    let mut page = Browser::new(&folder);
    let links = ["'.node', 'c & d=é#'", "'.node', 'copy #2'", "'.tenant', 'a'", "'.node', 'gone'"];
    let links = links.map(|element| {
        page.click(&format!("named({element})"));
        page.get("location.hash")
    });

    let edited = graph(&["new", "newer", "a", "b", "c & d=é#"]).replace("name = \"newer\"\n", "");
    fs::write(folder.0.path().join("g.toml"), edited).unwrap();
    folder.plan("--html p.html");
    let selected = links.map(|link| {
        page.open(link.as_str().unwrap());
        page.texts(".node.selected, .tenant.selected")
    });
    assert_eq!(json!(selected), json!([["c & d=é#"], ["copy #4"], ["a"], []]));
    assert_eq!(
        page.texts(".subtitle")[0],
        "The link is to something that this frame doesn't have."
    );
}

#[test]
#[ignore = "needs Chromium: run `./dev test --validate`"]
fn a_transient_lights_up_those_that_share_its_memory_and_is_in_view_at_any_width() {
    let folder = Folder::with_graph(&round_trip(&["a", "b", "c", "d"]));
    folder.plan("--html p.html --executor vulkan");
    let mut page = Browser::new(&folder);
    for width in [1500, 1061, 1040, 901, 900, 500] {
        page.resize(width);
        for (name, lit) in [("a", ["a", "c"]), ("d", ["b", "d"])] {
            page.open(&format!("#resource={name}"));
            assert_eq!(page.texts(".tenant.related"), json!(lit));
            assert_eq!(page.get("isUnderPointer(all('.tenant.selected')[0])"), true, "{width}");
        }
        let fits = page.get("all('main').every((it) => it.scrollWidth <= it.clientWidth)");
        assert_eq!(fits, width >= 900, "{width}");
    }
}

#[test]
#[ignore = "needs Chromium: run `./dev test --validate`"]
fn the_smallest_transients_can_be_clicked_among_two_thousand_passes() {
    let mut graph = "version = 1\n".to_owned();
    for chain in 0..200 {
        let (name, bytes) = (|step| format!("{chain}.{step}"), [1 << 20, 256][chain.min(1)]);
        for step in 0..=10 {
            graph += &buffer(&name(step), step % 10 == 0).replace("1024", &bytes.to_string());
            graph.extend((step > 0).then(|| copy(&name(step), &name(step - 1), &name(step))));
        }
    }
    let folder = Folder::with_graph(&graph);
    folder.plan("--html p.html");
    let mut page = Browser::new(&folder);
    let unreachable = page.run(
        "const boxes = all('.tenant').map((it) => it.getBoundingClientRect());
        const meet = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
        return [boxes.length, boxes.filter((a) => a.width < 6 || boxes.some((b) => meet(a, b))).length];",
    );
    assert_eq!(unreachable, json!([1800, 0]));
    for name in ["1.1", "100.5", "199.9"] {
        page.click(&format!("all('.tenant').find((it) => it.title.startsWith('{name} '))"));
        assert_eq!(page.texts("h2"), json!([name]));
        page.open(&format!("#resource={name}"));
        assert_eq!(page.get("isUnderPointer(all('.tenant.selected')[0])"), true, "{name}");
    }
}

#[test]
#[ignore = "needs Chromium: run `./dev test --validate`"]
fn a_long_name_can_be_read_whole() {
    let name = "very_long_".repeat(30) + "end";
    let folder = Folder::with_graph(&round_trip(&[&name, "short"]));
    folder.plan("--html p.html");
    let mut page = Browser::new(&folder);
    let tips = "all('.node, .tenant').filter((it) => it.title.includes('long_end')).length";
    assert_eq!(page.get(tips), 2);
    for element in ["all('.node')[0]", "all('.node')[1]", "all('.wave')[0]", "all('.back')[0]"] {
        page.click(element);
        let cut = page.run(
            "const long = all('#details h2, #details a').filter((it) => it.textContent.endsWith('long_end'));
            const edge = all('#details')[0].getBoundingClientRect().right;
            const isCut = (it) => it.scrollWidth > it.clientWidth || it.getBoundingClientRect().right > edge;
            return [long.length > 0, long.some(isCut)];",
        );
        assert_eq!(cut, json!([true, false]), "{element}");
    }
}
