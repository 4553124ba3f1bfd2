use crate::*;
use image::{Rgb, RgbImage};

fn demo(folder: &Folder, arguments: &str) -> RgbImage {
    let printed = folder.succeeds(&format!("demo {arguments}"));
    for mention in ["16 passes (0 culled)", "waves", "barriers", "saved"] {
        assert!(printed.contains(mention), "{printed}");
    }
    image::open(folder.path("heddle-demo.png")).unwrap().into_rgb8()
}

#[test]
fn every_switch_and_executor_gives_the_same_picture() {
    let folder = Folder::with_graph("");
    let picture = demo(&folder, "");
    assert_eq!(picture.dimensions(), (640, 427));
    for switches in [
        "--executor portable",
        "--poison",
        "--no-aliasing --no-fusion --no-reordering --no-threads --no-replay",
    ] {
        assert!(demo(&folder, switches) == picture, "{switches}");
    }
}

#[test]
fn exposure_evens_out_brightness_and_a_lamp_blooms() {
    let folder = Folder::with_graph("");
    let [dim, bright] = [40, 120].map(|grey| {
        let lamp = |x: u32, y: u32| (46..54).contains(&x) && (30..38).contains(&y);
        let photo =
            RgbImage::from_fn(201, 67, |x, y| Rgb([if lamp(x, y) { 255 } else { grey }; 3]));
        photo.save(folder.path("photo.png")).unwrap();
        demo(&folder, "photo.png")
    });
    let [near, far] = [58, 195].map(|x| move |picture: &RgbImage| picture.get_pixel(x, 34)[1]);
    assert!(far(&dim).abs_diff(far(&bright)) < 12, "{} and {}", far(&dim), far(&bright));
    assert!(near(&bright) > far(&bright) + 30, "{} and {}", near(&bright), far(&bright));
}

#[test]
fn devices_lists_an_adapter_with_its_executor() {
    let folder = Folder::with_graph("");
    assert!(folder.succeeds("devices").lines().any(|line| line.ends_with("): vulkan")));
    assert!(
        folder
            .succeeds("devices --executor portable")
            .lines()
            .all(|line| line.ends_with("): portable"))
    );
}
