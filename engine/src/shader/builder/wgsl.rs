//! A builder's parts as WGSL.

use super::binding::{Kind, Texel, storage_name};
use super::{Binding, ShaderBuilder, ValueType};

pub(super) fn source(builder: &ShaderBuilder) -> String {
    let ShaderBuilder { workgroup_size: [x, y, z], params, helpers, body, .. } = builder;
    let has_arrays = builder.all_bindings().any(|it| it.len.is_some());
    let extensions = builder.extensions.iter().map(String::as_str);
    let mut text: String = extensions
        .chain(has_arrays.then_some("wgpu_binding_array"))
        .map(|extension| format!("enable {extension};\n"))
        .collect();
    if !params.is_empty() {
        text += "struct Params {\n";
        text.extend(params.iter().map(|(name, value)| format!("    {name}: {},\n", of(*value))));
        text += &match builder.has_immediates {
            true => "}\nvar<immediate> params: Params;\n".to_owned(),
            false => format!(
                "}}\n@group(0) @binding({}) var<uniform> params: Params;\n",
                builder.params_binding()
            ),
        };
    }
    text.extend(builder.numbered_bindings().map(declaration));
    format!(
        "{text}{helpers}@compute @workgroup_size({x}, {y}, {z})
fn main(
    @builtin(global_invocation_id) id: vec3u,
    @builtin(local_invocation_id) local_id: vec3u,
    @builtin(workgroup_id) group_id: vec3u,
) {{
{body}}}
"
    )
}

fn declaration((set, binding, declared): (usize, usize, &Binding)) -> String {
    let Binding { name, kind, len } = declared;
    let (space, mut contents) = match *kind {
        Kind::Uniform(value) => ("<uniform>", of(value).to_owned()),
        Kind::Buffer { element, is_writable } => (
            if is_writable { "<storage, read_write>" } else { "<storage, read>" },
            format!("array<{}>", of(element)),
        ),
        Kind::Texture(Texel::Float) => ("", "texture_2d<f32>".to_owned()),
        Kind::Texture(Texel::Signed) => ("", "texture_2d<i32>".to_owned()),
        Kind::Texture(Texel::Unsigned) => ("", "texture_2d<u32>".to_owned()),
        Kind::StorageTexture(format) => {
            ("", format!("texture_storage_2d<{}, write>", storage_name(format).unwrap_or("")))
        }
        Kind::Sampler => ("", "sampler".to_owned()),
    };
    let mut block = String::new();
    if let Some(len) = len {
        // An array of buffers must be one of structs.
        if !space.is_empty() {
            block = format!("struct Block_{set}_{binding} {{ data: {contents} }}\n");
            contents = format!("Block_{set}_{binding}");
        }
        contents = format!("binding_array<{contents}, {len}>");
    }
    format!("{block}@group({set}) @binding({binding}) var{space} {name}: {contents};\n")
}

/// What a filter's code can use.
pub(super) fn filter_prelude(plane: usize, inputs: usize, texel: Texel) -> String {
    let texel = of(texel.vector());
    let cases: String = (0..inputs)
        .map(|index| {
            let label = if index + 1 == inputs { "default".into() } else { format!("case {index}") };
            let last = format!("vec2i(textureDimensions(src{index})) - 1");
            format!("        {label}: {{ return textureLoad(src{index}, clamp(pos, vec2i(), {last}), 0); }}\n")
        })
        .collect();
    format!(
        "const PLANE: i32 = {plane};
const INPUTS: i32 = {inputs};
fn load_from(index: i32, pos: vec2i) -> {texel} {{
    switch index {{
{cases}    }}
}}
fn load(pos: vec2i) -> {texel} {{ return load_from(0, pos); }}
"
    )
}

pub(super) fn filter_pixel(body: &str, texel: Texel) -> String {
    format!("fn pixel(pos: vec2i, size: vec2i) -> {} {{\n{body}\n}}", of(texel.vector()))
}

pub(super) const FILTER_BODY: &str = "    let size = textureDimensions(dst);
    if all(id.xy < size) { textureStore(dst, id.xy, pixel(vec2i(id.xy), vec2i(size))); }";

fn of(value: ValueType) -> &'static str {
    value.names()[0]
}
