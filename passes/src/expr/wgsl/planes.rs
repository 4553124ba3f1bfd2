//! The WGSL that reads and writes planes, and converts their samples.

use crate::expr::Sample;
use crate::expr::plane::{Form, Layout};

/// Declares `NAME`, with `size_of_NAME()` and `read_NAME(at, channel)` for a position inside it.
pub(super) fn input(binding: u32, name: &str, layout: &Layout) -> String {
    let variable = format!("\n@group(0) @binding({binding}) var");
    let read = format!("fn read_{name}(at: vec2i, channel: u32) -> u32");
    let size = size_function(name, layout);
    match layout.form {
        Form::Buffer { size: [width, _] } => {
            let (lanes, bits) = (4 / layout.sample.bytes(), 8 * layout.sample.bytes());
            let sample = format!("({name}[index / {lanes}u] >> (index % {lanes}u * {bits}u))");
            let value = match layout.sample {
                Sample::U8 => format!("from_integer(i32({sample} & 0xffu))"),
                Sample::U16 => format!("from_integer(i32({sample} & 0xffffu))"),
                Sample::F16 => format!("from_half({sample})"),
                Sample::F32 => format!("{name}[index]"),
            };
            format!(
                "{variable}<storage, read> {name}: {};\n{size}\
                 fn sample_of_{name}(index: u32) -> u32 {{ return {value}; }}\n\
                 {read} {{ return sample_of_{name}(u32(at.y * {width} + at.x)); }}\n",
                array(layout),
            )
        }
        Form::Texture { is_uint, .. } => {
            let texel = format!("textureLoad({name}, at, 0)[channel]");
            let (scalar, value) = match (is_uint, unorm_scale(layout)) {
                (true, _) => ("u32", format!("from_integer(i32({texel}))")),
                (_, Some(scale)) => ("f32", format!("seal(round({texel} * {scale}.0))")),
                (_, None) => ("f32", format!("seal({texel})")),
            };
            format!(
                "{variable} {name}: texture_2d<{scalar}>;\n{size}{read} {{ return {value}; }}\n"
            )
        }
    }
}

/// A read of the thread's own pixel, from one channel of the output's size.
pub(super) fn read_own(name: &str, layout: &Layout) -> String {
    match layout.form {
        Form::Buffer { .. } => format!("sample_of_{name}(index)"),
        Form::Texture { .. } => format!("read_{name}(at, 0u)"),
    }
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

/// Calls `pixel`, and stores what it returns. In a buffer a thread has a whole word, so that no two
/// share one.
pub(super) fn entry_point(layout: &Layout, scatters: bool) -> String {
    let store_at_own = "scatter(pixel(at, index).x, from_integer(at.x), from_integer(at.y));";
    let (workgroup, body) = match layout.form {
        Form::Buffer { size: [width, height] } => {
            let (lanes, bits) = (4 / layout.sample.bytes(), 8 * layout.sample.bytes());
            let at = format!("let at = vec2i(vec2u(index % {width}u, index / {width}u));");
            let store = if scatters {
                format!("let index = id.x;\n    {at}\n    {store_at_own}")
            } else {
                let index = match width * height {
                    pixels if pixels % lanes == 0 => format!("id.x * {lanes}u + lane"),
                    pixels => format!("min(id.x * {lanes}u + lane, {}u)", pixels - 1),
                };
                format!(
                    "var word = 0u;
    for (var lane = 0u; lane < {lanes}u; lane++) {{
        let index = {index};
        {at}
        word |= {} << (lane * {bits}u);
    }}
    dst[id.x] = word;",
                    encoded("pixel(at, index).x", layout)
                )
            };
            let words = layout.words().unwrap_or_default();
            ("256", format!("if id.x >= {words}u {{ return; }}\n    {store}"))
        }
        Form::Texture { is_uint, .. } => {
            let channel = |name| {
                let sample = encoded(&format!("value.{name}"), layout);
                match (is_uint, unorm_scale(layout), layout.sample) {
                    (true, ..) => sample,
                    (_, Some(scale), _) => format!("f32({sample}) / {scale}.0"),
                    // A device may round towards zero, so it gets nothing to round.
                    (.., Sample::F16) => format!("real(from_half({sample}))"),
                    _ => format!("real({sample})"),
                }
            };
            let store = if scatters {
                store_at_own.to_owned()
            } else {
                let texel = ["x", "y", "z", "w"].map(channel).join(",\n        ");
                format!(
                    "let value = pixel(at, index);\n    textureStore(dst, at, vec4(\n        {texel}));"
                )
            };
            let start = "let at = vec2i(id.xy);\n    let index = 0u;\n    \
                if any(at >= size_of_dst()) { return; }";
            ("32, 8", format!("{start}\n    {store}"))
        }
    };
    format!(
        "@compute @workgroup_size({workgroup})\n\
         fn main(@builtin(global_invocation_id) id: vec3u) {{\n    _ = params.zero;\n    {body}\n}}\n"
    )
}

/// The bits that a value is stored as.
fn encoded(value: &str, layout: &Layout) -> String {
    match layout.sample {
        Sample::U8 | Sample::U16 => format!("to_code({value}, {}.0)", layout.white()),
        Sample::F16 => format!("to_half({value})"),
        Sample::F32 => value.to_owned(),
    }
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

fn unorm_scale(layout: &Layout) -> Option<u32> {
    layout.is_integer().then(|| (1 << (8 * layout.sample.bytes())) - 1)
}
