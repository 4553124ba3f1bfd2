//! Finds the files that WESL may import. The linker can't say, since it sees one set of flags.

use super::Reader;
use crate::shader::modules_named;
use crate::{Result, Shader};
use std::{collections::HashSet, path::Path};

pub(super) fn add(
    mut shader: Shader,
    text: &str,
    root: &Path,
    reader: &mut Reader,
) -> Result<Shader> {
    let mut wanted = modules_named(text, &["package", "_"].map(str::to_owned));
    let mut seen = HashSet::new();
    while let Some(module) = wanted.pop() {
        if module.first().is_none_or(|it| it != "package") || !seen.insert(module.clone()) {
            continue;
        }
        let name = match &module[1..] {
            [] => "package".to_owned(),
            components => components.join("::"),
        };
        let stem = name.split("::").fold(root.with_file_name(""), |path, part| path.join(part));
        let candidates = ["wesl", "wgsl"].map(|extension| stem.with_extension(extension));
        if let Some((path, text)) = reader.first_text(candidates)? {
            wanted.extend(modules_named(&text, &module));
            // The linker knows the root by its path, however that was spelt.
            let path = if path == root { root } else { &path };
            shader = shader.module_at(name, path.display().to_string(), text);
        }
    }
    Ok(shader)
}
