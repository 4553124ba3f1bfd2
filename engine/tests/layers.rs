//! Holds the engine's modules to the table of layers in `docs/architecture.md`.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src");

/// The modules of the table, lowest first.
fn layers() -> Vec<&'static str> {
    let table = include_str!("../../docs/architecture.md").split_once("## Layers").unwrap().1;
    let rows = table
        .lines()
        .skip_while(|line| !line.starts_with("| `"))
        .take_while(|line| line.starts_with('|'));
    rows.map(|row| row.split('`').nth(1).unwrap()).collect()
}

fn files(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => {
            path.extension().filter(|it| *it == "rs").map(|_| path.to_owned()).into_iter().collect()
        }
    }
}

/// A file's tokens, without its comments and its tests.
fn tokens(file: &Path) -> TokenStream {
    let text = std::fs::read_to_string(file).unwrap();
    let is_test = ["tests.rs", "sabotage.rs", "fuzz.rs"].iter().any(|name| file.ends_with(name));
    let code = text.split("#[cfg(test)]\nmod tests {").next().filter(|_| !is_test);
    code.unwrap_or_default().parse().unwrap()
}

/// Adds each name that follows `root::`, alone or first in an item of braces.
fn names_after(root: &str, tokens: TokenStream, names: &mut BTreeSet<String>) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    for (index, token) in tokens.iter().enumerate() {
        let is_path = index >= 3
            && tokens[index - 3..index].iter().map(ToString::to_string).eq([root, ":", ":"]);
        match token {
            TokenTree::Ident(name) if is_path => _ = names.insert(name.to_string()),
            TokenTree::Group(group) if is_path && group.delimiter() == Delimiter::Brace => {
                let items: Vec<_> = group.stream().into_iter().map(|it| it.to_string()).collect();
                names.extend(items.split(|it| it == ",").filter_map(|item| item.first().cloned()));
            }
            TokenTree::Group(group) => names_after(root, group.stream(), names),
            _ => {}
        }
    }
}

#[test]
fn a_module_imports_only_from_those_below_it() {
    let (layers, root) = (layers(), Path::new(SOURCE));
    // Each module, and each name that the crate exports from it, with its place in the table.
    let mut homes = BTreeMap::new();
    for (level, module) in layers.iter().enumerate() {
        let mut names = BTreeSet::from([module.to_string()]);
        names_after(module, tokens(&root.join("lib.rs")), &mut names);
        homes.extend(names.into_iter().map(|name| (name, level)));
    }
    let (mut upward, mut imports) = (Vec::new(), 0);
    for file in files(root).into_iter().filter(|file| !file.ends_with("src/lib.rs")) {
        let path = file.strip_prefix(root).unwrap();
        let module = Path::new(path.iter().next().unwrap()).file_stem().unwrap().to_str().unwrap();
        let level = *homes.get(module).unwrap_or_else(|| panic!("the table lacks `{module}`"));
        let mut names = BTreeSet::new();
        names_after("crate", tokens(&file), &mut names);
        imports += names.len();
        let is_upward = |name: &&String| match name.as_str() {
            "store" if module == "lower" => !path.ends_with("acquire.rs"),
            name => name == "*" || homes.get(name).is_some_and(|&its| its > level),
        };
        upward.extend(
            names.iter().filter(is_upward).map(|name| format!("{} uses {name}", path.display())),
        );
    }
    assert!(imports > 500, "only {imports} imports were found");
    assert_eq!(upward, [""; 0]);
}

#[test]
fn only_gpu_names_a_back_end() {
    let root = Path::new(SOURCE);
    for file in files(root).into_iter().filter(|file| !file.starts_with(root.join("gpu"))) {
        let mut names = BTreeSet::new();
        ["vulkan", "portable", "ash", "hal"]
            .iter()
            .for_each(|it| names_after(it, tokens(&file), &mut names));
        assert!(names.is_empty(), "{} uses {names:?}", file.display());
    }
}
