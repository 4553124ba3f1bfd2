//! The entry point, which shares out the pixels, calls `pixel`, and stores what it returns.

use crate::expr::Sample;
use crate::expr::plane::{Form, Layout};

const THREADS: u32 = 256;
const TEXTURE_TILE: [u32; 2] = [32, 8];

const SCATTER_OWN: &str = "scatter(pixel(at, index).x, from_integer(at.x), from_integer(at.y));";

pub(super) struct Entry {
    pub text: String,
    /// The words or texels of `dst` that a workgroup covers.
    pub tile: [u32; 2],
}

/// A thread that writes a whole word first runs `loads`.
pub(super) fn write(dst: &Layout, scatters: bool, has_loops: bool, loads: &str) -> Entry {
    let (lanes, words) = (4 / dst.sample.bytes(), dst.words().unwrap_or_default());
    let Form::Buffer { size: [width, height] } = dst.form else {
        return Entry { text: main(TEXTURE_TILE, &texel(dst, scatters)), tile: TEXTURE_TILE };
    };
    let at = format!("let at = vec2i(vec2u(index % {width}u, index / {width}u));");
    let shifted = format!("{} << (lane * {}u)", encoded("pixel(at, index).x", dst), 32 / lanes);
    let pixels = width * height;

    // Loops want many threads. Older lavapipe would also end the loop over lanes early and in silence,
    // since it allows a shader only so many rounds in all.
    if has_loops && lanes > 1 {
        let body = format!(
            "let index = id.x;
    let lane = index % {lanes}u;
    let word = &words[index % {THREADS}u / {lanes}u];
    if index < {pixels}u {{
        {at}
        atomicOr(word, {shifted});
    }}
    workgroupBarrier();
    if index < {pixels}u && lane == 0u {{ dst[index / {lanes}u] = atomicLoad(word); }}"
        );
        let shared = format!("var<workgroup> words: array<atomic<u32>, {}>;\n\n", THREADS / lanes);
        return Entry { text: shared + &main([THREADS, 1], &body), tile: [THREADS / lanes, 1] };
    }

    // A thread has a whole word, so that no two share one.
    let index = match pixels % lanes {
        0 => format!("id.x * {lanes}u + lane"),
        _ => format!("min(id.x * {lanes}u + lane, {}u)", pixels - 1),
    };
    let store = match scatters {
        true => format!("let index = id.x;\n    {at}\n    {SCATTER_OWN}"),
        false if lanes == 1 => {
            format!(
                "let index = id.x;\n    {at}\n    dst[id.x] = {};",
                encoded("pixel(at, index).x", dst)
            )
        }
        false => format!(
            "var word = 0u;
    for (var lane = 0u; lane < {lanes}u; lane++) {{
        let index = {index};
        {at}
        word |= {shifted};
    }}
    dst[id.x] = word;"
        ),
    };
    let body = format!("if id.x >= {words}u {{ return; }}\n    {loads}{store}");
    Entry { text: main([THREADS, 1], &body), tile: [THREADS, 1] }
}

/// A uniform alone would not hide `zero`: lavapipe looks for uniforms to compile in, and its search
/// takes exponential time.
fn main([width, height]: [u32; 2], body: &str) -> String {
    format!(
        "@compute @workgroup_size({width}, {height})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(workgroup_id) group: vec3u) {{
    zero = params.zero + group.z;
    {body}
}}\n"
    )
}

fn texel(dst: &Layout, scatters: bool) -> String {
    let channel = |name| {
        let sample = encoded(&format!("value.{name}"), dst);
        match (dst.form, dst.greatest_code(), dst.sample) {
            (Form::Texture { is_uint: true, .. }, ..) => sample,
            _ if dst.may_be_srgb() && name != "w" => {
                format!("for_storing(f32({sample}) / 255.0, dst_is_srgb())")
            }
            (_, Some(scale), _) => format!("f32({sample}) / {scale}.0"),
            // A device may round towards zero, so it gets nothing to round.
            (.., Sample::F16) => format!("real(from_half({sample}))"),
            _ => format!("real({sample})"),
        }
    };
    let store = match scatters {
        true => SCATTER_OWN.to_owned(),
        false => format!(
            "let value = pixel(at, index);\n    textureStore(dst, at, vec4(\n        {}));",
            ["x", "y", "z", "w"].map(channel).join(",\n        ")
        ),
    };
    format!(
        "let at = vec2i(id.xy);
    let index = 0u;
    if any(at >= size_of_dst()) {{ return; }}
    {store}"
    )
}

/// The bits that a value is stored as.
fn encoded(value: &str, layout: &Layout) -> String {
    match layout.sample {
        Sample::U8 | Sample::U16 => format!("to_code({value}, {}.0)", layout.white()),
        Sample::U32 => format!("to_wide_code({value}, {}u)", layout.white()),
        Sample::F16 => format!("to_half({value})"),
        Sample::F32 => value.to_owned(),
    }
}
