//! A builder's parts as GLSL.

use super::binding::{Kind, Texel, storage_name};
use super::{Binding, ShaderBuilder, ValueType};
use wgpu::TextureFormat;

pub(super) fn source(builder: &ShaderBuilder) -> String {
    let ShaderBuilder { workgroup_size: [x, y, z], params, helpers, body, .. } = builder;
    let mut text = "#version 450\n".to_owned();
    let extensions = builder.extensions.iter().map(String::as_str);
    text.extend(
        extensions
            .chain(["GL_EXT_samplerless_texture_functions"])
            .map(|extension| format!("#extension {extension} : require\n")),
    );
    text += &format!("layout(local_size_x = {x}, local_size_y = {y}, local_size_z = {z}) in;\n");
    if !params.is_empty() {
        let layout = match builder.has_immediates {
            true => "push_constant".to_owned(),
            false => format!("set = 0, binding = {}", builder.params_binding()),
        };
        text += &format!("layout({layout}) uniform Params {{\n");
        text.extend(params.iter().map(|(name, value)| format!("    {} {name};\n", of(*value))));
        text += "} params;\n";
    }
    text.extend(builder.numbered_bindings().map(declaration));
    format!(
        "{text}{helpers}void main() {{
    uvec3 id = gl_GlobalInvocationID, local_id = gl_LocalInvocationID, group_id = gl_WorkGroupID;
{body}}}
"
    )
}

fn declaration((set, binding, declared): (usize, usize, &Binding)) -> String {
    let Binding { name, kind, len } = declared;
    let variable = len.map_or_else(|| name.clone(), |len| format!("{name}[{len}]"));
    let block = |value, brackets| match len {
        Some(_) => format!("Block_{set}_{binding} {{ {} data{brackets}; }} {variable}", of(value)),
        None => format!("Block_{set}_{binding} {{ {} {name}{brackets}; }}", of(value)),
    };
    let rest = match *kind {
        Kind::Uniform(value) => format!(") uniform {}", block(value, "")),
        Kind::Buffer { element, is_writable } => {
            let access = if is_writable { "" } else { "readonly " };
            format!(", std430) {access}buffer {}", block(element, "[]"))
        }
        Kind::Texture(texel) => format!(") uniform {}texture2D {variable}", prefix(texel)),
        Kind::StorageTexture(format) => {
            let (qualifier, prefix) = (qualifier(format), prefix(Texel::of(format)));
            format!(", {qualifier}) uniform writeonly {prefix}image2D {variable}")
        }
        Kind::Sampler => format!(") uniform sampler {variable}"),
    };
    format!("layout(set = {set}, binding = {binding}{rest};\n")
}

fn qualifier(format: TextureFormat) -> String {
    let spellings = [
        ("rg11b10ufloat", "r11f_g11f_b10f"),
        ("rgb10a2", "rgb10_a2"),
        ("float", "f"),
        ("unorm", ""),
        ("snorm", "_snorm"),
        ("uint", "ui"),
        ("sint", "i"),
    ];
    let name = storage_name(format).unwrap_or("").to_owned();
    spellings.iter().fold(name, |name, (wgsl, glsl)| name.replace(wgsl, glsl))
}

fn prefix(texel: Texel) -> &'static str {
    match texel {
        Texel::Float => "",
        Texel::Signed => "i",
        Texel::Unsigned => "u",
    }
}

/// What a filter's code can use.
pub(super) fn filter_prelude(plane: usize, inputs: usize, texel: Texel) -> String {
    let texel = of(texel.vector());
    let cases: String = (0..inputs)
        .map(|index| {
            let test = if index + 1 == inputs { "" } else { &format!("if (index == {index}) ") };
            let last = format!("textureSize(src{index}, 0) - 1");
            format!("    {test}return texelFetch(src{index}, clamp(pos, ivec2(0), {last}), 0);\n")
        })
        .collect();
    format!(
        "const int PLANE = {plane};
const int INPUTS = {inputs};
{texel} load_from(int index, ivec2 pos) {{
{cases}}}
{texel} load(ivec2 pos) {{ return load_from(0, pos); }}
"
    )
}

pub(super) fn filter_pixel(body: &str, texel: Texel) -> String {
    format!("{} pixel(ivec2 pos, ivec2 size) {{\n{body}\n}}", of(texel.vector()))
}

pub(super) const FILTER_BODY: &str = "    ivec2 pos = ivec2(id.xy), size = imageSize(dst);
    if (all(lessThan(pos, size))) imageStore(dst, pos, pixel(pos, size));";

fn of(value: ValueType) -> &'static str {
    value.names()[1]
}
