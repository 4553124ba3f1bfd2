//! Declares planes in WGSL, with the functions that reach their pixels.

use crate::expr::Sample;
use crate::expr::plane::{Form, Layout};

/// Declares `NAME`, with `size_of_NAME()` and `read_NAME(at, channel)` for a position inside it. `own_NAME` is
/// for the word or the texel that has the thread's own pixel.
pub(super) fn input(binding: u32, name: &str, layout: &Layout) -> String {
    let variable = format!("\n@group(0) @binding({binding}) var");
    let read = format!("fn read_{name}(at: vec2i, channel: u32) -> u32");
    let read_own = format!("fn own_sample_of_{name}(index: u32, channel: u32) -> u32");
    let size = size_function(name, layout);
    match layout.form {
        Form::Buffer { size: [width, _] } => {
            let (lanes, bits) = (lanes(layout), 8 * layout.sample.bytes());
            let sample = format!("(word >> (index % {lanes}u * {bits}u))");
            let value = match layout.sample {
                Sample::U8 => format!("from_integer(i32({sample} & 0xffu))"),
                Sample::U16 => format!("from_integer(i32({sample} & 0xffffu))"),
                Sample::U32 => "from_wide_code(word)".to_owned(),
                Sample::F16 => format!("from_half({sample})"),
                Sample::F32 => "word".to_owned(),
            };
            format!(
                "{variable}<storage, read> {name}: {};\nvar<private> own_{name}: u32;\n{size}\
                 fn sample_of_{name}(word: u32, index: u32) -> u32 {{ return {value}; }}\n\
                 {read_own} {{ return sample_of_{name}(own_{name}, index); }}\n\
                 {read} {{\n    let index = u32(at.y * {width} + at.x);\n    \
                 return sample_of_{name}({name}[index / {lanes}u], index);\n}}\n",
                array(layout),
            )
        }
        Form::Texture { is_uint, .. } => {
            let mut sample = "texel[channel]".to_owned();
            if layout.may_be_srgb() {
                sample = format!("as_stored({sample}, {name}_is_srgb() && channel < 3u)");
            }
            let (scalar, value) = match (is_uint, layout.greatest_code()) {
                (true, _) => ("u32", format!("from_integer(i32({sample}))")),
                (_, Some(scale)) => ("f32", format!("seal(round({sample} * {scale}.0))")),
                (_, None) => ("f32", format!("seal({sample})")),
            };
            format!(
                "{variable} {name}: texture_2d<{scalar}>;\nvar<private> own_{name}: vec4<{scalar}>;\n{size}\
                 fn sample_of_{name}(texel: vec4<{scalar}>, channel: u32) -> u32 {{ return {value}; }}\n\
                 {read_own} {{ return sample_of_{name}(own_{name}, channel); }}\n\
                 {read} {{ return sample_of_{name}(textureLoad({name}, at, 0), channel); }}\n"
            )
        }
    }
}

/// How many samples a word of a buffer has.
pub(super) fn lanes(layout: &Layout) -> u32 {
    4 / layout.sample.bytes()
}

/// The statement that fills `own_NAME` for the pixel at `at` and `index`.
pub(super) fn load_own(name: &str, layout: &Layout) -> String {
    match layout.form {
        Form::Buffer { .. } => format!("own_{name} = {name}[index / {}u];", lanes(layout)),
        Form::Texture { .. } => {
            format!("own_{name} = textureLoad({name}, clamped(at, size_of_{name}()), 0);")
        }
    }
}

/// A read of the thread's own pixel, once that has been loaded.
pub(super) fn read_own(name: &str, channel: usize) -> String {
    format!("own_sample_of_{name}(index, {channel}u)")
}

/// Declares `dst`, with `size_of_dst()`, and `scatter(value, x, y)` if it is a stage that needs it.
pub(super) fn output(binding: u32, layout: &Layout, scatters: bool) -> String {
    let (declaration, store) = match layout.form {
        Form::Buffer { size: [width, _] } => (
            format!("<storage, read_write> dst: {}", array(layout)),
            format!("dst[at.y * {width} + at.x] = value"),
        ),
        // The format follows what is bound.
        Form::Texture { is_uint, .. } => (
            format!(
                " dst: texture_storage_2d<rgba32{}, write>",
                if is_uint { "uint" } else { "float" }
            ),
            "textureStore(dst, at, vec4f(real(value)))".to_owned(),
        ),
    };
    let mut text = format!(
        "\n@group(0) @binding({binding}) var{declaration};\n{}",
        size_function("dst", layout)
    );
    if scatters {
        text += &format!(
            "fn scatter(value: u32, x: u32, y: u32) {{
    let at = vec2i(truncated(x), truncated(y));
    if !is_nan(x) && !is_nan(y) && value != EXIT && all(vec2u(at) < vec2u(size_of_dst())) {{
        {store};
    }}
}}\n"
        );
    }
    text
}

/// With a fixed length, the engine refuses a buffer that is too short.
fn array(layout: &Layout) -> String {
    format!("array<u32, {}>", layout.words().unwrap_or_default())
}

fn size_function(name: &str, layout: &Layout) -> String {
    let size = match layout.form {
        Form::Buffer { size: [width, height] } => format!("{width}, {height}"),
        Form::Texture { .. } => format!("textureDimensions({name})"),
    };
    format!("fn size_of_{name}() -> vec2i {{ return vec2i({size}); }}\n")
}
