//! Finds the files that WESL may import. The linker can't say, since it sees one set of flags.

use super::Reader;
use crate::{Result, Shader};
use std::{collections::HashSet, path::Path};
use wesl::ModulePath;
use wesl::syntax::{ImportContent, PathOrigin, TranslationUnit};

pub(super) fn add(
    mut shader: Shader,
    text: &str,
    root: &Path,
    reader: &mut Reader,
) -> Result<Shader> {
    let mut wanted = modules_named(text, &ModulePath::new(PathOrigin::Absolute, vec!["_".into()]));
    let mut seen = HashSet::new();
    while let Some(module) = wanted.pop() {
        if module.origin != PathOrigin::Absolute || !seen.insert(module.clone()) {
            continue;
        }
        let name = match &module.components[..] {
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

/// Every module that the text of module `own` may take something from.
fn modules_named(text: &str, own: &ModulePath) -> Vec<ModulePath> {
    // The linker reports a text that doesn't parse.
    let parsed = text.contains("::").then(|| text.parse::<TranslationUnit>().ok());
    let Some(mut unit) = parsed.flatten() else { return Vec::new() };
    let mut imports = Vec::new();
    for statement in std::mem::take(&mut unit.imports) {
        if let Some(path) = &statement.path {
            flatten(&statement.content, own.join_path(path), &mut imports);
        }
    }
    let mut modules: Vec<_> = imports.iter().map(|import| import.from.clone()).collect();
    // The library has no public visitor, but prints each inline path as one word, and no comments.
    let printed = unit.to_string();
    let is_separator = |it: char| it.is_ascii() && !it.is_alphanumeric() && !"_:".contains(it);
    for (path, _item) in printed.split(is_separator).filter_map(|word| word.rsplit_once("::")) {
        let parts: Vec<_> = path.split("::").map(str::to_owned).collect();
        let after = |skipped: usize| parts[skipped..].to_vec();
        match parts[0].as_str() {
            "package" => modules.push(ModulePath::new(PathOrigin::Absolute, after(1))),
            "self" | "super" => {
                let ups = parts.iter().take_while(|part| *part == "super").count();
                let path = ModulePath::new(PathOrigin::Relative(ups), after(ups.max(1)));
                modules.push(own.join_path(&path));
            }
            // Under different flags, one name may stand for several modules.
            name => modules.extend(
                imports
                    .iter()
                    .filter(|import| import.known_as == name)
                    .map(|import| import.from.clone().join([import.item.clone()]).join(after(1))),
            ),
        }
    }
    modules
}

/// `item` is a declaration in the module `from`, or a module below it.
struct Imported {
    from: ModulePath,
    item: String,
    known_as: String,
}

fn flatten(content: &ImportContent, from: ModulePath, imports: &mut Vec<Imported>) {
    match content {
        ImportContent::Item(it) => imports.push(Imported {
            from,
            item: it.ident.to_string(),
            known_as: it.rename.as_ref().unwrap_or(&it.ident).to_string(),
        }),
        ImportContent::Collection(members) => members.iter().for_each(|member| {
            flatten(&member.content, from.clone().join(member.path.iter().cloned()), imports);
        }),
    }
}
