//! Links WGSL that has imports or `@if` into plain WGSL.

use super::locate::{Linked, excerpt, name_of};
use super::{NagaProgram, compile_error, explain, validate, without_mark};
use crate::Result;
use crate::compile::Target;
use crate::components::Source;
use crate::error::{fault, list};
use std::{borrow::Cow, cell::RefCell};
use wesl::syntax::{GlobalDeclaration, PathOrigin, TranslationUnit};
use wesl::{Diagnostic, Feature, ModulePath, ResolveError, Resolver, SourceMap};

pub(super) fn link(
    target: &Target,
    source: &Source,
    text: &str,
    path: &str,
) -> Result<NagaProgram> {
    // A root file that its imports import in turn must be one module. No import can spell `_`.
    let own = source.modules.iter().find(|(_, module)| module.is_from_file && module.path == path);
    let name = own.map_or("_", |(name, _)| name);
    let root = ModulePath::new(PathOrigin::Absolute, name.split("::").map(str::to_owned).collect());
    let files = Files { source, root: &root, text, path, declared: RefCell::default() };
    let mut options =
        wesl::CompileOptions { validate: false, keep_root: true, ..Default::default() };
    let flags = &mut options.features.flags;
    flags.extend(target.features.iter_names().map(|(name, _)| (name.to_owned(), Feature::Enable)));
    for (name, value) in &source.defines {
        let is_on: bool = value.parse().map_err(|_| {
            fault!(Shader, "the flag `{name}` is `{value}`, and must be `true` or `false`")
                .help("for a number, set an `override` with `constant`")
        })?;
        flags.insert(name.clone(), if is_on { Feature::Enable } else { Feature::Disable });
    }
    let compiled = wesl::compile_sourcemap(&root, &files, &wesl::EscapeMangler, &options)
        .map_err(|error| files.describe(error.into()))?;
    let (wgsl, map) = (compiled.syntax.to_string(), compiled.sourcemap.unwrap_or_default());
    let names = compiled.syntax.global_declarations.iter().filter_map(|it| name_of(it));
    let mut unmangled: Vec<_> =
        names.filter_map(|name| Some((name.clone(), map.get_decl(&name)?.1.to_owned()))).collect();
    // The longest first, since one may start with another.
    unmangled.sort_by_key(|(mangled, _)| std::cmp::Reverse(mangled.len()));

    let linked = Linked { syntax: &compiled.syntax, wgsl: &wgsl };
    let report = |message: String, at: Option<naga::SourceLocation>| {
        let message =
            unmangled.iter().fold(message, |message, (mangled, own)| message.replace(mangled, own));
        let origin = at.and_then(|at| linked.origin(at.offset as usize));
        let module = origin
            .as_ref()
            .and_then(|(name, _)| map.get_decl(name.as_ref()?))
            .map_or(&root, |(module, _)| module);
        let (path, text) = files.find(module).unwrap_or((path, text));
        compile_error(format!(
            "{message}\n{}",
            excerpt(path, text, origin.map(|(_, offset)| offset))
        ))
    };
    let module = naga::front::wgsl::parse_str(&wgsl)
        .map_err(|error| report(error.message().to_owned(), error.location(&wgsl)))?;
    let parsed = validate(target, module).map_err(|error| {
        let innermost = error.spans().last().filter(|(span, _)| span.is_defined());
        report(explain(error.as_inner()), innermost.map(|(span, _)| span.location(&wgsl)))
    })?;
    Ok(NagaProgram { parsed, wgsl: Some(wgsl.into()), left_out: files.declared.take(), unmangled })
}

struct Files<'a> {
    source: &'a Source,
    root: &'a ModulePath,
    text: &'a str,
    path: &'a str,
    /// The variables and overrides of every module read so far, under any flags.
    declared: RefCell<Vec<String>>,
}

impl Files<'_> {
    /// A module's path and its text.
    fn find(&self, module: &ModulePath) -> Option<(&str, &str)> {
        if module == self.root {
            return Some((self.path, self.text));
        }
        // The linker calls a package that another imports `importer/imported`.
        let path = module.to_string();
        let name = path.rsplit('/').next().unwrap_or(&path);
        let found = self.source.modules.get(name.strip_prefix("package::").unwrap_or(name))?;
        Some((&found.path, without_mark(&found.text)))
    }

    fn describe(&self, diagnostic: Diagnostic<wesl::Error>) -> crate::Error {
        let detail = &diagnostic.detail;
        let (path, text) = detail
            .module_path
            .as_ref()
            .and_then(|it| self.find(it))
            .unwrap_or((self.path, self.text));
        let message = diagnostic.error.to_string();
        // A fault in an import has no place, but its message quotes the name at fault.
        let quoted =
            message.split('`').skip(1).step_by(2).last().and_then(|it| it.rsplit("::").next());
        let offset = detail.span.map(|span| span.start).or_else(|| text.find(quoted?));
        compile_error(format!("{message}\n{}", excerpt(path, text, offset)))
    }
}

impl Resolver for Files<'_> {
    fn resolve_source<'a>(&'a self, module: &ModulePath) -> Result<Cow<'a, str>, ResolveError> {
        let missing = || {
            let known = list(self.source.modules.keys()).replace('`', "\"");
            ResolveError::ModuleNotFound(
                module.clone(),
                format!("the shader's modules are {known}"),
            )
        };
        let text = self.find(module).ok_or_else(missing)?.1;
        // The linker reports a text that doesn't parse.
        for declaration in
            text.parse::<TranslationUnit>().iter().flat_map(|unit| &unit.global_declarations)
        {
            if let GlobalDeclaration::Declaration(it) = declaration.node() {
                self.declared.borrow_mut().push(it.ident.name().clone());
            }
        }
        Ok(text.into())
    }
}
