use crate::*;
use image::{DynamicImage, ImageBuffer, Luma, Rgb, Rgba};

pub fn texture(format: &str) -> Folder {
    Folder::with_graph(&format!("version = 1\n[texture.t]\nformat = \"{format}\""))
}

pub fn npy(descr: &str, fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header = format!(
        "{:117}\n",
        format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}")
    );
    [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), data].concat()
}

pub fn read_npy<T: npyz::Deserialize>(folder: &Folder, name: &str) -> (Vec<u64>, Vec<T>) {
    let bytes = folder.read(name);
    let file = npyz::NpyFile::new(&bytes[..]).unwrap();
    (file.shape().to_vec(), file.into_vec().unwrap())
}

#[test]
fn pictures_pass_through_unchanged() {
    let rgba8 =
        ImageBuffer::from_fn(16, 16, |x, y| Rgba([(y * 16 + x) as u8, x as u8, y as u8, 200]));
    let rgba16 = ImageBuffer::from_fn(3, 2, |x, y| Rgba([x as u16 * 30_001, y as u16, 65_535, 1]));
    let grey = ImageBuffer::from_fn(256, 1, |x, _| Luma([x as u8]));
    let light = ImageBuffer::from_fn(3, 1, |x, _| Rgb([x as f32 * 16.0, 0.5, 2.0]));
    let cases: [(&str, &str, DynamicImage); _] = [
        ("rgba8unorm", "png", rgba8.clone().into()),
        ("rgba8unorm-srgb", "png", rgba8.clone().into()),
        ("bgra8unorm", "png", rgba8.clone().into()),
        ("rgba8uint", "png", rgba8.into()),
        ("rgba32float", "png", rgba16.into()),
        ("r8unorm", "png", grey.into()),
        ("rgba16float", "exr", light.clone().into()),
        ("rgba32float", "hdr", light.into()),
    ];
    for (format, extension, picture) in cases {
        let folder = texture(format);
        picture.save(folder.path(&format!("in.{extension}"))).unwrap();
        folder.succeeds(&format!(
            "run g.toml --in t=in.{extension} --out t=out.{extension} --out t=OUT.JPG"
        ));
        let output = image::open(folder.path(&format!("out.{extension}"))).unwrap();
        assert_eq!(output.to_rgba32f(), picture.to_rgba32f(), "{format}");
        assert_eq!(image::open(folder.path("OUT.JPG")).unwrap().width(), picture.width());
    }
}

#[test]
fn arrays_load_in_any_order_and_byte_order() {
    let folder = texture("r32float");
    let columns: Vec<u8> =
        [1f64, 4., 2., 5., 3., 6.].iter().flat_map(|value| value.to_be_bytes()).collect();
    folder.write("in.npy", npy(">f8", true, "(2, 3)", &columns));
    folder.succeeds("run g.toml --in t=in.npy --out t=out.npy");
    assert_eq!(read_npy(&folder, "out.npy"), (vec![2, 3], vec![1f32, 2., 3., 4., 5., 6.]));

    let folder = texture("rgba8unorm");
    folder.write("in.npy", npy("<f4", false, "(1, 1, 3)", bytemuck::cast_slice(&[0f32, 0.2, 1.0])));
    folder.succeeds("run g.toml --in t=in.npy --out t=out.npy");
    assert_eq!(read_npy(&folder, "out.npy"), (vec![1, 1, 4], vec![0u8, 51, 255, 255]));
}

#[test]
fn a_buffers_array_takes_its_type_from_the_shader() {
    let folder = Folder::with_graph(
        r#"version = 1
        shader.halve.source = """
            @group(0) @binding(0) var<storage> src: array<i32>;
            @group(0) @binding(1) var<storage, read_write> dst: array<f32>;
            @compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) { dst[id.x] = f32(src[id.x]) / 2; }"""
        buffer = { a = {}, b = { bytes = 8 }, c = { bytes = 8 } }
        pass = [
            { shader = "halve", bind = { src = "a", dst = "b" }, threads = { per = "dst" } },
            { op = "copy", bind = { src = "b", dst = "c" } },
        ]"#,
    );
    folder.write("a.npy", npy("<i8", false, "(2,)", bytemuck::cast_slice(&[-3i64, 8])));
    folder.succeeds("run g.toml --in a=a.npy --out c=c.npy");
    assert_eq!(read_npy(&folder, "c.npy"), (vec![2], vec![-1.5f32, 4.0]));
    folder.write("a.npy", npy("<i8", false, "(2,)", bytemuck::cast_slice(&[1i64 << 40, 8])));
    folder.fails("run g.toml --in a=a.npy", "1099511627776, which i32 can't hold");
}

#[test]
fn unreadable_inputs_name_the_cause() {
    let folder = texture("rg32float");
    for (name, contents, mention) in [
        ("short.npy", npy("<f4", false, "(9, 9, 2)", &[0; 8]), "cut short"),
        ("channels.npy", npy("<f4", false, "(1, 1, 3)", &[0; 12]), "3 channels, and the texture 2"),
        ("flat.npy", npy("<f4", false, "(2,)", &[0; 8]), "height × width"),
        ("complex.npy", npy("<c8", false, "(1, 1)", &[0; 8]), "not an integer or a float"),
        ("text.png", b"hello".to_vec(), "not a readable PNG"),
    ] {
        folder.write(name, contents);
        folder.fails(&format!("run g.toml --in t={name}"), mention);
    }
    folder.fails("run g.toml", "needs `size`, or --in t=FILE");
}
