//! Loads the modules that a shader uses, and finds the declaration that each name stands for.

use super::outline::{ModulePath, Outline, absolute};
use super::references::{References, words};
use super::{Fault, Linked, conditions};
use crate::components::Source;
use crate::error::{list, suggest};
use crate::shader::front::{compile_error, without_mark};
use crate::shader::limits;
use crate::shader::tokens::{Dialect, Tokens, excerpt};
use crate::{Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::{ops::Range, rc::Rc};

/// The index of the shader's own module.
pub(super) const ROOT: usize = 0;

/// A declaration, as its module's index and its name.
pub(super) type Declaration<'a> = (usize, &'a str);

/// The tokens of a name or a path, and the declaration that they stand for.
type Reference<'a> = (Range<usize>, Declaration<'a>);

/// A module with its conditions applied.
pub(super) struct Module<'a> {
    pub path: ModulePath,
    pub file: &'a str,
    pub tokens: Tokens<'a>,
    pub outline: Outline<'a>,
    /// The items that declare each name. There are several only by mistake.
    declarations: FxHashMap<&'a str, Vec<usize>>,
    imports: FxHashMap<&'a str, usize>,
}

/// The state of linking one shader.
pub(super) struct Linker<'a> {
    source: &'a Source,
    features: wgpu::Features,
    pub modules: Vec<Rc<Module<'a>>>,
    by_path: FxHashMap<ModulePath, usize>,
    /// The items in use, by module and index, each with the tokens that name a declaration.
    pub used: BTreeMap<(usize, usize), Vec<Reference<'a>>>,
    unread: Vec<(usize, usize)>,
    /// The root's declarations whose own names mean something else at a place that matters.
    pub displaced: FxHashSet<&'a str>,
    /// The variables and constants of every module loaded, under any flags.
    pub declared: Vec<String>,
    /// Whether the root has a condition, an import or a path.
    pub has_edits: bool,
}

/// Each of the device's `features` is a flag.
pub(in crate::shader::front) fn link<'a>(
    source: &'a Source,
    text: &'a str,
    file: &'a str,
    features: wgpu::Features,
) -> Result<Linked<'a>> {
    // A root file that its imports import in turn must be one module. No import can spell `_`.
    let own = source.modules.iter().find(|(_, module)| module.is_from_file && module.path == file);
    let own = own.map(|(name, _)| name.as_str()).filter(|&name| name != "package");
    let is_package = source.modules.get("package").is_some_and(|it| it.path == file);
    let parts = own.unwrap_or("_").split("::").filter(|_| !is_package);
    let mut linker = Linker {
        source,
        features,
        modules: Vec::new(),
        by_path: FxHashMap::default(),
        used: BTreeMap::new(),
        unread: Vec::new(),
        displaced: FxHashSet::default(),
        declared: Vec::new(),
        has_edits: false,
    };
    linker.load(["package"].into_iter().chain(parts).map(str::to_owned).collect(), file, text)?;
    while let Some((module, item)) = linker.unread.pop() {
        linker.read(module, item)?;
    }
    Ok(linker.write())
}

impl<'a> Linker<'a> {
    fn load(&mut self, path: ModulePath, file: &'a str, text: &'a str) -> Result<usize> {
        let whole = Tokens::new(text, Dialect::Wgsl);
        limits::check_nesting(&whole, |offset| excerpt(file, text, offset))?;
        let at_fault = |tokens: &Tokens, fault: Fault| located(file, tokens, fault);
        let all_items = Outline::of(&whole).map_err(|fault| at_fault(&whole, fault))?.items;
        let values = all_items
            .iter()
            .filter(|item| matches!(whole.get(item.keyword), "var" | "override" | "const"));
        self.declared.extend(values.filter_map(|item| Some(whole.get(item.name?).to_owned())));
        let tokens = conditions::apply(&whole, &|name| self.flag(name))
            .map_err(|fault| at_fault(&whole, fault))?;
        let outline = Outline::of(&tokens).map_err(|fault| at_fault(&tokens, fault))?;
        self.has_edits |= tokens.len() != whole.len() || !outline.imports.is_empty();

        let (index, mut declarations) = (self.modules.len(), FxHashMap::<_, Vec<_>>::default());
        for (position, item) in outline.items.iter().enumerate() {
            if let Some(name) = item.name {
                declarations.entry(tokens.get(name)).or_default().push(position);
            }
            if index == ROOT || item.name.is_none() {
                self.keep(index, position);
            }
        }
        let mut imports = FxHashMap::default();
        for (position, import) in outline.imports.iter().enumerate() {
            let earlier = imports.insert(import.known_as, position);
            if earlier.is_some_and(|it| outline.imports[it].path != import.path)
                || declarations.contains_key(import.known_as)
            {
                let message = format!("`{}` is imported, and has another meaning", import.known_as);
                return Err(at_fault(&tokens, Fault { at: import.at, message }));
            }
        }
        self.by_path.insert(path.clone(), index);
        self.modules.push(Rc::new(Module { path, file, tokens, outline, declarations, imports }));
        Ok(index)
    }

