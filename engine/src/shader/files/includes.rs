//! Finds the files that GLSL may `#include`, under any macros.

use super::Reader;
use crate::components::Source;
use crate::{Result, Shader};
use std::collections::HashMap;
use std::{fs, path::Path, sync::Arc};

pub(super) fn add(
    mut shader: Shader,
    text: &str,
    root: &Path,
    reader: &mut Reader,
) -> Result<Shader> {
    let mut unread = vec![(root.to_owned(), Arc::<str>::from(text), true)];
    // By real path, since each trip round a cycle may spell a file's path anew.
    let mut known = HashMap::new();
    while let Some((includer, text, is_root)) = unread.pop() {
        for name in text.lines().filter_map(included) {
            let candidates = [&includer, root].map(|file| file.with_file_name(name));
            let Some((path, text)) = reader.first_text(candidates)? else { continue };
            let real = fs::canonicalize(&path).unwrap_or_else(|_| path.clone());
            let (path, text) = known.entry(real).or_insert_with(|| {
                unread.push((path.clone(), Arc::clone(&text), false));
                (path.display().to_string(), text)
            });
            let key = match is_root {
                true => name.to_owned(),
                false => Source::include_key(&includer.display().to_string(), name),
            };
            shader = shader.module_at(key, path.clone(), text.clone());
        }
    }
    Ok(shader)
}

fn included(line: &str) -> Option<&str> {
    let rest = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?;
    Some(rest.trim_start().strip_prefix(['"', '<'])?.split_once(['"', '>'])?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_include_is_beside_its_includer_and_cycles_end() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        fs::create_dir(path("lib")).unwrap();
        fs::write(path("lib/a.h"), "#include \"b.h\"\r\n # include \"../lib/a.h\"").unwrap();
        fs::write(path("lib/b.h"), "inner").unwrap();
        fs::write(path("b.h"), "outer").unwrap();
        let text = "#include \"lib/a.h\"\n#include <b.h>\n#include \"absent.h\"";
        let shader = add(Shader::wgsl(""), text, &path("x.comp"), &mut Reader::new(&mut |_| ()));
        let modules = &shader.as_ref().unwrap().0.modules;
        let nested = |name| &modules[&Source::include_key(&modules["lib/a.h"].path, name)];
        assert_eq!((&*modules["b.h"].text, &*nested("b.h").text), ("outer", "inner"));
        assert_eq!((nested("../lib/a.h"), modules.len()), (&modules["lib/a.h"], 4));
    }
}
