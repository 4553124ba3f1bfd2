//! Shaders, inline and from files.

use super::Loader;
use super::document::{Item, members_of};
use anyhow::Result;
use heddle::{Name, Shader};
use std::path::Path;
use toml::de::DeValue;

pub type ReadShader<'a> = &'a dyn Fn(&Path) -> Result<Shader>;

pub fn read_shader(path: &Path) -> Result<Shader> {
    // SAFETY: a kernel is its user's own program, which the manual tells them to trust as one.
    Ok(unsafe { Shader::load_foreign(path) }?)
}

impl<'a> Loader<'a> {
    pub(super) fn shader(&mut self, item: Item<'a>, graph: &Path, read: ReadShader) -> Result<()> {
        let [path, source, defines] = item.fields(["path", "source", "defines"])?;
        let (name, mut shader) = match (path, source) {
            (Some(path), None) => {
                let file = graph.with_file_name("").join(path.text()?);
                let loaded = read(&file).map_err(|error| path.error(format_args!("{error:#}")))?;
                (file.display().to_string(), loaded)
            }
            (None, Some(source)) => {
                (format!("shader.{}.source", item.key), Shader::wgsl(source.text()?))
            }
            _ => {
                let key = item.key;
                return Err(item.error(format_args!("`{key}` needs either `path` or `source`")));
            }
        };
        for define in members_of(defines)? {
            shader = shader.define(define.key, value_of(define)?);
        }
        let entity = self.engine.spawn((shader, Name::new(name)));
        self.shaders.insert(item.key, entity);
        Ok(())
    }
}

fn value_of(define: Item) -> Result<String> {
    Ok(match define.value {
        DeValue::Boolean(flag) => flag.to_string(),
        DeValue::Integer(_) => define.integer::<i64>()?.to_string(),
        // `Debug` keeps the point, without which GLSL would see an integer.
        DeValue::Float(_) => format!("{:?}", define.real()?),
        DeValue::String(text) => text.to_string(),
        _ => return Err(define.expected("true, false, a number or a string")),
    })
}