    fn flag(&self, name: &str) -> Result<bool, String> {
        let Some(value) = self.source.defines.get(name) else {
            return Ok(self.features.iter_names().any(|(feature, _)| feature == name));
        };
        value.parse().map_err(|_| {
            format!(
                "the flag `{name}` is `{value}`, and must be `true` or `false`; for a number, set an `override` with `constant`"
            )
        })
    }

    fn keep(&mut self, module: usize, item: usize) {
        self.used.entry((module, item)).or_insert_with(|| {
            self.unread.push((module, item));
            Vec::new()
        });
    }

    /// Resolves the names in an item, and keeps the declarations that they stand for.
    fn read(&mut self, index: usize, position: usize) -> Result<()> {
        let module = self.modules[index].clone();
        let item = &module.outline.items[position];
        if item.is_directive(&module.tokens) {
            return Ok(());
        }
        let (references, mut resolved) = (References::of(&module.tokens, item), Vec::new());
        for range in &references.paths {
            let path = words(&module.tokens, range.clone());
            let import = module.imports.get(path[0]).map(|&it| &module.outline.imports[it]);
            let found @ (owner, name) = match (import, &path[..]) {
                (None, &[name]) if module.declarations.contains_key(name) => (index, name),
                (None, &[name]) => {
                    // The root's own `min` mustn't take the place of the built-in one in an import.
                    if self.modules[ROOT].declarations.contains_key(name) && is_built_in(name) {
                        self.displaced.insert(name);
                    }
                    continue;
                }
                (None, _) => self.resolve(index, path, range.start)?,
                (Some(import), _) => {
                    self.resolve(index, [&import.path, &path[1..]].concat(), import.at)?
                }
            };
            self.has_edits |= range.len() > 1;
            if owner == ROOT && references.is_local(name, range.start) {
                self.displaced.insert(name);
            }
            let owner_module = self.modules[owner].clone();
            owner_module.declarations[name].iter().for_each(|&item| self.keep(owner, item));
            resolved.push((range.clone(), found));
        }
        self.used.insert((index, position), resolved);
        Ok(())
    }

    /// The declaration that module `from` means by the path at its token `at`.
    fn resolve(
        &mut self,
        mut from: usize,
        mut path: Vec<&'a str>,
        mut at: usize,
    ) -> Result<Declaration<'a>> {
        let mut followed = FxHashSet::default();
        loop {
            let importer = self.modules[from].clone();
            let fail = |message| located(importer.file, &importer.tokens, Fault { at, message });
            let name = path.pop().unwrap_or_default();
            let wanted = absolute(&importer.path, &path);
            let title = wanted.join("::");
            let index = match self.by_path.get(&wanted) {
                Some(&index) => index,
                None => {
                    let modules = &self.source.modules;
                    let Some(it) = modules.get(title.strip_prefix("package::").unwrap_or(&title))
                    else {
                        let known = list(modules.keys());
                        return Err(fail(format!(
                            "there is no module `{title}` to take `{name}` from; the shader's modules are {known}"
                        )));
                    };
                    self.load(wanted, &it.path, without_mark(&it.text))?
                }
            };
            let module = &self.modules[index];
            if module.declarations.contains_key(name) {
                return Ok((index, name));
            }
            match module.imports.get(name).map(|&it| &module.outline.imports[it]) {
                Some(import) if !import.is_published => {
                    return Err(fail(format!("`{title}` imports `{name}` without `@publish`")));
                }
                Some(import) if followed.insert((index, name)) => {
                    (from, path, at) = (index, import.path.clone(), import.at)
                }
                _ => {
                    let error = fail(format!("module `{title}` has no declaration `{name}`"));
                    let mut names: Vec<_> = module.declarations.keys().copied().collect();
                    names.sort_unstable();
                    return Err(error.help(suggest(name, names.into_iter())));
                }
            }
        }
    }
}

fn located(file: &str, tokens: &Tokens, Fault { at, message }: Fault) -> Error {
    compile_error(format!("{message}\n{}", excerpt(file, tokens.text, tokens.offset(at))))
}

/// Whether WGSL predeclares a name. naga has no list of them, but says when it doesn't know one.
fn is_built_in(name: &str) -> bool {
    let parsed = naga::front::wgsl::parse_str(&format!("fn heddle_probe() {{ _ = {name}(); }}"));
    !parsed.is_err_and(|error| error.message().starts_with("no definition in scope"))
}
